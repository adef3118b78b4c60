//! What an integer is for, judging by what it meets.

use std::collections::{BTreeSet, HashSet};

use gpusim_ir::{Axis, Special};

use super::flow::{Flow, Formula, Node, Step, Use};

pub const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// Compared with a position in the grid along this axis.
    GridBound(usize),
    /// One of several whose product is such a bound, as in `i < rows * columns`.
    Factor {
        axis: usize,
        index: u32,
        count: u32,
    },
    /// Compared with a position in the block.
    BlockBound,
    /// Multiplied by a position: the length of a row, or a stride.
    Pitch {
        is_bound: bool,
    },
    Mask,
    /// Compared with loaded values.
    Key,
    /// Anything else, such as a number of rounds.
    Count,
}

pub struct Meanings<'a> {
    flow: &'a Flow,
    /// What depends on the block's index, for each axis.
    by_block: [HashSet<Node>; 3],
    /// What depends on the thread's or the block's index.
    by_position: HashSet<Node>,
    by_memory: HashSet<Node>,
}

impl<'a> Meanings<'a> {
    /// Loads of `fixed` values count as parameters do.
    pub fn of(flow: &'a Flow, fixed: &HashSet<Node>) -> Self {
        let positions = AXES.into_iter().flat_map(|axis| [Special::ThreadIndex(axis), Special::BlockIndex(axis)]);
        let loaded = flow.accesses.iter().flat_map(|access| &access.loaded).filter(|node| !fixed.contains(node));
        Meanings {
            flow,
            by_block: AXES.map(|axis| flow.reach([Node::Special(Special::BlockIndex(axis))], Step::Compute)),
            by_position: flow.reach(positions.chain([Special::Lane]).map(Node::Special), Step::Compute),
            by_memory: flow.reach(loaded.copied(), Step::Compute),
        }
    }

    /// Of the integer that these nodes hold.
    pub fn get(&self, nodes: &[Node]) -> Meaning {
        let flow = self.flow;
        let derived = self.derived(nodes);
        let is_compared = |node: &Node, others: &HashSet<Node>| {
            flow.uses([node]).any(|usage| matches!(usage, Use::ComparedWith(other) if others.contains(&other)))
        };
        let compared_with = |others: &HashSet<Node>| derived.iter().any(|node| is_compared(node, others));
        let factors = self.by_block.iter().enumerate().flat_map(|(axis, positions)| {
            derived.iter().filter(move |node| is_compared(node, positions)).filter_map(move |&bound| {
                let factors = self.factors(bound, 0);
                let index = factors.iter().position(|factor| nodes.contains(factor))?;
                Some((factors.len() as u32, axis, index as u32))
            })
        });
        let is_position = |node| self.by_position.contains(&node);
        let copies = flow.reach(nodes.iter().copied(), Step::Copy);
        if flow.uses(&copies).any(|usage| matches!(usage, Use::MaskedWith(other) if is_position(other))) {
            Meaning::Mask
        } else if let Some((count @ 2.., axis, index)) = factors.max() {
            Meaning::Factor { axis, index, count }
        } else if flow.uses(&derived).any(|usage| matches!(usage, Use::MultipliedBy(other) if is_position(other))) {
            Meaning::Pitch { is_bound: compared_with(&self.by_position) }
        } else if let Some(axis) = self.by_block.iter().position(compared_with) {
            Meaning::GridBound(axis)
        } else if compared_with(&self.by_position) {
            Meaning::BlockBound
        } else if compared_with(&self.by_memory) {
            Meaning::Key
        } else {
            Meaning::Count
        }
    }

    /// What is computed from these and is the same for every thread.
    fn derived(&self, nodes: &[Node]) -> HashSet<Node> {
        let mut derived = self.flow.reach(nodes.iter().copied(), Step::Compute);
        derived.retain(|node| !self.by_position.contains(node) && !self.by_memory.contains(node));
        derived
    }

    /// The values that are multiplied to make a node, constants aside.
    fn factors(&self, node: Node, depth: u32) -> Vec<Node> {
        const DEEPEST: u32 = 12;
        let of = |node| self.factors(node, depth + 1);
        match self.flow.formulas.get(&node).filter(|_| depth < DEEPEST).map(|formulas| formulas[0]) {
            Some(Formula::Product(a, b, _)) => [of(a), of(b)].concat(),
            Some(Formula::Same(a) | Formula::Difference(a, _) | Formula::Masked(a, _)) => of(a),
            Some(Formula::Sum(a, b)) => std::cmp::max_by_key(of(b), of(a), Vec::len),
            None if matches!(node, Node::Constant(_)) => Vec::new(),
            // Of a quotient or the like, what is divided.
            None => match self.flow.first_operand(node).filter(|_| depth < DEEPEST) {
                Some(operand) => of(operand),
                None => vec![node],
            },
        }
    }
}

/// The constants that copies of these nodes are compared with, and the single bits that they are tested for.
pub fn tested_constants(flow: &Flow, nodes: impl IntoIterator<Item = Node>) -> BTreeSet<i64> {
    let copies = flow.reach(nodes, Step::Copy);
    let tested = |nodes: &HashSet<Node>| -> Vec<i64> {
        let others = flow.uses(nodes).filter_map(|usage| match usage {
            Use::ComparedWith(other) => flow.constant(other),
            Use::MaskedWith(other) => flow.constant(other).filter(|flag| flag.count_ones() == 1),
            _ => None,
        });
        others.collect()
    };
    let mut constants = BTreeSet::from_iter(tested(&copies));
    // Compilers test a range by subtracting its start.
    for sum in copies.iter().flat_map(|&copy| flow.dependents(copy)) {
        if let Some(&[Formula::Sum(_, Node::Constant(addend))]) = flow.formulas.get(&sum).map(Vec::as_slice) {
            let bounds = tested(&HashSet::from([sum]));
            constants.extend(bounds.iter().flat_map(|bound| [addend.wrapping_neg(), bound.wrapping_sub(addend)]));
        }
    }
    constants
}
