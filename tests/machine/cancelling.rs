//! Ending a launch from another thread.

use gpusim::{Config, Device, Error, Launch, Progress, Ptx};

use crate::support::looping;

#[test]
fn a_cancelled_launch_ends_and_leaves_the_device_usable() {
    let mut device = Device::new(&Config::load("sm_90").unwrap());
    let ptx = Ptx::parse("k.ptx", looping("", "red.global.add.u32 [%data], 1;", "")).unwrap();
    let module = device.load(ptx.clone()).unwrap();
    let kernel = device.compile(&module, ptx.kernels()[0].name(), None).unwrap();
    let data = device.allocate("data", 4).unwrap();
    for functional in [false, true] {
        let launch = |rounds: u32| Launch::new([3, 1, 1], [32, 1, 1]).functional(functional).arg(data).arg(rounds);
        let progress = Progress::default();
        let outcome = std::thread::scope(|scope| {
            let running = scope.spawn(|| device.launch(&kernel, &launch(u32::MAX).progress(&progress)));
            while progress.status().launch.is_none_or(|so_far| so_far.warp_instructions == 0) && !running.is_finished()
            {
                std::thread::yield_now();
            }
            assert_eq!(progress.status().launch.map(|so_far| (so_far.finished_blocks, so_far.blocks)), Some((0, 3)));
            progress.cancel();
            running.join().unwrap()
        });
        assert!(matches!(outcome, Err(Error::Cancelled)), "{outcome:?}");
        assert_eq!(progress.status().launch, None);

        device.memory_mut(data).unwrap().fill(0);
        assert!(matches!(device.launch(&kernel, &launch(1).progress(&progress)), Err(Error::Cancelled)));
        device.launch(&kernel, &launch(5)).unwrap();
        assert_eq!(device.read(data).unwrap(), (3 * 32 * 5_u32).to_le_bytes());
    }
}
