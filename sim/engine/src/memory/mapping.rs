//! Which partition or slice holds a line.

use std::sync::Arc;

use strength_reduce::StrengthReducedU64;

use super::LINE_BYTES;
use gpusim_arch::config::{AddressMapping, Config, Dram};

/// With more, a shard's part of the bridge between L2's halves would be too narrow for the requests to one line.
pub const MAX_SHARDS: usize = 8;

pub const fn scramble(value: u64) -> u64 {
    let mixed = value.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32
}

#[derive(Clone, Copy)]
struct Interleave {
    mapping: AddressMapping,
    count: StrengthReducedU64,
    /// The logarithm of the lines in a piece.
    piece_shift: u32,
}

impl Interleave {
    fn new(dram: &Dram, count: u32) -> Self {
        Interleave {
            mapping: dram.mapping,
            count: StrengthReducedU64::new(count.into()),
            piece_shift: (u64::from(dram.interleave_bytes) / LINE_BYTES).ilog2(),
        }
    }

    /// Hashing rotates each round of pieces, so that a stream still loads all units equally.
    fn rotation(&self, round: u64) -> u64 {
        match self.mapping {
            AddressMapping::Linear => 0,
            AddressMapping::Hashed => (scramble(round) * self.count.get()) >> 32,
        }
    }

    /// The unit, and the line's number among that unit's.
    #[inline(always)]
    fn split(&self, line: u64) -> (usize, u64) {
        let piece = line >> self.piece_shift;
        let (round, place) = StrengthReducedU64::div_rem(piece, self.count);
        let unit = place + self.rotation(round);
        (
            unit.checked_sub(self.count.get()).unwrap_or(unit) as usize,
            round * (1 << self.piece_shift) + line % (1 << self.piece_shift),
        )
    }
}

/// Where a line is kept.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// Its slice in either half of L2, or with no L2 its partition of DRAM.
    pub column: usize,
    /// Its number among that column's lines.
    pub number: u64,
}

/// How lines are spread over the slices, the partitions behind those, and the shards.
///
/// Slices and partitions form as many equal channels as their counts allow. A line's partition is in its slice's channel.
#[derive(Clone)]
pub struct Layout {
    over_columns: Interleave,
    /// Over the partitions of one channel.
    within_channel: Interleave,
    channels: u32,
    columns_per_channel: u32,
    /// Each column's channel, its place in that, and its shard.
    columns: Arc<[(u32, u32, u8)]>,
}

impl Layout {
    pub fn new(Config { l2, dram, .. }: &Config) -> Self {
        let columns = l2.as_ref().map_or(dram.partitions, |l2| l2.slices / if l2.halves.is_some() { 2 } else { 1 });
        let divides_both = |count: &u32| columns.is_multiple_of(*count) && dram.partitions.is_multiple_of(*count);
        let channels = (1..=columns).rfind(divides_both).unwrap_or(1);
        let of_column = |column| (column % channels, column / channels, (column % channels % MAX_SHARDS as u32) as u8);
        Layout {
            over_columns: Interleave::new(dram, columns),
            within_channel: Interleave::new(dram, dram.partitions / channels),
            channels,
            columns_per_channel: columns / channels,
            columns: (0..columns).map(of_column).collect(),
        }
    }

    pub fn columns(&self) -> usize {
        self.columns.len()
    }

    pub fn shards(&self) -> usize {
        MAX_SHARDS.min(self.channels as usize)
    }

    #[inline(always)]
    pub fn place(&self, line: u64) -> Place {
        let (column, number) = self.over_columns.split(line);
        Place { column, number }
    }

    #[inline(always)]
    pub fn shard_of(&self, column: usize) -> usize {
        self.columns[column].2.into()
    }

    /// A line's partition, and its number among that partition's.
    #[inline(always)]
    pub fn partition(&self, Place { column, number }: Place) -> (usize, u64) {
        let ((channel, within, _), shift) = (self.columns[column], self.over_columns.piece_shift);
        let piece = (number >> shift) * u64::from(self.columns_per_channel) + u64::from(within);
        let (partition, number) = self.within_channel.split((piece << shift) + number % (1 << shift));
        (partition * self.channels as usize + channel as usize, number)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    fn shipped(name: &str) -> Config {
        let path = format!("{}/../../configs/{name}.ron", env!("CARGO_MANIFEST_DIR"));
        ron::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
    }

    /// Ruetsch and Micikevicius: partition = (address / 256) mod 8 on GT200.
    #[test]
    fn a_stride_of_2048_bytes_camps_on_one_partition_of_gt200_but_not_of_fermi() {
        let partitions_used = |name| {
            let config = shipped(name);
            let (layout, dram) = (Layout::new(&config), &config.dram);
            let stride = u64::from(dram.interleave_bytes * dram.partitions) / LINE_BYTES;
            (0..256).map(|row| layout.partition(layout.place(row * stride)).0).collect::<BTreeSet<_>>().len()
        };
        assert_eq!((partitions_used("sm_13"), partitions_used("sm_20")), (1, 6));
        let gt200 = Layout::new(&shipped("sm_13"));
        let partition = |address| gt200.partition(gt200.place(address / LINE_BYTES)).0;
        assert_eq!([0, 255, 256, 2047, 2048].map(partition), [0, 0, 1, 7, 0]);
    }

    #[test]
    fn a_stream_fills_all_partitions_alike_and_each_is_in_one_shard() {
        for name in ["sm_13", "sm_20", "sm_90"] {
            let config = shipped(name);
            let (layout, mut partitions) = (Layout::new(&config), BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new());
            for place in (0..1024 * u64::from(config.dram.partitions)).map(|line| layout.place(line)) {
                let (partition, number) = layout.partition(place);
                let (numbers, shards) = partitions.entry(partition).or_default();
                numbers.insert(number);
                shards.insert(layout.shard_of(place.column));
            }
            assert_eq!(partitions.len(), config.dram.partitions as usize);
            assert!(
                partitions.values().all(|(numbers, shards)| numbers.iter().copied().eq(0..1024) && shards.len() == 1)
            );
        }
    }
}
