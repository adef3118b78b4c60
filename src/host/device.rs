//! A device that has the host's arrays only while a launch runs.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::argument::fit_variable;
use super::launch::{Layout, written_in_vain};
use super::{HostArray, HostLaunch};
use crate::diagnostic::Code;
use crate::program::Profiler;
use crate::{Buffer, CompileOptions, Device, Error, Kernel, KernelAttributes, Module, Ptx, Report};

/// A device whose launches work on the host's arrays in place, with the [`Profiler`] that runs them and keeps their account.
///
/// L2 stays warm from launch to launch. Threads may share it: they compile side by side, and their launches take turns.
pub struct HostDevice(Mutex<State>);

pub(super) struct State {
    pub device: Device,
    pub profiler: Profiler,
}

impl HostDevice {
    /// A device of the profiler's config.
    pub fn new(profiler: Profiler) -> Self {
        HostDevice(Mutex::new(State { device: Device::new(profiler.config()), profiler }))
    }

    /// Places a module's variables.
    pub fn load(&self, ptx: Ptx) -> Result<Module, Error> {
        self.state().device.load(ptx)
    }

    /// Compiles a kernel with these options, or else as the profiler's say.
    pub fn compile(&self, module: &Module, name: &str, own: Option<&CompileOptions>) -> Result<Arc<Kernel>, Error> {
        let (twin, options) = {
            let mut state = self.state();
            (state.twin()?, state.profiler.compile_options_for(&module.ptx(), name)?)
        };
        let kernel = match own {
            Some(own) => twin.compile_with(module, name, own)?,
            None => twin.compile_among_others(module, name, &options)?,
        };
        Ok(self.state().profiler.adopt(kernel))
    }

    /// What a kernel takes.
    pub fn attributes(&self, kernel: &Kernel) -> KernelAttributes {
        self.state().device.attributes(kernel)
    }

    /// An address for an array to keep in every launch.
    pub fn reserve(&self, array: HostArray) -> Result<u64, Error> {
        array.reserve_on(&mut self.state().device)
    }

    /// Runs the launch as the profiler's options say.
    pub fn launch(&self, kernel: &Kernel, launch: &HostLaunch) -> Result<Report, Error> {
        let State { device, profiler } = &mut *self.state();
        let Layout { stretches, arguments } = launch.lay_out(device, kernel)?;
        let variables = set_variables(device, kernel, launch)?;
        let mut mapped = Mapped { device, addresses: Vec::new() };
        for (name, stretch, address) in &stretches {
            stretch.map_on(mapped.device, name, *address)?;
            mapped.addresses.push(*address);
        }
        let report = profiler.launch_and_keep(mapped.device, kernel, (launch.shape, &arguments), 0, Report::clone)?;

        for (name, stretch, address) in stretches.iter().filter(|(_, stretch, _)| !stretch.is_writable) {
            // The device has made a copy of its own if the kernel wrote.
            let contents = mapped.device.read_at(*address, stretch.bytes())?;
            if !std::ptr::eq(contents, stretch.contents()) && !stretch.update(contents) {
                return Err(written_in_vain(name));
            }
        }
        for ((name, array), variable) in launch.variables.iter().zip(variables) {
            if !array.update(mapped.device.read_at(variable.address(), array.bytes())?) {
                return Err(written_in_vain(name));
            }
        }
        Ok(report)
    }

    /// Empties L2, so that the next launch starts with cold caches.
    pub fn clear_caches(&self) {
        self.state().device.clear_caches();
    }

    /// Lends the profiler, between launches.
    pub fn with_profiler<T>(&self, work: impl FnOnce(&mut Profiler) -> T) -> T {
        work(&mut self.state().profiler)
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Another device with the same modules and cold caches, on which this one's kernels run too.
    pub fn twin(&mut self) -> Result<Device, Error> {
        let mut twin = Device::from_snapshot(self.profiler.config(), &self.device.snapshot()?)?;
        twin.clear_caches();
        Ok(twin)
    }
}

/// Returns the memory of each.
pub(super) fn set_variables(device: &mut Device, kernel: &Kernel, launch: &HostLaunch) -> Result<Vec<Buffer>, Error> {
    let (module, ptx) = (kernel.module(), kernel.module().ptx());
    let set = |(name, array): &(String, HostArray)| {
        let found = ptx.variables().find(|(own, _)| own == name || crate::demangle(own) == *name);
        let absent =
            || Code::NoSuchName.error(format!("the module has no global or constant variable called `{name}`"));
        let variable = found.and_then(|(own, _)| module.variable(own)).ok_or_else(absent)?;
        fit_variable(&ptx, name, *array)?;
        device.write(variable, array.contents()).map_err(|error| error.diagnostic().within(format!("`{name}`")))?;
        Ok(variable)
    };
    launch.variables.iter().map(set).collect()
}

/// Ends its mappings however the launch ends, as the host may then free their memory.
struct Mapped<'a> {
    device: &'a mut Device,
    addresses: Vec<u64>,
}

impl Drop for Mapped<'_> {
    fn drop(&mut self) {
        for &address in self.addresses.iter().rev() {
            self.device.buffer_at(address).into_iter().for_each(|buffer| drop(self.device.unmap(buffer)));
        }
    }
}
