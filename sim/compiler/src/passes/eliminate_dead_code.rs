//! Removes what no output depends on, and narrows 64-bit arithmetic whose high word is unused.
//!
//! Narrowing is what makes shared and local addresses 32 bits wide.

use smallvec::SmallVec;

use crate::analysis::lists::Lists;
use crate::function::{Function, RegMap};
use gpusim_ir::machine::{Effect, Instr, Operation, Reg};
use gpusim_ir::{Opcode, Order, Product, Type, WarpOp};

pub fn run(function: &mut Function) {
    let needed = needed_registers(function);
    for block in &mut function.blocks {
        block.instrs.retain_mut(|instr| {
            if !instr.results.iter().any(|&reg| needed[reg]) && !must_stay(instr) {
                return false;
            }
            if matches!(instr.results[..], [_, high] if !needed[high])
                && let Some(narrow) = low_word_only(instr)
            {
                *instr = narrow;
            }
            drop_unused_results(instr, &needed);
            true
        });
    }
}

fn must_stay(instr: &Instr) -> bool {
    !matches!(instr.op.effect(), Effect::None | Effect::Reads(_)) && !matches!(instr.op, Operation::GetArgument(_))
}

fn needed_registers(function: &Function) -> RegMap<bool> {
    let mut definitions = Vec::with_capacity(function.len());
    let mut pending: Vec<Reg> = Vec::new();
    for instr in function.instrs() {
        instr.results.iter().for_each(|&reg| definitions.push((reg.number(), instr)));
        if must_stay(instr) {
            pending.extend(instr.reads());
        }
    }
    let definitions = Lists::grouped(function.registers.len(), &definitions);
    let mut needed = function.per_register(false);
    while let Some(reg) = pending.pop() {
        if std::mem::replace(&mut needed[reg], true) {
            continue;
        }
        for instr in &definitions[reg.number()] {
            let mut need = |reg: Reg| pending.extend((!needed[reg]).then_some(reg));
            if matches!(instr.results[..], [low, _] if low == reg)
                && let Some(narrow) = low_word_only(instr)
            {
                narrow.reads().for_each(&mut need);
            } else {
                instr.reads().for_each(&mut need);
            }
        }
    }
    needed
}

/// The 32-bit instruction that computes the low word of a 64-bit one.
fn low_word_only(instr: &Instr) -> Option<Instr> {
    use Opcode::*;
    let (opcode, ty) = instr.as_integer().filter(|_| instr.results.len() == 2)?;
    let (opcode, places): (_, &[usize]) = match (opcode, ty.bits()) {
        (Add | Sub | Mul(Product::Low), 64) => (opcode, &[0, 2]),
        (Shl, 64) => (Shl, &[0, 2]),
        (Mad(Product::Low), 64) => (opcode, &[0, 2, 4]),
        (Mul(Product::Wide), 32) => (Mul(Product::Low), &[0, 1]),
        (Mad(Product::Wide), 32) => (Mad(Product::Low), &[0, 1, 2]),
        _ => return None,
    };
    let operands: SmallVec<[_; 3]> = places.iter().map(|&place| instr.operands[place]).collect();
    let ty = if opcode == Shl { Type::B32 } else { Type::U32 };
    Some(instr.replaced(Operation::integer(opcode, ty), &instr.results[..1], &operands))
}

/// An unused result would still make later instructions wait for its register.
fn drop_unused_results(instr: &mut Instr, needed: &RegMap<bool>) {
    let used = instr.results.iter().rposition(|&reg| needed[reg]).map_or(0, |last| last + 1);
    match instr.op {
        Operation::Warp(WarpOp::Shuffle(_)) | Operation::Texture(_) => instr.results.truncate(used),
        Operation::Atomic(access, _) if used == 0 && matches!(access.order, Order::Relaxed | Order::Release) => {
            instr.results.clear()
        }
        _ => {}
    }
}
