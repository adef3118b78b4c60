//! Every vector loop against the reference semantics, which are checked against a GPU.

use super::*;
use crate::exec::lanes::each_lane;
use gpusim_ir::{Combine, Compare, Modifiers, Opcode, PermuteMode, Product, Rounding, Type};

fn forms() -> Vec<Arithmetic> {
    use Compare::*;
    use Opcode::*;
    use Type::*;
    let mut opcodes = vec![Add, Sub, Neg, Abs, Div, Rem, Min, Max, And, Or, Xor, Not, Shl, Shr, Popc, Clz, Brev];
    opcodes.extend([Selp, Fma, Rcp, Sqrt, Rsqrt, Ex2, Bfe, Lop3(0xe2), Lop3(0x96), Prmt(PermuteMode::Index)]);
    opcodes.extend([false, true].map(|left| FunnelShift { left, clamps: false }));
    opcodes.extend([Product::Low, Product::High, Product::Wide].into_iter().flat_map(|part| [Mul(part), Mad(part)]));
    let compares = [Eq, Ne, Lt, Le, Gt, Ge, Equ, Neu, Ltu, Leu, Gtu, Geu, Num, Nan];
    opcodes.extend(compares.map(|compare| Setp { compare, combine: None, paired: false }));
    opcodes.extend([Combine::And, Combine::Or, Combine::Xor].map(|how| Setp {
        compare: Lt,
        combine: Some(how),
        paired: false,
    }));
    opcodes.extend(
        [U16, U32, S32, F16, F32, F64]
            .into_iter()
            .flat_map(|from| [false, true].map(|to_integral| Cvt { from, to_integral })),
    );
    let roundings = [
        None,
        Some(Rounding::Nearest),
        Some(Rounding::Zero),
        Some(Rounding::Down),
        Some(Rounding::Up),
        Some(Rounding::Approximate),
    ];
    let mut forms = Vec::new();
    for (opcode, ty) in
        opcodes.into_iter().flat_map(|opcode| [Pred, U16, U32, S32, U64, S64, F16x2, F32, F64].map(|ty| (opcode, ty)))
    {
        for rounding in roundings {
            for (ftz, saturate) in [(false, false), (true, false), (false, true)] {
                let op =
                    Arithmetic { opcode, ty, rounding, modifiers: Modifiers { ftz, saturate, ..Modifiers::default() } };
                let is_for_floats = matches!(opcode, Setp { compare, .. } if compares[6..].contains(&compare));
                let is_legal = (!ftz || op.operand_types()[0] == F32) && (ty.is_float() || !is_for_floats);
                let is_whole_product = !ty.is_float() || !matches!(opcode, Mul(Product::High | Product::Wide));
                forms.extend(
                    (is_legal && is_whole_product && opcode != Selp || op == Arithmetic::new(Selp, ty)).then_some(op),
                );
            }
        }
    }
    forms
}

/// Words that are edges as integers, as floats and as the high halves of doubles, among random ones.
fn word(seed: u64) -> u32 {
    const EDGES: [u32; 14] = [
        0,
        1,
        31,
        32,
        64,
        0x7f_ffff,
        0x80_0000,
        0x3f00_0000,
        0x3f80_0000,
        0x4f00_0000,
        0x7f7f_ffff,
        0x7f80_0000,
        0x7ff0_0000,
        0x7fff_ffff,
    ];
    let mixed = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let random = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 16;
    match random >> 40 & 3 {
        0 => random as u32,
        1 => random as u32 & 0x81ff_ffff | 0x3e00_0000,
        _ => EDGES[(random % 14) as usize] | random as u32 & 1 << 31,
    }
}

#[test]
fn vector_loops_agree_with_the_reference() {
    let (mut seed, mut computed) = (0, 0);
    for op in forms() {
        let Some(kernel) = kernel_for(&op) else { continue };
        let places = |types: gpusim_ir::Types, first: usize| -> Vec<DecodedOperand> {
            let is_predicate = types.into_iter().flat_map(|ty| vec![ty == Type::Pred; ty.words()]);
            is_predicate
                .zip(first..)
                .map(
                    |(is_predicate, at)| {
                        if is_predicate { DecodedOperand::predicate(at) } else { DecodedOperand::register(at) }
                    },
                )
                .collect()
        };
        let (operands, results) = (places(op.operand_types(), 0), places(op.result_types(), 6));
        for round in 0..8 {
            let mut before = Registers::new(8);
            for &place in operands.iter().chain(&results) {
                seed += 32;
                // Some loops have a quicker way for warps whose factors are all small.
                let shift = if round < 6 {
                    0
                } else {
                    [6, 26, 0][operands.iter().position(|&other| other == place).unwrap_or(2).min(2)]
                };
                before.write(place, Lanes::ALL, &each_lane(|lane| word(seed + lane as u64) >> shift));
            }
            let negated =
                [round & 1 != 0, false, round & 2 != 0, false].map(|negated| negated && op.opcode == Opcode::Fma);
            let vector = VectorOp::new(kernel, Some(&op), negated, &results, &operands);
            // One lane at a time, since one NaN makes a loop decline the whole warp.
            for lanes in (0..32).map(Lanes::only).chain([Lanes::ALL]) {
                let (mut fast, mut reference) = (before.clone(), before.clone());
                if vector.run(&mut fast, &[], lanes) {
                    run_by_lane(&op, negated, (&results, &operands), &mut reference, &[], lanes);
                    computed += 1;
                }
                for &place in &results {
                    let inputs =
                        || operands.iter().map(|&place| before.read(&[], place)[lanes.first()]).collect::<Vec<_>>();
                    assert_eq!(fast.read(&[], place), reference.read(&[], place), "{op:?} on {:x?}", inputs());
                }
            }
        }
    }
    assert!(computed > 100_000, "the loops declined nearly everything: {computed}");
}

#[test]
fn the_chips_own_forms_agree_with_the_reference() {
    use gpusim_ir::machine::{Alu, FirstStep};
    let shifts = [(Type::U32, true), (Type::U32, false), (Type::U64, true), (Type::U64, false), (Type::S64, true)];
    let mut ops = Vec::from(shifts.map(|(ty, left)| Alu::Funnel { ty, left, is_high: left, wraps: false }));
    for (first, ty) in [(FirstStep::Add, Type::S32), (FirstStep::Add, Type::U32), (FirstStep::MinMax, Type::S32)] {
        ops.extend([Alu::MinMax { minimum: Arithmetic::new(Opcode::Min, ty), first }; 2]);
    }
    for increment in 0..3 {
        ops.extend([Alu::Add3 { increment }, Alu::MultiplyAdd { is_signed: true, part: Product::Low, increment }]);
        for (shift, kind) in [0, 1, 7, 31].into_iter().flat_map(|shift| (0..4).map(move |kind| (shift, kind))) {
            let (is_high, extends_sign) = (kind & 1 != 0, kind & 2 != 0);
            ops.push(Alu::ShiftAdd { shift, is_high, extends_sign, inverts: false, increment: increment % 2 });
        }
    }
    let (row, predicate) = (DecodedOperand::register, DecodedOperand::predicate);
    for (op, seed) in ops.into_iter().cycle().zip((0..200_000).step_by(200)) {
        let (extreme, carry) = ([DecodedOperand::TRUE, DecodedOperand::FALSE][seed as usize / 200 % 2], predicate(0));
        let (predicates, carries) = match op {
            Alu::Add3 { .. } => (vec![carry, predicate(1)], vec![carry, predicate(2)]),
            Alu::Funnel { .. } => (vec![], vec![]),
            Alu::MinMax { .. } => (vec![extreme], vec![]),
            _ => (vec![carry], vec![carry]),
        };
        let (operands, results) =
            (&[vec![row(0), row(1), row(2)], predicates].concat(), &[vec![row(0)], carries].concat());
        let (mut registers, mut inputs) = (Registers::new(3), [[0; 8]; 32]);
        for (index, &place) in operands.iter().enumerate() {
            // The edges are then all ones too, from which a carry goes on.
            let value = |lane: usize| word(seed + 32 * index as u64 + lane as u64) | (lane as u32 & 1) << 31;
            if place != extreme {
                registers.write(place, Lanes::ALL, &each_lane(value));
            }
            inputs.iter_mut().zip(registers.read(&[], place)).for_each(|(words, value)| words[index] = value);
        }
        let vector = VectorOp::new(alu_kernel_for(op, results, operands).unwrap(), None, [false; 4], results, operands);
        assert!(vector.run(&mut registers, &[], Lanes::ALL));
        for (index, &place) in results.iter().enumerate() {
            let expected = inputs.map(|words| gpusim_ir::semantics::alu::evaluate(op, words)[index]);
            assert_eq!(registers.read(&[], place), expected, "{op:?} on {inputs:x?}");
        }
    }
}
