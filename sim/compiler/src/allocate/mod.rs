//! Register allocation: spill until the pressure fits, then colour.
//!
//! Predicates are allocated first, because a spilled predicate takes a general register. For each class, `spill` keeps
//! values elsewhere until no more are live at once than the cap allows, and `color` gives each a physical register.
//! Where the colours do not suffice although the pressure fits, `shuffle` adds moves. On a chip that aligns its tuples,
//! `align` colours in their place, and its holes may mean more spills. In debug builds, `check` then proves the result.

mod align;
#[cfg(debug_assertions)]
mod check;
mod color;
mod delays;
mod interference;
mod shuffle;
mod spill;
mod victims;

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use self::color::{Coloring, color_apart};
use self::interference::Interference;
use self::spill::{Capacity, excess_pressure, spill};
use super::analysis::graph::Graph;
use super::analysis::liveness::Liveness;
use super::analysis::spans::{is_in, pressure};
use super::budget::at_same_occupancy;
use super::fit::Role;
use super::function::{Function, Tag};
use super::passes::schedule::{self, Movable};
use super::passes::{reserve_temporaries, split_live_ranges};
use gpusim_arch::config::Config;
use gpusim_ir::machine::{Class, Instr, Operation, Origin, Reg};

/// The calling convention: a call may destroy this many of the lowest registers, and a callee saves any others.
const SCRATCH_REGISTERS: usize = 15;
/// With more slots than this live at once, they are not shared.
const MAX_SHARED_SLOTS: usize = 512;
/// In a function this long an attempt to spill is slow, and one with less than [`LONG_MARGIN`] nearly always fails
/// somewhere. So it starts from that, and takes larger steps.
const LONG_FUNCTION_INSTRUCTIONS: usize = 16_384;
const LONG_MARGIN: usize = 2;
/// The most registers that are given up to holes, after which tuples go where they fit.
const MAX_HOLES: usize = 3;
/// The most that go to avoiding delays. Both are fitted to ptxas 13.0.
const MAX_SPREAD: usize = 20;

/// A function in physical registers.
pub struct Allocated {
    pub function: Function,
    pub registers: usize,
    pub uniform_registers: usize,
    pub slots: usize,
    /// What each spill store saves, and its PTX line.
    pub spilled: Vec<(Tag, u32)>,
}

/// The fewest general registers in which every instruction of the function can run.
pub fn fewest_registers(function: &Function) -> usize {
    let is_general = |reg: &Reg| reg.class() == Class::General;
    let widest = |instr: &Instr| {
        instr.uses().filter(is_general).count().max(instr.results.iter().copied().filter(is_general).count())
    };
    function.instrs().map(widest).max().unwrap_or(0).max(2)
}

/// `registers` is at least [`fewest_registers`], and the same for all functions of a program.
/// Up to `spare` of them may go to avoiding delays, as far as that costs no occupancy.
pub fn allocate(source: &Function, config: &Config, registers: usize, spare: usize, role: Role) -> Allocated {
    let file = &config.registers;
    let scratch = SCRATCH_REGISTERS.min(registers * 2 / 3);
    let predicates = file.predicates as usize;
    let (function, predicates) = fit(source, Class::Predicate, predicates, predicates, 4, 0, config);
    // Spilling general registers renames every virtual register, so each mention's colour is noted now.
    let mentions = function.instrs().flat_map(|instr| instr.registers());
    let predicate_colors: Vec<_> =
        mentions.filter(|reg| reg.class() == Class::Predicate).map(|reg| predicates.colors[reg]).collect();
    let aligns = config.instruction_set.aligns_registers && role == Role::Alone && !source.is_debug_build;
    let holes = if aligns { MAX_HOLES } else { 0 };
    let (function, mut general) =
        fit(&function, Class::General, registers, scratch, fewest_registers(source), holes, config);
    let mut function = function.into_owned();
    let needed = general.count;
    let reserved = file.reserved_per_thread as usize;
    let spare = spare.min((at_same_occupancy(config, (needed + reserved) as u32) as usize).saturating_sub(reserved));
    let spare = spare.min(needed + MAX_SPREAD);
    if aligns && needed < spare {
        let graph = Graph::of(&function);
        let interference =
            Interference::of(&function, &graph, &Liveness::of(&function, &graph), Class::General, needed);
        // Where they do not suffice, an assembler spends them all and packs the rest.
        general = align::spread(&function, &interference, spare, file).unwrap_or(Coloring { count: spare, ..general });
    }

    let [slots, uniform] = [Class::Slot, Class::Uniform].map(|class| color_unlimited(&function, class, config));
    let spill = |instr: &Instr| {
        let slot = instr.results.first().filter(|reg| reg.class() == Class::Slot)?;
        Some((function.registers[*slot], instr.position.line))
    };
    let spilled = function.instrs().filter_map(spill).collect();
    let mut predicate_colors = predicate_colors.into_iter();
    for instr in function.instrs_mut() {
        instr.rename(|reg| {
            let color = match reg.class() {
                Class::General => general.colors[reg],
                Class::Slot => slots.colors[reg],
                Class::Uniform => uniform.colors[reg],
                Class::Predicate => predicate_colors.next().expect("spilling general registers adds no predicate"),
            };
            Reg::new(reg.class(), color)
        });
    }
    #[cfg(debug_assertions)]
    if let Err(flaw) = check::check(source, &function, scratch) {
        panic!("the register allocation is wrong: {flaw}");
    }

    reserve_temporaries::release(&mut function);
    for instr in function.instrs_mut() {
        instr.rename(|reg| {
            if reg.class() == Class::Uniform { Reg::new(Class::General, general.count + reg.number()) } else { reg }
        });
    }
    for block in function.blocks.iter_mut().filter(|_| !source.is_debug_build) {
        block.instrs.retain(|instr| instr.as_register_copy().is_none_or(|(to, from)| to != from));
    }
    let mut allocated =
        Allocated { function, registers: general.count, uniform_registers: uniform.count, slots: slots.count, spilled };
    if role == Role::Callee {
        save_callers_registers(&mut allocated, scratch, config.instruction_set.link_words as usize);
    }
    allocated
}

fn writes(function: &Function, class: Class) -> bool {
    function.instrs().flat_map(|instr| &instr.results).any(|reg| reg.class() == class)
}

/// Colours a class that is never spilled.
fn color_unlimited(function: &Function, class: Class, config: &Config) -> Coloring {
    if !writes(function, class) {
        return color_apart(function, class);
    }
    let graph = Graph::of(function);
    let liveness = Liveness::of(function, &graph);
    match pressure(function, &liveness, is_in(class)).into_iter().max().unwrap_or(0) {
        peak if class == Class::Slot && peak > MAX_SHARED_SLOTS => color_apart(function, class),
        peak => Interference::of(function, &graph, &liveness, class, peak).color(function, 0, &config.registers),
    }
}

/// Spills one class until it can be coloured. Around loops and calls that can take more colours than there are live
/// values. If moves cannot make up for it, the pressure is lowered step by step; at the floor no value crosses a block
/// or a call in a register, and text order colours straight-line code with no waste. Tuples are aligned unless that
/// costs over `holes` registers, in which case the count includes that many all the same.
fn fit<'a>(
    source: &'a Function,
    class: Class,
    registers: usize,
    scratch: usize,
    floor: usize,
    holes: usize,
    config: &Config,
) -> (Cow<'a, Function>, Coloring) {
    let graph = Graph::of(source);
    let analyse = |function: &Function| {
        let liveness = Liveness::of(function, &graph);
        let pressure = pressure(function, &liveness, is_in(class));
        (liveness, pressure)
    };
    let unspilled = analyse(source);
    let is_long = class == Class::General && source.len() >= LONG_FUNCTION_INSTRUCTIONS;
    let mut margin = if is_long && unspilled.1.iter().any(|&live| live > registers) { LONG_MARGIN } else { 0 };
    loop {
        let capacity = Capacity {
            registers: registers.saturating_sub(margin).max(floor),
            across_calls: (registers - scratch).saturating_sub(margin),
            between_blocks: registers.saturating_sub(margin),
        };
        let mut function = Cow::Borrowed(source);
        let excess = excess_pressure(source, &unspilled.1, capacity);
        let must_spill = excess.iter().any(|&excess| excess > 0) || capacity.between_blocks < capacity.registers;
        let spilled = must_spill.then(|| {
            let function = function.to_mut();
            spill(function, &graph, &unspilled.0, class, capacity, excess);
            split_live_ranges::run(function);
            // Starting reloads early uses up the slack, so it stops once colours prove to be scarce.
            if class == Class::General && margin < registers / 4 {
                schedule::run(function, config, capacity.registers, Movable::Reloads);
            }
            analyse(function)
        });
        let (liveness, pressure) = spilled.as_ref().unwrap_or(&unspilled);
        let peak = pressure.iter().copied().max().unwrap_or(0);
        let must_align = margin < holes && !is_long;
        if peak <= registers {
            let interference = Interference::of(&function, &graph, liveness, class, peak);
            let with_holes = if must_align { peak + holes } else { 0 };
            if must_align && let Some(coloring) = align::pack(&function, &interference, registers.min(with_holes)) {
                return (function, coloring);
            }
            // Where there is room for all the holes, ptxas moves values rather than leave more.
            if with_holes > registers {
                margin += 1;
                continue;
            }
            let coloring = interference.color(&function, scratch, &config.registers);
            if coloring.count <= registers {
                return (function, Coloring { count: coloring.count.max(with_holes), ..coloring });
            }
            if class == Class::General
                && let Some((shuffled, names)) = shuffle::assign(&function, &graph, liveness, registers)
            {
                let mut colors = shuffled.per_register(0);
                names.into_iter().enumerate().for_each(|(color, name)| colors[name] = color);
                return (Cow::Owned(shuffled), Coloring { colors, count: registers });
            }
        }
        assert!(margin < registers, "straight-line code takes no more colours than its pressure");
        margin += if is_long {
            margin.max(LONG_MARGIN).max(registers / 16)
        } else if must_align {
            1
        } else {
            1 + margin / 2
        };
    }
}

/// The simulator keeps return addresses itself, so the lowest scratch register stands in for a function's link words.
fn save_callers_registers(allocated: &mut Allocated, scratch: usize, link_words: usize) {
    let makes_calls = allocated.function.instrs().any(|instr| matches!(instr.op, Operation::Call(_)));
    let links = std::iter::repeat_n(Reg::new(Class::General, 0), if makes_calls { link_words } else { 0 });
    let kept = (scratch..allocated.registers).map(|number| Reg::new(Class::General, number));
    let written: FxHashSet<Reg> = allocated.function.instrs().flat_map(|instr| &instr.results).copied().collect();
    let slots = (allocated.slots..).map(|number| Reg::new(Class::Slot, number));
    let saved: Vec<(Reg, Reg)> = links.chain(kept.filter(|reg| written.contains(reg))).zip(slots).collect();
    allocated.registers = allocated.registers.max(1);
    allocated.slots += saved.len();
    for (id, block) in allocated.function.blocks.iter_mut().enumerate() {
        let last = block.instrs.len() - 1;
        let copy = |to, from: Reg, at: &Instr| Instr { origin: Origin::Stack, ..Instr::copy(to, from, at.position) };
        if block.instrs[last].op == Operation::Return {
            let restores: Vec<_> = saved.iter().map(|&(reg, slot)| copy(reg, slot, &block.instrs[last])).collect();
            block.instrs.splice(last..last, restores);
        }
        if id == 0 {
            let saves: Vec<_> = saved.iter().map(|&(reg, slot)| copy(slot, reg, &block.instrs[0])).collect();
            block.instrs.splice(0..0, saves);
        }
    }
}
