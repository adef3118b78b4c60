//! What global memory held before some windows' commits, so that they can be taken back.

use rustc_hash::FxHashSet;

use crate::exec::{Core, Row, Storage};

#[derive(Default)]
pub struct Journal {
    addresses: FxHashSet<u64>,
    /// Each line's allocation, address and words.
    lines: Vec<(usize, u64, Row)>,
}

impl Journal {
    /// To be called before each commit.
    pub fn note(&mut self, cores: &[Core], storage: &mut Storage) {
        for (allocation, address) in cores.iter().flat_map(|core| core.pending.places()) {
            if self.addresses.insert(address) {
                storage.edit_line(allocation, address, |words| self.lines.push((allocation, address, *words)));
            }
        }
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
