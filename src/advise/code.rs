//! What advice needs to know of a kernel's machine code: its loops, and which instructions work on loaded data.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use gpusim_compiler::{Emitted, Program};
use gpusim_ir::Space;
use gpusim_ir::machine::{Operation, Reg};
use gpusim_ir::trace::CostClass;

/// An access's first operands.
const ADDRESS_WORDS: usize = 2;

/// One instruction, at the same place as in the profile.
pub struct Facts {
    pub op: Operation,
    pub class: CostClass,
    /// The places of the innermost loop that it is in.
    pub in_loop: Option<RangeInclusive<usize>>,
    /// It has a result that it does not discard.
    pub has_result: bool,
    /// One of its operands comes from memory, or its result goes there.
    pub is_on_data: bool,
    /// Its address comes from a load in a loop, so it cannot be issued any earlier.
    pub chases_pointer: bool,
    /// It closes a loop that may be waiting for another thread.
    pub polls: bool,
}

impl Facts {
    pub fn of(program: &Program) -> Vec<Facts> {
        let code = &program.code;
        let mut in_loop = vec![None; code.len()];
        let mut loops = Vec::from_iter(back_edges(code).map(|(header, end)| header..=end));
        loops.sort_by_key(|places| std::cmp::Reverse(places.end() - places.start()));
        loops.into_iter().for_each(|places| in_loop[places.clone()].fill(Some(places)));

        let uses_data = reached(code, |place| loads_data(code[place].instr.op), usize::MAX);
        let chases = reached(code, |place| loads_data(code[place].instr.op) && in_loop[place].is_some(), ADDRESS_WORDS);
        let makes_data = stored(code);
        let facts = |(place, (Emitted { instr, class, polls, .. }, in_loop)): (usize, (&Emitted, _))| Facts {
            op: instr.op,
            class: *class,
            in_loop,
            has_result: instr.results.iter().any(|result| !result.is_discarded()),
            is_on_data: uses_data[place] || makes_data[place],
            chases_pointer: chases[place],
            polls: *polls,
        };
        code.iter().zip(in_loop).enumerate().map(facts).collect()
    }

    pub fn reaches_memory(&self) -> bool {
        let is_copy = matches!(self.op, Operation::AsyncCopy(_) | Operation::MatrixStore(_));
        is_copy || loads_data(self.op) || matches!(self.op, Operation::Store(_))
    }

    /// It works out addresses, steers a loop or synchronises, and so is shared by the elements that one thread takes.
    pub fn is_overhead(&self) -> bool {
        !self.is_on_data && !self.reaches_memory()
    }
}

fn loads_data(op: Operation) -> bool {
    match op {
        Operation::Load(access) => !matches!(access.space, Space::Const | Space::Param),
        _ => matches!(op, Operation::Atomic(..) | Operation::Texture(_) | Operation::MatrixLoad(_)),
    }
}

/// Each loop's header, and the place that jumps back to it.
fn back_edges(code: &[Emitted]) -> impl Iterator<Item = (usize, usize)> {
    code.iter().enumerate().filter(|(_, emitted)| emitted.closes_loop).flat_map(|(place, emitted)| {
        emitted.targets.iter().map(move |&target| (target as usize, place)).filter(|(header, end)| header <= end)
    })
}

/// By instruction, whether any of its first `operands` comes from the result of a source.
///
/// It reads the code in order, twice, and so takes both sides of a branch to run. That is close enough for advice.
fn reached(code: &[Emitted], is_source: impl Fn(usize) -> bool, operands: usize) -> Vec<bool> {
    let headers_by_end = BTreeMap::from_iter(back_edges(code).map(|(header, end)| (end, header)));
    let (mut at_headers, mut found) = (BTreeMap::<usize, BTreeSet<Reg>>::new(), vec![false; code.len()]);
    for _ in 0..2 {
        let mut tainted = BTreeSet::new();
        for (place, Emitted { instr, .. }) in code.iter().enumerate() {
            tainted.extend(at_headers.get(&place).into_iter().flatten());
            let mut read = instr.operands.iter().take(operands).filter_map(|operand| operand.reg());
            found[place] = read.any(|reg| tainted.contains(&reg));
            let passes_on = is_source(place) || instr.sources().any(|reg| tainted.contains(&reg));
            for &result in instr.results.iter().filter(|result| !result.is_discarded()) {
                if passes_on {
                    tainted.insert(result);
                } else if instr.guard.is_none() {
                    tainted.remove(&result);
                }
            }
            if let Some(&header) = headers_by_end.get(&place) {
                at_headers.entry(header).or_default().extend(&tainted);
            }
        }
    }
    found
}

/// By instruction, whether its result goes into a value that is stored. It reads the code as [`reached`] does, but backwards.
fn stored(code: &[Emitted]) -> Vec<bool> {
    let (mut at_headers, mut found) = (BTreeMap::<usize, BTreeSet<Reg>>::new(), vec![false; code.len()]);
    let headers_by_end = BTreeMap::from_iter(back_edges(code).map(|(header, end)| (end, header)));
    at_headers.extend(headers_by_end.values().map(|&header| (header, BTreeSet::new())));
    for _ in 0..2 {
        let mut wanted = BTreeSet::new();
        for (place, Emitted { instr, .. }) in code.iter().enumerate().rev() {
            wanted.extend(headers_by_end.get(&place).into_iter().flat_map(|header| &at_headers[header]));
            found[place] = instr.results.iter().any(|result| wanted.contains(result));
            instr.results.iter().filter(|_| instr.guard.is_none()).for_each(|result| _ = wanted.remove(result));
            if matches!(instr.op, Operation::Store(_) | Operation::Atomic(..)) {
                wanted.extend(instr.operands.iter().skip(ADDRESS_WORDS).filter_map(|operand| operand.reg()));
            } else if found[place] && !loads_data(instr.op) {
                wanted.extend(instr.sources());
            }
            at_headers.entry(place).and_modify(|at_header| at_header.extend(&wanted));
        }
    }
    found
}
