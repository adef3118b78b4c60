//! Limits on input, well above what compilers write.

/// The size of the text.
pub const FILE_BYTES: usize = 256 << 20;
/// The depth of blocks, of expressions and of array dimensions.
pub const NESTING: usize = 128;
/// The `N` of `%r<N>`.
pub const NAMES_IN_RANGE: u64 = 1 << 24;
/// The length of a name.
pub const NAME_BYTES: usize = 64 << 10;
/// The variables of a module, parameters included.
pub const VARIABLES: usize = 1 << 20;
/// One variable in global memory.
pub const GLOBAL_VARIABLE_BYTES: u64 = 16 << 30;
/// One variable in any other space.
pub const OTHER_VARIABLE_BYTES: u64 = 16 << 20;
/// The `N` of `.align N`.
pub const ALIGNMENT: u64 = 64 << 10;
/// What a module's shorthands expand to: gaps in initialisers, names from `name<N>`, and tables of `brx.idx`.
pub const EXPANSION_BYTES: u64 = 64 << 20;
