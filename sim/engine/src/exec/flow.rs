//! Where each lane of a warp is: the paths that it has split into, and the reconvergence points at which they meet again.
//!
//! A call is a reconvergence point too, at which the lanes meet once all have returned. So the reconvergence points above a path are its call stack.
//!
//! A divergent branch opens a reconvergence point at its post-dominator, and splits the current path in two. One runs,
//! and the other waits among the ready paths. A path that comes to its point gives its lanes to it, and once all the
//! awaited lanes have come, the point goes on as one path.
//!
//! NVIDIA's own code names no point at its branches, and has convergence barriers instead. The first path to wait at one
//! opens a point there, which is above no path.

use super::lanes::Lanes;
use super::registers::DecodedOperand;
use gpusim_compiler::Pc;

const NOWHERE: Pc = Pc::MAX;

/// Lanes that execute together.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub pc: Pc,
    pub lanes: Lanes,
    /// The local address of the running function's frame.
    pub frame: u32,
    point: Option<u32>,
    /// The reconvergence point's place, or nowhere for a call's.
    pub reconverges_at: Pc,
}

#[derive(Clone, Copy, Debug)]
struct ReconvergencePoint {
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
    points: Vec<ReconvergencePoint>,
    unused_points: Vec<u32>,
    /// The convergence barriers at which some lanes have arrived and others have not, each with its point.
    barriers: Vec<(DecodedOperand, u32)>,
    /// The lanes that have not exited.
    pub live: Lanes,
    /// Set whenever another path takes over; the caller clears it.
    pub has_switched: bool,
}

impl Flow {
    pub fn new(lanes: Lanes) -> Self {
        Flow {
            current: Path { pc: 0, lanes, frame: 0, point: None, reconverges_at: NOWHERE },
            ready: Vec::new(),
            parked: Vec::new(),
            points: Vec::new(),
            unused_points: Vec::new(),
            barriers: Vec::new(),
            live: lanes,
            has_switched: false,
        }
    }

    /// As a new one, but keeps the lists' room.
    #[inline(always)]
    pub fn restart(&mut self, lanes: Lanes) {
        self.current = Path { pc: 0, lanes, frame: 0, point: None, reconverges_at: NOWHERE };
        self.ready.clear();
        self.parked.clear();
        self.points.clear();
        self.unused_points.clear();
        self.barriers.clear();
        (self.live, self.has_switched) = (lanes, false);
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.go_to(self.current.pc + 1);
    }

    #[inline(always)]
    pub fn go_to(&mut self, pc: Pc) {
        self.current.pc = pc;
        if pc == self.current.reconverges_at {
            self.arrive();
            self.switch();
        }
    }

    /// Sends some of the current path's lanes elsewhere. They run after those that stay.
    pub fn split(&mut self, lanes: Lanes, pc: Pc, reconvergence_point: Option<Pc>) {
        if let Some(reconvergence_point) =
            reconvergence_point.filter(|&reconvergence_point| reconvergence_point != self.current.reconverges_at)
        {
            self.open_point(reconvergence_point, false);
            self.current.reconverges_at = reconvergence_point;
        }
        let staying = Path { lanes: self.current.lanes - lanes, ..self.current };
        self.current = Path { pc, lanes, ..staying };
        // Arriving at once keeps a loop's leavers off the list of ready paths.
        if pc == staying.reconverges_at {
            self.arrive()
        } else {
            self.ready.push(self.current)
        }
        self.current = staying;
        self.has_switched = true;
    }

    /// Starts a call, whose callee the caller then goes to or splits among.
    pub fn call(&mut self, callee_frame: u32) {
        self.open_point(self.current.pc + 1, true);
        self.current.reconverges_at = NOWHERE;
        self.current.frame = callee_frame;
    }

    pub fn return_from_call(&mut self) {
        self.current.point = self.leave_points(self.current.lanes, |point| point.is_call);
        self.arrive();
        self.switch();
    }

    #[inline(always)]
    pub fn exit(&mut self, lanes: Lanes) {
        // A whole warp that has never parted has nothing to undo.
        if lanes == self.live && self.points.is_empty() {
            (self.live, self.current.lanes, self.has_switched) = (Lanes::NONE, Lanes::NONE, true);
        } else {
            self.exit_among_others(lanes);
        }
    }

    fn exit_among_others(&mut self, lanes: Lanes) {
        self.leave_points(lanes, |_| false);
        self.leave_barriers(lanes, None);
        self.live -= lanes;
        self.current.lanes -= lanes;
        // They may have been waiting for these lanes, so they try again.
        self.ready.append(&mut self.parked);
        if self.current.lanes.is_empty() { self.switch() } else { self.advance() }
    }

    #[inline(always)]
    pub fn has_barriers_in_use(&self) -> bool {
        !self.barriers.is_empty()
    }

    /// The current path waits for the other members of a convergence barrier, and goes on with them.
    pub fn wait_at_barrier(&mut self, barrier: DecodedOperand, members: Lanes) {
        let Path { pc, lanes, .. } = self.current;
        let awaits_these = |&(_, index): &(_, u32)| {
            let point = &self.points[index as usize];
            point.onward.pc == pc + 1 && !(point.awaited & lanes).is_empty()
        };
        let index = match self.barriers.iter().copied().find(awaits_these) {
            Some((_, index)) => index,
            None if members == lanes => return self.advance(),
            None => {
                let index = self.add_point(pc + 1, members, false);
                self.barriers.push((barrier, index));
                index
            }
        };
        self.points[index as usize].onward.lanes |= lanes;
        self.stop_awaiting(index, lanes);
        self.forget_passed_barriers();
        self.switch();
    }

    /// These lanes are no longer waited for at this convergence barrier, or at any.
    pub fn leave_barriers(&mut self, lanes: Lanes, only: Option<DecodedOperand>) {
        for place in 0..self.barriers.len() {
            let (barrier, index) = self.barriers[place];
            if only.is_none_or(|only| only == barrier) {
                self.stop_awaiting(index, lanes);
            }
        }
        self.forget_passed_barriers();
    }

    fn forget_passed_barriers(&mut self) {
        self.barriers.retain(|&(_, index)| !self.points[index as usize].awaited.is_empty());
    }

    /// The current path waits for other lanes. If none can run, some that wait at a reconvergence point leave it.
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
            if (partner.pc, partner.point) == (self.current.pc, self.current.point) {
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
            let mut above =
                std::iter::successors(self.current.point, |&point| self.points[point as usize].onward.point);
            let holds_lanes = |&point: &u32| !self.points[point as usize].onward.lanes.is_empty();
            // Parked lanes never spin, so they would not let go of those that wait for them at a reconvergence point elsewhere.
            let awaits_parked = |&point: &u32| {
                self.parked.iter().any(|path| !(path.lanes & self.points[point as usize].awaited).is_empty())
            };
            let elsewhere = || (0..self.points.len() as u32).filter(holds_lanes).rfind(awaits_parked);
            let awaits_these = |&point: &u32| !(self.points[point as usize].awaited & self.current.lanes).is_empty();
            let barrier = || self.barriers.iter().map(|&(_, point)| point).filter(holds_lanes).rfind(awaits_these);
            if let Some(point) = above.find(holds_lanes).or_else(barrier).or_else(elsewhere) {
                self.release(point);
            }
            if !self.ready.is_empty() {
                self.ready.insert(0, self.current);
                self.switch();
            }
        }
    }

    pub fn has_ready_paths(&self) -> bool {
        !self.ready.is_empty()
    }

    /// The paths that are not running: those that could, and those that wait at reconvergence points.
    pub fn idle_paths(&self) -> impl Iterator<Item = &Path> {
        self.ready.iter().chain(self.points.iter().map(|point| &point.onward)).filter(|path| !path.lanes.is_empty())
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
        let point = |index: Option<u32>| index.map(|index| &self.points[index as usize]);
        let above = std::iter::successors(point(self.current.point), move |inner| point(inner.onward.point));
        above.filter(|point| point.is_call).map(|point| &point.onward)
    }

    fn open_point(&mut self, pc: Pc, is_call: bool) {
        self.current.point = Some(self.add_point(pc, self.current.lanes, is_call));
    }

    fn add_point(&mut self, pc: Pc, awaited: Lanes, is_call: bool) -> u32 {
        let point = ReconvergencePoint { onward: Path { pc, lanes: Lanes::NONE, ..self.current }, awaited, is_call };
        let index = self.unused_points.pop().unwrap_or(self.points.len() as u32);
        match self.points.get_mut(index as usize) {
            Some(unused) => *unused = point,
            None => self.points.push(point),
        }
        index
    }

    fn arrive(&mut self) {
        if let Some(index) = self.current.point {
            self.points[index as usize].onward.lanes |= self.current.lanes;
            self.stop_awaiting(index, self.current.lanes);
        }
    }

    fn stop_awaiting(&mut self, index: u32, lanes: Lanes) {
        let point = &mut self.points[index as usize];
        point.awaited -= lanes;
        if point.awaited.is_empty() {
            self.release(index);
            self.unused_points.push(index);
        }
    }

    fn release(&mut self, index: u32) {
        let onward = &mut self.points[index as usize].onward;
        if !onward.lanes.is_empty() {
            self.ready.push(*onward);
            onward.lanes = Lanes::NONE;
        }
    }

    /// Takes lanes out of the reconvergence points above the current path, up to the one that it returns.
    fn leave_points(&mut self, lanes: Lanes, stops_at: impl Fn(&ReconvergencePoint) -> bool) -> Option<u32> {
        let mut next = self.current.point;
        while let Some(index) = next.filter(|&index| !stops_at(&self.points[index as usize])) {
            next = self.points[index as usize].onward.point;
            self.stop_awaiting(index, lanes);
        }
        next
    }

    fn switch(&mut self) {
        self.has_switched = true;
        loop {
            if self.ready.is_empty()
                && let Some(waiting) = self.points.iter().rposition(|point| !point.onward.lanes.is_empty())
            {
                self.release(waiting as u32);
            }
            let Some(next) = self.ready.pop() else {
                self.current.lanes = Lanes::NONE;
                return;
            };
            self.current = next;
            if next.pc != next.reconverges_at {
                return;
            }
            self.arrive();
        }
    }
}
