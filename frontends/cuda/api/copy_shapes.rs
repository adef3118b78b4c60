//! The many ways in which calls describe a copy or a set.

use super::{Memcpy, Memset, Place, Side};
use crate::cuda::calls::{Extent, PitchedPointer};
use crate::cuda::error::CudaError::{InvalidMemcpyDirection, InvalidPitchValue, InvalidValue};
use crate::cuda::error::{Result, require, valid};
use crate::cuda::fields::Fields;
use crate::cuda::process::Process;

/// One side of a 2D copy of the runtime.
#[derive(Clone, Copy)]
pub enum End {
    /// An address and its pitch.
    Linear(u64, u64),
    /// An array, with a place in it in bytes and rows.
    Array(u64, u64, u64),
}

impl Memcpy {
    pub fn linear(to: u64, from: u64, bytes: u64, kind: u32) -> Result<Self> {
        let [target, source] = Place::of_kind(kind)?;
        Ok(Memcpy { to: Side::linear(to, target), from: Side::linear(from, source), extent: Extent::row(bytes) })
    }

    /// As a `cudaMemcpy3DParms`.
    pub(super) fn fields(self) -> Fields {
        let pointer = |side: Side| {
            let pitch = if side.pitch == u64::MAX { self.extent.width } else { side.pitch };
            [side.address, pitch, self.extent.width, (side.slice_pitch / pitch.max(1)).max(self.extent.height)]
        };
        let kind = (0..).find(|&kind| {
            Place::of_kind(kind).is_ok_and(|places| places == [self.to.place, self.from.place]) || kind == 4
        });
        let Extent { width, height, depth } = self.extent;
        let fields = Fields::zeroed(160).with(32, pointer(self.from)).with(96, pointer(self.to));
        fields.with(128, [width, height, depth]).with(152, [kind.unwrap_or(4)])
    }
}

impl Memset {
    /// `width` is in elements.
    pub fn rows(address: u64, pitch: u64, value: u32, element_bytes: u64, width: u64, height: u64) -> Self {
        let to = Side::pitched(address, if height > 1 { pitch } else { u64::MAX }, Place::Device);
        Memset { to, extent: Extent::rows(width.saturating_mul(element_bytes), height), value, element_bytes }
    }

    pub fn linear(address: u64, value: u32, element_bytes: u64, elements: u64) -> Self {
        Memset::rows(address, 0, value, element_bytes, elements, 1)
    }

    pub fn volume(pointer: PitchedPointer, value: u32, extent: Extent) -> Self {
        Memset { to: pointer.side(Place::Device), extent, value, element_bytes: 1 }
    }
}

impl PitchedPointer {
    fn side(self, place: Place) -> Side {
        Side { address: self.address, pitch: self.pitch, slice_pitch: self.pitch.saturating_mul(self.height), place }
    }
}

impl Process {
    pub fn copy_linear(&mut self, to: u64, from: u64, bytes: u64, kind: u32, stream: Option<u64>) -> Result {
        self.copy(Memcpy::linear(to, from, bytes, kind)?, stream)
    }

    pub fn copy_2d(&mut self, to: End, from: End, extent: Extent, kind: u32, stream: Option<u64>) -> Result {
        let side = |end, place| match end {
            End::Linear(address, pitch) => Ok(Side::pitched(address, pitch, place)),
            End::Array(array, x, y) => self.array_side(array, [x, y, 0], extent, place),
        };
        let [target, source] = Place::of_kind(kind)?;
        self.copy(Memcpy { to: side(to, target)?, from: side(from, source)?, extent }, stream)
    }

    /// A copy that takes an array as one run of bytes, from a place in it on.
    pub fn copy_run(&mut self, to: End, from: End, bytes: u64, kind: u32, stream: Option<u64>) -> Result {
        let address = |end| match end {
            End::Linear(address, _) => Ok(address),
            End::Array(array, x, y) => {
                self.array_side(array, [x, y, 0], Extent::row(0), Place::Device).map(|side| side.address)
            }
        };
        self.copy_linear(address(to)?, address(from)?, bytes, kind, stream)
    }

    /// A copy between a variable and other memory.
    pub fn symbol_copy(
        &mut self,
        symbol: u64,
        offset: u64,
        other: u64,
        bytes: u64,
        kind: u32,
        is_to_symbol: bool,
    ) -> Result<Memcpy> {
        let variable = self.symbol(symbol)?;
        require(Place::of_kind(kind)?[usize::from(!is_to_symbol)] != Place::Host, InvalidMemcpyDirection)?;
        valid(offset.checked_add(bytes).is_some_and(|end| end <= variable.bytes()))?;
        let own = variable.address() + offset;
        if is_to_symbol { Memcpy::linear(own, other, bytes, kind) } else { Memcpy::linear(other, own, bytes, kind) }
    }

    /// A `cudaMemcpy3DParms`.
    pub fn read_runtime_copy(&mut self, pointer: u64) -> Result<Memcpy> {
        let fields = self.read_fields(pointer, 160)?;
        let ([target, source], mut extent) = (Place::of_kind(fields.get(152))?, fields.extent(128));
        let arrays = [0, 64].map(|offset| fields.get::<u64>(offset)).into_iter().filter(|&array| array != 0);
        let sizes = arrays.map(|array| self.array_element_bytes(array)).collect::<Result<Vec<_>>>()?;
        valid(sizes.iter().all(|size| *size == sizes[0]))?;
        let element_bytes = sizes.first().copied().unwrap_or(1);
        extent.width = extent.width.saturating_mul(element_bytes);
        let side = |offset: usize, place| {
            let ([array, x, y, z], pointer) = (fields.array::<u64, 4>(offset), fields.pitched_pointer(offset + 32));
            valid((array == 0) != (pointer.address == 0))?;
            if array != 0 {
                return self.array_side(array, [x.saturating_mul(element_bytes), y, z], extent, place);
            }
            require(extent.depth <= 1 || extent.height <= pointer.height, InvalidPitchValue)?;
            Ok(pointer.side(place).at([x, y, z]))
        };
        Ok(Memcpy { to: side(64, target)?, from: side(0, source)?, extent })
    }

    /// A `CUDA_MEMCPY2D` or a `CUDA_MEMCPY3D`.
    pub fn read_driver_copy(&mut self, pointer: u64, is_3d: bool) -> Result<Memcpy> {
        let side_bytes = if is_3d { 88 } else { 56 };
        let fields = self.read_fields(pointer, if is_3d { 200 } else { 128 })?;
        let [width, height] = fields.array(2 * side_bytes);
        let extent = Extent { width, height, depth: if is_3d { fields.get(192) } else { 1 } };
        let side = |start: usize| {
            let ([x, y], typed) = (fields.array(start), start + if is_3d { 32 } else { 16 });
            let ([host, device, array], z) = (fields.array(typed + 8), if is_3d { fields.get(start + 16) } else { 0 });
            let [pitch, rows] = if is_3d { fields.array(start + 72) } else { [fields.get(start + 48), 0] };
            let pitch = if pitch == 0 && height <= 1 { width } else { pitch };
            let linear = |address, place| Ok(PitchedPointer { address, pitch, height: rows }.side(place).at([x, y, z]));
            match fields.get::<u32>(typed) {
                1 => linear(host, Place::Host),
                2 => linear(device, Place::Device),
                3 => self.array_side(array, [x, y, z], extent, Place::Device),
                4 => linear(device, Place::Either),
                _ => Err(InvalidValue),
            }
        };
        Ok(Memcpy { to: side(side_bytes)?, from: side(0)?, extent })
    }

    /// Lists of destinations, sources and sizes.
    pub fn copy_batch(&mut self, [targets, sources, sizes]: [u64; 3], count: u64, stream: u64) -> Result {
        let (targets, sources) = (self.read_array(targets, count)?, self.read_array(sources, count)?);
        let mut copies = targets.into_iter().zip(sources).zip(self.read_array(sizes, count)?);
        copies.try_for_each(|((to, from), bytes)| self.copy_linear(to, from, bytes, 4, Some(stream)))
    }
}
