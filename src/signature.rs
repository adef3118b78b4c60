//! Kernels' names and parameters.

use std::fmt;

use gpusim_ir as ir;

use crate::diagnostic::{Code, Diagnostic, Setting};
use crate::kernel_name::{Fit, fit, plain_name};
use crate::text::did_you_mean;

/// A kernel's name and parameters. It displays as `saxpy(u32 n, f32 a, u64 x, u64 y)`.
#[derive(Clone, Debug)]
pub struct Signature {
    pub(crate) id: ir::FunctionId,
    pub(crate) name: String,
    pub(crate) parameters: Vec<ir::Variable>,
    pub(crate) required_block: Option<[u32; 3]>,
    grid_unit: Option<[u32; 3]>,
    required_cluster: Option<[u32; 3]>,
    pub(crate) parameter_names: Vec<Option<String>>,
    /// Spellings that the CUDA compiler resolved to this kernel, such as `scale<TILE>`.
    pub(crate) aliases: Vec<String>,
}

impl Signature {
    pub(crate) fn new(module: &ir::Module, id: ir::FunctionId) -> Self {
        let function = module.function(id);
        let variables = function.parameters.iter().filter_map(|parameter| match parameter {
            ir::Parameter::Variable(id) => Some(module.variable(*id).clone()),
            ir::Parameter::Register(_) => None,
        });
        let (name, required_block) = (function.name.clone(), function.bounds.required_block);
        let parameters: Vec<_> = variables.collect();
        let parameter_names = parameters.iter().map(|parameter| given_name(&parameter.name, &name)).collect();
        let required_cluster = function.bounds.required_cluster;
        let grid_unit = required_cluster.filter(|_| function.bounds.grid_counts_clusters);
        Signature {
            id,
            name,
            parameters,
            required_block,
            grid_unit,
            required_cluster,
            parameter_names,
            aliases: Vec::new(),
        }
    }

    /// As the PTX spells it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// As the source spells it, with a C++ kernel's parameter types.
    pub fn demangled_name(&self) -> String {
        demangle(&self.name)
    }

    /// Each parameter's name in the source, where that is at hand, or else in the PTX, unless that only numbers it.
    pub fn parameter_names(&self) -> &[Option<String>] {
        &self.parameter_names
    }

    /// The blocks of a cluster, if the kernel declares them.
    pub fn required_cluster(&self) -> Option<[u32; 3]> {
        self.required_cluster
    }

    /// What CUDA's grid counts: one block, or with `.blocksareclusters` one cluster. gpusim's always counts blocks.
    pub fn grid_unit(&self) -> [u32; 3] {
        self.grid_unit.unwrap_or([1; 3])
    }

    /// As messages call it: `parameter 2 (x)`.
    pub(crate) fn describe_parameter(&self, index: usize) -> String {
        match self.parameter_names.get(index) {
            Some(Some(name)) => format!("parameter {index} ({name})"),
            _ => format!("parameter {index}"),
        }
    }

    pub(crate) fn fit(&self, wanted: &str) -> Option<Fit> {
        if self.aliases.iter().any(|alias| alias == wanted) { Some(Fit::Literal) } else { fit(wanted, &self.name) }
    }

    /// The PTX type of each parameter: `u32`, or `b8[24]` for a struct.
    pub fn parameter_types(&self) -> Vec<String> {
        let describe = |parameter: &ir::Variable| match parameter.bytes / u64::from(parameter.element.bytes()) {
            1 => parameter.element.to_string(),
            length => format!("{}[{length}]", parameter.element),
        };
        self.parameters.iter().map(describe).collect()
    }

    /// The bytes that each parameter takes when all are packed one after another, each with its alignment.
    pub fn parameter_ranges(&self) -> Vec<std::ops::Range<usize>> {
        let place = |end: &mut usize, parameter: &ir::Variable| {
            let start = end.next_multiple_of(parameter.align as usize);
            *end = start + parameter.bytes as usize;
            Some(start..*end)
        };
        self.parameters.iter().scan(0, place).collect()
    }

    pub(crate) fn id(&self) -> ir::FunctionId {
        self.id
    }

    pub(crate) fn check(&self, sizes: impl ExactSizeIterator<Item = usize>) -> Result<(), Diagnostic> {
        let (wanted, given) = (self.parameters.len(), sizes.len());
        let mut pairs = self.parameters.iter().map(|parameter| parameter.bytes).zip(sizes).enumerate();
        let problem = if wanted != given {
            format!("the kernel takes {wanted} argument{}, but got {given}", if wanted == 1 { "" } else { "s" })
        } else if let Some((index, (wanted, given))) = pairs.find(|&(_, (wanted, given))| wanted != given as u64) {
            format!("{} takes {wanted} bytes, but its argument has {given}", self.describe_parameter(index))
        } else {
            return Ok(());
        };
        Err(Code::Arguments.error(format!("{problem}\n  its signature is {self}")))
    }
}

/// Compilers call a parameter `KERNEL_param_2`, and the oldest `__cudaparm_KERNEL_x`.
fn given_name(parameter: &str, kernel: &str) -> Option<String> {
    let name = parameter.trim_start_matches("__cudaparm_").trim_start_matches('%');
    let name = name.strip_prefix(kernel).and_then(|rest| rest.strip_prefix('_')).unwrap_or(name);
    let is_numbered = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_').ends_with("param");
    let name = name.trim_start_matches("param_");
    (!is_numbered && name.starts_with(|first: char| first.is_alphabetic() || first == '_')).then(|| name.into())
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = |(ty, name): (String, &Option<String>)| name.iter().fold(ty, |ty, name| format!("{ty} {name}"));
        let types: Vec<_> = self.parameter_types().into_iter().zip(&self.parameter_names).map(named).collect();
        let (name, types) = (self.demangled_name(), types.join(", "));
        match name.ends_with(')') {
            true if types.is_empty() => f.write_str(&name),
            true => write!(f, "{name}, in PTX ({types})"),
            false => write!(f, "{name}({types})"),
        }
    }
}

/// The C++ spelling of a mangled name, and any other name as it is.
pub fn demangle(name: &str) -> String {
    // In relocatable code, nvcc puts the file's identity before a static name.
    let mangled = name.find("__Z").filter(|_| name.starts_with("__nv_static_")).map_or(name, |at| &name[at + 1..]);
    // Without the prefix, a plain name such as `f` would be read as a mangled type.
    let symbol = mangled.starts_with("_Z").then(|| cpp_demangle::Symbol::new(mangled).ok()).flatten();
    let mut text = Bounded(String::new());
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    match symbol.map(|symbol| symbol.structured_demangle(&mut text, &options)) {
        Some(Ok(())) => without_tags(&text.0),
        _ => name.into(),
    }
}

/// Numba puts its flags into every name, as `[abi:...]`.
fn without_tags(name: &str) -> String {
    let mut parts = name.split("[abi:");
    parts.next().into_iter().chain(parts.map(|part| part.split_once(']').map_or(part, |(_, rest)| rest))).collect()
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
    let full = demangle(unnumbered(name)).replace("(anonymous namespace)::", "");
    let unscoped = if full.ends_with(')') { full.split('(').next() } else { Some(&full[..]) };
    unscoped.and_then(|name| name.rsplit("::").next()).unwrap_or(&full).into()
}

/// The name as the source spells it, with its scopes and parameters.
pub(crate) fn full_name(name: &str) -> String {
    demangle(unnumbered(name))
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
pub(crate) fn select<'a>(
    kernels: &'a [Signature],
    wanted: Option<&str>,
    file: &str,
) -> Result<&'a Signature, Diagnostic> {
    let listing = |code: Code, problem: String, kernels: &mut dyn Iterator<Item = &Signature>| {
        code.error(kernels.fold(problem, |text, kernel| format!("{text}\n  {kernel}")))
    };
    let wanted = match (wanted, kernels) {
        (_, []) => {
            return Err(
                Code::NoSuchKernel.error(format!("{file} has no kernel (`.entry`); is the function __global__?"))
            );
        }
        (None, [only]) => return Ok(only),
        (None, _) => {
            let problem = format!("{file} has {} kernels:", kernels.len());
            return Err(listing(Code::AmbiguousKernel, problem, &mut kernels.iter())
                .hint(Setting::Kernel, "choose one with {}"));
        }
        (Some(wanted), _) => wanted,
    };
    if let Some(exact) = kernels.iter().find(|kernel| kernel.name == wanted) {
        return Ok(exact);
    }

    let fits: Vec<_> = kernels.iter().filter_map(|kernel| Some((kernel, kernel.fit(wanted)?))).collect();
    let best = fits.iter().map(|&(_, fit)| fit).min();
    let found: Vec<_> = fits.into_iter().filter(|&(_, fit)| Some(fit) == best).map(|(kernel, _)| kernel).collect();
    match found[..] {
        [only] => Ok(only),
        [] => {
            let plain_names: Vec<_> = kernels.iter().map(|kernel| plain_name(&kernel.name)).collect();
            let near = did_you_mean(wanted, plain_names.iter().map(String::as_str));
            let hint = near.filter(|_| !wanted.contains('<')).map(|near| format!(" Did you mean `{near}`?"));
            let problem = format!("{file} has no kernel called `{wanted}`.{} It has:", hint.unwrap_or_default());
            Err(listing(Code::NoSuchKernel, problem, &mut kernels.iter()))
        }
        _ => {
            Err(listing(Code::AmbiguousKernel, format!("`{wanted}` matches several kernels:"), &mut found.into_iter()))
        }
    }
}

#[test]
fn names_that_only_number_a_parameter_are_none() {
    let names = ["k_param_0", "param1", "_Z1fv_param_2", "k_param_out", "__cudaparm_k_in", "k_size", "kind", "k_0"];
    let found = names.map(|name| given_name(name, "k").unwrap_or("?".into()));
    assert_eq!(found, ["?", "?", "?", "out", "in", "size", "kind", "?"]);
}

#[test]
fn a_demangled_name_has_no_tags() {
    assert_eq!(demangle("_ZN8__main__1bB2v1B4cw51Ei"), "__main__::b(int)");
}
