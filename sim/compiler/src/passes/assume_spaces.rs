//! Gives accesses the spaces that the user says they point to.

use crate::function::Function;
use gpusim_ir::address_map::{WINDOW_BYTES, is_wide, window_of};
use gpusim_ir::machine::{Class, Instr, Operation, Value};
use gpusim_ir::{Opcode, Space, Type};

/// `assumed` is by PTX line. Of two for one line, the later holds.
pub fn run(function: &mut Function, assumed: &[(u32, Space)]) {
    for block in function.blocks.iter_mut().filter(|_| !assumed.is_empty()) {
        for mut instr in std::mem::take(&mut block.instrs) {
            if let Some(&(_, space)) = assumed.iter().rfind(|&&(line, _)| line == instr.position.line)
                && let Some(access) = instr.op.access_mut().filter(|access| is_wide(access.space))
            {
                if access.space == Space::Generic {
                    access.offset = access.offset.wrapping_sub_unsigned(window_of(space));
                } else if window_of(space) != 0 {
                    // An old compiler took it for global, and its pointer may or may not be a generic one.
                    let within = function.registers.fresh(Class::General);
                    let operands = [instr.operands[0], Value::Constant(WINDOW_BYTES as u32 - 1)];
                    block.instrs.push(Instr::new(
                        Operation::integer(Opcode::And, Type::B32),
                        &[within],
                        &operands,
                        instr.position,
                    ));
                    instr.operands[0] = within.into();
                }
                access.space = space;
                if !is_wide(space) {
                    instr.operands[1] = Value::ZERO;
                }
            }
            block.instrs.push(instr);
        }
    }
}
