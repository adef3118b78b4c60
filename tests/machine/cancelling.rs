//! Ending a launch from another thread.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gpusim_arch::LaunchShape;
use gpusim_compiler::{CompileOptions, compile};
use gpusim_engine::machine::{LaunchError, Machine};
use gpusim_engine::options::{Progress, RunOptions};

use crate::support::looping;

#[test]
fn a_cancelled_launch_ends_and_leaves_the_device_usable() {
    let config = gpusim::Config::load("sm_90").unwrap().machine().clone();
    let mut machine = Machine::new(config.clone());
    let text = looping("", "red.global.add.u32 [%data], 1;", "");
    let module = machine.load(Arc::new(gpusim_ptx::parse(text.as_bytes()).unwrap())).unwrap();
    let options = CompileOptions {
        max_registers: None,
        placements: Vec::new(),
        assumed_spaces: Vec::new(),
        short_name: str::to_owned,
    };
    let program = compile(&module, module.ir().kernels().next().unwrap().0, &config, &options).unwrap();
    let (data, shape) = (machine.allocate("data", 4).unwrap(), LaunchShape::new([3, 1, 1], [32, 1, 1]));
    let arguments = |rounds: u32| [data.to_le_bytes().to_vec(), rounds.to_le_bytes().to_vec()];
    for functional in [false, true] {
        let progress = Arc::new(Progress::default());
        let options = RunOptions { functional, ..RunOptions::default() };
        let watched = RunOptions { progress: Some(progress.clone()), ..options.clone() };
        let outcome = std::thread::scope(|scope| {
            let running = scope.spawn(|| machine.launch(&program, &shape, &arguments(u32::MAX), &watched));
            while progress.warp_instructions.load(Relaxed) == 0 && !running.is_finished() {
                std::thread::yield_now();
            }
            progress.cancel();
            running.join().unwrap()
        });
        assert!(matches!(outcome, Err(LaunchError::Cancelled)), "{outcome:?}");

        machine.bytes_mut(data, 4).unwrap().fill(0);
        assert!(matches!(machine.launch(&program, &shape, &arguments(1), &watched), Err(LaunchError::Cancelled)));
        machine.launch(&program, &shape, &arguments(5), &options).unwrap();
        assert_eq!(machine.bytes(data, 4).unwrap(), (3 * 32 * 5_u32).to_le_bytes());
    }
}
