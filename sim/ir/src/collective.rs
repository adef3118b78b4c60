//! Instructions that the lanes of a warp, or the warps of a block, execute together.

use super::{AtomicOp, Type};

/// `[…]` lists results and `(…)` operands. The member mask is always the last operand; the forms without `.sync`,
/// whose members are whichever lanes are active, get the immediate 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WarpOp {
    /// `[d, p] (a, b, c, members)`
    Shuffle(ShuffleMode),
    /// `[d, perhaps the ballot] (p, members)`
    Vote(VoteMode),
    /// `[d] (a, members)`
    MatchAny(Type),
    /// `[d, p] (a, members)`
    MatchAll(Type),
    /// `redux`: `[d] (a, members)`
    Reduce(AtomicOp, Type),
    /// `[d, p] (members)`
    Elect,
    /// `bar.warp.sync`: `(members)`
    Sync,
    /// The chip's `WARPSYNC.EXCLUSIVE`: `(members)`. Lanes with different masks go on as different paths.
    SyncApart,
    /// The chip's `R2UR`: `[the first lane's a, whether this lane's differs or p] (a, p, 0)`
    FirstLane,
    /// `[d] (0)`
    ActiveMask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShuffleMode {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VoteMode {
    All,
    Any,
    Uniform,
    Ballot,
}

/// `bar` and `barrier`: `(number, threads)`, where 0 threads means the whole block.
/// The reducing forms are `[d] (number, threads, p)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Barrier {
    Sync,
    Arrive,
    Count,
    All,
    Any,
}
