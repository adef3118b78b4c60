//! Simulates a launch again, with one remedy applied.

use gpusim_engine::options::WhatIf;

use super::finding::{Case, Change};
use crate::Error;
use crate::diagnostic::Code;
use crate::run::checkpoint::Edit;

/// How far a block's mean work in the whole grid may be from that in its whole waves.
const UNLIKE_WORK: f64 = 0.05;

/// The launch's cycles with the change. `None` if the changed kernel cannot be compiled or launched, faults, or says
/// nothing of the remedy.
pub fn cycles(case: &Case, change: &Change, threads: usize) -> Result<Option<u64>, Error> {
    let report = match edit(case, change).and_then(|edit| case.checkpoint.rerun(edit, threads)) {
        Ok(report) => report,
        Err(error) if rules_out_remedy(&error) => return Ok(None),
        Err(error) => return Err(error),
    };
    let cycles = report.timing.expect("a rerun is timed").cycles;
    let &Change::Suppose(WhatIf::FirstBlocks(blocks)) = change else { return Ok(Some(cycles)) };
    // Those blocks would share the whole grid's work, which is only as simple as that if the others are like them.
    let fixed = u64::from(case.chip.launch.fixed_cycles);
    let growth = case.report.warp_instructions as f64 / report.warp_instructions as f64;
    let are_alike = (growth * blocks as f64 / case.blocks() as f64 - 1.0).abs() <= UNLIKE_WORK;
    Ok(are_alike.then(|| fixed + ((cycles - fixed) as f64 * growth).round() as u64))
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
        Change::Config(change) => edit.config = Some(case.config.changed(&[change])?),
    }
    Ok(edit)
}

/// Whether the compiler or the chip refused the change. Any other error, such as cancelling or the host's lack of
/// memory, says nothing of the remedy, and must not pass for advice.
fn rules_out_remedy(error: &Error) -> bool {
    matches!(error, Error::Ptx { .. } | Error::Limit { .. } | Error::Fault(_))
        || matches!(error.code(), Code::Config | Code::ChipLacks | Code::Placement | Code::DeviceMemoryFull)
}
