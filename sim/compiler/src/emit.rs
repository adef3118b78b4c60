//! Lays blocks out as one list of instructions, and marks where lanes meet and where they may be spinning.

use rustc_hash::FxHashSet;

use super::analysis::graph::Graph;
use super::analysis::reconvergence::reconvergence_points;
use super::cost::cost;
use super::cost_class::cost_class;
use super::function::{Block, BlockId, Function};
use super::passes::emulate_atomics;
use super::program::{Emitted, Pc};
use gpusim_arch::config::{Config, Pipe};
use gpusim_ir::machine::{Instr, Operation, Value};
use gpusim_ir::{CacheHint, MbarrierOp, Order};

/// Whether a block can observe another thread's progress.
pub fn observes_others(block: &Block) -> bool {
    emulate_atomics::is_observed(block).unwrap_or_else(|| block.instrs.iter().any(is_observing))
}

pub fn is_observing(instr: &Instr) -> bool {
    match instr.op {
        Operation::Load(access) => access.order != Order::Weak || access.cache == CacheHint::L2Only,
        Operation::Atomic(..) => !instr.results.is_empty(),
        Operation::Mbarrier(_, MbarrierOp::Test { .. })
        | Operation::Sleep
        | Operation::Fence(_)
        | Operation::Malloc => true,
        _ => false,
    }
}

/// Appends the function to `code`. The targets of its calls are left to the caller.
pub fn emit(
    function: &Function,
    splits: &[bool],
    routine: usize,
    callees_observe_others: bool,
    config: &Config,
    code: &mut Vec<Emitted>,
) {
    let graph = Graph::of(function);
    let reconvergence_points = reconvergence_points(function, &graph);
    let makes_calls = |block: &Block| block.instrs.iter().any(|instr| matches!(instr.op, Operation::Call(_)));
    let may_wait = |block: &Block| observes_others(block) || (callees_observe_others && makes_calls(block));
    // A loop that is too deep to be listed may poll if anything does.
    let mut heads_polling_loop = vec![function.blocks.iter().any(may_wait); function.blocks.len()];
    for found in graph.loops() {
        heads_polling_loop[found.header] = found.blocks.iter().any(|&block| may_wait(&function.blocks[block]));
    }

    // Targets are block numbers until every block has its place.
    let first = code.len();
    let mut starts = Vec::new();
    for (id, block) in function.blocks.iter().enumerate() {
        let start = code.len();
        starts.push(start as Pc);
        // An atomic's own retry ends with no help from another thread, though a loop that waits may share its header.
        let is_retry = |target: BlockId| target == id && emulate_atomics::is_observed(block).is_some();
        let emitted = |instr: Instr, targets: &[BlockId]| Emitted {
            class: cost_class(&instr, &config.operations),
            cost: cost(&instr, config),
            routine,
            targets: targets.iter().map(|&target| target as Pc).collect(),
            reconvergence_point: reconvergence_points[id].filter(|_| !targets.is_empty()).map(|block| block as Pc),
            closes_loop: targets.iter().any(|&target| graph.is_back_edge(id, target)),
            polls: targets
                .iter()
                .any(|&target| graph.is_back_edge(id, target) && heads_polling_loop[target] && !is_retry(target)),
            is_indirect_target: false,
            instr,
        };
        let (last, body) = block.instrs.split_last().expect("every block has an instruction that ends it");
        code.extend(body.iter().map(|instr| emitted(instr.clone(), &[])));
        // A back edge stays a real jump, so that it can be counted as a turn of the loop.
        let falls_to = |target: BlockId| target == id + 1 && !graph.is_back_edge(id, target);
        let mut last = last.clone();
        match (last.op, &block.successors[..]) {
            (Operation::Jump, &[next]) => code.extend((!falls_to(next)).then(|| emitted(last, &[next]))),
            (Operation::Jump, &[mut taken, mut untaken]) => {
                if let Some(guard) = last.guard.as_mut().filter(|_| falls_to(taken)) {
                    guard.negated ^= true;
                    std::mem::swap(&mut taken, &mut untaken);
                }
                code.push(emitted(last.clone(), &[taken]));
                code.extend((!falls_to(untaken)).then(|| emitted(Instr { guard: None, ..last }, &[untaken])));
            }
            (_, successors) => code.push(emitted(last, successors)),
        }
        if !function.is_debug_build {
            balance_pipes(&mut code[start..]);
        }
    }
    let reconvergence_blocks: FxHashSet<BlockId> = reconvergence_points
        .iter()
        .zip(splits)
        .filter_map(|(reconvergence_point, &splits)| reconvergence_point.filter(|_| splits))
        .collect();
    for block in reconvergence_blocks {
        code[starts[block] as usize].cost.instructions += config.instruction_set.reconvergence_instructions;
    }
    if routine == 0 {
        code[first].cost.instructions += config.instruction_set.prologue_instructions;
    }
    if config.instruction_set.loads_parameters {
        charge_parameter_loads(code, &starts, &graph.weights());
    }
    for emitted in &mut code[first..] {
        emitted
            .targets
            .iter_mut()
            .chain(&mut emitted.reconvergence_point)
            .for_each(|block| *block = starts[*block as usize]);
    }
}

/// A parameter that is an operand takes one load into a uniform register: where it is first used, or before the loops.
fn charge_parameter_loads(code: &mut [Emitted], starts: &[Pc], weights: &[f64]) {
    let mut loaded = FxHashSet::default();
    for pc in starts[0] as usize..code.len() {
        let instr = &code[pc].instr;
        let is_parameter =
            |value: &&Value| matches!(value, Value::Parameter(_) | Value::LaunchConstant(_) | Value::Extent(_));
        if instr.op != Operation::Copy
            && instr.operands.iter().find(is_parameter).is_some_and(|&value| loaded.insert(value))
        {
            let is_in_loop = weights[starts.partition_point(|&start| start as usize <= pc) - 1] > 1.0;
            code[if is_in_loop { starts[0] as usize } else { pc }].cost.instructions += 1;
        }
    }
}

/// Sends each instruction that has a choice to the pipe with less to do in this block.
fn balance_pipes(block: &mut [Emitted]) {
    // In halves of a pass: float work can use either half of a pipe of which one half multiplies integers.
    let mut loads = [0; Pipe::COUNT];
    let add = |loads: &mut [u32; Pipe::COUNT], pipe: Pipe, passes: u32| match pipe {
        Pipe::Float => loads[Pipe::Multiply as usize] += passes,
        _ => loads[pipe as usize] += 2 * passes,
    };
    for fixed in block.iter().map(|emitted| emitted.cost).filter(|cost| cost.alternative_pipe.is_none()) {
        add(&mut loads, fixed.pipe, fixed.passes);
    }
    for cost in block.iter_mut().map(|emitted| &mut emitted.cost) {
        if let Some(other) = cost.alternative_pipe {
            let load =
                |pipe| if pipe == Pipe::Float { 2 * loads[Pipe::Multiply as usize] } else { loads[pipe as usize] };
            if load(other) < load(cost.pipe) {
                cost.pipe = other;
            }
            add(&mut loads, cost.pipe, cost.passes);
        }
    }
}
