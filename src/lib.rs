//! A cycle-approximate simulator of NVIDIA GPUs and their memory hierarchy.
//!
//! There are two ways in. A [`Workload`] describes modules, buffers and launches, and each feature is a call that takes
//! one: [`run()`], [`advise`], [`compare`] and [`sweep`]. They return data, of which [`render`] and [`html`] make text
//! and pages. `docs/library.md` is a guide to them.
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
//! change as the model improves. Results implement the traits of serde 1, and a few hold a `serde_json::Value`. No other
//! dependency shows.
//!
//! The other crates of the workspace, such as `gpusim-engine`, are no promise: any release may change them.

#![warn(missing_docs)]

pub mod advise;
mod assembler;
pub mod compare;
mod compile;
mod config;
mod cooperative;
pub mod cuda;
mod device;
mod error;
pub mod example;
pub mod files;
mod forecast;
pub mod gates;
pub mod guess;
pub mod host;
pub mod html;
mod input;
pub mod inspect;
mod kernel_name;
mod launch;
pub mod lower;
mod parallel;
pub mod profile;
pub mod program;
pub mod progress;
mod ptx;
pub mod recording;
pub mod render;
mod ron_file;
mod run;
mod saved;
mod signature;
mod source_code;
pub mod sweep;
pub mod tensor_map;
mod text;
pub mod trace;
pub mod validate;
pub mod workload;

pub use compile::CompileOptions;
pub use config::{Config, ConfigError, Properties};
pub use device::{Buffer, Device, Kernel, KernelAttributes, Module, Snapshot};
pub use error::{Error, KernelFault};
pub use gpusim_arch::LaunchShape;
pub use gpusim_engine::fault::{Fault, FaultKind};
pub use gpusim_engine::report::{self, Backend, Report};
pub use gpusim_ir::semantics::texture::{AddressMode, Channel, Filter, Geometry, Texture, TextureLayout};
pub use gpusim_ir::{Home, ModuleLayout, Region, Space, diagnostic};
pub use input::{Input, KernelWorkload};
pub use launch::{Argument, Launch};
pub use progress::Progress;
pub use ptx::Ptx;
pub use run::{Dump, Run, RunOptions, Simulation, Unfit, run};
pub use saved::{read_program_report, read_reports};
pub use signature::{Signature, demangle};
pub use workload::{LaunchSettings, Workload};

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;
