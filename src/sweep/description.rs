//! What to sweep, from flags and from a sweep file.

use std::path::{Path, PathBuf};

use crate::diagnostic::Code;
use crate::ron_file::read_ron;
use crate::workload::{LaunchSettings, is_launch_file};
use serde::{Deserialize, Deserializer, de};

use crate::cuda::CudaOptions;
use crate::shell::failure::Failure;

const VERSION: u32 = 1;
/// Among overlays, the config as it is.
pub const NO_OVERLAY: &str = "none";

#[derive(clap::Args)]
pub struct DescriptionFlags {
    /// Launch files (.ron), or PTX or .cu files with a launch file beside them or a launch in flags
    #[arg(value_name = "LAUNCH", required_unless_present_any = ["file", "launch"])]
    inputs: Vec<String>,
    /// A sweep file, to whose lists the flags add
    #[arg(long, short, value_name = "FILE", help_heading = "Points")]
    pub file: Option<PathBuf>,
    /// A GPU to try: a built-in name or a RON file [default: sm_90]
    #[arg(long = "config", short, value_name = "NAME", help_heading = "Points")]
    configs: Vec<String>,
    /// An overlay to try on every config; `none` tries the config as it is
    #[arg(long = "overlay", value_name = "NAME", help_heading = "Points")]
    overlays: Vec<String>,
    /// Values to try for a field, or for several fields together
    #[arg(long, value_name = "FIELD=VALUES", help_heading = "Points")]
    vary: Vec<String>,
    /// Change one field of every config
    #[arg(long = "set", value_name = "PATH.TO.FIELD=VALUE", help_heading = "Points")]
    sets: Vec<String>,
    #[command(flatten)]
    launch: LaunchSettings,
    #[command(flatten)]
    cuda: CudaOptions,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename = "Sweep")]
struct File {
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
    let lists_something = |file: File| {
        [file.launches, file.configs, file.overlays, file.vary, file.set].iter().any(|list| !list.is_empty())
    };
    is_launch_file(path) && path.is_file() && read_ron::<File>(path, Code::Sweep).is_ok_and(lists_something)
}

pub struct Description {
    pub launches: Vec<Named>,
    pub configs: Vec<Named>,
    pub overlays: Vec<Named>,
    /// Each axis, after the place that its errors name.
    pub vary: Vec<(String, String)>,
    pub sets: Vec<String>,
    pub launch_flags: LaunchSettings,
    pub cuda_flags: CudaOptions,
}

/// A launch, config or overlay.
pub struct Named {
    /// As it was written, which is how the table shows it.
    pub label: String,
    /// The same from the working folder.
    pub source: String,
}

impl DescriptionFlags {
    pub fn read(&self) -> Result<Description, Failure> {
        if let Some(input) = self.inputs.iter().find(|input| is_sweep_file(input.as_ref())) {
            return Err(Failure::BadInput(format!("{input} is a sweep file, not a launch; put --file before it")));
        }
        let path = self.file.as_deref().unwrap_or(Path::new(""));
        let file: File = self.file.as_deref().map(|path| read_ron(path, Code::Sweep)).transpose()?.unwrap_or_default();
        let folder = path.parent().unwrap_or(Path::new(""));
        let both = |listed: Vec<String>, locate: fn(&Path, &str) -> String, flagged: &[String]| -> Vec<Named> {
            let listed = listed.into_iter().map(|label| Named { source: locate(folder, &label), label });
            listed.chain(flagged.iter().map(|label| Named::plain(label))).collect()
        };
        let mut launch_flags = self.launch.clone();
        let mut launches = both(file.launches, joined, &self.inputs);
        if launches.is_empty() {
            let nothing = || Failure::BadInput(format!("{} lists no `launches`", path.display()));
            launches.push(Named::plain(&launch_flags.launch.take().ok_or_else(nothing)?.to_string_lossy()));
        }
        let mut configs = both(file.configs, locate_config, &self.configs);
        if configs.is_empty() {
            configs.push(Named::plain("sm_90"));
        }
        let listed = file.vary.into_iter().map(|text| (format!("{}: vary", path.display()), text));
        Ok(Description {
            launches,
            configs,
            overlays: both(file.overlays, locate_config, &self.overlays),
            vary: listed.chain(self.vary.iter().map(|text| ("--vary".into(), text.clone()))).collect(),
            sets: [file.set, self.sets.clone()].concat(),
            launch_flags,
            cuda_flags: self.cuda.after(folder, file.compiler_flags, file.compile_commands),
        })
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
