//! Views of a launch's profile.

mod lines;
mod sources;
mod text;
mod timeline;
mod words;

use crate::report::{Profile, Report, Timing};

pub use self::lines::{Line, lines};
pub use self::sources::{Place, Sources};
pub use self::text::{costliest, reasons};
pub use self::timeline::text as timeline;
pub use self::words::{access_name, stall_name};

/// A launch's report, which has a profile, and its kernel's name in the source.
#[derive(Clone, Copy)]
pub struct Profiled<'a> {
    pub kernel: &'a str,
    pub report: &'a Report,
    pub profile: &'a Profile,
}

impl<'a> Profiled<'a> {
    pub fn new(kernel: &'a str, report: &'a Report) -> Option<Self> {
        Some(Profiled { kernel, report, profile: report.timing.as_ref()?.profile.as_ref()? })
    }

    pub fn timing(&self) -> &'a Timing {
        self.report.timing.as_ref().expect("a profile is part of a timing")
    }
}
