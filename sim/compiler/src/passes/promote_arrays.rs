//! Keeps local variables in registers, where every access to them is of whole words at a known address, or can be
//! made so by `select_words`.
//!
//! Unless asked for one variable, it takes a kernel's whole frame or none of it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::select_words;
use crate::analysis::graph::Graph;
use crate::analysis::liveness::Liveness;
use crate::function::{Function, RegisterOrigin, Tag};
use crate::place::summary::{Cause, Reason};
use crate::place::{Binding, Hindrance, Placement};
use gpusim_ir::machine::{Class, Instr, ObjectId, Operation, Reg, Value};
use gpusim_ir::{Home, Order, Space};

/// Takes those whose home is registers, and returns whether there were any. The error is the one that it cannot take.
pub fn requested(function: &mut Function, placement: &Placement) -> Result<bool, (ObjectId, Reason)> {
    let word_of = |instr: &Instr| {
        let object = instr.object.filter(|object| placement.homes[object.0] == Home::Register)?;
        let Binding::Moved { pointer, .. } = placement.arrangement.bindings[object.0] else { return None };
        let addresses = pointer..pointer.saturating_add(placement.objects[object].bytes? as u32);
        Some(first_word(instr, addresses).map_err(|reason| (object, reason)))
    };
    let accesses = function.instrs().filter_map(word_of).collect::<Result<Vec<_>, _>>()?;
    if !accesses.is_empty() {
        promote(function, placement, |instr| word_of(instr)?.ok());
    }
    Ok(!accesses.is_empty())
}

/// Takes the rest of the frame, and returns whether there was any. The error is why it could not.
pub fn frame(function: &mut Function, placement: &Placement, max_indexed_words: u32) -> Result<bool, Reason> {
    if function.array_bytes == 0 {
        return Ok(false);
    }
    let may_move = |instr: &Instr| instr.object.is_none_or(|object| must_stay(object, placement).is_none());
    let selecting = select_words::expanded(function, max_indexed_words)
        .filter(|_| function.instrs().all(may_move))
        .and_then(|expanded| without_frame(&expanded, placement, true).ok());
    *function = match selecting {
        Some(promoted) => Function { is_frame_for_overruns: true, ..promoted },
        None => without_frame(function, placement, false)?,
    };
    Ok(true)
}

/// If it `is_expanded`, the indexed accesses that it still has are for overruns alone.
fn without_frame(function: &Function, placement: &Placement, is_expanded: bool) -> Result<Function, Reason> {
    let addresses = 0..function.array_bytes;
    let is_left = |instr: &Instr| {
        let stays =
            |object: ObjectId| must_stay(object, placement).is_some() && placement.obstacles[object.0].is_none();
        instr.object.is_some_and(stays) || (is_expanded && select_words::is_indexed(instr))
    };
    let word_of = |instr: &Instr| {
        // An overrun into a neighbour stays in memory, where the checks can see it.
        first_word(instr, instr.fixed_bounds().unwrap_or(addresses.clone()))
            .ok()
            .filter(|_| instr.object.is_none_or(|object| must_stay(object, placement).is_none()))
    };
    let keeps_all = |instr: &&Instr| may_reach_frame(instr) && !is_left(instr) && word_of(instr).is_none();
    if let Some(instr) = function.instrs().find(keeps_all) {
        return Err(Reason { cause: Cause::RestOfFrame, ptx_line: instr.position.line });
    }
    let mut promoted = function.clone();
    promote(&mut promoted, placement, word_of);
    // A word that may be read before it is written stays in memory, where the checks can see that.
    if !Liveness::of(&promoted, &Graph::of(&promoted)).live_in(0).is_empty() {
        return Err(Reason { cause: Cause::ReadBeforeWritten, ptx_line: function.blocks[0].instrs[0].position.line });
    }
    let is_emptied = !is_expanded
        && !promoted
            .instrs()
            .filter_map(|instr| instr.object)
            .any(|object| placement.homes[object.0] == Home::Local && placement.objects[object].bytes.is_some());
    Ok(Function { array_bytes: if is_emptied { 0 } else { addresses.end }, ..promoted })
}

/// Why those of the function's `variables` that are in local memory are there. `kept` is what [`frame`] found.
pub fn reasons(
    function: &Function,
    placement: &Placement,
    variables: &[ObjectId],
    is_kernel: bool,
    kept: Option<Reason>,
) -> Vec<(RegisterOrigin, Reason)> {
    let mut own: FxHashMap<ObjectId, Reason> = FxHashMap::default();
    for instr in function.instrs().filter(|_| is_kernel) {
        if let (Some(object), Err(reason)) = (instr.object, first_word(instr, 0..function.array_bytes)) {
            own.entry(object).or_insert(reason);
        }
    }
    let in_frame = variables.iter().filter(|id| placement.homes[id.0] == Home::Local);
    let explain = |id: ObjectId, ptx_line| {
        let escape = placement.obstacles[id.0].map(|obstacle| Reason {
            cause: if obstacle.hindrance == Hindrance::Mixed { Cause::MixedPointer } else { Cause::AddressEscapes },
            ptx_line: obstacle.line,
        });
        let of_frame = if is_kernel { kept } else { kept.map(|_| Reason { cause: Cause::CalledFunction, ptx_line }) };
        let must_stay = must_stay(id, placement).map(|cause| Reason { cause, ptx_line });
        let unoptimised = kept.filter(|reason| reason.cause == Cause::DebugBuild);
        must_stay.or(unoptimised).or(of_frame.and(escape.or(own.get(&id).copied())).or(of_frame))
    };
    in_frame.filter_map(|&id| Some((RegisterOrigin::Variable(id), explain(id, placement.objects[id].line)?))).collect()
}

fn must_stay(object: ObjectId, placement: &Placement) -> Option<Cause> {
    if placement.hints[object.0] == Some(Home::Local) {
        return Some(Cause::Requested);
    }
    placement.objects[object].bytes.is_none().then_some(Cause::SizedAtLaunch)
}

fn promote(function: &mut Function, placement: &Placement, word_of: impl Fn(&Instr) -> Option<u32>) {
    // A word's register is written as often as the word was.
    function.is_ssa = false;
    let mut registers: FxHashMap<u32, Reg> = FxHashMap::default();
    for block in &mut function.blocks {
        for instr in std::mem::take(&mut block.instrs) {
            let Some(first) = word_of(&instr) else {
                block.instrs.push(instr);
                continue;
            };
            let tag = Tag {
                source: instr.object.map(RegisterOrigin::Variable),
                hint: instr.object.and_then(|object| placement.hints[object.0]),
            };
            let words = (first..)
                .map(|word| *registers.entry(word).or_insert_with(|| function.registers.tagged(Class::General, tag)));
            let copy = |to, from: Value| instr.replaced(Operation::Copy, &[to], &[from]);
            match instr.op {
                Operation::Load(_) => {
                    block.instrs.extend(instr.results.iter().zip(words).map(|(&to, word)| copy(to, word.into())))
                }
                _ => block.instrs.extend(instr.operands[2..].iter().zip(words).map(|(&from, word)| copy(word, from))),
            }
        }
    }
}

fn may_reach_frame(instr: &Instr) -> bool {
    let reads_through_pointers =
        matches!(instr.op, Operation::Call(_) | Operation::Print | Operation::AssertFail | Operation::FrameAddress);
    reads_through_pointers || { instr.op }
        .access_mut()
        .is_some_and(|access| matches!(access.space, Space::Local | Space::Generic))
}

fn first_word(instr: &Instr, addresses: Range<u32>) -> Result<u32, Reason> {
    let because = |cause| Reason { cause, ptx_line: instr.position.line };
    let (Operation::Load(access) | Operation::Store(access)) = instr.op else {
        return Err(because(Cause::IrregularAccess));
    };
    let address = instr.operands[0].constant().ok_or(because(Cause::DynamicIndex))?.wrapping_add(access.offset as u32);
    let is_inside =
        address >= addresses.start && address.checked_add(access.bytes()).is_some_and(|end| end <= addresses.end);
    let is_plain = access.order == Order::Weak && access.ty.bytes() >= 4 && address.is_multiple_of(access.bytes());
    match access.space {
        Space::Local if is_plain && is_inside => Ok(address / 4),
        Space::Generic => Err(because(Cause::GenericAccess)),
        _ => Err(because(Cause::IrregularAccess)),
    }
}
