//! A config on its way to another process.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Config, lineage, machine};
use crate::Backend;

/// All that a [`Config`] holds, so that the other process reads none of its files, and reports the same changes.
#[derive(Serialize, Deserialize)]
pub struct PackedConfig {
    machine: machine::Config,
    files: Vec<PathBuf>,
    gpu: Option<String>,
    is_builtin: bool,
    compiler: Option<Backend>,
}

impl From<&Config> for PackedConfig {
    fn from(config: &Config) -> Self {
        let Config { machine, files, gpu, is_builtin, compiler } = config.clone();
        PackedConfig { machine: (*machine).clone(), files, gpu: gpu.map(String::from), is_builtin, compiler }
    }
}

impl From<PackedConfig> for Config {
    fn from(PackedConfig { machine, files, gpu, is_builtin, compiler }: PackedConfig) -> Self {
        let gpu = Config::builtin_names().into_iter().find(|&name| Some(name) == gpu.as_deref());
        let machine = lineage::with_earned_claim(machine, gpu.filter(|_| is_builtin));
        Config { machine: machine.into(), files, gpu, is_builtin, compiler }
    }
}
