//! What a driver sets aside for kernels: the heap, and each thread's stack.

use std::borrow::Cow;

use gpusim_compiler::Program;
use gpusim_ir::Region;

use super::Machine;
use crate::exec::{Heap, MemoryError};

const HEAP_NAME: &str = "the device's heap";

/// The sizes that the host has asked for.
#[derive(Clone, Copy)]
pub struct Reserves {
    heap_bytes: u64,
    /// With none, the config's holds.
    stack_bytes: Option<u32>,
}

impl Default for Reserves {
    /// As CUDA's.
    fn default() -> Self {
        Reserves { heap_bytes: 8 << 20, stack_bytes: None }
    }
}

impl Machine {
    pub fn heap_bytes(&self) -> u64 {
        self.reserves.heap_bytes
    }

    pub fn set_heap_bytes(&mut self, bytes: u64) -> Result<(), MemoryError> {
        self.check_has_no_heap()?;
        let (free, capacity) = (self.free_bytes(), self.config.dram.capacity_bytes);
        if Heap::allocation_bytes(bytes) > free {
            return Err(MemoryError::DeviceFull { name: HEAP_NAME.into(), bytes, free, capacity });
        }
        self.reserves.heap_bytes = bytes;
        Ok(())
    }

    /// The heap's allocation, once there is one.
    pub fn heap(&self) -> Option<&Region> {
        self.region_at(self.storage.heap?.address)
    }

    /// Takes an allocation for the heap, with the blocks that its bytes record.
    pub fn adopt_heap(&mut self, address: u64, bytes: u64) -> Result<(), MemoryError> {
        self.check_has_no_heap()?;
        let is_whole = self.region_at(address).is_some_and(|region| (region.address, region.bytes) == (address, bytes));
        let heap =
            Heap::in_allocation(address, bytes).filter(|_| is_whole).ok_or(MemoryError::NotAHeap { address, bytes })?;
        (self.storage.heap, self.reserves.heap_bytes) = (Some(heap), heap.room());
        Ok(())
    }

    /// Makes the heap, if the program is the first to need it.
    pub fn provide_heap(&mut self, program: &Program) -> Result<(), MemoryError> {
        if self.storage.heap.is_none() && program.uses_heap() {
            let bytes = Heap::allocation_bytes(self.reserves.heap_bytes);
            self.storage.heap = Heap::in_allocation(self.allocate(HEAP_NAME, bytes)?, bytes);
        }
        Ok(())
    }

    fn check_has_no_heap(&self) -> Result<(), MemoryError> {
        if self.storage.heap.is_some() { Err(MemoryError::HeapInUse) } else { Ok(()) }
    }

    pub fn stack_bytes(&self) -> u32 {
        self.reserves.stack_bytes.unwrap_or(self.config.limits.stack_bytes_per_thread)
    }

    pub fn set_stack_bytes(&mut self, bytes: u32) {
        self.reserves.stack_bytes = Some(bytes);
    }

    /// The program with the stack that the host has asked for.
    pub(super) fn with_stack<'p>(&self, program: &'p Program) -> Cow<'p, Program> {
        let mut program = Cow::Borrowed(program);
        if let Some(bytes) = self.reserves.stack_bytes.filter(|_| program.stack_start.is_some()) {
            program.to_mut().set_stack_bytes(bytes);
        }
        program
    }
}
