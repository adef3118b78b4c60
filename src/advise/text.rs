//! Advice, for a terminal.

use crate::workload::{Dimensions, Workload};

use super::{Advice, Advised};
use crate::profile::{ModuleText, Sources};
use crate::render::count;

const WIDTH: usize = 110;
const MAX_PLACES: usize = 3;

pub fn advised(advised: &Advised, plan: &Workload, sources: &Sources) -> String {
    let Advised { report, launch, cycles, .. } = advised;
    let (kernel, launches) = (plan.launches[*launch].kernel.demangled_name(), plan.launches.len());
    let sources = Sources::text_of(Some(sources), report);
    let which = if launches > 1 { format!(" (launch {} of {launches})", launch + 1) } else { String::new() };
    let (grid, block) = (Dimensions(report.grid_size), Dimensions(report.block_size));
    let mut text =
        format!("{kernel} on {}, grid {grid}, block {block}{which}: {} cycles\n", report.config, count(*cycles));
    for (advice, number) in advised.advice.iter().zip(1..) {
        text += &format!("\n{number}. {}\n{}", gain(advice, *cycles), details(advice, sources));
    }
    if advised.advice.is_empty() {
        text += "\nNo remedy that gpusim can try makes it faster. `gpusim run --lines` shows where its time goes.\n";
    }
    for advice in &advised.others {
        text += &match advice.outcome {
            Some(_) => format!("\n{}", wrapped(&format!("{}. {}.", advice.problem, gain(advice, *cycles)), "-  ")),
            None => format!("\n-  {}\n{}", gain(advice, *cycles), details(advice, sources)),
        };
    }
    text + &advised.notes.iter().map(|note| format!("\nNote: {note}\n")).collect::<String>()
}

fn gain(advice: &Advice, before: u64) -> String {
    let Some(outcome) = advice.outcome else { return "Could not be simulated".into() };
    let (saved, percent) = (outcome.cycles_saved.unsigned_abs(), 100.0 * outcome.cycles_saved as f64 / before as f64);
    match outcome.cycles_saved {
        _ if super::is_gain(advice.outcome, before) => {
            format!("Saves {} cycles ({percent:.0}%): {:.2} times as fast", count(saved), outcome.speedup)
        }
        _ if percent <= -1.0 => format!("Its remedy would cost {:.0}% more", -percent),
        _ => "Its remedy would save next to nothing".into(),
    }
}

fn details(advice: &Advice, sources: &ModuleText) -> String {
    let mut text = wrapped(&format!("{}.", advice.problem), "   ");
    for place in advice.places.iter().take(MAX_PLACES) {
        let line = sources.text(place).map_or(String::new(), |line| format!(" | {line:.WIDTH$}"));
        text += &format!("     {place}{line}\n");
    }
    if advice.places.len() > MAX_PLACES {
        text += &format!("     and {} more\n", advice.places.len() - MAX_PLACES);
    }
    text + &wrapped(&advice.remedy, "   ")
}

fn wrapped(text: &str, start: &str) -> String {
    let options = textwrap::Options::new(WIDTH).initial_indent(start).subsequent_indent("   ");
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
}
