//! The two ways in which a choice of register slows the code down.
//!
//! Two operands of one instruction may be in the same bank. And a memory instruction reads its registers some time
//! after it issues, so overwriting one at once means a wait.

use super::color::{Coloring, NONE, Occupied};
use super::interference::Points;
use crate::analysis::lists::Lists;
use crate::analysis::tuples::Tuple;
use crate::function::Function;
use gpusim_arch::config::RegisterFile;
use gpusim_ir::machine::{Class, Instr, Operation, Reg};

/// For how long a memory instruction keeps its operands. ptxas 13.0 reuses the address of a load 12 instructions later.
const HELD_INSTRUCTIONS: usize = 12;

/// The lists are by register number.
pub struct Delays {
    /// Those that should be in another bank.
    read_together: Lists<Reg>,
    /// The points at which a memory instruction may have yet to read it, and those at which it is written.
    held: Lists<Points>,
    written: Lists<Points>,
    held_colors: Occupied,
    written_colors: Occupied,
    /// Scratch, by colour and by bank.
    found: [Vec<u64>; 2],
    clashes: Vec<usize>,
}

impl Delays {
    /// For so many words of points, and so many colours.
    pub fn new(function: &Function, words: usize, colors: usize, file: &RegisterFile) -> Self {
        let (mut pairs, mut held, mut written, mut start) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for block in &function.blocks {
            let end = start + block.instrs.len();
            for (point, instr) in (start..).zip(&block.instrs) {
                // Of three operands, it is enough that two differ.
                if let [a, b] | [a, b, _] = banked_operands(instr)[..] {
                    pairs.extend([(a.number(), b), (b.number(), a)]);
                }
                for reg in instr.reads().filter(|reg| is_general(reg) && reads_late(instr)) {
                    let span = point + 1..end.min(point + 1 + HELD_INSTRUCTIONS);
                    held.extend(Points::of(span).map(|points| (reg.number(), points)));
                }
                for reg in instr.results.iter().copied().filter(is_general) {
                    written.extend(Points::of(point..point + 1).map(|points| (reg.number(), points)));
                }
            }
            start = end;
        }
        let count = function.registers.len();
        Delays {
            read_together: Lists::grouped(count, &pairs),
            held: Lists::grouped(count, &held),
            written: Lists::grouped(count, &written),
            held_colors: Occupied::new(words),
            written_colors: Occupied::new(words),
            found: [vec![0; colors], vec![0; colors]],
            clashes: vec![0; file.banks as usize],
        }
    }

    /// Adds to each place, which is the colour of the first member, the delays that the members would meet there.
    pub fn charge(&mut self, members: &[Reg], coloring: &Coloring, places: &mut [(usize, usize)]) {
        let Delays { found: [overwrites, is_overwritten], clashes, .. } = self;
        let banks = clashes.len();
        // The stack pointer comes between the first two colours.
        let bank = |color: usize| (color + usize::from(color > 0)) % banks;
        for (offset, member) in members.iter().map(|member| member.number()).enumerate() {
            self.held_colors.look_up(self.written[member].iter().copied(), overwrites);
            self.written_colors.look_up(self.held[member].iter().copied(), is_overwritten);
            clashes.fill(0);
            let others = self.read_together[member].iter().map(|&other| coloring.colors[other]);
            others.filter(|&color| color != NONE).for_each(|color| clashes[bank(color)] += 1);
            for (first, delay) in places.iter_mut() {
                let color = *first + offset;
                *delay += clashes[bank(color)] + usize::from(overwrites[color] | is_overwritten[color] != 0);
            }
        }
    }

    pub fn note(&mut self, reg: Reg, color: usize) {
        self.held_colors.take(self.held[reg.number()].iter().copied(), color);
        self.written_colors.take(self.written[reg.number()].iter().copied(), color);
    }
}

fn is_general(reg: &Reg) -> bool {
    reg.class() == Class::General
}

/// An address counts as its low word.
fn banked_operands(instr: &Instr) -> Tuple {
    let words = instr.operands.iter().enumerate().filter(|&(place, _)| place != 1 || !instr.op.has_address());
    words.filter_map(|(_, word)| word.reg()).filter(is_general).collect()
}

fn reads_late(instr: &Instr) -> bool {
    instr.op.has_address() || matches!(instr.op, Operation::Texture(_) | Operation::Warp(_))
}
