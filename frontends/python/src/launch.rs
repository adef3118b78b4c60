//! Launches on Python's arrays.

use gpusim::LaunchShape;
use gpusim::host::HostLaunch;
use pyo3::prelude::*;

use crate::argument::{Argument, Array};
use crate::call::exception;
use crate::module::Ptx;
use crate::settings::Settings;

#[pyclass(frozen, module = "gpusim._native")]
pub struct Shape(LaunchShape);

#[pymethods]
impl Shape {
    #[new]
    fn new(grid: [u32; 3], threads: u32, shared_bytes: u64, cluster: Option<[u32; 3]>) -> Self {
        Shape(LaunchShape { dynamic_shared_bytes: shared_bytes, cluster, ..LaunchShape::new(grid, [threads, 1, 1]) })
    }

    #[staticmethod]
    fn of(ptx: &Ptx, settings: &Settings) -> PyResult<Self> {
        let kernel = ptx.0.kernel(settings.launch.kernel.as_deref());
        kernel.and_then(|kernel| settings.launch.shape(kernel)).map(Shape).map_err(exception)
    }
}

#[pyclass(frozen, module = "gpusim._native")]
pub struct Launch {
    pub launch: HostLaunch,
    /// They keep its memory.
    _parts: (Vec<Py<Argument>>, Vec<Py<Array>>),
}

#[pymethods]
impl Launch {
    #[new]
    fn new(
        shape: &Shape,
        arguments: Vec<Py<Argument>>,
        mut reachable: Vec<Py<Array>>,
        variables: Vec<(String, Py<Array>)>,
    ) -> Self {
        let mut launch = HostLaunch::new(shape.0, arguments.iter().map(|it| it.get().argument.clone()).collect());
        launch.reachable = reachable.iter().map(|it| it.get().array).collect();
        for (name, array) in variables {
            launch.variables.push((name, array.get().array));
            reachable.push(array);
        }
        Launch { launch, _parts: (arguments, reachable) }
    }
}
