//! The bytes that have passed through L2 and DRAM.

use super::SECTOR_BYTES;
use super::l2::L2Counts;
use crate::config::Config;
use crate::report::{DramTraffic, Hits, L2Traffic};

#[derive(Clone, Copy)]
pub struct Moved {
    pub(super) l2: Option<L2Counts>,
    pub(super) dram_read_bytes: u64,
    pub(super) dram_write_bytes: u64,
    /// The lines that L2 has taken in, as a share of those that it holds.
    pub l2_turnover: f64,
}

impl Moved {
    /// Adds what moved between two earlier moments, this many times over, in whole sectors.
    pub fn repeat(&mut self, from: &Moved, to: &Moved, times: f64) {
        let more = |from: u64, to: u64| ((to - from) as f64 * times).round() as u64;
        let sector = u64::from(SECTOR_BYTES);
        let more_bytes = |from: u64, to: u64| more(from / sector, to / sector) * sector;
        self.dram_read_bytes += more_bytes(from.dram_read_bytes, to.dram_read_bytes);
        self.dram_write_bytes += more_bytes(from.dram_write_bytes, to.dram_write_bytes);
        let (turned_over, was_filling) = (to.l2_turnover - from.l2_turnover, from.l2_turnover < 1.0);
        if let (Some(l2), Some(from), Some(to)) = (&mut self.l2, from.l2, to.l2) {
            l2.read_bytes += more_bytes(from.read_bytes, to.read_bytes);
            l2.write_bytes += more_bytes(from.write_bytes, to.write_bytes);
            l2.atomic_bytes += more_bytes(from.atomic_bytes, to.atomic_bytes);
            l2.missed_sectors += more(from.missed_sectors, to.missed_sectors);
            l2.dirtied_sectors += more(from.dirtied_sectors, to.dirtied_sectors);
            self.l2_turnover += turned_over * times;
            // Moments before L2 was full show no write-backs, but all except its last filling has to leave it.
            let evicted = l2.dirtied_sectors as f64 * (1.0 - 1.0 / self.l2_turnover.max(1.0));
            if was_filling {
                self.dram_write_bytes = self.dram_write_bytes.max(evicted as u64 * sector);
            }
        }
    }

    /// What DRAM will have moved once every dirty sector has been written back.
    pub fn dram_bytes_owed(&self) -> u64 {
        let written = self.l2.map_or(self.dram_write_bytes, |l2| l2.dirtied_sectors * u64::from(SECTOR_BYTES));
        self.dram_read_bytes + written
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
                counts.read_bytes / u64::from(SECTOR_BYTES) - counts.missed_sectors,
                counts.missed_sectors,
            ),
        })
    }

    pub fn dram_traffic(&self, config: &Config, microseconds: f64) -> DramTraffic {
        let (read_bytes, write_bytes) = (self.dram_read_bytes, self.dram_write_bytes);
        let gb_per_s = (read_bytes + write_bytes) as f64 / microseconds / 1000.0;
        DramTraffic { read_bytes, write_bytes, gb_per_s, percent_of_peak: 100.0 * gb_per_s / config.dram.peak_gb_per_s }
    }
}
