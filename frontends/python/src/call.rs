//! Calling the library: with the GIL released, until Ctrl-C, and with its errors and warnings as Python's.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use gpusim::diagnostic::{Code, Diagnostic, Severity};
use gpusim::{Error, Progress};
use pyo3::prelude::*;

use crate::keywords::as_keyword;

/// Deep PTX expressions and the compiler's passes recurse, and are bounded for a main thread's stack.
const STACK_BYTES: usize = 16 << 20;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// A handle on the library's work, which keeps the warnings that it hears until the work is done.
#[derive(Clone)]
pub struct Watch {
    pub progress: Progress,
    heard: Arc<Mutex<Vec<Diagnostic>>>,
}

impl Watch {
    pub fn new() -> Self {
        let heard = Arc::<Mutex<Vec<Diagnostic>>>::default();
        let kept = heard.clone();
        let keep = move |said: &Diagnostic| kept.lock().unwrap_or_else(PoisonError::into_inner).push(said.clone());
        Watch { progress: Progress::with_listener(keep), heard }
    }

    /// One that prints what it hears, as the command does.
    pub fn printing() -> Self {
        Watch { progress: crate::progress::handle().clone(), heard: Arc::default() }
    }

    /// The same for work that cannot be cancelled, where Ctrl-C would stop only another thread's.
    pub fn cancelling_nothing(&self) -> Self {
        Watch { progress: Progress::default(), heard: self.heard.clone() }
    }

    /// Has Python hear these too, when the call ends.
    pub fn hear<'a>(&self, diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner).extend(diagnostics.into_iter().cloned());
    }

    /// Handles signals, and passes on at once that the work will take long.
    fn attend(&self, py: Python<'_>) -> PyResult<()> {
        py.check_signals()?;
        let mut heard = self.heard.lock().unwrap_or_else(PoisonError::into_inner);
        let forecasts = Vec::from_iter(heard.extract_if(.., |said| said.code == Code::LongRun));
        drop(heard);
        for forecast in forecasts {
            py.import("sys")?
                .getattr("stderr")?
                .call_method1("write", (format!("gpusim: {}\n", forecast.spelled(as_keyword)),))?;
        }
        Ok(())
    }

    /// Python handles signals on its main thread alone, so the work is done on another.
    pub fn call<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
        let (outcome, interruption) = py.detach(|| {
            std::thread::scope(|scope| {
                let (sender, ended) = mpsc::channel::<()>();
                let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                    let _open_until_the_end = sender;
                    work()
                })?;
                let mut interruption = None;
                while ended.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    interruption = interruption.or_else(|| Python::attach(|py| self.attend(py).err()));
                    interruption.iter().for_each(|_| self.progress.cancel());
                }
                let outcome = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                PyResult::Ok((outcome, interruption))
            })
        })?;
        if let Some(interruption) = interruption {
            self.progress.resume();
            return Err(interruption);
        }
        // The signal may have ended a compiler, whose failure would hide it.
        py.check_signals()?;
        let heard = std::mem::take(&mut *self.heard.lock().unwrap_or_else(PoisonError::into_inner));
        // A CUDA compiler's warnings come as a note.
        for warning in heard.iter().filter(|said| said.severity == Severity::Warning || said.code == Code::CudaSource) {
            py.import("gpusim.errors")?.call_method1("_warn", (warning.spelled(as_keyword),))?;
        }
        outcome.map_err(exception)
    }
}

/// The exception whose class has the error's code.
pub fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let (diagnostic, printed) =
        (error.diagnostic(), if let Error::Fault(fault) = &error { &fault.printed[..] } else { "" });
    let data = serde_json::to_string(&diagnostic).expect("a diagnostic is plain data");
    Python::attach(|py| {
        let make = |errors: Bound<PyModule>| {
            errors.call_method1("_exception", (diagnostic.spelled(as_keyword), data, printed)).map(PyErr::from_value)
        };
        py.import("gpusim.errors").and_then(make).unwrap_or_else(|failure| failure)
    })
}
