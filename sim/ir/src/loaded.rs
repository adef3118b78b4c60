//! A module whose variables have their places in device memory.

use crate::{Module, VariableId};

#[derive(Debug)]
pub struct LoadedModule {
    pub ir: Module,
    /// By variable; `None` outside global and constant memory.
    pub addresses: Vec<Option<u64>>,
    /// The machine keeps texture bindings in one table, and this module's start here.
    pub first_texture: u32,
}

impl LoadedModule {
    pub fn ir(&self) -> &Module {
        &self.ir
    }

    /// The address and size of a global or constant variable.
    pub fn variable(&self, name: &str) -> Option<(u64, u64)> {
        let mut placed = self.ir.variables.iter().zip(&self.addresses);
        placed.find_map(|(variable, address)| Some((address.filter(|_| variable.name == name)?, variable.bytes)))
    }

    pub fn address(&self, variable: VariableId) -> Option<u64> {
        self.addresses[variable.index()]
    }
}
