//! Choosing a config, and `gpusim config`.

use crate::Config;

use crate::shell::failure::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "GPU")]
pub struct ConfigFlags {
    /// A built-in name or a RON file; BASE+OVERLAY applies an overlay
    #[arg(long, short, value_name = "NAME", default_value = "sm_90")]
    config: String,
    #[command(flatten)]
    changes: Changes,
}

#[derive(clap::Args)]
pub struct Changes {
    /// Change one field of the config
    #[arg(long = "set", value_name = "PATH.TO.FIELD=VALUE")]
    sets: Vec<String>,
}

impl ConfigFlags {
    /// With one more `--set`.
    pub fn load_changed(&self, change: &str) -> Result<Config, Failure> {
        Ok(Config::load_with(&self.config, &[&self.changes.sets[..], &[change.into()]].concat())?)
    }

    pub fn load(&self) -> Result<Config, Failure> {
        Ok(Config::load_with(&self.config, &self.changes.sets)?)
    }
}
