//! A simulated GPU: its memory, its modules and their launches.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gpusim_compiler::{Program, compile};
use gpusim_engine::machine::{LaunchError, Machine, MemoryError};
use gpusim_ir::LoadedModule;

use crate::ptx::Outline;
use crate::report::Report;
use crate::signature::{demangle_quoted, source_name};
use crate::{CompileOptions, Config, Error, KernelFault, Launch, Ptx, Signature};

/// A simulated GPU. Its memory and caches persist from one launch to the next.
///
/// Buffers, modules and kernels belong to the device that made them, and another refuses them.
pub struct Device {
    id: DeviceId,
    machine: Machine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct DeviceId(u64);

static DEVICES_MADE: AtomicU64 = AtomicU64::new(0);

/// A range of device memory: an allocation, or a module's variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    device: DeviceId,
    address: u64,
    bytes: u64,
}

/// A module whose variables have their places in a device's memory.
pub struct Module {
    device: DeviceId,
    loaded: LoadedModule,
    outline: Arc<Outline>,
}

/// A kernel compiled for a device.
pub struct Kernel {
    device: DeviceId,
    program: Program,
    signature: Signature,
    address_bits: u32,
    outline: Arc<Outline>,
}

impl Device {
    /// A device with empty memory and cold caches.
    pub fn new(config: &Config) -> Self {
        Device {
            id: DeviceId(DEVICES_MADE.fetch_add(1, Ordering::Relaxed)),
            machine: Machine::new(config.machine().clone()),
        }
    }

    /// Places the module's `.global` and `.const` variables and gives them their initial values.
    pub fn load(&mut self, ptx: Ptx) -> Result<Module, Error> {
        Ok(Module { device: self.id, loaded: self.machine.load(ptx.ir).map_err(memory_error)?, outline: ptx.outline })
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
    #[doc(hidden)]
    pub fn compile_among_others(&self, module: &Module, name: &str, options: &CompileOptions) -> Result<Kernel, Error> {
        self.check_owns("module", module.device)?;
        let signature = module.outline.kernel(Some(name))?.clone();
        let program = compile(&module.loaded, signature.id, self.machine.config(), &options.for_machine())
            .map_err(|error| module.outline.error_at(error.line, &error.message))?;
        let address_bits = module.loaded.ir().address_bits;
        Ok(Kernel { device: self.id, program, signature, address_bits, outline: module.outline.clone() })
    }

    /// Allocates zeroed memory, aligned to 512 bytes. Faults call it `name`.
    pub fn allocate(&mut self, name: &str, bytes: u64) -> Result<Buffer, Error> {
        Ok(Buffer { device: self.id, address: self.machine.allocate(name, bytes).map_err(memory_error)?, bytes })
    }

    /// Frees an allocation; a later access to it is a fault.
    pub fn free(&mut self, buffer: Buffer) -> Result<(), Error> {
        self.check_owns("buffer", buffer.device)?;
        self.machine.free(buffer.address).map_err(memory_error)
    }

    /// Copies `bytes` to the start of the buffer.
    pub fn write(&mut self, buffer: Buffer, bytes: &[u8]) -> Result<(), Error> {
        let too_many = || Error::Memory {
            message: format!("{} bytes do not fit in a buffer of {}", bytes.len(), buffer.bytes),
            is_on_host: false,
        };
        self.memory_mut(buffer)?.get_mut(..bytes.len()).ok_or_else(too_many)?.copy_from_slice(bytes);
        Ok(())
    }

    /// The buffer's contents.
    pub fn read(&self, buffer: Buffer) -> Result<&[u8], Error> {
        self.check_owns("buffer", buffer.device)?;
        self.machine.bytes(buffer.address, buffer.bytes).map_err(memory_error)
    }

    /// The buffer's contents, to fill in place.
    pub fn memory_mut(&mut self, buffer: Buffer) -> Result<&mut [u8], Error> {
        self.check_owns("buffer", buffer.device)?;
        self.machine.bytes_mut(buffer.address, buffer.bytes).map_err(memory_error)
    }

    /// How many of the launch's blocks the chip holds at once: the bound of `%blockslot`, by which to size a pool. The
    /// launch needs no arguments yet.
    pub fn block_slots(&self, kernel: &Kernel, launch: &Launch) -> Result<u32, Error> {
        self.check_owns("kernel", kernel.device)?;
        let residence = self.machine.residence(&kernel.program, &launch.shape);
        Ok(residence.map_err(|limit| Error::Limit { message: limit.to_string() })?.occupancy.blocks_per_sm
            * self.machine.config().sms)
    }

    /// Runs the kernel to its end.
    pub fn launch(&mut self, kernel: &Kernel, launch: &Launch) -> Result<Report, Error> {
        self.check_owns("kernel", kernel.device)?;
        launch.buffers().try_for_each(|buffer| self.check_owns("buffer", buffer.device))?;
        let arguments = launch.argument_bytes(kernel.address_bits);
        kernel.signature.check(arguments.iter().map(Vec::len))?;
        let outcome = self.machine.launch(&kernel.program, &launch.shape, &arguments, &launch.options);
        let mut report = outcome.map_err(|error| match error {
            LaunchError::Fault { mut fault, printed } => {
                fault.message = demangle_quoted(&fault.message);
                let line_text = kernel.outline.line(fault.ptx_line);
                Error::Fault(Box::new(KernelFault { fault: *fault, line_text, printed }))
            }
            LaunchError::Memory(error) => memory_error(error),
            LaunchError::Arguments { .. } => Error::Arguments { message: error.to_string() },
            LaunchError::Limit(_) | LaunchError::Untraceable | LaunchError::Unfinished { .. } => {
                Error::Limit { message: error.to_string() }
            }
        })?;
        report.warnings.iter_mut().for_each(|warning| *warning = demangle_quoted(warning));
        if let Some(profile) = report.timing.as_mut().and_then(|timing| timing.profile.as_mut()) {
            let accesses = profile.instructions.iter_mut().flat_map(|instruction| &mut instruction.accesses);
            let names = accesses.flat_map(|access| &mut access.variables);
            let names = names.chain(profile.variables.iter_mut().map(|variable| &mut variable.name));
            // Those in brackets are descriptions.
            names.filter(|name| !name.starts_with('(')).for_each(|name| *name = source_name(name));
        }
        Ok(report)
    }

    fn check_owns(&self, what: &str, owner: DeviceId) -> Result<(), Error> {
        (owner == self.id)
            .then_some(())
            .ok_or_else(|| Error::Arguments { message: format!("the {what} belongs to another device") })
    }

    #[doc(hidden)]
    pub fn machine(&mut self) -> &mut Machine {
        &mut self.machine
    }
}

fn memory_error(error: MemoryError) -> Error {
    Error::Memory { message: error.to_string(), is_on_host: matches!(error, MemoryError::HostFull { .. }) }
}

impl Buffer {
    /// The device address of its first byte.
    pub fn address(self) -> u64 {
        self.address
    }

    /// Its size.
    pub fn bytes(self) -> u64 {
        self.bytes
    }
}

impl Module {
    /// The memory of a `.global` or `.const` variable, by the name that the PTX gives it.
    pub fn variable(&self, name: &str) -> Option<Buffer> {
        self.loaded.variable(name).map(|(address, bytes)| Buffer { device: self.device, address, bytes })
    }

    #[doc(hidden)]
    pub fn loaded(&self) -> &LoadedModule {
        &self.loaded
    }
}

impl Kernel {
    /// Refuses a placement or an assumed space that none of the kernels has anything for.
    #[doc(hidden)]
    pub fn check_requests(kernels: &[&Kernel]) -> Result<(), Error> {
        let requests =
            || kernels.iter().flat_map(|kernel| kernel.program.requests.iter().map(move |request| (kernel, request)));
        let met: HashSet<_> =
            requests().filter(|(_, request)| request.unmet.is_none()).map(|(_, request)| &request.subject).collect();
        let unmet = requests()
            .filter(|(_, request)| !met.contains(&request.subject))
            .find_map(|(kernel, request)| Some((kernel, request.unmet.as_ref()?)));
        unmet.map_or(Ok(()), |(kernel, error)| Err(kernel.outline.error_at(error.line, &error.message)))
    }

    #[doc(hidden)]
    pub fn program(&self) -> &Program {
        &self.program
    }

    #[doc(hidden)]
    pub fn ptx_text(&self) -> std::borrow::Cow<'_, str> {
        self.outline.text()
    }
}
