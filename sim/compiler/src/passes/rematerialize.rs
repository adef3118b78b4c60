//! Recomputes cheap values in the blocks that use them, where holding them would mean spills.

use rustc_hash::FxHashMap;

use crate::analysis::graph::Graph;
use crate::function::{Function, RegMap, RegisterSupply};
use gpusim_ir::machine::{Alu, Class, Instr, Operation, Reg, Results};
use gpusim_ir::{Opcode, Space, Special};

/// A value that a few instructions make out of nothing but parameters, constants and the thread's indices.
#[derive(Clone)]
struct Recipe {
    instr: Instr,
    block: usize,
    length: u32,
}

/// Takes all that are loaded from constant memory, and the `count` others that cost least to recompute in up to `longest`
/// instructions.
pub fn run(function: &mut Function, count: usize, longest: u32) {
    let graph = Graph::of(function);
    let recipes = recipes(function, &graph, longest);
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
    let is_constant = |reg: Reg| recipes[reg].as_ref().is_some_and(|recipe| is_constant_load(&recipe.instr));
    let (constants, others): (Vec<Reg>, Vec<Reg>) =
        cheapest.into_iter().map(|(reg, _)| reg).partition(|&reg| is_constant(reg));
    constants.into_iter().chain(others.into_iter().take(count)).for_each(|reg| is_chosen[reg] = true);

    for (id, block) in function.blocks.iter_mut().enumerate() {
        let mut remade = FxHashMap::default();
        for mut instr in std::mem::take(&mut block.instrs) {
            instr.rename_reads(|reg| match &recipes[reg] {
                Some(recipe) if is_chosen[reg] && recipe.block != id => {
                    if !remade.contains_key(&reg) {
                        let results = remake(recipe, &recipes, &mut function.registers, &mut block.instrs);
                        remade.extend(recipe.instr.results.iter().copied().zip(results));
                    }
                    remade[&reg]
                }
                _ => reg,
            });
            block.instrs.push(instr);
        }
    }
}

/// From a known address. The chip reads such a word as an operand, or through a uniform register.
pub fn is_constant_load(instr: &Instr) -> bool {
    matches!(instr.op, Operation::Load(access) if access.space == Space::Const) && instr.reads().next().is_none()
}

fn recipes(function: &Function, graph: &Graph, longest: u32) -> RegMap<Option<Recipe>> {
    let definitions = function.definition_counts();
    let mut recipes: RegMap<Option<Recipe>> = function.per_register(None);
    for &block in &graph.order {
        for instr in function.blocks[block].instrs.iter().filter(|instr| instr.guard.is_none()) {
            let is_cheap = match instr.op {
                Operation::ReadSpecial(special) => {
                    matches!(special, Special::ThreadIndex(_) | Special::BlockIndex(_) | Special::Lane)
                }
                Operation::Alu(op) => op != Alu::CheckDivision,
                Operation::Load(_) => is_constant_load(instr),
                _ => {
                    instr.op == Operation::Copy
                        || instr.as_integer().is_some_and(|(opcode, _)| !matches!(opcode, Opcode::Div | Opcode::Rem))
                }
            };
            let length = instr.reads().try_fold(1, |length, reg| Some(length + recipes[reg].as_ref()?.length));
            let is_only_definition = |&reg: &Reg| reg.class() == Class::General && definitions[reg] == 1;
            if let Some(length) = length.filter(|&length| length <= longest)
                && is_cheap
                && (instr.results.len() == 1 || length == 1)
                && instr.results.iter().all(is_only_definition)
            {
                instr
                    .results
                    .iter()
                    .for_each(|&reg| recipes[reg] = Some(Recipe { instr: instr.clone(), block, length }));
            }
        }
    }
    recipes
}

fn remake(
    recipe: &Recipe,
    recipes: &RegMap<Option<Recipe>>,
    supply: &mut RegisterSupply,
    out: &mut Vec<Instr>,
) -> Results {
    let mut instr = recipe.instr.clone();
    instr.rename_reads(|operand| {
        let Some(recipe) = &recipes[operand] else { return operand };
        let word = recipe.instr.results.iter().position(|&reg| reg == operand).unwrap_or(0);
        remake(recipe, recipes, supply, out)[word]
    });
    instr.results.iter_mut().for_each(|reg| *reg = supply.fresh(Class::General));
    out.push(instr);
    out[out.len() - 1].results.clone()
}
