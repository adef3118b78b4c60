//! Value types, state spaces and places in the source.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The type of a PTX value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Pred,
    B8,
    B16,
    B32,
    B64,
    U8,
    U16,
    U32,
    U64,
    S8,
    S16,
    S32,
    S64,
    U16x2,
    S16x2,
    F16,
    F16x2,
    Bf16,
    Bf16x2,
    Tf32,
    F32,
    F64,
    E4m3x2,
    E5m2x2,
}

impl Type {
    #[inline]
    pub const fn bits(self) -> u32 {
        use Type::*;
        match self {
            Pred => 1,
            B8 | U8 | S8 => 8,
            B16 | U16 | S16 | F16 | Bf16 | E4m3x2 | E5m2x2 => 16,
            B32 | U32 | S32 | U16x2 | S16x2 | F16x2 | Bf16x2 | Tf32 | F32 => 32,
            B64 | U64 | S64 | F64 => 64,
        }
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The registers that hold one value.
    #[inline]
    pub const fn words(self) -> usize {
        self.bits().div_ceil(32) as usize
    }

    /// Whether this is a signed scalar integer.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Type::S8 | Type::S16 | Type::S32 | Type::S64)
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        use Type::*;
        matches!(self, F16 | F16x2 | Bf16 | Bf16x2 | Tf32 | F32 | F64 | E4m3x2 | E5m2x2)
    }

    /// The result type of `mul.wide`.
    #[inline]
    pub const fn widened(self) -> Type {
        match self {
            Type::U16 => Type::U32,
            Type::S16 => Type::S32,
            Type::U32 => Type::U64,
            Type::S32 => Type::S64,
            other => other,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A PTX state space. `Generic` appears on accesses only, never on variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Space {
    /// Any of the others, as its address says.
    Generic,
    /// DRAM that every thread reaches.
    Global,
    /// A block's memory on its SM.
    Shared,
    /// A thread's own memory, in DRAM.
    Local,
    /// Read-only, through the constant cache.
    Const,
    /// A kernel's or a function's parameters.
    Param,
    /// Per-block global memory, a proposed feature.
    Block,
}

/// Where a variable's bytes are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Home {
    /// Each thread's registers.
    Register,
    /// Each thread's local memory.
    Local,
    /// The block's shared memory.
    Shared,
    /// Per-block global memory, a proposed feature.
    Block,
}

impl Home {
    /// The place as a sentence names it: "registers", "shared memory".
    pub fn describe(self) -> String {
        if self == Home::Register { "registers".into() } else { format!("{self} memory") }
    }
}

impl fmt::Display for Home {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Where an instruction came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// Line in the PTX text, from 1.
    pub line: u32,
    /// The `.loc` in force or, for code that is inlined from another file, the line that calls it.
    pub source: Option<SourceLine>,
    /// That code's own line.
    pub inlined_from: Option<SourceLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    /// A key of [`super::Module::source_files`].
    pub file: u32,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    X,
    Y,
    Z,
}
