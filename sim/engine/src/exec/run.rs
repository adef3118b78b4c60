//! Runs one warp for as long as it can go on, so that its registers stay in the host's cache.
//!
//! The warp executes ahead of its time, and tells an observer what each instruction did. The timing model's observer
//! writes that to a log, and issues the instructions later. A run therefore ends before any instruction whose effect
//! depends on when it happens, such as a barrier, a clock or an ordered access.

use std::ops::Range;

use super::access::plain::{AccessAddresses, Memories};
use super::executions::Executions;
use super::flow::Path;
use super::kernel::Action;
use super::lanes::{Lanes, WARP_SIZE};
use super::modifiers::modify;
use super::state::{Context, Core, LaneAccess, Status, StepOutcome};
use super::step::{Issued, Stepped};
use crate::fault::Fault;
use gpusim_compiler::Pc;
use gpusim_ir::machine::Operation;
use gpusim_ir::vectorized;

/// Each may hold all of a block's shared memory until the commit.
const MAX_QUEUED_COPIES: usize = 16;
/// A run ends at a global access once its SM has this many lines and accesses to commit.
pub const MAX_UNCOMMITTED: usize = 1024;

/// Hears of whatever an instruction does beyond its decoded form. Instructions are counted from 1 in each run.
pub trait Observer {
    /// The cycle in which the run's first instruction issues, if there is a clock. The others then run ahead of their
    /// time, so the run ends before any whose effect depends on it.
    fn now(&self) -> Option<u64> {
        None
    }
    fn is_full(&self) -> bool {
        false
    }
    /// Instructions in a row. It may have heard of what they did already.
    fn executed(&mut self, _places: Range<Pc>, _lanes: Lanes) {}
    /// The instruction whose access it hears of next.
    fn accesses_at(&mut self, _place: Pc) {}
    /// A plain load or store.
    fn reached(&mut self, _instruction: u32, _reach: &AccessAddresses) {}
    /// All of the path's lanes took a branch.
    fn jumped(&mut self, _instruction: u32, _target: Pc) {}
    /// Any outcome but `Done`.
    fn did(&mut self, _instruction: u32, _outcome: StepOutcome, _touch: &LaneAccess) {}
    /// The warp goes on somewhere else than the above imply or, with `None`, has stopped.
    fn went(&mut self, _instruction: u32, _next: Option<Pc>, _has_switched_path: bool) {}
}

impl Observer for () {}

pub struct Ran {
    pub instructions: u32,
    /// The warp should not go on in this window.
    pub must_wait: bool,
}

impl Core {
    /// Executes from one to `budget` instructions of a runnable warp.
    #[inline(always)]
    pub fn run(
        &mut self,
        warp: usize,
        budget: u32,
        context: Context,
        executions: &mut Executions,
        observer: &mut impl Observer,
    ) -> Result<Ran, Box<Fault>> {
        run(self, warp, budget, context, executions, observer)
    }

    pub fn uncommitted(&self) -> usize {
        self.pending.len() + self.ordered.len()
    }
}

vectorized! {
    fn run<O: Observer>(
        core: &mut Core,
        index: usize,
        budget: u32,
        context: Context,
        executions: &mut Executions,
        observer: &mut O,
    ) -> Result<Ran, Box<Fault>> {
        if !core.warps[index].has_started {
            core.start_warp(index, context.kernel);
        }
        let budget = if core.warps[index].awaits_commit { 1 } else { budget };
        let counts_accesses = executions.survey.is_some() || !executions.guarded_lanes.is_empty();
        let mut run = Run { index, budget, done: 0, must_wait: false, counts_accesses, context, executions, observer };
        let executed_before = core.executed;
        while run.done < run.budget {
            let (mut expected, rest) = match run.uncommon_start(core) {
                Some((pc, lanes)) => (pc, Some(lanes)),
                None => run.common_instructions(core),
            };
            core.executed = executed_before + u64::from(run.done);
            if let Some(lanes) = rest {
                if !run.other_instruction(core, lanes)? {
                    break;
                }
                expected += 1;
            }
            run.follow(core, expected)?;
        }
        core.warps[index].executed += u64::from(run.done);
        Ok(Ran { instructions: run.done, must_wait: run.must_wait })
    }
}

#[inline(never)]
fn count_access(executions: &mut Executions, pc: Pc, accessed: &AccessAddresses) {
    if let Some(survey) = &mut executions.survey {
        survey.reached(pc, accessed.lanes);
    }
    if let Some(passed) = executions.guarded_lanes.get_mut(pc as usize) {
        *passed += u64::from(accessed.lanes.count());
    }
}

struct Run<'a, O> {
    index: usize,
    /// Set to 0 to end the run.
    budget: u32,
    done: u32,
    must_wait: bool,
    /// For a survey or a profile.
    counts_accesses: bool,
    context: Context<'a>,
    executions: &'a mut Executions,
    observer: &'a mut O,
}

impl<O: Observer> Run<'_, O> {
    /// The place and the lanes of a timed run's first instruction, if that has no quick way. It mostly has none, as
    /// the run before ended there.
    #[inline(always)]
    fn uncommon_start(&self, core: &Core) -> Option<(Pc, Lanes)> {
        self.observer.now().filter(|_| self.done == 0)?;
        let warp = &core.warps[self.index];
        let Path { pc, lanes, .. } = warp.flow.current;
        let decoded = self.context.kernel.code.get(pc as usize)?;
        let lanes = lanes & Lanes(warp.registers.predicate(decoded.guard).0 ^ decoded.guard_flip.0);
        (matches!(decoded.action, Action::Other) && decoded.modified.is_empty() && !lanes.is_empty())
            .then_some((pc, lanes))
    }

    /// Executes what needs neither other paths nor other warps. Returns the place that it came to, and the lanes of the
    /// instruction there if that is why it stopped.
    #[inline(always)]
    fn common_instructions(&mut self, core: &mut Core) -> (Pc, Option<Lanes>) {
        let Context { kernel, storage } = self.context;
        let warp = &mut core.warps[self.index];
        let (block, accessed) = (&mut core.blocks[warp.block], &mut core.accessed);
        let mut memories = Memories {
            storage,
            constants: &kernel.constants,
            shared: &mut block.shared,
            shared_bytes: kernel.resources.shared_bytes,
            rank_bits: block.rank_bits,
            pending: &mut core.pending,
            has_progressed: &mut core.has_progressed,
        };
        let (code, constants) = (&kernel.code[..], &kernel.constants[..]);
        let path = warp.flow.current;
        let mut pc = path.pc;
        let rest = loop {
            let (start, mut jump, mut rest) = (pc, None, None);
            let reconverges_at = if path.reconverges_at > start { path.reconverges_at } else { Pc::MAX };
            let end = (start + self.budget - self.done).min(reconverges_at).min(code.len() as Pc);
            let number = |pc: Pc| self.done + pc - start + 1;
            loop {
                pc = kernel.stretches.run([pc, end], &mut warp.registers, constants, path.lanes);
                let Some(decoded) = code[..end as usize].get(pc as usize) else { break };
                let lanes = path.lanes & Lanes(warp.registers.predicate(decoded.guard).0 ^ decoded.guard_flip.0);
                if !decoded.modified.is_empty() {
                    modify(&decoded.modified, &mut warp.registers, constants, lanes);
                }
                if lanes.is_empty()
                    || matches!(&decoded.action, Action::Vector(op) if op.run(&mut warp.registers, constants, lanes))
                {
                    pc += 1;
                    continue;
                }
                match &decoded.action {
                    Action::Access(op) if op.run(warp, &mut memories, lanes, accessed) => {
                        self.observer.accesses_at(pc);
                        self.observer.reached(number(pc), accessed);
                        if self.counts_accesses {
                            count_access(self.executions, pc, accessed);
                        }
                        self.must_wait = accessed.is_global() && memories.pending.len() >= MAX_UNCOMMITTED;
                        if self.must_wait || self.observer.is_full() {
                            (self.budget, pc) = (0, pc + 1);
                            break;
                        }
                    }
                    &Action::Jump(target) if lanes == path.lanes && warp.watch.is_none() => {
                        self.observer.jumped(number(pc), target);
                        (jump, pc) = (Some(target), pc + 1);
                        break;
                    }
                    Action::Alu(body) => body(decoded, &mut warp.registers, constants, lanes),
                    Action::Nothing => {}
                    &Action::OpenBarrier(barrier) => warp.registers.set_row(barrier, lanes, &[lanes.0; WARP_SIZE]),
                    &Action::Reconverge(barrier) if warp.is_converged_at(barrier, lanes) => {}
                    &Action::ThreadIndex(result, axis) => {
                        warp.registers.set_row(result, lanes, &kernel.thread_indices[warp.rank][axis as usize].0);
                    }
                    &Action::BlockIndex(result, axis) => {
                        warp.registers.set_row(result, lanes, &[block.index[axis as usize]; WARP_SIZE]);
                    }
                    _ => {
                        rest = Some(lanes);
                        break;
                    }
                }
                pc += 1;
            }
            self.executions.count(start..pc, path.lanes.count());
            self.observer.executed(start..pc, path.lanes);
            self.done += pc - start;
            pc = jump.unwrap_or(pc);
            if jump.is_none() || pc == path.reconverges_at || self.done >= self.budget {
                break rest;
            }
        };
        warp.flow.go_to(pc);
        (pc, rest)
    }

    /// Returns false if the instruction must wait for its time.
    #[inline(always)]
    fn other_instruction(&mut self, core: &mut Core, lanes: Lanes) -> Result<bool, Box<Fault>> {
        let warp = &mut core.warps[self.index];
        let Path { pc, lanes: path_lanes, .. } = warp.flow.current;
        let decoded = self.context.kernel.at(pc);
        if decoded.depends_on_time && self.done > 0 && self.observer.now().is_some() {
            if matches!(decoded.op, Operation::Exit) && decoded.operands.is_empty() && lanes == warp.flow.live {
                warp.drop_data();
            }
            return Ok(false);
        }
        warp.sees_pending |= decoded.depends_on_time;
        if decoded.depends_on_time && matches!(decoded.op, Operation::Load(_) | Operation::Atomic(..)) {
            warp.waits.polled = None;
        }
        let now = self.observer.now().unwrap_or(core.executed);
        self.executions.count(pc..pc + 1, path_lanes.count());
        self.observer.executed(pc..pc + 1, path_lanes);
        if let Some(passed) = self.executions.guarded_lanes.get_mut(pc as usize) {
            *passed += u64::from(lanes.count());
        }
        (self.done, core.executed) = (self.done + 1, core.executed + 1);
        let issued = Issued { context: self.context, decoded, warp: self.index, lanes, now };
        if let Action::CheckedAccess(op) = &decoded.action
            && let Some(accessed) = core.preview(issued, op)
        {
            return self.checked_access(core, issued, &accessed).map(|()| true);
        }
        let outcome = match decoded.op {
            Operation::Jump if core.shortening.is_some() => self.jump_and_shorten(core, issued)?,
            Operation::Barrier(kind) if core.checks.is_none() => core.barrier(issued, kind)?,
            Operation::Exit if core.checks.is_none() && decoded.operands.is_empty() => core.exit(issued),
            _ => core.step(issued)?,
        };
        if !core.requests.is_empty() {
            self.budget = 0;
            self.must_wait = matches!(decoded.op, Operation::Async(gpusim_ir::AsyncOp::Bulk(_)))
                && (core.ordered.len() >= MAX_QUEUED_COPIES || core.uncommitted() >= MAX_UNCOMMITTED);
        }
        if outcome == StepOutcome::Suspended {
            self.executions.take_back(pc, path_lanes.count(), lanes.count());
        }
        if outcome != StepOutcome::Done {
            self.observer.accesses_at(pc);
            self.observer.did(self.done, outcome, &core.lane_access);
            if let (Some(survey), StepOutcome::Accessed) = (&mut self.executions.survey, outcome) {
                survey.touched(pc, &core.lane_access);
            }
            self.must_wait = match outcome {
                StepOutcome::Accessed => {
                    core.warps[self.index].awaits_commit
                        || !(core.lane_access.global | core.lane_access.remote).is_empty()
                            && core.uncommitted() >= MAX_UNCOMMITTED
                }
                outcome => outcome == StepOutcome::Fenced,
            };
            if self.must_wait || outcome == StepOutcome::Arrived || self.observer.is_full() {
                self.budget = 0;
            }
        }
        Ok(true)
    }

    #[cold]
    fn jump_and_shorten(&mut self, core: &mut Core, issued: Issued) -> Stepped {
        let path = core.warps[self.index].flow.current;
        let outcome = core.step(issued)?;
        core.shorten(self.index, path, core.warps[self.index].executed + u64::from(self.done), self.context);
        Ok(outcome)
    }

    /// A plain access takes the general way for the checks' sake, and is heard of as if it had not.
    #[cold]
    fn checked_access(
        &mut self,
        core: &mut Core,
        issued: Issued,
        accessed: &AccessAddresses,
    ) -> Result<(), Box<Fault>> {
        let pc = core.warps[self.index].flow.current.pc;
        core.step(issued)?;
        self.observer.accesses_at(pc);
        self.observer.reached(self.done, accessed);
        if let Some(survey) = &mut self.executions.survey {
            survey.reached(pc, accessed.lanes);
        }
        self.must_wait = accessed.is_global() && core.pending.len() >= MAX_UNCOMMITTED;
        if self.must_wait || self.observer.is_full() {
            self.budget = 0;
        }
        Ok(())
    }

    /// Deals with a warp that has left its path, or has none left.
    #[inline(always)]
    fn follow(&mut self, core: &mut Core, expected: Pc) -> Result<(), Box<Fault>> {
        if core.warps[self.index].flow.current.lanes.is_empty() {
            core.stop(self.index, self.context)?;
        }
        let warp = &mut core.warps[self.index];
        let next = (warp.status == Status::Runnable).then_some(warp.flow.current.pc);
        let has_switched = std::mem::take(&mut warp.flow.has_switched);
        if has_switched || next != Some(expected) {
            self.observer.went(self.done, next, has_switched);
        }
        if next.is_none() {
            self.budget = 0;
        }
        Ok(())
    }
}
