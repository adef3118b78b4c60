//! A resolved launch plan: buffers with their contents, a sequence of launches, and what they should leave behind.
//!
//! Flags and launch files both become a [`Plan`], which knows nothing of the device that will run it.

mod argument;
mod array;
mod description;
mod element;
mod expectation;
mod file;
mod flags;
mod fp8;
mod indices;
mod kernel_names;
mod npy;
mod placement;
mod schema;
mod table;
mod texture;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use argument::{Target, Value};
pub use array::{Array, Contents, parse_count};
pub use description::Descriptions;
pub use element::{Element, Number};
pub use expectation::{Comparison, Expectation};
pub use file::read_ron;
pub use flags::{Dimensions, LaunchFlags, is_launch_file, parse_bytes, parse_carveout};
use gpusim_ir::Space;
pub use placement::{AssumedSpace, Place, compile_options};
pub use texture::PlannedTexture;

use crate::signature::demangle;
use crate::source::{SourceError, did_you_mean};
use crate::{CompileOptions, Ptx, Signature};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub buffers: Vec<PlannedBuffer>,
    /// Values to write at the start of module variables and tables, once every buffer has its address.
    pub assignments: Vec<(BufferId, Value)>,
    pub textures: Vec<PlannedTexture>,
    pub launches: Vec<PlannedLaunch>,
    pub expectations: Vec<Expectation>,
    /// Likely mistakes that do not stop the plan from running.
    pub warnings: Vec<String>,
    /// Its placements may be meant for the kernels of other plans.
    pub is_one_of_several: bool,
    /// Some part of its launch was guessed.
    pub is_guessed: bool,
    /// What it was read from.
    pub launch_file: Option<PathBuf>,
    comparisons: Vec<(BufferId, Comparison)>,
    ids: BTreeMap<String, BufferId>,
}

/// An index into [`Plan::buffers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferId(pub usize);

#[derive(Clone, Debug)]
pub struct PlannedBuffer {
    pub name: String,
    /// What reports and faults call it: its name, or that of the parameter that it was made for.
    pub label: String,
    pub array: Array,
    /// It is the start of the module variable of this name, and needs no allocation.
    pub is_variable: bool,
}

#[derive(Clone, Debug)]
pub struct PlannedLaunch {
    pub kernel: Signature,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u64,
    pub dynamic_block_bytes: u64,
    pub dynamic_local_bytes: u64,
    pub max_registers: Option<u32>,
    pub places: Vec<Place>,
    pub assumed_spaces: Vec<AssumedSpace>,
    pub carveout_bytes: Option<u32>,
    /// One for each parameter.
    pub arguments: Vec<Value>,
    /// For each argument as it was written, the first buffer that it points to.
    pub argument_buffers: Vec<Option<BufferId>>,
}

impl PlannedLaunch {
    pub fn compile_options(&self) -> CompileOptions {
        compile_options(self.max_registers, &self.places, &self.assumed_spaces)
    }

    /// Whether it asks for something that no real GPU can do.
    pub fn needs_simulator(&self) -> bool {
        self.dynamic_block_bytes > 0
            || self.dynamic_local_bytes > 0
            || !self.places.is_empty()
            || !self.assumed_spaces.is_empty()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Library(#[from] crate::Error),
}

impl From<SourceError> for PlanError {
    fn from(error: SourceError) -> Self {
        PlanError::Invalid(error.to_string())
    }
}

impl Plan {
    pub fn buffer(&self, id: BufferId) -> &PlannedBuffer {
        &self.buffers[id.0]
    }

    /// Every file that the plan was read from, or will read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let buffers = self.buffers.iter().map(|buffer| &buffer.array);
        let arrays = buffers.chain(self.expectations.iter().map(|expectation| &expectation.values));
        self.launch_file.as_deref().into_iter().chain(arrays.filter_map(Array::file))
    }

    /// The launch file's rule for comparing a buffer between two runs, if it has one.
    pub fn stated_comparison(&self, id: BufferId) -> Option<Comparison> {
        self.comparisons.iter().find(|(buffer, _)| *buffer == id).map(|&(_, comparison)| comparison)
    }

    /// How a buffer is compared with a real GPU's.
    pub fn comparison(&self, id: BufferId) -> Comparison {
        match self.stated_comparison(id) {
            Some(comparison) => comparison,
            None if self.addresses_in(id).next().is_some() => Comparison::Ignored,
            None if self.buffer(id).array.element.is_float() => Comparison::FOR_FLOATS,
            None => Comparison::Exact,
        }
    }

    /// The bytes of a buffer that were given addresses or handles.
    pub fn addresses_in(&self, id: BufferId) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.assignments.iter().filter(move |(to, _)| *to == id).flat_map(|(_, value)| value.pointer_places())
    }

    /// The buffer of this name.
    pub fn named(&self, name: &str) -> Option<BufferId> {
        self.ids.get(name).copied()
    }

    /// The buffer of this name or label, or else the module variable, which then joins the plan.
    pub fn find(&mut self, name: &str, ptx: &Ptx) -> Result<BufferId, String> {
        if let Some(&id) = self.ids.get(name) {
            return Ok(id);
        }
        if let Some(index) = self.buffers.iter().position(|buffer| buffer.label == name) {
            return Ok(BufferId(index));
        }
        self.variable(name, ptx).map_err(|_| {
            let names: Vec<&str> = self.buffers.iter().map(|buffer| buffer.name.as_str()).collect();
            let hint = match did_you_mean(name, names.iter().copied()) {
                Some(near) => format!("; did you mean `{near}`?"),
                None if names.is_empty() => String::new(),
                None if names.len() > 20 => format!("; the buffers are {} and more", names[..20].join(", ")),
                None => format!("; the buffers are {}", names.join(", ")),
            };
            format!("no buffer or module variable is called `{name}`{hint}")
        })
    }

    fn variable(&mut self, name: &str, ptx: &Ptx) -> Result<BufferId, String> {
        let variables = || ptx.ir().variables.iter().filter(|v| matches!(v.space, Space::Global | Space::Const));
        let exact = variables().find(|variable| variable.name == name);
        let Some(variable) = exact.or_else(|| variables().find(|variable| demangle(&variable.name) == name)) else {
            let near = did_you_mean(name, variables().map(|variable| variable.name.as_str()));
            let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            return Err(format!("the module has no global or constant variable called `{name}`{hint}"));
        };
        if let Some(&id) = self.ids.get(&variable.name).filter(|&&id| self.buffer(id).is_variable) {
            return Ok(id);
        }
        let element = Element::of(variable.element);
        let array = Array::new(element, vec![variable.bytes / element.bytes() as u64], Contents::Untouched);
        let id = self.add_buffer(&variable.name, array)?;
        self.buffers[id.0].is_variable = true;
        Ok(id)
    }

    fn add_buffer(&mut self, name: &str, array: Array) -> Result<BufferId, String> {
        let id = BufferId(self.buffers.len());
        if self.ids.insert(name.into(), id).is_some() {
            return Err(format!("two buffers are called `{name}`"));
        }
        self.buffers.push(PlannedBuffer { name: name.into(), label: name.into(), array, is_variable: false });
        Ok(id)
    }
}
