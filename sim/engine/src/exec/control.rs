//! Branches, calls and exits.

use super::lanes::{Lanes, WARP_SIZE};
use super::state::{Core, StepOutcome};
use super::step::{Issued, Stepped};
use crate::fault::{Fault, FaultKind};
use gpusim_compiler::{Emitted, Pc};
use gpusim_ir::SystemCall;

impl Core {
    pub(super) fn emitted<'a>(&self, issued: Issued<'a>) -> &'a Emitted {
        &issued.context.kernel.program.code[self.warps[issued.warp].flow.current.pc as usize]
    }

    #[inline(always)]
    pub(super) fn jump(&mut self, issued: Issued) -> StepOutcome {
        let emitted = self.emitted(issued);
        let (warp, target) = (&mut self.warps[issued.warp], emitted.targets[0]);
        if emitted.closes_loop {
            warp.observe_turn(issued.lanes, target, issued.context.kernel);
        }
        if issued.lanes != warp.flow.current.lanes {
            warp.flow.split(issued.lanes, target, emitted.reconvergence_point);
            warp.flow.advance();
            return StepOutcome::Jumped;
        }
        warp.flow.go_to(target);
        self.give_way_if_polling(issued, emitted);
        StepOutcome::Jumped
    }

    #[inline]
    pub(super) fn give_way_if_polling(&mut self, issued: Issued, emitted: &Emitted) {
        let flow = &mut self.warps[issued.warp].flow;
        if emitted.polls
            && issued.context.kernel.config.capabilities.independent_lanes
            && issued.context.kernel.program.lets_lanes_go(emitted)
            && !flow.current.lanes.is_empty()
        {
            flow.give_way();
        }
    }

    pub(super) fn switch(&mut self, issued: Issued) -> Stepped {
        let (emitted, indices) = (self.emitted(issued), self.operand(issued, 0));
        let mut targets = [0; WARP_SIZE];
        for lane in issued.lanes.iter() {
            targets[lane] = *emitted.targets.get(indices[lane] as usize).ok_or_else(|| {
                let message =
                    format!("`brx.idx` has {} targets, and the index is {}", emitted.targets.len(), indices[lane]);
                self.fault(issued, lane, FaultKind::BadOperand, message)
            })?;
        }
        if emitted.closes_loop {
            self.warps[issued.warp].forget_turns(issued.lanes);
        }
        self.scatter(issued, &targets, emitted.reconvergence_point);
        self.give_way_if_polling(issued, emitted);
        Ok(StepOutcome::Jumped)
    }

    pub(super) fn call(&mut self, issued: Issued) -> Stepped {
        let (emitted, program) = (self.emitted(issued), issued.context.kernel.program);
        let frame = self.warps[issued.warp].flow.current.frame + program.routines[emitted.routine].frame_bytes;
        let mut targets = [emitted.targets.first().copied().unwrap_or(0); WARP_SIZE];
        if emitted.targets.is_empty() {
            let addresses = self.wide_operand(issued, 0);
            for lane in issued.lanes.iter() {
                let callee = program.routines.iter().find(|routine| routine.address == Some(addresses[lane]));
                let fault = || self.fault(issued, lane, FaultKind::BadOperand, bad_call(addresses[lane]));
                targets[lane] = callee.map(|routine| routine.entry).ok_or_else(fault)?;
            }
        }
        let lanes_differ = emitted.targets.is_empty() || self.warps[issued.warp].local.most_allocated() > 0;
        for lane in issued.lanes.iter().take(if lanes_differ { WARP_SIZE } else { 1 }) {
            let callee = &program.routines[program.code[targets[lane] as usize].routine];
            self.push_frame(issued, lane, frame, callee)?;
        }
        self.note_new_stack(issued, |warp, lane| match warp.local.allocated(lane) {
            0 => frame.into()..issued.context.kernel.resources.scratch.start,
            bytes => frame.into()..program.local_bytes - u64::from(bytes),
        });
        self.warps[issued.warp].flow.call(frame);
        self.scatter(issued, &targets, None);
        Ok(StepOutcome::Jumped)
    }

    /// Sends each lane to its own target.
    pub(super) fn scatter(&mut self, issued: Issued, targets: &[Pc; WARP_SIZE], reconvergence_point: Option<Pc>) {
        let flow = &mut self.warps[issued.warp].flow;
        loop {
            let target = targets[flow.current.lanes.first()];
            let lanes = flow.current.lanes & Lanes::matching(|lane| targets[lane] == target);
            if lanes == flow.current.lanes {
                return flow.go_to(target);
            }
            flow.split(lanes, target, reconvergence_point);
        }
    }

    pub(super) fn return_from_call(&mut self, issued: Issued) -> StepOutcome {
        let flow = &mut self.warps[issued.warp].flow;
        let returning = flow.current.lanes;
        flow.return_from_call();
        flow.has_switched = flow.current.lanes != returning;
        StepOutcome::Jumped
    }

    pub(super) fn trap(&self, issued: Issued) -> Box<Fault> {
        let (program, emitted) = (issued.context.kernel.program, self.emitted(issued));
        let (kind, message) = match program.unsupported.get(&emitted.instr.position.line) {
            Some(reason) => (FaultKind::Unsupported, reason.clone()),
            None if matches!(
                SystemCall::named(&program.routines[emitted.routine].name),
                Some((SystemCall::PureVirtual, _))
            ) =>
            {
                (FaultKind::Trap, "call of a pure virtual function".into())
            }
            None => (FaultKind::Trap, "the kernel executed a trap".into()),
        };
        self.fault(issued, issued.lanes.first(), kind, message)
    }

    #[inline(always)]
    pub(super) fn exit(&mut self, issued: Issued) -> StepOutcome {
        self.warps[issued.warp].flow.exit(issued.lanes);
        self.has_progressed = true;
        StepOutcome::Done
    }
}

pub(super) fn bad_call(address: u64) -> String {
    let cause = if address == 0 { ": a null pointer, or a pure virtual function" } else { "" };
    format!("call through {address:#x}, which is not the address of a device function{cause}")
}
