//! Tensor maps as arguments: `tensormap:BUFFER,type=f16,dims=4096x1024,box=64x128`.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::argument::Reader;
use super::{BufferId, Target, Value, Workload, invalid, parse_count, table};
use crate::diagnostic::Diagnostic;
use crate::tensor_map::{BadTensorMap, BoxShape, Fill, Interleave, L2Promotion, Swizzle, TensorElement, TensorMap};
use crate::text::did_you_mean;

/// Of `CUtensorMap` in CUDA 13's header. Earlier ones have [`TensorMap::ALIGNMENT`].
pub(super) const USUAL_ALIGNMENT: usize = 128;

const IM2COL_KEYS: [&str; 4] = ["lower_corner", "upper_corner", "channels", "pixels"];
const OTHER_KEYS: [&str; 10] =
    ["type", "dims", "box", "strides", "element_strides", "interleave", "swizzle", "l2", "fill", "align"];

const TYPES: [(&str, TensorElement); 13] = [
    ("u8", TensorElement::U8),
    ("u16", TensorElement::U16),
    ("u32", TensorElement::U32),
    ("i32", TensorElement::S32),
    ("u64", TensorElement::U64),
    ("i64", TensorElement::S64),
    ("f16", TensorElement::F16),
    ("bf16", TensorElement::Bf16),
    ("f32", TensorElement::F32),
    ("f64", TensorElement::F64),
    ("tf32", TensorElement::Tf32),
    ("f32.ftz", TensorElement::F32Ftz),
    ("tf32.ftz", TensorElement::Tf32Ftz),
];
const INTERLEAVES: [(&str, Interleave); 3] =
    [("none", Interleave::None), ("16", Interleave::Bytes16), ("32", Interleave::Bytes32)];
const SWIZZLES: [(&str, Swizzle); 4] =
    [("none", Swizzle::None), ("32", Swizzle::Bytes32), ("64", Swizzle::Bytes64), ("128", Swizzle::Bytes128)];
const PROMOTIONS: [(&str, L2Promotion); 4] = [
    ("none", L2Promotion::None),
    ("64", L2Promotion::Bytes64),
    ("128", L2Promotion::Bytes128),
    ("256", L2Promotion::Bytes256),
];
const FILLS: [(&str, Fill); 2] = [("zero", Fill::Zero), ("nan", Fill::Nan)];
const ALIGNMENTS: [(&str, usize); 2] = [("64", TensorMap::ALIGNMENT as usize), ("128", USUAL_ALIGNMENT)];

impl Reader<'_> {
    /// A buffer that the map creates is called `name`.
    pub(super) fn tensor_map(&mut self, text: &str, name: &str) -> Result<Value, Diagnostic> {
        let items = table::items(text)?;
        if items[0].contains('=') && !items[0].starts_with('@') || items[0].is_empty() {
            return Err(invalid("a tensor map starts with its buffer, as in tensormap:@x.npy,type=f32,dims=64,box=16"));
        }
        let keys = Keys::new(&items[1..])?;
        let Some((buffer, offset)) = self.field(items[0], name)?.as_pointer() else {
            return Err(invalid(format!("a tensor map describes a buffer, which `{}` is not", items[0])));
        };
        let alignment = keys.choice("align", &ALIGNMENTS)?.unwrap_or(USUAL_ALIGNMENT);
        self.workload.map_over(buffer, &keys.map(offset)?, alignment)
    }
}

impl Workload {
    /// The map's address is an offset into the buffer.
    pub(super) fn map_over(&self, id: BufferId, map: &TensorMap, alignment: usize) -> Result<Value, Diagnostic> {
        let (buffer, offset) = (self.buffer(id), map.address);
        let bytes = map.encode().map_err(|error| match error {
            BadTensorMap::Address { multiple, .. } => {
                invalid(format!("the tensor starts {offset} bytes into its buffer, which is no multiple of {multiple}"))
            }
            BadTensorMap::Stride { stride, multiple, .. } if map.strides == dense_strides(map) => invalid(format!(
                "`dims` give rows of {stride} bytes, but each of `strides` must be a multiple of {multiple}; pad the \
                 rows and give `strides`"
            )),
            BadTensorMap::RowBytes { .. } | BadTensorMap::BoxBytes { .. } | BadTensorMap::RowBeyondSwizzle { .. } => {
                let key = if matches!(map.shape, BoxShape::Tiled { .. }) { "box" } else { "channels" };
                invalid(format!("`{key}` does not suit the tensor map: {error}"))
            }
            _ => invalid(error),
        })?;
        let (needed, room) = (tensor_bytes(map), buffer.array.bytes().saturating_sub(offset));
        if needed > room.into() {
            let after = if offset == 0 { String::new() } else { format!(" after the offset {offset}") };
            return Err(invalid(format!(
                "`dims`, `strides` and `type` give a tensor of {needed} bytes, but `{}` has {room}{after}",
                buffer.name
            )));
        }
        Ok(Value::tensor_map(&bytes, Target::Buffer(id, offset), alignment))
    }
}

/// The map that these bytes start with, if they are just what the driver makes of it.
pub(crate) fn recognise(bytes: &[u8]) -> Option<TensorMap> {
    let bytes = bytes.first_chunk()?;
    TensorMap::decode(bytes).ok().filter(|map| map.encode().is_ok_and(|encoded| encoded == *bytes))
}

/// From the tensor's first byte to its last.
pub(super) fn tensor_bytes(map: &TensorMap) -> u128 {
    let steps = map.dims.iter().skip(1).zip(&map.strides);
    let last_row: u128 = steps.map(|(&size, &stride)| u128::from(size.saturating_sub(1)) * u128::from(stride)).sum();
    last_row + u128::from(map.dims.first().copied().unwrap_or(0)) * u128::from(unit_bytes(map))
}

/// Of what the innermost dimension counts.
fn unit_bytes(map: &TensorMap) -> u32 {
    map.interleave.bytes().unwrap_or(map.element.bytes())
}

fn dense_strides(map: &TensorMap) -> Vec<u64> {
    let widen = |stride: &mut u64, size: &u64| {
        *stride = stride.saturating_mul(*size);
        Some(*stride)
    };
    map.dims.iter().scan(unit_bytes(map).into(), widen).take(map.dims.len().saturating_sub(1)).collect()
}

/// The keys that give this map, less those that have their defaults.
pub(crate) fn describe(map: &TensorMap) -> String {
    fn list<T: Display>(key: &str, numbers: &[T]) -> String {
        format!("{key}={}", Vec::from_iter(numbers.iter().map(T::to_string)).join("x"))
    }
    fn word<T: PartialEq>(key: &str, choices: &[(&str, T)], chosen: T) -> Option<String> {
        choices.iter().find(|(_, own)| *own == chosen).map(|(word, _)| format!("{key}={word}"))
    }
    let mut keys = Vec::from_iter(word("type", &TYPES, map.element));
    keys.push(list("dims", &map.dims));
    match &map.shape {
        BoxShape::Tiled { sizes } => keys.push(list("box", sizes)),
        BoxShape::Im2col { lower_corner, upper_corner, channels, pixels } => keys.extend([
            list("lower_corner", lower_corner),
            list("upper_corner", upper_corner),
            format!("channels={channels},pixels={pixels}"),
        ]),
    }
    keys.extend((map.strides != dense_strides(map)).then(|| list("strides", &map.strides)));
    keys.extend(
        map.element_strides.iter().any(|&step| step != 1).then(|| list("element_strides", &map.element_strides)),
    );
    keys.extend(word("interleave", &INTERLEAVES[1..], map.interleave));
    keys.extend(word("swizzle", &SWIZZLES[1..], map.swizzle));
    keys.extend(word("l2", &PROMOTIONS[1..], map.l2_promotion));
    keys.extend(word("fill", &FILLS[1..], map.fill));
    keys.join(",")
}

struct Keys<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> Keys<'a> {
    fn new(items: &[&'a str]) -> Result<Self, Diagnostic> {
        let (mut keys, known) = (BTreeMap::new(), || OTHER_KEYS.into_iter().chain(IM2COL_KEYS));
        for item in items {
            let Some((key, value)) = item.split_once('=').map(|(key, value)| (key.trim(), value.trim())) else {
                return Err(invalid(format!(
                    "`{item}` is not a tensor map's KEY=VALUE; a list is written as dims=64x32, and a map among other \
                     fields in parentheses"
                )));
            };
            if known().all(|own| own != key) {
                let hint = match did_you_mean(key, known()) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => format!("it has {}", Vec::from_iter(known()).join(", ")),
                };
                return Err(invalid(format!("a tensor map has no key `{key}`; {hint}")));
            }
            if keys.insert(key, value).is_some() {
                return Err(invalid(format!("`{key}` is given twice")));
            }
        }
        Ok(Keys(keys))
    }

    fn map(&self, address: u64) -> Result<TensorMap, Diagnostic> {
        let element = required("type", self.choice("type", &TYPES)?)?;
        let dims: Vec<u64> = required("dims", self.list("dims")?)?;
        let mut map = TensorMap::tiled(address, element, &dims, &[]);
        map.shape = self.shape(dims.len())?;
        map.interleave = self.choice("interleave", &INTERLEAVES)?.unwrap_or_default();
        map.strides = self.list("strides")?.unwrap_or_else(|| dense_strides(&map));
        map.element_strides = self.list("element_strides")?.unwrap_or(map.element_strides);
        map.swizzle = self.choice("swizzle", &SWIZZLES)?.unwrap_or_default();
        map.l2_promotion = self.choice("l2", &PROMOTIONS)?.unwrap_or_default();
        map.fill = self.choice("fill", &FILLS)?.unwrap_or_default();
        Ok(map)
    }

    fn shape(&self, rank: usize) -> Result<BoxShape, Diagnostic> {
        let corner = |key| self.list(key).map(|given| given.unwrap_or(vec![0; rank.saturating_sub(2)]));
        let count = |key| match required(key, self.list(key)?)?[..] {
            [only] => Ok(only),
            _ => Err(invalid(format!("`{key}` is one number"))),
        };
        match (self.list("box")?, IM2COL_KEYS.into_iter().find(|key| self.0.contains_key(key))) {
            (Some(sizes), None) => Ok(BoxShape::Tiled { sizes }),
            (None, Some(_)) => Ok(BoxShape::Im2col {
                lower_corner: corner("lower_corner")?,
                upper_corner: corner("upper_corner")?,
                channels: count("channels")?,
                pixels: count("pixels")?,
            }),
            (Some(_), Some(key)) => Err(invalid(format!("`box` is for a tiled map, and `{key}` for an im2col one"))),
            (None, None) => Err(invalid("a tensor map needs `box`, or for im2col `channels` and `pixels`")),
        }
    }

    fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>, Diagnostic> {
        let Some(given) = self.0.get(key) else { return Ok(None) };
        let words = || Vec::from_iter(choices.iter().map(|(word, _)| *word)).join(", ");
        let found = choices.iter().find(|(word, _)| word == given).map(|&(_, choice)| Some(choice));
        found.ok_or_else(|| invalid(format!("`{key}` is `{given}`, but must be one of {}", words())))
    }

    fn list<T: TryFrom<i128>>(&self, key: &str) -> Result<Option<Vec<T>>, Diagnostic> {
        let number = |text: &str| {
            let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
            let size = parse_count(digits).map_err(|_| {
                invalid(format!("`{key}` has `{text}`, but takes whole numbers with an x between them, as in 64x32"))
            })?;
            T::try_from(sign * i128::from(size))
                .map_err(|_| invalid(format!("`{key}` has {text}, which is out of range")))
        };
        self.0.get(key).map(|list| list.split('x').map(str::trim).map(number).collect()).transpose()
    }
}

fn required<T>(key: &str, value: Option<T>) -> Result<T, Diagnostic> {
    value.ok_or_else(|| invalid(format!("a tensor map needs `{key}`")))
}
