//! Python's arrays and numbers, as the arguments of a launch.

use std::ptr::NonNull;

use gpusim::diagnostic::Code;
use gpusim::host::{HostArgument, HostArray};
use gpusim::tensor_map::{BoxShape, Fill, L2Promotion, Swizzle, TensorElement, TensorMap};
use gpusim::workload::Element;
use pyo3::prelude::*;

use crate::call::exception;

#[pyclass(frozen, module = "gpusim._native")]
pub struct Array {
    pub array: HostArray,
    /// What keeps the memory.
    _owner: Py<PyAny>,
}

#[pymethods]
impl Array {
    #[new]
    #[expect(unsafe_code, reason = "the memory comes from Python")]
    fn new(
        owner: Py<PyAny>,
        start: usize,
        bytes: usize,
        element: &str,
        is_writable: bool,
        address: Option<u64>,
    ) -> PyResult<Self> {
        let (start, element) = (NonNull::new(std::ptr::with_exposed_provenance_mut(start)), parse(element)?);
        let memory = NonNull::slice_from_raw_parts(start.unwrap_or(NonNull::dangling()), start.map_or(0, |_| bytes));
        // SAFETY: the package gives the memory that NumPy or torch says `owner` has, and whatever holds the result holds
        // `owner` too. Another thread can write to it during a launch, as it can on a card; the simulator takes its bytes
        // only as data, and checks every address in them.
        let array = unsafe { HostArray::new(memory, element, is_writable) };
        Ok(Array { array: address.map_or(array, |address| array.at(address)), _owner: owner })
    }
}

#[pyclass(frozen, module = "gpusim._native")]
pub struct Argument {
    pub argument: HostArgument,
    _array: Option<Py<Array>>,
}

#[pymethods]
impl Argument {
    #[staticmethod]
    fn pointer(array: Py<Array>, offset: u64) -> Self {
        Argument { argument: HostArgument::Pointer(array.get().array, offset), _array: Some(array) }
    }

    #[staticmethod]
    fn integer(value: i128, element: Option<&str>) -> PyResult<Self> {
        Ok(Argument { argument: HostArgument::Integer(value, element.map(parse).transpose()?), _array: None })
    }

    #[staticmethod]
    fn real(value: f64, element: Option<&str>) -> PyResult<Self> {
        Ok(Argument { argument: HostArgument::Float(value, element.map(parse).transpose()?), _array: None })
    }

    #[staticmethod]
    fn raw(bytes: &[u8]) -> Self {
        Argument { argument: HostArgument::Bytes(bytes.into()), _array: None }
    }

    /// The lists start with the innermost axis, and the modes are numbered as CUDA's are.
    #[staticmethod]
    fn tensor_map(
        array: Py<Array>,
        offset: u64,
        dims: Vec<u64>,
        strides: Vec<u64>,
        sizes: Vec<u32>,
        modes: [usize; 4],
    ) -> PyResult<Self> {
        let [element, swizzle, promotion, fill] = modes;
        let map = TensorMap {
            strides,
            shape: BoxShape::Tiled { sizes },
            swizzle: numbered(&Swizzle::ALL, swizzle, "swizzle")?,
            l2_promotion: numbered(&L2Promotion::ALL, promotion, "promotion")?,
            fill: numbered(&Fill::ALL, fill, "fill")?,
            ..TensorMap::tiled(offset, numbered(&TensorElement::ALL, element, "type")?, &dims, &[])
        };
        Ok(Argument { argument: HostArgument::TensorMap(array.get().array, map.into()), _array: Some(array) })
    }
}

fn parse(element: &str) -> PyResult<Element> {
    element.parse().map_err(exception)
}

fn numbered<T: Copy>(all: &[T], number: usize, what: &str) -> PyResult<T> {
    let unknown = || exception(Code::Unsupported.error(format!("a tensor map's {what} {number} is not supported")));
    all.get(number).copied().ok_or_else(unknown)
}
