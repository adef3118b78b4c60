//! Where allocations go, and their ends.
//!
//! Global and constant memory are each filled upwards from a cursor, which steps over what is in the way and wraps round
//! only when the addresses run out. Freed addresses are therefore used again as late as possible, so that a stale
//! pointer faults.

use std::ops::Range;

use gpusim_ir::address_map::{CODE_START, CONST_START, GLOBAL_START};
use gpusim_ir::{Region, Space};

use super::{Allocation, HostMemory, MemoryError, Owner, Storage};

/// As `cuMemAlloc` aligns.
pub const BUFFER_ALIGN: u64 = 512;

/// What an allocation asks for, where the device chooses its address.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub name: &'a str,
    pub owner: Owner,
    /// Global or constant.
    pub space: Space,
    pub bytes: u64,
    pub align: u64,
    /// The unmapped bytes that follow it, so that an overrun faults instead of reaching a neighbour.
    pub gap: u64,
}

impl Storage {
    /// Returns the address of zeroed memory.
    pub fn allocate(&mut self, request: Request) -> Result<u64, MemoryError> {
        let address = self.reserve(request)?;
        self.insert(Allocation::zeroed(Region::new(request.name, address, request.bytes), request.owner)?);
        Ok(address)
    }

    /// Chooses an address and moves the cursor past it, but puts nothing there.
    pub fn reserve(&mut self, request @ Request { name, space, bytes, gap, .. }: Request) -> Result<u64, MemoryError> {
        self.check_room(name, bytes)?;
        let (cursor, range) = match space {
            Space::Const => (self.next_constant, CONST_START..CODE_START),
            _ => (self.next_global, self.chosen_range[0]..self.chosen_range[1].min(self.limits.end)),
        };
        let found = self.first_fit(cursor..range.end, request).or_else(|| self.first_fit(range, request));
        let address = found.ok_or_else(|| match space {
            Space::Const => MemoryError::ConstantsFull { name: name.into(), limit: CODE_START - CONST_START },
            _ => MemoryError::AddressesFull { name: name.into(), bytes, bits: self.limits.address_bits() },
        })?;
        *if space == Space::Const { &mut self.next_constant } else { &mut self.next_global } =
            address + bytes + gap.max(1);
        Ok(address)
    }

    /// Zeroed global memory at a fixed address.
    pub fn allocate_at(&mut self, region: Region, owner: Owner) -> Result<(), MemoryError> {
        self.check_vacant(&region)?;
        if owner != Owner::Host {
            self.check_room(&region.name, region.bytes)?;
        }
        self.insert(Allocation::zeroed(region, owner)?);
        Ok(())
    }

    /// Puts a variable at a fixed address, in memory that is already there or else in its own.
    pub fn place_variable(
        &mut self,
        region: Region,
        space: Space,
        align: u32,
        owner: Owner,
    ) -> Result<u64, MemoryError> {
        let Region { address, bytes, .. } = region;
        let end = address.saturating_add(bytes.max(1));
        let is_in_space =
            if space == Space::Const { address >= CONST_START && end <= CODE_START } else { address >= GLOBAL_START };
        let is_present = self.find(address, bytes).is_some();
        if !is_in_space
            || !address.is_multiple_of(align.into())
            || (space == Space::Const && self.last_in(address..end).is_some())
        {
            return Err(MemoryError::Misplaced { name: format!("`{}`", region.name), address });
        } else if space == Space::Const {
            self.check_room(&region.name, bytes)?;
            self.insert(Allocation::zeroed(region, owner)?);
        } else if !is_present {
            self.allocate_at(region, owner)?;
        }
        Ok(address)
    }

    /// Keeps the addresses that it chooses from now on within this range. Returns whether the chip has them.
    pub fn choose_within(&mut self, range: Range<u64>) -> bool {
        let has_range = GLOBAL_START <= range.start && range.start < range.end && range.end <= self.limits.end;
        if has_range {
            (self.next_global, self.chosen_range) = (range.start, [range.start, range.end]);
        }
        has_range
    }

    /// Makes the host's memory global memory, at an address that is as far into a word as the host's.
    pub fn map(&mut self, name: &str, address: u64, memory: HostMemory) -> Result<(), MemoryError> {
        assert_eq!(address % 4, memory.address() % 4, "words are read in place");
        let bytes = memory.bytes().len() as u64;
        if bytes == 0 {
            return Err(MemoryError::EmptyMapping { name: name.into() });
        }
        let region = Region::new(name, address, bytes);
        self.check_vacant(&region)?;
        self.insert(Allocation::mapped(region, memory));
        Ok(())
    }

    pub fn free(&mut self, address: u64) -> Result<(), MemoryError> {
        let place = self.place_of(address)?;
        match &self.allocations[place] {
            Allocation { owner: Owner::Host, region, .. } => {
                Err(MemoryError::FreeOfMapping { name: region.name.clone() })
            }
            _ => self.remove(place),
        }
    }

    pub fn rename(&mut self, address: u64, name: String) -> Option<String> {
        let place = self.place_of(address).ok()?;
        let allocation = &mut self.allocations[place];
        (!matches!(allocation.owner, Owner::Module(_))).then(|| std::mem::replace(&mut allocation.region.name, name))
    }

    pub fn unmap(&mut self, address: u64) -> Result<(), MemoryError> {
        let place = self.place_of(address)?;
        match &self.allocations[place] {
            Allocation { owner: Owner::Host, .. } => self.remove(place),
            Allocation { region, .. } => Err(MemoryError::NotAMapping { name: region.name.clone() }),
        }
    }

    pub fn free_all(&mut self, owner: Owner) -> Result<(), MemoryError> {
        let owned = self.allocations.iter().filter(|allocation| allocation.owner == owner);
        let addresses: Vec<u64> = owned.map(|allocation| allocation.region.address).collect();
        addresses.into_iter().rev().try_for_each(|address| self.free(address))
    }

    /// Returns where in constant memory the present contents of the buffer at `address` are.
    pub fn copy_to_constants(&mut self, address: u64) -> Result<u64, MemoryError> {
        let Region { name, bytes, .. } = self.allocations[self.place_of(address)?].region.clone();
        let request =
            Request { name: &name, owner: Owner::User, space: Space::Const, bytes, align: BUFFER_ALIGN, gap: 0 };
        let copy = match self.constant_copies.get(&address) {
            Some(&copy) => copy,
            None => self.allocate(request)?,
        };
        self.constant_copies.insert(address, copy);
        self.copy(copy, address, bytes).map(|()| copy)
    }

    fn first_fit(&self, range: Range<u64>, Request { bytes, align, gap, .. }: Request) -> Option<u64> {
        let mut address = range.start;
        loop {
            address = address.checked_next_multiple_of(align.max(16))?;
            let end = address.checked_add(bytes).filter(|&end| end <= range.end)?;
            match self.last_in(address..end + gap.max(1)) {
                Some(other) => address = other.end() + gap.max(1),
                None => return Some(address),
            }
        }
    }

    /// The highest allocation with an address in the range. An empty allocation takes one address.
    fn last_in(&self, range: Range<u64>) -> Option<&Allocation> {
        let below = self.allocations.partition_point(|other| other.region.address < range.end);
        self.allocations[..below].last().filter(|other| other.end().max(other.region.address + 1) > range.start)
    }

    fn check_room(&self, name: &str, bytes: u64) -> Result<(), MemoryError> {
        let (free, capacity) = (self.free_bytes(), self.limits.capacity);
        if bytes > free { Err(MemoryError::DeviceFull { name: name.into(), bytes, free, capacity }) } else { Ok(()) }
    }

    fn check_vacant(&self, &Region { ref name, address, bytes, .. }: &Region) -> Result<(), MemoryError> {
        let (start, end, taken) = (GLOBAL_START, self.limits.end, address..address.saturating_add(bytes.max(1)));
        if taken.start < start || taken.end > end {
            return Err(MemoryError::OutsideGlobalMemory { name: name.clone(), address, bytes, start, end });
        }
        match self.last_in(taken) {
            Some(other) => {
                Err(MemoryError::Overlap { name: name.clone(), address, bytes, other: other.region.clone() })
            }
            None => Ok(()),
        }
    }

    /// The place among all allocations of the one that starts at this address.
    pub(super) fn place_of(&self, address: u64) -> Result<usize, MemoryError> {
        let place = self.allocations.binary_search_by_key(&address, |allocation| allocation.region.address);
        place.map_err(|_| MemoryError::Unmapped { address, bytes: 0 })
    }

    fn insert(&mut self, mut allocation: Allocation) {
        let address = allocation.region.address;
        let place = self.allocations.partition_point(|other| other.region.address < address);
        self.allocations[..place].last_mut().into_iter().for_each(|before| before.make_way_for(address));
        self.allocations.get(place).into_iter().for_each(|after| allocation.make_way_for(after.region.address));
        self.used += dram_bytes(&allocation);
        self.allocations.insert(place, allocation);
    }

    fn remove(&mut self, place: usize) -> Result<(), MemoryError> {
        let removed = self.allocations.remove(place);
        self.used -= dram_bytes(&removed);
        self.heap.take_if(|heap| heap.address == removed.region.address);
        self.constant_copies.remove(&removed.region.address).map_or(Ok(()), |copy| self.free(copy))
    }
}

pub(super) fn dram_bytes(allocation: &Allocation) -> u64 {
    if allocation.owner == Owner::Host { 0 } else { allocation.region.bytes }
}
