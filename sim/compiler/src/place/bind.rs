//! Rewrites base address instructions to the addresses that variables were given, and the accesses of those that moved.

use rustc_hash::FxHashMap;

use super::Placement;
use super::arrange::{Binding, Destination};
use super::trace::Hindrance;
use crate::function::{Function, RegisterSupply};
use crate::program::AreaSize;
use gpusim_ir::address_map::{tag_of, window_of};
use gpusim_ir::machine::{Class, Extent, Instr, ObjectId, Operation, Value};
use gpusim_ir::{Access, Axis, Opcode, Position, Product, Space, Special, Type};

const LANES: u32 = 32;
const MAD: Opcode = Opcode::Mad(Product::Low);

/// Builds straight-line integer code.
struct Code<'a> {
    registers: &'a mut RegisterSupply,
    instrs: &'a mut Vec<Instr>,
    position: Position,
}

impl Code<'_> {
    fn emit(&mut self, op: Operation, operands: &[Value]) -> Value {
        let result = self.registers.fresh(Class::General);
        self.instrs.push(Instr::new(op, &[result], operands, self.position));
        result.into()
    }

    fn compute(&mut self, opcode: Opcode, operands: &[Value]) -> Value {
        let ty = if matches!(opcode, Opcode::And | Opcode::Or) { Type::B32 } else { Type::U32 };
        self.emit(Operation::integer(opcode, ty), operands)
    }

    fn sum(&mut self, a: Value, b: Value) -> Value {
        match (a, b) {
            (Value::Constant(a), Value::Constant(b)) => Value::Constant(a.wrapping_add(b)),
            (_, Value::ZERO) => a,
            _ => self.compute(Opcode::Add, &[a, b]),
        }
    }

    /// The address of the first word of the thread's record.
    fn record_base(&mut self, area: u8, size: AreaSize) -> Value {
        let [x, y, z] =
            [Axis::X, Axis::Y, Axis::Z].map(|axis| self.emit(Operation::ReadSpecial(Special::ThreadIndex(axis)), &[]));
        let [width, height] = [Axis::X, Axis::Y].map(|axis| Value::LaunchConstant(Special::BlockSize(axis)));
        let row = self.compute(MAD, &[z, height, y]);
        let thread = self.compute(MAD, &[row, width, x]);
        let [lane, first_of_warp] =
            [LANES - 1, !(LANES - 1)].map(|mask| self.compute(Opcode::And, &[thread, Value::Constant(mask)]));
        let record_bytes = match size {
            AreaSize::Records { fixed_bytes, has_scratch: false } => Value::Constant(fixed_bytes as u32),
            _ => Value::Extent(Extent::RecordBytes(area)),
        };
        let warp_base = self.compute(MAD, &[first_of_warp, record_bytes, Value::Extent(Extent::AreaStart(area))]);
        self.compute(MAD, &[lane, Value::Constant(4), warp_base])
    }
}

pub fn bind(function: &mut Function, placement: &Placement, has_tagged_pointers: bool) {
    let Function { blocks, registers, .. } = function;
    let mut prologue = Vec::new();
    let mut prologue_code = Code { registers, instrs: &mut prologue, position: blocks[0].instrs[0].position };
    let mut record_bases = FxHashMap::default();
    for object in blocks.iter().flat_map(|block| &block.instrs).filter_map(|instr| instr.object) {
        if let Binding::Moved { to: Destination::Record { area, .. }, .. } = placement.arrangement.bindings[object.0] {
            let size = placement.arrangement.areas[usize::from(area)].size;
            record_bases.entry(area).or_insert_with(|| prologue_code.record_base(area, size));
        }
    }
    let binder = Binder { placement, has_tagged_pointers, record_bases };
    for block in blocks.iter_mut() {
        for instr in std::mem::replace(&mut block.instrs, std::mem::take(&mut prologue)) {
            let mut code = Code { registers, instrs: &mut block.instrs, position: instr.position };
            match (instr.op, instr.object) {
                (Operation::BaseAddress(object), _) => binder.base_address(&instr, object, &mut code),
                (Operation::Mark(_), _) => {}
                (_, Some(object)) => binder.access(instr, object, &mut code),
                _ => block.instrs.push(instr),
            }
        }
    }
}

struct Binder<'a> {
    placement: &'a Placement,
    has_tagged_pointers: bool,
    /// By area.
    record_bases: FxHashMap<u8, Value>,
}

impl Binder<'_> {
    fn base_address(&self, base_address: &Instr, object: ObjectId, code: &mut Code) {
        let mut address = match self.placement.arrangement.bindings[object.0] {
            Binding::Shifted(shift) => code.sum(base_address.operands[0], shift),
            Binding::Moved { pointer, .. } => code.sum(base_address.operands[1], Value::Constant(pointer)),
        };
        if self.has_tagged_pointers {
            let tag = tag_of(self.placement.objects[object].space) as u32;
            // An address that comes from the depot's generic base has it already.
            let is_generic = base_address.operands[1].constant().is_some_and(|offset| offset as i32 >= tag as i32 / 2);
            address = code.sum(address, Value::Constant(if is_generic { 0 } else { tag }));
        }
        code.instrs.push(base_address.replaced(Operation::Copy, &base_address.results, &[address]));
    }

    fn access(&self, mut instr: Instr, object: ObjectId, code: &mut Code) {
        let (declared, binding) = (self.placement.objects[object].space, self.placement.arrangement.bindings[object.0]);
        let is_sure = self.placement.obstacles[object.0].is_none_or(|obstacle| obstacle.hindrance != Hindrance::Mixed);
        let Some(access) = instr.op.access_mut().filter(|_| is_sure) else { return code.instrs.push(instr) };
        let is_generic = access.space == Space::Generic;
        if is_generic && declared != Space::Block && matches!(binding, Binding::Shifted(_)) {
            // The compiler that wrote it had its chance to name the space. It had none for block memory.
            return code.instrs.push(instr);
        }
        if is_generic || self.has_tagged_pointers {
            access.offset = access.offset.wrapping_sub_unsigned(window_of(declared));
        }
        access.space = declared;
        instr.operands[1] = Value::ZERO;
        match binding {
            Binding::Shifted(_) | Binding::Moved { to: Destination::Registers, .. } => {}
            Binding::Moved { pointer, to: Destination::Whole { space, start } } => {
                (access.space, access.offset) = (space, access.offset.wrapping_sub(pointer.into()));
                match start {
                    Value::Constant(start) => access.offset = access.offset.wrapping_add(start.into()),
                    _ => instr.operands[0] = code.sum(instr.operands[0], start),
                }
            }
            Binding::Moved { pointer, to: Destination::Record { area, offset } } => {
                let space = self.placement.arrangement.areas[usize::from(area)].space;
                let in_record = (access.offset as u32).wrapping_sub(pointer).wrapping_add(offset);
                let access = Access { space, ..*access };
                return interleave(&instr, access, in_record, self.record_bases[&area], code);
            }
        }
        code.instrs.push(instr);
    }
}

/// Byte b of a record is at 32 × (b less its place in its word) + that place. Each word takes an access of its own.
fn interleave(instr: &Instr, access: Access, offset: u32, record_base: Value, code: &mut Code) {
    let pointer = instr.operands[0];
    let mut base = code.compute(MAD, &[pointer, Value::Constant(LANES), record_base]);
    if access.bytes() < 4 {
        let address = code.sum(pointer, Value::Constant(offset % 4));
        let in_word = code.compute(Opcode::And, &[address, Value::Constant(3)]);
        base = code.compute(MAD, &[in_word, Value::Constant((LANES - 1).wrapping_neg()), base]);
    }
    let part = match access.ty.bytes() {
        4.. => Access { ty: Type::B32, elements: 1, ..access },
        bytes => Access { elements: access.elements.min(4 / bytes as u8), ..access },
    };
    let registers = usize::from(part.elements);
    for word in 0..access.bytes().div_ceil(4) {
        let part = Access { offset: (offset.wrapping_add(4 * word).wrapping_mul(LANES) as i32).into(), ..part };
        let (address, data) = ([base, Value::ZERO], word as usize * registers..(word as usize + 1) * registers);
        code.instrs.push(Instr {
            object: instr.object,
            ..match instr.op {
                Operation::Load(_) => instr.replaced(Operation::Load(part), &instr.results[data], &address),
                _ => instr.replaced(Operation::Store(part), &[], &[&address, &instr.operands[2..][data]].concat()),
            }
        });
    }
}
