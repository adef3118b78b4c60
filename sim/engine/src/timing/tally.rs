//! Counters, kept against the instruction that caused them. The report's totals are sums of these.

use std::ops::AddAssign;

use super::bank_use::BankUses;
use super::plan::{Plan, UNITS};
use super::profile::{Details, Stalls};
use super::sm::SmClock;
use crate::exec::{DecodedKernel, Executions, scaled};

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub requests: u64,
    /// Transactions of 32, 64 and 128 bytes.
    pub by_size: [u64; 3],
    /// Bank passes, or a constant access's distinct addresses.
    pub passes: u64,
    pub ideal_passes: u64,
    /// The transactions that are there only because lanes of an atomic share an address.
    pub repeats: u64,
    pub bytes_moved: u64,
    pub bytes_used: u64,
    /// Those bytes, in whole sectors or passes for each request.
    pub bytes_needed: u64,
    /// In the SM's own cache for this kind of access.
    pub hits: u64,
    pub misses: u64,
}

impl AddAssign<&Counts> for Counts {
    fn add_assign(&mut self, other: &Counts) {
        self.requests += other.requests;
        self.by_size.iter_mut().zip(other.by_size).for_each(|(count, more)| *count += more);
        self.passes += other.passes;
        self.ideal_passes += other.ideal_passes;
        self.repeats += other.repeats;
        self.bytes_moved += other.bytes_moved;
        self.bytes_used += other.bytes_used;
        self.bytes_needed += other.bytes_needed;
        self.hits += other.hits;
        self.misses += other.misses;
    }
}

impl Counts {
    pub fn transactions(&self) -> u64 {
        self.passes + self.by_size.iter().sum::<u64>()
    }

    pub fn scale(&mut self, weight: f64) {
        self.fields().for_each(|field| *field = scaled(*field, weight));
    }

    fn fields(&mut self) -> impl Iterator<Item = &mut u64> {
        let Counts {
            requests,
            by_size,
            passes,
            ideal_passes,
            repeats,
            bytes_moved,
            bytes_used,
            bytes_needed,
            hits,
            misses,
        } = self;
        [requests, passes, ideal_passes, repeats, bytes_moved, bytes_used, bytes_needed, hits, misses]
            .into_iter()
            .chain(by_size)
    }
}

/// One memory instruction's traffic. A generic one may reach every space.
#[derive(Clone, Copy, Default)]
pub struct InstructionTraffic {
    pub global: Counts,
    pub local: Counts,
    pub shared: Counts,
    pub constant: Counts,
    pub block: Counts,
    pub register_file: Counts,
    /// The copy engine's, and that to other blocks' shared memory.
    pub bulk: Counts,
    pub remote: Counts,
}

impl InstructionTraffic {
    fn spaces(&mut self) -> [&mut Counts; 8] {
        let InstructionTraffic { global, local, shared, constant, block, register_file, bulk, remote } = self;
        [global, local, shared, constant, block, register_file, bulk, remote]
    }

    pub fn add(&mut self, mut other: InstructionTraffic) {
        self.spaces().into_iter().zip(other.spaces()).for_each(|(sum, more)| *sum += more);
    }

    /// Moves the counts of one request here.
    #[inline(always)]
    pub fn take_from(&mut self, request: &mut InstructionTraffic) {
        for (sum, counts) in self.spaces().into_iter().zip(request.spaces()) {
            if counts.requests > 0 {
                *sum += &std::mem::take(counts);
            }
            debug_assert!(counts.fields().all(|field| *field == 0), "all that is counted belongs to a request");
        }
    }

    pub fn transactions(mut self) -> u64 {
        self.spaces().into_iter().map(|counts| counts.transactions()).sum()
    }

    /// Its counts in every space together.
    pub fn total(mut self) -> Counts {
        self.spaces().into_iter().fold(Counts::default(), |mut total, counts| {
            total += counts;
            total
        })
    }

    /// Adds the traffic of untimed blocks, given what a gauge counted of the timed blocks and of those.
    pub fn extend(&mut self, mut timed: InstructionTraffic, mut untimed: InstructionTraffic) {
        let requests = untimed.total().requests as f64 / timed.total().requests.max(1) as f64;
        for ((real, timed), untimed) in self.spaces().into_iter().zip(timed.spaces()).zip(untimed.spaces()) {
            for ((real, &mut timed), &mut untimed) in real.fields().zip(timed.fields()).zip(untimed.fields()) {
                *real += match (*real, timed) {
                    (0, 0) => untimed,
                    (real, 0) => untimed.max((real as f64 * requests).round() as u64),
                    (real, timed) => (real as f64 * (untimed as f64 / timed as f64)).round() as u64,
                };
            }
        }
    }
}

/// What the SMs of one host thread count.
pub struct Tally {
    pub executions: Executions,
    pub traffic: Vec<InstructionTraffic>,
    /// Kept for a profile.
    pub details: Details,
    /// Kept by a gauge: the steps that global accesses take through the load-store unit.
    pub(super) gauged_lines: u64,
    pub(super) bank_uses: BankUses,
}

impl Tally {
    /// About the most that an instruction takes.
    pub const INSTRUCTION_BYTES: usize = size_of::<InstructionTraffic>() + Stalls::INSTRUCTION_BYTES;

    pub fn new(instructions: usize) -> Self {
        Tally {
            executions: Executions::new(instructions),
            traffic: Vec::new(),
            details: Details::default(),
            gauged_lines: 0,
            bank_uses: BankUses::default(),
        }
    }

    /// With the counters that its options ask for.
    pub fn for_kernel(DecodedKernel { program, options, .. }: &DecodedKernel) -> Self {
        let mut tally = Tally::new(program.code.len());
        if options.profile || options.counts_lanes {
            tally.executions.guarded_lanes = vec![0; program.code.len()];
        }
        tally
    }

    pub fn with_traffic(kernel: &DecodedKernel, plan: &Plan) -> Self {
        Tally { traffic: vec![InstructionTraffic::default(); plan.memory_instructions], ..Tally::for_kernel(kernel) }
    }

    pub fn add_traffic(&mut self, other: &Tally) {
        self.traffic.iter_mut().zip(&other.traffic).for_each(|(sum, &more)| sum.add(more));
    }

    /// At the end of a profiled run: the cycles after each warp's last issue.
    pub fn add_last_stalls(&mut self, clocks: &[SmClock]) {
        for (&(pc, reason), &cycles) in clocks.iter().flat_map(|sm| &sm.probe).flat_map(|probe| &probe.last_stalls) {
            self.details.stalls.charge(pc, reason, cycles);
        }
    }

    /// Makes each issue of an instruction stand for as many as its weight.
    pub fn scale(&mut self, weights: &[f64], plan: &Plan) {
        self.executions.scale(weights);
        for (usage, &weight) in
            plan.code.iter().zip(weights).filter_map(|(timed, weight)| Some((timed.memory?, weight)))
        {
            self.traffic[usage.index as usize].spaces().into_iter().for_each(|counts| counts.scale(weight));
        }
        self.details.stalls.scale(weights);
        self.details.accesses.scale(weights);
    }

    pub fn sum(tallies: &[Tally]) -> Tally {
        let mut sum = Tally::new(tallies[0].executions.iter().len());
        sum.traffic.resize(tallies[0].traffic.len(), InstructionTraffic::default());
        for tally in tallies {
            sum.executions.add(&tally.executions);
            sum.add_traffic(tally);
            sum.gauged_lines += tally.gauged_lines;
            sum.details.add(&tally.details);
        }
        sum
    }
}

/// How one SM's time went.
#[derive(Default)]
pub struct Activity {
    pub issue_cycles: u64,
    pub unit_cycles: [u64; UNITS.next_power_of_two()],
    /// Summed over warps.
    pub cycles_awaiting_replies: u64,
    pub cycles_awaiting_all: u64,
    pub resident_cycles: u64,
}
