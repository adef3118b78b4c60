//! Replaces each division or remainder of words by the instructions that ptxas 13.0 gives it.
//!
//! They multiply by an estimate of the divisor's reciprocal, which leaves a quotient that is at most 2 too small. The
//! estimate depends on the divisor alone, so later passes share it, fold it, or move it out of a loop.

use crate::function::Function;
use crate::sequence::{Sequence, comparison, estimate, rounded};
use gpusim_ir::machine::{Class, Guard, Instr, Operation, Reg, Value};
use gpusim_ir::{Compare, Opcode, Product, Rounding, Type};

/// Added to a float's bits, it multiplies by 2^32 and takes off two units in the last place.
const SCALE_AND_LOWER: u32 = 0x0fff_fffe;

/// For a function in SSA form.
pub fn run(function: &mut Function) {
    for block in &mut function.blocks {
        for instr in std::mem::take(&mut block.instrs) {
            let Some((opcode @ (Opcode::Div | Opcode::Rem), ty @ (Type::U32 | Type::S32))) = instr.as_integer() else {
                block.instrs.push(instr);
                continue;
            };
            let (a, b) = (instr.operands[0], instr.operands[1]);
            let mut sequence =
                Sequence { instrs: &mut block.instrs, registers: &mut function.registers, position: instr.position };
            let divide = if ty.is_signed() { signed } else { unsigned };
            let answer = divide(&mut sequence, opcode, a, b);
            // Division by zero sets every bit.
            let is_defined = sequence.predicate(comparison(Compare::Ne, Type::U32), &[b, Value::ZERO]);
            let operands = [answer, Value::Constant(u32::MAX), is_defined.into()];
            block.instrs.push(instr.replaced(Operation::integer(Opcode::Selp, Type::B32), &instr.results, &operands));
        }
    }
}

fn signed(sequence: &mut Sequence, opcode: Opcode, a: Value, b: Value) -> Value {
    let [dividend, divisor] = [a, b].map(|word| sequence.word(Operation::integer(Opcode::Abs, Type::S32), &[word]));
    let magnitude = unsigned(sequence, opcode, dividend, divisor);
    let sign = match opcode {
        Opcode::Div => sequence.word(Operation::integer(Opcode::Xor, Type::B32), &[a, b]),
        _ => a,
    };
    let is_negative = sequence.predicate(comparison(Compare::Lt, Type::S32), &[sign, Value::ZERO]);
    changed_if(sequence, is_negative, Opcode::Neg, &[magnitude])
}

fn unsigned(sequence: &mut Sequence, opcode: Opcode, a: Value, b: Value) -> Value {
    use Opcode::{Add, Cvt, Mad, Mul, Neg, Rcp};
    let integer = |opcode| Operation::integer(opcode, Type::U32);
    let to_float = rounded(Cvt { from: Type::U32, to_integral: false }, Type::F32, Rounding::Up);
    let to_integer = rounded(Cvt { from: Type::F32, to_integral: true }, Type::U32, Rounding::Zero);
    let divisor = sequence.word(Operation::Compute(to_float), &[b]);
    let reciprocal = sequence.word(estimate(Rcp, Type::F32), &[divisor]);
    let scaled = sequence.word(integer(Add), &[reciprocal, Value::Constant(SCALE_AND_LOWER)]);
    let rough = sequence.word(Operation::Compute(to_integer), &[scaled]);
    let negated = sequence.word(Operation::integer(Neg, Type::S32), &[b]);
    let error = sequence.word(integer(Mul(Product::Low)), &[negated, rough]);
    let inverse = sequence.word(integer(Mad(Product::High)), &[rough, error, rough]);

    let mut quotient = sequence.word(integer(Mul(Product::High)), &[inverse, a]);
    let mut remainder = sequence.word(integer(Mad(Product::Low)), &[quotient, negated, a]);
    for is_last in [false, true] {
        let is_short = sequence.predicate(comparison(Compare::Ge, Type::U32), &[remainder, b]);
        if opcode == Opcode::Rem || !is_last {
            remainder = changed_if(sequence, is_short, Opcode::Sub, &[remainder, b]);
        }
        if opcode == Opcode::Div {
            quotient = changed_if(sequence, is_short, Add, &[quotient, Value::Constant(1)]);
        }
    }
    if opcode == Opcode::Div { quotient } else { remainder }
}

/// The operation's result where the predicate holds, and its first operand elsewhere.
fn changed_if(sequence: &mut Sequence, predicate: Reg, opcode: Opcode, operands: &[Value]) -> Value {
    let phi = sequence.registers.fresh(Class::General);
    sequence.instrs.push(Instr::copy(phi, operands[0], sequence.position));
    let guard = Guard { predicate, negated: false, preserves: true };
    sequence.write(Operation::integer(opcode, Type::S32), &[phi], operands).guard = Some(guard);
    sequence.word(Operation::Copy, &[phi.into()])
}
