//! Device memory, and what a pointer is.

use std::collections::{BTreeMap, VecDeque};

use gpusim::Buffer;

use super::Arena;
use super::graph_memory::GraphMemory;
use super::hints::Hint;
use super::pools::Pools;
use crate::cuda::calls::{Extent, Library};
use crate::cuda::error::CudaError::{InvalidValue, MemoryAllocation, SymbolNotFound};
use crate::cuda::error::{Result, valid};
use crate::cuda::fields::Fields;
use crate::cuda::process::Process;

/// As NVIDIA's driver pads a row.
const PITCH_UNIT: u64 = 512;
const REMEMBERED_FREES: usize = 4096;

#[derive(Default)]
pub struct Memory {
    /// By address. Module variables are not among them.
    pub(super) allocations: BTreeMap<u64, Allocation>,
    /// The size of each registered range that the device has a copy of.
    pub(super) copied: BTreeMap<u64, u64>,
    made: u64,
    /// The latest to have been freed, for explaining a fault.
    freed: VecDeque<Allocation>,
    pub(super) pools: Pools,
    pub(super) of_graphs: GraphMemory,
    /// The latest last.
    pub(super) hints: Vec<Hint>,
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub address: u64,
    pub bytes: u64,
    pub kind: Kind,
    pub flags: u32,
    /// `None` for page-locked memory on a chip whose addresses cannot be the host's.
    pub buffer: Option<Buffer>,
    pub number: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Device,
    /// From the pool of this handle.
    Pool(u64),
    /// A graph's, which keeps its address for every launch of the graph.
    Graph,
    Managed,
    /// A `__managed__` variable, which outlasts a reset.
    ManagedVariable,
    Pinned,
    /// The process's own memory. The device has a copy, which is brought up to date round each launch.
    Registered,
}

impl Kind {
    pub fn is_on_host(self) -> bool {
        matches!(self, Kind::Pinned | Kind::Registered)
    }

    pub fn is_managed(self) -> bool {
        matches!(self, Kind::Managed | Kind::ManagedVariable)
    }
}

impl Memory {
    pub fn holding(&self, address: u64) -> Option<&Allocation> {
        self.allocations
            .range(..=address)
            .next_back()
            .map(|(_, found)| found)
            .filter(|found| address - found.address < found.bytes)
    }

    fn remove(&mut self, address: u64) {
        self.freed.truncate(REMEMBERED_FREES);
        self.allocations.remove(&address).into_iter().for_each(|freed| self.freed.push_front(freed));
    }

    pub(super) fn freed_at(&self, address: u64) -> Option<&Allocation> {
        self.freed.iter().find(|freed| (freed.address..freed.address + freed.bytes).contains(&address))
    }

    /// What faults will call the next allocation, unless a kernel's parameter names it.
    pub(super) fn next_name(&self) -> String {
        format!("allocation {}", self.made + 1)
    }

    pub(super) fn add(&mut self, address: u64, bytes: u64, kind: Kind, flags: u32, buffer: Option<Buffer>) {
        self.made += 1;
        self.allocations.insert(address, Allocation { address, bytes, kind, flags, buffer, number: self.made });
    }

    pub(super) fn return_to(self, arena: &mut Arena) {
        let shared = self.allocations.values().filter(|found| matches!(found.kind, Kind::Managed | Kind::Pinned));
        shared.for_each(|found| arena.free(found.address));
    }
}

impl Process {
    pub(super) fn new_device_memory(&mut self, bytes: u64, kind: Kind) -> Result<u64> {
        if bytes == 0 {
            return valid(self.call.library != Library::Driver).map(|()| 0);
        }
        self.reclaim_graph_memory()?;
        let buffer = self.card.device.allocate(&self.card.memory.next_name(), bytes)?;
        self.card.memory.add(buffer.address(), bytes, kind, 0, Some(buffer));
        Ok(buffer.address())
    }

    pub fn allocate(&mut self, pointer: u64, bytes: u64) -> Result {
        valid(pointer != 0)?;
        self.check_is_safe_in_capture()?;
        let address = self.new_device_memory(bytes, Kind::Device)?;
        self.give(pointer, address)
    }

    pub fn allocate_pitched(&mut self, pointer: u64, pitch_pointer: u64, width: u64, rows: u64) -> Result {
        let pitch = width.checked_next_multiple_of(PITCH_UNIT).ok_or(MemoryAllocation)?;
        valid(pitch_pointer != 0)?;
        self.allocate(pointer, pitch.saturating_mul(rows))?;
        self.give(pitch_pointer, if rows == 0 { 0 } else { pitch })
    }

    pub fn allocate_3d(&mut self, pointer: u64, Extent { width, height, depth }: Extent) -> Result {
        valid(pointer != 0)?;
        self.allocate_pitched(pointer, pointer + 8, width, height.saturating_mul(depth))?;
        self.give_array(pointer + 16, &[width, height])
    }

    /// It waits for the device first.
    pub fn free(&mut self, address: u64) -> Result {
        if address == 0 {
            return Ok(());
        }
        self.check_is_safe_in_capture()?;
        self.synchronise()?;
        self.release(address, |kind| matches!(kind, Kind::Device | Kind::Pool(_) | Kind::Graph | Kind::Managed))
    }

    /// Ends the allocation that starts at the address, if it is of a kind that the call may end.
    pub(super) fn release(&mut self, address: u64, may_end: impl Fn(Kind) -> bool) -> Result {
        let found = self.card.memory.allocations.get(&address).copied().filter(|found| may_end(found.kind));
        let Allocation { kind, buffer, bytes, .. } = found.ok_or(InvalidValue)?;
        match kind {
            Kind::Graph => {
                self.card.memory.of_graphs.mark(address, false);
                return Ok(());
            }
            Kind::Managed | Kind::Pinned | Kind::ManagedVariable => {
                buffer.map(|buffer| self.card.device.unmap(buffer)).transpose()?;
                self.arena.iter_mut().for_each(|arena| arena.free(address));
            }
            _ => buffer.map_or(Ok(()), |buffer| self.card.device.free(buffer))?,
        }
        if let Kind::Pool(pool) = kind {
            self.card.memory.pools.give_back(pool, bytes);
        }
        self.card.memory.hints.retain(|hint| !hint.is_within(address, bytes));
        self.card.memory.copied.remove(&address);
        self.card.memory.remove(address);
        Ok(())
    }

    pub fn memory_info(&mut self, free: u64, total: u64) -> Result {
        self.reclaim_graph_memory()?;
        self.offer(free, self.card.device.free_bytes())?;
        self.offer(total, self.chip.dram_bytes)
    }

    /// The allocation or the module's variable that holds an address.
    pub(super) fn allocation_at(&self, address: u64) -> Option<Allocation> {
        let variable = |buffer: Buffer| Allocation {
            address: buffer.address(),
            bytes: buffer.bytes(),
            kind: Kind::Device,
            flags: 0,
            buffer: Some(buffer),
            number: 0,
        };
        self.card.memory.holding(address).copied().or_else(|| self.card.device.buffer_at(address).map(variable))
    }

    pub fn address_range(&mut self, start: u64, bytes: u64, address: u64) -> Result {
        let found = self.allocation_at(address).ok_or(SymbolNotFound)?;
        self.offer(start, found.address)?;
        self.offer(bytes, found.bytes)
    }

    /// `cudaPointerAttributes`, in which memory that CUDA does not know is no error.
    pub fn pointer_attributes(&mut self, pointer: u64, address: u64) -> Result {
        let (kind, device, addresses) = match self.allocation_at(address).map(|found| found.kind) {
            None => (0, -2, [0, address]),
            Some(kind) if kind.is_on_host() => (1, 0, [address; 2]),
            Some(kind) if kind.is_managed() => (3, 0, [address; 2]),
            Some(_) => (2, 0, [address, 0]),
        };
        self.write_fields(pointer, &Fields::zeroed(24).with(0, [kind, device]).with(8, addresses))
    }

    /// One `CUpointer_attribute`.
    pub fn pointer_attribute(&mut self, pointer: u64, attribute: u32, address: u64) -> Result {
        let found = self.allocation_at(address).ok_or(InvalidValue)?;
        let (is_on_host, is_managed) = (found.kind.is_on_host(), found.kind.is_managed());
        match attribute {
            1 => self.give_context(pointer),
            2 => self.give(pointer, if is_on_host { 1 } else { 2 }),
            3 => self.give(pointer, address),
            4 => valid(is_on_host || is_managed).and_then(|()| self.give(pointer, address)),
            6 | 9 | 10 | 15 => self.give(pointer, 0),
            7 => self.give(pointer, found.number),
            8 => self.give(pointer, u32::from(is_managed)),
            11 => self.give(pointer, found.address),
            12 => self.give(pointer, found.bytes),
            13 => self.give(pointer, 1),
            _ => Err(self.unsupported(&format!("{} of attribute {attribute}", self.call.name))),
        }
    }

    /// Several, of which each reads as 0 where it does not apply.
    pub fn several_pointer_attributes(&mut self, count: u32, attributes: u64, pointers: u64, address: u64) -> Result {
        let attributes = self.read_array::<u32>(attributes, count.into())?;
        for (attribute, pointer) in attributes.into_iter().zip(self.read_array(pointers, count.into())?) {
            match self.pointer_attribute(pointer, attribute, address) {
                Err(InvalidValue) if [1, 3, 4, 7, 11, 12].contains(&attribute) => self.give(pointer, 0_u64)?,
                Err(InvalidValue) => self.give(pointer, 0)?,
                other => other?,
            }
        }
        Ok(())
    }
}
