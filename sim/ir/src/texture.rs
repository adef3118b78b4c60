//! Instructions on textures and surfaces. The first operand of each is a 64-bit handle, or the immediate 0 where it
//! names a texture reference.

use super::{Access, AtomicOp, TextureId, Type};

/// The coordinates that an instruction gives. Those of an array start with the layer, as a `U32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureGeometry {
    /// `.1d`
    Line,
    /// `.2d`
    Plane,
    /// `.3d`
    Volume,
    /// `.a1d`
    LineArray,
    /// `.a2d`
    PlaneArray,
    /// `.cube`
    Cube,
    /// `.acube`
    CubeArray,
}

impl TextureGeometry {
    pub const fn is_array(self) -> bool {
        matches!(self, Self::LineArray | Self::PlaneArray | Self::CubeArray)
    }

    pub const fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }

    /// How many coordinates follow any layer.
    pub const fn dimensions(self) -> u8 {
        match self {
            Self::Line | Self::LineArray => 1,
            Self::Plane | Self::PlaneArray => 2,
            Self::Volume | Self::Cube | Self::CubeArray => 3,
        }
    }

    /// How many there are with the layer.
    pub const fn coordinates(self) -> u8 {
        self.dimensions() + self.is_array() as u8
    }
}

/// `tex` and `tld4`: `[r, g, b, a] (handle, coordinates, any offset for each dimension)`. A texture has one level, so the
/// front end drops a level of detail or gradients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureFetch {
    /// `None` for a texture object.
    pub reference: Option<TextureId>,
    pub geometry: TextureGeometry,
    /// `U32`, `S32`, `F32` or `F16`; or `F16x2`, of which there are two.
    pub result: Type,
    /// `S32` or `F32`.
    pub coordinate: Type,
    pub has_offsets: bool,
    /// For `tld4`, the channel that it gives of each of four texels.
    pub gathered: Option<u8>,
}

impl TextureFetch {
    pub const fn results(self) -> u8 {
        if matches!(self.result, Type::F16x2) { 2 } else { 4 }
    }

    /// How many operands follow the handle.
    pub const fn operands(self) -> u8 {
        self.geometry.coordinates() + if self.has_offsets { self.geometry.dimensions() } else { 0 }
    }
}

/// `txq` and `suq`: `[d] (handle)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureQuery {
    /// `None` for a texture or surface object.
    pub reference: Option<TextureId>,
    pub property: TextureProperty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureProperty {
    Width,
    Height,
    Depth,
    /// `.array_size`
    Layers,
    NormalizedCoordinates,
}

/// How an access to a surface finds its bytes. Its x counts bytes, and not texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SurfaceAddress {
    /// Never a cube: a program gives a face as a layer.
    pub geometry: TextureGeometry,
    pub out_of_range: OutOfRange,
    /// Those of the access.
    pub bytes: u8,
}

/// What becomes of an access outside its surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OutOfRange {
    Trap,
    /// It goes to the nearest place inside.
    Clamp,
    /// A load gives zeros, and a store is dropped.
    Zero,
}

/// The global access that a surface instruction makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SurfaceOp {
    /// `suld.b`: `[one per element] (handle, coordinates)`
    Load(Access),
    /// `sust.b`: `(handle, coordinates, one per element)`
    Store(Access),
    /// `sured.b`: `(handle, coordinates, value)`
    Reduce(Access, AtomicOp),
}

impl SurfaceOp {
    pub const fn access(self) -> Access {
        let (Self::Load(access) | Self::Store(access) | Self::Reduce(access, _)) = self;
        access
    }
}
