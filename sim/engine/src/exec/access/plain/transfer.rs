//! Moves the words of a plain access whose offsets have been checked. `N` is the words a lane; an access narrower than
//! a word reads the whole word that it is in.

use super::AccessAddresses;
use crate::exec::access::payload::insert;
use crate::exec::access::pending::{LINE_BYTES, PendingStores};
use crate::exec::lanes::{Lanes, Row, WARP_SIZE, each_lane};
use crate::exec::local::LocalMemory;
use crate::simd::{HALF_WARP, Vector};

/// A warp that reads consecutive words has the host fetch those of the warp that comes this many after it.
const PREFETCHED_WARPS: usize = 4;

/// An allocation's words, from a plain access's base on.
#[derive(Clone, Copy, Default)]
pub struct Words<'a> {
    pub allocation: usize,
    pub words: &'a [u32],
}

/// Each lane's words together, as they lie in memory.
type Interleaved<const N: usize> = [[u32; N]; WARP_SIZE];

#[inline(always)]
pub fn to_rows<const AVX2: bool, const N: usize>([low, high]: [&[[u32; N]; HALF_WARP]; 2]) -> [Vector<AVX2>; N] {
    if N == 1 {
        let mut row = [0; WARP_SIZE];
        row[..HALF_WARP].copy_from_slice(low.as_flattened());
        row[HALF_WARP..].copy_from_slice(high.as_flattened());
        return [Vector::of(&row); N];
    }
    Vector::transposed(
        #[inline(always)]
        |lane| if lane < HALF_WARP { low[lane] } else { high[lane % HALF_WARP] },
    )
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

    /// A lane's place among values of `N` words.
    #[inline(always)]
    fn place<const N: usize>(&self, lane: usize) -> usize {
        self.offsets[lane] as usize / (4 * N)
    }
}

#[inline(always)]
pub fn prefetch_ahead<const N: usize>(values: &[[u32; N]], first: usize) {
    if let Some(later) = values.get(first + PREFETCHED_WARPS * WARP_SIZE..).and_then(<[_]>::first_chunk::<WARP_SIZE>) {
        crate::prefetch(later);
    }
}

/// Each half of a warp's values to consecutive places, from its offset on.
#[inline(always)]
pub fn write_halves<const N: usize>(values: &mut [[u32; N]], offsets: [u32; 2], lanes: &Interleaved<N>) {
    for (half, offset) in lanes.as_chunks::<HALF_WARP>().0.iter().zip(offsets) {
        values[offset as usize / (4 * N)..][..HALF_WARP].copy_from_slice(half);
    }
}

/// Consecutive bytes of global memory.
#[inline(always)]
pub fn write_run(allocation: usize, pending: &mut PendingStores, mut address: u64, mut bytes: &[u8]) {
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
}

#[inline(always)]
pub fn read_words<const AVX2: bool, const N: usize>(memory: &[u32], accessed: &AccessAddresses) -> [Vector<AVX2>; N] {
    let values = memory.as_chunks::<N>().0;
    let (first, middle) = (accessed.place::<N>(0), accessed.place::<N>(HALF_WARP));
    let half = |first: usize| values[first..].first_chunk().expect("the offsets have been checked");
    let mut rows = [Vector::splat(0); N];
    if accessed.half_stride == Some(0) {
        for (word, row) in rows.iter_mut().enumerate() {
            *row = Vector::halves(values[first][word], values[middle][word]);
        }
    } else if accessed.half_stride == Some(4 * N as u32) {
        prefetch_ahead(values, first);
        rows = to_rows([half(first), half(middle)]);
    } else if let Some(last) = values.len().checked_sub(1) {
        // The host loads each offset more quickly than it takes one out of a vector, which the compiler would do.
        let accessed = std::hint::black_box(accessed);
        // A clamp takes less than a bounds check.
        rows = Vector::transposed(
            #[inline(always)]
            |lane| values[accessed.place::<N>(lane).min(last)],
        );
    }
    rows
}

/// Of lanes with one address, the highest wins.
#[inline(always)]
pub fn write_words<const N: usize>(memory: &mut [u32], accessed: &AccessAddresses, rows: &[Row; N]) {
    let values = memory.as_chunks_mut::<N>().0;
    if accessed.half_stride == Some(4 * N as u32) && accessed.width >= 4 {
        write_halves(values, [accessed.offsets[0], accessed.offsets[HALF_WARP]], &interleave(rows));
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
pub fn read_global<const AVX2: bool, const N: usize>(
    global: Words,
    pending: &mut PendingStores,
    accessed: &AccessAddresses,
) -> [Vector<AVX2>; N] {
    let (lines, mut lanes) = (global.words.as_chunks::<WARP_SIZE>().0, [[0; N]; WARP_SIZE]);
    let address = |line: usize| accessed.base + (line * LINE_BYTES) as u64;
    let line_of = |lane: usize| accessed.offsets[lane] as usize / LINE_BYTES;
    if accessed.is_run() && accessed.offsets[0].is_multiple_of(LINE_BYTES as u32) {
        for (words, line) in lanes.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(line_of(0)..) {
            *words = *pending.view(address(line), &lines[line]);
        }
    } else {
        let mut lane = 0;
        while lane < WARP_SIZE {
            let line = line_of(lane);
            let values = pending.view(address(line), &lines[line]).as_chunks::<N>().0;
            while lane < WARP_SIZE && line_of(lane) == line {
                lanes[lane] = values[accessed.place::<N>(lane) % values.len()];
                lane += 1;
            }
        }
    }
    let halves = lanes.as_chunks().0;
    to_rows([&halves[0], &halves[1]])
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
        let bytes: &[u8] = match width {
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
        return write_run(allocation, pending, address(0), bytes);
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
pub fn read_local<const AVX2: bool, const N: usize>(
    local: &LocalMemory,
    accessed: &AccessAddresses,
) -> [Vector<AVX2>; N] {
    let mut rows = [Vector::splat(0); N];
    for (row, word) in rows.iter_mut().zip(0..) {
        let holding = |lane: usize| local.row(accessed.offsets[lane] / 4 + word);
        *row = match accessed.stride {
            Some(0) => Vector::of(holding(0)),
            _ => Vector::of(&each_lane(|lane| holding(lane)[lane])),
        };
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
