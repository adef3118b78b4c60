//! Trying candidate launches in functional mode until one finishes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use gpusim::plan::{BufferId, Dimensions};
use gpusim::{Config, Fault, FaultKind, Ptx, Space};
use gpusim_sim::launch::RunOptions;

use super::draft::{Draft, Scale};
use crate::failure::Failure;
use crate::render::count;
use crate::simulation::Simulation;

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

const BLAME: &str = "no guessed launch ran without a fault, so the guess is the likely cause of those below, and \
                     the figures mean little; edit its flags or write a launch file";
const ENDLESS: &str = "not even the smallest guessed launch finished its trial, so the kernel may never end; \
                       --max-instructions stops it sooner";

pub struct Search<'a> {
    pub config: &'a Config,
    pub ptx: &'a Ptx,
    pub options: &'a RunOptions,
    /// The likeliest first.
    pub blocks: Vec<Dimensions>,
    /// The numbers of positions that the grid should cover, largest first, where the arguments are given.
    pub coverage: Option<Vec<u64>>,
    pub scales: &'a [Scale],
    /// The most warp instructions that guessed arguments may lead to, whatever the grid.
    pub ceiling: u64,
    pub uses_tensor_cores: bool,
}

pub struct Found<'a> {
    pub draft: Draft<'a>,
    /// It ends in a faulting access.
    pub keeps_going: bool,
    pub warning: Option<String>,
}

/// How a candidate ended, once nothing more could be grown. The nearer to success, the earlier it is here.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Finished,
    FinishedOverBudget,
    /// Smaller values may help.
    AccessFault,
    /// Another block shape may help with this and the next.
    SharedOverrun,
    Deadlock,
    OtherFault,
    TooLong,
    DoesNotFit(String),
}

impl Search<'_> {
    /// The first candidate that finishes within the budget, or else the most promising one.
    pub fn run<'d>(&self, start: &Draft<'d>) -> Result<Found<'d>, Failure> {
        let mut hidden_fault = None;
        let mut outcomes = HashMap::new();
        let mut best: Option<(Outcome, Draft)> = None;
        for step in 0..self.coverage.as_ref().map_or(self.scales.len(), Vec::len) {
            for &block in &self.blocks {
                let mut draft = self.candidate(start, block, step);
                let outcome = match outcomes.entry((draft.grid.0, block.0, draft.flags().args)) {
                    Entry::Occupied(tried) => tried.into_mut(),
                    Entry::Vacant(new) => {
                        let (outcome, fault) = self.back_memory(&mut draft)?;
                        // With the user's own arguments the fault may be real, and a smaller grid only avoids it.
                        if draft.fields.is_empty() && matches!(outcome, Outcome::AccessFault | Outcome::OtherFault) {
                            hidden_fault = fault.map(|fault| shrunk(&draft, &fault));
                        }
                        new.insert(outcome)
                    }
                };
                if *outcome == Outcome::Finished {
                    return Ok(Found { draft, keeps_going: false, warning: hidden_fault });
                }
                // Of candidates that run too long, the last is the smallest.
                let is_long = matches!(outcome, Outcome::FinishedOverBudget | Outcome::TooLong);
                if best.as_ref().is_none_or(|(so_far, _)| *outcome < *so_far || (is_long && *outcome == *so_far)) {
                    best = Some((outcome.clone(), draft));
                }
                if !matches!(outcome, Outcome::SharedOverrun | Outcome::Deadlock | Outcome::DoesNotFit(_)) {
                    break;
                }
            }
        }
        match best.expect("there is at least one scale and one block shape") {
            (Outcome::DoesNotFit(message), _) => Err(Failure::DoesNotFit(message)),
            (Outcome::AccessFault | Outcome::SharedOverrun, draft) => {
                Ok(Found { draft, keeps_going: true, warning: Some(BLAME.into()) })
            }
            (outcome, draft) => {
                Ok(Found { draft, keeps_going: false, warning: (outcome == Outcome::TooLong).then(|| ENDLESS.into()) })
            }
        }
    }

    fn candidate<'d>(&self, start: &Draft<'d>, block: Dimensions, step: usize) -> Draft<'d> {
        let Scale { blocks, small } = self.scales[step.min(self.scales.len() - 1)];
        let geometry = start.geometry;
        let positions = match &self.coverage {
            Some(coverage) => coverage[step],
            None if geometry.rank() > 1 => blocks * u64::from(super::shape::USUAL_THREADS),
            None => blocks * geometry.span(block, 0),
        };
        let grid = start.given.grid.unwrap_or_else(|| geometry.grid(block, positions));
        let shared = start.shared.map(|_| block.count().saturating_mul(4));
        let mut draft = Draft { grid, block, small, shared, ..start.clone() };
        draft.size_buffers();
        draft
    }

    /// Runs the draft again and again, each time growing the memory that it ran out of. Gives the last fault too.
    fn back_memory(&self, draft: &mut Draft) -> Result<(Outcome, Option<Fault>), Failure> {
        if !draft.buffer_bytes.is_empty() && draft.threads() > MOST_THREADS {
            let most = count(MOST_THREADS);
            let problem = format!("buffers are guessed for at most {most} threads; give them with --arg");
            return Ok((Outcome::DoesNotFit(problem), None));
        }
        let budget = match draft.fields {
            [] => u64::MAX,
            _ if self.uses_tensor_cores => budget(draft).min(self.ceiling) / TENSOR_WEIGHT,
            _ => budget(draft).min(self.ceiling),
        };
        let limit = self.options.instruction_limit.min(budget);
        let options = RunOptions {
            functional: true,
            instruction_limit: limit,
            keep_going: false,
            check: false,
            ..self.options.clone()
        };
        let mut shared_steps = 0;
        loop {
            let plan = draft.flags().plan(self.ptx)?;
            let mut simulation = Simulation::new(self.config, self.ptx.clone(), &plan)?;
            let fault = match simulation.launch(&plan.launches[0], &options) {
                Ok(report) if report.warp_instructions > budget => return Ok((Outcome::FinishedOverBudget, None)),
                Ok(_) => return Ok((Outcome::Finished, None)),
                Err(Failure::DoesNotFit(message)) => return Ok((Outcome::DoesNotFit(message), None)),
                // With the user's own arguments, a smaller grid would only meet the limit again.
                Err(Failure::Fault(stop))
                    if stop.fault.kind != FaultKind::InstructionLimit || !draft.fields.is_empty() =>
                {
                    stop.fault
                }
                Err(other) => return Err(other),
            };
            let outcome = match (&fault.kind, draft.shared) {
                (&FaultKind::OutOfBounds { space: Space::Shared, address, bytes, .. }, Some(shared)) => {
                    let needed = address.saturating_add(bytes.into());
                    let needed = needed.saturating_sub(simulation.program(&plan.launches[0]).static_shared_bytes);
                    if needed <= shared || needed > 1 << 20 {
                        return Ok((Outcome::SharedOverrun, Some(fault)));
                    }
                    shared_steps += 1;
                    let least = if shared_steps > SMALL_SHARED_STEPS { needed.max(2 * shared) } else { needed };
                    draft.shared = Some(least.next_multiple_of(draft.block.count() * 4));
                    continue;
                }
                (FaultKind::OutOfBounds { space: Space::Shared, .. }, None) => Outcome::SharedOverrun,
                (FaultKind::Deadlock, _) => Outcome::Deadlock,
                (FaultKind::InstructionLimit, _) => Outcome::TooLong,
                // The chip's doing, whatever the arguments.
                (FaultKind::WrongSpace, _) if !self.config.machine().capabilities.generic_addressing => {
                    Outcome::OtherFault
                }
                (FaultKind::OutOfBounds { .. } | FaultKind::Misaligned | FaultKind::WrongSpace, _) => {
                    let starts: Vec<u64> =
                        (0..draft.buffer_bytes.len()).map(|i| simulation.address(BufferId(i))).collect();
                    if overrun(&fault, draft, &starts).is_some_and(|(buffer, needed)| draft.grow(buffer, needed)) {
                        continue;
                    }
                    Outcome::AccessFault
                }
                _ => Outcome::OtherFault,
            };
            return Ok((outcome, Some(fault)));
        }
    }
}

fn shrunk(faulting: &Draft, fault: &Fault) -> String {
    let Draft { grid, block, .. } = faulting;
    format!(
        "the guessed grid was made smaller to avoid a fault, and may leave elements out. \
         With --grid {grid} --block {block}:\n  {fault}"
    )
}

fn budget(draft: &Draft) -> u64 {
    BUDGET.max((draft.threads() / 32).saturating_mul(BUDGET_PER_WARP))
}

/// The guessed buffer that a fault ran off the end of, and the size that would have held the access.
fn overrun(fault: &Fault, draft: &Draft, starts: &[u64]) -> Option<(usize, u64)> {
    let FaultKind::OutOfBounds { space: Space::Global | Space::Generic, address, bytes, nearest, .. } = &fault.kind
    else {
        return None;
    };
    // A long stride can land nearer to another buffer, so the pointer that the instruction uses comes first.
    let users =
        super::pointees(draft.fields).enumerate().filter(|(_, pointee)| pointee.lines.contains(&fault.ptx_line));
    let buffer = match users.map(|(index, _)| index).collect::<Vec<_>>()[..] {
        [only] => only,
        _ => starts.iter().position(|&start| nearest.as_ref().is_some_and(|region| region.address == start))?,
    };
    Some((buffer, address.checked_sub(starts[buffer])?.saturating_add((*bytes).into())))
}
