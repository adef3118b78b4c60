//! End-to-end tests of `gpusim sweep`.

mod bad_input;
#[expect(dead_code, reason = "it also serves the other commands' tests")]
#[path = "../cli/support.rs"]
mod cli;
mod resuming;
mod slurm;
mod support;
mod tables;
