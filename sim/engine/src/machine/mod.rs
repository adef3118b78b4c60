//! A device: memory and caches that last from one launch to the next.

mod clock;
mod clusters;
mod estimate;
mod functional;
mod launch_loop;
mod modules;
mod picks;
mod replay;
mod reserves;
mod runaway;
mod sampling;
mod snapshot;
mod spares;
mod timed;
mod watchdog;
mod windows;
mod workers;

use std::sync::{Arc, Mutex, PoisonError};

use gpusim_arch::LaunchShape;
use gpusim_arch::config::Config;
use gpusim_arch::rules::LimitError;
use gpusim_compiler::Program;
use gpusim_ir::diagnostic::{Code, Diagnostic, Setting};
use gpusim_ir::semantics::texture::Image;
use gpusim_ir::{LoadedModule, Region, Space};

use self::launch_loop::Run;
use self::reserves::Reserves;
pub use self::snapshot::Snapshot;
use self::spares::Spares;
use crate::exec::{BUFFER_ALIGN, DecodedKernel, Grid, Journal, Owner, Request, Storage, bind_pointer_arguments};
pub use crate::exec::{HostMemory, MemoryError, TextureObject};
use crate::fault::Fault;
use crate::memory::MemorySide;
use crate::options::RunOptions;
use crate::report::Report;
use crate::resources::LaunchResources;
use crate::trace::traced_launch;
use crate::what_if::WhatIf;

/// Unmapped bytes after each buffer.
const BUFFER_GAP: u64 = 1 << 20;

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
    #[error(
        "the kernel's blocks may wait for one another or take work from one queue, so a share of them cannot run alone (a loop on `atomicCAS` counts as waiting)"
    )]
    NotEstimable,
    #[error("the launch has over 10^15 warp instructions, which is more than can be counted")]
    Uncountable,
    #[error("the launch was cancelled")]
    Cancelled,
    #[error("{fault}")]
    Fault { fault: Box<Fault>, printed: String },
}

impl LaunchError {
    /// The error with its code, and the setting that would help.
    pub fn diagnostic(&self) -> Diagnostic {
        match self {
            LaunchError::Limit(limit) => limit.diagnostic(),
            LaunchError::Memory(refusal) => refusal.diagnostic(),
            LaunchError::Arguments { .. } => Code::Arguments.error(self),
            LaunchError::Untraceable | LaunchError::Uncountable => Code::SimulatorLimit.error(self),
            LaunchError::Unfinished { .. } => Code::Trace.error(self),
            LaunchError::NotEstimable => Code::Sampling.error(self).hint(Setting::Estimate, "run without {}"),
            LaunchError::Cancelled => Code::Cancelled.error(self),
            LaunchError::Fault { fault, .. } => fault.diagnostic(),
        }
    }
}

pub struct Machine {
    config: Arc<Config>,
    storage: Storage,
    modules: Vec<LoadedModule>,
    /// Made by the first timed launch, and had in common with snapshots until the next.
    memory_side: Option<Arc<MemorySide>>,
    launches: u32,
    /// Its address, or 0 until a launch needs it.
    grid_workspace: u64,
    reserves: Reserves,
    /// The mutex is never locked. It lets threads share a reference to a machine, which the SMs' state alone would not.
    spares: Mutex<Spares>,
}

impl Machine {
    /// The config must be valid.
    pub fn new(config: impl Into<Arc<Config>>) -> Self {
        let config = config.into();
        Machine {
            storage: Storage::new(&config),
            config,
            modules: Vec::new(),
            memory_side: None,
            launches: 0,
            grid_workspace: 0,
            reserves: Reserves::default(),
            spares: Mutex::default(),
        }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The config, for a holder that outlives this borrow.
    pub fn shared_config(&self) -> &Arc<Config> {
        &self.config
    }

    /// Zeroed. The name is for faults.
    pub fn allocate(&mut self, name: &str, bytes: u64) -> Result<u64, MemoryError> {
        self.storage.allocate(buffer_request(name, bytes))
    }

    /// The address that such an allocation would get, which no other is given until the addresses have run out.
    pub fn reserve(&mut self, name: &str, bytes: u64) -> Result<u64, MemoryError> {
        self.storage.reserve(buffer_request(name, bytes))
    }

    /// The next timed launch finds L2 empty.
    pub fn clear_caches(&mut self) {
        self.memory_side = None;
    }

    /// Keeps the addresses that it chooses from now on within this range. Returns whether the chip has them.
    pub fn allocate_within(&mut self, range: std::ops::Range<u64>) -> bool {
        self.storage.choose_within(range)
    }

    /// Returns the old name of the allocation or mapping that starts here. A variable keeps its own.
    pub fn rename(&mut self, address: u64, name: String) -> Option<String> {
        self.storage.rename(address, name)
    }

    /// Zeroed memory at a fixed address, of any alignment.
    pub fn allocate_at(&mut self, name: &str, address: u64, bytes: u64) -> Result<(), MemoryError> {
        self.storage.allocate_at(Region::new(name, address, bytes), Owner::User)
    }

    pub fn free(&mut self, address: u64) -> Result<(), MemoryError> {
        self.storage.free(address)
    }

    /// The address must be as far into a word as the host's.
    pub fn map(&mut self, name: &str, address: u64, memory: HostMemory) -> Result<(), MemoryError> {
        self.storage.map(name, address, memory)
    }

    /// Like [`Machine::map`] at the bytes' own address, which it returns, but the device works on a copy.
    pub fn map_copy(&mut self, name: &str, bytes: &[u8]) -> Result<u64, MemoryError> {
        if bytes.is_empty() {
            return Err(MemoryError::EmptyMapping { name: name.into() });
        }
        let (address, length) = (bytes.as_ptr().addr() as u64, bytes.len() as u64);
        self.storage.allocate_at(Region::new(name, address, length), Owner::Host)?;
        self.bytes_mut(address, length)?.copy_from_slice(bytes);
        Ok(address)
    }

    pub fn unmap(&mut self, address: u64) -> Result<(), MemoryError> {
        self.storage.unmap(address)
    }

    /// The allocation, variable or mapping that has a byte at this address.
    pub fn region_at(&self, address: u64) -> Option<&Region> {
        self.storage.find(address, 1).map(|(_, allocation)| &allocation.region)
    }

    /// Every allocation, variable and mapping, by address.
    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.storage.regions()
    }

    /// The DRAM that no allocation or variable has taken.
    pub fn free_bytes(&self) -> u64 {
        self.storage.free_bytes()
    }

    pub fn bytes(&self, address: u64, len: u64) -> Result<&[u8], MemoryError> {
        self.storage.bytes(address, len)
    }

    pub fn bytes_mut(&mut self, address: u64, len: u64) -> Result<&mut [u8], MemoryError> {
        self.storage.bytes_mut(address, len)
    }

    /// The two ranges may overlap.
    pub fn copy(&mut self, to: u64, from: u64, len: u64) -> Result<(), MemoryError> {
        self.storage.copy(to, from, len)
    }

    /// Returns a handle, which a kernel can take as a texture or surface object. With none given, it chooses one.
    pub fn create_texture(&mut self, handle: Option<u64>, address: u64, image: Image) -> Result<u64, MemoryError> {
        self.bytes(address, image.bytes().map_err(|need| MemoryError::BadTexture { need })?)?;
        self.storage.textures.insert(handle, address, image)
    }

    pub fn destroy_texture(&mut self, handle: u64) -> Result<(), MemoryError> {
        self.storage.textures.remove(handle)
    }

    /// By the low words of their handles.
    pub fn textures(&self) -> impl Iterator<Item = &TextureObject> {
        self.storage.textures.iter()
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
        let program = &*self.with_stack(program);
        let (launch, arguments) = &bind_pointer_arguments(program, launch, arguments, &mut self.storage)?;
        let mut resources = self.resources(program, launch)?;
        let mut config = clock::under_load(&self.config, program);
        for what_if in &options.what_if {
            match *what_if {
                WhatIf::LessShared(bytes) => resources.discount_shared(&config, bytes),
                WhatIf::Interleaved(factor) => resources.interleave(Arc::make_mut(&mut config), factor),
                _ => {}
            }
        }
        self.provide_heap(program)?;
        self.launches += 1;
        let grid = Grid { id: self.launches, workspace: self.grid_workspace(program, options)? };
        if let Some(wanted) = options.untimed_if.as_ref().filter(|_| !program.reads_a_clock()) {
            let untimed = RunOptions { functional: true, sample: false, ..options.clone() };
            let kernel =
                DecodedKernel::new(program, launch, arguments, &resources, &config, &untimed, (grid, &self.storage));
            if let Some(report) = self.try_untimed(&kernel, |report| wanted.admits(report)) {
                return Ok(report);
            }
        }
        let kernel =
            DecodedKernel::new(program, launch, arguments, &resources, &config, options, (grid, &self.storage));
        if let Some(sink) = &options.trace {
            if resources.stack.is_some() {
                return Err(LaunchError::Untraceable);
            }
            sink.start_launch(traced_launch(&kernel));
        }
        self.run(&kernel)
    }

    /// A launch that fails, or whose report is not wanted, is taken back.
    fn try_untimed(&mut self, kernel: &DecodedKernel, is_wanted: impl Fn(&Report) -> bool) -> Option<Report> {
        let spares = self.spares.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut run = Run::new(kernel, &mut self.storage, spares);
        run.journal = Some(Journal::default());
        let outcome = functional::run(&mut run).map(|()| None);
        let report = run.finish(outcome).ok().filter(is_wanted);
        if report.is_none() {
            run.take_back();
        }
        spares.cores = run.into_empty_cores();
        report
    }

    fn run(&mut self, kernel: &DecodedKernel) -> Result<Report, LaunchError> {
        if kernel.options.is_cancelled() {
            return Err(LaunchError::Cancelled);
        }
        let budget = kernel.options.estimate.filter(|_| !kernel.options.functional);
        if budget.is_some() && estimate::needs_every_block(kernel) {
            return Err(LaunchError::NotEstimable);
        }
        let spares = self.spares.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut run = Run::new(kernel, &mut self.storage, spares);
        let outcome = if kernel.options.functional {
            functional::run(&mut run).map(|()| None)
        } else {
            let memory = Arc::make_mut(self.memory_side.get_or_insert_with(|| MemorySide::new(&self.config).into()));
            memory.restart(kernel.config);
            let timing = match budget {
                Some(budget) => estimate::run(&mut run, memory, &mut spares.timed, budget.max(1) as f64),
                None => timed::run(&mut run, memory, &mut spares.timed),
            };
            timing.map(|timing| Some(clock::by_fastest_sm(timing, &self.config, kernel.config, kernel.launch)))
        };
        let report = run.finish(outcome);
        spares.cores = run.into_empty_cores();
        report
    }

    /// Zeroed, as a launch that faulted may have left it in any state.
    fn grid_workspace(&mut self, program: &Program, options: &RunOptions) -> Result<u64, MemoryError> {
        if !Grid::needs_workspace(program, options.is_from_cuda) {
            return Ok(0);
        }
        if self.grid_workspace == 0 {
            self.grid_workspace = self.allocate("the grid's barrier", Grid::WORKSPACE_BYTES)?;
        }
        self.bytes_mut(self.grid_workspace, Grid::WORKSPACE_BYTES)?.fill(0);
        Ok(self.grid_workspace)
    }

    /// What the launch would take, if it fits.
    pub fn resources(&self, program: &Program, launch: &LaunchShape) -> Result<LaunchResources, LimitError> {
        let resources = LaunchResources::new(&self.config, program, launch);
        resources.check(&self.config, program, launch, self.storage.free_bytes()).map(|()| resources)
    }
}

fn buffer_request(name: &str, bytes: u64) -> Request<'_> {
    Request { name, owner: Owner::User, space: Space::Global, bytes, align: BUFFER_ALIGN, gap: BUFFER_GAP }
}
