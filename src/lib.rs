//! A cycle-approximate simulator of NVIDIA GPUs and their memory hierarchy.
//!
//! A [`Device`] is used like a real one: load a module, allocate, copy, launch. Each launch gives a [`Report`].
//! `gpusim example saxpy examples` writes out the module that this one reads.
//!
//! ```
//! use gpusim::{Config, Device, Launch, Ptx};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut device = Device::new(&Config::load("sm_90")?);
//! let module = device.load(Ptx::read("examples/saxpy.ptx")?)?;
//! let saxpy = device.compile(&module, "saxpy", None)?;
//!
//! let (x, y) = (device.allocate("x", 4096)?, device.allocate("y", 4096)?);
//! device.write(x, &1.5f32.to_le_bytes().repeat(1024))?;
//! let launch = Launch::new([4, 1, 1], [256, 1, 1]).arg(1024).arg(2f32).arg(x).arg(y);
//! let report = device.launch(&saxpy, &launch)?;
//!
//! assert_eq!(device.read(y)?, 3f32.to_le_bytes().repeat(1024));
//! // Both buffers are read once, in sectors of 32 bytes.
//! assert_eq!(report.timing.unwrap().global.load.transactions, 2 * 4096 / 32);
//! # Ok(())
//! # }
//! ```
//!
//! # What is promised
//!
//! The items on these pages follow semantic versioning. A struct with public fields, or an enum, is
//! `#[non_exhaustive]` and may gain members. The wording of messages may change, and simulated times and counters
//! change as the model improves. The report's types implement the traits of serde 1, the only dependency that shows.
//!
//! Items that are hidden from these pages serve gpusim's own binaries. They are no promise, and nor is the rest of the
//! `gpusim-*` crates: any release may change them.

#![warn(missing_docs)]

mod compile;
mod config;
mod device;
mod error;
// Shared by this package's binaries; not part of the API.
#[doc(hidden)]
pub mod files;
mod launch;
// Shared by this package's binaries; not part of the API.
#[doc(hidden)]
pub mod plan;
mod ptx;
// Shared by this package's binaries; not part of the API.
#[doc(hidden)]
pub mod published;
// Shared by this package's binaries; not part of the API.
#[doc(hidden)]
pub mod recording;
mod signature;
mod source;
// Shared by this package's binaries; not part of the API.
#[doc(hidden)]
pub mod source_code;
mod spelling;

pub use compile::CompileOptions;
pub use config::{Config, ConfigError};
pub use device::{Buffer, Device, Kernel, Module, Snapshot};
pub use error::{Error, KernelFault};
pub use gpusim_arch::LaunchShape;
pub use gpusim_engine::fault::{Fault, FaultKind};
pub use gpusim_engine::report::{self, Report};
pub use gpusim_ir::{Home, Region, Space};
pub use launch::{Argument, Launch};
pub use ptx::Ptx;
pub use signature::Signature;
// Shared by this package's binaries; not part of the API.
#[doc(hidden)]
pub use {
    gpusim_arch::config::AddedStorage, ptx::is_utf16, ptx::read_file, signature::demangle, source::decode_text,
    source::did_you_mean,
};
