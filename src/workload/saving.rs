//! Writing a captured workload as a launch file.

use super::schema::VERSION;
use super::tensor_map;
use super::value::Part;
use super::{
    Array, Contents, Element, Location, Movable, PlannedBuffer, PlannedLaunch, PlannedTexture, Target, Value, Workload,
};
use crate::{AddressMode, Error, Filter, Texture};

/// An array of no more elements than this is written out, where it can be read and changed.
const MOST_VALUES: u64 = 16;

/// Keeps what a launch file refers to. Each call returns a path from the launch file's folder.
pub(crate) trait Store {
    fn module(&mut self, contents: &[u8]) -> Result<String, Error>;
    fn array(&mut self, name: &str, array: &Array, bytes: &[u8]) -> Result<String, Error>;
}

impl Workload {
    /// The launch file of a workload from [`Workload::capture`].
    pub(crate) fn launch_file_text(&self, store: &mut impl Store) -> Result<String, Error> {
        let mut modules = Vec::new();
        for (text, flags) in self.modules[0].units() {
            let flags = (!flags.is_empty()).then(|| format!("ptxas: {flags:?}"));
            modules.push(Vec::from_iter(
                [format!("ptx: {:?}", store.module(self.modules[0].cubin().unwrap_or(text.as_bytes()))?)]
                    .into_iter()
                    .chain(flags),
            ));
        }
        let (mut buffers, mut variables, mut addresses) = (Vec::new(), Vec::new(), Vec::new());
        for buffer in self.buffers.iter().filter(|buffer| !(buffer.is_variable() && buffer.array.is_untouched())) {
            let entry = format!("{:?}: {:?}", buffer.name, contents(buffer, store)?);
            if buffer.is_variable() { &mut variables } else { &mut buffers }.push(entry);
            if let Location::At(address) = buffer.location {
                addresses.push(format!("{:?}: {address:#x}", buffer.name));
            }
        }
        let setup = &self.setup;
        let has_addresses = !addresses.is_empty() || setup.layout != Default::default();
        let placed = setup.layout.variables.iter().map(|(name, address)| format!("{name:?}: {address:#x}"));
        let rules = self.match_rules.iter().map(|(id, rule)| format!("{:?}: {rule:?}", self.buffer(*id).name));
        let optional = [
            list("link: [", modules[1..].iter().map(|fields| format!("({})", fields.join(", "))), "]"),
            list("buffers: {", buffers, "}"),
            list("variables: {", variables, "}"),
            list("textures: {", self.textures.iter().map(|texture| self.texture(texture)), "}"),
            list("launches: [", self.launches.iter().map(|launch| self.launch(launch)), "]"),
            setup.heap.map(|id| format!("heap: {:?}", self.buffer(id).name)),
            setup.heap_bytes.map(|bytes| format!("heap_bytes: {bytes}")),
            setup.stack_bytes.map(|bytes| format!("stack_bytes: {bytes}")),
            list("compare: {", rules, "}"),
            list("addresses: {", addresses, "}"),
            list("variable_addresses: {", placed, "}"),
            setup.layout.first_function.map(|address| format!("function_address: {address:#x}")),
            (setup.movable != Movable::Nothing && has_addresses).then(|| format!("movable: {:?}", setup.movable)),
        ];
        let fields = [format!("version: {VERSION}")].into_iter().chain(modules[0].clone());
        let lines = fields.chain(optional.into_iter().flatten()).map(|field| format!("    {field},\n"));
        Ok(format!("(\n{})\n", lines.collect::<String>()))
    }

    fn texture(&self, planned: &PlannedTexture) -> String {
        let Texture { width, height, channels, normalized_read, normalized_coordinates, address, filter, .. } =
            planned.texture;
        let (buffer, element) = (self.buffer(planned.buffer), planned.element());
        let fields = [
            Some(format!("buffer: {:?}", buffer.name)),
            (element != buffer.array.element).then(|| format!("type: \"{element}\"")),
            Some(format!("width: {width}")),
            height.map(|height| format!("height: {height}")),
            (channels > 1).then(|| format!("channels: {channels}")),
            (filter != Filter::Point).then(|| format!("filter: {filter:?}")),
            (address[0] != AddressMode::Clamp).then(|| format!("address: {:?}", address[0])),
            (address[1] != address[0]).then(|| format!("address_y: {:?}", address[1])),
            normalized_coordinates.then(|| "normalized_coordinates: true".into()),
            normalized_read.then(|| "normalized_read: true".into()),
            planned.unusual_layout(),
            planned.handle.map(|handle| format!("handle: {handle:#x}")),
        ];
        format!("{:?}: ({})", planned.name, Vec::from_iter(fields.into_iter().flatten()).join(", "))
    }

    fn launch(&self, launch: &PlannedLaunch) -> String {
        let PlannedLaunch { shape, compile, kernel, arguments, .. } = launch;
        let sizes = |sizes: [u32; 3]| match sizes {
            [x, 1, 1] => format!("{x}"),
            [x, y, 1] => format!("({x}, {y})"),
            [x, y, z] => format!("({x}, {y}, {z})"),
        };
        let bytes = |name: &str, bytes: u64| (bytes > 0).then(|| format!("{name}: {bytes}"));
        let texts = |name: &str, texts: Vec<String>| (!texts.is_empty()).then(|| format!("{name}: {texts:?}"));
        let fields = [
            Some(format!("kernel: {:?}", kernel.name())),
            Some(format!("grid: {}", sizes(shape.grid))),
            Some(format!("block: {}", sizes(shape.block))),
            shape.cluster.map(|cluster| format!("cluster: {}", sizes(cluster))),
            bytes("shared", shape.dynamic_shared_bytes),
            texts("args", arguments.iter().map(|value| self.argument(value)).collect()),
            launch.is_cooperative.then(|| "cooperative: true".into()),
            compile.max_registers.map(|cap| format!("max_registers: {cap}")),
            shape.carveout_bytes.map(|bytes| format!("carveout: {bytes}")),
            bytes("block_memory", shape.dynamic_block_bytes),
            bytes("local", shape.dynamic_local_bytes),
            texts("place", compile.placements.iter().map(ToString::to_string).collect()),
            texts("assume_space", compile.assumed_spaces.iter().map(ToString::to_string).collect()),
        ];
        let lines = fields.into_iter().flatten().map(|field| format!("            {field},\n"));
        format!("(\n{}        )", lines.collect::<String>())
    }

    fn argument(&self, value: &Value) -> String {
        // A struct is padded to its widest field, which must therefore divide its size.
        let width = [4, 2, 1].into_iter().find(|&width| value.len().is_multiple_of(width)).unwrap_or(1);
        let pointer = |target| match target {
            Target::Texture(index) => self.textures[index].name.clone(),
            Target::Buffer(id, 0) => self.buffer(id).name.clone(),
            Target::Buffer(id, offset) => format!("{}+{offset}", self.buffer(id).name),
        };
        let fields = value.parts().into_iter().map(|part| match part {
            Part::Pointer(target) => pointer(target),
            Part::TensorMap(target, map) => {
                let text = format!("tensormap:{},{}", pointer(target), tensor_map::describe(&map));
                // A struct's padding is written out, so the least alignment adds none.
                if value.is_struct() { format!("({text},align=64)") } else { text }
            }
            Part::Bytes(bytes) => match value.scalar_type().and_then(|own| Some((own, number(own, bytes)?))) {
                Some((element, number)) => format!("{element}:{number}"),
                None if value.is_struct() => Vec::from_iter(bytes.chunks(width).map(untyped)).join(","),
                None => format!("struct:{}", Vec::from_iter(bytes.chunks(width).map(untyped)).join(",")),
            },
        });
        format!("{}{}", if value.is_struct() { "struct:" } else { "" }, Vec::from_iter(fields).join(","))
    }
}

fn list(start: &str, items: impl IntoIterator<Item = String>, end: &str) -> Option<String> {
    let lines: String = items.into_iter().map(|item| format!("        {item},\n")).collect();
    (!lines.is_empty()).then(|| format!("{start}\n{lines}    {end}"))
}

fn contents(buffer: &PlannedBuffer, store: &mut impl Store) -> Result<String, Error> {
    let PlannedBuffer { name, array, .. } = buffer;
    let element = array.element;
    let Some(bytes) = array.given_bytes() else {
        debug_assert!(matches!(array.contents, Contents::Untouched | Contents::Fill(_)));
        return Ok(format!("zeros:{element}:{}", array.elements()));
    };
    // Compilers declare every array and struct as bytes.
    let is_untyped = buffer.is_variable() && element == Element::U8 && bytes.len().is_multiple_of(4);
    if is_untyped && array.elements() / 4 <= MOST_VALUES {
        return Ok(format!("struct:{}", Vec::from_iter(bytes.chunks(4).map(untyped)).join(",")));
    }
    let numbers = || bytes.chunks(element.bytes()).map(|own| number(element, own)).collect::<Option<Vec<_>>>();
    match (array.elements() <= MOST_VALUES).then(numbers).flatten() {
        Some(numbers) => Ok(format!("values:{element}:{}", numbers.join(":"))),
        None => Ok(format!("@{}", store.array(name, array, bytes)?)),
    }
}

/// The text that is read as these very bits. Most NaNs have none.
fn number(element: Element, bytes: &[u8]) -> Option<String> {
    let text = match <[u8; 8]>::try_from(bytes).map(u64::from_le_bytes) {
        Ok(word) if element == Element::U64 && word > u32::MAX.into() => format!("{word:#x}"),
        _ => element.show(bytes),
    };
    element.parse(&text).is_ok_and(|number| element.encode(number).starts_with(bytes)).then_some(text)
}

/// A field of a struct, in the type that it most likely has.
fn untyped(bytes: &[u8]) -> String {
    let (element, text) = match *bytes {
        [a, b, c, d] => {
            let bits = u32::from_le_bytes([a, b, c, d]);
            let is_float = (1e-12..1e12).contains(&f32::from_bits(bits).abs());
            let float = number(Element::F32, bytes).filter(|_| is_float);
            float.map_or_else(|| (Element::I32, Element::I32.show(bytes)), |text| (Element::F32, text))
        }
        [_, _] => (Element::U16, Element::U16.show(bytes)),
        _ => (Element::U8, Element::U8.show(bytes)),
    };
    format!("{element}:{text}")
}
