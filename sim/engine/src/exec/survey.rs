//! How many lanes each instruction's accesses had, which tells whether a guessed launch did the kernel's work.

use std::collections::BTreeMap;

use super::lanes::Lanes;
use super::state::LaneAccess;
use gpusim_compiler::{Pc, Program};

pub struct Survey {
    /// Of each instruction.
    lanes: Vec<u64>,
}

impl Survey {
    pub fn new(instructions: usize) -> Self {
        Survey { lanes: vec![0; instructions] }
    }

    pub fn reached(&mut self, pc: Pc, lanes: Lanes) {
        self.lanes[pc as usize] += u64::from(lanes.count());
    }

    pub fn touched(&mut self, pc: Pc, lane_access: &LaneAccess) {
        self.reached(pc, lane_access.global | lane_access.constant | lane_access.shared | lane_access.local);
    }

    /// Summed over surveys of one program, for each PTX line at which a lane made an access.
    pub(crate) fn lanes_by_line<'a>(
        surveys: impl Iterator<Item = &'a Survey>,
        program: &Program,
    ) -> BTreeMap<u32, u64> {
        let mut by_line = BTreeMap::new();
        for (&lanes, emitted) in surveys.flat_map(|survey| survey.lanes.iter().zip(&program.code)) {
            if lanes > 0 {
                *by_line.entry(emitted.instr.position.line).or_default() += lanes;
            }
        }
        by_line
    }
}
