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
