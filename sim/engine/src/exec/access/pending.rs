//! The global stores that an SM has made in this window, which only it can see so far.

use super::line_index::LineIndex;
use crate::exec::lanes::{Lanes, Row, WARP_SIZE};
use crate::exec::storage::Storage;

pub const LINE_BYTES: usize = 128;
const WHOLE_LINE: u128 = u128::MAX;

pub struct Line {
    words: Row,
    written: u128,
    address: u64,
    allocation: u32,
    /// The bytes that are not written have been copied from memory.
    is_filled: bool,
    /// An ordered access to this line is waiting, so later ones must queue behind it.
    pub is_ordered: bool,
}

impl Line {
    #[inline(always)]
    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        let offset = address as usize % LINE_BYTES;
        bytemuck::cast_slice_mut(&mut self.words)[offset..][..bytes.len()].copy_from_slice(bytes);
        self.written |= WHOLE_LINE >> (LINE_BYTES - bytes.len()) << offset;
    }

    /// Replaces those of `bytes` that have been written.
    #[inline]
    pub fn overlay(&self, address: u64, bytes: &mut [u8]) {
        let offset = address as usize % LINE_BYTES;
        let (written, own): (_, &[u8]) = ((self.written >> offset) as u32, bytemuck::cast_slice(&self.words));
        for (at, byte) in bytes.iter_mut().enumerate().filter(|(at, _)| written >> at & 1 != 0) {
            *byte = own[offset + at];
        }
    }

    /// Puts the written bytes on top of `memory`.
    #[inline(always)]
    fn apply(&self, memory: &mut Row) {
        if self.written == WHOLE_LINE {
            *memory = self.words;
            return;
        }
        let (to, from) = (
            bytemuck::cast_mut::<_, [[u8; WARP_SIZE]; 4]>(memory),
            bytemuck::cast_ref::<_, [[u8; WARP_SIZE]; 4]>(&self.words),
        );
        for (sector, (to, from)) in to.iter_mut().zip(from).enumerate() {
            let written = Lanes((self.written >> (32 * sector)) as u32);
            if !written.is_empty() {
                written.blend(to, from);
            }
        }
    }
}

#[derive(Default)]
pub struct PendingStores {
    lines: Vec<Line>,
    places: LineIndex,
    /// A bit for each allocation with a line here, modulo 64: most loads need look no further.
    allocations: u64,
    /// The same for lines that are ordered.
    ordered_allocations: u64,
}

impl PendingStores {
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// The allocation and address of each line that a commit may change, those of ordered accesses too.
    pub fn places(&self) -> impl Iterator<Item = (usize, u64)> {
        self.lines.iter().map(|line| (line.allocation as usize, line.address))
    }

    pub fn has_ordered(&self) -> bool {
        self.ordered_allocations != 0
    }

    #[inline]
    pub fn may_touch(&self, allocation: usize) -> bool {
        self.allocations >> (allocation % 64) & 1 != 0
    }

    #[inline]
    pub fn may_be_ordered(&self, allocation: usize) -> bool {
        self.ordered_allocations >> (allocation % 64) & 1 != 0
    }

    #[inline]
    pub fn line(&self, address: u64) -> Option<&Line> {
        self.places.get(address / LINE_BYTES as u64).map(|place| &self.lines[place])
    }

    /// The line at this address as the SM sees it, given what memory holds there.
    #[inline(always)]
    pub fn view<'a>(&'a mut self, address: u64, memory: &'a Row) -> &'a Row {
        let Some(place) = self.places.get(address / LINE_BYTES as u64) else { return memory };
        let line = &mut self.lines[place];
        if line.written != WHOLE_LINE && !std::mem::replace(&mut line.is_filled, true) {
            let mut filled = *memory;
            line.apply(&mut filled);
            line.words = filled;
        }
        &line.words
    }

    #[inline(always)]
    pub fn line_mut(&mut self, address: u64, allocation: usize) -> &mut Line {
        let (number, count) = (address / LINE_BYTES as u64, self.lines.len());
        let place = self.places.get_or_add(number);
        if place == count {
            self.allocations |= 1 << (allocation % 64);
            let (address, allocation) = (number * LINE_BYTES as u64, allocation as u32);
            self.lines.push(Line {
                words: [0; WARP_SIZE],
                written: 0,
                address,
                allocation,
                is_filled: false,
                is_ordered: false,
            });
        }
        &mut self.lines[place]
    }

    pub fn mark_ordered(&mut self, address: u64, allocation: usize) {
        self.line_mut(address, allocation).is_ordered = true;
        self.ordered_allocations |= 1 << (allocation % 64);
    }

    pub fn commit(&mut self, storage: &mut Storage) {
        if !self.lines.is_empty() {
            apply_all(&self.lines, storage);
            self.clear();
        }
    }

    pub fn clear(&mut self) {
        self.lines.clear();
        self.places.clear();
        (self.allocations, self.ordered_allocations) = (0, 0);
    }
}

gpusim_ir::vectorized! {
    fn apply_all(lines: &[Line], storage: &mut Storage) {
        const LOOKAHEAD: usize = 8;
        for (place, line) in lines.iter().enumerate() {
            if let Some(later) = lines.get(place + LOOKAHEAD)
                && let Some(memory) = storage.line_mut(later.allocation as usize, later.address)
            {
                crate::prefetch(memory);
            }
            storage.edit_line(line.allocation as usize, line.address, #[inline(always)] |memory| line.apply(memory));
        }
    }
}
