//! A plan on the card: its buffers, textures and kernels.

use std::rc::Rc;

use cust::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
};
use gpusim::Ptx;
use gpusim::plan::{Contents, Dimensions, Plan, PlannedLaunch, Target, Value};

use crate::cooperative;
use crate::error::{Error, Result};
use crate::gpu::{Allocation, Gpu, Region};
use crate::module::{Kernel, Module, Modules, Shape};
use crate::texture::TextureObject;

pub struct Placement<'a> {
    gpu: &'a Gpu,
    pub launches: Vec<ReadyLaunch>,
    /// In the plan's order.
    pub buffers: Vec<Region>,
    textures: Vec<TextureObject>,
    /// Holds the module's variables.
    module: Rc<Module>,
    /// What each buffer holds before the first launch.
    originals: Vec<(Region, Allocation)>,
    allocations: Vec<Allocation>,
}

pub struct ReadyLaunch {
    pub kernel: Kernel,
    pub shape: Shape,
    carveout_percent: Option<u32>,
    arguments: Vec<Vec<u8>>,
}

impl<'a> Placement<'a> {
    pub fn new(gpu: &'a Gpu, modules: &mut Modules, ptx: &Ptx, plan: &Plan) -> Result<Self> {
        let first_cap = plan.launches.first().and_then(|launch| launch.max_registers);
        let module = modules.load(gpu, ptx, first_cap)?;
        if module.has_variables() && plan.launches.iter().any(|launch| launch.max_registers != first_cap) {
            let problem = "the driver caps registers by module, so launches that share its variables need the same cap";
            return Err(Error::Refused(problem.into()));
        }
        if let Some(texture) = plan.textures.iter().find(|texture| ptx.ir().textures.contains(&texture.name)) {
            let name = &texture.name;
            return Err(Error::Refused(format!(
                "`{name}` is a texture reference; only texture objects can be recorded"
            )));
        }
        let (launches, buffers, textures, originals, allocations) = Default::default();
        let mut placement = Placement { gpu, launches, buffers, textures, module, originals, allocations };
        placement.place(plan)?;
        placement.fill(plan)?;
        for planned in &plan.launches {
            let kernel = modules.load(gpu, ptx, planned.max_registers)?.kernel(planned.kernel.name())?;
            let launch = placement.prepare(kernel, planned, cooperative::is_needed(ptx, planned.kernel.name()))?;
            launch.check_residence(gpu)?;
            placement.launches.push(launch);
        }
        Ok(placement)
    }

    fn place(&mut self, plan: &Plan) -> Result<()> {
        for planned in &plan.buffers {
            let (name, bytes) = (&planned.name, planned.array.bytes() as usize);
            if planned.is_variable {
                let variable = self.module.variable(name).filter(|region| region.bytes >= bytes);
                let missing = || Error::Refused(format!("the driver's compiler dropped the variable `{name}`"));
                self.buffers.push(Region { bytes, ..variable.ok_or_else(missing)? });
            } else {
                let allocation = self.gpu.allocate(bytes).map_err(|error| error.at(name))?;
                self.buffers.push(allocation.region);
                self.allocations.push(allocation);
            }
        }
        for planned in &plan.textures {
            self.textures.push(TextureObject::new(self.gpu, planned, self.buffers[planned.buffer.0])?);
        }
        Ok(())
    }

    fn fill(&mut self, plan: &Plan) -> Result<()> {
        self.module.reset_variables()?;
        for (planned, buffer) in plan.buffers.iter().zip(&self.buffers) {
            if planned.array.contents != Contents::Untouched {
                buffer.write(&planned.array.to_bytes()?)?;
            }
        }
        for (variable, value) in &plan.assignments {
            self.buffers[variable.0].write(&self.resolve(value)?)?;
        }
        for &buffer in &self.buffers {
            let original = self.gpu.allocate(buffer.bytes)?;
            original.region.copy_from(buffer)?;
            self.originals.push((buffer, original));
        }
        Ok(())
    }

    fn prepare(&self, kernel: Kernel, planned: &PlannedLaunch, is_cooperative: bool) -> Result<ReadyLaunch> {
        let largest = self.gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?;
        let shared_bytes = planned.dynamic_shared_bytes.min(i32::MAX as u64) as u32;
        Ok(ReadyLaunch {
            kernel,
            shape: Shape { grid: planned.grid, block: planned.block, shared_bytes, is_cooperative },
            // The driver rounds the share up to a size that the chip has.
            carveout_percent: planned.carveout_bytes.map(|bytes| bytes.min(largest) * 100 / largest),
            arguments: planned.arguments.iter().map(|value| self.resolve(value)).collect::<Result<_>>()?,
        })
    }

    fn resolve(&self, value: &Value) -> Result<Vec<u8>> {
        let bytes = value.resolve(|target| match target {
            Target::Buffer(id, offset) => self.buffers[id.0].address + offset,
            Target::Texture(index) => self.textures[index].handle,
        });
        bytes.ok_or_else(|| Error::Refused("an address is too wide for its pointer".into()))
    }

    /// Puts memory back as it was before the first launch.
    pub fn restore(&self) -> Result<()> {
        self.module.reset_variables()?;
        self.originals.iter().try_for_each(|(buffer, original)| buffer.copy_from(original.region))
    }

    pub fn read_all(&self) -> Result<Vec<Vec<u8>>> {
        self.buffers.iter().map(|buffer| buffer.read()).collect()
    }
}

impl ReadyLaunch {
    pub fn queue(&self, gpu: &Gpu) -> Result<()> {
        self.request_shared_memory()?;
        // SAFETY: a plan's arguments have been checked against the kernel's parameters.
        unsafe { self.kernel.launch(gpu, self.shape, &self.arguments) }
    }

    pub fn blocks_per_sm(&self) -> Result<u32> {
        self.request_shared_memory()?;
        self.kernel.blocks_per_sm(self.shape)
    }

    fn check_residence(&self, gpu: &Gpu) -> Result<()> {
        if !self.shape.is_cooperative {
            return Ok(());
        }
        let room = self.blocks_per_sm()? * gpu.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        match Dimensions(self.shape.grid).count() {
            blocks if blocks > room.into() => Err(Error::Refused(format!(
                "the kernel synchronises its grid, so all {blocks} blocks must be resident, but the card holds {room}"
            ))),
            _ => Ok(()),
        }
    }

    /// Two launches of one kernel share its attributes.
    fn request_shared_memory(&self) -> Result<()> {
        self.kernel.request_shared_memory(self.shape.shared_bytes, self.carveout_percent)
    }
}
