//! The store: who fills it, and when, makes no difference to the table.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use crate::cli::Run;
use crate::support::{SWEEP_THOUSAND, THOUSAND_TABLE, TINY, folder, stored, text};

#[test]
fn shards_divide_the_points_and_give_the_same_table() {
    let folder = folder();
    for (shard, points) in [(1, 334), (2, 333), (3, 333)] {
        let fresh = format!("{points} points: 0 stored, {points} to simulate");
        folder.ok(&format!("{SWEEP_THOUSAND} --shard {shard}/3 --threads {shard}")).says(&[&fresh]);
    }
    assert!(!folder.path("sweep.csv").exists());
    folder.ok(SWEEP_THOUSAND).says(&["1,000 stored, 0 to simulate"]);
    assert_eq!(text(&folder, "sweep.csv"), *THOUSAND_TABLE);
}

#[test]
fn a_sweep_that_is_killed_half_way_loses_and_repeats_nothing() {
    let killed_in_time = |_| {
        let folder = folder();
        let mut command = folder.command(&format!("{SWEEP_THOUSAND} --threads 1"));
        let mut sweep = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while stored(&folder.path("gpusim-store")).len() < 500 && sweep.try_wait().unwrap().is_none() {}
        sweep.kill().unwrap();
        sweep.wait().unwrap();
        let before = stored(&folder.path("gpusim-store"));
        (500..1000).contains(&before.len()).then_some((folder, before))
    };
    // On a busy host the sweep may end before the kill.
    let (folder, before) = (0..5).find_map(killed_in_time).unwrap();
    assert!(!folder.path("sweep.csv").exists());

    folder.ok(SWEEP_THOUSAND).says(&[&format!("{} stored, {} to simulate", before.len(), 1000 - before.len())]);
    let after = stored(&folder.path("gpusim-store"));
    assert!(after.len() == 1000 && before.iter().all(|(path, written)| after[path] == *written));
    assert_eq!(text(&folder, "sweep.csv"), *THOUSAND_TABLE);
}

#[test]
fn a_damaged_result_is_simulated_again() {
    let (folder, sweep) = (folder(), "sweep tiny.ron -c sm_10 --vary sms=8..10");
    folder.ok(sweep);
    let table = text(&folder, "sweep.csv");
    fs::write(stored(&folder.path("gpusim-store")).keys().next().unwrap(), "{\"version\":1,").unwrap();
    folder.ok(sweep).says(&["2 stored, 1 to simulate"]);
    assert_eq!(text(&folder, "sweep.csv"), table);
}

#[test]
fn whatever_determines_a_result_is_in_its_key_and_nothing_else() {
    let folder = folder();
    folder.ok("run tiny.ron -c sm_10 --functional --dump .");
    folder.write("chip.ron", r#"(extends: "sm_10", sms: 8)"#);
    folder.write("k.ron", TINY.replace("ramp:f32:256\"", "@x.npy\"").replace("ramp:f32:256:1:2", "@y.npy"));
    let simulates = |flags: &str, points: u32| {
        folder.ok(&format!("sweep k.ron -c chip {flags}")).says(&[&format!(", {points} to simulate")]);
    };
    let edit = |name, from, to| folder.write(name, text(&folder, name).replace(from, to));
    simulates("", 1);
    for flags in
        ["--threads 1", "--vary sms=8", "--vary block=128", "--column l1.hits --column cycles -c sm_20 --shard 1/2"]
    {
        simulates(flags, 0);
    }
    for flags in
        ["--warm", "--sample", "--check", "--keep-going", "--max-instructions 1M", "--max-registers 20", "--set sms=9"]
    {
        simulates(flags, 1);
    }
    for (name, from, to) in [("chip.ron", "8", "10"), ("k.ron", "9999", "999"), ("saxpy.ptx", "setp.ge", "setp.gt")] {
        edit(name, from, to);
        simulates("", 1);
    }
    for name in ["x.npy", "y.npy"] {
        let mut bytes = folder.read(name);
        *bytes.last_mut().unwrap() ^= 1;
        folder.write(name, bytes);
        simulates("", 1);
    }
    fs::rename(folder.path("x.npy"), folder.path("moved.npy")).unwrap();
    edit("k.ron", "x.npy", "moved.npy");
    edit("saxpy.ptx", "\n", "\r\n");
    simulates("", 0);
    folder.ok("sweep ./k.ron -c ./chip.ron").says(&[", 0 to simulate"]);
}

#[test]
fn an_input_that_changes_under_a_sweep_stops_it() {
    let folder = folder();
    folder.ok("run tiny.ron -c sm_10 --functional --dump .");
    folder.write("k.ron", TINY.replace("ramp:f32:256\"", "@x.npy\""));
    let mut command = folder.command("sweep k.ron -c sm_10 --vary shared=0..9999 --threads 1");
    let mut sweep = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut said) = (BufReader::new(sweep.stderr.take().unwrap()), String::new());
    // Its first line follows the hashing.
    stderr.read_line(&mut said).unwrap();
    fs::rename(folder.path("y.npy"), folder.path("x.npy")).unwrap();
    fs::File::options().write(true).open(folder.path("x.npy")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    stderr.read_to_string(&mut said).unwrap();
    assert_eq!(sweep.wait().unwrap().code(), Some(2));
    assert!(said.contains("x.npy changed while the sweep ran"), "{said}");
}

#[test]
#[cfg(target_os = "linux")]
fn results_are_shared_by_any_program_with_the_same_simulator_and_by_no_other() {
    let folder = folder();
    folder.ok("sweep tiny.ron -c sm_10");
    // A shell writes the copies: a file that this process had open could be busy in another test's child.
    let script = r#"cp "$0" copy && echo >>copy && ./copy sweep tiny.ron -c sm_10 &&
        LC_ALL=C sed -i "s/$1/00000000000000000000000000000000/" copy && ./copy sweep tiny.ron -c sm_10"#;
    let arguments = ["-c", script, env!("CARGO_BIN_EXE_gpusim"), env!("GPUSIM_SOURCE_HASH")];
    let run = Run::of(Command::new("sh").args(arguments).current_dir(folder.path("")));
    run.exits(0).says(&["1 stored, 0 to simulate\n1 point: 0 stored, 1 to simulate"]);
}
