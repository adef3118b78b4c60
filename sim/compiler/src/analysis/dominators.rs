//! Immediate dominators, by the semi-NCA algorithm of Georgiadis.

use std::ops::Range;

use super::graph::Graph;
use crate::function::BlockId;

impl Graph {
    /// Each node's immediate dominator; `None` for the root and for nodes that cannot be reached.
    pub fn dominators(&self) -> Vec<Option<BlockId>> {
        // Nodes go by their places in preorder.
        let count = self.preorder.len();
        let mut places = vec![0; self.rank.len()];
        self.preorder.iter().enumerate().for_each(|(place, &(node, _))| places[node] = place);
        let mut above: Vec<usize> = self.preorder.iter().map(|&(_, parent)| places[parent]).collect();

        let mut semidominators = vec![0; count];
        let mut forest = Forest { ancestors: above.clone(), lowest: (0..count).collect(), path: Vec::new() };
        for node in (1..count).rev() {
            let from = self.predecessors[self.preorder[node].0].iter().map(|&from| forest.lowest(places[from], node));
            semidominators[node] = from.fold(node, usize::min);
            forest.lowest[node] = semidominators[node];
        }

        let mut dominators = vec![None; self.rank.len()];
        for node in 1..count {
            while above[node] > semidominators[node] {
                above[node] = above[above[node]];
            }
            dominators[self.preorder[node].0] = Some(self.preorder[above[node]].0);
        }
        dominators
    }
}

/// Answers whether one block dominates another in constant time.
pub struct Dominance {
    /// By block: the places in a preorder of the dominator tree that it and the blocks under it have.
    subtrees: Vec<Range<usize>>,
}

impl Dominance {
    pub fn of(graph: &Graph) -> Self {
        let dominators = graph.dominators();
        let mut sizes = vec![1; dominators.len()];
        for &block in graph.order.iter().rev() {
            dominators[block].into_iter().for_each(|above| sizes[above] += sizes[block]);
        }
        // Each range grows as the blocks under it take their places.
        let mut subtrees = vec![0..0; dominators.len()];
        for &block in &graph.order {
            let start = dominators[block].map_or(0, |above| {
                subtrees[above].end += sizes[block];
                subtrees[above].end - sizes[block]
            });
            subtrees[block] = start..start + 1;
        }
        Dominance { subtrees }
    }

    /// A block dominates itself.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.subtrees[above].contains(&self.subtrees[below].start)
    }
}

/// The search tree, with its paths shortened as they are walked.
struct Forest {
    ancestors: Vec<usize>,
    /// The lowest semidominator from each node up to, but without, its entry in `ancestors`.
    lowest: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The lowest semidominator among `node` and its ancestors after `current`.
    fn lowest(&mut self, node: usize, current: usize) -> usize {
        let mut top = node;
        while self.ancestors[top] > current {
            self.path.push(top);
            top = self.ancestors[top];
        }
        while let Some(below) = self.path.pop() {
            self.lowest[below] = self.lowest[below].min(self.lowest[top]);
            self.ancestors[below] = self.ancestors[top];
            top = below;
        }
        self.lowest[node]
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::analysis::graph::Edges;

    const NODES: usize = 12;

    proptest! {
        #[test]
        fn a_dominator_is_a_node_that_every_path_passes(successors in vec(vec(1..NODES, 0..4), NODES)) {
            let successors: Vec<Edges> = successors.into_iter().map(Edges::from).collect();
            let graph = Graph::new(successors.clone(), 0);
            let dominators = graph.dominators();
            let dominance = Dominance::of(&graph);
            for cut in 0..NODES {
                let mut remaining = successors.clone();
                remaining[cut].clear();
                let without = Graph::new(remaining, 0);
                for &node in &graph.order {
                    let mut above = std::iter::successors(dominators[node], |&node| dominators[node]);
                    prop_assert_eq!(dominance.dominates(cut, node), cut == node || without.rank[node] == usize::MAX);
                    prop_assert_eq!(above.any(|above| above == cut), without.rank[node] == usize::MAX);
                }
            }
        }
    }
}
