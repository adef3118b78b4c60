//! The flags that choose a config.

use gpusim::Config;

use crate::failure::Failure;

const DEFAULT_CONFIG: &str = "sm_90";

#[derive(clap::Args)]
#[command(next_help_heading = "GPU")]
pub struct ConfigFlags {
    /// A built-in name or a RON file; BASE+OVERLAY applies an overlay
    #[arg(long, short, value_name = "NAME", default_value = DEFAULT_CONFIG)]
    config: String,
    #[command(flatten)]
    changes: Changes,
}

#[derive(clap::Args)]
pub struct Changes {
    /// Change one field of the config
    #[arg(long = "set", value_name = "PATH.TO.FIELD=VALUE")]
    pub sets: Vec<String>,
}

impl ConfigFlags {
    pub fn load(&self) -> Result<Config, Failure> {
        Ok(Config::load_with(&self.config, &self.changes.sets)?)
    }

    /// The words that give another command the same config.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let config = (self.config != DEFAULT_CONFIG).then_some(["--config", &self.config]);
        config.into_iter().chain(self.changes.sets.iter().map(|set| ["--set", set])).flatten().map(String::from)
    }
}
