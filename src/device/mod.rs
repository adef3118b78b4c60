//! A simulated GPU: its memory, its modules and their launches.

mod attributes;
mod checking;
mod mapping;
mod memory;
mod module;
mod reserves;
mod snapshot;
mod texture;

use std::sync::atomic::{AtomicU64, Ordering};

use gpusim_engine::machine::{LaunchError, Machine, MemoryError};
use gpusim_engine::options::RunOptions;
use gpusim_ir::diagnostic::Code;

pub use self::attributes::KernelAttributes;
pub use self::memory::Buffer;
pub use self::module::{Kernel, Module};
pub use self::snapshot::Snapshot;
use crate::report::Report;
use crate::{Config, Error, KernelFault, Launch};

/// A simulated GPU. Its memory and caches persist from one launch to the next.
///
/// Buffers, modules and kernels belong to the device that made them, and to those that are restored from its
/// [`Snapshot`]s. Any other device refuses them.
pub struct Device {
    id: DeviceId,
    config: Config,
    machine: Machine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct DeviceId(u64);

static DEVICES_MADE: AtomicU64 = AtomicU64::new(0);

impl Device {
    /// A device with empty memory and cold caches.
    pub fn new(config: &Config) -> Self {
        Device {
            id: DeviceId(DEVICES_MADE.fetch_add(1, Ordering::Relaxed)),
            config: config.clone(),
            machine: Machine::new(config.shared_machine()),
        }
    }

    /// How many of the launch's blocks the chip holds at once: the bound of `%blockslot`, by which to size a pool. The
    /// launch needs no arguments yet.
    pub fn block_slots(&self, kernel: &Kernel, launch: &Launch) -> Result<u32, Error> {
        Ok(self.check_launch(kernel, &launch.shape)?.blocks_per_sm * self.machine.config().sms)
    }

    /// Empties L2, so that the next launch starts with cold caches.
    pub fn clear_caches(&mut self) {
        self.machine.clear_caches();
    }

    /// Runs the kernel to its end.
    pub fn launch(&mut self, kernel: &Kernel, launch: &Launch) -> Result<Report, Error> {
        self.check_can_run(kernel)?;
        launch.buffers().try_for_each(|buffer| self.check_owns("buffer", buffer.device))?;
        let arguments = launch.argument_bytes(kernel.module.address_bits());
        kernel.signature.check(arguments.iter().map(Vec::len))?;
        let Some(progress) = &launch.progress else { return self.run(kernel, launch, &arguments, &launch.options) };
        progress.watch_launch((launch.shape.blocks(), launch.shortcut), |counters| {
            self.run(kernel, launch, &arguments, &RunOptions { progress: Some(counters), ..launch.options.clone() })
        })
    }

    fn run(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        arguments: &[Vec<u8>],
        options: &RunOptions,
    ) -> Result<Report, Error> {
        let mut outcome = checking::launch(&mut self.machine, kernel, (&launch.shape, arguments), options);
        if let Some(profile) = outcome.as_mut().ok().and_then(|report| report.timing.as_mut()?.profile.as_mut()) {
            profile.views.ptx_hash = Some(kernel.module.outline().hash());
        }
        outcome.map_err(|error| match error {
            LaunchError::Fault { fault, printed } => {
                let line_text = kernel.module.outline().line(fault.ptx_line);
                Error::Fault(Box::new(KernelFault { fault: *fault, line_text, printed, launch: None }))
            }
            refusal => refusal.diagnostic().into(),
        })
    }

    pub(crate) fn chip(&self) -> &gpusim_arch::config::Config {
        self.machine.config()
    }

    fn check_owns(&self, what: &str, owner: DeviceId) -> Result<(), Error> {
        (owner == self.id)
            .then_some(())
            .ok_or_else(|| Error::from(Code::WrongDevice.error(format!("the {what} belongs to another device"))))
    }
}

fn memory_error(refusal: MemoryError) -> Error {
    refusal.diagnostic().into()
}
