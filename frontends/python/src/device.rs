//! A device that lasts from launch to launch.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use gpusim::diagnostic::{Code, Diagnostic};
use gpusim::host::HostDevice;
use gpusim::program::{Profiler, ProgramOptions};
use gpusim::{Error, host};
use pyo3::prelude::*;

use crate::argument::Array;
use crate::call::{Watch, exception};
use crate::config::Config;
use crate::launch::Launch;
use crate::module::Ptx;
use crate::outcome::Outcome;
use crate::settings::Settings;

#[pyclass(frozen, module = "gpusim._native")]
pub struct Device {
    device: Option<HostDevice>,
    watch: Watch,
    /// The process that has its threads.
    process: u32,
    #[pyo3(get)]
    threads: usize,
    #[pyo3(get)]
    is_functional: bool,
}

#[pyclass(frozen, module = "gpusim._native")]
pub struct Module(gpusim::Module);

#[pyclass(frozen, module = "gpusim._native")]
pub struct Kernel {
    kernel: Arc<gpusim::Kernel>,
    #[pyo3(get)]
    registers: u32,
    #[pyo3(get)]
    local_bytes: u64,
    #[pyo3(get)]
    max_threads: u32,
}

#[pyclass(frozen, module = "gpusim._native")]
pub struct Trial {
    trial: Mutex<Option<host::Trial>>,
    /// It keeps the trial's memory.
    _launch: Py<Launch>,
}

impl Device {
    fn of(profiler: Result<Profiler, Error>, watch: Watch) -> PyResult<Self> {
        let profiler = profiler.map_err(exception)?;
        let (threads, is_functional) = (profiler.options().run.threads, profiler.options().run.functional);
        let device = Some(HostDevice::new(profiler));
        Ok(Device { device, watch, process: std::process::id(), threads, is_functional })
    }

    fn device(&self) -> PyResult<&HostDevice> {
        let forked = "a device cannot be used in a process that was forked after it was made, as CUDA cannot; \
                      use the start method \"spawn\"";
        let own = self.device.as_ref().filter(|_| self.process == std::process::id());
        own.ok_or_else(|| exception(Code::WrongDevice.error(forked)))
    }

    /// For work that may be long. Ctrl-C cancels all of the device's, so the package has its threads take turns at these.
    fn call<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&HostDevice) -> Result<T, Error> + Send) -> PyResult<T> {
        let device = self.device()?;
        self.watch.call(py, || work(device))
    }

    /// For work that goes on beside other threads', and simulates nothing.
    fn prepare<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&HostDevice) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let device = self.device()?;
        self.watch.cancelling_nothing().call(py, || work(device))
    }

    /// For work that is short, but may wait for another thread's launch.
    fn ask<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&HostDevice) -> T + Send) -> PyResult<T> {
        let device = self.device()?;
        Ok(py.detach(|| work(device)))
    }
}

impl Drop for Device {
    /// The child of a fork has none of the threads that the device would stop.
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.device.take());
        }
    }
}

#[pymethods]
impl Device {
    #[new]
    fn new(config: &Config, settings: &Settings, advises: bool) -> PyResult<Self> {
        let (watch, mut options) = (Watch::new(), ProgramOptions::default());
        (options.run, options.lists_launches, options.advises) = (settings.options(&watch.progress), true, advises);
        Device::of(Profiler::new(&config.0, options), watch)
    }

    #[staticmethod]
    fn delegated(folder: PathBuf) -> PyResult<Self> {
        let watch = Watch::printing();
        Device::of(Profiler::delegated(&folder, watch.progress.clone()), watch)
    }

    fn config(&self, py: Python<'_>) -> PyResult<Config> {
        self.ask(py, |device| Config(device.with_profiler(|profiler| profiler.config().clone())))
    }

    fn load(&self, py: Python<'_>, ptx: &Ptx) -> PyResult<Module> {
        self.ask(py, |device| device.load(ptx.0.clone()))?.map(Module).map_err(exception)
    }

    fn compile(&self, py: Python<'_>, module: &Module, name: &str, settings: Option<&Settings>) -> PyResult<Kernel> {
        let options = settings.map(|settings| settings.launch.compile_options());
        self.prepare(py, |device| {
            let kernel = device.compile(&module.0, name, options.as_ref())?;
            let takes = device.attributes(&kernel);
            let (registers, local_bytes, max_threads) =
                (takes.registers, takes.local_bytes, takes.max_threads_per_block);
            Ok(Kernel { kernel, registers, local_bytes, max_threads })
        })
    }

    fn reserve(&self, py: Python<'_>, array: &Array) -> PyResult<u64> {
        self.ask(py, |device| device.reserve(array.array))?.map_err(exception)
    }

    fn launch(&self, py: Python<'_>, kernel: &Kernel, launch: &Launch) -> PyResult<Outcome> {
        let kernel = &kernel.kernel;
        let report = self.call(py, |device| device.launch(kernel, &launch.launch))?;
        Ok(Outcome::of_launch(report, vec![kernel.module().ptx()]))
    }

    fn trial(&self, py: Python<'_>, kernel: &Kernel, launch: Py<Launch>, copies_all: bool) -> PyResult<Trial> {
        let trial = self.prepare(py, |device| device.trial(&kernel.kernel, &launch.get().launch, copies_all))?;
        Ok(Trial { trial: Some(trial).into(), _launch: launch })
    }

    fn time(&self, py: Python<'_>, trials: Vec<Py<Trial>>) -> PyResult<Vec<f64>> {
        let take = |own: &Py<Trial>| own.get().trial.lock().unwrap_or_else(PoisonError::into_inner).take();
        let taken = trials.iter().map(take).collect::<Option<_>>();
        self.call(py, |device| device.time(taken.ok_or_else(|| Code::InvalidValue.error("a trial runs only once"))?))
    }

    fn clear_caches(&self, py: Python<'_>) -> PyResult<()> {
        self.ask(py, HostDevice::clear_caches)
    }

    fn count_untimed(&self, py: Python<'_>, name: &str, calls: u64) -> PyResult<()> {
        self.ask(py, |device| device.with_profiler(|profiler| profiler.untimed_calls(name, calls)))
    }

    fn record_error(&self, py: Python<'_>, diagnostic: &str) -> PyResult<()> {
        let diagnostic: Diagnostic = serde_json::from_str(diagnostic).unwrap_or_else(|why| Code::Host.error(why));
        self.ask(py, |device| device.with_profiler(|profiler| profiler.say(diagnostic)))
    }

    fn summary(&self, py: Python<'_>, with_advice: bool) -> PyResult<Outcome> {
        self.call(py, |device| {
            let mut finished = device.with_profiler(|profiler| profiler.so_far());
            if with_advice {
                finished.advise()?;
            }
            Ok(Outcome::of_program(finished, with_advice))
        })
    }

    fn hand_over(&self, py: Python<'_>) -> PyResult<()> {
        self.call(py, |device| device.with_profiler(Profiler::hand_over))
    }
}
