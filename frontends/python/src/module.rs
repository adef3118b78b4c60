//! Modules of PTX.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::call::{Watch, exception};
use crate::config::Config;
use crate::settings::Settings;

#[pyclass(frozen, module = "gpusim._native")]
pub struct Ptx(pub gpusim::Ptx);

#[pymethods]
impl Ptx {
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf, config: &Config, settings: &Settings) -> PyResult<Self> {
        let (watch, cuda) = (Watch::new(), settings.cuda.for_kernels(settings.launch.kernel.clone()));
        watch.call(py, || gpusim::Ptx::open(&path, &cuda, &config.0, &watch.progress)).map(Ptx)
    }

    #[staticmethod]
    fn generated(
        py: Python<'_>,
        kernel: &str,
        text: &str,
        parameters: Vec<String>,
        ptxas: PathBuf,
        ptxas_flags: &str,
    ) -> PyResult<Self> {
        let watch = Watch::new();
        watch.call(py, || {
            let mut ptx = gpusim::Ptx::parse(&format!("the PTX of {kernel}"), text)?;
            ptx.name_parameters(kernel, parameters)?;
            ptx.use_ptxas(ptxas);
            ptx.apply_ptxas_flags(ptxas_flags, &watch.progress).map(|()| Ptx(ptx))
        })
    }

    fn kernel_name(&self, wanted: Option<&str>) -> PyResult<String> {
        Ok(self.0.kernel(wanted).map_err(exception)?.name().into())
    }

    fn signatures(&self) -> Vec<String> {
        self.0.kernels().iter().map(ToString::to_string).collect()
    }

    fn text(&self) -> String {
        self.0.text()
    }
}
