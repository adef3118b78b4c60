//! A launch file's textures.

use gpusim_ir::semantics::texture::{AddressMode, Channel, Filter, Geometry, Image, Texture, TextureLayout};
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
    /// The bytes of the buffer that come before its first texel.
    pub offset: u64,
    /// Its size, its format and how it is sampled.
    pub texture: Texture,
    /// Its slices, pitch and border.
    pub layout: TextureLayout,
    /// The handle that it must have, as bytes hold it.
    pub handle: Option<u64>,
}

impl PlannedTexture {
    pub(super) fn new(name: &str, buffer: BufferId, texture: Texture) -> Self {
        PlannedTexture { name: name.into(), buffer, offset: 0, texture, layout: TextureLayout::default(), handle: None }
    }

    /// The type of its channels.
    pub(crate) fn element(&self) -> Element {
        element_of(self.texture.channel)
    }

    /// Its offset and layout as a launch file's fields, unless all have their defaults.
    pub(crate) fn unusual_layout(&self) -> Option<String> {
        let TextureLayout { geometry, row_pitch, address_z, border, .. } = self.layout;
        let fields = [
            (self.offset > 0).then(|| format!("offset: {}", self.offset)),
            match geometry {
                Geometry::Volume { depth } => Some(format!("depth: {depth}")),
                Geometry::Layered { layers } => Some(format!("layers: {layers}")),
                Geometry::Cubemap => Some("cubemap: true".into()),
                Geometry::LayeredCubemap { layers } => Some(format!("cubemap: true, layers: {layers}")),
                _ => None,
            },
            row_pitch.map(|pitch| format!("pitch: {pitch}")),
            address_z.filter(|&mode| mode != self.texture.address[1]).map(|mode| format!("address_z: {mode:?}")),
            (border != [0; 4]).then(|| format!("border: ({})", border.map(|bits| format!("{bits:#x}")).join(", "))),
        ];
        Some(Vec::from_iter(fields.into_iter().flatten()).join(", ")).filter(|text| !text.is_empty())
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TextureFields {
    pub buffer: String,
    #[serde(default)]
    offset: u64,
    #[serde(rename = "type")]
    element: Option<String>,
    width: Option<u32>,
    height: Option<u32>,
    depth: Option<u32>,
    layers: Option<u32>,
    #[serde(default)]
    cubemap: bool,
    pitch: Option<u64>,
    channels: Option<u8>,
    #[serde(default)]
    normalized_read: bool,
    #[serde(default)]
    normalized_coordinates: bool,
    address: Option<Addressing>,
    address_y: Option<Addressing>,
    address_z: Option<Addressing>,
    #[serde(default)]
    border: [u32; 4],
    filter: Option<Filtering>,
    handle: Option<u64>,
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
    pub fn over(&self, name: &str, buffer: BufferId, array: &Array) -> Result<PlannedTexture, Diagnostic> {
        let channels = self.channels.map_or_else(|| array.shape.get(2).copied().unwrap_or(1), u64::from);
        if ![1, 2, 4].contains(&channels) {
            return Err(invalid(format!("a texture has 1, 2 or 4 channels, not {channels}")));
        }
        let element = self.element.as_deref().map_or(Ok(array.element), str::parse)?;
        let layout = self.layout()?;
        if self.width.is_none() && (layout.geometry != Geometry::Flat || layout.row_pitch.is_some()) {
            return Err(invalid("a texture with a pitch, a depth, layers or faces needs its `width`"));
        }
        let texels = array.bytes().saturating_sub(self.offset) / element.bytes() as u64 / channels;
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
        let texture = Texture {
            width: width as u32,
            height: height.map(|rows| rows as u32),
            channels: channels as u8,
            channel: channel(element)?,
            normalized_read: self.normalized_read,
            normalized_coordinates: self.normalized_coordinates,
            address: [self.address, self.address_y.or(self.address)]
                .map(|mode| mode.map_or(AddressMode::Clamp, Addressing::mode)),
            filter: if matches!(self.filter, Some(Filtering::Linear)) { Filter::Linear } else { Filter::Point },
        };
        let bytes = Image { texture, layout }.bytes().map_err(|need| invalid(format!("a texture needs {need}")))?;
        if bytes > array.bytes() - self.offset {
            let (room, buffer) = (array.bytes() - self.offset, &self.buffer);
            return Err(invalid(format!("the texture takes {bytes} bytes, but `{buffer}` has {room} for it")));
        }
        Ok(PlannedTexture { name: name.into(), buffer, offset: self.offset, texture, layout, handle: self.handle })
    }

    fn layout(&self) -> Result<TextureLayout, Diagnostic> {
        let mut layout = TextureLayout::default();
        layout.geometry = match (self.depth, self.layers, self.cubemap) {
            (None, None, false) => Geometry::Flat,
            (Some(depth), None, false) => Geometry::Volume { depth },
            (None, Some(layers), false) => Geometry::Layered { layers },
            (None, None, true) => Geometry::Cubemap,
            (None, Some(layers), true) => Geometry::LayeredCubemap { layers },
            (Some(_), ..) => return Err(invalid("a texture with a depth has no layers and is no cubemap")),
        };
        (layout.row_pitch, layout.border) = (self.pitch, self.border);
        layout.address_z = self.address_z.map(Addressing::mode);
        Ok(layout)
    }
}

impl Addressing {
    fn mode(self) -> AddressMode {
        match self {
            Addressing::Wrap => AddressMode::Wrap,
            Addressing::Clamp => AddressMode::Clamp,
            Addressing::Mirror => AddressMode::Mirror,
            Addressing::Border => AddressMode::Border,
        }
    }
}

const CHANNELS: [(Element, Channel); 8] = [
    (Element::U8, Channel::U8),
    (Element::I8, Channel::S8),
    (Element::U16, Channel::U16),
    (Element::I16, Channel::S16),
    (Element::U32, Channel::U32),
    (Element::I32, Channel::S32),
    (Element::F16, Channel::F16),
    (Element::F32, Channel::F32),
];

fn channel(element: Element) -> Result<Channel, Diagnostic> {
    let found = CHANNELS.into_iter().find_map(|(own, channel)| (own == element).then_some(channel));
    found.ok_or_else(|| invalid(format!("a texture holds integers of up to 32 bits, f16 or f32, not {element}")))
}

pub(super) fn element_of(channel: Channel) -> Element {
    CHANNELS.into_iter().find_map(|(element, own)| (own == channel).then_some(element)).expect("each is listed")
}
