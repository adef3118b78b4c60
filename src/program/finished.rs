//! What is left of a program once it has ended.

use super::advice::Adviser;
use super::{Captured, ProgramReport};
use crate::Error;
use crate::diagnostic::Diagnostic;
use crate::profile::Sources;

/// All that a [`Profiler`](super::Profiler) has at a program's end.
#[non_exhaustive]
pub struct Finished {
    /// What the program did.
    pub report: ProgramReport,
    /// The text of the kernels that were profiled.
    pub sources: Sources,
    /// The options that the program gave nothing to act on, such as a kernel's name that none had.
    pub unused: Vec<Diagnostic>,
    /// If launches were to be captured, those that were, or why none of them and no other output can be published.
    pub captured: Option<Result<Captured, Error>>,
    pub(super) adviser: Option<Adviser>,
    pub(super) launches: u64,
}

impl Finished {
    /// Fills the report's advice, if the options [asked for it](super::ProgramOptions::advises) and the report is not
    /// [unfit](ProgramReport::unfit).
    ///
    /// It is on the longest launch of each of the costliest kernels: up to five, and as few as take 90% of the time. Each
    /// launch runs again with the memory and the L2 that it found.
    pub fn advise(&mut self) -> Result<(), Error> {
        if let Some(adviser) = self.adviser.take().filter(|_| self.report.unfit().is_none()) {
            let advice = adviser.advise(&self.report, self.launches)?;
            self.report.advice.extend(advice);
            self.report.overheads = super::overheads::find(&self.report, &adviser.config);
        }
        Ok(())
    }
}
