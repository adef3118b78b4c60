//! Unrolls short counted loops, so that the scheduler can overlap their turns.
//!
//! The copies run with no tests between them while that many turns surely remain; the original loop does the rest.
//! A loop whose turns are known in advance, if that is not too much code, is replaced by that many copies. If
//! it is too much, each turn does a number of copies that divides them.

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use crate::analysis::graph::Graph;
use crate::cost::cost;
use crate::function::{Block, BlockId, Function};
use gpusim_arch::config::Config;
use gpusim_ir::machine::{Class, Effect, Guard, Instr, Operation, Reg, Value};
use gpusim_ir::semantics::evaluate;
use gpusim_ir::{Compare, FunctionId, Module, Op, Opcode, Space, Type};

// These follow what ptxas 13.0 does with loops of 2 to 160 instructions, 0 to 16 loads and 8 to 1,024 turns. They are
// sizes, as `size` measures them.
/// The largest body that is unrolled although its turns are not known: with no loads, with loads, at all, and with a
/// barrier. A global store counts twice.
const MAX_PLAIN_BODY: usize = 20;
const MAX_LOADING_BODY: usize = 42;
const MAX_BODY: usize = 80;
const MAX_BODY_WITH_BARRIER: usize = 57;
/// What two shared loads add to the first of those.
const PER_TWO_SHARED_LOADS: usize = 7;
/// Of all the copies in a turn of a loop whose turns are known.
const MAX_REPEATED: usize = 200;
/// Of the body of a loop that its copies replace, and of them all, less what each sheds as its counter is a constant.
/// Here a load counts twice, and an atomic three times.
const MAX_FLATTENED_BODY: usize = 54;
const MAX_FLATTENED: usize = 640;
const SHED_BY_FLATTENING: usize = 4;
/// The counter's step, its test and the jump.
const CONTROL_INSTRUCTIONS: usize = 3;
/// Those that gather a texture fetch's operands.
const TEXTURE_SETUP_INSTRUCTIONS: usize = 5;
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
pub fn run(function: &mut Function, config: &Config, forbidden: &FxHashSet<u32>) {
    let instruction_set = &config.instruction_set;
    let factor = instruction_set.unroll_factor;
    if factor < 2 {
        return;
    }
    let graph = Graph::of(function);
    let weights = graph.weights();
    let longest = (MAX_REPEATED / 2).max(instruction_set.nested_unroll_instructions as usize / 2);
    let counted = |block: &Block, id| (block.instrs.len() <= longest).then(|| counted(block, id, forbidden))?;
    let mut is_settled = vec![false; function.blocks.len()];
    for (id, is_settled) in is_settled.iter_mut().enumerate() {
        let block = &function.blocks[id];
        if let &[a, b] = &graph.predecessors[id][..]
            && let Some(found) = counted(block, id)
            && let before = if a == id { b } else { a }
            && let Some(turns) = turns(&function.blocks[before], block, id, &found)
        {
            let most = MAX_REPEATED / size(block, config);
            let copies = (factor as usize..=most.min(turns)).rev().find(|&copies| turns.is_multiple_of(copies));
            if turns <= most_turns_to_flatten(block, weights[before] > 1.0, config) {
                flatten(&mut function.blocks[id], id, turns);
            } else if let Some(copies) = copies {
                repeat(&mut function.blocks[id], copies);
            }
            *is_settled = copies.is_some() || most < factor as usize;
        }
    }
    // Three blocks go before each unrolled loop.
    let to_unroll = |(id, block)| counted(block, id).filter(|_| !is_settled[id] && gains_by_overlap(block, config));
    let loops: Vec<Option<Counted>> = function.blocks.iter().enumerate().map(to_unroll).collect();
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

fn count(block: &Block, is_wanted: impl Fn(&Instr) -> bool) -> usize {
    block.instrs.iter().filter(|instr| is_wanted(instr)).count()
}

fn shared_loads(block: &Block) -> usize {
    count(block, |instr| instr.op.effect() == Effect::Reads(Space::Shared))
}

fn is_fetch(instr: &&Instr) -> bool {
    matches!(instr.op, Operation::Texture(_))
}

/// A constant or a parameter is no more than an operand.
fn loads(block: &Block) -> usize {
    let reads_data = |instr: &&Instr| matches!(instr.op.effect(), Effect::Reads(space) if !matches!(space, Space::Param | Space::Const));
    block.instrs.iter().filter(|instr| is_fetch(instr) || reads_data(instr)).count()
}

/// The chip's instructions in a turn besides those that count it.
fn size(block: &Block, config: &Config) -> usize {
    let instructions: usize = block.instrs.iter().map(|instr| cost(instr, config).instructions as usize).sum();
    let setup = TEXTURE_SETUP_INSTRUCTIONS * block.instrs.iter().filter(is_fetch).count();
    (instructions + setup).saturating_sub(CONTROL_INSTRUCTIONS).max(1)
}

fn most_turns_to_flatten(block: &Block, is_nested: bool, config: &Config) -> usize {
    let atomics = count(block, |instr| matches!(instr.op, Operation::Atomic(..)));
    let (length, size) = (block.instrs.len(), size(block, config) + loads(block) + 2 * atomics);
    let usual = if size <= MAX_FLATTENED_BODY {
        MAX_FLATTENED / size.saturating_sub(SHED_BY_FLATTENING).max(2)
    } else {
        MAX_REPEATED / size
    };
    // Unrolled, a loop over a shared tile has addresses that the loop around it does not change.
    let reads_tile = is_nested && 8 * shared_loads(block) >= length;
    usual.max(if reads_tile { config.instruction_set.nested_unroll_instructions as usize / length } else { 0 })
}

/// Whether the loop is short for the waits that its next turn could fill.
fn gains_by_overlap(block: &Block, config: &Config) -> bool {
    let shared = shared_loads(block);
    let for_others = if loads(block) > shared { MAX_LOADING_BODY } else { 0 };
    let has_barrier = count(block, |instr| matches!(instr.op, Operation::Barrier(_))) > 0;
    let for_shared = MAX_PLAIN_BODY + PER_TWO_SHARED_LOADS * shared / 2;
    let stores = count(block, |instr| matches!(instr.op, Operation::Store(access) if access.space == Space::Global));
    size(block, config) + stores
        <= for_shared.clamp(for_others, if has_barrier { MAX_BODY_WITH_BARRIER } else { MAX_BODY })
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
    let is_stepped = |value: Value| value.reg().is_some_and(|reg| writers(reg).next().is_some());
    let (counter, bound, compare) = match test.operands[..] {
        [a, b] if is_stepped(a) => (a.reg()?, b, compare),
        [a, b] => (b.reg()?, a, mirrored(compare)?),
        _ => return None,
    };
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

/// The same comparison of integers, with its operands changing places.
fn mirrored(compare: Compare) -> Option<Compare> {
    use Compare::*;
    [(Eq, Eq), (Ne, Ne), (Lt, Gt), (Le, Ge), (Gt, Lt), (Ge, Le)]
        .into_iter()
        .find_map(|(a, b)| (a == compare).then_some(b))
}

/// How often the loop turns, where its counter starts from a constant in the block before it.
fn turns(before: &Block, block: &Block, id: BlockId, found: &Counted) -> Option<usize> {
    let start = before.instrs.iter().rfind(|instr| instr.results.contains(&found.counter))?;
    let start = (start.op == Operation::Copy && start.guard.is_none()).then(|| start.operands[0].constant())??;
    let (bound, guard) = (found.bound.constant()?, block.instrs.last()?.guard?);
    let tested = block.instrs.iter().find(|instr| instr.results.contains(&guard.predicate))?;
    let Operation::Compute(test) = tested.op else { return None };
    let goes_on_if_true = guard.negated != (block.successors[0] == id);
    let goes_on_after = |turns: u32| {
        let counter = start.wrapping_add_signed(found.step.wrapping_mul(turns as i32));
        let [a, b] = if tested.operands[0] == found.counter.into() { [counter, bound] } else { [bound, counter] };
        (evaluate(&test, [a.into(), b.into(), 0, 0])[0] != 0) == goes_on_if_true
    };
    let number = |bits: u32| if test.ty.is_signed() { i64::from(bits as i32) } else { i64::from(bits) };
    // The counter moves straight to the bound, so the test gives one answer until it is there.
    let steps = u32::try_from((number(bound) - number(start)) / i64::from(found.step)).ok()?;
    let turns = (steps.max(1)..=steps.checked_add(1)?).find(|&turns| !goes_on_after(turns))?;
    (turns == 1 || goes_on_after(1) && goes_on_after(turns - 1)).then_some(turns as usize)
}

/// Each turn does the work of so many.
fn repeat(block: &mut Block, copies: usize) {
    let (jump, body) = block.instrs.split_last().expect("a counted loop ends in a jump");
    block.instrs = std::iter::repeat_n(body, copies).flatten().chain([jump]).cloned().collect();
}

fn flatten(block: &mut Block, id: BlockId, turns: usize) {
    repeat(block, turns);
    block.instrs.last_mut().expect("a counted loop ends in a jump").guard = None;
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
