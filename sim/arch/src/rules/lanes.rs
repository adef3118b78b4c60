//! Walking a warp's lanes, and telling their distinct values apart in linear time.

/// The lanes of a mask, lowest first.
pub(super) fn each(mut lanes: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize % 32);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

/// The active lanes of each aligned group of `size` lanes that has any.
pub(super) fn groups(lanes: u32, size: u32) -> impl Iterator<Item = u32> {
    let mut pending = lanes;
    std::iter::from_fn(move || {
        let first = (pending != 0).then(|| pending.trailing_zeros() & !(size - 1))?;
        let group = pending & (u32::MAX >> (32 - size)) << first;
        pending ^= group;
        Some(group)
    })
}

/// How many lanes' words of this width make up 128 bytes, or a whole warp.
pub(super) fn per_128_bytes(width: u32) -> u32 {
    128 >> width.max(4).trailing_zeros()
}

/// Numbers up to 32 distinct values in their order of first appearance.
pub(super) struct Distinct {
    /// An open-addressed table of numbers plus one, kept sparse so that probes are rare.
    slots: [u8; 256],
    values: [u64; 32],
    count: u8,
}

impl Distinct {
    pub(super) fn new() -> Self {
        Distinct { slots: [0; 256], values: [0; 32], count: 0 }
    }

    /// The value's number if it was seen before.
    #[inline]
    pub(super) fn insert(&mut self, value: u64) -> Option<usize> {
        let mut slot = (value.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8;
        while let Some(number) = self.slots[usize::from(slot)].checked_sub(1) {
            if self.values[usize::from(number)] == value {
                return Some(number.into());
            }
            slot = slot.wrapping_add(1);
        }
        self.values[usize::from(self.count)] = value;
        self.count += 1;
        self.slots[usize::from(slot)] = self.count;
        None
    }
}

/// How many different addresses these lanes have.
#[inline]
pub fn distinct_addresses(addresses: &[u32; 32], lanes: u32) -> u32 {
    if addresses.windows(2).fold(true, |ascends, pair| ascends & (pair[0] < pair[1])) {
        return lanes.count_ones();
    }
    let mut seen = Distinct::new();
    each(lanes).for_each(|lane| _ = seen.insert(addresses[lane].into()));
    seen.count.into()
}
