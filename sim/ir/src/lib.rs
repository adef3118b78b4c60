//! PTX as the front ends hand it over: names resolved, vectors split into scalars, immediates turned into bits.
//! [`semantics`] says what each instruction computes, and [`address_map`] where each state space lies. [`trace`] is
//! what a reader of recorded launches hands over instead.
//!
//! This crate is internal to gpusim and makes no promise of stability.

mod access;
pub mod address_map;
mod arithmetic;
mod asynchronous;
mod collective;
pub mod diagnostic;
mod instruction;
mod link;
mod loaded;
mod location;
pub mod machine;
mod matrix;
mod module;
mod registers;
pub mod semantics;
mod system_call;
pub mod tensor_map;
mod texture;
pub mod trace;
mod types;

pub use access::*;
pub use arithmetic::*;
pub use asynchronous::*;
pub use collective::*;
pub use instruction::*;
pub use link::{LinkError, LinkPlace, Mismatch, Parts, link};
pub use loaded::{LoadedModule, ModuleAddresses, ModuleLayout};
pub use location::{Region, SourcePlace};
pub use matrix::*;
pub use module::*;
pub use registers::Registers;
pub use system_call::SystemCall;
pub use texture::*;
pub use types::*;

/// Compiles a function for the host's widest vectors too, and picks at run time. The crate that uses it must
/// depend on `multiversion`.
#[macro_export]
macro_rules! vectorized {
    ($item:item) => {
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx512cd+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
            "x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"
        ))]
        $item
    };
}
