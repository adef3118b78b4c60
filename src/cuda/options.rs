//! What a user can say of compiling CUDA C++.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::workload::LaunchSettings;

/// How to compile CUDA C++. These rank above the flags of the source's project. Relative paths start from the current
/// folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CudaOptions {
    /// Folders to search for headers.
    pub include_folders: Vec<PathBuf>,
    /// Macros to define, each as `NAME` or `NAME=VALUE`.
    pub definitions: Vec<String>,
    /// Flags as nvcc takes them, one word each, such as `--use_fast_math`. They are translated for clang.
    pub compiler_flags: Vec<String>,
    /// The `compile_commands.json` to take the project's flags from, its folder, or `none`. The default is the nearest
    /// one above the source, or in a `build` folder there.
    pub compile_commands: Option<PathBuf>,
    /// A folder, and flags whose paths start from that folder, as a sweep file gives them. They come before
    /// `compiler_flags`.
    pub earlier_flags: Option<(PathBuf, Vec<String>)>,
    /// The kernels that will be asked for. Those that are instances of templates, such as `scale<float>`, are
    /// instantiated.
    pub kernels: Vec<String>,
}

impl CudaOptions {
    /// Whether any of them would mean nothing for a PTX file.
    pub(crate) fn are_given(&self) -> bool {
        CudaOptions { kernels: Vec::new(), ..self.clone() } != CudaOptions::default()
    }

    /// With the flags and the database that a file in `folder` lists. The options' own rank higher.
    pub(crate) fn after(&self, folder: &Path, flags: Vec<String>, database: Option<String>) -> Self {
        let database = database.map(|path| if path == super::database::NONE { path.into() } else { folder.join(path) });
        CudaOptions {
            earlier_flags: (!flags.is_empty()).then(|| (folder.into(), flags)),
            compile_commands: self.compile_commands.clone().or(database),
            ..self.clone()
        }
    }

    /// With more [`kernels`](Self::kernels).
    pub fn for_kernels(&self, names: impl IntoIterator<Item = String>) -> Self {
        let mut options = self.clone();
        options.kernels.extend(names);
        options.kernels.sort();
        options.kernels.dedup();
        options
    }

    /// For the kernels that the settings name, or else the launch file that goes with `module`.
    pub fn for_launch(&self, launch: &LaunchSettings, module: &Path) -> Self {
        self.for_kernels(if super::is_source(module) { launch.kernel_names(module) } else { Vec::new() })
    }
}
