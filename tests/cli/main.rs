//! End-to-end tests of the `gpusim` binary.

mod accel_sim;
mod advise;
mod arguments;
mod bad_input;
mod compare;
#[cfg(unix)]
mod compilers;
#[cfg(unix)]
mod cuda;
mod estimate;
mod gates;
mod guess;
mod hopper;
mod html;
mod launch_files;
mod lower;
mod outputs;
mod placement;
mod pointer_tables;
mod profile;
mod replay;
mod reports;
mod show;
mod support;
mod tables;
mod tutorial;
mod verdicts;
mod whole_file;
