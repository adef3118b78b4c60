//! The argument syntax that flags and launch files share.

use std::path::Path;

use super::texture::TextureFields;
use super::{Array, BufferId, Element, Plan, PlannedTexture, table};
use crate::source::did_you_mean;
use crate::{Ptx, Signature};

/// The bytes of a parameter or variable, with room for the addresses that buffers will have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    bytes: Vec<u8>,
    pointers: Vec<Pointer>,
    /// Set for a value that is one scalar.
    scalar: Option<Element>,
    /// Set for a struct: where its last field ends.
    fields_end: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
struct Pointer {
    place: std::ops::Range<usize>,
    target: Target,
}

/// Something whose address or handle is known only once the plan is on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// With an offset in bytes.
    Buffer(BufferId, u64),
    /// An index into [`Plan::textures`].
    Texture(usize),
}

/// A stretch of a value.
pub(super) enum Part<'a> {
    Bytes(&'a [u8]),
    Pointer(Target),
}

impl Value {
    pub(super) fn is_struct(&self) -> bool {
        self.fields_end.is_some()
    }

    pub(super) fn parts(&self) -> Vec<Part<'_>> {
        let (mut parts, mut end) = (Vec::new(), 0);
        for Pointer { place, target } in &self.pointers {
            parts.extend((end < place.start).then(|| Part::Bytes(&self.bytes[end..place.start])));
            parts.push(Part::Pointer(*target));
            end = place.end;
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

    pub fn scalar_type(&self) -> Option<Element> {
        self.scalar
    }

    /// The bytes that were given: all but a struct's final padding.
    pub fn given_bytes(&self) -> usize {
        self.fields_end.unwrap_or(self.len())
    }

    /// The buffer whose address lies at this offset.
    pub fn buffer_at(&self, offset: usize) -> Option<BufferId> {
        match self.pointers.iter().find(|pointer| pointer.place.start == offset)?.target {
            Target::Buffer(id, _) => Some(id),
            Target::Texture(_) => None,
        }
    }

    /// The bytes, given each target's address or handle; `None` if an address is too wide for its pointer.
    pub fn resolve(&self, locate: impl Fn(Target) -> u64) -> Option<Vec<u8>> {
        let mut bytes = self.bytes.clone();
        for Pointer { place, target } in &self.pointers {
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

    fn scalar(element: Element, bytes: [u8; 8]) -> Self {
        Value { bytes: bytes[..element.bytes()].to_vec(), scalar: Some(element), ..Value::default() }
    }

    fn word(value: u64) -> Self {
        Value::scalar(Element::U64, value.to_le_bytes())
    }

    fn pointer(target: Target, bytes: usize) -> Self {
        Value { bytes: vec![0; bytes], pointers: vec![Pointer { place: 0..bytes, target }], ..Value::default() }
    }

    /// Structs, one after another.
    pub(super) fn array(records: Vec<Value>) -> Self {
        let mut whole = Value::default();
        for record in records {
            let start = whole.len();
            let moved = |Pointer { place, target }| Pointer { place: start + place.start..start + place.end, target };
            whole.pointers.extend(record.pointers.into_iter().map(moved));
            whole.bytes.extend(record.bytes);
        }
        whole
    }

    /// Lays out scalars and pointers as C does.
    pub(super) fn structure(fields: Vec<Value>) -> Self {
        let mut whole = Value::default();
        let alignment = fields.iter().map(Value::len).max().unwrap_or(1);
        for field in fields {
            let start = whole.len().next_multiple_of(field.len());
            whole.bytes.resize(start, 0);
            whole.bytes.extend(field.bytes);
            let place = start..whole.len();
            whole
                .pointers
                .extend(field.pointers.into_iter().map(|pointer| Pointer { place: place.clone(), ..pointer }));
        }
        whole.fields_end = Some(whole.len());
        whole.bytes.resize(whole.len().next_multiple_of(alignment), 0);
        whole
    }
}

/// Adds what arguments describe to a plan.
pub(super) struct Reader<'a> {
    pub plan: &'a mut Plan,
    pub ptx: &'a Ptx,
    /// What the paths of files are relative to.
    pub folder: &'a Path,
    /// The tables that are being read, one within another.
    pub depth: usize,
    /// Those that `pointers:` has made.
    pub addresses: usize,
}

impl<'a> Reader<'a> {
    pub fn new(plan: &'a mut Plan, ptx: &'a Ptx, folder: &'a Path) -> Self {
        Reader { plan, ptx, folder, depth: 0, addresses: 0 }
    }

    /// The parameters that one argument fills. A buffer that it creates is called `name`.
    pub fn argument(&mut self, text: &str, name: &str) -> Result<Vec<Value>, String> {
        match text.trim().strip_prefix("numba:") {
            Some(array) => self.numba_array(array, name),
            None => Ok(vec![self.value(text, name)?]),
        }
    }

    pub fn value(&mut self, text: &str, name: &str) -> Result<Value, String> {
        let Some(fields) = text.trim().strip_prefix("struct:") else { return self.field(text.trim(), name) };
        self.structure(fields, name)
    }

    /// Of a list of fields. A buffer that field M creates is called `name_M`.
    pub(super) fn structure(&mut self, list: &str, name: &str) -> Result<Value, String> {
        let fields = table::items(list)?.into_iter().enumerate();
        Ok(Value::structure(
            fields.map(|(i, text)| self.field(text, &format!("{name}_{i}"))).collect::<Result<_, _>>()?,
        ))
    }

    pub(super) fn field(&mut self, text: &str, name: &str) -> Result<Value, String> {
        let is_new_buffer = Array::is_described_by(text) || table::is_described_by(text);
        if text.starts_with("struct:") {
            return Err("write a nested struct's fields in its place, or a pointer to one as (table:...)".into());
        }
        if let Some(texels) = text.strip_prefix("texture:") {
            return self.texture(texels.trim(), name);
        }
        if let Some((buffer, offset)) = text.strip_prefix('(').and_then(|rest| rest.rsplit_once(")+")) {
            return self.address(buffer.trim(), super::parse_count(offset.trim())?, name);
        }
        if let Some((ty, number)) = text.split_once(':').filter(|_| !is_new_buffer) {
            let element: Element = ty.parse().map_err(|unknown| {
                let near =
                    did_you_mean(ty, Array::generators().chain(["struct", "table", "pointers", "records", "texture"]));
                near.filter(|_| ty.len() > 3).map_or(unknown, |near| format!("unknown `{ty}`; did you mean `{near}`?"))
            })?;
            return Ok(Value::scalar(element, element.encode(element.parse(number.trim())?)));
        }
        if let Some(index) = self.plan.textures.iter().position(|texture| texture.name == text) {
            return Ok(Value::pointer(Target::Texture(index), 8));
        }
        let (target, offset) = match text.split_once('+').filter(|_| !is_new_buffer) {
            Some((target, offset)) => (target.trim(), super::parse_count(offset.trim())?),
            None => (text, 0),
        };
        self.address(target, offset, name)
    }

    /// A texture object over a buffer, read as a launch file's is by default.
    fn texture(&mut self, texels: &str, name: &str) -> Result<Value, String> {
        let buffer = self.buffer(texels, name)?;
        let planned = self.plan.buffer(buffer);
        let texture = TextureFields::plain(&planned.name).over(&planned.array)?;
        self.plan.textures.push(PlannedTexture { name: name.into(), buffer, texture });
        Ok(Value::pointer(Target::Texture(self.plan.textures.len() - 1), 8))
    }

    fn address(&mut self, target: &str, offset: u64, name: &str) -> Result<Value, String> {
        let buffer = self.buffer(target, name)?;
        let bytes = self.plan.buffer(buffer).array.bytes();
        if offset > bytes {
            return Err(format!("the offset {offset} is past the {bytes} bytes of `{target}`"));
        }
        Ok(Value::pointer(Target::Buffer(buffer, offset), self.ptx.ir().address_bits as usize / 8))
    }

    /// A new buffer called `name`, or one that `text` names.
    pub fn buffer(&mut self, text: &str, name: &str) -> Result<BufferId, String> {
        if Array::is_described_by(text) {
            return self.plan.add_buffer(name, Array::parse(text, name, self.folder)?);
        }
        if table::is_described_by(text) {
            return self.table(text, name);
        }
        if text.parse::<f64>().is_ok_and(f64::is_finite) {
            return Err(format!("a scalar needs its type, as in i32:{text} or f32:{text}"));
        }
        if text.ends_with(".npy") {
            return Err(format!("a file needs an @, as in @{text}"));
        }
        self.plan.find(text, self.ptx)
    }

    /// Numba passes an array as two owners, its item count, item size, data, shape and strides in bytes.
    fn numba_array(&mut self, text: &str, name: &str) -> Result<Vec<Value>, String> {
        let buffer = self.buffer(text, name)?;
        let array = &self.plan.buffer(buffer).array;
        let mut values = [0, 0, array.items(), array.item_bytes].map(Value::word).to_vec();
        values.push(Value::pointer(Target::Buffer(buffer, 0), 8));
        values.extend(array.shape.iter().map(|&size| Value::word(size)));
        let stride = |axis: usize| array.shape[axis + 1..].iter().product::<u64>() * array.item_bytes;
        values.extend((0..array.shape.len()).map(|axis| Value::word(stride(axis))));
        Ok(values)
    }

    /// Where the kernel came from source, labels the buffers from `first` on, which are called `PREFIXargN…`, with the
    /// source's names for their parameters.
    pub fn label(&mut self, first: usize, prefix: &str, arguments: &[Vec<Value>], kernel: &Signature) {
        if self.ptx.ir().source_files.is_empty() || arguments.iter().any(|values| values.len() != 1) {
            return;
        }
        let label = |name: &str| {
            let numbered = name.strip_prefix(prefix)?.strip_prefix("arg")?;
            let (number, field) = numbered.split_at(numbered.find('_').unwrap_or(numbered.len()));
            let parameter = kernel.parameter_names().get(number.parse::<usize>().ok()?)?.as_ref()?;
            Some(format!("{prefix}{parameter}{field}"))
        };
        for buffer in self.plan.buffers[first..].iter_mut().filter(|buffer| !buffer.is_variable) {
            if let Some(label) = label(&buffer.name).filter(|label| !self.plan.ids.contains_key(label)) {
                buffer.label = label;
            }
        }
    }

    /// Checks the values against the kernel's parameters, and gives structs the padding of their declared alignment.
    pub fn fit(&mut self, arguments: &[Vec<Value>], kernel: &Signature) -> Result<Vec<Value>, crate::Error> {
        let mut values = arguments.concat();
        for (index, (value, parameter)) in values.iter_mut().zip(&kernel.parameters).enumerate() {
            let is_struct = value.is_struct();
            if is_struct && (value.len() as u64).next_multiple_of(parameter.align.into()) == parameter.bytes {
                value.bytes.resize(parameter.bytes as usize, 0);
            }
            let declared = Element::of(parameter.element);
            if declared.is_float() && !is_struct && !value.scalar.is_some_and(Element::is_float) {
                let parameter = kernel.describe_parameter(index);
                self.plan.warnings.push(format!("{parameter} is declared {declared}, but was not given a float"));
            }
        }
        kernel.check(values.iter().map(Value::len))?;
        Ok(values)
    }
}
