//! The chip's own control flow: convergence barriers, and branches and calls to computed places.

use super::control::bad_call;
use super::lanes::{Lanes, WARP_SIZE};
use super::registers::DecodedOperand;
use super::state::{Core, StepOutcome, Warp};
use super::step::{Issued, Stepped};
use crate::fault::FaultKind;
use gpusim_compiler::Pc;
use gpusim_ir::address_map::CODE_START;
use gpusim_ir::machine::{Control, INSTRUCTION_BYTES, Operation};

impl Warp {
    /// The lanes that these ones wait for at a convergence barrier, and they themselves.
    #[inline(always)]
    fn members_of(&self, barrier: DecodedOperand, lanes: Lanes) -> Lanes {
        Lanes(self.registers.row(&[], barrier)[lanes.first()]) & self.flow.live | lanes
    }

    #[inline(always)]
    pub(super) fn is_converged_at(&self, barrier: DecodedOperand, lanes: Lanes) -> bool {
        self.members_of(barrier, lanes) == lanes && !self.flow.has_barriers_in_use()
    }
}

impl Core {
    /// It moves the warp on.
    pub(super) fn control(&mut self, issued: Issued, op: Control) -> Stepped {
        let (warp, operands) = (&mut self.warps[issued.warp], &issued.decoded.operands);
        let whole_path = Issued { lanes: warp.flow.current.lanes, ..issued };
        match op {
            Control::OpenBarrier => self.set_results(issued, &[[issued.lanes.0; WARP_SIZE]]),
            Control::Yield => {}
            Control::Reconverge => {
                let members = warp.members_of(operands[0], whole_path.lanes);
                warp.flow.wait_at_barrier(operands[0], members);
                return Ok(StepOutcome::Done);
            }
            Control::LeaveBarrier => {
                let leaving = self.passing_second_guard(issued, 1);
                let warp = &mut self.warps[issued.warp];
                let masks = warp.registers.row(&[], operands[0]).map(|mask| mask & !leaving.0);
                warp.registers.set_row(operands[0], Lanes::ALL - leaving, &masks);
                warp.flow.leave_barriers(leaving, Some(operands[0]));
            }
            Control::BranchIfAny => return Ok(self.jump(whole_path)),
            Control::BranchOnConvergence { is_taken_if_converged } => {
                let live = warp.flow.live;
                let members = Lanes(self.operand(issued, 0)[issued.lanes.first()]) & live;
                if (issued.lanes == members && whole_path.lanes == members) == is_taken_if_converged {
                    return Ok(self.jump(whole_path));
                }
            }
            Control::Call { .. } if operands.is_empty() => return Ok(self.jump(issued)),
            Control::BranchIndirect { origin } | Control::Call { origin } | Control::Return { origin } => {
                return self.go_to_computed(Issued { lanes: self.passing_second_guard(issued, 1), ..issued }, origin);
            }
        }
        self.warps[issued.warp].flow.advance();
        Ok(StepOutcome::Done)
    }

    /// The lanes for which the predicate in this operand holds too, if the instruction has one.
    #[inline]
    pub(super) fn passing_second_guard(&self, issued: Issued, word: usize) -> Lanes {
        let registers = &self.warps[issued.warp].registers;
        issued.decoded.operands.get(word).map_or(issued.lanes, |&place| issued.lanes & registers.predicate(place))
    }

    fn go_to_computed(&mut self, issued: Issued, origin: u32) -> Stepped {
        let (program, emitted, values) = (issued.context.kernel.program, self.emitted(issued), self.operand(issued, 0));
        let is_call = matches!(emitted.instr.op, Operation::Control(Control::Call { .. }));
        let target = |value: u32| {
            if u64::from(value) >= CODE_START && is_call {
                return program
                    .routines
                    .iter()
                    .find(|routine| routine.address == Some(value.into()))
                    .map(|routine| routine.entry);
            }
            let address = origin.wrapping_add(value);
            let pc: Pc = address / INSTRUCTION_BYTES;
            let is_entry = || program.routines[1..].iter().any(|routine| routine.entry == pc);
            (address.is_multiple_of(INSTRUCTION_BYTES)
                && (pc as usize) < program.code.len()
                && (!is_call || is_entry()))
            .then_some(pc)
        };
        let mut targets = [self.warps[issued.warp].flow.current.pc + 1; WARP_SIZE];
        for lane in issued.lanes.iter() {
            targets[lane] = target(values[lane]).ok_or_else(|| {
                let message = match is_call {
                    true => bad_call(values[lane].into()),
                    false => format!("a branch or a return to {:#x}, which is not in the code", values[lane]),
                };
                self.fault(issued, lane, FaultKind::BadOperand, message)
            })?;
        }
        if emitted.closes_loop {
            self.warps[issued.warp].forget_turns(issued.lanes);
        }
        self.scatter(issued, &targets, None);
        self.give_way_if_polling(issued, emitted);
        Ok(StepOutcome::Jumped)
    }

    /// `WARPSYNC.EXCLUSIVE`: leaves only the lanes with the first one's mask on the path. The others come back to it.
    pub(super) fn part_by_mask<'a>(&mut self, issued: Issued<'a>) -> Issued<'a> {
        let masks = self.operand(issued, 0);
        let others = issued.lanes & Lanes::matching(|lane| masks[lane] != masks[issued.lanes.first()]);
        if !others.is_empty() {
            let flow = &mut self.warps[issued.warp].flow;
            flow.split(others, flow.current.pc, None);
        }
        Issued { lanes: issued.lanes - others, ..issued }
    }
}
