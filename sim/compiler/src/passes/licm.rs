//! Loop-invariant code motion: moves computations that are the same in every iteration to the block before the loop.

use crate::analysis::graph::Graph;
use crate::function::Function;
use gpusim_ir::machine::{Class, Effect, Instr, Operation};

/// Each moved result stays live throughout its loop, so at most `spare_registers` of them move.
pub fn run(function: &mut Function, mut spare_registers: usize) {
    let graph = Graph::of(function);
    let dominators = graph.dominators();
    let definitions = function.definition_counts();
    let mut written_in = function.per_register(usize::MAX);
    for mut found in graph.loops().into_iter().rev() {
        let header = found.header;
        let Some(before) = found.preheader(&graph, &dominators).filter(|_| spare_registers > 0) else { continue };
        found.blocks.sort_by_key(|&block| graph.rank[block]);
        let results =
            found.blocks.iter().flat_map(|&block| &function.blocks[block].instrs).flat_map(|instr| &instr.results);
        results.for_each(|&reg| written_in[reg] = header);

        let mut moved: Vec<Instr> = Vec::new();
        for &block in &found.blocks {
            moved.extend(function.blocks[block].instrs.extract_if(.., |instr| {
                let moves = instr.op.effect() == Effect::None
                    && instr.op != Operation::Copy
                    && instr.guard.is_none()
                    && instr.results.len() <= spare_registers
                    && instr.results.iter().all(|&reg| definitions[reg] == 1 && reg.class() == Class::General)
                    && instr.reads().all(|reg| written_in[reg] != header && definitions[reg] == 1);
                if moves {
                    spare_registers -= instr.results.len();
                    instr.results.iter().for_each(|&reg| written_in[reg] = usize::MAX);
                }
                moves
            }));
        }
        let instrs = &mut function.blocks[before].instrs;
        instrs.splice(instrs.len() - 1..instrs.len() - 1, moved);
    }
}
