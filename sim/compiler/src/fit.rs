//! Fits an optimised function under its register cap: pressure reduction, scheduling and allocation.
//!
//! How many registers a kernel gets follows from five steps. The mechanisms are read from ptxas's output, and their
//! figures are fitted to what it reports.
//!
//! 1. The budget. A cap, `.maxnreg` or `.minnctapersm` grants registers. With none of those, the kernel may have what
//!    leaves the same occupancy as the least that it needs.
//! 2. The schedule. A global load's wait is long, so such loads rise until the budget is spent. A shared load rises
//!    only as far as its own wait. Loads of `load_batch_words` words are under way together even if that takes a few
//!    registers too many, which is where many small spills come from.
//! 3. Holes. With `aligns_registers`, a kernel that makes no calls has its tuples aligned, which costs it up to 3
//!    registers. If that passes the budget, it is scheduled again with 2, 4 and then 8 registers fewer. If it passes the
//!    cap, the kernel spills until they fit, or until it has given up those 3.
//! 4. Slack. A kernel that does not spill then takes up to 20 more, within the same occupancy. Two operands of an
//!    instruction go to different banks, and a memory instruction's operands are not overwritten for 12 instructions.
//!    This can double a small kernel's count.
//! 5. Spills. A kernel that does not fit loses a seventh of its excess and one register in 64, up to
//!    `spill_temporaries`, for staging its spill code.
//!
//! Whether ptxas spills a few words depends on the exact holes that its schedule leaves. Registers differ most from
//! ptxas's with no cap or a generous one. There the count depends on which loops ptxas unrolls, which arms it guards,
//! what it moves out of loops or keeps in uniform registers, and how it picks banks.
//!
//! The figures are fitted to about 1,050 kernels: those of `traces`, up to 8 from each file of three quarters of the
//! programs in NVIDIA's samples, Rodinia and Polybench-GPU, and 440 that a language model wrote for the purpose.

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
use gpusim_ir::machine::{Class, Instr};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A kernel that makes no calls.
    Alone,
    Caller,
    Callee,
}

// These are fitted to the registers and spills that ptxas 13.0 reports.
/// Pressure counts as high from this far below the goal, as the scheduler needs some room to hide latency.
const HEADROOM: u32 = 8;
/// Integers move to uniform registers from this far below it.
const UNIFORM_HEADROOM: u32 = 12;
/// Past this excess, so many fifths of it go to uniform registers by copies.
const EXCESS_WITHOUT_COPIES: u32 = 8;
const COPIED_FIFTHS: u32 = 3;
/// A function that spills loses a register for every so many that it lacks, and for every so many that it has, up to the
/// config's `spill_temporaries`.
const EXCESS_PER_LOST_REGISTER: u32 = 7;
const CAP_PER_LOST_REGISTER: u32 = 64;
/// The registers that a schedule leaves for holes: at each further attempt, and in a function that spills anyway.
const MARGINS: [u32; 3] = [2, 4, 8];
/// The instructions that a value may take to recompute. A chip with uniform registers keeps most such values there, and
/// recomputes only those that take one.
const MAX_RECIPE_INSTRUCTIONS: u32 = 4;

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
    let (uniform_registers, is_pressed) =
        (config.instruction_set.uniform_registers, source_demand + UNIFORM_HEADROOM > goal);
    if role == Role::Alone {
        run!(use_uniform_registers::run(source, uniform_registers, is_pressed));
    }
    let holds_constant =
        |instr: &Instr| rematerialize::is_constant_load(instr) && instr.results[0].class() == Class::General;
    if is_pressed && source.instrs().any(holds_constant) {
        recompute(source, 0, 1);
    }
    let ordered = |mut owned: Function, is_tight: bool| {
        let function = &mut owned;
        if config.instruction_set.loads_parameters {
            run!(load_operands::run(function, config, is_tight));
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
    let excess = demand - budget.cap;
    if role == Role::Alone && excess > EXCESS_WITHOUT_COPIES {
        // A quarter is left for what scheduling and colouring take.
        let unused = (uniform_registers * 3 / 4).saturating_sub(peak(source, is_in(Class::Uniform)) as u32);
        let count = (excess * COPIED_FIFTHS / 5).min(unused);
        run!(copy_to_uniform::run(source, budget.cap.saturating_sub(reserved) as usize, count as usize));
    }
    let longest_recipe = if uniform_registers > 0 { 1 } else { MAX_RECIPE_INSTRUCTIONS };
    recompute(source, excess as usize, longest_recipe);
    (ordered(source.clone(), true), demand)
}

fn recompute(function: &mut Function, count: usize, longest_recipe: u32) {
    run!(passes::rematerialize::run(function, count, longest_recipe));
    run!(passes::eliminate_dead_code::run(function));
    run!(passes::split_live_ranges::run(function));
}

/// The registers per thread that the function takes as it stands, if it spills nothing.
pub fn demand(function: &Function, config: &Config) -> u32 {
    peak(function, is_in(Class::General)) as u32 + config.registers.reserved_per_thread
}

/// The scheduler may spend the registers that were granted, or else those that cost no occupancy. Colouring can need a
/// few more than the pressure that it planned for, and then it tries again with less. Where that does not keep the
/// occupancy either, it may spend what the lower one allows.
fn schedule_and_allocate(
    function: &Function,
    role: Role,
    Budget { cap, is_granted }: Budget,
    config: &Config,
) -> Allocated {
    let reserved = config.registers.reserved_per_thread;
    let needed = demand(function, config);
    let excess = needed.saturating_sub(cap);
    let free = if is_granted { cap } else { budget::at_same_occupancy(config, needed).min(cap) };
    // Functions that call one another must agree on how many registers there are.
    let lost = match role {
        Role::Alone if excess > 0 => (excess / EXCESS_PER_LOST_REGISTER + cap / CAP_PER_LOST_REGISTER)
            .min(config.instruction_set.spill_temporaries),
        _ => 0,
    };
    let registers = (cap.saturating_sub(reserved + lost) as usize).max(fewest_registers(function));
    if function.is_debug_build {
        return allocate(function, config, registers, 0, role);
    }
    let attempt = |free: u32, margin: u32| {
        let (function, pressure) = (&mut function.clone(), free.saturating_sub(reserved + lost + margin) as usize);
        run!(passes::schedule::run(function, config, pressure, Movable::All));
        let spare = if role == Role::Alone && excess == 0 { free.saturating_sub(reserved) as usize } else { 0 };
        allocate(function, config, registers, spare, role)
    };
    let price = |allocated: &Allocated, free: u32| (allocated.slots, free.max(allocated.registers as u32 + reserved));
    let best_within = |free: u32| {
        let mut best = attempt(free, if excess > 0 { MARGINS[0] } else { 0 });
        for margin in MARGINS {
            if excess > 0 || role == Role::Callee || price(&best, free) == (0, free) {
                break;
            }
            best = std::cmp::min_by_key(best, attempt(free, margin), |allocated| price(allocated, free));
        }
        best
    };
    let best = best_within(free);
    match price(&best, free) {
        (0, taken) if taken > free && role == Role::Alone => {
            let free = budget::at_same_occupancy(config, taken).min(cap);
            std::cmp::min_by_key(best_within(free), best, |allocated| price(allocated, free))
        }
        _ => best,
    }
}
