//! DRAM partitions: a bus each, with a fixed latency behind it.

use strength_reduce::StrengthReducedU64;

use super::mapping::{Interleave, scramble};
use super::time::{Cycle, Port, Ticks};
use super::{LINE_BYTES, SECTOR_BYTES};
use gpusim_arch::config::Config;

#[derive(Clone)]
pub struct Dram {
    interleave: Interleave,
    buses: Vec<Port>,
    sector: Ticks,
    overhead: Ticks,
    rows: Option<Rows>,
    pub latency: u32,
    /// How far a bus may fall behind before it holds requests back.
    queue_cycles: u32,
    pub read_bytes: u64,
    pub write_bytes: u64,
}

#[derive(Clone)]
struct Rows {
    lines: StrengthReducedU64,
    per_partition: StrengthReducedU64,
    /// A row's number plus one.
    open: Vec<u64>,
    miss: Ticks,
}

impl Rows {
    /// Opens the row that holds this line of a partition, and returns the time lost.
    #[inline(always)]
    fn open(&mut self, partition: usize, number: u64) -> Ticks {
        let row = number / self.lines;
        let bank = (row + scramble(row / self.per_partition)) % self.per_partition;
        let open = &mut self.open[partition * self.per_partition.get() as usize + bank as usize];
        let was_open = std::mem::replace(open, row + 1) == row + 1;
        if was_open { Ticks::default() } else { self.miss }
    }
}

#[derive(Clone, Copy)]
pub struct Transfer {
    /// When the partition had room for the request.
    pub accepted: Cycle,
    pub done: Cycle,
}

impl Dram {
    pub fn new(config: &Config) -> Self {
        let dram = &config.dram;
        let bytes_per_cycle =
            dram.peak_gb_per_s * dram.efficiency * 1000.0 / config.clock_mhz / f64::from(dram.partitions);
        let cycles = |bytes: u32| f64::from(bytes) / bytes_per_cycle;
        Dram {
            interleave: Interleave::new(dram, dram.partitions),
            buses: vec![Port::default(); dram.partitions as usize],
            sector: Ticks::of_cycles(cycles(SECTOR_BYTES)),
            overhead: Ticks::of_cycles(cycles(dram.overhead_bytes)),
            rows: dram.rows.as_ref().map(|rows| Rows {
                lines: StrengthReducedU64::new(u64::from(rows.bytes) / LINE_BYTES),
                per_partition: StrengthReducedU64::new(rows.open.into()),
                open: vec![0; (rows.open * dram.partitions) as usize],
                miss: Ticks::of_cycles(cycles(rows.miss_bytes)),
            }),
            latency: dram.latency_cycles,
            queue_cycles: (f64::from(dram.requests_in_flight) * cycles(dram.fetch_bytes + dram.overhead_bytes)) as u32,
            read_bytes: 0,
            write_bytes: 0,
        }
    }

    #[inline(always)]
    pub fn read(&mut self, at: Cycle, line: u64, sectors: u8) -> Transfer {
        self.read_bytes += u64::from(sectors.count_ones() * SECTOR_BYTES);
        self.transfer(at, line, sectors)
    }

    pub fn write(&mut self, at: Cycle, line: u64, sectors: u8) -> Transfer {
        self.write_bytes += u64::from(sectors.count_ones() * SECTOR_BYTES);
        self.transfer(at, line, sectors)
    }

    #[inline(always)]
    fn transfer(&mut self, at: Cycle, line: u64, sectors: u8) -> Transfer {
        let (partition, number) = self.interleave.split(line);
        let opening = self.rows.as_mut().map_or(Ticks::default(), |rows| rows.open(partition, number));
        let start = self.buses[partition].reserve(at, self.sector * sectors.count_ones() + self.overhead + opening);
        Transfer { accepted: at.max(start - self.queue_cycles), done: start + self.latency }
    }

    pub fn busiest_cycles(&self) -> f64 {
        self.buses.iter().map(Port::busy).max().unwrap_or_default().cycles()
    }
}
