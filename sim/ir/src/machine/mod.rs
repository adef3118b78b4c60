//! Machine instructions, which are what the engine executes and times. Both compilers end in them.
//!
//! Every value is a 32-bit word or a predicate; a 64-bit operand is two words, low first. Where the chip's instruction
//! does what one of PTX's does, they are one [`Operation`]. [`Alu`] and [`Control`] have those that only the chip has,
//! and a [`Modifier`] is what it does to an operand on the way in.

mod alu;
mod assembly;
mod constant_bank;
mod control;
mod modifier;
pub mod provenance;

use std::sync::Arc;

use smallvec::SmallVec;

pub use self::alu::{Alu, FirstStep};
pub use self::assembly::{AssembledRoutine, Assembly, DEPENDENCE_COUNTERS, INSTRUCTION_BYTES, Native, Schedule};
pub use self::constant_bank::ConstantBank;
pub use self::control::Control;
pub use self::modifier::Modifier;
use self::provenance::Provenance;
pub use crate::trace::Origin;
use crate::trace::Work;
use crate::{
    Access, Arithmetic, AsyncCopy, AsyncOp, AtomicOp, Barrier, FunctionId, Home, MatrixMultiply, MatrixRows,
    MbarrierOp, Opcode, Order, Position, Scope, Space, Special, SurfaceAddress, TextureFetch, TextureQuery, Type,
    WarpOp,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    General,
    Predicate,
    /// A word of the frame in local memory. Only a copy can reach it, and that copy is spill code.
    Slot,
    /// One value for the whole warp. Once allocated these are numbered after the general registers, and run as such.
    Uniform,
}

/// A virtual register until allocation, and a physical one after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(u32);

impl Reg {
    /// Where results go that nothing reads: the chip's RZ and PT. Nothing waits for them.
    pub const DISCARDED: Reg = Reg::new(Class::Uniform, 1 << 24);
    pub const DISCARDED_PREDICATE: Reg = Reg::new(Class::Predicate, 1 << 24);

    #[inline]
    pub fn is_discarded(self) -> bool {
        self == Reg::DISCARDED || self == Reg::DISCARDED_PREDICATE
    }

    pub const fn new(class: Class, number: usize) -> Self {
        Reg((number as u32) << 2 | class as u32)
    }

    #[inline]
    pub const fn class(self) -> Class {
        match self.0 & 3 {
            0 => Class::General,
            1 => Class::Predicate,
            2 => Class::Slot,
            _ => Class::Uniform,
        }
    }

    /// Unique in a function among virtual registers, and within its class among physical ones.
    #[inline]
    pub const fn number(self) -> usize {
        (self.0 >> 2) as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Reg(Reg),
    /// 0 or 1 where a predicate belongs.
    Constant(u32),
    /// This word of the kernel's parameters.
    Parameter(u32),
    /// A special register that is the same throughout a launch.
    LaunchConstant(Special),
    Extent(Extent),
    /// The word at this address in constant memory, as the launch finds it.
    ConstantMemory(u32),
}

/// A size or address that only the launch settles. An area is a place in `Program::areas`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    AreaStart(u8),
    /// What each thread has of an area.
    RecordBytes(u8),
    /// From one slot's block memory to the next's.
    SlotBytes,
    /// The local address from which a stack grows down.
    StackTop,
}

/// A variable that can be placed: an index into `Objects`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub usize);

impl Value {
    pub const ZERO: Value = Value::Constant(0);

    #[inline]
    pub const fn reg(self) -> Option<Reg> {
        match self {
            Value::Reg(reg) => Some(reg),
            _ => None,
        }
    }

    #[inline]
    pub const fn constant(self) -> Option<u32> {
        match self {
            Value::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    pub const fn pair(bits: u64) -> [Value; 2] {
        [Value::Constant(bits as u32), Value::Constant((bits >> 32) as u32)]
    }

    /// The constant that one or two words make up.
    pub fn join(words: &[Value]) -> Option<u64> {
        words.iter().rev().try_fold(0, |high, word| Some(high << 32 | u64::from(word.constant()?)))
    }
}

impl From<Reg> for Value {
    fn from(reg: Reg) -> Self {
        Value::Reg(reg)
    }
}

/// Operands are as in the IR, except that an address is always two words: the high one is 0 in a 32-bit space.
/// Loads and stores take one word per element, or two for 64-bit elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Nop,
    /// Of one word, or of two.
    Copy,
    Compute(Arithmetic),
    Alu(Alu),
    /// An `fma` with the signs that fusing a subtraction leaves.
    SignedFma {
        fma: Arithmetic,
        negates_product: bool,
        negates_addend: bool,
    },
    ReadSpecial(Special),
    /// The low word of a `cvta`; gone once spaces are resolved.
    ToGeneric(Space),
    /// The local address at which the running function's frame starts.
    FrameAddress,
    /// A copy of the low word of a variable's address, gone once variables are placed. The second operand is how far that
    /// address is from the variable's start in its own space.
    BaseAddress(ObjectId),
    /// Asks for a home for the variable that its operand points to.
    Mark(Home),
    Load(Access),
    Store(Access),
    /// With a predicate as its last result, it is done only in global memory, and the predicate says where it was.
    Atomic(Access, AtomicOp),
    Prefetch(Access),
    Fence(Scope),
    AsyncCopy(AsyncCopy),
    AsyncCommit,
    AsyncWait(u32),
    Mbarrier(Access, MbarrierOp),
    Async(AsyncOp),
    Texture(TextureFetch),
    TextureQuery(TextureQuery),
    /// From a handle and coordinates to a global address. With `.zero`, a third result says whether there is one.
    SurfaceAddress(SurfaceAddress),
    Warp(WarpOp),
    MatrixMultiply {
        multiply: MatrixMultiply,
        is_wmma: bool,
    },
    MatrixLoad(MatrixRows),
    MatrixStore(MatrixRows),
    MatrixTranspose,
    Barrier(Barrier),
    Sleep,
    /// `vprintf`: the format and the arguments.
    Print,
    /// `__assertfail`: the message, the file, the line and the function.
    AssertFail,
    /// From the bytes, in two words, and the alignment, to an address in the heap or null.
    Malloc,
    Free,
    /// From the bytes, in two words, to a local address with this alignment.
    Alloca(u32),
    /// Gives what `StackRestore` takes to free all that `Alloca` has given since.
    StackSave,
    StackRestore,
    /// Writes this word of a call's arguments or results.
    SetArgument(u32),
    GetArgument(u32),
    /// With no function, the two operands hold its address.
    Call(Option<FunctionId>),
    Control(Control),
    /// Ends a block. With a guard it has two successors: taken, then not taken. An operand is a second guard.
    Jump,
    /// Ends a block, going to the successor that its operand numbers.
    Switch,
    Return,
    /// Ends a block unless it has a guard. An operand is a second guard.
    Exit,
    Trap,
    /// An instruction of a trace, which is timed and never executed.
    Traced(Work),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    pub predicate: Reg,
    pub negated: bool,
    /// Whether anything reads the results in the lanes that the guard turns off.
    pub preserves: bool,
}

pub type Results = SmallVec<[Reg; 4]>;
pub type Operands = SmallVec<[Value; 4]>;

#[derive(Clone, Debug, PartialEq)]
pub struct Instr {
    pub op: Operation,
    pub guard: Option<Guard>,
    pub results: Results,
    pub operands: Operands,
    /// Each with the place of its operand's first word, in the order in which they apply.
    pub modifiers: Vec<(u8, Modifier)>,
    /// Present if NVIDIA's assembler made it.
    pub native: Option<Arc<Native>>,
    pub position: Position,
    pub origin: Origin,
    /// The chip does it as part of a neighbour, at no cost.
    pub is_folded: bool,
    /// An atomic whose lanes are combined in the warp, so that memory sees one.
    pub is_aggregated: bool,
    /// The variable that an access or a `cvta` was traced to.
    pub object: Option<ObjectId>,
    /// `None` where only the run can tell.
    pub provenance: Option<Arc<Provenance>>,
}

impl Instr {
    pub fn new(op: Operation, results: &[Reg], operands: &[Value], position: Position) -> Self {
        Instr {
            op,
            guard: None,
            results: results.into(),
            operands: operands.into(),
            modifiers: Vec::new(),
            native: None,
            position,
            origin: Origin::Source,
            is_folded: false,
            is_aggregated: false,
            object: None,
            provenance: None,
        }
    }

    pub fn copy(to: Reg, from: impl Into<Value>, position: Position) -> Self {
        Instr::new(Operation::Copy, &[to], &[from.into()], position)
    }

    /// Another operation with this one's guard and place and, if both are accesses or neither is, its provenance.
    pub fn replaced(&self, op: Operation, results: &[Reg], operands: &[Value]) -> Self {
        let provenance = self.provenance.clone().filter(|_| op.has_address() == self.op.has_address());
        Instr { guard: self.guard, provenance, ..Instr::new(op, results, operands, self.position) }
    }

    /// It has a guard, which does more than steer the lanes.
    #[inline]
    pub fn is_predicated(&self) -> bool {
        use Operation::*;
        self.guard.is_some() && !matches!(self.op, Jump | Switch | Call(_) | Return | Exit | Trap | Control(_))
    }

    /// Whether the next instruction may follow it, at once or after a call.
    pub fn may_fall_through(&self) -> bool {
        use self::Control::{BranchIfAny, BranchIndirect};
        use Operation::*;
        let leaves = match self.op {
            Jump | Exit => self.operands.is_empty(),
            Control(self::Control::Return { .. }) => self.operands.len() == 1,
            Control(op) => matches!(op, BranchIfAny | BranchIndirect { .. }),
            op => matches!(op, Switch | Return | Trap | AssertFail),
        };
        !leaves || self.guard.is_some()
    }

    /// Whether the results' old values show through in some lanes.
    pub fn preserves_results(&self) -> bool {
        self.guard.is_some_and(|guard| guard.preserves)
    }

    /// The operands that are registers, and the guard.
    pub fn reads(&self) -> impl Iterator<Item = Reg> + '_ {
        self.sources().chain(self.guard.map(|guard| guard.predicate))
    }

    /// The registers among its operands, and those that modifiers add to them.
    pub fn sources(&self) -> impl Iterator<Item = Reg> + '_ {
        let added = self.modifiers.iter().flat_map(|(_, modifier)| modifier.registers());
        self.operands.iter().filter_map(|value| value.reg()).chain(added.copied())
    }

    /// Those that it reads, and then those that it writes.
    pub fn registers(&self) -> impl Iterator<Item = Reg> + '_ {
        self.reads().chain(self.results.iter().copied().filter(|reg| !reg.is_discarded()))
    }

    /// The registers that must hold their values when this runs: a guarded write does not end a live range.
    pub fn uses(&self) -> impl Iterator<Item = Reg> + '_ {
        let preserved = if self.preserves_results() { &self.results[..] } else { &[] };
        self.reads().chain(preserved.iter().copied())
    }

    pub fn rename_reads(&mut self, mut rename: impl FnMut(Reg) -> Reg) {
        for value in &mut self.operands {
            if let Value::Reg(reg) = value {
                *reg = rename(*reg);
            }
        }
        for reg in self.modifiers.iter_mut().flat_map(|(_, modifier)| modifier.registers_mut()) {
            *reg = rename(*reg);
        }
        if let Some(guard) = &mut self.guard {
            guard.predicate = rename(guard.predicate);
        }
    }

    pub fn rename(&mut self, mut rename: impl FnMut(Reg) -> Reg) {
        self.rename_reads(&mut rename);
        self.results.iter_mut().for_each(|reg| *reg = rename(*reg));
    }

    /// The destination and source of an unguarded copy between registers of one class.
    pub fn as_register_copy(&self) -> Option<(Reg, Reg)> {
        match (self.op, self.guard, &self.results[..], &self.operands[..]) {
            (Operation::Copy, None, &[to], &[Value::Reg(from)]) if to.class() == from.class() => Some((to, from)),
            _ => None,
        }
    }

    /// The opcode and type of an integer operation with no modifier.
    pub fn as_integer(&self) -> Option<(Opcode, Type)> {
        match self.op {
            Operation::Compute(op) if op == Arithmetic::new(op.opcode, op.ty) && !op.ty.is_float() => {
                (!matches!(op.ty, Type::U16x2 | Type::S16x2)).then_some((op.opcode, op.ty))
            }
            _ => None,
        }
    }
}

/// How an operation constrains moving or removing code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Its results depend on its own lane's operands alone.
    None,
    /// It exchanges values between lanes, so it stays in order with its kind.
    Collective,
    Reads(Space),
    Writes(Space),
    /// Nothing moves across it.
    Ordered,
}

impl Operation {
    pub fn integer(opcode: Opcode, ty: Type) -> Self {
        Operation::Compute(Arithmetic::new(opcode, ty))
    }

    pub fn is_call(self) -> bool {
        matches!(self, Operation::Call(_) | Operation::Control(Control::Call { .. }))
    }

    #[inline]
    pub fn effect(&self) -> Effect {
        use Operation::*;
        use Special::*;
        match *self {
            ReadSpecial(Clock | ClockHigh | Clock64 | GlobalTimer | GlobalTimerLow | GlobalTimerHigh) => {
                Effect::Ordered
            }
            Nop
            | Copy
            | Compute(_)
            | Alu(_)
            | SignedFma { .. }
            | ReadSpecial(_)
            | ToGeneric(_)
            | FrameAddress
            | BaseAddress(_)
            | Mark(_) => Effect::None,
            Load(access) if access.order == Order::Weak => Effect::Reads(access.space),
            // Textures cannot change during a launch.
            Texture(_) | TextureQuery(_) | SurfaceAddress(_) => Effect::Reads(Space::Const),
            MatrixLoad(rows) => Effect::Reads(rows.space),
            Store(access) if access.order == Order::Weak => Effect::Writes(access.space),
            Atomic(access, _) if access.order == Order::Relaxed => Effect::Writes(access.space),
            Warp(WarpOp::Sync | WarpOp::SyncApart) => Effect::Ordered,
            Warp(_) | MatrixMultiply { .. } | MatrixTranspose => Effect::Collective,
            _ => Effect::Ordered,
        }
    }

    /// The access of an instruction whose first two operands are an address.
    pub fn access_mut(&mut self) -> Option<&mut Access> {
        use Operation::*;
        match self {
            Mbarrier(_, MbarrierOp::PendingCount) => None,
            Load(access) | Store(access) | Atomic(access, _) | Prefetch(access) | Mbarrier(access, _) => Some(access),
            _ => None,
        }
    }
}

/// Whether accesses to these spaces can touch the same bytes.
pub fn may_alias(a: Space, b: Space) -> bool {
    let read_only = |space| matches!(space, Space::Const | Space::Param);
    !read_only(a) && !read_only(b) && (a == b || a == Space::Generic || b == Space::Generic)
}
