//! When each of a warp's registers is ready. A load that missed has no such time until its replies are in.

use super::plan::Timed;
use crate::memory::Cycle;

/// An entry is a time below this, plus this for every reply that is awaited.
const AWAITED: u64 = 2 * Cycle::NEVER.0;

/// Of the host's, with eight entries in each.
const PREFETCHED_LINES: usize = 6;

pub struct Scoreboard(Box<[u64]>);

impl Scoreboard {
    pub fn new(entries: usize) -> Self {
        Scoreboard(vec![0; entries].into())
    }

    /// When all these entries are ready; never, while any awaits a reply.
    #[inline(always)]
    pub fn ready(&self, entries: impl Iterator<Item = usize>) -> Cycle {
        Cycle(entries.fold(0, |latest, entry| self.0[entry].max(latest))).min(Cycle::NEVER)
    }

    /// When an instruction's operands, results and guard are all ready; later than never, while any awaits a reply.
    #[inline(always)]
    pub fn ready_for(&self, timed: &Timed) -> Cycle {
        let ([a, b, c, d], entry) = (timed.entries, |entry: u16| self.0[usize::from(entry)]);
        let guard = entry(timed.guard.0) + u64::from(timed.guard.1);
        let mut latest = entry(a).max(entry(b)).max(entry(c).max(entry(d)).max(guard));
        if !timed.more_entries.is_empty() {
            latest = latest.max(self.latest(&timed.more_entries));
        }
        Cycle(latest)
    }

    /// The entry that decides [`Scoreboard::ready_for`], and that time, once none awaits a reply.
    #[inline(always)]
    pub fn last_ready(&self, timed: &Timed) -> (usize, Cycle) {
        let order =
            |entry: u16, delay: u32| (self.0[usize::from(entry)] + u64::from(delay)) << u16::BITS | u64::from(entry);
        let mut last = order(timed.guard.0, timed.guard.1);
        for entry in timed.entries {
            last = last.max(order(entry, 0));
        }
        last = timed.more_entries.iter().fold(last, |last, &entry| last.max(order(entry, 0)));
        (usize::from(last as u16), Cycle(last >> u16::BITS))
    }

    #[inline(never)]
    fn latest(&self, entries: &[u16]) -> u64 {
        self.ready(entries.iter().map(|&entry| entry.into())).0
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        // A line or two of another warp's costs less than a branch for each.
        for line in 0..PREFETCHED_LINES {
            crate::prefetch_address(self.0.as_ptr().wrapping_add(8 * line).cast());
        }
    }

    /// For two entries that await no reply.
    #[inline(always)]
    pub fn set_both(&mut self, [first, second]: [u16; 2], ready: Cycle) {
        let entries = &mut *self.0;
        (entries[usize::from(first)], entries[usize::from(second)]) = (ready.0, ready.0);
    }

    #[inline(always)]
    pub fn expect_all(&mut self, entries: &[u16], not_before: Cycle, replies: u32) {
        for &entry in entries {
            self.expect(entry.into(), not_before, replies);
        }
    }

    /// For an entry that awaits no reply.
    #[inline(always)]
    pub fn set(&mut self, entry: usize, ready: Cycle) {
        self.0[entry] = ready.0;
    }

    #[inline(always)]
    pub fn expect(&mut self, entry: usize, not_before: Cycle, replies: u32) {
        let old = self.0[entry];
        self.0[entry] = old.max(old / AWAITED * AWAITED + not_before.0) + u64::from(replies) * AWAITED;
    }

    /// Returns whether it was the entry's last reply.
    #[inline(always)]
    pub fn receive(&mut self, entry: usize, at: Cycle) -> bool {
        self.expect(entry, at, 0);
        self.0[entry] -= AWAITED;
        self.0[entry] < AWAITED
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_register_is_ready_when_its_latest_part_is() {
        let mut board = Scoreboard::new(2);
        board.set(0, Cycle(500));
        board.expect(1, Cycle(40), 2);
        assert!(!board.receive(1, Cycle(700)));
        assert_eq!(board.ready(0..2), Cycle::NEVER);
        assert!(board.receive(1, Cycle(300)));
        assert_eq!((board.ready(0..1), board.ready(0..2)), (Cycle(500), Cycle(700)));
    }
}
