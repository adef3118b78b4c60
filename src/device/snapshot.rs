//! Returning a device to an earlier state.

use std::fmt;
use std::sync::Arc;

use gpusim_engine::machine;

use super::memory_error;
use super::{Device, DeviceId};
use crate::{Config, Error};

/// A device's memory, heap, modules, textures and caches as they were between two launches.
///
/// It is cheap to take and to clone: an allocation is copied only when a device next writes to it.
#[derive(Clone)]
pub struct Snapshot {
    device: DeviceId,
    machine: Arc<machine::Snapshot>,
}

impl Device {
    /// Keeps the device's state. Mapped memory is copied at once, which fails if the host has no room for the copy.
    pub fn snapshot(&mut self) -> Result<Snapshot, Error> {
        Ok(Snapshot { device: self.id, machine: Arc::new(self.machine.snapshot().map_err(memory_error)?) })
    }

    /// Makes the device hold what the snapshot does, at the same addresses. The buffers and modules that were valid then
    /// are valid again, and any that were made since must not be used.
    ///
    /// Where the configs are equal, a launch gives the report that it would have given straight after the snapshot.
    /// Otherwise kernels must be compiled again, and the call fails and changes nothing if the contents do not fit this
    /// chip. The caches are restored where the configs have the same `sms`, `interconnect`, `l2` and `dram`, and are
    /// otherwise cold.
    ///
    /// A mapping that the snapshot also had stays, and the host's memory gets back its old contents. Every other
    /// mapping of the device ends, and every other mapping of the snapshot becomes a copy.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        self.machine.restore(&snapshot.machine).map_err(memory_error)?;
        self.id = snapshot.device;
        Ok(())
    }

    /// A new device of any config, [restored](Device::restore) to the snapshot.
    pub fn from_snapshot(config: &Config, snapshot: &Snapshot) -> Result<Self, Error> {
        let mut device = Device::new(config);
        device.restore(snapshot).map(|()| device)
    }
}

impl Snapshot {
    /// Whether it has lines in L2 that a device of this config would not be given.
    pub(crate) fn loses_l2_on(&self, config: &Config) -> bool {
        self.machine.loses_l2_on(config.machine())
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}
