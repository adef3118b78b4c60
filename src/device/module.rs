//! Modules on a device, and the kernels that are compiled from them.

use std::collections::HashSet;
use std::sync::Arc;

use gpusim_compiler::{Program, compile};
use gpusim_ir::diagnostic::{Code, Diagnostic};
use gpusim_ir::{LoadedModule, ModuleLayout, Space};

use super::memory_error;
use super::{Buffer, Device, DeviceId};
use crate::assembler::{self, Subject};
use crate::ptx::Outline;
use crate::report::CompiledBy;
use crate::workload::Placement;
use crate::{CompileOptions, Error, Ptx, Signature};

/// A module whose variables have their places in a device's memory.
#[derive(Clone)]
pub struct Module {
    device: DeviceId,
    loaded: LoadedModule,
    outline: Arc<Outline>,
}

/// A kernel compiled for a device.
pub struct Kernel {
    pub(super) module: Module,
    config: Arc<gpusim_arch::config::Config>,
    pub(super) program: Program,
    /// The built-in compiler's, where `program` is what ptxas made of the same PTX.
    pub(super) builtin: Option<Program>,
    pub(super) signature: Signature,
    /// What it was compiled with.
    pub(crate) options: CompileOptions,
}

impl Device {
    /// Places the module's `.global` and `.const` variables and gives them their initial values.
    pub fn load(&mut self, ptx: Ptx) -> Result<Module, Error> {
        self.load_at(ptx, &ModuleLayout::default())
    }

    /// The same, with variables or functions at given addresses, so that pointers which were made elsewhere stay true.
    pub fn load_at(&mut self, ptx: Ptx, layout: &ModuleLayout) -> Result<Module, Error> {
        let loaded = self.machine.load(ptx.ir, layout).map_err(memory_error)?;
        Ok(Module { device: self.id, loaded, outline: ptx.outline })
    }

    /// Frees the module's variables and its share of constant memory. Its kernels are refused from then on.
    pub fn unload(&mut self, module: &Module) -> Result<(), Error> {
        self.check_loaded("module", module)?;
        self.machine.unload(&module.loaded).map_err(memory_error)
    }

    /// Binds a handle from [`Device::create_texture`] to a texture reference. Returns whether the module has a reference
    /// of that name.
    pub fn bind_texture(&mut self, module: &Module, name: &str, handle: u64) -> Result<bool, Error> {
        self.check_loaded("module", module)?;
        Ok(self.machine.bind_texture(&module.loaded, name, handle))
    }

    /// The name of each of a loaded module's texture references, and the handle that is bound to it, or 0.
    pub(crate) fn bound_textures<'a>(&self, module: &'a Module) -> impl Iterator<Item = (&'a String, u64)> {
        module.loaded.ir().textures.iter().zip(self.machine.bound_textures(&module.loaded))
    }

    /// Compiles the kernel with this name, mangled or not, or with this as a unique part of its name.
    pub fn compile(&self, module: &Module, name: &str, max_registers: Option<u32>) -> Result<Kernel, Error> {
        self.compile_with(module, name, &CompileOptions::default().max_registers(max_registers))
    }

    /// The same, with variables moved or spaces assumed.
    pub fn compile_with(&self, module: &Module, name: &str, options: &CompileOptions) -> Result<Kernel, Error> {
        let kernel = self.compile_among_others(module, name, options)?;
        Kernel::check_requests(&[&kernel]).map(|()| kernel)
    }

    /// The options may name what only other kernels have; [`Kernel::check_requests`] then judges them together.
    pub(crate) fn compile_among_others(
        &self,
        module: &Module,
        name: &str,
        options: &CompileOptions,
    ) -> Result<Kernel, Error> {
        self.check_loaded("module", module)?;
        let signature = module.outline.kernel(Some(name))?.clone();
        let program = compile(&module.loaded, signature.id, self.machine.config(), &options.for_machine())
            .map_err(|error| module.outline.error_at(error.line, *error.diagnostic))?;
        let (loaded, outline) = (&module.loaded, &*module.outline);
        let subject = Subject { module: loaded, outline, kernel: signature.id, config: &self.config, options };
        let (program, builtin) = assembler::choose(subject, program)?;
        let config = self.machine.shared_config().clone();
        Ok(Kernel { module: module.clone(), config, program, builtin, signature, options: options.clone() })
    }

    fn check_loaded(&self, what: &str, module: &Module) -> Result<(), Error> {
        self.check_owns(what, module.device)?;
        let unloaded =
            || Error::from(Code::WrongDevice.error(format!("the {what} is no longer loaded on this device")));
        self.machine.is_loaded(&module.loaded).then_some(()).ok_or_else(unloaded)
    }

    pub(crate) fn check_can_run(&self, kernel: &Kernel) -> Result<(), Error> {
        self.check_loaded("kernel", &kernel.module)?;
        let unlike = || Error::from(Code::WrongDevice.error("the kernel was compiled for a device of another config"));
        (kernel.config == *self.machine.shared_config()).then_some(()).ok_or_else(unlike)
    }
}

impl Module {
    /// What it was loaded from.
    pub fn ptx(&self) -> Ptx {
        Ptx { ir: self.loaded.shared_ir().clone(), outline: self.outline.clone() }
    }

    /// Where its variables and functions lie.
    pub fn layout(&self) -> ModuleLayout {
        let (addresses, mut layout) = (self.loaded.addresses(), ModuleLayout::default());
        let placed = self.loaded.ir().variables.iter().zip(&addresses.variables);
        layout.variables = placed.filter_map(|(variable, &address)| Some((variable.name.clone(), address?))).collect();
        layout.first_function = Some(addresses.first_function);
        layout
    }

    /// The memory of a `.global` or `.const` variable, by the name that the PTX gives it.
    pub fn variable(&self, name: &str) -> Option<Buffer> {
        self.loaded.variable(name).map(|(address, bytes)| Buffer { device: self.device, address, bytes })
    }

    /// The memory of each `.global` variable.
    pub fn global_variables(&self) -> impl Iterator<Item = Buffer> {
        let placed = self.loaded.ir().variables.iter().zip(&self.loaded.addresses().variables);
        let global = placed.filter(|(variable, _)| variable.space == Space::Global);
        global.filter_map(|(variable, &address)| {
            Some(Buffer { device: self.device, address: address?, bytes: variable.bytes })
        })
    }

    /// The same load of the module with other code, so that its kernels can be compiled again and run on the memory that
    /// the first ones left. `edited` must declare the same functions, textures and variables, and may change the sizes
    /// only of shared and local ones.
    pub fn with_code(&self, edited: Ptx) -> Result<Module, Error> {
        let unlike = "the edited module does not declare the functions, textures and variables of the loaded one";
        let loaded = self.loaded.with_ir(edited.ir).ok_or_else(|| Error::from(Code::Arguments.error(unlike)))?;
        Ok(Module { device: self.device, loaded, outline: edited.outline })
    }

    pub(crate) fn outline(&self) -> &Outline {
        &self.outline
    }

    pub(crate) fn loaded(&self) -> &LoadedModule {
        &self.loaded
    }

    pub(super) fn address_bits(&self) -> u32 {
        self.loaded.ir().address_bits
    }
}

impl Kernel {
    /// Refuses a placement or an assumed space that none of the kernels has anything for.
    pub(crate) fn check_requests(kernels: &[&Kernel]) -> Result<(), Error> {
        let requests =
            || kernels.iter().flat_map(|kernel| kernel.program.requests.iter().map(move |request| (kernel, request)));
        let met: HashSet<_> =
            requests().filter(|(_, request)| request.unmet.is_none()).map(|(_, request)| &request.subject).collect();
        let unmet = requests()
            .filter(|(_, request)| !met.contains(&request.subject))
            .find_map(|(kernel, request)| Some((kernel, request.unmet.as_ref()?)));
        unmet.map_or(Ok(()), |(kernel, error)| {
            Err(kernel.module.outline.error_at(error.line, (*error.diagnostic).clone()))
        })
    }

    /// Whether it has the variable or the register that a placement of its options names.
    pub(crate) fn meets(&self, Placement(name, _): &Placement) -> bool {
        self.program.requests.iter().any(|request| request.subject == *name && request.unmet.is_none())
    }

    /// Its name and parameters.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The module that it was compiled from.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// What the compiler warns of. Every report of the kernel has these too.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.program.warnings.clone()
    }

    /// The compiler that made its machine code.
    pub fn compiler(&self) -> CompiledBy {
        self.program.compiler.clone().unwrap_or_else(CompiledBy::builtin)
    }

    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    pub(crate) fn ptx_text(&self) -> std::borrow::Cow<'_, str> {
        self.module.outline.text()
    }
}
