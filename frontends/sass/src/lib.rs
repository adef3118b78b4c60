//! Reads NVIDIA's machine code for sm_75 to sm_90, as `nvdisasm -hex` prints it, into machine instructions.
//!
//! This crate is internal to gpusim and makes no promise of stability.
//!
//! A [`Listing`] is one cubin's text. [`Listing::kernel`] decodes a kernel and all that it calls, one instruction for
//! each of the chip's, for a module that is already on a device: the addresses that the driver would patch in are the
//! device's. An opcode, a modifier or an operand that is not known is an error, and is never guessed at.

mod banks;
mod calls;
mod data;
mod declarations;
mod decode;
mod error;
mod frames;
mod kernel;
mod listing;
mod operand;
mod pointers;
mod reuse;
mod source;
mod statement;

pub use self::error::Error;
pub use self::kernel::Request;
pub use self::listing::{Listing, abridged};

/// The compute capabilities whose code it reads.
pub const CAPABILITIES: std::ops::RangeInclusive<u32> = 75..=90;
