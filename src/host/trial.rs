//! Launches that are timed and leave nothing behind, as an autotuner's candidates are.

use std::sync::Arc;

use super::device::set_variables;
use super::launch::Layout;
use super::{HostDevice, HostLaunch};
use crate::diagnostic::Code;
use crate::program::from_cuda;
use crate::{Device, Error, Kernel, LaunchShape, RunOptions, parallel};

/// A launch that is ready to be timed on a device of its own, with cold caches. It changes no array, and is in no account.
pub struct Trial {
    device: Device,
    kernel: Arc<Kernel>,
    shape: LaunchShape,
    arguments: Vec<Vec<u8>>,
}

impl HostDevice {
    /// Readies a trial, or refuses a launch that does not fit the chip.
    ///
    /// It will read the arrays in place, and copy only those that it writes. If they may change before it runs, `copies_all`
    /// has it copy them now.
    pub fn trial(&self, kernel: &Arc<Kernel>, launch: &HostLaunch, copies_all: bool) -> Result<Trial, Error> {
        let (mut device, shape) = {
            let mut state = self.state();
            (state.twin()?, state.profiler.shape_for(kernel, launch.shape))
        };
        device.check_launch(kernel, &shape)?;
        let Layout { stretches, arguments } = launch.lay_out(&mut device, kernel)?;
        set_variables(&mut device, kernel, launch)?;
        for (name, mut stretch, address) in stretches {
            if copies_all {
                device.allocate_at(&name, address, stretch.bytes())?;
                device.write_at(address, stretch.contents())?;
            } else {
                stretch.is_writable = false;
                stretch.map_on(&mut device, &name, address)?;
            }
        }
        Ok(Trial { device, kernel: kernel.clone(), shape, arguments })
    }

    /// The microseconds of each trial. They run side by side on the profiler's threads, and the first error ends them all.
    pub fn time(&self, trials: Vec<Trial>) -> Result<Vec<f64>, Error> {
        let own = self.with_profiler(|profiler| {
            profiler.made_trials();
            profiler.options().run.clone()
        });
        let (all_threads, threads) = (own.threads, own.threads.div_ceil(trials.len().max(1)));
        let options = RunOptions { functional: false, profile: false, check: false, threads, ..own };
        parallel::map(all_threads, trials, |Trial { mut device, kernel, shape, arguments }| {
            let launch = from_cuda(shape, &arguments, &options).shortcut(options.shortcut());
            let report = match device.launch(&kernel, &launch) {
                // Its blocks wait for one another.
                Err(refusal) if refusal.code() == Code::Sampling => device.launch(&kernel, &launch.estimate(false)),
                outcome => outcome,
            }?;
            Ok(report.timing.expect("it was timed").microseconds)
        })
    }
}
