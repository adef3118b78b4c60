//! Floating-point elements as the tensor cores see them: a value, and the exponent by which it is aligned.

use super::format;
use crate::MatrixElement;

/// Low enough that a product with zero never sets the alignment.
pub(super) const EXPONENT_OF_ZERO: i32 = -1000;
/// Added to an exponent. High enough that even a product with zero is out of any range.
const EXPONENT_OF_NOT_FINITE: i32 = 4000;

/// `LINES` vectors of `N` numbers.
#[repr(align(64))]
pub(super) struct Numbers<const N: usize, const LINES: usize> {
    /// f32 holds every format exactly.
    pub values: [[f32; N]; LINES],
    /// A subnormal has the least exponent of its own format.
    pub exponents: [[i32; N]; LINES],
}

impl<const N: usize, const LINES: usize> Numbers<N, LINES> {
    pub const EMPTY: Self = Numbers { values: [[0.0; N]; LINES], exponents: [[0; N]; LINES] };

    /// Takes the first element of each of as many `words` as fill it, then the second of each, and so on.
    #[inline(always)]
    pub fn unpack_factor(&mut self, element: MatrixElement, words: &[[u32; N]]) {
        use MatrixElement::*;
        // Each arm is compiled for its own constants.
        match element {
            E4m3 if LINES == 32 => self.unpack(E4m3, 4, words),
            E5m2 if LINES == 32 => self.unpack(E5m2, 4, words),
            F16 => self.unpack(F16, 2, words),
            Bf16 => self.unpack(Bf16, 2, words),
            _ => self.unpack(Tf32, 1, words),
        }
    }

    /// Takes one element of each word.
    #[inline(always)]
    pub fn unpack_sums(&mut self, element: MatrixElement, words: &[[u32; N]; LINES]) {
        match element {
            MatrixElement::F16 => self.unpack(MatrixElement::F16, 1, words),
            _ => self.unpack(MatrixElement::F32, 1, words),
        }
    }

    #[inline(always)]
    fn unpack(&mut self, element: MatrixElement, parts: usize, words: &[[u32; N]]) {
        let words = words[..LINES / parts].as_flattened();
        let (values, exponents) = (self.values.as_flattened_mut(), self.exponents.as_flattened_mut());
        for (index, word) in words.iter().enumerate() {
            for part in 0..parts {
                let at = part * words.len() + index;
                (values[at], exponents[at]) = number(element, word << (32 - element.bits() * (part as u32 + 1)));
            }
        }
    }
}

/// The value and the exponent of the element at the top of `word`. Masks take the place of branches, which would not
/// vectorise.
#[inline(always)]
fn number(element: MatrixElement, word: u32) -> (f32, i32) {
    let below = |value: i32, limit: i32| (value - limit) >> 31;
    let format = format(element);
    let (bias, widening) = (format.bias(), 23 - format.fraction_bits);
    // A magnitude has its point where an f32 has.
    let (mask, infinity) = ((format.nan() << widening) as i32, (format.infinity() << widening) as i32);
    let magnitude = (word >> (mask.leading_zeros() - 1)) as i32 & mask;
    let (is_zero, is_finite) = (below(magnitude, 1), below(magnitude, infinity));
    let special = (is_zero & (EXPONENT_OF_ZERO + bias - 1)) + (!is_finite & EXPONENT_OF_NOT_FINITE);
    let rebias = (127 - bias) << 23;
    let bits = if rebias == 0 {
        magnitude as u32
    } else {
        // A subnormal is read as if it had a leading one, which is then taken off.
        let leading_one = below(magnitude, 1 << 23) & (rebias + (1 << 23));
        let normal = (magnitude + rebias.max(leading_one)) as u32 | !is_finite as u32 & f32::INFINITY.to_bits();
        (f32::from_bits(normal) - f32::from_bits(leading_one as u32)).to_bits()
    };
    (f32::from_bits(bits | word & 1 << 31), (magnitude >> 23).max(1) - bias + special)
}
