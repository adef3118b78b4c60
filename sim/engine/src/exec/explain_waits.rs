//! Puts into words what a warp waits for, where that never comes.

use super::kernel::DecodedKernel;
use super::mbarrier::Mbarrier;
use super::state::{Core, Status};
use gpusim_ir::trace::Condition;

impl Core {
    /// The mbarrier that a warp waits for or polls, with its offset.
    fn awaited_mbarrier(&self, warp: usize) -> Option<(u32, Mbarrier)> {
        let warp = &self.warps[warp];
        let offset = match warp.status {
            Status::Suspended(Condition::Phase { offset, .. }) => offset,
            Status::Runnable => warp.waits.polled?,
            _ => return None,
        };
        Some((offset, Mbarrier::read(&self.blocks[warp.block].shared, offset)))
    }

    pub fn has_waiting_warp(&self) -> bool {
        (0..self.warps.len()).any(|warp| self.blame(warp).is_some())
    }

    /// The less, the likelier that this warp's wait is the cause of the others'. `None` if it waits for nothing.
    pub(super) fn blame(&self, warp: usize) -> Option<u8> {
        match (self.awaited_mbarrier(warp), self.warps[warp].status) {
            (Some((_, mbarrier)), _) => Some(if mbarrier.due_bytes != 0 { 0 } else { 2 }),
            (_, Status::Suspended(Condition::Registers(_))) => Some(1),
            (_, Status::Suspended(_)) => Some(3),
            _ => None,
        }
    }

    pub(super) fn describe_wait(&self, warp: usize, kernel: &DecodedKernel) -> Option<String> {
        if let Some((offset, mbarrier)) = self.awaited_mbarrier(warp) {
            return Some(format!("the mbarrier {}, {}", mbarrier_place(offset, kernel), shortfall(mbarrier)));
        }
        let (Status::Suspended(condition), waits) = (self.warps[warp].status, self.warps[warp].waits) else {
            return None;
        };
        Some(match condition {
            Condition::Registers(count) => {
                let spare = self.blocks[self.warps[warp].block].spare_registers;
                let held = waits.registers;
                format!(
                    "{count} registers a thread: it has {held}, and the block's other warps have given up only {spare} more"
                )
            }
            Condition::Warpgroup { .. } => {
                "the other warps of its warpgroup to commit the same groups of `wgmma`".into()
            }
            _ => {
                let ranks = Vec::from_iter(self.absent_ranks(warp).map(|rank| rank.to_string()));
                format!(
                    "the cluster's barrier, at which not every warp has arrived in the blocks of rank {}",
                    ranks.join(", ")
                )
            }
        })
    }
}

fn mbarrier_place(offset: u32, kernel: &DecodedKernel) -> String {
    let (program, offset) = (kernel.program, u64::from(offset));
    match program.shared_variables.iter().find(|own| (own.address..own.address + own.bytes).contains(&offset)) {
        Some(own) => format!("{} bytes into `{}`", offset - own.address, (program.demangler.short)(&own.name)),
        None => format!("at byte {offset} of shared memory"),
    }
}

fn shortfall(Mbarrier { pending, expected, due_bytes, .. }: Mbarrier) -> String {
    let arrivals = format!("which has had {} of its {expected} arrivals", expected.saturating_sub(pending));
    match due_bytes {
        _ if expected == 0 => "which has not been initialised".into(),
        0 => arrivals,
        1.. => format!("{arrivals} and still expects {due_bytes} bytes: `expect_tx` named more than the copies bring"),
        _ => format!("{arrivals} and {} bytes too many: the copies bring more than `expect_tx` named", -due_bytes),
    }
}
