//! Which variable a pointer came from, for the checks. It never changes what an instruction does.
//!
//! Passes fold variables' addresses into plain numbers, so what is known before them is noted on the instructions. The
//! checks follow the rest as the kernel runs: buffers, choices between pointers, and arguments of calls.

use std::ops::Range;
use std::sync::Arc;

use super::{Alu, Instr, Operation};
use crate::{Opcode, Product, Space, WarpOp};

/// A mask below this leaves a mere number of a pointer.
pub const SMALL_MASK: u32 = 1 << 12;

/// A variable, where it finally lies.
#[derive(Debug, PartialEq, Eq)]
pub struct Referent {
    pub name: String,
    pub space: Space,
    pub bounds: Bounds,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Bounds {
    Fixed(Range<u64>),
    /// From the start of the running function's frame.
    InFrame(Range<u64>),
    /// A place in `Program::areas`.
    Area(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pointee {
    Variable(Arc<Referent>),
    /// Only the run can tell.
    Open,
    /// It is made from pointers in a way that points into none of them for sure, as the distance between two is.
    Lost,
}

#[derive(Debug, PartialEq)]
pub struct Provenance {
    /// Of a select's two values, or an asynchronous copy's two addresses. Otherwise both are that of the address, or
    /// else of the first result.
    pub pointees: [Pointee; 2],
    /// What a load, store or atomic covered before any was merged with it, and otherwise 0.
    pub bytes: u32,
}

impl Provenance {
    pub fn of_value(pointee: Pointee) -> Arc<Self> {
        Arc::new(Provenance { pointees: [pointee.clone(), pointee], bytes: 0 })
    }
}

/// How an instruction's first result comes from its operands. Only the low word of a pointer counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Derivation {
    /// It has nothing of any pointer among them.
    Unrelated,
    /// It is the first.
    Copy,
    /// It is the first or the second, as the third says.
    Select,
    /// The first, and this one.
    Sum(usize),
    /// The first three.
    SumOfThree,
    /// This one, and the product of the first and the one halfway to it.
    ScaledSum(usize),
    /// The first, less this one.
    Difference(usize),
    /// In some other way.
    Opaque,
}

impl Instr {
    /// The addresses of the local variable that an access is meant for, if they are constants.
    #[inline]
    pub fn fixed_bounds(&self) -> Option<Range<u32>> {
        let Pointee::Variable(referent) = &self.provenance.as_ref()?.pointees[0] else { return None };
        match (referent.space, &referent.bounds) {
            (Space::Local, Bounds::Fixed(range)) => Some(range.start as u32..range.end as u32),
            _ => None,
        }
    }

    #[inline]
    pub fn derivation(&self) -> Derivation {
        use Opcode::*;
        match (self.op, self.as_integer().filter(|(_, ty)| ty.bits() >= 32)) {
            (Operation::Copy | Operation::ToGeneric(_) | Operation::SetArgument(_) | Operation::GetArgument(_), _) => {
                Derivation::Copy
            }
            (Operation::Alu(Alu::Add3 { .. }), _) => Derivation::SumOfThree,
            (Operation::Alu(Alu::ShiftAdd { .. } | Alu::MultiplyAdd { part: Product::Low | Product::Wide, .. }), _) => {
                Derivation::ScaledSum(2)
            }
            (_, Some((Selp, _))) => Derivation::Select,
            (_, Some((Add | Or | Xor, ty))) => Derivation::Sum(ty.words()),
            (_, Some((Mad(_), ty))) => Derivation::ScaledSum(2 * ty.words()),
            (_, Some((Sub, ty))) => Derivation::Difference(ty.words()),
            (_, Some((Setp { .. } | Set { .. } | Rem, _))) => Derivation::Unrelated,
            (_, Some((And, _))) if matches!(self.operands[1].constant(), Some(..SMALL_MASK)) => Derivation::Unrelated,
            (Operation::Compute(_) | Operation::Alu(_) | Operation::Warp(WarpOp::Shuffle(_)), _) => Derivation::Opaque,
            _ => Derivation::Unrelated,
        }
    }
}

impl Operation {
    /// Whether its first two operands are an address that it reaches. An asynchronous copy's next two are another.
    #[inline]
    pub fn has_address(mut self) -> bool {
        use Operation::*;
        match self {
            Prefetch(_) => false,
            AsyncCopy(_) | MatrixLoad(_) | MatrixStore(_) => true,
            _ => self.access_mut().is_some(),
        }
    }
}
