//! `gpusim replay`

use std::path::{Path, PathBuf};

use crate::report::Report;
use gpusim_engine::machine::Machine;
use gpusim_engine::options::RunOptions;

use crate::render;
use crate::shell::configs::ConfigFlags;
use crate::shell::failure::Failure;
use crate::shell::options::ThreadFlags;
use crate::shell::output;
use crate::shell::progress;
use crate::trace::{self, ReadLaunch};

#[derive(clap::Args)]
pub struct Flags {
    /// A file from `gpusim run --trace`, or Accel-Sim's kernelslist.g, .traceg or .traceg.xz
    trace: PathBuf,
    #[command(flatten)]
    config: ConfigFlags,
    #[command(flatten)]
    threads: ThreadFlags,
    /// Print the report as JSON, and nothing else, on standard output; an array for a list or for several launches
    #[arg(long)]
    json: bool,
}

pub fn replay(flags: &Flags) -> Result<(), Failure> {
    let mut machine = Machine::new(flags.config.load()?.machine().clone());
    let is_list = trace::is_kernel_list(&flags.trace);
    let files = if is_list { trace::kernel_list(&flags.trace)? } else { vec![flags.trace.clone()] };
    let mut reports = Vec::new();
    for file in &files {
        trace::read(file, |read| {
            let report = time(&mut machine, &read, file, flags)?;
            if !read.is_warm_up {
                if !flags.json {
                    let gap = if reports.is_empty() { "" } else { "\n" };
                    output::result(&format!("{gap}{}", render::report(&report)))?;
                }
                output::warnings(&report.warnings);
                reports.push(report);
            }
            Ok(())
        })?;
    }
    match &reports[..] {
        [] => Err(Failure::BadInput(format!("{} holds no launch", flags.trace.display()))),
        [report] if flags.json && !is_list => output::json(report),
        _ if flags.json => output::json(&reports),
        [_] => Ok(()),
        _ => output::result(&render::total(&reports)),
    }
}

fn time(machine: &mut Machine, read: &ReadLaunch, file: &Path, flags: &Flags) -> Result<Report, Failure> {
    let outcome = progress::watch(read.launch.shape().blocks(), |progress| {
        machine.replay(
            &read.launch,
            &read.steps,
            &RunOptions { threads: flags.threads.count(), progress, ..RunOptions::default() },
        )
    });
    read.steps.check()?;
    let mut report = outcome.map_err(|error| Failure::BadInput(format!("{}: {error}", file.display())))?;
    report.notes.extend_from_slice(&read.notes);
    report.warnings.extend_from_slice(&read.warnings);
    Ok(report)
}
