//! A simulated device that holds a workload's modules and buffers.

use xxhash_rust::xxh3::xxh3_128;

use crate::diagnostic::Code;
use crate::workload::{Array, Backend, Bindings, BufferId, PlannedTexture, Reserves, Resumption};
use crate::{Config, Device, Error, Module, ModuleLayout, Ptx, Workload};

/// The device, and where the workload lies in it.
pub(crate) struct Memory {
    pub device: Device,
    /// In the workload's order.
    pub modules: Vec<Module>,
    pub bindings: Bindings,
    /// The bytes of each buffer, in the workload's order.
    sizes: Vec<u64>,
}

/// The simulator as a backend.
struct Loader<F> {
    device: Device,
    modules: Vec<Module>,
    /// For filling large buffers.
    threads: usize,
    on_load: F,
}

impl Memory {
    /// `on_load` sees each module, with its index, before any large buffer is filled. Its error comes that much sooner.
    pub fn new(
        workload: &Workload,
        config: &Config,
        threads: usize,
        mut on_load: impl FnMut(&Device, &Module, usize) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        if let Some(Resumption { snapshot, module }) = &workload.resumes {
            let device = Device::from_snapshot(config, snapshot)?;
            let module = module.with_code(workload.modules[0].clone())?;
            on_load(&device, &module, 0)?;
            return Ok(Memory { device, modules: vec![module], bindings: Bindings::default(), sizes: Vec::new() });
        }
        let mut loader = Loader { device: Device::new(config), modules: Vec::new(), threads, on_load };
        let bindings = workload.place_on(&mut loader)?;
        let sizes = workload.buffers.iter().map(|buffer| buffer.array.bytes()).collect();
        Ok(Memory { device: loader.device, modules: loader.modules, bindings, sizes })
    }

    pub fn contents(&self, id: BufferId) -> &[u8] {
        let found = self.device.read_at(self.bindings.address(id), self.sizes[id.0]);
        found.expect("a workload's buffers are never freed")
    }

    /// A hash of each buffer, in the workload's order, to tell which of them a run changes.
    pub fn hashes(&self) -> Vec<u128> {
        (0..self.sizes.len()).map(|index| xxh3_128(self.contents(BufferId(index)))).collect()
    }
}

impl<F: FnMut(&Device, &Module, usize) -> Result<(), Error>> Backend for Loader<F> {
    type Error = Error;

    fn keeps_addresses(&self, end: u64) -> bool {
        end <= u32::MAX.into() || !self.device.chip().instruction_set.narrow_addresses
    }

    fn load(&mut self, ptx: &Ptx, layout: &ModuleLayout) -> Result<(), Error> {
        let module = self.device.load_at(ptx.clone(), layout)?;
        (self.on_load)(&self.device, &module, self.modules.len())?;
        self.modules.push(module);
        Ok(())
    }

    fn variable(&mut self, module: usize, name: &str, bytes: u64) -> Result<u64, Error> {
        let variable = self.modules[module].variable(name).filter(|variable| variable.bytes() >= bytes);
        let undefined = || Code::Link.error(format!("the module does not define `{name}`"));
        Ok(variable.ok_or_else(undefined)?.address())
    }

    fn allocate(&mut self, label: &str, bytes: u64, address: Option<u64>) -> Result<u64, Error> {
        let buffer = match address {
            Some(address) => self.device.allocate_at(label, address, bytes)?,
            None => self.device.allocate(label, bytes)?,
        };
        Ok(buffer.address())
    }

    fn reserve(&mut self, reserves: &Reserves) -> Result<(), Error> {
        reserves.stack_bytes.into_iter().for_each(|bytes| self.device.set_stack_bytes(bytes));
        reserves.heap_bytes.into_iter().try_for_each(|bytes| self.device.set_heap_bytes(bytes))?;
        let Some(address) = reserves.heap_address else { return Ok(()) };
        let heap = self.device.buffer_at(address);
        self.device.adopt_heap(heap.ok_or_else(|| Code::InvalidValue.error("the heap's buffer has no bytes"))?)
    }

    fn create_texture(&mut self, planned: &PlannedTexture, address: u64) -> Result<u64, Error> {
        let &PlannedTexture { texture, layout, .. } = planned;
        let handle = match planned.handle {
            Some(handle) => self.device.create_texture_as(handle, address, texture, layout).map(|()| handle),
            None => self.device.create_texture_with(address, texture, layout),
        };
        let handle = handle.map_err(|error| error.diagnostic().within(format!("texture `{}`", planned.name)))?;
        self.modules.iter().try_for_each(|module| self.device.bind_texture(module, &planned.name, handle).map(drop))?;
        Ok(handle)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        self.device.write_at(address, bytes)
    }

    fn fill(&mut self, address: u64, array: &Array) -> Result<(), Error> {
        array.write_to(self.device.memory_at_mut(address, array.bytes())?, self.threads)
    }
}
