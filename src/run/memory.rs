//! A simulated device that holds a workload's modules and buffers.

use xxhash_rust::xxh3::xxh3_128;

use crate::diagnostic::Code;
use crate::workload::{Array, Backend, Bindings, BufferId, PlannedTexture};
use crate::{Config, Device, Error, Module, Ptx, Workload};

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
        on_load: impl FnMut(&Device, &Module, usize) -> Result<(), Error>,
    ) -> Result<Self, Error> {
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

    fn load(&mut self, ptx: &Ptx) -> Result<(), Error> {
        let module = self.device.load(ptx.clone())?;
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

    fn create_texture(&mut self, planned: &PlannedTexture, address: u64) -> Result<u64, Error> {
        let handle = self.device.create_texture(address, planned.texture);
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
