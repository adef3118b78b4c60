//! From a compiled instruction to a traced one, and back.

use super::{Acquires, CostClass, Instruction, Register, Work};
use crate::exec::{BARRIERS, WARP_SIZE};
use gpusim_arch::config::{Config, Cost, Feature};
use gpusim_compiler::{Emitted, cost_of};
use gpusim_ir::machine::{Class, Control as Chip, Guard, Instr, Modifier, Native, Operation, Reg};
use gpusim_ir::trace::{BulkUse, Product};
use gpusim_ir::{Access, AsyncOp, BulkRoute, CacheHint, Order, Position, Scope, Space};

pub(crate) fn work_of(instr: &Instr) -> Work {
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
        Alu(_) if instr.sources().filter(|reg| reg.class() == Class::General).count() <= 3 => Work::Arithmetic,
        Call(_) | Return | Control(Chip::Call { .. } | Chip::Return { .. }) => Work::Call,
        Control(Chip::OpenBarrier | Chip::Yield | Chip::LeaveBarrier) | Nop | Alu(_) => Work::Other,
        Jump | Exit | Control(_) => Work::Branch,
        Load(access) => Work::Load { space: access.space, cache: access.cache, acquires: acquires(access) },
        Store(access) => Work::Store { space: access.space, cache: access.cache },
        Atomic(access @ Access { space, cache, .. }, _) => Work::Atomic {
            space,
            cache,
            acquires: acquires(access),
            is_aggregated: instr.is_aggregated,
            is_float: access.ty.is_float(),
        },
        Malloc | Free => Work::Atomic {
            space: Space::Global,
            cache: CacheHint::Default,
            acquires: Acquires::No,
            is_aggregated: false,
            is_float: false,
        },
        Alloca(_) | StackSave | StackRestore => Work::Other,
        MatrixLoad(_) => load(Space::Shared),
        MatrixStore(_) => store(Space::Shared),
        Prefetch(access) => Work::Prefetch(access.cache),
        Texture(_) => Work::Texture,
        AsyncCopy(copy) => Work::AsyncCopy(copy.cache),
        AsyncCommit => Work::AsyncCommit,
        AsyncWait(groups) => Work::AsyncWait(groups),
        Mbarrier(..) => Work::Mbarrier { is_test: false },
        // An empty group is only committed.
        Async(AsyncOp::Multiply { .. }) if instr.results.is_empty() => Work::Request,
        Async(op) => asynchronous_work(op),
        Traced(work) => work,
        Sleep => Work::Sleep,
        Fence(scope) => Work::Fence { is_beyond_block: scope != Scope::Block },
        Print => Work::Print,
        Barrier(_) => {
            let stated = instr.modifiers.iter().find_map(|&(_, modifier)| match modifier {
                Modifier::AtMost(highest) => Some(highest.into()),
                _ => None,
            });
            let last = stated.unwrap_or(BARRIERS as u32 - 1);
            Work::Barrier { highest: instr.operands[0].constant().map_or(last, |number| number.min(last)) as u8 }
        }
        Copy
        | Compute(_)
        | SignedFma { .. }
        | ReadSpecial(_)
        | ToGeneric(_)
        | FrameAddress
        | BaseAddress(_)
        | Mark(_) => Work::Other,
        Warp(_) | MatrixMultiply { .. } | MatrixTranspose | AssertFail => Work::Other,
        SetArgument(_) | GetArgument(_) | Switch | Trap | TextureQuery(_) | SurfaceAddress(_) => Work::Other,
    }
}

fn asynchronous_work(op: AsyncOp) -> Work {
    match op {
        AsyncOp::Bulk(copy) => Work::Bulk(match copy.route {
            _ if copy.reduction.is_some() => BulkUse::Reduce,
            BulkRoute::GlobalToShared => BulkUse::Load,
            BulkRoute::SharedToGlobal | BulkRoute::SharedToCluster => BulkUse::Store,
            BulkRoute::GlobalToL2 => BulkUse::Prefetch,
        }),
        // The chip counts both kinds of group on one counter.
        AsyncOp::BulkCommit => Work::AsyncCommit,
        AsyncOp::BulkWait(groups) => Work::AsyncWait(groups),
        AsyncOp::RemoteStore { reduction, .. } => Work::RemoteStore { reduces: reduction.is_some() },
        AsyncOp::Multiply { multiply, .. } => {
            /// Of each warp, and the bytes of one row or column that a product takes.
            const ROWS: u16 = 16;
            const DEPTH_BYTES: u16 = 32;
            let (n, rows_read) = (u32::from(multiply.n), if multiply.a_in_registers { 0 } else { 4 * ROWS });
            Work::Product(Product {
                passes: u32::from(ROWS) * n * u32::from(DEPTH_BYTES / 2) / WARP_SIZE as u32,
                shared_bytes: (rows_read + multiply.n) * DEPTH_BYTES,
            })
        }
        AsyncOp::WarpgroupWait(groups) => Work::ProductWait(groups),
        AsyncOp::ProxyFence | AsyncOp::WarpgroupFence => Work::Other,
        _ => Work::Request,
    }
}

fn traced_register(reg: Reg) -> Option<Register> {
    match reg.class() {
        _ if reg.is_discarded() => None,
        Class::General => Some(Register::General(reg.number() as u16)),
        Class::Uniform => Some(Register::Uniform(reg.number() as u16)),
        Class::Predicate => Some(Register::Predicate(reg.number() as u8)),
        Class::Slot => None,
    }
}

fn machine_register(register: Register) -> Reg {
    match register {
        Register::General(number) => Reg::new(Class::General, number.into()),
        Register::Uniform(number) => Reg::new(Class::Uniform, number.into()),
        Register::Predicate(number) => Reg::new(Class::Predicate, number.into()),
    }
}

pub(super) fn traced_instruction(emitted: &Emitted, config: &Config) -> Instruction {
    let &Emitted { ref instr, class, cost, closes_loop, is_indirect_target, .. } = emitted;
    Instruction {
        work: work_of(instr),
        cost: class,
        instructions: cost.instructions.try_into().unwrap_or(u16::MAX),
        takes_other_pipe: cost.pipe != cost_of(class, &config.operations).pipe,
        jumps_forward: !closes_loop,
        is_indirect_target,
        origin: instr.origin,
        results: instr.results.iter().filter_map(|&reg| traced_register(reg)).collect(),
        operands: instr.sources().filter_map(traced_register).collect(),
        guard: instr.guard.map(|guard| guard.predicate.number() as u8),
        schedule: instr.native.as_ref().map(|native| native.schedule),
        form: instr.native.as_ref().map_or("", |native| native.form()).into(),
    }
}

/// What a chip must have for it, as far as a trace tells.
pub(super) fn needs(traced: &Instruction) -> Option<Feature> {
    match (traced.work, traced.cost) {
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

pub(super) fn emitted(traced: &Instruction, config: &Config) -> Emitted {
    let cost = cost_of(traced.cost, &config.operations);
    let pipe = cost.alternative_pipe.filter(|_| traced.takes_other_pipe).unwrap_or(cost.pipe);
    let guard =
        |number| Guard { predicate: machine_register(Register::Predicate(number)), negated: false, preserves: false };
    Emitted {
        instr: Instr {
            guard: traced.guard.map(guard),
            results: traced.results.iter().map(|&register| machine_register(register)).collect(),
            operands: traced.operands.iter().map(|&register| machine_register(register).into()).collect(),
            origin: traced.origin,
            native: traced
                .schedule
                .map(|schedule| Native { text: traced.form.clone(), class: traced.cost, schedule }.into()),
            is_aggregated: matches!(traced.work, Work::Atomic { is_aggregated: true, .. }),
            ..Instr::new(Operation::Traced(traced.work), &[], &[], Position::default())
        },
        class: traced.cost,
        cost: Cost { pipe, instructions: traced.instructions.into(), ..cost },
        routine: 0,
        targets: Default::default(),
        reconvergence_point: None,
        closes_loop: !traced.jumps_forward,
        polls: false,
        is_indirect_target: traced.is_indirect_target,
    }
}
