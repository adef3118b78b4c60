//! Texture and surface objects.

use gpusim_ir::semantics::texture::{Image, Texture, TextureLayout};

use super::{Device, memory_error};
use crate::Error;

impl Device {
    /// Makes a texture of the texels at an address. Returns a handle, which a kernel can take as a texture object or as a
    /// surface object.
    ///
    /// A handle's high 32 bits are a fixed tag, so it is unlike any count or address. Its low 32 bits alone name the
    /// texture, and are not given out again.
    pub fn create_texture(&mut self, address: u64, texture: Texture) -> Result<u64, Error> {
        self.create_texture_with(address, texture, TextureLayout::default())
    }

    /// The same for a volume, layers or a cubemap, for rows with gaps, or with a border colour.
    ///
    /// Slices are blended, and cube faces chosen, by the formulas of the CUDA Programming Guide. No filter crosses the
    /// edge of a face. A coordinate with no axis is ignored, and a layer or face beyond the last reads the last. An
    /// access to a surface is timed, counted and checked as a global one.
    ///
    /// ```
    /// use gpusim::{AddressMode, Channel, Config, Device, Filter, Geometry, Texture, TextureLayout};
    ///
    /// fn main() -> Result<(), gpusim::Error> {
    ///     let mut device = Device::new(&Config::load("sm_90")?);
    ///     let texture = Texture {
    ///         width: 100,
    ///         height: Some(64),
    ///         channels: 1,
    ///         channel: Channel::F32,
    ///         normalized_read: false,
    ///         normalized_coordinates: true,
    ///         address: [AddressMode::Wrap; 2],
    ///         filter: Filter::Linear,
    ///     };
    ///     let mut layout = TextureLayout::default();
    ///     layout.geometry = Geometry::Volume { depth: 16 };
    ///     layout.row_pitch = Some(512);
    ///     let texels = device.allocate("volume", 512 * 64 * 16)?;
    ///     let handle = device.create_texture_with(texels.address(), texture, layout)?;
    ///     device.destroy_texture(handle)
    /// }
    /// ```
    pub fn create_texture_with(&mut self, address: u64, texture: Texture, layout: TextureLayout) -> Result<u64, Error> {
        self.machine.create_texture(None, address, Image { texture, layout }).map_err(memory_error)
    }

    /// Makes a texture with a given handle, so that handles which were recorded elsewhere stay true. The handle's low 32
    /// bits must not be 0, nor those of another texture.
    pub fn create_texture_as(
        &mut self,
        handle: u64,
        address: u64,
        texture: Texture,
        layout: TextureLayout,
    ) -> Result<(), Error> {
        self.machine.create_texture(Some(handle), address, Image { texture, layout }).map(drop).map_err(memory_error)
    }

    /// Ends a texture, and leaves its texels. A kernel that uses the handle afterwards faults.
    pub fn destroy_texture(&mut self, handle: u64) -> Result<(), Error> {
        self.machine.destroy_texture(handle).map_err(memory_error)
    }

    /// Each texture's handle, the address of its first texel, and what it was made with.
    pub fn textures(&self) -> impl Iterator<Item = (u64, u64, Texture, TextureLayout)> {
        self.machine.textures().map(|object| (object.handle, object.address, object.image.texture, object.image.layout))
    }
}
