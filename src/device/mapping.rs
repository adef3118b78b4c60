//! Host memory that kernels reach in place.

use std::ptr::NonNull;

use gpusim_engine::machine::HostMemory;

use super::memory_error;
use super::{Buffer, Device};
use crate::Error;

impl Device {
    /// Lets kernels read and write the host's memory in place, at the address that the host has it at, until
    /// [`Device::unmap`]. It is timed as global memory, and takes none of the simulated DRAM.
    ///
    /// The memory may have any alignment and any length but 0. It is refused where [`Device::allocate_at`] would refuse
    /// the range, and so on every chip with 32-bit addresses if the host's address is wider.
    ///
    /// # Safety
    ///
    /// The bytes must be initialised, and valid for reads and writes until the mapping ends or the device is dropped.
    /// Nothing else may read or write them during a call of the device, or while a slice that the device has returned
    /// is in use. Between calls the host may use them freely.
    #[allow(unsafe_code)]
    pub unsafe fn map(&mut self, name: &str, memory: NonNull<[u8]>) -> Result<Buffer, Error> {
        // SAFETY: the caller promises what `HostMemory::new` asks for.
        let host = unsafe { HostMemory::new(memory, true) };
        let address = host.address();
        self.map_at(name, address, host).map(|()| Buffer { device: self.id, address, bytes: memory.len() as u64 })
    }

    pub(crate) fn map_at(&mut self, name: &str, address: u64, memory: HostMemory) -> Result<(), Error> {
        self.machine.map(name, address, memory).map_err(memory_error)
    }

    /// An address at which to map so many bytes, chosen as an allocation's is.
    pub(crate) fn reserve(&mut self, bytes: u64) -> Result<u64, Error> {
        self.machine.reserve("an array", bytes).map_err(memory_error)
    }

    /// Ends a mapping; a later access to it is a fault.
    pub fn unmap(&mut self, buffer: Buffer) -> Result<(), Error> {
        self.check_owns("buffer", buffer.device)?;
        self.machine.unmap(buffer.address).map_err(memory_error)
    }

    /// The safe form of [`Device::map`]: the slice is the device's, at the slice's own address, while `work` runs.
    ///
    /// As `work` could move the device out of reach, the device works on a copy, which is written back at the end. The
    /// slice stays as it was if `work` panics or ends the mapping itself.
    pub fn with_mapped<T>(
        &mut self,
        name: &str,
        memory: &mut [u8],
        work: impl FnOnce(&mut Device, Buffer) -> T,
    ) -> Result<T, Error> {
        let address = self.machine.map_copy(name, memory).map_err(memory_error)?;
        let buffer = Buffer { device: self.id, address, bytes: memory.len() as u64 };
        let result = work(self, buffer);
        memory.copy_from_slice(self.read(buffer)?);
        self.unmap(buffer).map(|()| result)
    }
}
