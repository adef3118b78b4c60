//! Finding each side's module and plan.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use crate::Ptx;
use crate::workload::{LaunchSettings, PlannedLaunch, Workload, is_launch_file};
use gpusim_engine::options::RunOptions;

use super::side::Side;
use crate::cuda::{self, CudaOptions};
use crate::guess::{self, Guess};
use crate::shell::failure::Failure;

/// What one side is to run.
pub struct Job {
    pub ptx: Ptx,
    /// The file that it came from, beside which its source files may be.
    pub module: PathBuf,
    pub plan: Workload,
    /// Its launch file or guess, for the reader.
    pub origin: Option<String>,
    /// Its guess faults, and is to run past the faulting accesses.
    pub keeps_going: bool,
}

/// A side's module and flags, before anything is guessed.
struct Given<'a> {
    side: &'a Side,
    ptx: Ptx,
    module: PathBuf,
    flags: LaunchSettings,
    file: Option<(PathBuf, Workload)>,
}

/// Modules by their file, their flags and, for CUDA C++, the architecture.
type Modules = HashMap<(PathBuf, CudaOptions, Option<u32>), Ptx>;

pub fn jobs(sides: &[Side], input: Option<&Path>, options: &RunOptions) -> Result<Vec<Job>, Failure> {
    let mut modules = HashMap::new();
    let read = |side| Given::read(side, input, &mut modules).map_err(|failure| side.blame(failure));
    let all = sides.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let guess = shared_guess(&all, options)?;
    all.iter().map(|given| given.job(guess.as_ref(), options).map_err(|failure| given.side.blame(failure))).collect()
}

impl<'a> Given<'a> {
    fn read(side: &'a Side, common: Option<&Path>, modules: &mut Modules) -> Result<Self, Failure> {
        let mut flags = side.launch.clone();
        crate::shell::input::refuse_sweep_files(
            side.input.as_deref().into_iter().chain(common).chain(flags.launch.as_deref()),
        )?;
        let module;
        (module, flags) = match (side.input.as_deref(), common) {
            (Some(own), Some(file)) if is_launch_file(file) && !is_launch_file(own) => {
                flags.launch = flags.launch.or_else(|| flags.args.is_empty().then(|| file.into()));
                (own.into(), flags)
            }
            // The common file still names the module for a side with other arguments.
            (None, Some(file)) if is_launch_file(file) && side.has_own_arguments => {
                (LaunchSettings::default().for_input(file)?.0, flags)
            }
            (Some(input), _) | (None, Some(input)) => flags.for_input(input)?,
            (None, None) => match flags.launch.take() {
                Some(file) => flags.for_launch_file(&file)?,
                None => {
                    return Err(Failure::BadInput("there is no module to run; name its file, or use --suite".into()));
                }
            },
        };
        let architecture = cuda::is_source(&module).then(|| cuda::architecture(&side.config));
        let mut compiling = side.cuda.for_launch(&flags, &module);
        if let Some(common) = common.filter(|_| architecture.is_some() && !module.with_extension("ron").exists()) {
            compiling = compiling.for_kernels(flags.kernel_names(common));
        }
        // Standard input can be read only once.
        let ptx = match modules.entry((module.clone(), compiling.clone(), architecture)) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => entry.insert(crate::shell::read_ptx(&module, &compiling, &side.config)?).clone(),
        };
        let mut file = flags.workload_from_file(&ptx, crate::input::ptx_file(&module))?;
        if file.is_none() && side.input.is_some() {
            file = flags.workload_from_file(&ptx, common.and_then(crate::input::ptx_file))?;
        }
        let file = file.map(|plan| (plan.launch_file().unwrap_or("".as_ref()).into(), plan));
        Ok(Given { side, ptx, module, flags, file })
    }

    fn can_share_a_guess_with(&self, other: &Given) -> bool {
        let (a, b) = (&self.flags, &other.flags);
        other.file.is_none() && (a.grid, a.block, &a.args) == (b.grid, b.block, &b.args)
    }

    fn job(&self, guess: Option<&Guess>, options: &RunOptions) -> Result<Job, Failure> {
        let (mut plan, origin, keeps_going) = match (&self.file, guess) {
            (Some((path, plan)), _) => (plan.clone(), Some(format!("the launch file is {}", path.display())), false),
            (None, None) => (self.flags.workload(&self.ptx)?, None, false),
            (None, Some(guess)) => {
                let LaunchSettings { grid, block, shared, args, .. } = guess.settings.clone();
                let flags =
                    LaunchSettings { grid, block, args, shared: self.flags.shared.or(shared), ..self.flags.clone() };
                // This kernel may need shared memory that the guessed one does not. If it cannot run, its column says so.
                let more = guess::complete(
                    &flags,
                    &self.side.config,
                    &self.ptx,
                    &crate::RunOptions { keep_going: options.keep_going, ..Default::default() },
                    guess::GuessSize::Quick,
                )
                .ok()
                .flatten();
                let flags = more.map_or(flags, |more| more.settings);
                let mut plan = flags.workload(&self.ptx)?;
                plan.guess = Some(work_of(guess, &flags));
                plan.warnings.extend(guess.warning.clone());
                (plan, Some(guess::note(&work_of(guess, &flags).to_string())), guess.keeps_going)
            }
        };
        plan.warnings.extend(guess::mismatches(&plan));
        Ok(Job { ptx: self.ptx.clone(), module: self.module.clone(), plan, origin, keeps_going })
    }
}

/// The guess with the grid, block, shared memory and arguments of `flags`, and nothing that is one side's own.
fn work_of(guess: &Guess, flags: &LaunchSettings) -> Guess {
    let LaunchSettings { grid, block, shared, args, .. } = flags.clone();
    let flags = LaunchSettings { grid, block, shared, args, ..LaunchSettings::default() };
    Guess {
        settings: flags,
        parts: guess.parts.clone(),
        keeps_going: guess.keeps_going,
        warning: guess.warning.clone(),
    }
}

/// One guess for all sides, made on the first that can run it. `None` if there is nothing to guess.
fn shared_guess(all: &[Given], options: &RunOptions) -> Result<Option<Guess>, Failure> {
    let mut first_failure = None;
    for given in all.iter().filter(|given| given.file.is_none()) {
        match guess::complete(
            &given.flags,
            &given.side.config,
            &given.ptx,
            &crate::RunOptions { keep_going: options.keep_going, ..Default::default() },
            guess::GuessSize::Quick,
        ) {
            Ok(None) => {}
            Ok(Some(guess)) => {
                if let Some(other) = all.iter().find(|other| !given.can_share_a_guess_with(other)) {
                    return Err(unshared(given, &guess, other));
                }
                let shared = guess.settings.shared.filter(|_| given.flags.shared.is_none());
                return Ok(Some(work_of(&guess, &LaunchSettings { shared, ..guess.settings.clone() })));
            }
            // With a whole launch, the side gets to fail in its own column.
            Err(_) if given.flags.workload(&given.ptx).is_ok() => {}
            Err(failure) => first_failure = first_failure.or(Some(given.side.blame(failure))),
        }
    }
    first_failure.map_or(Ok(None), Err)
}

fn unshared(given: &Given, guess: &Guess, other: &Given) -> Failure {
    let source = other.file.as_ref().map_or("flags of its own".into(), |(path, _)| path.display().to_string());
    Failure::BadInput(format!(
        "{} lacks {}, and a guess would not match the launch that {} takes from {source}. Give the launch for every \
         side before the first --config:\n  gpusim compare K.ptx --grid N --block N --arg ARG --config A --config B\n  \
         gpusim compare K.ptx --launch FILE --config A --config B",
        given.side.label, guess.parts, other.side.label
    ))
}

/// The parts of the work in which any plan differs from the first.
pub fn differences(jobs: &[Job]) -> Vec<&'static str> {
    type Same = fn(&PlannedLaunch, &PlannedLaunch) -> bool;
    let parts: [(&str, Same); 7] = [
        ("kernel", |a, b| a.kernel.name() == b.kernel.name()),
        ("grid", |a, b| a.shape.grid == b.shape.grid),
        ("block", |a, b| a.shape.block == b.shape.block),
        ("dynamic shared memory", |a, b| a.shape.dynamic_shared_bytes == b.shape.dynamic_shared_bytes),
        ("block memory", |a, b| a.shape.dynamic_block_bytes == b.shape.dynamic_block_bytes),
        ("dynamic local memory", |a, b| a.shape.dynamic_local_bytes == b.shape.dynamic_local_bytes),
        ("arguments", |a, b| a.arguments == b.arguments),
    ];
    let first = &jobs[0].plan;
    let differ = |is_same: &dyn Fn(&Workload) -> bool| !jobs.iter().all(|job| is_same(&job.plan));
    let in_launches = parts.into_iter().filter(|(_, same)| {
        differ(&|plan| plan.launches.iter().zip(&first.launches).all(|(launch, other)| same(launch, other)))
    });
    let mut names: Vec<_> = in_launches.map(|(name, _)| name).collect();
    let has_same_inputs = |plan: &Workload| {
        plan.buffers.iter().map(|buffer| &buffer.array).eq(first.buffers.iter().map(|buffer| &buffer.array))
            && plan.assignments == first.assignments
    };
    names.extend(differ(&has_same_inputs).then_some("buffers"));
    names.extend(differ(&|plan| plan.launches.len() == first.launches.len()).then_some("number of launches"));
    names
}
