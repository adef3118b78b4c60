//! CUDA arrays. Here one is plain device memory, with its rows and slices packed.

use std::collections::HashMap;

use gpusim::{Buffer, Channel, Geometry};

use super::textures::View;
use super::{Place, Side};
use crate::cuda::calls::Extent;
use crate::cuda::error::CudaError::{
    InvalidChannelDescriptor, InvalidMemcpyDirection, InvalidResourceHandle, InvalidValue,
};
use crate::cuda::error::{Result, require, valid};
use crate::cuda::fields::Fields;
use crate::cuda::process::Process;

const LAYERED: u32 = 1;
const CUBEMAP: u32 = 4;
const FACES: u64 = 6;

/// Each type of channel, with its `cudaChannelFormatKind` and its `CUarray_format`.
const CHANNELS: [(Channel, u32, u32); 8] = [
    (Channel::U8, 1, 0x01),
    (Channel::U16, 1, 0x02),
    (Channel::U32, 1, 0x03),
    (Channel::S8, 0, 0x08),
    (Channel::S16, 0, 0x09),
    (Channel::S32, 0, 0x0a),
    (Channel::F16, 2, 0x10),
    (Channel::F32, 2, 0x20),
];

#[derive(Default)]
pub struct Arrays {
    all: HashMap<u64, Array>,
    /// What each texture and surface object was made from.
    pub(super) views: HashMap<u64, View>,
}

#[derive(Clone, Copy)]
pub struct Array {
    pub buffer: Buffer,
    pub format: Format,
    /// In texels, with 0 along an axis that it lacks.
    pub extent: Extent,
    flags: u32,
}

#[derive(Clone, Copy)]
pub struct Format {
    pub channel: Channel,
    pub channels: u8,
}

impl Format {
    /// From the `cudaChannelFormatDesc` at an offset.
    pub(super) fn of_runtime(fields: &Fields, offset: usize) -> Result<Self> {
        let (bits, kind) = (fields.array::<u32, 4>(offset), fields.get::<u32>(offset + 16));
        let channels = bits.iter().take_while(|&&own| own == bits[0]).count();
        let known = CHANNELS.iter().find(|(channel, own, _)| *own == kind && 8 * channel.bytes() == bits[0]);
        let known = known.filter(|_| channels != 3 && bits[channels..].iter().all(|&rest| rest == 0));
        known.map(|&(channel, ..)| Format { channel, channels: channels as u8 }).ok_or(InvalidChannelDescriptor)
    }

    /// From the `CUarray_format` and the number of channels at an offset.
    pub(super) fn of_driver(fields: &Fields, offset: usize) -> Result<Self> {
        let [format, channels] = fields.array::<u32, 2>(offset);
        let known = CHANNELS.iter().find(|(_, _, own)| *own == format && [1, 2, 4].contains(&channels));
        known.map(|&(channel, ..)| Format { channel, channels: channels as u8 }).ok_or(InvalidValue)
    }

    pub(super) fn bytes(self) -> u64 {
        u64::from(self.channel.bytes()) * u64::from(self.channels)
    }

    fn numbers(self) -> (u32, u32) {
        CHANNELS
            .iter()
            .find(|(channel, ..)| *channel == self.channel)
            .map_or((0, 0), |&(_, kind, format)| (kind, format))
    }
}

impl Array {
    pub(super) fn geometry(&self) -> Geometry {
        let depth = self.extent.depth as u32;
        match (self.flags & CUBEMAP != 0, self.flags & LAYERED != 0) {
            (true, true) => Geometry::LayeredCubemap { layers: depth / FACES as u32 },
            (true, false) => Geometry::Cubemap,
            (false, true) => Geometry::Layered { layers: depth },
            (false, false) if depth > 0 => Geometry::Volume { depth },
            (false, false) => Geometry::Flat,
        }
    }
}

impl Process {
    pub(super) fn array(&self, array: u64) -> Result<Array> {
        self.card.arrays.all.get(&array).copied().ok_or(InvalidResourceHandle)
    }

    pub fn allocate_runtime_array(&mut self, pointer: u64, format: u64, extent: Extent, flags: u32) -> Result {
        let format = Format::of_runtime(&self.read_fields(format, 20)?, 0)?;
        self.allocate_array(pointer, format, extent, flags)
    }

    /// From a `CUDA_ARRAY_DESCRIPTOR`, or a `CUDA_ARRAY3D_DESCRIPTOR`.
    pub fn allocate_driver_array(&mut self, pointer: u64, descriptor: u64, is_3d: bool) -> Result {
        let fields = self.read_fields(descriptor, if is_3d { 36 } else { 24 })?;
        if is_3d {
            return self.allocate_array(pointer, Format::of_driver(&fields, 24)?, fields.extent(0), fields.get(32));
        }
        self.allocate_array(pointer, Format::of_driver(&fields, 16)?, Extent { depth: 0, ..fields.extent(0) }, 0)
    }

    fn allocate_array(&mut self, pointer: u64, format: Format, extent: Extent, flags: u32) -> Result {
        let (Extent { width, height, depth }, is_layered) = (extent, flags & LAYERED != 0);
        valid(pointer != 0 && width > 0 && width.max(height).max(depth) <= self.attribute(21)?)?;
        valid(if is_layered { depth > 0 } else { depth == 0 || height > 0 })?;
        valid(
            flags & CUBEMAP == 0 || (width == height && depth.is_multiple_of(FACES) && (depth == FACES || is_layered)),
        )?;
        if flags >= 0x10 {
            return Err(self.unsupported("a sparse or deferred array"));
        }
        self.check_is_safe_in_capture()?;
        let bytes = format.bytes() * width * height.max(1) * depth.max(1);
        let buffer = self.card.device.allocate(&format!("array {}", self.card.arrays.all.len() + 1), bytes)?;
        self.give_handle(pointer)
            .map(|array| _ = self.card.arrays.all.insert(array, Array { buffer, format, extent, flags }))
    }

    pub fn free_array(&mut self, array: u64) -> Result {
        if array == 0 {
            return Ok(());
        }
        self.synchronise()?;
        Ok(self.card.device.free(self.card.arrays.all.remove(&array).ok_or(InvalidResourceHandle)?.buffer)?)
    }

    /// Any of the pointers may be null.
    pub fn give_array_info(&mut self, [format_pointer, extent_pointer, flags_pointer]: [u64; 3], array: u64) -> Result {
        let Array { format, extent, flags, .. } = self.array(array)?;
        let bits = (0..4).map(|index| if index < format.channels { 8 * format.channel.bytes() } else { 0 });
        if format_pointer != 0 {
            self.give_array(format_pointer, &Vec::from_iter(bits.chain([format.numbers().0])))?;
        }
        if extent_pointer != 0 {
            self.give_array(extent_pointer, &[extent.width, extent.height, extent.depth])?;
        }
        self.offer(flags_pointer, flags)
    }

    pub fn give_array_descriptor(&mut self, pointer: u64, array: u64, is_3d: bool) -> Result {
        let Array { format, extent, flags, .. } = self.array(array)?;
        let (sizes, rest) =
            ([extent.width, extent.height, extent.depth], [format.numbers().1, format.channels.into(), flags]);
        let count = if is_3d { 3 } else { 2 };
        self.write_fields(pointer, &Fields::zeroed(12 * count).with(0, &sizes[..count]).with(8 * count, &rest[..count]))
    }

    pub(super) fn array_element_bytes(&self, array: u64) -> Result<u64> {
        self.array(array).map(|array| array.format.bytes())
    }

    /// An array as one side of a copy, which must stay within it. The position's and the extent's widths are in bytes.
    pub(super) fn array_side(&self, array: u64, position: [u64; 3], extent: Extent, place: Place) -> Result<Side> {
        let Array { buffer, format, extent: own, .. } = self.array(array)?;
        require(place != Place::Host, InvalidMemcpyDirection)?;
        let (pitch, rows) = (own.width * format.bytes(), own.height.max(1));
        let ends = position
            .into_iter()
            .zip([extent.width, extent.height, extent.depth])
            .map(|(at, size)| at.saturating_add(size));
        valid(ends.zip([pitch, rows, own.depth.max(1)]).all(|(end, size)| end <= size))?;
        Ok(Side { address: buffer.address(), pitch, slice_pitch: pitch * rows, place: Place::Device }.at(position))
    }
}
