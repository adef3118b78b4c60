//! What a shared access asks of the banks. Kernels repeat a few patterns of addresses, so the answers are kept.

use crate::exec::{AccessAddresses, Lanes, Row, any_bit, each_lane};
use gpusim_arch::config::Config;
use gpusim_arch::rules::{Passes, SharedAccess, bank_passes, bank_period, distinct_addresses};

const KEPT_PATTERNS: usize = 256;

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

#[derive(Default)]
pub struct BankUses(Vec<Pattern>);

impl BankUses {
    #[inline(always)]
    pub fn of(&mut self, config: &Config, accessed: &AccessAddresses) -> BankUse {
        if self.0.is_empty() {
            self.0 = vec![Pattern::default(); KEPT_PATTERNS];
        }
        let origin = accessed.offsets[0] & !(bank_period(config.shared.bank_rule, config.shared.banks) - 1);
        let offsets = each_lane(|lane| accessed.offsets[lane].wrapping_sub(origin));
        let form = u64::from(accessed.lanes.0) << 32 | u64::from(accessed.width) << 1 | u64::from(accessed.writes);
        let mix = |hash: u64, lane: usize| {
            (hash ^ u64::from(accessed.offsets[lane].wrapping_sub(origin))).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let pattern = &mut self.0[([1, 12, 31].into_iter().fold(form, mix) >> 56) as usize % KEPT_PATTERNS];
        if pattern.form != form || any_bit(|lane| pattern.offsets[lane] ^ offsets[lane]) {
            let kind = if accessed.writes { SharedAccess::Store } else { SharedAccess::Load };
            *pattern = Pattern {
                offsets,
                form,
                answer: BankUse::of(config, &accessed.offsets, accessed.lanes, accessed.width, kind),
            };
        }
        pattern.answer
    }
}
