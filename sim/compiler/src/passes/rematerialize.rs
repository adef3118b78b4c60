//! Recomputes cheap values in the blocks that use them, where holding them would mean spills.

use rustc_hash::FxHashMap;

use crate::analysis::graph::Graph;
use crate::function::{Function, RegMap, RegisterSupply};
use gpusim_ir::machine::{Class, Instr, Operation, Reg};
use gpusim_ir::{Opcode, Space, Special};

const MAX_RECIPE_INSTRUCTIONS: u32 = 4;

/// A value that a few instructions make out of nothing but parameters, constants and the thread's indices.
#[derive(Clone)]
struct Recipe {
    instr: Instr,
    block: usize,
    length: u32,
}

/// Takes the `count` values that cost least to recompute.
pub fn run(function: &mut Function, count: usize) {
    let graph = Graph::of(function);
    let recipes = recipes(function, &graph);
    let mut costs: FxHashMap<Reg, f64> = FxHashMap::default();
    let mut counted_in = function.per_register(usize::MAX);
    for ((id, block), weight) in function.blocks.iter().enumerate().zip(graph.weights()) {
        for reg in
            block.instrs.iter().flat_map(Instr::reads).filter(|&reg| std::mem::replace(&mut counted_in[reg], id) != id)
        {
            if let Some(recipe) = recipes[reg].as_ref().filter(|recipe| recipe.block != id) {
                *costs.entry(reg).or_default() += weight * f64::from(recipe.length);
            }
        }
    }
    let mut cheapest: Vec<_> = costs.into_iter().collect();
    cheapest.sort_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
    let mut is_chosen = function.per_register(false);
    cheapest.into_iter().take(count).for_each(|(reg, _)| is_chosen[reg] = true);

    for (id, block) in function.blocks.iter_mut().enumerate() {
        let mut remade = FxHashMap::default();
        for mut instr in std::mem::take(&mut block.instrs) {
            instr.rename_reads(|reg| match &recipes[reg] {
                Some(recipe) if is_chosen[reg] && recipe.block != id => *remade
                    .entry(reg)
                    .or_insert_with(|| remake(reg, &recipes, &mut function.registers, &mut block.instrs)),
                _ => reg,
            });
            block.instrs.push(instr);
        }
    }
}

fn recipes(function: &Function, graph: &Graph) -> RegMap<Option<Recipe>> {
    let definitions = function.definition_counts();
    let mut recipes: RegMap<Option<Recipe>> = function.per_register(None);
    for &block in &graph.order {
        for instr in function.blocks[block].instrs.iter().filter(|instr| instr.guard.is_none()) {
            let is_cheap = match instr.op {
                Operation::ReadSpecial(special) => {
                    matches!(special, Special::ThreadIndex(_) | Special::BlockIndex(_) | Special::Lane)
                }
                // The chip reads it as an operand.
                Operation::Load(access) => access.space == Space::Const && instr.reads().next().is_none(),
                _ => {
                    instr.op == Operation::Copy
                        || instr.as_integer().is_some_and(|(opcode, _)| !matches!(opcode, Opcode::Div | Opcode::Rem))
                }
            };
            let length = instr.reads().try_fold(1, |length, reg| Some(length + recipes[reg].as_ref()?.length));
            if let (&[result], Some(length @ ..=MAX_RECIPE_INSTRUCTIONS)) = (&instr.results[..], length)
                && is_cheap
                && result.class() == Class::General
                && definitions[result] == 1
            {
                recipes[result] = Some(Recipe { instr: instr.clone(), block, length });
            }
        }
    }
    recipes
}

fn remake(reg: Reg, recipes: &RegMap<Option<Recipe>>, supply: &mut RegisterSupply, out: &mut Vec<Instr>) -> Reg {
    let Some(Recipe { instr, .. }) = &recipes[reg] else { return reg };
    let mut instr = instr.clone();
    instr.rename_reads(|operand| remake(operand, recipes, supply, out));
    let result = supply.fresh(Class::General);
    instr.results[0] = result;
    out.push(instr);
    result
}
