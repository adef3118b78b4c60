//! The commonest accesses: by a whole warp, in whole words, with each half of the warp at one address or at consecutive
//! ones. They do what the general way does, and leave to it whatever is not so.

use super::transfer::{prefetch_ahead, to_rows, write_halves, write_run};
use super::{AccessAddresses, Body, Form, Memories, PlainAccess};
use crate::exec::access::pending::LINE_BYTES;
use crate::exec::lanes::{Lanes, Row, WARP_SIZE, each_lane};
use crate::exec::state::Warp;
use crate::simd::{HALF_WARP, Vector, has_avx2};
use gpusim_ir::address_map::GLOBAL_START;
use gpusim_ir::{Space, vectorized};

/// Words that step by one stride within each half of a warp.
#[derive(Clone, Copy)]
pub struct Halves {
    starts: [u32; 2],
    pub stride: u32,
}

impl Halves {
    #[inline(always)]
    pub fn of<const AVX2: bool>(row: &Row) -> Option<Self> {
        let (starts, stride) = ([row[0], row[HALF_WARP]], row[1].wrapping_sub(row[0]));
        let steps = Vector::<AVX2>::splat(stride) * Vector::of(&each_lane(|lane| (lane % HALF_WARP) as u32));
        let strays = Vector::of(row) ^ (Vector::halves(starts[0], starts[1]) + steps);
        strays.is_zero().then_some(Halves { starts, stride })
    }

    /// The stride, if it goes on from one half to the other.
    #[inline(always)]
    pub fn whole_stride(self) -> Option<u32> {
        let [first, second] = self.starts;
        (second.wrapping_sub(first) == self.stride.wrapping_mul(HALF_WARP as u32)).then_some(self.stride)
    }
}

/// Where such an access goes.
struct Reach<'a> {
    /// Of its offsets.
    halves: Halves,
    /// In global memory: its allocation, and the words from its base on.
    allocation: usize,
    words: &'a [u32],
}

impl PlainAccess {
    /// Fills in `accessed`, for `N` words a lane in global or in shared memory.
    #[inline(always)]
    fn reach<'a, const AVX2: bool, const N: usize, const IS_GLOBAL: bool>(
        &self,
        warp: &Warp,
        memories: &Memories<'a>,
        writes: bool,
        accessed: &mut AccessAddresses,
    ) -> Option<Reach<'a>> {
        let (low, width) = (warp.registers.row(memories.constants, self.address[0]), 4 * N as u32);
        let halves =
            Halves::of::<AVX2>(low).filter(|halves| halves.stride == width || halves.stride == 0 && !writes)?;
        let (mut shift, mut bytes) = ((self.offset as u32).wrapping_sub(memories.rank_bits), memories.shared_bytes);
        let (mut allocation, mut base, mut words) = (0, 0, &[][..]);
        if IS_GLOBAL {
            let high = warp.registers.row(memories.constants, self.address[1]);
            let origin = (u64::from(high[0]) << 32).wrapping_add_signed(self.offset);
            let found;
            (allocation, found) = memories.storage.found_last(&self.allocation)?;
            // An allocation that the low word does not reach all of takes the general way.
            (base, shift) = (found.direct().start, origin.wrapping_sub(found.direct().start) as u32);
            bytes = found.direct().end.checked_sub(base)?;
            let is_within_reach = base >= GLOBAL_START && base.wrapping_sub(origin).checked_add(bytes)? <= 1 << 32;
            let is_one_word = (Vector::<AVX2>::of(high) ^ Vector::splat(high[0])).is_zero();
            if !is_within_reach || !is_one_word || memories.pending.may_be_ordered(allocation) {
                return None;
            }
            debug_assert!(base.is_multiple_of(LINE_BYTES as u64));
            words = found.words_from(base);
        }
        let starts @ [first, second] = [halves.starts[0].wrapping_add(shift), halves.starts[1].wrapping_add(shift)];
        let end = u64::from(first.max(second)) + u64::from(halves.stride * (HALF_WARP as u32 - 1) + width);
        if end > bytes || (first | second) % width != 0 {
            return None;
        }
        *accessed = AccessAddresses {
            offsets: (Vector::<AVX2>::of(low) + Vector::splat(shift)).row(),
            base,
            space: if IS_GLOBAL { Space::Global } else { Space::Shared },
            lanes: Lanes::ALL,
            width,
            writes,
            stride: halves.whole_stride(),
            half_stride: Some(halves.stride),
        };
        Some(Reach { halves: Halves { starts, ..halves }, allocation, words })
    }

    #[inline(always)]
    fn load_regular<const AVX2: bool, const N: usize, const IS_GLOBAL: bool>(
        &self,
        warp: &mut Warp,
        memories: &Memories,
        accessed: &mut AccessAddresses,
    ) -> Option<()> {
        let Reach { halves, allocation, words } = self.reach::<AVX2, N, IS_GLOBAL>(warp, memories, false, accessed)?;
        if IS_GLOBAL && warp.sees_pending && memories.pending.may_touch(allocation) {
            return None;
        }
        let values = if IS_GLOBAL { words } else { &*memories.shared }.as_chunks::<N>().0;
        let (first, second) = (halves.starts[0] as usize / (4 * N), halves.starts[1] as usize / (4 * N));
        if halves.stride == 0 {
            let (low, high) = (values.get(first)?, values.get(second)?);
            for word in 0..N {
                *warp.registers.row_mut(self.values[word]) = Vector::<AVX2>::halves(low[word], high[word]).row();
            }
        } else {
            if IS_GLOBAL {
                prefetch_ahead(values, first);
            }
            let rows = to_rows::<AVX2, N>([values.get(first..)?.first_chunk()?, values.get(second..)?.first_chunk()?]);
            for (&place, row) in self.values.iter().zip(rows) {
                *warp.registers.row_mut(place) = row.row();
            }
        }
        Some(())
    }

    #[inline(always)]
    fn store_regular<const AVX2: bool, const N: usize, const IS_GLOBAL: bool>(
        &self,
        warp: &mut Warp,
        memories: &mut Memories,
        accessed: &mut AccessAddresses,
    ) -> Option<()> {
        let Reach { halves, allocation, .. } = self.reach::<AVX2, N, IS_GLOBAL>(warp, memories, true, accessed)?;
        let mut lanes = [[0; N]; WARP_SIZE];
        for word in 0..N {
            let row = warp.registers.row(memories.constants, self.values[word]);
            lanes.iter_mut().zip(row).for_each(|(words, &value)| words[word] = value);
        }
        if IS_GLOBAL {
            let (bytes, base) = (bytemuck::cast_slice(lanes.as_flattened()), accessed.base);
            let parts = if accessed.stride.is_some() { 1 } else { 2 };
            for (part, start) in bytes.chunks_exact(bytes.len() / parts).zip(halves.starts) {
                write_run(allocation, memories.pending, base + u64::from(start), part);
            }
            warp.sees_pending = true;
        } else {
            write_halves(memories.shared.as_chunks_mut().0, halves.starts, &lanes);
        }
        *memories.has_progressed = true;
        Some(())
    }
}

/// A function compiled for the instruction set of the one that it is written in.
macro_rules! body {
    ($method:ident, $words:literal, $is_global:literal) => {{
        #[multiversion::inherit_target]
        fn $method(
            op: &PlainAccess,
            warp: &mut Warp,
            memories: &mut Memories,
            lanes: Lanes,
            accessed: &mut AccessAddresses,
        ) -> bool {
            lanes == Lanes::ALL && op.$method::<{ has_avx2!() }, $words, $is_global>(warp, memories, accessed).is_some()
                || (op.general)(op, warp, memories, lanes, accessed)
        }
        $method as Body
    }};
}

vectorized! {
    pub(super) fn body_for(form: Form, space: Space) -> Option<Body> {
        Some(match (form, space) {
            (Form::Load(1), Space::Global) => body!(load_regular, 1, true),
            (Form::Load(2), Space::Global) => body!(load_regular, 2, true),
            (Form::Load(4), Space::Global) => body!(load_regular, 4, true),
            (Form::Load(1), Space::Shared) => body!(load_regular, 1, false),
            (Form::Load(2), Space::Shared) => body!(load_regular, 2, false),
            (Form::Load(4), Space::Shared) => body!(load_regular, 4, false),
            (Form::Store(1), Space::Global) => body!(store_regular, 1, true),
            (Form::Store(1), Space::Shared) => body!(store_regular, 1, false),
            _ => return None,
        })
    }
}
