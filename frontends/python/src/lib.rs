//! `gpusim._native`: the library and the command, for the Python package beside this folder. `gpusim/_native.pyi` says what
//! each item is.

mod argument;
mod call;
#[expect(dead_code, reason = "its `main` is the binary's")]
#[path = "../../cli/main.rs"]
mod cli;
mod config;
mod device;
mod features;
mod keywords;
mod launch;
mod module;
mod outcome;
mod settings;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

// The command's modules find one another at the crate's root.
#[cfg(target_os = "linux")]
use self::cli::cuda;
use self::cli::{Cli, failure, flags, interrupt, output, progress, spelling};

#[pyfunction]
fn run_command(py: Python<'_>, words: Vec<OsString>, itself: Option<PathBuf>) -> u8 {
    py.detach(|| cli::run_command(words, itself))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        argument::{Argument, Array},
        config::Config,
        device::{Device, Kernel, Module, Trial},
        features::{Work, advise, compare, inspect, run, sweep},
        launch::{Launch, Shape},
        module::Ptx,
        outcome::Outcome,
        run_command,
        settings::Settings,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
