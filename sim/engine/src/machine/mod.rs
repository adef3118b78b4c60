//! A device: memory and caches that last from one launch to the next.

mod functional;
mod journal;
mod launch_loop;
mod replay;
mod runaway;
mod sampling;
mod timed;
mod watchdog;
mod workers;

use self::launch_loop::Run;
pub use crate::exec::MemoryError;
use crate::exec::{BUFFER_ALIGN, Grid, Kernel, Storage, bind_pointer_arguments};
use crate::fault::Fault;
use crate::memory::MemorySide;
use crate::options::{RunOptions, WhatIf};
use crate::report::Report;
use crate::residence::Residence;
use crate::trace::TracedLaunch;
use gpusim_arch::LaunchShape;
use gpusim_arch::config::Config;
use gpusim_arch::rules::LimitError;
use gpusim_compiler::Program;
use gpusim_ir::LoadedModule;
use gpusim_ir::address_map::{function_address, window_of};
use gpusim_ir::semantics::texture::Texture;
use gpusim_ir::{Module, Space, Symbol, Variable};

/// Unmapped bytes after each buffer and each global variable. A module may have thousands of those.
const BUFFER_GAP: u64 = 1 << 20;
const VARIABLE_GAP: u64 = 1 << 10;
/// Short of 4 GB by more than any access's offset, so that no base address wraps round.
const NARROW_ADDRESS_LIMIT: u64 = (1 << 32) - (1 << 24);

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error(transparent)]
    Limit(#[from] LimitError),
    #[error(transparent)]
    Memory(#[from] MemoryError),
    #[error("the kernel takes arguments of {expected:?} bytes, and was given {given:?}")]
    Arguments { expected: Vec<u64>, given: Vec<u64> },
    #[error("a trace cannot hold a call stack that is in block memory")]
    Untraceable,
    #[error("{blocks} of the trace's blocks never end: their warps wait at barriers that the others do not reach")]
    Unfinished { blocks: u64 },
    #[error("{fault}")]
    Fault { fault: Box<Fault>, printed: String },
}

pub struct Machine {
    config: Config,
    storage: Storage,
    /// Made by the first timed launch.
    memory_side: Option<MemorySide>,
    launches: u32,
    /// Its address, or 0 until a launch needs it.
    grid_workspace: u64,
}

impl Machine {
    /// The config must be valid.
    pub fn new(config: Config) -> Self {
        Machine {
            storage: Storage::new(config.dram.capacity_bytes),
            config,
            memory_side: None,
            launches: 0,
            grid_workspace: 0,
        }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Zeroed. The name is for faults.
    pub fn allocate(&mut self, name: &str, bytes: u64) -> Result<u64, MemoryError> {
        let address = self.storage.allocate(name, Space::Global, bytes, BUFFER_ALIGN, BUFFER_GAP)?;
        // Addresses are never used twice, so they can run out before DRAM does.
        if self.config.instruction_set.narrow_addresses && address + bytes > NARROW_ADDRESS_LIMIT {
            self.storage.free(address)?;
            return Err(MemoryError::AddressesFull { name: name.into(), bytes });
        }
        Ok(address)
    }

    pub fn free(&mut self, address: u64) -> Result<(), MemoryError> {
        self.storage.free(address)
    }

    pub fn bytes(&self, address: u64, len: u64) -> Result<&[u8], MemoryError> {
        self.storage.bytes(address, len)
    }

    pub fn bytes_mut(&mut self, address: u64, len: u64) -> Result<&mut [u8], MemoryError> {
        self.storage.bytes_mut(address, len)
    }

    /// Places and initialises the module's global and constant variables.
    pub fn load(&mut self, module: Module) -> Result<LoadedModule, MemoryError> {
        let (mut constant_bytes, limit) = (0, u64::from(self.config.limits.constant_bytes));
        let mut place = |variable: &Variable| {
            let (name, align) = (&variable.name, u64::from(variable.align));
            match variable.space {
                _ if variable.is_extern => Ok(None),
                Space::Global => {
                    self.storage.allocate(name, Space::Global, variable.bytes, align.max(256), VARIABLE_GAP).map(Some)
                }
                Space::Const if constant_bytes + variable.bytes > limit => {
                    Err(MemoryError::ConstantsFull { name: name.clone(), limit })
                }
                Space::Const => {
                    constant_bytes += variable.bytes;
                    self.storage.allocate(name, Space::Const, variable.bytes, align, 0).map(Some)
                }
                _ => Ok(None),
            }
        };
        let addresses = module.variables.iter().map(&mut place).collect::<Result<Vec<_>, _>>()?;
        let loaded =
            LoadedModule { ir: module, addresses, first_texture: self.storage.texture_references.len() as u32 };
        self.storage.texture_references.extend(loaded.ir.textures.iter().map(|name| (name.clone(), 0)));
        for (variable, address) in loaded.ir.variables.iter().zip(&loaded.addresses) {
            if let &Some(address) = address {
                self.initialize(&loaded, variable, address)?;
            }
        }
        Ok(loaded)
    }

    fn initialize(&mut self, loaded: &LoadedModule, variable: &Variable, address: u64) -> Result<(), MemoryError> {
        self.bytes_mut(address, variable.initial.len() as u64)?.copy_from_slice(&variable.initial);
        for relocation in &variable.relocations {
            let target = match relocation.target {
                Symbol::Function(id) => function_address(id),
                Symbol::Variable(id) => {
                    loaded.address(id).map_or(0, |address| address + window_of(loaded.ir.variable(id).space))
                }
            };
            let bytes = target.wrapping_add_signed(relocation.addend).to_le_bytes();
            let bytes = &bytes[relocation.address_bytes.start.into()..relocation.address_bytes.end.into()];
            self.bytes_mut(address + relocation.offset, bytes.len() as u64)?.copy_from_slice(bytes);
        }
        Ok(())
    }

    /// Returns a handle, which a kernel can take as a texture object.
    pub fn create_texture(&mut self, address: u64, texture: Texture) -> Result<u64, MemoryError> {
        let texels = u64::from(texture.width) * u64::from(texture.height.unwrap_or(1));
        if texels == 0 || ![1, 2, 4].contains(&texture.channels) {
            return Err(MemoryError::BadTexture);
        }
        self.bytes(address, texels.saturating_mul(texture.texel_bytes().into()))?;
        self.storage.textures.push((address, texture));
        Ok(self.storage.textures.len() as u64)
    }

    /// Returns whether the module has a texture reference of that name.
    pub fn bind_texture(&mut self, module: &LoadedModule, name: &str, handle: u64) -> bool {
        let place = module.ir.textures.iter().position(|reference| reference == name);
        let reference =
            place.and_then(|place| self.storage.texture_references.get_mut(module.first_texture as usize + place));
        reference.map(|(_, bound)| *bound = handle).is_some()
    }

    /// The program must have been compiled for this machine's config, from a module that it loaded.
    pub fn launch(
        &mut self,
        program: &Program,
        launch: &LaunchShape,
        arguments: &[Vec<u8>],
        options: &RunOptions,
    ) -> Result<Report, LaunchError> {
        let expected: Vec<u64> = program.parameters.iter().map(|parameter| parameter.bytes).collect();
        let given: Vec<u64> = arguments.iter().map(|argument| argument.len() as u64).collect();
        if expected != given {
            return Err(LaunchError::Arguments { expected, given });
        }
        let (launch, arguments) = &bind_pointer_arguments(program, launch, arguments, &mut self.storage)?;
        let mut residence = self.residence(program, launch)?;
        if let Some(WhatIf::LessShared(bytes)) = options.what_if {
            residence.discount_shared(&self.config, bytes);
        }
        self.launches += 1;
        let grid = Grid { id: self.launches, workspace: self.grid_workspace(program)? };
        let kernel = Kernel::new(program, launch, arguments, &residence, &self.config, options, grid);
        if let Some(sink) = &options.trace {
            if residence.stack.is_some() {
                return Err(LaunchError::Untraceable);
            }
            sink.start_launch(TracedLaunch::of(&kernel));
        }
        let mut run = Run::new(&kernel, &mut self.storage);
        let outcome = if options.functional {
            functional::run(&mut run).map(|()| None)
        } else {
            let memory = self.memory_side.get_or_insert_with(|| MemorySide::new(&self.config));
            memory.restart(&self.config);
            timed::run(&mut run, memory).map(Some)
        };
        run.finish(outcome)
    }

    /// Zeroed, as a launch that faulted may have left it in any state.
    fn grid_workspace(&mut self, program: &Program) -> Result<u64, MemoryError> {
        if !Grid::needs_workspace(program) {
            return Ok(0);
        }
        if self.grid_workspace == 0 {
            self.grid_workspace = self.allocate("the grid's barrier", Grid::WORKSPACE_BYTES)?;
        }
        self.bytes_mut(self.grid_workspace, Grid::WORKSPACE_BYTES)?.fill(0);
        Ok(self.grid_workspace)
    }

    /// What the launch would take, if it fits.
    pub fn residence(&self, program: &Program, launch: &LaunchShape) -> Result<Residence, LimitError> {
        let residence = Residence::new(&self.config, program, launch);
        residence.check(&self.config, program, launch, self.storage.free_bytes()).map(|()| residence)
    }
}
