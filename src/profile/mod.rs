//! Where a profiled launch's time went: its lines as data and as text, and its timeline.
//!
//! ```
//! use gpusim::profile::{self, Sources};
//! use gpusim::{Config, RunOptions, Workload};
//!
//! # fn main() -> Result<(), gpusim::Error> {
//! let config = Config::load("sm_90")?;
//! let workload = Workload::read("examples/saxpy.ptx", &config)?;
//! let mut options = RunOptions::default();
//! options.profile = true;
//! let report = &gpusim::run(&workload, &config, &options)?.reports[0];
//!
//! let text = profile::costliest(report, Some(&Sources::of_workload(&workload)), 3);
//! assert!(text.is_some_and(|text| text.contains("The costliest 3 of")));
//! # Ok(())
//! # }
//! ```

mod lines;
mod sources;
mod text;
mod timeline;
mod words;

pub use self::lines::{CodeLine, Line, lines};
pub(crate) use self::lines::{add_stalls, cycles_of};
pub(crate) use self::sources::ModuleText;
pub use self::sources::Sources;
pub use self::text::costliest;
pub(crate) use self::text::reasons;
pub use self::timeline::{ChromeTrace, timeline};
pub(crate) use self::words::{access_name, stall_name};
use crate::report::{Profile, Report};

/// A report's profile, if it has one.
pub(crate) fn of(report: &Report) -> Option<&Profile> {
    report.timing.as_ref()?.profile.as_ref()
}
