//! Configs.

use std::collections::BTreeMap;

use gpusim::Backend;
use gpusim::diagnostic::{Code, Place, Setting};
use pyo3::prelude::*;

use crate::call::exception;

#[pyclass(frozen, module = "gpusim._native")]
pub struct Config(pub gpusim::Config);

pub fn backend(name: Option<&str>) -> PyResult<Option<Backend>> {
    let parse = |name: &str| {
        let unknown = Code::InvalidValue.error(r#"the compilers are "ptxas" and "builtin""#);
        serde_json::from_value(name.into()).map_err(|_| exception(unknown.at(Place::setting(Setting::Compiler, name))))
    };
    name.map(parse).transpose()
}

#[pymethods]
impl Config {
    #[new]
    fn new(spec: &str, changes: Vec<String>, compiler: Option<&str>) -> PyResult<Self> {
        Ok(Config(gpusim::Config::load_with(spec, &changes).map_err(exception)?.with_compiler(backend(compiler)?)))
    }

    #[staticmethod]
    fn builtin_names() -> Vec<String> {
        let names = gpusim::Config::builtin_names().into_iter().map(String::from);
        names.chain(gpusim::Config::builtin_boards()).collect()
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn board(&self) -> &str {
        self.0.board()
    }

    #[getter]
    fn compute_capability(&self) -> u32 {
        self.0.compute_capability()
    }

    fn fields(&self) -> BTreeMap<String, String> {
        self.0.fields()
    }

    fn properties(&self) -> String {
        serde_json::to_string(&self.0.properties()).expect("they are plain data")
    }

    fn to_ron(&self) -> String {
        self.0.to_ron()
    }
}
