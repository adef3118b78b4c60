//! What to sweep, from calls and from a sweep file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, de};

use crate::cuda::CudaOptions;
use crate::diagnostic::{Code, Place, Setting};
use crate::ron_file::read_ron;
use crate::workload::is_launch_file;
use crate::{Backend, Error, LaunchSettings, Workload};

const VERSION: u32 = 1;
/// Among overlays, the config as it is.
pub const NO_OVERLAY: &str = "none";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename = "Sweep")]
struct SweepFile {
    #[serde(rename = "version", deserialize_with = "known_version")]
    _version: (),
    #[serde(default)]
    launches: Vec<String>,
    #[serde(default)]
    configs: Vec<String>,
    #[serde(default)]
    overlays: Vec<String>,
    #[serde(default)]
    vary: Vec<String>,
    #[serde(default)]
    set: Vec<String>,
    #[serde(default)]
    compiler_flags: Vec<String>,
    compile_commands: Option<String>,
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(()),
        other => Err(de::Error::custom(format!("this gpusim reads sweep files of version {VERSION}, not {other}"))),
    }
}

/// A launch file with no launches reads as a sweep of nothing, and is not taken for one.
pub fn is_sweep_file(path: &Path) -> bool {
    let lists_something = |file: SweepFile| {
        [file.launches, file.configs, file.overlays, file.vary, file.set].iter().any(|list| !list.is_empty())
    };
    is_launch_file(path) && path.is_file() && read_ron::<SweepFile>(path, Code::Sweep).is_ok_and(lists_something)
}

/// What to sweep: every launch, on every config, with every overlay, at every value of each field that varies.
///
/// Start from the default or from a sweep file, and add to its lists. With no config, it runs on `sm_90`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Sweep {
    /// Each with its workload, unless that is in the file that it names.
    pub(super) launches: Vec<(Named, Option<Workload>)>,
    pub(super) configs: Vec<Named>,
    pub(super) overlays: Vec<Named>,
    /// Each axis, after the place that its errors name.
    pub(super) vary: Vec<(Place, String)>,
    pub(super) changes: Vec<String>,
    pub(super) settings: LaunchSettings,
    cuda: CudaOptions,
    pub(super) compiler: Option<Backend>,
    /// The sweep file, with its compiler's flags and its compilation database.
    file: Option<(PathBuf, Vec<String>, Option<String>)>,
}

/// A launch, config or overlay.
#[derive(Clone, Debug)]
pub struct Named {
    /// As it was written, which is how the table shows it.
    pub label: String,
    /// The same from the working folder.
    pub source: String,
}

impl Sweep {
    /// Reads a sweep file, whose paths are relative to its folder.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let (file, folder): (SweepFile, _) = (read_ron(path, Code::Sweep)?, path.parent().unwrap_or(Path::new("")));
        let located = |labels: Vec<String>, locate: fn(&Path, &str) -> String| {
            labels.into_iter().map(move |label| Named { source: locate(folder, &label), label })
        };
        Ok(Sweep {
            launches: located(file.launches, joined).map(|named| (named, None)).collect(),
            configs: located(file.configs, locate_config).collect(),
            overlays: located(file.overlays, locate_config).collect(),
            vary: file.vary.into_iter().map(|text| (Place::file(path), text)).collect(),
            changes: file.set,
            file: Some((path.into(), file.compiler_flags, file.compile_commands)),
            ..Sweep::default()
        })
    }

    /// Adds a launch file, or a PTX or `.cu` file whose launch is beside it or in the [settings](Sweep::settings).
    pub fn launch(mut self, file: &str) -> Self {
        self.launches.push((Named::plain(file), None));
        self
    }

    /// Adds a workload, under the name that the table gives it. The settings may change its sizes, but not its kernels
    /// or arguments.
    pub fn workload(mut self, label: &str, workload: Workload) -> Self {
        self.launches.push((Named::plain(label), Some(workload)));
        self
    }

    /// Adds a config, as [`Config::load`](crate::Config::load) takes it.
    pub fn config(mut self, name: &str) -> Self {
        self.configs.push(Named::plain(name));
        self
    }

    /// Adds an overlay to try on every config. `none` tries the config as it is.
    pub fn overlay(mut self, name: &str) -> Self {
        self.overlays.push(Named::plain(name));
        self
    }

    /// Adds values to try for a field of the config or the launch, such as `sms=4..16:4`, or for several together, such
    /// as `grid=64,32+block=128,256`.
    pub fn vary(mut self, values: &str) -> Self {
        self.vary.push((Place::setting(Setting::Vary, format!("{values:.100}")), values.into()));
        self
    }

    /// Changes one field of every config, as `path.to.field=value`.
    pub fn set(mut self, change: &str) -> Self {
        self.changes.push(change.into());
        self
    }

    /// What is said of every launch. If the sweep has no launch, their launch file is its one launch.
    pub fn settings(self, settings: LaunchSettings) -> Self {
        Sweep { settings, ..self }
    }

    /// How `.cu` files are compiled. These rank above a sweep file's flags.
    pub fn cuda(self, cuda: CudaOptions) -> Self {
        Sweep { cuda, ..self }
    }

    /// The compiler of every point. By default it is ptxas if that would compile them all.
    pub fn compiler(self, compiler: impl Into<Option<Backend>>) -> Self {
        Sweep { compiler: compiler.into(), ..self }
    }

    pub(super) fn file(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, ..)| path.as_path())
    }

    pub(super) fn cuda_options(&self) -> CudaOptions {
        let Some((path, flags, database)) = self.file.clone() else { return self.cuda.clone() };
        self.cuda.after(path.parent().unwrap_or(Path::new("")), flags, database)
    }

    /// With the default launch and config, where it has none.
    pub(super) fn completed(mut self) -> Result<Self, Error> {
        let mut files = self.launches.iter().filter(|(_, workload)| workload.is_none());
        if let Some((Named { label, .. }, _)) = files.find(|(named, _)| is_sweep_file(named.source.as_ref())) {
            let problem = Code::WrongKindOfFile.error(format!("{label} is a sweep file, not a launch"));
            return Err(problem.hint(Setting::File, "put {} before it").into());
        }
        if self.launches.is_empty() {
            let subject = self.file().map_or("the sweep".into(), |path| path.display().to_string());
            let nothing = || Code::Sweep.error(format!("{subject} lists no `launches`"));
            let file = self.settings.launch.take().ok_or_else(nothing)?;
            self = self.launch(&file.to_string_lossy());
        }
        Ok(if self.configs.is_empty() { self.config("sm_90") } else { self })
    }
}

impl Named {
    fn plain(name: &str) -> Self {
        Named { label: name.into(), source: name.into() }
    }
}

fn joined(folder: &Path, name: &str) -> String {
    folder.join(name).to_string_lossy().into()
}

/// Each part of `base+overlay` is a file in the folder, or else is left as it is.
fn locate_config(folder: &Path, spec: &str) -> String {
    let is_file = |name: &str| [name.into(), format!("{name}.ron")].iter().any(|name| folder.join(name).is_file());
    let locate = |name| if is_file(name) { joined(folder, name) } else { name.into() };
    if is_file(spec) { locate(spec) } else { spec.split('+').map(locate).collect::<Vec<_>>().join("+") }
}
