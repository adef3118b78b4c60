//! The values that a field may be given in the place of its usual one.

use std::collections::BTreeSet;

use super::flow::{Flow, Step};
use super::meaning::tested_constants;
use super::usage::{Data, Field, Role};

/// Of the constants that a field is tested against, this many are tried.
const MOST_CONSTANTS: usize = 6;

/// For a scalar, its value; for a pointer, that of its buffer's elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    /// As its role says.
    Usual,
    Exactly(i64),
    Real(f64),
    /// The scale's value for counts.
    Small,
    BlockThreads,
    Blocks,
    /// The positions that the grid covers along x, times this.
    Extent(u64),
    Threads,
    /// Random integers below this.
    Below(u64),
    /// Each element is its own index.
    Ramp,
}

/// What to try for one field.
pub struct Options {
    /// The likeliest first.
    pub choices: Vec<Choice>,
    /// The lines of the accesses whose address depends on it.
    pub steers: BTreeSet<u32>,
}

impl Options {
    pub fn of(field: &Field, flow: &Flow) -> Self {
        use Choice::*;
        let constants = tested_constants(flow, field.values.iter().copied());
        let constants = || constants.iter().copied().filter(|&constant| constant != 0).take(MOST_CONSTANTS);
        let mut all = Vec::new();
        match &field.role {
            Role::Zero(_) | Role::Texture { .. } => {}
            Role::Float(_) => all.extend([Real(1.0), Real(0.0), Real(1000.0), Real(0.001)]),
            Role::Integer(element, _) if element.bytes() == 1 => all.extend(constants().chain([0]).map(Exactly)),
            Role::Integer(..) => {
                all.extend(constants().map(Exactly).chain([Exactly(1), Exactly(0), Extent(1), Small, BlockThreads]));
                all.extend(constants().flat_map(|constant| [1, -1].map(|step| Exactly(constant.wrapping_add(step)))));
                all.extend([Exactly(2), Threads, Blocks, Exactly(4), Extent(2), Extent(16)]);
            }
            Role::Pointer(pointee) if pointee.table.is_some() || field.values.is_empty() => {}
            Role::Pointer(pointee) if pointee.element.is_float() => all.extend([Exactly(0), Exactly(1)]),
            Role::Pointer(pointee) => {
                all.extend((pointee.data != Data::Values).then_some(Small));
                all.extend([Below(2), Exactly(0), Exactly(1), Ramp].into_iter().chain(constants().map(Exactly)));
            }
        }
        let mut choices = Vec::new();
        for choice in all {
            if !choices.contains(&choice) {
                choices.push(choice);
            }
        }
        let derived = flow.reach(field.values.iter().copied(), Step::Compute);
        let steered = flow.addresses.iter().filter(|(_, address)| derived.contains(address));
        Options { choices, steers: steered.map(|&(line, _)| line).collect() }
    }
}
