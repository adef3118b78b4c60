//! Which row of a config's table of operations an instruction costs.

use gpusim_arch::config::{Cost, Operations, Pipe};
use gpusim_ir::machine::{self, Class, Instr, Operation, Value};
use gpusim_ir::trace::CostClass;
use gpusim_ir::{Arithmetic, AsyncOp, Opcode, Product, Rounding, Type, WarpOp};

pub fn cost_class(instr: &Instr, table: &Operations) -> CostClass {
    use Operation::*;
    if let Some(native) = &instr.native {
        return native.class;
    }
    match instr.op {
        Alu(machine::Alu::CheckDivision) => CostClass::Special,
        Alu(_) => CostClass::Logic,
        Nop | Control(_) | Traced(_) => CostClass::Control,
        _ if instr.is_folded => CostClass::Free,
        Copy if instr.registers().any(|reg| reg.class() == Class::Slot) => CostClass::Memory,
        Copy if instr.results[0].class() == Class::Predicate => CostClass::Compare,
        Copy | ToGeneric(_) | FrameAddress | BaseAddress(_) | Mark(_) | SetArgument(_) | GetArgument(_) => {
            CostClass::Copy
        }
        Compute(op) | SignedFma { fma: op, .. } => arithmetic_class(op, &instr.operands, table),
        // The chip does it as part of the access.
        SurfaceAddress(_) => CostClass::Free,
        ReadSpecial(_) | TextureQuery(_) => CostClass::SpecialRegister,
        Warp(WarpOp::Reduce(..)) => CostClass::WarpReduce,
        Warp(WarpOp::Shuffle(_) | WarpOp::MatchAny(_) | WarpOp::MatchAll(_)) | MatrixTranspose => CostClass::Shuffle,
        Warp(_) => CostClass::Vote,
        MatrixMultiply { multiply, .. } => CostClass::MatrixMultiply { passes: multiply.passes() },
        Load(_) | Store(_) | Atomic(..) | Prefetch(_) | AsyncCopy(_) | Mbarrier(..) | Texture(_) | MatrixLoad(_)
        | MatrixStore(_) | Malloc | Free => CostClass::Memory,
        Async(AsyncOp::RemoteStore { .. }) => CostClass::Memory,
        Async(_) => CostClass::Control,
        Alloca(_) => CostClass::IntAdd,
        StackSave | StackRestore => CostClass::Copy,
        Fence(_) | AsyncCommit | AsyncWait(_) | Barrier(_) | Sleep | Print | AssertFail => CostClass::Control,
        Call(_) | Jump | Switch | Return | Exit | Trap => CostClass::Control,
    }
}

/// For a memory instruction, the latency is the least: the memory hierarchy decides the real one.
pub fn cost_of(class: CostClass, table: &Operations) -> Cost {
    let single = |pipe, latency_cycles| Cost {
        pipe,
        latency_cycles,
        instructions: 1,
        passes: 1,
        branches: false,
        temporaries: 0,
        alternative_pipe: None,
    };
    match class {
        CostClass::Free => Cost { instructions: 0, ..single(Pipe::Control, 0) },
        CostClass::Control => single(Pipe::Control, 1),
        CostClass::Memory => single(Pipe::LoadStore, 1),
        CostClass::Uniform => single(Pipe::Control, table.copy.latency_cycles),
        CostClass::BankLoad => single(Pipe::Control, table.special_register.latency_cycles),
        CostClass::Copy => table.copy,
        CostClass::IntAdd => table.int_add,
        CostClass::Logic => table.logic,
        CostClass::Compare => table.compare,
        CostClass::Int64 => table.int64,
        CostClass::IntMultiply24 => table.int_multiply_24,
        CostClass::IntMultiply => table.int_multiply,
        CostClass::IntMultiplyWide => table.int_multiply_wide,
        CostClass::Int64Multiply => table.int64_multiply,
        CostClass::IntDivide => table.int_divide,
        CostClass::Int64Divide => table.int64_divide,
        CostClass::BitCount => table.bit_count,
        CostClass::Half => table.half,
        CostClass::Float => table.float,
        CostClass::FloatDivide => table.float_divide,
        CostClass::Special => table.special,
        CostClass::Double => table.double,
        CostClass::DoubleDivide => table.double_divide,
        CostClass::Convert => table.convert,
        CostClass::SpecialRegister => table.special_register,
        CostClass::Shuffle => table.shuffle,
        CostClass::Vote => table.vote,
        CostClass::SpecialSubnormal => table.special_subnormal.unwrap_or(table.special),
        // A multiplication first turns radians into turns.
        CostClass::Trigonometry => Cost {
            latency_cycles: table.special.latency_cycles + table.float.latency_cycles,
            instructions: table.special.instructions + table.float.instructions,
            ..table.special
        },
        CostClass::IntToFloat => table.int_to_float.unwrap_or(table.convert),
        CostClass::MatrixMultiply { passes } => Cost { passes, ..table.matrix_multiply },
        CostClass::Shift => table.shift.unwrap_or(table.logic),
        CostClass::ShiftLeftByConstant => table.shift.unwrap_or(table.int_add),
        CostClass::MinMax => table.min_max.unwrap_or(table.logic),
        CostClass::BitField => table.bit_field.unwrap_or(table.logic),
        CostClass::BitReverse => table.bit_reverse.unwrap_or(table.bit_count),
        CostClass::Widen => table.widen.unwrap_or(table.logic),
        CostClass::HalfToFloat => table.half_to_float.unwrap_or(table.half),
        CostClass::FloatToHalf => table.float_to_half.unwrap_or(table.convert),
        CostClass::DoubleConvert => table.double_convert.unwrap_or(table.convert),
        CostClass::WarpReduce => table.warp_reduce.unwrap_or(table.shuffle),
    }
}

fn arithmetic_class(op: Arithmetic, operands: &[Value], table: &Operations) -> CostClass {
    use Opcode::*;
    let is_approximate = matches!(op.rounding, Some(Rounding::Approximate | Rounding::FullRange));
    let compared = match op.opcode {
        Set { from, .. } => from,
        _ => op.ty,
    };
    match op.opcode {
        Cvt { from, to_integral } => match (from, op.ty) {
            (Type::F32, Type::F32) if !to_integral => CostClass::Float,
            (Type::F16 | Type::Bf16, Type::F32) => CostClass::HalfToFloat,
            (Type::F32, Type::F16 | Type::Bf16 | Type::F16x2 | Type::Bf16x2) => CostClass::FloatToHalf,
            (Type::U32 | Type::S32, Type::F32) if !matches!(op.rounding, Some(Rounding::Up | Rounding::Down)) => {
                CostClass::IntToFloat
            }
            (_, to) if (from.is_float() || to.is_float()) && from.bits().max(to.bits()) == 64 => {
                CostClass::DoubleConvert
            }
            (_, to) if from.is_float() || to.is_float() => CostClass::Convert,
            (_, to) if from.bits() < to.bits().min(32) => CostClass::Widen,
            _ => CostClass::Logic,
        },
        Setp { .. } | Set { .. } | Testp(_) if compared == Type::F64 => CostClass::Double,
        Setp { .. } | Set { .. } | Testp(_) if compared.bits() == 64 => CostClass::Int64,
        Setp { .. } | Set { .. } | Testp(_) => CostClass::Compare,
        _ if op.ty == Type::Pred => CostClass::Compare,
        Selp | Slct(_) | Copysign => CostClass::Logic,
        Sin | Cos => CostClass::Trigonometry,
        Tanh => CostClass::Special,
        Lg2 | Ex2 | Rsqrt | Div | Rcp | Sqrt if is_approximate && op.modifiers.ftz => CostClass::Special,
        Rsqrt if op.ty == Type::F64 => CostClass::DoubleDivide,
        Lg2 | Ex2 | Rsqrt | Div | Rcp | Sqrt if is_approximate => CostClass::SpecialSubnormal,
        Div | Rcp | Sqrt if op.ty == Type::F32 => CostClass::FloatDivide,
        Div | Rcp | Sqrt if op.ty == Type::F64 => CostClass::DoubleDivide,
        _ if op.ty == Type::F64 => CostClass::Double,
        Min | Max if op.ty == Type::F32 => CostClass::MinMax,
        _ if op.ty == Type::F32 => CostClass::Float,
        _ if op.ty.is_float() => CostClass::Half,
        _ => integer_class(op, operands, table),
    }
}

fn integer_class(op: Arithmetic, operands: &[Value], table: &Operations) -> CostClass {
    use Opcode::*;
    let is_long = op.ty.bits() == 64;
    let is_scaling = !is_long && operands.get(1).and_then(|factor| factor.constant()).is_some_and(u32::is_power_of_two);
    let cheaper = |a: CostClass, b: CostClass| {
        if cost_of(a, table).instructions <= cost_of(b, table).instructions { a } else { b }
    };
    match op.opcode {
        Div | Rem if is_long => CostClass::Int64Divide,
        Div | Rem => CostClass::IntDivide,
        Mul(_) | Mad(_) | MadCarry(..) if is_long => CostClass::Int64Multiply,
        Mul24(_) | Mad24(_) => CostClass::IntMultiply24,
        Mul(_) | Mad(_) if op.ty.bits() == 16 => CostClass::IntMultiply24,
        Mul(Product::Low) | Mad(Product::Low) if is_scaling => CostClass::IntAdd,
        Mul(Product::Wide) | Mad(Product::Wide) if is_scaling => cheaper(CostClass::IntMultiplyWide, CostClass::Int64),
        Mul(Product::Low) | Mad(Product::Low) | MadCarry(Product::Low, _) | Dp4a(_) | Dp2a(..) => {
            CostClass::IntMultiply
        }
        Mul(_) | Mad(_) | MadCarry(..) => CostClass::IntMultiplyWide,
        Brev => CostClass::BitReverse,
        Popc | Clz | Bfind { .. } | Fns => CostClass::BitCount,
        _ if is_long => CostClass::Int64,
        Add | Sub | Neg | AddCarry(_) | SubCarry(_) => CostClass::IntAdd,
        Shl if operands[1].constant().is_some() => CostClass::ShiftLeftByConstant,
        Shl | Shr | FunnelShift { .. } => CostClass::Shift,
        Min | Max => CostClass::MinMax,
        Bfe | Bfi | Sad => CostClass::BitField,
        _ => CostClass::Logic,
    }
}
