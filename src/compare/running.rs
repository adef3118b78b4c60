//! Running one workload on every side.

use super::outputs::{Checked, Ran};
use super::remarks::by_side;
use super::{Finished, Side, SideBySide, SideResult, Speedup, Verdict, counters};
use crate::assembler::evident_backend;
use crate::diagnostic::{Code, Diagnostic, Setting, Severity};
use crate::workload::PlannedLaunch;
use crate::{Backend, Error, Run, RunOptions, Simulation, Unfit, Workload};

/// The results have their diagnostics, but no words yet.
pub(super) fn run(sides: &[Side], options: &RunOptions) -> Result<SideBySide, Error> {
    if options.functional {
        let problem = Code::ConflictingSettings.error("a comparison needs timing");
        return Err(problem.hint(Setting::Functional, "run without {}").into());
    }
    run_by(evident_backend(sides.iter().map(|side| (&side.workload, &side.config)))?, sides, options)
}

/// With no compiler given, ptxas is tried. If it leaves any kernel to the built-in compiler, all sides start again by that.
fn run_by(backend: Option<Backend>, given: &[Side], options: &RunOptions) -> Result<SideBySide, Error> {
    let mut all =
        SideBySide { results: Vec::new(), counters: Vec::new(), notes: Vec::new(), diagnostics: origins(given) };
    let sides = Vec::from_iter(
        given.iter().map(|side| Side { config: side.config.clone().with_compiler(backend), ..side.clone() }),
    );
    if options.estimate {
        all.diagnostics
            .push(Code::Sampling.note("the figures are estimates, and no outputs were computed or compared"));
    }
    let mut baseline: Option<Ran> = None;
    for side in &sides {
        let simulation = Simulation::new(&side.workload, &side.config, options);
        let falls_back = |simulation: &Simulation| simulation.compilers().any(|code| code.name == Backend::Builtin);
        if backend.is_none() && simulation.as_ref().is_ok_and(falls_back) {
            drop((simulation, baseline));
            return run_by(Some(Backend::Builtin), given, options);
        }
        let result = match simulation.and_then(|simulation| Ran::on(side, simulation)) {
            Ok(Ran { run: run @ Run { unfit: Some(unfit), .. }, .. }) => unfit_result(unfit, &run),
            Ok(ran) => {
                let checked = baseline.as_ref().map_or(Checked::new(Verdict::Baseline), |baseline| ran.check(baseline));
                let finished = all.finish(&side.label, checked, &ran.run);
                baseline.get_or_insert(ran);
                SideResult::Finished(finished)
            }
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Err(Error::Fault(fault)) => SideResult::Faulted { error: String::new(), diagnostic: fault.diagnostic() },
            Err(other) => SideResult::CannotLaunch { error: String::new(), diagnostic: other.diagnostic() },
        };
        all.results.push(result);
    }
    let reports = all.results.iter().map(|result| result.finished().map(|finished| &finished.reports[..]));
    all.counters = counters::explaining(&reports.collect::<Vec<_>>());
    Ok(all)
}

/// The run's warnings say what it went past.
fn unfit_result(unfit: Unfit, run: &Run) -> SideResult {
    let warnings =
        run.reports.iter().flat_map(|report| &report.diagnostics).filter(|one| one.severity == Severity::Warning);
    let reason = warnings.fold(unfit.to_string(), |text, warning| {
        let mut bare = warning.clone();
        bare.hint = None;
        format!("{text}\n{bare}")
    });
    match unfit {
        Unfit::Faulted => SideResult::Faulted { error: String::new(), diagnostic: Code::Fault.error(reason) },
        Unfit::Idle | Unfit::Failed | Unfit::NoLaunch => {
            SideResult::Idle { error: String::new(), diagnostic: Code::NoVerdict.error(reason) }
        }
    }
}

impl SideBySide {
    fn finish(&mut self, label: &str, checked: Checked, run: &Run) -> Finished {
        let Checked { verdict, mut differences, unmatched, worst_elements, incomparable } = checked;
        let close = worst_elements.iter().map(|worst| Code::OutputsDiffer.note(format!("close; at worst, {worst}")));
        let unmatched = (!unmatched.is_empty()).then(|| {
            let names = unmatched.join(", ");
            Code::NotComparable.note(format!("not compared, as one side has no buffer of that name and size: {names}"))
        });
        self.diagnostics.extend(close.chain(unmatched).map(|note| note.within(label)));
        differences.extend(run.differences.iter().map(ToString::to_string));
        let outputs = if differences.is_empty() { verdict } else { Verdict::Different };

        let timings = || run.reports.iter().filter_map(|report| report.timing.as_ref());
        let (cycles, microseconds) = (timings().map(|t| t.cycles).sum(), timings().map(|t| t.microseconds).sum());
        let speedup = match self.results.iter().find_map(SideResult::finished) {
            _ if outputs == Verdict::Different || incomparable.is_some() => None,
            Some(first) => first.speedup.map(|_| Speedup {
                cycles: first.cycles as f64 / cycles as f64,
                time: first.microseconds / microseconds,
            }),
            None => Some(Speedup { cycles: 1.0, time: 1.0 }),
        };
        Finished {
            cycles,
            microseconds,
            speedup,
            outputs,
            differences,
            differs_from_baseline: verdict == Verdict::Different,
            worst_elements,
            incomparable,
            reports: run.reports.clone(),
        }
    }
}

/// Where the launches come from, and what they differ in.
fn origins(sides: &[Side]) -> Vec<Diagnostic> {
    let origin = |Side { workload, .. }: &Side| {
        let file = workload.launch_file().filter(|_| !workload.is_one_of_several);
        let file = file.map(|path| Code::LaunchFile.note(format!("the launch file is {}", path.display())));
        file.into_iter().chain(workload.guess().map(|guess| guess.note())).collect()
    };
    let labels = Vec::from_iter(sides.iter().map(|side| &side.label[..]));
    let mut notes = by_side(&labels, sides.iter().map(origin), Diagnostic::within);
    let parts = differences(sides);
    if !parts.is_empty() {
        let parts = parts.join(", ");
        notes.push(Code::NotComparable.note(format!("the sides run different launches, which differ in: {parts}")));
    }
    if sides.iter().any(|side| side.workload.launches.len() > 1) {
        let summed = "times and counts are summed over a side's launches; the other rows are of its longest";
        notes.push(Code::Approximation.note(summed));
    }
    notes
}

/// The parts of the work in which any workload differs from the first.
fn differences(sides: &[Side]) -> Vec<&'static str> {
    type Same = fn(&PlannedLaunch, &PlannedLaunch) -> bool;
    let parts: [(&str, Same); 8] = [
        ("kernel", |a, b| a.kernel.name() == b.kernel.name()),
        ("grid", |a, b| a.shape.grid == b.shape.grid),
        ("block", |a, b| a.shape.block == b.shape.block),
        ("cluster", |a, b| a.shape.cluster == b.shape.cluster),
        ("dynamic shared memory", |a, b| a.shape.dynamic_shared_bytes == b.shape.dynamic_shared_bytes),
        ("block memory", |a, b| a.shape.dynamic_block_bytes == b.shape.dynamic_block_bytes),
        ("dynamic local memory", |a, b| a.shape.dynamic_local_bytes == b.shape.dynamic_local_bytes),
        ("arguments", |a, b| a.arguments == b.arguments),
    ];
    let first = &sides[0].workload;
    let differ = |is_same: &dyn Fn(&Workload) -> bool| !sides.iter().all(|side| is_same(&side.workload));
    let in_launches = parts.into_iter().filter(|(_, same)| {
        differ(&|workload| workload.launches.iter().zip(&first.launches).all(|(launch, other)| same(launch, other)))
    });
    let mut names: Vec<_> = in_launches.map(|(name, _)| name).collect();
    let has_same_inputs = |workload: &Workload| {
        workload.buffers.iter().map(|buffer| &buffer.array).eq(first.buffers.iter().map(|buffer| &buffer.array))
            && workload.assignments == first.assignments
    };
    names.extend(differ(&has_same_inputs).then_some("buffers"));
    names.extend(differ(&|workload| workload.launches.len() == first.launches.len()).then_some("number of launches"));
    names
}
