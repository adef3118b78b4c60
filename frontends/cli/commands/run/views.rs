//! `--lines`, `--html` and `--timeline`

use std::path::PathBuf;

use gpusim::diagnostic::Setting;
use gpusim::files::{Output, Outputs};
use gpusim::profile::{self, Sources};
use gpusim::{Report, RunOptions, html};

use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
#[group(id = "profile", conflicts_with_all = ["functional", "sample"])]
#[command(next_help_heading = "Output")]
pub struct ViewFlags {
    /// List the N costliest lines, and each buffer's traffic
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "10")]
    pub lines: Option<usize>,
    /// Write the report as one page, with charts and annotated source
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write blocks, warps and memory requests as a trace for Perfetto
    #[arg(long, value_name = "FILE", conflicts_with = "estimate")]
    timeline: Option<PathBuf>,
    /// The SMs of the timeline
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "0", requires = "timeline")]
    timeline_sms: Vec<u32>,
}

/// The views that go to files.
pub struct ViewFiles {
    html: Option<Output>,
    timeline: Option<Output>,
}

impl ViewFlags {
    /// Asks for what these flags will need.
    pub fn prepare(&self, options: &mut RunOptions) {
        options.profile = self.lines.is_some() || self.html.is_some();
        if self.timeline.is_some() {
            options.timeline_sms = self.timeline_sms.clone();
        }
    }

    pub fn reserve(&self, outputs: &mut Outputs) -> Result<ViewFiles, Failure> {
        let mut reserve = |setting, path: &Option<PathBuf>, kind| {
            path.as_ref().map(|path| outputs.reserve(setting, path, kind)).transpose()
        };
        Ok(ViewFiles {
            html: reserve(Setting::Html, &self.html, "html")?,
            timeline: reserve(Setting::Timeline, &self.timeline, "json")?,
        })
    }
}

impl ViewFiles {
    /// Takes the timelines out of the reports, whose JSON they would swamp.
    pub fn write(&self, outputs: &Outputs, reports: &mut [Report], sources: Option<&Sources>) -> Result<(), Failure> {
        if let Some(file) = &self.html {
            outputs.write_text(file, &html::page(reports, sources))?;
        }
        if let Some(file) = &self.timeline {
            let timeline = profile::timeline(reports, sources);
            output::warnings(&timeline.warnings);
            outputs.write_text(file, &timeline.json)?;
        }
        let profiles = reports.iter_mut().filter_map(|report| report.timing.as_mut()?.profile.as_mut());
        profiles.for_each(|profile| profile.views.timelines.clear());
        Ok(())
    }
}
