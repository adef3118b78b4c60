//! Running one launch of a workload again, with something changed.
//!
//! A checkpoint is a snapshot of the device just before a launch. A rerun restores the snapshot on a new device, compiles
//! the one kernel again and launches it, so the earlier launches' data and what they left in L2 cost nothing to get back.
//!
//! The snapshot's L2 must be the one that the changed launch would have found, or the two times could not be compared.
//! In two cases it is not, and the rerun starts from the workload's beginning. A change to the memory system puts the
//! lines in other slices. And a warm-up includes the launch itself, so a launch with other code or another occupancy
//! would have warmed other lines.

use std::sync::Arc;

use gpusim_engine::options as engine;
use gpusim_engine::what_if::WhatIf;
use gpusim_ir::trace::Sink;

use super::{RunOptions, Simulation};
use crate::workload::PlannedLaunch;
use crate::{Backend, Config, Device, Error, Launch, Module, Ptx, Report, Snapshot, Workload};

/// A simulation as it was just before one of its launches.
///
/// It costs the host only the allocations that have been written to since.
pub(crate) struct Checkpoint<'a> {
    workload: &'a Workload,
    config: &'a Config,
    options: RunOptions,
    index: usize,
    snapshot: Snapshot,
    module: Module,
    arguments: Vec<Vec<u8>>,
}

/// What a rerun changes. `None` leaves a part as it was.
#[derive(Default)]
pub(crate) struct Edit {
    pub config: Option<Config>,
    pub backend: Option<Backend>,
    /// The launch's module, as [`Module::with_code`] takes it.
    pub ptx: Option<Ptx>,
    /// The same kernel and arguments, with another shape or other options for the compiler.
    pub launch: Option<PlannedLaunch>,
    pub what_if: Vec<WhatIf>,
    /// Hears what the warps do. Such a rerun is for that alone, so it is never an estimate.
    pub trace: Option<Arc<dyn Sink>>,
    pub max_instructions: Option<u64>,
    /// Its config could not run the earlier launches, so it does without what they left in L2.
    pub may_start_cold: bool,
}

impl<'a> Simulation<'a> {
    /// Keeps the state from which the next launch starts, after any warm-up. It returns `None` once all have run.
    pub(crate) fn checkpoint(&mut self) -> Result<Option<Checkpoint<'a>>, Error> {
        self.warm_up()?;
        let Some((index, launch)) = self.next_launch() else { return Ok(None) };
        Ok(Some(Checkpoint {
            workload: self.workload(),
            config: self.config(),
            options: self.options().clone(),
            index,
            snapshot: self.memory.device.snapshot()?,
            module: self.memory.modules[launch.module].clone(),
            arguments: self.memory.bindings.arguments(launch)?,
        }))
    }
}

impl<'a> Checkpoint<'a> {
    /// The launch's place in the workload.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The launch that comes next.
    pub fn launch(&self) -> &'a PlannedLaunch {
        &self.workload.launches[self.index]
    }

    /// Times the changed launch on so many host threads, with no profile and no checks for races.
    pub fn rerun(&self, edit: Edit, threads: usize) -> Result<Report, Error> {
        // A launch that was timed in full must be compared with others that are.
        let estimate = self.options.estimate && self.index + 1 == self.workload.launches.len() && edit.trace.is_none();
        let options = RunOptions {
            profile: false,
            timeline_sms: Vec::new(),
            check: false,
            max_instructions: edit.max_instructions.or(self.options.max_instructions),
            estimate,
            threads,
            ..self.options.clone()
        };
        options.progress.check()?;
        let changes_warm_up = options.warm && (edit.config.is_some() || edit.ptx.is_some() || edit.launch.is_some());
        let loses_l2 = edit.config.as_ref().is_some_and(|config| self.snapshot.loses_l2_on(config));
        if (changes_warm_up || loses_l2) && !edit.may_start_cold {
            self.run_from_start(edit, &options)
        } else {
            self.run_alone(edit, &options)
        }
    }

    fn config_for(&self, edit: &Edit) -> Config {
        edit.config.as_ref().unwrap_or(self.config).clone().with_compiler(edit.backend.or(self.config.compiler()))
    }

    fn run_alone(&self, edit: Edit, options: &RunOptions) -> Result<Report, Error> {
        let planned = edit.launch.as_ref().unwrap_or(self.launch());
        let mut device = Device::from_snapshot(&self.config_for(&edit), &self.snapshot)?;
        let module = edit.ptx.map_or_else(|| Ok(self.module.clone()), |ptx| self.module.with_code(ptx))?;
        let kernel = device.compile_among_others(&module, planned.kernel.name(), &planned.compile)?;
        let launch = Launch::with_shape(planned.shape).progress(&options.progress).shortcut(options.shortcut());
        let launch = self.arguments.iter().fold(launch, |launch, bytes| launch.arg(&bytes[..]));
        let (what_if, trace, is_from_cuda) = (edit.what_if, edit.trace, planned.is_cooperative);
        device.launch(
            &kernel,
            &launch.options(engine::RunOptions { what_if, trace, is_from_cuda, ..options.for_engine(1) }),
        )
    }

    fn run_from_start(&self, edit: Edit, options: &RunOptions) -> Result<Report, Error> {
        // Other kernels may have needed the built-in compiler.
        let config = self.config_for(&edit);
        let config =
            if edit.backend == Some(Backend::Ptxas) { config.with_compiler(self.config.compiler()) } else { config };
        let mut workload = self.workload.clone();
        if let Some(ptx) = edit.ptx {
            workload.modules[self.launch().module] = ptx;
        }
        if let Some(launch) = edit.launch {
            workload.launches[self.index] = launch;
        }
        let mut simulation = Simulation::new(&workload, &config, options)?;
        simulation.warm_up()?;
        for earlier in 0..self.index {
            simulation.probe(earlier, simulation.engine_options(earlier))?;
        }
        simulation.probe(
            self.index,
            engine::RunOptions { what_if: edit.what_if, trace: edit.trace, ..simulation.engine_options(self.index) },
        )
    }
}
