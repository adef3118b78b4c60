//! Unrolls short counted loops that access memory, so that the scheduler can overlap their turns.
//!
//! The copies run with no tests between them while that many turns surely remain; the original loop does the rest.
//! A loop whose turns are known in advance, if that is not too much code, is replaced by that many copies.

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use crate::analysis::graph::Graph;
use crate::function::{Block, BlockId, Function};
use gpusim_arch::config::InstructionSet;
use gpusim_ir::machine::{Class, Effect, Guard, Instr, Operation, Reg, Value};
use gpusim_ir::semantics::evaluate;
use gpusim_ir::{Compare, FunctionId, Module, Op, Opcode, Space, Type};

// These follow what ptxas 13.0 does with loops of 10 to 280 instructions and 4 to 64 turns.
const MAX_BODY_INSTRUCTIONS: usize = 24;
/// A longer body is still worth it if one in five of its instructions is a shared load, or if its turns are known.
const MAX_LONG_BODY_INSTRUCTIONS: usize = 64;
/// Of all the copies that replace a whole loop.
const MAX_FLATTENED_INSTRUCTIONS: usize = 512;
const MAX_STEP: u32 = 1 << 20;

/// A loop that goes on while `counter`, just stepped, has not reached `bound`.
struct Counted {
    counter: Reg,
    step: i32,
    bound: Value,
    /// It also turns with the counter at the bound.
    is_inclusive: bool,
    ty: Type,
}

/// `forbidden` holds the lines of the branches that close loops marked `nounroll`.
pub fn run(function: &mut Function, instruction_set: &InstructionSet, forbidden: &FxHashSet<u32>) {
    let factor = instruction_set.unroll_factor;
    if factor < 2 {
        return;
    }
    let graph = Graph::of(function);
    let weights = graph.weights();
    let longest = MAX_LONG_BODY_INSTRUCTIONS.max(instruction_set.nested_unroll_instructions as usize / 2);
    let counted = |block: &Block, id| (block.instrs.len() <= longest).then(|| counted(block, id, forbidden))?;
    for id in 0..function.blocks.len() {
        let block = &function.blocks[id];
        if let &[a, b] = &graph.predecessors[id][..]
            && let Some(found) = counted(block, id)
            && let before = if a == id { b } else { a }
            && let room = room_to_flatten(block, weights[before] > 1.0, instruction_set)
            && let Some(turns) = turns(&function.blocks[before], block, id, &found, room / block.instrs.len())
        {
            flatten(&mut function.blocks[id], id, turns);
        }
    }
    // Three blocks go before each unrolled loop.
    let loops: Vec<Option<Counted>> =
        (0..).zip(&function.blocks).map(|(id, block)| counted(block, id).filter(|_| gains_by_overlap(block))).collect();
    let entries: Vec<BlockId> = loops
        .iter()
        .scan(0, |next, found| Some(std::mem::replace(next, *next + if found.is_some() { 4 } else { 1 })))
        .collect();
    for ((id, mut block), found) in std::mem::take(&mut function.blocks).into_iter().enumerate().zip(loops) {
        block
            .successors
            .iter_mut()
            .for_each(|next| *next = entries[*next] + if *next == id && found.is_some() { 3 } else { 0 });
        if let Some(found) = found {
            let unrolled = unrolled(function, &block, &found, factor, entries[id]);
            function.blocks.extend(unrolled);
        }
        function.blocks.push(block);
    }
}

fn shared_loads(block: &Block) -> usize {
    block.instrs.iter().filter(|instr| instr.op.effect() == Effect::Reads(Space::Shared)).count()
}

/// The most instructions that may replace the loop.
fn room_to_flatten(block: &Block, is_nested: bool, instruction_set: &InstructionSet) -> usize {
    let length = block.instrs.len();
    let usual = if length <= MAX_LONG_BODY_INSTRUCTIONS { MAX_FLATTENED_INSTRUCTIONS } else { 0 };
    // Unrolled, a loop over a shared tile has addresses that the loop around it does not change.
    let reads_tile = is_nested && 8 * shared_loads(block) >= length;
    usual.max(if reads_tile { instruction_set.nested_unroll_instructions as usize } else { 0 })
}

/// Whether the loop is short, and has waits that its next turn could fill.
fn gains_by_overlap(block: &Block) -> bool {
    let waits = |instr: &Instr| matches!(instr.op, Operation::Load(_) | Operation::Store(_) | Operation::Barrier(_));
    block.instrs.len() <= 1 + (5 * shared_loads(block)).clamp(MAX_BODY_INSTRUCTIONS, MAX_LONG_BODY_INSTRUCTIONS)
        && block.instrs.iter().any(waits)
}

fn counted(block: &Block, id: BlockId, forbidden: &FxHashSet<u32>) -> Option<Counted> {
    let (jump, body) = block.instrs.split_last()?;
    let guard = jump.guard.filter(|_| block.successors.contains(&id) && !forbidden.contains(&jump.position.line))?;
    // Lanes with different numbers of turns part sooner once unrolled, which a collective instruction would see.
    let is_plain = |instr: &Instr| match instr.op {
        Operation::Barrier(_) => true,
        Operation::Load(access) | Operation::Store(access) if access.space == Space::Shared => true,
        op => !matches!(op.effect(), Effect::Ordered | Effect::Collective),
    };
    if !body.iter().all(is_plain) {
        return None;
    }
    let writers = |reg: Reg| body.iter().enumerate().filter(move |(_, instr)| instr.results.contains(&reg));
    let only_writer = |reg| writers(reg).next().filter(|(_, instr)| instr.guard.is_none() && writers(reg).count() == 1);

    let (tested_at, test) = only_writer(guard.predicate)?;
    let (Opcode::Setp { compare, combine: None, paired: false }, ty) =
        test.as_integer().filter(|(_, ty)| ty.bits() == 32)?
    else {
        return None;
    };
    let [Value::Reg(counter), bound] = test.operands[..] else { return None };
    let (stepped_at, add) = only_writer(counter)?;
    let step = add.operands.get(1)?.constant()? as i32;
    let is_counter =
        matches!(add.as_integer(), Some((Opcode::Add, ty)) if ty.bits() == 32) && add.operands[0] == counter.into();
    let is_fixed = bound.reg().is_none_or(|reg| writers(reg).next().is_none());
    let goes_on_if_true = guard.negated != (block.successors[0] == id);
    let ty = match (compare, goes_on_if_true, step > 0) {
        (Compare::Ne, true, _) | (Compare::Eq, false, _) => Type::S32,
        (Compare::Lt | Compare::Le, true, true) | (Compare::Ge | Compare::Gt, false, true) => ty,
        (Compare::Gt | Compare::Ge, true, false) | (Compare::Le | Compare::Lt, false, false) => ty,
        _ => return None,
    };
    let is_inclusive =
        matches!((compare, goes_on_if_true), (Compare::Le | Compare::Ge, true) | (Compare::Lt | Compare::Gt, false));
    let is_usable = is_counter && is_fixed && stepped_at < tested_at && (1..=MAX_STEP).contains(&step.unsigned_abs());
    is_usable.then_some(Counted { counter, step, bound, is_inclusive, ty })
}

/// How often the loop turns, where its counter starts from a constant in the block before it and that is not often.
fn turns(before: &Block, block: &Block, id: BlockId, found: &Counted, most: usize) -> Option<usize> {
    let start = before.instrs.iter().rfind(|instr| instr.results.contains(&found.counter))?;
    let start = (start.op == Operation::Copy && start.guard.is_none()).then(|| start.operands[0].constant())??;
    let (bound, guard) = (found.bound.constant()?, block.instrs.last()?.guard?);
    let Operation::Compute(test) = block.instrs.iter().find(|instr| instr.results.contains(&guard.predicate))?.op
    else {
        return None;
    };
    let goes_on_if_true = guard.negated != (block.successors[0] == id);
    (1..=most).find(|&turns| {
        let counter = start.wrapping_add_signed(found.step.wrapping_mul(turns as i32));
        (evaluate(&test, [counter.into(), bound.into(), 0, 0])[0] != 0) != goes_on_if_true
    })
}

fn flatten(block: &mut Block, id: BlockId, turns: usize) {
    let (jump, body) = block.instrs.split_last().expect("a counted loop ends in a jump");
    let copies = std::iter::repeat_n(body, turns).flatten().cloned();
    block.instrs = copies.chain([Instr { guard: None, ..jump.clone() }]).collect();
    block.successors.retain(|next| *next != id);
}

/// The entry test, the copies, and the original loop's test, which are blocks `first` and on.
fn unrolled(
    function: &mut Function,
    original: &Block,
    &Counted { counter, step, bound, is_inclusive, ty }: &Counted,
    factor: u32,
    first: BlockId,
) -> [Block; 3] {
    let (jump, body) = original.instrs.split_last().expect("a counted loop ends in a jump");
    let instr = |opcode, result, operands: [Value; 2]| {
        Instr::new(Operation::integer(opcode, ty), &[result], &operands, jump.position)
    };
    // The limit is the bound less the steps between the copies, held back from wrapping round.
    // The test is exact, so that lanes with as many turns left stay together.
    let span = (step * (factor as i32 - 1) - if is_inclusive { step.signum() } else { 0 }) as u32;
    let (clamp, compare, extreme) = match (step > 0, ty.is_signed()) {
        (true, signed) => (Opcode::Max, Compare::Lt, if signed { i32::MIN as u32 } else { 0 }),
        (false, signed) => (Opcode::Min, Compare::Gt, if signed { i32::MAX as u32 } else { u32::MAX }),
    };
    let [clamped, limit] = [(); 2].map(|()| function.registers.fresh(Class::General));
    let mut branch_if_turns_remain = |mut instrs: Vec<Instr>, otherwise| {
        let predicate = function.registers.fresh(Class::Predicate);
        instrs.push(instr(
            Opcode::Setp { compare, combine: None, paired: false },
            predicate,
            [counter.into(), limit.into()],
        ));
        instrs.push(Instr { guard: Some(Guard { predicate, negated: false, preserves: true }), ..jump.clone() });
        Block { instrs, successors: smallvec![first + 1, otherwise] }
    };
    let setup = vec![
        instr(clamp, clamped, [bound, Value::Constant(extreme.wrapping_add(span))]),
        instr(Opcode::Sub, limit, [clamped.into(), Value::Constant(span)]),
    ];
    let copies = std::iter::repeat_n(body, factor as usize).flatten().cloned().collect();
    let is_test = |instr: &&Instr| jump.reads().any(|predicate| instr.results.contains(&predicate));
    let last_test = body.iter().filter(is_test).chain([jump]).cloned().collect();
    [
        branch_if_turns_remain(setup, first + 3),
        branch_if_turns_remain(copies, first + 2),
        Block { instrs: last_test, successors: original.successors.clone() },
    ]
}

/// The lines of the branches to code that is marked `nounroll`.
pub fn branches_not_to_unroll(module: &Module, functions: &[FunctionId]) -> FxHashSet<u32> {
    let bodies = functions.iter().filter_map(|&id| module.function(id).body.as_ref());
    let marked = bodies.flat_map(|body| {
        body.instructions
            .iter()
            .filter(|branch| matches!(branch.op, Op::Branch(label) if body.labels[label.index()].forbids_unrolling))
    });
    marked.map(|branch| branch.position.line).collect()
}
