//! Moves the words of a plain access whose offsets have been checked. `N` is the words a lane; an access narrower than
//! a word reads the whole word that it is in.

use super::AccessAddresses;
use crate::exec::access::payload::insert;
use crate::exec::access::pending::{LINE_BYTES, PendingStores};
use crate::exec::lanes::{Lanes, Row, WARP_SIZE, any_bit, each_lane};
use crate::exec::local::LocalMemory;

const HALF: usize = WARP_SIZE / 2;

/// An allocation's words, from a plain access's base on.
#[derive(Clone, Copy, Default)]
pub struct Words<'a> {
    pub allocation: usize,
    pub words: &'a [u32],
}

/// Each lane's words together, as they lie in memory.
type Interleaved<const N: usize> = [[u32; N]; WARP_SIZE];

#[inline(always)]
fn to_rows<const N: usize>(lanes: &Interleaved<N>) -> [Row; N] {
    let mut rows = [[0; WARP_SIZE]; N];
    for lane in 0..WARP_SIZE {
        for (row, word) in rows.iter_mut().zip(lanes[lane]) {
            row[lane] = word;
        }
    }
    rows
}

#[inline(always)]
fn interleave<const N: usize>(rows: &[Row; N]) -> Interleaved<N> {
    let mut lanes = [[0; N]; WARP_SIZE];
    for (lane, words) in lanes.iter_mut().enumerate() {
        for (word, row) in words.iter_mut().zip(rows) {
            *word = row[lane];
        }
    }
    lanes
}

impl AccessAddresses {
    /// Whether a whole warp's words follow one another.
    #[inline(always)]
    fn is_run(&self) -> bool {
        self.lanes == Lanes::ALL && self.stride == Some(self.width) && self.width >= 4
    }

    /// Blocks that are 16 threads wide make each half of a warp regular by itself.
    #[inline(always)]
    fn halves_step_by(&self, step: u32) -> bool {
        let strays = |lane: usize| {
            self.offsets[lane].wrapping_sub(self.offsets[lane / HALF * HALF]) ^ (step * (lane % HALF) as u32)
        };
        self.offsets[1].wrapping_sub(self.offsets[0]) == step && !any_bit(strays)
    }

    /// A lane's place among values of `N` words.
    #[inline(always)]
    fn place<const N: usize>(&self, lane: usize) -> usize {
        self.offsets[lane] as usize / (4 * N)
    }
}

#[inline(always)]
pub fn read_words<const N: usize>(memory: &[u32], accessed: &AccessAddresses) -> [Row; N] {
    let values = memory.as_chunks::<N>().0;
    let (first, mut rows) = (accessed.place::<N>(0), [[0; WARP_SIZE]; N]);
    if let Some(run) = values[first..].first_chunk().filter(|_| accessed.is_run()) {
        rows = to_rows(run);
    } else if accessed.stride == Some(0) {
        for (row, word) in rows.iter_mut().zip(values[first]) {
            *row = [word; WARP_SIZE];
        }
    } else if accessed.halves_step_by(0) {
        let (low, high) = (values[first], values[accessed.place::<N>(HALF)]);
        for (word, row) in rows.iter_mut().enumerate() {
            *row = bytemuck::cast([[low[word]; HALF], [high[word]; HALF]]);
        }
    } else if accessed.halves_step_by(4 * N as u32) {
        let mut lanes = [[0; N]; WARP_SIZE];
        lanes[..HALF].copy_from_slice(&values[first..][..HALF]);
        lanes[HALF..].copy_from_slice(&values[accessed.place::<N>(HALF)..][..HALF]);
        rows = to_rows(&lanes);
    } else if let Some(last) = values.len().checked_sub(1) {
        // A clamp in place of a bounds check lets the loop become a gather.
        for (word, row) in rows.iter_mut().enumerate() {
            *row = each_lane(|lane| values[accessed.place::<N>(lane).min(last)][word]);
        }
    }
    rows
}

/// Of lanes with one address, the highest wins.
#[inline(always)]
pub fn write_words<const N: usize>(memory: &mut [u32], accessed: &AccessAddresses, rows: &[Row; N]) {
    let values = memory.as_chunks_mut::<N>().0;
    if let Some(run) = values[accessed.place::<N>(0)..].first_chunk_mut().filter(|_| accessed.is_run()) {
        *run = interleave(rows);
    } else if accessed.width < 4 {
        for lane in accessed.lanes.iter() {
            insert(&mut values[accessed.place::<N>(lane)][0], accessed.offsets[lane], accessed.width, rows[0][lane]);
        }
    } else {
        let interleaved = interleave(rows);
        for lane in accessed.lanes.iter() {
            values[accessed.place::<N>(lane)] = interleaved[lane];
        }
    }
}

/// With the SM's pending stores on top.
#[inline(always)]
pub fn read_global<const N: usize>(global: Words, pending: &mut PendingStores, accessed: &AccessAddresses) -> [Row; N] {
    let (lines, mut lanes) = (global.words.as_chunks::<WARP_SIZE>().0, [[0; N]; WARP_SIZE]);
    let address = |line: usize| accessed.base + (line * LINE_BYTES) as u64;
    let line_of = |lane: usize| accessed.offsets[lane] as usize / LINE_BYTES;
    if accessed.is_run() && accessed.offsets[0].is_multiple_of(LINE_BYTES as u32) {
        for (words, line) in lanes.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(line_of(0)..) {
            *words = *pending.view(address(line), &lines[line]);
        }
        return to_rows(&lanes);
    }
    let mut lane = 0;
    while lane < WARP_SIZE {
        let line = line_of(lane);
        let values = pending.view(address(line), &lines[line]).as_chunks::<N>().0;
        while lane < WARP_SIZE && line_of(lane) == line {
            lanes[lane] = values[accessed.place::<N>(lane) % values.len()];
            lane += 1;
        }
    }
    to_rows(&lanes)
}

#[inline(always)]
pub fn write_global<const N: usize>(
    allocation: usize,
    pending: &mut PendingStores,
    accessed: &AccessAddresses,
    rows: &[Row; N],
) {
    let (interleaved, width) = (interleave(rows), accessed.width as usize);
    let address = |lane: usize| accessed.base + u64::from(accessed.offsets[lane]);
    if accessed.lanes == Lanes::ALL && accessed.stride == Some(accessed.width) {
        let (bytes, halves);
        let mut bytes: &[u8] = match width {
            1 => {
                bytes = each_lane(|lane| rows[0][lane] as u8);
                &bytes
            }
            2 => {
                halves = each_lane(|lane| rows[0][lane] as u16);
                bytemuck::cast_slice(&halves)
            }
            _ => bytemuck::cast_slice(interleaved.as_flattened()),
        };
        let mut address = address(0);
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at(bytes.len().min(LINE_BYTES - address as usize % LINE_BYTES));
            let line = pending.line_mut(address, allocation);
            // A copy of known length needs no call.
            match part.first_chunk::<LINE_BYTES>() {
                Some(whole) => line.write(0, whole),
                None => line.write(address, part),
            }
            (address, bytes) = (address + part.len() as u64, rest);
        }
        return;
    }
    let mut lanes = accessed.lanes;
    while !lanes.is_empty() {
        let first = address(lanes.first());
        let line = pending.line_mut(first, allocation);
        while !lanes.is_empty() && (address(lanes.first()) ^ first) < LINE_BYTES as u64 {
            let (lane, bytes) = (lanes.first(), bytemuck::bytes_of(&interleaved[lanes.first()]));
            if width < 4 {
                line.write(address(lane), &bytes[..width])
            } else {
                line.write(address(lane), bytes)
            }
            lanes -= Lanes::only(lane);
        }
    }
}

#[inline(always)]
pub fn read_local<const N: usize>(local: &LocalMemory, accessed: &AccessAddresses) -> [Row; N] {
    let mut rows = [[0; WARP_SIZE]; N];
    for (row, word) in rows.iter_mut().zip(0..) {
        let holding = |lane: usize| local.row(accessed.offsets[lane] / 4 + word);
        *row = if accessed.stride == Some(0) { *holding(0) } else { each_lane(|lane| holding(lane)[lane]) };
    }
    rows
}

#[inline(always)]
pub fn write_local<const N: usize>(local: &mut LocalMemory, accessed: &AccessAddresses, rows: &[Row; N]) {
    for (row, word) in rows.iter().zip(0..) {
        if accessed.stride == Some(0) && accessed.width >= 4 {
            accessed.lanes.copy(local.row_mut(accessed.offsets[0] / 4 + word), row);
            continue;
        }
        for lane in accessed.lanes.iter() {
            let offset = accessed.offsets[lane];
            insert(&mut local.row_mut(offset / 4 + word)[lane], offset, accessed.width, row[lane]);
        }
    }
}
