//! How barriers, warp-wide instructions, atomics and flags order accesses.

use std::sync::Arc;

use super::Checks;
use super::order::Clock;
use super::shared::Use;
use crate::exec::kernel::Decoded;
use crate::exec::lanes::Lanes;
use crate::exec::state::{Core, Status};
use crate::exec::step::Issued;
use gpusim_ir::Order;
use gpusim_ir::machine::Operation;

impl Core {
    /// The lanes' accesses before `time` are ordered.
    #[inline]
    pub(in crate::exec) fn note_reconvergence(&mut self, warp: usize, lanes: Lanes, time: u64) {
        if let Some(checks) = &mut self.checks {
            let warp = &self.warps[warp];
            Arc::make_mut(&mut checks.blocks[warp.block].views[warp.rank]).meet(lanes, warp.flow.live, time);
        }
    }

    #[inline]
    pub(in crate::exec) fn note_arrival(&mut self, warp: usize, barrier: usize) {
        if let Some(checks) = &mut self.checks {
            let warp = &self.warps[warp];
            let block = &mut checks.blocks[warp.block];
            block.views[warp.rank].release(&mut block.barriers[barrier], self.executed);
        }
    }

    /// The barrier is about to let its warps go. One that waits for the whole block also waits for those that exit.
    #[inline]
    pub(in crate::exec) fn note_release(&mut self, slot: usize, barrier: usize, is_whole_block: bool) {
        let Some(checks) = &mut self.checks else { return };
        let block = &mut checks.blocks[slot];
        let (count, arrived) = (block.views.len(), std::mem::take(&mut block.barriers[barrier]));
        let clock = if is_whole_block { Clock::uniform(count, self.executed) } else { arrived };
        for (view, warp) in block.views.iter_mut().zip(&self.warps[slot * count..]) {
            if warp.status == Status::AtBarrier(barrier as u8) {
                Arc::make_mut(view).acquire(&clock);
            }
        }
    }

    /// An atomic, a volatile access or an mbarrier releases if it writes, and acquires if its result is used.
    pub(super) fn synchronize_through_memory(&self, checks: &mut Checks, issued: Issued, kind: Use) {
        if kind != Use::Load && !self.lane_access.global.is_empty() {
            self.signal(checks, issued);
        }
        let warp = &self.warps[issued.warp];
        let block = &mut checks.blocks[warp.block];
        let view = &mut block.views[warp.rank];
        let acquiring = match (issued.decoded.op, issued.decoded.results.first()) {
            (Operation::Mbarrier(..), Some(&passed)) if kind == Use::Load => warp.registers.predicate(passed),
            (Operation::Mbarrier(..), _) | (_, None) => Lanes::NONE,
            _ => Lanes::ALL,
        };
        for lane in self.lane_access.shared.iter() {
            let flag = block.flags.entry(self.lane_access.offsets[lane]).or_default();
            if acquiring.has(lane) {
                Arc::make_mut(view).acquire(flag);
            }
            if kind != Use::Load {
                view.release(flag, self.executed);
            }
        }
    }

    /// A release to global memory.
    pub(super) fn signal(&self, checks: &mut Checks, issued: Issued) {
        let warp = &self.warps[issued.warp];
        let block = &mut checks.blocks[warp.block];
        block.views[warp.rank].release(&mut block.global_flags, self.executed);
        checks.signals.push((block.number, self.executed));
    }

    /// An access to global memory acquires when it completes, at the end of the window.
    #[inline]
    pub(in crate::exec) fn note_completion(&mut self, warp: usize, decoded: &Decoded) {
        if let Some(checks) = &mut self.checks
            && !decoded.results.is_empty()
            && !matches!(decoded.op, Operation::Load(access) if access.order == Order::Weak)
        {
            let warp = &self.warps[warp];
            let block = &mut checks.blocks[warp.block];
            Arc::make_mut(&mut block.views[warp.rank]).acquire(&block.global_flags);
            block.looked = checks.window + 1;
        }
    }
}
