//! Bit fields, funnel shifts and byte permutations. Results may hold junk above the type's width.

use super::{extend, field, truncate};
use crate::{PermuteMode, Type};

const NOT_FOUND: u32 = u32::MAX;

/// A bit position or length in a word, under `.clamp` or `.wrap`.
pub(super) fn limit(clamps: bool, count: u32) -> u32 {
    if clamps { count.min(32) } else { count % 32 }
}

pub(super) fn funnel_shift(left: bool, clamps: bool, low: u32, high: u32, count: u32) -> u32 {
    let (pair, count) = (u64::from(high) << 32 | u64::from(low), limit(clamps, count));
    (pair >> if left { 32 - count } else { count }) as u32
}

/// The highest bit that differs from the sign.
pub(super) fn find(ty: Type, shift_amount: bool, a: u64) -> u32 {
    let a = extend(ty, a);
    let significant = if ty.is_signed() && (a as i64) < 0 { !a } else { a };
    significant.checked_ilog2().map_or(NOT_FOUND, |bit| if shift_amount { ty.bits() - 1 - bit } else { bit })
}

pub(super) fn nth_set(mask: u32, base: u32, offset: i32) -> u32 {
    let is_set = |bit: &u32| mask.unbounded_shr(*bit) & 1 != 0;
    let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
    let found = match offset {
        _ if base > 31 => None,
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.unwrap_or(NOT_FOUND)
}

/// Only the 32-bit forms of `bfe` and `bfi` ignore all but the low byte of a position or a length.
fn field_operand(ty: Type, count: u32) -> u32 {
    if ty.bits() == 64 { count } else { count & 0xff }
}

pub(super) fn extract(ty: Type, a: u64, position: u32, length: u32) -> u64 {
    let (position, length) = (field_operand(ty, position), field_operand(ty, length));
    let shifted = super::integer::value(ty, a) >> position.min(64);
    field(shifted as u64, length, ty.is_signed()) as u64
}

pub(super) fn insert(ty: Type, source: u64, base: u64, position: u32, length: u32) -> u64 {
    let (position, length) = (field_operand(ty, position), field_operand(ty, length));
    let mask = truncate(u64::MAX, length).unbounded_shl(position);
    base & !mask | source.unbounded_shl(position) & mask
}

pub(super) fn mask(clamps: bool, position: u32, length: u32) -> u64 {
    truncate(u64::MAX, limit(clamps, length)) << limit(clamps, position)
}

pub(super) fn extend_field(ty: Type, clamps: bool, a: u64, length: u32) -> u64 {
    field(a, limit(clamps, length), ty.is_signed()) as u64
}

pub(super) fn permute(mode: PermuteMode, a: u32, b: u32, control: u32) -> u32 {
    let bytes = (u64::from(b) << 32 | u64::from(a)).to_le_bytes();
    let choice = control as usize & 3;
    u32::from_le_bytes(std::array::from_fn(|i| match mode {
        PermuteMode::Index => {
            let selector = (control >> (4 * i)) as usize;
            let byte = bytes[selector & 7];
            if selector & 8 != 0 { (byte as i8 >> 7) as u8 } else { byte }
        }
        PermuteMode::F4e => bytes[choice + i],
        PermuteMode::B4e => bytes[(choice + 8 - i) % 8],
        PermuteMode::Rc8 => bytes[choice],
        PermuteMode::Ecl => bytes[i.max(choice)],
        PermuteMode::Ecr => bytes[i.min(choice)],
        PermuteMode::Rc16 => bytes[choice % 2 * 2 + i % 2],
    }))
}
