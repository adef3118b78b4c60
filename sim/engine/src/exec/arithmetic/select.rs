//! Which vector loop, if any, computes an instruction.

use crate::exec::registers::DecodedOperand;
use gpusim_ir::machine::{Alu, FirstStep};
use gpusim_ir::{Arithmetic, Compare, Modifiers, Opcode, PermuteMode, Product, Rounding, Type};

/// The outcomes of a comparison, as bits, so that a set of them is a condition.
pub const LESS: u32 = 1;
pub const EQUAL: u32 = 2;
pub const GREATER: u32 = 4;
pub const UNORDERED: u32 = 8;

/// The fixed parts of one of the chip's sums with carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sum {
    pub shift: u8,
    pub increment: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorLoop {
    Copy,
    CopyPair,
    Lookup(u8),
    Permute,
    /// Of a whole warp, by a row of source lanes and a row of those in range.
    Shuffle,
    Add3(Sum),
    MadCarrying(Sum),
    ShiftAdd(Sum),
    ShiftAddHigh(Sum),
    ShiftAddSign(Sum),
    /// The word of an unsigned pair that the other's bits are shifted into, with the limit of the shift.
    ShiftPairLeft(u8),
    ShiftPairRight(u8),
    /// The least or the greatest of a sum and a third operand, or of all three.
    AddMinS,
    AddMaxS,
    AddMinU,
    AddMaxU,
    Min3S,
    Max3S,
    Add,
    Sub,
    Neg,
    Mul,
    Mad,
    MulHighU,
    MulHighS,
    MulWideU,
    MulWideS,
    MulWideU16,
    MadWideU,
    MadWideS,
    DivU,
    RemU,
    DivS,
    RemS,
    Abs,
    FunnelLeft,
    FunnelRight,
    ExtractU,
    MinU,
    MinS,
    MaxU,
    MaxS,
    And,
    Or,
    Xor,
    Not,
    Shl,
    ShrU,
    ShrS,
    Popc,
    Clz,
    Brev,
    Select,
    Add64,
    Sub64,
    Mul64,
    Mad64,
    Shl64,
    ShrU64,
    ShrS64,
    AndPredicate,
    OrPredicate,
    XorPredicate,
    NotPredicate,
    CompareU(u8),
    CompareS(u8),
    CompareU64(u8),
    CompareS64(u8),
    CompareF32(u8),
    CompareF64(u8),
    AddF32,
    SubF32,
    MulF32,
    FmaF32,
    SignedFmaF32,
    FmaDownF32,
    DivF32,
    RcpF32,
    SqrtF32,
    RsqrtF32,
    Ex2F32,
    NegF32,
    AbsF32,
    MinF32,
    MaxF32,
    SaturateF32,
    TruncateF32,
    AddF64,
    SubF64,
    MulF64,
    FmaF64,
    DivF64,
    NegF64,
    AbsF64,
    AddHalves,
    SubHalves,
    MulHalves,
    FmaHalves,
    F32FromU16,
    F32FromU,
    F32FromS,
    F32UpFromU,
    F32UpFromS,
    F32FromHalf,
    NearestF32,
    FloorF32,
    UFromF32,
    SFromF32,
    F64FromS,
    F64FromF32,
    F32FromF64,
}

pub fn kernel_for(op: &Arithmetic) -> Option<VectorLoop> {
    let modifiers = Modifiers { ftz: false, ..op.modifiers };
    match op.opcode {
        Opcode::Cvt { from: Type::F32, to_integral: false } if op.ty == Type::F32 && modifiers.saturate => {
            Some(VectorLoop::SaturateF32)
        }
        _ if modifiers != Modifiers::default() || op.modifiers.ftz && op.ty == Type::F16x2 => None,
        Opcode::Cvt { from, to_integral } => conversion(op, from, to_integral),
        Opcode::Setp { compare, paired: false, .. } => comparison(op.ty, compare),
        Opcode::Selp if op.ty.bits() == 32 => Some(VectorLoop::Select),
        _ if op.ty.is_float() => float(op),
        _ => integer(op.opcode, op.ty),
    }
}

/// For the chip's own arithmetic on three rows, where all else that it reads and writes are predicates.
pub fn alu_kernel_for(op: Alu, results: &[DecodedOperand], operands: &[DecodedOperand]) -> Option<VectorLoop> {
    let has_rows = |places: &[DecodedOperand], rows: usize| {
        places.len() >= rows && places.iter().enumerate().all(|(word, place)| place.is_predicate() == (word >= rows))
    };
    let kernel = match op {
        Alu::Add3 { increment } => VectorLoop::Add3(Sum { shift: 0, increment }),
        Alu::MultiplyAdd { part: Product::Low, increment, .. } => VectorLoop::MadCarrying(Sum { shift: 0, increment }),
        Alu::ShiftAdd { shift: shift @ 0..32, is_high, extends_sign, inverts: false, increment } => {
            let sum = Sum { shift, increment };
            match (is_high, extends_sign) {
                (false, _) => VectorLoop::ShiftAdd(sum),
                (true, false) => VectorLoop::ShiftAddHigh(sum),
                (true, true) => VectorLoop::ShiftAddSign(sum),
            }
        }
        Alu::Funnel { ty, left, is_high, wraps: false } if left == is_high && (left || !ty.is_signed()) => {
            (if left { VectorLoop::ShiftPairLeft } else { VectorLoop::ShiftPairRight })(ty.bits() as u8)
        }
        Alu::MinMax { minimum, first } if minimum == Arithmetic::new(Opcode::Min, minimum.ty) => {
            match (first, minimum.ty, *operands.get(3)?) {
                (FirstStep::Add, Type::S32, DecodedOperand::TRUE) => VectorLoop::AddMinS,
                (FirstStep::Add, Type::S32, DecodedOperand::FALSE) => VectorLoop::AddMaxS,
                (FirstStep::Add, Type::U32, DecodedOperand::TRUE) => VectorLoop::AddMinU,
                (FirstStep::Add, Type::U32, DecodedOperand::FALSE) => VectorLoop::AddMaxU,
                (FirstStep::MinMax, Type::S32, DecodedOperand::TRUE) => VectorLoop::Min3S,
                (FirstStep::MinMax, Type::S32, DecodedOperand::FALSE) => VectorLoop::Max3S,
                _ => return None,
            }
        }
        _ => return None,
    };
    (has_rows(results, 1) && has_rows(operands, 3)).then_some(kernel)
}

fn integer(opcode: Opcode, ty: Type) -> Option<VectorLoop> {
    use Opcode::*;
    use Product::{High, Low, Wide};
    use VectorLoop as K;
    let by_sign = |unsigned, signed| if ty.is_signed() { signed } else { unsigned };
    Some(match ty {
        Type::B32 | Type::U32 | Type::S32 => match opcode {
            Add => K::Add,
            Sub => K::Sub,
            Neg => K::Neg,
            Mul(Low) => K::Mul,
            Mad(Low) => K::Mad,
            Mul(High) => by_sign(K::MulHighU, K::MulHighS),
            Mul(Wide) => by_sign(K::MulWideU, K::MulWideS),
            Mad(Wide) => by_sign(K::MadWideU, K::MadWideS),
            Div => by_sign(K::DivU, K::DivS),
            Rem => by_sign(K::RemU, K::RemS),
            Abs if ty.is_signed() => K::Abs,
            FunnelShift { left: true, clamps: false } => K::FunnelLeft,
            FunnelShift { left: false, clamps: false } => K::FunnelRight,
            Bfe if !ty.is_signed() => K::ExtractU,
            Min => by_sign(K::MinU, K::MinS),
            Max => by_sign(K::MaxU, K::MaxS),
            And => K::And,
            Or => K::Or,
            Xor => K::Xor,
            Not => K::Not,
            Lop3(table) => K::Lookup(table),
            Prmt(PermuteMode::Index) => K::Permute,
            Shl => K::Shl,
            Shr => by_sign(K::ShrU, K::ShrS),
            Popc => K::Popc,
            Clz => K::Clz,
            Brev => K::Brev,
            _ => return None,
        },
        Type::B64 | Type::U64 | Type::S64 => match opcode {
            Add => K::Add64,
            Sub => K::Sub64,
            Mul(Low) => K::Mul64,
            Mad(Low) => K::Mad64,
            Shl => K::Shl64,
            Shr => by_sign(K::ShrU64, K::ShrS64),
            _ => return None,
        },
        Type::U16 if opcode == Mul(Wide) => K::MulWideU16,
        Type::Pred => match opcode {
            And => K::AndPredicate,
            Or => K::OrPredicate,
            Xor => K::XorPredicate,
            Not => K::NotPredicate,
            _ => return None,
        },
        _ => return None,
    })
}

fn float(op: &Arithmetic) -> Option<VectorLoop> {
    use Opcode::*;
    use Rounding::{Approximate, Down, Nearest};
    use VectorLoop as K;
    Some(match (op.ty, op.opcode, op.rounding.unwrap_or(Nearest)) {
        (Type::F32, Add, Nearest) => K::AddF32,
        (Type::F32, Sub, Nearest) => K::SubF32,
        (Type::F32, Mul(_), Nearest) => K::MulF32,
        (Type::F32, Fma, Nearest) => K::FmaF32,
        (Type::F32, Fma, Down) => K::FmaDownF32,
        (Type::F32, Div, Nearest) => K::DivF32,
        (Type::F32, Rcp, Nearest | Approximate) => K::RcpF32,
        (Type::F32, Sqrt, Nearest | Approximate) => K::SqrtF32,
        (Type::F32, Rsqrt, Approximate) => K::RsqrtF32,
        (Type::F32, Ex2, Approximate) => K::Ex2F32,
        (Type::F32, Neg, _) => K::NegF32,
        (Type::F32, Abs, _) => K::AbsF32,
        (Type::F32, Min, _) => K::MinF32,
        (Type::F32, Max, _) => K::MaxF32,
        (Type::F16x2, Add, Nearest) => K::AddHalves,
        (Type::F16x2, Sub, Nearest) => K::SubHalves,
        (Type::F16x2, Mul(_), Nearest) => K::MulHalves,
        (Type::F16x2, Fma, Nearest) => K::FmaHalves,
        (Type::F64, Add, Nearest) => K::AddF64,
        (Type::F64, Sub, Nearest) => K::SubF64,
        (Type::F64, Mul(_), Nearest) => K::MulF64,
        (Type::F64, Fma, Nearest) => K::FmaF64,
        (Type::F64, Div, Nearest) => K::DivF64,
        (Type::F64, Neg, _) => K::NegF64,
        (Type::F64, Abs, _) => K::AbsF64,
        _ => return None,
    })
}

fn conversion(op: &Arithmetic, from: Type, to_integral: bool) -> Option<VectorLoop> {
    use Rounding::{Down, Nearest, Up, Zero};
    Some(match (op.ty, from, op.rounding, to_integral) {
        (Type::F32, Type::U16, Some(Nearest), false) => VectorLoop::F32FromU16,
        (Type::F32, Type::U32, Some(Nearest), false) => VectorLoop::F32FromU,
        (Type::F32, Type::S32, Some(Nearest), false) => VectorLoop::F32FromS,
        (Type::F32, Type::U32, Some(Up), false) => VectorLoop::F32UpFromU,
        (Type::F32, Type::S32, Some(Up), false) => VectorLoop::F32UpFromS,
        (Type::F32, Type::F16, None, false) => VectorLoop::F32FromHalf,
        (Type::F32, Type::F32, Some(Nearest), true) => VectorLoop::NearestF32,
        (Type::F32, Type::F32, Some(Down), true) => VectorLoop::FloorF32,
        (Type::F64, Type::S32, _, false) => VectorLoop::F64FromS,
        (Type::U32, Type::F32, Some(Zero), _) => VectorLoop::UFromF32,
        (Type::S32, Type::F32, Some(Zero), _) => VectorLoop::SFromF32,
        (Type::F32, Type::F32, Some(Zero), true) => VectorLoop::TruncateF32,
        (Type::F64, Type::F32, None, false) if !op.modifiers.ftz => VectorLoop::F64FromF32,
        (Type::F32, Type::F64, Some(Nearest), false) if !op.modifiers.ftz => VectorLoop::F32FromF64,
        _ => return None,
    })
}

fn comparison(ty: Type, compare: Compare) -> Option<VectorLoop> {
    use Compare::*;
    let ordered = match compare {
        Eq | Equ => EQUAL,
        Ne | Neu => LESS | GREATER,
        Lt | Ltu => LESS,
        Le | Leu => LESS | EQUAL,
        Gt | Gtu => GREATER,
        Ge | Geu => GREATER | EQUAL,
        Num => LESS | EQUAL | GREATER,
        Nan => 0,
    };
    let unordered = if matches!(compare, Equ | Neu | Ltu | Leu | Gtu | Geu | Nan) { UNORDERED } else { 0 };
    let kernel = match ty {
        Type::B32 | Type::U32 => VectorLoop::CompareU,
        Type::S32 => VectorLoop::CompareS,
        Type::B64 | Type::U64 => VectorLoop::CompareU64,
        Type::S64 => VectorLoop::CompareS64,
        Type::F32 => VectorLoop::CompareF32,
        Type::F64 => VectorLoop::CompareF64,
        _ => return None,
    };
    Some(kernel((ordered | unordered) as u8))
}
