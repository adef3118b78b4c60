//! The addresses of variables. Those that can be placed pass through a base address instruction, which placement later binds.

use super::Lowering;
use super::objects::is_sized_at_launch;
use super::scope::Scope;
use crate::CompileError;
use gpusim_ir::address_map::LOCAL_WINDOW;
use gpusim_ir::diagnostic::Code;
use gpusim_ir::machine::provenance::{Bounds, Pointee, Provenance, Referent};
use gpusim_ir::machine::{Class, Instr, ObjectId, Operation, Value};
use gpusim_ir::{Home, Instruction, Opcode, Operand, Space, Type, Variable, VariableId};

impl Lowering<'_> {
    /// A variable's address in its own space.
    pub(super) fn variable_address(
        &mut self,
        scope: &Scope,
        id: VariableId,
        offset: i64,
    ) -> Result<[Value; 2], CompileError> {
        let variable = self.module.variable(id);
        let fixed = self.loaded.address(id).or_else(|| self.layout.addresses.get(&id).copied());
        let at = |start: u64| Value::pair(start.wrapping_add_signed(offset));
        let (low, frame) = match (variable.space, fixed) {
            (Space::Local, Some(start)) => (at(start)[0], Some((self.calls.reachable[0], start))),
            (_, Some(start)) => return Ok(self.fixed_address(variable, start, at(start))),
            (Space::Shared | Space::Block, None) => (at(0)[0], None),
            (Space::Local, None) if is_sized_at_launch(self.module, id) => (at(0)[0], None),
            (Space::Local | Space::Param, None) => {
                let start = self.frame_offset(id);
                (self.in_frame(at(start)[0]), Some((self.id, start)))
            }
            _ => {
                return Err(self.error(
                    Code::Link
                        .error(format!("`{}` is declared .extern, and this module does not define it", variable.name)),
                ));
            }
        };
        if scope.depot.as_ref().is_some_and(|depot| depot.variable == id) {
            return Ok([low, Value::ZERO]);
        }
        let object = self.objects.whole(self.module, id, frame);
        let address = self.base_address(object, low, offset as u64);
        let has_rank = variable.space == Space::Shared && self.calls.maps_addresses;
        Ok([if has_rank { self.with_own_rank(address) } else { address }, Value::ZERO])
    }

    /// That of a variable which cannot be placed. It passes through a copy, so that the checks can follow it.
    fn fixed_address(&mut self, variable: &Variable, start: u64, [low, high]: [Value; 2]) -> [Value; 2] {
        let bounds = Bounds::Fixed(start..start + variable.bytes);
        let referent = Referent { name: variable.name.clone(), space: variable.space, bounds };
        let provenance = Some(Provenance::of_value(Pointee::Variable(referent.into())));
        let pointer = self.fresh(Class::General);
        let copy = Instr { provenance, ..Instr::copy(pointer, low, self.position) };
        self.current().instrs.push(copy);
        [pointer.into(), high]
    }

    fn frame_offset(&mut self, id: VariableId) -> u64 {
        *self.frame_offsets.entry(id).or_insert_with(|| self.frame.place_variable(self.module.variable(id)))
    }

    fn in_frame(&mut self, offset: Value) -> Value {
        if self.id == self.calls.reachable[0] {
            return offset;
        }
        let base = self.fresh(Class::General);
        self.emit_unguarded(Operation::FrameAddress, &[base], &[]);
        self.compute(Opcode::Add, Type::U32, &[base.into(), offset])
    }

    fn base_address(&mut self, object: ObjectId, low: Value, from_start: u64) -> Value {
        let has_base_address = self.fresh(Class::General);
        self.emit_unguarded(
            Operation::BaseAddress(object),
            &[has_base_address],
            &[low, Value::Constant(from_start as u32)],
        );
        has_base_address.into()
    }

    /// If the instruction uses a base register of the depot, ties `low` to the part that it reaches. `low` is the
    /// result of an addition, or else the base of an access.
    pub(super) fn base_address_in_depot(
        &mut self,
        scope: &Scope,
        instruction: &Instruction,
        low: Value,
        is_sum: bool,
    ) -> Option<Value> {
        let depot = scope.depot.as_ref()?;
        let used = depot.use_in(instruction)?;
        let frame = (self.id, self.frame_offset(depot.variable));
        let (object, start) = self.objects.part(self.module, depot, frame, used.offset);
        let address = if is_sum { used.offset } else { 0 } + if used.is_generic { LOCAL_WINDOW } else { 0 };
        Some(self.base_address(object, low, address.wrapping_sub(start)))
    }

    pub(super) fn mark(&mut self, scope: &mut Scope, operand: Operand, home: Home, is_pointer: bool) {
        let Operand::Register(register) = operand else { return };
        let words = self.register(scope, register);
        if is_pointer {
            self.emit(Operation::Mark(home), &[], &[words[0].into()]);
        } else {
            words.into_iter().for_each(|word| self.registers[word].hint = Some(home));
        }
    }
}
