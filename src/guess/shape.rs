//! Block and grid shapes that suit the special registers that a kernel reads.

use std::collections::HashSet;

use crate::workload::Dimensions;
use gpusim_ir::{Body, Function, LaunchBounds, Module, Op, Space, Special};

use super::flow::{Flow, Node, Step, Use};
use super::meaning::{AXES, tested_constants};

/// The block size that most kernels are written for.
pub const USUAL_THREADS: u32 = 256;
const MOST_THREADS: u32 = 1024;
const WARPGROUP_THREADS: u32 = 128;

pub struct Geometry {
    reads_thread: [bool; 3],
    reads_block: [bool; 3],
    /// It numbers its threads through all axes, as cooperative groups do, which says nothing of the block's shape.
    counts_threads: bool,
    /// The constant that the block's index is multiplied by, on an axis whose block size the kernel does not read.
    tile: [Option<u32>; 3],
    needs_warps: bool,
    needs_warpgroups: bool,
    /// The smallest grid, of which every other is a multiple.
    pub cluster: Dimensions,
    /// So a block needs a thread for each element of its tile.
    stores_once: bool,
    bounds: LaunchBounds,
    /// The most threads that a barrier waits for.
    barrier_threads: Option<u32>,
    /// Sizes that the kernel tests the block's against, for each axis.
    tested_sizes: [Vec<u32>; 3],
    /// The elements of each static shared array.
    shared_lengths: Vec<u32>,
}

impl Geometry {
    pub fn of(module: &Module, flow: &Flow, kernel: &Function, cluster: [u32; 3]) -> Self {
        let reads = |special| flow.specials.contains(&special);
        let tile = AXES.map(|axis| {
            let copies = flow.reach([Node::Special(Special::BlockIndex(axis))], Step::Copy);
            let factors = flow.uses(&copies).filter_map(|usage| match usage {
                Use::MultipliedBy(Node::Constant(factor @ 16..=65536)) => Some(factor as u32),
                _ => None,
            });
            factors.min().filter(|_| !reads(Special::BlockSize(axis)))
        });
        let reads_thread = AXES.map(|axis| reads(Special::ThreadIndex(axis)));
        let reads_block = AXES.map(|axis| reads(Special::BlockIndex(axis)));
        let counts_threads = reads_thread == [true; 3] && reads(Special::BlockSize(AXES[1])) && !reads_block[2];
        Geometry {
            reads_thread: if counts_threads { [true, reads_block[1], false] } else { reads_thread },
            reads_block,
            counts_threads,
            tile,
            needs_warps: flow.needs_warps || reads(Special::Lane),
            needs_warpgroups: flow.needs_warpgroups,
            cluster: Dimensions(cluster),
            stores_once: kernel.body.as_ref().is_some_and(stores_once),
            bounds: kernel.bounds,
            barrier_threads: flow.barrier_counts.iter().filter_map(|&count| threads(flow.constant(count)?)).max(),
            tested_sizes: AXES.map(|axis| {
                let sizes = tested_constants(flow, [Node::Special(Special::BlockSize(axis))]);
                let last = tested_constants(flow, [Node::Special(Special::ThreadIndex(axis))]).pop_last();
                let beyond_last =
                    last.filter(|&last| last >= USUAL_THREADS.into()).map(|last| (last | 31).saturating_add(1));
                sizes.into_iter().rev().chain(beyond_last).filter_map(threads).collect()
            }),
            shared_lengths: shared_lengths(module, flow),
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
        if let Some(waiting) = self.barrier_threads {
            let is_enough = Dimensions(shapes[0]).count() >= waiting.into();
            shapes.insert(usize::from(is_enough), self.shaped(waiting, shapes[0][0]));
        }
        shapes.extend([[32, 8, 1], [16, 16, 1], [8, 8, 4]].into_iter().filter(|_| self.counts_threads));
        let [tested_x, tested_y, _] = &self.tested_sizes;
        let heights = |&x: &u32| tested_y.iter().map(move |&y| [x, y, 1]);
        shapes.extend(tested_x.iter().flat_map(heights).chain(tested_x.iter().map(|&x| [x, 1, 1])));
        for &length in &self.shared_lengths {
            // A tile may have a padded row, or a halo.
            let widths = [length.isqrt(), 32, 16].map(|width| 1 << width.ilog2());
            let exact = [self.shaped(length, length.isqrt())];
            shapes.extend(exact.into_iter().chain(widths.map(|width| self.shaped(1 << length.ilog2(), width))));
        }
        if let Some(most) = self.bounds.max_block {
            // The bound limits only the product, so its shape says nothing about a kernel with a second axis.
            let has_one_axis = self.reads_thread[1..] == [false, false];
            shapes.insert(if has_one_axis || most[1] > 1 { 0 } else { shapes.len() }, most);
        }
        if self.needs_warpgroups {
            shapes.retain(|&shape| Dimensions(shape).count().is_multiple_of(WARPGROUP_THREADS.into()));
            shapes.extend([1, 2, 3].map(|groups| [groups * WARPGROUP_THREADS, 1, 1]));
            // With bounds that hold no warpgroup, the trial is there to explain the fault.
            shapes.extend(self.bounds.max_block);
        }
        self.allowed(shapes)
    }

    /// For when none of the likely ones will do: other powers of two, down to one thread.
    pub fn other_blocks(&self) -> Vec<Dimensions> {
        let sizes = [256, 128, 64, 512, 1024, 32, 16, 8, 4, 2, 1].into_iter();
        let widths =
            |threads: u32| [1 << threads.ilog2().div_ceil(2), 32, 8, 64].map(|width| self.shaped(threads, width));
        let (mut shapes, likely) = (self.allowed(sizes.flat_map(widths).collect()), self.blocks());
        let unit = if self.needs_warpgroups { WARPGROUP_THREADS } else { 1 };
        shapes.retain(|shape| !likely.contains(shape) && shape.count().is_multiple_of(unit.into()));
        shapes
    }

    /// Whether a block may be too small to fill a shared array.
    pub fn has_shared_arrays(&self) -> bool {
        !self.shared_lengths.is_empty()
    }

    /// A block of this many threads, along the axes that the kernel reads. It has this width if it has rows.
    fn shaped(&self, threads: u32, width: u32) -> [u32; 3] {
        let rows = Some(threads / width).filter(|rows| rows * width == threads);
        match (self.reads_thread, rows) {
            ([_, false, false], _) | (_, None) => [threads, 1, 1],
            ([_, _, false], Some(rows)) => [width, rows, 1],
            (_, Some(rows)) => [width, rows >> (rows.trailing_zeros() / 2), 1 << (rows.trailing_zeros() / 2)],
        }
    }

    /// Each once, without those that are larger than the kernel's bounds or any chip allow.
    fn allowed(&self, mut shapes: Vec<[u32; 3]>) -> Vec<Dimensions> {
        let most = self.bounds.max_block.map_or(MOST_THREADS.into(), |most| Dimensions(most).count());
        let mut seen = HashSet::new();
        shapes.retain(|&shape| Dimensions(shape).count() <= most && seen.insert(shape));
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

    /// A grid that covers about this many positions, as a line, a square or a cube of whole clusters.
    pub fn grid(&self, block: Dimensions, positions: u64) -> Dimensions {
        let side = match self.rank() {
            0 | 1 => positions,
            rank => 1 << (positions.max(1).ilog2() / rank as u32),
        };
        Dimensions(std::array::from_fn(|axis| {
            let blocks = if self.reads_block[axis] { side.div_ceil(self.span(block, axis)) } else { 1 };
            let unit = self.cluster.0[axis].max(1);
            blocks.div_ceil(unit.into()).clamp(1, (u32::MAX / unit).into()) as u32 * unit
        }))
    }
}

/// The number, if a block can have that many.
fn threads(number: i64) -> Option<u32> {
    u32::try_from(number).ok().filter(|threads| (1..=MOST_THREADS).contains(threads))
}

/// Those that a block could match, the longest first.
fn shared_lengths(module: &Module, flow: &Flow) -> Vec<u32> {
    /// Each costs a walk over the kernel.
    const MOST_ARRAYS: usize = 16;
    let arrays = flow.variables.iter().filter(|&&id| module.variable(id).space == Space::Shared).take(MOST_ARRAYS);
    let lengths = arrays.filter_map(|&id| {
        let addresses = flow.reach([Node::Variable(id)], Step::Offset);
        let accesses = flow.shared_accesses.iter().chain(&flow.accesses);
        let width = accesses.filter(|access| addresses.contains(&access.address)).map(|access| access.bytes).min()?;
        Some((module.variable(id).bytes / u64::from(width)).min(MOST_THREADS.into()) as u32)
            .filter(|&length| length > 1)
    });
    let mut lengths: Vec<u32> = lengths.collect();
    lengths.sort_unstable_by(|a, b| b.cmp(a));
    lengths
}

/// Whether it has one store to global memory, which is in no loop.
fn stores_once(Body { instructions, labels }: &Body) -> bool {
    let is_global = |op: &Op| matches!(op, Op::Store(access) if matches!(access.space, Space::Global | Space::Generic));
    let mut stores = (0..instructions.len()).filter(|&place| is_global(&instructions[place].op));
    let (Some(store), None) = (stores.next(), stores.next()) else { return false };
    let repeats_it = |op: &Op| matches!(op, Op::Branch(label) if labels[label.index()].instruction <= store);
    !instructions[store..].iter().any(|instruction| repeats_it(&instruction.op))
}
