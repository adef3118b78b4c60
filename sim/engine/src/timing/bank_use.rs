//! What a shared access asks of the banks. Kernels repeat a few patterns of addresses, so the answers are kept.

use crate::exec::{AccessAddresses, Lanes, Row};
use crate::simd::{HALF_WARP, Vector, has_avx2};
use gpusim_arch::config::Config;
use gpusim_arch::rules::{Passes, SharedAccess, bank_passes, bank_period, distinct_addresses};

const KEPT_PATTERNS: usize = 512;

#[derive(Clone, Copy, Default)]
pub struct BankUse {
    pub passes: Passes,
    pub bytes_used: u32,
}

impl BankUse {
    pub fn of(config: &Config, offsets: &Row, lanes: Lanes, width: u32, kind: SharedAccess) -> Self {
        BankUse {
            passes: bank_passes(config.shared.bank_rule, config.shared.banks, offsets, lanes.0, width, kind),
            bytes_used: distinct_addresses(offsets, lanes.0) * width,
        }
    }
}

#[derive(Clone, Default)]
struct Pattern {
    offsets: Row,
    /// Its lanes, width and direction.
    form: u64,
    answer: BankUse,
}

/// An access whose halves are strided: where each starts, and then its form and its stride.
#[derive(Clone, Default)]
struct Strided {
    key: [u64; 3],
    answer: BankUse,
}

#[derive(Default)]
pub struct BankUses {
    patterns: Vec<Pattern>,
    strided: Vec<Strided>,
    /// Addresses that differ only in these bits are in the same bank.
    origin_bits: u32,
}

#[inline(always)]
fn form_of(accessed: &AccessAddresses) -> u64 {
    u64::from(accessed.lanes.0) << 32 | u64::from(accessed.width) << 1 | u64::from(accessed.writes)
}

#[inline(always)]
fn place_of<const N: usize>(words: [u64; N]) -> usize {
    (words.into_iter().fold(0, |hash, word| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15))
        >> (u64::BITS - KEPT_PATTERNS.ilog2())) as usize
}

impl BankUses {
    #[inline(always)]
    pub fn of(&mut self, config: &Config, accessed: &AccessAddresses) -> BankUse {
        if self.patterns.is_empty() {
            self.prepare(config);
        }
        let origin = accessed.offsets[0] & self.origin_bits;
        let Some(stride) = accessed.half_stride else {
            return of_any_pattern(&mut self.patterns, config, accessed, origin);
        };
        let start = |lane: usize| u64::from(accessed.offsets[lane].wrapping_sub(origin));
        let (starts, form, stride) = (start(0) << 32 | start(HALF_WARP), form_of(accessed), u64::from(stride));
        let known = &mut self.strided[place_of([starts.rotate_left(16) ^ form, stride])];
        if known.key[0] != starts || known.key[1] != form || known.key[2] != stride {
            *known = Strided {
                key: [starts, form, stride],
                answer: of_any_pattern(&mut self.patterns, config, accessed, origin),
            };
        }
        known.answer
    }

    #[cold]
    fn prepare(&mut self, Config { shared, .. }: &Config) {
        *self = BankUses {
            patterns: vec![Pattern::default(); KEPT_PATTERNS],
            strided: vec![Strided::default(); KEPT_PATTERNS],
            origin_bits: !(bank_period(shared.bank_rule, shared.banks) - 1),
        };
    }
}

gpusim_ir::vectorized! {
    fn of_any_pattern(patterns: &mut [Pattern], config: &Config, accessed: &AccessAddresses, origin: u32) -> BankUse {
        let offsets = Vector::<{ has_avx2!() }>::of(&accessed.offsets) + Vector::splat(origin.wrapping_neg());
        let (form, offset) = (form_of(accessed), |lane: usize| u64::from(accessed.offsets[lane].wrapping_sub(origin)));
        let pattern = &mut patterns[place_of([form ^ offset(1), offset(12), offset(31)])];
        if pattern.form != form || !(Vector::of(&pattern.offsets) ^ offsets).is_zero() {
            let kind = if accessed.writes { SharedAccess::Store } else { SharedAccess::Load };
            let answer = BankUse::of(config, &accessed.offsets, accessed.lanes, accessed.width, kind);
            *pattern = Pattern { offsets: offsets.row(), form, answer };
        }
        pattern.answer
    }
}
