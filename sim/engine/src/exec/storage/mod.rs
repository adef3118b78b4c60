//! The contents of device memory: buffers, module variables, mapped host memory, and the textures that view them.

mod allocation;
mod error;
mod heap;
mod host;
mod journal;
mod placement;
mod textures;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use gpusim_arch::config::Config;
use gpusim_ir::Region;
use gpusim_ir::address_map::{CONST_START, GLOBAL_START};
use rustc_hash::FxHashMap;

pub use self::allocation::{Allocation, Owner};
pub use self::error::MemoryError;
pub use self::heap::{BadFree, Heap};
pub use self::host::HostMemory;
pub use self::journal::Journal;
use self::placement::dram_bytes;
pub use self::placement::{BUFFER_ALIGN, Request};
pub use self::textures::TextureObject;
use self::textures::Textures;
use super::access::pending::LINE_BYTES;
use super::lanes::{Row, WARP_SIZE};

/// Short of 4 GB by more than any access's offset, so that no base address wraps round.
const NARROW_END: u64 = (1 << 32) - (1 << 24);
/// Above every address that a host gives out, and below those at which timing keeps block and local memory.
pub const WIDE_END: u64 = 1 << 51;

/// What a chip has room for.
#[derive(Clone, Copy)]
struct Limits {
    /// The bytes of DRAM.
    capacity: u64,
    /// One past the highest address of global memory.
    end: u64,
}

impl Limits {
    fn of(config: &Config) -> Self {
        let end = if config.instruction_set.narrow_addresses { NARROW_END } else { WIDE_END };
        Limits { capacity: config.dram.capacity_bytes, end }
    }

    fn address_bits(self) -> u32 {
        self.end.next_power_of_two().ilog2()
    }
}

pub struct Storage {
    /// By address.
    allocations: Vec<Allocation>,
    next_constant: u64,
    next_global: u64,
    /// The start and the end of the global addresses from which allocations get theirs.
    chosen_range: [u64; 2],
    limits: Limits,
    used: u64,
    /// By the address of a buffer that has been passed as constant memory, that of its copy there.
    constant_copies: FxHashMap<u64, u64>,
    /// Whether an address has been found in global memory since this was last taken.
    was_reached: AtomicBool,
    /// Absent until a launch needs it.
    pub heap: Option<Heap>,
    pub textures: Textures,
    /// Each texture reference's name, and the handle bound to it.
    pub texture_references: Vec<(String, u64)>,
}

impl Storage {
    pub fn new(config: &Config) -> Self {
        Storage {
            allocations: Vec::new(),
            next_constant: CONST_START,
            next_global: GLOBAL_START,
            chosen_range: [GLOBAL_START, WIDE_END],
            limits: Limits::of(config),
            used: 0,
            constant_copies: FxHashMap::default(),
            was_reached: AtomicBool::new(false),
            heap: None,
            textures: Textures::default(),
            texture_references: Vec::new(),
        }
    }

    pub fn free_bytes(&self) -> u64 {
        self.limits.capacity - self.used
    }

    /// The allocation that holds these bytes, and its place among all.
    #[inline(always)]
    pub fn find(&self, address: u64, bytes: u64) -> Option<(usize, &Allocation)> {
        let place =
            self.allocations.partition_point(|allocation| allocation.region.address <= address).checked_sub(1)?;
        let found = (place, self.allocations.get(place).filter(|allocation| allocation.holds(address, bytes))?);
        // It is read first, so that host threads do not contend for its cache line.
        if !self.was_reached.load(Relaxed) && address >= GLOBAL_START {
            self.was_reached.store(true, Relaxed);
        }
        Some(found)
    }

    /// The same for one address, and notes the place for [`Storage::found_last`].
    #[inline(always)]
    pub fn find_and_note(&self, last: &AtomicUsize, address: u64) -> Option<(usize, &Allocation)> {
        let found = self.find(address, 0)?;
        if last.load(Relaxed) != found.0 {
            last.store(found.0, Relaxed);
        }
        Some(found)
    }

    /// That allocation, whatever it holds, if global memory is known to have been reached.
    #[inline(always)]
    pub fn found_last(&self, last: &AtomicUsize) -> Option<(usize, &Allocation)> {
        let place = last.load(Relaxed);
        Some((place, self.allocations.get(place).filter(|_| self.was_reached.load(Relaxed))?))
    }

    /// Whether anything has reached global memory since the last call.
    pub fn take_was_reached(&mut self) -> bool {
        std::mem::take(self.was_reached.get_mut())
    }

    #[inline]
    fn place_holding(&self, address: u64, bytes: u64) -> Result<usize, MemoryError> {
        self.find(address, bytes).map(|(place, _)| place).ok_or(MemoryError::Unmapped { address, bytes })
    }

    pub fn bytes(&self, address: u64, bytes: u64) -> Result<&[u8], MemoryError> {
        Ok(self.allocations[self.place_holding(address, bytes)?].bytes(address, bytes))
    }

    #[inline]
    pub fn bytes_mut(&mut self, address: u64, bytes: u64) -> Result<&mut [u8], MemoryError> {
        let place = self.place_holding(address, bytes)?;
        Ok(self.allocations[place].bytes_mut(address, bytes))
    }

    /// The two ranges may overlap, and each lies within one allocation.
    pub fn copy(&mut self, to: u64, from: u64, bytes: u64) -> Result<(), MemoryError> {
        let places = [self.place_holding(to, bytes)?, self.place_holding(from, bytes)?];
        if let Ok([target, source]) = self.allocations.get_disjoint_mut(places) {
            target.bytes_mut(to, bytes).copy_from_slice(source.bytes(from, bytes));
        } else {
            let low = to.min(from);
            let (both, source) = (self.bytes_mut(low, to.abs_diff(from) + bytes)?, (from - low) as usize);
            both.copy_within(source..source + bytes as usize, (to - low) as usize);
        }
        Ok(())
    }

    /// The line of global memory that starts at this address, if it is in the allocation's direct range.
    #[inline(always)]
    pub fn line_mut(&mut self, allocation: usize, address: u64) -> Option<&mut Row> {
        self.allocations[allocation].line_mut(address)
    }

    /// Lets `edit` read and change any line of global memory, some of whose bytes are in this allocation.
    #[inline(always)]
    pub fn edit_line(&mut self, allocation: usize, address: u64, edit: impl FnOnce(&mut Row)) {
        match self.line_mut(allocation, address) {
            Some(line) => edit(line),
            None => {
                let mut line = self.gather_line(address);
                edit(&mut line);
                self.scatter_line(address, &line);
            }
        }
    }

    /// The allocations that have bytes in a line: the place of each, and the offsets of those bytes.
    fn parts_of_line(&self, address: u64) -> Vec<(usize, Range<usize>)> {
        let end = address + LINE_BYTES as u64;
        let first = self.allocations.partition_point(|allocation| allocation.end() <= address);
        let within = self.allocations[first..].iter().take_while(|allocation| allocation.region.address < end);
        let offset = |byte: u64| (byte.clamp(address, end) - address) as usize;
        (first..).zip(within.map(|allocation| offset(allocation.region.address)..offset(allocation.end()))).collect()
    }

    #[cold]
    fn gather_line(&self, address: u64) -> Row {
        let mut line = [0; WARP_SIZE];
        for (place, part) in self.parts_of_line(address) {
            let bytes = self.allocations[place].bytes(address + part.start as u64, part.len() as u64);
            bytemuck::bytes_of_mut(&mut line)[part].copy_from_slice(bytes);
        }
        line
    }

    #[cold]
    fn scatter_line(&mut self, address: u64, line: &Row) {
        for (place, part) in self.parts_of_line(address) {
            let bytes = self.allocations[place].bytes_mut(address + part.start as u64, part.len() as u64);
            bytes.copy_from_slice(&bytemuck::bytes_of(line)[part]);
        }
    }

    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.allocations.iter().map(|allocation| &allocation.region)
    }

    /// Makes [`Storage::duplicate`] cheap: an allocation is then copied only when it is next written.
    pub fn share(&mut self) {
        self.allocations.iter_mut().for_each(Allocation::share);
    }

    /// The same contents at the same addresses, on a chip that has room for them. Mapped memory is copied.
    pub fn duplicate(&self, config: &Config) -> Result<Storage, MemoryError> {
        let (limits, mut free) = (Limits::of(config), config.dram.capacity_bytes);
        for allocation in &self.allocations {
            let (name, bytes) = (|| allocation.region.name.clone(), allocation.region.bytes);
            if allocation.end() > limits.end {
                return Err(MemoryError::AddressesFull { name: name(), bytes, bits: limits.address_bits() });
            }
            let full = || MemoryError::DeviceFull { name: name(), bytes, free, capacity: limits.capacity };
            free = free.checked_sub(dram_bytes(allocation)).ok_or_else(full)?;
        }
        Ok(Storage {
            allocations: self.allocations.iter().map(Allocation::duplicate).collect::<Result<_, _>>()?,
            limits,
            constant_copies: self.constant_copies.clone(),
            was_reached: AtomicBool::new(false),
            textures: self.textures.clone(),
            texture_references: self.texture_references.clone(),
            ..*self
        })
    }

    /// Takes over each mapping of `old` that this has a copy of, and writes the copy's contents to the host.
    pub fn keep_mappings_of(&mut self, old: Storage) {
        for mut mapping in old.allocations.into_iter().filter(Allocation::is_mapped) {
            let Ok(place) = self.place_of(mapping.region.address) else { continue };
            let copy = &mut self.allocations[place];
            if copy.owner == Owner::Host && copy.region == mapping.region {
                mapping.copy_from(copy);
                *copy = mapping;
            }
        }
    }
}
