//! Which values are pointers, among those that reach an address: a pointer and its offset look much alike.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::flow::{Flow, Node, Step, Use};

/// Following each costs a walk over the kernel.
const MOST_LOADED: usize = 1 << 10;

/// How much a value looks like the pointer rather than the offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Multiplied,
    Compared,
    /// Loaded from memory, as offsets more often are.
    Loaded,
    Plain,
    Certain,
}

/// The pointers among `parameters`, which say whether they are declared as such, and among the values that the kernel
/// loads. Each comes with its places in [`Flow::accesses`].
pub fn find(
    flow: &Flow,
    parameters: impl Iterator<Item = (Node, bool)>,
    address_bits: u32,
) -> HashMap<Node, BTreeSet<usize>> {
    let in_addresses = flow.origins(flow.accesses.iter().map(|access| access.address), Step::Offset);
    let loads = flow.accesses.iter().filter(|access| !access.ty.is_float() && access.ty.bits() == address_bits);
    let loaded = loads.flat_map(|access| &access.loaded).filter(|node| in_addresses.contains(node)).take(MOST_LOADED);

    let candidate = |node, at_best: Likeness| {
        let copies = flow.reach([node], Step::Copy);
        let has = |test: fn(Use) -> bool| flow.uses(&copies).any(test);
        let likeness = if at_best == Likeness::Certain || has(|usage| matches!(usage, Use::ToGlobal | Use::Address(_)))
        {
            Likeness::Certain
        } else if has(|usage| matches!(usage, Use::MultipliedBy(_))) {
            Likeness::Multiplied
        } else if has(|usage| matches!(usage, Use::ComparedWith(other) if other != Node::Constant(0))) {
            Likeness::Compared
        } else {
            at_best
        };
        (node, likeness, addressed(flow, &flow.reach([node], Step::Offset)))
    };
    let candidates: Vec<_> = parameters
        .map(|(node, is_declared)| candidate(node, if is_declared { Likeness::Certain } else { Likeness::Plain }))
        .chain(loaded.map(|&node| candidate(node, Likeness::Loaded)))
        .collect();
    let mut best = vec![Likeness::Compared; flow.accesses.len()];
    // An offset into a variable has no pointer beside it.
    let variables = flow.reach(flow.variables.iter().copied().map(Node::Variable), Step::Offset);
    addressed(flow, &variables).into_iter().for_each(|access| best[access] = Likeness::Plain);
    for (_, likeness, accesses) in &candidates {
        accesses.iter().for_each(|&access| best[access] = best[access].max(*likeness));
    }
    let pointers = candidates.into_iter().filter(|(_, likeness, accesses)| {
        *likeness == Likeness::Certain || accesses.iter().any(|&access| best[access] == *likeness)
    });
    pointers.map(|(node, _, accesses)| (node, accesses)).collect()
}

/// The accesses whose address is one of `nodes`.
pub fn addressed(flow: &Flow, nodes: &HashSet<Node>) -> BTreeSet<usize> {
    flow.uses(nodes).filter_map(|usage| if let Use::Address(index) = usage { Some(index) } else { None }).collect()
}
