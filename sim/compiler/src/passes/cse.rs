//! Common subexpression elimination: replaces a repeated computation or load in a block by a copy of the first result.

use rustc_hash::FxHashMap;

use crate::analysis::definitions::rewrite;
use crate::function::Function;
use gpusim_ir::Space;
use gpusim_ir::machine::{Effect, Instr, Operands, Operation, Results, may_alias};

pub fn run(function: &mut Function) {
    let mut computed: FxHashMap<(Operation, Operands), (Results, usize)> = FxHashMap::default();
    let mut last_writes: FxHashMap<Space, usize> = FxHashMap::default();
    let mut oldest = 0;
    rewrite(function, |known, instr, followers| {
        let space_read = match instr.op.effect() {
            Effect::None => None,
            Effect::Reads(space) => Some(space),
            effect => {
                match effect {
                    Effect::Writes(space) => last_writes.insert(space, known.now()),
                    Effect::Ordered => last_writes.insert(Space::Generic, known.now()),
                    _ => None,
                };
                return;
            }
        };
        if instr.guard.is_some() || instr.op == Operation::Copy || instr.results.is_empty() {
            return;
        }
        if !known.is_in_this_block(oldest) {
            (computed, oldest) = (FxHashMap::default(), known.now());
        }
        let key = (instr.op, instr.operands.clone());
        let still_holds = |(results, time): &&(Results, usize)| {
            let is_overwritten =
                |space| last_writes.iter().any(|(&written, at)| at > time && may_alias(space, written));
            results.len() == instr.results.len()
                && results.iter().all(|reg| known.is_unchanged_since(*reg, time + 1) && !instr.results.contains(reg))
                && instr.reads().all(|reg| known.is_unchanged_since(reg, *time))
                && !space_read.is_some_and(is_overwritten)
        };
        match computed.get(&key).filter(still_holds) {
            Some((earlier, _)) => {
                let copy = |(&to, &from)| Instr::copy(to, from, instr.position);
                followers.extend(instr.results.iter().zip(earlier).skip(1).map(copy));
                *instr = copy((&instr.results[0], &earlier[0]));
            }
            None => _ = computed.insert(key, (instr.results.clone(), known.now())),
        }
    });
}
