//! Checked launches of assembled kernels.
//!
//! ptxas removes and merges accesses whose behaviour is undefined, and its code has lost the variables that pointers came
//! from. So the checks run first on the built-in compiler's program and a copy of the device, and the launch then runs without.

use gpusim_engine::machine::{LaunchError, Machine};
use gpusim_engine::options::RunOptions;
use gpusim_ir::diagnostic::Code;

use super::Kernel;
use crate::report::Report;
use crate::{FaultKind, LaunchShape};

pub fn launch(
    machine: &mut Machine,
    kernel: &Kernel,
    (shape, arguments): (&LaunchShape, &[Vec<u8>]),
    options: &RunOptions,
) -> Result<Report, LaunchError> {
    let Some(builtin) = kernel.builtin.as_ref().filter(|_| options.check) else {
        return machine.launch(&kernel.program, shape, arguments, options);
    };
    let checked = {
        let mut copy = Machine::new(machine.config().clone());
        copy.restore(&machine.snapshot()?)?;
        let untimed = RunOptions { functional: true, profile: false, timeline: None, trace: None, ..options.clone() };
        copy.launch(builtin, shape, arguments, &untimed)
    };
    match checked {
        Ok(checked) => {
            let unchecked = RunOptions { check: false, ..options.clone() };
            machine.launch(&kernel.program, shape, arguments, &unchecked).map(|report| with_faults_of(checked, report))
        }
        Err(error) if is_of_an_estimate(&error) => machine.launch(&kernel.program, shape, arguments, options),
        Err(error) => Err(error),
    }
}

/// The built-in compiler's registers, frames and count of instructions are not the card's.
fn is_of_an_estimate(error: &LaunchError) -> bool {
    use FaultKind::{InstructionLimit, NoProgress, StackOverflow};
    match error {
        LaunchError::Fault { fault, .. } => matches!(fault.kind, StackOverflow | InstructionLimit | NoProgress),
        _ => matches!(error, LaunchError::Limit(_)),
    }
}

/// Adds the faults that only the checked launch went past.
fn with_faults_of(checked: Report, mut report: Report) -> Report {
    for warning in checked.diagnostics.into_iter().filter(|diagnostic| diagnostic.code == Code::Fault) {
        if !report.diagnostics.iter().any(|own| (own.code, &own.place) == (warning.code, &warning.place)) {
            report.add(warning);
        }
    }
    report.faults = report.faults.max(checked.faults);
    report
}
