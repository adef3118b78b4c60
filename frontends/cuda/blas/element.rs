//! The types of elements, and how each is stored.

use half::{bf16, f16};

use super::number::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    E4M3,
    E5M2,
    F16,
    BF16,
    F32,
    F64,
    /// Pairs of `F32` and of `F64`.
    C32,
    C64,
    I8,
    U8,
    I32,
    I64,
}

use Element::*;

impl Element {
    /// From a `cudaDataType`.
    pub fn of_code(code: u32) -> Option<Self> {
        let codes = [(0, F32), (1, F64), (2, F16), (3, I8), (4, C32), (5, C64), (10, I32), (14, BF16)];
        codes.into_iter().chain([(28, E4M3), (29, E5M2)]).find(|(own, _)| *own == code).map(|(_, element)| element)
    }

    /// That of the vectors and matrices of a routine such as `cublasDgemm`, `cublasIzamax` or `cublasScnrm2`.
    pub fn of_routine(name: &str) -> Self {
        let complex = [("Scnrm2", C32), ("Scasum", C32), ("Dz", C64), ("Ic", C32), ("Iz", C64), ("C", C32), ("Z", C64)];
        let mut prefixes = complex.into_iter().chain([("D", F64), ("Id", F64), ("H", F16)]);
        let name = name.trim_start_matches("cublas");
        prefixes.find(|(prefix, _)| name.starts_with(prefix)).map_or(F32, |(_, element)| element)
    }

    pub fn bytes(self) -> usize {
        match self {
            E4M3 | E5M2 | I8 | U8 => 1,
            F16 | BF16 => 2,
            F32 | I32 => 4,
            F64 | C32 | I64 => 8,
            C64 => 16,
        }
    }

    /// The type of its real part.
    pub fn real(self) -> Self {
        match self {
            C32 => F32,
            C64 => F64,
            _ => self,
        }
    }

    pub fn is_complex(self) -> bool {
        self.real() != self
    }

    pub fn is_fp8(self) -> bool {
        matches!(self, E4M3 | E5M2)
    }

    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Number {
        fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
            *bytes.first_chunk().expect("the bytes hold an element")
        }
        let single = |at: usize| f64::from(f32::from_le_bytes(first(&bytes[at..])));
        let double = |at: usize| f64::from_le_bytes(first(&bytes[at..]));
        Number::real(match self {
            E4M3 if bytes[0] & 0x7f == 0x7f => f64::NAN,
            // In a half's fields, its exponent has a bias that is greater by 8.
            E4M3 => f16::from_bits(u16::from(bytes[0] & 0x80) << 8 | u16::from(bytes[0] & 0x7f) << 7).to_f64() * 256.0,
            E5M2 => f16::from_le_bytes([0, bytes[0]]).to_f64(),
            F16 => f16::from_le_bytes(first(bytes)).to_f64(),
            BF16 => bf16::from_le_bytes(first(bytes)).to_f64(),
            F32 => single(0),
            F64 => double(0),
            C32 => return Number { re: single(0), im: single(4) },
            C64 => return Number { re: double(0), im: double(8) },
            I8 => (bytes[0] as i8).into(),
            U8 => bytes[0].into(),
            I32 => i32::from_le_bytes(first(bytes)).into(),
            I64 => i64::from_le_bytes(first(bytes)) as f64,
        })
    }

    /// Rounds to the nearest, with ties to even. Types of one byte saturate, and `I32` wraps.
    #[inline]
    pub fn encode(self, Number { re, im }: Number, bytes: &mut [u8]) {
        let fp8 = |fraction_bits: i32, least_exponent: i32, greatest: f64| {
            let exponent = ((re.abs().to_bits() >> 52) as i32 - 1023).clamp(least_exponent, 15);
            let step = 2f64.powi(exponent - fraction_bits);
            ((re / step).round_ties_even() * step).clamp(-greatest, greatest)
        };
        match self {
            E4M3 | E5M2 if re.is_nan() => bytes[0] = 0x7f,
            E4M3 => {
                let bits = f16::from_f64(fp8(3, -6, 448.0) / 256.0).to_bits();
                bytes[0] = (bits >> 8) as u8 & 0x80 | (bits >> 7) as u8 & 0x7f;
            }
            E5M2 => bytes[0] = f16::from_f64(fp8(2, -14, 57344.0)).to_le_bytes()[1],
            F16 => bytes.copy_from_slice(&f16::from_f32(re as f32).to_le_bytes()),
            BF16 => bytes.copy_from_slice(&bf16::from_f32(re as f32).to_le_bytes()),
            F32 => bytes.copy_from_slice(&(re as f32).to_le_bytes()),
            F64 => bytes.copy_from_slice(&re.to_le_bytes()),
            C32 => bytes.copy_from_slice([re as f32, im as f32].map(f32::to_le_bytes).as_flattened()),
            C64 => bytes.copy_from_slice([re, im].map(f64::to_le_bytes).as_flattened()),
            I8 => bytes[0] = re.round_ties_even() as i8 as u8,
            U8 => bytes[0] = re as u8,
            I32 => bytes.copy_from_slice(&(re as i64 as i32).to_le_bytes()),
            I64 => bytes.copy_from_slice(&(re as i64).to_le_bytes()),
        }
    }

    pub fn encoded(self, value: Number) -> Vec<u8> {
        let mut bytes = vec![0; self.bytes()];
        self.encode(value, &mut bytes);
        bytes
    }
}

/// The type of alpha and beta in a product, from its `cublasComputeType_t` and the types of its factors and its result.
/// `None` for a combination that cuBLAS does not document.
pub fn scale_type(compute: u32, [a, b, c]: [Element; 3]) -> Option<Element> {
    // The numbers below 64 are the `cudaDataType`s that older programs give.
    let precision = match compute {
        64 | 65 => F16,
        68 | 69 | 74 | 75 | 77 | 78 => F32,
        70 | 71 | 79 => F64,
        72 | 73 => I32,
        _ => Element::of_code(compute)?.real(),
    };
    match (precision, a, c) {
        _ if a != b => None,
        (F16, F16, F16) | (F64, F64, F64) | (I32, I8, I32) => Some(precision),
        (F32, F16, F16) | (F32, BF16, BF16) | (F32, F16 | BF16 | F32 | I8, F32) => Some(F32),
        (F32, C32, C32) | (F64, C64, C64) => Some(c),
        _ => None,
    }
}
