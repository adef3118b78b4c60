//! A problem that a profile shows, and the changes that might cure it.

use std::cmp::Reverse;

use gpusim_arch::config::Config as Chip;
use gpusim_arch::rules::{Demand, blocks_in, occupancy, resident_clusters};
use gpusim_compiler::{Placeable, Program};
use gpusim_engine::options::WhatIf;
use gpusim_ir::machine::Operation;
use gpusim_ir::{AsyncOp, LaunchBounds, Region};

use super::ProblemKind;
use super::longest::ProfiledLaunch;
use crate::diagnostic::{Code, Hint, Setting, SettingValue};
use crate::report::{InstructionProfile, Profile, Report, Timing};
use crate::run::checkpoint::Checkpoint;
use crate::workload::{Dimensions, Placement, PlannedLaunch};
use crate::{Config, Ptx, Workload};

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
        let &ProfiledLaunch { ref checkpoint, ref report, ref variables, constraints } = profiled;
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
        }
    }

    pub fn blocks(&self) -> u64 {
        Dimensions(self.launch.shape.grid).count()
    }

    pub fn block_threads(&self) -> u64 {
        Dimensions(self.launch.shape.block).count()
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

    /// The places of the instructions that have any weight, the heaviest first.
    pub fn heaviest(&self, weight: impl Fn(&InstructionProfile) -> u64) -> Vec<usize> {
        let weights: Vec<_> = self.profile.instructions.iter().map(weight).collect();
        let mut places: Vec<_> = (0..weights.len()).filter(|&place| weights[place] > 0).collect();
        places.sort_by_key(|&place| Reverse(weights[place]));
        places
    }
}

pub struct Finding {
    pub kind: ProblemKind,
    pub problem: String,
    pub variable: Option<String>,
    /// Places in the profile's list, the worst first.
    pub instructions: Vec<usize>,
    /// Alternatives, the simplest first.
    pub remedies: Vec<Remedy>,
    /// What to say if none of them can be simulated.
    pub untested_remedy: Option<String>,
}

impl Finding {
    pub fn new(kind: ProblemKind, problem: String, remedies: Vec<Remedy>) -> Self {
        Finding { kind, problem, variable: None, instructions: Vec::new(), remedies, untested_remedy: None }
    }
}

pub struct Remedy {
    /// The words, with `{}` where they name the setting.
    template: String,
    setting: Option<SettingValue>,
    pub change: Change,
}

impl Remedy {
    pub fn new(words: String, change: Change) -> Self {
        let setting =
            if let Change::Config(all) = &change { all.last().map(|last| Setting::Set.with(last)) } else { None };
        Remedy { template: words, setting, change }
    }

    /// A remedy whose words have `{}` where they name the setting.
    pub fn naming(setting: SettingValue, template: String, change: Change) -> Self {
        Remedy { template, setting: Some(setting), change }
    }

    /// The words with the setting as data, if there is one.
    pub fn hint(&self) -> Option<Hint> {
        Code::Approximation.note("").hint_all([self.setting.clone()?], &self.template).hint.map(|hint| *hint)
    }

    /// The words, with the library's name for the setting.
    pub fn words(&self) -> String {
        self.hint().map_or_else(|| self.template.clone(), |hint| hint.spelled(Setting::spell))
    }
}

pub enum Change {
    Suppose(WhatIf),
    /// In the place of the launch's cap and the kernel's own.
    MaxRegisters(u32),
    Carveout(u32),
    Place(Placement),
    /// As [`Config::changed`] takes them. The last is the one that a hint names.
    Config(Vec<String>),
}
