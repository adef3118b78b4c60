//! Prefetches and advice for managed memory. They change nothing here, where it is always where it is needed, but
//! programs can read them back.

use std::ops::Range;

use crate::cuda::error::CudaError::InvalidDevice;
use crate::cuda::error::{Result, require, valid};
use crate::cuda::process::Process;

/// The numbers of `cudaMemRangeAttribute`.
const READ_MOSTLY: u32 = 1;
const LAST_PREFETCH: u32 = 4;
const NO_DEVICE: i32 = -2;

/// The value that a range was given for an attribute.
pub struct Hint {
    range: Range<u64>,
    attribute: u32,
    value: i32,
}

impl Process {
    pub fn check_managed(&self, address: u64, bytes: u64) -> Result {
        let found = self.card.memory.holding(address).filter(|found| found.kind.is_managed());
        valid(found.is_some_and(|found| bytes <= found.address + found.bytes - address))
    }

    fn hint(&mut self, address: u64, bytes: u64, attribute: u32, value: i32) -> Result {
        self.check_managed(address, bytes)?;
        let (hints, range) = (&mut self.card.memory.hints, address..address + bytes);
        hints.retain(|old| old.attribute != attribute || old.range.start < range.start || old.range.end > range.end);
        hints.push(Hint { range, attribute, value });
        Ok(())
    }

    pub fn prefetch(&mut self, address: u64, bytes: u64, device: i32) -> Result {
        require(device <= 0, InvalidDevice)?;
        self.hint(address, bytes, LAST_PREFETCH, device)
    }

    /// Advice comes in pairs, which set and unset the first three attributes in turn.
    pub fn advise(&mut self, address: u64, bytes: u64, advice: u32, device: i32) -> Result {
        valid((1..=6).contains(&advice))?;
        let (attribute, sets) = (advice.div_ceil(2), advice % 2 == 1);
        require(attribute == READ_MOSTLY || device <= 0, InvalidDevice)?;
        let value = match (attribute, sets) {
            (READ_MOSTLY, _) => sets.into(),
            (_, true) => device,
            (_, false) => NO_DEVICE,
        };
        self.hint(address, bytes, attribute, value)
    }

    /// A range has a value only if one call gave it to the whole range.
    pub fn range_attribute(&mut self, pointer: u64, room: u64, attribute: u32, address: u64, bytes: u64) -> Result {
        self.check_managed(address, bytes)?;
        valid((4..=1 << 16).contains(&room))?;
        if !(READ_MOSTLY..=LAST_PREFETCH).contains(&attribute) {
            return Err(self.unsupported(&format!("{} of attribute {attribute}", self.call.name)));
        }
        let meets = |hint: &&Hint| {
            hint.attribute == attribute && hint.range.start < address + bytes && address < hint.range.end
        };
        let latest = self.card.memory.hints.iter().rfind(meets);
        let whole = latest.filter(|hint| hint.range.start <= address && address + bytes <= hint.range.end);
        let mut values = vec![NO_DEVICE; room as usize / 4];
        values[0] = whole.map_or(if attribute == READ_MOSTLY { 0 } else { NO_DEVICE }, |hint| hint.value);
        self.give_array(pointer, &values)
    }
}

impl Hint {
    pub(super) fn is_within(&self, address: u64, bytes: u64) -> bool {
        (address..address + bytes).contains(&self.range.start)
    }
}
