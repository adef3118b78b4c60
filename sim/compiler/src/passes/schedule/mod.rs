//! List scheduling: within each block, starts long-latency work early as far as the register budget allows.

mod dependences;
mod pressure;
pub mod reduce_pressure;

use self::dependences::{Edge, History};
use self::pressure::{Counts, Pressure, class_index};
use crate::analysis::graph::Graph;
use crate::analysis::liveness::Liveness;
use crate::analysis::spans::pressures;
use crate::cost::expected_latency;
use crate::function::Function;
use gpusim_arch::config::Config;
use gpusim_ir::Space;
use gpusim_ir::machine::{Class, Effect, Instr, Operation};

/// How far ahead an instruction may be taken from.
const WINDOW: usize = 192;
/// The same for one that takes a register and starts no load, which gains little by going early.
const ARITHMETIC_WINDOW: usize = 16;
/// How many words may be loaded ahead of their turn, however many registers there are.
const MAX_WORDS_AHEAD: i32 = 16;

/// Which instructions may move.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Movable {
    /// Loads of this many words start together, whatever that costs.
    All {
        load_batch_words: usize,
    },
    SpillCode,
}

pub fn run(function: &mut Function, config: &Config, general_registers: usize, movable: Movable) {
    let budget = [
        general_registers as i32,
        config.registers.predicates as i32,
        i32::MAX,
        config.instruction_set.uniform_registers as i32 / 2,
    ];
    let load_batch_words = if let Movable::All { load_batch_words } = movable { load_batch_words } else { 0 };
    let liveness = Liveness::of(function, &Graph::of(function));
    let mut pressures = pressures(function, &liveness, |reg| Some(class_index(reg)));
    let (mut history, mut lifetimes) = (History::new(function), function.per_register(None));
    let mut later = &mut pressures[..];
    for (id, block) in function.blocks.iter_mut().enumerate() {
        let instrs = &mut block.instrs;
        let after;
        (after, later) = later.split_at_mut(instrs.len());
        // The last instruction stays last.
        if instrs.len() <= 2 || (movable == Movable::SpillCode && !instrs.iter().any(names_slot)) {
            continue;
        }
        let pressure = Pressure::new(instrs, after, liveness.live_out(id), &mut lifetimes);
        let mut successors = dependences::successors(instrs, config, &mut history);
        if movable == Movable::SpillCode {
            let fixed: Vec<_> = (0..instrs.len()).filter(|&place| !names_slot(&instrs[place])).collect();
            fixed.windows(2).for_each(|pair| successors[pair[0]].push(Edge::new(pair[1], false)));
        }
        let order = order(instrs, &successors, config, pressure, budget, load_batch_words);
        permute(instrs, order);
    }
}

fn names_slot(instr: &Instr) -> bool {
    instr.registers().any(|reg| reg.class() == Class::Slot)
}

/// It loads something other than a constant.
fn reads_data(instr: &Instr) -> bool {
    matches!(instr.op, Operation::Load(access) if !matches!(access.space, Space::Const | Space::Param))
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

/// What is fixed about an instruction's claim to go early.
#[derive(Clone, Copy)]
struct Claim {
    /// The first load that it is, or that waits for it.
    load: Option<usize>,
    /// The longest path from it to the end of the block.
    height: u64,
}

fn order(
    instrs: &[Instr],
    successors: &[dependences::Successors],
    config: &Config,
    mut pressure: Pressure,
    budget: Counts,
    load_batch_words: usize,
) -> Vec<usize> {
    let latencies: Vec<u64> = instrs.iter().map(|instr| expected_latency(instr, config).into()).collect();
    let delay = |from: usize, edge: &Edge| {
        let is_guard = || instrs[edge.to()].guard.is_some_and(|guard| instrs[from].results.contains(&guard.predicate));
        if edge.carries_value {
            latencies[from] + u64::from(if is_guard() { config.issue.guard_cycles } else { 0 })
        } else {
            0
        }
    };
    let on_chip = u64::from(config.shared.latency_cycles.max(config.l1.as_ref().map_or(0, |l1| l1.latency_cycles)));
    let is_read = |place: usize| matches!(instrs[place].op.effect(), Effect::Reads(_));
    let is_far = |place: usize| is_read(place) && latencies[place] > on_chip;
    let read_words = |place: usize| if is_read(place) { instrs[place].results.len() as i32 } else { 0 };
    let loaded_words = |place: usize| if is_far(place) { read_words(place) } else { 0 };
    let mut waiting_for = vec![0_u32; instrs.len()];
    // Of the edges that each waits for, those that carry no value: from a barrier or a store, for example.
    let mut held_by = vec![0_u32; instrs.len()];
    let mut claims = vec![Claim { load: None, height: 0 }; instrs.len()];
    for (from, edges) in successors.iter().enumerate().rev() {
        edges.iter().for_each(|edge| waiting_for[edge.to()] += 1);
        edges.iter().filter(|edge| !edge.carries_value).for_each(|edge| held_by[edge.to()] += 1);
        let fed = edges.iter().filter(|edge| edge.carries_value).filter_map(|edge| claims[edge.to()].load).min();
        claims[from] = Claim {
            load: if is_far(from) || reads_data(&instrs[from]) { Some(from) } else { fed },
            height: edges
                .iter()
                .map(|edge| delay(from, edge) + claims[edge.to()].height)
                .fold(latencies[from], u64::max),
        };
    }

    let short_wait = u64::from(
        config.operations.special_register.latency_cycles.max(config.operations.int_multiply_wide.latency_cycles),
    );
    let mut ready_at = vec![0; instrs.len()];
    let mut order = Vec::with_capacity(instrs.len());
    let (mut first, mut now) = (0, 0);
    // The window's end, its instructions that wait for no other, in order, and the words that it has yet to load.
    let (mut end, mut unblocked, mut loads_to_come) = (0, Vec::new(), 0);
    // Those that have been loaded by instructions that come after `first`.
    let mut words_ahead = 0;
    let mut candidates = Vec::new();
    // When each word of the latest loads arrives.
    let mut arrivals: Vec<u64> = Vec::new();
    while first < instrs.len() {
        while end < instrs.len().min(first + WINDOW) {
            unblocked.extend((waiting_for[end] == 0).then_some(end));
            loads_to_come += loaded_words(end);
            end += 1;
        }
        // Each instruction that could go next, with the general registers that it would leave.
        candidates.clear();
        arrivals.retain(|&arrival| arrival > now);
        let is_batching = (1..load_batch_words).contains(&arrivals.len());
        // What overtakes an instruction is live beside its operands, as well as beside its results.
        let mut peak: Counts =
            std::array::from_fn(|class| pressure.after[first][class] - pressure.growth[first][class].min(0));
        let mut passed = first;
        for &place in &unblocked {
            let growth = if place == first { Counts::default() } else { pressure.growth[place] };
            let serves_load = claims[place].load.is_some_and(|load| held_by[load] == 0);
            let is_too_early = words_ahead >= MAX_WORDS_AHEAD
                || (!serves_load && !is_read(place) && place > first + ARITHMETIC_WINDOW);
            if growth[0] > 0 && is_too_early {
                continue;
            }
            let is_forced = is_batching && serves_load && ready_at[place] <= now + short_wait;
            // The peak only rises, so there is no need to bring it up to date for what is already too dear.
            if !is_forced && growth[0] > 0 && peak[0] + growth[0] > budget[0] {
                continue;
            }
            let is_charged = |class: usize| growth[class] > 0 && budget[class] < i32::MAX;
            if (0..budget.len()).any(is_charged) {
                for after in &pressure.after[std::mem::replace(&mut passed, place)..place] {
                    peak = std::array::from_fn(|class| peak[class].max(after[class]));
                }
            }
            let left: Counts = std::array::from_fn(|class| {
                if is_charged(class) { budget[class] - peak[class] - growth[class] } else { i32::MAX }
            });
            if is_forced || left.iter().all(|&left| left >= 0) {
                candidates.push((place, left[0]));
            }
        }
        // Registers go to one load after another. Other work may fill the waits with what the loads will not need.
        let can_start = candidates.iter().filter(|&&(place, _)| ready_at[place] <= now + short_wait);
        let lead = can_start.filter_map(|&(place, _)| claims[place].load).filter(|&load| held_by[load] == 0).min();
        let is_lead = |place: usize| lead.is_some() && claims[place].load == lead;
        let affordable =
            candidates.iter().filter(|&&(place, left)| is_lead(place) || left >= loads_to_come.min(budget[0] / 2));
        let urgency =
            |&place: &usize| (now.max(ready_at[place]), !is_lead(place), std::cmp::Reverse(claims[place].height));
        let best = affordable.map(|&(place, _)| place).min_by_key(urgency).unwrap_or(first);

        now = now.max(ready_at[best]);
        if load_batch_words > 0 && is_far(best) {
            arrivals.extend(instrs[best].results.iter().map(|_| now + latencies[best]));
        }
        loads_to_come -= loaded_words(best);
        unblocked.remove(unblocked.partition_point(|&place| place < best));
        for edge in &successors[best] {
            waiting_for[edge.to()] -= 1;
            held_by[edge.to()] -= u32::from(!edge.carries_value);
            if waiting_for[edge.to()] == 0 && edge.to() < end {
                unblocked.insert(unblocked.partition_point(|&place| place < edge.to()), edge.to());
            }
            ready_at[edge.to()] = ready_at[edge.to()].max(now + delay(best, edge));
        }
        now += if instrs[best].is_folded { 0 } else { u64::from(config.issue.interval_cycles) };
        pressure.hoist(best, first);
        order.push(best);
        words_ahead += read_words(best);
        while pressure.is_scheduled.get(first) == Some(&true) {
            words_ahead -= read_words(first);
            first += 1;
        }
    }
    order
}
