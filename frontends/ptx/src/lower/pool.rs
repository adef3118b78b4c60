//! The PTX that takes a slot from the pool and gives it back.
//!
//! Each SM has a word with a bit for each of its slots. That only makes the first try likely to succeed: any block may
//! take any slot, so nothing breaks on a card with other SMs or more resident blocks.

use gpusim_ir::diagnostic::{Code, Setting};
use gpusim_ir::{Module, Space};

use super::Sizes;
use super::layout::SlotLayout;
use crate::error::{Error, Result, fail};

/// The words lie a sector apart, so that the SMs' atomics do not wait for one another.
const WORD_STRIDE: u64 = 32;

/// ptxas 13 silently wraps the size of a module's `.global` variables at 4 GB. The rest is for padding and the words.
const MODULE_BYTES: u64 = (1 << 32) - (1 << 20);

pub struct Pool {
    sizes: Sizes,
    slot_bytes: u64,
    align: u32,
    /// The target has `.acquire` and `fence.acq_rel`, which are lighter than `membar`.
    has_orders: bool,
}

impl Sizes {
    fn slots_per_sm(self) -> u32 {
        self.blocks_per_sm.get().min(u32::BITS)
    }

    pub(super) fn slots(self) -> u64 {
        u64::from(self.sms.get()) * u64::from(self.slots_per_sm())
    }
}

impl Pool {
    /// Errors point `at` the first use.
    pub fn new(module: &Module, layout: &SlotLayout, sizes: Sizes, at: usize) -> Result<Self> {
        let target = module.target.as_deref().unwrap_or_default().trim_matches(|c: char| !c.is_ascii_digit());
        let (target, version) = (target.parse().unwrap_or(0), module.version.unwrap_or_default());
        if target < 20 {
            fail!(at, "the slot pool needs `.target sm_20` or later, for its atomics and generic addresses");
        }
        let (slots, slot_bytes) = (sizes.slots(), layout.slot_bytes);
        let others = module.variables.iter().filter(|variable| variable.space == Space::Global);
        let limit = MODULE_BYTES.saturating_sub(others.map(|variable| variable.bytes).sum());
        if slots.saturating_mul(slot_bytes) > limit {
            let message = format!("{slots} slots of {slot_bytes} bytes are over the pool's limit of {limit} bytes");
            return Err(Error::of(
                at,
                Code::SimulatorLimit.error(message).hint(Setting::Block, "a larger {} needs fewer"),
            ));
        }
        Ok(Pool { sizes, slot_bytes, align: layout.align, has_orders: target >= 70 && version >= (6, 0) })
    }

    fn bytes(&self) -> u64 {
        self.sizes.slots() * self.slot_bytes
    }

    pub fn declarations(&self) -> String {
        let Pool { slot_bytes, align, .. } = self;
        let (slots, bytes, words) = (self.sizes.slots(), self.bytes().max(1), self.sizes.sms.get());
        let taken_bytes = u64::from(words) * WORD_STRIDE;
        format!(
            "

// Block memory, lowered by gpusim to {slots} slots of {slot_bytes} bytes.
.global .align {align} .b8 _gpusim_pool[{bytes}];
.global .align {WORD_STRIDE} .b8 _gpusim_taken[{taken_bytes}];
// The block's slot, its running threads, and the slot's word and bit in _gpusim_taken.
.shared .align 4 .u32 _gpusim_block[4];"
        )
    }

    /// The block's first thread looks for a free slot, starting with the one that its place on the chip suggests.
    pub fn take(&self) -> String {
        let (Sizes { sms, warps_per_block, .. }, per_sm) = (self.sizes, self.sizes.slots_per_sm());
        let (all, last) = (u32::MAX >> (u32::BITS - per_sm), per_sm - 1);
        // ptxas makes a full division of one by a constant.
        let reciprocal = (1u32 << 16).div_ceil(warps_per_block.get());
        let (order, fence) = if self.has_orders { (".acquire.gpu", "") } else { ("", "\n\tmembar.gl;") };
        format!(
            "
	{{ // Take a slot.
	.reg .pred %gpusim_p;
	.reg .b32 %gpusim_a, %gpusim_b, %gpusim_word, %gpusim_index, %gpusim_bit;
	.reg .b64 %gpusim_at;
	mov.u32 %gpusim_a, %tid.x;
	mov.u32 %gpusim_b, %tid.y;
	or.b32 %gpusim_a, %gpusim_a, %gpusim_b;
	mov.u32 %gpusim_b, %tid.z;
	or.b32 %gpusim_a, %gpusim_a, %gpusim_b;
	setp.ne.u32 %gpusim_p, %gpusim_a, 0;
	@%gpusim_p bra $gpusim_wait;
	mov.u32 %gpusim_word, %smid;
	mov.u32 %gpusim_index, %warpid;
	mul.lo.u32 %gpusim_index, %gpusim_index, {reciprocal};
	bfe.u32 %gpusim_index, %gpusim_index, 16, 5;
	min.u32 %gpusim_index, %gpusim_index, {last};
$gpusim_try:
	.pragma \"nounroll\";
	setp.lt.u32 %gpusim_p, %gpusim_word, {sms};
	selp.u32 %gpusim_word, %gpusim_word, 0, %gpusim_p;
	mov.u64 %gpusim_at, _gpusim_taken;
	mad.wide.u32 %gpusim_at, %gpusim_word, {WORD_STRIDE}, %gpusim_at;
	shl.b32 %gpusim_bit, 1, %gpusim_index;
	atom{order}.global.or.b32 %gpusim_a, [%gpusim_at], %gpusim_bit;
	and.b32 %gpusim_b, %gpusim_a, %gpusim_bit;
	setp.eq.u32 %gpusim_p, %gpusim_b, 0;
	@%gpusim_p bra $gpusim_found;
	xor.b32 %gpusim_a, %gpusim_a, {all:#x};
	setp.eq.u32 %gpusim_p, %gpusim_a, 0;
	@%gpusim_p add.u32 %gpusim_word, %gpusim_word, 1;
	@!%gpusim_p bfind.u32 %gpusim_index, %gpusim_a;
	bra $gpusim_try;
$gpusim_found:{fence}
	mad.lo.u32 %gpusim_a, %gpusim_word, {per_sm}, %gpusim_index;
	st.shared.u32 [_gpusim_block], %gpusim_a;
	mov.u32 %gpusim_a, %ntid.x;
	mov.u32 %gpusim_b, %ntid.y;
	mul.lo.u32 %gpusim_a, %gpusim_a, %gpusim_b;
	mov.u32 %gpusim_b, %ntid.z;
	mul.lo.u32 %gpusim_a, %gpusim_a, %gpusim_b;
	st.shared.u32 [_gpusim_block+4], %gpusim_a;
	st.shared.u32 [_gpusim_block+8], %gpusim_word;
	st.shared.u32 [_gpusim_block+12], %gpusim_bit;
$gpusim_wait:
	bar.sync 0;
	}}"
        )
    }

    /// Sets `%gpusim_slot`, and the slot's global address in `%gpusim_base`, for a whole function.
    pub fn locate(&self) -> String {
        let slot_bytes = self.slot_bytes;
        format!(
            "
	.reg .b32 %gpusim_slot;
	.reg .b64 %gpusim_base;
	ld.shared.u32 %gpusim_slot, [_gpusim_block];
	mov.u64 %gpusim_base, _gpusim_pool;
	mad.wide.u32 %gpusim_base, %gpusim_slot, {slot_bytes}, %gpusim_base;"
        )
    }

    /// Ends the thread, unless `skip_guard` holds; the block's last thread frees the slot. No thread waits for another, so
    /// that barriers still leave out those that have gone. The fences put every thread's accesses before the next owner's.
    pub fn leave(&self, skip_guard: Option<&str>) -> String {
        let [block_fence, gpu_fence] =
            if self.has_orders { ["fence.acq_rel.cta", "fence.acq_rel.gpu"] } else { ["membar.cta", "membar.gl"] };
        let (skip, label) = match skip_guard {
            Some(guard) => (format!("\n\t{guard} bra $gpusim_stay;"), "\n$gpusim_stay:"),
            None => (String::new(), ""),
        };
        format!(
            "{{ // Leave the slot.
	.reg .pred %gpusim_p;
	.reg .b32 %gpusim_a;
	.reg .b64 %gpusim_at;{skip}
	{block_fence};
	atom.shared.add.u32 %gpusim_a, [_gpusim_block+4], -1;
	setp.ne.u32 %gpusim_p, %gpusim_a, 1;
	@%gpusim_p exit;
	{gpu_fence};
	ld.shared.u32 %gpusim_a, [_gpusim_block+8];
	mov.u64 %gpusim_at, _gpusim_taken;
	mad.wide.u32 %gpusim_at, %gpusim_a, {WORD_STRIDE}, %gpusim_at;
	ld.shared.u32 %gpusim_a, [_gpusim_block+12];
	not.b32 %gpusim_a, %gpusim_a;
	red.global.and.b32 [%gpusim_at], %gpusim_a;
	exit;{label}
	}}"
        )
    }

    /// Sets `%gpusim_p` to whether a generic address points into the pool.
    pub fn contains(&self, address: &str) -> String {
        let bytes = self.bytes();
        format!(
            ".reg .pred %gpusim_p; cvta.global.u64 %gpusim_at, _gpusim_pool; \
             sub.u64 %gpusim_at, {address}, %gpusim_at; setp.lt.u64 %gpusim_p, %gpusim_at, {bytes};"
        )
    }
}
