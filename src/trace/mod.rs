//! Trace files: gpusim's own, and Accel-Sim's. Each launch is checked whole, and spooled, before it is replayed.

mod accel_sim;
mod lines;
mod own;
mod packing;
mod spool;
mod writer;

use std::path::Path;

use gpusim_engine::trace::TracedLaunch;

pub use self::accel_sim::{is_kernel_list, kernel_list};
use self::lines::Lines;
pub use self::spool::Spooled;
pub use self::writer::TraceWriter;
use crate::shell::failure::Failure;

pub struct ReadLaunch {
    pub launch: TracedLaunch,
    pub steps: Spooled,
    /// It only fills the caches.
    pub is_warm_up: bool,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn is_named_as_one(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [".trace", ".traceg", ".traceg.xz", ".tracez", "kernelslist.g"].iter().any(|end| name.ends_with(end))
}

/// Hands over the launches of one file, in order.
pub fn read(path: &Path, mut take: impl FnMut(ReadLaunch) -> Result<(), Failure>) -> Result<(), Failure> {
    if path.extension().is_some_and(|extension| extension == "tracez") {
        let problem = "a .tracez file is of Accel-Sim 2.0; gpusim reads .traceg files of versions 3 to 5";
        return Err(Failure::BadInput(format!("{}: {problem}", path.display())));
    }
    let mut lines = Lines::open(path)?;
    if !lines.advance()? {
        Err(Failure::BadInput(format!("{} is empty", path.display())))
    } else if lines.text().starts_with(own::SIGNATURE) {
        own::read(lines, take)
    } else if lines.text().starts_with('-') {
        take(accel_sim::read(lines)?)
    } else {
        Err(lines
            .error("this is no trace; give a file from `gpusim run --trace`, or Accel-Sim's .traceg or kernelslist.g"))
    }
}
