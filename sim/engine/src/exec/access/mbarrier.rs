//! Barrier objects in shared memory.

use super::locate::Target;
use crate::exec::lanes::{Lanes, WARP_SIZE};
use crate::exec::state::{Core, StepOutcome, UNINITIALIZED};
use crate::exec::step::{Issued, Stepped};
use crate::fault::FaultKind;
use gpusim_ir::{Access, MbarrierOp};

const COUNT_BITS: u32 = 20;
const MAX_COUNT: u32 = (1 << COUNT_BITS) - 1;
const PHASE: u32 = 1 << COUNT_BITS;

/// PTX keeps the 64 bits opaque. Ours are, from the lowest: the pending count, the phase's parity, the expected count,
/// and the bytes of transactions that are due.
#[derive(Clone, Copy, Default)]
struct Mbarrier {
    pending: u32,
    is_odd: bool,
    expected: u32,
    due_bytes: i64,
}

#[derive(Debug, thiserror::Error)]
enum Misuse {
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

    fn from_words([low, high]: [u32; 2]) -> Self {
        if [low, high] == [UNINITIALIZED; 2] {
            return Mbarrier::default();
        }
        let bits = i64::from(high) << 32 | i64::from(low);
        let expected = (bits >> Self::EXPECTED_AT) as u32 & MAX_COUNT;
        Mbarrier { pending: low & MAX_COUNT, is_odd: low & PHASE != 0, expected, due_bytes: bits >> Self::DUE_AT }
    }

    fn words(self) -> [u32; 2] {
        let counts = i64::from(self.expected) << Self::EXPECTED_AT | i64::from(self.pending);
        let bits = self.due_bytes << Self::DUE_AT | i64::from(self.is_odd) << COUNT_BITS | counts;
        [bits as u32, (bits >> 32) as u32]
    }

    /// What an arrival gives back. The high word is as Hopper's own code reads it: the pending count negated, and the parity.
    fn token(self) -> [u32; 2] {
        [self.words()[0], (self.pending.wrapping_neg() & MAX_COUNT) << 11 | u32::from(self.is_odd) << 31]
    }

    fn after_arrivals(mut self, count: u32, drops: bool) -> Result<Self, Misuse> {
        let pending = self.pending;
        self.pending = pending.checked_sub(count).ok_or(Misuse::TooManyArrivals { count, pending })?;
        self.expected = self.expected.saturating_sub(if drops { count } else { 0 });
        Ok(self.settled())
    }

    fn after_transaction(mut self, bytes: u32, completes: bool) -> Result<Self, Misuse> {
        self.due_bytes += if completes { -i64::from(bytes) } else { bytes.into() };
        if self.due_bytes.abs() > MAX_COUNT.into() {
            return Err(Misuse::TooManyBytes(self.due_bytes));
        }
        Ok(self.settled())
    }

    fn settled(self) -> Self {
        let is_complete = self.pending == 0 && self.due_bytes == 0;
        if is_complete { Mbarrier { pending: self.expected, is_odd: !self.is_odd, ..self } } else { self }
    }
}

impl Core {
    pub(in crate::exec) fn mbarrier(&mut self, issued: Issued, access: Access, op: MbarrierOp) -> Stepped {
        if op == MbarrierOp::PendingCount {
            self.set_results(issued, &[self.operand(issued, 0).map(|low| low & MAX_COUNT)]);
            return Ok(StepOutcome::Done);
        }
        self.locate(issued, Target::of(access, true))?;
        let strays = self.lane_access.global | self.lane_access.local;
        if strays != Lanes::NONE {
            return Err(self.fault(
                issued,
                strays.first(),
                FaultKind::WrongSpace,
                "an mbarrier must be in shared memory".into(),
            ));
        }
        let operand =
            |word| if issued.decoded.operands.len() > word { self.operand(issued, word) } else { [0; WARP_SIZE] };
        let (argument, expected_bytes) = (operand(2), operand(3));
        let mut results = [[0; WARP_SIZE]; 2];
        let block = self.warps[issued.warp].block;
        for lane in self.lane_access.shared.iter() {
            let at = self.lane_access.offsets[lane] as usize / 4;
            let old = Mbarrier::from_words([0, 1].map(|word| self.blocks[block].shared[at + word]));
            [results[0][lane], results[1][lane]] = old.token();
            let new = match (op, argument[lane]) {
                (MbarrierOp::Init, count @ 1..=MAX_COUNT) => {
                    Ok(Mbarrier { pending: count, expected: count, ..Mbarrier::default() })
                }
                (MbarrierOp::Init, count) => Err(Misuse::Count(count)),
                (MbarrierOp::Invalidate, _) => Ok(Mbarrier::default()),
                (MbarrierOp::Arrive { drops }, count) => {
                    old.after_transaction(expected_bytes[lane], false).and_then(|old| old.after_arrivals(count, drops))
                }
                (MbarrierOp::Transaction { completes }, bytes) => old.after_transaction(bytes, completes),
                // Copies are made when they are issued, so their arrival is due at once.
                (MbarrierOp::AsyncArrive { increments: false }, _) => old.after_arrivals(1, false),
                (MbarrierOp::Test { by_parity }, awaited) => {
                    results[0][lane] = (old.is_odd != (awaited & if by_parity { 1 } else { PHASE } != 0)).into();
                    continue;
                }
                (MbarrierOp::AsyncArrive { increments: true } | MbarrierOp::PendingCount, _) => continue,
            };
            let new = new.map_err(|misuse| self.fault(issued, lane, FaultKind::BadOperand, misuse.to_string()))?;
            self.blocks[block].shared[at..at + 2].copy_from_slice(&new.words());
            self.has_progressed = true;
        }
        self.set_results(issued, &results);
        Ok(StepOutcome::Accessed)
    }
}
