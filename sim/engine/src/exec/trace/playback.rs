//! Tells an observer a warp's steps as if they were being executed. Only barriers and requests really happen.

use std::iter::Peekable;

use crate::exec::{Core, DecodedKernel, Executions, Observer, Status, StepOutcome};
use crate::fault::Fault;
use crate::trace::{Arrival, Effect, Step, StepSource, Steps, replay_access};
use gpusim_ir::trace::{Condition, Request};

/// What a launch is replayed from.
#[derive(Clone, Copy)]
pub struct Replayed<'a> {
    pub source: &'a dyn StepSource,
    /// The trace's lowest local address.
    pub local_start: u32,
}

pub struct Playback {
    next: Step,
    later: Peekable<Steps>,
}

impl Playback {
    pub fn new(mut steps: Steps) -> Option<Self> {
        Some(Playback { next: steps.next()?, later: steps.peekable() })
    }

    /// Other warps may be waiting for it.
    fn depends_on_time(&mut self) -> bool {
        matches!(self.next.effect, Effect::Arrived(_) | Effect::Requested { .. } | Effect::Suspended(_))
            || self.later.peek().is_none()
    }
}

impl Core {
    /// As [`Core::run`], for a warp of a launch that is replayed. Returns how many instructions it went through.
    pub fn play(
        &mut self,
        warp: usize,
        budget: u32,
        (kernel, replayed): (&DecodedKernel, Replayed),
        executions: &mut Executions,
        observer: &mut impl Observer,
    ) -> Result<u32, Box<Fault>> {
        let number = self.warp_number(warp, kernel);
        let playback = self.warps[warp].playback.take();
        let mut playback = playback.or_else(|| Playback::new(replayed.source.warp(number)).map(Box::new));
        let mut done = 0;
        while let Some(playing) = &mut playback {
            if done > 0 && (done == budget || observer.is_full() || playing.depends_on_time()) {
                break;
            }
            done += 1;
            let following = playing.later.next();
            let next = following.as_ref().map(|step| step.instruction);
            let step = match following {
                Some(following) => std::mem::replace(&mut playing.next, following),
                None => playback.take().expect("it was playing").next,
            };
            if !matches!(step.effect, Effect::Suspended(_)) {
                executions.count(step.instruction..step.instruction + 1, step.lanes.count_ones());
            }
            let outcome = self.take_step(warp, &step, next, (kernel, replayed))?;
            let next = next.filter(|_| self.warps[warp].status == Status::Runnable);
            match (outcome, next) {
                (StepOutcome::Jumped, Some(target)) if !step.switches_path => observer.jumped(done, target),
                _ => {
                    observer.did(done, outcome, &self.lane_access);
                    if step.switches_path || next != Some(step.instruction + 1) {
                        observer.went(done, next, step.switches_path);
                    }
                }
            }
            if matches!(outcome, StepOutcome::Arrived | StepOutcome::Suspended) || !self.requests.is_empty() {
                break;
            }
        }
        self.warps[warp].playback = playback;
        (self.executed, self.has_progressed) = (self.executed + u64::from(done), true);
        Ok(done)
    }

    fn take_step(
        &mut self,
        warp: usize,
        step: &Step,
        next: Option<u32>,
        (kernel, replayed): (&DecodedKernel, Replayed),
    ) -> Result<StepOutcome, Box<Fault>> {
        self.warps[warp].flow.current.pc = next.unwrap_or(step.instruction);
        // A warp that has nothing left to do waits for nothing.
        let may_wait = |request: &&Request| next.is_some() || !matches!(request, Request::Await(_));
        let outcome = match step.effect {
            Effect::None => StepOutcome::Done,
            Effect::Jumped => StepOutcome::Jumped,
            Effect::Fenced => StepOutcome::Fenced,
            Effect::Slept { nanoseconds } => StepOutcome::Slept { nanoseconds },
            Effect::Accessed(ref access) => {
                replay_access(access, &mut self.lane_access, replayed.local_start);
                StepOutcome::Accessed
            }
            Effect::Requested { ref access, ref requests } => {
                for request in requests.iter().filter(may_wait) {
                    if self.warps[warp].status == Status::Runnable {
                        self.request(warp, 0, request.clone(), kernel)?;
                    }
                }
                access.iter().for_each(|access| replay_access(access, &mut self.lane_access, replayed.local_start));
                if access.is_some() { StepOutcome::Accessed } else { StepOutcome::Done }
            }
            Effect::Suspended(condition) => {
                let is_suspended =
                    !matches!(condition, Condition::Phase { .. }) || kernel.config.suspended_waits.is_some();
                if is_suspended && next.is_some() && !self.holds(warp, condition, kernel) {
                    self.suspend(warp, condition);
                }
                StepOutcome::Suspended
            }
            Effect::Arrived(arrival) => {
                self.arrive(warp, Arrival { waits: arrival.waits && next.is_some(), ..arrival }, kernel);
                StepOutcome::Arrived
            }
        };
        if next.is_none() {
            self.finish(warp, kernel);
        }
        Ok(outcome)
    }
}
