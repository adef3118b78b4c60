//! `wgmma.mma_async`. Each warp computes its own rows as it issues the instruction, and only the waits take time.

use super::check::SharedUse;
use super::lanes::Lanes;
use super::requests::WARPGROUP_WARPS;
use super::state::Core;
use super::step::Issued;
use crate::fault::{Fault, FaultKind};
use gpusim_ir::semantics::{FactorA, OutsideShared, SharedView, warpgroup_multiply, warpgroup_reads};
use gpusim_ir::{MatrixRole, Space, WarpgroupMultiply};

/// It reads shared memory in pieces of this size.
const PIECE_BYTES: u32 = 16;

impl Core {
    pub(super) fn warpgroup_multiply(&mut self, issued: Issued, multiply: WarpgroupMultiply) -> Result<(), Box<Fault>> {
        let (kernel, lane) = (issued.context.kernel, issued.lanes.first());
        let (rank, live) = (self.warps[issued.warp].rank % WARPGROUP_WARPS, self.warps[issued.warp].flow.live);
        if self.warpgroup_of(issued.warp, kernel).len() < WARPGROUP_WARPS || live != Lanes::ALL {
            let message = "`wgmma` needs all 128 threads of a warpgroup, and this one lacks some or they have exited";
            return Err(self.fault(issued, lane, FaultKind::BadOperand, message.into()));
        } else if issued.decoded.results.is_empty() {
            return Ok(());
        }
        let accumulates = self.operand(issued, 0)[lane] & 1 != 0;
        let b = self.wide_operand(issued, WarpgroupMultiply::B)[lane];
        let a = (!multiply.a_in_registers).then(|| self.wide_operand(issued, WarpgroupMultiply::A)[lane]);
        let (warp, origin) = (&mut self.warps[issued.warp], kernel.program.shared_origin());
        self.rows.clear();
        let operands = issued.decoded.operands[WarpgroupMultiply::A..].iter();
        self.rows.extend(operands.map(|&place| *warp.registers.row(&kernel.constants, place)));
        let (fragment, sums) = self.rows.split_at_mut(multiply.first_sum() - WarpgroupMultiply::A);
        let shared = SharedView { words: &self.blocks[warp.block].shared, origin };
        let factor = a.map_or(FactorA::Registers(fragment), FactorA::Descriptor);
        if let Err(outside) = warpgroup_multiply(&multiply, rank, factor, b, accumulates, shared, sums) {
            return Err(self.bad_descriptor(issued, outside, a.filter(|_| outside.role == MatrixRole::A).unwrap_or(b)));
        }
        issued
            .decoded
            .results
            .iter()
            .zip(&*sums)
            .for_each(|(&place, row)| warp.registers.set_row(place, Lanes::ALL, row));
        if self.checks.is_none() {
            return Ok(());
        }
        let pieces = warpgroup_reads(&multiply, rank, a, b).map(|address| (u64::from(address - origin), PIECE_BYTES));
        self.check_async_access(issued, lane, pieces, SharedUse::Product)
    }

    fn bad_descriptor(&self, issued: Issued, outside: OutsideShared, descriptor: u64) -> Box<Fault> {
        let address = u64::from(outside.address.wrapping_sub(issued.context.kernel.program.shared_origin()));
        let (role, place) = (outside.role, self.describe_place(issued, Space::Shared, address));
        let message =
            format!("out-of-bounds read by `wgmma`: the descriptor of {role:?}, {descriptor:#018x}, leads {place}");
        let (bytes, nearest) = (PIECE_BYTES, self.nearest(issued, Space::Shared, address));
        self.fault(
            issued,
            issued.lanes.first(),
            FaultKind::OutOfBounds { space: Space::Shared, address, bytes, nearest },
            message,
        )
    }
}
