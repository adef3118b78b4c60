//! Comparisons and classification.

use std::cmp::Ordering;

use super::format::Format;
use super::{by_halves, integer};
use crate::{Arithmetic, Combine, Compare, FloatClass, Type};

/// `order` is `None` where an operand is NaN.
#[inline]
pub(super) fn holds(compare: Compare, order: Option<Ordering>) -> bool {
    use Compare::*;
    let Some(order) = order else { return matches!(compare, Equ | Neu | Ltu | Leu | Gtu | Geu | Nan) };
    match compare {
        Eq | Equ => order.is_eq(),
        Ne | Neu => order.is_ne(),
        Lt | Ltu => order.is_lt(),
        Le | Leu => order.is_le(),
        Gt | Gtu => order.is_gt(),
        Ge | Geu => order.is_ge(),
        Num => true,
        Nan => false,
    }
}

/// Of a packed type, orders the low halves.
#[inline]
fn order(ty: Type, ftz: bool, a: u64, b: u64) -> Option<Ordering> {
    if !ty.is_float() {
        return Some(integer::value(ty, a).cmp(&integer::value(ty, b)));
    }
    let format = Format::of(ty);
    let value = |bits| format.decode(format.read(bits, ftz && ty != Type::F64));
    value(a).partial_cmp(&value(b))
}

#[inline]
pub(super) fn combined(combine: Option<Combine>, outcome: bool, predicate: u64) -> bool {
    let predicate = predicate & 1 != 0;
    match combine {
        None => outcome,
        Some(Combine::And) => outcome & predicate,
        Some(Combine::Or) => outcome | predicate,
        Some(Combine::Xor) => outcome ^ predicate,
    }
}

fn is_pair(ty: Type) -> bool {
    matches!(ty, Type::F16x2 | Type::Bf16x2)
}

#[inline]
pub(super) fn setp(op: &Arithmetic, compare: Compare, combine: Option<Combine>, a: u64, b: u64, c: u64) -> [bool; 2] {
    let test = |a, b| holds(compare, order(op.ty, op.modifiers.ftz, a, b));
    let first = test(a, b);
    let second = if is_pair(op.ty) { test(a >> 16, b >> 16) } else { !first };
    [first, second].map(|outcome| combined(combine, outcome, c))
}

pub(super) fn set(op: &Arithmetic, from: Type, compare: Compare, combine: Option<Combine>, operands: [u64; 3]) -> u64 {
    let [a, b, c] = operands;
    let truth = if op.ty.is_float() { Format::of(op.ty).one() } else { u64::MAX };
    let test = |[a, b]: [u64; 2]| {
        if combined(combine, holds(compare, order(from, op.modifiers.ftz, a, b)), c) { truth } else { 0 }
    };
    if is_pair(from) { by_halves([a, b], test) } else { test([a, b]) }
}

pub(super) fn is_not_negative(ty: Type, ftz: bool, value: u64) -> bool {
    holds(Compare::Ge, order(ty, ftz, value, 0))
}

pub(super) fn is_in_class(ty: Type, class: FloatClass, bits: u64) -> bool {
    let format = Format::of(ty);
    let magnitude = format.magnitude(bits);
    let subnormal = (1..format.smallest_normal()).contains(&magnitude);
    match class {
        FloatClass::Finite => magnitude < format.infinity(),
        FloatClass::Infinite => magnitude == format.infinity(),
        FloatClass::Number => magnitude <= format.infinity(),
        FloatClass::NotANumber => magnitude > format.infinity(),
        // PTX counts the zeros as normal.
        FloatClass::Normal => magnitude < format.infinity() && !subnormal,
        FloatClass::Subnormal => subnormal,
    }
}
