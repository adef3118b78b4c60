//! What the chip's own arithmetic computes, in one lane.

use std::f64::consts::TAU;

use super::format::{Format, power_of_two};
use super::{compare, float};
use crate::address_map::{range_of, split};
use crate::machine::{Alu, FirstStep};
use crate::{Arithmetic, Opcode, Product, Rounding, Space};

/// The most operands, and the most results, of any form.
pub const MAX_WORDS: usize = 8;
pub type Words = [u32; MAX_WORDS];

/// Operands and results are as [`Alu`] lists them, with a predicate as 0 or 1.
#[inline(always)]
pub fn evaluate(op: Alu, operands: Words) -> Words {
    let [a, b, c, d, e, f, ..] = operands;
    let pair = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
    let results = |[first, second, third]: [u32; 3]| [first, second, third, 0, 0, 0, 0, 0];
    results(match op {
        Alu::Add3 { increment } => {
            let sum: u64 = [a, b, c, d, e, increment.into()].into_iter().map(u64::from).sum();
            [sum as u32, (sum >> 32 > 0).into(), (sum >> 32 > 1).into()]
        }
        Alu::Add3Pairs { increment } => {
            let sum = [pair(a, b), pair(c, d), pair(e, f)].into_iter().fold(increment.into(), u64::wrapping_add);
            [sum as u32, (sum >> 32) as u32, 0]
        }
        Alu::MultiplyAdd { part: Product::Low, increment, .. } => {
            let sum: u64 = [a.wrapping_mul(b), c, d, increment.into()].into_iter().map(u64::from).sum();
            [sum as u32, (sum >> 32 > 0).into(), 0]
        }
        Alu::MultiplyAdd { is_signed, part, increment } => {
            let widen = |word: u32| if is_signed { word as i32 as u64 } else { word.into() };
            let (sum, first_carry) = widen(a).wrapping_mul(widen(b)).overflowing_add(pair(c, d));
            let (sum, second_carry) = sum.overflowing_add((e + u32::from(increment)).into());
            let (high, carry) = ((sum >> 32) as u32, (first_carry | second_carry).into());
            if matches!(part, Product::Wide) { [sum as u32, high, carry] } else { [high, carry, 0] }
        }
        Alu::ShiftAdd { shift, is_high, extends_sign, inverts, increment } => {
            let whole = if extends_sign { a as i32 as u64 } else { pair(a, b) } << shift;
            let word = (if is_high { whole >> 32 } else { whole }) as u32 ^ u32::from(inverts).wrapping_neg();
            let sum: u64 = [word, c, d, increment.into()].into_iter().map(u64::from).sum();
            [sum as u32, (sum >> 32 > 0).into(), 0]
        }
        Alu::Logic(table) => {
            let word = lookup(table, a, b, c);
            [word, u32::from(word != 0) | d, 0]
        }
        Alu::PredicateLogic([first, second]) => [lookup(first, a, b, c) & 1, lookup(second, a, b, c) & 1, 0],
        Alu::Funnel { ty, left, is_high, wraps } => {
            let shift = if wraps { c % ty.bits() } else { c.min(ty.bits()) };
            let whole = match (left, ty.is_signed()) {
                (true, _) => pair(a, b).unbounded_shl(shift),
                (false, true) => (pair(a, b) as i64 >> shift.min(63)) as u64,
                (false, false) => pair(a, b).unbounded_shr(shift),
            };
            [(if is_high { whole >> 32 } else { whole }) as u32, 0, 0]
        }
        Alu::CompareExtended { compare, is_signed, combine } => {
            let order = if is_signed { (a as i32).cmp(&(b as i32)) } else { a.cmp(&b) };
            let holds = if a == b { d != 0 } else { compare::holds(compare, Some(order)) };
            let combined = |outcome| compare::combined(Some(combine), outcome, c.into()).into();
            [combined(holds), combined(!holds), 0]
        }
        Alu::DoubleExtreme { is_maximum } => {
            let [x, y] = [pair(a, b), pair(c, d)].map(f64::from_bits);
            let is_first = !x.is_nan() && (y.is_nan() || x.total_cmp(&y).is_gt() == is_maximum);
            [is_first.into(), (x.is_nan() && y.is_nan()).into(), 0]
        }
        Alu::MinMax { minimum, first } => [min_max(minimum, first, [a, b, c, d]), 0, 0],
        Alu::MinMaxOfHalves { minimum } => {
            let word = min_max(minimum, FirstStep::None, [a, b, c, d]);
            [word, (word as u16 == a as u16).into(), (word >> 16 == a >> 16).into()]
        }
        Alu::ScaledMultiply { multiply, exponent } => {
            let Arithmetic { rounding, modifiers, .. } = multiply;
            let [x, y] = [a, b].map(|word| Format::F32.decode(Format::F32.read(word.into(), modifiers.ftz)));
            let product = x * y * power_of_two(exponent.into());
            let bits = float::encode(Format::F32, product, rounding.unwrap_or(Rounding::Nearest), modifiers.ftz);
            [float::finish(Format::F32, bits, modifiers) as u32, 0, 0]
        }
        Alu::Turns { is_cosine } => {
            let angle = Format::F32.decode(Format::F32.read(a.into(), true)) % 1.0 * TAU;
            let value = if is_cosine { angle.cos() } else { angle.sin() };
            [float::encode(Format::F32, value, Rounding::Nearest, true) as u32, 0, 0]
        }
        Alu::CheckDivision => [needs_careful_division(a, b).into(), 0, 0],
        Alu::PackPredicates { mask } => {
            let bits = set_bits(mask).zip(&operands[1..]).fold(0, |bits, (bit, &value)| bits | value << bit);
            [a & !mask | bits, 0, 0]
        }
        Alu::UnpackPredicates { mask } => {
            let mut predicates = [0; MAX_WORDS];
            predicates.iter_mut().zip(set_bits(mask)).for_each(|(predicate, bit)| *predicate = a >> bit & 1);
            return predicates;
        }
        Alu::IsInCluster(offset) => {
            [(split(pair(a, b).wrapping_add_signed(offset.into())).0 == Space::Shared).into(), 0, 0]
        }
        Alu::IsSpace(space, offset) => {
            let address = pair(a, b).wrapping_add_signed(offset.into());
            let is_inside = match (space, split(address).0) {
                (Space::Global, found) => found != Space::Shared && !is_in_a_window(address),
                (wanted, found) => wanted == found,
            };
            [is_inside.into(), 0, 0]
        }
    })
}

/// Each bit of the result is the table's entry for that bit of a, b and c.
#[inline(always)]
pub fn lookup(table: u8, a: u32, b: u32, c: u32) -> u32 {
    let entry = |index: u8| u32::from(table >> index & 1).wrapping_neg();
    let choose = |selector: u32, set: u32, clear: u32| clear ^ selector & (set ^ clear);
    let by_c = |index: u8| choose(c, entry(index + 1), entry(index));
    choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)))
}

fn is_in_a_window(address: u64) -> bool {
    let global = range_of(Space::Global);
    (global.end..global.start).contains(&address)
}

fn set_bits(mask: u32) -> impl Iterator<Item = u32> {
    (0..u32::BITS).filter(move |bit| mask >> bit & 1 != 0)
}

#[inline(always)]
fn min_max(minimum: Arithmetic, first: FirstStep, [a, b, c, d]: [u32; 4]) -> u32 {
    let run = |op: Arithmetic, a: u32, b: u32| super::evaluate(&op, [a.into(), b.into(), 0, 0])[0] as u32;
    let takes_minimum = if first == FirstStep::None { c } else { d } != 0;
    let extreme = Arithmetic { opcode: if takes_minimum { Opcode::Min } else { Opcode::Max }, ..minimum };
    match first {
        FirstStep::None => run(extreme, a, b),
        FirstStep::Add => run(extreme, run(Arithmetic::new(Opcode::Add, minimum.ty), a, b), c),
        FirstStep::MinMax => run(extreme, run(extreme, a, b), c),
    }
}

/// The quick sequence is exact while its reciprocal, its quotient and its remainder are all normal numbers. The chip's
/// own limits are not published.
#[inline(always)]
fn needs_careful_division(a: u32, b: u32) -> bool {
    let [a, b] = [a, b].map(|word| (word >> 23 & 0xff) as i32 - 127);
    (a <= -103) | (a >= 128) | (b <= -126) | (b >= 125) | (a - b <= -125) | (a - b >= 127)
}
