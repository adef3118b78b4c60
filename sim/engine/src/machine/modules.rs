//! Loads and unloads modules: their variables, the addresses of their functions, and their texture references.

use std::ops::Range;
use std::sync::Arc;

use gpusim_arch::config::Config;
use gpusim_ir::address_map::{CODE_START, FUNCTION_BYTES, WINDOW_BYTES};
use gpusim_ir::{LoadedModule, Module, ModuleAddresses, ModuleLayout, Region, Space, Variable};

use super::Machine;
use crate::exec::{MemoryError, Owner, Request};

/// Unmapped bytes after each global variable. A module may have thousands of those.
const VARIABLE_GAP: u64 = 1 << 10;
const GLOBAL_VARIABLE_ALIGN: u64 = 256;

impl Machine {
    /// Places and initialises the module's global and constant variables. A module that is refused leaves nothing behind.
    pub fn load(&mut self, module: Arc<Module>, layout: &ModuleLayout) -> Result<LoadedModule, MemoryError> {
        check_constants(&module, &self.config)?;
        let first_function = self.place_functions(&module, layout.first_function)?;
        let loaded = self.place_variables(module, first_function, layout).and_then(|loaded| {
            self.initialize(&loaded)?;
            Ok(loaded)
        });
        let loaded = loaded.or_else(|error| self.storage.free_all(Owner::Module(first_function)).and(Err(error)))?;
        let (references, Range { start, end }) = (&mut self.storage.texture_references, texture_range(&loaded));
        references.resize(references.len().max(end as usize), Default::default());
        for (reference, name) in references[start as usize..].iter_mut().zip(&loaded.ir().textures) {
            *reference = (name.clone(), 0);
        }
        self.modules.push(loaded.clone());
        Ok(loaded)
    }

    /// Frees the module's variables. Programs that were compiled from it must not be launched afterwards.
    pub fn unload(&mut self, module: &LoadedModule) -> Result<(), MemoryError> {
        self.modules.remove(self.place_of_module(module).ok_or(MemoryError::NotLoaded)?);
        self.storage.free_all(Owner::Module(module.addresses().first_function))
    }

    /// Whether the module, or the one that it is an edited copy of, is on this machine.
    pub fn is_loaded(&self, module: &LoadedModule) -> bool {
        self.place_of_module(module).is_some()
    }

    /// Returns whether the module is loaded and has a texture reference of that name.
    pub fn bind_texture(&mut self, module: &LoadedModule, name: &str, handle: u64) -> bool {
        let place =
            module.ir().textures.iter().position(|reference| reference == name).filter(|_| self.is_loaded(module));
        let first = module.addresses().first_texture as usize;
        place.map(|place| self.storage.texture_references[first + place].1 = handle).is_some()
    }

    /// The handle that is bound to each of a loaded module's texture references, or 0.
    pub fn bound_textures(&self, module: &LoadedModule) -> impl Iterator<Item = u64> {
        texture_range(module).map(|place| self.storage.texture_references[place as usize].1)
    }

    fn place_of_module(&self, module: &LoadedModule) -> Option<usize> {
        self.modules.iter().position(|own| Arc::ptr_eq(own.addresses(), module.addresses()))
    }

    fn place_functions(&self, module: &Module, wanted: Option<u64>) -> Result<u64, MemoryError> {
        let taken = self.modules.iter().map(|other| {
            let start = other.addresses().first_function;
            start..start + code_bytes(other.ir())
        });
        let is_code = |address: &u64| (CODE_START..CODE_START + WINDOW_BYTES).contains(address);
        let start = first_gap(wanted.filter(is_code).unwrap_or(CODE_START), taken, code_bytes(module));
        if let Some(address) = wanted.filter(|&wanted| wanted != start || !wanted.is_multiple_of(FUNCTION_BYTES)) {
            return Err(MemoryError::Misplaced { name: "the module's functions".into(), address });
        }
        if start + code_bytes(module) > CODE_START + WINDOW_BYTES {
            let (functions, limit) = (module.functions.len() as u64, WINDOW_BYTES / FUNCTION_BYTES);
            return Err(MemoryError::FunctionsFull { functions, limit });
        }
        Ok(start)
    }

    fn place_variables(
        &mut self,
        module: Arc<Module>,
        first_function: u64,
        layout: &ModuleLayout,
    ) -> Result<LoadedModule, MemoryError> {
        let mut place = |&Variable { ref name, space, bytes, align, .. }: &Variable| {
            if let Some(&address) = layout.variables.get(name) {
                let region = Region::new(name, address, bytes);
                return self.storage.place_variable(region, space, align, Owner::Module(first_function));
            }
            let (least_align, gap) =
                if space == Space::Global { (GLOBAL_VARIABLE_ALIGN, VARIABLE_GAP) } else { (1, 0) };
            let (owner, align) = (Owner::Module(first_function), least_align.max(align.into()));
            self.storage.allocate(Request { name, owner, space, bytes, align, gap })
        };
        let variables =
            module.variables.iter().map(|variable| variable.is_in_device_memory().then(|| place(variable)).transpose());
        let variables = variables.collect::<Result<_, _>>()?;
        let first_texture = first_gap(0, self.modules.iter().map(texture_range), module.textures.len() as u64) as u32;
        Ok(LoadedModule::new(module, ModuleAddresses { variables, first_function, first_texture }))
    }

    fn initialize(&mut self, loaded: &LoadedModule) -> Result<(), MemoryError> {
        for (variable, address) in loaded.ir().variables.iter().zip(&loaded.addresses().variables) {
            let &Some(address) = address else { continue };
            self.bytes_mut(address, variable.initial.len() as u64)?.copy_from_slice(&variable.initial);
            for relocation in &variable.relocations {
                let bytes = loaded.relocated(relocation);
                self.bytes_mut(address + relocation.offset, bytes.len() as u64)?.copy_from_slice(&bytes);
            }
        }
        Ok(())
    }
}

pub(super) fn check_constants(module: &Module, config: &Config) -> Result<(), MemoryError> {
    let (mut bytes, limit) = (0_u64, u64::from(config.limits.constant_bytes));
    for variable in module.variables.iter().filter(|variable| variable.space == Space::Const && !variable.is_extern) {
        bytes = bytes.saturating_add(variable.bytes);
        if bytes > limit {
            return Err(MemoryError::ConstantsFull { name: variable.name.clone(), limit });
        }
    }
    Ok(())
}

/// Never 0, as the address of a module's first function also marks the module's allocations.
fn code_bytes(module: &Module) -> u64 {
    FUNCTION_BYTES * module.functions.len().max(1) as u64
}

fn texture_range(module: &LoadedModule) -> Range<u64> {
    let start = u64::from(module.addresses().first_texture);
    start..start + module.ir().textures.len() as u64
}

/// The start of the lowest range of this length, from `start` on, that meets none of those taken.
fn first_gap(mut start: u64, taken: impl Iterator<Item = Range<u64>>, length: u64) -> u64 {
    let mut taken: Vec<_> = taken.filter(|range| !range.is_empty()).collect();
    taken.sort_unstable_by_key(|range| range.start);
    for range in taken {
        if start + length <= range.start {
            break;
        }
        start = range.end;
    }
    start
}
