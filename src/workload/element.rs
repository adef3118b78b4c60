//! The types of scalars and of buffer elements, and their values as text and as bytes.

use std::fmt;
use std::str::FromStr;

use gpusim_ir::semantics::evaluate;
use gpusim_ir::{Arithmetic, Opcode, Rounding, Type};
use half::{bf16, f16};

use super::fp8;
use super::invalid;
use crate::diagnostic::Diagnostic;

/// The type of a scalar, or of a buffer's elements. As text it is its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Element {
    /// A signed integer of 8 bits.
    I8,
    /// A signed integer of 16 bits.
    I16,
    /// A signed integer of 32 bits.
    I32,
    /// A signed integer of 64 bits.
    I64,
    /// An unsigned integer of 8 bits.
    U8,
    /// An unsigned integer of 16 bits.
    U16,
    /// An unsigned integer of 32 bits.
    U32,
    /// An unsigned integer of 64 bits.
    U64,
    /// An IEEE half.
    F16,
    /// A bfloat16.
    Bf16,
    /// An IEEE single.
    F32,
    /// An IEEE double.
    F64,
    /// An 8-bit float with 4 bits of exponent.
    E4m3,
    /// An 8-bit float with 5 bits of exponent.
    E5m2,
}

/// A value of any element type, held exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            // The host converts 64 bits in one instruction, and 128 in a call.
            Number::Integer(value) => i64::try_from(value).map_or_else(|_| wide_to_f64(value), |value| value as f64),
            Number::Float(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Number::Integer(value) => value.fmt(f),
            Number::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl Element {
    pub(crate) const ALL: [Element; 14] = {
        use Element::*;
        [I8, I16, I32, I64, U8, U16, U32, U64, F16, Bf16, F32, F64, E4m3, E5m2]
    };

    /// The type that shows a PTX value best: one half of a pair, and unsigned for plain bits.
    pub(crate) fn of(ty: Type) -> Self {
        match ty {
            Type::S8 => Element::I8,
            Type::S16 | Type::S16x2 => Element::I16,
            Type::S32 => Element::I32,
            Type::S64 => Element::I64,
            Type::Pred | Type::B8 | Type::U8 | Type::E4m3x2 | Type::E5m2x2 => Element::U8,
            Type::B16 | Type::U16 | Type::U16x2 => Element::U16,
            Type::B32 | Type::U32 => Element::U32,
            Type::B64 | Type::U64 => Element::U64,
            Type::F16 | Type::F16x2 => Element::F16,
            Type::Bf16 | Type::Bf16x2 => Element::Bf16,
            Type::F32 | Type::Tf32 => Element::F32,
            Type::F64 => Element::F64,
        }
    }

    /// The size of one element.
    pub const fn bytes(self) -> usize {
        use Element::*;
        match self {
            I8 | U8 | E4m3 | E5m2 => 1,
            I16 | U16 | F16 | Bf16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
        }
    }

    /// Whether it is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Element::F16 | Element::Bf16 | Element::F32 | Element::F64 | Element::E4m3 | Element::E5m2)
    }

    pub(crate) const fn is_signed(self) -> bool {
        matches!(self, Element::I8 | Element::I16 | Element::I32 | Element::I64)
    }

    /// The values of an integer type.
    pub(crate) fn range(self) -> std::ops::Range<i128> {
        let count = 1i128 << (8 * self.bytes());
        if self.is_signed() { -count / 2..count / 2 } else { 0..count }
    }

    /// Reads a number of this type's kind, whatever its size.
    pub(crate) fn parse_unbounded(self, text: &str) -> Result<Number, Diagnostic> {
        if self.is_float() {
            let value = text.parse().ok().or_else(|| Some(signed_count(text)? as f64));
            return value.map(Number::Float).ok_or_else(|| invalid(format!("`{text}` is not a number")));
        }
        let value = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).map(i128::from).ok(),
            None => text.parse().ok().or_else(|| signed_count(text)),
        };
        let value = value.ok_or_else(|| invalid(format!("`{text}` is not an integer of up to 64 bits")))?;
        if value.unsigned_abs() > 1 << 64 {
            return Err(invalid(format!("{text} does not fit in {self}")));
        }
        Ok(Number::Integer(value))
    }

    pub(crate) fn parse(self, text: &str) -> Result<Number, Diagnostic> {
        let number = self.parse_unbounded(text)?;
        let fits = match number {
            Number::Integer(value) => self.range().contains(&value),
            Number::Float(value) => !value.is_finite() || self.decode(&self.encode(number)).to_f64().is_finite(),
        };
        if fits { Ok(number) } else { Err(invalid(format!("{text} does not fit in {self}"))) }
    }

    /// The value is in the first [`Element::bytes`] bytes. Integers wrap, and floats round to nearest.
    #[inline(always)]
    pub(crate) fn encode(self, number: Number) -> [u8; 8] {
        let bits = match (self, number) {
            (Element::F16, _) if !number.to_f64().is_nan() => {
                f16::from_f32(rounded_to_odd(number.to_f64())).to_bits().into()
            }
            (Element::Bf16, _) if !number.to_f64().is_nan() => {
                bf16::from_f32(rounded_to_odd(number.to_f64())).to_bits().into()
            }
            (Element::F16, _) => narrowed(number.to_f64(), Type::F16),
            (Element::Bf16, _) => narrowed(number.to_f64(), Type::Bf16),
            (Element::F32, _) => (number.to_f64() as f32).to_bits().into(),
            (Element::F64, _) => number.to_f64().to_bits(),
            (Element::E4m3, _) => fp8::E4M3.encode(number.to_f64()).into(),
            (Element::E5m2, _) => fp8::E5M2.encode(number.to_f64()).into(),
            (_, Number::Integer(value)) => value as u64,
            (_, Number::Float(value)) => value as i128 as u64,
        };
        bits.to_le_bytes()
    }

    /// The element that `bytes` starts with.
    pub(crate) fn decode(self, bytes: &[u8]) -> Number {
        let mut word = [0; 8];
        word[..self.bytes()].copy_from_slice(&bytes[..self.bytes()]);
        let bits = u64::from_le_bytes(word);
        let unused = 64 - 8 * self.bytes();
        match self {
            Element::F16 => Number::Float(f16::from_bits(bits as u16).into()),
            Element::Bf16 => Number::Float(bf16::from_bits(bits as u16).into()),
            Element::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Element::F64 => Number::Float(f64::from_bits(bits)),
            Element::E4m3 => Number::Float(fp8::E4M3.decode(bits as u8)),
            Element::E5m2 => Number::Float(fp8::E5M2.decode(bits as u8)),
            _ if self.is_signed() => Number::Integer(((bits << unused) as i64 >> unused).into()),
            _ => Number::Integer(bits.into()),
        }
    }

    /// The element that `bytes` starts with, as text.
    pub fn show(self, bytes: &[u8]) -> String {
        match self.decode(bytes) {
            Number::Integer(value) => value.to_string(),
            Number::Float(value) if self == Element::F64 => format!("{value:?}"),
            Number::Float(value) => format!("{:?}", value as f32),
        }
    }
}

/// Such as `4K` or `-1M`.
fn signed_count(text: &str) -> Option<i128> {
    let (sign, count) = text.strip_prefix('-').map_or((1, text), |count| (-1, count));
    Some(sign * i128::from(super::parse_count(count).ok()?))
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Element {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        Element::ALL.into_iter().find(|element| element.to_string() == text).ok_or_else(|| {
            invalid(format!(
                "`{text}` is not a type; the types are {}",
                Element::ALL.map(|ty| ty.to_string()).join(", ")
            ))
        })
    }
}

#[cold]
#[inline(never)]
fn wide_to_f64(value: i128) -> f64 {
    value as f64
}

/// The nearest f32 towards zero, with its last bit set if it is not exact. Rounding that to fewer bits gives what rounding
/// the value itself would.
fn rounded_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let towards_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(towards_zero | u32::from(f64::from(nearest) != value))
}

/// As the chip converts it, which settles the bits of a NaN.
fn narrowed(value: f64, to: Type) -> u64 {
    let convert = Arithmetic::new(Opcode::Cvt { from: Type::F64, to_integral: false }, to);
    evaluate(&Arithmetic { rounding: Some(Rounding::Nearest), ..convert }, [value.to_bits(), 0, 0, 0])[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(element: Element, text: &str) -> Result<Vec<u8>, Diagnostic> {
        Ok(element.encode(element.parse(text)?)[..element.bytes()].to_vec())
    }

    #[test]
    fn halves_are_rounded_once_even_beside_a_tie() {
        for (element, ty, step) in [(Element::F16, Type::F16, 1), (Element::Bf16, Type::Bf16, 3)] {
            let value = |bits: u16| element.decode(&bits.to_le_bytes()).to_f64();
            let ties = (0..u16::MAX).step_by(step).map(|bits| (value(bits) + value(bits + 1)) / 2.0);
            for tie in ties.chain([65520.0, 1e300, 1e-300]) {
                for near in [tie.next_down(), tie, tie.next_up()] {
                    assert_eq!(element.encode(Number::Float(near)), narrowed(near, ty).to_le_bytes(), "{near}");
                }
            }
        }
    }

    #[test]
    fn values_have_their_ieee_or_twos_complement_bits() {
        assert_eq!(bytes(Element::I16, "-2").unwrap(), [0xfe, 0xff]);
        assert_eq!(bytes(Element::U32, "0x1020").unwrap(), [0x20, 0x10, 0, 0]);
        assert_eq!(bytes(Element::U64, "18446744073709551615").unwrap(), [0xff; 8]);
        assert_eq!(bytes(Element::F16, "1.5").unwrap(), [0x00, 0x3e]);
        // Just above halfway from 1 to the next value, and exactly halfway once rounded to f32.
        assert_eq!(bytes(Element::F16, "1.0004882813").unwrap(), [0x01, 0x3c]);
        assert_eq!(bytes(Element::Bf16, "1.0039062501").unwrap(), [0x81, 0x3f]);
        assert_eq!(bytes(Element::Bf16, "1.5").unwrap(), [0xc0, 0x3f]);
        assert_eq!(bytes(Element::F32, "-inf").unwrap(), [0, 0, 0x80, 0xff]);
        assert_eq!(Element::I8.show(&[0x80]), "-128");
    }

    #[test]
    fn values_take_the_suffixes_of_lengths() {
        assert_eq!(Element::I32.parse("1M"), Ok(Number::Integer(1 << 20)));
        assert_eq!(Element::I32.parse("-2G"), Ok(Number::Integer(i32::MIN.into())));
        assert_eq!(Element::F32.parse("4k"), Ok(Number::Float(4096.0)));
        assert!(Element::I32.parse("2G").unwrap_err().message.contains("does not fit"));
    }

    #[test]
    fn values_that_do_not_fit_are_refused() {
        for (element, text) in
            [(Element::I8, "128"), (Element::U32, "-1"), (Element::F16, "1e5"), (Element::I32, "1.5")]
        {
            assert!(bytes(element, text).unwrap_err().message.contains(text));
        }
    }
}
