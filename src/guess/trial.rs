//! Running one candidate launch in functional mode, and judging how it went.

use std::collections::{BTreeMap, BTreeSet};

use gpusim_engine::options as engine;

use super::draft::Draft;
use super::flow::Flow;
use crate::diagnostic::{Code, Setting};
use crate::render::count;
use crate::workload::{Array, Contents};
use crate::{Config, Error, Fault, FaultKind, Ptx, Report, RunOptions, Simulation, Space, Workload};

/// Warp instructions that guessed arguments may lead to: about a second of timed simulation.
const BUDGET: u64 = 1_000_000;
/// The budget grows with a grid that the user chose.
const BUDGET_PER_WARP: u64 = 450;
/// A kernel with tensor-core instructions takes this much longer to simulate, for each instruction.
const TENSOR_WEIGHT: u64 = 8;
/// Guessed buffers grow with the grid, and must stay within the host's memory.
const MOST_THREADS: u64 = 1 << 24;
/// Dynamic shared memory decides occupancy, so it grows by the least that could do, this many times, before it doubles.
const SMALL_SHARED_STEPS: u32 = 16;
/// Once a buffer has grown beyond this, floats are left as zeros until none grows.
const QUICKLY_FILLED_BYTES: u64 = 1 << 20;
const BRIEF_SHARE: u64 = 8;
/// Some access should be made by one thread in this many.
const BUSY_SHARE: u64 = 4;

/// Estimates of what the parts of a trial take, in the time of one warp instruction. They are counted and not timed,
/// so that every machine makes the same guess.
const EFFORT_PER_RUN: u64 = 20_000;
const EFFORT_PER_COMPILED_INSTRUCTION: u64 = 150;
const EFFORT_PER_BUFFER: u64 = 50;
const FILLED_BYTES_PER_EFFORT: u64 = 16;
/// A run that faults does not say how far it got.
const EFFORT_PER_FAULT: u64 = 50_000;

pub struct Trials<'a> {
    pub config: &'a Config,
    pub ptx: &'a Ptx,
    pub flow: &'a Flow,
    pub options: &'a RunOptions,
    /// The most warp instructions that guessed arguments may lead to, whatever the grid.
    pub ceiling: u64,
    /// What all trials so far have taken.
    pub effort: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Plain,
    /// With the checks for races and uninitialised reads.
    Checked,
    /// With a part of the budget, for one of many candidates that may never end.
    Brief,
}

/// How a candidate ended, once nothing more could be grown. The nearer to success, the later it is here.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    /// The chip cannot launch it.
    DoesNotFit,
    /// It touched no memory.
    Idle,
    TooLong,
    /// A later line shows that it got further.
    Faulted {
        line: u32,
        cause: Cause,
    },
    Worked(Work),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// No setting could avoid it.
    Unavoidable,
    Other,
    Deadlock,
    SharedOverrun,
    Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Work {
    /// Of the guessed pointers, those that it stored through and those that it used at all.
    pub written: usize,
    pub touched: usize,
    /// A fair share of its threads made accesses.
    pub is_busy: bool,
    pub is_within_budget: bool,
}

pub struct Trial<'d> {
    /// With its memory grown.
    pub draft: Draft<'d>,
    pub ending: Ending,
    pub fault: Option<Fault>,
    /// Why it does not fit, if it does not.
    pub refusal: Option<Error>,
}

impl Work {
    /// Of a launch that does all that a guess can ask for.
    fn whole(draft: &Draft) -> Work {
        let (written, touched) = pointers_used(draft, |lines| !lines.is_empty());
        Work { written, touched, is_busy: true, is_within_budget: true }
    }
}

impl<'d> Trial<'d> {
    fn ended(draft: Draft<'d>, ending: Ending) -> Self {
        Trial { draft, ending, fault: None, refusal: None }
    }

    fn refused(draft: Draft<'d>, refusal: Error) -> Self {
        Trial { refusal: Some(refusal), ..Trial::ended(draft, Ending::DoesNotFit) }
    }

    /// It ran, but made none of the kernel's stores.
    pub fn skips_its_stores(&self) -> bool {
        matches!(self.ending, Ending::Worked(Work { written: 0, .. })) && Work::whole(&self.draft).written > 0
    }

    pub fn is_whole(&self) -> bool {
        self.ending == Ending::Worked(Work::whole(&self.draft))
    }
}

impl Trials<'_> {
    /// Runs the draft again and again, each time growing the memory that it ran out of.
    pub fn run<'d>(&mut self, mut draft: Draft<'d>, manner: Manner) -> Result<Trial<'d>, Error> {
        if draft.fields.iter().any(|field| field.pointee().is_some()) && draft.threads() > MOST_THREADS {
            let most = count(MOST_THREADS);
            let problem = Code::SimulatorLimit.error(format!("buffers are guessed for at most {most} threads"));
            return Ok(Trial::refused(draft, problem.hint(Setting::Arg, "give them with {}").into()));
        }
        let budget = self.budget(&draft);
        let limit = if manner == Manner::Brief { budget / BRIEF_SHARE } else { budget };
        let options = RunOptions {
            functional: true,
            check: manner == Manner::Checked,
            sample: false,
            estimate: false,
            warm: false,
            profile: false,
            timeline_sms: Vec::new(),
            keep_going: false,
            ..self.options.clone()
        };
        let mut survey = engine::RunOptions { survey: true, ..options.for_engine(1) };
        survey.instruction_limit = survey.instruction_limit.min(limit);
        let (mut shared_steps, mut is_hollow) = (0, false);
        loop {
            let workload = if is_hollow { draft.hollow().settings() } else { draft.settings() }.workload(self.ptx)?;
            let mut simulation = Simulation::new(&workload, self.config, &options)?;
            self.effort += self.effort_to_start(&workload);
            let fault = match simulation.probe(0, survey.clone()) {
                Ok(report) => {
                    self.effort += report.warp_instructions * self.weight();
                    if std::mem::take(&mut is_hollow) && draft.hollow().settings().args != draft.settings().args {
                        continue;
                    }
                    let ending = self.judge(&draft, &report, budget);
                    return Ok(Trial::ended(draft, ending));
                }
                Err(refusal @ Error::Limit { .. }) => return Ok(Trial::refused(draft, refusal)),
                // With the user's own arguments, a smaller grid would only meet the limit again.
                Err(Error::Fault(stop))
                    if stop.fault.kind != FaultKind::InstructionLimit || !draft.fields.is_empty() =>
                {
                    stop.fault
                }
                Err(other) => return Err(other),
            };
            self.effort += EFFORT_PER_FAULT;
            let cause = match (&fault.kind, draft.shared) {
                (&FaultKind::OutOfBounds { space: Space::Shared, address, bytes, .. }, Some(shared)) => {
                    let needed = address.saturating_add(bytes.into());
                    let needed = needed.saturating_sub(simulation.program(&workload.launches[0]).static_shared_bytes);
                    if needed > shared && needed <= self.config.machine().shared.max_per_block_bytes.into() {
                        shared_steps += 1;
                        let least = if shared_steps > SMALL_SHARED_STEPS { needed.max(2 * shared) } else { needed };
                        draft.shared = Some(least.next_multiple_of(draft.block.count() * 4));
                        continue;
                    }
                    Cause::SharedOverrun
                }
                (FaultKind::OutOfBounds { space: Space::Shared, .. }, None) => Cause::SharedOverrun,
                (FaultKind::Deadlock, _) => Cause::Deadlock,
                (FaultKind::NoProgress, _) => {
                    self.effort += limit * self.weight();
                    Cause::Other
                }
                (FaultKind::InstructionLimit, _) => {
                    self.effort += limit * self.weight();
                    return Ok(Trial::ended(draft, Ending::TooLong));
                }
                (FaultKind::WrongSpace, _) if !self.config.machine().capabilities.generic_addressing => {
                    Cause::Unavoidable
                }
                (FaultKind::Unsupported, _) => Cause::Unavoidable,
                _ if self.flow.fetches.iter().any(|fetch| fetch.line == fault.ptx_line) => Cause::Unavoidable,
                (FaultKind::OutOfBounds { .. } | FaultKind::Misaligned | FaultKind::WrongSpace, _) => {
                    let overrun = overrun(&fault, &draft, &simulation);
                    if overrun.is_some_and(|(field, start, end)| draft.grow(field, start, end)) {
                        is_hollow = draft.largest_buffer_bytes() > QUICKLY_FILLED_BYTES;
                        continue;
                    }
                    Cause::Access
                }
                _ => Cause::Other,
            };
            let ending = Ending::Faulted { line: fault.ptx_line, cause };
            return Ok(Trial { draft, ending, fault: Some(fault), refusal: None });
        }
    }

    fn budget(&self, draft: &Draft) -> u64 {
        let budget = BUDGET.max((draft.threads() / 32).saturating_mul(BUDGET_PER_WARP)).min(self.ceiling);
        if draft.fields.is_empty() { u64::MAX } else { budget / self.weight() }
    }

    fn weight(&self) -> u64 {
        if self.flow.uses_tensor_cores { TENSOR_WEIGHT } else { 1 }
    }

    fn effort_to_start(&self, workload: &Workload) -> u64 {
        let filled = |array: &Array| if array.contents == Contents::Untouched { 0 } else { array.bytes() };
        let buffers =
            workload.buffers.iter().map(|buffer| EFFORT_PER_BUFFER + filled(&buffer.array) / FILLED_BYTES_PER_EFFORT);
        EFFORT_PER_RUN + EFFORT_PER_COMPILED_INSTRUCTION * self.flow.instructions + buffers.sum::<u64>()
    }

    fn judge(&self, draft: &Draft, report: &Report, budget: u64) -> Ending {
        let whole = Work::whole(draft);
        if whole.touched == 0 {
            return Ending::Worked(Work { is_within_budget: report.warp_instructions <= budget, ..whole });
        }
        let mut lanes: BTreeMap<u32, u64> = report.lanes_by_line.clone();
        // A survey counts no bulk copies, each of which does the work of many lanes.
        let copies = self.flow.bulk_lines.iter().filter(|_| report.touched_memory);
        lanes.extend(copies.map(|&line| (line, draft.threads())));
        let (written, touched) = pointers_used(draft, |lines| lines.iter().any(|line| lanes.contains_key(line)));
        let lines = draft.fields.iter().filter_map(|field| field.pointee()).flat_map(|pointee| &pointee.lines);
        let Some(busiest) = lines.filter_map(|line| lanes.get(line)).max() else { return Ending::Idle };
        let is_busy = busiest * BUSY_SHARE >= draft.threads();
        Ending::Worked(Work { written, touched, is_busy, is_within_budget: report.warp_instructions <= budget })
    }
}

/// How many pointers have such lines among those that write, and among all.
fn pointers_used(draft: &Draft, counts: impl Fn(&BTreeSet<u32>) -> bool) -> (usize, usize) {
    let pointees = || draft.fields.iter().filter_map(|field| field.pointee());
    (
        pointees().filter(|pointee| counts(&pointee.writing_lines)).count(),
        pointees().filter(|pointee| counts(&pointee.lines)).count(),
    )
}

/// The field whose buffer a fault ran out of, and the start and end of the access, counted from its pointer.
fn overrun(fault: &Fault, draft: &Draft, simulation: &Simulation) -> Option<(usize, i64, i64)> {
    let &FaultKind::OutOfBounds { space: Space::Global | Space::Generic, address, bytes, ref nearest, .. } =
        &fault.kind
    else {
        return None;
    };
    nearest.as_ref()?;
    let candidates = simulation.workload().buffers().filter_map(|(id, buffer)| {
        let field = draft.field_of(&buffer.name)?;
        let (room, pointee) = (draft.rooms[field], draft.fields[field].pointee()?);
        let start = address.wrapping_sub(simulation.memory().bindings.address(id) + room.margin) as i64;
        // Looking far back is rarer than looking far ahead.
        let distance = if start < 0 {
            start.unsigned_abs().saturating_mul(16)
        } else {
            start.unsigned_abs().saturating_sub(room.bytes)
        };
        // A long stride can land nearer to another buffer, so the pointers that the instruction uses come first.
        Some((!pointee.lines.contains(&fault.ptx_line), distance, field, start))
    });
    candidates.min().map(|(.., field, start)| (field, start, start.saturating_add(bytes.into())))
}
