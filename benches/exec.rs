//! What `gpusim exec` costs a program. The program, `data/calls.c`, times itself and prints the figures.

use std::process::Command;

fn main() {
    let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/calls");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/data/calls.c");
    assert!(Command::new("cc").args(["-O2", "-fPIE", "-pie", source, "-o", program]).status().unwrap().success());
    assert!(Command::new(env!("CARGO_BIN_EXE_gpusim")).args(["exec", "--", program]).status().unwrap().success());
}
