//! Guessing the parts of a launch that the settings leave out.
//!
//! `usage` reads from the `flow` of values what the parameters are for, and `shape` proposes blocks and grids. `search`
//! puts a `draft` on `trial`, and makes another `choice` for its parts until it does the kernel's work. A guess is
//! nothing but settings, so the same settings give the same run. `mismatch` holds the same reading against given
//! arguments.
//!
//! ```
//! use gpusim::guess::{GuessSize, complete};
//! use gpusim::{Config, LaunchSettings, Ptx, RunOptions};
//!
//! let (ptx, config) = (Ptx::read("examples/saxpy.ptx")?, Config::load("sm_90")?);
//! let guess = complete(&LaunchSettings::default(), &config, &ptx, &RunOptions::default(), GuessSize::Quick)?;
//! let workload = guess.expect("nothing was given").workload(&ptx)?;
//! assert_eq!(workload.buffers().len(), 2);
//! # Ok::<(), gpusim::Error>(())
//! ```

mod arrays;
mod choice;
mod draft;
mod fetch;
mod flow;
mod hopper;
mod meaning;
mod mismatch;
mod numbers;
mod pointers;
mod search;
mod shape;
mod strides;
mod trial;
mod usage;
mod versions;

use crate::diagnostic::{Code, Diagnostic, Setting, SettingValue};
use crate::workload::{Dimensions, LaunchSettings};
use crate::{Backend, Config, Ptx, Space};
use crate::{Error, RunOptions, Workload};

pub(crate) use arrays::ArrayUse;
use choice::Choice;
use draft::{Draft, SCALES};
use flow::Flow;
pub(crate) use mismatch::mismatches;
use search::{Found, Search};
use shape::Geometry;
use trial::Trials;

/// A few seconds of simulation, for each of several remedies.
const LARGE_GUESS_INSTRUCTIONS: u64 = 3_000_000;

/// How much work a guessed launch is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GuessSize {
    /// Enough to show how the kernel behaves, in about a second.
    Quick,
    /// Several waves of blocks, if the kernel is light.
    Large,
}

/// The parts of a launch that were guessed.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Guess {
    /// The settings that were given, and the rest.
    pub settings: LaunchSettings,
    /// What was guessed, in words.
    pub parts: String,
    /// The kernel faults, and is to run past its faulting accesses.
    pub keeps_going: bool,
    /// Why the guess may mislead.
    pub warning: Option<Diagnostic>,
}

impl Guess {
    /// How a report's note of a guess starts.
    pub(crate) const NOTE: &str = "the figures rest on a guessed launch:";

    /// The settings that give the same run with nothing guessed.
    pub fn given(&self) -> Vec<SettingValue> {
        let settings = LaunchSettings { launch: None, ..self.settings.clone() };
        settings.given().into_iter().chain(self.keeps_going.then(|| Setting::KeepGoing.into())).collect()
    }

    /// What a report says of the guess that it rests on.
    pub fn note(&self) -> Diagnostic {
        Code::Guess.note(Guess::NOTE).hint_all(self.given(), "{}")
    }

    /// The guessed launch, as a workload that knows that it was guessed.
    pub fn workload(self, ptx: &Ptx) -> Result<Workload, Error> {
        let mut workload = self.settings.workload(ptx)?;
        workload.warnings.extend(self.warning.clone());
        workload.guess = Some(self);
        Ok(workload)
    }
}

/// Guesses what the settings leave out, or returns `None` if they leave out nothing.
///
/// Candidate launches are tried with no timing. Of the options, they take the threads, the limit on instructions and the
/// progress handle, which shows each candidate while it runs and can cancel the search.
pub fn complete(
    given: &LaunchSettings,
    config: &Config,
    ptx: &Ptx,
    options: &RunOptions,
    size: GuessSize,
) -> Result<Option<Guess>, Error> {
    let signature = ptx.kernel(given.kernel.as_deref())?;
    let kernel = ptx.ir().function(signature.id());
    let block = given.block.or(kernel.bounds.required_block.map(Dimensions));
    let lacks_arguments = given.args.is_empty() && !kernel.parameters.is_empty();
    let is_shaped = given.grid.is_some() && block.is_some();
    if is_shaped && !lacks_arguments && given.shared.is_some() {
        return Ok(None);
    }
    let flow = Flow::of(ptx.ir(), signature.id());
    let lacks_shared = given.shared.is_none() && flow.is_sized_at_launch(ptx.ir(), Space::Shared);
    let lacking = [
        (given.grid.is_none(), "grid"),
        (block.is_none(), "block"),
        (lacks_shared, "shared memory"),
        (lacks_arguments, "arguments"),
    ];
    let parts = match &lacking.into_iter().filter_map(|(lacks, part)| lacks.then_some(part)).collect::<Vec<_>>()[..] {
        [] => return Ok(None),
        [only] => format!("the {only}"),
        [others @ .., last] => format!("the {} and {last}", others.join(", ")),
    };
    if ptx.cubin().is_some() {
        let problem = format!("{} is machine code, from which {parts} of a launch cannot be guessed", ptx.name());
        return Err(Code::Guess.error(problem).hint(Setting::Launch, "give them, or a launch file ({})").into());
    }
    if flow.copies_tensors && (lacks_arguments || given.grid.is_none()) {
        return Err(hopper::refusal_of_tensor_copies(signature, &parts).into());
    }
    // A guess is then the same on every machine, and its many trials start no tools.
    let config = &config.clone().with_compiler(Backend::Builtin);

    let cluster = given.cluster.map(|cluster| cluster.0).or(kernel.bounds.required_cluster);
    let geometry = Geometry::of(ptx.ir(), &flow, kernel, cluster.unwrap_or([1; 3]));
    let fields = if lacks_arguments { usage::fields(ptx.ir(), signature.id(), &flow) } else { Vec::new() };
    let given = &LaunchSettings { kernel: (ptx.kernels().len() > 1).then(|| signature.name().into()), ..given.clone() };
    let one = Dimensions([1; 3]);
    let start = Draft {
        given,
        geometry: &geometry,
        fields: &fields,
        step: 0,
        grid: one,
        block: one,
        small: 1,
        shared: lacks_shared.then_some(0),
        choices: vec![Choice::Usual; fields.len()],
        rooms: Vec::new(),
    };
    let (blocks, other_blocks) =
        block.map_or_else(|| (geometry.blocks(), geometry.other_blocks()), |block| (vec![block], Vec::new()));
    let coverage = if given.args.is_empty() { None } else { coverage(&start, ptx)? };
    let is_large = size == GuessSize::Large && given.grid.is_none();
    let (scales, ceiling) = if is_large { (&SCALES[..], LARGE_GUESS_INSTRUCTIONS) } else { (&SCALES[1..], u64::MAX) };
    let trials = Trials { config, ptx, flow: &flow, options, ceiling, effort: 0 };
    let Found { draft, keeps_going, warning } =
        Search { trials, blocks, other_blocks, coverage, scales }.run(&start)?;
    let warning = warning.or_else(|| hopper::warning_of_clusters(&flow).filter(|_| cluster.is_none()));
    Ok(Some(Guess { settings: draft.settings(), parts, keeps_going, warning }))
}

/// For given buffers: one position for each element of the longest, then of each shorter one, then ever fewer.
fn coverage(start: &Draft, ptx: &Ptx) -> Result<Option<Vec<u64>>, Error> {
    let workload = start.settings().workload(ptx)?;
    let mut lengths: Vec<u64> = workload.buffers.iter().map(|buffer| buffer.array.elements().max(1)).collect();
    let Some(&longest) = lengths.iter().max() else { return Ok(None) };
    lengths.extend((0..=longest.ilog2()).map(|bits| 1 << bits));
    lengths.sort_by(|a, b| b.cmp(a));
    lengths.dedup();
    Ok(Some(lengths))
}
