//! One run of some blocks on some SMs, and what was seen of it.

use rustc_hash::FxHashMap;

use super::course::{Course, Mark};
use super::neighbours::{BufferLoad, Neighbours};
use crate::machine::launch_loop::{Halt, Run};
use crate::machine::picks::Queue;
use crate::machine::spares::TimedSpares;
use crate::machine::windows::Windows;
use crate::report::Bottleneck;
use crate::timing::{Plan, SmClock, Tally, Usage};
use gpusim_arch::config::{Config, Pipe};

/// What these cost the host, against a warp instruction.
const WARP_START_WORK: f64 = 4.0;
const SECTOR_WORK: f64 = 0.5;
const TENSOR_CYCLE_WORK: f64 = 4.0;

/// What every trial of a launch uses.
pub struct Bench<'a, 'run> {
    pub run: &'a mut Run<'run>,
    pub plan: &'a Plan,
    pub spares: &'a mut TimedSpares,
}

#[derive(Clone, Copy)]
pub enum Stop {
    AtEnd,
    AtWork(f64),
    /// That which counts as halfway, and that of the end.
    AtProgress([f64; 2]),
}

/// Of a unit.
#[derive(Clone, Copy, Default)]
pub struct Life {
    pub start: f64,
    pub end: f64,
    pub instructions: f64,
}

impl Life {
    pub fn cycles(&self) -> f64 {
        self.end - self.start
    }
}

/// Sums since the trial began.
#[derive(Clone)]
pub struct State {
    pub mark: Mark,
    pub usage: Usage,
    pub buffers: Vec<BufferLoad>,
}

impl State {
    /// The sectors that the SMs have asked for or sent.
    pub fn sectors(&self) -> f64 {
        self.buffers.iter().map(|buffer| buffer.requested as f64).sum()
    }
}

pub struct Trial {
    pub work: f64,
    /// It was not stopped.
    pub has_ended: bool,
    pub course: Course,
    pub start: State,
    /// The start, for a trial that was to run to its end.
    pub halfway: State,
    pub end: State,
    /// In the order in which the units started, which is the grid's.
    pub lives: Vec<Life>,
    pub tally: Tally,
}

impl Bench<'_, '_> {
    /// Takes the last trial back first. The config is that of the memory side and the dispatcher.
    pub fn time(
        &mut self,
        queue: Queue,
        (units, sms): (u64, u32),
        config: &Config,
        memory: &mut Neighbours,
        stop: Stop,
    ) -> Result<Trial, Halt> {
        let run = &mut *self.run;
        run.start_again(queue, units, sms);
        let (kernel, unit_blocks) = (run.kernel, run.unit_blocks() as usize);
        let mut windows = Windows::new(run, self.plan, config, self.spares);
        let state = |mark, usage, memory: &Neighbours| State { mark, usage, buffers: memory.loads.clone() };
        let (mut course, mut work) = (Course::new(memory.side.moved()), 0.0);
        let mut mark = course.at_cycle(0.0);
        let start = state(mark, windows.usage(windows.reached, &memory.side), memory);
        let (mut lives, mut running, mut started, mut halfway) = (Vec::new(), FxHashMap::default(), 0, None);
        let usage = loop {
            windows.dispatch(
                run,
                |_, _| {},
                |slot, at| {
                    lives.resize(started / unit_blocks + 1, Life { start: at.0 as f64, ..Life::default() });
                    running.insert(slot, started / unit_blocks);
                    started += 1;
                },
            );
            if !windows.advance(run, memory)? {
                break windows.final_usage(&memory.side);
            }
            while let Some((at, (sm, slot))) = windows.retire(run) {
                let (life, core) = (&mut lives[running[&(sm, slot)]], &run.cores[sm]);
                life.end = at.0 as f64;
                life.instructions +=
                    core.warps_of(slot, kernel).map(|warp| core.warps[warp].executed as f64).sum::<f64>();
            }

            let sum = |count: fn(&SmClock) -> u64| windows.clocks.iter().map(count).sum::<u64>() as f64;
            let (issues, tensor) =
                (sum(|sm| sm.activity.issue_cycles), sum(|sm| sm.activity.unit_cycles[Pipe::Tensor as usize]));
            mark = Mark { cycle: windows.reached.0 as f64, progress: issues + tensor, moved: memory.side.moved() };
            course.note(mark);
            work = run.executed as f64
                + WARP_START_WORK * (run.finished_blocks as usize * kernel.warps_per_block) as f64
                + SECTOR_WORK * memory.sectors as f64
                + TENSOR_CYCLE_WORK * tensor;
            let [is_halfway, is_over] = match stop {
                Stop::AtEnd => [false; 2],
                Stop::AtWork(most) => [most / 2.0, most].map(|limit| work >= limit),
                Stop::AtProgress(limits) => limits.map(|limit| mark.progress >= limit),
            };
            if is_over {
                break windows.usage(windows.reached, &memory.side);
            } else if is_halfway && halfway.is_none() {
                halfway = Some(state(mark, windows.usage(windows.reached, &memory.side), memory));
            }
        };
        let mut tally = Tally::sum(&run.workers.tallies);
        tally.add_last_stalls(windows.clocks);
        let halfway = halfway.unwrap_or_else(|| start.clone());
        Ok(Trial {
            work,
            has_ended: run.finished_blocks >= run.blocks_to_run,
            course,
            start,
            halfway,
            end: state(mark, usage, memory),
            lives,
            tally,
        })
    }
}

impl Trial {
    /// The progress of a cycle, in its second half.
    pub fn pace(&self) -> f64 {
        let (from, to) = (self.halfway.mark, self.end.mark);
        (to.progress - from.progress) / (to.cycle - from.cycle)
    }

    /// The part of the time in which the busiest unit of the memory side worked.
    pub fn memory_load(&self) -> f64 {
        let units = [Bottleneck::L2, Bottleneck::Atomics, Bottleneck::L2Bridge, Bottleneck::Dram];
        let busy = units.iter().filter_map(|unit| self.end.usage.busy_cycles.get(unit)).copied();
        (busy.fold(0.0, f64::max) / self.end.mark.cycle).min(1.0)
    }

    /// How long its blocks would have taken had others followed them, so that the SMs never emptied.
    pub fn steady_cycles(&self) -> f64 {
        let last_start = self.lives.last().map_or(0.0, |life| life.start);
        let before = self.lives.iter().filter(|life| life.end <= last_start).max_by(|a, b| a.end.total_cmp(&b.end));
        // A block's phases go at different paces, so the pace is taken over at least one life.
        let span = before.map_or(0.0, Life::cycles).max(last_start / 16.0);
        let (from, to) = (self.course.at_cycle(last_start - span), self.course.at_cycle(last_start));
        let rest = (self.end.mark.progress - to.progress) * (to.cycle - from.cycle) / (to.progress - from.progress);
        last_start + rest.min(self.end.mark.cycle - last_start)
    }
}
