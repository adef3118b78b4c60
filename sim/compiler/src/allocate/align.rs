//! Colours the general registers as ptxas does, where tuples are aligned.
//!
//! The widest values go first and each takes the lowest place that it can, which leaves holes. With registers to spare,
//! it also avoids [`Delays`], which is why a small kernel gets more registers than it ever has values.

use std::cmp::Reverse;

use super::color::{Coloring, NONE, Occupied};
use super::delays::Delays;
use super::interference::Interference;
use crate::analysis::tuples::{Tuple, led_by, tuples};
use crate::function::Function;
use gpusim_arch::config::RegisterFile;
use gpusim_ir::machine::Reg;

/// With registers to spare, values that live for over this many instructions choose first, and then those that live for
/// [`BRIEF_LIFE`] or less. So a running sum keeps to one bank, and all that is added to it goes to the other. Both are
/// fitted to ptxas 13.0.
const LONG_LIFE: u32 = 30;
const BRIEF_LIFE: u32 = 3;

/// In the fewest registers. `None` if that is over `limit`.
pub fn pack(function: &Function, interference: &Interference, limit: usize) -> Option<Coloring> {
    // Text order needs the fewest for straight-line code; around loops it may not.
    let first = color(function, interference, limit, None, |_| 0);
    if first.as_ref().is_some_and(|first| first.count <= interference.peak + 1) {
        return first;
    }
    color(function, interference, first.as_ref().map_or(limit, |first| first.count - 1), None, |life| life).or(first)
}

/// With the fewest delays that `limit` registers allow.
pub fn spread(function: &Function, interference: &Interference, limit: usize, file: &RegisterFile) -> Option<Coloring> {
    let priority = |life| if life > LONG_LIFE { 2 } else { u32::from(life <= BRIEF_LIFE) };
    color(function, interference, limit, Some(Delays::new(function, interference.words, limit, file)), priority)
}

/// Of values that are as wide, those go first to whose length of life `priority` gives the most.
fn color(
    function: &Function,
    interference: &Interference,
    limit: usize,
    mut delays: Option<Delays>,
    priority: impl Fn(u32) -> u32,
) -> Option<Coloring> {
    let points = |reg: Reg| interference.points[reg.number()].iter().copied();
    let life = |reg: Reg| points(reg).map(|points| points.bits.count_ones()).sum();
    let mut order = tuples_and_lone_registers(function, interference);
    order.sort_by_cached_key(|members| Reverse((members.len(), priority(life(members[0])))));

    let mut coloring = Coloring { colors: function.per_register(NONE), count: 0 };
    let mut occupied = Occupied::new(interference.words);
    let (mut taken, mut places) = (vec![0; limit], Vec::new());
    let affordable = if delays.is_some() { limit } else { interference.peak };
    for members in order {
        // The chip's second register is the stack pointer, and has no colour.
        let alignment = members.len().next_power_of_two();
        places.clear();
        places.extend((alignment - 1..=limit.checked_sub(members.len())?).step_by(alignment).map(|first| (first, 0)));
        for (offset, &member) in members.iter().enumerate() {
            occupied.look_up(points(member), &mut taken);
            places.retain(|(first, _)| taken[first + offset] == 0);
        }
        delays.iter_mut().for_each(|delays| delays.charge(&members, &coloring, &mut places));
        let partners = interference.partners[members[0].number()].iter().map(|&partner| coloring.colors[partner]);
        let saving_copies: Vec<usize> = partners.filter(|&color| color < affordable).collect();
        let &(best, _) = places.iter().min_by_key(|(first, delay)| (!saving_copies.contains(first), *delay))?;
        for (color, &member) in (best..).zip(&members) {
            occupied.take(points(member), color);
            delays.iter_mut().for_each(|delays| delays.note(member, color));
            coloring.colors[member] = color;
            coloring.count = coloring.count.max(color + 1);
        }
    }
    Some(coloring)
}

/// In the order of their first definitions.
fn tuples_and_lone_registers(function: &Function, interference: &Interference) -> Vec<Tuple> {
    let tuples = tuples(function);
    interference.nodes.iter().filter_map(|&reg| led_by(&tuples, reg)).collect()
}
