//! Gives each independent live range of a register a name of its own.
//!
//! Afterwards every register is written before it is read: one that the source reads first starts as zero,
//! so that such a kernel too gives the same outputs under every cap.

use crate::analysis::graph::Graph;
use crate::analysis::liveness::Liveness;
use crate::analysis::union_find::UnionFind;
use crate::function::Function;
use gpusim_ir::machine::{Instr, Reg, Value};

pub fn run(function: &mut Function) {
    let graph = Graph::of(function);
    let liveness = Liveness::of(function, &graph);
    let position = function.blocks[0].instrs[0].position;
    let mut unwritten: Vec<Reg> = liveness.live_in(0).iter().collect();
    unwritten.sort_unstable();
    function.blocks[0].instrs.splice(0..0, unwritten.into_iter().map(|reg| Instr::copy(reg, Value::ZERO, position)));

    // A register with one definition has one range, which has its number. The others have a range for every
    // definition and for every block that they enter, joined along the edges.
    let definitions = function.definition_counts();
    let redefined = function.instrs().flat_map(|instr| &instr.results).filter(|&&reg| definitions[reg] > 1);
    let redefined = liveness.mask(redefined.copied());
    let entering = |block| liveness.live_in(block).within(&redefined);
    let mut ranges = UnionFind::default();
    let mut owners: Vec<u32> = (0..function.registers.len()).map(|_| ranges.add() as u32).collect();
    let mut add_range = |ranges: &mut UnionFind, reg: Reg| {
        owners.push(reg.number() as u32);
        ranges.add()
    };
    let mut first_at_entry = Vec::new();
    for block in 0..function.blocks.len() {
        first_at_entry.push(ranges.len());
        entering(block).for_each(|reg| _ = add_range(&mut ranges, reg));
    }
    let mut current = function.per_register(0);
    for (id, block) in function.blocks.iter_mut().enumerate() {
        entering(id).zip(first_at_entry[id]..).for_each(|(reg, range)| current[reg] = range);
        for instr in &mut block.instrs {
            instr.rename_reads(|reg| if definitions[reg] > 1 { Reg::new(reg.class(), current[reg]) } else { reg });
            let starts_range = !instr.preserves_results();
            for reg in instr.results.iter_mut().filter(|reg| definitions[**reg] > 1) {
                if starts_range {
                    current[*reg] = add_range(&mut ranges, *reg);
                }
                *reg = Reg::new(reg.class(), current[*reg]);
            }
        }
        for &next in &block.successors {
            entering(next).zip(first_at_entry[next]..).for_each(|(reg, range)| ranges.join(range, current[reg]));
        }
    }

    let mut names = vec![None; ranges.len()];
    let old = std::mem::take(&mut function.registers);
    for instr in function.blocks.iter_mut().flat_map(|block| &mut block.instrs) {
        instr.rename(|reg| {
            let tag = || old[Reg::new(reg.class(), owners[reg.number()] as usize)];
            *names[ranges.find(reg.number())].get_or_insert_with(|| function.registers.tagged(reg.class(), tag()))
        });
    }
}
