//! Plain loads and stores: unordered, and with every lane aligned and inside one buffer or space. Nearly all are.
//! Anything else is declined, and takes the general path, which also explains faults.

mod regular;
mod transfer;

use std::ops::Range;
use std::sync::atomic::AtomicUsize;

use self::regular::Halves;
use self::transfer::{Words, read_global, read_local, read_words, write_global, write_local, write_words};
use super::deliver;
use super::payload::insert_element;
use super::pending::{LINE_BYTES, PendingStores};
use crate::exec::kernel::{Decoded, SlotCopy};
use crate::exec::lanes::{Lanes, Row, WARP_SIZE, each_lane};
use crate::exec::registers::{AlignedRow, DecodedOperand};
use crate::exec::state::{Context, Core, Warp};
use crate::exec::step::Issued;
use crate::exec::storage::Storage;
use crate::simd::{Vector, has_avx2};
use gpusim_ir::address_map::{
    GLOBAL_START, HOPPER_SHARED_HIGH_WORD, HOPPER_SHARED_ORIGIN, WINDOW_BYTES, space_of, window_of,
};
use gpusim_ir::machine::Operation;
use gpusim_ir::vectorized;
use gpusim_ir::{Access, Space};

/// The most registers that a plain access moves.
const MAX_VALUES: usize = 4;

/// What a plain access may reach, besides its warp.
pub struct Memories<'a> {
    pub storage: &'a Storage,
    pub constants: &'a [AlignedRow],
    pub shared: &'a mut [u32],
    pub shared_bytes: u64,
    /// As in [`Block`](crate::exec::state::Block).
    pub rank_bits: u32,
    pub pending: &'a mut PendingStores,
    pub has_progressed: &'a mut bool,
}

/// Where a plain access went.
#[repr(C, align(64))]
pub struct AccessAddresses {
    /// From `base`. Idle lanes repeat the first active one.
    pub offsets: Row,
    /// A line's address in global memory, and otherwise 0.
    pub base: u64,
    /// Global, shared or local.
    pub space: Space,
    pub lanes: Lanes,
    /// Bytes per lane.
    pub width: u32,
    pub writes: bool,
    /// The active lanes' offsets step by this much from lane to lane, perhaps wrapping round.
    pub stride: Option<u32>,
    /// All offsets step by this much within each half of the warp, as in a block that is 16 threads wide.
    pub half_stride: Option<u32>,
}

impl Default for AccessAddresses {
    fn default() -> Self {
        AccessAddresses {
            offsets: [0; WARP_SIZE],
            base: 0,
            space: Space::Global,
            lanes: Lanes::NONE,
            width: 0,
            writes: false,
            stride: None,
            half_stride: None,
        }
    }
}

impl AccessAddresses {
    #[inline(always)]
    pub fn is_global(&self) -> bool {
        self.space == Space::Global
    }

    /// Adds `shift` to each lane's `low` word. Returns whether they are all aligned, and end within `bytes`.
    #[inline(always)]
    fn aim<const AVX2: bool>(&mut self, low: &Row, shift: u32, bytes: u64) -> bool {
        let (lanes, width, row) = (self.lanes, self.width, Vector::<AVX2>::of(low));
        let Some(last) = bytes.checked_sub(width.into()) else { return false };
        let (last, misalignment) = (last.min(u32::MAX.into()) as u32, width - 1);
        let offsets;
        if lanes == Lanes::ALL {
            let halves = Halves::of::<AVX2>(low);
            offsets = row + Vector::splat(shift);
            (self.offsets, self.half_stride) = (offsets.row(), halves.map(|halves| halves.stride));
            self.stride = halves.and_then(Halves::whole_stride);
        } else {
            let (first, start) = (lanes.first(), low[lanes.first()]);
            let stride = if lanes.0 >> first & 2 != 0 { low[(first + 1) % WARP_SIZE].wrapping_sub(start) } else { 0 };
            let origin = Vector::splat(start.wrapping_sub(stride.wrapping_mul(first as u32)));
            let strided = origin + Vector::splat(stride) * Vector::of(&each_lane(|lane| lane as u32));
            self.stride = ((row ^ strided) & Vector::mask(lanes)).is_zero().then_some(stride);
            offsets = row.over(Vector::splat(start), lanes) + Vector::splat(shift);
            (self.offsets, self.half_stride) = (offsets.row(), self.stride.filter(|&stride| stride == 0));
        }
        let last = Vector::splat(last);
        (offsets.max(last) ^ last | offsets & Vector::splat(misalignment)).is_zero()
    }
}

type Body = fn(&PlainAccess, &mut Warp, &mut Memories, Lanes, &mut AccessAddresses) -> bool;

pub struct PlainAccess {
    body: Body,
    /// What `body` calls for any access that it has no quicker way for.
    general: Body,
    /// `None` for spill code.
    access: Option<Access>,
    offset: i64,
    address: [DecodedOperand; 2],
    values: [DecodedOperand; MAX_VALUES],
    value_count: u8,
    /// Each of its words has a register of its own.
    is_whole_words: bool,
    width: u32,
    /// In the running function's frame: a spill's slot, or where the variables end.
    frame_offset: u32,
    /// The allocation that it reached last.
    allocation: AtomicUsize,
}

#[derive(Clone, Copy)]
enum Form {
    Spill,
    Reload,
    /// With the words that each lane moves.
    Load(u32),
    Store(u32),
}

impl PlainAccess {
    pub fn new(decoded: &Decoded, array_bytes: u32) -> Option<Self> {
        let (results, operands) = (&decoded.results[..], &decoded.operands[..]);
        let (form, access, values, frame_offset) = match (decoded.slot, decoded.op) {
            (Some(SlotCopy::Spill(word)), _) => (Form::Spill, None, operands, 4 * word),
            (Some(SlotCopy::Reload(word)), _) => (Form::Reload, None, results, 4 * word),
            (_, Operation::Load(access)) => {
                (Form::Load(access.bytes().div_ceil(4)), Some(access), results, array_bytes)
            }
            (_, Operation::Store(access)) => {
                (Form::Store(access.bytes().div_ceil(4)), Some(access), &operands[2..], array_bytes)
            }
            _ => return None,
        };
        let width = access.map_or(4, |access| access.bytes());
        let is_plain = |access: Access| match access.space {
            Space::Global | Space::Shared | Space::Local => true,
            // A larger offset could carry a lane from the top of its 4 GB into a window.
            Space::Generic => access.offset.unsigned_abs() < WINDOW_BYTES,
            Space::Const | Space::Param | Space::Block => false,
        };
        let is_whole_words = 4 * values.len() as u32 == width && access.is_none_or(|access| access.ty.bytes() >= 4);
        let (general, space) = (body_for(form)?, access.filter(|_| is_whole_words).map(|access| access.space));
        (access.is_none_or(is_plain) && values.len() <= MAX_VALUES).then_some(PlainAccess {
            body: space.and_then(|space| regular::body_for(form, space)).unwrap_or(general),
            general,
            offset: access.map_or(0, |access| access.offset),
            access,
            address: std::array::from_fn(|word| operands.get(word).copied().unwrap_or_default()),
            values: std::array::from_fn(|word| values.get(word).copied().unwrap_or_default()),
            value_count: values.len() as u8,
            is_whole_words,
            width,
            frame_offset,
            allocation: AtomicUsize::new(0),
        })
    }

    /// Fills in `accessed`, or returns false having changed nothing else.
    #[inline(always)]
    pub fn run(&self, warp: &mut Warp, memories: &mut Memories, lanes: Lanes, accessed: &mut AccessAddresses) -> bool {
        (self.body)(self, warp, memories, lanes, accessed)
    }

    /// What `run` would fill in, if it would take the access. Nothing is moved.
    fn preview(&self, warp: &Warp, memories: &Memories, lanes: Lanes, writes: bool) -> Option<AccessAddresses> {
        let Some(access) = self.access else { return Some(self.reach_of_slot(warp, lanes, writes)) };
        let mut accessed = AccessAddresses { lanes, width: self.width, writes, ..AccessAddresses::default() };
        self.locate::<false>(access, warp, memories, &mut accessed).map(|_| accessed)
    }

    #[inline(always)]
    fn reach_of_slot(&self, warp: &Warp, lanes: Lanes, writes: bool) -> AccessAddresses {
        let offsets = [warp.flow.current.frame + self.frame_offset; WARP_SIZE];
        let (stride, half_stride) = (Some(0), Some(0));
        AccessAddresses { offsets, base: 0, space: Space::Local, lanes, width: 4, writes, stride, half_stride }
    }

    #[inline(always)]
    fn copy_slot(
        &self,
        warp: &mut Warp,
        memories: &Memories,
        lanes: Lanes,
        accessed: &mut AccessAddresses,
        writes: bool,
    ) -> Option<()> {
        let offset = warp.flow.current.frame + self.frame_offset;
        if writes {
            lanes.copy(warp.local.row_mut(offset / 4), warp.registers.row(memories.constants, self.values[0]));
        } else {
            warp.registers.set_row(self.values[0], lanes, warp.local.row(offset / 4));
        }
        *accessed = self.reach_of_slot(warp, lanes, writes);
        Some(())
    }

    /// Fills in `accessed`, and gives the global memory that its offsets are in.
    #[inline(always)]
    fn locate<'a, const AVX2: bool>(
        &self,
        access: Access,
        warp: &Warp,
        memories: &Memories<'a>,
        accessed: &mut AccessAddresses,
    ) -> Option<Words<'a>> {
        let (lanes, low) = (accessed.lanes, warp.registers.row(memories.constants, self.address[0]));
        let (mut space, mut shift, mut words) = (access.space, access.offset as u32, Words::default());
        let mut bytes = 0;
        if matches!(space, Space::Global | Space::Generic) {
            let high = warp.registers.row(memories.constants, self.address[1]);
            let (first_high, first_low) = (high[lanes.first()], low[lanes.first()]);
            let differences = Vector::<AVX2>::of(high) ^ Vector::splat(first_high);
            if !differences.is_zero() && !(differences & Vector::mask(lanes)).is_zero() {
                return None;
            }
            // What a low word of 0 would address.
            let origin = (u64::from(first_high) << 32).wrapping_add_signed(access.offset);
            let first = origin.wrapping_add(first_low.into());
            if first_high == HOPPER_SHARED_HIGH_WORD && space == Space::Generic {
                (space, shift) = (Space::Shared, shift.wrapping_sub(HOPPER_SHARED_ORIGIN));
            } else if first >= GLOBAL_START {
                let (allocation, found) = memories.storage.find_and_note(&self.allocation, first)?;
                let &Range { start, end } = found.direct();
                // Only the part that the low word can reach, so that no other address wraps round into it.
                let base = (start as i64).max(origin as i64).cast_unsigned().next_multiple_of(LINE_BYTES as u64);
                bytes = end.min(origin.wrapping_add(1 << 32)).checked_sub(base)?;
                words = Words { allocation, words: found.words_from(base) };
                (space, shift, accessed.base) = (Space::Global, origin.wrapping_sub(base) as u32, base);
                if memories.pending.may_be_ordered(allocation) {
                    return None;
                }
            } else if space == Space::Generic && first_high == 0 && space_of(first) != Space::Global {
                space = space_of(first);
                shift = shift.wrapping_sub(window_of(space) as u32);
            } else {
                return None;
            }
        }
        match space {
            Space::Global => {}
            Space::Shared => {
                (accessed.base, bytes, shift) = (0, memories.shared_bytes, shift.wrapping_sub(memories.rank_bits))
            }
            Space::Local => (accessed.base, bytes) = (0, (warp.flow.current.frame + self.frame_offset).into()),
            _ => return None,
        }
        accessed.space = space;
        accessed.aim::<AVX2>(low, shift, bytes).then_some(words)
    }

    #[inline(always)]
    fn load<const AVX2: bool, const WORDS: usize>(
        &self,
        warp: &mut Warp,
        memories: &mut Memories,
        lanes: Lanes,
        accessed: &mut AccessAddresses,
    ) -> Option<()> {
        let access = self.access?;
        (accessed.lanes, accessed.width, accessed.writes) =
            (lanes, if WORDS == 1 { self.width } else { 4 * WORDS as u32 }, false);
        let global = self.locate::<AVX2>(access, warp, memories, accessed)?;
        let rows: [Vector<AVX2>; WORDS] = match accessed.space {
            Space::Global if warp.sees_pending && memories.pending.may_touch(global.allocation) => {
                read_global(global, memories.pending, accessed)
            }
            Space::Local => read_local(&warp.local, accessed),
            space => read_words(if space == Space::Global { global.words } else { memories.shared }, accessed),
        };
        if self.is_whole_words {
            for (&place, row) in self.values.iter().zip(rows) {
                row.store(warp.registers.row_mut(place), lanes);
            }
        } else {
            let mut rows: [Row; WORDS] = std::array::from_fn(|word| rows[word].row());
            if WORDS == 1 && accessed.width < 4 {
                rows[0] = each_lane(|lane| rows[0][lane] >> (accessed.offsets[lane] % 4 * 8));
            }
            deliver(&mut warp.registers, &self.values[..self.value_count.into()], lanes, access, &rows);
        }
        Some(())
    }

    #[inline(always)]
    fn store<const AVX2: bool, const WORDS: usize>(
        &self,
        warp: &mut Warp,
        memories: &mut Memories,
        lanes: Lanes,
        accessed: &mut AccessAddresses,
    ) -> Option<()> {
        let access = self.access?;
        (accessed.lanes, accessed.width, accessed.writes) =
            (lanes, if WORDS == 1 { self.width } else { 4 * WORDS as u32 }, true);
        let global = self.locate::<AVX2>(access, warp, memories, accessed)?;
        let value = |word: usize| warp.registers.row(memories.constants, self.values[word]);
        let mut rows = [[0; WARP_SIZE]; WORDS];
        for (word, row) in rows.iter_mut().enumerate() {
            *row = *value(word);
        }
        if !self.is_whole_words {
            for element in 1..self.value_count.into() {
                insert_element(&mut rows, access, element, value(element));
            }
        }
        match accessed.space {
            Space::Global => write_global(global.allocation, memories.pending, accessed, &rows),
            Space::Local => write_local(&mut warp.local, accessed, &rows),
            _ => write_words(memories.shared, accessed, &rows),
        }
        warp.sees_pending |= accessed.space == Space::Global;
        *memories.has_progressed |= accessed.space != Space::Local;
        Some(())
    }
}

impl Core {
    /// Where an access of a checked run is about to go, if it would be plain in any other run.
    #[cold]
    pub(in crate::exec) fn preview(&mut self, issued: Issued, op: &PlainAccess) -> Option<AccessAddresses> {
        let (Context { kernel, storage }, warp) = (issued.context, &self.warps[issued.warp]);
        let memories = Memories {
            storage,
            constants: &kernel.constants,
            rank_bits: self.blocks[warp.block].rank_bits,
            shared: &mut self.blocks[warp.block].shared,
            shared_bytes: kernel.resources.shared_bytes,
            pending: &mut self.pending,
            has_progressed: &mut self.has_progressed,
        };
        let Decoded { op: operation, slot, .. } = issued.decoded;
        let writes = matches!(operation, Operation::Store(_)) || matches!(slot, Some(SlotCopy::Spill(_)));
        op.preview(warp, &memories, issued.lanes, writes)
    }
}

/// A function compiled for the instruction set of the one that it is written in.
macro_rules! body {
    ($method:ident $(::<$words:literal>)? ($($more:expr),*)) => {{
        #[multiversion::inherit_target]
        fn $method(op: &PlainAccess, warp: &mut Warp, memories: &mut Memories, lanes: Lanes, accessed: &mut AccessAddresses) -> bool {
            op.$method$(::<{ has_avx2!() }, $words>)?(warp, memories, lanes, accessed $(, $more)*).is_some()
        }
        $method as Body
    }};
}

vectorized! {
    fn body_for(form: Form) -> Option<Body> {
        Some(match form {
            Form::Spill => body!(copy_slot(true)),
            Form::Reload => body!(copy_slot(false)),
            Form::Load(1) => body!(load::<1>()),
            Form::Load(2) => body!(load::<2>()),
            Form::Load(4) => body!(load::<4>()),
            Form::Store(1) => body!(store::<1>()),
            Form::Store(2) => body!(store::<2>()),
            Form::Store(4) => body!(store::<4>()),
            Form::Load(_) | Form::Store(_) => return None,
        })
    }
}
