//! Advice, for a terminal.

use super::{Advice, KernelAdvice, Problem};
use crate::demangle;
use crate::diagnostic::{Setting, Spelling};
use crate::profile::CodeLine;
use crate::render::count;
use crate::workload::Dimensions;

pub(super) const WIDTH: usize = 110;
const MAX_LINES: usize = 3;

impl Advice {
    /// The advice for a terminal, with settings as a front end writes them.
    pub fn text(&self, spelling: Spelling) -> String {
        if let Some(unfit) = self.unfit {
            return format!("There is no advice, as {unfit}.\n");
        }
        if !self.differences.is_empty() {
            let differences = self.differences.iter().map(|difference| format!("  {}\n", difference.spelled(spelling)));
            return format!("There is no advice for a wrong result:\n{}", differences.collect::<String>());
        }
        let mut spelled = self.clone();
        spelled.spell(spelling);
        spelled
            .kernels
            .iter()
            .map(|kernel| self.heading(kernel) + &body(kernel, spelling))
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn heading(&self, kernel: &KernelAdvice) -> String {
        let mut text = demangle(&kernel.kernel);
        text.extend(self.config.as_ref().map(|config| format!(" on {config}")));
        text.extend(kernel.grid_size.map(|grid| format!(", grid {}", Dimensions(grid))));
        text.extend(kernel.block_size.map(|block| format!(", block {}", Dimensions(block))));
        if let Some(launches @ 2..) = self.launches {
            text += &format!(" (launch {} of {launches})", kernel.launch.saturating_add(1));
        }
        let estimate = kernel.uncertainty_percent.map_or(String::new(), |doubt| format!(", an estimate, ±{doubt:.1}%"));
        format!("{text}: {} cycles{estimate}\n", count(kernel.cycles))
    }
}

fn body(kernel: &KernelAdvice, spelling: Spelling) -> String {
    let mut text = String::new();
    for (problem, number) in kernel.advice.iter().zip(1..) {
        text += &format!("\n{number}. {}\n{}", gain(problem, kernel), details(problem));
    }
    if kernel.advice.is_empty() {
        let lines = spelling(Setting::Lines, None);
        text += &format!(
            "\nNo remedy that gpusim can try makes it faster. A run with `{lines}` shows where its time goes.\n"
        );
    }
    for problem in &kernel.others {
        let gain = gain(problem, kernel);
        text += &match problem.saving {
            Some(saving) if saving.is_gain(kernel.cycles, None) => format!("\n-  {gain}\n{}", details(problem)),
            Some(_) => format!("\n{}", wrapped(&format!("{}. {gain}.", problem.problem), "-  ")),
            None => format!("\n-  {gain}\n{}", details(problem)),
        };
    }
    text + &kernel.notes.iter().map(|note| format!("\nNote: {note}\n")).collect::<String>()
}

fn gain(problem: &Problem, &KernelAdvice { cycles: before, uncertainty_percent, .. }: &KernelAdvice) -> String {
    let Some(saving) = problem.saving else { return "Could not be simulated".into() };
    let (saved, percent) = (saving.cycles_saved.unsigned_abs(), 100.0 * saving.cycles_saved as f64 / before as f64);
    if saving.is_gain(before, uncertainty_percent) {
        let about = if problem.kind.is_run_as_it_is() { "" } else { "about " };
        format!("Saves {} cycles ({percent:.0}%): {about}{:.2} times as fast", count(saved), saving.speedup)
    } else if saving.is_gain(before, None) {
        format!("Its remedy may save {percent:.0}%, which is within the estimate's uncertainty")
    } else if percent <= -1.0 {
        format!("Its remedy would cost {:.0}% more", -percent)
    } else {
        "Its remedy would save next to nothing".into()
    }
}

fn details(problem: &Problem) -> String {
    let mut text = wrapped(&format!("{}.", problem.problem), "   ");
    for line in problem.lines.iter().take(MAX_LINES) {
        let place = line.source.clone().map_or(CodeLine::Ptx(line.ptx_line), CodeLine::Source);
        let code = line.text.as_ref().map_or(String::new(), |code| format!(" | {code}"));
        text += &format!("     {place}{code}\n");
    }
    if problem.lines.len() > MAX_LINES {
        text += &format!("     and {} more\n", problem.lines.len() - MAX_LINES);
    }
    text + &wrapped(&problem.remedy, "   ")
}

pub(crate) fn wrapped(text: &str, start: &str) -> String {
    let options = textwrap::Options::new(WIDTH).initial_indent(start).subsequent_indent("   ");
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
}
