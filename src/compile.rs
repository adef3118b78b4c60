//! What a caller may ask of the compiler.

use gpusim_compiler as compile;

use crate::signature::source_name;
use crate::{Home, Space};

/// How to compile a kernel: start with the default and add to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct CompileOptions {
    max_registers: Option<u32>,
    placements: Vec<(String, Home)>,
    assumed_spaces: Vec<(u32, Space)>,
}

impl CompileOptions {
    /// Caps the registers of a thread.
    pub fn max_registers(self, cap: impl Into<Option<u32>>) -> Self {
        CompileOptions { max_registers: cap.into(), ..self }
    }

    /// Moves a variable, or keeps a PTX register such as `%f3` in a register or in local memory.
    pub fn place(mut self, name: &str, home: Home) -> Self {
        self.placements.push((name.into(), home));
        self
    }

    /// Says which space the generic or global access on a line of the PTX points to.
    pub fn assume_space(mut self, ptx_line: u32, space: Space) -> Self {
        self.assumed_spaces.push((ptx_line, space));
        self
    }

    pub(crate) fn for_machine(&self) -> compile::CompileOptions {
        let CompileOptions { max_registers, placements, assumed_spaces } = self.clone();
        compile::CompileOptions { max_registers, placements, assumed_spaces, short_name: source_name }
    }
}
