//! A workload on a simulated device, one launch at a time.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use gpusim_compiler::Program;
use gpusim_engine::options as engine;

use super::{Memory, Run, RunOptions, Unfit, provenance};
use crate::diagnostic::{Code, Diagnostic, Setting};
use crate::report::{Provenance, Report};
use crate::trace::TraceWriter;
use crate::workload::{BufferId, Descriptions, PlannedLaunch};
use crate::{CompileOptions, Config, Device, Error, Kernel, Launch, Module, Workload};

/// A device that holds a workload's buffers and compiled kernels, and runs its launches in order.
///
/// Every feature runs workloads through this type, so they all warm up, record their provenance and carry warnings in
/// the same way.
pub struct Simulation<'a> {
    workload: &'a Workload,
    config: &'a Config,
    options: RunOptions,
    pub(super) memory: Memory,
    kernels: HashMap<KernelKey<'a>, Kernel>,
    /// What all of the reports are made from.
    made_from: Provenance,
    descriptions: Descriptions<'a>,
    trace: Option<&'a mut TraceWriter>,
    /// The launch that the warm-up has come to, until the warm-up is over.
    warm_up_at: Option<usize>,
    /// One for each launch that has run.
    reports: Vec<Report>,
}

/// Launches with the same module, kernel and options share one compiled kernel.
type KernelKey<'a> = (usize, &'a str, &'a CompileOptions);

fn key(launch: &PlannedLaunch) -> KernelKey<'_> {
    (launch.module, launch.kernel.name(), &launch.compile)
}

impl<'a> Simulation<'a> {
    /// Compiles the kernels and fills the buffers. Nothing runs yet. A workload with no launch is refused.
    pub fn new(workload: &'a Workload, config: &'a Config, options: &RunOptions) -> Result<Self, Error> {
        if workload.launches.is_empty() {
            return Err(Code::MissingSetting.error("the workload has no launch").into());
        }
        options.check_for(config)?;
        if options.estimate && !workload.expectations.is_empty() {
            let problem =
                Code::ConflictingSettings.error("an estimate has no outputs to hold to the launch file's `expect`");
            return Err(problem.hint(Setting::Estimate, "take `expect` out, or run without {}").into());
        }
        options.progress.check()?;
        let mut options = options.clone();
        options.keep_going |= workload.guess.as_ref().is_some_and(|guess| guess.keeps_going);

        let mut kernels = HashMap::new();
        let compile = |device: &Device, module: &Module, index| {
            for launch in workload.launches.iter().filter(|launch| launch.module == index) {
                if let Entry::Vacant(entry) = kernels.entry(key(launch)) {
                    entry.insert(device.compile_among_others(module, launch.kernel.name(), &launch.compile)?);
                }
            }
            if index + 1 < workload.modules.len() || workload.is_one_of_several {
                return Ok(());
            }
            Kernel::check_requests(&workload.launches.iter().map(|launch| &kernels[&key(launch)]).collect::<Vec<_>>())
        };
        let memory = Memory::new(workload, config, options.threads, compile)?;

        let descriptions = Descriptions::new(workload, |id| memory.contents(id));
        let made_from = provenance::of_run(workload, config, &options, &descriptions);
        let (warm_up_at, trace, reports) = (options.warm.then_some(0), None, Vec::new());
        Ok(Simulation {
            workload,
            config,
            options,
            memory,
            kernels,
            made_from,
            descriptions,
            trace,
            warm_up_at,
            reports,
        })
    }

    /// Writes what every warp of the coming launches does, warm-up included.
    pub fn record_trace(&mut self, writer: &'a mut TraceWriter) -> Result<(), Error> {
        if self.options.functional || self.options.sample || self.options.estimate {
            return Err(Code::ConflictingSettings.error("a trace needs every block to be timed").into());
        }
        self.trace = Some(writer);
        Ok(())
    }

    /// The launch that [`Simulation::step`] will run, or that its last call failed in, with its index.
    pub fn next_launch(&self) -> Option<(usize, &'a PlannedLaunch)> {
        let index = self.warm_up_at.unwrap_or(self.reports.len());
        Some((index, self.workload.launches.get(index)?))
    }

    /// Runs the next launch, after the warm-up if the options ask for one. It returns `None` once all have run.
    pub fn step(&mut self) -> Result<Option<&mut Report>, Error> {
        self.warm_up()?;
        let Some((index, launch)) = self.next_launch() else { return Ok(None) };
        let mut report = self.launch(index, self.engine_options(index), false)?;
        report.made_from = Some(self.provenance(launch));
        self.workload.warnings.iter().for_each(|warning| report.add(warning.clone()));
        self.workload.guess.iter().for_each(|guess| report.add(guess.note()));
        self.reports.push(report);
        Ok(self.reports.last_mut())
    }

    /// Runs the launches that are left, and holds the outputs to what the workload expects.
    pub fn finish(mut self) -> Result<Run, Error> {
        while self.step()?.is_some() {}
        let workload = self.workload;
        let mut differences = workload.unmet_expectations(|id| self.memory.contents(id))?;
        if !differences.is_empty() && workload.is_reshaped {
            differences.push(
                Code::OutputsDiffer.note("the launch differs from the one that the file's `expect` was written for"),
            );
        }
        let mut checked_buffers: Vec<_> =
            workload.expectations.iter().map(|expectation| workload.buffer(expectation.buffer).name.clone()).collect();
        checked_buffers.dedup();

        let unfit = Unfit::of(workload, &self.reports);
        // A kernel with no accesses to make has left nothing undone.
        let can_store = workload.launches.iter().any(|launch| self.program(launch).can_store());
        if let Some(unfit) =
            unfit.filter(|&unfit| !checked_buffers.is_empty() && (unfit == Unfit::Faulted || can_store))
        {
            differences.push(Code::NoVerdict.error(format!("`expect` is not met, as {unfit}")));
        }
        Ok(Run {
            reports: self.reports,
            checked_buffers,
            differences,
            unfit,
            is_estimate: self.options.estimate,
            memory: self.memory,
        })
    }

    /// One of the workload's buffers, as it is now.
    pub fn contents(&self, id: BufferId) -> &[u8] {
        self.memory.contents(id)
    }

    /// The compiler's warnings about the next launch's kernel. A launch that fails has no report to carry them.
    pub fn compiler_warnings(&self) -> Vec<Diagnostic> {
        self.next_launch().map(|(_, launch)| self.kernels[&key(launch)].warnings()).unwrap_or_default()
    }

    pub(crate) fn workload(&self) -> &'a Workload {
        self.workload
    }

    pub(crate) fn config(&self) -> &'a Config {
        self.config
    }

    pub(crate) fn options(&self) -> &RunOptions {
        &self.options
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.memory
    }

    pub(crate) fn program(&self, launch: &'a PlannedLaunch) -> &Program {
        self.kernels[&key(launch)].program()
    }

    /// What made each launch's machine code.
    pub(crate) fn compilers(&self) -> impl Iterator<Item = crate::report::CompiledBy> {
        self.workload.launches.iter().map(|launch| self.kernels[&key(launch)].compiler())
    }

    /// What a launch's report is made from.
    pub(crate) fn provenance(&self, launch: &PlannedLaunch) -> Provenance {
        provenance::of_launch(self.made_from.clone(), self.workload, launch, self.descriptions.arguments(launch))
    }

    pub(crate) fn engine_options(&self, index: usize) -> engine::RunOptions {
        self.options.for_launch(index, self.workload.launches.len())
    }

    /// If the options ask for it and it is not yet done, runs every launch to fill the caches, and then puts memory
    /// back as it was.
    pub(crate) fn warm_up(&mut self) -> Result<(), Error> {
        if self.warm_up_at.is_none() {
            return Ok(());
        }
        let Memory { device, modules, bindings, .. } = &self.memory;
        let variables = modules.iter().flat_map(Module::global_variables).map(|found| (found.address(), found.bytes()));
        let buffers = self.workload.buffers().map(|(id, buffer)| (bindings.address(id), buffer.array.bytes()));
        let save = |(address, bytes)| Ok((address, device.read_at(address, bytes)?.to_vec()));
        let saved = variables.chain(buffers).map(save).collect::<Result<Vec<_>, Error>>()?;
        let had_heap = device.heap().is_some();
        let options = engine::RunOptions { profile: false, timeline: None, ..self.engine_options(0) };
        for index in 0..self.workload.launches.len() {
            self.warm_up_at = Some(index);
            self.launch(index, options.clone(), true)?;
        }
        self.warm_up_at = None;
        if let Some(heap) = self.memory.device.heap().filter(|_| !had_heap) {
            self.memory.device.set(heap.address(), 0, heap.bytes())?;
        }
        saved.iter().try_for_each(|(address, bytes)| self.memory.device.write_at(*address, bytes))
    }

    /// Runs a launch with the engine's own options, out of turn and with nothing added to its report.
    pub(crate) fn probe(&mut self, index: usize, options: engine::RunOptions) -> Result<Report, Error> {
        self.launch(index, options, false)
    }

    fn launch(&mut self, index: usize, options: engine::RunOptions, is_warm_up: bool) -> Result<Report, Error> {
        let planned = &self.workload.launches[index];
        let (kernel, device) = (&self.kernels[&key(planned)], &mut self.memory.device);
        let launch =
            Launch::with_shape(planned.shape).progress(&self.options.progress).shortcut(self.options.shortcut());
        let launch =
            self.memory.bindings.arguments(planned)?.iter().fold(launch, |launch, bytes| launch.arg(&bytes[..]));
        let options = engine::RunOptions { is_from_cuda: planned.is_cooperative, ..options };
        let run = |trace| device.launch(kernel, &launch.options(engine::RunOptions { trace, ..options }));
        let mut outcome = match &mut self.trace {
            Some(writer) => writer.record(is_warm_up, |sink| run(Some(sink))),
            None => run(None),
        };
        if let Err(Error::Fault(fault)) = &mut outcome {
            fault.launch = Some(index);
        }
        outcome
    }
}
