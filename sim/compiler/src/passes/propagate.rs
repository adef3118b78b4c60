//! Copy and constant propagation, with the folding that it makes possible.

use crate::analysis::definitions::{Definitions, rewrite};
use crate::function::Function;
use gpusim_ir::machine::{Instr, Operands, Operation, Value};
use gpusim_ir::semantics::evaluate;
use gpusim_ir::{Arithmetic, Opcode, Product, Space, Type};

pub fn run(function: &mut Function, parameter_bytes: u64) {
    rewrite(function, |known, instr, followers| {
        look_through_copies(known, instr);
        let words = match instr.op {
            Operation::Compute(op) => fold_constants(op, instr).or_else(|| apply_identity(instr)),
            Operation::Load(_) => parameter_words(instr, parameter_bytes),
            _ => None,
        };
        // One copy must not overwrite what a later one reads.
        let overlaps = |words: &Operands| {
            words[1..].contains(&instr.results[0].into())
                || instr.guard.is_some_and(|guard| guard.predicate == instr.results[0])
        };
        match words.filter(|words| !overlaps(words)) {
            Some(words) => become_copies(instr, words, followers),
            None => reduce_strength(known, instr, followers),
        }
    });
}

fn become_copies(instr: &mut Instr, words: Operands, followers: &mut Vec<Instr>) {
    let copy = |(&to, &from)| instr.replaced(Operation::Copy, &[to], &[from]);
    followers.extend(instr.results.iter().zip(&words).skip(1).map(copy));
    *instr = copy((&instr.results[0], &words[0]));
}

fn look_through_copies(known: &Definitions, instr: &mut Instr) {
    known.look_through_copies(instr);
    if let Some(guard) = &mut instr.guard
        && let Some(definition) = known.of(&[guard.predicate.into()])
        && let [Value::Reg(source)] = definition.operands[..]
    {
        let is_not = definition.as_integer() == Some((Opcode::Not, Type::Pred));
        if is_not || definition.op == Operation::Copy {
            guard.predicate = source;
            guard.negated ^= is_not;
        }
    }
}

fn fold_constants(op: Arithmetic, instr: &Instr) -> Option<Operands> {
    let mut words = &instr.operands[..];
    let mut operands = [0; 4];
    for (operand, ty) in operands.iter_mut().zip(op.operand_types()) {
        *operand = Value::join(words.split_off(..ty.words())?)?;
    }
    let results = evaluate(&op, operands).into_iter().zip(op.result_types());
    Some(results.flat_map(|(bits, ty)| Value::pair(bits).into_iter().take(ty.words())).collect())
}

/// Puts a constant operand second, and returns the result where that constant decides it.
fn apply_identity(instr: &mut Instr) -> Option<Operands> {
    use Opcode::*;
    let (opcode, ty) = instr.as_integer().filter(|(_, ty)| ty.bits() >= 32)?;
    let words = ty.words();
    if matches!(opcode, Add | Mul(_) | And | Or | Xor) && Value::join(&instr.operands[..words]).is_some() {
        instr.operands.rotate_left(words);
    }
    let (a, b) = instr.operands.split_at_checked(words)?;
    match (opcode, Value::join(b.get(..words).unwrap_or(b)).filter(|_| !b.is_empty())?) {
        (Add | Sub | Or | Xor | Shl | Shr, 0) | (Mul(Product::Low), 1) => Some(a.into()),
        (And, 0xffff_ffff) if words == 1 => Some(a.into()),
        (And | Mul(Product::Low), 0) => Some(b.into()),
        _ => None,
    }
}

fn parameter_words(instr: &Instr, parameter_bytes: u64) -> Option<Operands> {
    let Operation::Load(access) = instr.op else { return None };
    let start = instr.operands[0].constant()?.wrapping_add(access.offset as u32);
    let is_whole_words = access.space == Space::Param && access.ty.bytes() >= 4 && start % 4 == 0;
    let is_inside = u64::from(start) + u64::from(access.bytes()) <= parameter_bytes;
    (is_whole_words && is_inside).then(|| (start / 4..).take(instr.results.len()).map(Value::Parameter).collect())
}

fn reduce_strength(known: &Definitions, instr: &mut Instr, followers: &mut Vec<Instr>) {
    use Opcode::*;
    use Value::Constant;
    let with =
        |opcode, ty, results: &[_], operands: &[_]| instr.replaced(Operation::integer(opcode, ty), results, operands);
    let all = &instr.results[..];
    let reduced = match (instr.as_integer(), &instr.operands[..]) {
        (Some((Sub, ty)), &[a, Constant(b)]) if ty.bits() == 32 => {
            Some(with(Add, ty, all, &[a, Constant(b.wrapping_neg())]))
        }
        (Some((Add, ty)), operands) if ty.bits() >= 32 && Value::join(&operands[ty.words()..]).is_some() => {
            add_to_earlier_base(known, instr, ty)
        }
        (Some((Mad(product @ (Product::Low | Product::Wide)), ty)), &[Constant(a), Constant(b), ref addend @ ..])
            if ty.bits() == 32 =>
        {
            let [bits, _] = evaluate(&Arithmetic::new(Mul(product), ty), [a.into(), b.into(), 0, 0]);
            let ty = if product == Product::Wide { ty.widened() } else { ty };
            Some(with(Add, ty, all, &[addend, &Value::pair(bits)[..addend.len()]].concat()))
        }
        (Some((Shr, Type::U64 | Type::B64)), &[_, high, Constant(count @ 32..)]) => {
            followers.push(instr.replaced(Operation::Copy, &all[1..], &[Value::ZERO]));
            Some(with(Shr, Type::U32, &all[..1], &[high, Constant(count - 32)]))
        }
        (Some((opcode @ (Mul(Product::Low) | Mad(Product::Low)), ty)), &[a, above_a, b, above_b, ref addend @ ..])
            if ty.bits() == 64 =>
        {
            let is_extended = |&ty: &Type| is_extended(known, a, above_a, ty) && is_extended(known, b, above_b, ty);
            let opcode = if opcode == Mul(Product::Low) { Mul(Product::Wide) } else { Mad(Product::Wide) };
            [Type::U32, Type::S32]
                .into_iter()
                .find(is_extended)
                .map(|ty| with(opcode, ty, all, &[&[a, b], addend].concat()))
        }
        (Some((Bfi, Type::B64)), &[high, _, low, _, Constant(32), Constant(32)]) if high != all[0].into() => {
            followers.push(instr.replaced(Operation::Copy, &all[1..], &[high]));
            Some(instr.replaced(Operation::Copy, &all[..1], &[low]))
        }
        (Some((Shl, Type::B64)), &[low, high, Constant(count @ ..=30)]) => [Type::U32, Type::S32]
            .into_iter()
            .find(|&ty| is_extended(known, low, high, ty))
            .map(|ty| with(Mul(Product::Wide), ty, all, &[low, Constant(1 << count)])),
        _ => return,
    };
    if let Some(reduced) = reduced {
        *instr = reduced;
    }
}

/// Two constant steps in a block, as unrolling leaves them, become one.
fn add_to_earlier_base(known: &Definitions, instr: &Instr, ty: Type) -> Option<Instr> {
    let (base, step) = instr.operands.split_at(ty.words());
    let is_add =
        |earlier: &&Instr| matches!(earlier.as_integer(), Some((Opcode::Add, same)) if same.bits() == ty.bits());
    let (base, first_step) =
        known.of(base).filter(is_add).filter(|_| known.is_from_this_block(base[0]))?.operands.split_at(ty.words());
    let steps = Value::pair(Value::join(first_step)?.wrapping_add(Value::join(step)?));
    Some(instr.replaced(instr.op, &instr.results, &[base, &steps[..ty.words()]].concat()))
}

/// Whether the two words are the lower one, widened from this 32-bit type.
fn is_extended(known: &Definitions, low: Value, high: Value, ty: Type) -> bool {
    let is_sign = |shift: &Instr| {
        shift.as_integer() == Some((Opcode::Shr, Type::S32)) && shift.operands[..] == [low, Value::Constant(31)]
    };
    match (ty.is_signed(), low.constant()) {
        (false, _) => high == Value::ZERO,
        (true, Some(low)) => high == Value::Constant((low as i32 >> 31) as u32),
        (true, None) => known.of(&[high]).is_some_and(is_sign),
    }
}
