//! Operands with modifiers. Each is worked out into a scratch register, which the instruction then reads in its place.

use super::lanes::{Lanes, Row, each_lane};
use super::registers::{AlignedRow, DecodedOperand, Registers};
use gpusim_ir::machine::Modifier;
use gpusim_ir::{Type, vectorized};

/// A word that is not there repeats the first.
pub struct ModifiedOperand {
    pub modifier: Modifier,
    pub from: [DecodedOperand; 2],
    pub added: [DecodedOperand; 2],
    pub to: [DecodedOperand; 2],
}

impl ModifiedOperand {
    #[inline(always)]
    fn compute(&self, modifier: Modifier, registers: &mut Registers, constants: &[AlignedRow]) {
        let low = registers.row(constants, self.from[0]);
        let high = if modifier.words() == 2 { registers.row(constants, self.from[1]) } else { low };
        let (added_low, added_high) = match modifier {
            Modifier::Plus(_) => (registers.row(constants, self.added[0]), low),
            Modifier::PlusPair(_) => (registers.row(constants, self.added[0]), registers.row(constants, self.added[1])),
            _ => (low, low),
        };
        let operands = [low, high, added_low, added_high];
        let (low, is_wide) = (word::<0>(modifier, operands), modifier.words() == 2);
        let high = if is_wide { Some(word::<1>(modifier, operands)) } else { None };
        registers.set_row(self.to[0], Lanes::ALL, &low);
        if let Some(high) = high {
            registers.set_row(self.to[1], Lanes::ALL, &high);
        }
    }
}

#[inline(always)]
fn word<const WORD: usize>(modifier: Modifier, [low, high, added_low, added_high]: [&Row; 4]) -> Row {
    each_lane(
        #[inline(always)]
        |lane| modifier.apply([low[lane], high[lane]], [added_low[lane], added_high[lane]])[WORD],
    )
}

vectorized! {
    #[inline(never)]
    pub fn modify(operands: &[ModifiedOperand], registers: &mut Registers, constants: &[AlignedRow], lanes: Lanes) {
        use Modifier::*;
        for operand in operands {
            // Each arm names its modifier again, so that it gets a loop with no branch in it.
            match operand.modifier {
                _ if operand.to[0].is_predicate() => {
                    registers.set_predicate(operand.to[0], lanes, Lanes(!registers.predicate(operand.from[0]).0));
                }
                Not => operand.compute(Not, registers, constants),
                Negate => operand.compute(Negate, registers, constants),
                NegateHalves => operand.compute(NegateHalves, registers, constants),
                Sign { ty: Type::F32, clears, flips } => operand.compute(Sign { ty: Type::F32, clears, flips }, registers, constants),
                Sign { ty: Type::F64, clears, flips } => operand.compute(Sign { ty: Type::F64, clears, flips }, registers, constants),
                Sign { clears, flips, .. } => operand.compute(Sign { ty: Type::F16x2, clears, flips }, registers, constants),
                Half(half) => operand.compute(Half(half), registers, constants),
                TimesI => operand.compute(TimesI, registers, constants),
                FloatAsHalves => operand.compute(FloatAsHalves, registers, constants),
                Field { from, bits } => operand.compute(Field { from, bits }, registers, constants),
                ShiftedLeft(bits) => operand.compute(ShiftedLeft(bits), registers, constants),
                AtMost(highest) => operand.compute(AtMost(highest), registers, constants),
                Plus(reg) => operand.compute(Plus(reg), registers, constants),
                PlusPair(pair) => operand.compute(PlusPair(pair), registers, constants),
            }
        }
    }
}
