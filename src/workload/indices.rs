//! Generators of indices, whose elements depend on one another.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::invalid;
use super::{Element, Number};
use crate::diagnostic::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Indices {
    /// Each index once, shuffled.
    Permutation { seed: u64 },
    /// Every `step`th element holds the index of another, and together they form one cycle. The rest are 0.
    Ring { step: u64, seed: u64 },
    /// The starts of rows whose lengths are random, from `low` to below `high`.
    Offsets { low: u64, high: u64, seed: u64 },
}

impl Indices {
    /// As an argument, with nothing left to a default.
    pub(super) fn describe(&self, element: Element, length: u64) -> String {
        match self {
            Indices::Permutation { seed } => format!("permutation:{element}:{length}:{seed}"),
            Indices::Ring { step, seed } => format!("ring:{element}:{length}:{step}:{seed}"),
            Indices::Offsets { low, high, seed } => format!("offsets:{element}:{length}:{low}:{high}:{seed}"),
        }
    }

    pub(super) fn checked(self, element: Element, shape: &[u64]) -> Result<Self, Diagnostic> {
        if element.is_float() {
            return Err(invalid(format!("indices are integers, not {element}")));
        }
        let length = shape.iter().fold(1u64, |product, &size| product.saturating_mul(size));
        let last = u128::from(length.saturating_sub(1));
        let largest = match self {
            Indices::Ring { step, .. } if step == 0 || !length.is_multiple_of(step) => {
                return Err(invalid("LENGTH must be a multiple of STEP, which is at least 1"));
            }
            Indices::Offsets { low, high, .. } if low >= high => return Err(invalid("LOW must be below HIGH")),
            Indices::Offsets { high, .. } => last * u128::from(high - 1),
            _ => last,
        };
        if largest >= element.range().end as u128 {
            return Err(invalid(format!("indices of up to {largest} do not fit in {element}")));
        }
        Ok(self)
    }

    pub(super) fn write_to(self, element: Element, memory: &mut [u8]) {
        let width = element.bytes();
        let put = |place: &mut [u8], value: u64| {
            place[..width].copy_from_slice(&element.encode(Number::Integer(value.into()))[..width]);
        };
        let (Indices::Permutation { seed } | Indices::Ring { seed, .. } | Indices::Offsets { seed, .. }) = self;
        let mut bits = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut below = |bound: u64| ((u128::from(bits.next_u64()) * u128::from(bound)) >> 64) as u64;
        // A shuffle in which no element may stay in its place leaves a single cycle (Sattolo's algorithm).
        let (step, may_stay) = match self {
            Indices::Permutation { .. } => (1, true),
            Indices::Ring { step, .. } => (step, false),
            Indices::Offsets { low, high, .. } => {
                let mut start = 0u64;
                for place in memory.chunks_exact_mut(width) {
                    put(place, start);
                    start = start.wrapping_add(low + below(high - low));
                }
                return;
            }
        };
        memory.fill(0);
        let place_of = |node: u64| (node * step) as usize * width;
        for node in 1..(memory.len() / width) as u64 / step {
            let other = place_of(below(node + u64::from(may_stay)));
            memory.copy_within(other..other + width, place_of(node));
            put(&mut memory[other..], node * step);
        }
    }
}
