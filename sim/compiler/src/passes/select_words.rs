//! Turns each access to a small local array at a run-time index into accesses to all of its words, with a comparison
//! and a select for each. The array can then be kept in registers, as ptxas keeps it.
//!
//! The access itself stays, under a guard that only an index outside the array passes, so that an overrun faults or is
//! reported as it would be in memory.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::analysis::graph::Graph;
use crate::function::{Function, RegisterSupply};
use gpusim_ir::machine::{Class, Guard, Instr, Operation, Reg, Value};
use gpusim_ir::{Access, Combine, Compare, Opcode, Order, Space, Type};

// As ptxas 13.0 decides, measured on arrays of 2 to 128 floats with 1 to 8 indexed accesses.
const MAX_ACCESSES: usize = 4;
/// An array of this many words may have as many accesses, and they may be in loops.
const SMALL_WORDS: usize = 8;

/// The function with its indexed accesses replaced. `None` if it has none, or if any is not worth replacing.
pub fn expanded(function: &Function, max_words: u32) -> Option<Function> {
    let mut counts: FxHashMap<Range<u32>, usize> = FxHashMap::default();
    for (block, weight) in function.blocks.iter().zip(Graph::of(function).weights()) {
        for instr in block.instrs.iter().filter(|instr| is_indexed(instr)) {
            let bounds = bounds_of(instr).filter(|bounds| bounds.len() <= 4 * max_words as usize)?;
            let is_small = bounds.len() <= 4 * SMALL_WORDS;
            let count = counts.entry(bounds).or_default();
            *count += 1;
            if *count > if is_small { SMALL_WORDS } else { MAX_ACCESSES } || (weight > 1.0 && !is_small) {
                return None;
            }
        }
    }
    let mut expanded = (!counts.is_empty()).then(|| function.clone())?;
    for block in &mut expanded.blocks {
        for instr in std::mem::take(&mut block.instrs) {
            match bounds_of(&instr).filter(|_| is_indexed(&instr)) {
                Some(bounds) => expand(instr, bounds, &mut expanded.registers, &mut block.instrs),
                None => block.instrs.push(instr),
            }
        }
    }
    Some(expanded)
}

pub fn is_indexed(instr: &Instr) -> bool {
    matches!(instr.op, Operation::Load(access) | Operation::Store(access) if access.space == Space::Local)
        && instr.operands[0].constant().is_none()
}

/// The addresses of the array, if the access is of one plain word.
fn bounds_of(instr: &Instr) -> Option<Range<u32>> {
    let (Operation::Load(access) | Operation::Store(access)) = instr.op else { return None };
    let is_plain = access.bytes() == 4 && access.elements == 1 && access.order == Order::Weak && instr.guard.is_none();
    instr.fixed_bounds().filter(|bounds| is_plain && !bounds.is_empty() && (bounds.start | bounds.end) % 4 == 0)
}

fn expand(mut instr: Instr, bounds: Range<u32>, registers: &mut RegisterSupply, out: &mut Vec<Instr>) {
    let (Operation::Load(access) | Operation::Store(access)) = instr.op else { return };
    let mut emit = |class, opcode, operands: &[Value], out: &mut Vec<Instr>| {
        let result = registers.fresh(class);
        out.push(Instr::new(Operation::integer(opcode, Type::U32), &[result], operands, instr.position));
        Value::Reg(result)
    };
    let test = |compare, combine| Opcode::Setp { compare, combine, paired: false };
    let start = Value::Constant((access.offset as u32).wrapping_sub(bounds.start));
    let offset = emit(Class::General, Opcode::Add, &[instr.operands[0], start], out);
    let low_bits = emit(Class::General, Opcode::And, &[offset, Value::Constant(3)], out);
    let is_misaligned = emit(Class::Predicate, test(Compare::Ne, None), &[low_bits, Value::ZERO], out);
    let operands = [offset, Value::Constant(bounds.len() as u32), is_misaligned];
    let is_stray = emit(Class::Predicate, test(Compare::Ge, Some(Combine::Or)), &operands, out);

    let mut chosen = None;
    for address in bounds.clone().step_by(4) {
        let access = Access { offset: 0, ..access };
        let at_word = |op, results: &[Reg], stored: &[Value]| Instr {
            object: instr.object,
            ..instr.replaced(op, results, &[&[Value::Constant(address), Value::ZERO], stored].concat())
        };
        let (word, is_this) = (registers.fresh(Class::General), registers.fresh(Class::Predicate));
        out.push(at_word(Operation::Load(access), &[word], &[]));
        let choices = match (instr.operands.get(2), chosen) {
            (Some(&stored), _) => [stored, word.into()],
            (None, Some(earlier)) => [word.into(), earlier],
            (None, None) => {
                chosen = Some(word.into());
                continue;
            }
        };
        let selected = registers.fresh(Class::General);
        let compute = |opcode, result, operands: &[Value]| {
            Instr::new(Operation::integer(opcode, Type::B32), &[result], operands, instr.position)
        };
        out.push(compute(test(Compare::Eq, None), is_this, &[offset, Value::Constant(address - bounds.start)]));
        out.push(compute(Opcode::Selp, selected, &[choices[0], choices[1], is_this.into()]));
        out.extend(instr.results.is_empty().then(|| at_word(Operation::Store(access), &[], &[selected.into()])));
        chosen = Some(selected.into());
    }
    out.extend(instr.results.iter().zip(chosen).map(|(&result, word)| Instr::copy(result, word, instr.position)));
    instr.guard = is_stray.reg().map(|predicate| Guard { predicate, negated: false, preserves: true });
    out.push(instr);
}
