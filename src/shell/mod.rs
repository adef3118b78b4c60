//! What the commands that are not yet library calls share. Each command drops its use of this as it is converted.

#![allow(missing_docs, dead_code)]

pub mod configs;
#[path = "../../frontends/cli/flags/cuda.rs"]
mod cuda;
pub mod expectations;
pub mod failure;
pub mod input;
pub mod interrupt;
#[path = "../../frontends/cli/flags/launch.rs"]
mod launch;
pub mod options;
pub mod output;
pub mod progress;
pub mod simulation;
#[path = "../../frontends/cli/spelling.rs"]
pub mod spelling;

use std::path::Path;

use clap::{ArgMatches, Args, Command, FromArgMatches};

use self::cuda::CudaFlags;
use self::failure::Failure;
use self::launch::LaunchFlags;
use crate::cuda::CudaOptions;
use crate::{Config, LaunchSettings, Progress, Ptx};

pub fn read_ptx(argument: &Path, flags: &CudaOptions, config: &Config) -> Result<Ptx, Failure> {
    Ok(Ptx::open(argument, flags, config, &Progress::default())?)
}

impl Args for LaunchSettings {
    fn augment_args(command: Command) -> Command {
        LaunchFlags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        LaunchFlags::augment_args_for_update(command)
    }
}

impl FromArgMatches for LaunchSettings {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(LaunchFlags::from_arg_matches(matches)?.settings())
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|settings| *self = settings)
    }
}

impl Args for CudaOptions {
    fn augment_args(command: Command) -> Command {
        CudaFlags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        CudaFlags::augment_args_for_update(command)
    }
}

impl FromArgMatches for CudaOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(CudaFlags::from_arg_matches(matches)?.options())
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}
