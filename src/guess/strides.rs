//! The steps in which integers and addresses vary.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::flow::{Flow, Formula, Node};

/// Every value is `offset` plus a multiple of `stride`, which is 0 for a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Congruence {
    pub offset: i64,
    pub stride: u64,
}

impl Congruence {
    const ANY: Congruence = Congruence { offset: 0, stride: 1 };

    fn new(offset: i64, stride: u64) -> Self {
        Congruence { offset: offset.checked_rem_euclid(stride as i64).unwrap_or(offset), stride }
    }

    /// What divides every value.
    fn divisor(self) -> u64 {
        gcd(self.stride, self.offset.unsigned_abs())
    }

    fn or(self, other: Self) -> Self {
        Self::new(self.offset, gcd(gcd(self.stride, other.stride), self.offset.abs_diff(other.offset)))
    }

    fn plus(self, other: Self) -> Self {
        Self::new(self.offset.wrapping_add(other.offset), gcd(self.stride, other.stride))
    }

    fn times(self, other: Self) -> Self {
        let strides = self.stride.checked_mul(other.divisor()).zip(other.stride.checked_mul(self.divisor()));
        strides.map_or(Self::ANY, |(a, b)| Self::new(self.offset.wrapping_mul(other.offset), gcd(a, b)))
    }
}

pub struct Strides<'a> {
    flow: &'a Flow,
    pointers: &'a HashSet<Node>,
    known: HashMap<Node, Congruence>,
}

impl<'a> Strides<'a> {
    /// `pointers` and variables count as 0, so an address is measured from where its pointer points.
    pub fn of(flow: &'a Flow, pointers: &'a HashSet<Node>) -> Self {
        let mut strides = Strides { flow, pointers, known: HashMap::new() };
        let mut waiting: Vec<Node> = flow.formulas.keys().copied().collect();
        while let Some(node) = waiting.pop() {
            let values = flow.formulas.get(&node).into_iter().flatten().filter_map(|&one| strides.evaluate(one));
            let Some(value) = strides.known.get(&node).copied().into_iter().chain(values).reduce(Congruence::or) else {
                continue;
            };
            if strides.known.insert(node, value) != Some(value) {
                waiting.extend(flow.dependents(node));
            }
        }
        strides
    }

    pub fn get(&self, node: Node) -> Congruence {
        self.so_far(node).unwrap_or(Congruence::ANY)
    }

    /// What each index in an address is multiplied by, and what loops add to it.
    pub fn of_terms(&self, address: Node) -> BTreeSet<u64> {
        /// A loop that multiplies has no last term.
        const MOST_TERMS: usize = 1 << 12;
        let (mut found, mut seen, mut waiting) = (BTreeSet::new(), HashSet::new(), vec![(address, 1u64)]);
        let formulas = |node| self.flow.formulas.get(&node).map_or(&[][..], Vec::as_slice);
        while let Some((node, scale)) = waiting.pop().filter(|_| seen.len() < MOST_TERMS) {
            if !seen.insert((node, scale)) {
                continue;
            }
            let own = self.get(node).stride.saturating_mul(scale);
            found.extend(formulas(node).is_empty().then_some(own));
            for &formula in formulas(node) {
                match formula {
                    Formula::Same(a) => waiting.push((a, scale)),
                    Formula::Sum(a, Node::Constant(step)) if formulas(a).len() > 1 => {
                        found.insert(step.unsigned_abs().saturating_mul(scale));
                        waiting.push((a, scale));
                    }
                    Formula::Sum(a, b) | Formula::Difference(a, b) => waiting.extend([(a, scale), (b, scale)]),
                    Formula::Product(a, b, c) => {
                        let scaled = |node, by| (node, scale.saturating_mul(self.get(by).divisor()));
                        waiting.extend([scaled(a, b), scaled(b, a), (c, scale)]);
                    }
                    Formula::Masked(..) => _ = found.insert(own),
                }
            }
        }
        found.remove(&0);
        found
    }

    fn so_far(&self, node: Node) -> Option<Congruence> {
        match node {
            Node::Constant(value) => Some(Congruence::new(value, 0)),
            _ if matches!(node, Node::Variable(_)) || self.pointers.contains(&node) => Some(Congruence::new(0, 0)),
            _ if self.flow.formulas.contains_key(&node) => self.known.get(&node).copied(),
            _ => Some(Congruence::ANY),
        }
    }

    fn evaluate(&self, formula: Formula) -> Option<Congruence> {
        let of = |node| self.so_far(node);
        Some(match formula {
            Formula::Same(a) => of(a)?,
            Formula::Sum(a, b) => of(a)?.plus(of(b)?),
            Formula::Difference(a, b) => of(a)?.plus(of(b)?.times(Congruence::new(-1, 0))),
            Formula::Product(a, b, c) => of(a)?.times(of(b)?).plus(of(c)?),
            Formula::Masked(a, b) => match of(a)?.divisor().trailing_zeros().max(of(b)?.divisor().trailing_zeros()) {
                zeros @ ..63 => Congruence::new(0, 1 << zeros),
                _ => Congruence::new(0, 0),
            },
        })
    }
}

pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
