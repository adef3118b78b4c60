//! What a debug build adds to the PTX. There ptxas expands each instruction by itself, and keeps every move that
//! brings an operand into place. The counts are read from the output of ptxas 13.0 for sm_90.

use super::Lowering;
use super::scope::Scope;
use gpusim_ir::machine::{Class, Operation, Value};
use gpusim_ir::{Body, Instruction, Module, Op, Opcode, Operand, Rounding, Space, Special, Type};

/// The fence and the two waits for errors that come before a kernel's exit.
pub const EXIT_INSTRUCTIONS: usize = 3;

/// By register: whether more than one block names it. Such a value has a home, to which each new value is moved.
pub fn registers_with_homes(body: &Body, registers: usize) -> Vec<bool> {
    let mut is_target = vec![false; body.instructions.len() + 1];
    for instruction in &body.instructions {
        let labels = match &instruction.op {
            Op::Branch(label) => std::slice::from_ref(label),
            Op::BranchIndexed(labels) => labels,
            _ => &[],
        };
        labels.iter().for_each(|label| is_target[body.labels[label.index()].instruction] = true);
    }
    let (mut first_blocks, mut has_home, mut block) = (vec![None; registers], vec![false; registers], 0);
    for (instruction, is_target) in body.instructions.iter().zip(is_target) {
        block += usize::from(is_target);
        let read = instruction.operands.iter().filter_map(|operand| match *operand {
            Operand::Register(id) => Some(id),
            _ => None,
        });
        for id in read.chain(instruction.results.iter().flatten().copied()) {
            has_home[id.index()] |= *first_blocks[id.index()].get_or_insert(block) != block;
        }
        block += usize::from(matches!(instruction.op, Op::Branch(_)));
    }
    has_home
}

/// How many more instructions ptxas makes of it than lowering does.
fn expansion(module: &Module, instruction: &Instruction, is_kernel: bool) -> usize {
    let is_shared = |id| module.variable(id).space == Space::Shared;
    match (&instruction.op, instruction.operands.first()) {
        // Its offset is moved to a register, and its value out of one.
        (Op::Load(access), _) if access.space == Space::Param && is_kernel => 2 * access.ty.words(),
        // Both words of the address are moved twice, and a descriptor goes to two uniform registers.
        (Op::Load(access) | Op::Store(access) | Op::Atomic(access, _), _) => match access.space {
            Space::Generic | Space::Global => 6,
            Space::Param => 0,
            _ => 1,
        },
        // The start of the block's shared memory is worked out each time, and so is that of its window.
        (Op::Move(_), Some(&Operand::Variable(id, _))) if is_shared(id) => 4,
        (Op::ToGeneric(Space::Shared, _), _) => 6,
        (Op::Move(_), Some(Operand::Special(Special::BlockSize(_) | Special::GridSize(_)))) | (Op::Barrier(_), _) => 1,
        (Op::Arithmetic(op), _) => match op.opcode {
            Opcode::Cvt { from: Type::S32, .. } if op.ty.bits() == 64 && !op.ty.is_float() => 3,
            Opcode::Cvt { from: Type::U32, .. } if op.ty.bits() == 64 && !op.ty.is_float() => 1,
            // These sequences are full of moves too.
            Opcode::Div | Opcode::Rem | Opcode::Rcp | Opcode::Sqrt
                if !matches!(op.rounding, Some(Rounding::Approximate | Rounding::FullRange)) =>
            {
                30
            }
            _ => 0,
        },
        _ => 0,
    }
}

impl Lowering<'_> {
    /// The instructions that come before the one at `place`, in a debug build.
    pub(super) fn stage(&mut self, scope: &Scope, body: &Body, place: usize, has_home: &[bool]) {
        let instruction = &body.instructions[place];
        let homes = instruction.results.iter().flatten().filter(|id| has_home[id.index()]);
        let homes = homes.map(|&id| self.register_type(scope, id)).filter(|&ty| ty != Type::Pred);
        // A jump to the next instruction stays too.
        let jumps_on =
            matches!(instruction.op, Op::Branch(label) if body.labels[label.index()].instruction == place + 1);
        let count = expansion(self.module, instruction, scope.function == self.calls.reachable[0])
            + homes.map(Type::words).sum::<usize>()
            + usize::from(jumps_on);
        self.idle_moves(count);
    }

    /// Moves that take their time and change nothing.
    pub(super) fn idle_moves(&mut self, count: usize) {
        for _ in 0..count {
            let unread = self.fresh(Class::General);
            self.emit_unguarded(Operation::Copy, &[unread], &[Value::ZERO]);
        }
    }
}
