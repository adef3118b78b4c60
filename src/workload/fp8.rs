//! The two 8-bit floats of the OCP specification, which PTX calls e4m3 and e5m2.

pub struct Format {
    fraction_bits: u32,
    bias: i32,
    largest_finite: u8,
    /// Otherwise, the code after the largest finite one is NaN.
    has_infinity: bool,
}

pub const E4M3: Format = Format { fraction_bits: 3, bias: 7, largest_finite: 0x7e, has_infinity: false };
pub const E5M2: Format = Format { fraction_bits: 2, bias: 15, largest_finite: 0x7b, has_infinity: true };

const SIGN: u8 = 0x80;
const NAN: u8 = 0x7f;

impl Format {
    pub fn decode(&self, bits: u8) -> f64 {
        let code = bits & !SIGN;
        let magnitude = match code.saturating_sub(self.largest_finite) {
            0 => self.magnitude(code),
            1 if self.has_infinity => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits & SIGN == 0 { magnitude } else { -magnitude }
    }

    /// Rounds to nearest, ties to even. What is too large becomes infinity, or NaN where there is none.
    pub fn encode(&self, value: f64) -> u8 {
        if value.is_nan() {
            return NAN;
        }
        let (magnitude, mut code) = (value.abs(), 0);
        // The codes are in the order of their magnitudes.
        for bit in (0..7).rev().map(|place| 1 << place) {
            code |= if self.magnitude(code | bit) <= magnitude { bit } else { 0 };
        }
        let halfway = (self.magnitude(code) + self.magnitude(code + 1)) / 2.0;
        code += u8::from(magnitude > halfway || magnitude == halfway && code % 2 == 1);
        code.min(self.largest_finite + 1) | if value.is_sign_negative() { SIGN } else { 0 }
    }

    /// As if every code were finite.
    fn magnitude(&self, code: u8) -> f64 {
        let (exponent, one) = (i32::from(code >> self.fraction_bits), 1 << self.fraction_bits);
        let significand = code % one + if exponent == 0 { 0 } else { one };
        f64::from(significand) * 2f64.powi(exponent.max(1) - self.bias - self.fraction_bits as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_are_those_of_the_specification() {
        assert_eq!([0x01, 0x08, 0x38, 0xfe].map(|bits| E4M3.decode(bits)), [2f64.powi(-9), 2f64.powi(-6), 1.0, -448.0]);
        assert_eq!(
            [0x01, 0x3c, 0x7b, 0x7c].map(|bits| E5M2.decode(bits)),
            [2f64.powi(-16), 1.0, 57344.0, f64::INFINITY]
        );
        assert!(E4M3.decode(0x7f).is_nan() && E5M2.decode(0x7d).is_nan());
    }

    #[test]
    fn every_value_is_its_own_code_and_ties_go_to_even() {
        for format in [E4M3, E5M2] {
            let mut numbers = (0..=255).filter(|&bits| !format.decode(bits).is_nan());
            assert!(numbers.all(|bits| format.encode(format.decode(bits)) == bits));
        }
        assert_eq!(
            [1.0625, 1.1875, 1.07, 464.0, 465.0].map(|value| E4M3.encode(value)),
            [0x38, 0x3a, 0x39, 0x7e, 0x7f]
        );
    }
}
