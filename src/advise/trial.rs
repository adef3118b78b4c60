//! Simulates a launch again, with one remedy applied.

use gpusim_engine::options::WhatIf;

use super::finding::{Case, Change};
use crate::assembler::suits_ptxas;
use crate::diagnostic::Code;
use crate::run::checkpoint::Edit;
use crate::{Backend, Error, Report};

/// How far a block's mean work in the whole grid may be from that in its whole waves.
const UNLIKE_WORK: f64 = 0.05;

/// The launch's cycles with the change. `None` if the changed kernel cannot be compiled or launched, faults, or says
/// nothing of the remedy.
pub fn cycles(case: &Case, change: &Change, threads: usize) -> Result<Option<u64>, Error> {
    let (report, cycles) = match edit(case, change).and_then(|edit| rerun(case, edit, threads)) {
        Ok(timed) => timed,
        Err(error) if rules_out_remedy(&error) => return Ok(None),
        Err(error) => return Err(error),
    };
    let &Change::Suppose(WhatIf::FirstBlocks(blocks)) = change else { return Ok(Some(cycles)) };
    // Those blocks would share the whole grid's work, which is only as simple as that if the others are like them.
    let fixed = u64::from(case.chip.launch.fixed_cycles);
    let growth = case.report.warp_instructions as f64 / report.warp_instructions as f64;
    let are_alike = (growth * blocks as f64 / case.blocks() as f64 - 1.0).abs() <= UNLIKE_WORK;
    Ok(are_alike.then(|| fixed + ((cycles - fixed) as f64 * growth).round() as u64))
}

/// What ptxas cannot do is tried with the built-in compiler, beside that compiler's time with no change. The launch's own
/// time, less its fixed cost, is scaled as those two are.
fn rerun(case: &Case, edit: Edit, threads: usize) -> Result<(Report, u64), Error> {
    let time = |edit: Edit| {
        let report = case.checkpoint.rerun(edit, threads)?;
        let cycles = report.timing.as_ref().expect("a rerun is timed").cycles;
        Ok::<_, Error>((report, cycles))
    };
    let is_assembled = case.report.compiler.as_ref().is_some_and(|compiler| compiler.name == Backend::Ptxas);
    let is_placed = edit.launch.as_ref().is_some_and(|launch| !launch.compile.placements.is_empty());
    if !is_assembled || !is_placed && edit.config.as_ref().is_none_or(suits_ptxas) {
        let backend = if is_assembled { Backend::Ptxas } else { Backend::Builtin };
        return time(Edit { backend: Some(backend), ..edit });
    }
    let backend = Some(Backend::Builtin);
    let ((_, before), (report, after)) = (time(Edit { backend, ..Edit::default() })?, time(Edit { backend, ..edit })?);
    let fixed = u64::from(case.chip.launch.fixed_cycles);
    let [own, before, after] =
        [case.timing.cycles, before, after].map(|cycles| cycles.saturating_sub(fixed).max(1) as f64);
    Ok((report, fixed + (own * after / before).round() as u64))
}

fn edit(case: &Case, change: &Change) -> Result<Edit, Error> {
    let (mut edit, launch) = (Edit::default(), case.launch);
    match change {
        Change::Suppose(supposed) => edit.what_if = Some(supposed.clone()),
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
