//! Running a workload, watching it, and holding it to checks.

use gpusim::diagnostic::{Code, Setting};
use gpusim::gates::{Baseline, Gates};
use gpusim::{Error, Report, RunOptions, Simulation};

use crate::support::{ELEMENTS, config, floats, saxpy};

fn multiples_of(factor: f32) -> Vec<u8> {
    floats((0..ELEMENTS).map(|index| factor * index as f32))
}

#[test]
fn each_step_runs_one_launch_and_a_warm_up_changes_only_the_caches() {
    let ((workload, y), config, mut options) = (saxpy(3), config(), RunOptions::default());
    for warm in [false, true] {
        options.warm = warm;
        let mut simulation = Simulation::new(&workload, &config, &options).unwrap();
        let read_from_dram = simulation.step().unwrap().unwrap().timing.as_ref().unwrap().dram.read_bytes;
        assert_eq!(read_from_dram, if warm { 0 } else { 2 * 4 * u64::from(ELEMENTS) });
        assert_eq!(simulation.contents(y), multiples_of(2.0));
        let run = simulation.finish().unwrap();
        assert_eq!((run.reports.len(), run.contents(y)), (3, &multiples_of(6.0)[..]));
    }
}

#[test]
fn a_run_is_data_that_reads_back() {
    let run = gpusim::run(&saxpy(2).0, &config(), &RunOptions::default()).unwrap();
    let json = serde_json::to_value(&run).unwrap();
    assert_eq!(serde_json::from_value::<Vec<Report>>(json["reports"].clone()).unwrap(), run.reports);
}

#[test]
fn a_fault_says_which_launch_it_stopped() {
    let (mut workload, y) = saxpy(1);
    let shape = workload.launches()[0].shape;
    workload.add_launch("saxpy", shape, [ELEMENTS.into(), 1f32.into(), 8u64.into(), y.into()]).unwrap();
    let Err(Error::Fault(fault)) = gpusim::run(&workload, &config(), &RunOptions::default()) else {
        panic!("no fault")
    };
    assert_eq!((fault.launch, fault.diagnostic().code), (Some(1), Code::Fault));
}

#[test]
fn the_limit_on_instructions_names_its_setting() {
    let mut options = RunOptions::default();
    options.max_instructions = Some(1);
    let stopped = gpusim::run(&saxpy(1).0, &config(), &options).unwrap_err().diagnostic();
    assert_eq!(stopped.code, Code::InstructionLimit);
    assert_eq!(stopped.hint.unwrap().settings[0].setting, Setting::MaxInstructions);
}

#[test]
fn cancelling_stops_the_launches_that_are_left() {
    let ((workload, y), config, options) = (saxpy(2), config(), RunOptions::default());
    let mut simulation = Simulation::new(&workload, &config, &options).unwrap();
    simulation.step().unwrap();
    options.progress.cancel();
    assert!(matches!(simulation.step(), Err(Error::Cancelled)));
    assert_eq!(simulation.contents(y), multiples_of(2.0));
}

#[test]
fn options_that_contradict_each_other_are_refused() {
    let mut options = RunOptions::default();
    (options.functional, options.profile) = (true, true);
    assert_eq!(gpusim::run(&saxpy(1).0, &config(), &options).unwrap_err().code(), Code::ConflictingSettings);
}

#[test]
fn a_baseline_catches_a_slower_kernel_and_refuses_another_machine() {
    let ((mut workload, _), config, options) = (saxpy(1), config(), RunOptions::default());
    let mut gates = Gates::default();
    gates.baseline = Some(Baseline::of("before", &gpusim::run(&workload, &config, &options).unwrap().reports));
    let check = |workload: &_, config: &_| {
        let simulation = Simulation::new(workload, config, &options)?;
        Ok::<_, Error>(gates.admit(&simulation)?.check(&simulation.finish()?))
    };
    assert!(check(&workload, &config).unwrap().are_met());
    assert_eq!(check(&workload, &config.changed(&["sms=2"]).unwrap()).unwrap_err().code(), Code::NotComparable);

    // Warps of 8 threads need four times the instructions.
    let shape = &mut workload.launches_mut()[0].shape;
    (shape.grid[0], shape.block[0]) = (ELEMENTS / 8, 8);
    let unmet = check(&workload, &config).unwrap().unmet;
    assert!(unmet.iter().any(|found| found.code == Code::Regression && found.message.starts_with("warp_instructions")));
}

#[test]
fn a_workload_with_no_launch_is_refused() {
    assert_eq!(gpusim::run(&saxpy(0).0, &config(), &RunOptions::default()).unwrap_err().code(), Code::MissingSetting);
}
