//! Which of a program's instructions the real chip did not have.

use std::collections::BTreeSet;

use gpusim_arch::config::{Config, Feature};
use gpusim_ir::diagnostic::{Code, Diagnostic};
use gpusim_ir::{AsyncOp, CacheHint, Instruction, Op, Opcode, Operand, Space, SurfaceOp, Type, WarpOp};

pub fn note<'a>(instructions: impl Iterator<Item = &'a Instruction>, config: &Config) -> Option<Diagnostic> {
    note_of_lacks(instructions.flat_map(needs).flatten(), config)
}

pub fn note_of_lacks(needed: impl Iterator<Item = Feature>, config: &Config) -> Option<Diagnostic> {
    let lacked: BTreeSet<_> = needed.filter(|used| config.capabilities.lacks.contains(used)).collect();
    let names: Vec<_> = lacked.into_iter().map(describe).collect();
    (!names.is_empty()).then(|| {
        Code::ChipLacks.note(format!("the real {} lacked {}; simulated all the same", config.board, names.join(", ")))
    })
}

/// Why an instruction cannot run at all on this chip, which has no unit for it.
pub fn missing_unit(op: &Op, config: &Config) -> Option<String> {
    use AsyncOp::*;
    let (has_it, what, section) = match op {
        Op::Async(Bulk(_) | FetchMap | DropMap) => {
            (config.copy_engine.is_some(), "bulk and tensor copies need a copy engine", "copy_engine")
        }
        Op::Async(Multiply { .. } | SetRegisters { .. }) => {
            (config.warpgroups.is_some(), "`wgmma` and `setmaxnreg` need warpgroups", "warpgroups")
        }
        Op::Async(RemoteStore { .. } | ClusterArrive | ClusterWait) | Op::MapToBlock(_) => {
            (config.clusters.is_some(), "this instruction needs clusters", "clusters")
        }
        _ => return None,
    };
    (!has_it)
        .then(|| format!("{what}, and the config of {} has no `{section}`; the built-in sm_90 (H100) has", config.name))
}

/// The most that any `setmaxnreg` gives a thread, or 0.
pub fn most_registers<'a>(instructions: impl Iterator<Item = &'a Instruction>) -> u32 {
    let count = |instruction: &Instruction| match instruction.op {
        Op::Async(AsyncOp::SetRegisters { count, .. }) => count.into(),
        _ => 0,
    };
    instructions.map(count).max().unwrap_or(0)
}

fn needs(instruction: &Instruction) -> [Option<Feature>; 2] {
    let only = |feature| [Some(feature), None];
    match &instruction.op {
        Op::Arithmetic(op) if op.ty == Type::F64 || op.operand_types().contains(&Type::F64) => {
            only(Feature::DoublePrecision)
        }
        Op::Arithmetic(op) if matches!(op.opcode, Opcode::Cvt { .. }) => [None; 2],
        Op::Arithmetic(op) if op.ty.is_float() && op.ty != Type::F32 => only(Feature::HalfArithmetic),
        Op::Arithmetic(op) if op.opcode == Opcode::Fma => only(Feature::FusedMultiplyAdd),
        Op::Atomic(access, _) => [
            Some(if access.space == Space::Shared { Feature::SharedAtomics } else { Feature::GlobalAtomics }),
            access.ty.is_float().then_some(Feature::FloatAtomics),
        ],
        Op::Surface(_, SurfaceOp::Reduce(..)) => only(Feature::GlobalAtomics),
        Op::Load(access) if access.cache == CacheHint::ReadOnly => only(Feature::ReadOnlyLoads),
        Op::Call { .. } if matches!(instruction.operands[0], Operand::Register(_)) => only(Feature::FunctionPointers),
        Op::Warp(WarpOp::Vote(_)) => only(Feature::WarpVote),
        Op::Warp(WarpOp::Shuffle(_)) => only(Feature::WarpShuffle),
        Op::Warp(WarpOp::MatchAny(_) | WarpOp::MatchAll(_)) => only(Feature::WarpMatch),
        Op::Warp(WarpOp::Reduce(..)) => only(Feature::WarpReduce),
        Op::AsyncCopy(_) | Op::Mbarrier(..) => only(Feature::AsyncCopy),
        Op::Matrix(_) => only(Feature::TensorCores),
        _ => [None; 2],
    }
}

fn describe(feature: Feature) -> &'static str {
    match feature {
        Feature::GlobalAtomics => "global atomics",
        Feature::SharedAtomics => "shared atomics",
        Feature::FloatAtomics => "floating-point atomics",
        Feature::DoublePrecision => "double precision",
        Feature::FusedMultiplyAdd => "fused multiply-add",
        Feature::HalfArithmetic => "half-precision arithmetic",
        Feature::FunctionPointers => "function pointers",
        Feature::WarpVote => "warp votes",
        Feature::WarpShuffle => "warp shuffles",
        Feature::WarpMatch => "warp matches",
        Feature::WarpReduce => "warp reductions",
        Feature::ReadOnlyLoads => "read-only loads",
        Feature::AsyncCopy => "asynchronous copies",
        Feature::TensorCores => "tensor cores",
    }
}
