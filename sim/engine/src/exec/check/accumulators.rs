//! The registers of `wgmma`, which nothing may use between the product and its wait.
//!
//! The compiler may copy or spill them meanwhile, as their values are already there, so a copy only passes their state on.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::exec::state::Core;
use crate::exec::step::Issued;
use crate::fault::{Fault, FaultKind};
use gpusim_compiler::Pc;
use gpusim_ir::machine::{Instr, Operation, Reg};
use gpusim_ir::{AsyncOp, WarpgroupMultiply};

/// One warp's.
#[derive(Clone, Default)]
pub struct Accumulators {
    /// With the product that writes each, and how many groups had been committed before it.
    in_flight: FxHashMap<Reg, (Pc, u32)>,
    /// Those that other instructions have written since the last wait, if no fence has come after that wait.
    unfenced: Option<FxHashSet<Reg>>,
    has_fenced: bool,
}

enum Hazard {
    InFlight(Pc),
    Unfenced,
}

impl Accumulators {
    pub fn note(&mut self, op: AsyncOp, commits: u32) {
        match op {
            AsyncOp::WarpgroupFence => (self.unfenced, self.has_fenced) = (None, true),
            AsyncOp::WarpgroupWait(pending) => {
                self.in_flight.retain(|_, &mut (_, group)| group >= commits.saturating_sub(pending));
                self.unfenced.get_or_insert_default();
            }
            _ => {}
        }
    }

    fn follow(&mut self, instr: &Instr, pc: Pc, commits: u32) -> Option<Hazard> {
        let product = |reg: Reg| self.in_flight.get(&reg).map(|&(pc, _)| Hazard::InFlight(pc));
        match instr.op {
            Operation::Async(AsyncOp::Multiply { multiply, .. }) if !instr.results.is_empty() => {
                let registers =
                    |from: usize, to: usize| instr.operands[from..to].iter().filter_map(|value| value.reg());
                let own = if multiply.a_in_registers { WarpgroupMultiply::A } else { multiply.first_sum() };
                let is_unfenced = |reg| self.unfenced.as_ref().is_some_and(|written| written.contains(&reg));
                let lacks_fence = !self.has_fenced || registers(own, instr.operands.len()).any(is_unfenced);
                let hazard =
                    registers(0, multiply.first_sum()).find_map(product).or(lacks_fence.then_some(Hazard::Unfenced));
                self.in_flight.extend(instr.results.iter().map(|&reg| (reg, (pc, commits))));
                self.unfenced.iter_mut().for_each(|written| written.retain(|reg| !instr.results.contains(reg)));
                hazard
            }
            _ if self.in_flight.is_empty() && self.unfenced.is_none() => None,
            op => {
                let is_copy = op == Operation::Copy;
                let hazard = instr.reads().filter(|_| !is_copy).find_map(product);
                for (word, &result) in instr.results.iter().enumerate() {
                    let source = instr.operands.get(word).and_then(|value| value.reg()).filter(|_| is_copy);
                    match source.and_then(|source| self.in_flight.get(&source).copied()) {
                        Some(state) => self.in_flight.insert(result, state),
                        None => self.in_flight.remove(&result),
                    };
                    if let Some(written) = &mut self.unfenced {
                        let is_written = !is_copy || source.is_some_and(|source| written.contains(&source));
                        _ = if is_written { written.insert(result) } else { written.remove(&result) };
                    }
                }
                hazard
            }
        }
    }
}

impl Core {
    /// The instruction is about to run.
    #[cold]
    pub(in crate::exec) fn check_unfinished_work(&mut self, issued: Issued) -> Result<(), Box<Fault>> {
        let (kernel, instr, warp) = (issued.context.kernel, &self.emitted(issued).instr, &self.warps[issued.warp]);
        if instr.op == Operation::Exit {
            return self.check_exit(issued);
        }
        let (pc, Some(checks)) = (warp.flow.current.pc, &mut self.checks) else { return Ok(()) };
        let message = match checks.blocks[warp.block].accumulators[warp.rank].follow(instr, pc, warp.waits.commits) {
            None => return Ok(()),
            Some(Hazard::InFlight(product)) => format!(
                "an accumulator is used before its `wgmma`, on line {}, has been committed and waited for",
                kernel.program.parts.describe(kernel.program.code[product as usize].instr.position.line)
            ),
            Some(Hazard::Unfenced) => {
                "no `wgmma.fence` lies between this `wgmma` and what wrote its registers".to_owned()
            }
        };
        self.raise(pc, kernel, |core| core.fault(issued, issued.lanes.first(), FaultKind::Race, message))
    }
}
