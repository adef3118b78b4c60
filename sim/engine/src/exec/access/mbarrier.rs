//! Instructions on barrier objects.

use super::locate::Target;
use crate::exec::cluster::unpacked;
use crate::exec::lanes::{Lanes, WARP_SIZE};
use crate::exec::mbarrier::Mbarrier;
use crate::exec::state::{Core, StepOutcome};
use crate::exec::step::{Issued, Stepped};
use crate::fault::{Fault, FaultKind};
use gpusim_ir::trace::{ClusterAddress, Condition, MbarrierChange, Request};
use gpusim_ir::{Access, MbarrierOp};

impl Core {
    pub(in crate::exec) fn mbarrier(&mut self, issued: Issued, access: Access, op: MbarrierOp) -> Stepped {
        if op == MbarrierOp::PendingCount {
            self.set_results(issued, &[self.operand(issued, 0).map(|low| Mbarrier::of_token(low).0)]);
            return Ok(StepOutcome::Done);
        }
        self.locate_mbarriers(issued, access, op)?;
        if let MbarrierOp::Test { by_parity, suspends } = op {
            return self.test_mbarrier(issued, by_parity, suspends);
        }
        let operand =
            |word| if issued.decoded.operands.len() > word { self.operand(issued, word) } else { [0; WARP_SIZE] };
        let (argument, expected_bytes) = (operand(2), operand(3));
        let (slot, remote) = (self.warps[issued.warp].block, std::mem::take(&mut self.lane_access.remote));
        let mut tokens = [[0; WARP_SIZE]; 2];
        for lane in (self.lane_access.shared | remote).iter() {
            let (offset, number) = (self.lane_access.offsets[lane], argument[lane]);
            let own = ClusterAddress { rank: self.blocks[slot].rank(), offset };
            let at = if remote.has(lane) { unpacked(offset) } else { own };
            [tokens[0][lane], tokens[1][lane]] = Mbarrier::read(&self.blocks[slot].shared, at.offset).token();
            let change = match op {
                MbarrierOp::Init => MbarrierChange::Init { count: number },
                MbarrierOp::Arrive { drops } => {
                    MbarrierChange::Arrive { count: number, expected_bytes: expected_bytes[lane], drops }
                }
                MbarrierOp::Transaction { completes: false } => MbarrierChange::Expect { bytes: number },
                MbarrierOp::Transaction { completes: true } => MbarrierChange::Complete { bytes: number },
                MbarrierOp::AsyncArrive { increments } => {
                    self.arrive_after_copies(issued, lane, at, increments)?;
                    continue;
                }
                _ => MbarrierChange::Invalidate,
            };
            self.request(issued.warp, lane, Request::Mbarrier(at, change), issued.context.kernel)?;
        }
        self.set_results(issued, &tokens);
        Ok(StepOutcome::Accessed)
    }

    fn locate_mbarriers(&mut self, issued: Issued, access: Access, op: MbarrierOp) -> Result<(), Box<Fault>> {
        self.locate(issued, Target::of(access, true))?;
        let (strays, remote) = (self.lane_access.global | self.lane_access.local, self.lane_access.remote);
        let (lanes, message) = match op {
            _ if !strays.is_empty() => (strays, "an mbarrier must be in shared memory"),
            MbarrierOp::Arrive { .. } | MbarrierOp::Transaction { .. } => return Ok(()),
            _ if !remote.is_empty() => (remote, "another block's mbarrier can take only arrivals and transactions"),
            _ => return Ok(()),
        };
        Err(self.fault(issued, lanes.first(), FaultKind::WrongSpace, message.into()))
    }

    /// As on the chip, an arrival that is not counted beforehand is a transaction of one byte.
    fn arrive_after_copies(
        &mut self,
        issued: Issued,
        lane: usize,
        at: ClusterAddress,
        increments: bool,
    ) -> Result<(), Box<Fault>> {
        let kernel = issued.context.kernel;
        let change = if increments {
            self.request(issued.warp, lane, Request::Mbarrier(at, MbarrierChange::Expect { bytes: 1 }), kernel)?;
            MbarrierChange::Complete { bytes: 1 }
        } else {
            MbarrierChange::Arrive { count: 1, expected_bytes: 0, drops: false }
        };
        self.request(issued.warp, lane, Request::AfterCopies(at.offset, change), kernel)
    }

    /// The whole warp is suspended, so that happens only if its lanes wait for one phase and no other path could run.
    fn test_mbarrier(&mut self, issued: Issued, by_parity: bool, suspends: bool) -> Stepped {
        let (kernel, lanes, awaited) = (issued.context.kernel, self.lane_access.shared, self.operand(issued, 2));
        let (warp, offsets) = (&mut self.warps[issued.warp], self.lane_access.offsets);
        let phase = |lane: usize| {
            (offsets[lane], if by_parity { awaited[lane] & 1 != 0 } else { Mbarrier::of_token(awaited[lane]).1 })
        };
        let condition = |(offset, is_odd), gives_up| Condition::Phase { offset, is_odd, gives_up };
        let shared = &self.blocks[warp.block].shared;
        let has_ended = |lane| Mbarrier::read(shared, offsets[lane]).is_odd != phase(lane).1;
        let are_alike = !lanes.is_empty() && lanes.iter().all(|lane| phase(lane) == phase(lanes.first()));
        let passed = match are_alike {
            true if has_ended(lanes.first()) => lanes,
            true => Lanes::NONE,
            false => lanes & Lanes::matching(has_ended),
        };
        warp.waits.polled = (lanes - passed).iter().next().map(|lane| offsets[lane]);
        let may_suspend = !std::mem::take(&mut warp.waits.was_woken) && !warp.flow.has_ready_paths();
        if passed.is_empty() && are_alike && suspends && may_suspend && kernel.config.suspended_waits.is_some() {
            self.suspend(issued.warp, condition(phase(lanes.first()), true));
            return Ok(StepOutcome::Suspended);
        }
        if let Some(lane) = passed.iter().next() {
            self.request(issued.warp, lane, Request::Await(condition(phase(lane), false)), kernel)?;
        }
        self.set_results(issued, &[std::array::from_fn(|lane| passed.has(lane).into())]);
        Ok(StepOutcome::Accessed)
    }
}
