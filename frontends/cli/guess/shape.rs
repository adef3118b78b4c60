//! Block and grid shapes that suit the special registers that a kernel reads.

use gpusim::plan::Dimensions;
use gpusim_sim::ir::{Body, Function, LaunchBounds, Op, Space, Special};

use super::flow::{Flow, Node, Step, Use};
use super::usage::AXES;

/// The block size that most kernels are written for.
pub const USUAL_THREADS: u32 = 256;

pub struct Geometry {
    reads_thread: [bool; 3],
    reads_block: [bool; 3],
    /// The constant that the block's index is multiplied by, on an axis whose block size the kernel does not read.
    tile: [Option<u32>; 3],
    needs_warps: bool,
    /// So a block needs a thread for each element of its tile.
    stores_once: bool,
    bounds: LaunchBounds,
}

impl Geometry {
    pub fn of(flow: &Flow, kernel: &Function) -> Self {
        let reads = |special| flow.specials.contains(&special);
        let tile = AXES.map(|axis| {
            let copies = flow.reach([Node::Special(Special::BlockIndex(axis))], Step::Copy);
            let factors = flow.uses(&copies).filter_map(|usage| match usage {
                Use::MultipliedBy(Node::Constant(factor @ 16..=65536)) => Some(factor as u32),
                _ => None,
            });
            factors.min().filter(|_| !reads(Special::BlockSize(axis)))
        });
        Geometry {
            reads_thread: AXES.map(|axis| reads(Special::ThreadIndex(axis))),
            reads_block: AXES.map(|axis| reads(Special::BlockIndex(axis))),
            tile,
            needs_warps: flow.needs_warps || reads(Special::Lane),
            stores_once: kernel.body.as_ref().is_some_and(stores_once),
            bounds: kernel.bounds,
        }
    }

    /// The likeliest first.
    pub fn blocks(&self) -> Vec<Dimensions> {
        let mut shapes = match self.reads_thread {
            [false, false, false] => vec![[if self.needs_warps { 32 } else { 1 }, 1, 1]],
            [_, false, false] => [256, 128, 64, 32].map(|x| [x, 1, 1]).to_vec(),
            [_, _, false] if self.needs_warps => vec![[32, 8, 1], [32, 4, 1], [32, 1, 1]],
            [_, _, false] => vec![[16, 16, 1], [32, 8, 1], [16, 8, 1], [8, 8, 1], [4, 4, 1]],
            [_, _, true] => vec![[8, 8, 4], [4, 4, 4], [2, 2, 2]],
        };
        match (self.reads_thread, self.tile[0]) {
            ([true, false, false], Some(x @ 32..=1024)) => shapes.insert(0, [x, 1, 1]),
            ([true, true, false], Some(x @ ..=32)) => {
                let whole_tile = self.tile[1].filter(|&y| self.stores_once && x * y <= 1024).map(|y| [x, y, 1]);
                shapes.splice(..0, whole_tile.into_iter().chain([[x, (USUAL_THREADS / x).min(x), 1]]));
            }
            _ => {}
        }
        if let Some(most) = self.bounds.max_block {
            let threads = Dimensions(most).count();
            shapes.retain(|&shape| Dimensions(shape).count() <= threads);
            // The bound limits only the product, so its shape says nothing about a kernel with a second axis.
            let has_one_axis = self.reads_thread[1..] == [false, false];
            shapes.insert(if has_one_axis || most[1] > 1 { 0 } else { shapes.len() }, most);
        }
        shapes.dedup();
        shapes.into_iter().map(Dimensions).collect()
    }

    /// The number of axes along which the grid extends.
    pub fn rank(&self) -> usize {
        self.reads_block.iter().filter(|&&reads| reads).count()
    }

    /// The positions along an axis that one block covers.
    pub fn span(&self, block: Dimensions, axis: usize) -> u64 {
        self.tile[axis].unwrap_or(block.0[axis]).into()
    }

    /// A grid that covers about this many positions, as a line, a square or a cube.
    pub fn grid(&self, block: Dimensions, positions: u64) -> Dimensions {
        let side = match self.rank() {
            0 | 1 => positions,
            rank => 1 << (positions.max(1).ilog2() / rank as u32),
        };
        Dimensions(std::array::from_fn(|axis| {
            let blocks = if self.reads_block[axis] { side.div_ceil(self.span(block, axis)) } else { 1 };
            blocks.clamp(1, u32::MAX.into()) as u32
        }))
    }
}

/// Whether it has one store to global memory, which is in no loop.
fn stores_once(Body { instructions, labels }: &Body) -> bool {
    let is_global = |op: &Op| matches!(op, Op::Store(access) if matches!(access.space, Space::Global | Space::Generic));
    let mut stores = (0..instructions.len()).filter(|&place| is_global(&instructions[place].op));
    let (Some(store), None) = (stores.next(), stores.next()) else { return false };
    let repeats_it = |op: &Op| matches!(op, Op::Branch(label) if labels[label.index()].instruction <= store);
    !instructions[store..].iter().any(|instruction| repeats_it(&instruction.op))
}
