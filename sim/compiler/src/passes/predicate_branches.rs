//! Replaces a branch around a few instructions by guards on them.

use smallvec::smallvec;

use super::expand_float_division;
use crate::analysis::graph::Graph;
use crate::analysis::liveness::Liveness;
use crate::analysis::volatile::is_volatile_shared;
use crate::function::{BlockId, Function};
use gpusim_ir::machine::{Effect, Guard, Instr, Operation};
use gpusim_ir::{Opcode, Space};

/// The CUDA Programming Guide gives 7 as the threshold for a condition that is likely to diverge.
const MAX_ARM_INSTRUCTIONS: usize = 7;

/// An arm that loads from beyond the SM may be as long as `longest_with_load`, since a guard lets its load start early.
pub fn run(function: &mut Function, longest_with_load: u32) {
    let graph = Graph::of(function);
    guard_arms(function, &graph, &graph.order, longest_with_load);
}

/// Only in the loops that this leaves with no branch but their own, so that they can be unrolled.
pub fn in_loops(function: &mut Function, longest_with_load: u32) {
    let graph = Graph::of(function);
    let is_simple = |&id: &BlockId| {
        graph.successors[id].len() == 1
            || graph.successors[id].iter().any(|&next| graph.is_back_edge(id, next))
            || arms(function, &graph, id, longest_with_load).is_some()
    };
    let has_one_latch = |blocks: &[BlockId]| {
        blocks.iter().filter(|&&id| graph.successors[id].iter().any(|&next| graph.is_back_edge(id, next))).count() == 1
    };
    let loops = graph.loops().into_iter().map(|found| found.blocks);
    let heads: Vec<BlockId> = loops
        .filter(|blocks| blocks.len() > 1 && blocks.iter().all(is_simple) && has_one_latch(blocks))
        .flatten()
        .collect();
    if !heads.is_empty() {
        guard_arms(function, &graph, &heads, longest_with_load);
    }
}

/// A block to be guarded, its guard, and the block whose lanes must find their registers intact.
type Arm = (BlockId, Guard, BlockId);

/// Those of the branch that ends `head`, if they are short, and the block where they meet.
fn arms(function: &Function, graph: &Graph, head: BlockId, longest_with_load: u32) -> Option<(Vec<Arm>, BlockId)> {
    let block = &function.blocks[head];
    let (&[taken, untaken], Some(&Instr { op: Operation::Jump, guard: Some(guard), .. })) =
        (&block.successors[..], block.instrs.last())
    else {
        return None;
    };
    let after = |arm| short_arm_leads_to(function, graph, arm, guard, longest_with_load as usize);
    let inverse = Guard { negated: !guard.negated, ..guard };
    match (after(taken), after(untaken)) {
        (Some(a), Some(b)) if a == b => Some((vec![(untaken, inverse, taken), (taken, guard, a)], a)),
        (_, Some(join)) if join == taken => Some((vec![(untaken, inverse, join)], join)),
        (Some(join), _) if join == untaken => Some((vec![(taken, guard, join)], join)),
        _ => None,
    }
}

fn guard_arms(function: &mut Function, graph: &Graph, heads: &[BlockId], longest_with_load: u32) {
    let liveness = Liveness::of(function, graph);
    for &head in heads {
        let Some((arms, join)) = arms(function, graph, head, longest_with_load) else { continue };
        let mut instrs = std::mem::take(&mut function.blocks[head].instrs);
        let jump = instrs.pop().map(|jump| Instr { guard: None, ..jump });
        for (arm, guard, other_lanes) in arms {
            let body = &function.blocks[arm].instrs;
            for instr in &body[..body.len() - 1] {
                let preserves = instr.results.iter().any(|&reg| liveness.live_in(other_lanes).contains(reg));
                instrs.push(Instr { guard: Some(Guard { preserves, ..guard }), ..instr.clone() });
            }
        }
        instrs.extend(jump);
        function.blocks[head].instrs = instrs;
        function.blocks[head].successors = smallvec![join];
    }
}

fn short_arm_leads_to(
    function: &Function,
    graph: &Graph,
    arm: BlockId,
    guard: Guard,
    longest_with_load: usize,
) -> Option<BlockId> {
    let block = &function.blocks[arm];
    let (last, body) = block.instrs.split_last()?;
    let can_be_guarded = |instr: &Instr| {
        let is_long =
            matches!(instr.op, Operation::Compute(op) if matches!(op.opcode, Opcode::Div | Opcode::Rem | Opcode::Sqrt));
        (matches!(instr.op.effect(), Effect::None | Effect::Reads(_) | Effect::Writes(_)) || is_volatile_shared(instr))
            && instr.guard.is_none()
            && !instr.results.contains(&guard.predicate)
            && !is_long
            && !expand_float_division::expands(instr)
    };
    let is_far_load =
        |instr: &Instr| instr.op.effect() == Effect::Reads(Space::Global) || matches!(instr.op, Operation::Texture(_));
    let is_worth_it =
        body.len() <= MAX_ARM_INSTRUCTIONS || body.len() <= longest_with_load && body.iter().any(is_far_load);
    let is_short = is_worth_it && body.iter().all(can_be_guarded);
    match block.successors[..] {
        [join] if is_short && last.op == Operation::Jump && graph.predecessors[arm].len() == 1 => Some(join),
        _ => None,
    }
}
