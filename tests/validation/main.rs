//! `gpusim validate`, on what an H100 did.

mod accuracy;
mod command;
mod documented;
mod ladders;

use std::path::Path;
use std::process::Command;

struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn validate(folder: &Path, flags: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpusim"));
    let output = command.arg("validate").args(flags.split_whitespace()).current_dir(folder).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { code: output.status.code(), stdout, stderr }
}

impl Run {
    /// It has this exit code, and one of its streams has each of these.
    #[track_caller]
    fn ends(self, code: i32, parts: &[&str]) -> Self {
        let text = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.code, Some(code), "{text}");
        for part in parts {
            assert!(text.contains(part), "`{part}` is missing from:\n{text}");
        }
        self
    }
}
