//! The bytes of a parameter or a variable, before buffers have their addresses.

use super::{BufferId, Element};
use crate::tensor_map::TensorMap;

/// The bytes of a parameter or variable, with room for the addresses that buffers will have.
///
/// It is made with `From`: of a number, of a [`BufferId`], or of bytes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    bytes: Vec<u8>,
    pointers: Vec<Pointer>,
    /// Set for a value that is one scalar.
    scalar: Option<Element>,
    /// Set for a struct: where its last field ends.
    fields_end: Option<usize>,
    /// Set for a tensor map: its alignment as a field.
    map_alignment: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
struct Pointer {
    place: std::ops::Range<usize>,
    target: Target,
    /// Whether it is the address with which a tensor map starts.
    starts_map: bool,
}

impl Pointer {
    fn new(place: std::ops::Range<usize>, target: Target) -> Self {
        Pointer { place, target, starts_map: false }
    }

    fn moved(self, by: usize) -> Self {
        Pointer { place: by + self.place.start..by + self.place.end, ..self }
    }
}

/// Something whose address or handle is known only once the workload is on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// With an offset in bytes.
    Buffer(BufferId, u64),
    /// An index into the workload's textures.
    Texture(usize),
}

/// A stretch of a value.
pub(super) enum Part<'a> {
    Bytes(&'a [u8]),
    Pointer(Target),
    /// The address of a tensor, and the map that starts with it.
    TensorMap(Target, TensorMap),
}

impl Value {
    /// A pointer so many bytes into a buffer.
    pub fn pointer_into(buffer: BufferId, offset: u64) -> Self {
        Value::pointer(Target::Buffer(buffer, offset), 8)
    }

    /// A pointer to a buffer takes the width of its module's addresses. Other values stay as they are.
    pub(super) fn narrowed_to(self, address_bits: u32) -> Self {
        let narrow = |(id, offset)| Value::pointer(Target::Buffer(id, offset), address_bits as usize / 8);
        self.as_pointer().map_or(self, narrow)
    }

    /// The buffer and the offset, if it is nothing but a pointer into one.
    pub(super) fn as_pointer(&self) -> Option<(BufferId, u64)> {
        match self.pointers[..] {
            [Pointer { target: Target::Buffer(id, offset), starts_map: false, .. }] if !self.is_struct() => {
                Some((id, offset))
            }
            _ => None,
        }
    }

    pub(crate) fn holds_tensor_map(&self) -> bool {
        self.pointers.iter().any(|pointer| pointer.starts_map)
    }

    /// Gives a struct the final padding of its parameter's alignment, if that brings it to the parameter's size.
    pub(super) fn pad_struct(&mut self, bytes: u64, alignment: u64) {
        if self.is_struct() && (self.len() as u64).next_multiple_of(alignment) == bytes {
            self.bytes.resize(bytes as usize, 0);
        }
    }

    pub(super) fn is_integer_or_address(&self) -> bool {
        !self.is_struct() && !self.scalar.is_some_and(Element::is_float)
    }

    pub(super) fn is_struct(&self) -> bool {
        self.fields_end.is_some()
    }

    pub(super) fn parts(&self) -> Vec<Part<'_>> {
        let (mut parts, mut end) = (Vec::new(), 0);
        for Pointer { place, target, starts_map } in &self.pointers {
            parts.extend((end < place.start).then(|| Part::Bytes(&self.bytes[end..place.start])));
            let bytes = self.bytes[place.start..].first_chunk().filter(|_| *starts_map);
            let map = bytes.and_then(|bytes| TensorMap::decode(bytes).ok());
            end = if map.is_some() { place.start + TensorMap::BYTES } else { place.end };
            parts.push(map.map_or(Part::Pointer(*target), |map| Part::TensorMap(*target, map)));
        }
        parts.extend((end < self.given_bytes()).then(|| Part::Bytes(&self.bytes[end..self.given_bytes()])));
        parts
    }

    pub(super) fn pointer_places(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.pointers.iter().map(|pointer| pointer.place.clone())
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn scalar_type(&self) -> Option<Element> {
        self.scalar
    }

    /// The bytes that were given: all but a struct's final padding.
    pub(crate) fn given_bytes(&self) -> usize {
        self.fields_end.unwrap_or(self.len())
    }

    /// The buffer whose address lies at this offset.
    pub(crate) fn buffer_at(&self, offset: usize) -> Option<BufferId> {
        match self.pointers.iter().find(|pointer| pointer.place.start == offset)?.target {
            Target::Buffer(id, _) => Some(id),
            Target::Texture(_) => None,
        }
    }

    /// The bytes, given each target's address or handle; `None` if an address is too wide for its pointer.
    pub(crate) fn resolve(&self, locate: impl Fn(Target) -> u64) -> Option<Vec<u8>> {
        let mut bytes = self.bytes.clone();
        for Pointer { place, target, .. } in &self.pointers {
            let address = locate(*target).to_le_bytes();
            let (kept, cut) = address.split_at(place.len());
            if cut.iter().any(|&byte| byte != 0) {
                return None;
            }
            bytes[place.clone()].copy_from_slice(kept);
        }
        Some(bytes)
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = Target> {
        self.pointers.iter().map(|pointer| pointer.target)
    }

    pub(super) fn first_buffer(values: &[Value]) -> Option<BufferId> {
        values.iter().flat_map(Value::targets).find_map(|target| match target {
            Target::Buffer(id, _) => Some(id),
            Target::Texture(_) => None,
        })
    }

    pub(crate) fn scalar(element: Element, bytes: [u8; 8]) -> Self {
        Value { bytes: bytes[..element.bytes()].to_vec(), scalar: Some(element), ..Value::default() }
    }

    pub(super) fn word(value: u64) -> Self {
        Value::scalar(Element::U64, value.to_le_bytes())
    }

    pub(super) fn pointer(target: Target, bytes: usize) -> Self {
        Value { bytes: vec![0; bytes], pointers: vec![Pointer::new(0..bytes, target)], ..Value::default() }
    }

    /// An encoded map, whose address is to be the target's.
    pub(super) fn tensor_map(bytes: &[u8; TensorMap::BYTES], target: Target, alignment: usize) -> Self {
        let map = Value::with_pointers(bytes, vec![(0..8, target)]).with_maps_at(&[0]);
        Value { map_alignment: Some(alignment), ..map }
    }

    /// Notes that the addresses at these offsets start tensor maps. A struct that is nothing but one becomes that map.
    pub(super) fn with_maps_at(mut self, offsets: &[usize]) -> Self {
        self.pointers.iter_mut().for_each(|pointer| pointer.starts_map = offsets.contains(&pointer.place.start));
        self.fields_end.take_if(|_| offsets == [0] && self.bytes.len() == TensorMap::BYTES);
        self
    }

    /// A struct of these bytes, with an address or a handle at each of the places, which are in order.
    pub(super) fn with_pointers(bytes: &[u8], places: Vec<(std::ops::Range<usize>, Target)>) -> Self {
        let mut whole = Value::from(bytes);
        for (place, target) in places {
            whole.bytes[place.clone()].fill(0);
            whole.pointers.push(Pointer::new(place, target));
        }
        whole
    }

    /// Structs, one after another.
    pub(super) fn array(records: Vec<Value>) -> Self {
        let mut whole = Value::default();
        for record in records {
            let start = whole.len();
            whole.pointers.extend(record.pointers.into_iter().map(|pointer| pointer.moved(start)));
            whole.bytes.extend(record.bytes);
        }
        whole
    }

    /// Lays out scalars, pointers and tensor maps as C does.
    pub(super) fn structure(fields: Vec<Value>) -> Self {
        let mut whole = Value::default();
        let alignment_of = |field: &Value| field.map_alignment.unwrap_or(field.len());
        let alignment = fields.iter().map(alignment_of).max().unwrap_or(1);
        for field in fields {
            let start = whole.len().next_multiple_of(alignment_of(&field));
            whole.bytes.resize(start, 0);
            whole.bytes.extend(field.bytes);
            whole.pointers.extend(field.pointers.into_iter().map(|pointer| pointer.moved(start)));
        }
        whole.fields_end = Some(whole.len());
        whole.bytes.resize(whole.len().next_multiple_of(alignment), 0);
        whole
    }
}

/// A pointer to a buffer's first byte.
impl From<BufferId> for Value {
    fn from(buffer: BufferId) -> Self {
        Value::pointer_into(buffer, 0)
    }
}

/// Bytes as they are, such as a struct's.
impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        Value { bytes: bytes.into(), fields_end: Some(bytes.len()), ..Value::default() }
    }
}

macro_rules! scalar_values {
    ($($number:ty: $element:ident),*) => {$(
        impl From<$number> for Value {
            fn from(number: $number) -> Self {
                Value { bytes: number.to_le_bytes().into(), scalar: Some(Element::$element), ..Value::default() }
            }
        }
    )*};
}

scalar_values!(i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64, f32: F32, f64: F64);
