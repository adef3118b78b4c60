//! Modules and their variables. A module's code is read, and put on the device, when it is first needed.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use gpusim::diagnostic::{Code, Diagnostic};
use gpusim::{Buffer, Module, ModuleLayout, Ptx};

use super::Kind;
use super::functions::Function;
use crate::cuda::error::CudaError::{
    self, FileNotFound, InvalidKernelImage, InvalidPtx, InvalidResourceHandle, InvalidSymbol, NoKernelImageForDevice,
    SymbolNotFound,
};
use crate::cuda::error::{Result, valid};
use crate::cuda::image::{self, ImageError, Images};
use crate::cuda::process::Process;

#[derive(Default)]
pub struct Modules {
    /// By handle. That of a module that the runtime registers is the address of its fatbinary.
    images: HashMap<u64, Image>,
    /// By handle, which for the runtime is the address of the kernel's host function.
    pub(super) functions: HashMap<u64, Function>,
    /// The module and the name of each, by the address of its shadow on the host.
    variables: HashMap<u64, (u64, String)>,
    pub(super) links: HashMap<u64, Vec<Vec<u8>>>,
}

#[derive(Default)]
struct Image {
    /// `None` until it has been read.
    ptx: Option<Result<Ptx>>,
    loaded: Option<Module>,
    managed: Vec<ManagedVariable>,
    /// It ends with the device's contexts, as those of `cuModuleLoad` do.
    is_in_context: bool,
}

struct ManagedVariable {
    name: String,
    bytes: u64,
    /// The program reaches it through a pointer that it keeps here.
    slot: u64,
    address: Option<u64>,
}

impl Modules {
    pub(super) fn forget_device(&mut self) {
        self.images.retain(|_, image| !image.is_in_context);
        self.images.values_mut().for_each(|image| image.loaded = None);
        self.functions.retain(|_, function| self.images.contains_key(&function.module));
        self.functions
            .values_mut()
            .for_each(|function| *function = Function::new(function.module, function.name.clone()));
    }
}

impl Process {
    pub fn register_module(&mut self, module: u64) -> Result {
        self.modules.images.insert(module, Image::default());
        Ok(())
    }

    pub fn register_function(&mut self, module: u64, host_function: u64, name: u64) -> Result {
        let function = Function::new(module, self.read_text(name)?);
        // Where several files instantiate one template, the linker keeps one host function, and any of their kernels will do.
        self.modules.functions.entry(host_function).or_insert(function);
        Ok(())
    }

    pub fn register_variable(&mut self, module: u64, shadow: u64, name: u64) -> Result {
        self.read_text(name).map(|name| drop(self.modules.variables.insert(shadow, (module, name))))
    }

    pub fn register_managed_variable(&mut self, module: u64, slot: u64, name: u64, bytes: u64) -> Result {
        let variable = ManagedVariable { name: self.read_text(name)?, bytes, slot, address: None };
        self.image(module).map(|image| image.managed.push(variable))
    }

    fn image(&mut self, module: u64) -> Result<&mut Image> {
        self.modules.images.get_mut(&module).ok_or(InvalidResourceHandle)
    }

    pub fn load_module_from_memory(&mut self, pointer: u64, address: u64, is_in_context: bool) -> Result<u64> {
        let images = image::fetch(&mut self.channel, address)?;
        self.add_module(pointer, &images, &self.file_of(address), is_in_context)
    }

    pub fn load_module_from_file(&mut self, pointer: u64, name: u64, is_in_context: bool) -> Result<u64> {
        let (path, image) = self.read_file(name)?;
        self.add_module(pointer, &image.into(), &path, is_in_context)
    }

    pub(super) fn read_file(&mut self, name: u64) -> Result<(PathBuf, Vec<u8>)> {
        let name = self.channel.read_string(name)?;
        let path = Some(self.path(&name)).filter(|path| path.is_file()).ok_or(FileNotFound)?;
        std::fs::read(&path).map(|bytes| (path, bytes)).map_err(|_| FileNotFound)
    }

    fn add_module(&mut self, pointer: u64, images: &Images, file: &Path, is_in_context: bool) -> Result<u64> {
        valid(pointer != 0)?;
        let ptx = Some(Ok(self.parse(images, file, true)?));
        let module = self.give_handle(pointer)?;
        self.modules.images.insert(module, Image { ptx, is_in_context, ..Image::default() });
        Ok(module)
    }

    /// Of the `CUjit_option`s, a cap on registers takes effect, and the logs are left empty.
    pub fn apply_jit_options(&mut self, module: u64, count: u32, options: u64, values: u64) -> Result {
        const MAX_REGISTERS: u32 = 0;
        const LOGS: [u32; 2] = [3, 5];
        let (options, values) =
            (self.read_array::<u32>(options, count.into())?, self.read_array::<u64>(values, count.into())?);
        let value = |wanted| options.iter().position(|&option| option == wanted).map(|place| values[place]);
        for (log, bytes) in LOGS.into_iter().filter_map(|log| value(log).zip(value(log + 1))) {
            if log != 0 && bytes as u32 > 0 {
                self.channel.write(log, &[0])?;
            }
        }
        if let Some(cap) = value(MAX_REGISTERS) {
            let mut ptx = self.ptx_of(module)?;
            ptx.apply_ptxas_flags(&format!("-maxrregcount={}", cap as u32), &self.shared.progress)?;
            self.image(module)?.ptx = Some(Ok(ptx));
        }
        Ok(())
    }

    pub fn unload_module(&mut self, module: u64) -> Result {
        let image = self.modules.images.remove(&module).ok_or(InvalidResourceHandle)?;
        self.modules.functions.retain(|_, function| function.module != module);
        self.modules.variables.retain(|_, (own, _)| *own != module);
        Ok(image.loaded.map_or(Ok(()), |loaded| self.card.device.unload(&loaded))?)
    }

    pub(super) fn parts_of(&self, image: &[u8], file: &Path) -> Result<Vec<image::Part>> {
        image::parts(image, self.shared.config.compute_capability()).map_err(|error| self.explain(error, file))
    }

    fn explain(&self, error: ImageError, file: &Path) -> CudaError {
        let problem = format!("a module of {} {error}", file.display());
        if error != ImageError::NoPtx {
            return self.refuse(InvalidKernelImage, problem);
        }
        self.ask_for_ptx(problem)
    }

    fn ask_for_ptx(&self, problem: impl std::fmt::Display) -> CudaError {
        let target = self.shared.config.compute_capability().max(75);
        let remedy = format!(
            "If it is yours, rebuild it with -arch=sm_{target}, or add -gencode arch=compute_{target},code=compute_{target} (in CMake, \
             -DCMAKE_CUDA_ARCHITECTURES={target}). From NVRTC, load what nvrtcGetPTX gives. NVIDIA's \
             own libraries, other than cuBLAS, cannot be served"
        );
        self.cannot_run(NoKernelImageForDevice, Code::Program.error(format!("{problem}\n  {remedy}")))
    }

    /// Of several images, the linker's own have no PTX and are not needed. Malformed PTX is the program's own mistake if
    /// the program loads it, as no compiler need have checked it.
    fn parse(&self, images: &Images, file: &Path, is_loaded_by_program: bool) -> Result<Ptx> {
        let capability = self.shared.config.compute_capability();
        let parts = match (&images.linked_from[..], image::parts(&images.whole, capability)) {
            ([], Err(ImageError::NoPtx)) => Vec::new(),
            ([], parts) => parts.map_err(|error| self.explain(error, file))?,
            (linked, _) => linked.iter().filter_map(|image| image::parts(image, capability).ok()).flatten().collect(),
        };
        if parts.is_empty() {
            let cubin = image::cubin(&images.whole, capability).ok_or_else(|| self.explain(ImageError::NoPtx, file))?;
            let name = format!("a module of {}", file.display());
            return Ptx::parse_embedded(&name, cubin, file).map_err(|error| self.ask_for_ptx(error));
        }
        let is_ptx = parts.iter().all(|part| memchr::memmem::find(&part.text, b".version").is_some());
        let parse = |part: image::Part| {
            let name = format!("the PTX of {}", part.source.unwrap_or_else(|| file.display().to_string()));
            let mut ptx = Ptx::parse_embedded(&name, part.text, file)?;
            ptx.apply_ptxas_flags(&part.ptxas_flags, &self.shared.progress)?;
            (self.shared.adjust)(&mut ptx);
            Ok(ptx)
        };
        let parsed = parts.into_iter().map(parse).collect::<std::result::Result<Vec<_>, gpusim::Error>>();
        let linked = parsed.and_then(|mut all| if all.len() == 1 { Ok(all.remove(0)) } else { Ptx::link(&all) });
        linked.map_err(|error| match error.diagnostic() {
            _ if !is_ptx => self.explain(ImageError::Malformed("it has no `.version`"), file),
            problem @ Diagnostic { code: Code::InvalidPtx | Code::Link, .. } if is_loaded_by_program => {
                self.refuse(InvalidPtx, problem)
            }
            problem @ Diagnostic { code: Code::InvalidPtx | Code::Link, .. } => self.cannot_run(InvalidPtx, problem),
            problem => self.cannot_run((&error).into(), problem),
        })
    }

    pub(super) fn ptx_of(&mut self, module: u64) -> Result<Ptx> {
        if self.image(module)?.ptx.is_none() {
            let ptx = image::fetch(&mut self.channel, module)
                .and_then(|images| self.parse(&images, &self.file_of(module), false));
            self.image(module)?.ptx = Some(ptx);
        }
        self.image(module)?.ptx.clone().ok_or(InvalidResourceHandle)?
    }

    pub fn loaded_module(&mut self, module: u64) -> Result<Module> {
        if let Some(loaded) = &self.image(module)?.loaded {
            return Ok(loaded.clone());
        }
        // The program will use these pointers whether or not the code can be read.
        let mut layout = ModuleLayout::default();
        for index in 0..self.image(module)?.managed.len() {
            let &ManagedVariable { ref name, bytes, slot, address } = &self.image(module)?.managed[index];
            let name = name.clone();
            let address = address.map_or_else(|| self.new_shared_memory(bytes), Ok)?;
            self.image(module)?.managed[index].address = Some(address);
            self.give(slot, address)?;
            if self.card.memory.holding(address).is_none() {
                self.map_shared_memory(&name, address, bytes, Kind::ManagedVariable, 0)?;
                self.card.device.set(address, 0, bytes)?;
            }
            self.modules.variables.insert(address, (module, name.clone()));
            layout.variables.insert(name, address);
        }
        let ptx = self.ptx_of(module)?;
        let loaded = self
            .card
            .device
            .load_at(ptx, &layout)
            .map_err(|error| self.cannot_run((&error).into(), error.diagnostic()))?;
        self.image(module)?.loaded = Some(loaded.clone());
        Ok(loaded)
    }

    /// After a reset, the program writes to these with no call, so their first values cannot wait for the next launch.
    pub(super) fn restore_managed_variables(&mut self) {
        let is_in_use = |image: &Image| image.managed.iter().any(|variable| variable.address.is_some());
        let in_use = self.modules.images.iter().filter(|(_, image)| is_in_use(image));
        for module in BTreeSet::from_iter(in_use.map(|(&module, _)| module)) {
            // A launch of the module's kernels will give the error.
            let _ = self.loaded_module(module);
        }
    }

    /// The variable that has this shadow on the host.
    pub fn symbol(&mut self, shadow: u64) -> Result<Buffer> {
        let (module, name) = self.modules.variables.get(&shadow).cloned().ok_or(InvalidSymbol)?;
        self.loaded_module(module)?.variable(&name).ok_or(InvalidSymbol)
    }

    pub fn give_global(&mut self, address: u64, bytes: u64, module: u64, name: u64) -> Result {
        let name = self.read_text(name)?;
        let variable = self.loaded_module(module)?.variable(&name).ok_or(SymbolNotFound)?;
        self.offer(address, variable.address())?;
        self.offer(bytes, variable.bytes())
    }
}
