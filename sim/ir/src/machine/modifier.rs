//! What an instruction does to an operand as it reads it, at no cost.

use super::Reg;
use crate::{Arithmetic, Opcode, Rounding, Type, semantics};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Modifier {
    /// Of a word or a predicate.
    Not,
    /// Of an integer.
    Negate,
    /// Of each of two 16-bit integers.
    NegateHalves,
    /// `|a|`, `-a` or `-|a|`, for an `F32`, a pair of 16-bit floats, or both words of an `F64`.
    Sign {
        ty: Type,
        clears: bool,
        flips: bool,
    },
    /// This half in both halves.
    Half(u8),
    /// `.H0_NH1`: two 16-bit floats change places, and the one that is then the lower changes its sign, as in
    /// the product of a complex number and i.
    TimesI,
    /// `.F32`: a float as a half, rounded towards zero, in both halves.
    FloatAsHalves,
    /// So many bits from this one up.
    Field {
        from: u8,
        bits: u8,
    },
    ShiftedLeft(u8),
    /// A barrier's number, which is among those that the kernel has.
    AtMost(u8),
    /// An address's second register.
    Plus(Reg),
    /// The same for an address of two words.
    PlusPair([Reg; 2]),
}

impl Modifier {
    /// The words of the operand that it changes.
    #[inline]
    pub fn words(self) -> usize {
        if matches!(self, Modifier::Sign { ty: Type::F64, .. } | Modifier::PlusPair(_)) { 2 } else { 1 }
    }

    pub fn registers(&self) -> &[Reg] {
        match self {
            Modifier::Plus(reg) => std::slice::from_ref(reg),
            Modifier::PlusPair(pair) => pair,
            _ => &[],
        }
    }

    pub fn registers_mut(&mut self) -> &mut [Reg] {
        match self {
            Modifier::Plus(reg) => std::slice::from_mut(reg),
            Modifier::PlusPair(pair) => pair,
            _ => &mut [],
        }
    }

    /// `added` is what its registers hold. A predicate's value is its lowest bit.
    #[inline(always)]
    pub fn apply(self, [low, high]: [u32; 2], added: [u32; 2]) -> [u32; 2] {
        let signed = |word: u32, signs: u32, clears: bool, flips: bool| {
            word & !(signs * u32::from(clears)) ^ (signs * u32::from(flips))
        };
        match self {
            Modifier::Not => [!low, high],
            Modifier::Negate => [low.wrapping_neg(), high],
            Modifier::NegateHalves => [(low >> 16).wrapping_neg() << 16 | low.wrapping_neg() & 0xffff, high],
            // Arithmetic on doubles hands a NaN on with the sign that it came with.
            Modifier::Sign { ty: Type::F64, clears, flips } => {
                let is_nan = high & !(1 << 31) | u32::from(low != 0) > 0x7ff0_0000;
                [low, if is_nan { high } else { signed(high, 1 << 31, clears, flips) }]
            }
            Modifier::Sign { ty: Type::F32, clears, flips } => [signed(low, 1 << 31, clears, flips), high],
            Modifier::Sign { clears, flips, .. } => [signed(low, 0x8000_8000, clears, flips), high],
            Modifier::Half(half) => [(low >> (16 * half) & 0xffff) * 0x1_0001, high],
            Modifier::TimesI => [low.rotate_left(16) ^ 0x8000, high],
            Modifier::FloatAsHalves => [half_towards_zero(low) * 0x1_0001, high],
            Modifier::Field { from, bits } => [low >> from & u32::MAX >> (32 - bits), high],
            Modifier::ShiftedLeft(bits) => [low << bits, high],
            Modifier::AtMost(highest) => [low.min(highest.into()), high],
            Modifier::Plus(_) => [low.wrapping_add(added[0]), high],
            Modifier::PlusPair(_) => {
                let sum = low.wrapping_add(added[0]);
                [sum, high.wrapping_add(added[1]).wrapping_add((sum < low).into())]
            }
        }
    }
}

fn half_towards_zero(float: u32) -> u32 {
    let conversion = Arithmetic::new(Opcode::Cvt { from: Type::F32, to_integral: false }, Type::F16);
    semantics::evaluate(&Arithmetic { rounding: Some(Rounding::Zero), ..conversion }, [float.into(), 0, 0, 0])[0] as u32
}
