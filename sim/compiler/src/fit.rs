//! Fits an optimised function under its register cap: pressure reduction, scheduling and allocation.

use rustc_hash::FxHashMap;

use super::allocate::{Allocated, allocate, fewest_registers};
use super::analysis::divergence::Divergence;
use super::analysis::graph::Graph;
use super::analysis::liveness::Liveness;
use super::analysis::range_maximum::RangeMaximum;
use super::analysis::spans::{is_in, peak, pressure, visit_spans};
use super::budget::Budget;
use super::function::{Function, RegisterOrigin, Tag};
use super::link::Compiled;
use super::lower::layout::Segment;
use super::passes::run;
use super::passes::schedule::Movable;
use super::{budget, passes};
use gpusim_arch::config::Config;
use gpusim_ir::Home;
use gpusim_ir::machine::Class;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A kernel that makes no calls.
    Alone,
    Caller,
    Callee,
}

/// Pressure counts as high from this far below the goal, as the scheduler needs some room to hide latency.
const HEADROOM: u32 = 4;
/// A function that spills loses this many registers, and one more for every [`EXCESS_PER_LOST_REGISTER`] that it lacks,
/// up to the config's `spill_temporaries`. Both are fitted to the spill sizes that ptxas 13.0 reports.
const FEWEST_LOST_REGISTERS: u32 = 1;
const EXCESS_PER_LOST_REGISTER: u32 = 2;
/// ptxas starts loads together even where that means more spills, and more of them the more it must spill anyway.
const MAX_LOAD_BATCH_WORDS: u32 = 20;

pub fn fit(source: Function, frame: Segment, role: Role, budget: Budget, config: &Config) -> Compiled {
    let splits = Divergence::of(&source, role == Role::Callee).splits;
    let (function, demand) = reduce_pressure(source, role, budget, config);
    let allocated = schedule_and_allocate(&function, role, budget, config);
    Compiled { spills: explain_spills(&function, &allocated.spilled), allocated, frame, demand, splits }
}

/// A value of the source that is spilled.
pub struct Spill {
    pub source: RegisterOrigin,
    pub is_pinned: bool,
    /// Where the most values are live while it is, and how many.
    pub line: u32,
    pub pressure: usize,
}

fn explain_spills(function: &Function, spilled: &[(Tag, u32)]) -> Vec<Spill> {
    let mut spills: FxHashMap<RegisterOrigin, Spill> = FxHashMap::default();
    for (tag, line, source) in spilled.iter().filter_map(|&(tag, line)| Some((tag, line, tag.source?))) {
        spills.entry(source).or_insert(Spill { source, is_pinned: false, line, pressure: 0 }).is_pinned |=
            tag.is_pinned();
    }
    if !spills.is_empty() {
        let mut peaks = function.per_register((0, 0));
        let liveness = Liveness::of(function, &Graph::of(function));
        let lines = function.instrs().map(|instr| instr.position.line);
        let points: Vec<_> = pressure(function, &liveness, is_in(Class::General)).into_iter().zip(lines).collect();
        let worst = RangeMaximum::new(&points);
        visit_spans(function, &liveness, |reg, span| {
            if reg.class() == Class::General {
                peaks[reg] = peaks[reg].max(worst.of(span));
            }
        });
        for &reg in function.instrs().flat_map(|instr| &instr.results) {
            let spill = function.registers[reg].source.and_then(|source| spills.get_mut(&source));
            if let Some(spill) = spill.filter(|spill| spill.pressure < peaks[reg].0) {
                (spill.pressure, spill.line) = peaks[reg];
            }
        }
    }
    let mut spills: Vec<_> = spills.into_values().collect();
    spills.sort_by_key(|spill| spill.source);
    spills
}

/// The most pinned values that are live at once.
pub fn pinned_demand(function: &Function) -> u32 {
    let is_pinned = |reg| is_in(Class::General)(reg) && function.registers[reg].is_pinned();
    if function.registers.has_hint(Home::Register) { peak(function, is_pinned) as u32 } else { 0 }
}

/// Frees registers by means cheaper than spilling. Also returns the demand before the last resort, which is recomputing.
fn reduce_pressure(mut source: Function, role: Role, budget: Budget, config: &Config) -> (Function, u32) {
    use passes::*;
    let source_demand = demand(&source, config);
    if source.is_debug_build {
        return (source, source_demand);
    }
    let reserved = config.registers.reserved_per_thread;
    let goal = if budget.is_granted { budget.cap } else { budget.cap.min(budget::at_same_occupancy(config, 0)) };
    let source = &mut source;
    if role == Role::Alone && source_demand + HEADROOM > goal {
        run!(use_uniform_registers::run(source, config.instruction_set.uniform_registers));
    }
    let ordered = |mut owned: Function, is_tight: bool| {
        let function = &mut owned;
        if config.instruction_set.loads_parameters {
            run!(load_operands::run(function, config));
        }
        if config.instruction_set.aligns_registers {
            run!(copy_into_tuples::run(function));
        }
        run!(reserve_temporaries::run(function, config, budget.cap.saturating_sub(reserved) as usize, is_tight));
        run!(schedule::reduce_pressure::run(function, config, goal.saturating_sub(reserved + HEADROOM) as usize));
        owned
    };
    let function = ordered(source.clone(), false);
    let demand = demand(&function, config);
    if demand <= budget.cap {
        return (function, demand);
    }
    run!(rematerialize::run(source, (demand - budget.cap) as usize));
    run!(eliminate_dead_code::run(source));
    run!(split_live_ranges::run(source));
    (ordered(source.clone(), true), demand)
}

/// The registers per thread that the function takes as it stands, if it spills nothing.
pub fn demand(function: &Function, config: &Config) -> u32 {
    peak(function, is_in(Class::General)) as u32 + config.registers.reserved_per_thread
}

/// The scheduler may spend the registers that were granted, or else those that cost no occupancy. Colouring can need a
/// few more than the pressure that it planned for, and then it tries again with less.
fn schedule_and_allocate(
    function: &Function,
    role: Role,
    Budget { cap, is_granted }: Budget,
    config: &Config,
) -> Allocated {
    let reserved = config.registers.reserved_per_thread;
    let needed = demand(function, config);
    let excess = needed.saturating_sub(cap);
    let free = if is_granted { cap } else { budget::with_room_for_holes(config, needed).min(cap) };
    // Functions that call one another must agree on how many registers there are.
    let lost = match (excess, role) {
        (1.., Role::Alone) => {
            (FEWEST_LOST_REGISTERS + excess / EXCESS_PER_LOST_REGISTER).min(config.instruction_set.spill_temporaries)
        }
        _ => 0,
    };
    let registers = (cap.saturating_sub(reserved + lost) as usize).max(fewest_registers(function));
    if function.is_debug_build {
        return allocate(function, config, registers, 0, role == Role::Callee);
    }
    let spare = if role == Role::Alone && excess == 0 { free.saturating_sub(reserved) as usize } else { 0 };
    let movable = Movable::All { load_batch_words: excess.min(MAX_LOAD_BATCH_WORDS) as usize };
    let attempt = |margin: u32| {
        let function = &mut function.clone();
        run!(passes::schedule::run(function, config, free.saturating_sub(reserved + lost + margin) as usize, movable));
        allocate(function, config, registers, spare, role == Role::Callee)
    };
    let price = |allocated: &Allocated| (allocated.slots, free.max(allocated.registers as u32 + reserved));
    let mut best = attempt(0);
    for margin in [2, 6] {
        if excess > 0 || role == Role::Callee || price(&best) == (0, free) {
            break;
        }
        best = std::cmp::min_by_key(best, attempt(margin), price);
    }
    best
}
