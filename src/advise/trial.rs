//! Simulates a launch again, with one thing changed.

use gpusim_engine::options::{RunOptions, WhatIf};

use super::Flags;
use super::finding::{Case, Change};
use crate::shell::input::Input;
use crate::shell::simulation::Simulation;

/// How far a block's mean work in the whole grid may be from that in its whole waves.
const UNLIKE_WORK: f64 = 0.05;

pub struct Trials<'a> {
    pub flags: &'a Flags,
    pub input: &'a Input,
    pub options: RunOptions,
}

impl Trials<'_> {
    /// `None` if the changed kernel cannot be compiled or launched, faults, or says nothing of the remedy.
    pub fn cycles(&self, case: &Case, change: &Change) -> Option<u64> {
        let Input { config, ptx, plan, .. } = self.input;
        let (mut config, mut ptx, mut plan, mut what_if) = (config.clone(), ptx.clone(), plan.clone(), None);
        let launch = &mut plan.launches[case.number];
        match change {
            Change::Suppose(supposed) => what_if = Some(supposed.clone()),
            &Change::MaxRegisters(cap) => {
                launch.compile.max_registers = Some(cap);
                ptx.lift_register_bounds(&launch.kernel, launch.shape.block);
            }
            &Change::Carveout(bytes) => launch.shape.carveout_bytes = Some(bytes),
            Change::Place(place) => launch.compile.placements.push(place.clone()),
            Change::Set(setting) => config = self.flags.input.config.load_changed(setting).ok()?,
        }

        // The launches before it make its data, and leave the caches as it found them.
        let mut simulation = Simulation::new(&config, ptx, &plan).ok()?;
        if self.flags.simulation.warm {
            simulation.warm_up(&self.options).ok()?;
        }
        for earlier in &plan.launches[..case.number] {
            simulation.launch(earlier, &self.options).ok()?;
        }
        let options = RunOptions { what_if, ..self.options.clone() };
        let report = simulation.launch(&plan.launches[case.number], &options).ok()?;
        let cycles = report.timing?.cycles;
        let &Change::Suppose(WhatIf::FirstBlocks(blocks)) = change else { return Some(cycles) };
        // Those blocks would share the whole grid's work, which is only as simple as that if the others are like them.
        let fixed = u64::from(case.chip.launch.fixed_cycles);
        let growth = case.report.warp_instructions as f64 / report.warp_instructions as f64;
        let are_alike = (growth * blocks as f64 / case.blocks() as f64 - 1.0).abs() <= UNLIKE_WORK;
        are_alike.then(|| fixed + ((cycles - fixed) as f64 * growth).round() as u64)
    }
}
