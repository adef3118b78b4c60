//! Groups of flags that several commands take.

mod config;
mod cuda;
mod gates;
mod input;
mod launch;
mod nvcc;
mod simulation;

pub use self::config::{Changes, CompilerFlag, ConfigFlags};
pub use self::cuda::CudaFlags;
pub use self::gates::GateFlags;
pub use self::input::{ARGUMENTS, InputFlags, preface};
pub use self::launch::LaunchFlags;
pub use self::nvcc::mark_compiler_flags;
pub use self::simulation::{CheckFlags, SimulationFlags, ThreadFlags};
