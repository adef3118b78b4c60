//! A workload's inputs as short texts, which are equal for equal inputs however these were named or written.

use std::collections::{BTreeMap, HashMap};

use xxhash_rust::xxh3::xxh3_64;

use super::tensor_map;
use super::value::Part;
use super::{Array, BufferId, Contents, Number, PlannedLaunch, Target, Value, Workload};

/// A longer text is cut, and ends in a hash of the whole.
const MAX_CHARS: usize = 160;

pub(crate) struct Descriptions<'a> {
    workload: &'a Workload,
    /// Of each buffer's first contents.
    buffers: Vec<String>,
}

impl<'a> Descriptions<'a> {
    /// `contents` gives the bytes of a buffer that was read from a file or given as bytes, before any launch.
    pub fn new<'m>(workload: &'a Workload, contents: impl Fn(BufferId) -> &'m [u8]) -> Self {
        let arrays = workload.buffers.iter().enumerate();
        let buffers = arrays.map(|(index, buffer)| array(&buffer.array, || contents(BufferId(index))));
        let mut descriptions = Descriptions { workload, buffers: buffers.collect() };
        for (id, value) in &workload.assignments {
            let kind = if workload.buffer(*id).is_variable() { "" } else { "table:" };
            descriptions.buffers[id.0] = shortened(format!("{kind}{}", descriptions.parts(value, &HashMap::new())));
        }
        descriptions
    }

    /// One for each parameter. A buffer that an earlier parameter points to is named after that parameter.
    pub fn arguments(&self, launch: &PlannedLaunch) -> Vec<String> {
        let mut earlier = HashMap::new();
        let describe = |(index, value): (usize, &Value)| {
            let kind = if value.is_struct() { "struct:" } else { "" };
            let text = shortened(format!("{kind}{}", self.parts(value, &earlier)));
            if let Some(id) = value.buffer_at(0).filter(|_| !value.is_struct()) {
                earlier.entry(id.0).or_insert(index);
            }
            text
        };
        launch.arguments.iter().enumerate().map(describe).collect()
    }

    /// The module variables that the workload sets, and its textures.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let is_assigned = |index| self.workload.assignments.iter().any(|(id, _)| id.0 == index);
        let set = self.workload.buffers.iter().enumerate().filter(|&(index, buffer)| {
            buffer.is_variable() && (buffer.array.contents != Contents::Untouched || is_assigned(index))
        });
        let textures = self.workload.textures.iter().map(|planned| {
            let (texture, texels) = (planned.texture, &self.buffers[planned.buffer.0]);
            let size = [texture.width, texture.height.unwrap_or(1), texture.channels.into()];
            let modes = (texture.filter, texture.address, texture.normalized_coordinates, texture.normalized_read);
            let layout = planned.unusual_layout().map(|layout| format!(" {layout}")).unwrap_or_default();
            (planned.name.clone(), format!("{texels} as {size:?} {modes:?}{layout}"))
        });
        set.map(|(index, buffer)| (buffer.name.clone(), self.buffers[index].clone())).chain(textures).collect()
    }

    fn parts(&self, value: &Value, earlier: &HashMap<usize, usize>) -> String {
        let pointer = |target| match target {
            Target::Texture(index) => self.workload.textures[index].name.clone(),
            Target::Buffer(id, offset) => {
                let buffer = match earlier.get(&id.0) {
                    Some(index) => format!("arg{index}"),
                    None if self.workload.buffer(id).is_variable() => self.workload.buffer(id).name.clone(),
                    None => self.buffers[id.0].clone(),
                };
                if offset == 0 { buffer } else { format!("{buffer}+{offset}") }
            }
        };
        let describe = |part| match (part, value.scalar_type()) {
            (Part::Bytes(bytes), Some(element)) => format!("{element}:{}", element.show(bytes)),
            (Part::Bytes(bytes), None) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
            (Part::Pointer(target), _) => pointer(target),
            (Part::TensorMap(target, map), _) => {
                format!("tensormap:{},{}", pointer(target), tensor_map::describe(&map))
            }
        };
        value.parts().into_iter().map(describe).collect::<Vec<_>>().join(",")
    }
}

/// As its generator would be written in full; a file, like given bytes, is known by a hash.
fn array<'m>(array: &Array, contents: impl FnOnce() -> &'m [u8]) -> String {
    let (element, length) = (array.element, array.elements());
    let list = |numbers: &[Number]| numbers.iter().map(|number| format!(":{number}")).collect::<String>();
    shortened(match &array.contents {
        Contents::Untouched => format!("zeros:{element}:{length}"),
        Contents::Fill(value) => format!("fill:{element}:{length}:{value}"),
        &Contents::Ramp { start, step } => format!("ramp:{element}:{length}{}", list(&[start, step])),
        &Contents::Random { low, high, seed } => format!("random:{element}:{length}{}:{seed}", list(&[low, high])),
        Contents::Values(values) => format!("values:{element}{}", list(values)),
        Contents::Indices(indices) => indices.describe(element, length),
        Contents::File(_) | Contents::Bytes(_) => format!("file:{element}:{length}#{:016x}", xxh3_64(contents())),
    })
}

fn shortened(text: String) -> String {
    if text.len() <= MAX_CHARS { text } else { format!("{text:.MAX_CHARS$}...#{:016x}", xxh3_64(text.as_bytes())) }
}
