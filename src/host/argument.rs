//! Arguments whose types may be left to the kernel's parameters, as Python's numbers are.

use gpusim_ir::Type;

use super::HostArray;
use crate::diagnostic::{Code, Diagnostic};
use crate::tensor_map::TensorMap;
use crate::workload::{Declared, Element, Number, declared_types};
use crate::{Ptx, Signature};

/// One argument of a launch on the host's arrays.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum HostArgument {
    /// A pointer so many bytes into an array. One into an empty array is null.
    Pointer(HostArray, u64),
    /// A tensor map by value, whose `address` is its tensor's offset in the array.
    TensorMap(HostArray, Box<TensorMap>),
    /// A whole number of this type, or else of its parameter's, which may be a float's.
    Integer(i128, Option<Element>),
    /// A float of this type, or else of its parameter's.
    Float(f64, Option<Element>),
    /// Bytes as they are, such as a struct's.
    Bytes(Vec<u8>),
}

/// An argument that suits its parameter.
pub(super) enum Fitted<'a> {
    Pointer(HostArray, u64),
    TensorMap(HostArray, &'a TensorMap),
    Number(Element, Number),
    Bytes(&'a [u8]),
}

/// What the PTX, and a C++ kernel's name, say of a parameter.
#[derive(Clone, Copy)]
struct Parameter {
    declared: Declared,
    ty: Type,
    bytes: u64,
}

impl HostArgument {
    pub(super) fn array(&self) -> Option<HostArray> {
        match *self {
            HostArgument::Pointer(array, _) | HostArgument::TensorMap(array, _) => Some(array),
            _ => None,
        }
    }
}

/// Refuses what the kernel would read as something else. Sizes are checked when it is launched.
pub(super) fn fit<'a>(arguments: &'a [HostArgument], kernel: &Signature) -> Result<Vec<Fitted<'a>>, Diagnostic> {
    if arguments.len() != kernel.parameters.len() {
        kernel.check(arguments.iter().map(|_| 0))?;
    }
    let parameters = kernel.parameters.iter().zip(declared_types(kernel));
    let parameters = parameters.map(|(own, declared)| Parameter { declared, ty: own.element, bytes: own.bytes });
    let fit = |(index, (argument, parameter)): (usize, (&'a HostArgument, Parameter))| {
        let explain = |why| format!("{} {why}\n  its signature is {kernel}", kernel.describe_parameter(index));
        parameter.take(argument).map_err(|why| Code::Arguments.error(explain(why)))
    };
    arguments.iter().zip(parameters).enumerate().map(fit).collect()
}

/// Refuses an array that the module's variable would hold as something else. Compilers declare an array as bytes, and
/// then only its alignment says how wide its elements can be.
pub(super) fn fit_variable(ptx: &Ptx, name: &str, array: HostArray) -> Result<(), Diagnostic> {
    let mut variables = ptx.ir().variables.iter().filter(|own| own.is_in_device_memory());
    let Some(variable) = variables.find(|own| own.name == name || crate::demangle(&own.name) == name) else {
        return Ok(());
    };
    let (given, align) = (array.element, variable.align as usize);
    let is_typed = !matches!(variable.element, Type::B8 | Type::B16 | Type::B32 | Type::B64);
    let holds = match is_typed.then(|| Element::of(variable.element)) {
        Some(wanted) if !may_stand_for(given, wanted) => wanted.to_string(),
        None if (2..given.bytes()).contains(&align) => format!("numbers of at most {align} bytes"),
        _ => return Ok(()),
    };
    Err(Code::Arguments.error(format!("the variable `{name}` holds {holds}, but was given an array of {given}")))
}

/// Bytes may stand for any other type, and any for bytes.
fn may_stand_for(given: Element, wanted: Element) -> bool {
    let kind = |element: Element| (element.bytes(), element.is_float().then_some(element));
    kind(wanted) == kind(given) || wanted.bytes() == 1 || given == Element::U8
}

impl Parameter {
    fn take(self, argument: &HostArgument) -> Result<Fitted<'_>, String> {
        Ok(match *argument {
            HostArgument::Pointer(array, offset) => {
                self.take_pointer(array).map(|()| Fitted::Pointer(array, offset))?
            }
            HostArgument::TensorMap(array, ref map) => Fitted::TensorMap(array, map),
            HostArgument::Integer(value, given) => self.take_integer(value, given)?,
            HostArgument::Float(value, given) => self.take_float(value, given)?,
            HostArgument::Bytes(ref bytes) => Fitted::Bytes(bytes),
        })
    }

    /// Its type, unless it is a struct or plain bits.
    fn number(self) -> Option<Element> {
        let is_typed = !matches!(self.ty, Type::B8 | Type::B16 | Type::B32 | Type::B64);
        match self.declared {
            Declared::Number(element) => Some(element),
            _ => is_typed.then(|| Element::of(self.ty)).filter(|element| element.bytes() as u64 == self.bytes),
        }
    }

    fn take_pointer(self, array: HostArray) -> Result<(), String> {
        let what = if array.bytes() == 0 { "a null pointer" } else { "an array" };
        if let Some(float) = self.number().filter(|element| element.is_float()) {
            return Err(format!("is of type {float}, but was given {what}"));
        }
        match (self.declared, array.element) {
            (Declared::Number(element), _) => Err(format!("is of type {element}, but was given {what}")),
            (Declared::Pointer(Some(wanted)), given) if !may_stand_for(given, wanted) => {
                Err(format!("points to {wanted}, but was given an array of {given}"))
            }
            _ => Ok(()),
        }
    }

    fn take_integer(self, value: i128, given: Option<Element>) -> Result<Fitted<'static>, String> {
        if let Some(float) = self.number().filter(|element| element.is_float()) {
            return Ok(Fitted::Number(float, Number::Float(value as f64)));
        }
        // PTX seldom tells a signed parameter from an unsigned one.
        let of_its_size = Element::ALL.into_iter().filter(|it| !it.is_float() && it.bytes() as u64 == self.bytes);
        let exact = if let Declared::Number(element) = self.declared { Some(element) } else { given };
        let mut choices = of_its_size.filter(|&element| exact.is_none_or(|exact| exact == element)).peekable();
        match (exact, choices.peek().is_some()) {
            (Some(exact), false) => Err(format!("takes {} bytes, but was given a number of type {exact}", self.bytes)),
            (None, false) => Err(format!("is a struct of {} bytes, but was given a number", self.bytes)),
            _ => (choices.find(|element| element.range().contains(&value)))
                .map(|element| Fitted::Number(element, Number::Integer(value)))
                .ok_or_else(|| format!("cannot hold {value}")),
        }
    }

    fn take_float(self, value: f64, given: Option<Element>) -> Result<Fitted<'static>, String> {
        let of_its_size = [Element::F32, Element::F64].into_iter().find(|it| it.bytes() as u64 == self.bytes);
        let element = match (self.declared, self.number()) {
            (_, Some(element)) if element.is_float() => Some(element),
            // Narrow floats travel as integers.
            (Declared::Unknown, Some(element)) if element.bytes() < 4 && given.is_some() => given,
            (Declared::Pointer(_), _) | (_, Some(_)) => return Err(format!("is no float, but was given {value:?}")),
            (_, None) => given.or(of_its_size),
        };
        let element = element.ok_or_else(|| format!("takes {} bytes, so its float needs a type", self.bytes))?;
        Ok(Fitted::Number(element, Number::Float(value)))
    }
}
