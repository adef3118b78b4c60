//! An instruction has room for one immediate, parameter or uniform register, and an access for none: the others go
//! into general registers.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::aggregate_atomics::counts_lanes;
use crate::function::Function;
use gpusim_arch::config::Config;
use gpusim_ir::Type;
use gpusim_ir::address_map::is_wide;
use gpusim_ir::machine::{Class, Instr, Operation, Reg, Value};

/// A register that was loaded is used again for this many instructions; after that it is cheaper to load another.
const REUSE_DISTANCE: usize = 48;
/// The same where registers are tight.
const TIGHT_REUSE_DISTANCE: usize = 8;

pub fn run(function: &mut Function, config: &Config, is_tight: bool) {
    let reuse = if is_tight { TIGHT_REUSE_DISTANCE } else { REUSE_DISTANCE };
    for block in &mut function.blocks {
        let mut loaded: FxHashMap<Value, (Reg, usize)> = FxHashMap::default();
        for mut instr in std::mem::take(&mut block.instrs) {
            // What counts lanes has no operand for its 1.
            for words in if counts_lanes(&instr, config) { SmallVec::new() } else { misfits(&instr) } {
                for word in words.clone().filter(|&word| is_inline(instr.operands[word])).collect::<SmallVec<[_; 2]>>()
                {
                    let (value, now) = (instr.operands[word], block.instrs.len());
                    let known = loaded.get(&value).filter(|(_, at)| now - at < reuse).map(|&(reg, _)| reg);
                    let reg = known.unwrap_or_else(|| {
                        let reg = function.registers.fresh(Class::General);
                        // One instruction loads both words of a parameter.
                        let is_folded = word > words.start && matches!(value, Value::Parameter(_));
                        block.instrs.push(Instr { is_folded, ..Instr::copy(reg, value, instr.position) });
                        reg
                    });
                    loaded.insert(value, (reg, now));
                    instr.operands[word] = reg.into();
                }
            }
            instr.results.iter().for_each(|&reg| _ = loaded.remove(&reg.into()));
            block.instrs.push(instr);
        }
    }
}

/// Zero has a register of its own.
fn is_inline(value: Value) -> bool {
    value != Value::ZERO && value.reg().is_none_or(|reg| reg.class() == Class::Uniform)
}

/// The operands, as ranges of words, that must be registers.
fn misfits(instr: &Instr) -> SmallVec<[Range<usize>; 4]> {
    match instr.op {
        _ if instr.results.iter().any(|reg| reg.class() == Class::Uniform) => SmallVec::new(),
        Operation::Load(access) | Operation::Store(access) | Operation::Atomic(access, _) => {
            let data = (2..instr.operands.len()).map(|word| word..word + 1);
            is_wide(access.space).then_some(0..2).into_iter().chain(data).collect()
        }
        Operation::Compute(op) | Operation::SignedFma { fma: op, .. } => {
            let types = op.operand_types().into_iter().filter(|&ty| ty != Type::Pred);
            let operands = types.scan(0, |word, ty| Some(std::mem::replace(word, *word + ty.words())..*word));
            let mut inline: SmallVec<[_; 4]> =
                operands.filter(|words| instr.operands[words.clone()].iter().copied().any(is_inline)).collect();
            if !inline.is_empty() {
                inline.remove(
                    inline.iter().position(|words| instr.operands[words.start].constant().is_some()).unwrap_or(0),
                );
            }
            inline
        }
        Operation::Alu(_) => {
            let inline = (0..instr.operands.len()).filter(|&word| is_inline(instr.operands[word]));
            inline.skip(1).map(|word| word..word + 1).collect()
        }
        _ => SmallVec::new(),
    }
}
