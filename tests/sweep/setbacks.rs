//! What the host does to a point is named, is never a result, and stops no other point.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::cli::{Folder, Run};
use crate::mock_slurm::{arrays, on_cluster};
use crate::support::{column, folder, stored};

/// 1,056 blocks of 256 threads are resident at once on an H100, and have 4.4 GB of local memory between them.
const HOARD: &str = "sweep kernels.ptx -k hoard --block 256 -a zeros:u32:1 -a u32:4095 --vary grid=1,1056,2";

/// With 500 MB of addresses.
fn limited(folder: &Folder, line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -c 0 && ulimit -v 500000 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_gpusim")]);
    command.args(line.split_whitespace()).current_dir(folder.path(""));
    command
}

#[test]
fn a_buffer_that_the_host_lacked_the_memory_for_is_tried_again() {
    let folder = folder();
    let large = "sweep saxpy.ptx --grid 1 --block 32 -a i32:32 -a f32:2 -a zeros:f32:128M -a fill:f32:32:1 --threads 2";
    let sweep = format!("{large} --vary sms=1,2");
    Run::of(&mut limited(&folder, &sweep)).exits(2).shows(&["No result for sms=2", "cannot provide"]);
    assert_eq!(column(&folder, "status"), ["host_error"; 2]);
    assert!(stored(&folder.path("gpusim-store")).is_empty());
    folder.ok(&sweep).says(&["0 stored, 2 to simulate"]);
    assert_eq!(column(&folder, "status"), ["finished"; 2]);
}

#[test]
fn a_buffer_that_the_card_lacks_the_memory_for_is_a_result() {
    let folder = folder();
    folder.run("sweep saxpy.ptx -c sm_10 --grid 1 --block 32 -a i32:32 -a f32:2 -a zeros:f32:512M -a arg2").exits(2);
    assert_eq!(column(&folder, "status"), ["cannot_launch"]);
    assert_eq!(stored(&folder.path("gpusim-store")).len(), 1);
}

#[test]
fn a_point_that_kills_the_process_is_named_and_the_rest_run() {
    let folder = folder();
    for (threads, counts) in [(2, "0 stored, 3 to simulate"), (1, "2 stored, 1 to simulate")] {
        let run = Run::of(&mut limited(&folder, &format!("{HOARD} --threads {threads}"))).exits(0);
        run.says(&[counts]).shows(&["No result for grid=1056", "killed its process"]);
        assert_eq!(column(&folder, "status"), ["finished", "crashed", "finished"]);
        std::fs::remove_file(folder.path("sweep.csv")).unwrap();
    }
}

#[test]
fn on_a_cluster_such_a_point_is_submitted_once_for_each_command() {
    let folder = folder();
    for commands in [1, 2] {
        let sweep = limited(&folder, &format!("{HOARD} --slurm --tasks 1 --threads 1"));
        Run::of(&mut on_cluster(&folder, sweep)).exits(0).shows(&["No result for grid=1056"]);
        assert_eq!(column(&folder, "status"), ["finished", "crashed", "finished"]);
        assert_eq!(arrays(&folder), commands);
    }
}

#[test]
fn an_interruption_blames_no_point_and_leaves_the_old_table() {
    let folder = folder();
    folder.write("sweep.csv", "old");
    let mut command = folder.command("sweep tiny.ron -c sm_10 --vary shared=0..9999 --threads 1");
    let mut sweep = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut said) = (BufReader::new(sweep.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut said).unwrap();
    Run::of(Command::new("sh").arg("-c").arg(format!("kill -TERM {}", sweep.id()))).exits(0);
    stderr.read_to_string(&mut said).unwrap();
    assert_eq!(sweep.wait().unwrap().signal(), Some(15), "{said}");
    assert!(said.matches("interrupted").count() == 1 && said.contains("the same command goes on"), "{said}");
    assert_eq!(folder.read("sweep.csv"), b"old");
}
