//! How many lines of a buffer the whole grid reaches, from how often a share's SMs reach the same ones.

use rustc_hash::FxHashMap;

use crate::memory::scramble;

/// One line in so many is followed.
const SAMPLING: u64 = 16;
/// Fewer of those say too little.
const FEWEST_LINES: usize = 16;

/// For some lines, a bit for each SM that has reached it.
#[derive(Clone, Default)]
pub struct Footprint(FxHashMap<u64, u64>);

impl Footprint {
    pub fn note(&mut self, line: u64, sm: u16) {
        if scramble(line).is_multiple_of(SAMPLING) {
            *self.0.entry(line).or_default() |= 1 << (u32::from(sm) % u64::BITS);
        }
    }

    /// Given the part of the grid's blocks that ran. If `m` blocks reach each line, then a part `1 - (1 - part)^m` of the
    /// lines is seen, and each of those `m * part` over that many times.
    pub fn lines(&self, part: f64) -> Option<f64> {
        let seen = Some(self.0.len()).filter(|&lines| lines >= FEWEST_LINES)? as f64;
        let times = self.0.values().map(|sms| f64::from(sms.count_ones())).sum::<f64>() / seen;
        let seen_part = |sharers: f64| 1.0 - (1.0 - part).powf(sharers);
        let (mut low, mut high) = (1.0, times / part);
        for _ in 0..f32::MANTISSA_DIGITS {
            let sharers = f64::sqrt(low * high);
            *if sharers * part / seen_part(sharers) < times { &mut low } else { &mut high } = sharers;
        }
        Some(SAMPLING as f64 * seen / seen_part(low))
    }
}

#[test]
fn lines_that_no_sm_has_reached_are_inferred_from_those_that_several_have() {
    // Each of 100,000 lines has 8 blocks, and a block runs with a chance of 1 in 10.
    let (mut shared, mut private) = (Footprint::default(), Footprint::default());
    for block in (0..800_000).filter(|&block| scramble(scramble(block + 1)).is_multiple_of(10)) {
        shared.note(block / 8, (block % 8) as u16);
        private.note(block, (block % 8) as u16);
    }
    assert!((shared.lines(0.1).unwrap() / 100_000.0 - 1.0).abs() < 0.1);
    assert!((private.lines(0.1).unwrap() / 800_000.0 - 1.0).abs() < 0.1);
}
