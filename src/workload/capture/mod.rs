//! Making a workload of one launch on a device, with the memory that it can reach.

mod arguments;
mod reach;
mod types;

use std::collections::{BTreeMap, HashSet};

use gpusim_ir::VariableId;

use self::arguments::{Argument, Referent};
use self::reach::{Object, Reach};
pub(crate) use self::types::{Declared, of as declared_types};
use super::texture::element_of;
use super::{Array, BufferId, Contents, Element, Location, MatchRule, Movable, PlannedTexture, Target, Workload};
use crate::cooperative::CounterUse;
use crate::diagnostic::Code;
use crate::{Device, Error, Kernel, LaunchShape, Space};

/// Of what devices allocate. A buffer that is less aligned would be accessed in other transactions if it moved.
const USUAL_ALIGNMENT: u64 = 256;

/// A workload that is being made.
struct Capture<'a> {
    workload: Workload,
    device: &'a Device,
    kernel: &'a Kernel,
    reach: Reach<'a>,
    buffers: BTreeMap<Object, BufferId>,
    /// The index of each, by its handle.
    textures: BTreeMap<u64, usize>,
    /// Buffers, variables and textures share one set of names.
    names: HashSet<String>,
}

impl Workload {
    /// The workload of a launch that is about to run, given the bytes of each argument. It has the kernel's module and
    /// options, and a copy of the buffers, variables, textures and heap that the launch can reach.
    ///
    /// All of those keep their addresses, so stored pointers stay true, and [`Workload::movable`] says which need not.
    /// Every aligned word that points into an allocation, or to within 64 KB of one, counts as a pointer. A texture keeps
    /// its handle where bytes hold it. The workload's caches start cold.
    pub fn capture(
        device: &Device,
        kernel: &Kernel,
        shape: LaunchShape,
        arguments: &[Vec<u8>],
    ) -> Result<Workload, Error> {
        let (signature, ptx) = (kernel.signature(), kernel.module().ptx());
        device.check_can_run(kernel)?;
        signature.check(arguments.iter().map(Vec::len))?;
        let (mut reach, width) = (Reach::of_code(device, kernel), ptx.address_bits() as usize / 8);
        let typed = arguments.iter().zip(&signature.parameters).zip(declared_types(signature));
        let arguments: Vec<_> = typed
            .map(|((bytes, parameter), declared)| Argument::new(bytes, parameter, declared, width, &mut reach))
            .collect();
        reach.complete()?;

        let names = ptx.variables().map(|(name, _)| name.into()).chain(ptx.texture_references().to_vec()).collect();
        let (workload, buffers, textures) = (Workload::new(ptx), BTreeMap::new(), BTreeMap::new());
        let mut capture = Capture { workload, device, kernel, reach, buffers, textures, names };
        capture.add_memory(&arguments)?;
        capture.add_setup();
        let target = |referent| match referent {
            Referent::Memory(object, offset) => Target::Buffer(capture.buffers[&object], offset),
            Referent::Texture(handle) => Target::Texture(capture.textures[&handle]),
        };
        let values = Vec::from_iter(arguments.iter().map(|argument| vec![argument.value(target)]));
        // Among a program's kernels, a placement is only for those that have the variable.
        let mut compile = kernel.options.clone();
        compile.placements.retain(|placement| kernel.meets(placement));
        let launch = capture.workload.push_launch(0, signature, shape, compile, &values)?;
        launch.is_cooperative = kernel.module().ptx().grid_counter_use(signature.name()) == CounterUse::Looks;
        Ok(capture.workload)
    }
}

impl Capture<'_> {
    /// What the arguments refer to comes first, and is named after them.
    fn add_memory(&mut self, arguments: &[Argument]) -> Result<(), Error> {
        for (name, handle) in self.device.bound_textures(self.kernel.module()) {
            self.push_texture(handle, name.clone())?;
        }
        for (index, (argument, name)) in arguments.iter().zip(self.kernel.signature().parameter_names()).enumerate() {
            let name = name.clone().unwrap_or_else(|| format!("arg{index}"));
            for (field, &(_, referent)) in argument.references.iter().enumerate() {
                let name = if argument.is_struct() { format!("{name}_{field}") } else { name.clone() };
                let element = if let Declared::Pointer(element) = argument.declared { element } else { None };
                match referent {
                    Referent::Memory(object, _) => drop(self.buffer(object, &name, element)?),
                    Referent::Texture(handle) => self.add_texture(handle, &name)?,
                }
            }
        }
        for handle in Vec::from_iter(self.reach.textures.keys().copied()) {
            self.add_texture(handle, &format!("texture{}", self.textures.len()))?;
        }
        for object in self.reach.taken.clone() {
            if !matches!(object, Object::Variable(id) if self.is_left_to_module(id)?) {
                self.buffer(object, &format!("buffer{}", self.buffers.len()), None)?;
            }
        }
        Ok(())
    }

    /// Tables, strings and constants that still have their initialisers are no outputs, and need no copy.
    fn is_left_to_module(&self, id: VariableId) -> Result<bool, Error> {
        let variable = self.workload.modules[0].ir().variable(id);
        let is_compilers = variable.name.contains('$') || variable.name.starts_with("__");
        let is_fixed = !variable.initial.is_empty() && (variable.space == Space::Const || is_compilers);
        Ok((is_fixed || !variable.relocations.is_empty()) && self.reach.is_as_loaded(id)?)
    }

    /// The object's buffer. If that is new, it gets this name and type where they suit it.
    fn buffer(&mut self, object: Object, name: &str, element: Option<Element>) -> Result<BufferId, Error> {
        if let Some(&id) = self.buffers.get(&object) {
            return Ok(id);
        }
        let bytes = self.reach.contents(object)?;
        let id = match object {
            Object::Variable(id) => {
                let (module, variable) = (self.kernel.module(), self.kernel.module().loaded().ir().variable(id));
                if module.variable(&variable.name).map(|first| first.address()) != module.loaded().address(id) {
                    let problem = format!("the module has several variables called `{}`", variable.name);
                    return Err(Code::Unsupported.error(problem).into());
                }
                let buffer = self.workload.variable(&variable.name)?;
                // Its addresses are left to the module, which may be loaded elsewhere.
                if variable.relocations.is_empty() || !self.reach.is_as_loaded(id)? {
                    let array = array(bytes, element.unwrap_or(Element::of(variable.element)))?;
                    self.workload.overwrite_variable(buffer, array)?;
                }
                buffer
            }
            Object::Allocation(address) => {
                let is_heap = self.device.heap().is_some_and(|heap| heap.address() == address);
                let name = self.new_name(if is_heap { "heap" } else { name });
                let array = array(bytes, element.filter(|_| !is_heap).unwrap_or(Element::U8))?;
                self.workload.push_buffer(&name, array, Location::At(address))?
            }
        };
        self.buffers.insert(object, id);
        Ok(id)
    }

    fn add_texture(&mut self, handle: u64, name: &str) -> Result<(), Error> {
        if self.textures.contains_key(&handle) {
            return Ok(());
        }
        let name = self.new_name(name);
        self.push_texture(handle, name)
    }

    /// A handle that names no texture, or one whose texels have been freed, adds nothing.
    fn push_texture(&mut self, handle: u64, name: String) -> Result<(), Error> {
        let found = self.device.textures().find(|&(own, ..)| own == handle).zip(self.reach.textures.get(&handle));
        let Some(((_, address, texture, layout), &is_held)) = found else { return Ok(()) };
        let (texels, offset) = self.reach.locate(address).expect("a texture is taken with its texels");
        let buffer = self.buffer(texels, &format!("{name}_texels"), Some(element_of(texture.channel)))?;
        let is_first = !self.textures.contains_key(&handle);
        self.textures.entry(handle).or_insert(self.workload.textures.len());
        let handle = (is_held && is_first).then_some(handle);
        self.workload.textures.push(PlannedTexture { name, buffer, offset, texture, layout, handle });
        Ok(())
    }

    fn add_setup(&mut self) {
        let (device, setup) = (self.device, &mut self.workload.setup);
        let has_pointers_to_code = !self.kernel.module().loaded().ir().address_taken.is_empty();
        if has_pointers_to_code || self.reach.taken.iter().any(|object| matches!(object, Object::Variable(_))) {
            setup.layout = self.kernel.module().layout();
            setup.layout.first_function.take_if(|_| !has_pointers_to_code);
        }
        let is_aligned = |object: &Object| {
            let address = self.reach.range(*object).start;
            matches!(object, Object::Variable(_)) || address.is_multiple_of(USUAL_ALIGNMENT)
        };
        setup.movable = match (self.reach.needs_layout, self.reach.holds_address) {
            (true, _) => Movable::Nothing,
            (false, false) if self.buffers.keys().all(is_aligned) => Movable::Everything,
            (false, _) => Movable::Module,
        };
        setup.heap = device.heap().and_then(|heap| self.buffers.get(&Object::Allocation(heap.address()))).copied();
        setup.heap_bytes = self.kernel.program().uses_heap().then(|| device.heap_bytes());
        setup.stack_bytes =
            Some(device.stack_bytes()).filter(|&own| own != device.chip().limits.stack_bytes_per_thread);
        // Which thread gets which block depends on the timing.
        self.workload.match_rules.extend(setup.heap.map(|heap| (heap, MatchRule::Ignored)));
    }

    /// As near to the wanted name as a launch file allows and no other has.
    fn new_name(&mut self, wanted: &str) -> String {
        let mut name = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        while !self.names.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

/// Of bytes, if the elements do not fill it.
fn array(bytes: &[u8], element: Element) -> Result<Array, Error> {
    let element = if bytes.len().is_multiple_of(element.bytes()) { element } else { Element::U8 };
    let shape = [(bytes.len() / element.bytes()) as u64];
    let is_zero = bytes.chunks(4096).all(|page| page == &[0; 4096][..page.len()]);
    if is_zero {
        Ok(Array::new(element, shape.into(), Contents::Untouched))
    } else {
        Array::from_bytes(element, &shape, bytes)
    }
}
