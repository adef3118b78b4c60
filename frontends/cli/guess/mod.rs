//! Guessing the parts of a launch that the flags leave out.
//!
//! `usage` reads from the `flow` of values what the parameters are for, and `shape` proposes blocks and grids. `search`
//! puts a `draft` on `trial`, and makes another `choice` for its parts until it does the kernel's work. A guess is
//! nothing but flags, so the same flags give the same run. `mismatch` holds the same reading against given arguments.

mod arrays;
mod choice;
mod draft;
mod flow;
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

use std::fmt;

use gpusim::plan::{Dimensions, LaunchFlags};
use gpusim::{Config, Ptx, Space};
use gpusim_engine::options::RunOptions;

use crate::failure::Failure;
pub use arrays::ArrayUse;
use choice::Choice;
use draft::{Draft, SCALES};
use flow::Flow;
pub use mismatch::mismatches;
use search::{Found, Search};
use shape::Geometry;
use trial::Trials;

/// A few seconds of simulation, for each of several remedies.
const LARGE_GUESS_INSTRUCTIONS: u64 = 3_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Quick,
    /// Several waves of blocks, if the kernel is light.
    Large,
}

pub struct Guess {
    /// Those that were given, and the rest.
    pub flags: LaunchFlags,
    /// What was guessed, in words.
    pub parts: String,
    /// The kernel faults, and is to run past its faulting accesses.
    pub keeps_going: bool,
    pub warning: Option<String>,
}

/// `None` if the flags leave nothing to guess.
pub fn complete(
    given: &LaunchFlags,
    config: &Config,
    ptx: &Ptx,
    options: &RunOptions,
    size: Size,
) -> Result<Option<Guess>, Failure> {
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

    let geometry = Geometry::of(ptx.ir(), &flow, kernel);
    let fields = if lacks_arguments { usage::fields(ptx.ir(), signature.id(), &flow) } else { Vec::new() };
    let given = &LaunchFlags { kernel: (ptx.kernels().len() > 1).then(|| signature.name().into()), ..given.clone() };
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
    let is_large = size == Size::Large && given.grid.is_none();
    let (scales, ceiling) = if is_large { (&SCALES[..], LARGE_GUESS_INSTRUCTIONS) } else { (&SCALES[1..], u64::MAX) };
    let trials = Trials { config, ptx, flow: &flow, options, ceiling, effort: 0 };
    let Found { draft, keeps_going, warning } =
        Search { trials, blocks, other_blocks, coverage, scales }.run(&start)?;
    Ok(Some(Guess { flags: draft.flags(), parts, keeps_going, warning }))
}

/// What a report says of the guessed flags that it rests on.
pub fn note(flags: &str) -> String {
    format!("the figures rest on a guessed launch: {flags}")
}

/// For given buffers: one position for each element of the longest, then of each shorter one, then ever fewer.
fn coverage(start: &Draft, ptx: &Ptx) -> Result<Option<Vec<u64>>, Failure> {
    let plan = start.flags().plan(ptx)?;
    let mut lengths: Vec<u64> = plan.buffers.iter().map(|buffer| buffer.array.elements().max(1)).collect();
    let Some(&longest) = lengths.iter().max() else { return Ok(None) };
    lengths.extend((0..=longest.ilog2()).map(|bits| 1 << bits));
    lengths.sort_by(|a, b| b.cmp(a));
    lengths.dedup();
    Ok(Some(lengths))
}

/// As a shell reads it.
impl fmt::Display for Guess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let LaunchFlags {
            kernel,
            grid,
            block,
            shared,
            args,
            max_registers,
            carveout,
            block_memory,
            local,
            place,
            assume_space,
            launch: _,
        } = &self.flags;
        let mut words = Vec::new();
        words.extend(kernel.iter().map(|name| format!("--kernel {}", quoted(name))));
        words.extend(grid.map(|grid| format!("--grid {grid}")));
        words.extend(block.map(|block| format!("--block {block}")));
        words.extend(shared.map(|bytes| format!("--shared {bytes}")));
        words.extend(max_registers.map(|cap| format!("--max-registers {cap}")));
        words.extend(carveout.map(|bytes| format!("--carveout {bytes}")));
        words.extend(block_memory.map(|bytes| format!("--block-memory {bytes}")));
        words.extend(local.map(|bytes| format!("--local {bytes}")));
        words.extend(place.iter().map(|place| format!("--place {}", quoted(&place.to_string()))));
        words.extend(assume_space.iter().map(|assumed| format!("--assume-space {assumed}")));
        words.extend(args.iter().map(|argument| format!("--arg {}", quoted(argument))));
        words.extend(self.keeps_going.then(|| "--keep-going".into()));
        f.write_str(&words.join(" "))
    }
}

pub fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "_-+.,:/@=".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
