//! Choosing a config, and `gpusim config`.

use gpusim::Config;

use crate::failure::Failure;
use crate::{output, render};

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

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the built-in configs
    List,
    /// Print a config with everything that it extends, its overlays and changes applied
    Show {
        /// A built-in name or a RON file; BASE+OVERLAY applies an overlay
        name: String,
        #[command(flatten)]
        changes: Changes,
    },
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

pub fn run(command: &Command) -> Result<(), Failure> {
    match command {
        Command::List => {
            let row = |name: &str| {
                let config = Config::load(name)?;
                Ok([name, config.board(), render::checked_against(config.checked_against())].map(String::from).to_vec())
            };
            let boards = Config::builtin_boards();
            let names = Config::builtin_names().into_iter().chain(boards.iter().map(String::as_str));
            let rows = names.map(row).collect::<Result<Vec<_>, Failure>>()?;
            let proposal = |(name, summary): (&str, &str)| vec![format!("+{name}"), summary.into()];
            let proposals: Vec<_> = Config::builtin_proposals().into_iter().map(proposal).collect();
            let [gpus, proposals] = [render::table(&rows, "<<<"), render::table(&proposals, "<<")];
            output::result(&format!("{gpus}\nProposed features, to add to any of those:\n{proposals}"))
        }
        Command::Show { name, changes } => {
            output::result(&format!("{}\n", Config::load_with(name, &changes.sets)?.to_ron().trim_end()))
        }
    }
}
