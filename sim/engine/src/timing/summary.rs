//! Sums the counters into the report's totals, and names the bottleneck.

use super::plan::{Direction, Plan};
use super::roofline::roofline;
use super::sm::SmClock;
use super::tally::{Counts, InstructionTraffic, Tally};
use super::usage::Usage;
use crate::exec::DecodedKernel;
use crate::report::{Bottleneck, BulkTraffic, Hits, LocalPart, LocalTraffic, SpaceTraffic, Timing, Traffic};
use gpusim_ir::machine::Origin;
use gpusim_ir::trace::{BulkUse, Work};

/// A unit that is busy for this share of the time in which blocks run is the bottleneck.
const SATURATED: f64 = 0.6;

pub struct Finished<'a> {
    pub kernel: &'a DecodedKernel<'a>,
    pub plan: &'a Plan,
    pub clocks: &'a [SmClock],
    pub tally: Tally,
    pub usage: Usage,
}

impl Finished<'_> {
    pub fn summarize(&self) -> Timing {
        use Direction::*;
        let config = self.kernel.config;
        let cycles = self.usage.elapsed.0 + u64::from(config.launch.fixed_cycles);
        let microseconds = cycles as f64 / config.clock_mhz;
        let any = |_| true;
        let global = |directions: &[Direction]| self.sum(|traffic| &traffic.global, directions, &any);
        let shared = |directions: &[Direction]| banked(self.sum(|traffic| &traffic.shared, directions, &any));
        let local =
            |direction, origins: &dyn Fn(Origin) -> bool| self.sum(|traffic| &traffic.local, &[direction], origins);
        let part = |made_by: Origin| {
            let is_part = |origin| origin == made_by;
            LocalPart { load: traffic(local(Load, &is_part)), store: traffic(local(Store, &is_part)) }
        };
        let constant = self.sum(|traffic| &traffic.constant, &[Load], &any);
        let texture = global(&[Texture]);
        let mut through_l1 = global(&[Load, Copy]);
        through_l1 += &local(Load, &any);
        if config.texture.cache_bytes.is_none() {
            through_l1 += &texture;
        }
        let block = |directions: &[Direction]| self.sum(|traffic| &traffic.block, directions, &any);
        let is_cached = config.block_cache().is_some();
        let mut through_block_cache = self.sum(|traffic| &traffic.shared, &[Load, Atomic], &any);
        *if is_cached { &mut through_block_cache } else { &mut through_l1 } += &block(&[Load, Atomic]);
        let block = |direction| if is_cached { banked(block(&[direction])) } else { traffic(block(&[direction])) };
        let in_registers = |direction| traffic(self.sum(|traffic| &traffic.register_file, &[direction], &any));
        let hits = |counts: Counts| Hits::new(counts.hits, counts.misses);
        let bottleneck_while_running = self.bottleneck();
        let bulk = |usage| traffic(self.sum(|traffic| &traffic.bulk, &[Bulk(usage)], &any));
        let has_bulk = self.plan.code.iter().any(|timed| matches!(timed.work, Work::Bulk(_)));
        let remote = |direction| traffic(self.sum(|traffic| &traffic.remote, &[direction], &any));
        let dram = self.usage.moved.dram_traffic(config, microseconds);
        let percent = |busy: &f64| f64::min(100.0 * busy / cycles as f64, 100.0);
        // Its share of all SMs' time, where the busiest SM's would flatter a grid that leaves some idle.
        let used_sms = self.kernel.launch.blocks().min(config.sms.into()) as f64 / f64::from(config.sms);
        let tensor_percent = self.usage.busy_cycles.get(&Bottleneck::TensorPipe).map(|busy| percent(busy) * used_sms);
        Timing {
            roofline: roofline(self.kernel, &self.tally.executions, (&dram, microseconds), tensor_percent),
            cycles,
            microseconds,
            clock_mhz: None,
            sampled: None,
            profile: None,
            global: SpaceTraffic {
                load: traffic(global(&[Load, Copy])),
                store: traffic(global(&[Store])),
                atomic: traffic(global(&[Atomic])),
            },
            local: LocalTraffic {
                load: traffic(local(Load, &any)),
                store: traffic(local(Store, &any)),
                spills: part(Origin::Spill),
                arrays: part(Origin::Source),
                stack: part(Origin::Stack),
            },
            shared: SpaceTraffic { load: shared(&[Load]), store: shared(&[Store, Copy]), atomic: shared(&[Atomic]) },
            bulk: has_bulk.then(|| BulkTraffic {
                load: bulk(BulkUse::Load),
                store: bulk(BulkUse::Store),
                reduce: bulk(BulkUse::Reduce),
                prefetch: bulk(BulkUse::Prefetch),
            }),
            remote: self.kernel.resources.cluster.map(|_| SpaceTraffic {
                load: remote(Load),
                store: remote(Store),
                atomic: remote(Atomic),
            }),
            block: config.proposals.block_memory.as_ref().map(|_| SpaceTraffic {
                load: block(Load),
                store: block(Store),
                atomic: block(Atomic),
            }),
            register_file: config
                .proposals
                .addressable_registers
                .as_ref()
                .map(|_| LocalPart { load: in_registers(Load), store: in_registers(Store) }),
            block_cache: is_cached.then(|| hits(through_block_cache)),
            constant: traffic(constant),
            texture: traffic(texture),
            l1: config.l1.as_ref().map(|_| hits(through_l1)),
            l2: self.usage.moved.l2_traffic(),
            constant_cache: hits(constant),
            texture_cache: config.texture.cache_bytes.map(|_| hits(texture)),
            dram,
            bottleneck: if self.usage.elapsed.0 < config.launch.fixed_cycles.into() {
                Bottleneck::LaunchCost
            } else {
                bottleneck_while_running
            },
            bottleneck_while_running,
            achieved_occupancy_percent: 100.0 * self.usage.resident_cycles
                / (f64::from(config.sms * config.limits.warps_per_sm) * self.usage.elapsed.0 as f64),
            utilization_percent: self.usage.busy_cycles.iter().map(|(&unit, busy)| (unit, percent(busy))).collect(),
        }
    }

    fn sum(
        &self,
        space: fn(&InstructionTraffic) -> &Counts,
        directions: &[Direction],
        origins: &dyn Fn(Origin) -> bool,
    ) -> Counts {
        let mut total = Counts::default();
        for (timed, emitted) in self.plan.code.iter().zip(&self.kernel.program.code) {
            if let Some(usage) =
                timed.memory.filter(|usage| directions.contains(&usage.direction) && origins(emitted.instr.origin))
            {
                total += space(&self.tally.traffic[usage.index as usize]);
            }
        }
        total
    }

    fn bottleneck(&self) -> Bottleneck {
        let waits = |cycles: fn(&SmClock) -> u64| self.clocks.iter().map(cycles).sum::<u64>();
        let busiest = self
            .usage
            .busy_cycles
            .iter()
            .max_by(|a, b| a.1.total_cmp(b.1))
            .filter(|(_, busy)| **busy >= SATURATED * self.usage.elapsed.0 as f64);
        match busiest {
            Some((&unit, _)) => unit,
            None if 2 * waits(|sm| sm.activity.cycles_awaiting_replies)
                >= waits(|sm| sm.activity.cycles_awaiting_all) =>
            {
                Bottleneck::MemoryLatency
            }
            None => Bottleneck::InstructionLatency,
        }
    }
}

pub(super) fn traffic(counts: Counts) -> Traffic {
    let sizes = ["32", "64", "128"].into_iter().zip(counts.by_size).filter(|&(_, count)| count > 0);
    Traffic {
        requests: counts.requests,
        transactions: counts.transactions(),
        transactions_by_size: sizes.map(|(size, count)| (size.to_owned(), count)).collect(),
        bytes_moved: counts.bytes_moved,
        bytes_used: counts.bytes_used,
        bytes_needed: Some(counts.bytes_needed.min(counts.bytes_moved)).filter(|&needed| needed > counts.bytes_used),
        bank_conflicts: None,
    }
}

pub(super) fn banked(counts: Counts) -> Traffic {
    Traffic { bank_conflicts: Some(counts.passes.saturating_sub(counts.ideal_passes)), ..traffic(counts) }
}
