//! Runs an estimate's trials, one after another on the same SMs.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::course::{Course, Mark};
use super::loops::{self, Form};
use super::neighbours::Neighbours;
use super::trial::{Life, State, Trial};
use crate::exec::{Brevity, Core, Shortened, Shortening, Storage};
use crate::machine::launch_loop::{Halt, Run};
use crate::machine::picks::Queue;
use crate::machine::spares::TimedSpares;
use crate::machine::windows::Windows;
use crate::timing::{Plan, SmClock, Tally};
use gpusim_arch::config::{Config, Pipe};
use gpusim_compiler::Pc;

/// What these cost the host, against a warp instruction.
const WARP_START_WORK: f64 = 4.0;
const SECTOR_WORK: f64 = 0.5;
const TENSOR_CYCLE_WORK: f64 = 4.0;

/// What every trial of a launch uses.
pub struct Bench<'a, 'run> {
    pub run: &'a mut Run<'run>,
    pub plan: &'a Plan,
    pub spares: &'a mut TimedSpares,
    /// The headers of the loops that may not be shortened, or `None` if none may.
    pub whole_loops: Option<BTreeSet<Pc>>,
}

#[derive(Clone, Copy)]
pub enum Stop {
    End,
    /// Once it has done the least work and lasted the cycles, or has done the most.
    Work {
        least: f64,
        cycles: f64,
        most: f64,
    },
    /// That which counts as halfway, and that of the end.
    Progress([f64; 2]),
}

/// What a trial runs, and on what.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub queue: Queue,
    pub units: u64,
    pub sms: u32,
    /// That of the memory side and the dispatcher.
    pub config: &'a Config,
    pub stop: Stop,
}

impl Bench<'_, '_> {
    /// A trial with about this part of each long loop, in its shorter or its longer form. A loop that turns out not to be
    /// steady runs in full from then on, and after a fault all do, as the shortening may have caused it.
    pub fn time_briefly(
        &mut self,
        setup: Setup,
        memory: impl Fn(&Storage) -> Neighbours,
        part: f64,
        form: Form,
    ) -> Result<Trial, Halt> {
        while let Some(whole) = &self.whole_loops {
            let (brevity, mut memory) = (form.brevity(part, whole), memory(self.run.storage));
            let outcome = self.time_with(setup, &mut memory, Some(&brevity));
            let cores = &mut self.run.cores;
            let has_faulted =
                matches!(outcome, Err(Halt::Fault(_))) || cores.iter().any(|core| !core.passed_faults.is_empty());
            if has_faulted && cores.iter().any(Core::has_shortened) {
                cores.iter_mut().for_each(|core| core.passed_faults.clear());
                self.whole_loops = None;
                break;
            }
            let trial = outcome?;
            if trial.misjudged.is_empty() {
                return Ok(trial);
            }
            self.whole_loops.iter_mut().for_each(|whole| whole.extend(&trial.misjudged));
        }
        self.time(setup, &mut memory(self.run.storage))
    }

    /// Takes the last trial back first.
    pub fn time(&mut self, setup: Setup, memory: &mut Neighbours) -> Result<Trial, Halt> {
        self.time_with(setup, memory, None)
    }

    fn time_with(&mut self, setup: Setup, memory: &mut Neighbours, brevity: Option<&Brevity>) -> Result<Trial, Halt> {
        let (run, Setup { queue, units, sms, config, stop }) = (&mut *self.run, setup);
        run.start_again(queue, units, sms);
        run.runs_to_its_end = matches!(stop, Stop::End);
        run.cores.iter_mut().for_each(|core| core.shortening = brevity.map(Shortening::new));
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
                for warp in core.warps_of(slot, kernel) {
                    let left_out = core.left_out_instructions(warp) as f64;
                    life.instructions += core.warps[warp].executed as f64 + left_out;
                    life.left_out += left_out;
                }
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
                Stop::End => [false; 2],
                Stop::Work { least, cycles, most } => {
                    [0.5, 1.0].map(|part| (work / least).min(mark.cycle / cycles).max(work / most) >= part)
                }
                Stop::Progress(limits) => limits.map(|limit| mark.progress >= limit),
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
        let shortened = Shortened::of(&run.cores);
        Ok(Trial {
            footprints: memory.footprints.clone(),
            shortened_loops: shortened.left_out_turns.keys().copied().collect(),
            loop_weights: loops::weights(&shortened, &tally, kernel),
            misjudged: loops::misjudged(&shortened, &tally, kernel),
            work,
            lag: (run.finished_blocks == 0).then(|| lag(windows.clocks)),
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

fn lag(clocks: &[SmClock]) -> f64 {
    let busy = clocks.iter().filter(|sm| sm.resident_warps() > 0);
    let paces = Vec::from_iter(busy.map(|sm| sm.activity.issue_cycles as f64 / sm.resident_warps() as f64));
    paces.iter().sum::<f64>() / paces.len() as f64 / paces.iter().copied().fold(f64::MAX, f64::min).max(1.0)
}
