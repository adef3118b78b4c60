//! Which partition or slice holds a line.

use strength_reduce::StrengthReducedU64;

use super::LINE_BYTES;
use gpusim_arch::config::{AddressMapping, Dram};

pub const fn scramble(value: u64) -> u64 {
    let mixed = value.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32
}

#[derive(Clone, Copy)]
pub struct Interleave {
    mapping: AddressMapping,
    count: StrengthReducedU64,
    /// The logarithm of the lines in a piece.
    piece_shift: u32,
}

impl Interleave {
    pub fn new(dram: &Dram, count: u32) -> Self {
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
    pub fn split(&self, line: u64) -> (usize, u64) {
        let piece = line >> self.piece_shift;
        let (round, place) = StrengthReducedU64::div_rem(piece, self.count);
        let unit = place + self.rotation(round);
        (
            unit.checked_sub(self.count.get()).unwrap_or(unit) as usize,
            round * (1 << self.piece_shift) + line % (1 << self.piece_shift),
        )
    }

    /// A unit beyond the count stands for the same one in another half.
    pub fn join(&self, unit: usize, number: u64) -> u64 {
        let round = number >> self.piece_shift;
        let place = (unit as u64 + self.count.get() - self.rotation(round)) % self.count;
        (round * self.count.get() + place) * (1 << self.piece_shift) + number % (1 << self.piece_shift)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shipped(name: &str) -> gpusim_arch::config::Config {
        let path = format!("{}/../../configs/{name}.ron", env!("CARGO_MANIFEST_DIR"));
        ron::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
    }

    /// Ruetsch and Micikevicius: partition = (address / 256) mod 8 on GT200.
    #[test]
    fn a_stride_of_2048_bytes_camps_on_one_partition_of_gt200_but_not_of_fermi() {
        let partitions_used = |name| {
            let dram = shipped(name).dram;
            let interleave = Interleave::new(&dram, dram.partitions);
            let stride = u64::from(dram.interleave_bytes * dram.partitions) / LINE_BYTES;
            (0..256).map(|row| interleave.split(row * stride).0).collect::<std::collections::BTreeSet<_>>().len()
        };
        assert_eq!((partitions_used("sm_13"), partitions_used("sm_20")), (1, 6));
        let gt200 = Interleave::new(&shipped("sm_13").dram, 8);
        assert_eq!([0, 255, 256, 2047, 2048].map(|address| gt200.split(address / LINE_BYTES).0), [0, 0, 1, 7, 0]);
    }

    #[test]
    fn a_line_is_found_again_from_its_slice() {
        let interleave = Interleave::new(&shipped("sm_90").dram, 80);
        for line in (0..100_000).step_by(7) {
            let (slice, number) = interleave.split(line);
            assert_eq!(interleave.join(slice, number), line);
        }
    }
}
