//! A device's memory, by buffer and by address.

use gpusim_ir::Region;
use gpusim_ir::diagnostic::Code;

use super::memory_error;
use super::{Device, DeviceId};
use crate::Error;

/// A range of device memory: an allocation, a module's variable, or mapped host memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub(super) device: DeviceId,
    pub(super) address: u64,
    pub(super) bytes: u64,
}

impl Buffer {
    /// The device address of its first byte.
    pub fn address(self) -> u64 {
        self.address
    }

    /// Its size.
    pub fn bytes(self) -> u64 {
        self.bytes
    }
}

impl Device {
    /// Allocates zeroed memory, aligned to 512 bytes. Faults call it `name`.
    pub fn allocate(&mut self, name: &str, bytes: u64) -> Result<Buffer, Error> {
        Ok(Buffer { device: self.id, address: self.machine.allocate(name, bytes).map_err(memory_error)?, bytes })
    }

    /// Allocates zeroed memory at a fixed address, so that pointers which were recorded elsewhere stay true.
    ///
    /// The address may have any alignment. The range must not overlap other memory, nor lie in the lowest 256 MB, which
    /// hold the windows of shared, local and constant memory.
    pub fn allocate_at(&mut self, name: &str, address: u64, bytes: u64) -> Result<Buffer, Error> {
        self.machine.allocate_at(name, address, bytes).map_err(memory_error)?;
        Ok(Buffer { device: self.id, address, bytes })
    }

    /// Keeps later allocations and variables within a range of addresses, so that they can be told from a host's
    /// pointers. Returns whether the chip has those addresses; if not, nothing changes.
    pub fn allocate_within(&mut self, range: std::ops::Range<u64>) -> bool {
        self.machine.allocate_within(range)
    }

    /// Gives the allocation or mapping that starts here another name, and returns its old one. A variable keeps its own.
    pub(crate) fn rename(&mut self, address: u64, name: String) -> Option<String> {
        self.machine.rename(address, name)
    }

    /// Frees an allocation; a later access to it is a fault.
    pub fn free(&mut self, buffer: Buffer) -> Result<(), Error> {
        self.check_owns("buffer", buffer.device)?;
        self.machine.free(buffer.address).map_err(memory_error)
    }

    /// The simulated DRAM that no allocation or variable has taken.
    pub fn free_bytes(&self) -> u64 {
        self.machine.free_bytes()
    }

    /// The whole allocation, variable or mapping that has a byte at this address.
    pub fn buffer_at(&self, address: u64) -> Option<Buffer> {
        self.machine.region_at(address).map(|region| self.buffer_of(region))
    }

    /// Every allocation, variable and mapping with its name, in the order of their addresses.
    pub fn buffers(&self) -> impl Iterator<Item = (&str, Buffer)> {
        self.machine.regions().map(|region| (region.name.as_str(), self.buffer_of(region)))
    }

    pub(super) fn buffer_of(&self, region: &Region) -> Buffer {
        Buffer { device: self.id, address: region.address, bytes: region.bytes }
    }

    /// Copies `bytes` to the start of the buffer.
    pub fn write(&mut self, buffer: Buffer, bytes: &[u8]) -> Result<(), Error> {
        let too_many = || {
            Error::from(Code::InvalidAddress.error(format!(
                "{} bytes do not fit in a buffer of {}",
                bytes.len(),
                buffer.bytes
            )))
        };
        self.memory_mut(buffer)?.get_mut(..bytes.len()).ok_or_else(too_many)?.copy_from_slice(bytes);
        Ok(())
    }

    /// The buffer's contents.
    pub fn read(&self, buffer: Buffer) -> Result<&[u8], Error> {
        self.check_owns("buffer", buffer.device)?;
        self.read_at(buffer.address, buffer.bytes)
    }

    /// The buffer's contents, to fill in place.
    pub fn memory_mut(&mut self, buffer: Buffer) -> Result<&mut [u8], Error> {
        self.check_owns("buffer", buffer.device)?;
        self.memory_at_mut(buffer.address, buffer.bytes)
    }

    /// The bytes at an address. They must lie within one buffer, as in every call that takes an address.
    pub fn read_at(&self, address: u64, bytes: u64) -> Result<&[u8], Error> {
        self.machine.bytes(address, bytes).map_err(memory_error)
    }

    /// The bytes at an address, to fill in place.
    pub fn memory_at_mut(&mut self, address: u64, bytes: u64) -> Result<&mut [u8], Error> {
        self.machine.bytes_mut(address, bytes).map_err(memory_error)
    }

    /// Copies `bytes` to an address.
    pub fn write_at(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        self.memory_at_mut(address, bytes.len() as u64).map(|memory| memory.copy_from_slice(bytes))
    }

    /// Copies within the device, as `memmove` does: the destination comes first, and the ranges may overlap.
    pub fn copy(&mut self, to: u64, from: u64, bytes: u64) -> Result<(), Error> {
        self.machine.copy(to, from, bytes).map_err(memory_error)
    }

    /// Gives one value to each byte of a range, as `memset` does.
    pub fn set(&mut self, address: u64, value: u8, bytes: u64) -> Result<(), Error> {
        self.memory_at_mut(address, bytes).map(|memory| memory.fill(value))
    }
}
