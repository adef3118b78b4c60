//! Keeps the registers that are wanted in local memory there: stored after each write, and loaded before each read.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::function::{Function, RegisterOrigin};
use crate::place::summary::{Cause, Reason};
use gpusim_ir::machine::{Class, Instr, Operation, Reg, Value};
use gpusim_ir::{Access, Home, Space, Type};

/// Returns what it moved.
pub fn run(function: &mut Function, is_kernel: bool) -> Vec<(RegisterOrigin, Reason)> {
    let Function { blocks, registers, array_bytes, .. } = function;
    let mut offsets: FxHashMap<Reg, u32> = FxHashMap::default();
    let mut demoted = Vec::new();
    for block in blocks {
        for instr in std::mem::take(&mut block.instrs) {
            let is_wanted = |&reg: &Reg| reg.class() == Class::General && registers[reg].hint == Some(Home::Local);
            let mut loaded: SmallVec<[Reg; 4]> = instr.uses().filter(is_wanted).collect();
            loaded.dedup();
            let stored: SmallVec<[Reg; 4]> = instr.results.iter().copied().filter(is_wanted).collect();
            let (position, mut frame) = (instr.position, Value::ZERO);
            if !is_kernel && loaded.len() + stored.len() > 0 {
                let base = registers.fresh(Class::General);
                block.instrs.push(Instr::new(Operation::FrameAddress, &[base], &[], position));
                frame = base.into();
            }
            let mut access = |reg: Reg| {
                let offset = *offsets.entry(reg).or_insert_with(|| {
                    demoted.extend(
                        registers[reg]
                            .source
                            .map(|source| (source, Reason { cause: Cause::Requested, ptx_line: position.line })),
                    );
                    std::mem::replace(array_bytes, *array_bytes + 4)
                });
                Access { offset: offset.into(), ..Access::plain(Space::Local, Type::B32) }
            };
            block.instrs.extend(
                loaded
                    .into_iter()
                    .map(|reg| Instr::new(Operation::Load(access(reg)), &[reg], &[frame, Value::ZERO], position)),
            );
            block.instrs.push(instr);
            block.instrs.extend(stored.into_iter().map(|reg| {
                Instr::new(Operation::Store(access(reg)), &[], &[frame, Value::ZERO, reg.into()], position)
            }));
        }
    }
    demoted
}
