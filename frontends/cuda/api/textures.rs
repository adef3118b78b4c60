//! Texture and surface objects.

use gpusim::{AddressMode, Channel, Filter, Texture, TextureLayout};

use super::arrays::Format;
use super::attributes::{PITCH_ALIGNMENT, TEXTURE_ALIGNMENT};
use crate::cuda::calls::Library;
use crate::cuda::error::CudaError::{InvalidFilterSetting, InvalidNormSetting, InvalidValue};
use crate::cuda::error::{Result, require, valid};
use crate::cuda::fields::Fields;
use crate::cuda::process::Process;

const ARRAY: u32 = 0;
const LINEAR: u32 = 2;
const PITCHED: u32 = 3;
/// The part of a resource's description that CUDA 12 and 13 have in common.
const RESOURCE_BYTES: u64 = 64;

/// The descriptions that an object was made from.
pub struct View {
    resource: Vec<u8>,
    sampling: Vec<u8>,
}

impl Process {
    /// The texels that a `cudaResourceDesc` or a `CUDA_RESOURCE_DESC` describes, sampled in the plainest way.
    fn resource(&self, fields: &Fields) -> Result<(u64, Texture, TextureLayout)> {
        let (is_driver, handle, mut layout) =
            (self.call.library == Library::Driver, fields.get::<u64>(8), TextureLayout::default());
        let own_format = || if is_driver { Format::of_driver(fields, 16) } else { Format::of_runtime(fields, 16) };
        let [size, rows, pitch] = fields.array::<u64, 3>(if is_driver { 24 } else { 40 });
        let (address, format, width, height) = match fields.get(0) {
            ARRAY => {
                let array = self.array(handle)?;
                layout.geometry = array.geometry();
                (array.buffer.address(), array.format, array.extent.width, array.extent.height)
            }
            LINEAR => {
                let format = own_format()?;
                // The size may pass the allocation's end, as long as no fetch does.
                let found = self.allocation_at(handle).ok_or(InvalidValue)?;
                (handle, format, size.min(found.address + found.bytes - handle) / format.bytes(), 0)
            }
            PITCHED => {
                layout.row_pitch = valid(pitch.is_multiple_of(PITCH_ALIGNMENT) && rows > 0).map(|()| Some(pitch))?;
                (handle, own_format()?, size, rows)
            }
            1 => return Err(self.unsupported("a mipmapped texture")),
            _ => return Err(InvalidValue),
        };
        valid(address.is_multiple_of(TEXTURE_ALIGNMENT) && width.max(height) <= self.attribute(69)?)?;
        let texture = Texture {
            width: width as u32,
            height: (height > 0).then_some(height as u32),
            channels: format.channels,
            channel: format.channel,
            normalized_read: false,
            normalized_coordinates: false,
            address: [AddressMode::Border; 2],
            filter: Filter::Point,
        };
        Ok((address, texture, layout))
    }

    pub fn create_texture(&mut self, pointer: u64, resource: u64, sampling: u64, view: u64) -> Result {
        let is_driver = self.call.library == Library::Driver;
        let (resource, sampling) = (
            self.read_fields(resource, RESOURCE_BYTES)?,
            self.read_fields(sampling, if is_driver { 104 } else { 72 })?,
        );
        let (address, mut texture, mut layout) = self.resource(&resource)?;
        let (is_float, flags) = (matches!(texture.channel, Channel::F16 | Channel::F32), sampling.get::<u32>(16));
        let (normalized_read, normalized_coordinates, is_srgb) = match is_driver {
            true => (flags & 1 == 0 && !is_float && texture.channel.bytes() < 4, flags & 2 != 0, flags & 0x10 != 0),
            false => (flags == 1, sampling.get::<u32>(40) != 0, sampling.get::<u32>(20) != 0),
        };
        if view != 0 || is_srgb {
            return Err(self.unsupported("a texture with a resource view or sRGB conversion"));
        }
        require(!normalized_read || (!is_float && texture.channel.bytes() < 4), InvalidNormSetting)?;
        texture.normalized_read = normalized_read;
        // Linear memory is only ever fetched by index.
        if resource.get::<u32>(0) != LINEAR {
            let filters = sampling.get::<u32>(12) == 1;
            require(!filters || is_float || normalized_read, InvalidFilterSetting)?;
            let modes = [AddressMode::Wrap, AddressMode::Clamp, AddressMode::Mirror, AddressMode::Border];
            let [x, y, z] =
                sampling.array::<u32, 3>(0).map(|mode| modes.get(mode as usize).copied().ok_or(InvalidValue));
            (texture.address, layout.address_z) = ([x?, y?], Some(z?));
            (texture.normalized_coordinates, layout.border) =
                (normalized_coordinates, sampling.array(if is_driver { 40 } else { 24 }));
            texture.filter = if filters { Filter::Linear } else { Filter::Point };
        }
        let handle = self.card.device.create_texture_with(address, texture, layout)?;
        self.card.arrays.views.insert(handle, View { resource: resource.0, sampling: sampling.0 });
        self.give(pointer, handle)
    }

    pub fn create_surface(&mut self, pointer: u64, resource: u64) -> Result {
        let resource = self.read_fields(resource, RESOURCE_BYTES)?;
        valid(resource.get::<u32>(0) == ARRAY)?;
        let (address, texture, layout) = self.resource(&resource)?;
        let handle = self.card.device.create_texture_with(address, texture, layout)?;
        self.card.arrays.views.insert(handle, View { resource: resource.0, sampling: Vec::new() });
        self.give(pointer, handle)
    }

    pub fn destroy_view(&mut self, handle: u64) -> Result {
        self.card.arrays.views.remove(&handle).map_or(Ok(()), |_| Ok(self.card.device.destroy_texture(handle)?))
    }

    pub fn give_view(&mut self, pointer: u64, handle: u64, is_resource: bool) -> Result {
        let view = self.card.arrays.views.get(&handle).ok_or(InvalidValue)?;
        self.channel.write(pointer, if is_resource { &view.resource } else { &view.sampling })
    }
}
