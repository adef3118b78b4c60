//! Slurm's own commands.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::diagnostic::{Code, Setting};
use crate::{Error, Progress};

/// A busy controller leaves a question unanswered now and then. These are the pauses before it is asked again.
const RETRY_PAUSES: [Duration; 5] = [
    Duration::from_millis(250),
    Duration::from_secs(1),
    Duration::from_secs(2),
    Duration::from_secs(4),
    Duration::from_secs(8),
];

/// What they say beside their answers goes to the handle's listener.
pub struct Commands<'a>(pub &'a Progress);

impl Commands<'_> {
    /// Returns the number of the job, which the options call `name` and divide into so many `tasks`.
    pub fn submit(
        &self,
        name: &str,
        tasks: usize,
        options: &[String],
        script_and_arguments: &[OsString],
    ) -> Result<String, Error> {
        match self.run(Command::new("sbatch").args(options).arg("--parsable").args(script_and_arguments))? {
            Ok(answer) => job_in(&answer).ok_or_else(|| refused("sbatch submitted no job".into())),
            // The controller may have taken the job all the same, so it is never sent twice.
            Err(refusal) if refusal.contains("timed out") => self.queued(name)?.ok_or_else(|| refused(refusal)),
            Err(refusal) if refusal.contains("SubmitJob") || refusal.contains("job submit limit") => {
                let remedy = match tasks {
                    1 => "wait for your other jobs to end, as {} can go no lower".into(),
                    _ => format!("give {{}} a number below {tasks}, or wait for your other jobs to end"),
                };
                let cause =
                    format!("each task counts against a limit on submitted jobs, such as MaxSubmitJobs:\n{refusal}");
                Err(Code::Cluster.error(cause).hint(Setting::Tasks, remedy).into())
            }
            Err(refusal) => Err(refused(refusal)),
        }
    }

    /// The number of one of the user's jobs of this name that has not yet ended.
    pub fn queued(&self, name: &str) -> Result<Option<String>, Error> {
        let mut squeue = Command::new("squeue");
        // The user's own filters would hide jobs, or show ended ones.
        for (variable, _) in
            std::env::vars_os().filter(|(variable, _)| variable.to_string_lossy().starts_with("SQUEUE_"))
        {
            squeue.env_remove(variable);
        }
        squeue.args(["--me", "--all", "--noheader", "--format=%F", "--name", name]);
        Ok(job_in(&self.ask(squeue.args(clusters().map(|names| format!("--clusters={names}"))))?))
    }

    /// The most tasks that an array may have, on whichever cluster takes it.
    pub fn array_limit(&self) -> Result<usize, Error> {
        let mut configs = String::new();
        // scontrol asks one cluster at a time, so the local one has to stand for `all`.
        for cluster in clusters().unwrap_or_default().split(',') {
            let option = (!["", "all"].contains(&cluster)).then(|| format!("--clusters={cluster}"));
            configs += &self
                .ask(Command::new("scontrol").env_remove("SLURM_CLUSTERS").args(option).args(["show", "config"]))?;
        }
        match limit_in(&configs) {
            Some(0) => Err(Code::Cluster
                .error("this cluster allows no job arrays")
                .hint(Setting::Shard, "submit jobs that use {}")
                .into()),
            limit => Ok(limit.unwrap_or(usize::MAX)),
        }
    }

    /// For a command that changes nothing, and so can be run again.
    fn ask(&self, command: &mut Command) -> Result<String, Error> {
        for pause in RETRY_PAUSES {
            match self.run(command)? {
                Ok(answer) => return Ok(answer),
                Err(refusal) => self.0.say(&Code::Cluster.warning(format!("{refusal}; asking again"))),
            }
            self.0.sleep(pause)?;
        }
        self.run(command)?.map_err(|refusal| {
            refused(format!("{refusal}\nAny job that was submitted goes on, and the same command finds it again"))
        })
    }

    /// What the command answered, or why it refused to.
    fn run(&self, command: &mut Command) -> Result<Result<String, String>, Error> {
        let name = command.get_program().to_string_lossy().into_owned();
        let output = command.output().map_err(|error| refused(format!("cannot run Slurm's {name}: {error}")))?;
        let remarks = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            return Ok(Err(format!("{name} failed: {}", remarks.trim())));
        }
        if !remarks.trim().is_empty() {
            self.0.say(&Code::Cluster.note(remarks.trim_end()));
        }
        Ok(Ok(String::from_utf8_lossy(&output.stdout).into()))
    }
}

fn refused(message: String) -> Error {
    Code::Cluster.error(message).into()
}

/// The first job's number. A cluster's name may follow it, or stand on a line before it.
fn job_in(answer: &str) -> Option<String> {
    let mut numbers = answer.lines().filter_map(|line| line.split(';').next()).map(str::trim);
    numbers.find(|number| number.parse::<u64>().is_ok()).map(String::from)
}

/// Where the environment has sbatch send jobs, if not to the local cluster. Only sbatch reads the second variable.
fn clusters() -> Option<String> {
    ["SLURM_CLUSTERS", "SBATCH_CLUSTERS"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|names| !names.is_empty()))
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
