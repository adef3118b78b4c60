//! Memory that both the host and kernels reach: managed, page-locked and registered.

use std::ops::Range;

use gpusim::diagnostic::Code;

use super::{Arena, Kind};
use crate::cuda::calls::Library;
use crate::cuda::channel::Rows;
use crate::cuda::error::CudaError::{
    HostMemoryAlreadyRegistered, HostMemoryNotRegistered, InvalidValue, MemoryAllocation,
};
use crate::cuda::error::{Result, require, valid};
use crate::cuda::process::Process;

const MAPPED: u32 = 2;
const PAGE_BYTES: usize = 4096;

impl Process {
    /// Memory in the arena, which the device does not map yet.
    pub(super) fn new_shared_memory(&mut self, bytes: u64) -> Result<u64> {
        if self.arena.is_none() {
            let problem = "managed and page-locked memory need 256 GB of addresses, and /proc; check `ulimit -v`";
            let arena = Arena::new(&mut self.channel, self.id);
            self.arena = Some(arena.map_err(|error| self.cannot_run(error, Code::Host.error(problem)))?);
        }
        self.arena.as_mut().ok_or(MemoryAllocation)?.allocate(bytes)
    }

    pub(super) fn map_shared_memory(&mut self, name: &str, address: u64, bytes: u64, kind: Kind, flags: u32) -> Result {
        let arena = self.arena.as_ref().ok_or(MemoryAllocation)?;
        let buffer =
            self.chip.has_wide_addresses.then(|| arena.map(&mut self.card.device, name, address)).transpose()?;
        self.card.memory.add(address, bytes, kind, flags, buffer);
        Ok(())
    }

    pub fn allocate_shared(&mut self, pointer: u64, bytes: u64, kind: Kind, flags: u32) -> Result {
        valid(pointer != 0 && if kind == Kind::Managed { (1..=2).contains(&flags) } else { flags < 8 })?;
        self.check_is_safe_in_capture()?;
        if kind == Kind::Managed && !self.chip.has_wide_addresses {
            return Err(self.unsupported("managed memory on a chip with 32-bit addresses"));
        } else if bytes == 0 {
            return valid(self.call.library != Library::Driver || kind == Kind::Pinned)
                .and_then(|()| self.give(pointer, 0_u64));
        }
        let address = self.new_shared_memory(bytes)?;
        self.map_shared_memory(&self.card.memory.next_name(), address, bytes, kind, flags)?;
        self.give(pointer, address)
    }

    pub fn free_host(&mut self, address: u64) -> Result {
        if address == 0 {
            return Ok(());
        }
        self.synchronise()?;
        self.release(address, |kind| kind == Kind::Pinned)
    }

    pub fn register_host(&mut self, address: u64, bytes: u64, flags: u32) -> Result {
        let end = address.checked_add(bytes).filter(|_| address > 0 && bytes > 0 && flags < 16).ok_or(InvalidValue)?;
        let before = self.card.memory.allocations.range(..end).next_back();
        if let Some((_, other)) = before.filter(|(_, other)| other.address + other.bytes > address) {
            return Err(if other.kind == Kind::Registered { HostMemoryAlreadyRegistered } else { InvalidValue });
        }
        // Kernels cannot reach it where the device keeps those addresses for itself.
        let buffer = self.card.device.allocate_at(&self.card.memory.next_name(), address, bytes).ok();
        self.card.memory.copied.extend(buffer.map(|_| (address, bytes)));
        self.card.memory.add(address, bytes, Kind::Registered, flags, buffer);
        Ok(())
    }

    pub fn unregister_host(&mut self, address: u64) -> Result {
        self.require_no_backlog()?;
        require(self.card.memory.holding(address).is_some() || address == 0, HostMemoryNotRegistered)?;
        self.release(address, |kind| kind == Kind::Registered)
    }

    pub fn device_pointer_of(&mut self, pointer: u64, address: u64, flags: u32) -> Result {
        let found =
            self.card.memory.holding(address).filter(|found| found.kind.is_on_host() || found.kind.is_managed());
        if found.filter(|_| flags == 0).ok_or(InvalidValue)?.buffer.is_none() {
            return Err(self.unsupported("mapping host memory at addresses that the chip keeps for itself"));
        }
        self.give(pointer, address)
    }

    pub fn host_flags(&mut self, pointer: u64, address: u64) -> Result {
        let found = self.card.memory.holding(address).filter(|found| found.kind.is_on_host());
        self.give(pointer, found.ok_or(InvalidValue)?.flags | MAPPED)
    }

    /// Runs work on the device with its copies of registered memory up to date, and then writes back what it changed.
    pub(super) fn with_registered_memory<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let mut copied = Vec::from_iter(self.card.memory.copied.clone());
        // A card keeps the pages of memory that is freed while it is registered, so programs get away with that.
        if let Some(maps) = (!copied.is_empty()).then(|| self.readable_ranges()).flatten() {
            let reach = |from, map: &Range<u64>| if map.contains(&from) { map.end } else { from };
            copied.retain(|&(address, bytes)| maps.iter().fold(address, reach) >= address + bytes);
        }
        let mut before = Vec::new();
        for (address, bytes) in copied {
            let copy = self.card.device.memory_at_mut(address, bytes)?;
            self.channel.read_rows(Rows { address, width: bytes, count: 1, pitch: 0 }, copy, 0)?;
            before.push((address, copy.to_vec()));
        }
        let outcome = work(self);
        // Other threads of the program may have written to the rest meanwhile.
        for (address, old) in before {
            let new = self.card.device.read_at(address, old.len() as u64)?;
            let pages = (address..).step_by(PAGE_BYTES).zip(old.chunks(PAGE_BYTES).zip(new.chunks(PAGE_BYTES)));
            for (address, (old, new)) in pages.filter(|(_, (old, new))| old != new) {
                let changed = Vec::from_iter((0..new.len()).filter(|&at| old[at] != new[at]));
                for run in changed.chunk_by(|a, b| a + 1 == *b) {
                    self.channel.write(address + run[0] as u64, &new[run[0]..][..run.len()])?;
                }
            }
        }
        Ok(outcome)
    }
}
