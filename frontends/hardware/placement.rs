//! A workload on the card: its buffers, textures and kernels.

use std::rc::Rc;

use cust::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
};
use cust::sys::CUlimit::{CU_LIMIT_MALLOC_HEAP_SIZE, CU_LIMIT_STACK_SIZE};
use gpusim::workload::{Backend, Bindings, Dimensions, Location, PlannedLaunch, PlannedTexture, Reserves};
use gpusim::{ModuleLayout, Ptx, Workload};

use crate::error::{Error, Result};
use crate::fixed::FixedMemory;
use crate::gpu::{Allocation, Gpu, Region};
use crate::module::{GpuKernel, Module, Modules, Shape};
use crate::texture::TextureObject;

pub struct Placement {
    pub launches: Vec<ReadyLaunch>,
    /// In the workload's order.
    pub buffers: Vec<Region>,
    /// What each buffer holds before the first launch.
    originals: Vec<Allocation>,
    held: Held,
}

/// What the card has made for the workload, which it frees when this is dropped.
#[derive(Default)]
struct Held {
    textures: Vec<TextureObject>,
    /// They hold the modules' variables.
    modules: Vec<Rc<Module>>,
    allocations: Vec<Allocation>,
    /// It holds all the buffers that must keep their addresses.
    fixed: Option<FixedMemory>,
}

/// The card as the library's backend.
struct Loader<'a> {
    gpu: &'a Gpu,
    compiled: &'a mut Modules,
    workload: &'a Workload,
    held: Held,
}

pub struct ReadyLaunch {
    pub kernel: GpuKernel,
    pub shape: Shape,
    carveout_percent: Option<u32>,
    arguments: Vec<Vec<u8>>,
}

impl Backend for Loader<'_> {
    type Error = Error;

    fn keeps_addresses(&self, _end: u64) -> bool {
        false
    }

    fn load(&mut self, ptx: &Ptx, layout: &ModuleLayout) -> Result<()> {
        if *layout != ModuleLayout::default() {
            let problem = "a card places variables and functions itself; if no buffer, variable or argument holds the \
                           address of one, give the launch file `movable: Module`";
            return Err(Error::Refused(problem.into()));
        }
        let launches = self.workload.launches().iter().filter(|launch| launch.module() == self.held.modules.len());
        let mut caps = launches.map(|launch| launch.compile.register_cap());
        let first_cap = caps.next().flatten();
        let module = self.compiled.load(self.gpu, ptx, first_cap)?;
        if module.has_variables() && caps.any(|cap| cap != first_cap) {
            let problem = "the driver caps registers by module, so launches that share its variables need the same cap";
            return Err(Error::Refused(problem.into()));
        }
        let mut names = self.workload.textures().iter().map(|texture| &texture.name);
        if let Some(name) = names.find(|name| ptx.texture_references().contains(name)) {
            return Err(Error::Refused(format!(
                "`{name}` is a texture reference; only texture objects can be recorded"
            )));
        }
        module.reset_variables()?;
        self.held.modules.push(module);
        Ok(())
    }

    fn variable(&mut self, module: usize, name: &str, bytes: u64) -> Result<u64> {
        let variable = self.held.modules[module].variable(name).filter(|region| region.bytes as u64 >= bytes);
        let missing = || Error::Refused(format!("the driver's compiler dropped the variable `{name}`"));
        Ok(variable.ok_or_else(missing)?.address)
    }

    fn allocate(&mut self, label: &str, bytes: u64, address: Option<u64>) -> Result<u64> {
        if let Some(address) = address {
            if self.held.fixed.is_none() {
                let ranges = self.workload.buffers().filter_map(|(_, buffer)| match buffer.location {
                    Location::At(start) => Some(start..start.saturating_add(buffer.array.bytes().max(1))),
                    _ => None,
                });
                self.held.fixed = Some(FixedMemory::new(self.gpu, &Vec::from_iter(ranges))?);
            }
            return Ok(address);
        }
        let allocation = self.gpu.allocate(bytes as usize).map_err(|error| error.at(label))?;
        let address = allocation.region.address;
        self.held.allocations.push(allocation);
        Ok(address)
    }

    fn reserve(&mut self, reserves: &Reserves) -> Result<()> {
        if reserves.is_heap_used {
            return Err(Error::Refused("a card cannot be given a heap that earlier launches have used".into()));
        }
        let stack_bytes = reserves.stack_bytes.map(u64::from);
        let limits = [(CU_LIMIT_MALLOC_HEAP_SIZE, reserves.heap_bytes), (CU_LIMIT_STACK_SIZE, stack_bytes)];
        limits.into_iter().try_for_each(|(limit, bytes)| bytes.map_or(Ok(()), |bytes| self.gpu.set_limit(limit, bytes)))
    }

    fn create_texture(&mut self, texture: &PlannedTexture, address: u64) -> Result<u64> {
        let object = TextureObject::new(self.gpu, texture, address)?;
        let handle = object.handle;
        self.held.textures.push(object);
        Ok(handle)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        Region { address, bytes: bytes.len() }.write(bytes)
    }
}

impl Placement {
    pub fn new(gpu: &Gpu, compiled: &mut Modules, workload: &Workload) -> Result<Self> {
        let mut loader = Loader { gpu, compiled, workload, held: Held::default() };
        let bindings = workload.place_on(&mut loader)?;
        let mut placement =
            Placement { launches: Vec::new(), buffers: Vec::new(), originals: Vec::new(), held: loader.held };
        for (id, planned) in workload.buffers() {
            let buffer = Region { address: bindings.address(id), bytes: planned.array.bytes() as usize };
            let original = gpu.allocate(buffer.bytes)?;
            original.region.copy_from(buffer)?;
            placement.buffers.push(buffer);
            placement.originals.push(original);
        }
        for planned in workload.launches() {
            let launch = ReadyLaunch::new(gpu, compiled, workload.module_of(planned), planned, &bindings)?;
            launch.check_residence(gpu, planned.shape.blocks())?;
            placement.launches.push(launch);
        }
        Ok(placement)
    }

    /// Puts memory back as it was before the first launch.
    pub fn restore(&self) -> Result<()> {
        self.held.modules.iter().try_for_each(|module| module.reset_variables())?;
        self.buffers.iter().zip(&self.originals).try_for_each(|(buffer, original)| buffer.copy_from(original.region))
    }

    pub fn read_all(&self) -> Result<Vec<Vec<u8>>> {
        self.buffers.iter().map(|buffer| buffer.read()).collect()
    }
}

impl ReadyLaunch {
    fn new(gpu: &Gpu, compiled: &mut Modules, ptx: &Ptx, planned: &PlannedLaunch, bindings: &Bindings) -> Result<Self> {
        let (name, shape) = (planned.kernel().name(), planned.shape);
        let largest = gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?;
        let shared_bytes = shape.dynamic_shared_bytes.min(i32::MAX as u64) as u32;
        let is_cooperative = planned.is_cooperative || ptx.needs_cooperative_launch(name);
        let (cluster, unit) = (shape.cluster.or(planned.kernel().required_cluster()), planned.kernel().grid_unit());
        let divides =
            |size: &[u32; 3]| size.iter().zip(shape.grid).all(|(&size, grid)| size > 0 && grid.is_multiple_of(size));
        if let Some(cluster) = cluster.into_iter().chain([unit]).find(|size| !divides(size)) {
            let (cluster, grid) = (Dimensions(cluster), Dimensions(shape.grid));
            return Err(Error::Refused(format!("the cluster of {cluster} does not divide the grid of {grid}")));
        }
        let grid = std::array::from_fn(|axis| shape.grid[axis] / unit[axis]);
        Ok(ReadyLaunch {
            kernel: compiled.load(gpu, ptx, planned.compile.register_cap())?.kernel(name)?,
            shape: Shape { grid, block: shape.block, cluster, shared_bytes, is_cooperative },
            // The driver rounds the share up to a size that the chip has.
            carveout_percent: shape.carveout_bytes.map(|bytes| bytes.min(largest) * 100 / largest),
            arguments: bindings.arguments(planned)?,
        })
    }

    #[expect(unsafe_code, reason = "it launches a kernel")]
    pub fn queue(&self, gpu: &Gpu) -> Result<()> {
        self.request_shared_memory()?;
        // SAFETY: a workload's arguments have been checked against the kernel's parameters.
        unsafe { self.kernel.launch(gpu, self.shape, &self.arguments) }
    }

    pub fn blocks_per_sm(&self, gpu: &Gpu) -> Result<u32> {
        Ok(self.resident_blocks(gpu)?.div_ceil(gpu.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?))
    }

    /// The driver's figure for one SM leaves out the limits of clusters.
    fn resident_blocks(&self, gpu: &Gpu) -> Result<u32> {
        self.request_shared_memory()?;
        match self.kernel.blocks_in_clusters(self.shape)? {
            Some(blocks) => Ok(blocks),
            None => {
                Ok(self.kernel.blocks_per_sm(self.shape)? * gpu.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?)
            }
        }
    }

    fn check_residence(&self, gpu: &Gpu, blocks: u64) -> Result<()> {
        if !self.shape.is_cooperative {
            return Ok(());
        }
        let room = self.resident_blocks(gpu)?;
        if blocks > room.into() {
            return Err(Error::Refused(format!(
                "the kernel synchronises its grid, so all {blocks} blocks must be resident, but the card holds {room}"
            )));
        }
        Ok(())
    }

    /// Two launches of one kernel share its attributes.
    fn request_shared_memory(&self) -> Result<()> {
        self.kernel.request_shared_memory(self.shape.shared_bytes, self.carveout_percent)
    }
}
