//! What a kernel did wrong, and where.

// The gpusim crate exports these types, and its lint does not reach here.
#![warn(missing_docs)]

use std::fmt;

use gpusim_ir::diagnostic::{Code, Diagnostic, Hint, Place};
use gpusim_ir::{Region, SourcePlace, Space};

/// A kernel's mistake at run time.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub struct Fault {
    /// Which mistake it was.
    pub kind: FaultKind,
    /// What happened, in words; it may run to several lines.
    pub message: String,
    /// The setting that would help.
    pub hint: Option<Box<Hint>>,
    /// The instruction's line, counted from 1.
    pub ptx_line: u32,
    /// In a module that was linked, the part that holds that line, and its number there.
    pub ptx_place: Option<SourcePlace>,
    /// The source file and line, where the PTX names them.
    pub source_line: Option<SourcePlace>,
    /// If that line is inlined from another file, the one that calls it.
    pub inlined_at: Option<SourcePlace>,
    /// The block's index in the grid.
    pub block: [u32; 3],
    /// The thread's index in the block.
    pub thread: [u32; 3],
    /// How far the launch had got, in words. A fault that it went past has none.
    pub how_far: Option<String>,
}

/// The mistakes that stop a kernel.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside every buffer and variable.
    #[non_exhaustive]
    OutOfBounds {
        /// The space of the access.
        space: Space,
        /// Its first byte.
        address: u64,
        /// Its width.
        bytes: u32,
        /// The closest buffer or variable, if there is one.
        nearest: Option<Region>,
    },
    /// An address that is not aligned as its access requires.
    Misaligned,
    /// An address of one space reached an access to another, or a store reached read-only memory.
    WrongSpace,
    /// Calls or `alloca` took more stack than there is.
    StackOverflow,
    /// An indirect call or branch, a barrier, an mbarrier or a texture handle with an impossible operand.
    BadOperand,
    /// A `trap` instruction.
    Trap,
    /// An `assert` failed.
    Assertion,
    /// A called function reached an instruction, or a function of the driver, that gpusim lacks.
    Unsupported,
    /// A barrier that can never complete.
    Deadlock,
    /// Every warp spins on memory that none of them changes.
    NoProgress,
    /// The launch reached its limit of warp instructions.
    InstructionLimit,
    /// Found by the checks: unordered accesses of two threads to the same bytes.
    Race,
    /// Found by the checks: a read of shared or local memory that nothing wrote.
    UninitializedRead,
    /// `free` of a pointer that `malloc` did not give, or that has been freed already.
    InvalidFree,
    /// A tensor copy whose map is missing or invalid, or does not suit it.
    BadTensorMap,
    /// A block has exited, or is exiting, while its shared memory is in use.
    ExitedBlock,
}

impl Fault {
    /// The fault as an error, whose detail says where it happened and in which thread.
    pub fn diagnostic(&self) -> Diagnostic {
        let code = if self.kind == FaultKind::InstructionLimit { Code::InstructionLimit } else { Code::Fault };
        let mut error = code.error(format!("{}\n  {}", self.message, self.place())).at(Place::PtxLine(self.ptx_line));
        error.hint.clone_from(&self.hint);
        error
    }

    pub(crate) fn with_hint(mut self: Box<Self>, hint: impl Into<Option<Hint>>) -> Box<Self> {
        self.hint = hint.into().map(Box::new);
        self
    }

    pub(crate) fn place(&self) -> String {
        let lines = self
            .source_line
            .iter()
            .chain(&self.inlined_at)
            .map(|SourcePlace { file, line, .. }| format!("{file}:{line}"));
        let source = lines.reduce(|own, call| format!("{own}, inlined at {call}"));
        let source = source.map(|lines| format!(" ({lines})")).unwrap_or_default();
        let ([bx, by, bz], [tx, ty, tz]) = (self.block, self.thread);
        let in_part = self.ptx_place.as_ref().map(|place| format!("{} of {}", place.line, place.file));
        let line = in_part.unwrap_or_else(|| self.ptx_line.to_string());
        format!("at PTX line {line}{source}, block ({bx},{by},{bz}), thread ({tx},{ty},{tz})")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic().fmt(f)
    }
}
