//! Adding modules, buffers and launches to a workload.

use super::value::Target;
use super::{
    Array, BufferId, Contents, Element, Location, PlannedBuffer, PlannedLaunch, PlannedTexture, Value, Workload,
    invalid,
};
use crate::diagnostic::{Code, Diagnostic};
use crate::signature::demangle;
use crate::tensor_map::TensorMap;
use crate::text::did_you_mean;
use crate::{CompileOptions, Error, LaunchShape, Ptx, Signature, Space, Texture};

impl Workload {
    /// A workload of one module, with no buffers or launches yet.
    pub fn new(ptx: Ptx) -> Self {
        Workload {
            modules: vec![ptx],
            buffers: Vec::new(),
            assignments: Vec::new(),
            textures: Vec::new(),
            setup: Default::default(),
            resumes: None,
            launches: Vec::new(),
            expectations: Vec::new(),
            warnings: Vec::new(),
            is_one_of_several: false,
            is_reshaped: false,
            guess: None,
            launch_file: None,
            match_rules: Vec::new(),
            ids: Default::default(),
        }
    }

    /// Adds a module, whose kernels may work on the same buffers. Later calls look for a name in it first.
    pub fn add_module(&mut self, ptx: Ptx) {
        self.modules.push(ptx);
    }

    /// Adds a buffer, at an address that the device picks.
    pub fn add_buffer(&mut self, name: &str, array: Array) -> Result<BufferId, Error> {
        Ok(self.push_buffer(name, array, Location::Anywhere)?)
    }

    /// Adds a buffer at a given address, so that bytes which were captured from a program keep their meaning where
    /// they hold pointers.
    pub fn add_buffer_at(&mut self, name: &str, address: u64, array: Array) -> Result<BufferId, Error> {
        Ok(self.push_buffer(name, array, Location::At(address))?)
    }

    /// Gives a module's `.global` or `.const` variable its first contents.
    pub fn set_variable(&mut self, name: &str, array: Array) -> Result<BufferId, Error> {
        let id = self.variable(name)?;
        self.overwrite_variable(id, array)?;
        Ok(id)
    }

    /// Adds a texture over a buffer, and returns its handle as an argument. It is also bound to any texture reference
    /// of its name.
    pub fn add_texture(&mut self, name: &str, buffer: BufferId, texture: Texture) -> Result<Value, Error> {
        self.check_has(Target::Buffer(buffer, 0))?;
        Ok(self.push_texture(PlannedTexture::new(name, buffer, texture)))
    }

    /// A tensor map over a buffer, as an argument. The map's `address` is the tensor's offset in the buffer, which must
    /// hold all of it.
    pub fn tensor_map(&self, buffer: BufferId, map: &TensorMap) -> Result<Value, Error> {
        self.check_has(Target::Buffer(buffer, 0))?;
        Ok(self.map_over(buffer, map, super::tensor_map::USUAL_ALIGNMENT)?)
    }

    /// Adds a launch of the kernel with this name, mangled or not, or with this as a unique part of its name. It takes
    /// one argument for each parameter. The result can be given a register cap or placements.
    pub fn add_launch(
        &mut self,
        kernel: &str,
        shape: LaunchShape,
        arguments: impl IntoIterator<Item = Value>,
    ) -> Result<&mut PlannedLaunch, Error> {
        let newest_first = || self.modules.iter().enumerate().rev();
        let module = newest_first().find(|(_, ptx)| ptx.has_kernel_called(kernel));
        let module = module.or_else(|| newest_first().find(|(_, ptx)| ptx.kernel(Some(kernel)).is_ok()));
        let module = module.map_or(self.modules.len() - 1, |(index, _)| index);
        let ptx = self.modules[module].clone();
        let arguments: Vec<_> =
            arguments.into_iter().map(|value| vec![value.narrowed_to(ptx.address_bits())]).collect();
        arguments.iter().flatten().flat_map(Value::targets).try_for_each(|target| self.check_has(target))?;
        Ok(self.push_launch(module, ptx.kernel(Some(kernel))?, shape, CompileOptions::default(), &arguments)?)
    }

    /// The buffer of this name or label, or else the module variable, which then joins the workload's buffers.
    pub fn find(&mut self, name: &str) -> Result<BufferId, Diagnostic> {
        let labelled = || self.buffers.iter().position(|buffer| buffer.label == name).map(BufferId);
        if let Some(id) = self.named(name).or_else(labelled) {
            return Ok(id);
        }
        self.variable(name).map_err(|_| {
            let names: Vec<&str> = self.buffers.iter().map(|buffer| buffer.name.as_str()).collect();
            let hint = match did_you_mean(name, names.iter().copied()) {
                Some(near) => format!("; did you mean `{near}`?"),
                None if names.is_empty() => String::new(),
                None if names.len() > 20 => format!("; the buffers are {} and more", names[..20].join(", ")),
                None => format!("; the buffers are {}", names.join(", ")),
            };
            Code::NoSuchName.error(format!("no buffer or module variable is called `{name}`{hint}"))
        })
    }

    /// The buffer that stands for a module's variable.
    pub(super) fn variable(&mut self, name: &str) -> Result<BufferId, Diagnostic> {
        let variables = || {
            let modules = self.modules.iter().enumerate().rev();
            let all =
                modules.flat_map(|(module, ptx)| ptx.ir().variables.iter().map(move |variable| (module, variable)));
            all.filter(|(_, variable)| matches!(variable.space, Space::Global | Space::Const))
        };
        let exact = variables().find(|(_, variable)| variable.name == name);
        let Some((module, variable)) = exact.or_else(|| variables().find(|(_, found)| demangle(&found.name) == name))
        else {
            let near = did_you_mean(name, variables().map(|(_, variable)| variable.name.as_str()));
            let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            let problem = format!("the module has no global or constant variable called `{name}`{hint}");
            return Err(Code::NoSuchName.error(problem));
        };
        let location = Location::Variable(module);
        if let Some(id) = self.named(&variable.name).filter(|&id| self.buffer(id).location == location) {
            return Ok(id);
        }
        let element = Element::of(variable.element);
        let array = Array::new(element, vec![variable.bytes / element.bytes() as u64], Contents::Untouched);
        self.push_buffer(&variable.name.clone(), array, location)
    }

    pub(super) fn overwrite_variable(&mut self, id: BufferId, array: Array) -> Result<(), Diagnostic> {
        self.check_variable_holds(id, array.bytes())?;
        self.buffers[id.0].array = array.overwriting();
        Ok(())
    }

    pub(super) fn check_variable_holds(&self, id: BufferId, bytes: u64) -> Result<(), Diagnostic> {
        let PlannedBuffer { name, location, .. } = self.buffer(id);
        let Location::Variable(module) = *location else { return Ok(()) };
        let declared = self.modules[module].variables().find(|(declared, _)| declared == name);
        match declared.map_or(0, |(_, room)| room) {
            room if bytes > room => Err(invalid(format!("these are {bytes} bytes, but `{name}` has {room}"))),
            _ => Ok(()),
        }
    }

    pub(super) fn push_buffer(&mut self, name: &str, array: Array, location: Location) -> Result<BufferId, Diagnostic> {
        if self.ids.contains_key(name) {
            return Err(invalid(format!("two buffers are called `{name}`")));
        }
        let id = BufferId(self.buffers.len());
        self.ids.insert(name.into(), id);
        self.buffers.push(PlannedBuffer { name: name.into(), label: name.into(), array, location });
        Ok(id)
    }

    pub(super) fn push_texture(&mut self, texture: PlannedTexture) -> Value {
        self.textures.push(texture);
        Value::pointer(Target::Texture(self.textures.len() - 1), 8)
    }

    /// `arguments` has the values of each argument as it was written, which may fill several parameters.
    pub(super) fn push_launch(
        &mut self,
        module: usize,
        kernel: &Signature,
        shape: LaunchShape,
        compile: CompileOptions,
        arguments: &[Vec<Value>],
    ) -> Result<&mut PlannedLaunch, Diagnostic> {
        let argument_buffers = arguments.iter().map(|values| Value::first_buffer(values)).collect();
        let arguments = self.fit(arguments.concat(), kernel)?;
        self.launches.push(PlannedLaunch {
            shape,
            compile,
            is_cooperative: false,
            module,
            kernel: kernel.clone(),
            arguments,
            argument_buffers,
        });
        Ok(self.launches.last_mut().expect("one was just added"))
    }

    /// Checks the values against the kernel's parameters, and gives structs the padding of their declared alignment.
    fn fit(&mut self, mut values: Vec<Value>, kernel: &Signature) -> Result<Vec<Value>, Diagnostic> {
        let mut warnings = Vec::new();
        for (index, (value, parameter)) in values.iter_mut().zip(&kernel.parameters).enumerate() {
            value.pad_struct(parameter.bytes, parameter.align.into());
            let declared = Element::of(parameter.element);
            if declared.is_float() && value.is_integer_or_address() {
                let problem =
                    format!("{} is declared {declared}, but was not given a float", kernel.describe_parameter(index));
                warnings.push(Code::SuspectArgument.warning(problem));
            }
        }
        kernel.check(values.iter().map(Value::len)).map_err(|mut problem| {
            let is_less_aligned = |(value, parameter): (&Value, &gpusim_ir::Variable)| {
                value.is_struct() && value.holds_tensor_map() && u64::from(parameter.align) == TensorMap::ALIGNMENT
            };
            if values.iter().zip(&kernel.parameters).any(is_less_aligned) {
                problem.message += "\n  its struct is aligned to 64 bytes, so each tensor map in it needs `align=64`";
            }
            problem
        })?;
        self.warnings.extend(warnings);
        Ok(values)
    }

    fn check_has(&self, target: Target) -> Result<(), Diagnostic> {
        let has = match target {
            Target::Buffer(id, _) => id.0 < self.buffers.len(),
            Target::Texture(index) => index < self.textures.len(),
        };
        if has { Ok(()) } else { Err(Code::Arguments.error("the buffer or texture belongs to another workload")) }
    }
}
