//! Instructions that lanes execute together.

use super::Lowering;
use super::scope::Scope;
use super::wmma::drop_repeats;
use crate::CompileError;
use gpusim_ir::machine::{Operands, Operation, Results};
use gpusim_ir::{Barrier, Instruction, MatrixElement, MatrixOp, Operand, Type, VoteMode, WarpOp};

type Lowered = Result<(), CompileError>;

impl Lowering<'_> {
    pub(super) fn warp(&mut self, scope: &mut Scope, instruction: &Instruction, op: WarpOp) -> Lowered {
        use Type::{B32, Pred};
        let (results, operands): (&[Type], &[Type]) = match op {
            WarpOp::Shuffle(_) => (&[B32, Pred], &[B32; 4]),
            WarpOp::Vote(VoteMode::Ballot) => (&[B32], &[Pred, B32]),
            WarpOp::Vote(_) => (&[Pred], &[Pred, B32]),
            WarpOp::MatchAny(ty) | WarpOp::Reduce(_, ty) => (&[B32], &[ty, B32]),
            WarpOp::FirstLane => (&[B32, Pred], &[B32, Pred, B32]),
            WarpOp::MatchAll(ty) => (&[B32, Pred], &[ty, B32]),
            WarpOp::Elect => (&[B32, Pred], &[B32]),
            WarpOp::Sync | WarpOp::SyncApart => (&[], &[B32]),
            WarpOp::ActiveMask => (&[B32], &[B32]),
        };
        self.direct(scope, instruction, Operation::Warp(op), results, operands)
    }

    pub(super) fn barrier(&mut self, scope: &mut Scope, instruction: &Instruction, barrier: Barrier) -> Lowered {
        let results: &[Type] = match barrier {
            Barrier::Sync | Barrier::Arrive => &[],
            Barrier::Count => &[Type::U32],
            Barrier::All | Barrier::Any => &[Type::Pred],
        };
        self.direct(scope, instruction, Operation::Barrier(barrier), results, &[Type::U32, Type::U32, Type::Pred])
    }

    pub(super) fn matrix(&mut self, scope: &mut Scope, instruction: &Instruction, op: MatrixOp) -> Lowered {
        let named = instruction.results.iter();
        let results: Results = named
            .flat_map(|&result| match result {
                Some(register) => self.register(scope, register),
                None => self.result(scope, None, Type::B32),
            })
            .collect();
        let (op, operands) = match op {
            MatrixOp::Multiply(multiply) | MatrixOp::WmmaMultiply(multiply) => {
                let is_wmma = matches!(op, MatrixOp::WmmaMultiply(_));
                let ty = if multiply.a == MatrixElement::F64 { Type::B64 } else { Type::B32 };
                let mut words = self.fragment(scope, &instruction.operands, ty)?;
                if is_wmma {
                    drop_repeats(&mut words, multiply);
                }
                (Operation::MatrixMultiply { multiply, is_wmma }, words)
            }
            MatrixOp::Transpose => {
                (Operation::MatrixTranspose, self.fragment(scope, &instruction.operands, Type::B32)?)
            }
            MatrixOp::Load(mut rows) => {
                let address = self.address(scope, instruction.operands[0], &mut rows.space)?;
                (Operation::MatrixLoad(rows), address)
            }
            MatrixOp::Store(mut rows) => {
                let mut words = self.address(scope, instruction.operands[0], &mut rows.space)?;
                words.extend(self.fragment(scope, &instruction.operands[1..], Type::B32)?);
                (Operation::MatrixStore(rows), words)
            }
            MatrixOp::WmmaLoad(fragment) => return self.load_fragment(scope, instruction, fragment, &results),
            MatrixOp::WmmaStore(fragment) => return self.store_fragment(scope, instruction, fragment),
        };
        self.emit(op, &results, &operands);
        Ok(())
    }

    pub(super) fn fragment(
        &mut self,
        scope: &mut Scope,
        operands: &[Operand],
        ty: Type,
    ) -> Result<Operands, CompileError> {
        self.operands(scope, operands, &vec![ty; operands.len()])
    }
}
