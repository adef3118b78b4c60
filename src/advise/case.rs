//! A launch that is to get advice, and the questions that findings ask of its profile and its code.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use gpusim_arch::config::{Config as Chip, Feature};
use gpusim_arch::rules::{Demand, blocks_in, occupancy, resident_clusters};
use gpusim_compiler::{Placeable, Program};
use gpusim_engine::what_if::WhatIf;
use gpusim_ir::machine::Operation;
use gpusim_ir::{AsyncOp, LaunchBounds, Order, Region};

use super::code::Facts;
use super::longest::ProfiledLaunch;
use crate::report::{AccessKind, AccessProfile, InstructionProfile, Profile, Report, Stall, Timing};
use crate::run::checkpoint::Checkpoint;
use crate::workload::{Dimensions, PlannedLaunch};
use crate::{Config, Ptx, Space, Workload};

/// Of each kind of access. The others are too light to matter.
const MOST_VARIABLES: usize = 16;
/// More would take the host's memory and time, and hide little more latency.
const MOST_INTERLEAVED: u32 = 4;
/// The engine numbers a scheduler's warps in a byte.
const MOST_WARPS_PER_SCHEDULER: u32 = 256;

/// A launch as it ran.
pub struct Case<'a> {
    pub config: &'a Config,
    pub chip: &'a Chip,
    /// The module of its kernel.
    pub ptx: &'a Ptx,
    pub checkpoint: &'a Checkpoint<'a>,
    pub launch: &'a PlannedLaunch,
    pub bounds: LaunchBounds,
    pub report: &'a Report,
    pub timing: &'a Timing,
    pub profile: &'a Profile,
    pub variables: &'a Variables,
    pub constraints: Constraints,
    pub code: &'a [Facts],
}

/// The instructions of a kernel that rule some of the usual remedies out.
#[derive(Clone, Copy, Default)]
pub struct Constraints {
    /// Single threads issue them, and they fix the layout of their tiles.
    pub has_bulk_copies: bool,
    /// It fixes the layout of its tiles too, the block's size, and which thread holds which result.
    pub has_wgmma: bool,
    /// Its counts are written for the registers that the kernel starts with.
    pub has_setmaxnreg: bool,
}

impl Constraints {
    pub fn of(program: &Program) -> Self {
        let mut found = Constraints::default();
        for emitted in &program.code {
            match emitted.instr.op {
                Operation::Async(AsyncOp::Bulk(_)) => found.has_bulk_copies = true,
                Operation::Async(AsyncOp::Multiply { .. }) => found.has_wgmma = true,
                Operation::Async(AsyncOp::SetRegisters { .. }) => found.has_setmaxnreg = true,
                _ => {}
            }
        }
        found
    }

    pub fn has_tiles(self) -> bool {
        self.has_bulk_copies || self.has_wgmma
    }

    pub fn has_warpgroups(self) -> bool {
        self.has_wgmma || self.has_setmaxnreg
    }
}

/// Where the compiler put a kernel's variables.
pub struct Variables {
    pub placeables: Vec<Placeable>,
    /// Those of a fixed size.
    pub shared: Vec<Region>,
    pub static_shared_bytes: u64,
}

impl Variables {
    pub fn of(program: &Program) -> Self {
        let Program { placeables, shared_variables, static_shared_bytes, .. } = program;
        Variables {
            placeables: placeables.clone(),
            shared: shared_variables.clone(),
            static_shared_bytes: *static_shared_bytes,
        }
    }
}

impl<'a> Case<'a> {
    pub fn new(workload: &'a Workload, config: &'a Config, profiled: &'a ProfiledLaunch<'a>) -> Self {
        let &ProfiledLaunch { ref checkpoint, ref report, ref variables, constraints, ref code } = profiled;
        let (launch, timing) = (checkpoint.launch(), report.timing.as_ref().expect("the launch was timed"));
        let (ptx, profile) = (workload.module_of(launch), timing.profile.as_ref().expect("the launch was profiled"));
        let bounds = ptx.ir().function(launch.kernel.id()).bounds;
        Case {
            config,
            chip: config.machine(),
            ptx,
            checkpoint,
            launch,
            bounds,
            report,
            timing,
            profile,
            variables,
            constraints,
            code,
        }
    }

    pub fn blocks(&self) -> u64 {
        Dimensions(self.launch.shape.grid).count()
    }

    pub fn block_threads(&self) -> u64 {
        Dimensions(self.launch.shape.block).count()
    }

    pub fn threads(&self) -> u64 {
        self.blocks().saturating_mul(self.block_threads())
    }

    /// The blocks that the chip holds at once, which are whole clusters.
    pub fn wave(&self) -> u64 {
        let per_sm = self.report.occupancy.blocks_per_sm;
        match self.report.cluster_size.map(blocks_in).filter(|_| self.chip.clusters.is_some()) {
            Some(blocks) => blocks * u64::from(resident_clusters(self.chip, blocks as u32, per_sm)),
            None => u64::from(per_sm * self.chip.sms),
        }
    }

    /// The blocks that an SM would hold if each asked for this much shared memory.
    pub fn blocks_per_sm_with(&self, shared_bytes: u64) -> u32 {
        let demand = Demand {
            threads: self.block_threads() as u32,
            registers: self.report.registers.per_thread,
            shared_bytes,
            parameter_bytes: self.profile.views.parameter_bytes,
            barriers: self.profile.views.barriers,
            blocks: self.blocks(),
            carveout_bytes: self.launch.shape.carveout_bytes,
            cluster_blocks: self.report.cluster_size.map(|size| size.into_iter().product()),
        };
        occupancy(self.chip, &demand).blocks_per_sm
    }

    /// What else must change for a block of this many threads to launch and stay within its arrays.
    pub fn to_enlarge_block(&self, threads: u64) -> String {
        let bound = self.bounds.required_block.or(self.bounds.max_block).map(|block| Dimensions(block).count());
        let needs = [
            (bound.is_some_and(|bound| bound < threads), " Raise its __launch_bounds__ to match."),
            (self.profile.views.shared_bytes > 0, " Shared arrays with an element for each thread must grow too."),
        ];
        needs.into_iter().filter_map(|(is_needed, text)| is_needed.then_some(text)).collect()
    }

    pub fn warps(&self) -> u64 {
        self.blocks().saturating_mul(self.block_threads().div_ceil(32))
    }

    pub fn instructions_per_warp(&self) -> u64 {
        self.report.warp_instructions / self.warps()
    }

    /// Whether its warps do their own work in plain instructions, which a remedy could rearrange. Tiles that the chip's
    /// units move, and warps that wait for them or for other blocks, fix a kernel's structure.
    pub fn is_plain(&self) -> bool {
        let is_asynchronous = |op| matches!(op, Operation::Async(_) | Operation::Mbarrier(..));
        let is_waiting = self.has(is_asynchronous) || !self.executed(|facts| facts.polls).is_empty();
        !is_waiting && self.report.cluster_size.is_none() && !self.launch.is_cooperative
    }

    /// The places of the instructions that ran and pass a test, in order.
    pub fn executed(&self, test: impl Fn(&Facts) -> bool) -> Vec<usize> {
        (0..self.code.len())
            .filter(|&at| self.profile.instructions[at].executions > 0 && test(&self.code[at]))
            .collect()
    }

    pub fn has(&self, test: impl Fn(Operation) -> bool) -> bool {
        !self.executed(|facts| test(facts.op)).is_empty()
    }

    /// The variables that plain accesses of a kind reach in a space, the most requested first.
    pub fn variables_with(&self, space: Space, kind: AccessKind) -> Vec<Variable<'a>> {
        let mut found = BTreeMap::<_, Variable>::new();
        for place in self.heaviest(|instruction| instruction.executions) {
            let is_plain = match self.code[place].op {
                Operation::Load(access) | Operation::Store(access) => access.order == Order::Weak,
                op => matches!(op, Operation::Atomic(..)),
            };
            for example in &self.profile.instructions[place].accesses {
                if is_plain && (example.space, example.kind) == (space, kind) {
                    let name = &example.variables[0][..];
                    found.entry(name).or_insert(Variable { name, places: Vec::new(), example }).places.push(place);
                }
            }
        }
        let mut variables = Vec::from_iter(found.into_values());
        variables.sort_by(|a, b| self.weight(&b.places).total_cmp(&self.weight(&a.places)));
        variables.truncate(MOST_VARIABLES);
        variables
    }

    pub fn chip_has(&self, feature: Feature) -> bool {
        !self.chip.capabilities.lacks.contains(&feature)
    }

    pub fn writes(&self, name: &str) -> bool {
        let is_write = |kind| matches!(kind, AccessKind::Store | AccessKind::Atomic);
        self.profile.variables.iter().any(|variable| variable.name == name && is_write(variable.kind))
    }

    /// These instructions' share of all that were issued.
    pub fn weight(&self, places: &[usize]) -> f64 {
        let issued = places.iter().map(|&place| self.profile.instructions[place].warp_instructions as f64);
        issued.sum::<f64>() / self.report.warp_instructions.max(1) as f64
    }

    /// The share of all warps' time that is charged to these instructions, for one reason.
    pub fn stall_share(&self, places: &[usize], reason: Stall) -> f64 {
        let cycles = places.iter().filter_map(|&place| self.profile.instructions[place].stall_cycles.get(&reason));
        cycles.map(|&cycles| cycles as f64).sum::<f64>() / self.profile.warp_cycles.max(1) as f64
    }

    /// The innermost loops of these instructions.
    pub fn loops_of(&self, places: &[usize]) -> HashSet<&'a RangeInclusive<usize>> {
        places.iter().filter_map(|&place| self.code[place].in_loop.as_ref()).collect()
    }

    /// The innermost loops that hold an instruction of some kind.
    pub fn loops_with(&self, test: impl Fn(Operation) -> bool) -> HashSet<&'a RangeInclusive<usize>> {
        let places = self.executed(|facts| test(facts.op));
        let holds = |own: &&RangeInclusive<usize>| {
            places.get(places.partition_point(|place| place < own.start())).is_some_and(|place| own.contains(place))
        };
        self.code.iter().filter_map(|facts| facts.in_loop.as_ref()).filter(holds).collect()
    }

    /// A share for each instruction, as [`WhatIf::Spared`] takes them.
    pub fn spared(&self, share: impl Fn(usize, &Facts) -> f64) -> Vec<f64> {
        self.code.iter().enumerate().map(|(place, facts)| share(place, facts)).collect()
    }

    /// What stands for threads that each take so many independent elements. Blocks that have block memory cannot be
    /// more than its slots.
    pub fn interleaved(&self, elements: u32) -> Option<WhatIf> {
        let room = MOST_WARPS_PER_SCHEDULER / self.chip.limits.warps_per_sm.div_ceil(self.chip.issue.schedulers);
        let has_slots = self.report.block_memory.as_ref().is_some_and(|memory| memory.bytes_per_block > 0);
        Some(elements.min(MOST_INTERLEAVED).min(room))
            .filter(|&factor| factor > 1 && !has_slots)
            .map(WhatIf::Interleaved)
    }

    /// The places of the instructions that have any weight, the heaviest first.
    pub fn heaviest(&self, weight: impl Fn(&InstructionProfile) -> u64) -> Vec<usize> {
        let weights: Vec<_> = self.profile.instructions.iter().map(weight).collect();
        let mut places: Vec<_> = (0..weights.len()).filter(|&place| weights[place] > 0).collect();
        places.sort_by_key(|&place| Reverse(weights[place]));
        places
    }
}

/// One kind of access to a buffer or an array.
#[derive(Clone)]
pub struct Variable<'a> {
    pub name: &'a str,
    /// Its instructions, the most executed first, and the accesses of that one.
    pub places: Vec<usize>,
    pub example: &'a AccessProfile,
}

pub fn places_of(variables: &[Variable]) -> Vec<usize> {
    variables.iter().flat_map(|variable| &variable.places).copied().collect()
}

pub fn set_of(places: &[usize]) -> HashSet<usize> {
    places.iter().copied().collect()
}

/// As the engine takes them.
pub fn numbers(places: &[usize]) -> Vec<u32> {
    places.iter().map(|&place| place as u32).collect()
}

/// Their names in a sentence.
pub fn listed(variables: &[Variable]) -> String {
    let mut names = Vec::new();
    for name in variables.iter().map(|variable| format!("`{}`", variable.name)) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}
