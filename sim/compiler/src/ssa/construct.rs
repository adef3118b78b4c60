//! Puts a function into SSA form, by the method of Aycock and Horspool: a phi wherever a register that has several
//! definitions enters a block, less those that prove to have one value.

use std::ops::Range;

use crate::analysis::graph::Graph;
use crate::analysis::lists::Lists;
use crate::analysis::liveness::Liveness;
use crate::analysis::union_find::UnionFind;
use crate::function::{BlockId, Function, RegisterSupply};
use crate::passes::split_live_ranges;
use gpusim_ir::machine::{Instr, Reg};

/// Each round sees through one more level of loops. A needless phi that is left costs only a missed optimisation.
const MAX_ROUNDS: usize = 8;

/// One value of a register: from a definition, or from the start of a block.
struct Version {
    of: Reg,
    name: Option<Reg>,
}

pub fn construct(function: &mut Function) {
    split_live_ranges::run(function);
    let graph = Graph::of(function);
    let liveness = Liveness::of(function, &graph);
    let definitions = function.definition_counts();
    let is_redefined = |reg: Reg| definitions[reg] > 1;
    let results = function.instrs().flat_map(|instr| &instr.results).copied();
    let redefined = liveness.mask(results.filter(|&reg| is_redefined(reg)));

    let mut versions: Vec<Version> = Vec::new();
    let mut entries: Vec<Range<usize>> = Vec::new();
    for block in 0..function.blocks.len() {
        let first = versions.len();
        versions.extend(liveness.live_in(block).within(&redefined).map(|of| Version { of, name: None }));
        entries.push(first..versions.len());
    }

    // The versions that definitions make follow in the order of the text.
    let phis = versions.len();
    let mut current = function.per_register(0);
    let mut arguments: Vec<(usize, (BlockId, usize))> = Vec::new();
    for (id, block) in function.blocks.iter().enumerate() {
        entries[id].clone().for_each(|phi| current[versions[phi].of] = phi);
        for &of in block.instrs.iter().flat_map(|instr| &instr.results).filter(|&&reg| is_redefined(reg)) {
            current[of] = versions.len();
            versions.push(Version { of, name: None });
        }
        for phi in block.successors.iter().flat_map(|&next| entries[next].clone()) {
            arguments.push((phi, (id, current[versions[phi].of])));
        }
    }
    let arguments = Lists::grouped(phis, &arguments);
    let in_order: Vec<usize> = graph.order.iter().flat_map(|&block| entries[block].clone()).collect();
    let mut equal = merge_trivial_phis(versions.len(), in_order, &arguments);

    function.is_ssa = true;
    let Function { blocks, registers, .. } = function;
    let (mut heads, mut tails) = (vec![Vec::new(); blocks.len()], vec![Vec::new(); blocks.len()]);
    for (id, entry) in entries.iter().enumerate() {
        for phi in entry.clone() {
            if equal.find(phi) == phi {
                let variable = registers.like(versions[phi].of);
                heads[id].push((versions[phi].name(registers), variable));
                for &(from, value) in &arguments[phi] {
                    tails[from].push((variable, versions[equal.find(value)].name(registers)));
                }
            }
        }
    }

    let mut defined = phis;
    for (id, block) in blocks.iter_mut().enumerate() {
        entries[id].clone().for_each(|phi| current[versions[phi].of] = equal.find(phi));
        let old = std::mem::take(&mut block.instrs);
        let (start, end) = (old[0].position, old[old.len() - 1].position);
        let instrs = &mut block.instrs;
        instrs.reserve(heads[id].len() + old.len() + tails[id].len());
        instrs.extend(heads[id].iter().map(|&(value, variable)| Instr::copy(value, variable, start)));
        for mut instr in old {
            instr.rename_reads(|reg| if is_redefined(reg) { versions[current[reg]].name(registers) } else { reg });
            let (preserves, position, mut merges) = (instr.preserves_results(), instr.position, Vec::new());
            for reg in instr.results.iter_mut().filter(|reg| is_redefined(**reg)) {
                let before = std::mem::replace(&mut current[*reg], defined);
                *reg = versions[defined].name(registers);
                defined += 1;
                if preserves {
                    let variable = registers.like(*reg);
                    instrs.push(Instr::copy(variable, versions[before].name(registers), position));
                    merges.push(Instr::copy(std::mem::replace(reg, variable), variable, position));
                }
            }
            instrs.push(instr);
            instrs.append(&mut merges);
        }
        let last = instrs.len() - 1;
        tails[id].dedup();
        instrs.splice(last..last, tails[id].iter().map(|&(variable, value)| Instr::copy(variable, value, end)));
    }
}

impl Version {
    fn name(&mut self, registers: &mut RegisterSupply) -> Reg {
        *self.name.get_or_insert_with(|| registers.like(self.of))
    }
}

/// Joins each phi whose arguments are all one version, or the phi itself, to that version.
fn merge_trivial_phis(versions: usize, mut phis: Vec<usize>, arguments: &Lists<(BlockId, usize)>) -> UnionFind {
    let mut equal = UnionFind::default();
    (0..versions).for_each(|_| _ = equal.add());
    for _ in 0..MAX_ROUNDS {
        let before = phis.len();
        phis.retain(|&phi| {
            let mut others = arguments[phi].iter().map(|&(_, value)| equal.find(value)).filter(|&value| value != phi);
            let only = others.next().filter(|&first| others.all(|other| other == first));
            only.inspect(|&only| equal.join(phi, only)).is_none()
        });
        if phis.len() == before {
            break;
        }
    }
    equal
}
