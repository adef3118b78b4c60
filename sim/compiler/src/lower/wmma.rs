//! `wmma.load` and `wmma.store` become each lane's own loads and stores, as ptxas makes them.

use super::Lowering;
use super::scope::Scope;
use crate::CompileError;
use gpusim_ir::address_map::is_wide;
use gpusim_ir::machine::{Class, Operation, Reg, Value};
use gpusim_ir::semantics::{Distance, WmmaAddressing, wmma_addressing};
use gpusim_ir::{
    Access, Instruction, MatrixElement, MatrixLayout, MatrixMultiply, MatrixRole, Opcode, Product, Space, Special,
    Type, WmmaFragment,
};

/// One access of a fragment, and the fragment's byte at which it starts.
struct Part {
    access: Access,
    address: [Value; 2],
    byte: u32,
}

impl Lowering<'_> {
    pub(super) fn load_fragment(
        &mut self,
        scope: &mut Scope,
        instruction: &Instruction,
        fragment: WmmaFragment,
        results: &[Reg],
    ) -> Result<(), CompileError> {
        let addressing = wmma_addressing(&fragment);
        let mut words: Vec<Value> = Vec::new();
        for Part { access, address, byte } in self.parts(scope, instruction, fragment, &addressing)? {
            let loaded: Vec<Reg> = (0..access.elements).map(|_| self.fresh(Class::General)).collect();
            let guard = self.guard;
            self.guard.iter_mut().for_each(|guard| guard.preserves = false);
            self.emit(Operation::Load(access), &loaded, &address);
            self.guard = guard;
            match words.last().copied().filter(|_| byte % 4 != 0) {
                Some(word) => {
                    let field =
                        [loaded[0].into(), word, Value::Constant(8 * (byte % 4)), Value::Constant(access.ty.bits())];
                    let last = words.len() - 1;
                    words[last] = self.compute(Opcode::Bfi, Type::B32, &field);
                }
                None => words.extend(loaded.into_iter().map(Value::Reg)),
            }
        }
        self.copy_words(results, &words.repeat(addressing.copies));
        Ok(())
    }

    pub(super) fn store_fragment(
        &mut self,
        scope: &mut Scope,
        instruction: &Instruction,
        fragment: WmmaFragment,
    ) -> Result<(), CompileError> {
        let ty = if fragment.element == MatrixElement::F64 { Type::B64 } else { Type::B32 };
        let words = self.fragment(scope, &instruction.operands[2..], ty)?;
        for Part { access, address, byte } in self.parts(scope, instruction, fragment, &wmma_addressing(&fragment))? {
            let mut operands = [&address, &words[byte as usize / 4..][..access.elements.into()]].concat();
            operands[2] = self.compute(Opcode::Shr, Type::U32, &[operands[2], Value::Constant(8 * (byte % 4))]);
            self.emit(Operation::Store(access), &[], &operands);
        }
        Ok(())
    }

    fn parts(
        &mut self,
        scope: &mut Scope,
        instruction: &Instruction,
        fragment: WmmaFragment,
        addressing: &WmmaAddressing,
    ) -> Result<Vec<Part>, CompileError> {
        let mut space = fragment.space;
        let base = self.address(scope, instruction.operands[0], &mut space)?;
        let stride = self.operand(scope, instruction.operands[1], Type::U32)?[0];
        let lane = self.operand(scope, gpusim_ir::Operand::Special(Special::Lane), Type::U32)?[0];
        let quad = self.compute(Opcode::Shr, Type::U32, &[lane, Value::Constant(2)]);
        let within = self.compute(Opcode::And, Type::B32, &[lane, Value::Constant(3)]);
        let mut scaled = |count: Value, Distance { strides, elements }: Distance| {
            let rows = self.compute(Opcode::Mul(Product::Low), Type::U32, &[stride, Value::Constant(strides)]);
            let step = self.compute(Opcode::Add, Type::U32, &[rows, Value::Constant(elements)]);
            self.compute(Opcode::Mul(Product::Low), Type::U32, &[count, step])
        };
        let distances = [scaled(quad, addressing.per_quad), scaled(within, addressing.within_quad)];
        let first = self.compute(Opcode::Add, Type::U32, &distances);
        let first = self.indexed(&base, first, addressing.element_bytes, space);

        let bytes = addressing.element_bytes * addressing.contiguous as u32;
        let ty = [Type::B8, Type::B16, Type::B32][bytes.min(4).ilog2() as usize];
        let part = |(distance, byte): (&Distance, u32)| Part {
            access: Access {
                elements: bytes.div_ceil(4) as u8,
                offset: fragment.offset.wrapping_add((distance.elements * addressing.element_bytes).into()),
                ..Access::plain(space, ty)
            },
            address: if distance.strides == 0 {
                first
            } else {
                self.indexed(&first, stride, distance.strides * addressing.element_bytes, space)
            },
            byte,
        };
        Ok(addressing
            .elements
            .iter()
            .step_by(addressing.contiguous)
            .zip((0..).step_by(bytes as usize))
            .map(part)
            .collect())
    }

    fn indexed(&mut self, base: &[Value], index: Value, scale: u32, space: Space) -> [Value; 2] {
        let address = [self.fresh(Class::General), self.fresh(Class::General)];
        self.emit_unguarded(
            Operation::integer(Opcode::Mad(Product::Wide), Type::U32),
            &address,
            &[index, Value::Constant(scale), base[0], base[1]],
        );
        [address[0].into(), if is_wide(space) { address[1].into() } else { Value::ZERO }]
    }
}

/// A product reads only the first copy of a fragment that repeats, so the others need no registers.
pub(super) fn drop_repeats(mut words: &mut [Value], multiply: MatrixMultiply) {
    for (role, element) in [(MatrixRole::A, multiply.a), (MatrixRole::B, multiply.b)] {
        let fragment = WmmaFragment {
            role,
            shape: multiply.shape,
            element,
            layout: MatrixLayout::Row,
            space: Space::Global,
            offset: 0,
        };
        let addressing = wmma_addressing(&fragment);
        let once = addressing.elements.len() * addressing.element_bytes as usize / 4;
        if let Some(fragment) = words.split_off_mut(..once * addressing.copies) {
            fragment[once..].fill(Value::ZERO);
        }
    }
}
