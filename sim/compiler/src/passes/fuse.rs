//! Fuses a multiplication into the addition that uses it.
//!
//! For floats this changes the rounding, so it is decided here, once, with no regard to registers or to the chip.

use crate::analysis::definitions::{Definitions, rewrite};
use crate::function::{Function, RegMap};
use gpusim_ir::machine::{Instr, Operands, Operation, Value};
use gpusim_ir::{Arithmetic, Opcode, Product, Rounding, Type};

pub fn run(function: &mut Function) {
    let uses = function.use_counts();
    rewrite(function, |known, instr, _| {
        if let Some(fused) =
            float_multiply_add(known, &uses, instr).or_else(|| integer_multiply_add(known, &uses, instr))
        {
            *instr = fused;
        }
        absorb_negations(known, instr);
    });
}

/// Whether fusing `product` removes it, rather than repeating it or moving it into a loop.
fn goes_away(known: &Definitions, uses: &RegMap<u32>, product: &Instr) -> bool {
    product.results.iter().all(|&reg| uses[reg] == 1) && known.is_from_this_block(product.results[0].into())
}

fn float_multiply_add(known: &Definitions, uses: &RegMap<u32>, sum: &Instr) -> Option<Instr> {
    let Operation::Compute(
        add @ Arithmetic { opcode: Opcode::Add | Opcode::Sub, ty: Type::F32 | Type::F64, rounding: None, .. },
    ) = sum.op
    else {
        return None;
    };
    let mut multiply = Arithmetic { opcode: Opcode::Mul(Product::Low), ..add };
    multiply.modifiers.saturate = false;
    let (left, right) = sum.operands.split_at(add.ty.words());
    [(left, right, true), (right, left, false)].into_iter().find_map(|(product, addend, is_left)| {
        let product = known
            .of(product)
            .filter(|found| found.op == Operation::Compute(multiply) && goes_away(known, uses, found))?;
        let subtracts = add.opcode == Opcode::Sub;
        let op = Operation::SignedFma {
            fma: Arithmetic { opcode: Opcode::Fma, rounding: Some(Rounding::Nearest), ..add },
            negates_product: subtracts && !is_left,
            negates_addend: subtracts && is_left,
        };
        Some(sum.replaced(op, &sum.results, &[&product.operands[..], addend].concat()))
    })
}

/// The chip negates an operand of `fma` for free.
fn absorb_negations(known: &Definitions, instr: &mut Instr) {
    let (fma, mut negates) = match instr.op {
        Operation::SignedFma { fma, negates_product, negates_addend } => (fma, [negates_product, negates_addend]),
        Operation::Compute(fma @ Arithmetic { opcode: Opcode::Fma, ty: Type::F32 | Type::F64, .. }) => {
            (fma, [false; 2])
        }
        _ => return,
    };
    for (place, operand) in instr.operands.chunks_mut(fma.ty.words()).enumerate() {
        if let Some(negation) =
            known.of(operand).filter(|found| found.op == Operation::Compute(Arithmetic::new(Opcode::Neg, fma.ty)))
        {
            operand.copy_from_slice(&negation.operands);
            negates[place / 2] ^= true;
        }
    }
    instr.op = match negates {
        [false, false] => Operation::Compute(fma),
        [negates_product, negates_addend] => Operation::SignedFma { fma, negates_product, negates_addend },
    };
}

fn integer_multiply_add(known: &Definitions, uses: &RegMap<u32>, sum: &Instr) -> Option<Instr> {
    let (Opcode::Add, ty) = sum.as_integer().filter(|(_, ty)| ty.bits() >= 32)? else { return None };
    let (left, right) = sum.operands.split_at(ty.words());
    [(left, right), (right, left)].into_iter().find_map(|(product, addend)| {
        let product = known.of(product)?;
        let is_removed = goes_away(known, uses, product);
        let (opcode, ty, factors): (_, _, Operands) = match (product.as_integer()?, &product.operands[..]) {
            // Scaling an index costs no more than the 64-bit addition alone, so it is worth repeating.
            ((Opcode::Mul(Product::Wide), narrow), &[_, scale]) if narrow.bits() == 32 && ty.bits() == 64 => {
                let is_scaling = scale.constant().is_some_and(u32::is_power_of_two);
                (is_removed || is_scaling).then(|| (Product::Wide, narrow, product.operands.clone()))?
            }
            ((Opcode::Mul(Product::Low), same), factors) if is_removed && same.bits() == ty.bits() => {
                (Product::Low, ty, factors.into())
            }
            ((Opcode::Shl, Type::B32), &[index, Value::Constant(count @ ..32)]) if is_removed => {
                (Product::Low, ty, [index, Value::Constant(1 << count)][..].into())
            }
            _ => return None,
        };
        Some(sum.replaced(Operation::integer(Opcode::Mad(opcode), ty), &sum.results, &[&factors[..], addend].concat()))
    })
}
