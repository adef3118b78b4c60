//! Floating-point elements as the tensor cores see them: a value, and the exponent by which it is aligned.

use super::format;
use crate::MatrixElement;

/// Low enough that a product with zero never sets the alignment.
pub(super) const EXPONENT_OF_ZERO: i32 = -1000;
/// High enough that even a product with zero is out of any range.
const EXPONENT_OF_NOT_FINITE: i32 = 4000;

#[derive(Clone, Copy)]
pub(super) struct Numbers<const N: usize> {
    /// f32 holds every format exactly.
    pub values: [f32; N],
    /// A subnormal has the least exponent of its own format.
    pub exponents: [i32; N],
}

impl<const N: usize> Numbers<N> {
    pub const EMPTY: Numbers<N> = Numbers { values: [0.0; N], exponents: [0; N] };

    /// Takes element `part` of each word.
    #[inline(always)]
    pub fn unpack(&mut self, element: MatrixElement, words: &[u32; N], part: usize) {
        use MatrixElement::*;
        // Each arm is compiled for its own constants.
        match element {
            E4m3 => self.unpack_as(E4m3, words, part),
            E5m2 => self.unpack_as(E5m2, words, part),
            F16 => self.unpack_as(F16, words, part),
            Bf16 => self.unpack_as(Bf16, words, part),
            Tf32 => self.unpack_as(Tf32, words, 0),
            _ => self.unpack_as(F32, words, 0),
        }
    }

    #[inline(always)]
    fn unpack_as(&mut self, element: MatrixElement, words: &[u32; N], part: usize) {
        const SIGN: u32 = 1 << 31;
        let format = format(element);
        let (bias, widening) = (format.bias(), 23 - format.fraction_bits);
        // A magnitude has its point where an f32 has.
        let (mask, infinity) = ((format.nan() << widening) as i32, (format.infinity() << widening) as i32);
        let (to_top, to_point) = (32 - element.bits() * (part as u32 + 1), mask.leading_zeros() - 1);
        let rebias = (127 - bias) << 23;
        let smallest_normal = rebias + (1 << 23);
        for ((value, exponent), word) in self.values.iter_mut().zip(&mut self.exponents).zip(words) {
            let top = word << to_top;
            let magnitude = (top >> to_point) as i32 & mask;
            let finite = if magnitude == 0 { EXPONENT_OF_ZERO } else { (magnitude >> 23).max(1) - bias };
            *exponent = if magnitude < infinity { finite } else { EXPONENT_OF_NOT_FINITE };
            let subnormal = f32::from_bits((magnitude + smallest_normal * i32::from(rebias != 0)) as u32)
                - f32::from_bits(smallest_normal as u32);
            let bits = match magnitude {
                _ if rebias == 0 => magnitude as u32,
                ..0x80_0000 => subnormal.to_bits(),
                _ if magnitude < infinity => (magnitude + rebias) as u32,
                _ => magnitude as u32 | f32::INFINITY.to_bits(),
            };
            *value = f32::from_bits(bits | top & SIGN);
        }
    }
}
