//! Telling the addresses and handles in a launch's arguments from its numbers.

use std::ops::Range;

use gpusim_ir::Variable;
use gpusim_ir::address_map::GLOBAL_START;

use super::reach::{Object, Reach};
use super::types::Declared;
use crate::tensor_map::TensorMap;
use crate::workload::{Element, Target, Value, tensor_map};

#[derive(Clone, Copy)]
pub enum Referent {
    /// With an offset in bytes.
    Memory(Object, u64),
    /// By its handle.
    Texture(u64),
}

pub struct Argument<'a> {
    bytes: &'a [u8],
    pub declared: Declared,
    /// Its type, unless it is a struct.
    scalar: Option<Element>,
    pub references: Vec<(Range<usize>, Referent)>,
    /// Where those start that are the addresses of tensor maps.
    maps: Vec<usize>,
}

impl<'a> Argument<'a> {
    /// Takes what the argument refers to. An address has `width` bytes.
    pub fn new(bytes: &'a [u8], parameter: &Variable, declared: Declared, width: usize, reach: &mut Reach) -> Self {
        let scalar = scalar_type(bytes, Element::of(parameter.element), declared);
        let mut argument = Argument { bytes, declared, scalar, references: Vec::new(), maps: Vec::new() };
        // A count or a size may well equal an address in constant memory.
        if matches!(declared, Declared::Number(element) if element.is_float() || word(bytes) < GLOBAL_START) {
            return argument;
        }
        let (mut rest, mut start) = (bytes.to_vec(), 0);
        while start < bytes.len() {
            // A launch file pads a struct to its widest field, so one that is packed must stay as numbers.
            let field = |width: usize| {
                (start.is_multiple_of(width) && bytes.len().is_multiple_of(width)).then(|| start..start + width)
            };
            let texture = field(8).filter(|place| reach.take_texture(word(&bytes[place.clone()])));
            let texture = texture.map(|place| (place.clone(), Referent::Texture(word(&bytes[place]))));
            let memory = |place: Range<usize>| Some((place.clone(), pointee(word(&bytes[place]), declared, reach)?));
            match texture.or_else(|| field(width).and_then(memory)) {
                Some((place, referent)) => {
                    let is_map = place.len() == 8 && starts_map(bytes, start, referent, reach);
                    let end = if is_map { start + TensorMap::BYTES } else { place.end };
                    argument.maps.extend(is_map.then_some(start));
                    rest[start..end].fill(0);
                    start = end;
                    argument.references.push((place, referent));
                }
                None => start += width,
            }
        }
        reach.scan(&rest, 0);
        argument
    }

    pub fn is_struct(&self) -> bool {
        self.scalar.is_none() && (self.maps != [0] || self.bytes.len() > TensorMap::BYTES)
    }

    pub fn value(&self, target: impl Fn(Referent) -> Target) -> Value {
        let places = Vec::from_iter(self.references.iter().map(|(place, to)| (place.clone(), target(*to))));
        match (self.scalar, &places[..]) {
            (Some(element), []) => Value::scalar(element, word(self.bytes).to_le_bytes()),
            (Some(_), [(place, target)]) if place.len() == self.bytes.len() => Value::pointer(*target, place.len()),
            _ => Value::with_pointers(self.bytes, places).with_maps_at(&self.maps),
        }
    }
}

/// Whether a launch file can spell these bytes as a tensor map. Any other map stays an address and numbers.
fn starts_map(bytes: &[u8], start: usize, tensor: Referent, reach: &Reach) -> bool {
    let Referent::Memory(object, offset) = tensor else { return false };
    let is_aligned = |offset: usize| (offset as u64).is_multiple_of(TensorMap::ALIGNMENT);
    let Range { start: first, end } = reach.range(object);
    let fits = |map: TensorMap| {
        tensor_map::tensor_bytes(&map) <= (end - first - offset).into()
            && TensorMap { address: offset, ..map }.encode().is_ok()
    };
    is_aligned(start) && is_aligned(bytes.len()) && tensor_map::recognise(&bytes[start..]).is_some_and(fits)
}

/// Takes what a word points into, if it does.
fn pointee(word: u64, declared: Declared, reach: &mut Reach) -> Option<Referent> {
    // No count is as large as a program's addresses are on a chip with wide ones.
    let is_certain = matches!(declared, Declared::Pointer(_)) || word > u32::MAX.into();
    let is_likely = declared == Declared::Unknown && word >= GLOBAL_START;
    let (object, offset) = reach.locate(word).filter(|_| is_certain || is_likely)?;
    // It may instead be the end of the object before.
    let is_ambiguous = offset == 0 && word >= GLOBAL_START && reach.locate(word - 1).is_some();
    if !is_certain || is_ambiguous {
        reach.hold(word);
    }
    reach.take(object);
    Some(Referent::Memory(object, offset))
}

fn scalar_type(bytes: &[u8], in_ptx: Element, declared: Declared) -> Option<Element> {
    match (declared, in_ptx) {
        (Declared::Number(element), _) if element.bytes() == bytes.len() => Some(element),
        _ if in_ptx.bytes() != bytes.len() => None,
        // Compilers declare every integer as unsigned, and most are not.
        (Declared::Unknown, Element::U32) => Some(Element::I32),
        (Declared::Unknown, Element::U64) if i32::try_from(word(bytes) as i64).is_ok() => Some(Element::I64),
        _ => Some(in_ptx),
    }
}

/// Of the first 8 bytes at most.
fn word(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}
