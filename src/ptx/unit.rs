//! The texts and flags from which a module can be made again.

use std::ops::Range;
use std::sync::Arc;

use super::{Outline, Ptx};
use crate::text::decode_text;

/// A stretch of a module's text that was compiled by itself.
#[derive(Clone, Debug)]
pub(super) struct Unit {
    pub bytes: Range<usize>,
    pub ptxas_flags: Vec<String>,
}

impl Ptx {
    /// The text of each module that it was linked from, or else its own, with the flags of ptxas that were applied to it.
    pub(crate) fn units(&self) -> impl Iterator<Item = (String, String)> {
        self.outline.units()
    }

    pub(crate) fn remember_ptxas_flags(&mut self, flags: Vec<String>) {
        for flag in flags {
            let units = Arc::make_mut(&mut self.outline).units.iter_mut();
            units.filter(|unit| !unit.ptxas_flags.contains(&flag)).for_each(|unit| unit.ptxas_flags.push(flag.clone()));
        }
    }
}

impl Outline {
    pub fn units(&self) -> impl Iterator<Item = (String, String)> {
        self.units.iter().map(|unit| (decode_text(&self.text[unit.bytes.clone()]), unit.ptxas_flags.join(" ")))
    }

    /// Its units, once its text has become these bytes of a linked module's. Linking changes only the text's end.
    pub(super) fn units_within(&self, bytes: Range<usize>) -> Vec<Unit> {
        let moved = |unit: &Unit| Unit {
            bytes: bytes.start + unit.bytes.start..bytes.start + unit.bytes.end,
            ptxas_flags: unit.ptxas_flags.clone(),
        };
        let mut units = Vec::from_iter(self.units.iter().map(moved));
        units.last_mut().into_iter().for_each(|last| last.bytes.end = bytes.end);
        units
    }
}
