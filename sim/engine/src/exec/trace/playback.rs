//! Tells an observer a warp's steps as if they were being executed. Only barriers really happen.

use std::iter::Peekable;

use crate::exec::{Core, DecodedKernel, Executions, Observer, Status, StepOutcome};
use crate::trace::{Arrival, Effect, Step, StepSource, Steps, replay_access};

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
        matches!(self.next.effect, Effect::Arrived(_)) || self.later.peek().is_none()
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
    ) -> u32 {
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
            executions.count(step.instruction..step.instruction + 1, step.lanes.count_ones());
            let outcome = self.take_step(warp, &step, next, (kernel, replayed));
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
            if outcome == StepOutcome::Arrived {
                break;
            }
        }
        self.warps[warp].playback = playback;
        (self.executed, self.has_progressed) = (self.executed + u64::from(done), true);
        done
    }

    fn take_step(
        &mut self,
        warp: usize,
        step: &Step,
        next: Option<u32>,
        (kernel, replayed): (&DecodedKernel, Replayed),
    ) -> StepOutcome {
        self.warps[warp].flow.current.pc = next.unwrap_or(step.instruction);
        let outcome = match step.effect {
            Effect::None => StepOutcome::Done,
            Effect::Jumped => StepOutcome::Jumped,
            Effect::Fenced => StepOutcome::Fenced,
            Effect::Slept { nanoseconds } => StepOutcome::Slept { nanoseconds },
            Effect::Accessed(ref access) => {
                replay_access(access, &mut self.lane_access, replayed.local_start);
                StepOutcome::Accessed
            }
            Effect::Arrived(arrival) => {
                self.arrive(warp, Arrival { waits: arrival.waits && next.is_some(), ..arrival }, kernel);
                StepOutcome::Arrived
            }
        };
        if next.is_none() {
            self.finish(warp, kernel);
        }
        outcome
    }
}
