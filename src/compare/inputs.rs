//! From users' files and settings to sides. Each file is read once, and one guess serves every side.

use std::collections::BTreeSet;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use super::Side;
use crate::cuda::{self, CudaOptions};
use crate::diagnostic::{Code, Setting};
use crate::guess::{self, Guess, GuessSize};
use crate::input::{lacks_launch, ptx_file, refuse_sweep_files};
use crate::workload::is_launch_file;
use crate::{Config, Error, LaunchSettings, Progress, Ptx, RunOptions, Workload};

/// A side as a user describes it, before any file is read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SideInput {
    /// Its name in the results.
    pub label: String,
    /// What it runs on.
    pub config: Config,
    /// Its own PTX, `.cu` or launch file, in the place of the common one.
    pub file: Option<PathBuf>,
    /// Its launch settings, with those that all sides share.
    pub settings: LaunchSettings,
    /// How its `.cu` file is compiled.
    pub cuda: CudaOptions,
    /// Its settings' arguments or launch file are its own, so a common launch file only names its module.
    pub has_own_arguments: bool,
    /// What sets it apart, as its user wrote it. It is only shown.
    pub variation: String,
}

impl SideInput {
    /// A side that differs from the others in its config alone.
    pub fn new(label: impl Into<String>, config: Config) -> Self {
        let (file, settings, cuda, has_own_arguments, variation) = Default::default();
        SideInput { label: label.into(), config, file, settings, cuda, has_own_arguments, variation }
    }

    /// The error as this side's.
    pub(super) fn blame(&self, error: Error) -> Error {
        error.diagnostic().within(&self.label).into()
    }
}

/// Finds each side's module and launch. `common` is the PTX, `.cu` or launch file of those that have none of their own.
///
/// What the settings leave out is guessed once, on the first side that can run the guess, and every side runs it.
pub fn read_sides(common: Option<&Path>, sides: &[SideInput], options: &RunOptions) -> Result<Vec<Side>, Error> {
    super::check_labels(sides.iter().map(|side| &side.label[..]))?;
    let mut modules = HashMap::new();
    let read = |side| Given::read(side, common, &mut modules, &options.progress).map_err(|error| side.blame(error));
    let all = sides.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let guess = shared_guess(&all, options);
    if guess.as_ref().map_or_else(|error| lacks_launch(Err(error)), Option::is_some) {
        let unlaunched = all.iter().filter(|given| given.from_file.is_none()).map(|given| &given.module);
        BTreeSet::from_iter(unlaunched)
            .iter()
            .for_each(|module| cuda::suggest_running_whole(module, &options.progress));
    }
    let guess = guess?;
    let side = |given: &Given| {
        let SideInput { label, config, variation, .. } = given.side.clone();
        let workload = given.workload(guess.as_ref(), options).map_err(|error| given.side.blame(error))?;
        Ok(Side { label, workload, config, variation })
    };
    all.iter().map(side).collect()
}

/// A side's module and settings, before anything is guessed.
struct Given<'a> {
    side: &'a SideInput,
    module: PathBuf,
    ptx: Ptx,
    settings: LaunchSettings,
    /// The workload of its launch file, if it has one.
    from_file: Option<Workload>,
}

/// Modules by their file, their options and, for CUDA C++, the architecture.
type Modules = HashMap<(PathBuf, CudaOptions, Option<u32>), Ptx>;

impl<'a> Given<'a> {
    fn read(
        side: &'a SideInput,
        common: Option<&Path>,
        modules: &mut Modules,
        progress: &Progress,
    ) -> Result<Self, Error> {
        refuse_sweep_files(side.file.as_deref().into_iter().chain(common).chain(side.settings.launch.as_deref()))?;
        let (module, settings) = module_and_settings(side, common)?;
        let architecture = cuda::is_source(&module).then(|| cuda::architecture(&side.config));
        let mut compiling = side.cuda.for_launch(&settings, &module);
        if let Some(common) = common.filter(|_| architecture.is_some() && !module.with_extension("ron").exists()) {
            compiling = compiling.for_kernels(settings.kernel_names(common));
        }
        // Standard input can be read only once.
        let ptx = match modules.entry((module.clone(), compiling.clone(), architecture)) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => entry.insert(Ptx::open(&module, &compiling, &side.config, progress)?).clone(),
        };
        let mut from_file = settings.workload_from_file(&ptx, ptx_file(&module))?;
        if from_file.is_none() && side.file.is_some() {
            from_file = settings.workload_from_file(&ptx, common.and_then(ptx_file))?;
        }
        Ok(Given { side, module, ptx, settings, from_file })
    }

    fn can_share_a_guess_with(&self, other: &Given) -> bool {
        let (a, b) = (&self.settings, &other.settings);
        other.from_file.is_none() && (a.grid, a.block, a.cluster, &a.args) == (b.grid, b.block, b.cluster, &b.args)
    }

    fn guess(&self, settings: &LaunchSettings, options: &RunOptions) -> Result<Option<Guess>, Error> {
        guess::complete(settings, &self.side.config, &self.ptx, options, GuessSize::Quick)
    }

    fn workload(&self, guess: Option<&Guess>, options: &RunOptions) -> Result<Workload, Error> {
        let mut workload = match (&self.from_file, guess) {
            (Some(workload), _) => workload.clone(),
            (None, None) => self.settings.workload(&self.ptx)?,
            (None, Some(guess)) => {
                let LaunchSettings { grid, block, shared, args, .. } = guess.settings.clone();
                let shared = self.settings.shared.or(shared);
                let settings = LaunchSettings { grid, block, args, shared, ..self.settings.clone() };
                // This kernel may need shared memory that the guessed one does not. If it cannot run, its result says so.
                let settings = self.guess(&settings, options).ok().flatten().map_or(settings, |more| more.settings);
                let mut workload = settings.workload(&self.ptx)?;
                workload.guess = Some(work_of(guess, &settings));
                workload.warnings.extend(guess.warning.clone());
                workload
            }
        };
        workload.warnings.extend(guess::mismatches(&workload));
        Ok(workload)
    }
}

fn module_and_settings(side: &SideInput, common: Option<&Path>) -> Result<(PathBuf, LaunchSettings), Error> {
    let mut settings = side.settings.clone();
    match (side.file.as_deref(), common) {
        (Some(own), Some(file)) if is_launch_file(file) && !is_launch_file(own) => {
            settings.launch = settings.launch.or_else(|| settings.args.is_empty().then(|| file.into()));
            Ok((own.into(), settings))
        }
        // The common file still names the module for a side with other arguments.
        (None, Some(file)) if is_launch_file(file) && side.has_own_arguments => {
            Ok((LaunchSettings::default().for_input(file)?.0, settings))
        }
        (Some(input), _) | (None, Some(input)) => settings.for_input(input),
        (None, None) => match settings.launch.take() {
            Some(file) => settings.for_launch_file(&file),
            None => {
                let problem = Code::MissingSetting.error("there is no module to run");
                Err(problem.hint(Setting::Suite, "name its file, or use {}").into())
            }
        },
    }
}

/// The guess with the grid, block, shared memory and arguments of `settings`, and nothing that is one side's own.
fn work_of(guess: &Guess, settings: &LaunchSettings) -> Guess {
    let LaunchSettings { grid, block, shared, args, .. } = settings.clone();
    Guess { settings: LaunchSettings { grid, block, shared, args, ..LaunchSettings::default() }, ..guess.clone() }
}

/// One guess for all sides, made on the first that can run it. `None` if there is nothing to guess.
fn shared_guess(all: &[Given], options: &RunOptions) -> Result<Option<Guess>, Error> {
    let mut first_error = None;
    for given in all.iter().filter(|given| given.from_file.is_none()) {
        match given.guess(&given.settings, options) {
            Ok(None) => {}
            Ok(Some(guess)) => {
                if let Some(other) = all.iter().find(|other| !given.can_share_a_guess_with(other)) {
                    return Err(unshared(given, &guess, other));
                }
                let shared = guess.settings.shared.filter(|_| given.settings.shared.is_none());
                return Ok(Some(work_of(&guess, &LaunchSettings { shared, ..guess.settings.clone() })));
            }
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            // With a whole launch, the side gets to fail in its own result.
            Err(_) if given.settings.workload(&given.ptx).is_ok() => {}
            Err(error) => first_error = first_error.or(Some(given.side.blame(error))),
        }
    }
    first_error.map_or(Ok(None), Err)
}

fn unshared(given: &Given, guess: &Guess, other: &Given) -> Error {
    let file = other.from_file.as_ref().and_then(Workload::launch_file);
    let source = file.map_or("settings of its own".into(), |path| path.display().to_string());
    let problem = Code::MissingSetting.error(format!(
        "{} lacks {}, and a guess would not match the launch that {} takes from {source}",
        given.side.label, guess.parts, other.side.label
    ));
    problem.hint(Setting::Config, "give the launch for every side, before the first {}").into()
}
