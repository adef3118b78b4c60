//! Kernels' names and parameters.

use std::fmt;

use gpusim_sim::ir;

use crate::Error;
use crate::source::did_you_mean;

/// A kernel's name and parameters. It displays as `saxpy(u32, f32, u64, u64)`.
#[derive(Clone, Debug)]
pub struct Signature {
    pub(crate) id: ir::FunctionId,
    pub(crate) name: String,
    pub(crate) parameters: Vec<ir::Variable>,
    pub(crate) required_block: Option<[u32; 3]>,
}

impl Signature {
    pub(crate) fn new(module: &ir::Module, id: ir::FunctionId) -> Self {
        let function = module.function(id);
        let variables = function.parameters.iter().filter_map(|parameter| match parameter {
            ir::Parameter::Variable(id) => Some(module.variable(*id).clone()),
            ir::Parameter::Register(_) => None,
        });
        let (name, required_block) = (function.name.clone(), function.bounds.required_block);
        Signature { id, name, parameters: variables.collect(), required_block }
    }

    /// As the PTX spells it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// As the source spells it, with a C++ kernel's parameter types.
    pub fn demangled_name(&self) -> String {
        demangle(&self.name)
    }

    /// The PTX type of each parameter: `u32`, or `b8[24]` for a struct.
    #[doc(hidden)]
    pub fn parameter_types(&self) -> Vec<String> {
        let describe = |parameter: &ir::Variable| match parameter.bytes / u64::from(parameter.element.bytes()) {
            1 => parameter.element.to_string(),
            length => format!("{}[{length}]", parameter.element),
        };
        self.parameters.iter().map(describe).collect()
    }

    #[doc(hidden)]
    pub fn id(&self) -> ir::FunctionId {
        self.id
    }

    pub(crate) fn check(&self, sizes: impl ExactSizeIterator<Item = usize>) -> Result<(), Error> {
        let (wanted, given) = (self.parameters.len(), sizes.len());
        let mut pairs = self.parameters.iter().map(|parameter| parameter.bytes).zip(sizes).enumerate();
        let problem = if wanted != given {
            format!("the kernel takes {wanted} argument{}, but got {given}", if wanted == 1 { "" } else { "s" })
        } else if let Some((index, (wanted, given))) = pairs.find(|&(_, (wanted, given))| wanted != given as u64) {
            format!("parameter {index} takes {wanted} bytes, but its argument has {given}")
        } else {
            return Ok(());
        };
        Err(Error::Arguments { message: format!("{problem}\n  its signature is {self}") })
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, types) = (self.demangled_name(), self.parameter_types().join(", "));
        match name.ends_with(')') {
            true if types.is_empty() => f.write_str(&name),
            true => write!(f, "{name}, in PTX ({types})"),
            false => write!(f, "{name}({types})"),
        }
    }
}

/// The C++ spelling of a mangled name, and any other name as it is.
pub fn demangle(name: &str) -> String {
    // Without the prefix, a plain name such as `f` would be read as a mangled type.
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    let mut text = Bounded(String::new());
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    match symbol.map(|symbol| symbol.structured_demangle(&mut text, &options)) {
        Some(Ok(())) => text.0,
        _ => name.into(),
    }
}

/// Without the number that gpusim.cuh adds.
fn unnumbered(name: &str) -> &str {
    let parts = name.rsplit_once('$').filter(|(name, number)| !name.is_empty() && number.parse::<u64>().is_ok());
    parts.map_or(name, |(name, _)| name)
}

/// The name alone, with no scope or parameters.
pub(crate) fn source_name(name: &str) -> String {
    // nvcc splits a struct into parts.
    if let Some((whole, part)) = name.rsplit_once("_$_") {
        return format!("{}.{part}", source_name(&whole.replace("_$_", ".")));
    }
    let full = demangle(unnumbered(name));
    let unscoped = if full.ends_with(')') { full.split('(').next() } else { Some(&full[..]) };
    unscoped.and_then(|name| name.rsplit("::").next()).unwrap_or(&full).into()
}

/// The message with each name between backticks as the source spells it.
pub(crate) fn demangle_quoted(message: &str) -> String {
    message.split('`').map(unnumbered).map(demangle).collect::<Vec<_>>().join("`")
}

/// Back-references let a short name expand exponentially.
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > 1 << 16 { Err(fmt::Error) } else { Ok(()) }
    }
}

/// The kernel that `wanted` names exactly, or else the only one that it is part of.
pub(crate) fn select<'a>(kernels: &'a [Signature], wanted: Option<&str>, file: &str) -> Result<&'a Signature, Error> {
    let listing = |problem: String, kernels: &mut dyn Iterator<Item = &Signature>| Error::Kernel {
        message: kernels.fold(problem, |text, kernel| format!("{text}\n  {kernel}")),
    };
    let wanted = match (wanted, kernels) {
        (_, []) => {
            return Err(Error::Kernel {
                message: format!("{file} has no kernel (`.entry`); is the function __global__?"),
            });
        }
        (None, [only]) => return Ok(only),
        (None, _) => {
            let problem = format!("{file} has {} kernels; choose one with --kernel:", kernels.len());
            return Err(listing(problem, &mut kernels.iter()));
        }
        (Some(wanted), _) => wanted,
    };
    if let Some(exact) = kernels.iter().find(|kernel| kernel.name == wanted) {
        return Ok(exact);
    }

    let compact = |text: &str| text.split_whitespace().collect::<String>();
    let (part, names) = (compact(wanted), kernels.iter().map(|kernel| compact(&kernel.demangled_name())));
    let named: Vec<(&Signature, String)> = kernels.iter().zip(names).collect();
    let is_whole =
        |name: &str| name.strip_prefix(&part).is_some_and(|rest| rest.is_empty() || rest.starts_with(['(', '<']));
    let mut found: Vec<_> = named.iter().filter(|(_, name)| is_whole(name)).collect();
    if found.is_empty() {
        found = named.iter().filter(|(kernel, name)| name.contains(&part) || kernel.name.contains(&part)).collect();
    }
    match found[..] {
        [(only, _)] => Ok(only),
        [] => {
            let plain_names = named.iter().filter_map(|(_, name)| name.split(['(', '<']).next());
            let hint = did_you_mean(wanted, plain_names).map(|near| format!(" Did you mean `{near}`?"));
            let problem = format!("{file} has no kernel called `{wanted}`.{} It has:", hint.unwrap_or_default());
            Err(listing(problem, &mut kernels.iter()))
        }
        _ => Err(listing(format!("`{wanted}` matches several kernels:"), &mut found.iter().map(|(kernel, _)| *kernel))),
    }
}
