//! A profile's instructions, summed by the line that they came from.

use std::collections::BTreeMap;

use crate::report::{AccessProfile, CodeOrigin, InstructionProfile, Profile, StallCycles};

use super::sources::Place;

pub struct Line<'a> {
    pub place: Place,
    pub instructions: Vec<&'a InstructionProfile>,
}

/// The lines that ran, in the order of their places.
pub fn lines(profile: &Profile) -> Vec<Line<'_>> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for instruction in profile.instructions.iter().filter(|instruction| instruction.executions > 0) {
        lines.entry(Place::of(instruction)).or_default().push(instruction);
    }
    lines.into_iter().map(|(place, instructions)| Line { place, instructions }).collect()
}

impl<'a> Line<'a> {
    fn sum(&self, count: impl Fn(&InstructionProfile) -> u64) -> u64 {
        self.instructions.iter().map(|instruction| count(instruction)).sum()
    }

    /// The warps' cycles that are charged to it.
    pub fn cycles(&self) -> u64 {
        self.sum(|instruction| instruction.stall_cycles.values().sum())
    }

    pub fn stall_cycles(&self) -> StallCycles {
        let mut sums = StallCycles::new();
        for (&reason, cycles) in self.instructions.iter().flat_map(|instruction| &instruction.stall_cycles) {
            *sums.entry(reason).or_default() += cycles;
        }
        sums
    }

    pub fn warp_instructions(&self) -> u64 {
        self.sum(|instruction| instruction.warp_instructions)
    }

    pub fn mean_active_lanes(&self) -> f64 {
        self.sum(|instruction| instruction.active_lanes) as f64 / self.sum(|instruction| instruction.executions) as f64
    }

    /// Each with what made its instruction.
    pub fn accesses(&self) -> impl Iterator<Item = (CodeOrigin, &'a AccessProfile)> {
        self.instructions.iter().flat_map(|&found| found.accesses.iter().map(|access| (found.origin, access)))
    }

    pub fn sum_of_accesses(&self, count: impl Fn(&AccessProfile) -> u64) -> u64 {
        self.accesses().map(|(_, access)| count(access)).sum()
    }

    pub fn spill_bytes(&self) -> u64 {
        let spills = self.accesses().filter(|(origin, _)| *origin == CodeOrigin::Spill);
        spills.map(|(_, access)| access.cost.traffic.bytes_moved).sum()
    }

    /// In the SM's own caches, if it looked anything up.
    pub fn hit_percent(&self) -> Option<f64> {
        let lookups = self.accesses().filter_map(|(_, access)| access.cost.cache.as_ref());
        let (hits, all) = lookups.fold((0, 0), |(hits, all), more| (hits + more.hits, all + more.hits + more.misses));
        (all > 0).then(|| 100.0 * hits as f64 / all as f64)
    }
}
