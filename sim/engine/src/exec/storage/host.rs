//! Memory that the host owns and a device borrows, for managed memory and arrays that are too large to copy.

// Borrowing memory with no lifetime is the purpose of this file.
#![allow(unsafe_code)]

use std::ptr::NonNull;

/// A range of the host's memory, which behaves as a `&mut [u8]` or a `&[u8]` that the compiler does not track.
#[derive(Debug)]
pub struct HostMemory {
    bytes: NonNull<[u8]>,
    is_writable: bool,
}

// SAFETY: by the contract of `new` it is used as a slice is, which may go to another thread.
unsafe impl Send for HostMemory {}
// SAFETY: a shared reference to it only reads, as one to a slice does.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    /// A device that writes to memory that is not writable gets a copy of its own.
    ///
    /// # Safety
    ///
    /// The bytes must be initialised, and valid for reads for as long as the result lives, and for writes if they are
    /// writable. During a call of the machine that holds the result, or while a slice that it returned is in use, nothing
    /// else may write them, nor read them if they are writable.
    pub unsafe fn new(bytes: NonNull<[u8]>, is_writable: bool) -> Self {
        HostMemory { bytes, is_writable }
    }

    /// Where the host has it.
    pub fn address(&self) -> u64 {
        self.bytes.addr().get() as u64
    }

    pub(super) fn is_writable(&self) -> bool {
        self.is_writable
    }

    #[inline(always)]
    pub(super) fn bytes(&self) -> &[u8] {
        // SAFETY: the contract of `new`.
        unsafe { self.bytes.as_ref() }
    }

    /// Only for memory that is writable.
    #[inline(always)]
    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        debug_assert!(self.is_writable);
        // SAFETY: the contract of `new`, and `self` is borrowed exclusively.
        unsafe { self.bytes.as_mut() }
    }
}
