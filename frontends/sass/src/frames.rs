//! The stack: each routine's frame, and which accesses to it are for arrays, for spills and for saved registers.
//!
//! R1 is the stack pointer. A frame has its arrays at the bottom and its spill slots above them. ptxas 13 marks spill
//! code in the cubin. For an older one, the spills are the highest slots whose stores add up to the size that it printed.

use std::collections::BTreeSet;
use std::ops::Range;

use gpusim_ir::machine::{Assembly, Class, INSTRUCTION_BYTES, Instr, Operation, Origin, Reg, Value};
use gpusim_ir::{Access, Opcode, Space};

use crate::error::Error;
use crate::kernel::Request;
use crate::listing::{Listing, number};

const STACK_POINTER: Reg = Reg::new(Class::General, 1);
/// The kind of annotation that marks spill code.
const SPILL: u32 = 1;
/// Beyond any chip's limit on local memory.
const MAX_FRAME_BYTES: u32 = 1 << 22;

pub fn divide(assembly: &mut Assembly, listing: &Listing, request: Request) -> Result<(), Error> {
    let kernel = &request.module.ir().function(request.kernel).name;
    let ends = assembly.routines.iter().skip(1).map(|routine| routine.entry as usize).chain([assembly.code.len()]);
    let spans: Vec<Range<usize>> =
        assembly.routines.iter().zip(ends).map(|(routine, end)| routine.entry as usize..end).collect();
    for (routine, span) in assembly.routines.iter_mut().zip(&spans).skip(1) {
        routine.frame_bytes = reserved_by(&assembly.code[span.clone()]).unwrap_or(0).min(MAX_FRAME_BYTES);
        mark_saves(&mut assembly.code[span.clone()]);
    }
    // The stated size may have the callees' frames too.
    let stated = listing.figure(kernel, "FRAME_SIZE")?.unwrap_or(0).min(MAX_FRAME_BYTES);
    let frame_bytes = reserved_by(&assembly.code[spans[0].clone()]).map_or(stated, |own| own.min(stated));
    assembly.routines[0].frame_bytes = frame_bytes;
    assembly.has_unbounded_stack = is_unbounded(assembly, &spans);

    let annotations = listing.attributes(kernel, "ANNOTATIONS")?.concat();
    let marked = annotations.chunks_exact(8).filter(|entry| number(entry, 0, 4) == SPILL);
    let mut spills: BTreeSet<usize> = marked.map(|entry| (number(entry, 4, 4) / INSTRUCTION_BYTES) as usize).collect();
    let own = &assembly.code[spans[0].clone()];
    if spills.is_empty() {
        let lowest = lowest_spill(own, request.spill_store_bytes);
        spills.extend((0..own.len()).filter(|&pc| slot(&own[pc].0).is_some_and(|access| access.offset >= lowest)));
    }
    for pc in spills {
        let instr = assembly.code.get_mut(pc).map(|(instr, _)| instr).filter(|instr| is_local(instr));
        instr.filter(|instr| instr.origin == Origin::Source).into_iter().for_each(|instr| instr.origin = Origin::Spill);
    }

    let offsets = |origin: Origin| {
        let own = assembly.code[spans[0].clone()].iter().filter(move |(instr, _)| instr.origin == origin);
        own.filter_map(|(instr, _)| Some(slot(instr)?.offset))
    };
    let lowest = offsets(Origin::Spill).min().filter(|&lowest| offsets(Origin::Source).all(|offset| offset < lowest));
    assembly.array_bytes = lowest.map_or(frame_bytes, |lowest| lowest.clamp(0, frame_bytes.into()) as u32);
    Ok(())
}

fn is_local(instr: &Instr) -> bool {
    matches!(instr.op, Operation::Load(access) | Operation::Store(access) if access.space == Space::Local)
}

/// An access at a fixed place in the frame.
fn slot(instr: &Instr) -> Option<Access> {
    let (Operation::Load(access) | Operation::Store(access)) = instr.op else { return None };
    (is_local(instr) && instr.operands[0] == Value::Reg(STACK_POINTER) && instr.modifiers.is_empty()).then_some(access)
}

/// What an instruction adds to the stack pointer, if that is a constant.
fn step(instr: &Instr) -> Option<i32> {
    match (instr.as_integer(), &instr.results[..], &instr.operands[..]) {
        (Some((Opcode::Add, _)), [STACK_POINTER], &[Value::Reg(STACK_POINTER), Value::Constant(step)]) => {
            Some(step as i32)
        }
        _ => None,
    }
}

/// The most by which a routine lowers the stack pointer.
fn reserved_by(code: &[(Instr, Vec<u32>)]) -> Option<u32> {
    code.iter().filter_map(|(instr, _)| step(instr)).filter(|&step| step < 0).min().map(i32::unsigned_abs)
}

/// The offset from which a kernel's slots are spills. With no size to go by, a frame that nothing points into has only those.
fn lowest_spill(code: &[(Instr, Vec<u32>)], spill_store_bytes: Option<u32>) -> i64 {
    let instrs = || code.iter().map(|(instr, _)| instr);
    let Some(mut rest) = spill_store_bytes else {
        let points_into = |instr: &Instr| {
            slot(instr).is_none() && step(instr).is_none() && instr.sources().any(|reg| reg == STACK_POINTER)
        };
        return if instrs().any(points_into) { i64::MAX } else { 0 };
    };
    let mut stores: Vec<_> =
        instrs().filter(|instr| matches!(instr.op, Operation::Store(_))).filter_map(slot).collect();
    stores.sort_by_key(|access| std::cmp::Reverse(access.offset));
    let mut lowest = i64::MAX;
    for access in stores {
        if rest == 0 {
            break;
        }
        (rest, lowest) = (rest.saturating_sub(access.bytes()), access.offset);
    }
    lowest
}

/// A function saves a register for its caller by storing it before it has written it, and has the slot for nothing else.
fn mark_saves(code: &mut [(Instr, Vec<u32>)]) {
    /// Those below this are the caller's to save, and may be arguments, but for R2.
    const FIRST_SAVED: usize = 16;
    let (mut written, mut saves) = (BTreeSet::new(), BTreeSet::new());
    for (instr, _) in code.iter().take_while(|(instr, _)| !instr.op.is_call()) {
        let is_callers = |value: &Value| {
            value.reg().is_some_and(|reg| (reg.number() >= FIRST_SAVED || reg.number() == 2) && !written.contains(&reg))
        };
        if let (Operation::Store(_), Some(access)) = (instr.op, slot(instr))
            && instr.operands[2..].iter().all(is_callers)
        {
            saves.insert(access.offset);
        }
        written.extend(instr.results.iter().copied());
    }
    for (instr, _) in
        code.iter_mut().filter(|(instr, _)| slot(instr).is_some_and(|access| saves.contains(&access.offset)))
    {
        instr.origin = Origin::Stack;
    }
}

/// Whether the sum of the frames may not be enough.
fn is_unbounded(assembly: &Assembly, spans: &[Range<usize>]) -> bool {
    let instrs = || assembly.code.iter().map(|(instr, _)| instr);
    // Code with no use for a stack takes R1 for other things.
    let uses_stack = assembly.routines.iter().any(|routine| routine.frame_bytes > 0) || instrs().any(is_local);
    let moves_freely =
        instrs().filter(|instr| instr.results.contains(&STACK_POINTER) && step(instr).is_none()).count() > 1;
    let calls_through_pointer = instrs().any(|instr| instr.op.is_call() && !instr.operands.is_empty());

    // Routines that call none of those left are taken away until only cycles remain.
    let callees = |span: &Range<usize>| {
        let calls = assembly.code[span.clone()].iter().filter(|(instr, _)| instr.op.is_call());
        let routine = |&target: &u32| spans.partition_point(|span| span.start <= target as usize) - 1;
        calls.flat_map(|(_, targets)| targets.iter().map(routine)).collect::<BTreeSet<_>>()
    };
    let callees: Vec<_> = spans.iter().map(callees).collect();
    let mut left: BTreeSet<usize> = (0..spans.len()).collect();
    while let Some(&leaf) = left.iter().rfind(|&&routine| callees[routine].is_disjoint(&left)) {
        left.remove(&leaf);
    }
    uses_stack && (moves_freely || calls_through_pointer || !left.is_empty())
}
