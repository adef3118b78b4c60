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
    let liveness = Liveness::of(function, &graph);
    for &head in &graph.order {
        let block = &function.blocks[head];
        let (&[taken, untaken], Some(&Instr { op: Operation::Jump, guard: Some(guard), .. })) =
            (&block.successors[..], block.instrs.last())
        else {
            continue;
        };
        let after = |arm| short_arm_leads_to(function, &graph, arm, guard, longest_with_load as usize);
        let inverse = Guard { negated: !guard.negated, ..guard };
        // Each arm, its guard, and the block whose lanes must find their registers intact.
        let (arms, join) = match (after(taken), after(untaken)) {
            (Some(a), Some(b)) if a == b => (vec![(untaken, inverse, taken), (taken, guard, a)], a),
            (_, Some(join)) if join == taken => (vec![(untaken, inverse, join)], join),
            (Some(join), _) if join == untaken => (vec![(taken, guard, join)], join),
            _ => continue,
        };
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
