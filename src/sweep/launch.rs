//! A launch to sweep: its workload, read once, with a digest of all that it holds.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::Sweep;
use super::description::Named;
use crate::cuda::{self, CudaOptions};
use crate::diagnostic::{Code, Diagnostic, Setting};
use crate::workload::{Contents, PlannedLaunch};
use crate::{Config, Error, LaunchSettings, Progress, Ptx, Workload, guess};

/// Where a launch's workload comes from.
pub enum LaunchOrigin {
    File(Box<LaunchInput>),
    Given(Box<Workload>),
}

/// A launch whose module has been found, but not yet read.
pub struct LaunchInput {
    input: PathBuf,
    module: PathBuf,
    settings: LaunchSettings,
    cuda: CudaOptions,
}

impl LaunchOrigin {
    /// `settings` are those of the sweep's first point.
    pub fn find_all(sweep: &Sweep, settings: &LaunchSettings) -> Result<Vec<Self>, Error> {
        let cuda = sweep.cuda_options();
        let find = |(Named { label, source }, workload): &(Named, Option<Workload>)| match workload.clone() {
            Some(mut workload) => {
                refuse_another_launch(label, settings)?;
                workload.launches.iter_mut().for_each(|launch| settings.apply_to(launch));
                Ok(LaunchOrigin::Given(Box::new(workload)))
            }
            None => LaunchInput::find(source.as_ref(), settings, &cuda).map(Box::new).map(LaunchOrigin::File),
        };
        let mut all = sweep.launches.iter().map(find).collect::<Result<Vec<_>, Error>>()?;
        // PTX refuses a compiler's options, but may stand beside a file that takes them.
        if all.iter().any(LaunchOrigin::is_cuda) {
            for origin in all.iter_mut().filter(|origin| !origin.is_cuda()) {
                if let LaunchOrigin::File(file) = origin {
                    file.cuda = CudaOptions::default();
                }
            }
        }
        Ok(all)
    }

    fn is_cuda(&self) -> bool {
        matches!(self, LaunchOrigin::File(file) if cuda::is_source(&file.module))
    }

    /// Configs for which this is equal get the same workload.
    pub fn architecture(&self, config: &Config) -> Option<u32> {
        self.is_cuda().then(|| cuda::architecture(config))
    }
}

/// A workload has its kernels and arguments already, so settings that give others could only be ignored.
fn refuse_another_launch(label: &str, settings: &LaunchSettings) -> Result<(), Diagnostic> {
    let given = [
        (Setting::Kernel, settings.kernel.is_some()),
        (Setting::Arg, !settings.args.is_empty()),
        (Setting::Launch, settings.launch.is_some()),
    ];
    given.into_iter().find(|&(_, is_given)| is_given).map_or(Ok(()), |(setting, _)| {
        let problem = format!("the workload `{label}` has its own kernels and arguments");
        Err(Code::ConflictingSettings.error(problem).hint(setting, "{} goes with a file"))
    })
}

impl LaunchInput {
    fn find(input: &Path, settings: &LaunchSettings, cuda: &CudaOptions) -> Result<Self, Error> {
        let (module, settings) = settings.for_input(input)?;
        if crate::input::ptx_file(&module).is_none() {
            let advice = "which no shard or resumed sweep could read again; save the PTX to a file";
            return Err(Code::WrongKindOfFile.error(format!("`-` is the standard input, {advice}")).into());
        }
        Ok(LaunchInput { input: input.into(), cuda: cuda.for_launch(&settings, &module), module, settings })
    }

    fn workload(&self, config: &Config, progress: &Progress) -> Result<Workload, Error> {
        let ptx = self.read_repeatably(config, progress)?;
        let explain = |error: Error| {
            if crate::input::lacks_launch(Err(&error)) {
                cuda::suggest_running_whole(&self.module, progress);
            }
            let mut problem = error.diagnostic().within(self.input.display());
            problem.message += "\na sweep guesses nothing, but `gpusim run` prints a guess";
            problem
        };
        let mut workload = match self.settings.workload_from_file(&ptx, Some(&self.module))? {
            Some(workload) => workload,
            None => self.settings.workload(&ptx).map_err(explain)?,
        };
        // Every point has sizes of its own, and outputs that they change are no surprise.
        workload.is_reshaped = false;
        Ok(workload)
    }

    /// PTX that differs at each compilation, as by `__TIME__`, would get keys that no other process could find.
    fn read_repeatably(&self, config: &Config, progress: &Progress) -> Result<Ptx, Error> {
        let read = || Ptx::open(&self.module, &self.cuda, config, progress);
        let ptx = read()?;
        if cuda::is_source(&self.module) && read()?.text() != ptx.text() {
            let problem = format!(
                "{} gave other PTX when compiled again, so its points could not be resumed or shared out; compile it \
                 once, as with `nvcc -ptx`, and sweep the PTX file",
                self.module.display()
            );
            return Err(Code::Sweep.error(problem).into());
        }
        Ok(ptx)
    }
}

pub struct SweptLaunch {
    pub workload: Workload,
    /// Of all but the workload's launches, which each point changes.
    pub digest: u128,
    /// Every point reads these again.
    files: Vec<(PathBuf, Stamp)>,
}

/// A file's size, and when it was written.
type Stamp = (u64, SystemTime);

impl SweptLaunch {
    pub fn load(origin: &LaunchOrigin, config: &Config, progress: &Progress) -> Result<Self, Error> {
        let workload = match origin {
            LaunchOrigin::File(file) => file.workload(config, progress)?,
            LaunchOrigin::Given(workload) => Workload::clone(workload),
        };
        let (mut bare, mut files, mut contents) = (workload.clone(), Vec::new(), Vec::new());
        bare.launches.clear();
        bare.modules.clear();
        bare.launch_file = None;
        let buffers = bare.buffers.iter_mut().map(|buffer| &mut buffer.array);
        let expected = bare.expectations.iter_mut().map(|expected| &mut expected.values);
        for (index, array) in buffers.chain(expected).enumerate() {
            if let Contents::File(file) = &array.contents {
                let unreadable = |error| Error::read(&file.path, error);
                files.push((file.path.clone(), stamp(&file.path).map_err(unreadable)?));
                contents.push((index, digest_file(&file.path).map_err(unreadable)?));
                // What a file holds matters, and where it lies does not.
                array.contents = Contents::Untouched;
            }
        }
        let modules = Vec::from_iter(workload.modules.iter().map(|ptx| (Vec::from_iter(ptx.units()), ptx.compiler())));
        Ok(SweptLaunch { digest: digest(&(modules, bare, contents)), workload, files })
    }

    /// The workload's launches as a point's settings change them. They have their placements already.
    pub fn launches(&self, settings: &LaunchSettings) -> Vec<PlannedLaunch> {
        let sizes = LaunchSettings { place: Vec::new(), assume_space: Vec::new(), ..settings.clone() };
        let mut launches = self.workload.launches.clone();
        launches.iter_mut().for_each(|launch| sizes.apply_to(launch));
        launches
    }

    /// The whole workload of a point.
    pub fn workload_for(&self, settings: &LaunchSettings) -> Workload {
        let mut workload = self.workload.clone();
        workload.launches = self.launches(settings);
        workload.warnings.extend(guess::mismatches(&workload));
        workload
    }

    /// A result from a file's new contents must not be stored under the digest of its old ones.
    pub fn check_files_are_unchanged(&self) -> Result<(), Error> {
        match self.files.iter().find(|(path, before)| stamp(path).ok().as_ref() != Some(before)) {
            Some((path, _)) => Err(Code::Sweep.error(format!("{} changed while the sweep ran", path.display())).into()),
            None => Ok(()),
        }
    }
}

fn stamp(path: &Path) -> io::Result<Stamp> {
    let metadata = path.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}

/// `Debug` leaves no field out, not even one that is added later. It may differ between builds, which only costs a new simulation.
pub fn digest(value: &impl std::fmt::Debug) -> u128 {
    xxh3_128(format!("{value:?}").as_bytes())
}

fn digest_file(path: &Path) -> io::Result<u128> {
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 20, File::open(path)?), Xxh3::new());
    while let part @ [_, ..] = reader.fill_buf()? {
        hasher.update(part);
        let bytes = part.len();
        reader.consume(bytes);
    }
    Ok(hasher.digest128())
}
