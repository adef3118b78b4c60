//! Makes the profile of a finished launch.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::accesses::{Reached, Server, VariableCounts};
use super::pattern::describe;
use crate::exec::{DecodedKernel, WARP_SIZE};
use crate::report::views::{Chip, Interval, Views};
use crate::report::{
    AccessCost, AccessKind, AccessProfile, CodeOrigin, Hits, InstructionProfile, Profile, UnitTraffic, VariableTraffic,
};
use crate::timing::Finished;
use crate::timing::plan::Direction;
use crate::timing::roofline::{float_operations, tensor_multiply_adds};
use crate::timing::summary::{banked, traffic};
use crate::timing::tally::{Counts, InstructionTraffic};
use gpusim_arch::rules::{Demand, occupancy};
use gpusim_ir::machine::Origin;
use gpusim_ir::trace::BulkUse;

impl Finished<'_> {
    pub fn profile(&self, activity: Vec<Interval>) -> Profile {
        let (program, details) = (self.kernel.program, &self.tally.details);
        let (stalls, stall_cycles) = details.stalls.sums(program.code.len());

        let known = program.code.iter().zip(program.listing()).zip(program.live());
        let counted = self.tally.executions.iter().zip(self.active_lanes()).zip(stalls);
        let mut instructions = Vec::new();
        for (((emitted, listed), live), ((issues, active_lanes), stall_cycles)) in known.zip(counted) {
            let usage = self.plan.code[instructions.len()].memory;
            let made = |part: fn(&InstructionTraffic) -> Counts| {
                let counts = usage.map(|usage| (usage.direction, part(&self.tally.traffic[usage.index as usize])));
                let made = counts.filter(|(_, counts)| counts.requests > 0);
                made.map(|(direction, counts)| UnitTraffic {
                    kind: kind_of(direction, Server::Shared),
                    traffic: traffic(counts),
                })
            };
            instructions.push(InstructionProfile {
                text: listed.text,
                ptx_line: listed.ptx_line,
                ptx_place: program.parts.locate(listed.ptx_line),
                source: emitted.instr.position.source.and_then(|line| program.source_place(line)),
                origin: match emitted.instr.origin {
                    Origin::Source => CodeOrigin::Source,
                    Origin::Spill => CodeOrigin::Spill,
                    Origin::Stack => CodeOrigin::Stack,
                },
                executions: issues.warps,
                active_lanes,
                warp_instructions: issues.warps * u64::from(listed.instructions),
                live_registers: live.registers,
                live_spill_words: live.spill_words,
                stall_cycles,
                accesses: Vec::new(),
                bulk: made(|traffic| traffic.bulk),
                remote: made(|traffic| traffic.remote),
                tensor_multiply_adds: tensor_multiply_adds(&emitted.instr)
                    .map(|each| each * active_lanes / WARP_SIZE as u64),
            });
        }

        let mut variables = BTreeMap::<_, Counts>::new();
        for (&(pc, server), reached) in details.accesses.0.iter().collect::<BTreeMap<_, _>>() {
            let usage = self.plan.code[pc as usize].memory.expect("only memory instructions make requests");
            let kind = kind_of(usage.direction, server);
            instructions[pc as usize].accesses.push(access(reached, server, kind, self.kernel));
            for (name, VariableCounts { counts, is_named }) in &reached.variables {
                *variables.entry((server, name, kind, *is_named)).or_default() += counts;
            }
        }
        let variable = |((server, name, kind, is_named), counts): ((Server, &String, _, _), _)| VariableTraffic {
            name: source_name(name, is_named, self.kernel),
            space: server.space(),
            kind,
            cost: cost(counts, server),
        };
        Profile {
            warp_cycles: self.usage.resident_cycles.round() as u64,
            stall_cycles,
            instructions,
            variables: variables.into_iter().map(variable).collect(),
            views: self.views(activity),
        }
    }

    /// By instruction.
    fn active_lanes(&self) -> impl Iterator<Item = u64> {
        let counts = self.tally.executions.iter().zip(&self.tally.executions.guarded_lanes);
        let code = self.kernel.program.code.iter().zip(counts);
        code.map(|(emitted, (issues, &guarded))| if emitted.instr.is_predicated() { guarded } else { issues.lanes })
    }

    fn views(&self, activity: Vec<Interval>) -> Views {
        let (config, demand) = (self.kernel.config, self.kernel.resources.demand);
        let percent = |demand: Demand| occupancy(config, &demand).percent;
        let operations = |is_double: bool| {
            let code = self.kernel.program.code.iter().zip(self.active_lanes());
            code.map(|(emitted, lanes)| lanes * float_operations(emitted.instr.op, is_double)).sum()
        };
        let timelines = self.clocks.iter().filter_map(|sm| sm.probe.as_ref()?.timeline.as_ref());
        Views {
            activity,
            occupancy_by_block_size: (32..=config.limits.threads_per_block)
                .step_by(32)
                .map(|threads| (threads, percent(Demand { threads, ..demand })))
                .collect(),
            occupancy_by_registers: (1..=config.registers.max_per_thread)
                .map(|registers| (registers, percent(Demand { registers, ..demand })))
                .collect(),
            single_operations: operations(false),
            double_operations: operations(true),
            shared_bytes: demand.shared_bytes,
            parameter_bytes: demand.parameter_bytes,
            barriers: demand.barriers,
            chip: Some(Chip::of(config)),
            // Only the caller has the text.
            ptx_hash: None,
            timelines: timelines.map(|recorder| recorder.timeline.clone()).collect(),
        }
    }
}

fn kind_of(direction: Direction, server: Server) -> AccessKind {
    match direction {
        Direction::Copy if server != Server::Global => AccessKind::Store,
        Direction::Load | Direction::Copy => AccessKind::Load,
        Direction::Bulk(BulkUse::Load) => AccessKind::Load,
        Direction::Store | Direction::Bulk(BulkUse::Store) => AccessKind::Store,
        Direction::Atomic | Direction::Bulk(BulkUse::Reduce) => AccessKind::Atomic,
        Direction::Prefetch | Direction::Bulk(BulkUse::Prefetch) => AccessKind::Prefetch,
        Direction::Texture => AccessKind::Texture,
    }
}

fn source_name(name: &str, is_named: bool, kernel: &DecodedKernel) -> String {
    if is_named { (kernel.program.demangler.short)(name) } else { name.into() }
}

fn access(reached: &Reached, server: Server, kind: AccessKind, kernel: &DecodedKernel) -> AccessProfile {
    let mut total = Counts::default();
    reached.variables.values().for_each(|variable| total += &variable.counts);
    let mut variables: Vec<_> = reached.variables.iter().collect();
    variables.sort_by_key(|(_, variable)| Reverse(variable.counts.requests));
    AccessProfile {
        space: server.space(),
        kind,
        cost: cost(total, server),
        pattern: describe(reached, server, kernel.config),
        variables: variables.into_iter().map(|(name, variable)| source_name(name, variable.is_named, kernel)).collect(),
        example: reached.costliest().example.clone(),
    }
}

fn cost(counts: Counts, server: Server) -> AccessCost {
    let has_banks = matches!(server, Server::Shared | Server::Block) && counts.passes > 0;
    AccessCost {
        traffic: if has_banks { banked(counts) } else { traffic(counts) },
        ideal_transactions: counts.ideal_passes,
        cache: (counts.hits + counts.misses > 0).then(|| Hits::new(counts.hits, counts.misses)),
    }
}
