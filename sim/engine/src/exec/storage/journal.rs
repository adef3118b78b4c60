//! What global memory held before some windows' commits, so that they can be taken back.

use rustc_hash::FxHashSet;

use super::Storage;
use crate::exec::lanes::Row;

#[derive(Default)]
pub struct Journal {
    addresses: FxHashSet<u64>,
    /// Each line's allocation, address and words.
    lines: Vec<(usize, u64, Row)>,
}

impl Journal {
    /// To be called before the line that starts at this address is changed.
    pub fn note(&mut self, allocation: usize, address: u64, storage: &mut Storage) {
        if self.addresses.insert(address) {
            storage.edit_line(allocation, address, |words| self.lines.push((allocation, address, *words)));
        }
    }

    pub fn lines(&self) -> usize {
        self.lines.len()
    }

    pub fn undo(&mut self, storage: &mut Storage) {
        for &(allocation, address, old) in &self.lines {
            storage.edit_line(allocation, address, |words| *words = old);
        }
        self.clear();
    }

    pub fn clear(&mut self) {
        self.addresses.clear();
        self.lines.clear();
    }
}
