//! What to run: modules, a memory image, a sequence of launches, and what they should leave behind.
//!
//! A [`Workload`] knows nothing of the device that will run it. It comes from a launch file or a guess
//! ([`Workload::read`], [`Input`](crate::Input)), from arguments written as text ([`LaunchSettings`]), or from a
//! program's own data:
//!
//! ```
//! use gpusim::workload::{Array, Element};
//! use gpusim::{Config, LaunchShape, Ptx, RunOptions, Workload};
//!
//! # fn main() -> Result<(), gpusim::Error> {
//! let mut workload = Workload::new(Ptx::read("examples/saxpy.ptx")?);
//! let x = workload.add_buffer("x", Array::from_bytes(Element::F32, &[1024], 1.5f32.to_le_bytes().repeat(1024))?)?;
//! let y = workload.add_buffer("y", "zeros:f32:1024".parse()?)?;
//! let shape = LaunchShape::new([4, 1, 1], [256, 1, 1]);
//! workload.add_launch("saxpy", shape, [1024.into(), 2f32.into(), x.into(), y.into()])?;
//!
//! let run = gpusim::run(&workload, &Config::load("sm_90")?, &RunOptions::default())?;
//! assert_eq!(run.contents(y), 3f32.to_le_bytes().repeat(1024));
//! # Ok(())
//! # }
//! ```

mod argument;
mod array;
mod backend;
mod building;
mod capture;
mod description;
mod dimensions;
mod element;
mod expectation;
mod file;
mod fp8;
mod indices;
mod npy;
mod placement;
mod saving;
mod schema;
mod selection;
mod settings;
mod setup;
mod table;
pub(crate) mod tensor_map;
mod texture;
mod value;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

pub use self::array::Array;
pub(crate) use self::array::Contents;
pub use self::backend::{Backend, Bindings};
pub(crate) use self::capture::{Declared, declared_types};
pub(crate) use self::description::Descriptions;
pub use self::dimensions::{Dimensions, parse_bytes, parse_carveout, parse_count};
pub use self::element::Element;
pub(crate) use self::element::Number;
pub(crate) use self::expectation::Expectation;
pub use self::expectation::MatchRule;
pub use self::file::is_launch_file;
pub use self::placement::{AssumedSpace, Placement};
pub(crate) use self::saving::Store;
pub use self::selection::Selection;
pub use self::settings::LaunchSettings;
pub use self::setup::{Movable, Reserves};
pub(crate) use self::setup::{Resumption, Setup};
pub use self::texture::PlannedTexture;
pub(crate) use self::value::Target;
pub use self::value::Value;
use crate::diagnostic::{Code, Diagnostic};
use crate::guess::Guess;
use crate::{CompileOptions, Error, LaunchShape, Ptx, Signature};

/// Modules, the buffers that their kernels work on, and a sequence of launches.
#[derive(Clone, Debug)]
pub struct Workload {
    pub(crate) modules: Vec<Ptx>,
    pub(crate) buffers: Vec<PlannedBuffer>,
    /// Values to write at the start of module variables and tables, once every buffer has its address.
    pub(crate) assignments: Vec<(BufferId, Value)>,
    pub(crate) textures: Vec<PlannedTexture>,
    pub(crate) setup: Setup,
    /// Where it starts, if that is not on a new device. It then has one module and no buffers.
    pub(crate) resumes: Option<Resumption>,
    pub(crate) launches: Vec<PlannedLaunch>,
    pub(crate) expectations: Vec<Expectation>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// Its placements may be meant for the kernels of other workloads.
    pub(crate) is_one_of_several: bool,
    /// Settings have changed the launch that its file's expectations were written for.
    pub(crate) is_reshaped: bool,
    pub(crate) guess: Option<Guess>,
    pub(crate) launch_file: Option<PathBuf>,
    match_rules: Vec<(BufferId, MatchRule)>,
    ids: BTreeMap<String, BufferId>,
}

/// One of a workload's buffers. It stands for the same buffer in the workload's clones, and for nothing in others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferId(pub(crate) usize);

/// A buffer of a workload.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedBuffer {
    /// What arguments and dumps call it.
    pub name: String,
    /// What reports and faults call it: its name, or that of the parameter that it was made for.
    pub label: String,
    /// Its type, shape and first contents.
    pub array: Array,
    /// Where it lies.
    pub location: Location,
}

/// Where a buffer lies in a device's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// Wherever the device allocates it.
    Anywhere,
    /// At this address, which other buffers' bytes may then hold. See [`Movable`].
    At(u64),
    /// At the start of the variable of its name, in the module of this index.
    Variable(usize),
}

/// A launch of a workload.
#[derive(Clone, Debug)]
pub struct PlannedLaunch {
    /// The grid, the block and the memory that is sized at launch.
    pub shape: LaunchShape,
    /// The register cap, placements and assumed spaces.
    pub compile: CompileOptions,
    /// Whether it is cooperative even if the kernel [does not show it](Ptx::needs_cooperative_launch).
    pub is_cooperative: bool,
    pub(crate) module: usize,
    pub(crate) kernel: Signature,
    /// One for each parameter.
    pub(crate) arguments: Vec<Value>,
    /// For each argument as it was written, the first buffer that it points to.
    pub(crate) argument_buffers: Vec<Option<BufferId>>,
}

impl PlannedBuffer {
    /// Whether it is a module's variable, which needs no allocation.
    pub fn is_variable(&self) -> bool {
        matches!(self.location, Location::Variable(_))
    }
}

impl PlannedLaunch {
    /// The kernel that it launches.
    pub fn kernel(&self) -> &Signature {
        &self.kernel
    }

    /// The index of the kernel's module in [`Workload::modules`].
    pub fn module(&self) -> usize {
        self.module
    }

    /// Whether it asks for something that no real GPU can do.
    pub fn needs_simulator(&self) -> bool {
        self.shape.dynamic_block_bytes > 0
            || self.shape.dynamic_local_bytes > 0
            || !self.compile.placements.is_empty()
            || !self.compile.assumed_spaces.is_empty()
    }
}

impl Workload {
    /// Its modules, of which there is at least one.
    pub fn modules(&self) -> &[Ptx] {
        &self.modules
    }

    /// The module that holds a launch's kernel.
    pub fn module_of(&self, launch: &PlannedLaunch) -> &Ptx {
        &self.modules[launch.module]
    }

    /// Its buffers, in the order in which they are allocated.
    pub fn buffers(&self) -> impl ExactSizeIterator<Item = (BufferId, &PlannedBuffer)> {
        self.buffers.iter().enumerate().map(|(index, buffer)| (BufferId(index), buffer))
    }

    /// One of its buffers. An id from another workload may panic, as an index past a slice's end does.
    pub fn buffer(&self, id: BufferId) -> &PlannedBuffer {
        &self.buffers[id.0]
    }

    /// The buffer of this name.
    pub fn named(&self, name: &str) -> Option<BufferId> {
        self.ids.get(name).copied()
    }

    /// Its textures.
    pub fn textures(&self) -> &[PlannedTexture] {
        &self.textures
    }

    /// Which of its given addresses a device need not keep.
    pub fn movable(&self) -> Movable {
        self.setup.movable
    }

    /// Its launches, in the order in which they run.
    pub fn launches(&self) -> &[PlannedLaunch] {
        &self.launches
    }

    /// The same, to change their shapes or how they are compiled.
    pub fn launches_mut(&mut self) -> &mut [PlannedLaunch] {
        &mut self.launches
    }

    /// Likely mistakes that do not stop it from running. Each of its reports carries them too.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// What was guessed of its launch, if anything was.
    pub fn guess(&self) -> Option<&Guess> {
        self.guess.as_ref()
    }

    /// The launch file that it was read from.
    pub fn launch_file(&self) -> Option<&Path> {
        self.launch_file.as_deref()
    }

    /// Every file that it was read from, or will read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let modules = self.modules.iter().flat_map(Ptx::files).map(PathBuf::as_path);
        let buffers = self.buffers.iter().map(|buffer| &buffer.array);
        let arrays = buffers.chain(self.expectations.iter().map(|expectation| &expectation.values));
        modules.chain(self.launch_file()).chain(arrays.filter_map(Array::file))
    }

    /// The launch file's rule for comparing a buffer between two runs, if it has one.
    pub(crate) fn stated_match_rule(&self, id: BufferId) -> Option<MatchRule> {
        self.match_rules.iter().find(|(buffer, _)| *buffer == id).map(|&(_, rule)| rule)
    }

    /// How a buffer is compared with a real GPU's.
    pub fn match_rule(&self, id: BufferId) -> MatchRule {
        match self.stated_match_rule(id) {
            Some(rule) => rule,
            None if self.addresses_in(id).next().is_some() || self.setup.heap == Some(id) => MatchRule::Ignored,
            None if self.buffer(id).array.element.is_float() => MatchRule::FOR_FLOATS,
            None => MatchRule::Exact,
        }
    }

    /// How the buffers differ from what the launch file expects, given their contents after the last launch.
    pub fn unmet_expectations<'m>(&self, contents: impl Fn(BufferId) -> &'m [u8]) -> Result<Vec<Diagnostic>, Error> {
        let mut differences = Vec::new();
        for expectation in &self.expectations {
            let difference =
                expectation.difference(&self.buffer(expectation.buffer).name, contents(expectation.buffer));
            differences.extend(difference?.map(|how| Code::OutputsDiffer.error(how)));
        }
        Ok(differences)
    }

    /// The bytes of a buffer that were given addresses or handles.
    pub(crate) fn addresses_in(&self, id: BufferId) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.assignments.iter().filter(move |(to, _)| *to == id).flat_map(|(_, value)| value.pointer_places())
    }
}

/// A value that is malformed or out of range. The caller, which knows where the value was written, adds the place.
fn invalid(message: impl fmt::Display) -> Diagnostic {
    Code::InvalidValue.error(message)
}
