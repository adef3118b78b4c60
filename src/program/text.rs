//! A program's report in words, for the terminal and for the page.

use super::{KernelSummary, ProgramReport};
use crate::demangle;
use crate::render::{self, count, counted, duration, size, unit_name};
use crate::report::Bottleneck;

const NAME_CHARACTERS: usize = 48;

impl ProgramReport {
    /// The summary by kernel, the copies, and what the times leave out.
    pub fn text(&self) -> String {
        let launches = render::sum(self.kernels.iter().map(|kernel| kernel.launches));
        let plural = if launches == 1 { "" } else { "es" };
        let mut text = format!("gpusim: {} launch{plural} on {} ({})", count(launches), self.config, self.board);
        if self.kernels.iter().any(|kernel| kernel.microseconds.is_some()) {
            text += &format!(", {} in kernels", duration(self.kernel_microseconds()));
        }
        text += "\n";
        if !self.kernels.is_empty() {
            text += &format!("\n{}", render::table(&kernel_rows(self), "<>>>>>><"));
        }
        let transfers = self.transfer_totals.iter().map(|(direction, total)| {
            vec![direction.words().into(), count(total.count), size(total.bytes), duration(total.microseconds)]
        });
        if !self.transfer_totals.is_empty() {
            let heading = ["Copies", "Count", "Bytes", "Time"].map(String::from).to_vec();
            text += &format!("\n{}", render::table(&Vec::from_iter([heading].into_iter().chain(transfers)), "<>>>"));
        }
        remarks(self).into_iter().fold(text, |text, remark| format!("{text}\n{remark}\n"))
    }
}

/// A heading, and a row for each kernel. Occupancy and the bottleneck are those of its longest launch.
pub(crate) fn kernel_rows(program: &ProgramReport) -> Vec<Vec<String>> {
    let heading = ["Kernel", "Launches", "Time", "Share", "Occupancy", "Coalescing", "Spills", "Bottleneck"];
    let percent = |part: f64, whole: f64| (whole > 0.0).then(|| format!("{:.0}%", (100.0 * part / whole).min(100.0)));
    let row = |kernel: &KernelSummary| {
        let KernelSummary { launches, timed_launches, microseconds, longest, .. } = kernel;
        let launches = match *timed_launches {
            timed if timed == 0 || timed == *launches => count(*launches),
            timed => format!("{} of {}", count(timed), count(*launches)),
        };
        let spills = u64::from(longest.registers.spill_store_bytes) + u64::from(longest.registers.spill_load_bytes);
        let cells = [
            Some(short_name(kernel, program)),
            Some(launches),
            microseconds.map(duration),
            microseconds.and_then(|time| percent(time, program.kernel_microseconds())),
            Some(format!("{:.0}%", longest.occupancy.percent)),
            percent(
                kernel.global_bytes_moved.saturating_sub(kernel.global_bytes_wasted) as f64,
                kernel.global_bytes_moved as f64,
            ),
            Some(if spills == 0 { "none".into() } else { size(spills) }),
            longest.timing.as_ref().map(|timing| bottleneck(timing.bottleneck)),
        ];
        cells.map(|cell| cell.unwrap_or_else(|| "-".into())).to_vec()
    };
    [heading.map(String::from).to_vec()].into_iter().chain(program.kernels.iter().map(row)).collect()
}

/// What the times leave out.
pub(crate) fn remarks(program: &ProgramReport) -> Vec<String> {
    let mut remarks = Vec::new();
    let untimed =
        render::sum(program.kernels.iter().map(|kernel| kernel.launches.saturating_sub(kernel.timed_launches)));
    if untimed > 0 {
        remarks.push(format!(
            "{} of the launches ran with no timing, and add nothing to the program's events.",
            count(untimed)
        ));
    }
    let repeated = render::sum(program.kernels.iter().filter_map(|kernel| kernel.repeated_launches));
    if repeated > 0 {
        remarks.push(format!("{} of the launches were given the time of earlier ones like them.", count(repeated)));
    }
    match program.unfinished_launches {
        0 => {}
        1 => remarks.push("1 launch did not end or was refused, and is not counted.".into()),
        several => {
            remarks.push(format!("{} launches did not end or were refused, and are not counted.", count(several)))
        }
    }
    if !program.untimed_calls.is_empty() {
        let calls = program.untimed_calls.iter().map(|(name, calls)| format!("{name} ({})", counted(*calls, "call")));
        remarks.push(format!("Computed on the host and not timed: {}.", Vec::from_iter(calls).join(", ")));
    }
    if program.overlaps > 0 {
        remarks.push(format!(
            "Launches and copies ran one at a time. On a card, {} of them could have overlapped with another stream's work.",
            count(program.overlaps)
        ));
    }
    if !program.unsupported_calls.is_empty() {
        remarks.push(format!(
            "Refused as not supported: {}.",
            counted(program.unsupported_calls.len() as u64, "kind") + " of call"
        ));
    }
    remarks
}

/// Without its parameters, unless they are what tells it from another.
fn short_name(kernel: &KernelSummary, program: &ProgramReport) -> String {
    let whole = |kernel: &KernelSummary| demangle(&kernel.kernel).replace("(anonymous namespace)::", "");
    let name = whole(kernel);
    let short = without_parameters(&name);
    // Mangling keeps a name's letters, so only kernels that have them need a closer look.
    let word = short.rsplit("::").next().and_then(|last| last.split('<').next()).unwrap_or_default();
    let mut others =
        program.kernels.iter().filter(|other| other.kernel != kernel.kernel && other.kernel.contains(word));
    let name = if others.any(|other| without_parameters(&whole(other)) == short) { &name } else { short };
    let name = name.replace(char::is_control, " ");
    if name.chars().count() <= NAME_CHARACTERS {
        return name;
    }
    // A library's scopes are long and its template arguments longer, and the name between them says the most.
    let own = name.split(['<', '(']).next().unwrap_or_default().rfind("::").map_or(0, |at| at + 2);
    let kept: String = name[own..].chars().take(NAME_CHARACTERS - 1).collect();
    if kept.len() < name.len() - own { kept + "…" } else { kept }
}

fn without_parameters(name: &str) -> &str {
    let mut depth = 0;
    let opening = name.char_indices().rev().find(|&(_, c)| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    });
    opening.filter(|&(_, c)| c == '(').map_or(name, |(at, _)| &name[..at])
}

fn bottleneck(unit: Bottleneck) -> String {
    let name = unit_name(unit);
    name.split(':').next().unwrap_or_default().trim_start_matches("the ").into()
}

#[test]
fn only_the_last_parentheses_are_parameters() {
    let names = ["k(float*, void (*)(int))", "k<(int)3>(int)", "plain"].map(without_parameters);
    assert_eq!(names, ["k", "k<(int)3>", "plain"]);
}
