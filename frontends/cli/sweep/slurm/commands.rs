//! Slurm's own commands.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::failure::Failure;

/// Returns the job's number.
pub fn submit(options: &[String], script_and_arguments: &[OsString]) -> Result<String, Failure> {
    let answer = ask(Command::new("sbatch").args(options).arg("--parsable").args(script_and_arguments))?;
    let job = answer.lines().last().and_then(|line| line.split(';').next());
    Ok(job.ok_or_else(|| Failure::BadInput("sbatch submitted no job".into()))?.into())
}

/// The number of one of the user's jobs of this name that has not yet ended.
pub fn queued(name: &str) -> Result<Option<String>, Failure> {
    let mut squeue = Command::new("squeue");
    // The user's own filters would hide jobs, or show ended ones.
    for (variable, _) in std::env::vars_os().filter(|(variable, _)| variable.to_string_lossy().starts_with("SQUEUE_")) {
        squeue.env_remove(variable);
    }
    let jobs = ask(squeue.args(["--me", "--all", "--noheader", "--format=%F", "--name", name]))?;
    Ok(jobs.split_whitespace().next().map(String::from))
}

/// The most tasks that an array may have.
pub fn array_limit() -> Result<usize, Failure> {
    match limit_in(&ask(Command::new("scontrol").args(["show", "config"]))?) {
        Some(0) => Err(Failure::BadInput("this cluster allows no job arrays; submit jobs that use --shard".into())),
        limit => Ok(limit.unwrap_or(usize::MAX)),
    }
}

fn limit_in(config: &str) -> Option<usize> {
    let settings = config.split(['\n', ',']).filter_map(|setting| setting.rsplit_once('='));
    let limits = settings.filter(|(name, _)| name.trim() == "MaxArraySize" || name.ends_with("max_array_tasks"));
    limits.filter_map(|(_, value)| value.trim().parse().ok()).min()
}

pub fn array_option(tasks: &BTreeSet<usize>) -> String {
    let tasks = Vec::from_iter(tasks);
    let runs = tasks.chunk_by(|a, b| **a + 1 == **b).map(|run| format!("{}-{}", run[0], run[run.len() - 1]));
    format!("--array={}", runs.collect::<Vec<_>>().join(","))
}

/// A log for each task. Slurm reads `%` in the path as a pattern, unless the path has a backslash: then it reads none.
pub fn log_option(folder: &Path) -> String {
    match folder.to_string_lossy() {
        folder if folder.contains('\\') => format!("--output={}/tasks.log", folder.replace('\\', r"\\")),
        folder => format!("--output={}/%A_%a.log", folder.replace('%', "%%")),
    }
}

fn ask(command: &mut Command) -> Result<String, Failure> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|error| Failure::BadInput(format!("cannot run Slurm's {name}: {error}")))?;
    let remarks = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(Failure::BadInput(format!("{name} failed: {}", remarks.trim())));
    }
    crate::output::message(&remarks);
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

#[test]
fn the_lower_of_two_limits_holds() {
    let config = |scheduler| format!("MaxArraySize   = 1001\nMaxJobCount = 5\nSchedulerParameters = {scheduler}\n");
    assert_eq!(limit_in(&config("(null)")), Some(1001));
    assert_eq!(limit_in(&config("max_array_tasks=40,bf_interval=2")), Some(40));
    assert_eq!(limit_in(&config("defer,max_array_tasks=2000")), Some(1001));
}

#[test]
fn neighbouring_tasks_become_ranges() {
    assert_eq!(array_option(&[0, 1, 2, 5, 7, 8].into()), "--array=0-2,5-5,7-8");
}
