//! Overflow of the call stack, in local memory or in block memory.

use super::state::Core;
use super::step::Issued;
use crate::fault::{Fault, FaultKind};
use crate::resources::Stack;
use gpusim_compiler::Routine;
use gpusim_ir::Space;
use gpusim_ir::address_map::WINDOW_BYTES;
use gpusim_ir::diagnostic::{Hint, Setting};

impl Core {
    /// The lane is about to call `callee`, whose frame will start at the local address `frame`.
    pub(super) fn push_frame(
        &mut self,
        issued: Issued,
        lane: usize,
        frame: u32,
        callee: &Routine,
    ) -> Result<(), Box<Fault>> {
        let (kernel, end) = (issued.context.kernel, u64::from(frame + callee.frame_bytes));
        let (name, warp) = (|| (kernel.program.demangler.full)(&callee.name), &self.warps[issued.warp]);
        let allocated = u64::from(warp.local.allocated(lane));
        let message = match &kernel.resources.stack {
            None if end + allocated <= kernel.program.local_bytes => return Ok(()),
            None => return Err(self.stack_overflow(issued, lane, &name(), callee.frame_bytes.into(), frame.into())),
            Some(stack) => {
                let (depth, block) = (warp.flow.frames().count() as u64, &mut self.blocks[warp.block]);
                block.stack_bytes = block.stack_bytes.max(stack.bytes_for(depth, end));
                if block.stack_bytes + block.extern_bytes <= stack.bytes() {
                    return Ok(());
                }
                let shortage = shortage(block.stack_bytes, block.extern_bytes, stack);
                format!("stack overflow in calling `{}` at depth {depth}: {shortage}", name())
            }
        };
        Err(self.fault(issued, lane, FaultKind::StackOverflow, message).with_hint(more_block_memory()))
    }

    /// In local memory, where the lane's frames end at `frames_end`.
    pub(super) fn stack_overflow(
        &self,
        issued: Issued,
        lane: usize,
        who: &str,
        needed: u64,
        frames_end: u64,
    ) -> Box<Fault> {
        let used = frames_end + u64::from(self.warps[issued.warp].local.allocated(lane));
        let limit = issued.context.kernel.program.local_bytes;
        let message =
            format!("stack overflow: `{who}` needs {needed} bytes, and {used} of the thread's {limit} are in use");
        let hint = Hint::new(Setting::Set.with("limits.stack_bytes_per_thread=N"), "`{}` gives more");
        self.fault(issued, lane, FaultKind::StackOverflow, message).with_hint(hint)
    }

    /// A stack that grows down overflows when a function reaches below local address 0.
    pub(super) fn overflow_below_stack(&self, issued: Issued, lane: usize, place: (Space, u64)) -> Option<Box<Fault>> {
        let program = issued.context.kernel.program;
        let below = (place.1 as u32).wrapping_neg();
        let is_overflow = program.assembled.is_some() && program.stack_start.is_some() && place.0 == Space::Local;
        (is_overflow && u64::from(below) < WINDOW_BYTES).then(|| {
            let routine = &program.routines[self.emitted(issued).routine];
            let needed = u64::from(routine.frame_bytes.max(below));
            let used = (program.local_bytes + u64::from(below)).saturating_sub(needed).min(program.local_bytes);
            self.stack_overflow(issued, lane, &(program.demangler.full)(&routine.name), needed, used)
        })
    }

    /// The instruction has just filled in `self.lane_access`.
    pub(super) fn keep_clear_of_stack(&mut self, issued: Issued, stack: &Stack) -> Result<(), Box<Fault>> {
        let start = issued.context.kernel.resources.block_start + stack.range.start;
        let in_area = |lane: usize| Some((u64::from(self.lane_access.offsets[lane]).checked_sub(start)?, lane));
        let lanes = self
            .lane_access
            .shared
            .iter()
            .filter_map(in_area)
            .filter(|&(offset, _)| stack.is_extern && offset < stack.bytes());
        let Some((highest, lane)) = lanes.max() else { return Ok(()) };
        let block = &mut self.blocks[self.warps[issued.warp].block];
        block.extern_bytes = block.extern_bytes.max(highest + u64::from(self.lane_access.width));
        if block.stack_bytes + block.extern_bytes <= stack.bytes() {
            return Ok(());
        }
        let message =
            format!("this access runs into the stack: {}", shortage(block.stack_bytes, block.extern_bytes, stack));
        Err(self.fault(issued, lane, FaultKind::StackOverflow, message).with_hint(more_block_memory()))
    }
}

fn shortage(stack_bytes: u64, extern_bytes: u64, stack: &Stack) -> String {
    let data = if extern_bytes > 0 { format!(" and the kernel's own data {extern_bytes}") } else { String::new() };
    format!("the block's stack takes {stack_bytes} bytes{data}, but there are {} in block memory", stack.bytes())
}

fn more_block_memory() -> Hint {
    Hint::new(
        Setting::BlockMemory.with("BYTES"),
        "`{}` gives more, within the window (proposals.block_memory.window_bytes)",
    )
}
