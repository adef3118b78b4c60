//! A function as text, for the verifier's messages and for the fixtures of the passes.
//!
//! ```text
//! b0:
//!     r0 = read.threadindex.x
//!     p1 = setp.lt.u32 r0, param2
//!     @p1 r2, r3 = ld.global.v2.u32 [param0:param1+8] {overwrites}
//!     @!p1 jump b2, b1
//! ```
//!
//! Registers are `r` (general), `p` (predicate), `u` (uniform) and `s` (spill slot), and share one series of numbers.
//! An address is its low word, its high word unless that is zero, and an offset.

#[cfg(test)]
pub mod parse;
mod print;
