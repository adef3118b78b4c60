//! Literals, and their bits in a given type.

use gpusim_ir::Type;

use crate::error::{Result, fail};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Signed(i64),
    Unsigned(u64),
    Double(f64),
    /// The bits of a `0f` literal, kept exactly so that a NaN's payload survives.
    Single(u32),
}

impl Constant {
    pub fn of_literal(text: &str) -> Option<Constant> {
        match text.as_bytes() {
            [b'0', b'f' | b'F', digits @ ..] if digits.len() == 8 => {
                u32::from_str_radix(&text[2..], 16).ok().map(Constant::Single)
            }
            [b'0', b'd' | b'D', digits @ ..] if digits.len() == 16 => {
                u64::from_str_radix(&text[2..], 16).ok().map(|bits| Constant::Double(f64::from_bits(bits)))
            }
            [b'0', b'x' | b'X', ..] => Self::of_digits(&text[2..], 16),
            [b'0', b'b' | b'B', ..] => Self::of_digits(&text[2..], 2),
            [b'0'..=b'9' | b'.', ..] if text.contains(['.', 'e', 'E']) => text.parse().ok().map(Constant::Double),
            [b'0', ..] => Self::of_digits(text, 8),
            _ => Self::of_digits(text, 10),
        }
    }

    fn of_digits(text: &str, radix: u32) -> Option<Constant> {
        let digits = text.strip_suffix('U');
        let value = u64::from_str_radix(digits.unwrap_or(text), radix).ok()?;
        Some(match i64::try_from(value) {
            Ok(signed) if digits.is_none() => Constant::Signed(signed),
            _ => Constant::Unsigned(value),
        })
    }

    /// An integer's two's-complement bits.
    pub fn integer(self) -> Option<u64> {
        match self {
            Constant::Signed(value) => Some(value as u64),
            Constant::Unsigned(value) => Some(value),
            Constant::Double(_) | Constant::Single(_) => None,
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Constant::Signed(value) => value as f64,
            Constant::Unsigned(value) => value as f64,
            Constant::Double(value) => value,
            Constant::Single(bits) => f32::from_bits(bits).into(),
        }
    }

    /// The value as `ty`, zero-extended.
    pub fn bits(self, ty: Type, at: usize) -> Result<u64> {
        use Type::*;
        Ok(match (self, self.integer(), ty) {
            (_, Some(value), Pred) => u64::from(value != 0),
            (Constant::Single(bits), _, F32 | B32) => bits.into(),
            (_, None, F32) => (self.float() as f32).to_bits().into(),
            (_, None, F64) | (Constant::Double(_), _, B64) => self.float().to_bits(),
            (_, Some(value), _) if !ty.is_float() => value & u64::MAX >> (64 - ty.bits()),
            (_, Some(_), _) => fail!(at, "an integer constant cannot be used as .{ty}"),
            (_, None, _) => fail!(at, "this floating-point constant cannot be used as .{ty}"),
        })
    }
}
