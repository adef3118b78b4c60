//! The program keeps its streams, signals and exit code, and gpusim leaves nothing behind.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::support::{Folder, Run};
use crate::with_plain;

/// Starts a program whose first line is its process's number, and returns that too.
fn start(folder: &Folder, line: &str) -> (Child, String) {
    fs::create_dir(folder.path("tmp")).unwrap();
    let mut command = folder.command(line);
    let mut gpusim =
        command.env("TMPDIR", folder.path("tmp")).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let first = BufReader::new(gpusim.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    (gpusim, first)
}

fn report(folder: &Folder) -> serde_json::Value {
    serde_json::from_slice(&folder.read("r.json")).unwrap()
}

#[test]
fn the_output_and_the_exit_code_are_the_programs() {
    let run = with_plain().run("exec ./plain add1 add10 add1 read exit=7").exits(7).says(&["3 launches on sm_90"]);
    assert_eq!(run.stdout, "read 12\n");
}

#[test]
fn a_script_reads_its_input_and_each_of_its_programs_has_a_device_of_its_own() {
    let folder = with_plain();
    folder.write("both.sh", "read step; ./plain $step read && ./plain add10 read");
    let mut command = folder.command("exec -- sh both.sh");
    let mut gpusim = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    gpusim.stdin.take().unwrap().write_all(b"add1\n").unwrap();
    let output = gpusim.wait_with_output().unwrap();
    assert_eq!(output.stdout, b"read 1\nread 10\n");
    assert!(String::from_utf8_lossy(&output.stderr).contains("2 launches"));
}

#[test]
fn the_report_survives_a_crash_and_gpusim_dies_of_the_same_signal() {
    let folder = with_plain();
    let output = folder.command("exec --report r.json ./plain add1 raise=11").output().unwrap();
    assert_eq!(output.status.signal(), Some(11));
    assert_eq!(
        (&report(&folder)["exit"]["signal"], &report(&folder)["launches"][0]["kernel"]),
        (&11.into(), &"add1".into())
    );
}

#[test]
fn a_signal_to_gpusim_reaches_the_program_in_the_middle_of_a_kernel() {
    let folder = with_plain();
    // `endless` ends if it finds an odd number.
    let (mut gpusim, program) = start(&folder, "exec --report r.json ./plain add10 say endless");
    assert!(Command::new("sh").args(["-c", &format!("kill -TERM {}", gpusim.id())]).status().unwrap().success());
    assert_eq!(gpusim.wait().unwrap().signal(), Some(15));
    assert_eq!(report(&folder)["launches"].as_array().unwrap().len(), 1);
    assert!(!Path::new(&format!("/proc/{program}")).exists());
    assert_eq!(fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_process_that_outlives_the_command_is_ended() {
    let folder = with_plain();
    folder.write("leave.sh", "mkfifo started; ./plain say sleep=600 >started & head -n 1 started");
    let (mut gpusim, left) = start(&folder, "exec -- sh leave.sh");
    assert!(gpusim.wait().unwrap().success());
    // A dead process has no memory, even before it is reaped.
    let is_alive = || fs::read(format!("/proc/{left}/maps")).is_ok_and(|maps| !maps.is_empty());
    assert!((0..600).any(|_| !is_alive() || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        false
    }));
}

#[test]
fn the_kernel_of_a_process_that_was_killed_does_not_hold_up_the_next() {
    let folder = with_plain();
    folder.write("both.sh", "./plain alarm=1 endless; ./plain add10 read");
    assert_eq!(folder.ok("exec -- sh both.sh").stdout, "read 10\n");
}

#[test]
fn a_fault_is_the_programs_error_and_stays() {
    // The last of 64 threads, 32 words apart, is beyond the 4 KB buffer.
    let run = with_plain().ok("exec ./plain stride=32 add1 sync stride=1 add1 sync");
    assert_eq!(run.stdout, "sync 700\nlaunch 700\nsync 700\n");
    run.says(&["in launch 0, of add1: out-of-bounds global load", "`data`", "1 launch did not end"]);
}

#[test]
fn a_graphs_memory_outlasts_the_graph_only_until_it_is_freed() {
    // The card has 80 GB. `time` makes an allocation, which is when the memory is taken back.
    let line = format!("exec ./plain stream {}graph=0 time=4 add10 read", "graph=1 ".repeat(200));
    with_plain().ok(&line).shows(&["read 10"]);
}

#[test]
fn memory_may_be_freed_while_it_is_registered() {
    assert_eq!(with_plain().ok("exec ./plain unmap add1 read").stdout, "read 1\n");
}

#[test]
fn a_call_that_is_not_supported_says_so_once() {
    let run = with_plain().ok("exec ./plain ipc ipc");
    assert_eq!(run.stdout, "ipc 801\nipc 801\n");
    assert_eq!(run.stderr.matches("cuIpcGetMemHandle").count(), 1, "{}", run.stderr);
}

#[test]
fn a_kernel_that_cannot_be_simulated_fails_a_program_that_takes_no_notice() {
    with_plain().run("exec ./plain future").exits(2).shows(&["launch 801"]).says(&["no_such_instruction"]);
}

#[test]
fn a_program_with_no_cuda_is_said_to_be_so_and_meets_no_check() {
    let folder = Folder::new();
    folder.ok("exec -- true").says(&["made no CUDA call"]);
    folder.run("exec --require cycles>0 -- true").exits(1).says(&["launched no kernel"]);
}

#[test]
fn real_cards_are_hidden_from_the_program() {
    let run =
        Run::of(Folder::new().command("exec printenv CUDA_VISIBLE_DEVICES").env("CUDA_VISIBLE_DEVICES", "0")).exits(0);
    assert!(run.stdout.starts_with("GPU-"), "{}", run.stdout);
}

#[test]
fn a_command_that_cannot_start_is_explained() {
    let folder = with_plain();
    for (line, problem) in [
        ("exec ./absent", "cannot start ./absent"),
        ("exec plain", "needs `./`"),
        ("exec saxpy.ptx", "gpusim run"),
        ("exec saxpy.cu 1024", "go after `--`"),
        ("exec -DN=1 ./plain", "for .cu files"),
        ("exec --report plain ./plain", "would overwrite"),
    ] {
        folder.run(line).exits(2).says(&[problem]);
    }
}

#[test]
fn a_freed_pointer_and_a_hosts_pointer_are_known_for_what_they_are() {
    let folder = with_plain();
    folder.ok("exec ./plain free add1").says(&["of 4096 bytes, which the program has freed"]);
    folder.ok("exec ./plain host add1").says(&["in the host's memory"]);
}

#[test]
fn the_report_survives_a_signal_to_the_whole_group() {
    for _ in 0..10 {
        let folder = with_plain();
        let mut command = folder.command("exec --report r.json ./plain add10 say sleep=600");
        let mut gpusim = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        BufReader::new(gpusim.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        assert!(Command::new("sh").args(["-c", &format!("kill -TERM -{}", gpusim.id())]).status().unwrap().success());
        assert_eq!(gpusim.wait().unwrap().signal(), Some(15));
        assert_eq!(report(&folder)["exit"]["signal"], 15);
    }
}
