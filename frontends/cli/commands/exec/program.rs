//! Running the program, and saying what came of it.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpusim::cuda::{Executable, build_program};
use gpusim::diagnostic::{Code, Diagnostic};
use gpusim::gates::{Findings, Gates};
use gpusim::program::{Exit, Finished, Profiler};
use gpusim::{Config, profile, render};

use super::Flags;
use super::files::Files;
use super::words::is_source;
use crate::cuda::{Served, StandIns, end_as};
use crate::failure::Failure;
use crate::spelling::as_flag;
use crate::{interrupt, output, progress};

/// A program may have thousands of launches, and each may miss the same check.
const MOST_FINDINGS: usize = 20;

pub fn run(flags: &Flags) -> Result<u8, Failure> {
    let (gates, progress) = (flags.gates.read()?, progress::handle());
    let config = gates.suit(flags.config.load()?);
    let mut profiler = Profiler::new(&config, flags.options())?;
    let stand_ins = StandIns::new(progress)?;
    let executable = compile(flags, &config, stand_ins.folder())?;
    let files = Files::reserve(flags, &config, executable.as_ref(), &mut profiler)?;

    let command = command(flags, executable.as_ref())?;
    let adjust = Box::new(move |ptx: &mut _| executable.iter().for_each(|built| built.apply_flags(ptx)));
    // It stays set, as the signal that ends the program may reach gpusim only afterwards.
    interrupt::leave_to_program(true);
    let (exit, Served { profiler, could_not_run }) = stand_ins.run(command, &config, profiler, progress, adjust)?;
    drop(stand_ins);

    let words = flags.sources.iter().chain(&flags.command).map(|word| word.to_string_lossy().into());
    let verdict = conclude(flags, profiler.finish(words.collect(), exit), files, &gates, could_not_run);
    match verdict {
        Err(failure) if exit == Exit::Code(0) => return Err(failure),
        Err(failure) => output::message(&format!("error: {failure}\n")),
        Ok(()) => {}
    }
    Ok(end_as(exit))
}

fn compile(flags: &Flags, config: &Config, folder: &Path) -> Result<Option<Executable>, Failure> {
    let options = flags.cuda.options();
    if let Some(word) = flags.sources.iter().find(|word| !is_source(word)) {
        let problem = format!("{} is not a source file; the program's own arguments go after `--`", word.display());
        return Err(Code::WrongKindOfFile.error(problem).into());
    } else if flags.sources.is_empty() && options != Default::default() {
        let problem = "a compiler's flags, header folders and macros are for .cu files, and none was given";
        return Err(Code::ConflictingSettings.error(problem).into());
    }
    let sources = Vec::from_iter(flags.sources.iter().map(PathBuf::from));
    Ok((!sources.is_empty())
        .then(|| build_program(&sources, &options, config, folder, progress::handle()))
        .transpose()?)
}

fn command(flags: &Flags, executable: Option<&Executable>) -> Result<Command, Failure> {
    if let Some(executable) = executable {
        // Programs find their data by their own path, so it is what a build beside the source would have.
        let mut command = Command::new(&executable.path);
        command.arg0(Path::new(".").join(&flags.sources[0]).with_extension("")).args(&flags.command);
        return Ok(command);
    }
    let (name, arguments) = flags.command.split_first().expect("clap requires sources or a command");
    let extension = Path::new(name).extension().unwrap_or_default();
    let remedy = match extension.to_str() {
        Some("ptx" | "ron" | "cuh") => "give it to `gpusim run`",
        Some("cu") => "give it before `--`, to have it compiled",
        _ if flags.lines.is_some() && name.to_str().is_some_and(|word| word.parse::<usize>().is_ok()) => {
            "a number of lines needs an equals sign, as in --lines=5"
        }
        _ if !name.as_encoded_bytes().contains(&b'/') && Path::new(name).is_file() && which::which(name).is_err() => {
            "a program in this folder needs `./` before its name"
        }
        _ => {
            let mut command = Command::new(name);
            command.args(arguments);
            return Ok(command);
        }
    };
    Err(Code::Program.error(format!("cannot start {}: {remedy}", name.display())).into())
}

fn conclude(
    flags: &Flags,
    mut finished: Finished,
    files: Files,
    gates: &Gates,
    could_not_run: bool,
) -> Result<(), Failure> {
    finished.report.spell(as_flag);
    let Finished { report, sources, .. } = &finished;
    output::warnings(sources.warnings());
    for kernel in &report.kernels {
        if let Some(lines) = flags.lines.and_then(|most| profile::costliest(&kernel.longest, Some(sources), most)) {
            output::message(&format!("\n{}{lines}", render::report(&kernel.longest)));
        }
    }
    output::message(&format!("\n{}", report.text()));
    // The report is worth having without its advice.
    let advised = if flags.advise && !could_not_run { advise(&mut finished) } else { Ok(()) };
    files.publish(flags, &mut finished)?;
    advised?;

    let Finished { report, unused, .. } = &finished;
    let is_mistake = |found: &Diagnostic| matches!(found.code, Code::Fault | Code::CudaCall);
    let has_faulted = report.unfinished_launches > 0 || report.diagnostics.iter().any(is_mistake);
    if could_not_run {
        let problem = "some of the program's code could not be simulated, so its own results mean nothing; see above";
        return Err(Code::Program.error(problem).into());
    } else if !unused.is_empty() {
        return Err(Failure::BadInput(unused.clone()));
    } else if has_faulted && flags.checks.check {
        return Err(Failure::Faulted(vec![
            Code::Fault.error("a kernel faulted, or a launch or a copy failed; see above"),
        ]));
    } else if !flags.gates.are_given() {
        return Ok(());
    }
    let findings = shortened(gates.check_program(report));
    output::message(&findings.text(as_flag));
    Failure::unless_met(findings, Vec::new())
}

fn advise(finished: &mut Finished) -> Result<(), Failure> {
    // Only a program that ended well gets advice, which may take long.
    interrupt::leave_to_program(finished.report.exit != Exit::Code(0));
    finished.advise()?;
    finished.report.spell(as_flag);
    output::message(&format!("\n{}", finished.report.advice_text(as_flag)));
    Ok(())
}

fn shortened(mut findings: Findings) -> Findings {
    for list in [&mut findings.unmet, &mut findings.invalid, &mut findings.changes] {
        if let Some(first_left_out) = list.get(MOST_FINDINGS) {
            let rest = first_left_out.code.note(format!("and {} more", list.len() - MOST_FINDINGS));
            list.splice(MOST_FINDINGS.., [rest]);
        }
    }
    findings
}
