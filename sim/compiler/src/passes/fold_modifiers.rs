//! Has each instruction do to its operands what the chip does for free: negate a float, take its magnitude, read a word's
//! upper half, or invert bits and predicates. Passes that compute with operands know nothing of modifiers, so this comes
//! after them.

use crate::analysis::definitions::{Definitions, rewrite};
use crate::function::Function;
use gpusim_ir::machine::{Instr, Modifier, Operation, Value};
use gpusim_ir::{Arithmetic, Opcode, Rounding, Type};

/// For a function in SSA form.
pub fn run(function: &mut Function) {
    rewrite(function, |known, instr, _| {
        let (Operation::Compute(op) | Operation::SignedFma { fma: op, .. }) = instr.op else { return };
        let mut first = 0;
        for ty in op.operand_types() {
            let operand = &mut instr.operands[first..first + ty.words()];
            let modifier = match ty {
                Type::F32 | Type::F64 if takes_signs(op) => sign(known, operand, ty, op.modifiers.ftz),
                Type::F16 | Type::Bf16 => upper_half(known, &mut operand[0]),
                _ if takes_inverse(op, ty) => inverse(known, &mut operand[0]),
                _ => None,
            };
            instr.modifiers.extend(modifier.map(|modifier| (first as u8, modifier)));
            first += ty.words();
        }
    });
}

/// These give the same for a NaN whether or not a negation has passed it on.
fn takes_signs(op: Arithmetic) -> bool {
    use Opcode::*;
    match op.opcode {
        Add | Sub | Mul(_) | Fma | TruncatedMad | Min | Max | Setp { .. } | Set { .. } => true,
        Cvt { from, .. } => !op.ty.is_float() || (from, op.ty) == (Type::F32, Type::F32) && op.modifiers.saturate,
        Div | Rcp | Sqrt | Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh => {
            op.ty == Type::F32 && matches!(op.rounding, Some(Rounding::Approximate | Rounding::FullRange))
        }
        _ => false,
    }
}

fn takes_inverse(op: Arithmetic, operand: Type) -> bool {
    match op.opcode {
        Opcode::And | Opcode::Or | Opcode::Xor => matches!(operand, Type::Pred | Type::B32),
        Opcode::Selp | Opcode::Setp { .. } => operand == Type::Pred,
        _ => false,
    }
}

/// Replaces the operand by what it is the negation or the magnitude of.
fn sign(known: &Definitions, operand: &mut [Value], ty: Type, flushes: bool) -> Option<Modifier> {
    let (mut clears, mut flips) = (false, false);
    // The chip has `-|a|`.
    for wanted in [Opcode::Neg, Opcode::Abs] {
        let is_wanted = |source: &Instr| matches!(source.op, Operation::Compute(op) if (op.opcode, op.ty) == (wanted, ty) && (flushes || !op.modifiers.ftz));
        if let Some(source) = known.of_kind(operand, is_wanted) {
            operand.copy_from_slice(&source.operands);
            *(if wanted == Opcode::Neg { &mut flips } else { &mut clears }) = true;
        }
    }
    (clears || flips).then_some(Modifier::Sign { ty, clears, flips })
}

fn inverse(known: &Definitions, operand: &mut Value) -> Option<Modifier> {
    let is_not = |source: &Instr| matches!(source.as_integer(), Some((Opcode::Not, Type::Pred | Type::B32)));
    *operand = known.of_kind(&[*operand], is_not)?.operands[0].reg()?.into();
    Some(Modifier::Not)
}

fn upper_half(known: &Definitions, operand: &mut Value) -> Option<Modifier> {
    let is_shift = |source: &Instr| {
        matches!(source.as_integer(), Some((Opcode::Shr, ty)) if ty.bits() == 32)
            && source.operands[1] == Value::Constant(16)
    };
    *operand = known.of_kind(&[*operand], is_shift)?.operands[0].reg()?.into();
    Some(Modifier::Half(1))
}
