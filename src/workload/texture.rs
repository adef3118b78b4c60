//! A launch file's textures.

use gpusim_ir::semantics::texture::{AddressMode, Channel, Filter, Texture};
use serde::Deserialize;

use super::invalid;
use super::{Array, BufferId, Element};
use crate::diagnostic::Diagnostic;

/// A texture of a workload.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedTexture {
    /// It is bound to the module's texture reference of this name, if there is one.
    pub name: String,
    /// The buffer that holds its texels.
    pub buffer: BufferId,
    /// Its size, its format and how it is sampled.
    pub texture: Texture,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TextureFields {
    pub buffer: String,
    width: Option<u32>,
    height: Option<u32>,
    channels: Option<u8>,
    #[serde(default)]
    normalized_read: bool,
    #[serde(default)]
    normalized_coordinates: bool,
    address: Option<Addressing>,
    address_y: Option<Addressing>,
    filter: Option<Filtering>,
}

#[derive(Clone, Copy, Deserialize)]
enum Addressing {
    Wrap,
    Clamp,
    Mirror,
    Border,
}

#[derive(Clone, Copy, Deserialize)]
enum Filtering {
    Point,
    Linear,
}

impl TextureFields {
    pub fn plain(buffer: &str) -> Self {
        TextureFields { buffer: buffer.into(), ..TextureFields::default() }
    }

    /// What is left out comes from the array: its type, and its shape as width, (height, width) or
    /// (height, width, channels).
    pub fn over(&self, array: &Array) -> Result<Texture, Diagnostic> {
        let channels = self.channels.map_or_else(|| array.shape.get(2).copied().unwrap_or(1), u64::from);
        if ![1, 2, 4].contains(&channels) {
            return Err(invalid(format!("a texture has 1, 2 or 4 channels, not {channels}")));
        }
        let texels = array.elements() / channels;
        let rows = (self.width.is_none() && array.shape.len() > 1).then(|| array.shape[0]);
        let height = self.height.map(u64::from).or(rows);
        let width = self.width.map_or_else(|| texels / height.unwrap_or(1).max(1), u64::from);
        let rows = height.unwrap_or(1);
        if width.max(rows) > i32::MAX as u64 || !(1..=texels).contains(&(width * rows)) {
            return Err(invalid(format!(
                "a texture of {width} by {rows} does not suit the {texels} texels of `{}`",
                self.buffer
            )));
        }
        Ok(Texture {
            width: width as u32,
            height: height.map(|rows| rows as u32),
            channels: channels as u8,
            channel: channel(array.element)?,
            normalized_read: self.normalized_read,
            normalized_coordinates: self.normalized_coordinates,
            address: [self.address, self.address_y.or(self.address)].map(|mode| match mode {
                None | Some(Addressing::Clamp) => AddressMode::Clamp,
                Some(Addressing::Wrap) => AddressMode::Wrap,
                Some(Addressing::Mirror) => AddressMode::Mirror,
                Some(Addressing::Border) => AddressMode::Border,
            }),
            filter: if matches!(self.filter, Some(Filtering::Linear)) { Filter::Linear } else { Filter::Point },
        })
    }
}

fn channel(element: Element) -> Result<Channel, Diagnostic> {
    Ok(match element {
        Element::U8 => Channel::U8,
        Element::I8 => Channel::S8,
        Element::U16 => Channel::U16,
        Element::I16 => Channel::S16,
        Element::U32 => Channel::U32,
        Element::I32 => Channel::S32,
        Element::F16 => Channel::F16,
        Element::F32 => Channel::F32,
        other => return Err(invalid(format!("a texture holds integers of up to 32 bits, f16 or f32, not {other}"))),
    })
}
