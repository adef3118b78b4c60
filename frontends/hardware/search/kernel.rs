//! A generated kernel as data: a loop of steps, and the launch that runs it.

use serde::{Deserialize, Serialize};

use super::forms::Form;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub blocks: u32,
    pub threads: u32,
    /// Dynamic shared memory that nothing uses. It lowers the occupancy, and shrinks L1.
    pub idle_shared_bytes: u32,
    /// The values of a thread that do not depend on one another. Each step goes round them.
    pub chains: u32,
    /// How many times the steps stand in the loop's body.
    pub unroll: u32,
    pub rounds: u32,
    /// Each with how many times in a row it is taken.
    pub steps: Vec<(Step, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Compute(Form),
    Barrier,
    Fence,
    Call,
    /// Some lanes, or whole warps, take one of two arms of this many instructions.
    Branch {
        length: u32,
        diverges: bool,
    },
    /// A loop of this many instructions, which lanes go round equally often or not.
    InnerLoop {
        length: u32,
        diverges: bool,
    },
    /// Lanes lie `stride` elements of `width` bytes apart, after each `sharers` of them have taken the same one.
    Shared {
        access: Access,
        width: u32,
        stride: u32,
        sharers: u32,
    },
    /// `ldmatrix` of this many 8 × 8 matrices.
    MatrixLoad(u32),
    /// A warp reads this many different words.
    Constant(u32),
    /// Of a thread's array of this many words.
    Local {
        access: Access,
        words: u32,
        diverges: bool,
    },
    /// Addresses wrap round within the footprint, which is a power of two and the step's own.
    Global {
        access: Access,
        width: u32,
        pattern: Pattern,
        footprint_bytes: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Load,
    /// Its address waits for the last such load.
    DependentLoad,
    Store,
    Atomic,
    /// By `cp.async`, to shared memory.
    Copy,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pattern {
    /// The grid's threads lie this many elements apart.
    Strided(u32),
    /// All blocks go through the same elements.
    Common,
    /// A warp's lanes have one element.
    Broadcast,
    /// So many lanes together take a run of elements at a random place.
    Random(u32),
    /// So many lanes together go along a row of their own.
    Rows(u32),
    /// A thread's own element, and then its neighbours in a volume.
    Stencil,
}

impl Kernel {
    pub const IDLE: Kernel =
        Kernel { blocks: 1, threads: 32, idle_shared_bytes: 0, chains: 1, unroll: 1, rounds: 1, steps: Vec::new() };

    /// Of the buffer that it reads, and of the one that it writes.
    pub fn buffer_bytes(&self) -> [u64; 2] {
        let footprints = |writes: bool| {
            let own = |&(step, _): &(Step, u32)| match step {
                Step::Global { access, footprint_bytes, .. } if access.writes() == writes => footprint_bytes.into(),
                _ => 0,
            };
            self.steps.iter().map(own).sum::<u64>().max(4)
        };
        [footprints(false), footprints(true)]
    }
}

impl Access {
    /// To the space of its step.
    pub fn writes(self) -> bool {
        matches!(self, Access::Store | Access::Atomic)
    }
}
