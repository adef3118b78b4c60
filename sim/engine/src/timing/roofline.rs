//! A launch's floating-point work, against what the chip's peaks allow.

use crate::exec::{DecodedKernel, Executions, WARP_SIZE};
use crate::report::{Bottleneck, DramTraffic, Roofline};
use gpusim_ir::machine::{Instr, Operation};
use gpusim_ir::{AsyncOp, Opcode, Type};

/// Absent where the launch did no such work, and from a replay, whose instructions do not say what they compute.
pub fn roofline(
    &DecodedKernel { program, config, .. }: &DecodedKernel,
    executions: &Executions,
    (dram, microseconds): (&DramTraffic, f64),
    tensor_percent: Option<f64>,
) -> Option<Roofline> {
    let total = |each_lane: &dyn Fn(&Instr) -> f64| -> f64 {
        program
            .code
            .iter()
            .zip(executions.iter())
            .map(|(own, issues)| each_lane(&own.instr) * issues.lanes as f64)
            .sum()
    };
    let [single, double] = [false, true].map(|is_double| total(&|instr| float_operations(instr.op, is_double) as f64));
    let half = total(&half_operations);
    let tensor = total(&|instr| 2.0 * tensor_multiply_adds(instr).unwrap_or(0) as f64 / WARP_SIZE as f64);
    let per_microsecond = |lanes: u32| 2.0 * f64::from(config.sms * lanes) * config.clock_mhz;
    // The least microseconds that each peak allows. That of the tensor cores depends on the types and the shapes.
    let floors = [
        (Bottleneck::FloatPipe, (single + half / 2.0) / per_microsecond(config.pipes.float_lanes)),
        (Bottleneck::DoublePipe, double / per_microsecond(config.pipes.double_lanes.max(1))),
        (Bottleneck::TensorPipe, microseconds * tensor_percent.unwrap_or(0.0) / 100.0),
        (Bottleneck::Dram, microseconds * dram.percent_of_peak / 100.0),
    ];
    let (limit, floor) = floors.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let gflop = (single + double + half + tensor) / 1000.0;
    (gflop > 0.0 && floor > 0.0).then(|| Roofline {
        gflop_per_s: gflop / microseconds,
        roof_gflop_per_s: gflop / floor.min(microseconds),
        limit,
    })
}

/// Of one lane, which takes a pair at the rate of one float. ptxas also makes constants with such an instruction.
fn half_operations(instr: &Instr) -> f64 {
    let (Operation::Compute(op) | Operation::SignedFma { fma: op, .. }) = instr.op else { return 0.0 };
    let values = match op.ty {
        Type::F16 | Type::Bf16 => 1,
        Type::F16x2 | Type::Bf16x2 => 2,
        _ => 0,
    };
    instr.sources().next().map_or(0.0, |_| (values * operations_of(op.opcode)) as f64)
}

fn operations_of(opcode: Opcode) -> u64 {
    match opcode {
        Opcode::Add | Opcode::Sub | Opcode::Mul(_) => 1,
        Opcode::Fma | Opcode::TruncatedMad => 2,
        _ => 0,
    }
}

/// Of one warp, if it is a matrix product.
pub fn tensor_multiply_adds(instr: &Instr) -> Option<u64> {
    match instr.op {
        Operation::MatrixMultiply { multiply, .. } => {
            Some([multiply.shape.m, multiply.shape.n, multiply.shape.k].map(u64::from).into_iter().product())
        }
        Operation::Async(AsyncOp::Multiply { multiply, .. }) if !instr.results.is_empty() => {
            Some(16 * u64::from(multiply.n) * u64::from(multiply.k()))
        }
        _ => None,
    }
}

/// Of one lane. A fused multiply-add is two.
pub fn float_operations(op: Operation, is_double: bool) -> u64 {
    let (Operation::Compute(op) | Operation::SignedFma { fma: op, .. }) = op else { return 0 };
    if op.ty == if is_double { Type::F64 } else { Type::F32 } { operations_of(op.opcode) } else { 0 }
}
