//! `gpusim replay`

use std::path::PathBuf;

use gpusim::{render, trace};

use crate::failure::Failure;
use crate::flags::{ConfigFlags, ThreadFlags};
use crate::output;
use crate::spelling::as_flag;

#[derive(clap::Args)]
pub struct Flags {
    /// A file from `gpusim run --trace`, or Accel-Sim's kernelslist.g, .traceg or .traceg.xz
    trace: PathBuf,
    #[command(flatten)]
    config: ConfigFlags,
    #[command(flatten)]
    threads: ThreadFlags,
    /// Print JSON, and nothing else, on standard output
    #[arg(long)]
    json: bool,
}

pub fn run(flags: &Flags) -> Result<(), Failure> {
    let mut reports = Vec::new();
    trace::replay_each(&flags.trace, &flags.config.load()?, &flags.threads.options(), |mut report| {
        report.spell(as_flag);
        if !flags.json {
            let gap = if reports.is_empty() { "" } else { "\n" };
            output::result(&format!("{gap}{}", render::report(&report)))?;
        }
        output::warnings(&report.diagnostics);
        reports.push(report);
        Ok::<_, Failure>(())
    })?;
    match &reports[..] {
        [report] if flags.json && !trace::is_kernel_list(&flags.trace) => output::json(report),
        _ if flags.json => output::json(&reports),
        [_] => Ok(()),
        _ => output::result(&render::total(&reports)),
    }
}
