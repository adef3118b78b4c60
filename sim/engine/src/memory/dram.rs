//! DRAM partitions: a bus each, with a fixed latency behind it.
//!
//! Refresh and batches of writes delay few reads, but those by much. A warp waits for the slowest of its loads, so
//! that tail costs it far more than its share of the mean.

use strength_reduce::StrengthReducedU64;

use super::mapping::{Layout, Place, scramble};
use super::time::{Cycle, Port, Ticks};
use super::{LINE_BYTES, SECTOR_BYTES};
use gpusim_arch::config::Config;

#[derive(Clone)]
pub struct Dram {
    layout: Layout,
    buses: Vec<Port>,
    sector: Ticks,
    overhead: Ticks,
    rows: Option<Rows>,
    refresh: Option<Refresh>,
    batches: Option<Batches>,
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
    /// A row's number plus one, above the launch that opened it. Those of earlier launches are closed.
    open: Vec<u64>,
    launch: u16,
    miss: Ticks,
}

impl Rows {
    /// Opens the row that holds this line of a partition, and returns the time lost.
    #[inline(always)]
    fn open(&mut self, partition: usize, number: u64) -> Ticks {
        let row = number / self.lines;
        let bank = (row + scramble(row / self.per_partition)) % self.per_partition;
        let open = &mut self.open[partition * self.per_partition.get() as usize + bank as usize];
        let opened = (row + 1) << u16::BITS | u64::from(self.launch);
        let was_open = std::mem::replace(open, opened) == opened;
        if was_open { Ticks::default() } else { self.miss }
    }
}

#[derive(Clone)]
struct Refresh {
    interval: StrengthReducedU64,
    cycles: u64,
}

impl Refresh {
    /// When a read that could start then does. Each partition has a phase of its own.
    #[inline(always)]
    fn lets_start(&self, partition: usize, at: Cycle) -> Cycle {
        Cycle(at.0 + self.cycles.saturating_sub((at.0 + scramble(partition as u64)) % self.interval))
    }
}

#[derive(Clone)]
struct Batches {
    /// The bus time of the writes that each partition has gathered.
    gathered: Vec<Ticks>,
    full: Ticks,
    turnaround: Ticks,
}

impl Batches {
    /// Returns the bus time of the batch that this write completes.
    #[inline(always)]
    fn add(&mut self, partition: usize, write: Ticks) -> Option<Ticks> {
        let gathered = &mut self.gathered[partition];
        *gathered = *gathered + write;
        (*gathered >= self.full).then(|| std::mem::take(gathered) + self.turnaround)
    }
}

#[derive(Clone, Copy)]
pub struct Transfer {
    /// When the partition had room for the request.
    pub accepted: Cycle,
    pub done: Cycle,
}

impl Dram {
    pub fn new(config: &Config, layout: &Layout) -> Self {
        Dram::with_rows(config, layout.clone(), 0, None)
    }

    /// Makes it as new, under a config that may have another clock.
    pub fn restart(&mut self, config: &Config) {
        let rows = self.rows.take().and_then(|rows| Some((rows.open, rows.launch.checked_add(1)?)));
        let (open, launch) = rows.unzip();
        *self = Dram::with_rows(config, self.layout.clone(), launch.unwrap_or(0), open);
    }

    fn with_rows(config: &Config, layout: Layout, launch: u16, open: Option<Vec<u64>>) -> Self {
        let dram = &config.dram;
        let bytes_per_cycle =
            dram.peak_gb_per_s * dram.efficiency * 1000.0 / config.clock_mhz / f64::from(dram.partitions);
        let cycles = |bytes: u32| f64::from(bytes) / bytes_per_cycle;
        let of_nanoseconds = |nanoseconds: f64| nanoseconds * config.clock_mhz / 1000.0;
        Dram {
            layout,
            buses: vec![Port::default(); dram.partitions as usize],
            sector: Ticks::of_cycles(cycles(SECTOR_BYTES)),
            overhead: Ticks::of_cycles(cycles(dram.overhead_bytes)),
            rows: dram.rows.as_ref().map(|rows| Rows {
                lines: StrengthReducedU64::new(u64::from(rows.bytes) / LINE_BYTES),
                per_partition: StrengthReducedU64::new(rows.open.into()),
                open: open.unwrap_or_else(|| vec![0; (rows.open * dram.partitions) as usize]),
                launch,
                miss: Ticks::of_cycles(cycles(rows.miss_bytes)),
            }),
            refresh: dram.refresh.as_ref().map(|refresh| Refresh {
                interval: StrengthReducedU64::new(of_nanoseconds(refresh.interval_nanoseconds).ceil() as u64),
                cycles: of_nanoseconds(refresh.nanoseconds) as u64,
            }),
            batches: dram.write_batch.as_ref().map(|batch| Batches {
                gathered: vec![Ticks::default(); dram.partitions as usize],
                full: Ticks::of_cycles(cycles(batch.bytes)),
                turnaround: Ticks::of_cycles(of_nanoseconds(batch.turnaround_nanoseconds)),
            }),
            latency: dram.latency_cycles,
            queue_cycles: (f64::from(dram.requests_in_flight) * cycles(dram.fetch_bytes + dram.overhead_bytes)) as u32,
            read_bytes: 0,
            write_bytes: 0,
        }
    }

    #[inline(always)]
    pub fn read(&mut self, at: Cycle, place: Place, sectors: u8) -> Transfer {
        self.read_bytes += u64::from(sectors.count_ones() * SECTOR_BYTES);
        let (partition, duration) = self.bus_time(place, sectors);
        let start = self.buses[partition].reserve(at, duration);
        let refreshed = self.refresh.as_ref().map_or(start, |refresh| refresh.lets_start(partition, start));
        Transfer { accepted: at.max(start - self.queue_cycles), done: refreshed + self.latency }
    }

    pub fn write(&mut self, at: Cycle, place: Place, sectors: u8) -> Transfer {
        self.write_bytes += u64::from(sectors.count_ones() * SECTOR_BYTES);
        let (partition, duration) = self.bus_time(place, sectors);
        let bus = &mut self.buses[partition];
        let start = match self.batches.as_mut().map_or(Some(duration), |batches| batches.add(partition, duration)) {
            Some(duration) => bus.reserve(at, duration),
            None => at.max(bus.free()),
        };
        Transfer { accepted: at.max(start - self.queue_cycles), done: start + self.latency }
    }

    /// The partition of a transaction, and how long it takes there.
    #[inline(always)]
    fn bus_time(&mut self, place: Place, sectors: u8) -> (usize, Ticks) {
        let (partition, number) = self.layout.partition(place);
        let opening = if let Some(rows) = &mut self.rows { rows.open(partition, number) } else { Ticks::default() };
        (partition, self.sector * sectors.count_ones() + self.overhead + opening)
    }

    pub fn busiest_cycles(&self) -> f64 {
        self.buses.iter().map(Port::busy).max().unwrap_or_default().cycles()
    }
}
