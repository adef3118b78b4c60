//! What a device sets aside for its kernels: the heap, and each thread's stack.

use super::{Buffer, Device, Kernel, memory_error};
use crate::Error;

impl Device {
    /// The room in the heap from which kernels' `malloc` and `new` take: 8 MB unless it has been set.
    pub fn heap_bytes(&self) -> u64 {
        self.machine.heap_bytes()
    }

    /// Sets the heap's room, which is rounded up to 1 KB. It is refused once a kernel that can call `malloc` or `free` has
    /// been launched, and if the card's free memory is less.
    pub fn set_heap_bytes(&mut self, bytes: u64) -> Result<(), Error> {
        self.machine.set_heap_bytes(bytes).map_err(memory_error)
    }

    /// The allocation that holds the heap's blocks and all records of them. The first launch that needs it makes it.
    /// Zeroing it frees every block, and freeing it ends the heap.
    pub fn heap(&self) -> Option<Buffer> {
        self.machine.heap().map(|region| self.buffer_of(region))
    }

    /// Makes the heap now, if a launch of the kernel would.
    pub(crate) fn provide_heap(&mut self, kernel: &Kernel) -> Result<(), Error> {
        self.machine.provide_heap(kernel.program()).map_err(memory_error)
    }

    /// Takes a copy of another device's [heap](Device::heap) for this one's, so that its blocks can be used and freed here.
    /// The copy must be [at the same address](Device::allocate_at), and the device must have no heap yet.
    pub fn adopt_heap(&mut self, copy: Buffer) -> Result<(), Error> {
        self.check_owns("buffer", copy.device)?;
        self.machine.adopt_heap(copy.address, copy.bytes).map_err(memory_error)
    }

    /// The stack that a thread has for recursion and `alloca`: the config's `limits.stack_bytes_per_thread` unless it has
    /// been set.
    pub fn stack_bytes(&self) -> u32 {
        self.machine.stack_bytes()
    }

    /// Sets that stack for later launches, even of kernels that are compiled already. A launch that needs it is refused if
    /// the chip has not that much local memory.
    pub fn set_stack_bytes(&mut self, bytes: u32) {
        self.machine.set_stack_bytes(bytes);
    }
}
