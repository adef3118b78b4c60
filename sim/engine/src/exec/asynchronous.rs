//! Instructions that start work for another unit or block, or wait for it.

use super::access::remote::remote_access;
use super::lanes::{Lanes, WARP_SIZE};
use super::state::{Core, StepOutcome};
use super::step::{Issued, Stepped};
use crate::fault::FaultKind;
use gpusim_ir::AsyncOp;
use gpusim_ir::machine::Operation;
use gpusim_ir::trace::{Condition, Request};

impl Core {
    /// It moves the warp on, unless the instruction is to run again.
    pub(super) fn asynchronous(&mut self, issued: Issued, op: AsyncOp) -> Stepped {
        if op.is_collective() && !self.has_gathered(issued, op) {
            self.warps[issued.warp].flow.park();
            return Ok(StepOutcome::Done);
        }
        let (warp, lane, kernel) = (issued.warp, issued.lanes.first(), issued.context.kernel);
        let request = |core: &mut Core, request| core.request(warp, lane, request, kernel).map(|()| StepOutcome::Done);
        let wait = |core: &mut Core, condition| {
            core.warps[warp].waits.was_woken = false;
            if core.holds(warp, condition, kernel) {
                return request(core, Request::Await(condition));
            }
            core.suspend(warp, condition);
            Ok(StepOutcome::Suspended)
        };
        let outcome = match op {
            AsyncOp::Bulk(copy) => self.bulk_copy(issued, copy)?,
            AsyncOp::FetchMap => request(self, Request::FetchMap(self.wide_operand(issued, 0)[lane]))?,
            AsyncOp::DropMap => request(self, Request::DropMap(self.wide_operand(issued, 0)[lane]))?,
            AsyncOp::RemoteStore { ty, elements, reduction } => {
                self.remote_store(issued, remote_access(ty, elements), reduction)?
            }
            AsyncOp::ClusterArrive => {
                self.warps[warp].waits.has_arrived = true;
                request(self, Request::ClusterArrive)?
            }
            AsyncOp::ClusterWait if !self.warps[warp].waits.has_arrived => {
                let message = "a wait at the cluster's barrier can never end, as the thread has not arrived there";
                return Err(self.fault(issued, lane, FaultKind::Deadlock, message.into()));
            }
            AsyncOp::ClusterWait => {
                let outcome = wait(self, Condition::ClusterBarrier)?;
                self.warps[warp].waits.has_arrived = outcome == StepOutcome::Suspended;
                outcome
            }
            AsyncOp::Multiply { multiply, commits } => {
                self.warpgroup_multiply(issued, multiply)?;
                if !issued.decoded.results.is_empty() {
                    request(self, Request::Product)?;
                }
                if commits { request(self, Request::WarpgroupCommit)? } else { StepOutcome::Done }
            }
            AsyncOp::WarpgroupCommit => request(self, Request::WarpgroupCommit)?,
            AsyncOp::WarpgroupWait(pending) => wait(self, Condition::Warpgroup { pending })?,
            // ptxas ignores it where the kernel has no cap to share out.
            AsyncOp::SetRegisters { .. }
                if kernel.program.assembled.is_none() && kernel.program.register_limit.is_none() =>
            {
                StepOutcome::Done
            }
            AsyncOp::SetRegisters { count, grows: false } => request(self, Request::ReleaseRegisters(count))?,
            AsyncOp::SetRegisters { count, grows: true } => {
                self.set_results(issued, &[[1; WARP_SIZE]]);
                wait(self, Condition::Registers(count))?
            }
            AsyncOp::BulkCommit | AsyncOp::BulkWait(_) | AsyncOp::ProxyFence | AsyncOp::WarpgroupFence => {
                StepOutcome::Done
            }
        };
        if !matches!(outcome, StepOutcome::Suspended | StepOutcome::Fenced) {
            self.note_asynchronous(issued, op);
            self.warps[warp].flow.advance_together(if op.is_collective() { Lanes::ALL } else { Lanes::NONE });
        }
        Ok(outcome)
    }

    /// Whether each of the warp's other paths is parked at this instruction or, for a barrier or a wait, at one like it.
    fn has_gathered(&self, issued: Issued, op: AsyncOp) -> bool {
        let (flow, kernel) = (&self.warps[issued.warp].flow, issued.context.kernel);
        let has_operands = matches!(op, AsyncOp::Multiply { .. } | AsyncOp::SetRegisters { .. });
        let is_alike = |pc| pc == flow.current.pc || !has_operands && kernel.at(pc).op == Operation::Async(op);
        let partners = flow.parked.iter().filter(|path| is_alike(path.pc));
        partners.fold(flow.current.lanes, |lanes, path| lanes | path.lanes) == flow.live
    }
}
