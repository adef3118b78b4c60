//! A module whose variables and functions have their addresses on a device.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::address_map::{FUNCTION_BYTES, window_of};
use crate::{FunctionId, Module, Relocation, Symbol, VariableId};

/// What loading settled. One `Arc` of it stands for one load, so that a device can tell its own modules from others.
#[derive(Debug)]
pub struct ModuleAddresses {
    /// By variable; `None` outside global and constant memory.
    pub variables: Vec<Option<u64>>,
    /// What a pointer to the module's first function holds.
    pub first_function: u64,
    /// The machine keeps texture bindings in one table, and this module's start here.
    pub first_texture: u32,
}

/// Where a module is to lie. The device chooses what is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModuleLayout {
    /// The addresses of `.global` and `.const` variables, by their PTX names. A variable whose bytes lie in memory that
    /// the device already has, such as a mapping, uses that memory.
    pub variables: BTreeMap<String, u64>,
    /// What a pointer to the module's first function holds.
    pub first_function: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct LoadedModule {
    ir: Arc<Module>,
    addresses: Arc<ModuleAddresses>,
}

impl LoadedModule {
    pub fn new(ir: Arc<Module>, addresses: ModuleAddresses) -> Self {
        LoadedModule { ir, addresses: Arc::new(addresses) }
    }

    /// An edited copy of the module at the same addresses. `None` unless the copy has the same functions, textures and
    /// variables in global and constant memory, in the same order.
    pub fn with_ir(&self, edited: Arc<Module>) -> Option<Self> {
        let (old, new) = (&*self.ir, &*edited);
        let same_functions = old.functions.iter().map(|f| &f.name).eq(new.functions.iter().map(|f| &f.name));
        let same_variables = old.variables.len() == new.variables.len()
            && old.variables.iter().zip(&new.variables).all(|(old, new)| match old.is_in_device_memory() {
                true => {
                    new.is_in_device_memory() && (&old.name, old.space, old.bytes) == (&new.name, new.space, new.bytes)
                }
                false => !new.is_in_device_memory(),
            });
        (same_functions && same_variables && old.textures == new.textures)
            .then(|| LoadedModule { ir: edited, addresses: self.addresses.clone() })
    }

    pub fn ir(&self) -> &Module {
        &self.ir
    }

    pub fn shared_ir(&self) -> &Arc<Module> {
        &self.ir
    }

    pub fn addresses(&self) -> &Arc<ModuleAddresses> {
        &self.addresses
    }

    /// The address and size of a global or constant variable.
    pub fn variable(&self, name: &str) -> Option<(u64, u64)> {
        let mut placed = self.ir.variables.iter().zip(&self.addresses.variables);
        placed.find_map(|(variable, address)| Some((address.filter(|_| variable.name == name)?, variable.bytes)))
    }

    pub fn address(&self, variable: VariableId) -> Option<u64> {
        self.addresses.variables[variable.index()]
    }

    /// The bytes that a relocation puts in its variable.
    pub fn relocated(&self, relocation: &Relocation) -> Vec<u8> {
        let target = match relocation.target {
            Symbol::Function(id) => self.function_address(id),
            Symbol::Variable(id) => {
                self.address(id).map_or(0, |address| address + window_of(self.ir.variable(id).space))
            }
        };
        let bytes = target.wrapping_add_signed(relocation.addend).to_le_bytes();
        bytes[relocation.address_bytes.start.into()..relocation.address_bytes.end.into()].into()
    }

    /// What a pointer to the function holds.
    pub fn function_address(&self, function: FunctionId) -> u64 {
        self.addresses.first_function + FUNCTION_BYTES * u64::from(function.0)
    }
}
