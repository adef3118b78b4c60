//! Mistakes are named, and cost no work.

use crate::cli::Run;
use crate::support::{column, folder, stored};

#[test]
fn mistakes_are_refused_before_any_point_runs() {
    let folder = folder();
    folder.write("newer.ron", "(version: 2, axes: [])");
    folder.write("slip.ron", "(version: 1,\n launchs: [])");
    folder.write("empty.ron", "(version: 1)");
    folder.write("axis.ron", r#"(version: 1, launches: ["tiny.ron"], vary: ["block=0"])"#);
    for (flags, expected) in [
        ("tiny.ron --vary sms", "--vary sms: write FIELD=A,B,C"),
        ("tiny.ron --vary sms=1,,2", "a value of sms is missing"),
        ("tiny.ron --vary smss=1..100000", "did you mean `sms`?"),
        ("tiny.ron --vary sms=1..4:0", "a step must be above 0"),
        ("tiny.ron --vary sms=1 --vary sms=2", "sms is varied twice"),
        ("tiny.ron --vary grid=1,2+block=32", "grid has 2 and block has 1"),
        ("tiny.ron --vary max_registers=0", "not a number of registers"),
        ("tiny.ron --vary sms=1..4000000G", "limit of 100,000 points"),
        (
            "tiny.ron -c sm_10 -c sm_20 --vary sms=1..500 --vary grid=1..101",
            "--vary grid=1..101: the sweep passes the limit",
        ),
        ("tiny.ron -c sm_10 -c sm_2", "no file or built-in config named `sm_2`"),
        ("tiny.ron --overlay none --overlay absent", "named `absent`"),
        ("transpose.ron --vary block=8,16", "several launches"),
        ("transpose.ptx --kernel tiled", "a sweep guesses nothing"),
        ("thousand.ron", "put --file before it"),
        ("tiny.ron --vary sms=0,0", "config is invalid"),
        ("tiny.ron --vary sms=1-4", "a range, as in 1..4"),
        ("tiny.ron --vary block=32,64 --set sms=x", "invalid: --set:1:5"),
        ("absent.ron", "cannot read absent.ron"),
        ("absent.cu", "cannot read absent.cu"),
        ("tiny.ron -D N=1", "macros are for a .cu file"),
        ("-", "save the PTX to a file"),
        ("tiny.ron -o tiny.ron", "--output takes a .csv or .jsonl file"),
        ("tiny.ron -o absent/t.csv", "cannot write absent/t.csv"),
        ("tiny.ron --plot tiny.ron", "--plot takes an .html file"),
        ("tiny.ron --store tiny.ron", "cannot make the store tiny.ron"),
        ("tiny.ron --shard 0/4", "from 1 to N"),
        ("tiny.ron --shard 5/4", "from 1 to N"),
        ("tiny.ron --partition main", "--slurm"),
        ("tiny.ron --slurm --sbatch=--array=1-4", "cannot pass on --array"),
        ("tiny.ron --slurm --sbatch 4G", "as one word"),
        ("--file newer.ron", "sweep files of version 1, not 2"),
        ("--file slip.ron", "slip.ron:2:2: unknown field `launchs`"),
        ("--file empty.ron", "empty.ron lists no `launches`"),
        ("--file axis.ron", "axis.ron: vary block=0: a size is from 1"),
    ] {
        folder.run(&format!("sweep {flags}")).exits(2).says(&[expected]);
    }
    assert!(stored(&folder.path("gpusim-store")).is_empty() && !folder.path("sweep.csv").exists());
}

#[test]
fn a_field_that_no_report_has_loses_no_point() {
    let folder = folder();
    folder.run("sweep tiny.ron -c sm_10 --column cylces").exits(2).says(&["a field called `cylces`"]);
    folder
        .run("sweep tiny.ron -c sm_10 --minimize bottleneck")
        .exits(2)
        .says(&["1 stored", "a number called `bottleneck`"]);
}

#[test]
fn a_sweep_in_which_nothing_runs_fails_and_replaces_no_table() {
    let (folder, fruitless) = (folder(), "sweep tiny.ron -c sm_10 --vary block=1K,2K --plot p.html");
    folder.run(fruitless).exits(2).says(&["no point ran"]);
    assert_eq!(column(&folder, "status"), ["cannot_launch"; 2]);
    folder.ok("sweep tiny.ron -c sm_10 --plot p.html");
    let old = ["sweep.csv", "p.html"].map(|name| folder.read(name));
    folder.run(fruitless).exits(2).says(&["sweep.csv is left as it was"]).shows(&["2 cannot_launch"]);
    assert_eq!(["sweep.csv", "p.html"].map(|name| folder.read(name)), old);
}

#[test]
fn no_output_replaces_a_file_that_a_point_reads() {
    let folder = folder();
    folder.write("chip.ron", r#"(extends: "sm_10")"#);
    folder.write("s.ron", r#"(version: 1, launches: ["tiny.ron"], configs: ["sm_13", "chip.ron"])"#);
    for input in ["s.ron", "tiny.ron", "chip.ron", "saxpy.ptx"] {
        for (flag, extension) in [("--output", "csv"), ("--plot", "html")] {
            let twin = format!("{input}.{extension}");
            std::fs::hard_link(folder.path(input), folder.path(&twin)).unwrap();
            folder
                .run(&format!("sweep --file s.ron {flag} {twin}"))
                .exits(2)
                .says(&[&format!("{input}, which this command reads")]);
        }
    }
}

#[test]
fn a_sweep_file_is_no_launch_file() {
    let folder = folder();
    for command in ["run thousand.ron", "advise thousand.ron", "run saxpy.ptx --launch thousand.ron"] {
        folder.run(command).exits(2).says(&["thousand.ron is a sweep file; give it to `gpusim sweep --file`"]);
    }
}

#[test]
fn a_host_without_slurm_says_so() {
    let folder = folder();
    let run = Run::of(folder.command("sweep tiny.ron --slurm").env("PATH", folder.path("")));
    run.exits(2).says(&["cannot run Slurm's squeue"]);
}
