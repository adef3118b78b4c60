//! From a user's file and settings to a workload: by a launch file, by the settings alone, or by a guess.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::cuda::{self, CudaOptions};
use crate::diagnostic::{Code, Setting};
use crate::guess::{self, GuessSize};
use crate::workload::is_launch_file;
use crate::{Config, Error, LaunchSettings, Progress, Ptx, RunOptions, Signature, Workload, sweep, trace};

/// A module that has been read or compiled, and what the user said of its launch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// The module's file, or `-` for the standard input.
    pub path: PathBuf,
    /// The module.
    pub ptx: Ptx,
    /// The settings. If the user's file was a launch file, they name it.
    pub settings: LaunchSettings,
}

impl Workload {
    /// The workload of a PTX file, a `.cu` file or a launch file, with every default. What no launch file describes is
    /// guessed. [`Input`] takes settings too.
    pub fn read(file: impl AsRef<Path>, config: &Config) -> Result<Workload, Error> {
        let options = RunOptions::default();
        let input = Input::read(file, &LaunchSettings::default(), &CudaOptions::default(), config, &options.progress)?;
        input.workload(config, &options, GuessSize::Quick)
    }
}

impl Input {
    /// Reads a PTX file, a `.cu` file, `-` for the standard input, or a launch file (`.ron`) that names its module.
    /// CUDA C++ is compiled for the config's chip.
    pub fn read(
        file: impl AsRef<Path>,
        settings: &LaunchSettings,
        cuda: &CudaOptions,
        config: &Config,
        progress: &Progress,
    ) -> Result<Input, Error> {
        refuse_sweep_files([file.as_ref()].into_iter().chain(settings.launch.as_deref()))?;
        Input::read_module(settings.for_input(file.as_ref())?, cuda, config, progress)
    }

    /// The same for a launch file of any name.
    pub fn read_launch_file(
        file: impl AsRef<Path>,
        settings: &LaunchSettings,
        cuda: &CudaOptions,
        config: &Config,
        progress: &Progress,
    ) -> Result<Input, Error> {
        refuse_sweep_files([file.as_ref()])?;
        Input::read_module(settings.for_launch_file(file.as_ref())?, cuda, config, progress)
    }

    fn read_module(
        (path, settings): (PathBuf, LaunchSettings),
        cuda: &CudaOptions,
        config: &Config,
        progress: &Progress,
    ) -> Result<Input, Error> {
        let ptx = Ptx::open(&path, &cuda.for_launch(&settings, &path), config, progress)?;
        Ok(Input { path, ptx, settings })
    }

    /// The workload of the launch file, or of the settings, or of a guess at what the settings leave out. A guess
    /// tries launches on the config, within the options' limits.
    pub fn workload(&self, config: &Config, options: &RunOptions, size: GuessSize) -> Result<Workload, Error> {
        let workload = self.workload_with(&self.settings, config, options, size);
        if lacks_launch(workload.as_ref()) {
            cuda::suggest_running_whole(&self.path, &options.progress);
        }
        workload
    }

    /// A workload for each kernel of the module, under the kernel's name. One that cannot be made stops no other.
    ///
    /// A launch file of several launches serves no one kernel, so it comes first and whole, and stands for the kernels
    /// that it launches.
    pub fn workload_of_each_kernel(&self, config: &Config, options: &RunOptions) -> Result<Vec<KernelWorkload>, Error> {
        if let Some(file) = &self.settings.launch {
            let problem = Code::WrongKindOfFile.error(format!("{} is a launch file", file.display()));
            return Err(problem.hint(Setting::All, "{} takes a module").into());
        }
        cuda::check_has_every_kernel(&self.path, &self.ptx)?;
        let kernels = match self.ptx.kernels() {
            [] => std::slice::from_ref(self.ptx.kernel(None)?),
            all => all,
        };
        let of_kernel =
            |kernel: &Signature| LaunchSettings { kernel: Some(kernel.name().into()), ..self.settings.clone() };
        let make = |name: String, settings: &LaunchSettings| KernelWorkload {
            name,
            workload: self.workload_with(settings, config, options, GuessSize::Quick),
        };
        let uses_file = |settings: &LaunchSettings| {
            !matches!(settings.workload_from_file(&self.ptx, ptx_file(&self.path)), Ok(None))
        };
        let has_sequence = !self.settings.reshapes()
            && uses_file(&self.settings)
            && !kernels.iter().any(|kernel| uses_file(&of_kernel(kernel)));

        let mut all = Vec::from_iter(has_sequence.then(|| make("the launch file".into(), &self.settings)));
        let launches = all.iter().flat_map(|made| &made.workload).flat_map(Workload::launches);
        let launched: HashSet<String> = launches.map(|launch| launch.kernel.name().into()).collect();
        let others = kernels.iter().filter(|kernel| !launched.contains(kernel.name()));
        all.extend(others.map(|kernel| make(kernel.demangled_name(), &of_kernel(kernel))));
        if all.iter().any(|made| lacks_launch(made.workload.as_ref())) {
            cuda::suggest_running_whole(&self.path, &options.progress);
        }
        options.progress.check().map(|()| all)
    }

    /// Every file that was read for the module.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let module = ptx_file(&self.path).unwrap_or(Path::new("/dev/stdin"));
        self.ptx.files().iter().map(PathBuf::as_path).chain([module])
    }

    fn workload_with(
        &self,
        settings: &LaunchSettings,
        config: &Config,
        options: &RunOptions,
        size: GuessSize,
    ) -> Result<Workload, Error> {
        let mut workload = match settings.workload_from_file(&self.ptx, ptx_file(&self.path))? {
            Some(workload) => workload,
            None => match guess::complete(settings, config, &self.ptx, options, size)? {
                Some(guess) => guess.workload(&self.ptx)?,
                None => settings.workload(&self.ptx)?,
            },
        };
        workload.warnings.extend(guess::mismatches(&workload));
        Ok(workload)
    }
}

/// One of the workloads that together launch every kernel of a module.
#[derive(Debug)]
#[non_exhaustive]
pub struct KernelWorkload {
    /// The kernel's demangled name, or `the launch file`.
    pub name: String,
    /// The workload, or why there is none.
    pub workload: Result<Workload, Error>,
}

impl Ptx {
    /// The module that a user's argument names: a PTX file, `-` for the standard input, or CUDA C++, which is
    /// compiled for the config's chip.
    pub fn open(path: &Path, cuda: &CudaOptions, config: &Config, progress: &Progress) -> Result<Ptx, Error> {
        let name = path.display();
        let problem = if is_launch_file(path) {
            format!("{name} is a launch file; give the PTX file that it is for")
        } else if trace::is_named_as_one(path) {
            format!("{name} is a trace; give it to `gpusim replay`")
        } else if cuda::is_source(path) {
            return cuda::compile(path, cuda, config, progress);
        } else if cuda.are_given() {
            format!("a compiler's flags, header folders and macros are for a .cu file, which {name} is not")
        } else {
            return ptx_file(path).map_or_else(|| Ptx::from_reader("<stdin>", std::io::stdin()), Ptx::read);
        };
        Err(Code::WrongKindOfFile.error(problem).into())
    }
}

/// Whether the launch was guessed, or could not be made from what the user said of it.
pub(crate) fn lacks_launch(outcome: Result<&Workload, &Error>) -> bool {
    match outcome {
        Ok(workload) => workload.guess().is_some(),
        Err(error) => {
            matches!(error.code(), Code::Guess | Code::AmbiguousKernel | Code::MissingSetting | Code::Arguments)
        }
    }
}

/// The file that a module's path names; `None` for `-`, the standard input.
pub(crate) fn ptx_file(path: &Path) -> Option<&Path> {
    Some(path).filter(|path| path.as_os_str() != "-")
}

pub(crate) fn refuse_sweep_files<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<(), Error> {
    paths.into_iter().find(|path| sweep::is_sweep_file(path)).map_or(Ok(()), |path| {
        let problem = Code::WrongKindOfFile.error(format!("{} is a sweep file", path.display()));
        Err(problem.hint(Setting::File, "give it to `gpusim sweep {}`").into())
    })
}
