//! What a run that has ended comes to: its report, or its error.

use gpusim_compiler::Backend;
use gpusim_ir::Space;
use gpusim_ir::diagnostic::{Code, Severity};
use gpusim_ir::machine::Operation;

use super::{Halt, Run};
use crate::exec::{DecodedKernel, MAX_PRINTED_BYTES, Survey};
use crate::machine::LaunchError;
use crate::report::{REPORT_VERSION, Report, Timing};

impl Run<'_> {
    pub fn finish(&mut self, outcome: Result<Option<Timing>, Halt>) -> Result<Report, LaunchError> {
        let DecodedKernel { program, launch, config, resources, .. } = *self.kernel;
        let (occupancy, registers) = (resources.occupancy.clone(), resources.registers.clone());
        let mut diagnostics = std::mem::take(&mut self.diagnostics);
        if self.printed.len() > MAX_PRINTED_BYTES {
            self.printed.truncate(MAX_PRINTED_BYTES);
            let message = format!("the kernel printed more than {MAX_PRINTED_BYTES} bytes; the rest is lost");
            diagnostics.push(Code::OutputLost.warning(message));
        }
        let printed = String::from_utf8_lossy(&self.printed).into_owned();
        let timing = match outcome {
            Err(Halt::Cancelled) => return Err(LaunchError::Cancelled),
            Err(Halt::Uncountable) => return Err(LaunchError::Uncountable),
            _ if self.kernel.replayed.is_some() && !self.is_finished() => {
                return Err(LaunchError::Unfinished { blocks: launch.blocks() - self.finished_blocks });
            }
            Ok(timing) => timing,
            Err(Halt::Fault(mut fault)) => {
                fault.how_far = self.kernel.options.estimate.is_none().then(|| self.how_far());
                return Err(LaunchError::Fault { fault, printed });
            }
        };
        self.note_passed_faults();
        let passed = std::mem::take(&mut self.passed_faults);
        for mut warning in passed.values().map(|fault| fault.diagnostic()) {
            warning.severity = Severity::Warning;
            diagnostics.push(warning);
        }

        // A replay moves no data, so only its counters show its accesses.
        let has_requests = |Timing { global, texture, bulk, .. }: &Timing| {
            let bulk = bulk.iter().flat_map(|bulk| [&bulk.load, &bulk.store, &bulk.reduce]);
            [&global.load, &global.store, &global.atomic, texture]
                .into_iter()
                .chain(bulk)
                .any(|traffic| traffic.requests > 0)
        };
        let is_replay = self.kernel.replayed.is_some();
        let touched_memory =
            if is_replay { timing.as_ref().is_some_and(has_requests) } else { self.storage.take_was_reached() };

        let (mut warp_instructions, mut lanes) = (0, 0);
        for (executions, emitted) in
            self.workers.tallies.iter().flat_map(|tally| tally.executions.iter().zip(&program.code))
        {
            warp_instructions += executions.warps * u64::from(emitted.cost.instructions);
            lanes += executions.lanes * u64::from(emitted.cost.instructions);
        }
        let surveys = self.workers.tallies.iter().filter_map(|tally| tally.executions.survey.as_ref());
        let lanes_by_line = Survey::lanes_by_line(surveys.filter(|_| self.kernel.options.survey), program);
        if occupancy.blocks_per_sm_without_spills.is_some_and(|blocks| blocks >= occupancy.blocks_per_sm) {
            let (blocks, registers) = (occupancy.blocks_per_sm, registers.without_spills);
            diagnostics.push(Code::Registers.note(format!("spilling bought no occupancy: with the {registers} registers that avoid it, blocks per SM would still be {blocks}")));
        }
        let mut report = Report {
            version: REPORT_VERSION,
            kernel: program.name.clone(),
            config: config.name.clone(),
            board: config.board.clone(),
            checked_against: config.checked_against.reported(),
            measured_error_percent: program.compiler.as_ref().filter(|_| timing.is_some()).and_then(|by| {
                match by.name {
                    Backend::Ptxas => config.measured_error.ptxas_percent,
                    _ => config.measured_error.builtin_percent,
                }
            }),
            compiler: program.compiler.clone(),
            grid_size: launch.grid,
            block_size: launch.block,
            cluster_size: resources.cluster,
            warp_instructions,
            mean_active_lanes: lanes as f64 / warp_instructions as f64,
            registers,
            occupancy,
            block_memory: resources.block_memory.clone(),
            timing,
            faults: passed.len() as u32,
            touched_memory,
            made_from: None,
            notes: Vec::new(),
            warnings: Vec::new(),
            diagnostics: Vec::new(),
            printed,
            lanes_by_line,
            accessing_lanes: self.kernel.options.counts_lanes.then(|| self.accessing_lanes()),
        };
        diagnostics.into_iter().for_each(|diagnostic| report.add(diagnostic));
        Ok(report)
    }

    fn accessing_lanes(&self) -> u64 {
        let reaches_data = |op: Operation| match op {
            Operation::Load(access) => !matches!(access.space, Space::Param | Space::Const),
            _ => matches!(
                op,
                Operation::Store(_) | Operation::Atomic(..) | Operation::AsyncCopy(_) | Operation::Texture(_)
            ),
        };
        let by_instruction = self
            .workers
            .tallies
            .iter()
            .flat_map(|tally| tally.executions.guarded_lanes.iter().zip(&self.kernel.program.code));
        by_instruction.filter(|(_, emitted)| reaches_data(emitted.instr.op)).map(|(lanes, _)| lanes).sum()
    }

    /// For a launch that has been stopped.
    fn how_far(&self) -> String {
        let running = self.cores.iter().flat_map(|core| &core.blocks).filter(|block| block.live_warps > 0).count();
        let (finished, all) = (self.started_blocks - running as u64, self.kernel.launch.blocks());
        let executed = self.executed_elsewhere + self.executed;
        format!("the launch stopped with {finished} of {all} blocks finished, after {executed} warp instructions")
    }
}
