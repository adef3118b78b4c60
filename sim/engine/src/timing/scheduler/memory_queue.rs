//! A scheduler's own way to the units that the SM shares. It is narrower than they are, so that one warp alone cannot
//! keep them busy, and it holds few instructions, so that its warps stall when those units fall behind.

use crate::memory::Cycle;
use crate::timing::load_store::Service;
use gpusim_arch::config::{MAX_QUEUED_INSTRUCTIONS, SchedulerQueue};

#[derive(Default)]
#[repr(C)]
pub struct MemoryQueue {
    free: Cycle,
    oldest: u32,
    /// When each of the latest instructions was taken, as a ring of the queue's size.
    taken: [Cycle; MAX_QUEUED_INSTRUCTIONS as usize],
}

pub struct Queued {
    /// How much later its results are than the unit alone would give them.
    pub delay_cycles: u32,
    /// When its registers may be written again.
    pub read: Cycle,
    /// When there is room for another instruction.
    pub opens: Cycle,
}

impl MemoryQueue {
    /// Both the queue and the unit are asked at `now`, so that each sees its work in time order; the slower counts.
    #[inline(always)]
    pub fn pass(&mut self, now: Cycle, stored_words: u32, service: Service, config: &SchedulerQueue) -> Queued {
        let (start, passes, unit_start) = (now.max(self.free), service.duration.whole_cycles(), now.max(service.start));
        let sending = config.store_word_cycles * stored_words;
        self.free = start + config.instruction_cycles.max(sending).max(config.pass_cycles * passes);
        // A store's registers are read twice as fast as they are sent on.
        let taken = unit_start.max(start + sending / 2);
        self.taken[self.oldest as usize] = taken;
        self.oldest = if self.oldest + 1 == config.instructions { 0 } else { self.oldest + 1 };
        let later_passes = passes.saturating_sub(1);
        let (own_last, units_last) = (start + config.pass_cycles * later_passes, unit_start + later_passes);
        Queued {
            delay_cycles: own_last.0.saturating_sub(units_last.0) as u32,
            read: taken + config.read_cycles,
            opens: self.taken[self.oldest as usize],
        }
    }
}

#[test]
fn it_halves_an_idle_units_rate_and_fills_behind_a_busy_one() {
    let config =
        SchedulerQueue { instructions: 2, instruction_cycles: 4, pass_cycles: 2, store_word_cycles: 4, read_cycles: 9 };
    let service = |start, passes| Service { start: Cycle(start), duration: crate::memory::Ticks::of_cycles(passes) };
    let mut queue = MemoryQueue::default();
    // The eighth pass is at 14 and not 7, and the next instruction's first at 16 and not 8.
    assert_eq!(queue.pass(Cycle(0), 0, service(0, 8.0), &config).delay_cycles, 7);
    assert_eq!(queue.pass(Cycle(1), 0, service(8, 1.0), &config).delay_cycles, 8);
    let first = queue.pass(Cycle(100), 0, service(500, 1.0), &config);
    assert_eq!((first.delay_cycles, first.read, first.opens), (0, Cycle(509), Cycle(16)));
    assert_eq!(queue.pass(Cycle(101), 0, service(501, 1.0), &config).opens, Cycle(500));
}
