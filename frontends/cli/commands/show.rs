//! `gpusim show`

use std::path::PathBuf;

use gpusim::diagnostic::{Code, Setting};
use gpusim::profile::{self, Sources};
use gpusim::{Ptx, Report, html, render};

use crate::failure::Failure;
use crate::spelling::as_flag;
use crate::{output, progress};

#[derive(clap::Args)]
pub struct Flags {
    /// What `gpusim run --json` printed, or what `gpusim exec --report` wrote
    #[arg(value_name = "REPORT")]
    file: PathBuf,
    /// The PTX that the report was made from, for the text of its lines and of their source
    #[arg(long, value_name = "FILE")]
    ptx: Option<PathBuf>,
    /// List the N costliest lines; the report must be of a run with --lines or --html
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "10")]
    lines: Option<usize>,
    /// Also write the report as one page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn run(flags: &Flags) -> Result<(), Failure> {
    let program = gpusim::read_program_report(&flags.file)?;
    let mut reports = match &program {
        Some(program) => program.kernels.iter().map(|kernel| kernel.longest.clone()).collect(),
        None => gpusim::read_reports(&flags.file)?,
    };
    // A program may have saved them, with its own words for settings.
    reports.iter_mut().for_each(|report| report.spell(as_flag));
    let ptx = flags.ptx.as_ref().map(Ptx::read).transpose()?;
    let sources = ptx.as_ref().map(Sources::of_module);
    let read = ptx.iter().flat_map(Ptx::files).chain(sources.iter().flat_map(Sources::files));
    let mut outputs = progress::handle().outputs(read.chain([&flags.file]));
    let page = flags.html.as_ref().map(|path| outputs.reserve(Setting::Html, path, "html")).transpose()?;
    if let Some(sources) = &sources {
        output::warnings(sources.warnings().iter().chain(&sources.missing_for(&reports)));
    }

    for (index, report) in reports.iter().enumerate() {
        let lines = flags.lines.map(|most| lines(report, sources.as_ref(), most)).transpose()?;
        let gap = if index == 0 { "" } else { "\n" };
        output::result(&format!("{gap}{}{}", render::report(report), lines.unwrap_or_default()))?;
        report.warnings.iter().for_each(|warning| output::message(&format!("warning: {warning}\n")));
    }
    match &program {
        Some(program) => {
            output::diagnostics(&program.diagnostics);
            output::result(&format!("\n{}\nThe program {}.\n", program.text(), program.exit))?;
            if !program.advice.is_empty() {
                output::result(&format!("\n{}", program.advice_text(as_flag)))?;
            }
        }
        None if reports.len() > 1 => output::result(&render::total(&reports))?,
        None => {}
    }
    if let Some(page) = page {
        let of_program = program.as_ref().map(|program| html::program_page(program, sources.as_ref(), as_flag));
        outputs.write_text(&page, &of_program.unwrap_or_else(|| html::page(&reports, sources.as_ref())))?;
    }
    Ok(outputs.publish()?)
}

fn lines(report: &Report, sources: Option<&Sources>, most: usize) -> Result<String, Failure> {
    profile::costliest(report, sources, most).ok_or_else(|| {
        let problem = Code::MissingSetting.error("the report has no profile, so it has no lines to list");
        problem.hint(Setting::Lines, "save it from a run with {}").into()
    })
}
