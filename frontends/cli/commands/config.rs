//! `gpusim config`

use gpusim::{Config, render};

use crate::failure::Failure;
use crate::flags::Changes;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the built-in configs
    List,
    /// Print a config with every field resolved
    Show {
        /// A built-in name, a RON file or BASE+OVERLAY
        name: String,
        #[command(flatten)]
        changes: Changes,
    },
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
