//! The report of a whole program: its launches and copies in order, and a summary by kernel.
//!
//! A front end that serves a program's CUDA calls owns the [`Device`](crate::Device). It hands each launch to a
//! [`Profiler`], which decides whether to time it, runs it and keeps the account.
//!
//! ```
//! use gpusim::program::{Exit, Profiler, ProgramOptions};
//! use gpusim::{Config, Device, LaunchShape, Ptx};
//!
//! # fn main() -> Result<(), gpusim::Error> {
//! let config = Config::load("sm_90")?;
//! let (mut device, mut profiler) = (Device::new(&config), Profiler::new(&config, ProgramOptions::default())?);
//! let module = device.load(Ptx::read("examples/saxpy.ptx")?)?;
//! let saxpy = profiler.compile(&device, &module, "saxpy")?;
//! let x = device.allocate("x", 4096)?.address().to_le_bytes().to_vec();
//! let arguments = [1024u32.to_le_bytes().to_vec(), 2f32.to_le_bytes().to_vec(), x.clone(), x];
//! for _ in 0..3 {
//!     profiler.launch(&mut device, &saxpy, LaunchShape::new([4, 1, 1], [256, 1, 1]), &arguments, 0)?;
//! }
//! let report = profiler.finish(Vec::new(), Exit::Code(0)).report;
//! assert_eq!(report.kernels[0].launches, 3);
//! # Ok(())
//! # }
//! ```

mod account;
mod advice;
mod capture;
mod delegation;
mod finished;
mod options;
mod overheads;
mod profiler;
mod provenance;
mod repeats;
mod report;
mod text;
mod transfer;

pub use self::capture::{CaptureFolder, Captured, CapturedLaunch};
pub use self::finished::Finished;
pub use self::options::ProgramOptions;
pub use self::overheads::{Overhead, OverheadKind};
pub(crate) use self::profiler::from_cuda;
pub use self::profiler::{Launched, Profiler};
pub use self::report::{Exit, KernelSummary, LaunchRecord, ProgramReport, TransferRecord, TransferTotal};
pub(crate) use self::text::{kernel_rows, remarks};
pub use self::transfer::{Direction, Transfer};
