//! What a caller may ask of the compiler.

use gpusim_compiler as compile;

use crate::signature::{full_name, source_name};
use crate::workload::{AssumedSpace, Placement};
use crate::{Home, Space};

/// How to compile a kernel: start with the default and add to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[must_use]
pub struct CompileOptions {
    pub(crate) max_registers: Option<u32>,
    pub(crate) placements: Vec<Placement>,
    pub(crate) assumed_spaces: Vec<AssumedSpace>,
}

impl CompileOptions {
    /// Caps the registers of a thread.
    pub fn max_registers(self, cap: impl Into<Option<u32>>) -> Self {
        CompileOptions { max_registers: cap.into(), ..self }
    }

    /// Moves a variable, or keeps a PTX register such as `%f3` in a register or in local memory.
    pub fn place(mut self, name: &str, home: Home) -> Self {
        self.placements.push(Placement(name.into(), home));
        self
    }

    /// The same for a placement that was parsed from text.
    pub fn with_placement(mut self, placement: Placement) -> Self {
        self.placements.push(placement);
        self
    }

    /// Says which space the generic or global access on a line of the PTX points to.
    pub fn assume_space(mut self, ptx_line: u32, space: Space) -> Self {
        self.assumed_spaces.push(AssumedSpace(ptx_line, space));
        self
    }

    /// The cap on a thread's registers, if there is one.
    pub fn register_cap(&self) -> Option<u32> {
        self.max_registers
    }

    pub(crate) fn for_machine(&self) -> compile::CompileOptions {
        let CompileOptions { max_registers, placements, assumed_spaces } = self.clone();
        let placements = placements.into_iter().map(|Placement(name, home)| (name, home)).collect();
        let assumed_spaces = assumed_spaces.into_iter().map(|AssumedSpace(line, space)| (line, space)).collect();
        let demangler = compile::Demangler { full: full_name, short: source_name };
        compile::CompileOptions { max_registers, placements, assumed_spaces, demangler }
    }
}
