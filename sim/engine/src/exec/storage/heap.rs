//! The heap of `malloc` and `free`: one allocation, which starts with all that the allocator knows.
//!
//! The records are 64-bit words. After a header, each chunk of 64 granules has a word that says which are in use, and one
//! that says which start a block. Zeros are an empty heap, and the allocation's size tells the rest, so a copy of its
//! bytes at the same address is a copy of the heap. A kernel can overwrite the records, so no value in them is trusted.

use std::ops::Range;

use super::{Journal, Storage};
use crate::exec::access::pending::LINE_BYTES;

const GRANULE_BYTES: u64 = 16;
const CHUNK_GRANULES: u64 = u64::BITS as u64;
const CHUNK_BYTES: u64 = CHUNK_GRANULES * GRANULE_BYTES;
const WORD_BYTES: u64 = 8;
const LINE: u64 = LINE_BYTES as u64;

/// The granule after the last block that was given. A search starts there, so freed memory is given again late.
const CURSOR: u64 = 0;
/// The fewest granules for which there was no room since the last `free`, or 0. It spares a full heap its searches.
const REFUSED: u64 = 1;
const HEADER_WORDS: u64 = 2;

/// A chunk's words.
#[derive(Clone, Copy)]
enum Map {
    InUse,
    Starts,
}

const MAPS: u64 = 2;

fn word_of(map: Map, granule: u64) -> u64 {
    HEADER_WORDS + MAPS * (granule / CHUNK_GRANULES) + map as u64
}

#[derive(Clone, Copy)]
pub enum BadFree {
    OutsideHeap,
    NotInUse,
    InsideBlock,
}

#[derive(Clone, Copy)]
pub struct Heap {
    /// That of its allocation.
    pub address: u64,
    chunks: u64,
}

impl Heap {
    /// The size of the allocation for a heap that has at least this much room.
    pub fn allocation_bytes(room: u64) -> u64 {
        let chunks = room.div_ceil(CHUNK_BYTES);
        records_bytes(chunks).saturating_add(chunks.saturating_mul(CHUNK_BYTES))
    }

    /// The heap in this allocation, if it has the alignment and the size of one.
    pub fn in_allocation(address: u64, bytes: u64) -> Option<Heap> {
        let chunks = bytes.checked_sub(HEADER_WORDS * WORD_BYTES)? / (CHUNK_BYTES + MAPS * WORD_BYTES);
        let heap = Heap { address, chunks };
        (address.is_multiple_of(LINE) && Heap::allocation_bytes(heap.room()) == bytes).then_some(heap)
    }

    /// The bytes that blocks can take.
    pub fn room(self) -> u64 {
        self.chunks * CHUNK_BYTES
    }

    /// The first free block from the cursor on, going round. An alignment must be a power of two.
    pub fn allocate(self, bytes: u64, align: u64, storage: &mut Storage, journal: Option<&mut Journal>) -> Option<u64> {
        let (count, records) = (bytes.div_ceil(GRANULE_BYTES).max(1), self.records(storage));
        let refused = records.word(REFUSED);
        if !align.is_power_of_two() || (refused != 0 && count >= refused) {
            return None;
        }
        let search = |from| self.first_fit(records, from, count, align);
        let found = search(records.word(CURSOR).min(self.granules())).or_else(|| search(0));
        let mut edit = Edit { heap: self, storage, journal };
        let Some(first) = found else {
            if align <= GRANULE_BYTES {
                edit.word(REFUSED, |_| count);
            }
            return None;
        };
        edit.mark(Map::InUse, first..first + count, true);
        edit.mark(Map::Starts, first..first + 1, true);
        edit.word(CURSOR, |_| first + count);
        Some(self.address_of(first))
    }

    pub fn free(self, pointer: u64, storage: &mut Storage, journal: Option<&mut Journal>) -> Result<(), BadFree> {
        let offset = pointer.checked_sub(self.address_of(0)).filter(|&offset| offset < self.room());
        let (first, records) = (offset.ok_or(BadFree::OutsideHeap)? / GRANULE_BYTES, self.records(storage));
        let has = |map| records.word(word_of(map, first)) >> (first % CHUNK_GRANULES) & 1 != 0;
        if !has(Map::InUse) {
            return Err(BadFree::NotInUse);
        } else if !has(Map::Starts) || pointer != self.address_of(first) {
            return Err(BadFree::InsideBlock);
        }
        let end =
            records.first(first + 1..self.granules(), |in_use, starts| !in_use | starts).unwrap_or(self.granules());
        let mut edit = Edit { heap: self, storage, journal };
        edit.mark(Map::InUse, first..end, false);
        edit.mark(Map::Starts, first..first + 1, false);
        edit.word(REFUSED, |_| 0);
        Ok(())
    }

    fn first_fit(self, records: Records, mut from: u64, count: u64, align: u64) -> Option<u64> {
        loop {
            let vacant = records.first(from..self.granules(), |in_use, _| !in_use)?;
            let first = (self.address_of(vacant).next_multiple_of(align) - self.address_of(0)) / GRANULE_BYTES;
            if first + count > self.granules() {
                return None;
            }
            match records.first(first..first + count, |in_use, _| in_use) {
                Some(taken) => from = taken,
                None => return Some(first),
            }
        }
    }

    fn granules(self) -> u64 {
        self.chunks * CHUNK_GRANULES
    }

    fn address_of(self, granule: u64) -> u64 {
        self.address + records_bytes(self.chunks) + granule * GRANULE_BYTES
    }

    fn records(self, storage: &Storage) -> Records<'_> {
        Records(storage.bytes(self.address, records_bytes(self.chunks)).expect(STAYS_ALLOCATED).as_chunks().0)
    }
}

const STAYS_ALLOCATED: &str = "a heap ends when its allocation is freed";

fn records_bytes(chunks: u64) -> u64 {
    ((HEADER_WORDS + MAPS * chunks) * WORD_BYTES).next_multiple_of(LINE)
}

/// For each chunk that has some of the granules: its first granule, and a bit for each of those.
fn masks(Range { start, end }: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    (start - start % CHUNK_GRANULES..end).step_by(CHUNK_GRANULES as usize).map(move |first| {
        (first, u64::MAX << start.saturating_sub(first) & u64::MAX >> (first + CHUNK_GRANULES).saturating_sub(end))
    })
}

#[derive(Clone, Copy)]
struct Records<'a>(&'a [[u8; WORD_BYTES as usize]]);

impl Records<'_> {
    fn word(self, place: u64) -> u64 {
        u64::from_le_bytes(self.0[place as usize])
    }

    /// The first of the granules whose bit `picks` sets, given a chunk's two words.
    fn first(self, granules: Range<u64>, picks: impl Fn(u64, u64) -> u64) -> Option<u64> {
        masks(granules).find_map(|(first, mask)| {
            let picked = mask & picks(self.word(word_of(Map::InUse, first)), self.word(word_of(Map::Starts, first)));
            (picked != 0).then(|| first + u64::from(picked.trailing_zeros()))
        })
    }
}

struct Edit<'s, 'j> {
    heap: Heap,
    storage: &'s mut Storage,
    journal: Option<&'j mut Journal>,
}

impl Edit<'_, '_> {
    fn word(&mut self, place: u64, change: impl FnOnce(u64) -> u64) {
        let address = self.heap.address + place * WORD_BYTES;
        if let Some(journal) = &mut self.journal {
            let allocation = self.storage.place_of(self.heap.address).expect(STAYS_ALLOCATED);
            journal.note(allocation, address - address % LINE, self.storage);
        }
        let bytes = self.storage.bytes_mut(address, WORD_BYTES).expect(STAYS_ALLOCATED);
        let word = &mut bytes.as_chunks_mut().0[0];
        *word = change(u64::from_le_bytes(*word)).to_le_bytes();
    }

    fn mark(&mut self, map: Map, granules: Range<u64>, value: bool) {
        for (first, mask) in masks(granules) {
            self.word(word_of(map, first), |bits| if value { bits | mask } else { bits & !mask });
        }
    }
}
