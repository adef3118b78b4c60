//! What a busy, distant or strict cluster answers, from a script that stands in for Slurm's commands.

use std::process::Command;

use crate::cli::{Folder, Run, source};
use crate::support::{column, folder, text};

const SWEEP: &str = "sweep tiny.ron -c sm_10 --vary sms=8..10 --slurm";
const TIME_OUT: &str = "error: Socket timed out on send/recv operation";

pub fn on_cluster(folder: &Folder, mut command: Command) -> Command {
    let bin = folder.path("bin");
    if std::fs::create_dir(&bin).is_ok() {
        for name in ["sbatch", "squeue", "scontrol"] {
            std::os::unix::fs::symlink(source("tests/sweep/data/slurm.sh"), bin.join(name)).unwrap();
        }
    }
    command.env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
    command.env_remove("SLURM_CLUSTERS").env_remove("SBATCH_CLUSTERS");
    command
}

pub fn arrays(folder: &Folder) -> usize {
    text(folder, "calls").lines().filter(|call| call.starts_with("sbatch ")).count()
}

#[test]
fn a_time_out_neither_ends_the_sweep_nor_submits_it_twice() {
    let folder = folder();
    ["squeue", "scontrol", "sbatch"].iter().for_each(|name| folder.write(&format!("{name}.fails"), TIME_OUT));
    let run = Run::of(&mut on_cluster(&folder, folder.command(SWEEP))).exits(0);
    run.says(&[&format!("squeue failed: {TIME_OUT}; asking again"), "Submitted job 7: 3 tasks"]);
    assert_eq!(column(&folder, "status"), ["finished"; 3]);
    assert_eq!(arrays(&folder), 1);
}

#[test]
fn the_cluster_that_the_environment_names_gets_one_array_within_its_own_limit() {
    for variable in ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"] {
        let folder = folder();
        let run = Run::of(on_cluster(&folder, folder.command(SWEEP)).env(variable, "far")).exits(0);
        run.says(&["Submitted job 7: 2 tasks for 3 points"]);
        assert_eq!(column(&folder, "status"), ["finished"; 3]);
        assert_eq!(arrays(&folder), 1);
    }
}

#[test]
fn a_limit_on_submitted_jobs_names_the_flag_that_meets_it() {
    for limit in ["AssocMaxSubmitJobLimit", "QOSMaxSubmitJobPerUserLimit"] {
        let folder = folder();
        folder.write("sbatch.fails", format!("sbatch: error: {limit}"));
        Run::of(&mut on_cluster(&folder, folder.command(SWEEP))).exits(2).says(&[limit, "--tasks a number below 3"]);
    }
}
