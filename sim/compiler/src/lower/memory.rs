//! Memory instructions, and the parameters that only look like memory.

use super::Lowering;
use super::scope::Scope;
use crate::CompileError;
use gpusim_ir::address_map::is_wide;
use gpusim_ir::diagnostic::Code;
use gpusim_ir::machine::{Operands, Operation, Reg, Value};
use gpusim_ir::{
    Access, AsyncCopy, AtomicOp, Body, Instruction, MbarrierOp, Op, Opcode, Operand, Order, Parameter, Space, Type,
    VariableId,
};

type Lowered = Result<(), CompileError>;

impl Lowering<'_> {
    /// The space that really holds what an access to `space` names.
    pub(super) fn space_behind(&self, scope: &Scope, address: Operand, space: Space) -> Space {
        let is_in_frame = match address {
            Operand::Variable(id, _) => scope.parameters_in_frame.contains(&id),
            _ => !scope.parameters_in_frame.is_empty(),
        };
        if space == Space::Param && is_in_frame { Space::Local } else { space }
    }

    /// The two words of an address. A generic access to a named variable becomes one to its space.
    pub(super) fn address(
        &mut self,
        scope: &mut Scope,
        operand: Operand,
        space: &mut Space,
    ) -> Result<Operands, CompileError> {
        if let (Space::Generic, Operand::Variable(id, _)) = (*space, operand) {
            *space = self.module.variable(id).space;
        }
        *space = self.space_behind(scope, operand, *space);
        let mut words = self.operand(scope, operand, Type::U64)?;
        if !is_wide(*space) {
            words[1] = Value::ZERO;
        }
        Ok(words)
    }

    /// Emits an access whose first operand is its address, with the fences that its order asks for.
    fn access(
        &mut self,
        scope: &mut Scope,
        instruction: &Instruction,
        mut access: Access,
        (results, operands): (&[Type], &[Type]),
        op: impl Fn(Access) -> Operation,
    ) -> Lowered {
        let mut words = self.address(scope, instruction.operands[0], &mut access.space)?;
        words[0] = self.base_address_in_depot(scope, instruction, words[0], false).unwrap_or(words[0]);
        words.extend(self.operands(scope, &instruction.operands[1..], operands)?);
        let results = self.results(scope, instruction, results);
        if matches!(access.order, Order::Release | Order::AcquireRelease) {
            self.emit(Operation::Fence(access.scope), &[], &[]);
        }
        self.emit(op(access), &results, &words);
        Ok(())
    }

    pub(super) fn load(&mut self, scope: &mut Scope, instruction: &Instruction, access: Access) -> Lowered {
        let types = vec![access.ty; access.elements.into()];
        let Some((id, offset)) = self.named_parameter(scope, instruction, access)? else {
            return self.access(scope, instruction, access, (&types, &[]), Operation::Load);
        };
        let results = self.results(scope, instruction, &types);
        let bytes = access.ty.bytes().min(4);
        for (&result, offset) in results.iter().zip((offset..).step_by(bytes as usize)) {
            let (word, byte) = match self.layout.addresses.get(&id) {
                Some(&start) => (Value::Parameter((start as u32 + offset) / 4), (start as u32 + offset) % 4),
                None => (self.variable_words(scope, id)[offset as usize / 4].into(), offset % 4),
            };
            if byte + bytes > 4 {
                return Err(self.misplaced_parameter_access(id, "is not aligned to its size"));
            } else if bytes == 4 {
                self.emit(Operation::Copy, &[result], &[word]);
            } else {
                let ty = if access.ty.is_signed() { Type::S32 } else { Type::U32 };
                let field = [word, Value::Constant(8 * byte), Value::Constant(8 * bytes)];
                self.emit(Operation::integer(Opcode::Bfe, ty), &[result], &field);
            }
        }
        Ok(())
    }

    pub(super) fn store(&mut self, scope: &mut Scope, instruction: &Instruction, access: Access) -> Lowered {
        let types = vec![access.ty; access.elements.into()];
        let Some((id, offset)) = self.named_parameter(scope, instruction, access)? else {
            return self.access(scope, instruction, access, (&[], &types), Operation::Store);
        };
        if self.layout.addresses.contains_key(&id) {
            return Err(self.misplaced_parameter_access(id, "is a store, and a kernel's parameters are read-only"));
        }
        let values = self.operands(scope, &instruction.operands[1..], &types)?;
        let bytes = access.ty.bytes().min(4);
        for (value, offset) in values.into_iter().zip((offset..).step_by(bytes as usize)) {
            let word = self.variable_words(scope, id)[offset as usize / 4];
            if offset % 4 + bytes > 4 {
                return Err(self.misplaced_parameter_access(id, "is not aligned to its size"));
            } else if bytes == 4 || self.module.variable(id).bytes == bytes.into() {
                self.emit(Operation::Copy, &[word], &[value]);
            } else {
                let field = [value, word.into(), Value::Constant(8 * (offset % 4)), Value::Constant(8 * bytes)];
                self.emit(Operation::integer(Opcode::Bfi, Type::B32), &[word], &field);
            }
        }
        Ok(())
    }

    /// The parameter that an access names and the offset in it, unless it lives in memory.
    fn named_parameter(
        &self,
        scope: &Scope,
        instruction: &Instruction,
        access: Access,
    ) -> Result<Option<(VariableId, u32)>, CompileError> {
        let Operand::Variable(id, offset) = instruction.operands[0] else { return Ok(None) };
        let variable = self.module.variable(id);
        if variable.space != Space::Param || scope.parameters_in_frame.contains(&id) {
            return Ok(None);
        }
        match u32::try_from(offset.wrapping_add(access.offset)) {
            Ok(offset) if u64::from(offset) + u64::from(access.bytes()) <= variable.bytes.next_multiple_of(4) => {
                Ok(Some((id, offset)))
            }
            _ => Err(self.misplaced_parameter_access(id, &format!("lies outside its {} bytes", variable.bytes))),
        }
    }

    fn misplaced_parameter_access(&self, id: VariableId, problem: &str) -> CompileError {
        let message = format!("this access to parameter `{}` {problem}", self.module.variable(id).name);
        self.error(Code::InvalidPtx.error(message))
    }

    pub(super) fn move_addressed_parameters_to_frame(&mut self, scope: &mut Scope, body: &Body) -> Lowered {
        let takes_addresses =
            |instruction: &&Instruction| !matches!(instruction.op, Op::Load(_) | Op::Store(_) | Op::Call { .. });
        for operand in body.instructions.iter().filter(takes_addresses).flat_map(|instruction| &instruction.operands) {
            let Operand::Variable(id, _) = *operand else { continue };
            let is_passed = self.module.variable(id).space == Space::Param && !self.layout.addresses.contains_key(&id);
            if is_passed && scope.parameters_in_frame.insert(id) {
                for (word, access, address) in self.frame_words(scope, id)? {
                    self.emit(Operation::Store(access), &[], &[address[0], address[1], word.into()]);
                }
            }
        }
        Ok(())
    }

    pub(super) fn fetch_results_from_frame(&mut self, scope: &mut Scope) -> Lowered {
        for &result in &self.module.function(scope.function).results {
            if let Parameter::Variable(id) = result
                && scope.parameters_in_frame.contains(&id)
            {
                for (word, access, address) in self.frame_words(scope, id)? {
                    self.emit(Operation::Load(access), &[word], &address);
                }
            }
        }
        Ok(())
    }

    /// Each word of a parameter, with the access that reaches its copy in the frame.
    fn frame_words(
        &mut self,
        scope: &mut Scope,
        id: VariableId,
    ) -> Result<Vec<(Reg, Access, [Value; 2])>, CompileError> {
        self.frame.bytes = self.frame.bytes.next_multiple_of(4);
        let address = self.variable_address(scope, id, 0)?;
        self.frame.bytes = self.frame.bytes.next_multiple_of(4);
        let words = self.variable_words(scope, id).iter().zip((0..).step_by(4));
        Ok(words
            .map(|(&word, offset)| (word, Access { offset, ..Access::plain(Space::Local, Type::B32) }, address))
            .collect())
    }

    pub(super) fn atomic(
        &mut self,
        scope: &mut Scope,
        instruction: &Instruction,
        access: Access,
        op: AtomicOp,
    ) -> Lowered {
        // With no results it is a reduction, for which the warp does not wait.
        let is_read = instruction.results.iter().any(Option::is_some);
        let results = vec![access.ty; if is_read { access.elements.into() } else { 0 }];
        let operands = vec![access.ty; instruction.operands.len() - 1];
        self.access(scope, instruction, access, (&results, &operands), |access| Operation::Atomic(access, op))
    }

    pub(super) fn prefetch(&mut self, scope: &mut Scope, instruction: &Instruction, access: Access) -> Lowered {
        self.access(scope, instruction, access, (&[], &[]), Operation::Prefetch)
    }

    pub(super) fn async_copy(&mut self, scope: &mut Scope, instruction: &Instruction, copy: AsyncCopy) -> Lowered {
        let mut words = self.address(scope, instruction.operands[0], &mut Space::Shared)?;
        words.extend(self.address(scope, instruction.operands[1], &mut Space::Global)?);
        let size = if copy.has_ignore_predicate {
            let ignores = self.operand(scope, instruction.operands[2], Type::Pred)?[0];
            self.compute(Opcode::Selp, Type::B32, &[Value::ZERO, Value::Constant(copy.bytes.into()), ignores])
        } else {
            self.operand(scope, instruction.operands[2], Type::U32)?[0]
        };
        words.push(size);
        self.emit(Operation::AsyncCopy(copy), &[], &words);
        Ok(())
    }

    pub(super) fn mbarrier(
        &mut self,
        scope: &mut Scope,
        instruction: &Instruction,
        access: Access,
        op: MbarrierOp,
    ) -> Lowered {
        let access = Access { ty: Type::B64, elements: 1, order: Order::Relaxed, ..access };
        let types: (&[Type], &[Type]) = match op {
            MbarrierOp::Init | MbarrierOp::Transaction { .. } => (&[], &[Type::U32]),
            MbarrierOp::Invalidate | MbarrierOp::AsyncArrive { .. } => (&[], &[]),
            MbarrierOp::Arrive { .. } => (&[Type::B64], &[Type::U32]),
            MbarrierOp::Test { by_parity: true, .. } => (&[Type::Pred], &[Type::U32]),
            MbarrierOp::Test { by_parity: false, .. } => (&[Type::Pred], &[Type::B64]),
            MbarrierOp::PendingCount => {
                return self.direct(scope, instruction, Operation::Mbarrier(access, op), &[Type::U32], &[Type::B64]);
            }
        };
        self.access(scope, instruction, access, types, |access| Operation::Mbarrier(access, op))
    }
}
