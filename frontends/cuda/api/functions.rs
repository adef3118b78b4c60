//! Kernels: their handles, their attributes and their occupancy.

use std::sync::Arc;

use gpusim::{Kernel, LaunchShape};

use super::clusters::ClusterAttributes;
use crate::cuda::error::CudaError::{CudartUnloading, InvalidDeviceFunction, InvalidValue, SymbolNotFound};
use crate::cuda::error::{Result, valid};
use crate::cuda::fields::Fields;
use crate::cuda::process::Process;

const MAX_DYNAMIC_SHARED: u32 = 8;
const CARVEOUT: u32 = 9;

pub struct Function {
    pub module: u64,
    pub name: String,
    compiled: Option<Result<Arc<Kernel>>>,
    /// What the program has opted in to.
    max_dynamic_shared_bytes: Option<u64>,
    carveout_percent: Option<u32>,
    cache_config: u32,
    pub(super) cluster: ClusterAttributes,
}

impl Function {
    pub(super) fn new(module: u64, name: String) -> Self {
        Function {
            module,
            name,
            compiled: None,
            max_dynamic_shared_bytes: None,
            carveout_percent: None,
            cache_config: 0,
            cluster: ClusterAttributes::default(),
        }
    }
}

impl Process {
    pub fn function(&mut self, function: u64) -> Result<&mut Function> {
        self.modules.functions.get_mut(&function).ok_or(InvalidDeviceFunction)
    }

    /// One handle serves as a kernel and as its function.
    pub fn give_same_function(&mut self, pointer: u64, function: u64) -> Result {
        self.function(function)?;
        self.give(pointer, function)
    }

    pub fn give_function(&mut self, pointer: u64, module: u64, name: u64) -> Result {
        let name = self.read_text(name)?;
        self.ptx_of(module)?.kernels().iter().find(|kernel| kernel.name() == name).ok_or(SymbolNotFound)?;
        let function = self.function_called(module, name);
        self.give(pointer, function)
    }

    /// The count of a module's kernels, and the handles of as many as there is room for.
    pub fn list_functions(&mut self, list: u64, room: u32, count: u64, module: u64) -> Result {
        let ptx = self.ptx_of(module)?;
        self.offer(count, ptx.kernels().len() as u32)?;
        let handles = Vec::from_iter(
            ptx.kernels().iter().take(room as usize).map(|it| self.function_called(module, it.name().into())),
        );
        if room == 0 { Ok(()) } else { self.give_array(list, &handles) }
    }

    fn function_called(&mut self, module: u64, name: String) -> u64 {
        let known =
            self.modules.functions.iter().find(|(_, function)| function.module == module && function.name == name);
        known.map(|(&handle, _)| handle).unwrap_or_else(|| {
            let handle = self.new_handle();
            self.modules.functions.insert(handle, Function::new(module, name));
            handle
        })
    }

    pub fn give_function_name(&mut self, pointer: u64, function: u64) -> Result {
        let name = self.function(function)?.name.clone();
        let address = self.channel.keep(name.as_bytes())?;
        self.give(pointer, address)
    }

    pub(super) fn kernel(&mut self, handle: u64) -> Result<Arc<Kernel>> {
        let function = self.function(handle)?;
        if let Some(compiled) = &function.compiled {
            return compiled.clone();
        }
        let (module, name) = (function.module, function.name.clone());
        let module = self.loaded_module(module)?;
        let compiled = self.shared.with_profiler(|profiler| profiler.compile(&self.card.device, &module, &name));
        let compiled = compiled.ok_or(CudartUnloading)?.map_err(|error| {
            self.cannot_run(
                (&error).into(),
                error.diagnostic().within(format!("cannot run {}", gpusim::demangle(&name))),
            )
        });
        self.function(handle)?.compiled.insert(compiled).clone()
    }

    pub fn parameter_info(&mut self, function: u64, index: u64, offset: u64, bytes: u64) -> Result {
        let ranges = self.kernel(function)?.signature().parameter_ranges();
        let range = ranges.get(index as usize).ok_or(InvalidValue)?;
        self.give(offset, range.start as u64)?;
        self.offer(bytes, range.len() as u64)
    }

    pub(super) fn max_dynamic_shared_bytes(&mut self, function: u64) -> Result<u64> {
        let kernel = self.kernel(function)?;
        let unasked = u64::from(self.chip.default_shared_bytes_per_block);
        let unasked = unasked.saturating_sub(self.card.device.attributes(&kernel).static_shared_bytes);
        Ok(self.function(function)?.max_dynamic_shared_bytes.unwrap_or(unasked))
    }

    /// The shared memory of an SM that the program prefers for a function, if it has said.
    pub(super) fn carveout_bytes(&mut self, function: u64, of_launch: Option<u32>) -> Result<Option<u32>> {
        let of_device = self.cache_config();
        let function = self.function(function)?;
        let config = if function.cache_config == 0 { of_device } else { function.cache_config };
        let percent = of_launch.or(function.carveout_percent).or([None, Some(100), Some(0), Some(50)][config as usize]);
        Ok(percent.map(|percent| (u64::from(self.chip.shared_bytes_per_sm) * u64::from(percent.min(100)) / 100) as u32))
    }

    /// By the numbers of `CUfunction_attribute`.
    pub fn function_attribute(&mut self, function: u64, attribute: u32) -> Result<i32> {
        let kernel = self.kernel(function)?;
        let own = self.card.device.attributes(&kernel);
        Ok(match attribute {
            0 => own.max_threads_per_block as i32,
            1 => own.static_shared_bytes as i32,
            2 => own.constant_bytes as i32,
            3 => own.local_bytes as i32,
            4 => own.registers as i32,
            5 => own.target as i32,
            6 => self.shared.config.compute_capability() as i32,
            MAX_DYNAMIC_SHARED => self.max_dynamic_shared_bytes(function)? as i32,
            CARVEOUT => self.function(function)?.carveout_percent.map_or(-1, |percent| percent as i32),
            7 => 0,
            _ => self.cluster_attribute(function, attribute)?,
        })
    }

    /// A `cudaFuncAttributes`.
    pub fn give_function_attributes(&mut self, pointer: u64, function: u64) -> Result {
        let mut read = |attributes: &[u32]| {
            attributes.iter().map(|&it| self.function_attribute(function, it)).collect::<Result<Vec<_>>>()
        };
        let sizes = Vec::from_iter(read(&[1, 2, 3])?.into_iter().map(|bytes| bytes as u64));
        let fields = Fields::zeroed(144).with(0, sizes).with(24, read(&[0, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 14])?);
        self.write_fields(pointer, &fields)
    }

    pub fn set_function_attribute(&mut self, function: u64, attribute: u32, value: i32) -> Result {
        let room = i64::from(self.chip.shared_bytes_per_block) - i64::from(self.function_attribute(function, 1)?);
        match attribute {
            MAX_DYNAMIC_SHARED if (0..=room).contains(&value.into()) => {
                self.function(function)?.max_dynamic_shared_bytes = Some(value as u64)
            }
            CARVEOUT if (-1..=100).contains(&value) => {
                self.function(function)?.carveout_percent = value.try_into().ok()
            }
            _ => self.set_cluster_attribute(function, attribute, value)?,
        }
        Ok(())
    }

    pub fn set_function_cache_config(&mut self, function: u64, config: u32) -> Result {
        let function = self.function(function)?;
        valid(config <= 3).map(|()| function.cache_config = config)
    }

    /// For a grid that fills the chip.
    pub fn blocks_per_sm(&mut self, function: u64, threads: i32, shared_bytes: u64) -> Result<u32> {
        let kernel = self.kernel(function)?;
        valid(threads > 0)?;
        if threads as u32 > self.chip.threads_per_block || shared_bytes > self.max_dynamic_shared_bytes(function)? {
            return Ok(0);
        }
        let shape = LaunchShape {
            dynamic_shared_bytes: shared_bytes,
            carveout_bytes: self.carveout_bytes(function, None)?,
            ..LaunchShape::new([self.chip.sms * self.chip.blocks_per_sm, 1, 1], [threads as u32, 1, 1])
        };
        let shape = self.tuned(function, shape)?;
        Ok(self.card.device.occupancy_without_clusters(&kernel, &shape).blocks_per_sm)
    }

    /// The shape with the sizes that the user gave for the function.
    pub(super) fn tuned(&mut self, function: u64, shape: LaunchShape) -> Result<LaunchShape> {
        let kernel = self.kernel(function)?;
        self.shared.with_profiler(|profiler| profiler.shape_for(&kernel, shape)).ok_or(CudartUnloading)
    }

    pub fn available_shared_bytes(&mut self, pointer: u64, function: u64, blocks: i32, threads: i32) -> Result {
        valid(blocks > 0 && self.blocks_per_sm(function, threads, 0)? >= blocks as u32)?;
        let (mut fitting, mut too_much) = (0, self.max_dynamic_shared_bytes(function)? + 1);
        while too_much - fitting > 1 {
            let middle = fitting.midpoint(too_much);
            *if self.blocks_per_sm(function, threads, middle)? >= blocks as u32 {
                &mut fitting
            } else {
                &mut too_much
            } = middle;
        }
        self.give(pointer, fitting)
    }

    /// The largest block that gives the most resident threads. `sizer` is the program's function from a block's size to
    /// its shared memory, if it has one.
    pub fn best_block_size(
        &mut self,
        [grid, block]: [u64; 2],
        function: u64,
        sizer: u64,
        shared_bytes: u64,
        limit: i32,
    ) -> Result {
        let most = self.function_attribute(function, 0)?.min(if limit > 0 { limit } else { i32::MAX });
        let mut best = (0, 0, 0);
        for threads in (1..=(most + 31) / 32).map(|warps| most.min(32 * warps)) {
            let shared_bytes = if sizer == 0 { shared_bytes } else { self.channel.call(sizer, threads as u64)? };
            let blocks = self.blocks_per_sm(function, threads, shared_bytes)?;
            best = best.max((blocks * threads as u32, if blocks > 0 { threads } else { 0 }, blocks));
        }
        self.give(grid, best.2 * self.chip.sms)?;
        self.give(block, best.1)
    }
}
