//! A rough measure of what warps do, which needs no timing: enough to tell whether blocks are alike, and
//! whether a guessed launch did the kernel's work.

use std::collections::BTreeMap;

use super::lanes::{Lanes, WARP_SIZE};
use super::state::Touch;
use crate::compile::{Pc, Program};

const SECTOR_SHIFT: u32 = 5;

#[derive(Clone, Copy, Default)]
pub struct Accesses {
    pub requests: u64,
    pub lanes: u64,
    /// Runs of neighbouring lanes within one sector.
    pub runs: u64,
}

#[derive(Clone)]
pub struct Survey {
    /// Of each instruction.
    pub accesses: Vec<Accesses>,
    /// The most instructions that one warp has executed.
    pub longest_warp: u64,
}

impl Survey {
    pub fn new(instructions: usize) -> Self {
        Survey { accesses: vec![Accesses::default(); instructions], longest_warp: 0 }
    }

    #[inline(always)]
    pub fn reached(&mut self, pc: Pc, lanes: Lanes, offset: impl Fn(usize) -> u32) {
        let starts = Lanes::matching(|lane| (offset(lane) ^ offset((lane + 1) % WARP_SIZE)) >> SECTOR_SHIFT != 0);
        let accesses = &mut self.accesses[pc as usize];
        accesses.requests += 1;
        accesses.lanes += u64::from(lanes.count());
        accesses.runs += u64::from((starts & lanes).count().max(1));
    }

    pub fn touched(&mut self, pc: Pc, touch: &Touch) {
        let in_dram = touch.global | touch.constant;
        let offset = |lane| match (in_dram.has(lane), (touch.shared | touch.local).has(lane)) {
            (true, _) => touch.addresses[lane] as u32,
            (_, true) => touch.offsets[lane],
            _ => 0,
        };
        self.reached(pc, in_dram | touch.shared | touch.local, offset);
    }

    /// Summed over surveys of one program, for each PTX line at which a lane made an access.
    pub(crate) fn lanes_by_line<'a>(
        surveys: impl Iterator<Item = &'a Survey>,
        program: &Program,
    ) -> BTreeMap<u32, u64> {
        let mut lanes = BTreeMap::new();
        for (accesses, emitted) in surveys.flat_map(|survey| survey.accesses.iter().zip(&program.code)) {
            if accesses.lanes > 0 {
                *lanes.entry(emitted.instr.position.line).or_default() += accesses.lanes;
            }
        }
        lanes
    }

    pub fn add(&mut self, other: &Survey) {
        for (own, other) in self.accesses.iter_mut().zip(&other.accesses) {
            (own.requests, own.runs) = (own.requests + other.requests, own.runs + other.runs);
            own.lanes += other.lanes;
        }
        self.longest_warp = self.longest_warp.max(other.longest_warp);
    }
}
