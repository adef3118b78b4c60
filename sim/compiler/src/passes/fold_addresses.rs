//! Moves constants that are added to an address into the access's offset.

use rustc_hash::FxHashMap;

use crate::analysis::definitions::{Definitions, rewrite};
use crate::function::Function;
use gpusim_ir::Opcode;
use gpusim_ir::address_map::is_wide;
use gpusim_ir::machine::{Instr, Reg, Value};

/// The offset field of a global access is a signed 24-bit number.
const GLOBAL_OFFSETS: std::ops::Range<i64> = -(1 << 23)..1 << 23;

/// A value of one word or two, as another plus a constant.
#[derive(Clone, Copy)]
struct Sum {
    base: [Value; 2],
    addend: i64,
}

/// By low word: where a chain of additions starts that holds throughout the function, so that no access need walk it.
type Chains = FxHashMap<Reg, Sum>;

pub fn run(function: &mut Function) {
    let mut chains = Chains::default();
    rewrite(function, |known, instr, _| {
        extend_chain(known, instr, &mut chains);
        let Some(access) = instr.op.access_mut() else { return };
        let words = if is_wide(access.space) { 2 } else { 1 };
        let address = &mut instr.operands[..words];
        while let Some(step) = known.of(address).and_then(as_sum) {
            let fits = |sum: &Sum| words == 1 || GLOBAL_OFFSETS.contains(&access.offset.wrapping_add(sum.addend));
            if !fits(&step) {
                break;
            }
            let sum = chain_to(address, &chains).filter(fits).unwrap_or(step);
            access.offset = access.offset.wrapping_add(sum.addend);
            address.copy_from_slice(&sum.base[..words]);
        }
    });
}

fn as_sum(instr: &Instr) -> Option<Sum> {
    let (Opcode::Add, ty) = instr.as_integer()? else { return None };
    let addend = Value::join(instr.operands.get(ty.words()..)?)?;
    match ty.bits() {
        32 => Some(Sum { base: [instr.operands[0], Value::ZERO], addend: (addend as i32).into() }),
        64 => Some(Sum { base: [instr.operands[0], instr.operands[1]], addend: addend as i64 }),
        _ => None,
    }
}

fn chain_to(words: &[Value], chains: &Chains) -> Option<Sum> {
    chains.get(&words[0].reg()?).copied()
}

fn extend_chain(known: &Definitions, instr: &Instr, chains: &mut Chains) {
    let Some(step) = as_sum(instr) else { return };
    if instr.registers().all(|reg| known.has_one_definition(reg)) {
        let base = &step.base[..instr.results.len()];
        let earlier = known.of(base).and_then(|_| chain_to(base, chains));
        let whole = earlier.map_or(step, |sum| Sum { addend: sum.addend.wrapping_add(step.addend), ..sum });
        chains.insert(instr.results[0], whole);
    }
}
