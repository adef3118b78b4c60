//! From the coordinates of a fetch to the texels that it reads, and their weights.

use super::filter::{WEIGHT_UNIT, rounded};
use super::layout::CUBE_FACES;
use super::{AddressMode, Filter, Geometry, Image};
use crate::semantics::format::{Format, power_of_two};
use crate::{Rounding, TextureFetch, TextureGeometry, Type};

/// Along one axis: two neighbouring texels, each `None` in the border, and the weight of the second.
#[derive(Clone, Copy)]
struct Neighbours {
    texels: [Option<u32>; 2],
    weight: i64,
}

impl Neighbours {
    fn only(texel: u32) -> Self {
        Neighbours { texels: [Some(texel); 2], weight: 0 }
    }
}

/// How a fetch takes its coordinates.
#[derive(Clone, Copy)]
struct Addressing {
    ty: Type,
    is_normalized: bool,
    /// It wants the texels on both sides of the point, and not the one that holds it.
    takes_neighbours: bool,
}

impl Image {
    /// The result words of `tex` or `tld4`, for its operands after the handle.
    ///
    /// `read(x, y, slice)` gives a texel's bytes as a little-endian number. It is called at most eight times, and only
    /// for texels inside the texture. A coordinate that the texture has no axis for is ignored, and a layer or face that
    /// it lacks is its last.
    pub fn sample(
        &self,
        fetch: TextureFetch,
        operands: &[u32],
        mut read: impl FnMut(u32, u32, u64) -> u128,
    ) -> [u32; 4] {
        let texture = &self.texture;
        let filters = texture.filter == Filter::Linear && fetch.coordinate == Type::F32 && texture.reads_floats();
        let (first_slice, axes) = self.footprint(fetch, operands, filters || fetch.gathered.is_some());
        let mut texel = |corner: [usize; 3]| {
            let [x, y, z] = [0, 1, 2].map(|axis| axes[axis].texels[corner[axis]]);
            Some(read(x?, y?, first_slice + u64::from(z?)))
        };
        let border = if fetch.coordinate == Type::F32 { self.layout.border } else { [0; 4] };
        let has = |channel: usize| channel < texture.channels.into();
        let unfiltered = |texel: Option<u128>, channel: usize| match texel {
            _ if !has(channel) => 0,
            Some(texel) => texture.unfiltered(texture.channel_of(texel, channel)),
            None => border[channel],
        };
        let words = if let Some(channel) = fetch.gathered {
            [[0, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]].map(|corner| unfiltered(texel(corner), channel.into()))
        } else if filters {
            let (mut taps, mut count) = ([(None, 0); 8], 0);
            for (corner, weight) in weights(axes.map(|axis| axis.weight)) {
                taps[count] = (texel(corner), weight);
                count += 1;
            }
            std::array::from_fn(|channel| {
                let bits = |texel: Option<u128>| match texel {
                    Some(texel) => texture.channel_of(texel, channel),
                    None => texture.nearest_channel(border[channel]),
                };
                let taps = taps[..count].iter().map(|&(texel, weight)| (bits(texel), weight));
                if has(channel) { texture.filtered(taps) } else { 0 }
            })
        } else {
            let texel = texel([0; 3]);
            std::array::from_fn(|channel| unfiltered(texel, channel))
        };
        as_results(words, fetch.result)
    }

    /// The slice from which z counts, and the texels along x, y and z.
    fn footprint(&self, fetch: TextureFetch, operands: &[u32], takes_neighbours: bool) -> (u64, [Neighbours; 3]) {
        let (texture, geometry) = (&self.texture, fetch.geometry);
        let (layer, operands) = if geometry.is_array() { (operands[0], &operands[1..]) } else { (0, operands) };
        let (given, offsets) = operands.split_at(geometry.dimensions().into());
        let mut coordinates = [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(0));
        let last_slice = self.slices().saturating_sub(1);
        let mut slice = u64::from(layer);
        if geometry.is_cube() {
            let (face, [s, t]) = cube_face(coordinates.map(f32::from_bits));
            coordinates = [s.to_bits(), t.to_bits(), 0];
            slice = slice.min(last_slice / u64::from(CUBE_FACES)) * u64::from(CUBE_FACES) + face;
        }
        let is_normalized = fetch.coordinate == Type::F32 && (texture.normalized_coordinates || geometry.is_cube());
        let addressing = Addressing { ty: fetch.coordinate, is_normalized, takes_neighbours };
        let along = |axis: usize, size, mode| {
            // An offset is a signed number of four bits.
            let offset = offsets.get(axis).map_or(0, |&offset| (offset as i32) << 28 >> 28);
            self.locate(addressing, (coordinates[axis], offset.into()), size, mode)
        };
        let x = along(0, texture.width, texture.address[0]);
        let y = texture.height.map_or(Neighbours::only(0), |height| along(1, height, texture.address[1]));
        let z = match (geometry, self.layout.geometry) {
            (TextureGeometry::Volume, Geometry::Volume { depth }) => {
                along(2, depth, self.layout.address_z.unwrap_or(texture.address[1]))
            }
            _ => Neighbours::only(0),
        };
        (slice.min(last_slice), [x, y, z])
    }

    /// The bits after the point that a normalised coordinate keeps.
    fn normalized_bits(&self) -> i32 {
        match self.texture.width.max(self.rows()).max(self.depth()) {
            0..=8192 => 21,
            8193..=65536 => 22,
            _ => 23,
        }
    }

    fn locate(&self, addressing: Addressing, (bits, offset): (u32, i64), size: u32, mode: AddressMode) -> Neighbours {
        let Addressing { ty, is_normalized, takes_neighbours } = addressing;
        let repeats = is_normalized && matches!(mode, AddressMode::Wrap | AddressMode::Mirror);
        let mode = if ty == Type::F32 { mode } else { AddressMode::Border };
        let size = i64::from(size);
        let mut position = match ty {
            Type::F32 => Format::F32.decode(Format::F32.read(bits.into(), true)),
            _ => f64::from(bits as i32),
        };
        if repeats {
            position %= 2.0;
        }
        if position.is_nan() {
            position = 0.0;
        }
        if is_normalized {
            let kept = self.normalized_bits();
            position = (position * power_of_two(kept)).floor() * power_of_two(-kept) * size as f64;
        }
        let fixed = if takes_neighbours {
            ((position - 0.5) * WEIGHT_UNIT as f64 + 0.5).floor() as i64
        } else {
            (position.floor() * WEIGHT_UNIT as f64) as i64 & -WEIGHT_UNIT
        };
        let resolve = |index: i64| match mode {
            _ if size == 0 => None,
            AddressMode::Border => (0..size).contains(&index).then_some(index as u32),
            AddressMode::Wrap if repeats => Some(index.rem_euclid(size) as u32),
            AddressMode::Mirror if repeats => {
                Some(index.rem_euclid(2 * size).min((!index).rem_euclid(2 * size)) as u32)
            }
            _ => Some(index.clamp(0, size - 1) as u32),
        };
        let first = fixed.div_euclid(WEIGHT_UNIT) + offset;
        Neighbours { texels: [resolve(first), resolve(first + 1)], weight: fixed.rem_euclid(WEIGHT_UNIT) }
    }
}

/// The corners that take part in a filter, with their weights. One does if it has weight on every axis, even where the
/// product of those rounds to nothing.
fn weights(axes @ [x, y, z]: [i64; 3]) -> impl Iterator<Item = ([usize; 3], i64)> {
    let both = rounded(x * y);
    let (in_slice, of_slice) = ([WEIGHT_UNIT - x - y + both, x - both, y - both, both], [WEIGHT_UNIT - z, z]);
    let corners =
        (0..8).map(move |index| ([index & 1, index >> 1 & 1, index >> 2], in_slice[index % 4] * of_slice[index / 4]));
    corners.filter(move |(corner, _)| corner.iter().zip(axes).all(|(&side, weight)| side == 0 || weight != 0))
}

/// The face that a direction points at, and the normalised coordinates on it. On an edge z goes before y, and y before x.
fn cube_face([x, y, z]: [f32; 3]) -> (u64, [f32; 2]) {
    let (face, major, s, t) = if z.abs() >= x.abs().max(y.abs()) {
        if z < 0.0 { (5, -z, -x, -y) } else { (4, z, x, -y) }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { (3, -y, x, -z) } else { (2, y, x, z) }
    } else if x < 0.0 {
        (1, -x, z, -y)
    } else {
        (0, x, -z, -y)
    };
    (face, [s, t].map(|minor| (minor / major + 1.0) / 2.0))
}

fn as_results(words: [u32; 4], ty: Type) -> [u32; 4] {
    let halves = || words.map(|word| Format::F16.encode(f32::from_bits(word).into(), Rounding::Nearest) as u32);
    match ty {
        Type::F16 => halves(),
        Type::F16x2 => {
            let [r, g, b, a] = halves();
            [g << 16 | r, a << 16 | b, 0, 0]
        }
        _ => words,
    }
}
