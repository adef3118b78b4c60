//! End-to-end tests of the `gpusim` binary.

mod arguments;
mod bad_input;
mod compare;
#[cfg(unix)]
mod cuda;
mod gates;
mod guess;
mod html;
mod launch_files;
mod lower;
mod placement;
mod reports;
mod support;
mod tables;
