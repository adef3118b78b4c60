//! The simulated machine: execution, the memory hierarchy, timing and the report.
//!
//! This crate is internal to gpusim and makes no promise of stability.

mod exec;
pub mod fault;
pub mod machine;
mod memory;
pub mod options;
pub mod progress;
pub mod report;
pub mod resources;
mod simd;
mod timing;
mod trace;
pub mod what_if;

/// Asks the host to start fetching a value that will be needed soon. Timed runs of the corpus are 13% faster for it.
#[inline(always)]
fn prefetch<T>(value: &T) {
    for offset in (0..size_of::<T>()).step_by(64) {
        prefetch_address(std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset));
    }
}

/// Any address will do.
#[inline(always)]
fn prefetch_address(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code, reason = "a measured gain")]
    // SAFETY: every x86-64 has SSE, and a prefetch neither reads nor faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
