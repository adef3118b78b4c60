//! The call stack in block memory.
//!
//! Each warp has a stack of its own, and a block's stacks are interleaved a row at a time, down from one top. A frame is
//! a header, and then a row for each word. So a header that is not padded to a row puts later frames astride rows.

use std::ops::Range;

use super::ROW_BYTES;
use gpusim_arch::config::Config;
use gpusim_compiler::{AreaSize, MIN_FRAME_BYTES, Program};
use gpusim_ir::Space;

#[derive(Clone, Debug)]
pub struct Stack {
    /// In block memory.
    pub range: Range<u64>,
    /// It is the extern area, whose data it may run into.
    pub is_extern: bool,
    /// The local address of the first frame that is in it.
    pub local_start: u32,
    header_bytes: u64,
    warps: u64,
}

impl Stack {
    /// With no extern area it gets room of its own, for the frames that the config allows a thread.
    pub(super) fn new(
        config: &Config,
        program: &Program,
        areas: &[Range<u64>],
        warps: u64,
        [shared_bytes, block_bytes]: [u64; 2],
    ) -> Option<Self> {
        let header_bytes = config.block_stack().filter(|_| program.routines.len() > 1)?.padded_header_bytes().into();
        let mut stack =
            Stack { range: 0..0, is_extern: false, local_start: program.routines[0].frame_bytes, header_bytes, warps };
        let is_extern =
            |&index: &usize| (program.areas[index].size, program.areas[index].space) == (AreaSize::Block, Space::Block);
        if let Some(area) = (0..areas.len()).find(is_extern).map(|index| &areas[index]).filter(|area| !area.is_empty())
        {
            (stack.range, stack.is_extern) = (area.start..area.end - area.end % ROW_BYTES, true);
        } else {
            let frames = (program.local_bytes - u64::from(stack.local_start)) / u64::from(MIN_FRAME_BYTES) + 1;
            let cached = if config.block_cache().is_some() { shared_bytes } else { 0 };
            let window = u64::from(config.proposals.block_memory.as_ref()?.window_bytes).saturating_sub(cached);
            let start = block_bytes.next_multiple_of(ROW_BYTES);
            stack.range = start
                ..(start + stack.bytes_for(frames, program.local_bytes)).min(window - window % ROW_BYTES).max(start);
        }
        Some(stack)
    }

    /// Of the whole block, if a warp has this many frames and they end at this local address.
    pub fn bytes_for(&self, frames: u64, local_end: u64) -> u64 {
        (frames * self.header_bytes + 32 * (local_end - u64::from(self.local_start))).next_multiple_of(ROW_BYTES)
            * self.warps
    }

    pub fn bytes(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// No frame that fits reaches beyond this local address.
    pub fn local_end(&self) -> u64 {
        u64::from(self.local_start) + self.bytes() / (32 * self.warps)
    }

    /// Where a lane's local address is in block memory. `frames` counts those up to the one that holds it.
    pub fn address(&self, rank: usize, frames: u64, local: u32, lane: usize) -> u64 {
        let local = u64::from(local - self.local_start);
        let byte = frames * self.header_bytes + local / 4 * ROW_BYTES + 4 * lane as u64 + local % 4;
        self.range.end.saturating_sub(((byte / ROW_BYTES + 1) * self.warps - rank as u64) * ROW_BYTES)
            + byte % ROW_BYTES
    }
}
