//! A launch to sweep: its module and plan, read once, with a digest of all that they hold.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::workload::{Contents, LaunchSettings, PlannedLaunch, Workload as Plan};
use crate::{Config, Ptx};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::cuda::{self, CudaOptions};
use crate::shell::failure::Failure;

/// A launch whose module has been found, but not yet read.
pub struct Source {
    input: PathBuf,
    module: PathBuf,
    launch: LaunchSettings,
    cuda: CudaOptions,
}

impl Source {
    pub fn find_all<'a>(
        inputs: impl Iterator<Item = &'a Path>,
        launch: &LaunchSettings,
        cuda: &CudaOptions,
    ) -> Result<Vec<Self>, Failure> {
        let find = |input: &Path| {
            let (module, launch) = launch.for_input(input)?;
            if crate::input::ptx_file(&module).is_none() {
                let advice = "which no shard or resumed sweep could read again; save the PTX to a file";
                return Err(Failure::BadInput(format!("`-` is the standard input, {advice}")));
            }
            Ok(Source { input: input.into(), cuda: cuda.for_launch(&launch, &module), module, launch })
        };
        let mut all = inputs.map(find).collect::<Result<Vec<_>, Failure>>()?;
        // PTX refuses -I and -D, but may stand beside a file that takes them.
        if all.iter().any(Source::is_cuda) {
            all.iter_mut().filter(|source| !source.is_cuda()).for_each(|source| source.cuda = CudaOptions::default());
        }
        Ok(all)
    }

    fn is_cuda(&self) -> bool {
        cuda::is_source(&self.module)
    }

    /// PTX that differs at each compilation, as by `__TIME__`, would get keys that no other process could find.
    fn read_repeatably(&self, config: &Config) -> Result<Ptx, Failure> {
        let read = || crate::shell::read_ptx(&self.module, &self.cuda, config);
        let ptx = read()?;
        if self.is_cuda() && read()?.text() != ptx.text() {
            return Err(Failure::BadInput(format!(
                "{} gave other PTX when compiled again, so its points could not be resumed or shared out; compile it \
                 once, as with `nvcc -ptx`, and sweep the PTX file",
                self.module.display()
            )));
        }
        Ok(ptx)
    }

    /// Configs for which this is equal get the same workload.
    pub fn architecture(&self, config: &Config) -> Option<u32> {
        self.is_cuda().then(|| cuda::architecture(config))
    }
}

pub struct Workload {
    pub module: PathBuf,
    pub ptx: Ptx,
    pub plan: Plan,
    /// Of all but the plan's launches, which each point changes.
    pub digest: u128,
    /// Every point reads these again.
    files: Vec<(PathBuf, Stamp)>,
}

/// A file's size, and when it was written.
type Stamp = (u64, SystemTime);

impl Workload {
    pub fn load(source: &Source, config: &Config) -> Result<Self, Failure> {
        let (Source { input, module, launch: flags, .. }, ptx) = (source, source.read_repeatably(config)?);
        let plan = match flags.workload_from_file(&ptx, Some(module))? {
            Some(plan) => plan,
            None => flags.workload(&ptx).map_err(|error| {
                let advice = "a sweep guesses nothing, but `gpusim run` prints a guess as flags";
                Failure::BadInput(format!("{}: {error}\n{advice}", input.display()))
            })?,
        };

        let (mut bare, mut files, mut contents) = (plan.clone(), Vec::new(), Vec::new());
        bare.launches.clear();
        bare.modules.clear();
        bare.launch_file = None;
        let buffers = bare.buffers.iter_mut().map(|buffer| &mut buffer.array);
        for (index, array) in
            buffers.chain(bare.expectations.iter_mut().map(|expected| &mut expected.values)).enumerate()
        {
            if let Contents::File(file) = &array.contents {
                let unreadable = |error| Failure::cannot("read", &file.path, error);
                files.push((file.path.clone(), stamp(&file.path).map_err(unreadable)?));
                contents.push((index, digest_file(&file.path).map_err(unreadable)?));
                // What a file holds matters, and where it lies does not.
                array.contents = Contents::Untouched;
            }
        }
        Ok(Workload {
            digest: digest(&(ptx.text(), ptx.compiler(), bare, contents)),
            module: module.clone(),
            ptx,
            plan,
            files,
        })
    }

    /// The plan's launches as a point's flags change them.
    pub fn launches(&self, flags: &LaunchSettings) -> Vec<PlannedLaunch> {
        let change = |launch: &PlannedLaunch| {
            let mut launch = launch.clone();
            LaunchSettings { place: Vec::new(), assume_space: Vec::new(), ..flags.clone() }.apply_to(&mut launch);
            launch
        };
        self.plan.launches.iter().map(change).collect()
    }

    /// A result from a file's new contents must not be stored under the digest of its old ones.
    pub fn check_files_are_unchanged(&self) -> Result<(), Failure> {
        match self.files.iter().find(|(path, before)| stamp(path).ok().as_ref() != Some(before)) {
            Some((path, _)) => Err(Failure::BadInput(format!("{} changed while the sweep ran", path.display()))),
            None => Ok(()),
        }
    }
}

fn stamp(path: &Path) -> io::Result<Stamp> {
    let metadata = path.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}

/// `Debug` leaves no field out, not even one that is added later. It may differ between builds, but so does every key.
pub fn digest(value: &impl std::fmt::Debug) -> u128 {
    xxh3_128(format!("{value:?}").as_bytes())
}

pub fn digest_file(path: &Path) -> io::Result<u128> {
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 20, File::open(path)?), Xxh3::new());
    while let part @ [_, ..] = reader.fill_buf()? {
        hasher.update(part);
        let bytes = part.len();
        reader.consume(bytes);
    }
    Ok(hasher.digest128())
}
