//! List scheduling, from each block's end upwards as in ptxas. An instruction goes as late as its users' wait allows, so
//! loads start early and little else does, until the registers run out.

mod dependences;
mod pressure;
pub mod reduce_pressure;
mod timing;
mod values;

use std::cmp::Reverse;

use self::dependences::{Edge, History};
use self::pressure::{Counts, Pressure};
use self::timing::Timing;
use self::values::Values;
use crate::analysis::graph::Graph;
use crate::analysis::lists::Lists;
use crate::analysis::liveness::Liveness;
use crate::analysis::spans::pressures;
use crate::function::Function;
use gpusim_arch::config::{Config, Pipe};
use gpusim_ir::machine::{Class, Instr};

/// How far up an instruction may be taken from.
const WINDOW: usize = 256;
/// ptxas 13.0 keeps about this many under way.
const MAX_WAITING_SHARED_LOADS: usize = 14;
/// A batch of loads may raise a block's pressure by this much, or to this far over the budget. Both are fitted to ptxas
/// 13.0's spills.
const BATCH_EXCESS: i32 = 6;
const BATCH_OVER_BUDGET: i32 = 3;

/// Which instructions may move.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Movable {
    All,
    Reloads,
}

pub fn run(function: &mut Function, config: &Config, general_registers: usize, movable: Movable) {
    let budget = [
        general_registers as i32,
        config.registers.predicates as i32,
        i32::MAX,
        // They cannot be spilled, and colouring may take a few more than the pressure.
        config.instruction_set.uniform_registers as i32 * 3 / 4,
    ];
    let load_batch_words = if movable == Movable::All { config.instruction_set.load_batch_words as usize } else { 0 };
    let liveness = Liveness::of(function, &Graph::of(function));
    let mut pressures = pressures(function, &liveness, |reg| Some(reg.class() as usize));
    let (mut history, mut current) = (History::new(function), function.per_register(None));
    let mut later = &mut pressures[..];
    for (id, block) in function.blocks.iter_mut().enumerate() {
        let instrs = &mut block.instrs;
        let after;
        (after, later) = later.split_at_mut(instrs.len());
        if instrs.len() <= 2 || (movable == Movable::Reloads && !instrs.iter().any(is_reload)) {
            continue;
        }
        let values = Values::of(instrs, liveness.live_out(id), &mut current);
        let mut edges = dependences::edges(instrs, config, &mut history);
        if movable == Movable::Reloads {
            let fixed: Vec<_> = (0..instrs.len()).filter(|&place| !is_reload(&instrs[place])).collect();
            edges.extend(fixed.windows(2).map(|pair| (pair[1], Edge::new(pair[0], false))));
        }
        let predecessors = Lists::grouped(instrs.len(), &edges);
        let timings = Timing::of_each(instrs, &predecessors, &values, config);
        let order = order(&timings, &predecessors, Pressure::new(&values, after), budget, load_batch_words);
        permute(instrs, order);
    }
}

fn is_reload(instr: &Instr) -> bool {
    instr.reads().any(|reg| reg.class() == Class::Slot)
}

/// Brings the instruction at `order[place]` to each place.
fn permute(instrs: &mut [Instr], mut order: Vec<usize>) {
    for start in 0..order.len() {
        let mut place = start;
        while let from = std::mem::replace(&mut order[place], place)
            && from != start
            && from != place
        {
            instrs.swap(place, from);
            place = from;
        }
    }
}

/// Times count back from the block's end. The latest instruction that is left can always go next, so the pressure never
/// passes both the budget and what it was, except for a batch of loads.
fn order(
    timings: &[Timing],
    predecessors: &Lists<Edge>,
    mut pressure: Pressure,
    budget: Counts,
    load_batch_words: usize,
) -> Vec<usize> {
    let count = timings.len();
    let mut waiting_for = vec![0_u32; count];
    (0..count).flat_map(|place| &predecessors[place]).for_each(|edge| waiting_for[edge.from()] += 1);
    let due_at_end = |timing: &Timing| if timing.has_result_for_later_blocks { timing.latency } else { 0 };
    let mut ready_at: Vec<u64> = timings.iter().map(due_at_end).collect();
    let (mut now, mut pipes_free_at) = (0, [0; Pipe::COUNT]);
    let (mut order, mut is_scheduled) = (Vec::with_capacity(count), vec![false; count]);
    let batch_ceiling = (pressure.general_peak(0..count) + BATCH_EXCESS).max(budget[0] + BATCH_OVER_BUDGET);
    // The window, and its instructions whose users are all scheduled, with the latest first.
    let (mut start, mut end, mut unblocked) = (count, count, Vec::new());
    while let Some(last) = end.checked_sub(1) {
        while start > end.saturating_sub(WINDOW) {
            start -= 1;
            unblocked.extend((waiting_for[start] == 0).then_some(start));
        }
        let turn = |place: usize| now.max(ready_at[place]).max(pipes_free_at[timings[place].pipe as usize]);
        let urgency = |place: usize| (turn(place), pressure.growth[place][0].max(0), Reverse(timings[place].depth));
        // Where their pipe cannot keep up, shared loads would otherwise pile up at the block's start.
        let is_backed_up =
            unblocked.iter().filter(|&&place| timings[place].is_shared_load).count() >= MAX_WAITING_SHARED_LOADS;
        let mut best = pressure.best_that_fits(&unblocked, last, if is_backed_up { [0; 4] } else { budget }, urgency);
        let pending_words = || unblocked.iter().map(|&place| timings[place].far_words).sum::<usize>();
        if timings[best].far_words > 0 && pending_words() < load_batch_words {
            let leads_to_more = |&place: &usize| timings[place].follows_far_load && timings[place].far_words == 0;
            let fits = |&place: &usize| pressure.general_peak(place..end) + pressure.growth[place][0] <= batch_ceiling;
            best = unblocked.iter().copied().find(leads_to_more).filter(fits).unwrap_or(best);
        }

        let timing = &timings[best];
        now = turn(best);
        pipes_free_at[timing.pipe as usize] = now + timing.pipe_cycles;
        unblocked.remove(unblocked.partition_point(|&place| place > best));
        for edge in &predecessors[best] {
            let earlier = edge.from();
            waiting_for[earlier] -= 1;
            if waiting_for[earlier] == 0 && earlier >= start {
                unblocked.insert(unblocked.partition_point(|&place| place > earlier), earlier);
            }
            ready_at[earlier] = ready_at[earlier].max(now + timing.wait_for(&timings[earlier], edge));
        }
        now += timing.issue_cycles;
        pressure.sink(best, last);
        order.push(best);
        is_scheduled[best] = true;
        while end > 0 && is_scheduled[end - 1] {
            end -= 1;
        }
    }
    order.reverse();
    order
}
