//! Narrows a vector load of which at most half is used: to one half where that is what is used, or else to single
//! elements.

use smallvec::SmallVec;

use crate::function::{Function, RegMap};
use gpusim_ir::machine::{Instr, Operation};
use gpusim_ir::{Access, Order};

pub fn run(function: &mut Function) {
    let uses = function.use_counts();
    for block in &mut function.blocks {
        if block.instrs.iter().any(|instr| narrowed(instr, &uses).is_some()) {
            for instr in std::mem::take(&mut block.instrs) {
                block.instrs.extend(narrowed(&instr, &uses).unwrap_or_else(|| vec![instr]));
            }
        }
    }
}

fn narrowed(load: &Instr, uses: &RegMap<u32>) -> Option<Vec<Instr>> {
    let Operation::Load(access @ Access { elements: 2.., order: Order::Weak, .. }) = load.op else { return None };
    let words = access.ty.words();
    let is_used = |&element: &usize| load.results[element * words..][..words].iter().any(|&reg| uses[reg] > 0);
    let used: SmallVec<[usize; 4]> = (0..access.elements.into()).filter(is_used).collect();
    let part = |first: usize, elements: u8| {
        let offset = access.offset.wrapping_add(first as i64 * i64::from(access.ty.bytes()));
        let results = load.results[first * words..][..usize::from(elements) * words].into();
        Instr { op: Operation::Load(Access { offset, elements, ..access }), results, ..load.clone() }
    };
    match used[..] {
        _ if access.ty.bytes() < 4 || 2 * used.len() > access.elements.into() => None,
        [only] => Some(vec![part(only, 1)]),
        [first, second] if first % 2 == 0 && second == first + 1 => Some(vec![part(first, 2)]),
        // The first must not overwrite the address of the second.
        [first, second] if !load.reads().any(|reg| load.results.contains(&reg)) => {
            Some(vec![part(first, 1), part(second, 1)])
        }
        _ => None,
    }
}
