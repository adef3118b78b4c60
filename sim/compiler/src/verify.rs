//! Checks what every pass relies on. Debug builds, and so all tests, run it after each pass.

use crate::analysis::dominators::Dominance;
use crate::analysis::graph::Graph;
use crate::analysis::liveness::Liveness;
use crate::function::{BlockId, Function};
use gpusim_ir::Type;
use gpusim_ir::machine::{Class, Instr, Operation, Reg};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Violation {
    #[error("b{0} does not have one terminator, at its end, with successors to match")]
    Terminator(BlockId),
    #[error("b{0} jumps to the entry, or to no block")]
    Target(BlockId),
    #[error("instruction {1} of b{0} has the wrong number or class of operands or results")]
    Shape(BlockId, usize),
    #[error("register {} may be read before it is written", .0.number())]
    Undefined(Reg),
    #[error("register {} has several definitions, but is not written and read as a phi variable is", .0.number())]
    Redefined(Reg),
    #[error("the definition of register {} does not dominate its use in b{}", .0.number(), .1)]
    NotDominated(Reg, BlockId),
}

/// Panics with the function's text, since a violation is a bug in the pass.
pub fn after(pass: &str, function: &Function) {
    if let Err(violation) = verify(function) {
        panic!("after {pass}, {violation}:\n{function}");
    }
}

pub fn verify(function: &Function) -> Result<(), Violation> {
    verify_blocks(function)?;
    if function.is_ssa { verify_ssa(function) } else { Ok(()) }
}

fn verify_blocks(function: &Function) -> Result<(), Violation> {
    for (id, block) in function.blocks.iter().enumerate() {
        let ends_well = block.instrs.split_last().is_some_and(|(last, body)| {
            successors_of(last).is_some_and(|counts| counts.contains(&block.successors.len()))
                && body.iter().all(|instr| successors_of(instr).is_none())
        });
        if !ends_well {
            return Err(Violation::Terminator(id));
        } else if block.successors.iter().any(|next| !(1..function.blocks.len()).contains(next)) {
            return Err(Violation::Target(id));
        } else if let Some(place) = block.instrs.iter().position(|instr| !is_well_formed(instr)) {
            return Err(Violation::Shape(id, place));
        }
    }
    Ok(())
}

/// How many successors a block that ends in this instruction has. `None` if it does not end one.
fn successors_of(instr: &Instr) -> Option<std::ops::RangeInclusive<usize>> {
    match (instr.op, instr.guard) {
        (Operation::Jump, None) => Some(1..=1),
        (Operation::Jump, Some(_)) => Some(2..=2),
        (Operation::Switch, _) => Some(0..=usize::MAX),
        (Operation::Return | Operation::Trap | Operation::AssertFail, _) | (Operation::Exit, None) => Some(0..=0),
        _ => None,
    }
}

fn is_well_formed(instr: &Instr) -> bool {
    let is_predicate = |reg: Reg| reg.class() == Class::Predicate;
    let words = |types: gpusim_ir::Types| types.into_iter().flat_map(|ty| std::iter::repeat_n(ty, ty.words()));
    let (operands, results) = (instr.operands.len(), instr.results.len());
    instr.guard.is_none_or(|guard| is_predicate(guard.predicate))
        && match instr.op {
            Operation::Copy => (operands, results) == (1, 1),
            // Further results are the temporaries of a sequence.
            Operation::Compute(op) | Operation::SignedFma { fma: op, .. } => {
                let read = words(op.operand_types()).zip(instr.operands.iter().map(|value| value.reg()));
                let written = words(op.result_types()).zip(instr.results.iter().copied().map(Some));
                operands == words(op.operand_types()).count()
                    && results >= words(op.result_types()).count()
                    && read
                        .chain(written)
                        .all(|(ty, reg)| reg.is_none_or(|reg| is_predicate(reg) == (ty == Type::Pred)))
            }
            Operation::Load(access) => (operands, results) == (2, access.ty.words() * usize::from(access.elements)),
            Operation::Store(access) => {
                (operands, results) == (2 + access.ty.words() * usize::from(access.elements), 0)
            }
            _ => true,
        }
}

fn verify_ssa(function: &Function) -> Result<(), Violation> {
    let graph = Graph::of(function);
    let dominance = Dominance::of(&graph);
    let counts = function.definition_counts();
    let (mut defined_in, mut is_read) = (function.per_register(None), function.per_register(false));
    // A block comes after those that dominate it, so a definition that has not been seen does not dominate.
    for &id in &graph.order {
        for instr in &function.blocks[id].instrs {
            for reg in instr.reads() {
                if counts[reg] > 1 {
                    if instr.as_register_copy().is_none() || std::mem::replace(&mut is_read[reg], true) {
                        return Err(Violation::Redefined(reg));
                    }
                } else if !defined_in[reg].is_some_and(|block| dominance.dominates(block, id)) {
                    return Err(Violation::NotDominated(reg, id));
                }
            }
            for &reg in &instr.results {
                defined_in[reg] = Some(id);
                if counts[reg] > 1 && instr.op != Operation::Copy && instr.guard.is_none() {
                    return Err(Violation::Redefined(reg));
                }
            }
        }
    }
    // A phi variable that is live on entry lacks a copy on some path.
    let liveness = Liveness::of(function, &graph);
    let undefined = liveness.live_in(0).iter().find(|&reg| is_read[reg]);
    undefined.map_or(Ok(()), |reg| Err(Violation::Undefined(reg)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::parse::parse;

    #[test]
    fn each_rule_is_enforced() {
        let r = |number| Reg::new(Class::General, number);
        let diamond = |left: &str, right: &str, join: &str| {
            format!("b0:; p0 = mov 1; @p0 jump b1, b2; b1:; {left}; jump b3; b2:; {right}; jump b3; b3:; {join}; exit")
        };
        for (text, expected) in [
            (diamond("r1 = mov 1", "r1 = mov 2", "r2 = mov r1"), Ok(())),
            (diamond("r1 = mov 1", "", "r2 = mov r1"), Err(Violation::NotDominated(r(1), 3))),
            (diamond("r1 = mov 1; r1 = mov 2", "", "r2 = mov r1"), Err(Violation::Undefined(r(1)))),
            (diamond("r1 = mov 1", "r1 = mov 2", "r2 = add.u32 r1, 1"), Err(Violation::Redefined(r(1)))),
            (diamond("r1 = mov 1", "r1 = add.u32 1, 1", "r2 = mov r1"), Err(Violation::Redefined(r(1)))),
            (diamond("r1 = mov 1", "r1 = mov 2", "r2 = mov r1; r3 = mov r1"), Err(Violation::Redefined(r(1)))),
            (diamond("r1 = add.u32 r1, 1", "", ""), Err(Violation::NotDominated(r(1), 1))),
            (diamond("r1 = add.u64 1, 2", "", ""), Err(Violation::Shape(1, 0))),
            (diamond("r1 = add.u32 p0, 2", "", ""), Err(Violation::Shape(1, 0))),
            (diamond("exit", "", ""), Err(Violation::Terminator(1))),
            ("b0:; jump b0".into(), Err(Violation::Target(0))),
        ] {
            assert_eq!(verify(&Function { is_ssa: true, ..parse(&text.replace(';', "\n")) }), expected, "{text}");
        }
    }
}
