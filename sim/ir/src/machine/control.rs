//! Control flow as chips since Volta have it.
//!
//! There is no stack of calls or of reconvergence points. A call is a jump that has left its return address in a
//! register. Lanes meet where the code says: it notes the lanes that are about to part in a convergence barrier, and
//! later waits for them. Here a barrier is a register that holds that mask in each of its lanes.

/// `[…]` lists results and `(…)` operands. A computed target is `origin` plus the operand, in bytes of code, unless the
/// operand is a function's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Control {
    /// `BSSY`: `[barrier]`
    OpenBarrier,
    /// `BSYNC`: `(barrier)`
    Reconverge,
    /// `BREAK`: `(barrier, p)`. The lanes are no longer waited for.
    LeaveBarrier,
    /// `YIELD` marks a loop in which other paths must get their turns.
    Yield,
    /// `BRA.DIV` and `BRA.CONV`: `(mask)`. All of the path branches or none of it, by whether the lanes that the guard
    /// lets through are those of the mask.
    BranchOnConvergence { is_taken_if_converged: bool },
    /// `BRA.U.ANY`: all of the path branches if the guard lets any lane through.
    BranchIfAny,
    /// `BRX`: `(offset)`
    BranchIndirect { origin: u32 },
    /// `CALL`: `(offset)`, or no operand if it has one target.
    Call { origin: u32 },
    /// `RET`: `(offset, any p)`. Only the lanes in which p holds return.
    Return { origin: u32 },
}
