//! Simulates a launch again, with one remedy applied.

use std::sync::Arc;

use gpusim_engine::what_if::WhatIf;

use super::case::Case;
use super::finding::Change;
use super::sample::{MOST_INSTRUCTIONS, Sample, Sampler};
use crate::assembler::suits_ptxas;
use crate::diagnostic::Code;
use crate::run::checkpoint::Edit;
use crate::{Backend, Error, Report};

/// How far a block's mean work in the whole grid may be from that in its whole waves.
const UNLIKE_WORK: f64 = 0.05;

/// The launch's cycles with the change. `None` if the changed kernel cannot be compiled or launched, faults, or says
/// nothing of the remedy. `by_builtin` is from [`cycles_by_builtin`], for a change that [needs it](changes_compiler).
pub fn cycles(case: &Case, change: &Change, by_builtin: Option<u64>, threads: usize) -> Result<Option<u64>, Error> {
    let Some(edit) = unless_ruled_out(edit(case, change))? else { return Ok(None) };
    let Some((report, cycles)) = rerun(case, edit, by_builtin, threads)? else { return Ok(None) };
    let fixed = u64::from(case.chip.launch.fixed_cycles);
    let scaled = |factor: f64| fixed + (cycles.saturating_sub(fixed) as f64 * factor).round() as u64;
    let growth = case.report.warp_instructions as f64 / report.warp_instructions as f64;
    let is_about = |factor: f64| (growth / factor - 1.0).abs() <= UNLIKE_WORK;
    Ok(match change {
        Change::Split { sms, .. } => Some(scaled(f64::from(*sms) / f64::from(case.chip.sms))),
        // That is only as simple as this if the other blocks are like those.
        &Change::FewerBlocks(blocks) => is_about(case.blocks() as f64 / blocks as f64).then(|| scaled(growth)),
        // Warps that pass a barrier read other data, which must not steer them elsewhere.
        Change::NoBarriers(_) => is_about(1.0).then_some(cycles),
        _ => Some(cycles),
    })
}

/// Traces the launch's first block. What it did before any fault or limit stopped it still shows its pattern.
pub fn sample(case: &Case) -> Result<Sample, Error> {
    let sampler = Arc::new(Sampler::default());
    let edit = Edit {
        backend: Some(own_backend(case)),
        what_if: vec![WhatIf::FirstBlocks(1)],
        trace: Some(sampler.clone()),
        max_instructions: Some(MOST_INSTRUCTIONS),
        ..Edit::default()
    };
    time(case, edit, 1)?;
    Ok(sampler.take())
}

/// Whether the launch ran ptxas's code, and the change is one that only the built-in compiler can make.
pub fn changes_compiler(case: &Case, change: &Change) -> bool {
    edit(case, change).is_ok_and(|edit| backend(case, &edit) != own_backend(case))
}

/// The unchanged launch's cycles by the built-in compiler, if it can run it.
pub fn cycles_by_builtin(case: &Case, threads: usize) -> Result<Option<u64>, Error> {
    let timed = time(case, Edit { backend: Some(Backend::Builtin), ..Edit::default() }, threads)?;
    Ok(timed.map(|(_, cycles)| cycles))
}

fn own_backend(case: &Case) -> Backend {
    case.report.compiler.as_ref().map_or(Backend::Builtin, |compiler| compiler.name)
}

fn backend(case: &Case, edit: &Edit) -> Backend {
    let is_placed = edit.launch.as_ref().is_some_and(|launch| !launch.compile.placements.is_empty());
    if !is_placed && edit.config.as_ref().is_none_or(suits_ptxas) { own_backend(case) } else { Backend::Builtin }
}

/// What ptxas cannot do is tried with the built-in compiler, beside that compiler's time with no change. The launch's own
/// time, less its fixed cost, is scaled as those two are.
fn rerun(case: &Case, edit: Edit, by_builtin: Option<u64>, threads: usize) -> Result<Option<(Report, u64)>, Error> {
    let backend = backend(case, &edit);
    let edit = Edit { backend: Some(backend), ..edit };
    if backend == own_backend(case) {
        return time(case, edit, threads);
    }
    let Some(before) = by_builtin else { return Ok(None) };
    let fixed = u64::from(case.chip.launch.fixed_cycles);
    let scaled = |after| {
        let [own, before, after] =
            [case.timing.cycles, before, after].map(|cycles: u64| cycles.saturating_sub(fixed).max(1) as f64);
        fixed + (own * after / before).round() as u64
    };
    Ok(time(case, edit, threads)?.map(|(report, after)| (report, scaled(after))))
}

fn time(case: &Case, edit: Edit, threads: usize) -> Result<Option<(Report, u64)>, Error> {
    Ok(unless_ruled_out(case.checkpoint.rerun(edit, threads))?.map(|report| {
        let cycles = report.timing.as_ref().expect("a rerun is timed").cycles;
        (report, cycles)
    }))
}

fn unless_ruled_out<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    outcome.map(Some).or_else(|error| if rules_out_remedy(&error) { Ok(None) } else { Err(error) })
}

fn edit(case: &Case, change: &Change) -> Result<Edit, Error> {
    let (mut edit, launch) = (Edit::default(), case.launch);
    match change {
        Change::Suppose(supposed) => edit.what_if.clone_from(supposed),
        &Change::FewerBlocks(blocks) => edit.what_if.push(WhatIf::FirstBlocks(blocks)),
        Change::NoBarriers(barriers) => {
            edit.what_if.push(WhatIf::NoBarriers(barriers.clone()));
            // With other data, a loop might never end.
            edit.max_instructions = Some(case.report.warp_instructions.saturating_mul(2));
        }
        Change::Split { sms, supposed } => {
            (edit.config, edit.what_if, edit.may_start_cold) = (Some(case.config.part(*sms)), supposed.clone(), true)
        }
        &Change::MaxRegisters(cap) => {
            edit.launch.insert(launch.clone()).compile.max_registers = Some(cap);
            edit.ptx.insert(case.ptx.clone()).lift_register_bounds(&launch.kernel, launch.shape.block);
        }
        &Change::Carveout(bytes) => edit.launch.insert(launch.clone()).shape.carveout_bytes = Some(bytes),
        Change::Place(placement) => edit.launch.insert(launch.clone()).compile.placements.push(placement.clone()),
        Change::Config(changes) => edit.config = Some(case.config.changed(changes)?),
    }
    Ok(edit)
}

/// Whether the compiler or the chip refused the change. Any other error, such as cancelling or the host's lack of
/// memory, says nothing of the remedy, and must not pass for advice.
fn rules_out_remedy(error: &Error) -> bool {
    matches!(error, Error::Ptx { .. } | Error::Limit { .. } | Error::Fault(_))
        || matches!(
            error.code(),
            Code::Config
                | Code::ChipLacks
                | Code::Placement
                | Code::DeviceMemoryFull
                | Code::Toolchain
                | Code::Unsupported
        )
}
