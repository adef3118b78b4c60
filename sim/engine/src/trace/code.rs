//! What timing needs to know of an instruction, in terms that hold on any chip.

use serde::{Deserialize, Serialize};

use super::{CostClass, Origin};
use crate::exec::BARRIERS;
use gpusim_arch::config::{Config, Cost, Feature};
use gpusim_compiler::Emitted;
use gpusim_compiler::instr::{Class, Guard, Instr, Operation, Reg, Value};
use gpusim_ir::{
    Access, AsyncCopy, AtomicOp, Barrier, CacheHint, MbarrierOp, Opcode, Order, Position, Scope, Space, TextureFetch,
    Type,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    pub work: Work,
    pub cost: CostClass,
    /// How many of the chip's instructions it stands for.
    pub instructions: u16,
    /// It takes the second of two pipes, where there is a choice.
    pub takes_other_pipe: bool,
    pub origin: Origin,
    pub results: Vec<Register>,
    pub operands: Vec<Register>,
    /// A predicate's number.
    pub guard: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Register {
    General(u16),
    Uniform(u16),
    Predicate(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
    },
    Prefetch(CacheHint),
    Texture,
    AsyncCopy(CacheHint),
    AsyncCommit,
    /// For all but this many groups of copies.
    AsyncWait(u32),
    Mbarrier {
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
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Acquires {
    No,
    InBlock,
    BeyondBlock,
}

impl Work {
    pub fn reaches_memory(self) -> bool {
        use Work::*;
        matches!(
            self,
            Load { .. } | Store { .. } | Atomic { .. } | Prefetch(_) | Texture | AsyncCopy(_) | Mbarrier { .. }
        )
    }

    pub(crate) fn of(instr: &Instr) -> Self {
        use Operation::*;
        let is_slot = |reg: Reg| reg.class() == Class::Slot;
        let acquires = |access: Access| match (access.order, access.scope) {
            (Order::Acquire | Order::AcquireRelease, Scope::Block) => Acquires::InBlock,
            (Order::Acquire | Order::AcquireRelease, _) => Acquires::BeyondBlock,
            _ => Acquires::No,
        };
        let load = |space| Work::Load { space, cache: CacheHint::Default, acquires: Acquires::No };
        let store = |space| Work::Store { space, cache: CacheHint::Default };
        match instr.op {
            Copy if is_slot(instr.results[0]) => store(Space::Local),
            Copy if instr.reads().any(is_slot) => load(Space::Local),
            Compute(_) | SignedFma { .. } if instr.operands.len() <= 3 => Work::Arithmetic,
            Jump | Exit => Work::Branch,
            Call(_) | Return => Work::Call,
            Load(access) => Work::Load { space: access.space, cache: access.cache, acquires: acquires(access) },
            Store(access) => Work::Store { space: access.space, cache: access.cache },
            Atomic(access @ Access { space, cache, .. }, _) => {
                Work::Atomic { space, cache, acquires: acquires(access), is_aggregated: instr.is_aggregated }
            }
            MatrixLoad(_) => load(Space::Shared),
            MatrixStore(_) => store(Space::Shared),
            Prefetch(access) => Work::Prefetch(access.cache),
            Texture(_) => Work::Texture,
            AsyncCopy(copy) => Work::AsyncCopy(copy.cache),
            AsyncCommit => Work::AsyncCommit,
            AsyncWait(groups) => Work::AsyncWait(groups),
            Mbarrier(_, op) => Work::Mbarrier { is_test: matches!(op, MbarrierOp::Test { .. }) },
            Fence(scope) => Work::Fence { is_beyond_block: scope != Scope::Block },
            Print => Work::Print,
            Barrier(_) => {
                let last = BARRIERS as u32 - 1;
                Work::Barrier { highest: instr.operands[0].constant().map_or(last, |number| number.min(last)) as u8 }
            }
            Copy
            | Compute(_)
            | SignedFma { .. }
            | ReadSpecial(_)
            | ToGeneric(_)
            | FrameAddress
            | Anchor(_)
            | Mark(_) => Work::Other,
            Warp(_) | MatrixMultiply { .. } | MatrixTranspose | Sleep | AssertFail => Work::Other,
            SetArgument(_) | GetArgument(_) | Switch | Trap => Work::Other,
        }
    }

    /// One that is timed alike. It is never executed.
    fn operation(self) -> Operation {
        let access = |space, cache, acquires| Access {
            cache,
            order: if acquires == Acquires::No { Order::Weak } else { Order::Acquire },
            scope: if acquires == Acquires::InBlock { Scope::Block } else { Scope::Gpu },
            ..Access::plain(space, Type::B32)
        };
        match self {
            Work::Arithmetic => Operation::integer(Opcode::Add, Type::U32),
            Work::Other => Operation::FrameAddress,
            Work::Branch => Operation::Jump,
            Work::Call => Operation::Return,
            Work::Load { space, cache, acquires } => Operation::Load(access(space, cache, acquires)),
            Work::Store { space, cache } => Operation::Store(access(space, cache, Acquires::No)),
            Work::Atomic { space, cache, acquires, .. } => {
                Operation::Atomic(access(space, cache, acquires), AtomicOp::Add)
            }
            Work::Prefetch(cache) => Operation::Prefetch(access(Space::Global, cache, Acquires::No)),
            Work::Texture => Operation::Texture(TextureFetch {
                reference: None,
                dimensions: 1,
                result: Type::F32,
                coordinate: Type::F32,
            }),
            Work::AsyncCopy(cache) => Operation::AsyncCopy(AsyncCopy {
                bytes: 4,
                shared_offset: 0,
                global_offset: 0,
                cache,
                has_ignore_predicate: false,
            }),
            Work::AsyncCommit => Operation::AsyncCommit,
            Work::AsyncWait(groups) => Operation::AsyncWait(groups),
            Work::Mbarrier { is_test } => Operation::Mbarrier(
                Access::plain(Space::Shared, Type::B64),
                if is_test { MbarrierOp::Test { by_parity: false } } else { MbarrierOp::Init },
            ),
            Work::Fence { is_beyond_block } => {
                Operation::Fence(if is_beyond_block { Scope::Gpu } else { Scope::Block })
            }
            Work::Print => Operation::Print,
            Work::Barrier { .. } => Operation::Barrier(Barrier::Sync),
        }
    }
}

impl Register {
    fn of(reg: Reg) -> Option<Self> {
        match reg.class() {
            Class::General => Some(Register::General(reg.number() as u16)),
            Class::Uniform => Some(Register::Uniform(reg.number() as u16)),
            Class::Predicate => Some(Register::Predicate(reg.number() as u8)),
            Class::Slot => None,
        }
    }

    pub(super) fn reg(self) -> Reg {
        match self {
            Register::General(number) => Reg::new(Class::General, number.into()),
            Register::Uniform(number) => Reg::new(Class::Uniform, number.into()),
            Register::Predicate(number) => Reg::new(Class::Predicate, number.into()),
        }
    }
}

impl Instruction {
    /// One of the chip's instructions, with no guard.
    pub fn single(work: Work, cost: CostClass, results: Vec<Register>, operands: Vec<Register>) -> Self {
        let origin = Origin::Source;
        Instruction { work, cost, instructions: 1, takes_other_pipe: false, origin, results, operands, guard: None }
    }

    pub(super) fn of(Emitted { instr, cost, .. }: &Emitted, config: &Config) -> Self {
        let class = CostClass::of(instr, &config.operations);
        Instruction {
            work: Work::of(instr),
            cost: class,
            instructions: cost.instructions.try_into().unwrap_or(u16::MAX),
            takes_other_pipe: cost.pipe != class.cost(&config.operations).pipe,
            origin: instr.origin,
            results: instr.results.iter().filter_map(|&reg| Register::of(reg)).collect(),
            operands: instr.operands.iter().filter_map(|value| Register::of(value.reg()?)).collect(),
            guard: instr.guard.map(|guard| guard.predicate.number() as u8),
        }
    }

    /// What a chip must have for it, as far as a trace tells.
    pub(super) fn needs(&self) -> Option<Feature> {
        match (self.work, self.cost) {
            (Work::Atomic { space: Space::Shared, .. }, _) => Some(Feature::SharedAtomics),
            (Work::Atomic { .. }, _) => Some(Feature::GlobalAtomics),
            (Work::AsyncCopy(_) | Work::Mbarrier { .. }, _) => Some(Feature::AsyncCopy),
            (_, CostClass::Double | CostClass::DoubleDivide) => Some(Feature::DoublePrecision),
            (_, CostClass::Shuffle) => Some(Feature::WarpShuffle),
            (_, CostClass::WarpReduce) => Some(Feature::WarpReduce),
            (_, CostClass::MatrixMultiply { .. }) => Some(Feature::TensorCores),
            _ => None,
        }
    }

    pub(super) fn emitted(&self, config: &Config) -> Emitted {
        let cost = self.cost.cost(&config.operations);
        let pipe = cost.alternative_pipe.filter(|_| self.takes_other_pipe).unwrap_or(cost.pipe);
        let guard = |number| Guard { predicate: Register::Predicate(number).reg(), negated: false, preserves: false };
        let barrier =
            if let Work::Barrier { highest } = self.work { Some(Value::Constant(highest.into())) } else { None };
        Emitted {
            instr: Instr {
                guard: self.guard.map(guard),
                results: self.results.iter().map(|register| register.reg()).collect(),
                operands: barrier
                    .into_iter()
                    .chain(self.operands.iter().map(|register| register.reg().into()))
                    .collect(),
                origin: self.origin,
                is_aggregated: matches!(self.work, Work::Atomic { is_aggregated: true, .. }),
                ..Instr::new(self.work.operation(), &[], &[], Position::default())
            },
            cost: Cost { pipe, instructions: self.instructions.into(), ..cost },
            routine: 0,
            targets: Default::default(),
            meeting: None,
            closes_loop: false,
            polls: false,
        }
    }
}
