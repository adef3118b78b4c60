//! `atom` and `red`.

use gpusim_ir::{Access, AtomicOp, Op, Order, Scope, Space, Type};

use super::memory::MAX_ACCESS_BYTES;
use super::operands::Width;
use super::suffixes::Suffixes;
use super::{Decoded, Decoder, UNSUPPORTED, require};

pub const OPERATIONS: [(&str, AtomicOp); 10] = [
    ("add", AtomicOp::Add),
    ("min", AtomicOp::Min),
    ("max", AtomicOp::Max),
    ("inc", AtomicOp::Increment),
    ("dec", AtomicOp::Decrement),
    ("and", AtomicOp::And),
    ("or", AtomicOp::Or),
    ("xor", AtomicOp::Xor),
    ("exch", AtomicOp::Exchange),
    ("cas", AtomicOp::CompareAndSwap),
];

/// The type and number of elements, if the operation has them.
fn elements(suffixes: &mut Suffixes, op: AtomicOp) -> Option<(Type, u8)> {
    use {AtomicOp::*, Type::*};
    if op == Exchange && suffixes.flag("b128") {
        return Some((B64, 2));
    }
    let count = suffixes.choice(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1);
    let ty = suffixes.ty(match (op, count) {
        (Add, 1) => &[U32, S32, U64, F32, F64, F16, F16x2, Bf16, Bf16x2],
        (Add, _) => &[F32, F16, F16x2, Bf16, Bf16x2],
        (Min | Max, 1) => &[U32, S32, U64, S64],
        (Min | Max, _) => &[F16, F16x2, Bf16, Bf16x2],
        (Increment | Decrement, 1) => &[U32],
        (And | Or | Xor | Exchange, 1) => &[B32, B64],
        (CompareAndSwap, 1) => &[B16, B32, B64],
        _ => &[],
    })?;
    if matches!(ty, F16 | F16x2 | Bf16 | Bf16x2) {
        suffixes.needs("noftz")?;
    }
    Some((ty, count))
}

impl Decoder<'_, '_> {
    pub(super) fn atomic(&mut self) -> Decoded {
        let op = self.suffixes.choice(&OPERATIONS).ok_or(UNSUPPORTED)?;
        let (ty, elements) = elements(&mut self.suffixes, op).ok_or(UNSUPPORTED)?;
        let space = self.space_among(&[Space::Global, Space::Shared, Space::Block])?;
        let order = self.order().unwrap_or(Order::Relaxed);
        let scope = self.scope().unwrap_or(Scope::Gpu);
        let mut access = Access { elements, order, scope, ..Access::plain(space, ty) };
        require(access.bytes() <= MAX_ACCESS_BYTES)?;
        let has_policy = self.suffixes.flag("L2::cache_hint");
        let count = usize::from(elements);
        if self.opcode.text == "red" {
            require(!matches!(op, AtomicOp::Exchange | AtomicOp::CompareAndSwap))?;
            self.results.resize(count, None);
        } else {
            self.results(count, ty, Width::Exact)?;
        }
        access.offset = self.address(space)?;
        self.sources(count, ty, Width::Exact)?;
        if op == AtomicOp::CompareAndSwap {
            self.source(ty)?;
        }
        self.cache_policy(has_policy)?;
        Ok(Op::Atomic(access, op))
    }
}
