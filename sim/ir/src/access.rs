//! Memory instructions.

use serde::{Deserialize, Serialize};

use super::{Space, Type};

/// What a load, store or atomic touches. Cache-policy operands are dropped by the front end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    pub ty: Type,
    /// 1, or the length of the vector. A `.b128` access is two `B64` elements.
    pub elements: u8,
    /// Added to the address operand.
    pub offset: i64,
    pub order: Order,
    pub scope: Scope,
    pub cache: CacheHint,
}

impl Access {
    /// A weak access of one element with no offset or hint.
    #[inline]
    pub const fn plain(space: Space, ty: Type) -> Self {
        Access { space, ty, elements: 1, offset: 0, order: Order::Weak, scope: Scope::Gpu, cache: CacheHint::Default }
    }

    /// Bytes per lane.
    #[inline]
    pub const fn bytes(&self) -> u32 {
        self.ty.bytes() * self.elements as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Weak,
    /// `.volatile`, `.relaxed` and `.mmio`, and atomics with no order.
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Block,
    /// Also `.cluster`.
    Gpu,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CacheHint {
    /// Also `.wb`, `.wt`, `.L1::evict_normal`, `.L1::evict_last` and `.L1::evict_unchanged`.
    Default,
    /// `.ca`, and `prefetch.L1`
    AllLevels,
    /// `.cg`, `.cv`, `.L1::no_allocate`, and `prefetch.L2`
    L2Only,
    /// `.cs`, `.lu` and `.L1::evict_first`
    Streaming,
    /// `.nc` with no other hint, and `ldu`
    ReadOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Add,
    Min,
    Max,
    Increment,
    Decrement,
    And,
    Or,
    Xor,
    Exchange,
    CompareAndSwap,
    /// The compiler's own, for shared memory: a compare-and-swap that gives 1 if it stored, and that fails for a lane
    /// whose bank an earlier lane has taken. `is_observed` says whether the program reads the atomic that it serves.
    TryStore {
        is_observed: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AsyncCopy {
    /// 4, 8 or 16. With no size operand in the text, the third operand is this as an immediate.
    pub bytes: u8,
    pub shared_offset: i64,
    pub global_offset: i64,
    pub cache: CacheHint,
    /// The third operand is the predicate `ignore-src`, not a size.
    pub has_ignore_predicate: bool,
    /// The chip's `.ZFILL`: the size is less by as many bytes as the global address is past a multiple of it.
    pub has_size_in_address: bool,
}

/// `[…]` lists results and `(…)` operands. A count that the text leaves out is the immediate 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MbarrierOp {
    /// `(address, count)`
    Init,
    /// `(address)`
    Invalidate,
    /// `arrive` or `arrive_drop`, with or without `.noComplete`: `[state] (address, count)`. The chip's own
    /// instruction may then have the bytes of a transaction to expect first.
    Arrive { drops: bool },
    /// `test_wait`, or `try_wait`, which `suspends`: `[p] (address, state or parity)`
    Test { by_parity: bool, suspends: bool },
    /// `expect_tx` or `complete_tx`: `(address, bytes)`. `arrive.expect_tx` is this and then an arrival.
    Transaction { completes: bool },
    /// `pending_count`: `[count] (state)`
    PendingCount,
    /// `cp.async.mbarrier.arrive`: `(address)`
    AsyncArrive { increments: bool },
}
