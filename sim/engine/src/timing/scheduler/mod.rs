//! A warp scheduler: of its warps, which can issue first.
//!
//! A warp's next instruction is ready at the latest of three cycles: when its operands are, when its pipe is free, and
//! when the load-store unit stops pushing back. Each warp slot holds the first in a 16-bit key, and looks up the others
//! by its unit. The keys' low bits break ties by the scheduling policy, so that choosing a warp is one minimum over a
//! vector. Keys count from an epoch, which the SM moves forward as its windows pass.

mod memory_queue;
mod pipes;
mod slot_group;

use self::memory_queue::{MemoryQueue, Queued};
use self::pipes::{MEMORY_PLACES, Pipes};
pub use self::pipes::{PipeUse, Selector};
pub use self::slot_group::HORIZON;
use self::slot_group::{Avx2, Key, Limits, MemoryKeys, SLOTS, SlotGroup};
use super::load_store::Service;
use super::plan::{OFF_CHIP, Timed};
use super::wait::Wait;
use crate::memory::Cycle;
use crate::report::Stall;
use gpusim_arch::config::{Pipe, SchedulerQueue, WarpScheduling};
use gpusim_compiler::Pc;

const NO_WARP: u16 = u16::MAX;
/// The most that a config may give an SM.
const MAX_WARPS: usize = 256;

/// When the load-store unit can take an instruction that stays in the SM, and one that may leave it.
///
/// Its cycles lie apart so that they are copied one by one, as the host is slow to read two fresh stores at once.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct BackPressure {
    pub on_chip: Cycle,
    keys: MemoryKeys,
    pub off_chip: Cycle,
}

impl BackPressure {
    /// For schedulers that count from this epoch.
    #[inline(always)]
    pub fn new([on_chip, off_chip]: [Cycle; 2], epoch: Cycle) -> Self {
        BackPressure { on_chip, off_chip, keys: MemoryKeys::new(Key::of(on_chip, epoch), Key::of(off_chip, epoch)) }
    }

    /// When it lets an instruction for this unit through.
    #[inline(always)]
    pub fn opens_for(&self, unit: u8) -> Cycle {
        let on_chip = if unit == Pipe::LoadStore as u8 { self.on_chip } else { Cycle(0) };
        if usize::from(unit) == OFF_CHIP { self.off_chip } else { on_chip }
    }
}

/// Where a warp that has issued goes in the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rotation {
    Nowhere,
    BehindItsBlock,
    ToTheBack,
}

#[repr(C)]
pub struct Scheduler {
    pipes: Pipes,
    /// The first cycle in which a warp can issue, or the horizon if that is sooner, and that warp.
    /// [`Scheduler::choose`] updates it.
    pub next: (Cycle, u16),
    /// When it can issue again.
    pub free: Cycle,
    /// The cycle that keys count from. No warp issues before it.
    epoch: Cycle,
    /// When each bank of registers has given all that it has been asked for.
    bank_free: [Cycle; 2],
    /// As it was when it last chose.
    back_pressure: BackPressure,
    /// How many of its warps wait at barriers.
    pub at_barriers: u32,
    /// The warp that wins ties.
    greedy: u16,
    /// The warp that issued last, whose registers the reuse cache holds.
    last: u16,
    /// After an instruction that does not yield, and one that does: [`NO_WARP`] if its warp wins no ties, or else 0.
    forfeits: [u16; 2],
    policy: WarpScheduling,
    rotation: Rotation,
    /// Absent too once it has more groups.
    avx2: Option<Avx2>,
    /// Few chips need more than one, so the first has no loop round it.
    slot_group: SlotGroup,
    /// As its warps have them. Here the host finds an instruction while it is still fetching the warp.
    pcs: [Pc; MAX_WARPS],
    memory_queue: MemoryQueue,
    more_groups: Vec<SlotGroup>,
    /// How many times a warp has gone to the back of the queue.
    queued: u64,
}

impl Scheduler {
    pub fn new(policy: WarpScheduling) -> Self {
        Scheduler {
            pipes: Pipes::default(),
            next: (Cycle::NEVER, 0),
            free: Cycle(0),
            epoch: Cycle(0),
            bank_free: Default::default(),
            back_pressure: BackPressure::default(),
            at_barriers: 0,
            greedy: if policy == WarpScheduling::GreedyThenOldest { 0 } else { NO_WARP },
            last: NO_WARP,
            forfeits: match policy {
                WarpScheduling::GreedyThenOldest => [0, 0],
                WarpScheduling::GreedyThenOldestBlock => [0, NO_WARP],
                WarpScheduling::RoundRobin => [NO_WARP; 2],
            },
            policy,
            rotation: if policy == WarpScheduling::RoundRobin { Rotation::ToTheBack } else { Rotation::Nowhere },
            avx2: Avx2::detect(),
            slot_group: SlotGroup::new(),
            pcs: [0; MAX_WARPS],
            memory_queue: MemoryQueue::default(),
            more_groups: Vec::new(),
            queued: 0,
        }
    }

    /// Makes it as new. One that has had no warp has only followed its SM's clock, and its slots need not be touched.
    pub fn restart(&mut self) {
        if self.queued > 0 {
            *self = Scheduler::new(self.policy);
        } else {
            self.next = (Cycle::NEVER, 0);
            (self.epoch, self.back_pressure, self.pipes) = Default::default();
        }
    }

    /// A warp starts, as the youngest.
    #[inline(always)]
    pub fn admit(&mut self, warp: usize, block_slot: usize) {
        while self.more_groups.len() < warp / SLOTS {
            self.more_groups.push(SlotGroup::new());
            self.avx2 = None;
        }
        let shares_block = self.group_of(warp).set_block(warp % SLOTS, block_slot as u16);
        if shares_block && self.policy == WarpScheduling::GreedyThenOldestBlock {
            self.rotation = Rotation::BehindItsBlock;
        }
        self.send_to_back(warp);
    }

    #[inline(always)]
    fn group_of(&mut self, warp: usize) -> &mut SlotGroup {
        if warp < SLOTS { &mut self.slot_group } else { &mut self.more_groups[warp / SLOTS - 1] }
    }

    #[inline(always)]
    fn send_to_back(&mut self, warp: usize) {
        self.queued += 1;
        let queued = self.queued;
        self.group_of(warp).send_to_back(warp % SLOTS, queued);
    }

    #[inline(always)]
    pub fn set_next_instruction(&mut self, warp: u16, ready: Cycle, (pc, selector): (Pc, Selector)) {
        self.pcs[usize::from(warp) % MAX_WARPS] = pc;
        let key = Key::of(ready, self.epoch);
        self.group_of(warp.into()).set(warp, ready, key, selector);
    }

    /// Ends the turn of the warp that has just issued, with its next instruction, and returns its next choice.
    #[inline(always)]
    pub fn end_turn(&mut self, warp: u16, ready: Cycle, (pc, selector): (Pc, Selector)) -> (Cycle, u16) {
        // The keys then stay in the host's registers.
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = self.avx2 {
            self.pcs[usize::from(warp) % SLOTS] = pc;
            let Scheduler { epoch, free, greedy, ref pipes, ref mut slot_group, .. } = *self;
            let limits = Limits { free: Key::of_later(free, epoch), pipes, memory: self.back_pressure.keys };
            slot_group.set(warp, ready, Key::of_later(ready, epoch), selector);
            let (key, warp) = slot_group.first_by_avx2(limits, greedy, avx2);
            self.next = (key.cycle(epoch), warp);
            return self.next;
        }
        self.end_turn_among_groups(warp, ready, (pc, selector));
        self.next
    }

    #[inline(never)]
    fn end_turn_among_groups(&mut self, warp: u16, ready: Cycle, instruction: (Pc, Selector)) {
        self.set_next_instruction(warp, ready, instruction);
        self.choose();
    }

    /// The place of the next instruction of a warp that it has chosen.
    #[inline(always)]
    pub fn pc(&self, warp: u16) -> Pc {
        self.pcs[usize::from(warp) % MAX_WARPS]
    }

    /// When it was last told that the operands of that are ready.
    #[inline(always)]
    pub fn operands_ready(&self, warp: u16) -> Cycle {
        let more = (usize::from(warp) / SLOTS).checked_sub(1);
        more.map_or(&self.slot_group, |group| &self.more_groups[group]).operands_ready(warp)
    }

    /// For an instruction that needs only the scheduler's own pipes.
    #[inline(always)]
    pub fn use_pipes(&mut self, timed: &Timed, now: Cycle) {
        self.pipes.occupy(&timed.pipe_use, now, self.epoch);
    }

    /// A warp has its turn, which lasts while it [stays](Scheduler::stays_with). Returns whether it had the last one too.
    #[inline(always)]
    pub fn start_turn(&mut self, warp: u16) -> bool {
        let is_same = std::mem::replace(&mut self.last, warp) == warp;
        if self.rotation == Rotation::BehindItsBlock && !is_same {
            self.group_of(warp.into()).send_to_back_of_block(usize::from(warp) % SLOTS);
        } else if self.rotation == Rotation::ToTheBack {
            self.send_to_back(warp.into());
        }
        is_same
    }

    /// Takes an instruction from the warp whose turn it is, and is free again once that has read the banks of registers.
    #[inline(always)]
    pub fn issue(&mut self, (warp, follows_itself): (u16, bool), timed: &Timed, now: Cycle, read_window_cycles: u32) {
        let cycles = timed.bank_cycles[usize::from(follows_itself)];
        self.claim(warp, timed.yields);
        let [even, odd] = [0, 1].map(|bank| self.bank_free[bank].max(now) + cycles[bank].into());
        let read = even.max(odd).max(now + read_window_cycles);
        self.bank_free = [even, odd];
        self.free = Cycle(read.0 - u64::from(read_window_cycles)) + timed.issue_cycles;
    }

    #[inline(always)]
    fn claim(&mut self, warp: u16, yields: bool) {
        self.greedy = warp | self.forfeits[usize::from(yields)];
    }

    /// Takes an instruction through its queue to the load-store unit, which served it so.
    #[inline(always)]
    pub fn enqueue(&mut self, timed: &Timed, now: Cycle, service: Service, config: &SchedulerQueue) -> Queued {
        let queued = self.memory_queue.pass(now, timed.stored_words.into(), service, config);
        if queued.opens > now {
            self.pipes.close_queue(queued.opens, self.epoch);
        }
        queued
    }

    /// Whether the warp that has just issued is sure to issue again as soon as the scheduler is free.
    #[inline(always)]
    pub fn stays_with(&self, warp: u16, ready: Cycle, unit: u8) -> bool {
        self.greedy == warp
            && (unit < Pipe::LoadStore as u8) & (ready.max(self.pipes.free(unit.into(), self.epoch)) <= self.free)
    }

    /// For its next choices.
    #[inline(always)]
    pub fn feel(&mut self, back_pressure: &BackPressure) {
        self.back_pressure.on_chip = back_pressure.on_chip;
        self.back_pressure.keys = back_pressure.keys;
        self.back_pressure.off_chip = back_pressure.off_chip;
    }

    #[inline(always)]
    fn limits(&self) -> Limits<'_> {
        Limits { free: Key::of(self.free, self.epoch), pipes: &self.pipes, memory: self.back_pressure.keys }
    }

    #[inline(always)]
    pub fn choose(&mut self) {
        let (key, warp) = match self.avx2 {
            #[cfg(target_arch = "x86_64")]
            Some(avx2) => self.slot_group.first_by_avx2(self.limits(), self.greedy, avx2),
            _ => self.first_of_all_groups(),
        };
        self.next = (key.cycle(self.epoch), warp);
    }

    #[inline(never)]
    fn first_of_all_groups(&self) -> (Key, u16) {
        first_of_all_groups(self)
    }

    fn groups(&self) -> impl Iterator<Item = &SlotGroup> {
        std::iter::once(&self.slot_group).chain(&self.more_groups)
    }

    /// No warp can issue before `epoch`. It must then choose again.
    #[inline(always)]
    pub fn count_from(&mut self, epoch: Cycle) {
        for slot_group in std::iter::once(&mut self.slot_group).chain(&mut self.more_groups) {
            slot_group.count_from(epoch);
        }
        self.pipes.move_epoch(epoch.0 - self.epoch.0);
        let BackPressure { on_chip, off_chip, .. } = self.back_pressure;
        (self.epoch, self.back_pressure) = (epoch, BackPressure::new([on_chip, off_chip], epoch));
    }

    /// What an instruction for this unit waits for outside its warp.
    #[inline(always)]
    pub fn waits_for(&self, unit: usize, &BackPressure { on_chip, off_chip, .. }: &BackPressure) -> [Wait; 2] {
        if unit < Pipe::LoadStore as usize {
            return [Wait::new(self.pipes.free(unit, self.epoch), Stall::PipeBusy), Wait::NONE];
        }
        let link = if unit == OFF_CHIP { Wait::new(off_chip, Stall::LinkQueue) } else { Wait::NONE };
        [Wait::new(self.pipes.free(MEMORY_PLACES[0], self.epoch).max(on_chip), Stall::LoadStoreQueue), link]
    }

    /// The cycle of its next issue, even beyond the horizon.
    pub fn next_issue(&self) -> Cycle {
        let unit_at = |place| if place == MEMORY_PLACES[1] { OFF_CHIP } else { place };
        let units = std::array::from_fn(|place| Wait::end_of(self.waits_for(unit_at(place), &self.back_pressure)));
        let first = self.groups().map(|slot_group| slot_group.first_ready(&units)).fold(Cycle::NEVER, Cycle::min);
        first.max(self.free).min(Cycle::NEVER)
    }
}

gpusim_ir::vectorized! {
    fn first_of_all_groups(scheduler: &Scheduler) -> (Key, u16) {
        let (limits, avx2) = (scheduler.limits(), Avx2::detect());
        let mut best = ((u16::MAX, u64::MAX), Key::default(), 0);
        for (slot_group, first_warp) in scheduler.groups().zip((0..).step_by(SLOTS)) {
            let greedy = scheduler.greedy.wrapping_sub(first_warp);
            let (key, slot) = match avx2 {
                #[cfg(target_arch = "x86_64")]
                Some(avx2) => slot_group.first_by_avx2(limits, greedy, avx2),
                _ => slot_group.first(limits, greedy),
            };
            let order = (key.urgency(), slot_group.queued_at[usize::from(slot)]);
            if order < best.0 {
                best = (order, key, first_warp + slot);
            }
        }
        (best.1, best.2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Scheduler {
        fn note_issue(&mut self, warp: u16, yields: bool) {
            self.start_turn(warp);
            self.claim(warp, yields);
        }
    }

    /// The warps that issue in turn, when all three are always ready.
    fn issue_order(policy: WarpScheduling) -> Vec<u16> {
        let mut scheduler = Scheduler::new(policy);
        for warp in [1, 0, 2] {
            scheduler.admit(usize::from(warp), 0);
            scheduler.set_next_instruction(warp, Cycle(0), (0, Selector::NO_UNIT));
        }
        scheduler.note_issue(2, false);
        let mut issue = |step| {
            // Warp 2 stalls for one cycle.
            scheduler.set_next_instruction(2, Cycle(if step == 2 { 3 } else { 0 }), (0, Selector::NO_UNIT));
            scheduler.choose();
            let (at, warp) = scheduler.next;
            scheduler.note_issue(warp, false);
            scheduler.free = at + 1;
            warp
        };
        (0..5).map(&mut issue).collect()
    }

    #[test]
    fn greedy_stays_until_a_stall_then_takes_the_oldest() {
        assert_eq!(issue_order(WarpScheduling::GreedyThenOldest), [2, 2, 1, 1, 1]);
    }

    #[test]
    fn round_robin_takes_whoever_has_waited_longest() {
        assert_eq!(issue_order(WarpScheduling::RoundRobin), [1, 0, 1, 2, 0]);
    }

    #[test]
    fn the_oldest_blocks_warps_take_turns_before_any_other_block_issues() {
        let mut scheduler = Scheduler::new(WarpScheduling::GreedyThenOldestBlock);
        for (warp, block) in [(3, 1), (4, 1), (5, 1), (0, 0), (1, 0)] {
            scheduler.admit(usize::from(warp), block);
            scheduler.set_next_instruction(warp, Cycle(0), (0, Selector::NO_UNIT));
        }
        let issue = |scheduler: &mut Scheduler, yields| {
            scheduler.choose();
            scheduler.note_issue(scheduler.next.1, yields);
            scheduler.next.1
        };
        assert_eq!([true, false, true, true, true].map(|yields| issue(&mut scheduler, yields)), [3, 4, 4, 5, 3]);
        (3..6).for_each(|warp| scheduler.set_next_instruction(warp, Cycle(9), (0, Selector::NO_UNIT)));
        assert_eq!([true; 3].map(|yields| issue(&mut scheduler, yields)), [0, 1, 0]);
    }

    #[test]
    fn the_oldest_wins_a_tie_among_more_warps_than_one_group_holds() {
        let mut scheduler = Scheduler::new(WarpScheduling::RoundRobin);
        let admitted: Vec<u16> = (0..40).map(|step| step * 17 % 40).collect();
        for &warp in &admitted {
            scheduler.admit(usize::from(warp), 0);
            scheduler.set_next_instruction(warp, Cycle(0), (0, Selector::NO_UNIT));
        }
        for &warp in admitted.iter().chain(&admitted) {
            scheduler.choose();
            assert_eq!(scheduler.next.1, warp);
            scheduler.note_issue(warp, false);
        }
    }

    #[test]
    fn warps_beyond_the_horizon_keep_their_times() {
        let mut scheduler = Scheduler::new(WarpScheduling::GreedyThenOldest);
        for (warp, ready, unit) in [(0, 50_001, 0), (1, 50_000, 0), (2, 10, OFF_CHIP)] {
            scheduler.admit(usize::from(warp), 0);
            scheduler.set_next_instruction(warp, Cycle(ready), (0, Selector::of(unit as u8)));
        }
        scheduler.back_pressure = BackPressure::new([Cycle(0), Cycle(60_000)], Cycle(0));
        scheduler.choose();
        assert_eq!((scheduler.next.0, scheduler.next_issue()), (Cycle(HORIZON.into()), Cycle(50_000)));
        scheduler.count_from(Cycle(49_000));
        scheduler.choose();
        assert_eq!(scheduler.next, (Cycle(50_000), 1));
    }
}
