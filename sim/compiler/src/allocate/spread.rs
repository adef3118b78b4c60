//! Colours the general registers as an assembler does that has some to spare. This is why ptxas gives a small kernel
//! more registers than it ever has values.
//!
//! Tuples are aligned, which leaves holes. Two operands of one instruction go to different banks, even if that takes a
//! new register. And a memory instruction reads its registers some time after it issues, so overwriting one at once
//! would mean a wait: they are left alone for a few more instructions.

use smallvec::SmallVec;

use super::color::{Coloring, NONE, Occupied};
use super::interference::{Interference, Points};
use crate::analysis::lists::Lists;
use crate::analysis::tuples::{Tuple, tuples};
use crate::function::Function;
use gpusim_arch::config::RegisterFile;
use gpusim_ir::machine::{Class, Operation, Reg};

/// For how long a memory instruction keeps its operands. ptxas 13.0 reuses the address of a load 12 instructions later.
const HELD_INSTRUCTIONS: usize = 12;

/// `None` if that takes over `limit` registers.
pub fn color(function: &Function, interference: &Interference, limit: usize, file: &RegisterFile) -> Option<Coloring> {
    let (tuples, held, read_together) = (tuples(function), held_points(function), read_together(function));
    let points = |reg: Reg| interference.points[reg.number()].iter().chain(&held[reg.number()]).copied();
    // The chip's second register is the stack pointer, and has no colour.
    let place = |color: usize| color + usize::from(color > 0);
    let bank = |color: usize| place(color) % file.banks as usize;
    let mut coloring = Coloring { colors: function.per_register(NONE), count: 0 };
    let mut occupied = Occupied::new(interference.words);
    let (mut taken, mut fits, mut clashes) = (vec![0; limit], Vec::new(), vec![0; file.banks as usize]);
    let mut widest_first = interference.nodes.clone();
    widest_first.sort_by_key(|&reg| std::cmp::Reverse(tuples[reg].as_ref().map_or(1, Tuple::len)));
    for reg in widest_first {
        if coloring.colors[reg] != NONE {
            continue;
        }
        let members = tuples[reg].clone().unwrap_or_else(|| Tuple::from_slice(&[reg]));
        fits.clear();
        fits.extend((0..=limit.checked_sub(members.len())?).filter(|first| (first + 1) % members.len() == 0));
        for (offset, &member) in members.iter().enumerate() {
            occupied.look_up(points(member), &mut taken);
            fits.retain(|first| taken[first + offset] == 0);
        }
        let colors_of = |others: &[Reg]| -> SmallVec<[usize; 8]> {
            others.iter().map(|&other| coloring.colors[other]).filter(|&color| color != NONE).collect()
        };
        clashes.fill(0);
        for color in colors_of(&read_together[reg.number()]) {
            clashes[bank(color)] += usize::from(members.len() == 1);
        }
        let of_partners = colors_of(&interference.partners[members[0].number()]);
        let best = fits.iter().copied().min_by_key(|first| (!of_partners.contains(first), clashes[bank(*first)]))?;
        for (color, &member) in (best..).zip(&members) {
            occupied.take(points(member), color);
            coloring.colors[member] = color;
            coloring.count = coloring.count.max(color + 1);
        }
    }
    Some(coloring)
}

/// By register number: those that should be in another bank. Of three operands, it is enough that two differ.
fn read_together(function: &Function) -> Lists<Reg> {
    let mut pairs = Vec::new();
    for instr in function.instrs() {
        // An address counts as its low word.
        let words = instr.operands.iter().enumerate().filter(|&(place, _)| place != 1 || !instr.op.has_address());
        let read: Tuple =
            words.filter_map(|(_, word)| word.reg()).filter(|reg| reg.class() == Class::General).collect();
        if let [a, b] | [a, b, _] = read[..] {
            pairs.extend([(a.number(), b), (b.number(), a)]);
        }
    }
    Lists::grouped(function.registers.len(), &pairs)
}

/// By register number: the points at which a memory instruction of the block may have yet to read it.
fn held_points(function: &Function) -> Lists<Points> {
    let (mut held, mut start) = (Vec::new(), 0);
    for block in &function.blocks {
        let end = start + block.instrs.len();
        for (point, instr) in (start..).zip(&block.instrs) {
            if instr.op.has_address() || matches!(instr.op, Operation::Texture(_) | Operation::Warp(_)) {
                for reg in instr.reads().filter(|reg| reg.class() == Class::General) {
                    held.extend(
                        Points::of(point..end.min(point + HELD_INSTRUCTIONS)).map(|points| (reg.number(), points)),
                    );
                }
            }
        }
        start = end;
    }
    Lists::grouped(function.registers.len(), &held)
}
