//! End-to-end tests of `gpusim sweep`.

mod bad_input;
#[expect(dead_code, reason = "it also serves the other commands' tests")]
#[path = "../cli/support.rs"]
mod cli;
#[cfg(unix)]
mod cuda;
#[cfg(unix)]
mod mock_slurm;
mod ranking;
mod resuming;
#[cfg(target_os = "linux")]
mod setbacks;
mod slurm;
mod support;
mod tables;
