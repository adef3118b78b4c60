//! Views of a launch's profile.

mod lines;
mod sources;
mod text;
mod timeline;
mod words;

use std::path::PathBuf;

use gpusim::Config;
use gpusim::files::{Output, Outputs};
use gpusim::report::{Profile, Report, Timing};
use gpusim_engine::options::{RunOptions, TimelineRequest};

pub use self::lines::{Line, lines};
pub use self::sources::{Place, Sources};
pub use self::text::{costliest, reasons};
pub use self::words::{access_name, stall_name};
use crate::failure::Failure;
use crate::html;

#[derive(clap::Args)]
#[group(id = "profile", conflicts_with_all = ["functional", "sample"])]
#[command(next_help_heading = "Output")]
pub struct Flags {
    /// List the N costliest lines, with their stalls and access patterns, and the traffic of each buffer
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "10")]
    pub lines: Option<usize>,
    /// Write the report as one page, with charts and annotated source
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write blocks, warps and memory requests as a Chrome trace, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
    /// The SMs of the timeline
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "0", requires = "timeline")]
    timeline_sms: Vec<u32>,
}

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

impl Flags {
    /// Asks for what these flags will need.
    pub fn prepare(&self, options: &mut RunOptions, sms: u32, launches: usize) -> Result<(), Failure> {
        options.profile |= self.lines.is_some() || self.timeline.is_some() || self.html.is_some();
        if self.timeline.is_none() {
            return Ok(());
        }
        if let Some(sm) = self.timeline_sms.iter().find(|&&sm| sm >= sms) {
            return Err(Failure::BadInput(format!("--timeline-sms {sm}: the chip's SMs are 0 to {}", sms - 1)));
        }
        let max_spans = timeline::MAX_SPANS / launches.max(1);
        options.timeline = Some(TimelineRequest { sms: self.timeline_sms.clone(), max_spans });
        Ok(())
    }

    pub fn reserve(&self, outputs: &mut Outputs) -> Result<Files, Failure> {
        let mut reserve = |flag, path: &Option<PathBuf>, kind| {
            path.as_ref().map(|path| outputs.reserve(flag, path, kind)).transpose()
        };
        Ok(Files {
            html: reserve("--html", &self.html, "html")?,
            timeline: reserve("--timeline", &self.timeline, "json")?,
        })
    }
}

/// The views that go to files.
pub struct Files {
    html: Option<Output>,
    timeline: Option<Output>,
}

impl Files {
    pub fn write(
        &self,
        outputs: &Outputs,
        launches: &[Profiled],
        sources: &Sources,
        config: &Config,
    ) -> Result<(), Failure> {
        self.html.iter().try_for_each(|page| outputs.write_text(page, &html::run_page(launches, sources, config)))?;
        Ok(self.timeline.iter().try_for_each(|file| outputs.write_text(file, &timeline::text(launches, sources)))?)
    }
}
