//! The state of a barrier object in shared memory.

use super::state::UNINITIALIZED;
use gpusim_ir::trace::MbarrierChange;

const COUNT_BITS: u32 = 20;
const MAX_COUNT: u32 = (1 << COUNT_BITS) - 1;
const PHASE: u32 = 1 << COUNT_BITS;

/// PTX keeps the 64 bits opaque. Ours are, from the lowest: the pending count, the phase's parity, the expected count,
/// and the bytes of transactions that are due.
#[derive(Clone, Copy, Default)]
pub struct Mbarrier {
    pub pending: u32,
    pub is_odd: bool,
    pub expected: u32,
    pub due_bytes: i64,
}

#[derive(Debug, thiserror::Error)]
pub enum Misuse {
    #[error("an mbarrier for {0} arrivals; the count must be from 1 to {MAX_COUNT}")]
    Count(u32),
    #[error("an arrival of {count} at an mbarrier that awaits {pending}; was it initialised?")]
    TooManyArrivals { count: u32, pending: u32 },
    #[error("an mbarrier with {0} bytes due; the limit is {MAX_COUNT}")]
    TooManyBytes(i64),
}

impl Mbarrier {
    const EXPECTED_AT: u32 = COUNT_BITS + 1;
    const DUE_AT: u32 = Self::EXPECTED_AT + COUNT_BITS;

    pub fn read(shared: &[u32], offset: u32) -> Self {
        let words = shared.get(offset as usize / 4..).and_then(<[u32]>::first_chunk);
        let Some(&[low, high]) = words.filter(|&&words| words != [UNINITIALIZED; 2]) else {
            return Mbarrier::default();
        };
        let bits = i64::from(high) << 32 | i64::from(low);
        let expected = (bits >> Self::EXPECTED_AT) as u32 & MAX_COUNT;
        Mbarrier { pending: low & MAX_COUNT, is_odd: low & PHASE != 0, expected, due_bytes: bits >> Self::DUE_AT }
    }

    pub fn words(self) -> [u32; 2] {
        let counts = i64::from(self.expected) << Self::EXPECTED_AT | i64::from(self.pending);
        let bits = self.due_bytes << Self::DUE_AT | i64::from(self.is_odd) << COUNT_BITS | counts;
        [bits as u32, (bits >> 32) as u32]
    }

    /// What an arrival gives back. The high word is as Hopper's own code reads it: the pending count negated, and the parity.
    pub fn token(self) -> [u32; 2] {
        [self.words()[0], (self.pending.wrapping_neg() & MAX_COUNT) << 11 | u32::from(self.is_odd) << 31]
    }

    /// The pending count, and whether the phase was odd, from a token's low word.
    pub fn of_token(low: u32) -> (u32, bool) {
        (low & MAX_COUNT, low & PHASE != 0)
    }

    pub fn changed(self, change: MbarrierChange) -> Result<Self, Misuse> {
        match change {
            MbarrierChange::Init { count: count @ 1..=MAX_COUNT } => {
                Ok(Mbarrier { pending: count, expected: count, ..Mbarrier::default() })
            }
            MbarrierChange::Init { count } => Err(Misuse::Count(count)),
            MbarrierChange::Invalidate => Ok(Mbarrier::default()),
            MbarrierChange::Arrive { count, expected_bytes, drops } => {
                self.with_due(expected_bytes.into())?.after_arrivals(count, drops).map(Self::settled)
            }
            MbarrierChange::Expect { bytes } => self.with_due(bytes.into()).map(Self::settled),
            MbarrierChange::Complete { bytes } => self.with_due(-i64::from(bytes)).map(Self::settled),
        }
    }

    fn after_arrivals(mut self, count: u32, drops: bool) -> Result<Self, Misuse> {
        let pending = self.pending;
        self.pending = pending.checked_sub(count).ok_or(Misuse::TooManyArrivals { count, pending })?;
        self.expected = self.expected.saturating_sub(if drops { count } else { 0 });
        Ok(self)
    }

    fn with_due(mut self, bytes: i64) -> Result<Self, Misuse> {
        self.due_bytes += bytes;
        if self.due_bytes.abs() > MAX_COUNT.into() { Err(Misuse::TooManyBytes(self.due_bytes)) } else { Ok(self) }
    }

    fn settled(self) -> Self {
        let is_complete = self.pending == 0 && self.due_bytes == 0;
        if is_complete { Mbarrier { pending: self.expected, is_odd: !self.is_odd, ..self } } else { self }
    }
}
