//! Fits an optimised function under its register cap: pressure reduction, scheduling and allocation.

use rustc_hash::FxHashMap;

use super::allocate::{Allocated, allocate, fewest_registers};
use super::analysis::divergence::Divergence;
use super::analysis::graph::Graph;
use super::analysis::liveness::Liveness;
use super::analysis::range_maximum::RangeMaximum;
use super::analysis::spans::{is_in, peak, pressure, visit_spans};
use super::function::{Function, RegisterOrigin, Tag};
use super::link::Compiled;
use super::lower::layout::Segment;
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

pub fn fit(mut function: Function, frame: Segment, role: Role, cap: u32, config: &Config) -> Compiled {
    let demand = demand(&function, config);
    let must_spill = reduce_pressure(&mut function, config, demand, cap, role != Role::Alone) > cap;
    let splits = Divergence::of(&function, role == Role::Callee).splits;
    let free = budget::at_same_occupancy(config, demand).min(cap);
    let allocated = schedule_and_allocate(&function, config, free, cap, must_spill, role);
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

/// Frees registers by means cheaper than spilling, until the demand is within `cap` or they run out. Returns what is
/// left of it.
fn reduce_pressure(
    function: &mut Function,
    config: &Config,
    mut needed: u32,
    cap: u32,
    makes_or_takes_calls: bool,
) -> u32 {
    if function.is_debug_build {
        return needed;
    }
    if needed > cap.min(budget::at_same_occupancy(config, 0))
        && !makes_or_takes_calls
        && passes::use_uniform_registers::run(function, config.instruction_set.uniform_registers)
    {
        needed = demand(function, config);
    }
    if let excess @ 1.. = needed.saturating_sub(cap) {
        passes::rematerialize::run(function, excess as usize);
        passes::eliminate_dead_code::run(function);
        passes::split_live_ranges::run(function);
        needed = demand(function, config);
    }
    needed
}

/// The registers per thread that the function takes as it stands, if it spills nothing.
pub fn demand(function: &Function, config: &Config) -> u32 {
    peak(function, is_in(Class::General)) as u32 + config.registers.reserved_per_thread
}

/// The scheduler may spend the `free` registers, which cost no occupancy. Colouring can need a few more than the
/// pressure that it planned for, and then it tries again with less.
fn schedule_and_allocate(
    function: &Function,
    config: &Config,
    free: u32,
    cap: u32,
    must_spill: bool,
    role: Role,
) -> Allocated {
    let reserved = config.registers.reserved_per_thread;
    // Functions that call one another must agree on how many registers there are.
    let lost = if must_spill && role == Role::Alone { config.instruction_set.spill_temporaries } else { 0 };
    let registers = (cap.saturating_sub(reserved + lost) as usize).max(fewest_registers(function));
    if function.is_debug_build {
        return allocate(function, config, registers, role == Role::Callee);
    }
    let attempt = |margin: u32| {
        let mut function = function.clone();
        let movable = if must_spill { Movable::AllBeforeSpilling } else { Movable::All };
        passes::schedule::run(&mut function, config, free.saturating_sub(reserved + lost + margin) as usize, movable);
        allocate(&function, config, registers, role == Role::Callee)
    };
    let price = |allocated: &Allocated| (allocated.slots, free.max(allocated.registers as u32 + reserved));
    let mut best = attempt(0);
    for margin in [2, 6] {
        if must_spill || role == Role::Callee || price(&best) == (0, free) {
            break;
        }
        best = std::cmp::min_by_key(best, attempt(margin), price);
    }
    best
}
