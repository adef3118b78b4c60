//! The shape of a warp's addresses, and where they would be in a layout that coalesces.

use smallvec::SmallVec;

use crate::exec::Lanes;
use crate::report::views::Shape;

/// No coalescing rule asks for more.
const MAX_ALIGN: u64 = 512;

fn sorted_distinct(addresses: &[u64; 32], lanes: u32) -> SmallVec<[u64; 32]> {
    let mut distinct: SmallVec<_> = Lanes(lanes).iter().map(|lane| addresses[lane]).collect();
    distinct.sort_unstable();
    distinct.dedup();
    distinct
}

/// At least one lane is active.
pub fn shape(addresses: &[u64; 32], lanes: u32, width: u32) -> Shape {
    let first = lanes.trailing_zeros() as usize;
    let offset = |lane: usize| addresses[lane].wrapping_sub(addresses[first]) as i64;
    let Some(second) = Lanes(lanes).iter().nth(1) else { return Shape::OneAddress };
    let stride = offset(second) / (second - first) as i64;
    let Some(turn) = Lanes(lanes).iter().find(|&lane| offset(lane) != stride.wrapping_mul((lane - first) as i64))
    else {
        return match stride {
            0 => Shape::OneAddress,
            _ if stride == width.into() => Shape::Consecutive,
            _ => Shape::Strided(stride),
        };
    };
    let (row, row_stride) = ((turn - first) as i64, offset(turn));
    let in_rows = |place: i64| stride.wrapping_mul(place % row).wrapping_add(row_stride.wrapping_mul(place / row));
    let distinct = sorted_distinct(addresses, lanes);
    if distinct.len() as u32 == lanes.count_ones() && distinct.windows(2).all(|pair| pair[1] - pair[0] == width.into())
    {
        Shape::Permuted
    } else if lanes.count_ones() > 3 && Lanes(lanes).iter().all(|lane| offset(lane) == in_rows((lane - first) as i64)) {
        Shape::Rows { lanes: row as u32, stride, row_stride }
    } else {
        Shape::Scattered
    }
}

/// Two ways to put an access's bytes side by side: each distinct element once, and each lane's in its own place.
///
/// Where runs of bytes lie a stride apart, other requests take the gaps between them. The runs then move as they would
/// if the data were interleaved, so that all those requests still cover the same memory. `origin` is the buffer's start.
pub fn packed(addresses: &[u64; 32], lanes: u32, width: u32, origin: u64) -> [[u64; 32]; 2] {
    let (distinct, width) = (sorted_distinct(addresses, lanes), u64::from(width));
    let (lowest, bytes) = (distinct[0], width * distinct.len() as u64);
    let run = 1 + distinct.windows(2).take_while(|pair| pair[1] - pair[0] == width).count();
    let stride = distinct.get(run).map(|next| next - lowest);
    let start = match stride.filter(|&stride| distinct.iter().zip(&distinct[run..]).all(|(a, b)| b - a == stride)) {
        Some(stride) => {
            let into_gap = lowest.saturating_sub(origin) % stride;
            lowest - into_gap + into_gap / (run as u64 * width) * bytes
        }
        None => lowest,
    };
    let aligned = |bytes: u64| start & !(bytes.next_power_of_two().min(MAX_ALIGN) - 1);
    let rank = |lane: usize| distinct.partition_point(|&other| other < addresses[lane]) as u64;
    [
        std::array::from_fn(|lane| aligned(bytes) + width * rank(lane)),
        std::array::from_fn(|lane| aligned(32 * width) + width * lane as u64),
    ]
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const ORIGIN: u64 = 1 << 20;

    fn at(offset: impl Fn(u64) -> u64) -> [u64; 32] {
        std::array::from_fn(|lane| ORIGIN + offset(lane as u64))
    }

    #[test]
    fn shapes_are_told_apart() {
        let of = |offset: fn(u64) -> u64, lanes| shape(&at(offset), lanes, 4);
        assert_eq!(of(|_| 8, u32::MAX), Shape::OneAddress);
        assert_eq!(of(|lane| 4 + 4 * lane, 0xf0f0), Shape::Consecutive);
        assert_eq!(of(|lane| 4 * (lane ^ 5), u32::MAX), Shape::Permuted);
        assert_eq!(of(|lane| 400 * (31 - lane), 0xaaaa_aaaa), Shape::Strided(-400));
        let rows = Shape::Rows { lanes: 16, stride: 2048, row_stride: 4 };
        assert_eq!(of(|lane| lane % 16 * 2048 + lane / 16 * 4, u32::MAX), rows);
        assert_eq!(of(|lane| 4 * lane * lane, u32::MAX), Shape::Scattered);
    }

    #[test]
    fn interleaving_keeps_the_memory_that_all_requests_cover() {
        let records = (0..100).map(|word| at(|lane| 400 * lane + 4 * word));
        let columns = (0..32).map(|pair| at(|lane| lane % 16 * 256 + 4 * (2 * pair + lane / 16)));
        for requests in [records.collect::<Vec<_>>(), columns.collect()] {
            let moved = requests.iter().map(|addresses| packed(addresses, u32::MAX, 4, ORIGIN)[0]);
            assert!(moved.clone().all(|addresses| addresses.iter().all(|address| address / 128 == addresses[0] / 128)));
            assert_eq!(moved.flatten().collect::<BTreeSet<_>>(), requests.into_iter().flatten().collect());
        }
    }
}
