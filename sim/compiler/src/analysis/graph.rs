//! Orders and loops of a control-flow graph.

use smallvec::SmallVec;

use crate::function::{BlockId, Function};

/// Deeper loops count as part of those around them, or listing their blocks would take quadratic time.
const MAX_LOOP_DEPTH: u32 = 16;

pub type Edges = SmallVec<[BlockId; 2]>;

pub struct Graph {
    pub successors: Vec<Edges>,
    pub predecessors: Vec<Edges>,
    /// The reachable nodes in reverse postorder, so that each comes after its dominators.
    pub order: Vec<BlockId>,
    /// Each node's place in `order`; `usize::MAX` where it cannot be reached.
    pub rank: Vec<usize>,
    /// The reachable nodes as the search found them, each with the node that it came from.
    pub(super) preorder: Vec<(BlockId, BlockId)>,
}

pub struct Loop {
    pub header: BlockId,
    pub blocks: Vec<BlockId>,
}

impl Loop {
    /// The block that dominates the header. `None` for a loop with a second way in, which has blocks that its header
    /// does not dominate.
    pub fn preheader(&self, graph: &Graph, dominators: &[Option<BlockId>]) -> Option<BlockId> {
        let is_entered_elsewhere = |&block: &BlockId| {
            block != self.header && dominators[block].is_some_and(|above| graph.rank[above] < graph.rank[self.header])
        };
        dominators[self.header].filter(|_| !self.blocks.iter().any(is_entered_elsewhere))
    }
}

impl Graph {
    pub fn of(function: &Function) -> Self {
        Graph::new(function.blocks.iter().map(|block| block.successors.clone()).collect(), 0)
    }

    pub fn new(successors: Vec<Edges>, root: BlockId) -> Self {
        let count = successors.len();
        let mut predecessors = vec![Edges::new(); count];
        let mut order = Vec::with_capacity(count);
        let mut seen = vec![false; count];
        let mut stack = vec![(root, 0)];
        let mut preorder = vec![(root, root)];
        seen[root] = true;
        while let Some((node, next)) = stack.last_mut() {
            let node = *node;
            let Some(&successor) = successors[node].get(*next) else {
                order.push(node);
                stack.pop();
                continue;
            };
            *next += 1;
            predecessors[successor].push(node);
            if !std::mem::replace(&mut seen[successor], true) {
                stack.push((successor, 0));
                preorder.push((successor, node));
            }
        }
        order.reverse();
        let mut rank = vec![usize::MAX; count];
        for (place, &node) in order.iter().enumerate() {
            rank[node] = place;
        }
        Graph { successors, predecessors, order, rank, preorder }
    }

    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.rank[to] <= self.rank[from]
    }

    /// One loop per target of a back edge, outermost first, down to [`MAX_LOOP_DEPTH`].
    pub fn loops(&self) -> Vec<Loop> {
        let mut visited_for = vec![usize::MAX; self.rank.len()];
        let mut depths = vec![0; self.rank.len()];
        let mut loops = Vec::new();
        for &header in &self.order {
            let inside = |from: &BlockId| self.rank[*from] >= self.rank[header];
            let mut pending: Vec<_> = self.predecessors[header].iter().copied().filter(inside).collect();
            if pending.is_empty() || depths[header] >= MAX_LOOP_DEPTH {
                continue;
            }
            visited_for[header] = header;
            let mut blocks = vec![header];
            while let Some(block) = pending.pop() {
                if std::mem::replace(&mut visited_for[block], header) != header {
                    blocks.push(block);
                    pending.extend(self.predecessors[block].iter().copied().filter(inside));
                }
            }
            blocks.iter().for_each(|&block| depths[block] += 1);
            loops.push(Loop { header, blocks });
        }
        loops
    }

    /// A guess at how often each block runs: ten times more for every loop around it.
    pub fn weights(&self) -> Vec<f64> {
        let mut weights = vec![1.0; self.rank.len()];
        for block in self.loops().into_iter().flat_map(|found| found.blocks) {
            weights[block] = f64::min(10.0 * weights[block], 1e12);
        }
        weights
    }
}
