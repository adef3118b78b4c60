//! Adds a constant to an address last, where it was added to a term of the address. It can then become the access's
//! offset, and the copies of an unrolled loop share one address.

use crate::analysis::graph::Graph;
use crate::function::{Function, RegMap};
use gpusim_ir::machine::{Instr, Operands, Operation, Reg, Results, Value};
use gpusim_ir::{Opcode, Product, Type};

/// A value of one word or two, as another plus a constant.
#[derive(Clone)]
struct Addition {
    results: Results,
    base: Operands,
    addend: u64,
}

/// For a function in SSA form.
pub fn run(function: &mut Function) {
    let (definitions, order) = (function.definition_counts(), Graph::of(function).order);
    let is_for_addresses = only_in_addresses(function, &order);
    // By low word.
    let mut sums = function.per_register(None::<Addition>);
    for id in order {
        let block = &mut function.blocks[id];
        for mut instr in std::mem::take(&mut block.instrs) {
            if instr.guard.is_none() && instr.registers().all(|reg| definitions[reg] == 1) {
                let mut sum = constant_addition(&instr, &sums);
                if sum.is_none()
                    && instr.results.first().is_some_and(|&reg| is_for_addresses[reg])
                    && let Some((operands, addend)) = without_constants(&instr, &sums)
                {
                    let own: Results = instr.results.iter().map(|&reg| function.registers.like(reg)).collect();
                    block.instrs.push(instr.replaced(instr.op, &own, &operands));
                    let base: Operands = own.iter().map(|&reg| reg.into()).collect();
                    let add = Operation::integer(Opcode::Add, if own.len() == 2 { Type::U64 } else { Type::U32 });
                    instr = instr.replaced(add, &instr.results, &[&base, &Value::pair(addend)[..own.len()]].concat());
                    sum = Some(Addition { results: instr.results.clone(), base, addend });
                }
                if let Some(sum) = sum {
                    sums[instr.results[0]] = Some(sum);
                }
            }
            block.instrs.push(instr);
        }
    }
}

fn addition_in<'a>(words: &[Value], sums: &'a RegMap<Option<Addition>>) -> Option<&'a Addition> {
    let is_whole = |sum: &&Addition| sum.results.iter().map(|&reg| Value::Reg(reg)).eq(words.iter().copied());
    sums[words.first()?.reg()?].as_ref().filter(is_whole)
}

fn constant_addition(instr: &Instr, sums: &RegMap<Option<Addition>>) -> Option<Addition> {
    let (Opcode::Add, ty) = instr.as_integer().filter(|(_, ty)| ty.bits() >= 32)? else { return None };
    let (base, addend) = instr.operands.split_at(ty.words());
    let (results, addend) = (instr.results.clone(), Value::join(addend)?);
    Some(match addition_in(base, sums) {
        Some(earlier) => Addition { results, base: earlier.base.clone(), addend: earlier.addend.wrapping_add(addend) },
        None => Addition { results, base: base.into(), addend },
    })
}

/// The operands of which the result is a sum, each as its words and with its factor.
fn terms(instr: &Instr) -> impl Iterator<Item = (std::ops::Range<usize>, u64)> + use<> {
    let factor = instr.operands.get(1).and_then(|factor| factor.constant());
    let terms = match instr.as_integer().map(|(opcode, ty)| (opcode, ty.bits())) {
        Some((Opcode::Add, 64)) => [Some((0..2, 1)), Some((2..4, 1))],
        Some((Opcode::Mad(Product::Wide), 32)) => [Some((2..4, 1)), None],
        Some((Opcode::Shl, 64)) => {
            [instr.operands[2].constant().filter(|&count| count < 64).map(|count| (0..2, 1 << count)), None]
        }

        Some((Opcode::Add, 32)) => [Some((0..1, 1)), Some((1..2, 1))],
        Some((Opcode::Mad(Product::Low), 32)) => [factor.map(|factor| (0..1, factor.into())), Some((2..3, 1))],
        Some((Opcode::Mul(Product::Low), 32)) => [factor.map(|factor| (0..1, factor.into())), None],
        Some((Opcode::Shl, 32)) => [factor.filter(|&count| count < 32).map(|count| (0..1, 1 << count)), None],
        _ => [None, None],
    };
    terms.into_iter().flatten()
}

/// The operands less the constants that were added to them, and what those added to the result.
fn without_constants(instr: &Instr, sums: &RegMap<Option<Addition>>) -> Option<(Operands, u64)> {
    let (mut operands, mut addend) = (instr.operands.clone(), None::<u64>);
    for (words, factor) in terms(instr) {
        if let Some(sum) = addition_in(&instr.operands[words.clone()], sums) {
            operands[words].copy_from_slice(&sum.base);
            addend = Some(addend.unwrap_or(0).wrapping_add(sum.addend.wrapping_mul(factor)));
        }
    }
    Some((operands, addend?))
}

/// By register: all that reads it is an access's address, or a term of one.
fn only_in_addresses(function: &Function, order: &[usize]) -> RegMap<bool> {
    let (uses, mut in_addresses) = (function.use_counts(), function.per_register(0));
    let mut is_for_addresses = function.per_register(false);
    for instr in order.iter().rev().flat_map(|&id| function.blocks[id].instrs.iter().rev()) {
        instr.results.iter().for_each(|&reg| is_for_addresses[reg] = in_addresses[reg] == uses[reg]);
        let mut count =
            |word: usize| instr.operands[word].reg().into_iter().for_each(|reg: Reg| in_addresses[reg] += 1);
        if instr.op.has_address() {
            count(0);
        } else if instr.results.first().is_some_and(|&reg| is_for_addresses[reg]) {
            terms(instr).for_each(|(words, _)| count(words.start));
        }
    }
    is_for_addresses
}
