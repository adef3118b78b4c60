//! The report, the page and the captured launches, which are published together.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gpusim::cuda::Executable;
use gpusim::diagnostic::Setting;
use gpusim::files::{Output, Outputs};
use gpusim::program::{CaptureFolder, Captured, Finished, Profiler};
use gpusim::render::{count, size};
use gpusim::{Config, html};

use super::Flags;
use crate::failure::Failure;
use crate::spelling::as_flag;
use crate::{output, progress};

pub struct Files {
    /// While it captures launches, the profiler has them.
    outputs: Option<Outputs>,
    report: Option<Output>,
    page: Option<Output>,
}

impl Files {
    /// The program may read any file that its command names.
    pub fn reserve(
        flags: &Flags,
        config: &Config,
        executable: Option<&Executable>,
        profiler: &mut Profiler,
    ) -> Result<Self, Failure> {
        let program = flags.command.first().and_then(|name| which::which(name).ok());
        let named = flags.command.iter().map(|word: &OsString| Path::new(word));
        let read = config
            .files()
            .iter()
            .chain(&flags.gates.baseline)
            .chain(&program)
            .chain(executable.iter().flat_map(|it| &it.files));
        let mut outputs = progress::handle().outputs(read.map(PathBuf::as_path).chain(named));
        let folder = flags.capture.as_ref().map(|folder| CaptureFolder::reserve(&mut outputs, folder)).transpose()?;
        let mut reserve = |setting, path: &Option<PathBuf>, kind| {
            path.as_ref().map(|path| outputs.reserve(setting, path, kind)).transpose()
        };
        let (report, page) =
            (reserve(Setting::Report, &flags.report, "json")?, reserve(Setting::Html, &flags.html, "html")?);
        let Some(folder) = folder else { return Ok(Files { outputs: Some(outputs), report, page }) };
        profiler.capture_into(folder, outputs);
        Ok(Files { outputs: None, report, page })
    }

    pub fn publish(self, flags: &Flags, finished: &mut Finished) -> Result<(), Failure> {
        let captured = finished.captured.take().transpose()?;
        let summary = captured.as_ref().map(|captured| summary(captured, flags));
        let outputs = self.outputs.or(captured.map(|captured| captured.outputs)).expect("one of the two has them");
        let Finished { report, sources, .. } = finished;
        if let Some(file) = &self.report {
            outputs.write(file, |file| {
                serde_json::to_writer(&mut *file, report).map_err(Into::into).and_then(|()| writeln!(file))
            })?;
        }
        if let Some(file) = &self.page {
            outputs.write_text(file, &html::program_page(report, Some(sources), as_flag))?;
        }
        outputs.publish()?;
        summary.iter().for_each(|summary| output::message(&format!("\n{summary}")));
        Ok(())
    }
}

/// What was saved, and a command that runs some of it.
fn summary(captured: &Captured, flags: &Flags) -> String {
    let Some(first) = captured.foremost() else { return "There was no launch to capture.\n".into() };
    let (saved, folder) = (captured.launches.len() as u64, captured.folder.display());
    let plural = if saved == 1 { "" } else { "es" };
    let mut text = format!("Captured {} launch{plural} in {folder} ({}).\n", count(saved), size(captured.bytes));
    if captured.left_out > 0 {
        text += &format!(
            "{} more were left out, as a kernel's first 10 are saved, and after 1 GB only its first. Choose others with \
             --kernel, --launch-skip and --launch-count.\n",
            count(captured.left_out)
        );
    }
    let which = match first.microseconds {
        None => "the one that failed",
        Some(_) if saved == 1 => "it",
        Some(time) if time > 0.0 => "the longest",
        Some(_) => "the first",
    };
    let path = if first.path.starts_with("/") || !folder.to_string().starts_with('-') {
        first.path.clone()
    } else {
        Path::new(".").join(&first.path)
    };
    let check = (flags.checks.check && first.microseconds.is_none()).then(|| "--check".into());
    let words = [path.display().to_string()].into_iter().chain(flags.config.words()).chain(check);
    let quoted = words.map(|word| shlex::try_quote(&word).map_or_else(|_| word.clone(), Into::into));
    text + &format!("To run {which} again:\n  gpusim run {}\n", Vec::from_iter(quoted).join(" "))
}
