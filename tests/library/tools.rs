//! Inspecting, replaying, validating and writing examples.

use gpusim::diagnostic::{Code, Setting};
use gpusim::files::Outputs;
use gpusim::inspect::{Compilation, Inspection, inspect};
use gpusim::trace::{TraceWriter, replay};
use gpusim::validate::{ValidateOptions, Validation, validate};
use gpusim::{LaunchSettings, Progress, RunOptions, Simulation, example};

use crate::support::{ELEMENTS, config, saxpy};

#[test]
fn an_inspection_gives_occupancy_and_survives_saving() {
    let mut settings = LaunchSettings::default();
    settings.block = Some("1024".parse().unwrap());
    let inspection = inspect(&saxpy(0).0.modules()[0], &config(), &settings).unwrap();
    let Compilation::Compiled(resources) = &inspection.kernels[0].compilation else { panic!("{inspection:?}") };
    // An H100's SM holds 2,048 threads.
    assert_eq!(resources.occupancy.blocks_per_sm, 2);
    assert_eq!(inspection.check(&["occupancy.blocks_per_sm>2".parse().unwrap()]).unmet[0].code, Code::ConditionUnmet);
    assert_eq!(serde_json::from_str::<Inspection>(&serde_json::to_string(&inspection).unwrap()).unwrap(), inspection);
}

#[test]
fn a_recorded_trace_replays_each_launch_with_its_traffic() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut outputs) = (folder.path().join("saxpy.trace"), Outputs::default());
    let mut writer = TraceWriter::create(outputs.reserve(Setting::Trace, &path, "trace").unwrap()).unwrap();
    let (workload, config, options) = (saxpy(2).0, config(), RunOptions::default());
    let mut simulation = Simulation::new(&workload, &config, &options).unwrap();
    simulation.record_trace(&mut writer).unwrap();
    simulation.finish().unwrap();
    writer.finish(&outputs).and_then(|()| outputs.publish()).unwrap();

    let sectors = replay(&path, &config, &options)
        .unwrap()
        .into_iter()
        .map(|report| report.timing.unwrap().global.load.transactions);
    assert_eq!(Vec::from_iter(sectors), [u64::from(2 * ELEMENTS * 4 / 32); 2]);
    options.progress.cancel();
    assert_eq!(replay(&path, &config, &options).unwrap_err().code(), Code::Cancelled);
}

#[test]
fn a_missed_threshold_names_its_setting_in_the_librarys_words() {
    let mut options = ValidateOptions::default();
    options.thresholds.min_correlation = Some(0.5);
    let recording = "tests/formats/v1/recordings/h100/corpus/apps/dot.recording.json";
    let validation = validate(&[recording], &options, &RunOptions::default()).unwrap();
    let [problem] = validation.problems() else { panic!("{validation:?}") };
    assert_eq!(problem.to_string(), "min_correlation=0.5: the bound is missed: there are too few timed cases to tell");
    assert_eq!(serde_json::from_str::<Validation>(&serde_json::to_string(&validation).unwrap()).unwrap(), validation);
}

#[test]
fn an_example_replaces_an_edited_file_only_by_force() {
    let (folder, saxpy, progress) =
        (tempfile::tempdir().unwrap(), example::named("saxpy").unwrap(), Progress::default());
    std::fs::write(folder.path().join("saxpy.ron"), "mine").unwrap();
    assert_eq!(saxpy.write(folder.path(), false, &progress).unwrap_err().code(), Code::WouldOverwrite);
    assert_eq!(saxpy.write(folder.path(), true, &progress).unwrap().len(), saxpy.files.len());
}
