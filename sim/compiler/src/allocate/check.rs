//! Proves that an allocation keeps the data flow, sharing no analysis with the allocator.
//!
//! It follows which virtual registers' current values each physical one is known to hold, on every path,
//! and requires each instruction to read physical registers that hold the virtual ones it read before.

use std::collections::BTreeSet;

use crate::function::Function;
use gpusim_ir::machine::{Class, Instr, Operation, Origin, Reg};

/// (physical, virtual)
type Holdings = BTreeSet<(Reg, Reg)>;

/// How an allocated function differs from the one that it was made from.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Flaw {
    #[error("block {0} has gained {1:?}")]
    Gained(usize, Box<Instr>),
    #[error("block {0} has lost an instruction or an edge")]
    Lost(usize),
    #[error("spill code is not a plain copy: {0:?}")]
    OddSpill(Box<Instr>),
    #[error("{0:?} has become {1:?}")]
    Changed(Box<Instr>, Box<Instr>),
    #[error("line {line}: {place:?} may not hold {value:?}")]
    WrongValue { line: u32, place: Reg, value: Reg },
}

/// A call destroys every predicate, and the general registers below `scratch`.
pub fn check(before: &Function, after: &Function, scratch: usize) -> Result<(), Flaw> {
    let mut at_entry: Vec<Option<Holdings>> = vec![None; after.blocks.len()];
    at_entry[0] = Some(Holdings::new());
    let mut pending = BTreeSet::from([0]);
    // Knowledge only shrinks, so what fails on the way to the fixed point also fails there.
    while let Some(id) = pending.pop_first() {
        let mut holdings = at_entry[id].clone().unwrap_or_default();
        let mut originals = before.blocks[id].instrs.iter();
        for instr in &after.blocks[id].instrs {
            if instr.origin == Origin::Spill {
                follow_spill(instr, &mut holdings)?;
            } else {
                let original = originals.next().ok_or_else(|| Flaw::Gained(id, instr.clone().into()))?;
                follow(original, instr, scratch, &mut holdings)?;
            }
        }
        if originals.next().is_some() || before.blocks[id].successors != after.blocks[id].successors {
            return Err(Flaw::Lost(id));
        }
        for &next in &after.blocks[id].successors {
            let met = at_entry[next].as_ref().map_or_else(|| holdings.clone(), |known| known & &holdings);
            if at_entry[next].as_ref() != Some(&met) {
                at_entry[next] = Some(met);
                pending.insert(next);
            }
        }
    }
    Ok(())
}

fn follow_spill(instr: &Instr, holdings: &mut Holdings) -> Result<(), Flaw> {
    let (Operation::Copy, None, &[to], Some(from)) = (instr.op, instr.guard, &instr.results[..], instr.reads().next())
    else {
        return Err(Flaw::OddSpill(instr.clone().into()));
    };
    let moved: Vec<_> = holdings.iter().filter(|&&(place, _)| place == from).map(|&(_, value)| (to, value)).collect();
    holdings.retain(|&(place, _)| place != to);
    holdings.extend(moved);
    Ok(())
}

fn follow(original: &Instr, allocated: &Instr, scratch: usize, holdings: &mut Holdings) -> Result<(), Flaw> {
    let without_registers = |instr: &Instr| {
        let mut instr = instr.clone();
        instr.rename(|reg| Reg::new(reg.class(), 0));
        instr
    };
    if without_registers(original) != without_registers(allocated) {
        return Err(Flaw::Changed(original.clone().into(), allocated.clone().into()));
    }
    if let Some((place, value)) = allocated.uses().zip(original.uses()).find(|pair| !holdings.contains(pair)) {
        return Err(Flaw::WrongValue { line: original.position.line, place, value });
    }
    if matches!(original.op, Operation::Call(_)) {
        holdings.retain(|(place, _)| {
            place.class() == Class::Slot || (place.class() == Class::General && place.number() >= scratch)
        });
    }
    for (&place, &value) in allocated.results.iter().zip(&original.results) {
        holdings.retain(|held| held.0 != place && held.1 != value);
        holdings.insert((place, value));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::function::Block;
    use gpusim_ir::machine::Value;
    use gpusim_ir::{FunctionId, Position};

    const fn r(number: usize) -> Reg {
        Reg::new(Class::General, number)
    }
    const SLOT: Reg = Reg::new(Class::Slot, 0);

    fn set(reg: Reg) -> Instr {
        Instr::copy(reg, Value::Constant(7), Position::default())
    }

    fn read(reg: Reg) -> Instr {
        Instr::new(Operation::Sleep, &[], &[reg.into()], Position::default())
    }

    fn spill(to: Reg, from: Reg) -> Instr {
        Instr { origin: Origin::Spill, ..Instr::copy(to, from, Position::default()) }
    }

    /// An entry block, and a block that loops on itself.
    fn looping(entry: Vec<Instr>, body: Vec<Instr>) -> Function {
        let blocks = [entry, body].map(|instrs| Block { instrs, successors: [1][..].into() }).into();
        Function::new(FunctionId(0), blocks, Default::default())
    }

    #[test]
    fn a_value_overwritten_only_on_the_way_round_a_loop_is_caught() {
        let before = looping(vec![set(r(8))], vec![read(r(8)), set(r(9)), read(r(9))]);
        let clobbered = looping(vec![set(r(0))], vec![read(r(0)), set(r(0)), read(r(0))]);
        let spilled =
            looping(vec![set(r(0)), spill(SLOT, r(0))], vec![spill(r(0), SLOT), read(r(0)), set(r(0)), read(r(0))]);
        assert!(check(&before, &clobbered, 0).is_err());
        assert_eq!(check(&before, &spilled, 0), Ok(()));
    }

    #[test]
    fn a_stale_slot_is_caught() {
        let before = looping(vec![set(r(8))], vec![read(r(8)), set(r(8))]);
        let stale = looping(vec![set(r(0)), spill(SLOT, r(0))], vec![spill(r(0), SLOT), read(r(0)), set(r(0))]);
        assert!(check(&before, &stale, 0).is_err());
    }

    #[test]
    fn a_scratch_register_does_not_survive_a_call() {
        let call = || Instr::new(Operation::Call(Some(FunctionId(0))), &[], &[], Position::default());
        let across_call = |reg| looping(vec![set(reg)], vec![call(), read(reg)]);
        assert!(check(&across_call(r(8)), &across_call(r(3)), 4).is_err());
        assert_eq!(check(&across_call(r(8)), &across_call(r(4)), 4), Ok(()));
    }
}
