//! Rewrites a plan as a [`WhatIf`] asks.

use super::plan::{ALWAYS_READY, MemoryUse, Plan, Timed, pipe_cycles};
use crate::memory::{Cycle, scramble};
use crate::what_if::WhatIf;
use gpusim_arch::config::{Config, Pipe};
use gpusim_compiler::Pc;

/// Another way in which a share of an instruction's issues are timed.
#[derive(Clone)]
pub struct Variant {
    share: f64,
    pub(super) timed: Timed,
}

impl Plan {
    pub(super) fn suppose(&mut self, what_if: &WhatIf, config: &Config) {
        match what_if {
            WhatIf::IdealAccesses(places) => {
                places.iter().for_each(|&pc| self.change_use(pc, |own| own.is_ideal = true))
            }
            WhatIf::Staged(places) => places.iter().for_each(|&pc| self.change_use(pc, |own| own.is_staged = true)),
            WhatIf::Persistent => self.keeps_staged_lines = true,
            WhatIf::Prefetched(loads) => {
                loads.iter().for_each(|&(pc, pending)| self.change_use(pc, |own| own.pending_loads = Some(pending)));
            }
            WhatIf::PackedLanes(shares) => self.vary(shares, |timed| timed.only_results.map(|_| weightless(timed))),
            WhatIf::Spared(shares) => self.vary(shares, |timed| Some(absent(timed))),
            WhatIf::InFloats(places) => {
                for &pc in places {
                    let timed = &mut self.code[pc as usize];
                    (timed.unit, timed.pipe_cycles) = (Pipe::Float as u8, pipe_cycles(config, Pipe::Float, 1));
                    (timed.latency, timed.bank_cycles) = (config.operations.float.latency_cycles, [[0; 2]; 2]);
                    (timed.issue_cycles, timed.next_cycles) =
                        (config.issue.interval_cycles, config.issue.interval_cycles);
                }
            }
            WhatIf::NoBarriers(places) => {
                places.iter().for_each(|&pc| self.code[pc as usize] = absent(&self.code[pc as usize]));
            }
            WhatIf::SwappedAxes | WhatIf::Interleaved(_) | WhatIf::LessShared(_) | WhatIf::FirstBlocks(_) => {}
        }
    }

    fn change_use(&mut self, pc: Pc, change: impl FnOnce(&mut MemoryUse)) {
        self.code[pc as usize].memory.as_mut().map(change);
    }

    fn vary(&mut self, shares: &[f64], variant_of: impl Fn(&Timed) -> Option<Timed>) {
        self.variants.resize(self.code.len(), None);
        for ((timed, variant), &share) in self.code.iter_mut().zip(&mut self.variants).zip(shares) {
            match variant_of(timed) {
                Some(varied) if share >= 1.0 => *timed = varied,
                // Only the full way of issuing looks for a variant.
                Some(varied) if share > 0.0 => {
                    (*variant, timed.only_results) = (Some(Variant { share, timed: varied }), None);
                }
                _ => {}
            }
        }
    }

    /// How one issue of an instruction is timed. Chance picks it, as taking turns could fall into step with a loop.
    #[cold]
    pub fn variant_of(&self, pc: Pc, warp: usize, now: Cycle) -> &Timed {
        let draw = || scramble(scramble(now.0 << 16 | warp as u64) << 32 | u64::from(pc)) as f64 / f64::from(u32::MAX);
        let variant = self.variants[pc as usize].as_ref().filter(|variant| draw() <= variant.share);
        variant.map_or(&self.code[pc as usize], |variant| &variant.timed)
    }
}

fn weightless(timed: &Timed) -> Timed {
    Timed { issue_cycles: 0, bank_cycles: [[0; 2]; 2], pipe_cycles: 0, float_cycles: 0, ..timed.clone() }
}

fn absent(timed: &Timed) -> Timed {
    Timed {
        unit: Pipe::Control as u8,
        latency: 0,
        next_cycles: 0,
        jump_cycles: 0,
        path_switch_cycles: 0,
        memory: None,
        only_results: None,
        guard: (ALWAYS_READY, 0),
        ..weightless(timed)
    }
}
