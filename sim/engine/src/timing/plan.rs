//! What the timing model needs to know of each instruction, worked out once per launch.

use smallvec::SmallVec;

use super::fetch;
use super::log::Shortcuts;
use super::register_banks::BankReads;
use super::scheduler::{PipeUse, Selector};
use super::supposing::Variant;
use crate::exec::{DecodedKernel, WARP_SIZE};
use crate::memory::{LINE_BYTES, Ticks};
use crate::report::Stall;
use crate::trace::{Acquires, BulkUse, CostClass, Work, work_of};
use gpusim_arch::config::{Config, Cost, Pipe, SchedulerQueue};
use gpusim_compiler::Emitted;
use gpusim_ir::machine::{Class, DEPENDENCE_COUNTERS, Instr, Reg};
use gpusim_ir::{CacheHint, Space};

/// What a warp's next instruction must find free: a pipe, or the way off the SM.
pub const UNITS: usize = Pipe::COUNT + 1;
pub const OFF_CHIP: usize = Pipe::COUNT;

const MAX_RUN_AHEAD: u64 = 1024;
/// The form that moves a register into a convergence barrier. The move out of one also clears it.
const RESTORES_BARRIER: &str = "BMOV.32";
/// The compare-and-swap with which ptxas emulates an atomic in shared memory.
const SWAPS_IN_LOOP: &str = "ATOMS.CAST";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
    Atomic,
    /// From global memory to shared.
    Copy,
    Prefetch,
    Texture,
    /// The copy engine makes its accesses.
    Bulk(BulkUse),
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryUse {
    pub direction: Direction,
    pub cache: CacheHint,
    /// Nothing after it may start until it has completed.
    pub acquires: bool,
    pub is_aggregated: bool,
    /// An atomic on floats.
    pub is_float: bool,
    /// It is timed as if it coalesced and had no bank conflicts.
    pub is_ideal: bool,
    /// It is timed as if its block had a copy of the data in shared memory.
    pub is_staged: bool,
    /// It is timed as if it had been issued early: its warp goes on with up to so many such loads under way.
    pub pending_loads: Option<u32>,
    /// Its result comes up to this much earlier or later, by chance.
    pub jitter_cycles: u32,
    /// What telling its space adds to its latency.
    pub decode_cycles: u32,
    /// Its place among the program's memory instructions.
    pub index: u32,
}

/// The scoreboard starts with an entry that is always ready and one that nothing reads, which pad the lists below.
pub const ALWAYS_READY: u16 = 0;
const UNREAD: u16 = 1;
/// The entry that follows all of a warp's reads.
pub const ALL_READS: usize = 2;
/// When the barrier unit has done with the warp's last barrier.
pub const BARRIER_RELEASE: u16 = ALL_READS as u16 + 1;
/// The dependence counters, the predicates and the registers come after it, in that order.
const FIRST_COUNTER: u16 = BARRIER_RELEASE + 1;
const FIRST_PREDICATE: usize = FIRST_COUNTER as usize + DEPENDENCE_COUNTERS as usize;

/// All that arithmetic needs comes first, in two of the host's cache lines.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Timed {
    /// The scoreboard entries that it reads or writes: four, and any more.
    pub entries: [u16; 4],
    pub more_entries: Box<[u16]>,
    /// The entry of its guard, and how much later than its operands that is needed. With no guard, a fifth entry.
    pub guard: (u16, u32),
    /// How many of the chip's instructions come before it in the code.
    pub place: u32,
    pub selector: Selector,
    pub unit: u8,
    /// Its warp loses its claim to the next slot.
    pub yields: bool,
    /// How long it holds its scheduler: its instructions' slots, and any register bank conflict.
    pub issue_cycles: u32,
    /// As in [`BankReads`].
    pub bank_cycles: [[u8; 2]; 2],
    pub pipe_cycles: u32,
    pub latency: u32,
    /// Before the same warp's next instruction, when control goes straight on.
    pub next_cycles: u32,
    /// The same when it jumps.
    pub jump_cycles: u32,
    pub pipe_use: PipeUse,
    pub next_reason: Stall,
    /// Its results, if it needs nothing that schedulers share and only makes them ready after its latency.
    pub only_results: Option<[u16; 2]>,
    /// It orders memory, calls or returns.
    pub has_after_effects: bool,
    /// It is a load or a store that orders nothing, and is timed as it is.
    pub is_plain_access: bool,
    /// It touches no memory, and yet takes a turn at the constant cache.
    pub uses_constant_port: bool,
    pub stored_words: u8,
    /// The scoreboard entry that is ready once the load-store unit has read its operands.
    pub read_entry: u16,
    pub results: Box<[u16]>,
    pub memory: Option<MemoryUse>,
    /// For the multiplier: how long it also holds the float pipe.
    pub float_cycles: u32,
    /// Added when its warp goes on with another of its paths.
    pub path_switch_cycles: u32,
    pub work: Work,
}

impl Timed {
    /// Works out the fields that follow from the others, once those are final.
    pub(super) fn settle(&mut self) {
        self.selector = Selector::of(self.unit);
        self.pipe_use = PipeUse::new(self.unit, self.pipe_cycles, self.float_cycles);
        self.is_plain_access = !self.has_after_effects
            && self.memory.is_some_and(|usage| {
                let is_supposed = usage.is_ideal || usage.is_staged || usage.pending_loads.is_some();
                matches!(usage.direction, Direction::Load | Direction::Store) && !is_supposed
            });
        if let ((ALWAYS_READY, _), [others @ .., last]) = (self.guard, &*self.more_entries) {
            (self.guard, self.more_entries) = ((*last, 0), others.into());
        }
    }

    fn wait_for(&mut self, entry: u16) {
        match self.entries.iter_mut().find(|entry| **entry == ALWAYS_READY) {
            Some(unused) => *unused = entry,
            None => self.more_entries = self.more_entries.iter().copied().chain([entry]).collect(),
        }
    }
}

pub struct Plan {
    pub code: Vec<Timed>,
    /// By instruction, or empty if there is none.
    pub variants: Vec<Option<Variant>>,
    pub keeps_staged_lines: bool,
    pub memory_instructions: usize,
    pub scoreboard_size: usize,
    /// Whether any work can complete, or wake a warp, with no instruction or reply to cause that.
    pub is_asynchronous: bool,
    /// The least time from such a completion to an instruction that waited for it.
    pub wake_cycles: u32,
    pub shortcuts: Shortcuts,
    /// The most instructions that a warp executes at once.
    pub run_ahead: u32,
    /// The code is larger than the nearest instruction cache, so each of its lines must be looked up.
    pub outgrows_cache: bool,
    pub read_window_cycles: u32,
    pub barrier_cycles: u32,
    pub scheduler_queue: Option<SchedulerQueue>,
    pub warp_interval: Ticks,
    pub barrier_interval: Ticks,
    /// In DRAM, from one word of a warp's local memory to the next.
    pub local_stride: u64,
    /// The least time from a reply's arrival to an instruction that waited for it.
    pub reply_cycles: u32,
}

impl Plan {
    pub fn new(kernel: &DecodedKernel) -> Self {
        let DecodedKernel { program, config, resources, options, .. } = *kernel;
        let share_of_limit = options.instruction_limit / u64::from(config.sms * config.limits.warps_per_sm);
        let named = program.code.iter().flat_map(|emitted| emitted.instr.registers());
        let predicates = named.filter(|reg| reg.class() == Class::Predicate).map(|reg| reg.number() + 1).max();
        let first_register = FIRST_PREDICATE + predicates.unwrap_or(0);
        let mut plan = Plan {
            code: Vec::new(),
            variants: Vec::new(),
            keeps_staged_lines: false,
            memory_instructions: 0,
            scoreboard_size: first_register + program.general_registers,
            is_asynchronous: kernel.is_asynchronous(),
            wake_cycles: config.issue.barrier_cycles.max(1),
            shortcuts: Shortcuts::new(kernel),
            outgrows_cache: false,
            read_window_cycles: config.registers.read_window_cycles,
            barrier_cycles: config.issue.barrier_cycles,
            scheduler_queue: config.load_store.scheduler_queue.clone(),
            warp_interval: Ticks::of_cycles(config.launch.warp_interval_cycles),
            barrier_interval: Ticks::of_cycles(config.issue.barrier_interval_cycles),
            // An odd number of lines keeps a warp's words from camping on a few DRAM partitions.
            local_stride: u64::from(config.limits.warps_per_sm | 1) * LINE_BYTES,
            reply_cycles: reply_cycles(kernel),
            // Where a frame lies in block memory depends on the calls in progress, which a log does not hold.
            run_ahead: if resources.stack.is_some() { 1 } else { share_of_limit.clamp(1, MAX_RUN_AHEAD) as u32 },
        };
        let (mut previous, mut place) = (None, 0);
        for emitted in &program.code {
            // The assembler's own stall counts show how a debug build is held back.
            let is_held_back = program.is_debug_build && emitted.instr.native.is_none();
            let awaited = previous.filter(|_| is_held_back).map_or(&[][..], |instr: &Instr| &instr.results[..]);
            let mut timed = plan.timed(emitted, previous.replace(&emitted.instr), awaited, first_register, config);
            if is_held_back {
                let stall = emitted.cost.instructions * config.instruction_set.debug_stall_cycles;
                timed.next_cycles = timed.next_cycles.max(stall);
            }
            plan.code.push(Timed { place, ..timed });
            place += emitted.cost.instructions;
        }
        if config.issue.defers_barriers {
            plan.defer_barriers();
        }
        if fetch::outgrows_cache(place, config) {
            plan.look_up_lines();
        }
        options.what_if.iter().for_each(|what_if| plan.suppose(what_if, config));
        let variants = plan.variants.iter_mut().flatten().map(|variant| &mut variant.timed);
        plan.code.iter_mut().chain(variants).for_each(Timed::settle);
        plan
    }

    /// The first instruction after each barrier that is not plain arithmetic waits for the barrier unit.
    fn defer_barriers(&mut self) {
        let mut is_deferred = false;
        for timed in &mut self.code {
            if is_deferred && (timed.only_results.is_none() || !matches!(timed.work, Work::Arithmetic | Work::Other)) {
                timed.wait_for(BARRIER_RELEASE);
                is_deferred = false;
            }
            is_deferred |= matches!(timed.work, Work::Barrier { .. });
        }
    }

    /// An instruction that may lead to another line needs the SM's instruction caches, which schedulers share.
    fn look_up_lines(&mut self) {
        self.outgrows_cache = true;
        for pc in 1..self.code.len() {
            let (line, timed) = (fetch::line_of(self.code[pc].place), &mut self.code[pc - 1]);
            if fetch::line_of(timed.place) != line || timed.work == Work::Branch {
                timed.only_results = None;
            }
        }
    }

    /// It waits for the `awaited` registers besides its own.
    fn timed(
        &mut self,
        emitted @ Emitted { instr, .. }: &Emitted,
        previous: Option<&Instr>,
        awaited: &[Reg],
        first_register: usize,
        config: &Config,
    ) -> Timed {
        let entry = |reg: Reg| match reg.class() {
            _ if reg.is_discarded() => None,
            Class::General | Class::Uniform => Some((first_register + reg.number()) as u16),
            Class::Predicate => Some((FIRST_PREDICATE + reg.number()) as u16),
            Class::Slot => None,
        };
        let schedule = instr.native.as_ref().map(|native| native.schedule).unwrap_or_default();
        let work = work_of(instr);
        let mut results: SmallVec<[u16; 8]> = instr.results.iter().copied().filter_map(entry).collect();
        let mut entries = results.clone();
        // Only its group's wait holds back what reads a product.
        if matches!(work, Work::Product(_)) {
            results.clear();
        }
        for read in instr.reads().chain(awaited.iter().copied()).filter_map(entry) {
            if !entries.contains(&read) {
                entries.push(read);
            }
        }

        entries.extend(schedule.awaited().map(|counter| FIRST_COUNTER + u16::from(counter)));

        let found = memory_use(instr);
        let is_swap = instr.native.as_ref().is_some_and(|native| native.form().starts_with(SWAPS_IN_LOOP));
        let memory = found.map(|(direction, space, cache, acquires)| {
            self.memory_instructions += 1;
            MemoryUse {
                direction,
                cache,
                acquires: acquires != Acquires::No,
                is_aggregated: instr.is_aggregated || matches!(work, Work::Mbarrier { .. }),
                is_float: matches!(work, Work::Atomic { is_float: true, .. }),
                is_ideal: false,
                is_staged: false,
                pending_loads: None,
                jitter_cycles: if is_swap { config.shared.swap_jitter_cycles } else { 0 },
                decode_cycles: config
                    .space_decoder()
                    .filter(|_| space == Space::Generic)
                    .map_or(0, |stage| stage.latency_cycles),
                index: self.memory_instructions as u32 - 1,
            }
        });
        let leaves_the_sm = found.is_some_and(|(_, space, ..)| match space {
            Space::Const | Space::Param => false,
            Space::Shared => config.block_cache().is_some(),
            Space::Generic | Space::Global | Space::Local | Space::Block => true,
        });
        let form = instr.native.as_ref().filter(|_| memory.is_none()).map_or("", |native| native.form());
        let (cost, uses_constant_port) = match (emitted.class, config.cost_of_form(form, emitted.cost)) {
            (CostClass::BankLoad, cost) => {
                (Cost { pipe: Pipe::LoadStore, latency_cycles: config.constant.latency_cycles, ..cost }, true)
            }
            (CostClass::SpecialRegister, cost) if config.constant.serves_special_registers => {
                (Cost { pipe: Pipe::LoadStore, ..cost }, true)
            }
            (_, cost) => (cost, false),
        };
        let busy = |pipe| pipe_cycles(config, pipe, cost.passes);
        let banks = BankReads::of(emitted, self.code.len(), previous, config);
        // The multiplier takes each later pass of a wide product as another instruction, and a stall counts from the last.
        let later_passes = if cost.pipe == Pipe::Multiply && instr.native.is_some() { cost.passes - 1 } else { 0 };
        let issue_cycles = (cost.instructions + later_passes) * config.issue.interval_cycles + banks.conflict_cycles;
        let stall_cycles = u32::from(schedule.stall_cycles) + pipe_cycles(config, cost.pipe, later_passes);
        let branch_cycles = match work {
            Work::Branch => config.issue.untaken_branch_cycles,
            _ if form == RESTORES_BARRIER => config.issue.barrier_restore_cycles,
            _ => cost.latency_cycles * u32::from(cost.branches),
        };
        // A warp's paths run one after another, so it comes to the same if each pays once it is there.
        let arrival_cycles = config.issue.indirect_branch_cycles * u32::from(emitted.is_indirect_target);
        let unit = if leaves_the_sm { OFF_CHIP } else { cost.pipe as usize };
        use Work::{AsyncCommit, AsyncWait, Call, Fence};
        let has_after_effects = matches!(work, Call | Fence { .. } | AsyncCommit | AsyncWait(_))
            || work.makes_requests()
            || memory.is_some_and(|usage| usage.acquires);
        let is_simple = unit < Pipe::LoadStore as usize && !has_after_effects && results.len() <= 2;
        // The other pipes give their results in order, so sharing a counter holds none of those back.
        if !is_simple && !results.is_empty() {
            results.extend(schedule.write_counter.map(|counter| FIRST_COUNTER + u16::from(counter)));
        }
        Timed {
            place: 0,
            unit: unit as u8,
            selector: Selector::NO_UNIT,
            pipe_use: PipeUse::default(),
            is_plain_access: false,
            issue_cycles,
            bank_cycles: banks.cycles,
            yields: schedule.yields,
            pipe_cycles: if cost.pipe == Pipe::LoadStore { cost.passes } else { busy(cost.pipe) },
            float_cycles: if cost.pipe == Pipe::Multiply { busy(Pipe::Float) } else { 0 },
            latency: cost.latency_cycles,
            next_cycles: arrival_cycles + issue_cycles.max(stall_cycles).max(branch_cycles),
            next_reason: match work {
                Work::Barrier { .. } => Stall::Barrier,
                Work::Sleep => Stall::Sleep,
                Work::Fence { .. } => Stall::Fence,
                Work::Branch | Work::Call => Stall::Branch,
                _ if arrival_cycles > 0 || form == RESTORES_BARRIER => Stall::Branch,
                _ => Stall::Dependency,
            },
            jump_cycles: config
                .issue
                .forward_branch_cycles
                .filter(|_| !emitted.closes_loop)
                .unwrap_or(config.issue.taken_branch_cycles),
            path_switch_cycles: path_switch_cycles(instr, config),
            memory,
            uses_constant_port,
            stored_words: stored_words(instr),
            read_entry: schedule.read_counter.map_or(UNREAD, |counter| FIRST_COUNTER + u16::from(counter)),
            entries: std::array::from_fn(|index| entries.get(index).copied().unwrap_or(ALWAYS_READY)),
            more_entries: entries.get(4..).unwrap_or_default().into(),
            only_results: is_simple.then(|| std::array::from_fn(|index| results.get(index).copied().unwrap_or(UNREAD))),
            results: results[..].into(),
            guard: instr
                .guard
                .and_then(|guard| Some((entry(guard.predicate)?, config.issue.guard_cycles)))
                .unwrap_or((ALWAYS_READY, 0)),
            has_after_effects,
            work,
        }
    }
}

fn reply_cycles(DecodedKernel { program, config, .. }: &DecodedKernel) -> u32 {
    use Work::{AsyncCopy, Bulk, Fence, Print};
    let may_fence = program
        .code
        .iter()
        .any(|emitted| matches!(work_of(&emitted.instr), Fence { .. } | AsyncCopy(_) | Bulk(_) | Print));
    let l1 = config.l1.as_ref().filter(|_| !may_fence).map_or(0, |l1| l1.latency_cycles);
    l1.min(config.texture.latency_cycles).min(config.shared.latency_cycles)
}

/// Each scheduler has an equal share of a pipe's lanes.
pub fn pipe_cycles(config: &Config, pipe: Pipe, passes: u32) -> u32 {
    let pipes = &config.pipes;
    let lanes = match pipe {
        Pipe::Float => pipes.float_lanes,
        Pipe::Multiply => pipes.multiply_lanes,
        Pipe::Integer => pipes.integer_lanes,
        Pipe::Double => pipes.double_lanes,
        Pipe::Special => pipes.special_lanes,
        Pipe::Tensor => pipes.tensor_lanes,
        Pipe::Control | Pipe::LoadStore => return 0,
    };
    (passes * WARP_SIZE as u32 * config.issue.schedulers).div_ceil(lanes)
}

/// Where the chip's paths each end in an instruction that jumps to the next, the built-in compiler's code lacks it.
fn path_switch_cycles(instr: &Instr, config: &Config) -> u32 {
    let lacks_jump = instr.native.is_none() && config.capabilities.independent_lanes;
    config.issue.path_switch_cycles + if lacks_jump { config.issue.taken_branch_cycles } else { 0 }
}

/// The registers that a store or an atomic sends besides its address.
fn stored_words(instr: &Instr) -> u8 {
    let (Work::Store { space, .. } | Work::Atomic { space, .. }) = work_of(instr) else { return 0 };
    let address_words = if matches!(space, Space::Global | Space::Generic) { 2 } else { 1 };
    instr.sources().filter(|reg| reg.class() == Class::General).skip(address_words).count() as u8
}

/// It goes by the instruction's `Work`, so that a trace holds all that it needs.
fn memory_use(instr: &Instr) -> Option<(Direction, Space, CacheHint, Acquires)> {
    Some(match work_of(instr) {
        Work::Load { space, cache, acquires } => (Direction::Load, space, cache, acquires),
        Work::Store { space, cache } => (Direction::Store, space, cache, Acquires::No),
        Work::Atomic { space, cache, acquires, .. } => (Direction::Atomic, space, cache, acquires),
        Work::Prefetch(cache) => (Direction::Prefetch, Space::Global, cache, Acquires::No),
        Work::AsyncCopy(cache) => (Direction::Copy, Space::Global, cache, Acquires::No),
        Work::Mbarrier { .. } => (Direction::Atomic, Space::Shared, CacheHint::Default, Acquires::No),
        Work::RemoteStore { reduces } => (
            if reduces { Direction::Atomic } else { Direction::Store },
            Space::Shared,
            CacheHint::Default,
            Acquires::No,
        ),
        Work::Bulk(usage) => (Direction::Bulk(usage), Space::Param, CacheHint::Default, Acquires::No),
        Work::Texture => (Direction::Texture, Space::Global, CacheHint::Default, Acquires::No),
        _ => return None,
    })
}
