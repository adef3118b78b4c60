//! Addresses in the shared memory of a cluster. `address_map` has their form.

use super::Lowering;
use super::scope::Scope;
use crate::CompileError;
use gpusim_ir::address_map::{MAPPED_RANK_SHIFT, MAPPED_SHARED, MAX_CLUSTER_BLOCKS};
use gpusim_ir::machine::{Class, Operation, Value};
use gpusim_ir::{Compare, Instruction, Opcode, Space, Special, Type};

type Lowered = Result<(), CompileError>;

/// The rank, and the bit above it that says that there is one.
const RANK_FIELD: [Value; 2] = [Value::Constant(MAPPED_RANK_SHIFT), Value::Constant(MAX_CLUSTER_BLOCKS.ilog2() + 1)];

impl Lowering<'_> {
    /// As on the chip, an address of the block's own then means the same to the other blocks, and equals what `mapa` gives.
    pub(super) fn with_own_rank(&mut self, address: Value) -> Value {
        let rank = self.special(Special::ClusterRank)[0];
        let field = self.compute(Opcode::Or, Type::B32, &[rank, Value::Constant(MAX_CLUSTER_BLOCKS)]);
        // Placement does not follow a pointer through this, so it leaves the variable where it is.
        self.compute(Opcode::Bfi, Type::B32, &[field, address, RANK_FIELD[0], RANK_FIELD[1]])
    }

    pub(super) fn map_to_block(&mut self, scope: &mut Scope, instruction: &Instruction, ty: Type) -> Lowered {
        let mut address = self.operand(scope, instruction.operands[0], ty)?;
        let rank = self.operand(scope, instruction.operands[1], Type::U32)?[0];
        let field = self.compute(Opcode::Or, Type::B32, &[rank, Value::Constant(MAX_CLUSTER_BLOCKS)]);
        // A rank that no cluster has gives an address outside shared memory.
        let excess = self.compute(Opcode::And, Type::B32, &[rank, Value::Constant(!(MAX_CLUSTER_BLOCKS - 1))]);
        let is_legal = self.are_equal(excess, Value::ZERO);
        let field = self.compute(Opcode::Selp, Type::B32, &[field, Value::Constant(MAX_CLUSTER_BLOCKS - 1), is_legal]);
        address[0] = self.compute(Opcode::Bfi, Type::B32, &[field, address[0], RANK_FIELD[0], RANK_FIELD[1]]);
        let results = self.results(scope, instruction, &[ty]);
        self.copy_words(&results, &address);
        Ok(())
    }

    pub(super) fn block_of_address(&mut self, scope: &mut Scope, instruction: &Instruction) -> Lowered {
        let address = self.operand(scope, instruction.operands[0], Type::U32)?[0];
        let (rank, results) = (self.rank_in(address), self.results(scope, instruction, &[Type::U32]));
        self.copy_words(&results, &[rank]);
        Ok(())
    }

    fn rank_in(&mut self, address: Value) -> Value {
        let bits = Value::Constant(MAX_CLUSTER_BLOCKS.ilog2());
        let named = self.compute(Opcode::Bfe, Type::U32, &[address, RANK_FIELD[0], bits]);
        let mark = self.compute(Opcode::And, Type::B32, &[address, Value::Constant(MAPPED_SHARED)]);
        let (is_own, own) = (self.are_equal(mark, Value::ZERO), self.special(Special::ClusterRank)[0]);
        self.compute(Opcode::Selp, Type::B32, &[own, named, is_own])
    }

    fn are_equal(&mut self, a: Value, b: Value) -> Value {
        let (result, equals) =
            (self.fresh(Class::Predicate), Opcode::Setp { compare: Compare::Eq, combine: None, paired: false });
        self.emit_unguarded(Operation::integer(equals, Type::U32), &[result], &[a, b]);
        result.into()
    }

    /// `isspacep.shared`, which is false for another block's part of the window.
    pub(super) fn is_own_shared(&mut self, scope: &mut Scope, instruction: &Instruction) -> Lowered {
        if !self.calls.maps_addresses {
            return self.is_space(scope, instruction, Space::Shared);
        }
        let address = self.operand(scope, instruction.operands[0], Type::U32)?[0];
        let (rank, own) = (self.rank_in(address), self.special(Special::ClusterRank)[0]);
        let is_own = self.are_equal(rank, own);
        self.is_space(scope, instruction, Space::Shared)?;
        let result = self.results(scope, instruction, &[Type::Pred])[0];
        self.emit(Operation::integer(Opcode::And, Type::Pred), &[result], &[result.into(), is_own]);
        Ok(())
    }
}
