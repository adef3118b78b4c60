//! The chip's arithmetic that no one instruction of PTX does.

use crate::{Arithmetic, Combine, Compare, Product, Space, Type};

/// `[…]` lists results and `(…)` operands, and p, q and r are predicates. A subtraction is the addition of an inverted
/// operand, with an `increment` of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alu {
    /// `IADD3`: `[d, first carry, second carry] (a, b, c, p, q)`, the sum of all five.
    Add3 { increment: u8 },
    /// `UIADD3.64`: `[d] (a, b, c)`, each of two words.
    Add3Pairs { increment: u8 },
    /// `IMAD`: `[d, carry] (a, b, c, p)`. c has two words unless the part is the low one, and d two if it is wide.
    MultiplyAdd { is_signed: bool, part: Product, increment: u8 },
    /// `LEA`: `[d, carry] (low, high, b, p)`. It adds b and p to one word of the shifted pair.
    ShiftAdd { shift: u8, is_high: bool, extends_sign: bool, inverts: bool, increment: u8 },
    /// `LOP3` with its test: `[d, q] (a, b, c, p)`, where q is p or that d is not 0.
    Logic(u8),
    /// `PLOP3`: `[p, q] (a, b, c)`, all predicates, with a table for each result.
    PredicateLogic([u8; 2]),
    /// `SHF`: `[d] (low, high, shift)`, one word of the shifted pair. The type's width limits the shift.
    Funnel { ty: Type, left: bool, is_high: bool, wraps: bool },
    /// `ISETP.EX`: `[p, q] (a, b, r, outcome for the lower words)`
    CompareExtended { compare: Compare, is_signed: bool, combine: Combine },
    /// `DSETP.MIN` and `DSETP.MAX`: `[a is the answer, both are NaN] (a, b)`
    DoubleExtreme { is_maximum: bool },
    /// `[d] (a, b, any c, p)`: the minimum where p holds, and else the maximum. The arithmetic's opcode is `Min`.
    MinMax { minimum: Arithmetic, first: FirstStep },
    /// `VIMNMX` of 16-bit integers: `[d, p, q] (a, b, r)`, as that is with r. p and q say that d's lower and upper halves
    /// equal a's.
    MinMaxOfHalves { minimum: Arithmetic },
    /// `FMUL.M2`, `FMUL.D2` and their like: `[d] (a, b)`, the product times two to this power.
    ScaledMultiply { multiply: Arithmetic, exponent: i8 },
    /// `MUFU.SIN` and `MUFU.COS`: `[d] (angle in turns)`
    Turns { is_cosine: bool },
    /// `FCHK`: `[p] (a, b)`, whether dividing a by b needs more care than a few Newton steps.
    CheckDivision,
    /// `P2R`: `[d] (a, a predicate for each bit of the mask)`. The other bits are a's.
    PackPredicates { mask: u32 },
    /// `R2P`: `[a predicate for each bit of the mask] (a)`
    UnpackPredicates { mask: u32 },
    /// `QSPC`: `[p] (generic address)`, with an offset.
    IsSpace(Space, i32),
    /// `QSPC.D`: the same for the shared memory of any block of the cluster.
    IsInCluster(i32),
}

/// What a [`Alu::MinMax`] of three operands does to its first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FirstStep {
    /// It has only two.
    None,
    Add,
    MinMax,
}
