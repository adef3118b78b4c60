//! What went wrong in a comparison, and what else its reader should know, under the labels of the sides.

use std::collections::HashSet;
use std::hash::Hash;

use super::{Comparison, SideBySide, SideDescription, SideResult, SuiteComparison};
use crate::diagnostic::{Code, Diagnostic, Setting, Severity};

const ATOMICS: &str = "results that depend on the order of atomics may differ between correct runs; a launch file's \
                       `compare` can allow for that";

/// A workload's results, and its name if it is one of several.
type Part<'a> = (Option<&'a str>, &'a SideBySide);

impl Comparison {
    /// Every side that did not finish, left wrong outputs or cannot be compared. With none, every speed-up holds.
    pub fn problems(&self) -> Vec<Diagnostic> {
        problems(&self.sides, &[(None, &self.workload)])
    }

    /// The reports' warnings, each once, and a note for a side whose proposed feature went unused.
    pub fn remarks(&self) -> Vec<Diagnostic> {
        remarks(&self.sides, &[(None, &self.workload)])
    }
}

impl SuiteComparison {
    /// As [`Comparison::problems`], for every workload.
    pub fn problems(&self) -> Vec<Diagnostic> {
        problems(&self.sides, &self.parts())
    }

    /// As [`Comparison::remarks`], for every workload.
    pub fn remarks(&self) -> Vec<Diagnostic> {
        remarks(&self.sides, &self.parts())
    }

    fn parts(&self) -> Vec<Part<'_>> {
        self.workloads.iter().map(|named| (Some(&named.name[..]), &named.workload)).collect()
    }
}

fn problems(sides: &[SideDescription], parts: &[Part]) -> Vec<Diagnostic> {
    let mut all = Vec::new();
    for (name, workload) in parts {
        let own = sides.iter().zip(&workload.results).flat_map(|(side, result)| problems_of(&side.label, result));
        all.extend(own.map(|problem| name.iter().fold(problem, Diagnostic::within)));
    }
    let mut finished = parts.iter().flat_map(|(_, workload)| &workload.results).filter_map(SideResult::finished);
    all.extend(finished.any(|side| side.differs_from_baseline).then(|| Code::OutputsDiffer.note(ATOMICS)));
    all
}

fn problems_of(label: &str, result: &SideResult) -> Vec<Diagnostic> {
    match result {
        SideResult::Finished(finished) => {
            let differences = finished.differences.iter().map(|how| Code::OutputsDiffer.error(how).within(label));
            let unranked = |why| Code::NotComparable.error(format!("{label} has no speed-up, as {why}"));
            differences.chain(finished.incomparable.iter().map(unranked)).collect()
        }
        SideResult::CannotLaunch { diagnostic, .. } => {
            vec![diagnostic.clone().within(format!("{label} cannot launch"))]
        }
        SideResult::Faulted { diagnostic, .. } => vec![diagnostic.clone().within(format!("{label} faulted"))],
        SideResult::Idle { diagnostic, .. } => vec![diagnostic.clone().within(label)],
    }
}

fn remarks(sides: &[SideDescription], parts: &[Part]) -> Vec<Diagnostic> {
    let labels = Vec::from_iter(sides.iter().map(|side| &side.label[..]));
    let mut all = by_side(&labels, (0..sides.len()).map(|side| idle_block_memory(side, parts)), Diagnostic::within);
    for (name, workload) in parts {
        let warnings = workload.results.iter().map(|result| {
            let diagnostics = result.reports().iter().flat_map(|report| &report.diagnostics);
            diagnostics.filter(|one| one.severity == Severity::Warning).cloned().collect()
        });
        let warnings = by_side(&labels, warnings, Diagnostic::within).into_iter();
        all.extend(warnings.map(|warning| name.iter().fold(warning, Diagnostic::within)));
    }
    all
}

/// Block memory changes nothing until something is put there.
fn idle_block_memory(side: usize, parts: &[Part]) -> Vec<Diagnostic> {
    let reports = parts.iter().filter_map(|(_, workload)| workload.results.get(side)).flat_map(SideResult::reports);
    let is_idle = reports.filter_map(|report| Some(report.block_memory.as_ref()?.bytes_per_block)).max() == Some(0);
    let hint = "`{}` moves a variable there, and `gpusim inspect` lists the names";
    let note = || Code::Placement.note("nothing is in block memory").hint_with(Setting::Place, "NAME=block", hint);
    Vec::from_iter(is_idle.then(note))
}

/// Each side's remarks as one list, in which a remark stands once. Unless all sides make it, `attribute` gives it
/// the labels of those that do.
pub(super) fn by_side<T: Clone + Eq + Hash>(
    labels: &[&str],
    remarks: impl Iterator<Item = Vec<T>>,
    attribute: impl Fn(T, String) -> T,
) -> Vec<T> {
    let (remarks, mut seen) = (Vec::from_iter(remarks), HashSet::new());
    let labelled = |remark: &T| {
        let makers = labels.iter().zip(&remarks).filter(|(_, own)| own.contains(remark));
        let makers = Vec::from_iter(makers.map(|(&label, _)| label));
        if makers.len() == labels.len() { remark.clone() } else { attribute(remark.clone(), makers.join(", ")) }
    };
    remarks.iter().flatten().filter(|remark| seen.insert(*remark)).map(labelled).collect()
}
