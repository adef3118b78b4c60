//! A profile's instructions, summed by the line that they came from.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use super::sources::printable;
use crate::render::{count, counted, size, sum};
use crate::report::{
    AccessKind, AccessProfile, CodeOrigin, InstructionProfile, Profile, SourcePlace, StallCycles, Traffic,
};
use crate::source_code::file_name;

/// A line of the source where the PTX says which, and otherwise of the PTX. It displays as `k.cu:12` or `PTX 40`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum CodeLine {
    /// A line of a source file.
    Source(SourcePlace),
    /// A line of the PTX, counted from 1.
    Ptx(u32),
    /// A line of a linked module, and where it is in its part.
    Part(u32, SourcePlace),
}

impl CodeLine {
    /// The line that an instruction came from.
    pub fn of(instruction: &InstructionProfile) -> Self {
        match (&instruction.source, &instruction.ptx_place) {
            (Some(source), _) => CodeLine::Source(source.clone()),
            (None, Some(in_part)) => CodeLine::Part(instruction.ptx_line, in_part.clone()),
            (None, None) => CodeLine::Ptx(instruction.ptx_line),
        }
    }
}

impl fmt::Display for CodeLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CodeLine::Source(source) | CodeLine::Part(_, source) => {
                write!(f, "{}:{}", printable(file_name(&source.file)), source.line)
            }
            CodeLine::Ptx(line) => write!(f, "PTX {line}"),
        }
    }
}

/// A line, with what its instructions cost.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Line<'a> {
    /// Which line it is.
    pub place: CodeLine,
    /// The instructions that came from it, in the program's order.
    pub instructions: Vec<&'a InstructionProfile>,
}

/// The lines that ran, the costliest first.
pub fn lines(profile: &Profile) -> Vec<Line<'_>> {
    let mut by_place = BTreeMap::<_, Vec<_>>::new();
    for instruction in profile.instructions.iter().filter(|instruction| instruction.executions > 0) {
        by_place.entry(CodeLine::of(instruction)).or_default().push(instruction);
    }
    let mut lines = Vec::from_iter(by_place.into_iter().map(|(place, instructions)| Line { place, instructions }));
    lines.sort_by_cached_key(|line| Reverse(line.cycles()));
    lines
}

/// The cycles of all reasons.
pub(crate) fn cycles_of(stalls: &StallCycles) -> u64 {
    sum(stalls.values().copied())
}

/// The cycles of each reason, over all the parts.
pub(crate) fn add_stalls<'a>(parts: impl IntoIterator<Item = &'a StallCycles>) -> StallCycles {
    let mut sums = StallCycles::new();
    for (&reason, &cycles) in parts.into_iter().flatten() {
        let so_far = sums.entry(reason).or_default();
        *so_far = so_far.saturating_add(cycles);
    }
    sums
}

impl<'a> Line<'a> {
    fn sum(&self, count: impl Fn(&InstructionProfile) -> u64) -> u64 {
        sum(self.instructions.iter().map(|instruction| count(instruction)))
    }

    /// The warps' cycles that are charged to the line.
    pub fn cycles(&self) -> u64 {
        self.sum(|instruction| cycles_of(&instruction.stall_cycles))
    }

    /// Those cycles by reason.
    pub fn stall_cycles(&self) -> StallCycles {
        add_stalls(self.instructions.iter().map(|instruction| &instruction.stall_cycles))
    }

    /// The warp instructions that the line issued.
    pub fn warp_instructions(&self) -> u64 {
        self.sum(|instruction| instruction.warp_instructions)
    }

    /// The lanes that did the line's work, on average.
    pub fn mean_active_lanes(&self) -> f64 {
        self.sum(|instruction| instruction.active_lanes) as f64 / self.sum(|instruction| instruction.executions) as f64
    }

    /// The line's accesses, each with the reason that its instruction is in the program.
    pub fn accesses(&self) -> impl Iterator<Item = (CodeOrigin, &'a AccessProfile)> {
        self.instructions.iter().flat_map(|&found| found.accesses.iter().map(|access| (found.origin, access)))
    }

    pub(crate) fn sum_of_accesses(&self, count: impl Fn(&AccessProfile) -> u64) -> u64 {
        sum(self.accesses().map(|(_, access)| count(access)))
    }

    /// What the line had the tensor cores compute.
    pub fn tensor_multiply_adds(&self) -> u64 {
        self.sum(|instruction| instruction.tensor_multiply_adds.unwrap_or(0))
    }

    /// The sectors of its bulk copies, and of its accesses to other blocks.
    pub(crate) fn unit_transactions(&self) -> u64 {
        self.sum(|found| sum(found.bulk.iter().chain(&found.remote).map(|unit| unit.traffic.transactions)))
    }

    /// What the line gave the copy engine, the network between SMs and the tensor cores to do, in words.
    pub(crate) fn work_of_units(&self) -> Vec<String> {
        let mut kinds = BTreeMap::<_, Vec<&Traffic>>::new();
        for found in &self.instructions {
            for (route, unit) in [("bulk", &found.bulk), ("remote", &found.remote)] {
                unit.iter().for_each(|unit| kinds.entry((route, unit.kind)).or_default().push(&unit.traffic));
            }
        }
        let describe = |((route, kind), parts): ((&str, AccessKind), Vec<&Traffic>)| {
            let is_reduction = (route, kind) == ("bulk", AccessKind::Atomic);
            let kind = if is_reduction { "reduction".into() } else { format!("{kind:?}").to_lowercase() };
            let requests = counted(sum(parts.iter().map(|traffic| traffic.requests)), "request");
            format!("{route} {kind}: {} in {requests}", size(sum(parts.iter().map(|traffic| traffic.bytes_moved))))
        };
        let products = Some(self.tensor_multiply_adds()).filter(|&all| all > 0);
        let products = products.map(|all| format!("tensor cores: {} multiply-adds", count(all)));
        kinds.into_iter().map(describe).chain(products).collect()
    }

    /// The bytes that the line's spill code moved.
    pub fn spill_bytes(&self) -> u64 {
        let spills = self.accesses().filter(|(origin, _)| *origin == CodeOrigin::Spill);
        sum(spills.map(|(_, access)| access.cost.traffic.bytes_moved))
    }

    /// The hit rate in the SM's own caches, if the line looked anything up.
    pub fn hit_percent(&self) -> Option<f64> {
        let lookups = || self.accesses().filter_map(|(_, access)| access.cost.cache.as_ref());
        let hits = sum(lookups().map(|cache| cache.hits));
        let all = hits.saturating_add(sum(lookups().map(|cache| cache.misses)));
        (all > 0).then(|| 100.0 * hits as f64 / all as f64)
    }
}
