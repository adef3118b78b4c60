//! Counters, kept against the instruction that caused them. The report's totals are sums of these.

use std::ops::AddAssign;

use super::bank_use::BankUses;
use super::plan::UNITS;
use super::profile::Details;
use crate::exec::Executions;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub requests: u64,
    /// Transactions of 32, 64 and 128 bytes.
    pub by_size: [u64; 3],
    /// Bank passes, or a constant access's distinct addresses.
    pub passes: u64,
    pub ideal_passes: u64,
    pub bytes_moved: u64,
    pub bytes_used: u64,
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
        self.bytes_moved += other.bytes_moved;
        self.bytes_used += other.bytes_used;
        self.hits += other.hits;
        self.misses += other.misses;
    }
}

impl Counts {
    pub fn transactions(&self) -> u64 {
        self.passes + self.by_size.iter().sum::<u64>()
    }

    fn scale(&mut self, factor: f64) {
        let Counts { requests, by_size, passes, ideal_passes, bytes_moved, bytes_used, hits, misses } = self;
        for count in [requests, passes, ideal_passes, bytes_moved, bytes_used, hits, misses].into_iter().chain(by_size)
        {
            *count = (*count as f64 * factor).round() as u64;
        }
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
}

impl InstructionTraffic {
    fn spaces(&mut self) -> [&mut Counts; 6] {
        let InstructionTraffic { global, local, shared, constant, block, register_file } = self;
        [global, local, shared, constant, block, register_file]
    }

    pub fn add(&mut self, mut other: InstructionTraffic) {
        self.spaces().into_iter().zip(other.spaces()).for_each(|(sum, more)| *sum += more);
    }

    pub fn transactions(mut self) -> u64 {
        self.spaces().into_iter().map(|counts| counts.transactions()).sum()
    }

    pub fn scale(&mut self, factor: f64) {
        self.spaces().into_iter().for_each(|counts| counts.scale(factor));
    }
}

/// What the SMs of one host thread count.
pub struct Tally {
    pub executions: Executions,
    pub traffic: Vec<InstructionTraffic>,
    /// Kept for a profile.
    pub details: Option<Details>,
    pub(super) bank_uses: BankUses,
}

impl Tally {
    /// About the most that an instruction takes.
    pub const INSTRUCTION_BYTES: usize = size_of::<InstructionTraffic>();

    pub fn new(instructions: usize) -> Self {
        Tally {
            executions: Executions::new(instructions),
            traffic: Vec::new(),
            details: None,
            bank_uses: BankUses::default(),
        }
    }

    pub fn sum(tallies: &[Tally]) -> Tally {
        let mut sum = Tally::new(tallies[0].executions.iter().len());
        sum.traffic.resize(tallies[0].traffic.len(), InstructionTraffic::default());
        for tally in tallies {
            sum.executions.add(&tally.executions);
            sum.traffic.iter_mut().zip(&tally.traffic).for_each(|(sum, &more)| sum.add(more));
            tally.details.iter().for_each(|details| sum.details.get_or_insert_default().add(details));
        }
        sum
    }
}

/// How one SM's time went.
#[derive(Default)]
pub struct Activity {
    pub issue_cycles: u64,
    pub unit_cycles: [u64; UNITS],
    /// Summed over warps.
    pub cycles_awaiting_replies: u64,
    pub cycles_awaiting_all: u64,
    pub resident_cycles: u64,
}
