//! A program whose repeated launches are sampled, against the same program with every launch timed.

use gpusim::program::{Exit, Profiler, ProgramOptions, ProgramReport};
use gpusim::{Config, Device, LaunchShape, Ptx};

use crate::support::floats;

const ELEMENTS: u32 = 4096;

/// Runs `y += x` on so many elements for each item, where `x` is all ones. An item also says which of eight buffers is `y`.
fn run(launches: &[(u32, usize)], sample: bool) -> (ProgramReport, Vec<Vec<u8>>) {
    let (config, mut options) = (Config::load_with("sm_20", &["l2.bytes=96K"]).unwrap(), ProgramOptions::default());
    (options.run.sample, options.run.threads, options.lists_launches) = (sample, 1, true);
    let (mut device, mut profiler) = (Device::new(&config), Profiler::new(&config, options).unwrap());
    let module = device.load(Ptx::parse("saxpy.ptx", include_str!("../../examples/saxpy.ptx")).unwrap()).unwrap();
    let kernel = profiler.compile(&device, &module, "saxpy").unwrap();
    let buffers = Vec::from_iter((0..9).map(|_| device.allocate("buffer", 4 * u64::from(ELEMENTS)).unwrap()));
    device.write(buffers[8], &floats([1.0; ELEMENTS as usize])).unwrap();
    for &(elements, y) in launches {
        let [x, y] = [8, y].map(|buffer| buffers[buffer].address().to_le_bytes().to_vec());
        let arguments = [elements.to_le_bytes().into(), floats([1.0]), x, y];
        profiler
            .launch(&mut device, &kernel, LaunchShape::new([ELEMENTS / 256, 1, 1], [256, 1, 1]), &arguments, 0)
            .unwrap();
    }
    let outputs = buffers.iter().map(|&buffer| device.read(buffer).unwrap().to_vec()).collect();
    (profiler.finish(Vec::new(), Exit::Code(0)).report, outputs)
}

/// Returns the sampled program's report.
#[track_caller]
fn is_within_3_percent(launches: &[(u32, usize)]) -> ProgramReport {
    let ((sampled, outputs), (full, full_outputs)) = (run(launches, true), run(launches, false));
    assert!(outputs == full_outputs);
    let (time, full_time) = (sampled.kernel_microseconds(), full.kernel_microseconds());
    assert!((time / full_time - 1.0).abs() <= 0.03, "{time} against {full_time}");
    assert_eq!(full.kernels[0].repeated_launches, None);
    sampled
}

#[test]
fn of_a_thousand_like_launches_few_are_timed_and_all_are_run() {
    let launches = [(ELEMENTS, 0); 1000];
    let report = is_within_3_percent(&launches);
    assert!(report.kernels[0].repeated_launches > Some(940), "{:?}", report.kernels[0].repeated_launches);
    assert_eq!(report.kernels[0].global_bytes_used, 1000 * 3 * 4 * u64::from(ELEMENTS));
    assert!(report.text().contains("were given the time of earlier ones"));
    assert_eq!(run(&launches, true).1[0], floats([1000.0; ELEMENTS as usize]));
}

#[test]
fn a_launch_that_does_other_work_is_taken_back_and_timed() {
    let launches = Vec::from_iter((0..600).map(|turn| (if turn % 100 == 77 { ELEMENTS - turn } else { 64 }, 0)));
    let report = is_within_3_percent(&launches);
    assert!(report.kernels[0].repeated_launches > Some(450));
    assert!(
        report.launches.iter().skip(77).step_by(100).all(|launch| launch
            .report
            .timing
            .as_ref()
            .unwrap()
            .sampled
            .is_none())
    );
}

#[test]
fn launches_that_push_one_anothers_lines_out_of_l2_still_do() {
    let report = is_within_3_percent(&Vec::from_iter((0..800).map(|turn| (ELEMENTS, turn % 8))));
    assert!(report.kernels[0].repeated_launches > Some(600), "{:?}", report.kernels[0].repeated_launches);
}

#[test]
fn a_launch_that_differs_only_in_its_lanes_is_timed() {
    // With 1 element or 32, the same one warp does the work.
    let launches = Vec::from_iter((0..200).map(|turn| (if turn == 150 { 32 } else { 1 }, 0)));
    let report = is_within_3_percent(&launches);
    assert_eq!(report.launches[150].report.timing.as_ref().unwrap().global.store.bytes_used, 4 * 32);
    assert!(report.kernels[0].repeated_launches > Some(150));
}

#[test]
fn among_equal_launches_one_that_differs_at_all_is_timed() {
    let launches = Vec::from_iter((0..200).map(|turn| (ELEMENTS - u32::from(turn == 150), 0)));
    let report = is_within_3_percent(&launches);
    assert_eq!(report.launches[150].report.timing.as_ref().unwrap().sampled, None);
    assert!(report.kernels[0].repeated_launches > Some(150));
}
