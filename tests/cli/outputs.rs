//! A command writes over nothing that it reads, and publishes its files together or not at all.

use std::fs;

use crate::support::Folder;

const SAXPY: &str = "run saxpy.ptx --grid 4 --block 256 -a i32:1024 -a f32:2 -a ramp:f32:1K -a zeros:f32:1K";

fn names(folder: &Folder, within: &str) -> Vec<String> {
    let entries = fs::read_dir(folder.path(within)).unwrap().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn no_output_replaces_anything_that_the_run_reads() {
    let folder = Folder::new();
    fs::create_dir(folder.path("golden")).unwrap();
    ["x.npy", "golden/y.npy"].iter().for_each(|name| folder.write_npy(name, "<f4", 1, &[0; 4]));
    folder.write("base.config", r#"(extends: "sm_80")"#);
    folder.write("mine.ron", r#"(extends: "./base.config")"#);
    let launches = r#"[(grid: 1, block: 1, args: ["i32:1", "f32:3", "x", "y"])]"#;
    let buffers = r#"{"x": "@x.npy", "y": "fill:f32:1:1"}"#;
    let expect = r#"[(buffer: "y", equals: "@golden/y.npy")]"#;
    folder.write("launch.txt", format!("(version: 1, buffers: {buffers}, launches: {launches}, expect: {expect})"));
    fs::hard_link(folder.path("launch.txt"), folder.path("alias")).unwrap();
    let read = ["x.npy", "golden/y.npy", "launch.txt", "base.config", "saxpy.ptx"];
    let before = read.map(|name| folder.read(name));
    for line in [
        "run saxpy.ptx --dump golden",
        "run saxpy.ptx --dump .",
        "run saxpy.ptx --dump golden/../new/..",
        "run saxpy.ptx --html launch.txt",
        "run saxpy.ptx --timeline alias",
        "run saxpy.ptx --config mine.ron --trace base.config",
        "compare saxpy.ptx --html base.config --launch launch.txt --config sm_90 --config mine.ron",
    ] {
        let launch = if line.starts_with("run") { "--launch launch.txt" } else { "" };
        let run = folder.run(&format!("{line} {launch}")).exits(2).says(&["would overwrite", "reads"]);
        assert_eq!((run.stdout.as_str(), read.map(|name| folder.read(name))), ("", before.clone()));
    }
}

#[test]
fn a_page_may_go_into_the_folder_that_the_dump_makes() {
    let folder = Folder::new();
    folder.ok(&format!("{SAXPY} --dump out/deep --html out/deep/page.html"));
    assert_eq!(names(&folder, "out/deep"), ["arg2.npy", "arg3.npy", "page.html"]);
    folder.run(&format!("{SAXPY} --dump out --html out/arg2.npy")).exits(2).says(&["--dump writes there too"]);
}

#[cfg(target_os = "linux")]
mod unix {
    use std::io::Read;
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    use super::*;
    use crate::support::Run;

    #[test]
    fn links_are_written_through_and_modes_are_kept() {
        let folder = Folder::new();
        folder.write("private.json", "old");
        fs::set_permissions(folder.path("private.json"), fs::Permissions::from_mode(0o600)).unwrap();
        symlink("private.json", folder.path("link")).unwrap();
        symlink("page.html", folder.path("dangling")).unwrap();
        folder.ok(&format!("{SAXPY} --timeline link --html dangling"));
        assert!(folder.path("link").is_symlink() && folder.path("dangling").is_symlink());
        assert!(folder.read("private.json").starts_with(b"{") && folder.read("page.html").starts_with(b"<!DOCTYPE"));
        assert_eq!(fs::metadata(folder.path("private.json")).unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_fifo_and_a_standard_stream_get_the_bytes() {
        let folder = Folder::new();
        assert!(Command::new("mkfifo").arg(folder.path("fifo")).status().unwrap().success());
        let path = folder.path("fifo");
        let reader = std::thread::spawn(move || fs::read_to_string(path).unwrap());
        folder.ok(&format!("{SAXPY} --timeline fifo --html /dev/stdout")).shows(&["Bottleneck", "<!DOCTYPE"]);
        assert!(fs::metadata(folder.path("fifo")).unwrap().file_type().is_fifo());
        assert!(reader.join().unwrap().contains("traceEvents"));
    }

    #[test]
    fn one_file_that_cannot_be_written_keeps_all_as_they_were() {
        let folder = Folder::new();
        fs::create_dir(folder.path("out")).unwrap();
        folder.write("out/arg2.npy", "old");
        folder.run(&format!("{SAXPY} --dump out --timeline /dev/full")).exits(2).says(&["/dev/full"]);
        // The first buffer's 4 KB fit under the limit, and the second's 4 MB do not.
        let line = SAXPY.replace("zeros:f32:1K", "zeros:f32:1M") + " --dump out";
        let mut shell = Command::new("sh");
        shell.args(["-c", "ulimit -f 100; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_gpusim")]);
        Run::of(shell.args(line.split(' ')).current_dir(folder.path("."))).exits(2).says(&["arg3.npy"]);
        assert_eq!((names(&folder, "out"), folder.read("out/arg2.npy")), (vec!["arg2.npy".into()], b"old".into()));
    }

    #[test]
    fn an_interruption_says_how_far_the_launch_got_and_leaves_nothing() {
        let folder = Folder::new();
        let before = names(&folder, ".");
        let line = "run verdicts.ptx -k benchmark --grid 1G --block 32 -a zeros:u32:1 --dump out --trace t.trace";
        let mut child = folder.command(line).stderr(Stdio::piped()).spawn().unwrap();
        // A second of the child's own time is far more than it takes to start.
        let ticks = || {
            let status = fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
            status.split(' ').nth(13).unwrap().parse::<u32>().unwrap()
        };
        let mut waits = (0..60_000).inspect(|_| std::thread::sleep(std::time::Duration::from_millis(10)));
        assert!(waits.any(|_| ticks() >= 100));
        // Tests that run as a background job would pass on their ignoring of SIGINT. SIGTERM is handled alike.
        assert!(Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap().success());
        let mut message = String::new();
        child.stderr.take().unwrap().read_to_string(&mut message).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(15));
        assert!(message.contains("interrupted after") && message.contains("of 1,073,741,824 blocks"), "{message}");
        assert_eq!(names(&folder, "."), before);
    }
}
