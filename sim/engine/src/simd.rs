//! What the compiler does not turn into good vector code by itself: tests across lanes, and moves between them.
//!
//! Everything here has a form for AVX2 and a portable one, picked by the parameter `AVX2`. That must be false, or come
//! from [`has_avx2`], so that it is true only in code that runs once the host has been found to have those instructions.

// The compiler breaks the portable forms up into single lanes, which is measurably slower.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul};

use bytemuck::cast;

use crate::exec::{Lanes, Row, WARP_SIZE, each_lane};

/// Within `vectorized!`: whether this copy of the function is compiled for AVX2.
macro_rules! has_avx2 {
    () => {
        multiversion::target::target_cfg_f!(target_feature = "avx2")
    };
}
pub(crate) use has_avx2;

/// Returns the first value where `AVX2` holds.
macro_rules! by_avx2 {
    ($value:expr) => {
        #[cfg(target_arch = "x86_64")]
        if AVX2 {
            // SAFETY: the host has AVX2, by the rule of this module, and none of the intrinsics here touches memory.
            return unsafe { $value };
        }
    };
}

/// A closure would not be compiled for AVX2.
#[cfg(target_arch = "x86_64")]
macro_rules! each_part {
    (|$part:ident| $value:expr) => {
        [
            {
                let $part = 0;
                $value
            },
            {
                let $part = 1;
                $value
            },
            {
                let $part = 2;
                $value
            },
            {
                let $part = 3;
                $value
            },
        ]
    };
}

#[cfg(target_arch = "x86_64")]
type Part = __m256i;
#[cfg(not(target_arch = "x86_64"))]
type Part = [u32; 8];

pub const HALF_WARP: usize = WARP_SIZE / 2;

/// A row in the host's vector registers.
#[derive(Clone, Copy)]
pub struct Vector<const AVX2: bool>([Part; 4]);

macro_rules! lane_by_lane {
    ($($operator:ident $method:ident: $intrinsic:ident, $scalar:expr;)*) => {$(
        impl<const AVX2: bool> $operator for Vector<AVX2> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                by_avx2!(Vector(each_part!(|part| $intrinsic(self.0[part], other.0[part]))));
                let (a, b) = (self.row(), other.row());
                Vector::of(&each_lane(|lane| $scalar(a[lane], b[lane])))
            }
        }
    )*};
}

lane_by_lane! {
    Add add: _mm256_add_epi32, u32::wrapping_add;
    Mul mul: _mm256_mullo_epi32, u32::wrapping_mul;
    BitAnd bitand: _mm256_and_si256, u32::bitand;
    BitOr bitor: _mm256_or_si256, u32::bitor;
    BitXor bitxor: _mm256_xor_si256, u32::bitxor;
}

impl<const AVX2: bool> Vector<AVX2> {
    #[inline(always)]
    pub fn of(row: &Row) -> Self {
        Vector(cast(*row))
    }

    #[inline(always)]
    pub fn row(self) -> Row {
        cast(self.0)
    }

    #[inline(always)]
    pub fn splat(word: u32) -> Self {
        Vector::halves(word, word)
    }

    /// One word in each half of a warp.
    #[inline(always)]
    pub fn halves(low: u32, high: u32) -> Self {
        by_avx2!(Vector(each_part!(|part| _mm256_set1_epi32(if part < 2 { low } else { high } as i32))));
        Vector(cast([[low; HALF_WARP], [high; HALF_WARP]]))
    }

    /// All bits in these lanes, and none in the others.
    #[inline(always)]
    pub fn mask(lanes: Lanes) -> Self {
        let bits = Vector::of(&each_lane(|lane| 1 << lane));
        (Vector::splat(lanes.0) & bits).equals(bits)
    }

    /// A mask of the lanes in which the two are equal.
    #[inline(always)]
    pub fn equals(self, other: Self) -> Self {
        by_avx2!(Vector(each_part!(|part| _mm256_cmpeq_epi32(self.0[part], other.0[part]))));
        let (a, b) = (self.row(), other.row());
        Vector::of(&each_lane(|lane| u32::from(a[lane] == b[lane]).wrapping_neg()))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        by_avx2!(Vector(each_part!(|part| _mm256_max_epu32(self.0[part], other.0[part]))));
        let (a, b) = (self.row(), other.row());
        Vector::of(&each_lane(|lane| a[lane].max(b[lane])))
    }

    /// Its words in these lanes, and the other's in the rest.
    #[inline(always)]
    pub fn over(self, other: Self, lanes: Lanes) -> Self {
        other ^ (other ^ self) & Vector::mask(lanes)
    }

    /// Writes these lanes of a row, which are usually all.
    #[inline(always)]
    pub fn store(self, to: &mut Row, lanes: Lanes) {
        *to = if lanes == Lanes::ALL { self } else { self.over(Vector::of(to), lanes) }.row();
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        by_avx2!({
            let [a, b, c, d] = self.0;
            let any = _mm256_or_si256(_mm256_or_si256(a, b), _mm256_or_si256(c, d));
            _mm256_testz_si256(any, any) != 0
        });
        self.row().into_iter().fold(0, u32::bitor) == 0
    }

    /// Of its words as floats.
    #[inline(always)]
    pub fn has_nan(self) -> bool {
        by_avx2!({
            let [a, b, c, d] = each_part!(|part| _mm256_castsi256_ps(self.0[part]));
            _mm256_movemask_ps(_mm256_or_ps(_mm256_cmp_ps::<_CMP_UNORD_Q>(a, b), _mm256_cmp_ps::<_CMP_UNORD_Q>(c, d)))
                != 0
        });
        self.row().into_iter().fold(false, |any, word| any | f32::from_bits(word).is_nan())
    }

    /// The lanes whose top bit is set.
    #[inline(always)]
    pub fn signs(self) -> Lanes {
        by_avx2!({
            let [a, b, c, d] = each_part!(|part| _mm256_movemask_ps(_mm256_castsi256_ps(self.0[part])) as u32);
            Lanes(a | b << 8 | c << 16 | d << 24)
        });
        let row = self.row();
        Lanes::matching(|lane| row[lane] >> 31 != 0)
    }

    /// A mask of the lanes that pass a test.
    #[inline(always)]
    pub fn test(test: impl Fn(usize) -> bool) -> Self {
        Vector::of(&each_lane(
            #[inline(always)]
            |lane| u32::from(test(lane)).wrapping_neg(),
        ))
    }

    /// A row for each of the `N` words that every lane has: 1, 2 or 4.
    #[inline(always)]
    pub fn transposed<const N: usize>(words: impl Fn(usize) -> [u32; N]) -> [Self; N] {
        by_avx2!({
            let mut rows = [Vector::splat(0); N];
            for part in 0..4 {
                // The host shuffles within each half of a vector, so the upper halves have the lanes four further on.
                let mut loaded = [_mm256_setzero_si256(); N];
                for (index, vector) in loaded.iter_mut().enumerate() {
                    let mut halves = [[0_u32; 4]; 2];
                    for (half, own) in halves.iter_mut().enumerate() {
                        for (lane, own) in own.as_chunks_mut().0.iter_mut().enumerate() {
                            *own = words(8 * part + 4 * half + index * (4 / N) + lane);
                        }
                    }
                    *vector = _mm256_set_m128i(cast(halves[1]), cast(halves[0]));
                }
                match loaded[..] {
                    [a, b, c, d] => {
                        let (ab, cd) = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
                        let (later_ab, later_cd) = (_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
                        rows[0].0[part] = _mm256_unpacklo_epi64(ab, cd);
                        rows[1 % N].0[part] = _mm256_unpackhi_epi64(ab, cd);
                        rows[2 % N].0[part] = _mm256_unpacklo_epi64(later_ab, later_cd);
                        rows[3 % N].0[part] = _mm256_unpackhi_epi64(later_ab, later_cd);
                    }
                    [a, b] => {
                        let (a, b) = (_mm256_castsi256_ps(a), _mm256_castsi256_ps(b));
                        rows[0].0[part] = _mm256_castps_si256(_mm256_shuffle_ps::<0b1000_1000>(a, b));
                        rows[1 % N].0[part] = _mm256_castps_si256(_mm256_shuffle_ps::<0b1101_1101>(a, b));
                    }
                    _ => rows[0].0[part] = loaded[0],
                }
            }
            rows
        });
        std::array::from_fn(|word| Vector::of(&each_lane(|lane| words(lane)[word])))
    }
}

/// A bit for each of four words that has this value under the mask.
#[inline(always)]
pub fn matches_of_four<const AVX2: bool>(words: [u64; 4], mask: u64, value: u64) -> u32 {
    by_avx2!({
        let masked = _mm256_and_si256(cast(words), _mm256_set1_epi64x(mask as i64));
        _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpeq_epi64(masked, _mm256_set1_epi64x(value as i64)))) as u32
    });
    (0..4).fold(0, |bits, place| bits | u32::from(words[place] & mask == value) << place)
}

/// Takes a step from each of four words whose field is above a value. The field does not hold the top bit.
#[inline(always)]
pub fn step_down_four<const AVX2: bool>(words: [u64; 4], field: u64, above: u64, step: u64) -> [u64; 4] {
    by_avx2!({
        let fields = _mm256_and_si256(cast(words), _mm256_set1_epi64x(field as i64));
        let are_above = _mm256_cmpgt_epi64(fields, _mm256_set1_epi64x(above as i64));
        cast(_mm256_sub_epi64(cast(words), _mm256_and_si256(are_above, _mm256_set1_epi64x(step as i64))))
    });
    words.map(|word| word - step * u64::from(word & field > above))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::scramble;

    fn check<const AVX2: bool>() {
        for seed in 0..200 {
            let word = |index: usize| scramble(seed << 8 | index as u64) as u32;
            let (a, b, lanes) = (each_lane(word), each_lane(|lane| word(lane + lane % 2 * 32)), Lanes(word(99)));
            let (x, y) = (Vector::<AVX2>::of(&a), Vector::of(&b));
            assert_eq!((x * y + x).row(), each_lane(|lane| a[lane].wrapping_mul(b[lane]).wrapping_add(a[lane])));
            assert_eq!(x.max(y).row(), each_lane(|lane| a[lane].max(b[lane])));
            assert_eq!(x.over(y, lanes).row(), each_lane(|lane| lanes.pick(lane, a[lane], b[lane])));
            assert_eq!((x.equals(y).signs(), Vector::<AVX2>::mask(lanes).signs()), (Lanes(0x5555_5555), lanes));
            assert_eq!(x.has_nan(), a.iter().any(|&bits| f32::from_bits(bits).is_nan()));
            assert!((x ^ Vector::of(&a)).is_zero() && !Vector::<AVX2>::mask(Lanes::only(seed as usize % 32)).is_zero());
            assert_eq!(Vector::<AVX2>::halves(1, 2).row(), each_lane(|lane| 1 + lane as u32 / 16));
        }
        fn transposes<const AVX2: bool, const N: usize>() {
            let rows = Vector::<AVX2>::transposed::<N>(|lane| std::array::from_fn(|word| (100 * word + lane) as u32));
            assert_eq!(rows.map(Vector::row), std::array::from_fn(|word| each_lane(|lane| (100 * word + lane) as u32)));
        }
        transposes::<AVX2, 1>();
        transposes::<AVX2, 2>();
        transposes::<AVX2, 4>();
        assert_eq!(matches_of_four::<AVX2>([0x1f, 0x2f, 0x10, 0], 0xf0, 0x10), 0b0101);
        assert_eq!(step_down_four::<AVX2>([0x1f, 0x2f, 0x130, 0], 0xf0, 0x10, 0x10), [0x1f, 0x1f, 0x120, 0]);
    }

    gpusim_ir::vectorized! {
        fn check_on_this_host() {
            check::<{ has_avx2!() }>();
        }
    }

    #[test]
    fn both_forms_compute_what_each_lane_would() {
        check::<false>();
        check_on_this_host();
    }
}
