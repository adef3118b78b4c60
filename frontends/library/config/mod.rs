//! The description of a GPU, loaded from built-in and users' files.

mod builtin;
mod layer;
mod merge;
mod resolve;
#[cfg(test)]
mod tests;

use gpusim_sim::config as machine;

use crate::source::{SourceError, ron_options};

/// A GPU to simulate: complete, and checked for impossible values.
///
/// ```
/// let config = gpusim::Config::load_with("sm_20", &["sms=14", "l1.ways=8"])?;
/// assert_eq!(config.board(), "GeForce GTX 480");
/// # Ok::<(), gpusim::ConfigError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    machine: machine::Config,
}

impl Config {
    /// Loads a path or a built-in name, with or without `.ron`, and any overlays that follow it after `+`.
    pub fn load(spec: &str) -> Result<Config, ConfigError> {
        Config::load_with(spec, &[] as &[&str])
    }

    /// As [`load`](Config::load), and then applies each `path.to.field=value` in order. Only the result must be valid.
    pub fn load_with(spec: &str, changes: &[impl AsRef<str>]) -> Result<Config, ConfigError> {
        let load = || {
            let mut layers = resolve::layers(spec)?;
            // A claim covers only the figures that it was made for. The last layer so far holds just the name.
            let claims = |layer: &layer::Node| layer.field("checked_against").is_some();
            let mut is_claimed = layers.iter().nth_back(1).is_some_and(claims);
            for change in changes {
                let layer = layer::read_change(change.as_ref())?;
                is_claimed = claims(&layer);
                layers.push(layer);
            }
            let mut machine = merge::merge(layers)?;
            if !is_claimed {
                machine.checked_against = machine::Evidence::Nothing;
            }
            Ok(Config { machine })
        };
        load().map_err(ConfigError)
    }

    /// The GPUs that are built in, oldest first.
    pub fn builtin_names() -> Vec<&'static str> {
        builtin::GPUS.iter().map(|&(name, _)| name).collect()
    }

    /// Each built-in board overlay on its base, as `load` takes it.
    #[doc(hidden)]
    pub fn builtin_boards() -> Vec<String> {
        builtin::boards().map(|(base, name)| format!("{base}+{name}")).collect()
    }

    /// Each built-in proposal's name, and what it is.
    #[doc(hidden)]
    pub fn builtin_proposals() -> Vec<(&'static str, &'static str)> {
        let summary = |text: &'static str| text.lines().find_map(|line| line.strip_prefix("// ")).unwrap_or_default();
        builtin::PROPOSALS.iter().map(|&(name, text)| (name, summary(text))).collect()
    }

    /// The storage that its proposed features add to each SM.
    #[doc(hidden)]
    pub fn added_storage(&self) -> Vec<machine::AddedStorage> {
        self.machine.added_storage()
    }

    /// The name of the base, followed by those of its overlays.
    pub fn name(&self) -> &str {
        &self.machine.name
    }

    /// The card that the figures describe.
    pub fn board(&self) -> &str {
        &self.machine.board
    }

    /// What its predictions have been compared with.
    pub fn checked_against(&self) -> crate::report::CheckedAgainst {
        self.machine.checked_against.into()
    }

    /// Every field, as a file that loads again. It claims to be checked against nothing, since it is there to be edited.
    pub fn to_ron(&self) -> String {
        let style = ron::ser::PrettyConfig::new().new_line("\n").depth_limit(2).compact_arrays(true);
        let unchecked = machine::Config { checked_against: machine::Evidence::Nothing, ..self.machine.clone() };
        ron_options().to_string_pretty(&unchecked, style).expect("a config holds only what RON can write") + "\n"
    }

    #[doc(hidden)]
    pub fn machine(&self) -> &machine::Config {
        &self.machine
    }
}

/// Why a config could not be loaded. It prints with the file, line and column where there are any.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ConfigError(Problem);

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error(transparent)]
    InSource(#[from] SourceError),
    #[error("there is no file or built-in config named `{name}`; {advice}")]
    NotFound { name: String, advice: String },
    #[error("`{name}` is an overlay; use `{base}+{name}`")]
    BareOverlay { name: &'static str, base: &'static str },
    #[error("cannot read {path}: {cause}")]
    Unreadable { path: String, cause: std::io::Error },
    #[error("{path} is larger than the limit of {} KB for a config", resolve::MAX_FILE_BYTES >> 10)]
    TooLarge { path: String },
    #[error("a config may be built from at most {} files", resolve::MAX_FILES)]
    TooManyFiles,
    #[error("these configs extend one another in a circle: {}", .0.join(" -> "))]
    Cycle(Vec<String>),
}
