//! The description of a GPU, loaded from built-in and users' files.

mod accuracy;
mod builtin;
mod counts;
mod figures;
mod layer;
mod lineage;
mod merge;
mod packed;
mod properties;
mod resolve;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpusim_arch::config as machine;

use self::figures::Figures;
pub(crate) use self::packed::PackedConfig;
pub use self::properties::Properties;
use crate::Backend;
use crate::diagnostic::{Code, Diagnostic};
use crate::ron_file::ron_options;

/// A GPU to simulate: complete, and checked for impossible values.
///
/// ```
/// let config = gpusim::Config::load_with("sm_20", &["sms=14", "l1.ways=8"])?;
/// assert_eq!(config.board(), "GeForce GTX 480");
/// # Ok::<(), gpusim::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Config {
    /// Devices share it.
    machine: Arc<machine::Config>,
    files: Vec<PathBuf>,
    /// The built-in GPU that it rests on.
    gpu: Option<&'static str>,
    /// Whether it is that GPU with nothing laid over it.
    is_builtin: bool,
    compiler: Option<Backend>,
}

/// It serialises as its fields, which are those of a config file.
impl serde::Serialize for Config {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.machine.serialize(serializer)
    }
}

/// Configs are equal if their fields are, wherever they came from.
impl PartialEq for Config {
    fn eq(&self, other: &Config) -> bool {
        self.machine == other.machine
    }
}

impl Config {
    /// Loads a path or a built-in name, with or without `.ron`, and any overlays that follow it after `+`.
    pub fn load(spec: &str) -> Result<Config, ConfigError> {
        Config::load_with(spec, &[] as &[&str])
    }

    /// As [`load`](Config::load), and then applies each `path.to.field=value` in order. Only the result must be valid.
    pub fn load_with(spec: &str, changes: &[impl AsRef<str>]) -> Result<Config, ConfigError> {
        let load = || {
            let resolve::Stack { mut layers, files, gpu } = resolve::stack(spec, Some(Path::new("")))?;
            if gpu.is_none() {
                lineage::complete(&mut layers)?;
            }
            let is_builtin = gpu == Some(spec) && files.is_empty();
            Ok(Config::merged(layers, changes, files, gpu, is_builtin)?)
        };
        load().map_err(ConfigError::of)
    }

    /// The GPUs that are built in, oldest first.
    pub fn builtin_names() -> Vec<&'static str> {
        builtin::GPUS.iter().map(|&(name, _)| name).collect()
    }

    /// Each built-in board overlay on its base, as `load` takes it.
    pub fn builtin_boards() -> Vec<String> {
        builtin::boards().map(|(base, name)| format!("{base}+{name}")).collect()
    }

    /// Each built-in proposal's name, and what it is.
    pub fn builtin_proposals() -> Vec<(&'static str, &'static str)> {
        let summary = |text: &'static str| text.lines().find_map(|line| line.strip_prefix("// ")).unwrap_or_default();
        builtin::PROPOSALS.iter().map(|&(name, text)| (name, summary(text))).collect()
    }

    /// The storage that its proposed features add to each SM.
    pub(crate) fn added_storage(&self) -> Vec<machine::AddedStorage> {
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

    /// What CUDA source is compiled for: 75 for compute capability 7.5.
    pub fn compute_capability(&self) -> u32 {
        self.machine.compute_capability
    }

    /// Every file that was read to make it, through `extends` and overlays too. Built-in configs are not files.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The path and value of each field that differs from the built-in GPU that it rests on, or of every field if it
    /// rests on none, sorted by path. `name` and `checked_against` are left out, as they change nothing.
    ///
    /// ```
    /// let config = gpusim::Config::load_with("sm_20", &["sms=14", "l1.ways=4", "l2.bytes=1M"])?;
    /// assert_eq!(config.changes(), [("l2.bytes".into(), "1048576".into()), ("sms".into(), "14".into())]);
    /// # Ok::<(), gpusim::ConfigError>(())
    /// ```
    pub fn changes(&self) -> Vec<(String, String)> {
        if self.is_builtin {
            return Vec::new();
        }
        let base = self.gpu.map(|gpu| Figures::of(&lineage::builtin(gpu))).unwrap_or_default();
        Figures::of(&self.machine).changes_from(&base)
    }

    /// Every field by its path, such as `l1.ways`, with its value as RON. `name` and `checked_against` are left out.
    ///
    /// ```
    /// assert_eq!(gpusim::Config::load("sm_20")?.fields()["sms"], "15");
    /// # Ok::<(), gpusim::ConfigError>(())
    /// ```
    pub fn fields(&self) -> BTreeMap<String, String> {
        Figures::of(&self.machine).into_map()
    }

    /// The same config with each `path.to.field=value` applied in order. No file is read again.
    ///
    /// ```
    /// let config = gpusim::Config::load("sm_20")?.changed(&["sms=14"])?;
    /// assert_eq!(config.changes(), [("sms".into(), "14".into())]);
    /// # Ok::<(), gpusim::ConfigError>(())
    /// ```
    pub fn changed(&self, changes: &[impl AsRef<str>]) -> Result<Config, ConfigError> {
        let text = ron_options().to_string(self.machine()).expect("a config holds only what RON can write");
        let layers = vec![layer::read_file(self.name(), text).map_err(ConfigError)?];
        let changed = Config::merged(layers, changes, self.files.clone(), self.gpu, self.is_builtin);
        changed.map(|changed| changed.with_compiler(self.compiler)).map_err(ConfigError)
    }

    /// The same GPU, whose kernels are compiled by this compiler or refused. It is no field of a config file.
    ///
    /// With `None`, the default, the environment's `GPUSIM_COMPILER` decides. Failing that it is ptxas, where that and
    /// nvdisasm are found and can do all that is asked, and otherwise the built-in compiler.
    #[must_use]
    pub fn with_compiler(self, compiler: impl Into<Option<Backend>>) -> Config {
        Config { compiler: compiler.into(), ..self }
    }

    /// The compiler that it insists on, if any.
    pub fn compiler(&self) -> Option<Backend> {
        self.compiler
    }

    /// So many of its SMs, with as large a share of the memory side's rates.
    pub(crate) fn part(&self, sms: u32) -> Config {
        let machine = self.machine.part(sms, f64::from(sms) / f64::from(self.machine.sms));
        Config { machine: machine.into(), ..self.clone() }
    }

    /// The paths of the fields that differ from the newest built-in GPU that is no newer than it.
    pub(crate) fn differences_from_its_generation(&self) -> Vec<String> {
        let changes = (!self.is_builtin)
            .then(|| Figures::of(&self.machine).changes_from(&lineage::generation(self.compute_capability())));
        changes.into_iter().flatten().map(|(path, _)| path).collect()
    }

    /// `is_builtin` says whether the layers, without the changes, are a built-in GPU's alone.
    fn merged(
        mut layers: Vec<layer::Node>,
        changes: &[impl AsRef<str>],
        files: Vec<PathBuf>,
        gpu: Option<&'static str>,
        is_builtin: bool,
    ) -> Result<Config, Diagnostic> {
        for change in changes {
            layers.push(layer::read_change(change.as_ref())?);
        }
        let is_builtin = is_builtin && changes.is_empty();
        let machine = lineage::with_earned_claim(merge::merge(layers)?, gpu.filter(|_| is_builtin));
        Ok(Config { machine: machine.into(), files, gpu, is_builtin, compiler: None })
    }

    /// What its predictions have been compared with. A config with any figure changed has been compared with nothing.
    pub fn checked_against(&self) -> crate::report::CheckedAgainst {
        self.machine.checked_against.reported()
    }

    /// Every field, as a file that loads again. It claims to be checked against nothing, since it is there to be edited.
    pub fn to_ron(&self) -> String {
        let style = ron::ser::PrettyConfig::new().new_line("\n").depth_limit(2).compact_arrays(true);
        let unchecked = machine::Config { checked_against: machine::Evidence::Nothing, ..self.machine().clone() };
        ron_options().to_string_pretty(&unchecked, style).expect("a config holds only what RON can write") + "\n"
    }

    pub(crate) fn shared_machine(&self) -> Arc<machine::Config> {
        self.machine.clone()
    }

    pub(crate) fn machine(&self) -> &machine::Config {
        &self.machine
    }
}

/// Why a config could not be loaded. It prints with the file, line and column where there are any.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ConfigError(Diagnostic);

impl ConfigError {
    fn of(problem: Problem) -> Self {
        ConfigError(match problem {
            Problem::InSource(diagnostic) => diagnostic,
            other => Code::Config.error(other),
        })
    }

    /// The error as data: its code and its place.
    pub fn diagnostic(&self) -> &Diagnostic {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error(transparent)]
    InSource(#[from] Diagnostic),
    #[error("there is no file or built-in config named `{name}`; {advice}")]
    NotFound { name: String, advice: String },
    #[error("`{name}` is an overlay; use `{base}+{name}`")]
    BareOverlay { name: &'static str, base: &'static str },
    #[error(
        "`{name}` is a whole GPU, so it cannot be laid over `{base}`; use it alone, or write an overlay with only the \
         fields that differ and no `extends`"
    )]
    GpuAsOverlay { name: String, base: String },
    #[error("cannot read {path}: {cause}")]
    Unreadable { path: String, cause: std::io::Error },
    #[error("{path} is larger than the limit of {} KB for a config", resolve::MAX_FILE_BYTES >> 10)]
    TooLarge { path: String },
    #[error("a config may be built from at most {} files", resolve::MAX_FILES)]
    TooManyFiles,
    #[error("these configs extend one another in a circle: {}", .0.join(" -> "))]
    Cycle(Vec<String>),
}
