//! Branches, calls and convergence.

use gpusim_ir::WarpOp;
use gpusim_ir::machine::{Control, INSTRUCTION_BYTES, Operation, Value};
use gpusim_ir::trace::CostClass;

use super::inputs::Input;
use super::{Decoded, Decoder};
use crate::error::Unknown;
use crate::operand::{Term, hidden_register};

const CONTROL: CostClass = CostClass::Control;

impl Decoder<'_, '_> {
    pub(super) fn control(&mut self, opcode: &str) -> Decoded {
        match opcode {
            "BRA" => self.branch(),
            "BRX" | "BRXU" => self.branch_indirect(),
            "CALL" | "RET" => self.call_or_return(opcode),
            "EXIT" => {
                let guard = self.second_guard()?;
                self.emit(Operation::Exit, CONTROL, &[], &guard)
            }
            "BPT" => {
                self.all_of(&["TRAP"]).and_then(|()| self.number())?;
                self.emit(Operation::Trap, CONTROL, &[], &[])
            }
            "BSSY" => {
                let (barrier, _) = (self.result()?, self.label()?);
                self.emit(Operation::Control(Control::OpenBarrier), CONTROL, &[barrier], &[])
            }
            "BSYNC" => {
                let barrier = self.barrier_register()?;
                self.emit(Operation::Control(Control::Reconverge), CONTROL, &[], &[barrier])
            }
            "BREAK" => {
                let guard = self.second_guard()?;
                let inputs = [vec![self.barrier_register()?], guard].concat();
                self.emit(Operation::Control(Control::LeaveBarrier), CONTROL, &[], &inputs)
            }
            // A function clears a barrier only in order to open it.
            "BMOV" => self.all_of(&["32"]).map(|()| self.has("CLEAR")).and_then(|_| self.copy()),
            "RPCMOV" => self.move_return_address(),
            "LEPC" => {
                let results = self.results(2)?;
                let place = if self.operands.is_empty() { self.pc } else { self.label()? };
                self.emit(
                    Operation::Copy,
                    CostClass::Copy,
                    &results,
                    &[Input::of(place * INSTRUCTION_BYTES), Input::of(0)],
                )
            }
            "YIELD" => self.emit(Operation::Control(Control::Yield), CONTROL, &[], &[]),
            "WARPSYNC" => self.synchronise_warp(),
            "ENDCOLLECTIVE" => self.context.members.take().map(drop).ok_or(Unknown::Form),
            // This is all that is left of `bar.warp.sync` where the warp is known to be converged.
            "NOP" => self.collective(WarpOp::Sync, CONTROL, &[], &[]),
            "NANOSLEEP" => {
                // This one ends when an mbarrier's phase does, and may end at any time before.
                if self.has("SYNCS") {
                    return self.word().map(drop);
                }
                self.has("WARP");
                let nanoseconds = self.word()?;
                self.emit(Operation::Sleep, CONTROL, &[], &[nanoseconds])
            }
            _ => Err(Unknown::Opcode),
        }
    }

    /// A predicate that must hold as well as the guard, if there is one.
    fn second_guard(&mut self) -> Decoded<Vec<Input>> {
        let guard = self.is_predicate_next().then(|| self.predicate()).transpose()?.filter(|guard| !guard.is(1));
        if guard.as_ref().is_some_and(|guard| guard.is(0)) { Err(Unknown::Operands) } else { Ok(Vec::from_iter(guard)) }
    }

    fn barrier_register(&mut self) -> Decoded<Input> {
        let Term::Register(barrier) = self.bare()? else { return Err(Unknown::Operands) };
        Ok(Value::Reg(barrier).into())
    }

    fn branch(&mut self) -> Decoded {
        let (op, inputs) = if let Some(is_taken_if_converged) = self.one_of(&[("DIV", false), ("CONV", true)]) {
            let mask = if self.operands.len() > 1 { self.word()? } else { Input::of(u32::MAX) };
            (Operation::Control(Control::BranchOnConvergence { is_taken_if_converged }), vec![mask])
        } else if self.has("U") && self.has("ANY") {
            (Operation::Control(Control::BranchIfAny), Vec::new())
        } else {
            (Operation::Jump, self.second_guard()?)
        };
        self.targets = vec![self.label()?];
        self.emit(op, CONTROL, &[], &inputs)
    }

    /// Its offset counts from the next instruction.
    fn branch_indirect(&mut self) -> Decoded {
        let offset = self.word()?;
        let distance = if self.operands.is_empty() { 0 } else { self.number()? };
        let labels = self.statement.remark.strip_prefix("BRANCH_TARGETS ").ok_or(Unknown::Operands)?;
        self.targets = labels.split(',').map(|label| self.place_of(label.trim())).collect::<Decoded<_>>()?;
        let origin = ((self.pc + 1) * INSTRUCTION_BYTES).wrapping_add(distance as u32);
        self.emit(Operation::Control(Control::BranchIndirect { origin }), CONTROL, &[], &[offset])
    }

    /// A call of a function that is not in the code becomes a call through its address.
    fn call_or_return(&mut self, opcode: &str) -> Decoded {
        let is_relative = self.required(&[("REL", true), ("ABS", false)])?;
        self.all_of(&[if opcode == "CALL" { "NOINC" } else { "NODEC" }])?;
        let op = |origin| {
            Operation::Control(if opcode == "CALL" { Control::Call { origin } } else { Control::Return { origin } })
        };
        if let Some(Term::Label(callee)) =
            self.operands.front().map(|operand| operand.term).filter(|_| opcode == "CALL")
        {
            self.bare()?;
            self.targets.extend(self.place_of(callee));
            let address = self.context.banks.symbols.address(callee).map(|address| Input::of(address as u32));
            let address =
                self.targets.is_empty().then(|| address.ok_or_else(|| Unknown::Symbol(callee.into()))).transpose()?;
            return self.emit(op(0), CONTROL, &[], address.as_slice());
        }
        let guard = if opcode == "RET" { self.second_guard()? } else { Vec::new() };
        let inputs = [vec![self.word()?], guard].concat();
        let origin = match is_relative {
            true => self.label()? * INSTRUCTION_BYTES,
            false if self.operands.is_empty() => 0,
            false => self.number()? as u32,
        };
        self.emit(op(origin), CONTROL, &[], &inputs)
    }

    /// Functions that make no calls keep two more values in the registers of the return address.
    fn move_return_address(&mut self) -> Decoded {
        self.all_of(&["32"])?;
        for operand in &mut self.operands {
            match operand.term {
                Term::Name("Rpc.LO") => operand.term = Term::Register(hidden_register(1)),
                Term::Name("Rpc.HI") => operand.term = Term::Register(hidden_register(2)),
                _ => {}
            }
        }
        self.copy()
    }

    fn synchronise_warp(&mut self) -> Decoded {
        let members = if self.has("ALL") { Input::of(u32::MAX) } else { self.word()? };
        if self.has("COLLECTIVE") {
            self.label()?;
            self.context.members = Some(members);
            return Ok(());
        }
        let op = if self.has("EXCLUSIVE") { WarpOp::SyncApart } else { WarpOp::Sync };
        self.emit(Operation::Warp(op), CONTROL, &[], &[members])
    }
}
