//! Where a texture's texels lie in memory.

use super::{AddressMode, Texture};
use crate::TextureProperty;

/// Right, left, top, bottom, back and front.
pub(super) const CUBE_FACES: u32 = 6;

/// What a [`Texture`] leaves open: its slices, the distance between its rows, and its border.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TextureLayout {
    /// How many slices there are, and what they stand for.
    pub geometry: Geometry,
    /// The bytes from one row to the next. With `None` there is no gap between them.
    pub row_pitch: Option<u64>,
    /// The address mode for z. With `None` it is that for y.
    pub address_z: Option<AddressMode>,
    /// The bits of the four result words where [`AddressMode::Border`] applies.
    pub border: [u32; 4],
}

/// The slices of a texture. Each has the texture's width and height, and they follow one another at the row pitch times
/// the height.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Geometry {
    /// One slice, of one or two dimensions.
    #[default]
    Flat,
    /// Three dimensions, with filtering between the slices.
    Volume {
        /// The number of slices.
        depth: u32,
    },
    /// Slices of one or two dimensions, chosen by an index.
    Layered {
        /// The number of slices.
        layers: u32,
    },
    /// Six square faces: +x, −x, +y, −y, +z and −z.
    Cubemap,
    /// One cubemap after another.
    LayeredCubemap {
        /// The number of cubemaps.
        layers: u32,
    },
}

/// A texture with its layout: what a texture object or a surface object stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Image {
    /// Its size, its format and how it is read.
    pub texture: Texture,
    /// Its slices, pitch and border.
    pub layout: TextureLayout,
}

impl Image {
    /// The bytes from its first texel to the end of its last, or what is wrong with its shape.
    pub fn bytes(&self) -> Result<u64, &'static str> {
        let is_cube = matches!(self.layout.geometry, Geometry::Cubemap | Geometry::LayeredCubemap { .. });
        let Texture { width, height, channels, .. } = self.texture;
        if width == 0 || self.rows() == 0 || self.slices() == 0 || ![1, 2, 4].contains(&channels) {
            Err("1, 2 or 4 channels and at least one texel")
        } else if self.row_pitch() < self.row_bytes() {
            Err("a row pitch that is no less than the bytes of a row")
        } else if !self.row_pitch().is_multiple_of(self.texture.texel_bytes().into()) {
            Err("a row pitch that is a multiple of the bytes of a texel")
        } else if is_cube && height != Some(width) {
            Err("square faces to be a cubemap")
        } else {
            let rows = self.slices().saturating_mul(self.rows().into());
            Ok((rows - 1).saturating_mul(self.row_pitch()).saturating_add(self.row_bytes()))
        }
    }

    /// Those of one slice.
    pub fn rows(&self) -> u32 {
        self.texture.height.unwrap_or(1)
    }

    /// Each face of a cubemap is one.
    pub fn slices(&self) -> u64 {
        match self.layout.geometry {
            Geometry::Flat => 1,
            Geometry::Volume { depth: slices } | Geometry::Layered { layers: slices } => slices.into(),
            Geometry::Cubemap => CUBE_FACES.into(),
            Geometry::LayeredCubemap { layers } => u64::from(CUBE_FACES) * u64::from(layers),
        }
    }

    /// What `txq` and `suq` give.
    pub fn query(&self, property: TextureProperty) -> u32 {
        match (property, self.layout.geometry) {
            (TextureProperty::Width, _) => self.texture.width,
            (TextureProperty::Height, _) => self.rows(),
            (TextureProperty::Depth, _) => self.depth(),
            (TextureProperty::Layers, Geometry::Layered { layers } | Geometry::LayeredCubemap { layers }) => layers,
            (TextureProperty::Layers, _) => 0,
            (TextureProperty::NormalizedCoordinates, _) => self.texture.normalized_coordinates.into(),
        }
    }

    pub(super) fn depth(&self) -> u32 {
        if let Geometry::Volume { depth } = self.layout.geometry { depth } else { 1 }
    }

    /// The bytes of a row's texels.
    pub fn row_bytes(&self) -> u64 {
        u64::from(self.texture.width) * u64::from(self.texture.texel_bytes())
    }

    /// How far a row is from the first texel.
    pub fn row_offset(&self, row: u32, slice: u64) -> u64 {
        (slice * u64::from(self.rows()) + u64::from(row)) * self.row_pitch()
    }

    /// The bytes from one row to the next.
    pub fn row_pitch(&self) -> u64 {
        self.layout.row_pitch.unwrap_or_else(|| self.row_bytes())
    }
}
