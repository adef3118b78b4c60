//! The bytes that have passed through L2 and DRAM.

use super::SECTOR_BYTES;
use super::l2::L2Counts;
use crate::report::{DramTraffic, Hits, L2Traffic};
use gpusim_arch::config::Config;

#[derive(Clone, Copy)]
pub struct Moved {
    pub(super) l2: Option<L2Counts>,
    pub(super) dram_read_bytes: u64,
    pub(super) dram_write_bytes: u64,
}

impl Moved {
    fn fields(&mut self) -> impl Iterator<Item = &mut u64> {
        let l2 = self.l2.iter_mut().flat_map(|L2Counts { read_bytes, write_bytes, atomic_bytes, missed_bytes }| {
            [read_bytes, write_bytes, atomic_bytes, missed_bytes]
        });
        [&mut self.dram_read_bytes, &mut self.dram_write_bytes].into_iter().chain(l2)
    }

    pub fn add(&mut self, mut other: Moved) {
        self.fields().zip(other.fields()).for_each(|(own, other)| *own += *other);
    }

    /// Adds what untimed blocks moved, given a rough count for the timed blocks and for those. The count is taken to be
    /// off by as much for each block, and `ratio` is the untimed blocks over the timed.
    pub fn extend(&mut self, mut timed: Moved, mut untimed: Moved, ratio: f64) {
        for ((real, timed), untimed) in self.fields().zip(timed.fields()).zip(untimed.fields()) {
            let more = *untimed as f64 + (*real as f64 - *timed as f64) * ratio;
            *real += (more / f64::from(SECTOR_BYTES)).round() as u64 * u64::from(SECTOR_BYTES);
        }
    }

    /// Field by field, in whole sectors.
    pub fn combine(mut self, mut other: Moved, bytes: impl Fn(f64, f64) -> f64) -> Moved {
        for (own, other) in self.fields().zip(other.fields()) {
            *own =
                (bytes(*own as f64, *other as f64) / f64::from(SECTOR_BYTES)).round() as u64 * u64::from(SECTOR_BYTES);
        }
        self
    }

    /// What a grid of `weight` times these blocks moves. Misses depend on how far L2 has filled, so those of its start are
    /// the `real_start`'s.
    pub fn after_start(self, start: Moved, weight: f64, real_start: Moved) -> Moved {
        let rest = self.combine(start, |all, start| (all - start) * weight);
        let mut whole = rest.combine(real_start, |rest, start| rest + start);
        let scaled = self.combine(self, |all, _| all * weight).l2;
        whole.l2 =
            scaled.zip(whole.l2).map(|(scaled, L2Counts { missed_bytes, .. })| L2Counts { missed_bytes, ..scaled });
        whole
    }

    /// A run that is too short to fill L2 writes nothing back, but all that is dirty and does not fit must be.
    pub fn write_at_least(&mut self, bytes: f64) {
        self.dram_write_bytes = self.dram_write_bytes.max((bytes as u64).next_multiple_of(SECTOR_BYTES.into()));
    }

    /// To and from L2, read from DRAM, and written to DRAM.
    pub fn bytes(&self) -> [u64; 3] {
        [self.l2_and_dram_bytes().0, self.dram_read_bytes, self.dram_write_bytes]
    }

    pub fn l2_and_dram_bytes(&self) -> (u64, u64) {
        let l2 = self.l2.map_or(0, |l2| l2.read_bytes + l2.write_bytes + l2.atomic_bytes);
        (l2, self.dram_read_bytes + self.dram_write_bytes)
    }

    pub fn l2_traffic(&self) -> Option<L2Traffic> {
        self.l2.map(|counts| L2Traffic {
            read_bytes: counts.read_bytes,
            write_bytes: counts.write_bytes,
            atomic_bytes: counts.atomic_bytes,
            reads: Hits::new(
                counts.read_bytes.saturating_sub(counts.missed_bytes) / u64::from(SECTOR_BYTES),
                counts.missed_bytes / u64::from(SECTOR_BYTES),
            ),
        })
    }

    pub fn dram_traffic(&self, config: &Config, microseconds: f64) -> DramTraffic {
        let (read_bytes, write_bytes) = (self.dram_read_bytes, self.dram_write_bytes);
        let gb_per_s = (read_bytes + write_bytes) as f64 / microseconds / 1000.0;
        DramTraffic { read_bytes, write_bytes, gb_per_s, percent_of_peak: 100.0 * gb_per_s / config.dram.peak_gb_per_s }
    }
}
