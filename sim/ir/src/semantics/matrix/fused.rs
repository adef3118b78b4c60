//! The floating-point dot product of Hopper's tensor cores.
//!
//! Products are exact and not normalised. They and the accumulator are aligned to the largest exponent among them,
//! cut to 25 bits after the point, and added. The sum is cut to f32, or rounded to the nearest f16. See Khattak and
//! Mikaitis, "Accurate Models of NVIDIA Tensor Cores", 2025.

use super::{Elements, dimensions, format};
use crate::semantics::format::{Format, power_of_two};
use crate::vectorized;
use crate::{MatrixElement, MatrixShape, Rounding};

const KEPT_BITS: u32 = 25;
/// Low enough that a product with zero never sets the alignment.
const EXPONENT_OF_ZERO: i32 = -1000;
const LOWEST_ALIGNMENT: i32 = -133;
/// Columns are summed this many at a time, in loops that vectorise.
const WIDTH: usize = 8;

/// Finite numbers ±`significands` × 2^`exponents`, with a fixed number of bits after the point.
struct Unpacked {
    /// 0 or −1.
    signs: Elements<i32>,
    significands: Elements<u32>,
    exponents: Elements<i32>,
    all_finite: bool,
}

#[inline(always)]
fn unpack(format: Format, padding: u32, point: u32, elements: &[u32]) -> Unpacked {
    let mut numbers = Unpacked { signs: [0; 512], significands: [0; 512], exponents: [0; 512], all_finite: true };
    let (sign, infinity, bias) = (format.sign() as u32, format.infinity() as u32, format.bias());
    for (i, bits) in elements.iter().take(512).enumerate() {
        let magnitude = bits >> padding & (sign - 1);
        let biased = (magnitude >> format.fraction_bits).max(1);
        numbers.signs[i] = -i32::from(bits >> padding & sign != 0);
        numbers.significands[i] =
            (magnitude - ((biased - 1) << format.fraction_bits)) << (point - format.fraction_bits);
        numbers.exponents[i] = if magnitude == 0 { EXPONENT_OF_ZERO } else { biased as i32 - bias };
        numbers.all_finite &= magnitude < infinity;
    }
    numbers
}

vectorized! {
/// Adds A × B to `sums`, `step` products at a time.
pub(super) fn accumulate(
    shape: MatrixShape,
    element: MatrixElement,
    sum_format: Format,
    step: usize,
    a: &Elements<u32>,
    b: &Elements<u32>,
    sums: &mut Elements<u32>,
) {
        let [m, n, k] = dimensions(shape);
        let (format, padding) = (format(element), if element == MatrixElement::Tf32 { 13 } else { 0 });
        let x = unpack(format, padding, KEPT_BITS / 2, &a[..m * k]);
        let y = unpack(format, padding, KEPT_BITS - KEPT_BITS / 2, &b[..k * n]);
        for first in (0..k).step_by(step) {
            let z = unpack(sum_format, 0, KEPT_BITS, &sums[..m * n]);
            for at in (0..m * n).step_by(WIDTH) {
                let (in_a, in_b) = (at / n * k + first, first * n + at % n);
                let totals = dot_products(&x, &y, &z, (0..step).map(|i| (in_a + i, in_b + i * n)), at);
                for (j, mut total) in totals.into_iter().enumerate() {
                    if !(x.all_finite && y.all_finite && z.all_finite) {
                        let value = |bits: u32| format.decode((bits >> padding).into());
                        let products = (0..step).map(|i| value(a[in_a + i]) * value(b[in_b + i * n + j]));
                        let plain = products.sum::<f64>() + sum_format.decode(sums[at + j].into());
                        total = if plain.is_finite() { total } else { plain };
                    }
                    sums[at + j] = round(sum_format, total);
                }
            }
        }
}
}

/// The sums of the columns from `at`, before rounding. `terms` gives each product's place in `x` and first in `y`.
#[inline(always)]
fn dot_products(
    x: &Unpacked,
    y: &Unpacked,
    z: &Unpacked,
    terms: impl Iterator<Item = (usize, usize)> + Clone,
    at: usize,
) -> [f64; WIDTH] {
    let aligned = |sign: i32, significand: u32, distance: i32| ((significand >> distance.min(31)) as i32 ^ sign) - sign;
    let mut largest = [LOWEST_ALIGNMENT; WIDTH];
    for (largest, exponent) in largest.iter_mut().zip(&z.exponents[at..at + WIDTH]) {
        *largest = (*largest).max(*exponent);
    }
    for (i, first) in terms.clone() {
        for (largest, exponent) in largest.iter_mut().zip(&y.exponents[first..first + WIDTH]) {
            *largest = (*largest).max(x.exponents[i] + exponent);
        }
    }
    // Sixteen products, each below 4, just fit.
    let mut products = [0i32; WIDTH];
    for (i, first) in terms {
        let columns = first..first + WIDTH;
        let (signs, exponents) = (&y.signs[columns.clone()], &y.exponents[columns.clone()]);
        let significands = &y.significands[columns];
        for j in 0..WIDTH {
            let distance = largest[j] - x.exponents[i] - exponents[j];
            products[j] += aligned(x.signs[i] ^ signs[j], x.significands[i] * significands[j], distance);
        }
    }
    std::array::from_fn(|j| {
        let addend = aligned(z.signs[at + j], z.significands[at + j], largest[j] - z.exponents[at + j]);
        (f64::from(products[j]) + f64::from(addend)) * power_of_two(largest[j] - KEPT_BITS as i32)
    })
}

/// Overflow gives infinity even when cutting, and a zero is always positive.
#[inline(always)]
fn round(format: Format, total: f64) -> u32 {
    let bits = if format == Format::F32 && total.abs() < power_of_two(128) {
        Format::F32.encode(total, Rounding::Zero)
    } else {
        format.encode(total, Rounding::Nearest)
    };
    if format.magnitude(bits) == 0 { 0 } else { bits as u32 }
}
