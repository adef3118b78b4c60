//! A warp scheduler: of its warps, which can issue first.
//!
//! A warp's next instruction is ready at the latest of three cycles: when its operands are, when its pipe is free, and
//! when the load-store unit stops pushing back. Each warp slot holds that cycle in a 16-bit key, whose low bits break
//! ties by the scheduling policy, so that choosing a warp is one minimum over a vector. Keys count from an epoch, which
//! the SM moves forward with each window.

mod memory_queue;
mod slot_group;

use self::memory_queue::{MemoryQueue, Queued};
pub use self::slot_group::HORIZON;
use self::slot_group::{Key, SLOTS, SlotGroup};
use super::load_store::Service;
use super::plan::{OFF_CHIP, Timed, UNITS};
use super::wait::Wait;
use crate::memory::Cycle;
use crate::report::Stall;
use gpusim_arch::config::{Pipe, SchedulerQueue, WarpScheduling};

const NO_WARP: u16 = u16::MAX;

/// When the load-store unit can take an instruction that stays in the SM, and one that may leave it.
#[derive(Clone, Copy, Default)]
pub struct BackPressure {
    pub open: [Cycle; 2],
    keys: [Key; 2],
}

impl BackPressure {
    /// For schedulers that count from this epoch.
    #[inline(always)]
    pub fn new(open: [Cycle; 2], epoch: Cycle) -> Self {
        BackPressure { open, keys: [Key::of(open[0], epoch), Key::of(open[1], epoch)] }
    }
}

#[repr(C)]
pub struct Scheduler {
    /// The first cycle in which a warp can issue, or the horizon if that is sooner, and that warp.
    /// [`Scheduler::choose`] updates it.
    pub next: (Cycle, u16),
    /// When it can issue again.
    pub free: Cycle,
    /// The cycle that keys count from. No warp issues before it.
    epoch: Cycle,
    /// As they were when it last chose.
    pub back_pressure: BackPressure,
    /// How many of its warps wait at barriers.
    pub at_barriers: u32,
    /// The warp that wins ties.
    greedy: u16,
    /// The warp that issued last, whose registers the reuse cache holds.
    last: u16,
    policy: WarpScheduling,
    /// Some block has several of its warps.
    shares_blocks: bool,
    has_more_groups: bool,
    /// How many times a warp has gone to the back of the queue.
    queued: u64,
    /// When each bank of registers has given all that it has been asked for.
    bank_free: [Cycle; 2],
    /// When each pipe can take another instruction from it.
    unit_free: [Cycle; UNITS.next_power_of_two()],
    /// Few chips need more than one, so the first has no loop round it.
    slot_group: SlotGroup,
    more_groups: Vec<SlotGroup>,
    memory_queue: MemoryQueue,
}

gpusim_ir::vectorized! {
    #[inline(never)]
    fn visit_all<F: FnMut(u16, &mut SlotGroup)>(groups: &mut [SlotGroup], mut visit: F) {
        for (slot_group, first_warp) in groups.iter_mut().zip((SLOTS as u16..).step_by(SLOTS)) {
            visit(first_warp, slot_group);
        }
    }
}

impl Scheduler {
    pub fn new(policy: WarpScheduling) -> Self {
        Scheduler {
            next: (Cycle::NEVER, 0),
            free: Cycle(0),
            epoch: Cycle(0),
            back_pressure: BackPressure::default(),
            at_barriers: 0,
            greedy: if policy == WarpScheduling::GreedyThenOldest { 0 } else { NO_WARP },
            last: NO_WARP,
            policy,
            shares_blocks: false,
            bank_free: Default::default(),
            memory_queue: MemoryQueue::default(),
            has_more_groups: false,
            queued: 0,
            unit_free: Default::default(),
            slot_group: SlotGroup::new(),
            more_groups: Vec::new(),
        }
    }

    /// Makes it as new. One that has had no warp has only followed its SM's clock, and its slots need not be touched.
    pub fn restart(&mut self) {
        if self.queued > 0 {
            *self = Scheduler::new(self.policy);
        } else {
            (self.next, self.epoch, self.back_pressure) = ((Cycle::NEVER, 0), Cycle(0), BackPressure::default());
        }
    }

    /// A warp starts, as the youngest.
    #[inline(always)]
    pub fn admit(&mut self, warp: usize, block_slot: usize) {
        while self.more_groups.len() < warp / SLOTS {
            self.more_groups.push(SlotGroup::new());
            self.has_more_groups = true;
        }
        self.shares_blocks |= self.group_of(warp).set_block(warp % SLOTS, block_slot as u16);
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
    pub fn set_next_instruction(&mut self, warp: u16, ready: Cycle, unit: u8) {
        let key = Key::of(ready.max(self.unit_free(unit.into())), self.epoch);
        self.slot_group.set(warp, ready, key, unit);
        if self.has_more_groups {
            visit_all(
                &mut self.more_groups,
                #[inline(always)]
                move |first_warp, slot_group| slot_group.set(warp.wrapping_sub(first_warp), ready, key, unit),
            );
        }
    }

    /// For an instruction that needs only the scheduler's own pipes.
    #[inline(always)]
    pub fn use_pipes(&mut self, timed: &Timed, now: Cycle) {
        self.occupy(timed.unit, now + timed.pipe_cycles);
        if timed.float_cycles != 0 {
            self.occupy(Pipe::Float as u8, now.max(self.unit_free(Pipe::Float as usize)) + timed.float_cycles);
        }
    }

    #[inline(always)]
    pub fn unit_free(&self, unit: usize) -> Cycle {
        self.unit_free[unit % self.unit_free.len()]
    }

    /// Holds one of its own pipes until then.
    #[inline(always)]
    fn occupy(&mut self, unit: u8, until: Cycle) {
        self.unit_free[usize::from(unit) % self.unit_free.len()] = until;
        let until = Key::of_later(until, self.epoch);
        self.slot_group.occupy(unit, until);
        if self.has_more_groups {
            visit_all(
                &mut self.more_groups,
                #[inline(always)]
                move |_, slot_group| slot_group.occupy(unit, until),
            );
        }
    }

    /// Takes an instruction from a warp, and is free again once that has its turns at the banks of registers.
    #[inline(always)]
    pub fn issue(&mut self, warp: u16, timed: &Timed, now: Cycle, read_window_cycles: u32) {
        let cycles = timed.bank_cycles[usize::from(self.last == warp)];
        self.note_issue(warp, timed.yields);
        self.bank_free = [0, 1].map(|bank| self.bank_free[bank].max(now) + cycles[bank].into());
        self.free = now.max(self.bank_free[0].max(self.bank_free[1]) - read_window_cycles) + timed.issue_cycles;
    }

    #[inline(always)]
    fn note_issue(&mut self, warp: u16, yields: bool) {
        let has_switched = std::mem::replace(&mut self.last, warp) != warp;
        match self.policy {
            WarpScheduling::GreedyThenOldest => self.greedy = warp,
            WarpScheduling::GreedyThenOldestBlock => {
                if has_switched && self.shares_blocks {
                    self.group_of(warp.into()).send_to_back_of_block(usize::from(warp) % SLOTS);
                }
                self.greedy = if yields { NO_WARP } else { warp };
            }
            WarpScheduling::RoundRobin => self.send_to_back(warp.into()),
        }
    }

    /// Takes an instruction through its queue to the load-store unit, which served it so.
    #[inline(always)]
    pub fn enqueue(&mut self, timed: &Timed, now: Cycle, service: Service, config: &SchedulerQueue) -> Queued {
        let queued = self.memory_queue.pass(now, timed.stored_words.into(), service, config);
        if queued.opens > now {
            self.occupy(Pipe::LoadStore as u8, queued.opens);
            self.occupy(OFF_CHIP as u8, queued.opens);
        }
        queued
    }

    /// Whether the warp that has just issued is sure to issue again as soon as the scheduler is free.
    #[inline(always)]
    pub fn stays_with(&self, warp: u16, ready: Cycle, unit: u8) -> bool {
        (self.greedy == warp) & (unit < Pipe::LoadStore as u8) & (ready.max(self.unit_free(unit.into())) <= self.free)
    }

    #[inline(always)]
    pub fn choose(&mut self) {
        let (epoch, greedy) = (self.epoch, self.greedy);
        let limits = [Key::of(self.free, epoch), self.back_pressure.keys[0], self.back_pressure.keys[1]];
        let (mut key, mut warp) = self.slot_group.first(limits, greedy);
        if self.has_more_groups {
            let mut best = (key, self.slot_group.queued_at[usize::from(warp)], warp);
            let best_so_far = &mut best;
            visit_all(
                &mut self.more_groups,
                #[inline(always)]
                move |first_warp, slot_group| {
                    let (key, slot) = slot_group.first(limits, greedy.wrapping_sub(first_warp));
                    if (key.urgency(), slot_group.queued_at[usize::from(slot)])
                        < (best_so_far.0.urgency(), best_so_far.1)
                    {
                        *best_so_far = (key, slot_group.queued_at[usize::from(slot)], first_warp + slot);
                    }
                },
            );
            (key, _, warp) = best;
        }
        self.next = (key.cycle(epoch), warp);
    }

    /// No warp can issue before `epoch`. It must then choose again.
    #[inline(always)]
    pub fn count_from(&mut self, epoch: Cycle) {
        let unit_free = &self.unit_free;
        for slot_group in std::iter::once(&mut self.slot_group).chain(&mut self.more_groups) {
            slot_group.count_from(epoch, |unit| unit_free[unit]);
        }
        (self.epoch, self.back_pressure) = (epoch, BackPressure::new(self.back_pressure.open, epoch));
    }

    /// What an instruction for this unit waits for outside its warp.
    #[inline(always)]
    pub fn waits_for(&self, unit: usize, &BackPressure { open: [on_chip, off_chip], .. }: &BackPressure) -> [Wait; 2] {
        if unit < Pipe::LoadStore as usize {
            return [Wait::new(self.unit_free(unit), Stall::PipeBusy), Wait::NONE];
        }
        let link = if unit == OFF_CHIP { Wait::new(off_chip, Stall::LinkQueue) } else { Wait::NONE };
        [Wait::new(self.unit_free(unit).max(on_chip), Stall::LoadStoreQueue), link]
    }

    /// The cycle of its next issue, even beyond the horizon.
    pub fn next_issue(&self) -> Cycle {
        let free = |unit| Wait::end_of(self.waits_for(unit, &self.back_pressure));
        let first = |slot_group: &SlotGroup| slot_group.ready(free).fold(Cycle::NEVER, Cycle::min);
        self.more_groups.iter().map(first).fold(first(&self.slot_group), Cycle::min).max(self.free).min(Cycle::NEVER)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The warps that issue in turn, when all three are always ready.
    fn issue_order(policy: WarpScheduling) -> Vec<u16> {
        let mut scheduler = Scheduler::new(policy);
        for warp in [1, 0, 2] {
            scheduler.admit(usize::from(warp), 0);
            scheduler.set_next_instruction(warp, Cycle(0), 0);
        }
        scheduler.note_issue(2, false);
        let mut issue = |step| {
            // Warp 2 stalls for one cycle.
            scheduler.set_next_instruction(2, Cycle(if step == 2 { 3 } else { 0 }), 0);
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
            scheduler.set_next_instruction(warp, Cycle(0), 0);
        }
        let issue = |scheduler: &mut Scheduler, yields| {
            scheduler.choose();
            scheduler.note_issue(scheduler.next.1, yields);
            scheduler.next.1
        };
        assert_eq!([true, false, true, true, true].map(|yields| issue(&mut scheduler, yields)), [3, 4, 4, 5, 3]);
        (3..6).for_each(|warp| scheduler.set_next_instruction(warp, Cycle(9), 0));
        assert_eq!([true; 3].map(|yields| issue(&mut scheduler, yields)), [0, 1, 0]);
    }

    #[test]
    fn the_oldest_wins_a_tie_among_more_warps_than_one_group_holds() {
        let mut scheduler = Scheduler::new(WarpScheduling::RoundRobin);
        let admitted: Vec<u16> = (0..40).map(|step| step * 17 % 40).collect();
        for &warp in &admitted {
            scheduler.admit(usize::from(warp), 0);
            scheduler.set_next_instruction(warp, Cycle(0), 0);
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
            scheduler.set_next_instruction(warp, Cycle(ready), unit as u8);
        }
        scheduler.back_pressure = BackPressure::new([Cycle(0), Cycle(60_000)], Cycle(0));
        scheduler.choose();
        assert_eq!((scheduler.next.0, scheduler.next_issue()), (Cycle(HORIZON.into()), Cycle(50_000)));
        scheduler.count_from(Cycle(49_000));
        scheduler.choose();
        assert_eq!(scheduler.next, (Cycle(50_000), 1));
    }
}
