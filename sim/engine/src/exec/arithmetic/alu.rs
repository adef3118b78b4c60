//! The chip's own arithmetic on whole warps. Each common form gets its own copy of the one loop, which then vectorises.

use crate::exec::kernel::Decoded;
use crate::exec::lanes::{Lanes, Row, WARP_SIZE};
use crate::exec::registers::{AlignedRow, DecodedOperand, Registers};
use crate::simd::{Vector, has_avx2};
use gpusim_ir::machine::{Alu, Operation};
use gpusim_ir::semantics::alu::{MAX_WORDS, evaluate, lookup};
use gpusim_ir::{Product, vectorized};

pub type AluLoop = fn(&Decoded, &mut Registers, &[AlignedRow], Lanes);

#[inline(always)]
fn run<const AVX2: bool, const OPERANDS: usize, const RESULTS: usize>(
    op: Alu,
    decoded: &Decoded,
    registers: &mut Registers,
    constants: &[AlignedRow],
    lanes: Lanes,
) {
    let mut inputs: [Row; OPERANDS] = [[0; WARP_SIZE]; OPERANDS];
    for (row, &place) in inputs.iter_mut().zip(&decoded.operands) {
        if !place.is_predicate() {
            *row = *registers.row(constants, place);
        } else if place != DecodedOperand::FALSE {
            *row = (Vector::<AVX2>::mask(registers.predicate(place)) & Vector::splat(1)).row();
        }
    }
    let mut outputs: [Row; RESULTS] = [[0; WARP_SIZE]; RESULTS];
    for lane in 0..WARP_SIZE {
        let mut words = [0; MAX_WORDS];
        words.iter_mut().zip(&inputs).for_each(|(word, row)| *word = row[lane]);
        outputs.iter_mut().zip(evaluate(op, words)).for_each(|(row, word)| row[lane] = word);
    }
    for (row, &place) in outputs.iter().zip(&decoded.results) {
        if !place.is_predicate() {
            Vector::<AVX2>::of(row).store(registers.row_mut(place), lanes);
        } else if place != DecodedOperand::DISCARDED_PREDICATE {
            registers.set_predicate(place, lanes, Vector::<AVX2>::test(|lane| row[lane] & 1 != 0).signs());
        }
    }
}

/// Any form.
pub fn run_alu(decoded: &Decoded, registers: &mut Registers, constants: &[AlignedRow], lanes: Lanes) {
    if let Operation::Alu(op) = decoded.op {
        run::<false, MAX_WORDS, MAX_WORDS>(op, decoded, registers, constants, lanes);
    }
}

fn combine_predicates(decoded: &Decoded, registers: &mut Registers, _: &[AlignedRow], lanes: Lanes) {
    let Operation::Alu(Alu::PredicateLogic(tables)) = decoded.op else { return };
    let [a, b, c] = [0, 1, 2].map(|word| registers.predicate(decoded.operands[word]).0);
    for (&place, table) in decoded.results.iter().zip(tables) {
        registers.set_predicate(place, lanes, Lanes(lookup(table, a, b, c)));
    }
}

/// For each pattern, a function that is compiled for the instruction set of the one that it is written in.
macro_rules! loops {
    ($op:expr, { $($name:ident: $pattern:pat => ($operands:literal, $results:literal),)* }) => {
        match $op {
            $($pattern => {
                #[multiversion::inherit_target]
                fn $name(decoded: &Decoded, registers: &mut Registers, constants: &[AlignedRow], lanes: Lanes) {
                    if let Operation::Alu(op @ $pattern) = decoded.op {
                        run::<{ has_avx2!() }, $operands, $results>(op, decoded, registers, constants, lanes);
                    }
                }
                $name as AluLoop
            })*
            _ => run_alu,
        }
    };
}

vectorized! {
    pub fn alu_loop(op: Alu, operands: &[DecodedOperand]) -> AluLoop {
        if matches!(op, Alu::PredicateLogic(_)) && operands.iter().all(|place| place.is_predicate()) {
            return combine_predicates;
        }
        loops!(op, {
            add3_pairs: Alu::Add3Pairs { .. } => (6, 2),
            multiply_add_high: Alu::MultiplyAdd { part: Product::High, .. } => (5, 2),
            multiply_add_wide: Alu::MultiplyAdd { part: Product::Wide, .. } => (5, 3),
            shift_add: Alu::ShiftAdd { .. } => (4, 2),
            logic: Alu::Logic(_) => (4, 2),
            funnel: Alu::Funnel { .. } => (3, 1),
            compare_extended: Alu::CompareExtended { .. } => (4, 2),
            check_division: Alu::CheckDivision => (2, 1),
        })
    }
}
