//! The reports of an earlier run, and how the costs have moved since.

use std::collections::BTreeSet;
use std::path::Path;

use crate::diagnostic::{Code, Diagnostic, Place, Setting};
use crate::{Error, Report, Unfit, Workload, saved};
use serde_json::Value;

use super::{comparable, fields};

/// Figures of which less is better, whatever else changes. Rates, shares and registers trade against one another.
const COSTS: [&str; 10] = [
    "cycles",
    "warp_instructions",
    "registers.stack_bytes",
    "registers.spill_store_bytes",
    "registers.spill_load_bytes",
    "l2.read_bytes",
    "l2.write_bytes",
    "l2.atomic_bytes",
    "dram.read_bytes",
    "dram.write_bytes",
];
/// The same, in the traffic of any space.
const TRAFFIC_COSTS: [&str; 2] = [".transactions", ".bank_conflicts"];

/// The reports of an earlier run, one for each launch.
#[derive(Clone, Debug)]
pub struct Baseline {
    /// What messages call it.
    name: String,
    reports: Vec<Value>,
    /// Why the program that it is the report of bears no verdict.
    unfit: Option<Unfit>,
}

#[derive(Default)]
pub(super) struct Changes {
    pub regressions: Vec<Diagnostic>,
    pub others: Vec<Diagnostic>,
}

impl Baseline {
    /// Reads a JSON report, or a list of them.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let name = path.as_ref().display().to_string();
        let place = Place::setting(Setting::Baseline, &name);
        let text = saved::read(path.as_ref()).map_err(|error| error.diagnostic().at(place.clone()))?;
        let reports = saved::parse(&text, Code::Baseline).map_err(|problem| problem.at(place.clone()))?;
        reports.iter().try_for_each(check_counts).map_err(|problem| problem.at(place))?;
        let unfit = saved::parse_program(&text).and_then(Result::ok).and_then(|program| program.unfit());
        Ok(Baseline { name, reports, unfit })
    }

    /// The reports of a run that is still at hand. Messages call the baseline `name`.
    pub fn of(name: &str, reports: &[Report]) -> Self {
        let json = |report| serde_json::to_value(report).expect("a report holds only what JSON can write");
        Baseline { name: name.into(), reports: reports.iter().map(json).collect(), unfit: None }
    }

    pub(super) fn place(&self) -> Place {
        Place::setting(Setting::Baseline, &self.name)
    }

    /// Refuses the report of a program that failed, whose launches alone do not show that.
    pub(super) fn check_source(&self) -> Result<(), Diagnostic> {
        self.unfit.map_or(Ok(()), |unfit| Err(Code::NotComparable.error(format!("in it, {unfit}"))))
    }

    pub(super) fn reports(&self) -> &[Value] {
        &self.reports
    }

    /// As many reports as the workload has launches, from the first that is of the workload's first kernel.
    pub(super) fn part(&self, workload: &Workload) -> Result<Baseline, Diagnostic> {
        let kernel = workload.launches().first().map(|launch| launch.kernel.demangled_name()).unwrap_or_default();
        let first = self.reports.iter().position(|report| comparable::kernel(report) == kernel);
        let absent = || Code::NotComparable.error(format!("it has no launch of `{kernel}`")).at(self.place());
        let reports = self.reports[first.ok_or_else(absent)?..].iter().take(workload.launches().len());
        Ok(Baseline { name: self.name.clone(), reports: reports.cloned().collect(), unfit: self.unfit })
    }

    pub(super) fn changes(&self, launch: usize, report: &Value, tolerance_percent: f64) -> Changes {
        let (earlier, mut changes) = (&self.reports[launch], Changes::default());
        for shape in
            ["grid_size", "block_size", "cluster_size"].into_iter().filter(|&shape| earlier[shape] != report[shape])
        {
            changes
                .others
                .push(Code::Baseline.note(format!("{shape} changed from {} to {}", earlier[shape], report[shape])));
        }
        if earlier["sampled"].is_null() && !report["sampled"].is_null() {
            let problem = Code::NotComparable.error("the baseline timed every block, so estimates cannot meet it");
            changes.regressions.push(problem.hint(fields::shortcut_of(report), "run without {}"));
            return changes;
        }
        let [theirs, ours] = [earlier, report].map(|side| &side["made_from"]);
        if theirs.is_null() {
            changes.others.push(
                Code::Baseline.note(
                    "it does not record its settings, compiler and arguments; save it again to have them checked",
                ),
            );
        } else {
            for part in ["gpusim", "launch"].into_iter().filter(|&part| theirs[part] != ours[part]) {
                changes.others.push(
                    Code::Baseline.note(format!("made_from.{part} changed from {} to {}", theirs[part], ours[part])),
                );
            }
        }
        for path in costs(earlier).chain(costs(report)).collect::<BTreeSet<_>>() {
            let [Some(old), Some(new)] = [earlier, report].map(|side| fields::get(side, &path)?.as_f64()) else {
                changes
                    .others
                    .push(Code::Baseline.note(format!("{path} is not compared, since only one of the reports has it")));
                continue;
            };
            if 100.0 * (new - old).abs() <= tolerance_percent * old {
                continue;
            }
            let share = if old > 0.0 { format!(" ({:+.2}%)", 100.0 * (new - old) / old) } else { String::new() };
            if new > old {
                let excess = format!("past the tolerance of {tolerance_percent}%");
                changes
                    .regressions
                    .push(Code::Regression.error(format!("{path} grew from {old} to {new}{share}, {excess}")));
            } else {
                changes.others.push(Code::Baseline.note(format!("{path} improved from {old} to {new}{share}")));
            }
        }
        changes
    }
}

fn costs(report: &Value) -> impl Iterator<Item = String> {
    let is_cost = |path: &String| COSTS.contains(&path.as_str()) || TRAFFIC_COSTS.iter().any(|end| path.ends_with(end));
    fields::paths(report).into_iter().filter(|path| !path.starts_with("made_from.")).filter(is_cost)
}

fn check_counts(report: &Value) -> Result<(), Diagnostic> {
    // Every report has this cost, so there is always something to compare.
    let mut counts = costs(report).chain(["warp_instructions".into()]);
    match counts.find(|path| !fields::get(report, path).is_some_and(Value::is_u64)) {
        Some(path) => Err(saved::not_a_report(Code::Baseline, &format!("it has no count in `{path}`"))),
        None => Ok(()),
    }
}
