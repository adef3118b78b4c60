//! Where each lane of a warp is: the paths that it has split into, and the joins at which they meet again.
//!
//! A call is a join too, at which the lanes meet once all have returned. So the joins above a path are its call stack.

use super::lanes::Lanes;
use gpusim_compiler::Pc;

const NOWHERE: Pc = Pc::MAX;

/// Lanes that execute together.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub pc: Pc,
    pub lanes: Lanes,
    /// The local address of the running function's frame.
    pub frame: u32,
    join: Option<u32>,
    /// The join's place, or nowhere for a call's.
    pub meets_at: Pc,
}

#[derive(Clone, Copy, Debug)]
struct Join {
    /// How its lanes go on, with those that have arrived as `lanes`.
    onward: Path,
    awaited: Lanes,
    is_call: bool,
}

#[derive(Clone, Debug)]
pub struct Flow {
    /// It has no lanes when nothing can run.
    pub current: Path,
    /// The last runs next.
    ready: Vec<Path>,
    /// Paths that wait, at a barrier or a collective instruction, for other lanes of the warp.
    pub parked: Vec<Path>,
    joins: Vec<Join>,
    unused_joins: Vec<u32>,
    /// The lanes that have not exited.
    pub live: Lanes,
    /// Set whenever another path takes over; the caller clears it.
    pub has_switched: bool,
}

impl Flow {
    pub fn new(lanes: Lanes) -> Self {
        Flow {
            current: Path { pc: 0, lanes, frame: 0, join: None, meets_at: NOWHERE },
            ready: Vec::new(),
            parked: Vec::new(),
            joins: Vec::new(),
            unused_joins: Vec::new(),
            live: lanes,
            has_switched: false,
        }
    }

    /// As a new one, but keeps the lists' room.
    pub fn restart(&mut self, lanes: Lanes) {
        self.current = Path { pc: 0, lanes, frame: 0, join: None, meets_at: NOWHERE };
        self.ready.clear();
        self.parked.clear();
        self.joins.clear();
        self.unused_joins.clear();
        (self.live, self.has_switched) = (lanes, false);
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.go_to(self.current.pc + 1);
    }

    #[inline(always)]
    pub fn go_to(&mut self, pc: Pc) {
        self.current.pc = pc;
        if pc == self.current.meets_at {
            self.arrive();
            self.switch();
        }
    }

    /// Sends some of the current path's lanes elsewhere. They run after those that stay.
    pub fn split(&mut self, lanes: Lanes, pc: Pc, meeting: Option<Pc>) {
        if let Some(meeting) = meeting.filter(|&meeting| meeting != self.current.meets_at) {
            self.open_join(meeting, false);
            self.current.meets_at = meeting;
        }
        let staying = Path { lanes: self.current.lanes - lanes, ..self.current };
        self.current = Path { pc, lanes, ..staying };
        // Arriving at once keeps a loop's leavers off the list of ready paths.
        if pc == staying.meets_at {
            self.arrive()
        } else {
            self.ready.push(self.current)
        }
        self.current = staying;
        self.has_switched = true;
    }

    /// Starts a call, whose callee the caller then goes to or splits among.
    pub fn call(&mut self, callee_frame: u32) {
        self.open_join(self.current.pc + 1, true);
        self.current.meets_at = NOWHERE;
        self.current.frame = callee_frame;
    }

    pub fn return_from_call(&mut self) {
        self.current.join = self.leave_joins(self.current.lanes, |join| join.is_call);
        self.arrive();
        self.switch();
    }

    pub fn exit(&mut self, lanes: Lanes) {
        self.leave_joins(lanes, |_| false);
        self.live -= lanes;
        self.current.lanes -= lanes;
        // They may have been waiting for these lanes, so they try again.
        self.ready.append(&mut self.parked);
        if self.current.lanes.is_empty() { self.switch() } else { self.advance() }
    }

    /// The current path waits for other lanes. If none can run, some that wait at a join leave it.
    pub fn park(&mut self) {
        self.parked.push(self.current);
        self.switch();
    }

    /// Some of the current path's lanes wait for others, and the rest go on without them.
    pub fn park_some(&mut self, lanes: Lanes) {
        self.parked.push(Path { lanes, ..self.current });
        self.current.lanes -= lanes;
        self.has_switched = true;
    }

    /// Moves the current path, and the parked lanes among `lanes`, past their instructions.
    pub fn advance_together(&mut self, lanes: Lanes) {
        self.parked.retain_mut(|partner| {
            let woken = partner.lanes & lanes;
            if (partner.pc, partner.join) == (self.current.pc, self.current.join) {
                self.current.lanes |= woken;
            } else if !woken.is_empty() {
                self.ready.push(Path { pc: partner.pc + 1, lanes: woken, ..*partner });
            }
            partner.lanes -= woken;
            !partner.lanes.is_empty()
        });
        self.advance();
    }

    /// The current path may be spinning on what another has yet to do, so the others get a turn.
    pub fn give_way(&mut self) {
        if self.current.lanes != self.live {
            let mut above = std::iter::successors(self.current.join, |&join| self.joins[join as usize].onward.join);
            let holds_lanes = |&join: &u32| !self.joins[join as usize].onward.lanes.is_empty();
            // Parked lanes never spin, so they would not let go of those that wait for them at a join elsewhere.
            let awaits_parked = |&join: &u32| {
                self.parked.iter().any(|path| !(path.lanes & self.joins[join as usize].awaited).is_empty())
            };
            let elsewhere = || (0..self.joins.len() as u32).filter(holds_lanes).rfind(awaits_parked);
            if let Some(join) = above.find(holds_lanes).or_else(elsewhere) {
                self.release(join);
            }
            if !self.ready.is_empty() {
                self.ready.insert(0, self.current);
                self.switch();
            }
        }
    }

    /// The paths that are not running: those that could, and those that wait at joins.
    pub fn idle_paths(&self) -> impl Iterator<Item = &Path> {
        self.ready.iter().chain(self.joins.iter().map(|join| &join.onward)).filter(|path| !path.lanes.is_empty())
    }

    /// Where each of the current path's calls returns to, outermost first.
    pub fn callers(&self) -> Vec<Pc> {
        let mut callers: Vec<Pc> = self.calls().map(|caller| caller.pc).collect();
        callers.reverse();
        callers
    }

    /// The local addresses of the current path's frames, the kernel's last.
    pub fn frames(&self) -> impl Iterator<Item = u32> {
        std::iter::once(&self.current).chain(self.calls()).map(|path| path.frame)
    }

    /// How each caller goes on, innermost first.
    fn calls(&self) -> impl Iterator<Item = &Path> {
        let join = |index: Option<u32>| index.map(|index| &self.joins[index as usize]);
        let above = std::iter::successors(join(self.current.join), move |inner| join(inner.onward.join));
        above.filter(|join| join.is_call).map(|join| &join.onward)
    }

    fn open_join(&mut self, pc: Pc, is_call: bool) {
        let join =
            Join { onward: Path { pc, lanes: Lanes::NONE, ..self.current }, awaited: self.current.lanes, is_call };
        let index = self.unused_joins.pop().unwrap_or(self.joins.len() as u32);
        match self.joins.get_mut(index as usize) {
            Some(unused) => *unused = join,
            None => self.joins.push(join),
        }
        self.current.join = Some(index);
    }

    fn arrive(&mut self) {
        if let Some(index) = self.current.join {
            self.joins[index as usize].onward.lanes |= self.current.lanes;
            self.stop_awaiting(index, self.current.lanes);
        }
    }

    fn stop_awaiting(&mut self, index: u32, lanes: Lanes) {
        let join = &mut self.joins[index as usize];
        join.awaited -= lanes;
        if join.awaited.is_empty() {
            self.release(index);
            self.unused_joins.push(index);
        }
    }

    fn release(&mut self, index: u32) {
        let onward = &mut self.joins[index as usize].onward;
        if !onward.lanes.is_empty() {
            self.ready.push(*onward);
            onward.lanes = Lanes::NONE;
        }
    }

    /// Takes lanes out of the joins above the current path, up to the one that it returns.
    fn leave_joins(&mut self, lanes: Lanes, stops_at: impl Fn(&Join) -> bool) -> Option<u32> {
        let mut next = self.current.join;
        while let Some(index) = next.filter(|&index| !stops_at(&self.joins[index as usize])) {
            next = self.joins[index as usize].onward.join;
            self.stop_awaiting(index, lanes);
        }
        next
    }

    fn switch(&mut self) {
        self.has_switched = true;
        loop {
            if self.ready.is_empty()
                && let Some(waiting) = self.joins.iter().rposition(|join| !join.onward.lanes.is_empty())
            {
                self.release(waiting as u32);
            }
            let Some(next) = self.ready.pop() else {
                self.current.lanes = Lanes::NONE;
                return;
            };
            self.current = next;
            if next.pc != next.meets_at {
                return;
            }
            self.arrive();
        }
    }
}
