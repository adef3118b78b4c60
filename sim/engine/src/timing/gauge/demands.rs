//! What a wave of blocks asks of each part of the chip. Its time grows no faster than the demand that grows the most, so
//! waves with like demands take like times.

use crate::exec::{Core, DecodedKernel, Warp};
use crate::memory::{LINE_BYTES, MemorySide, SECTOR_BYTES};
use crate::report::Bottleneck;
use crate::timing::plan::{Direction, Plan};
use crate::timing::tally::Tally;
use gpusim_arch::config::Pipe;

/// Chance alone moves the load of the busiest slice or partition, so a change in it counts for this share.
const BUSIEST_WEIGHT: f64 = 0.4;
/// The longest warps of like waves differ by at most this factor.
const LONGEST_WARP_FACTOR: f64 = 2.0;

#[derive(Clone)]
pub struct Demands {
    /// Cycles for which each kind of unit is busy, on average over its instances. The wave takes at least the longest.
    busy: Vec<f64>,
    /// The same for the busiest slice of L2, its atomics, and its bridge.
    busiest: Vec<f64>,
    /// The same for DRAM's partitions: on average, and for the busiest.
    dram: [f64; 2],
    /// Cycles for which a warp would wait on each kind of thing, if none of its waits overlapped.
    waits: Vec<f64>,
    /// How often each instruction was issued. Other code may ask as much of each unit, and yet depend on itself more.
    issues: Vec<f64>,
    longest_warp: f64,
}

impl Demands {
    /// The wave has run on these cores, and its requests are all that `memory` has served since it was restarted.
    pub fn of(tally: &Tally, cores: &[Core], memory: &MemorySide, kernel: &DecodedKernel, plan: &Plan) -> Self {
        let config = kernel.config;
        let (sms, unit) = (cores.len() as f64, &config.load_store);
        let blocks = sms * f64::from(kernel.resources.occupancy.blocks_per_sm);
        let (schedulers, warps) = (sms * f64::from(config.issue.schedulers), blocks * kernel.warps_per_block as f64);

        let mut pipes = [0.0; Pipe::LoadStore as usize];
        let [mut issue, mut constants, mut instructions] = [0.0; 3];
        let mut load_store = tally.gauged_lines as f64 * unit.line_cycles;
        let [mut latency, mut far_reads, mut constant_misses, mut unseen_sectors] = [0.0; 4];
        for (timed, issues) in plan.code.iter().zip(tally.executions.iter().map(|issues| issues.warps as f64)) {
            instructions += issues;
            issue += issues * f64::from(timed.issue_cycles);
            latency += issues * f64::from(timed.latency.max(timed.next_cycles));
            let Some(usage) = timed.memory else {
                match pipes.get_mut(usize::from(timed.unit)) {
                    Some(pipe) => *pipe += issues * f64::from(timed.pipe_cycles),
                    None if timed.uses_constant_port => constants += issues * config.constant.address_cycles,
                    None => {
                        load_store += issues
                            * f64::from(timed.pipe_cycles)
                            * unit.shuffle_cycles.unwrap_or(unit.instruction_cycles)
                    }
                }
                continue;
            };
            let traffic = &tally.traffic[usage.index as usize];
            let pass = if usage.direction == Direction::Atomic {
                config.shared.atomic_pass_cycles
            } else {
                config.shared.pass_cycles
            };
            let lines = (traffic.local.bytes_moved + traffic.block.bytes_moved) as f64 / LINE_BYTES as f64;
            load_store += traffic.shared.passes as f64 * pass + lines * unit.line_cycles;
            constants += traffic.constant.passes as f64 * config.constant.address_cycles;
            constant_misses += traffic.constant.misses as f64;
            unseen_sectors += (traffic.local.transactions() + traffic.block.transactions()) as f64;
            if usage.direction != Direction::Store {
                let sectors = traffic.global.bytes_moved / u64::from(SECTOR_BYTES);
                far_reads +=
                    traffic.global.requests as f64 * (sectors - traffic.global.hits) as f64 / sectors.max(1) as f64;
            }
        }

        let executed = |warp: &Warp| warp.executed as f64;
        let all_blocks = cores.iter().flat_map(|core| core.warps.chunks(kernel.warps_per_block));
        let longest: Vec<_> = all_blocks.map(|block| block.iter().map(executed).fold(0.0, f64::max)).collect();
        let [l2, dram_read, dram_write] = memory.moved().bytes().map(|bytes| bytes as f64);
        let dram_rate = 1000.0 * config.dram.peak_gb_per_s * config.dram.efficiency / config.clock_mhz;
        let link_rate = config.interconnect.reply_bytes_per_cycle.max(config.interconnect.request_bytes_per_cycle);
        let round_trip = f64::from(MemorySide::round_trip(config));
        let others = [
            issue / schedulers,
            load_store / sms,
            constants / sms,
            l2 / link_rate / sms,
            blocks * config.launch.block_interval_cycles,
        ];
        let (dram, slices): (Vec<_>, Vec<_>) = memory.busy_cycles().partition(|&(unit, _)| unit == Bottleneck::Dram);
        Demands {
            busy: pipes.iter().map(|cycles| cycles / schedulers).chain(others).collect(),
            busiest: slices.into_iter().map(|(_, cycles)| cycles).collect(),
            dram: [(dram_read + dram_write) / dram_rate, dram[0].1],
            waits: vec![
                latency / warps,
                // A block keeps its slot until its longest warp ends.
                longest.iter().sum::<f64>() / blocks * latency / instructions.max(1.0),
                far_reads * round_trip / warps,
                far_reads * (dram_read / l2.max(1.0)).min(1.0) * f64::from(config.dram.latency_cycles) / warps,
                constant_misses * f64::from(config.constant.miss_latency_cycles) / warps,
                unseen_sectors * f64::from(SECTOR_BYTES) / link_rate / sms,
            ],
            issues: tally.executions.iter().map(|issues| issues.warps as f64).collect(),
            longest_warp: longest.into_iter().fold(0.0, f64::max),
        }
    }

    /// The greatest change of any demand, as a share of itself or of what it is small beside.
    pub fn distance(&self, other: &Demands) -> f64 {
        let change = |own: &[f64], other: &[f64], floor: f64| {
            own.iter().zip(other).map(|(own, other)| (own - other).abs() / own.max(floor)).fold(0.0, f64::max)
        };
        let cycles = self.busy.iter().copied().fold(self.dram[0].max(1.0), f64::max);
        // No warp waits for a write-back, so DRAM's load tells only as it nears the limit. Reads are among the waits.
        let dram = |which: usize| {
            let (own, other) = (self.dram[which], other.dram[which]);
            change(&[own], &[other], cycles) * (own.max(other) / cycles).min(1.0).powi(2)
        };
        let moved: f64 = self.issues.iter().zip(&other.issues).map(|(own, other)| (own - other).abs()).sum();
        let changes = [
            moved / self.issues.iter().chain(&other.issues).sum::<f64>().max(1.0),
            change(&self.busy, &other.busy, cycles),
            change(&self.busiest, &other.busiest, cycles) * BUSIEST_WEIGHT,
            dram(0),
            dram(1) * BUSIEST_WEIGHT,
            change(&self.waits, &other.waits, cycles),
        ];
        changes.into_iter().fold(0.0, f64::max)
    }

    /// One warp can outlast many waves, and add little to their sums.
    pub fn has_like_longest_warp(&self, other: &Demands) -> bool {
        (1.0 / LONGEST_WARP_FACTOR..=LONGEST_WARP_FACTOR).contains(&(other.longest_warp / self.longest_warp))
    }

    /// By this share of the way, as a running mean does.
    pub fn move_towards(&mut self, other: &Demands, share: f64) {
        let own = [&mut self.busy[..], &mut self.busiest, &mut self.dram, &mut self.waits, &mut self.issues]
            .into_iter()
            .flatten();
        let others = [&other.busy[..], &other.busiest, &other.dram, &other.waits, &other.issues].into_iter().flatten();
        for (own, other) in own.chain([&mut self.longest_warp]).zip(others.chain([&other.longest_warp])) {
            *own += (other - *own) * share;
        }
    }
}
