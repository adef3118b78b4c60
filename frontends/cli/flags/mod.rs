//! Groups of flags that several commands take.

mod config;
mod input;
mod launch;
mod simulation;

pub use self::config::{Changes, ConfigFlags};
pub use self::input::{ARGUMENTS, InputFlags, preface};
pub use self::launch::LaunchFlags;
pub use self::simulation::{SimulationFlags, ThreadFlags};
