//! A buffer's type, shape and first contents: from a file, generated, or given as bytes.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::indices::Indices;
use super::invalid;
use super::npy::{self, NpyFile};
use super::{Element, Number, parse_count};
use crate::diagnostic::Code;
use crate::diagnostic::Diagnostic;
use crate::{Error, parallel};

/// NumPy's limit.
pub(super) const MAX_DIMENSIONS: usize = 64;

/// A buffer's type, shape and first contents.
///
/// It is made from bytes, or parsed from `@FILE.npy` or a generator such as `random:f32:64K`. Generated contents take
/// no memory until they are written to a device.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub(crate) element: Element,
    /// In items, last axis fastest.
    pub(crate) shape: Vec<u64>,
    /// An item is one element, except in files of complex numbers or of records.
    pub(crate) item_bytes: u64,
    /// The item's type as the header of a `.npy` file writes it.
    pub(super) descriptor: String,
    pub(crate) contents: Contents,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Contents {
    /// What is there already: zeros in a new buffer, and its initialiser in a module variable.
    Untouched,
    Fill(Number),
    Ramp {
        start: Number,
        step: Number,
    },
    Random {
        low: Number,
        high: Number,
        seed: u64,
    },
    Values(Vec<Number>),
    Indices(Indices),
    File(NpyFile),
    Bytes(SharedBytes),
}

/// Its `Debug` gives a hash in place of what may be gigabytes.
#[derive(Clone, PartialEq)]
pub(crate) struct SharedBytes(Arc<[u8]>);

impl fmt::Debug for SharedBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes with the hash {:032x}", self.0.len(), xxhash_rust::xxh3::xxh3_128(&self.0))
    }
}

/// A path is relative to the working folder, and `random` with no seed always gives the same values.
impl FromStr for Array {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        Array::parse(text, "", Path::new(""))
    }
}

const FORMS: [(&str, &str); 8] = [
    ("zeros", "zeros:TYPE:LENGTH"),
    ("fill", "fill:TYPE:LENGTH:VALUE"),
    ("ramp", "ramp:TYPE:LENGTH[:START[:STEP]]"),
    ("random", "random:TYPE:LENGTH[:LOW:HIGH[:SEED]]"),
    ("values", "values:TYPE:A:B:..."),
    ("permutation", "permutation:TYPE:LENGTH[:SEED]"),
    ("ring", "ring:TYPE:LENGTH[:STEP[:SEED]]"),
    ("offsets", "offsets:TYPE:LENGTH:LOW:HIGH[:SEED]"),
];

impl Array {
    /// An array of the given bytes: little-endian elements, with the shape's last axis varying fastest.
    pub fn from_bytes(element: Element, shape: &[u64], bytes: impl Into<Arc<[u8]>>) -> Result<Self, Error> {
        let bytes = bytes.into();
        let given = bytes.len() as u64;
        let array = Array::new(element, shape.into(), Contents::Bytes(SharedBytes(bytes)));
        if shape.len() > MAX_DIMENSIONS {
            Err(invalid(format!("a shape has at most {MAX_DIMENSIONS} dimensions")).into())
        } else if array.checked_bytes() != Some(given) {
            Err(invalid(format!("{given} bytes are not an array of {element} with the shape {shape:?}")).into())
        } else {
            Ok(array)
        }
    }

    /// The type of its elements.
    pub fn element(&self) -> Element {
        self.element
    }

    /// Its size along each axis. The last axis varies fastest.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    pub(crate) fn is_untouched(&self) -> bool {
        self.contents == Contents::Untouched
    }

    pub(super) fn new(element: Element, shape: Vec<u64>, contents: Contents) -> Self {
        Array { element, shape, item_bytes: element.bytes() as u64, descriptor: npy::descriptor(element), contents }
    }

    pub(super) fn generators() -> impl Iterator<Item = &'static str> {
        FORMS.iter().map(|(name, _)| *name)
    }

    /// Whether `text` is meant as an array, well formed or not.
    pub(super) fn is_described_by(text: &str) -> bool {
        text.starts_with('@') || text.split_once(':').is_some_and(|(head, _)| Self::generators().any(|g| g == head))
    }

    /// Reads `@FILE`, which is relative to `folder`, or a generator. The buffer's `name` gives the default seed.
    pub(super) fn parse(text: &str, name: &str, folder: &Path) -> Result<Self, Diagnostic> {
        if let Some(path) = text.strip_prefix('@') {
            return npy::open(&folder.join(path));
        }
        let fields: Vec<&str> = text.split(':').map(str::trim).collect();
        let Some((generator, form)) = FORMS.iter().find(|(generator, _)| *generator == fields[0]) else {
            return Err(invalid(format!("a buffer is @FILE.npy, {}", FORMS.map(|(_, form)| form).join(", "))));
        };
        let [_, element, length, rest @ ..] = &fields[..] else { return Err(invalid(format!("write it as {form}"))) };
        let element: Element = element.parse()?;
        let indices = |indices: Indices| indices.checked(element, &parse_shape(length)?).map(Contents::Indices);
        let contents = match (*generator, rest) {
            ("values", _) => {
                let values = fields[2..].iter().map(|text| element.parse(text)).collect::<Result<Vec<_>, _>>()?;
                return Ok(Array::new(element, vec![values.len() as u64], Contents::Values(values)));
            }
            ("zeros", []) => Contents::Untouched,
            ("fill", [value]) => Contents::Fill(element.parse(value)?),
            ("ramp", [] | [_] | [_, _]) => Contents::Ramp {
                start: element.parse(rest.first().unwrap_or(&"0"))?,
                step: element.parse_unbounded(rest.get(1).unwrap_or(&"1"))?,
            },
            ("random", [] | [_, _] | [_, _, _]) => random(element, rest, name)?,
            ("permutation", [] | [_]) => indices(Indices::Permutation { seed: seed(rest.first(), name)? })?,
            ("ring", [] | [_] | [_, _]) => indices(Indices::Ring {
                step: parse_count(rest.first().unwrap_or(&"1"))?,
                seed: seed(rest.get(1), name)?,
            })?,
            ("offsets", [low, high] | [low, high, _]) => indices(Indices::Offsets {
                low: parse_count(low)?,
                high: parse_count(high)?,
                seed: seed(rest.get(2), name)?,
            })?,
            _ => return Err(invalid(format!("write it as {form}"))),
        };
        let array = Array::new(element, parse_shape(length)?, contents);
        array
            .checked_bytes()
            .map(|_| array)
            .ok_or_else(|| invalid(format!("{length} elements are more than any card holds")))
    }

    pub(super) fn checked_bytes(&self) -> Option<u64> {
        // Empty axes count as 1, so that every stride can be computed too.
        let most = self.shape.iter().try_fold(self.item_bytes, |product, &size| product.checked_mul(size.max(1)))?;
        (most <= i64::MAX as u64).then(|| self.bytes())
    }

    /// The same contents for memory that does not start as zeros.
    pub(super) fn overwriting(self) -> Self {
        match self.contents {
            Contents::Untouched => Array { contents: Contents::Fill(Number::Integer(0)), ..self },
            _ => self,
        }
    }

    /// Its contents, if it was made from bytes.
    pub(crate) fn given_bytes(&self) -> Option<&[u8]> {
        if let Contents::Bytes(SharedBytes(bytes)) = &self.contents { Some(bytes) } else { None }
    }

    /// Where its contents are read from.
    pub fn file(&self) -> Option<&Path> {
        if let Contents::File(file) = &self.contents { Some(&file.path) } else { None }
    }

    pub(crate) fn elements(&self) -> u64 {
        self.bytes() / self.element.bytes() as u64
    }

    pub(crate) fn items(&self) -> u64 {
        self.shape.iter().product()
    }

    /// Its size in bytes.
    pub fn bytes(&self) -> u64 {
        self.items() * self.item_bytes
    }

    /// Writes the contents over `memory`, which is [`Array::bytes`] long, on up to so many threads.
    pub(crate) fn write_to(&self, memory: &mut [u8], threads: usize) -> Result<(), Error> {
        match &self.contents {
            Contents::Untouched => {}
            Contents::File(file) => npy::read(file, self, memory, threads)?,
            Contents::Bytes(SharedBytes(bytes)) => memory.copy_from_slice(bytes),
            Contents::Indices(indices) => indices.write_to(self.element, memory),
            Contents::Fill(value) => {
                let (encoded, bytes) = (self.element.encode(*value), self.element.bytes());
                let page = encoded[..bytes].repeat(4096 / bytes);
                memory.chunks_mut(page.len()).for_each(|part| part.copy_from_slice(&page[..part.len()]));
            }
            Contents::Values(values) => self.generate(memory, |index| values[index]),
            &Contents::Ramp { start: Number::Integer(start), step: Number::Integer(step) } => {
                self.tabulate(memory, threads, |index| Number::Integer(start + step * index as i128))?;
            }
            Contents::Ramp { start, step } => {
                let (start, step) = (start.to_f64(), step.to_f64());
                self.tabulate(memory, threads, |index| Number::Float(start + step * index as f64))?;
            }
            &Contents::Random { low, high, seed } => {
                let mut bits = Xoshiro256PlusPlus::seed_from_u64(seed);
                self.generate(memory, |_| uniform(low, high, bits.next_u64()));
            }
        }
        Ok(())
    }

    /// The contents as a new buffer would hold them.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let mut memory = Vec::new();
        let too_many =
            |_| Code::HostMemoryFull.error(format!("a buffer of {} bytes does not fit in memory", self.bytes()));
        memory.try_reserve_exact(self.bytes() as usize).map_err(too_many)?;
        memory.resize(self.bytes() as usize, 0);
        self.write_to(&mut memory, 1)?;
        Ok(memory)
    }

    /// For values that do not depend on one another.
    fn tabulate(
        &self,
        memory: &mut [u8],
        threads: usize,
        value_at: impl Fn(usize) -> Number + Sync,
    ) -> Result<(), Error> {
        const PART: usize = 1 << 17;
        let parts = memory.chunks_mut(PART * self.element.bytes()).enumerate();
        let fill = |(part, memory)| {
            self.generate(memory, |index| value_at(part * PART + index));
            Ok(())
        };
        parallel::map(threads, parts, fill).map(drop)
    }

    fn generate(&self, memory: &mut [u8], value_at: impl FnMut(usize) -> Number) {
        // A copy of a known size is one store.
        match self.element.bytes() {
            1 => self.generate_sized::<1>(memory, value_at),
            2 => self.generate_sized::<2>(memory, value_at),
            4 => self.generate_sized::<4>(memory, value_at),
            _ => self.generate_sized::<8>(memory, value_at),
        }
    }

    fn generate_sized<const BYTES: usize>(&self, memory: &mut [u8], mut value_at: impl FnMut(usize) -> Number) {
        for (index, place) in memory.as_chunks_mut::<BYTES>().0.iter_mut().enumerate() {
            place.copy_from_slice(&self.element.encode(value_at(index))[..BYTES]);
        }
    }
}

/// Scales the bits itself: `rand` keeps its generators' output from one release to the next, but not its distributions'.
fn uniform(low: Number, high: Number, bits: u64) -> Number {
    if let (Number::Integer(low), Number::Integer(high)) = (low, high) {
        return Number::Integer(low + ((u128::from(bits) * (high - low) as u128) >> 64) as i128);
    }
    let fraction = (bits >> 11) as f64 / (1u64 << 53) as f64;
    Number::Float(low.to_f64() * (1.0 - fraction) + high.to_f64() * fraction)
}

fn random(element: Element, fields: &[&str], name: &str) -> Result<Contents, Diagnostic> {
    let (low, high) = match fields {
        [low, high, ..] if element.is_float() => (element.parse(low)?, element.parse(high)?),
        [low, high, ..] => (element.parse(low)?, element.parse_unbounded(high)?),
        _ if element.is_float() => (Number::Float(0.0), Number::Float(1.0)),
        _ => (Number::Integer(element.range().start), Number::Integer(element.range().end)),
    };
    let is_range = match (low, high) {
        (Number::Integer(low), Number::Integer(high)) => low < high && high <= element.range().end,
        _ => low.to_f64() < high.to_f64() && low.to_f64().is_finite() && high.to_f64().is_finite(),
    };
    if !is_range {
        return Err(invalid(format!(
            "LOW must be below HIGH, and the values from one up to the other must fit in {element}"
        )));
    }
    Ok(Contents::Random { low, high, seed: seed(fields.get(2), name)? })
}

fn seed(field: Option<&&str>, name: &str) -> Result<u64, Diagnostic> {
    match field {
        Some(seed) => seed.parse().map_err(|_| invalid(format!("the seed `{seed}` is not a whole number"))),
        None => Ok(name.bytes().fold(0u64, |hash, byte| hash.wrapping_mul(257).wrapping_add(byte.into()))),
    }
}

/// `1000`, `64K` or `512x512`.
fn parse_shape(text: &str) -> Result<Vec<u64>, Diagnostic> {
    let shape = text.split('x').map(parse_count).collect::<Result<Vec<_>, _>>()?;
    if shape.len() > MAX_DIMENSIONS {
        return Err(invalid(format!("a shape has at most {MAX_DIMENSIONS} dimensions")));
    }
    Ok(shape)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str, name: &str) -> Vec<f64> {
        let array = Array::parse(text, name, Path::new("")).unwrap();
        let mut memory = vec![0; array.bytes() as usize];
        array.write_to(&mut memory, 1).unwrap();
        memory.chunks(array.element.bytes()).map(|bytes| array.element.decode(bytes).to_f64()).collect()
    }

    #[test]
    fn generators_give_what_they_say() {
        assert_eq!(values("zeros:f64:2x1K", "x"), [0.0; 2048]);
        assert_eq!(values("fill:f16:2:-1.5", "x"), [-1.5, -1.5]);
        assert_eq!(values("ramp:i32:3", "x"), [0.0, 1.0, 2.0]);
        assert_eq!(values("ramp:u8:3:1:-1", "x"), [1.0, 0.0, 255.0]);
        assert_eq!(values("ramp:f32:3:1:0.25", "x"), [1.0, 1.25, 1.5]);
        assert_eq!(values("values:i64:7:-8", "x"), [7.0, -8.0]);
    }

    #[test]
    fn random_values_cover_their_range_and_follow_the_seed() {
        let mut dice = values("random:i8:1000:-2:4", "x");
        dice.sort_by(f64::total_cmp);
        dice.dedup();
        assert_eq!(dice, [-2.0, -1.0, 0.0, 1.0, 2.0, 3.0]);
        let mean = values("random:f32:10000:2:4", "x").iter().sum::<f64>() / 10000.0;
        assert!((mean - 3.0).abs() < 0.03);
        assert_eq!(values("random:u64:8", "x"), values("random:u64:8", "x"));
        assert_ne!(values("random:u64:8", "x"), values("random:u64:8", "y"));
        assert_eq!(values("random:f32:8:0:1:7", "x"), values("random:f32:8:0:1:7", "y"));
    }

    #[test]
    fn a_permutation_holds_each_index_once() {
        let mut order = values("permutation:u8:256", "x");
        assert!(!order.is_sorted());
        order.sort_by(f64::total_cmp);
        assert_eq!(order, values("ramp:u8:256", "x"));
    }

    #[test]
    fn a_ring_visits_every_node_before_it_returns() {
        let next = values("ring:i32:400:4", "x");
        let mut walk: Vec<usize> = std::iter::successors(Some(0), |&at| Some(next[at] as usize)).take(101).collect();
        assert_eq!(walk.pop(), Some(0));
        assert!(!walk.is_sorted());
        walk.sort_unstable();
        assert_eq!(walk, (0..400).step_by(4).collect::<Vec<_>>());
    }

    #[test]
    fn offsets_start_at_zero_and_rise_by_row_lengths() {
        let starts = values("offsets:i32:200:2:5", "x");
        let mut lengths: Vec<f64> = starts.windows(2).map(|pair| pair[1] - pair[0]).collect();
        lengths.sort_by(f64::total_cmp);
        lengths.dedup();
        assert_eq!((starts[0], lengths), (0.0, vec![2.0, 3.0, 4.0]));
    }

    #[test]
    fn mistakes_are_explained() {
        for (text, expected) in [
            ("fill:f32:8", "fill:TYPE:LENGTH:VALUE"),
            ("zeros:float:8", "the types are"),
            ("zeros:f32:-1", "not a count"),
            ("zeros:f32:4Gx4Gx4G", "more than any card"),
            ("random:u8:8:0:257", "must fit in u8"),
            ("permutation:u8:257", "do not fit in u8"),
            ("permutation:f32:8", "are integers"),
            ("ring:i32:10:4", "a multiple of STEP"),
            ("ring:i32:10:0", "a multiple of STEP"),
            ("offsets:i8:100:1:3", "do not fit in i8"),
            ("offsets:i32:100:3:3", "LOW must be below HIGH"),
            ("random:f32:8:1:1", "LOW must be below HIGH"),
        ] {
            let error = Array::parse(text, "x", Path::new("")).unwrap_err();
            assert!(error.message.contains(expected), "{text}: {error}");
        }
    }
}
