//! Changes to a launch that stand for changes to its source, so that a remedy can be timed before it is written.

/// Instructions are places in a profile's list. A launch with any of these may leave wrong outputs.
#[derive(Clone, Debug)]
pub enum WhatIf {
    /// These instructions coalesce, and have no bank conflicts.
    IdealAccesses(Vec<u32>),
    /// This share of each instruction's issues takes no slot or pipe, as if its lanes had joined other warps.
    PackedLanes(Vec<f64>),
    /// This share of each instruction's issues takes no time and reaches no memory, as if it were not there.
    Spared(Vec<f64>),
    /// These operations on doubles cost what one on floats does.
    InFloats(Vec<u32>),
    /// These loads and atomics go to a copy in shared memory. Each line passes between that and global memory once a block.
    Staged(Vec<u32>),
    /// A block leaves those copies to the next in its slot, as if it did that one's work too.
    Persistent,
    /// After each of these loads, a warp waits for all but so many of the latest of them, and not for the load itself.
    Prefetched(Vec<(u32, u32)>),
    /// Warps pass these barriers without waiting.
    NoBarriers(Vec<u32>),
    /// A warp's lanes run along y, and then along x.
    SwappedAxes,
    /// An SM holds this many times the blocks, and starts them as much faster. So many warps then stand for one that
    /// does all their work, in instructions that do not wait for one another.
    Interleaved(u32),
    /// A block takes this many fewer bytes of shared memory.
    LessShared(u64),
    /// Only these blocks run.
    FirstBlocks(u64),
}
