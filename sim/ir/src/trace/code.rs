//! What timing needs to know of an instruction, in terms that hold on any chip.

use serde::{Deserialize, Serialize};

use crate::machine::Schedule;
use crate::{CacheHint, Space};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    pub work: Work,
    pub cost: CostClass,
    /// How many of the chip's instructions it stands for.
    pub instructions: u16,
    /// It takes the second of two pipes, where there is a choice.
    pub takes_other_pipe: bool,
    /// Where it jumps, that is known not to be back to the head of a loop.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub jumps_forward: bool,
    /// A branch or a call through a register may lead here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_indirect_target: bool,
    pub origin: Origin,
    pub results: Vec<Register>,
    pub operands: Vec<Register>,
    /// A predicate's number.
    pub guard: Option<u8>,
    /// Only the assembler's code has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    /// Likewise: its opcode and modifiers.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub form: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Register {
    General(u16),
    Uniform(u16),
    Predicate(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Work {
    /// Its operands can conflict in the register file's banks.
    Arithmetic,
    Other,
    Branch,
    /// Or a return.
    Call,
    Load {
        space: Space,
        cache: CacheHint,
        acquires: Acquires,
    },
    Store {
        space: Space,
        cache: CacheHint,
    },
    Atomic {
        space: Space,
        cache: CacheHint,
        acquires: Acquires,
        is_aggregated: bool,
        #[serde(default)]
        is_float: bool,
    },
    Prefetch(CacheHint),
    Texture,
    AsyncCopy(CacheHint),
    AsyncCommit,
    /// For all but this many groups of copies.
    AsyncWait(u32),
    Mbarrier {
        /// A test in a trace that does not say what it waits for. It is taken to wait for the warp's own copies.
        is_test: bool,
    },
    Fence {
        is_beyond_block: bool,
    },
    Print,
    Barrier {
        /// Its number, or the last of all if a register gives that.
        highest: u8,
    },
    Bulk(BulkUse),
    /// A store or a reduction in another block, which signals an mbarrier there.
    RemoteStore {
        reduces: bool,
    },
    Product(Product),
    /// For all but this many groups of products.
    ProductWait(u32),
    /// It only makes a request.
    Request,
    Sleep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BulkUse {
    Load,
    Store,
    Reduce,
    Prefetch,
}

/// One warp's quarter of a warpgroup's matrix product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Product {
    /// A pass is one multiply-add of 16-bit values in each of 32 lanes.
    pub passes: u32,
    /// What the whole warpgroup reads.
    pub shared_bytes: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Acquires {
    No,
    InBlock,
    BeyondBlock,
}

impl Work {
    /// Whether it may make a [`Request`](super::Request).
    pub fn makes_requests(self) -> bool {
        use Work::*;
        matches!(self, Mbarrier { .. } | Bulk(_) | RemoteStore { .. } | Product(_) | ProductWait(_) | Request)
    }

    pub fn reaches_memory(self) -> bool {
        use Work::*;
        matches!(
            self,
            Load { .. }
                | Store { .. }
                | Atomic { .. }
                | Prefetch(_)
                | Texture
                | AsyncCopy(_)
                | Mbarrier { .. }
                | RemoteStore { .. }
        )
    }
}

impl Instruction {
    /// One of the chip's instructions, with no guard.
    pub fn single(work: Work, cost: CostClass, results: Vec<Register>, operands: Vec<Register>) -> Self {
        let origin = Origin::Source;
        Instruction {
            work,
            cost,
            instructions: 1,
            takes_other_pipe: false,
            jumps_forward: false,
            is_indirect_target: false,
            origin,
            results,
            operands,
            guard: None,
            schedule: None,
            form: String::new(),
        }
    }
}

/// Which part of the back end made an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Source,
    Spill,
    /// Saving and restoring the registers that a caller keeps.
    Stack,
}

/// The row of a config's table of operations that an instruction costs. Traces store these by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CostClass {
    /// Part of a neighbour.
    Free,
    Control,
    Memory,
    Copy,
    IntAdd,
    Logic,
    Compare,
    Int64,
    IntMultiply24,
    IntMultiply,
    IntMultiplyWide,
    Int64Multiply,
    IntDivide,
    Int64Divide,
    BitCount,
    Half,
    Float,
    FloatDivide,
    Special,
    Double,
    DoubleDivide,
    Convert,
    SpecialRegister,
    Shuffle,
    Vote,
    SpecialSubnormal,
    Trigonometry,
    IntToFloat,
    MatrixMultiply {
        passes: u32,
    },
    Shift,
    /// A multiplier can do it too.
    ShiftLeftByConstant,
    MinMax,
    BitField,
    BitReverse,
    Widen,
    HalfToFloat,
    FloatToHalf,
    DoubleConvert,
    WarpReduce,
    /// The datapath that computes once for a whole warp.
    Uniform,
    /// A load from a constant bank, at an address that the instruction holds.
    BankLoad,
}
