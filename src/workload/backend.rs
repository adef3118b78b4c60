//! The one way to put a workload on a device, simulated or real.

use super::{
    Array, BufferId, Location, Movable, PlannedBuffer, PlannedLaunch, PlannedTexture, Reserves, Target, Value, Workload,
};
use crate::diagnostic::Code;
use crate::{Error, ModuleLayout, Ptx};

/// What [`Workload::place_on`] needs of a device. The simulator is one backend, and a real GPU's driver another.
pub trait Backend {
    /// The device's own errors, which must be able to hold the library's.
    type Error: From<Error>;

    /// Whether it keeps given addresses that reach up to `end`, even those that are [`Movable`].
    fn keeps_addresses(&self, end: u64) -> bool;

    /// Loads the next of the workload's modules, at the addresses that the layout gives.
    fn load(&mut self, ptx: &Ptx, layout: &ModuleLayout) -> Result<(), Self::Error>;

    /// The address of a variable of a loaded module, which must have at least so many bytes.
    fn variable(&mut self, module: usize, name: &str, bytes: u64) -> Result<u64, Self::Error>;

    /// Allocates zeroed memory, at the given address if there is one, and returns its address.
    fn allocate(&mut self, label: &str, bytes: u64, address: Option<u64>) -> Result<u64, Self::Error>;

    /// Sizes the heap and the stack, once the buffers are allocated.
    fn reserve(&mut self, reserves: &Reserves) -> Result<(), Self::Error>;

    /// Makes a texture whose first texel is at an address, binds any texture reference of its name, and returns its handle,
    /// which is the texture's own if it has one.
    fn create_texture(&mut self, texture: &PlannedTexture, address: u64) -> Result<u64, Self::Error>;

    /// Copies bytes to the device.
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Self::Error>;

    /// Writes an array's contents. A device whose memory is the host's can fill it in place.
    fn fill(&mut self, address: u64, array: &Array) -> Result<(), Self::Error> {
        self.write(address, &array.to_bytes()?)
    }
}

/// The addresses and handles that a device gave to a workload's buffers and textures.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    buffers: Vec<u64>,
    textures: Vec<u64>,
}

impl Workload {
    /// Loads the modules, allocates the buffers, makes the textures and writes the first contents.
    pub fn place_on<B: Backend>(&self, backend: &mut B) -> Result<Bindings, B::Error> {
        let mut bindings = Bindings { buffers: vec![0; self.buffers.len()], textures: vec![0; self.textures.len()] };
        let keeps_all = self.end_of_addresses().is_some_and(|end| backend.keeps_addresses(end));
        let moves = self.movable() == Movable::Everything && !keeps_all;
        let keeps_layout = self.movable() == Movable::Nothing || keeps_all && self.places_every_variable();
        // Given addresses are taken first, so that nothing else is put in their way.
        for (PlannedBuffer { label, array, location, .. }, address) in self.buffers.iter().zip(&mut bindings.buffers) {
            if let (&Location::At(wanted), false) = (location, moves) {
                *address = backend.allocate(label, array.bytes(), Some(wanted))?;
            }
        }
        let any_layout = ModuleLayout::default();
        for (index, ptx) in self.modules.iter().enumerate() {
            backend.load(ptx, if index == 0 && keeps_layout { &self.setup.layout } else { &any_layout })?;
        }
        for (buffer, address) in self.buffers.iter().zip(&mut bindings.buffers) {
            match buffer.location {
                Location::At(_) if !moves => {}
                Location::At(_) | Location::Anywhere => {
                    *address = backend.allocate(&buffer.label, buffer.array.bytes(), None)?
                }
                Location::Variable(module) => {
                    *address = backend.variable(module, &buffer.name, buffer.array.bytes())?
                }
            }
        }
        backend.reserve(&self.reserves(&bindings))?;
        // As with addresses, given handles come first.
        let (given, others): (Vec<_>, Vec<_>) =
            self.textures.iter().enumerate().partition(|(_, texture)| texture.handle.is_some());
        for (index, texture) in given.into_iter().chain(others) {
            bindings.textures[index] =
                backend.create_texture(texture, bindings.address(texture.buffer) + texture.offset)?;
        }
        for (id, buffer) in self.buffers().filter(|(_, buffer)| !buffer.array.is_untouched()) {
            backend.fill(bindings.address(id), &buffer.array)?;
        }
        for (id, value) in &self.assignments {
            backend.write(bindings.address(*id), &bindings.resolve(value)?)?;
        }
        Ok(bindings)
    }
}

impl Bindings {
    /// The address of a buffer's first byte.
    pub fn address(&self, id: BufferId) -> u64 {
        self.buffers[id.0]
    }

    /// The bytes of each of a launch's parameters.
    pub fn arguments(&self, launch: &PlannedLaunch) -> Result<Vec<Vec<u8>>, Error> {
        launch.arguments.iter().map(|value| self.resolve(value)).collect()
    }

    fn resolve(&self, value: &Value) -> Result<Vec<u8>, Error> {
        let bytes = value.resolve(|target| match target {
            Target::Buffer(id, offset) => self.address(id).wrapping_add(offset),
            Target::Texture(index) => self.textures[index],
        });
        let too_wide = "the buffers pass the 4 GB that the module's 32-bit addresses reach";
        bytes.ok_or_else(|| Code::InvalidAddress.error(too_wide).into())
    }
}
