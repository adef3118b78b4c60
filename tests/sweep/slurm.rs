//! Sweeps on the cluster that .ci/slurm starts, whose arrays hold at most 8 tasks.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use crate::cli::Run;
use crate::support::{SWEEP_THOUSAND, THOUSAND, THOUSAND_TABLE, column, folder, stored, text};

fn slurm(line: &str) -> String {
    let mut words = line.split(' ');
    Run::of(Command::new(words.next().unwrap()).args(words)).exits(0).stdout
}

fn submitted(run: &Run) -> String {
    run.stderr.split_once("Submitted job ").unwrap().1.split(':').next().unwrap().into()
}

#[test]
#[ignore = "needs Slurm"]
fn a_job_array_gives_the_same_table_whatever_its_paths() {
    let (folder, odd) = (folder(), "it's a \"100%a\" $(folder)");
    fs::create_dir(folder.path(odd)).unwrap();
    for name in ["tiny.ron", "saxpy.ptx"] {
        fs::rename(folder.path(name), folder.path(odd).join(name)).unwrap();
    }
    folder.write(&format!("{odd}/Bob's \"sweep\".ron"), THOUSAND);
    let mut sweep = folder.command("sweep --slurm --threads 1");
    sweep.args(["--file", "Bob's \"sweep\".ron", "--store", "`a` b; c"]).current_dir(folder.path(odd));
    let run = Run::of(&mut sweep).exits(0).says(&["8 tasks for 1,000 points"]);
    assert_eq!(text(&folder, &format!("{odd}/sweep.csv")), *THOUSAND_TABLE);
    let log = format!("{odd}/`a` b; c/slurm/{}_7.log", submitted(&run));
    assert_eq!(text(&folder, &log), "125 points: 0 stored, 125 to simulate\n");

    Run::of(folder.command("sweep --slurm -c sm_10 --store back\\slash%a").arg(format!("{odd}/tiny.ron"))).exits(0);
    assert!(text(&folder, "back\\slash%a/slurm/tasks.log").contains("1 to simulate"));
}

#[test]
#[ignore = "needs Slurm"]
fn a_cancelled_task_is_submitted_again_and_no_other() {
    let folder = folder();
    let job = submitted(&folder.ok(&format!("{SWEEP_THOUSAND} --slurm --tasks 4 --detach --sbatch=--hold")));
    slurm(&format!("scancel {job}_2"));

    let mut command = folder.command(&format!("{SWEEP_THOUSAND} --slurm --tasks 4"));
    let mut waiting = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut said) = (BufReader::new(waiting.stderr.take().unwrap()), String::new());
    while !said.contains(&format!("Job {job} is already at work")) {
        assert_ne!(stderr.read_line(&mut said).unwrap(), 0, "{said}");
    }
    slurm(&format!("scontrol release {job}_[0,1,3]"));
    stderr.read_to_string(&mut said).unwrap();
    assert!(waiting.wait().unwrap().success(), "{said}");
    assert!(said.matches("Submitted").count() == 1 && said.contains(": 1 task for 250 points"), "{said}");
    assert_eq!(text(&folder, "sweep.csv"), *THOUSAND_TABLE);
}

#[test]
#[ignore = "needs Slurm"]
fn a_detached_sweep_passes_on_its_options_and_is_collected_later() {
    let folder = folder();
    let options = "--partition other --time 7 --sbatch --hold --sbatch=--cpus-per-task=2";
    let sweep = format!("sweep tiny.ron -c sm_10 --vary sms=8..10 --slurm --detach {options}");
    let job = submitted(&folder.ok(&sweep).says(&["3 tasks for 3 points"]));
    assert_eq!(slurm(&format!("squeue --noheader --jobs {job} --format=%P,%l,%c,%K")), "other,7:00,2,0-2\n");
    let again = Run::of(folder.command(&sweep).env("SQUEUE_PARTITION", "main"));
    again.exits(0).says(&[&format!("Job {job} is already at work")]);
    assert!(!folder.path("sweep.csv").exists());

    slurm(&format!("scontrol release {job}"));
    while !slurm(&format!("squeue --noheader --jobs {job}")).is_empty() {
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    folder.ok(&sweep).says(&["3 stored, 0 to simulate"]).shows(&["3 points: 3 finished"]);
}

#[test]
#[ignore = "needs Slurm"]
fn jobs_that_are_refused_or_get_nowhere_end_the_sweep() {
    let folder = folder();
    folder.run("sweep tiny.ron --slurm --partition absent").exits(2).says(&["sbatch failed", "invalid partition"]);
    // A task that cannot open its log never starts.
    let run = folder.run("sweep tiny.ron --slurm --sbatch=--output=absent/log").exits(2);
    assert_eq!(run.says(&["2 jobs in a row finished no point"]).stderr.matches("Submitted").count(), 2);
    assert!(stored(&folder.path("gpusim-store")).is_empty() && !folder.path("sweep.csv").exists());
}

#[test]
#[ignore = "needs Slurm and clang"]
fn tasks_compile_a_source_with_the_sweeps_headers_and_macros() {
    let folder = folder();
    fs::create_dir(folder.path("my headers")).unwrap();
    folder.write("my headers/index.h", "#define INDEX (STRIDE * threadIdx.x)");
    folder.write("k.cu", "#include <index.h>\n__global__ void k(float *out) { out[INDEX] = 1; }");
    let launch = "k.cu --grid 1 -a zeros:f32:1K --vary block=16,32 --column global.store.transactions";
    let mut sweep = folder.command(&format!("sweep {launch} -c sm_80 -c sm_90 --slurm"));
    Run::of(sweep.args(["-I", "my headers", "-D", "STRIDE=(4 + 4)"])).exits(0).says(&["4 tasks for 4 points"]);
    // Each lane has a sector of its own.
    assert_eq!(column(&folder, "global.store.transactions"), ["16", "32", "16", "32"]);
}
