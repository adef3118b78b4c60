//! Instructions that start work for another unit or block, or wait for it: bulk copies, warpgroups and clusters.

use smallvec::{SmallVec, smallvec};

use super::{AtomicOp, MatrixElement, Type, WarpgroupMultiply};

/// `[…]` lists results and `(…)` operands, whose types [`AsyncOp::operand_types`] gives. They are the same in the IR and in
/// machine code. A shared address is one word, and may be in another block of the cluster wherever PTX allows that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AsyncOp {
    Bulk(BulkCopy),
    /// `cp.async.bulk.commit_group`
    BulkCommit,
    /// `cp.async.bulk.wait_group N`, with or without `.read`. The chip waits alike for both.
    BulkWait(u32),
    /// `prefetch.tensormap`: `(generic address)`
    FetchMap,
    /// The acquiring `fence.proxy.tensormap`: `(generic address)`
    DropMap,
    /// What `fence.proxy.async` adds to a fence.
    ProxyFence,
    /// `st.async`, or `red.async` with an operation: `(address, mbarrier, one per element)`
    RemoteStore {
        ty: Type,
        elements: u8,
        reduction: Option<AtomicOp>,
    },
    /// `barrier.cluster.arrive`, less the fence that its order asks for.
    ClusterArrive,
    ClusterWait,
    /// `wgmma.mma_async`: `[d…] (whether to add to d, B's descriptor, A's descriptor or its four registers, d…)`. With no
    /// results it computes nothing. The chip's last of a group also `commits` it.
    Multiply {
        multiply: WarpgroupMultiply,
        commits: bool,
    },
    WarpgroupFence,
    WarpgroupCommit,
    /// For all but this many groups.
    WarpgroupWait(u32),
    /// `setmaxnreg`. The chip's instruction that grows has a result, which says that it did.
    SetRegisters {
        count: u16,
        grows: bool,
    },
}

/// `cp.async.bulk`, `cp.reduce.async.bulk` and their forms for tensors.
///
/// All have the operands `(source or tensor map or global destination, shared address, mbarrier, size, blocks, coordinates…)`,
/// and those that a form lacks are 0. The size is in bytes, and an im2col load has its packed offsets there. The blocks
/// are the mask of a multicast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BulkCopy {
    pub route: BulkRoute,
    /// The number of coordinates, which is 0 with no tensor map.
    pub rank: u8,
    pub is_im2col: bool,
    pub multicasts: bool,
    /// With the type of the elements, unless a tensor map gives it.
    pub reduction: Option<(AtomicOp, Option<Type>)>,
    /// The chip's instruction makes one copy, however many lanes are active.
    pub is_uniform: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BulkRoute {
    GlobalToShared,
    SharedToGlobal,
    SharedToCluster,
    GlobalToL2,
}

impl BulkCopy {
    /// The places of its operands' words in machine code, after the two of the first.
    pub const SHARED: usize = 2;
    pub const MBARRIER: usize = 3;
    pub const SIZE: usize = 4;
    pub const BLOCKS: usize = 5;
    pub const COORDINATES: usize = 6;

    pub const fn new(route: BulkRoute) -> Self {
        BulkCopy { route, rank: 0, is_im2col: false, multicasts: false, reduction: None, is_uniform: false }
    }
}

impl WarpgroupMultiply {
    /// The places of its operands' words in machine code, after the predicate.
    pub const B: usize = 1;
    pub const A: usize = 3;

    /// The place of the first accumulator among them.
    pub fn first_sum(self) -> usize {
        Self::A + if self.a_in_registers { 4 } else { 2 }
    }

    /// The type of the registers that hold the accumulators.
    pub fn sum_type(self) -> Type {
        if self.d == MatrixElement::F32 { Type::F32 } else { Type::B32 }
    }
}

impl AsyncOp {
    pub fn operand_types(self) -> SmallVec<[Type; 8]> {
        use Type::{B32, B64, Pred, S32, U32, U64};
        let repeated = |ty, count: usize| std::iter::repeat_n(ty, count);
        match self {
            AsyncOp::Bulk(copy) => {
                [U64, U32, U32, U32, U32].into_iter().chain(repeated(S32, copy.rank.into())).collect()
            }
            AsyncOp::FetchMap | AsyncOp::DropMap => smallvec![U64],
            AsyncOp::RemoteStore { ty, elements, .. } => {
                [U32, U32].into_iter().chain(repeated(ty, elements.into())).collect()
            }
            AsyncOp::Multiply { multiply, .. } => {
                let a = if multiply.a_in_registers { repeated(B32, 4) } else { repeated(B64, 1) };
                [Pred, B64].into_iter().chain(a).chain(repeated(B32, multiply.accumulator_words())).collect()
            }
            _ => SmallVec::new(),
        }
    }

    /// Whether all of a warp's lanes must come to it, or to one like it, before it runs.
    pub fn is_collective(self) -> bool {
        use AsyncOp::*;
        !matches!(self, Bulk(_) | BulkCommit | BulkWait(_) | FetchMap | DropMap | ProxyFence | RemoteStore { .. })
    }
}
