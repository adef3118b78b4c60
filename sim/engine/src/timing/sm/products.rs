//! `wgmma` in time. A product joins the tensor cores' queue once all four warps of its warpgroup have issued it. It then
//! takes as long as its arithmetic or its reads of shared memory do, whichever is longer.

use smallvec::SmallVec;

use super::warp_clock::Hold;
use super::{Shared, SmClock};
use crate::exec::{Core, WARP_SIZE, WARPGROUP_WARPS};
use crate::memory::Cycle;
use crate::timing::groups::GroupId;
use gpusim_arch::config::Pipe;
use gpusim_ir::trace::Product;

pub struct QueuedProduct {
    product: Product,
    pub issued: Cycle,
    /// The warps, each with the group that the product is in.
    members: SmallVec<[(usize, GroupId); WARPGROUP_WARPS]>,
}

impl SmClock {
    pub(super) fn issue_product(&mut self, warp: usize, product: Product, now: Cycle, core: &Core, shared: Shared) {
        let clock = &mut self.warps[warp];
        let group = clock.products.open();
        clock.products.expect(group, now, 1);
        clock.unmatched_products.push_back((product, group));
        clock.unstarted_products += 1;
        if let Some(config) = &shared.context.kernel.config.warpgroups {
            clock.hold = Hold::ProductQueue(config.queued_products);
        }
        self.match_products(warp, now, core, shared);
    }

    /// Queues the products that every warp of this one's warpgroup has issued, or will never issue as it has exited.
    pub(super) fn match_products(&mut self, warp: usize, now: Cycle, core: &Core, shared: Shared) {
        let warps = core.warpgroup_of(warp, shared.context.kernel);
        let is_ready = |(clock, own): (&super::WarpClock, &crate::exec::Warp)| {
            !clock.unmatched_products.is_empty() || own.status == crate::exec::Status::Finished
        };
        while self.warps[warps.clone()].iter().zip(&core.warps[warps.clone()]).all(is_ready) {
            let parts: SmallVec<[_; WARPGROUP_WARPS]> = warps
                .clone()
                .filter_map(|warp| Some((warp, self.warps[warp].unmatched_products.pop_front()?)))
                .collect();
            let Some(&(_, (product, _))) = parts.first() else { break };
            let members = parts.into_iter().map(|(warp, (_, group))| (warp, group)).collect();
            self.units.products.push_back(QueuedProduct { product, issued: now, members });
        }
    }

    pub(super) fn start_product(&mut self, now: Cycle, core: &Core, shared: Shared) {
        let (config, wake_cycles) = (shared.context.kernel.config, shared.plan.wake_cycles);
        let Some((QueuedProduct { product, members, .. }, unit)) =
            self.units.products.pop_front().zip(config.warpgroups.as_ref())
        else {
            return;
        };
        let cycles = (product.passes * (WARP_SIZE * WARPGROUP_WARPS) as u32).div_ceil(unit.lanes);
        let passes =
            u32::from(product.shared_bytes).div_ceil(config.shared.banks * config.shared.bank_rule.bank_bytes());
        self.load_store.use_shared_memory(now, passes);
        let end = (now + cycles.max(unit.min_cycles)).max(self.load_store.port.free());
        self.units.tensor_free = end;
        self.activity.unit_cycles[Pipe::Tensor as usize] += u64::from(cycles * config.issue.schedulers);
        for (warp, group) in members {
            let clock = &mut self.warps[warp];
            if clock.held().until == Cycle::NEVER && matches!(clock.hold, Hold::ProductQueue(_)) {
                clock.queue_opens = now + wake_cycles;
            }
            clock.unstarted_products -= 1;
            clock.products.receive(group, end + unit.latency_cycles.max(wake_cycles));
            self.reconsider(warp, shared);
            self.leave_if_drained(warp, end, core);
        }
    }
}
