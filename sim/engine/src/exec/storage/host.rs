//! Memory that the host owns and a device borrows, for managed memory and arrays that are too large to copy.

// Borrowing memory with no lifetime is the purpose of this file.
#![allow(unsafe_code)]

use std::ptr::NonNull;

/// A range of the host's memory, which behaves as a `&mut [u8]` that the compiler does not track.
#[derive(Debug)]
pub struct HostMemory(NonNull<[u8]>);

// SAFETY: by the contract of `new` it is used as a `&mut [u8]` is, which may go to another thread.
unsafe impl Send for HostMemory {}
// SAFETY: a shared reference to it only reads, as one to a `&mut [u8]` does.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    /// # Safety
    ///
    /// The bytes must be initialised, and valid for reads and writes for as long as the result lives. Nothing else may
    /// reach them during a call of the machine that holds the result, or while a slice that it returned is in use.
    pub unsafe fn new(bytes: NonNull<[u8]>) -> Self {
        HostMemory(bytes)
    }

    pub(super) fn address(&self) -> u64 {
        self.0.addr().get() as u64
    }

    #[inline(always)]
    pub(super) fn bytes(&self) -> &[u8] {
        // SAFETY: the contract of `new`.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the contract of `new`, and `self` is borrowed exclusively.
        unsafe { self.0.as_mut() }
    }
}
