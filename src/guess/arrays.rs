//! How a kernel indexes one of its shared arrays, which advice on its layout must respect.

use std::collections::{BTreeSet, HashSet};

use gpusim_ir::{FunctionId, Module, Space, Variable};

use super::flow::{Flow, MemoryAccess, Node, Step, Typing};
use super::strides::Strides;

pub struct ArrayUse {
    /// Of its accesses, whether they ran or not.
    pub narrowest_bytes: u64,
    pub widest_bytes: u64,
    /// In bytes: what its indices are multiplied by.
    pub strides: BTreeSet<u64>,
    /// `wmma` walks its rows by itself.
    pub needs_plain_rows: bool,
    /// Bulk copies or `wgmma` may reach it, and those know only the chip's own layouts.
    pub holds_tiles: bool,
}

impl ArrayUse {
    /// Of the kernel's shared variable that `is_wanted`. Accesses on `lines` are known to reach it.
    pub fn of<'m>(
        module: &'m Module,
        kernel: FunctionId,
        is_wanted: impl Fn(&Variable) -> bool,
        lines: &BTreeSet<u32>,
    ) -> Option<(&'m Variable, Self)> {
        let flow = Flow::of(module, kernel);
        let &id = flow
            .variables
            .iter()
            .find(|&&id| module.variable(id).space == Space::Shared && is_wanted(module.variable(id)))?;
        let addresses = flow.reach([Node::Variable(id)], Step::Offset);
        let is_own = |access: &&MemoryAccess| addresses.contains(&access.address);
        let on_lines = flow.shared_accesses.iter().filter(|access| lines.contains(&access.line));
        let accesses: Vec<_> =
            flow.shared_accesses.iter().chain(&flow.accesses).filter(is_own).chain(on_lines).collect();
        let widths = || accesses.iter().map(|access| u64::from(access.bytes));
        let (no_pointers, distinct) = (HashSet::new(), accesses.iter().map(|access| access.address));
        let strides = Strides::of(&flow, &no_pointers);
        let derived = flow.reach([Node::Variable(id)], Step::Compute);
        let usage = ArrayUse {
            holds_tiles: flow.tile_addresses.iter().any(|address| derived.contains(address))
                || module.variable(id).is_extern && !flow.tile_addresses.is_empty(),
            narrowest_bytes: widths().min()?,
            widest_bytes: widths().max()?,
            strides: distinct
                .collect::<HashSet<_>>()
                .into_iter()
                .flat_map(|address| strides.of_terms(address))
                .collect(),
            needs_plain_rows: accesses.iter().any(|access| access.typing == Typing::Computed && !access.synchronizes),
        };
        Some((module.variable(id), usage))
    }
}
