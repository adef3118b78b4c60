//! Why modules cannot be linked.

use crate::Space;

/// A line of one of the modules that were given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkPlace {
    /// The module's index among those given.
    pub module: usize,
    /// The line in that module, counted from 1.
    pub line: u32,
}

/// Why modules cannot be linked. The messages leave the places to the caller, which knows the modules' names.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("there are no modules to link")]
    NoModules,
    /// `module` is the index of the first that differs.
    #[error("its `.address_size` differs from that of the first module")]
    AddressSize { module: usize },
    /// `module` is the index of the first that differs.
    #[error("only one of it and the first module has `map_f64_to_f32` in its `.target`")]
    DoublePrecision { module: usize },
    #[error("`{name}` is used, but none of the linked modules defines it as `.visible`, `.weak` or `.common`")]
    Undefined { name: String, used: LinkPlace },
    #[error("`{name}` is defined twice")]
    DefinedTwice { name: String, first: LinkPlace, second: LinkPlace },
    #[error("`{name}` does not match its definition: {mismatch}")]
    Mismatched { name: String, mismatch: Mismatch, declared: LinkPlace, defined: LinkPlace },
}

/// How a declaration differs from the definition that it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    #[error("they are not both variables, both functions or both kernels")]
    Kind,
    #[error("it is declared in .{declared} and defined in .{defined}")]
    Space { declared: Space, defined: Space },
    #[error("it is declared with {declared} bytes and defined with {defined}")]
    Size { declared: u64, defined: u64 },
    #[error("their parameters or results differ")]
    Signature,
}
