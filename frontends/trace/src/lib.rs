//! Trace files: gpusim's own, and Accel-Sim's. Each launch is checked whole, and spooled, before it is replayed.
//!
//! This crate is internal to gpusim and makes no promise of stability.

mod accel_sim;
mod lines;
mod own;
mod packing;
mod spool;
mod writer;

use std::path::Path;

use gpusim_ir::trace::TracedLaunch;

pub use self::accel_sim::{is_kernel_list, kernel_list};
use self::lines::Lines;
pub use self::spool::Spooled;
pub use self::writer::{Gathering, Writer};
use gpusim_ir::diagnostic::{Code, Diagnostic, Place};

pub struct ReadLaunch {
    pub launch: TracedLaunch,
    pub steps: Spooled,
    /// It only fills the caches.
    pub is_warm_up: bool,
    /// Notes and warnings for its report.
    pub diagnostics: Vec<Diagnostic>,
}

pub fn is_named_as_one(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [".trace", ".traceg", ".traceg.xz", ".tracez", "kernelslist.g"].iter().any(|end| name.ends_with(end))
}

/// The launches of one file, each read when it is asked for.
pub type Launches = Box<dyn Iterator<Item = Result<ReadLaunch, Diagnostic>>>;

pub fn read(path: &Path) -> Result<Launches, Diagnostic> {
    if path.extension().is_some_and(|extension| extension == "tracez") {
        let problem = "a .tracez file is of Accel-Sim 2.0; gpusim reads .traceg files of versions 3 to 5";
        return Err(Code::Trace.error(problem).at(Place::file(path)));
    }
    let mut lines = Lines::open(path)?;
    if !lines.advance()? {
        Err(Code::Trace.error(format!("{} is empty", path.display())))
    } else if lines.text().starts_with(own::SIGNATURE) {
        own::read(lines)
    } else if lines.text().starts_with('-') {
        Ok(Box::new(std::iter::once(accel_sim::read(lines))))
    } else {
        Err(lines.error("this is no trace; give one that gpusim wrote, or Accel-Sim's .traceg or kernelslist.g"))
    }
}
