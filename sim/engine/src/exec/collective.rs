//! Instructions that exchange values between lanes, which may have to wait for lanes on other paths.

use super::kernel::Decoded;
use super::lanes::{Lanes, Row, WARP_SIZE, each_lane};
use super::state::{Core, StepOutcome};
use super::step::{Issued, Stepped};
use gpusim_ir::WarpOp;
use gpusim_ir::machine::{Class, Operation};
use gpusim_ir::semantics::{matrix_multiply, transpose_8x8, warp_op, wmma_multiply};

impl Core {
    #[inline(always)]
    pub(super) fn collective(&mut self, issued: Issued) -> Stepped {
        let decoded = issued.decoded;
        let Some((issued, joined)) = self.converge(issued) else { return Ok(StepOutcome::Done) };
        let outcome = match decoded.op {
            Operation::MatrixLoad(rows) => {
                self.load_matrices(Issued { lanes: issued.lanes | joined, ..issued }, rows)?
            }
            Operation::MatrixStore(rows) => {
                self.store_matrices(Issued { lanes: issued.lanes | joined, ..issued }, rows)?
            }
            _ => self.exchange(issued, joined),
        };
        if issued.lanes != self.warps[issued.warp].flow.current.lanes {
            self.spread_uniform_result(issued);
        }
        if self.checks.is_some() && decoded.op != Operation::Warp(WarpOp::ActiveMask) {
            // The lanes meet before a matrix's rows are touched, and again after.
            self.note_groups(issued, joined, self.executed - 1);
            self.check(issued, outcome)?;
            self.note_groups(issued, joined, self.executed);
        }
        self.warps[issued.warp].flow.advance_together(joined);
        Ok(outcome)
    }

    /// Each lane has its own copy of a uniform register, so those that a guard has held back must be given the value too.
    #[cold]
    fn spread_uniform_result(&mut self, issued: Issued) {
        let results = self.emitted(issued).instr.results.iter().zip(&issued.decoded.results);
        let warp = &mut self.warps[issued.warp];
        for (_, &place) in results.filter(|(reg, _)| !reg.is_discarded() && reg.class() == Class::Uniform) {
            let value = warp.registers.read(&issued.context.kernel.constants, place)[issued.lanes.first()];
            warp.registers.write(place, warp.flow.current.lanes, &[value; WARP_SIZE]);
        }
    }

    /// Parks the lanes that must wait. Returns the instruction for the others, and the parked lanes that it completes;
    /// or `None` if the whole path waits.
    #[inline(always)]
    fn converge<'a>(&mut self, issued: Issued<'a>) -> Option<(Issued<'a>, Lanes)> {
        let flow = &self.warps[issued.warp].flow;
        let has_one_mask = || issued.decoded.operands.last().is_some_and(|mask| mask.is_constant());
        if (issued.lanes == flow.live && has_one_mask()) || !issued.context.kernel.config.capabilities.independent_lanes
        {
            return Some((issued, Lanes::NONE));
        }
        let (waiting, joined) = if matches!(issued.decoded.op, Operation::Warp(_)) {
            let complete = self.complete_groups(issued);
            (issued.lanes - complete, complete - issued.lanes)
        } else {
            // Matrix operations need the whole warp, at one instruction.
            let here = flow.parked.iter().filter(|path| path.pc == flow.current.pc);
            let joined = here.fold(Lanes::NONE, |lanes, path| lanes | path.lanes);
            (if joined | flow.current.lanes == flow.live { Lanes::NONE } else { flow.current.lanes }, joined)
        };
        let flow = &mut self.warps[issued.warp].flow;
        if waiting == flow.current.lanes {
            flow.park();
            return None;
        } else if !waiting.is_empty() {
            flow.park_some(waiting);
        }
        Some((Issued { lanes: issued.lanes - waiting, ..issued }, joined))
    }

    /// The lanes, active or parked, whose members have all reached an operation of this kind with the same mask. It
    /// need not be the same instruction. Lanes that have exited count as named by no mask.
    #[inline(always)]
    fn complete_groups(&self, issued: Issued) -> Lanes {
        let (kernel, warp) = (issued.context.kernel, &self.warps[issued.warp]);
        let masks_of = |decoded: &Decoded| {
            let masks = warp.registers.row(&kernel.constants, decoded.operands[decoded.operands.len() - 1]);
            each_lane(|lane| masks[lane] & warp.flow.live.0)
        };
        let (mut masks, mut present) = (masks_of(issued.decoded), issued.lanes);
        for path in warp.flow.parked.iter().filter(|path| kernel.at(path.pc).op == issued.decoded.op) {
            path.lanes.blend(&mut masks, &masks_of(kernel.at(path.pc)));
            present |= path.lanes;
        }
        let (mut undecided, mut complete) = (issued.lanes, Lanes::NONE);
        while !undecided.is_empty() {
            let members = masks[undecided.first()];
            let group = present & Lanes::matching(|lane| masks[lane] == members);
            if (Lanes(members) - group).is_empty() {
                complete |= group;
            }
            undecided -= group;
        }
        complete
    }

    /// Only lanes with one member mask have waited for one another. `exchange` has left the masks in `self.rows`.
    #[cold]
    fn note_groups(&mut self, issued: Issued, joined: Lanes, time: u64) {
        let (mut rest, live) = (issued.lanes | joined, self.warps[issued.warp].flow.live);
        let masks = match issued.decoded.op {
            Operation::Warp(_) => self.rows[issued.decoded.operands.len() - 1].map(|mask| mask & live.0),
            _ => [0; WARP_SIZE],
        };
        while !rest.is_empty() {
            let group = rest & Lanes::matching(|lane| masks[lane] == masks[rest.first()]);
            self.note_reconvergence(issued.warp, group, time);
            rest -= group;
        }
    }

    #[inline(always)]
    fn exchange(&mut self, issued: Issued, joined: Lanes) -> StepOutcome {
        /// A result that was dropped as unused still needs a row.
        const MIN_OUTPUTS: usize = 2;
        let Issued { decoded, context, .. } = issued;
        let (warp, constants) = (&mut self.warps[issued.warp], &context.kernel.constants);
        let row_count = decoded.operands.len() + decoded.results.len().max(MIN_OUTPUTS);
        self.rows.resize(self.rows.len().max(row_count), [0; WARP_SIZE]);
        let (inputs, outputs) = self.rows[..row_count].split_at_mut(decoded.operands.len());
        for (row, &place) in inputs.iter_mut().zip(&decoded.operands) {
            *row = warp.registers.read(constants, place);
        }

        let mut lanes = issued.lanes;
        let mut partners = Vec::new();
        for path in warp.flow.parked.iter().filter(|path| !(path.lanes & joined).is_empty()) {
            let theirs = context.kernel.at(path.pc);
            let active = path.lanes & joined & Lanes(warp.registers.predicate(theirs.guard).0 ^ theirs.guard_flip.0);
            inputs
                .iter_mut()
                .zip(&theirs.operands)
                .for_each(|(row, &place)| active.blend(row, &warp.registers.read(constants, place)));
            partners.push((theirs, active));
            lanes |= active;
        }
        compute(decoded.op, lanes, inputs, outputs);
        for &(theirs, active) in partners.iter().chain(&[(decoded, issued.lanes)]) {
            for (&place, row) in theirs.results.iter().zip(&*outputs) {
                warp.registers.write(place, active, row);
            }
        }
        StepOutcome::Done
    }
}

fn compute(op: Operation, lanes: Lanes, inputs: &[Row], outputs: &mut [Row]) {
    match op {
        Operation::Warp(op) => warp_op(op, lanes.0, inputs, outputs),
        Operation::MatrixMultiply { multiply, is_wmma: false } => matrix_multiply(&multiply, inputs, outputs),
        Operation::MatrixMultiply { multiply, is_wmma: true } => wmma_multiply(&multiply, inputs, outputs),
        _ => outputs[0] = transpose_8x8(&inputs[0]),
    }
}
