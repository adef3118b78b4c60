//! The functions that a kernel can reach, and which of them recurse.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::graph::{Edges, Graph};
use gpusim_arch::config::Config;
use gpusim_ir::{FunctionId, Instruction, Module, Op, Operand, VariableId};

/// A function with several callers is inlined up to this size.
const SMALL_FUNCTION_INSTRUCTIONS: usize = 200;

pub struct CallGraph {
    /// The kernel first.
    pub reachable: Vec<FunctionId>,
    /// Those that a call through a pointer may reach, in order; empty if there is no such call.
    pub indirect_targets: Vec<FunctionId>,
    /// Those that call a function that is already running. Every cycle has one.
    pub recursive: FxHashSet<FunctionId>,
    /// One of them that direct calls alone lead back to.
    pub surely_recursive: Option<FunctionId>,
    /// One of them has a `mapa`.
    pub maps_addresses: bool,
    worth_inlining: FxHashSet<FunctionId>,
}

impl CallGraph {
    pub fn new(module: &Module, kernel: FunctionId, config: &Config) -> Self {
        // Nodes are numbered as they are found, so that the rest of the module costs nothing. `None` stands for "any
        // function whose address is taken".
        let (mut nodes, mut numbers) = (vec![Some(kernel)], FxHashMap::from_iter([(Some(kernel), 0)]));
        let mut edges: Vec<Edges> = Vec::new();
        while let Some(&node) = nodes.get(edges.len()) {
            let mut number = |callee| {
                *numbers.entry(callee).or_insert_with(|| {
                    nodes.push(callee);
                    nodes.len() - 1
                })
            };
            edges.push(match node {
                Some(id) => calls(module, id).map(number).collect(),
                None => module.address_taken.iter().map(|&id| number(Some(id))).collect(),
            });
        }
        let graph = Graph::new(edges, 0);

        let mut recursive = FxHashSet::default();
        let mut surely_recursive = None;
        for found in graph.loops() {
            if found.blocks.iter().all(|&node| nodes[node].is_some()) {
                surely_recursive = surely_recursive.or(nodes[found.header]);
            }
            recursive.extend(found.blocks.iter().filter_map(|&node| nodes[node]));
        }
        let reachable: Vec<_> = graph.order.iter().filter_map(|&node| nodes[node]).collect();

        // A debug build keeps its calls, on a chip that can pass any pointer to them.
        let inlines = !module.is_debug_build || !config.capabilities.generic_addressing;
        // Callees come first, so that a size includes what is inlined into it.
        let mut inlined_sizes: FxHashMap<FunctionId, usize> = FxHashMap::default();
        for &id in reachable.iter().rev().filter(|id| inlines && !recursive.contains(id)) {
            let nested = calls(module, id).filter_map(|callee| inlined_sizes.get(&callee?));
            let size = instructions(module, id).len() + nested.sum::<usize>();
            if size <= SMALL_FUNCTION_INSTRUCTIONS || graph.predecessors[numbers[&Some(id)]].len() == 1 {
                inlined_sizes.insert(id, size);
            }
        }
        let indirect_targets = if numbers.contains_key(&None) { module.address_taken.clone() } else { Vec::new() };
        let worth_inlining = inlined_sizes.into_keys().collect();
        let mut code = reachable.iter().flat_map(|&id| instructions(module, id));
        let maps_addresses = code.any(|instruction| matches!(instruction.op, Op::MapToBlock(_)));
        CallGraph { reachable, indirect_targets, recursive, surely_recursive, maps_addresses, worth_inlining }
    }

    pub fn is_worth_inlining(&self, function: FunctionId) -> bool {
        self.worth_inlining.contains(&function)
    }
}

pub fn instructions(module: &Module, function: FunctionId) -> &[Instruction] {
    module.function(function).body.as_ref().map_or(&[], |body| &body.instructions)
}

/// Those that its instructions name, as often as they do.
pub fn variables(module: &Module, function: FunctionId) -> impl Iterator<Item = VariableId> {
    let operands = instructions(module, function).iter().flat_map(|instruction| &instruction.operands);
    operands.filter_map(|operand| match *operand {
        Operand::Variable(id, _) => Some(id),
        _ => None,
    })
}

/// Each call's callee; `None` for a call through a pointer.
fn calls(module: &Module, function: FunctionId) -> impl Iterator<Item = Option<FunctionId>> {
    let calls = instructions(module, function).iter().filter(|instruction| matches!(instruction.op, Op::Call { .. }));
    calls.map(|call| match call.operands[0] {
        Operand::Function(callee) => Some(callee),
        _ => None,
    })
}
