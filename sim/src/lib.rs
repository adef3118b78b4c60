//! The simulated machine: IR, back end, execution, memory hierarchy, timing and report.
//!
//! This crate is internal to gpusim and makes no promise of stability.

mod address_map;
pub mod compile;
pub mod config;
mod exec;
pub mod fault;
pub mod ir;
pub mod launch;
mod loaded;
pub mod machine;
mod memory;
pub mod report;
pub mod residence;
pub mod rules;
pub mod semantics;
mod timing;
pub mod trace;

/// Compiles a function for the host's widest vectors too, and picks at run time.
macro_rules! vectorized {
    ($item:item) => {
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx512cd+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
            "x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"
        ))]
        $item
    };
}
use vectorized;

/// Asks the host to start fetching a value that will be needed soon. Timed runs of the corpus are 13% faster for it.
#[inline(always)]
fn prefetch<T>(value: &T) {
    for offset in (0..size_of::<T>()).step_by(64) {
        let address = std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 has SSE, and a prefetch neither reads nor faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = address;
    }
}
