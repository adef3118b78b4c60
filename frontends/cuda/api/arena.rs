//! Memory that a process and the simulator both map, at the same address: managed and page-locked memory.
//!
//! It is one sparse file in memory, so only what is touched costs anything, and pointers that are stored in it hold on
//! both sides with nothing to copy.

// Mapping at a fixed address is the purpose of this file.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::fs::File;
use std::ptr::NonNull;

use gpusim::{Buffer, Device};
use rustix::fs::FallocateFlags;
use rustix::mm::{MapFlags, ProtFlags};

use crate::cuda::channel::Channel;
use crate::cuda::error::CudaError::MemoryAllocation;
use crate::cuda::error::Result;
use crate::cuda::process::DEVICE_ADDRESSES;

const BYTES: u64 = 1 << 38;
/// The processes that can have one at a time.
const SLOTS: u64 = 64;
/// It keeps allocations on pages of their own, with room between them in which an overrun faults.
const SPACING: u64 = 1 << 16;

pub struct Arena {
    start: u64,
    file: File,
    /// The end of each allocation, by its start.
    taken: BTreeMap<u64, u64>,
    next: u64,
}

impl Arena {
    /// Takes the first range that no other process's arena has here.
    pub fn new(channel: &mut Channel, process: i32) -> Result<Self> {
        let reserve = |start: u64| {
            let flags = MapFlags::PRIVATE | MapFlags::NORESERVE | MapFlags::FIXED_NOREPLACE;
            // SAFETY: the mapping is refused if anything is there already.
            let place =
                unsafe { rustix::mm::mmap_anonymous(start as *mut _, BYTES as usize, ProtFlags::empty(), flags) };
            place.is_ok_and(|place| place as u64 == start)
        };
        let start = (0..SLOTS).map(|slot| DEVICE_ADDRESSES.end + slot * BYTES).find(|&start| reserve(start));
        let start = start.ok_or(MemoryAllocation)?;
        let open = |number| File::options().read(true).write(true).open(format!("/proc/{process}/fd/{number}")).ok();
        let mapped = channel.map(start, BYTES).ok().and_then(open).filter(|file| {
            let (access, flags) =
                (ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED | MapFlags::NORESERVE | MapFlags::FIXED);
            // SAFETY: it replaces only the reservation above.
            unsafe { rustix::mm::mmap(start as *mut _, BYTES as usize, access, flags, file, 0) }.is_ok()
        });
        let arena = mapped.map(|file| Arena { start, file, taken: BTreeMap::new(), next: start + SPACING });
        arena.ok_or(MemoryAllocation).inspect_err(|_| unmap(start))
    }

    /// Zeroed memory. Addresses are used again only once they have run out, so that a stale pointer faults.
    pub fn allocate(&mut self, bytes: u64) -> Result<u64> {
        let after = |end: u64| end.next_multiple_of(SPACING) + SPACING;
        let fits = |&start: &u64| {
            let limit = self.taken.range(start - SPACING..).next().map_or(self.start + BYTES, |(&next, _)| next);
            bytes < BYTES && after(start + bytes) <= limit
        };
        let mut starts =
            [self.next, self.start + SPACING].into_iter().chain(self.taken.values().map(|&end| after(end)));
        let start = starts.find(fits).ok_or(MemoryAllocation)?;
        self.taken.insert(start, start + bytes);
        self.next = after(start + bytes);
        Ok(start)
    }

    /// No device may still map it.
    pub fn free(&mut self, address: u64) {
        if let Some(end) = self.taken.remove(&address) {
            let (offset, bytes) = (address - self.start, (end - address).next_multiple_of(SPACING));
            // A failure only leaves the pages in use.
            let _ = rustix::fs::fallocate(
                &self.file,
                FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE,
                offset,
                bytes,
            );
        }
    }

    /// Lets a device reach an allocation. The device must be dropped before the arena is.
    pub fn map(&self, device: &mut Device, name: &str, address: u64) -> Result<Buffer> {
        let bytes = self.taken.get(&address).ok_or(MemoryAllocation)? - address;
        let start = NonNull::new(address as *mut u8).ok_or(MemoryAllocation)?;
        // SAFETY: the range is mapped until the arena is dropped. Another thread of the program can write to it during a
        // launch, as it can on a card; the simulator takes its bytes only as data, and checks every address in them.
        Ok(unsafe { device.map(name, NonNull::slice_from_raw_parts(start, bytes as usize)) }?)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        unmap(self.start);
    }
}

fn unmap(start: u64) {
    // SAFETY: the range is an arena's, and nothing refers to it any more.
    let _ = unsafe { rustix::mm::munmap(start as *mut _, BYTES as usize) };
}
