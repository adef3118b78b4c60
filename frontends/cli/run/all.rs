//! `gpusim run --all`: each kernel has a launch, a device and checks of its own, and one that fails stops no other.

use std::collections::HashSet;

use gpusim::Signature;
use gpusim::plan::LaunchFlags;
use gpusim::report::Report;
use gpusim_engine::options::RunOptions;

use super::{Flags, conclude, launch_all, publish};
use crate::failure::Failure;
use crate::gates::Gates;
use crate::input::{Loaded, Planned};
use crate::profile::Sources;
use crate::render::counted;
use crate::simulation::Simulation;
use crate::{cuda, guess, output, ptx_file};

pub fn run(flags: &Flags, loaded: &Loaded, gates: &Gates, mut options: RunOptions) -> Result<(), Failure> {
    if let Some(file) = &loaded.launch.launch {
        let file = file.display();
        return Err(Failure::BadInput(format!("--all takes a module, and {file} is a launch file")));
    }
    cuda::check_has_every_kernel(&loaded.module, &loaded.ptx)?;
    let kernels = match loaded.ptx.kernels() {
        [] => std::slice::from_ref(loaded.ptx.kernel(None)?),
        all => all,
    };
    let of_kernel = |kernel: &Signature| LaunchFlags { kernel: Some(kernel.name().into()), ..loaded.launch.clone() };
    let plan = |launch: &LaunchFlags| loaded.plan(launch, &options, guess::Size::Quick);
    // A launch file of several launches serves no one kernel, so it runs whole, ahead of the kernels that it leaves out.
    let uses_file =
        |launch: &LaunchFlags| !matches!(launch.plan_from_file(&loaded.ptx, ptx_file(&loaded.module)), Ok(None));
    let has_sequence = !loaded.launch.reshapes()
        && uses_file(&loaded.launch)
        && !kernels.iter().any(|kernel| uses_file(&of_kernel(kernel)));
    let mut plans = Vec::from_iter(has_sequence.then(|| ("the launch file".to_owned(), plan(&loaded.launch))));
    let launched = plans.iter().flat_map(|(_, planned)| planned).flat_map(|planned| &planned.plan.launches);
    let launched: HashSet<String> = launched.map(|launch| launch.kernel.name().into()).collect();
    let others = kernels.iter().filter(|kernel| !launched.contains(kernel.name()));
    plans.extend(others.map(|kernel| (kernel.demangled_name(), plan(&of_kernel(kernel)))));
    let readable = || plans.iter().flat_map(|(_, planned)| planned).map(|planned| &planned.plan);

    flags.profile.prepare(
        &mut options,
        loaded.config.machine().sms,
        readable().map(|plan| plan.launches.len()).sum(),
    )?;
    let sources = options.profile.then(|| Sources::new(&loaded.ptx, &loaded.module));
    let mut outputs = flags.outputs(loaded, sources.as_ref(), readable());
    let views = flags.profile.reserve(&mut outputs)?;

    let (mut reports, mut failures) = (Vec::new(), Vec::new());
    for (index, (name, planned)) in plans.into_iter().enumerate() {
        flags.say(if index == 0 { "" } else { "\n" })?;
        let run = |planned| run_kernel(flags, loaded, gates, &planned, &options, sources.as_ref(), &mut reports);
        if let Err(failure) = planned.and_then(run) {
            failures.push((name, failure));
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
    gates.admit(earlier..earlier + plan.launches.len(), &flags.identities(loaded, planned, &simulation))?;
    let reports = launch_all(flags, &mut simulation, planned, options, sources)?;
    all_reports.extend_from_slice(&reports);
    conclude(flags, &simulation, plan, &reports, gates.check(earlier, plan, &reports))
}
