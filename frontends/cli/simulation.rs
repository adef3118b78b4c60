//! Running a plan on the simulator.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use gpusim::plan::{BufferId, Descriptions, Dimensions, Plan, PlannedLaunch, Target, Value};
use gpusim::report::{Provenance, Report};
use gpusim::{Buffer, CompileOptions, Config, Device, Kernel, Launch, Module, Ptx};
use gpusim_compiler::Program;
use gpusim_engine::options::RunOptions;
use xxhash_rust::xxh3::xxh3_128;

use crate::extent::Extent;
use crate::failure::Failure;
use crate::trace::TraceWriter;
use crate::{progress, provenance};

/// A device that holds a plan's buffers and kernels.
pub struct Simulation<'a> {
    plan: &'a Plan,
    device: Device,
    module: Module,
    /// In the plan's order.
    buffers: Vec<Buffer>,
    /// Handles, in the plan's order.
    textures: Vec<u64>,
    kernels: HashMap<(&'a str, CompileOptions), Kernel>,
    /// What all of its reports were made from, and the texts of their arguments.
    made_from: Provenance,
    descriptions: Option<Descriptions<'a>>,
    /// Writes the trace of every launch but the unwatched ones.
    pub trace: Option<TraceWriter>,
}

impl<'a> Simulation<'a> {
    pub fn new(config: &Config, ptx: Ptx, plan: &'a Plan) -> Result<Self, Failure> {
        let mut device = Device::new(config);
        let made_from = provenance::of_run(config, &ptx, plan);
        let module = device.load(ptx)?;
        let (buffers, textures, kernels, descriptions, trace) = Default::default();
        let mut simulation =
            Simulation { plan, device, module, buffers, textures, kernels, made_from, descriptions, trace };
        simulation.compile()?;
        simulation.place_buffers()?;
        simulation.bind_textures()?;
        simulation.fill_memory()?;
        let descriptions = Descriptions::new(plan, |id| simulation.contents(id).unwrap_or_default());
        (simulation.made_from.variables, simulation.descriptions) = (descriptions.variables(), Some(descriptions));
        Ok(simulation)
    }

    fn compile(&mut self) -> Result<(), Failure> {
        for launch in &self.plan.launches {
            if let Entry::Vacant(entry) = self.kernels.entry((launch.kernel.name(), launch.compile_options())) {
                let (name, options) = entry.key();
                let kernel = self.device.compile_among_others(&self.module, name, options)?;
                entry.insert(kernel);
            }
        }
        let launches = self.plan.launches.iter().filter(|_| !self.plan.is_one_of_several);
        Ok(Kernel::check_requests(&launches.map(|launch| self.kernel(launch)).collect::<Vec<_>>())?)
    }

    fn place_buffers(&mut self) -> Result<(), Failure> {
        for planned in &self.plan.buffers {
            let name = &planned.name;
            self.buffers.push(if planned.is_variable {
                let variable = self.module.variable(name).filter(|place| place.bytes() >= planned.array.bytes());
                variable.ok_or_else(|| Failure::BadInput(format!("the module does not define `{name}`")))?
            } else {
                self.device.allocate(&planned.label, planned.array.bytes())?
            });
        }
        Ok(())
    }

    fn bind_textures(&mut self) -> Result<(), Failure> {
        for planned in &self.plan.textures {
            let handle = self.device.create_texture(self.address(planned.buffer), planned.texture);
            let handle = handle.map_err(|error| Failure::BadInput(format!("texture `{}`: {error}", planned.name)))?;
            self.device.bind_texture(&self.module, &planned.name, handle)?;
            self.textures.push(handle);
        }
        Ok(())
    }

    fn fill_memory(&mut self) -> Result<(), Failure> {
        for (planned, &buffer) in self.plan.buffers.iter().zip(&self.buffers) {
            planned.array.write_to(&mut self.device.memory_mut(buffer)?[..planned.array.bytes() as usize])?;
        }
        for (variable, value) in &self.plan.assignments {
            let bytes = self.resolve(value)?;
            self.device.write(self.buffers[variable.0], &bytes)?;
        }
        Ok(())
    }

    fn resolve(&self, value: &Value) -> Result<Vec<u8>, Failure> {
        let bytes = value.resolve(|target| match target {
            Target::Buffer(id, offset) => self.address(id) + offset,
            Target::Texture(index) => self.textures[index],
        });
        bytes.ok_or_else(|| {
            Failure::BadInput("the buffers pass the 4 GB that the module's 32-bit addresses reach".into())
        })
    }

    pub fn launch(&mut self, planned: &'a PlannedLaunch, options: &RunOptions) -> Result<Report, Failure> {
        let mut report = self.launch_watched(planned, options, false)?;
        report.made_from = Some(self.provenance(planned));
        Ok(report)
    }

    pub fn provenance(&self, launch: &PlannedLaunch) -> Provenance {
        let arguments = self.descriptions.iter().flat_map(|descriptions| descriptions.arguments(launch));
        provenance::of_launch(self.made_from.clone(), launch, arguments)
    }

    fn launch_watched(
        &mut self,
        planned: &'a PlannedLaunch,
        options: &RunOptions,
        is_warm_up: bool,
    ) -> Result<Report, Failure> {
        let mut writer = self.trace.take();
        let mut launch = |trace| {
            progress::watch(Dimensions(planned.grid).count(), |progress| {
                self.launch_unwatched(planned, RunOptions { progress, trace, ..options.clone() })
            })
        };
        let report = match &mut writer {
            Some(writer) => writer.record(is_warm_up, |sink| launch(Some(sink))),
            None => launch(None),
        };
        self.trace = writer;
        report
    }

    /// With no progress bar.
    pub fn launch_unwatched(&mut self, planned: &'a PlannedLaunch, options: RunOptions) -> Result<Report, Failure> {
        let mut launch = Launch::new(planned.grid, planned.block)
            .shared_bytes(planned.dynamic_shared_bytes)
            .block_memory_bytes(planned.dynamic_block_bytes)
            .local_bytes(planned.dynamic_local_bytes);
        if let Some(bytes) = planned.carveout_bytes {
            launch = launch.carveout_bytes(bytes);
        }
        for argument in &planned.arguments {
            launch = launch.arg(&self.resolve(argument)?[..]);
        }
        let kernel = &self.kernels[&(planned.kernel.name(), planned.compile_options())];
        Ok(self.device.launch(kernel, &launch.options(options))?)
    }

    /// Runs every launch to fill the caches, then puts memory back as it was.
    pub fn warm_up(&mut self, options: &RunOptions) -> Result<(), Failure> {
        let saved = self
            .module
            .global_variables()
            .chain(self.buffers.iter().copied())
            .map(|buffer| Ok((buffer, self.device.read(buffer)?.to_vec())))
            .collect::<Result<Vec<_>, Failure>>()?;
        for launch in &self.plan.launches {
            self.launch_watched(launch, options, true)?;
        }
        self.made_from.warm = true;
        Ok(saved.iter().try_for_each(|(buffer, bytes)| self.device.write(*buffer, bytes))?)
    }

    /// Of each buffer, in the plan's order, to tell which of them a run changes.
    pub fn hashes(&self) -> Result<Vec<u128>, Failure> {
        (0..self.buffers.len()).map(|index| Ok(xxh3_128(self.contents(BufferId(index))?))).collect()
    }

    /// Of a run of all the plan's launches.
    pub fn extent(&self, reports: &[Report]) -> Extent {
        let arguments: Vec<_> =
            self.plan.launches.iter().flat_map(|launch| self.provenance(launch).arguments).collect();
        Extent::of(reports, &arguments)
    }

    pub fn address(&self, id: BufferId) -> u64 {
        self.buffers[id.0].address()
    }

    pub fn contents(&self, id: BufferId) -> Result<&[u8], Failure> {
        Ok(&self.device.read(self.buffers[id.0])?[..self.plan.buffer(id).array.bytes() as usize])
    }

    pub fn program<'s>(&'s self, launch: &'s PlannedLaunch) -> &'s Program {
        self.kernel(launch).program()
    }

    fn kernel<'s>(&'s self, launch: &'s PlannedLaunch) -> &'s Kernel {
        &self.kernels[&(launch.kernel.name(), launch.compile_options())]
    }
}
