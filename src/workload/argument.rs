//! The argument syntax that settings and launch files share.

use std::path::Path;

use super::invalid;
use super::texture::TextureFields;
use super::{Array, BufferId, Element, Location, Target, Value, Workload, table};
use crate::diagnostic::Diagnostic;
use crate::text::did_you_mean;
use crate::{Ptx, Signature};

/// Adds what arguments describe to a workload.
pub(super) struct Reader<'a> {
    pub workload: &'a mut Workload,
    pub ptx: &'a Ptx,
    /// What the paths of files are relative to.
    pub folder: &'a Path,
    /// The tables that are being read, one within another.
    pub depth: usize,
    /// Those that `pointers:` has made.
    pub addresses: usize,
}

impl<'a> Reader<'a> {
    pub fn new(workload: &'a mut Workload, ptx: &'a Ptx, folder: &'a Path) -> Self {
        Reader { workload, ptx, folder, depth: 0, addresses: 0 }
    }

    /// The parameters that one argument fills. A buffer that it creates is called `name`.
    pub fn argument(&mut self, text: &str, name: &str) -> Result<Vec<Value>, Diagnostic> {
        match text.trim().strip_prefix("numba:") {
            Some(array) => self.numba_array(array, name),
            None => Ok(vec![self.value(text, name)?]),
        }
    }

    pub fn value(&mut self, text: &str, name: &str) -> Result<Value, Diagnostic> {
        let Some(fields) = text.trim().strip_prefix("struct:") else { return self.field(text.trim(), name) };
        self.structure(fields, name)
    }

    /// Of a list of fields. A buffer that field M creates is called `name_M`.
    pub(super) fn structure(&mut self, list: &str, name: &str) -> Result<Value, Diagnostic> {
        let fields = table::items(list)?.into_iter().enumerate();
        Ok(Value::structure(
            fields.map(|(i, text)| self.field(text, &format!("{name}_{i}"))).collect::<Result<_, _>>()?,
        ))
    }

    pub(super) fn field(&mut self, text: &str, name: &str) -> Result<Value, Diagnostic> {
        let is_new_buffer = Array::is_described_by(text) || table::is_described_by(text);
        if text.starts_with("struct:") {
            return Err(invalid("write a nested struct's fields in its place, or a pointer to one as (table:...)"));
        }
        if let Some(texels) = text.strip_prefix("texture:") {
            return self.texture(texels.trim(), name);
        }
        if let Some(map) = text.strip_prefix("tensormap:") {
            return self.tensor_map(map, name);
        }
        if let Some((buffer, offset)) = text.strip_prefix('(').and_then(|rest| rest.rsplit_once(")+")) {
            return self.address(buffer.trim(), super::parse_count(offset.trim())?, name);
        }
        if let Some((ty, number)) = text.split_once(':').filter(|_| !is_new_buffer) {
            let element: Element = ty.parse().map_err(|unknown| {
                let near = did_you_mean(
                    ty,
                    Array::generators().chain(["struct", "table", "pointers", "records", "texture", "tensormap"]),
                );
                near.filter(|_| ty.len() > 3)
                    .map_or(unknown, |near| invalid(format!("unknown `{ty}`; did you mean `{near}`?")))
            })?;
            return Ok(Value::scalar(element, element.encode(element.parse(number.trim())?)));
        }
        if let Some(index) = self.workload.textures.iter().position(|texture| texture.name == text) {
            return Ok(Value::pointer(Target::Texture(index), 8));
        }
        let (target, offset) = match text.split_once('+').filter(|_| !is_new_buffer) {
            Some((target, offset)) => (target.trim(), super::parse_count(offset.trim())?),
            None => (text, 0),
        };
        self.address(target, offset, name)
    }

    /// A texture object over a buffer, read as a launch file's is by default.
    fn texture(&mut self, texels: &str, name: &str) -> Result<Value, Diagnostic> {
        let buffer = self.buffer(texels, name)?;
        let planned = self.workload.buffer(buffer);
        let texture = TextureFields::plain(&planned.name).over(name, buffer, &planned.array)?;
        Ok(self.workload.push_texture(texture))
    }

    fn address(&mut self, target: &str, offset: u64, name: &str) -> Result<Value, Diagnostic> {
        let buffer = self.buffer(target, name)?;
        let bytes = self.workload.buffer(buffer).array.bytes();
        if offset > bytes {
            return Err(invalid(format!("the offset {offset} is past the {bytes} bytes of `{target}`")));
        }
        Ok(Value::pointer(Target::Buffer(buffer, offset), self.ptx.ir().address_bits as usize / 8))
    }

    /// A new buffer called `name`, or one that `text` names.
    pub fn buffer(&mut self, text: &str, name: &str) -> Result<BufferId, Diagnostic> {
        if Array::is_described_by(text) {
            return self.workload.push_buffer(name, Array::parse(text, name, self.folder)?, Location::Anywhere);
        }
        if table::is_described_by(text) {
            return self.table(text, name);
        }
        if text.parse::<f64>().is_ok_and(f64::is_finite) {
            return Err(invalid(format!("a scalar needs its type, as in i32:{text} or f32:{text}")));
        }
        if text.ends_with(".npy") {
            return Err(invalid(format!("a file needs an @, as in @{text}")));
        }
        self.workload.find(text)
    }

    /// Numba passes an array as two owners, its item count, item size, data, shape and strides in bytes.
    fn numba_array(&mut self, text: &str, name: &str) -> Result<Vec<Value>, Diagnostic> {
        let buffer = self.buffer(text, name)?;
        let array = &self.workload.buffer(buffer).array;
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
        for buffer in self.workload.buffers[first..].iter_mut().filter(|buffer| !buffer.is_variable()) {
            if let Some(label) = label(&buffer.name).filter(|label| !self.workload.ids.contains_key(label)) {
                buffer.label = label;
            }
        }
    }
}
