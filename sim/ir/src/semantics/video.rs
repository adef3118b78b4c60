//! The scalar and SIMD video instructions.
//!
//! An H100 has no scalar ones, and what ptxas 13.0 puts in their place departs from the manual in the corners noted
//! below. These are the H100's answers.

use super::{bits, compare, field, saturate, truncate};
use crate::{Arithmetic, Video, VideoField, VideoForm, VideoOp, VideoSecondary};

pub(super) fn evaluate(op: &Arithmetic, video: Video, a: u32, b: u32, c: u32) -> u32 {
    let (saturates, signed) = (op.modifiers.saturate, op.ty.is_signed());
    match video.form {
        VideoForm::Scalar { a: a_field, b: b_field, d, secondary } => {
            let x = read(a.into(), place(a_field), video.a_signed);
            let y = read(b.into(), place(b_field), video.b_signed);
            if let VideoOp::Mad { .. } = video.op {
                return multiply_add(video, saturates, x as i32, y as i32, c as i32);
            }
            let value = primary(video.op, x, y);
            let value = if saturates { saturate_scalar(video.op, value, place(d).width, signed) } else { value };
            match secondary {
                Some(secondary) => combine(op, video, secondary, value, c),
                // `.h1` takes the upper half of the result, not the lower.
                None if d == VideoField::Half(1) => merge(c, place(d), value >> 16),
                None => merge(c, place(d), value),
            }
        }
        VideoForm::Simd { lanes, a: a_fields, b: b_fields, mask, accumulates } => {
            let pair = u64::from(b) << 32 | u64::from(a);
            let (lanes, width) = if lanes == 2 { (2, 16) } else { (4, 8) };
            (0..lanes).filter(|lane| mask >> lane & 1 != 0).fold(c, |result, lane: u8| {
                let x = read(pair, Subword { index: a_fields[usize::from(lane)], width }, video.a_signed);
                let y = read(pair, Subword { index: b_fields[usize::from(lane)], width }, video.b_signed);
                let value = primary(video.op, x, y);
                let value = if saturates { saturate(value, width, signed) } else { value };
                if accumulates {
                    result.wrapping_add(value as u32)
                } else {
                    merge(result, Subword { index: lane, width }, value)
                }
            })
        }
    }
}

/// One of the fields of `width` bits, counted from the low end.
#[derive(Clone, Copy)]
struct Subword {
    index: u8,
    width: u32,
}

fn place(field: VideoField) -> Subword {
    match field {
        VideoField::Word => Subword { index: 0, width: 32 },
        VideoField::Half(index) => Subword { index, width: 16 },
        VideoField::Byte(index) => Subword { index, width: 8 },
    }
}

fn read(source: u64, Subword { index, width }: Subword, signed: bool) -> i128 {
    field(source.unbounded_shr(u32::from(index) * width), width, signed).into()
}

fn merge(base: u32, Subword { index, width }: Subword, value: i128) -> u32 {
    let placed = |bits: u64| truncate(bits, width).unbounded_shl(u32::from(index) * width) as u32;
    base & !placed(u64::MAX) | placed(value as u64)
}

fn primary(op: VideoOp, x: i128, y: i128) -> i128 {
    match op {
        VideoOp::Add => x + y,
        VideoOp::Sub => x - y,
        VideoOp::Average => (x + y + i128::from(x + y >= 0)) >> 1,
        VideoOp::AbsoluteDifference => (x - y).abs(),
        VideoOp::Min => x.min(y),
        VideoOp::Max => x.max(y),
        VideoOp::Shl { clamps } => x << bits::limit(clamps, y as u32),
        VideoOp::Shr { clamps } => x >> bits::limit(clamps, y as u32),
        VideoOp::Set(compare) => compare::holds(compare, Some(x.cmp(&y))).into(),
        VideoOp::Mad { .. } => x * y,
    }
}

fn saturate_scalar(op: VideoOp, value: i128, width: u32, signed: bool) -> i128 {
    match op {
        // Shifts saturate to a word whatever the field, and see only 34 bits.
        VideoOp::Shl { .. } | VideoOp::Shr { .. } => saturate(field(value as u64, 34, true).into(), 32, signed),
        // A negative result counts as too large for a byte or a half.
        _ if width < 32 => saturate((value as u64).into(), width, signed),
        // An unsigned word still wraps at the top.
        _ if !signed => value.max(0),
        _ => saturate(value, 32, signed),
    }
}

fn combine(op: &Arithmetic, video: Video, secondary: VideoSecondary, value: i128, c: u32) -> u32 {
    let signed = if let VideoOp::Set(_) = video.op { video.a_signed } else { op.ty.is_signed() };
    // Some results are cut to a signed word first, and the comparison is of 64 bits.
    let is_cut = match video.op {
        VideoOp::Add | VideoOp::Sub => true,
        VideoOp::Shl { .. } | VideoOp::Shr { .. } => op.modifiers.saturate,
        _ => false,
    };
    let wide = if is_cut { (value as i32).into() } else { value as i64 };
    let is_below = if signed { wide < (c as i32).into() } else { (wide as u64) < c.into() };
    match secondary {
        VideoSecondary::Add => c.wrapping_add(value as u32),
        _ if is_below == (secondary == VideoSecondary::Min) => value as u32,
        _ => c,
    }
}

/// All three words are read as signed; the types decide only how the sum is shifted and saturated.
fn multiply_add(video: Video, saturates: bool, x: i32, y: i32, c: i32) -> u32 {
    let VideoOp::Mad { negates_product, negates_c, plus_one, shift } = video.op else { return 0 };
    let signed = video.a_signed || video.b_signed || negates_product || negates_c;
    let negated = |value: i64, negates: bool| if negates { -value } else { value };
    let product = i64::from(x) * i64::from(y);
    let sum = negated(product, negates_product) + negated(c.into(), negates_c) + i64::from(plus_one);
    let scaled = if signed { sum.unbounded_shr(shift.into()) } else { (sum as u64).unbounded_shr(shift.into()) as i64 };
    (if saturates { saturate(scaled.into(), 32, signed) } else { scaled.into() }) as u32
}
