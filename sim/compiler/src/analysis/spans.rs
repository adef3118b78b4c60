//! Where each register is in use, as stretches of the text. Their cost does not grow with the pressure.
//!
//! Point `n` is just after the function's `n`th instruction. In use there are the registers that are live, and that
//! instruction's results whether live or not.

use std::ops::Range;

use super::graph::Graph;
use super::liveness::Liveness;
use crate::function::Function;
use gpusim_ir::machine::{Class, Reg};

/// Visits every stretch of points at which a register is in use, those that start later first.
pub fn visit_spans(function: &Function, liveness: &Liveness, mut visit: impl FnMut(Reg, Range<usize>)) {
    // Where the span of each register that is live ends.
    let mut ends = function.per_register(None::<u32>);
    let mut point = function.len();
    let mut close = |reg: Reg, start: usize, end: Option<u32>| {
        let span = start..end.map_or(start + 1, |end| end as usize);
        if !span.is_empty() {
            visit(reg, span);
        }
    };
    for (id, block) in function.blocks.iter().enumerate().rev() {
        let (leaving, below) = (liveness.live_out(id), id + 1);
        if below < function.blocks.len() {
            liveness.live_in(below).without(leaving).for_each(|reg| close(reg, point, ends[reg].take()));
            leaving.without(liveness.live_in(below)).for_each(|reg| ends[reg] = Some(point as u32));
        } else {
            leaving.iter().for_each(|reg| ends[reg] = Some(point as u32));
        }
        for instr in block.instrs.iter().rev() {
            point -= 1;
            for (place, &reg) in instr.results.iter().enumerate() {
                if !instr.results[..place].contains(&reg) {
                    close(reg, point, ends[reg].take());
                }
            }
            instr.uses().for_each(|reg| _ = ends[reg].get_or_insert(point as u32));
        }
    }
    liveness.live_in(0).iter().for_each(|reg| close(reg, 0, ends[reg]));
}

/// By point and by kind: how many registers of that kind are in use.
pub fn pressures<const KINDS: usize>(
    function: &Function,
    liveness: &Liveness,
    kind_of: impl Fn(Reg) -> Option<usize>,
) -> Vec<[i32; KINDS]> {
    let mut counts = vec![[0; KINDS]; function.len() + 1];
    visit_spans(function, liveness, |reg, span| {
        if let Some(kind) = kind_of(reg) {
            counts[span.start][kind] += 1;
            counts[span.end][kind] -= 1;
        }
    });
    counts.pop();
    for point in 1..counts.len() {
        counts[point] = std::array::from_fn(|kind| counts[point - 1][kind] + counts[point][kind]);
    }
    counts
}

/// By point: how many of the registers that count are in use.
pub fn pressure(function: &Function, liveness: &Liveness, counts: impl Fn(Reg) -> bool) -> Vec<usize> {
    pressures(function, liveness, |reg| counts(reg).then_some(0)).into_iter().map(|[count]| count as usize).collect()
}

/// The most of the registers that count which are in use at once.
pub fn peak(function: &Function, counts: impl Fn(Reg) -> bool) -> usize {
    pressure(function, &Liveness::of(function, &Graph::of(function)), counts).into_iter().max().unwrap_or(0)
}

pub fn is_in(class: Class) -> impl Fn(Reg) -> bool + Copy {
    move |reg| reg.class() == class
}
