//! Finding ptxas and nvdisasm, and running them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Refusal;

/// Below the folder of a Python's packages: those of CUDA 13, of CUDA 12, and Triton's.
const IN_PACKAGES: [&str; 3] = ["nvidia/cu*/bin", "nvidia/cuda_*/bin", "triton/backends/nvidia/bin"];

pub(crate) struct Tools {
    pub(super) ptxas: Tool,
    pub(super) nvdisasm: Tool,
}

pub(super) struct Tool {
    name: &'static str,
    path: PathBuf,
}

/// What a tool printed.
pub(super) struct Said {
    pub has_succeeded: bool,
    pub output: String,
    pub errors: String,
}

impl Tools {
    pub fn find() -> Result<Self, Refusal> {
        Tools::with(None)
    }

    /// With this ptxas, if one is given.
    pub fn with(ptxas: Option<&Path>) -> Result<Self, Refusal> {
        let given = ptxas.map(|path| Tool { name: "ptxas", path: path.into() });
        let ptxas = given.map_or_else(|| Tool::find("ptxas", None), Ok)?;
        Ok(Tools { nvdisasm: Tool::find("nvdisasm", ptxas.path.parent())?, ptxas })
    }

    /// That of ptxas, such as `13.0.88`.
    pub fn version(&self) -> Result<String, Refusal> {
        let said = self.ptxas.run(Path::new("."), ["--version"])?.output;
        let version = said.split_once(", V").and_then(|(_, rest)| rest.split_whitespace().next());
        version
            .map(String::from)
            .ok_or_else(|| Refusal::Tool(format!("{} does not give its version", self.ptxas.path.display())))
    }
}

impl Tool {
    /// The first in the preferred folder, on PATH, in a toolkit, or in a Python package.
    pub fn find(name: &'static str, preferred: Option<&Path>) -> Result<Self, Refusal> {
        let folders = preferred
            .map(Path::to_owned)
            .into_iter()
            .chain(folders_in("PATH"))
            .chain(toolkits())
            .chain(python_packages());
        let path =
            folders.filter_map(|folder| which::which(folder.join(name)).ok()).next().ok_or(Refusal::NoTool(name))?;
        Ok(Tool { name, path: std::path::absolute(&path).unwrap_or(path) })
    }

    /// It changes whenever the tool does.
    pub fn identity(&self) -> String {
        let stamp = self.path.metadata().ok().map(|found| (found.len(), found.modified().ok()));
        format!("{:?} {stamp:?}", self.path)
    }

    pub fn run(&self, folder: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Said, Refusal> {
        let outcome = Command::new(&self.path).args(arguments).current_dir(folder).stdin(Stdio::null()).output();
        let outcome =
            outcome.map_err(|error| Refusal::Tool(format!("{} does not start: {error}", self.path.display())))?;
        if outcome.status.code().is_none() {
            return Err(Refusal::Tool(format!("{} crashed, with {}", self.name, outcome.status)));
        }
        let [output, errors] =
            [outcome.stdout, outcome.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Said { has_succeeded: outcome.status.success(), output, errors })
    }

    /// With the first thing that it said was wrong.
    pub fn failure(&self, said: &Said) -> Refusal {
        let lines = || said.errors.lines().chain(said.output.lines());
        let line = lines().find(|line| line.contains("error") || line.contains("fatal")).or(lines().next_back());
        let words = line.map_or("it stopped with no message".into(), |line| {
            Vec::from_iter(line.split_whitespace().skip(1)).join(" ")
        });
        Refusal::Tool(format!("{} failed: {words:.300}", self.name))
    }
}

fn folders_in(variable: &str) -> Vec<PathBuf> {
    let folders = std::env::var_os(variable).map_or(Vec::new(), |list| std::env::split_paths(&list).collect());
    folders.into_iter().filter(|folder| folder.is_absolute()).collect()
}

fn toolkits() -> impl Iterator<Item = PathBuf> {
    let named = crate::cuda::named_toolkits().map(|toolkit| toolkit.join("bin"));
    let beside_nvcc =
        std::iter::once_with(|| Some(which::which("nvcc").ok()?.canonicalize().ok()?.parent()?.to_owned()));
    named.chain(beside_nvcc.flatten()).chain([PathBuf::from("/usr/local/cuda/bin")])
}

/// Python is not asked, as starting it takes longer than simulating a small kernel.
fn python_packages() -> impl Iterator<Item = PathBuf> {
    let escaped = |folder: &Path| glob::Pattern::escape(&folder.to_string_lossy());
    let patterns = std::iter::once_with(move || {
        let prefix_of = |program: &OsStr| Some(which::which(program).ok()?.parent()?.parent()?.to_owned());
        let of_python = ["python3", "python"].into_iter().find_map(|name| prefix_of(name.as_ref()));
        // The running program may be the Python of an environment that is not active.
        let own = std::env::args_os().next().and_then(|program| prefix_of(&program));
        let environments = own.into_iter().chain(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().flat_map(folders_in));
        let prefixes = environments.chain(dirs::home_dir().map(|home| home.join(".local"))).chain(of_python);
        // Debian's Python keeps packages under `local`, and pyenv's under `versions`.
        let below = [
            "lib/python3*/*-packages",
            "local/lib/python3*/*-packages",
            "versions/*/lib/python3*/*-packages",
            "Lib/site-packages",
        ];
        let installed = prefixes.flat_map(|prefix| below.map(|below| format!("{}/{below}", escaped(&prefix))));
        Vec::from_iter(folders_in("PYTHONPATH").iter().map(|folder| escaped(folder)).chain(installed))
    });
    let patterns = patterns.flatten().flat_map(|packages| IN_PACKAGES.map(|inside| format!("{packages}/{inside}")));
    patterns.filter_map(|pattern| glob::glob(&pattern).ok()).flatten().flatten()
}
