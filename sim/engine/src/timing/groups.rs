//! A warp's asynchronous work, in the groups that it commits and waits for.

use std::collections::VecDeque;

use crate::exec::Signal;
use crate::memory::Cycle;

/// It counts a warp's groups, wrapping round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupId(u32);

#[derive(Default)]
pub struct Groups {
    /// The number of the oldest that is kept.
    first: u32,
    groups: VecDeque<Group>,
}

struct Group {
    /// How many of its parts have no time of completion yet, and the latest of those that have one.
    outstanding: u32,
    ready: Cycle,
    end: End,
}

enum End {
    Open,
    Commit,
    /// Not a group of its own to a wait, but the part of one after which these are due.
    Signals(Vec<Signal>),
}

impl Groups {
    /// The group that new work joins.
    pub fn open(&mut self) -> GroupId {
        if !matches!(self.groups.back(), Some(Group { end: End::Open, .. })) {
            self.groups.push_back(Group { outstanding: 0, ready: Cycle(0), end: End::Open });
        }
        GroupId(self.first.wrapping_add(self.groups.len() as u32 - 1))
    }

    fn group(&mut self, id: GroupId) -> &mut Group {
        &mut self.groups[id.0.wrapping_sub(self.first) as usize]
    }

    pub fn expect(&mut self, id: GroupId, not_before: Cycle, parts: u32) {
        let group = self.group(id);
        (group.outstanding, group.ready) = (group.outstanding + parts, group.ready.max(not_before));
    }

    /// Returns whether it was the group's last part.
    pub fn receive(&mut self, id: GroupId, at: Cycle) -> bool {
        let group = self.group(id);
        (group.outstanding, group.ready) = (group.outstanding - 1, group.ready.max(at));
        group.outstanding == 0
    }

    pub fn commit(&mut self, now: Cycle) {
        self.close(End::Commit, now);
    }

    /// These are due when all the work so far is complete.
    pub fn signal_afterwards(&mut self, signals: Vec<Signal>, now: Cycle) {
        self.close(End::Signals(signals), now);
    }

    fn close(&mut self, end: End, now: Cycle) {
        let id = self.open();
        self.group(id).end = end;
        let is_over = |group: &Group| {
            group.outstanding == 0 && group.ready <= now && !matches!(&group.end, End::Signals(due) if !due.is_empty())
        };
        while self.groups.front().is_some_and(is_over) {
            self.groups.pop_front();
            self.first = self.first.wrapping_add(1);
        }
    }

    /// Hands over the signals whose times are now known.
    pub fn take_signals(&mut self, mut take: impl FnMut(Cycle, Signal)) {
        let mut ready = Cycle(0);
        for group in self.groups.iter_mut().take_while(|group| group.outstanding == 0) {
            ready = ready.max(group.ready);
            if let End::Signals(signals) = &mut group.end {
                signals.drain(..).for_each(|signal| take(ready, signal));
            }
        }
    }

    /// When all committed groups but the latest `pending` are complete or, with `None`, all work is. That is never, while
    /// any part has no time yet.
    pub fn ready(&self, pending: Option<u32>) -> Cycle {
        let mut commits = 0;
        let is_spared = |group: &&Group| {
            commits += u32::from(matches!(group.end, End::Commit));
            pending.is_some_and(|pending| commits <= pending)
        };
        let awaited = self.groups.iter().rev().skip_while(is_spared);
        awaited.map(|group| if group.outstanding > 0 { Cycle::NEVER } else { group.ready }).max().unwrap_or_default()
    }
}

#[test]
fn a_wait_spares_the_open_group_and_the_latest_commits() {
    let mut groups = Groups::default();
    let [first, second, _] = [100, 200, 300].map(|ready| {
        let id = groups.open();
        groups.expect(id, Cycle(ready), 1);
        if ready < 300 {
            groups.commit(Cycle(0));
        }
        id
    });
    assert_eq!([1, 2].map(|pending| groups.ready(Some(pending))), [Cycle::NEVER, Cycle(0)]);
    assert!(groups.receive(first, Cycle(150)) && groups.receive(second, Cycle(120)));
    assert_eq!([Some(1), Some(0), None].map(|pending| groups.ready(pending)), [Cycle(150), Cycle(200), Cycle::NEVER]);
}
