//! The times that the scheduler plans with. The constants are fitted to the registers that ptxas 13.0 takes.

use super::dependences::Edge;
use super::values::Values;
use crate::analysis::lists::Lists;
use crate::cost::{cost, expected_latency};
use gpusim_arch::config::{Config, Pipe};
use gpusim_ir::Space;
use gpusim_ir::machine::{Effect, Instr, Operation};

/// From one access to the next.
const ACCESS_CYCLES: u32 = 2;

pub struct Timing {
    pub latency: u64,
    /// What its guard takes beyond the latency of the comparison.
    guard_cycles: u64,
    pub issue_cycles: u64,
    pub pipe: Pipe,
    pub pipe_cycles: u64,
    /// The longest path to it from the block's start.
    pub depth: u64,
    /// The words that it loads from beyond the SM.
    pub far_words: usize,
    pub is_shared_load: bool,
    /// It waits for such a load.
    pub follows_far_load: bool,
    pub has_result_for_later_blocks: bool,
}

impl Timing {
    pub fn of_each(instrs: &[Instr], predecessors: &Lists<Edge>, values: &Values, config: &Config) -> Vec<Timing> {
        let mut timings: Vec<Timing> = Vec::with_capacity(instrs.len());
        for (place, instr) in instrs.iter().enumerate() {
            let mut timing = Timing::alone(instr, config);
            timing.has_result_for_later_blocks =
                values.written_by[place].iter().any(|&value| values.outlives_block[value]);
            for edge in &predecessors[place] {
                let earlier = &timings[edge.from()];
                timing.depth = timing.depth.max(earlier.depth + timing.wait_for(earlier, edge));
                timing.follows_far_load |= edge.carries_value && (earlier.follows_far_load || earlier.far_words > 0);
            }
            timings.push(timing);
        }
        timings
    }

    fn alone(instr: &Instr, config: &Config) -> Timing {
        let (cost, latency) = (cost(instr, config), expected_latency(instr, config));
        let on_chip = config.shared.latency_cycles.max(config.l1.as_ref().map_or(0, |l1| l1.latency_cycles));
        let is_far = matches!(instr.op.effect(), Effect::Reads(_)) && latency > on_chip;
        let is_shared_load = matches!(instr.op, Operation::Load(access) if access.space == Space::Shared);
        let (latency, pipe_cycles) = match cost.pipe {
            // Half as much again, for conflicts and for queueing.
            Pipe::LoadStore if is_shared_load => (latency * 3 / 2, ACCESS_CYCLES),
            Pipe::LoadStore => (latency, ACCESS_CYCLES),
            Pipe::Special => (latency, 32 * config.issue.schedulers / config.pipes.special_lanes.max(1)),
            // ptxas starts loads as early where doubles are slow as where they are fast.
            Pipe::Double => (latency.min(2 * config.operations.float.latency_cycles), 0),
            _ => (latency, 0),
        };
        Timing {
            latency: latency.into(),
            guard_cycles: config.issue.guard_cycles.into(),
            issue_cycles: u64::from(cost.instructions) * u64::from(config.issue.interval_cycles),
            pipe: cost.pipe,
            pipe_cycles: pipe_cycles.into(),
            depth: 0,
            far_words: if is_far { instr.results.len() } else { 0 },
            is_shared_load,
            follows_far_load: false,
            has_result_for_later_blocks: false,
        }
    }

    /// The cycles from `earlier` to it, along this edge.
    pub fn wait_for(&self, earlier: &Timing, edge: &Edge) -> u64 {
        match (edge.carries_value, edge.is_guard) {
            (false, _) => 0,
            (true, false) => earlier.latency,
            (true, true) => earlier.latency + self.guard_cycles,
        }
    }
}
