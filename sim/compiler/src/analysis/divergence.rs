//! Which values may differ between the lanes of a warp, and which code may run with only some of them.

use super::graph::Graph;
use super::reconvergence::reconvergence_points;
use super::sweeps::Sweeps;
use crate::function::{Function, RegMap};
use gpusim_ir::machine::{Instr, Operation};
use gpusim_ir::{Order, Space, Special, VoteMode, WarpOp};

pub struct Divergence {
    pub varies: RegMap<bool>,
    /// By block: the lanes may part at its end.
    pub splits: Vec<bool>,
    /// By block: it may run with only some of them.
    pub is_partial: Vec<bool>,
}

impl Divergence {
    /// A function that is called may be called by any of the lanes.
    pub fn of(function: &Function, is_called: bool) -> Self {
        let graph = Graph::of(function);
        let reconvergence_points = reconvergence_points(function, &graph);
        let mut found = Divergence {
            varies: function.per_register(false),
            splits: vec![false; function.blocks.len()],
            is_partial: vec![is_called; function.blocks.len()],
        };
        let mut sweeps = Sweeps::new(function, &graph);
        while let Some((id, instr)) = sweeps.next() {
            let reads_varying = instr.reads().any(|reg| found.varies[reg]);
            if found.is_partial[id] || varies(instr, reads_varying) {
                for &reg in &instr.results {
                    if !std::mem::replace(&mut found.varies[reg], true) {
                        sweeps.revisit_register(reg);
                    }
                }
            }
            let is_branch = matches!(instr.op, Operation::Jump | Operation::Switch) && graph.successors[id].len() > 1;
            if reads_varying && is_branch && !std::mem::replace(&mut found.splits[id], true) {
                // What lies past a block that is already marked gets marked by the branch that marked it.
                let mut pending = graph.successors[id].to_vec();
                while let Some(next) = pending.pop() {
                    if Some(next) != reconvergence_points[id] && !std::mem::replace(&mut found.is_partial[next], true) {
                        sweeps.revisit_block(next);
                        pending.extend(&graph.successors[next]);
                    }
                }
            }
        }
        found
    }
}

pub fn varies(instr: &Instr, reads_varying: bool) -> bool {
    match instr.op {
        Operation::Copy | Operation::Compute(_) | Operation::SignedFma { .. } | Operation::Alu(_) => reads_varying,
        Operation::Load(access) => {
            reads_varying || access.order != Order::Weak || matches!(access.space, Space::Local | Space::Generic)
        }
        Operation::ReadSpecial(special) => {
            !matches!(special, Special::BlockIndex(_) | Special::Sm | Special::WarpSlot | Special::BlockSlot)
        }
        Operation::Warp(WarpOp::Vote(VoteMode::All | VoteMode::Any | VoteMode::Uniform)) | Operation::Barrier(_) => {
            false
        }
        _ => true,
    }
}
