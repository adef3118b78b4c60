//! Turns what an observer hears of a warp into the steps of a trace.

use std::ops::Range;

use crate::exec::{AccessAddresses, Core, LaneAccess, Lanes, Observer, Status, StepOutcome};
use crate::trace::{Access, Arrival, Effect, Part, Step, StepSink, Window, traced_access};
use gpusim_compiler::Pc;
use gpusim_ir::Space;

pub struct Capture {
    sink: StepSink,
    /// Those of the run in progress. An effect may be heard of before its instruction is.
    steps: Vec<Step>,
    placed: usize,
}

impl Capture {
    pub fn new(sink: StepSink) -> Self {
        Capture { sink, steps: Vec::new(), placed: 0 }
    }

    /// A barrier, a request and a wait each end their run, so the SM still has what the last step did.
    pub fn end_run(&mut self, core: &Core, warp: usize) {
        if let Some(Step { effect, .. }) = self.steps.last_mut() {
            *effect = match (std::mem::take(effect), core.warps[warp].status) {
                (Effect::Arrived(_), _) => Effect::Arrived(core.arrival),
                (_, Status::Suspended(condition)) => Effect::Suspended(condition),
                (effect, _) if core.requests.is_empty() => effect,
                (Effect::Accessed(access), _) => {
                    Effect::Requested { access: Some(access), requests: core.requests.clone() }
                }
                _ => Effect::Requested { access: None, requests: core.requests.clone() },
            };
        }
        self.placed = 0;
        self.steps.drain(..).for_each(&mut self.sink);
    }

    fn step(&mut self, instruction: u32) -> &mut Step {
        self.steps.resize_with(self.steps.len().max(instruction as usize), Step::default);
        &mut self.steps[instruction as usize - 1]
    }
}

impl Observer for Capture {
    #[cold]
    fn executed(&mut self, places: Range<Pc>, lanes: Lanes) {
        for place in places {
            self.placed += 1;
            let step = self.step(self.placed as u32);
            (step.instruction, step.lanes) = (place, lanes.0);
        }
    }

    #[cold]
    fn reached(&mut self, instruction: u32, accessed: &AccessAddresses) {
        let window = match accessed.space {
            Space::Shared => Window::Shared,
            Space::Local => Window::Local,
            _ => Window::Global,
        };
        let parts = vec![Part::new(window, accessed.lanes.0, |lane| accessed.base + u64::from(accessed.offsets[lane]))];
        self.step(instruction).effect =
            Effect::Accessed(Access { width: accessed.width as u8, is_ordered: false, parts });
    }

    #[cold]
    fn jumped(&mut self, instruction: u32, _: Pc) {
        self.step(instruction).effect = Effect::Jumped;
    }

    #[cold]
    fn did(&mut self, instruction: u32, outcome: StepOutcome, lane_access: &LaneAccess) {
        self.step(instruction).effect = match outcome {
            StepOutcome::Done | StepOutcome::Suspended => Effect::None,
            StepOutcome::Jumped => Effect::Jumped,
            StepOutcome::Accessed => Effect::Accessed(traced_access(lane_access)),
            StepOutcome::Fenced => Effect::Fenced,
            StepOutcome::Arrived => Effect::Arrived(Arrival::default()),
            StepOutcome::Slept { nanoseconds } => Effect::Slept { nanoseconds },
        };
    }

    #[cold]
    fn went(&mut self, instruction: u32, _: Option<Pc>, has_switched_path: bool) {
        self.step(instruction).switches_path = has_switched_path;
    }
}
