//! The flags that choose a config.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use gpusim::{Backend, Config};

use crate::failure::Failure;

const DEFAULT_CONFIG: &str = "sm_90";

#[derive(clap::Args)]
#[command(next_help_heading = "GPU")]
pub struct ConfigFlags {
    /// A built-in name, a RON file or BASE+OVERLAY
    #[arg(long, short, value_name = "NAME", default_value = DEFAULT_CONFIG)]
    config: String,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    compiler: CompilerFlag,
}

#[derive(clap::Args)]
pub struct CompilerFlag {
    /// What makes the machine code [default: ptxas, if it and nvdisasm are found and suffice]
    #[arg(long, value_name = "NAME", help_heading = "GPU", value_parser = PossibleValuesParser::new(["ptxas", "builtin"]).map(backend))]
    pub compiler: Option<Backend>,
}

fn backend(name: String) -> Backend {
    if name == "ptxas" { Backend::Ptxas } else { Backend::Builtin }
}

#[derive(clap::Args)]
pub struct Changes {
    /// Change one field of the config
    #[arg(long = "set", value_name = "PATH.TO.FIELD=VALUE")]
    pub sets: Vec<String>,
}

impl ConfigFlags {
    pub fn load(&self) -> Result<Config, Failure> {
        Ok(Config::load_with(&self.config, &self.changes.sets)?.with_compiler(self.compiler.compiler))
    }

    /// The words that give another command the same config.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let config = (self.config != DEFAULT_CONFIG).then_some(["--config", &self.config]);
        let words =
            config.into_iter().chain(self.changes.sets.iter().map(|set| ["--set", set])).flatten().map(String::from);
        words.chain(self.compiler.compiler.into_iter().flat_map(|compiler| ["--compiler".into(), compiler.to_string()]))
    }
}
