//! Kernels on the host's own arrays, in place, as Python runs them.
//!
//! A [`HostDevice`] maps a launch's arrays for as long as it runs, so an array costs nothing where the kernel does not touch
//! it. Each lies at an address that the device chooses, aligned as a card's allocations are, so results never depend on
//! where the host has it. [`HostLaunch::workload`] copies them instead, for advice, comparisons and sweeps.
//!
//! ```
//! use std::ptr::NonNull;
//!
//! use gpusim::host::{HostArgument, HostArray, HostDevice, HostLaunch};
//! use gpusim::program::{Profiler, ProgramOptions};
//! use gpusim::workload::Element;
//! use gpusim::{Config, LaunchShape, Ptx};
//!
//! # fn main() -> Result<(), gpusim::Error> {
//! let device = HostDevice::new(Profiler::new(&Config::load("sm_90")?, ProgramOptions::default())?);
//! let saxpy = device.compile(&device.load(Ptx::read("examples/saxpy.ptx")?)?, "saxpy", None)?;
//!
//! let mut values = [1.5f32; 256];
//! let bytes = NonNull::slice_from_raw_parts(NonNull::from(&mut values).cast(), 1024);
//! // SAFETY: the values outlive the launch, and nothing else uses them meanwhile.
//! let x = HostArgument::Pointer(unsafe { HostArray::new(bytes, Element::F32, true) }, 0);
//! let arguments = vec![HostArgument::Integer(256, None), HostArgument::Float(2.0, None), x.clone(), x];
//! device.launch(&saxpy, &HostLaunch::new(LaunchShape::new([1; 3], [256, 1, 1]), arguments))?;
//! assert_eq!(values, [4.5; 256]);
//! # Ok(())
//! # }
//! ```

mod argument;
mod array;
mod device;
mod launch;
mod trial;

pub use self::argument::HostArgument;
pub use self::array::HostArray;
pub use self::device::HostDevice;
pub use self::launch::{HostCopies, HostLaunch};
pub use self::trial::Trial;
