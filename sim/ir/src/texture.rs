//! Texture fetches.

use super::{TextureId, Type};

/// `tex.1d` and `tex.2d`: `[r, g, b, a] (handle, one coordinate per dimension)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureFetch {
    /// A texture reference, with the immediate 0 as handle; or `None` for a texture object in a 64-bit register.
    pub reference: Option<TextureId>,
    pub dimensions: u8,
    /// `U32`, `S32` or `F32`.
    pub result: Type,
    /// `S32` or `F32`.
    pub coordinate: Type,
}
