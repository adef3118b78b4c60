//! `alloca`, `stacksave` and `stackrestore`.
//!
//! A warp's frames lie at the same addresses in every lane, but each lane may ask `alloca` for another size. So frames
//! grow up from the start of a thread's stack, and what `alloca` gives grows down from its end.

use std::ops::Range;

use super::lanes::{WARP_SIZE, each_lane};
use super::state::{Core, StepOutcome};
use super::step::{Issued, Stepped};
use crate::fault::FaultKind;

impl Core {
    pub(super) fn alloca(&mut self, issued: Issued, align: u32) -> Stepped {
        let (sizes, frames_end) = (self.wide_operand(issued, 0), self.frames_end(issued));
        let mut addresses = [0; WARP_SIZE];
        for lane in issued.lanes.iter() {
            let address = self.stack_pointer(issued, lane).checked_sub(sizes[lane]);
            let address =
                address.map(|address| address - address % u64::from(align)).filter(|&address| address >= frames_end);
            let address =
                address.ok_or_else(|| self.stack_overflow(issued, lane, "alloca", sizes[lane], frames_end))?;
            self.set_stack_pointer(issued, lane, address);
            addresses[lane] = address as u32;
        }
        self.note_new_stack(issued, |_, lane| addresses[lane].into()..u64::from(addresses[lane]) + sizes[lane]);
        self.set_results(issued, &[addresses]);
        Ok(StepOutcome::Done)
    }

    pub(super) fn save_stack(&mut self, issued: Issued) -> StepOutcome {
        self.set_results(issued, &[each_lane(|lane| self.stack_pointer(issued, lane) as u32)]);
        StepOutcome::Done
    }

    pub(super) fn restore_stack(&mut self, issued: Issued) -> Stepped {
        let (saved, stack_end) = (self.operand(issued, 0).map(u64::from), issued.context.kernel.program.local_bytes);
        for lane in issued.lanes.iter() {
            if !(self.stack_pointer(issued, lane)..=stack_end).contains(&saved[lane]) {
                let message =
                    format!("`stackrestore` to {:#x}, which is not a place that the stack can return to", saved[lane]);
                return Err(self.fault(issued, lane, FaultKind::BadOperand, message));
            }
            self.set_stack_pointer(issued, lane, saved[lane]);
        }
        Ok(StepOutcome::Done)
    }

    /// The local addresses that `alloca` has given to any lane of the warp.
    #[inline]
    pub(super) fn allocated_range(&self, issued: Issued) -> Range<u64> {
        let end = issued.context.kernel.program.local_bytes;
        end - u64::from(self.warps[issued.warp].local.most_allocated())..end
    }

    fn frames_end(&self, issued: Issued) -> u64 {
        let routine = &issued.context.kernel.program.routines[self.emitted(issued).routine];
        (self.warps[issued.warp].flow.current.frame + routine.frame_bytes).into()
    }

    fn stack_pointer(&self, issued: Issued, lane: usize) -> u64 {
        issued.context.kernel.program.local_bytes - u64::from(self.warps[issued.warp].local.allocated(lane))
    }

    fn set_stack_pointer(&mut self, issued: Issued, lane: usize, address: u64) {
        self.warps[issued.warp].local.set_allocated(lane, (issued.context.kernel.program.local_bytes - address) as u32);
    }
}
