//! Holding a finished simulation to its launch file's `expect`.

use crate::report::Report;
use crate::workload::{LaunchSettings, Workload};

use crate::Unfit;
use crate::shell::failure::Failure;
use crate::shell::simulation::Simulation;

pub struct Checked {
    /// The buffers that something was expected of.
    pub names: Vec<String>,
    pub differences: Vec<String>,
}

pub fn check(
    simulation: &Simulation,
    plan: &Workload,
    reports: &[Report],
    flags: &LaunchSettings,
) -> Result<Checked, Failure> {
    let (mut names, mut differences) = (Vec::new(), Vec::new());
    for expectation in &plan.expectations {
        let name = &plan.buffer(expectation.buffer).name;
        differences.extend(expectation.difference(name, simulation.contents(expectation.buffer)?)?);
        names.push(name.clone());
    }
    names.dedup();
    if !differences.is_empty() && flags.reshapes() {
        differences.push("the flags changed the launch that the file's `expect` was written for".into());
    }
    // A kernel with no accesses to make has left nothing undone.
    let can_store = plan.launches.iter().any(|launch| simulation.program(launch).can_store());
    let unfit = Unfit::of(plan, reports).filter(|&unfit| unfit == Unfit::Faulted || can_store);
    if let Some(unfit) = unfit.filter(|_| !names.is_empty()) {
        differences.push(format!("`expect` is not met, as {unfit}"));
    }
    Ok(Checked { names, differences })
}
