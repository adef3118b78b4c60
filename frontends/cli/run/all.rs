//! `gpusim run --all`: each kernel has a launch, a device and checks of its own, and one that fails stops no other.

use gpusim::plan::LaunchFlags;
use gpusim::report::Report;
use gpusim_sim::launch::RunOptions;

use super::{Flags, conclude, launch_all, publish};
use crate::failure::Failure;
use crate::gates::Gates;
use crate::input::{Loaded, Planned};
use crate::profile::Sources;
use crate::render::counted;
use crate::simulation::Simulation;
use crate::{guess, output};

pub fn run(flags: &Flags, loaded: &Loaded, gates: &Gates, mut options: RunOptions) -> Result<(), Failure> {
    if let Some(file) = &loaded.launch.launch {
        let file = file.display();
        return Err(Failure::BadInput(format!("--all takes a module, and {file} is a launch file")));
    }
    let kernels = match loaded.ptx.kernels() {
        [] => std::slice::from_ref(loaded.ptx.kernel(None)?),
        all => all,
    };
    let plan = |kernel: &gpusim::Signature| {
        let launch = LaunchFlags { kernel: Some(kernel.name().into()), ..loaded.launch.clone() };
        loaded.plan(&launch, &options, guess::Size::Quick)
    };
    let plans: Vec<_> = kernels.iter().map(plan).collect();

    flags.profile.prepare(&mut options, loaded.config.machine().sms, plans.len())?;
    let sources = options.profile.then(|| Sources::new(&loaded.ptx, &loaded.module));
    let mut outputs = flags.outputs(loaded, sources.as_ref(), plans.iter().flatten().map(|planned| &planned.plan));
    let views = flags.profile.reserve(&mut outputs)?;

    let (mut reports, mut failures) = (Vec::new(), Vec::new());
    for (index, (kernel, planned)) in kernels.iter().zip(plans).enumerate() {
        flags.say(if index == 0 { "" } else { "\n" })?;
        let run = |planned| run_kernel(flags, loaded, gates, &planned, &options, sources.as_ref(), &mut reports);
        if let Err(failure) = planned.and_then(run) {
            failures.push((kernel.demangled_name(), failure));
        }
    }
    if !reports.is_empty() {
        publish(outputs, &views, &reports, sources.as_ref(), loaded)?;
    }
    if flags.json {
        output::json(&reports)?;
    }
    if failures.is_empty() {
        return flags.say(&format!("\nRan {}\n", counted(kernels.len() as u64, "kernel")));
    }
    Err(Failure::OfKernels { failures, kernels: kernels.len() })
}

/// Its reports are kept even if it fails a check.
fn run_kernel(
    flags: &Flags,
    loaded: &Loaded,
    gates: &Gates,
    planned: &Planned,
    options: &RunOptions,
    sources: Option<&Sources>,
    all_reports: &mut Vec<Report>,
) -> Result<(), Failure> {
    flags.say(&planned.preface)?;
    let plan = &planned.plan;
    let mut simulation = Simulation::new(&loaded.config, loaded.ptx.clone(), plan)?;
    let earlier = gates.baseline_launch_of(&plan.launches[0].kernel)?;
    gates.admit(earlier..earlier + 1, &flags.identities(loaded, planned, &simulation))?;
    let reports = launch_all(flags, &mut simulation, planned, options, sources)?;
    all_reports.extend_from_slice(&reports);
    conclude(flags, &simulation, plan, &reports, gates.check(earlier, plan, &reports))
}
