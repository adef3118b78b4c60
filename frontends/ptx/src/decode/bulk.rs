//! Bulk and tensor copies.

use gpusim_ir::{AsyncOp, AtomicOp, BulkCopy, BulkRoute, Op, Opcode, Operand, Product, Space, Type};

use super::atomic::OPERATIONS;
use super::operands::Width;
use super::{Decoded, Decoder, UNSUPPORTED, require};

const ZERO: Operand = Operand::Immediate(0);

/// Whether a plain bulk reduction has this operation on this type.
fn reduces(route: BulkRoute, op: AtomicOp, ty: Type) -> bool {
    use {AtomicOp::*, Type::*};
    let anywhere = matches!(
        (op, ty),
        (Add, U32 | S32 | U64) | (Min | Max, U32 | S32) | (Increment | Decrement, U32) | (And | Or | Xor, B32)
    );
    let in_global =
        matches!((op, ty), (Add, F16 | Bf16 | F32 | F64) | (Min | Max, U64 | S64 | F16 | Bf16) | (And | Or | Xor, B64));
    anywhere || in_global && route == BulkRoute::SharedToGlobal
}

impl Decoder<'_, '_> {
    /// What follows `cp.async.bulk` or `cp.reduce.async.bulk`.
    pub(super) fn bulk(&mut self) -> Decoded {
        if self.suffixes.flag("commit_group") {
            return Ok(Op::Async(AsyncOp::BulkCommit));
        } else if self.suffixes.flag("wait_group") {
            self.suffixes.flag("read");
            return Ok(Op::Async(AsyncOp::BulkWait(self.literal()?.try_into().map_err(|_| UNSUPPORTED)?)));
        }
        let copy = self.bulk_form()?;
        let has_policy = self.suffixes.flag("L2::cache_hint");
        let (mut coordinates, mut shared) = (Vec::new(), ZERO);
        if matches!(copy.route, BulkRoute::GlobalToShared | BulkRoute::SharedToCluster) {
            shared = self.whole_address(Space::Shared)?;
        }
        let first = match copy.route {
            BulkRoute::SharedToCluster => self.whole_address(Space::Shared)?,
            _ if copy.rank == 0 => self.whole_address(Space::Global)?,
            _ => self.tensor_address(copy.rank, &mut coordinates)?,
        };
        if copy.route == BulkRoute::SharedToGlobal {
            shared = self.whole_address(Space::Shared)?;
        }
        let mut size = if copy.rank == 0 { self.taken_source(Type::U32)? } else { ZERO };
        let signals = matches!(copy.route, BulkRoute::GlobalToShared | BulkRoute::SharedToCluster);
        let mbarrier = if signals { self.whole_address(Space::Shared)? } else { ZERO };
        if copy.is_im2col && copy.route != BulkRoute::SharedToGlobal {
            size = self.packed_offsets(copy.rank - 2)?;
        }
        let blocks = if copy.multicasts { self.taken_source(Type::B16)? } else { ZERO };
        let blocks = self.convert(blocks, Type::U16, Type::U32);
        self.cache_policy(has_policy)?;
        self.operands = [vec![first, shared, mbarrier, size, blocks], coordinates].concat();
        Ok(Op::Async(AsyncOp::Bulk(copy)))
    }

    fn bulk_form(&mut self) -> Decoded<BulkCopy> {
        let route = match (self.suffixes.flag("prefetch"), self.space(), self.space()) {
            (true, Space::Global, Space::Generic) if self.suffixes.flag("L2") => BulkRoute::GlobalToL2,
            (false, Space::Shared, Space::Global) => BulkRoute::GlobalToShared,
            (false, Space::Shared, Space::Shared) => BulkRoute::SharedToCluster,
            (false, Space::Global, Space::Shared) => BulkRoute::SharedToGlobal,
            _ => return Err(UNSUPPORTED),
        };
        let (mut copy, is_store) = (BulkCopy::new(route), route == BulkRoute::SharedToGlobal);
        let completion = if is_store { "bulk_group" } else { "mbarrier::complete_tx::bytes" };
        require(route == BulkRoute::GlobalToL2 || self.suffixes.flag(completion))?;
        copy.multicasts = route == BulkRoute::GlobalToShared && self.suffixes.flag("multicast::cluster");
        if self.suffixes.flag("tensor") {
            copy.rank =
                self.suffixes.choice(&[("1d", 1), ("2d", 2), ("3d", 3), ("4d", 4), ("5d", 5)]).ok_or(UNSUPPORTED)?;
            copy.is_im2col =
                !self.suffixes.flag("tile") && self.suffixes.flag(if is_store { "im2col_no_offs" } else { "im2col" });
            require(route != BulkRoute::SharedToCluster && (!copy.is_im2col || copy.rank >= 3))?;
        }
        if self.suffixes.flag("reduce") {
            let op = self.suffixes.choice(&OPERATIONS[..8]).ok_or(UNSUPPORTED)?;
            let ty = if copy.rank == 0 { Some(self.suffixes.any_type().ok_or(UNSUPPORTED)?) } else { None };
            let keeps_subnormals = op == AtomicOp::Add && matches!(ty, Some(Type::F16 | Type::Bf16));
            require(is_store || route == BulkRoute::SharedToCluster)?;
            require(ty.is_none_or(|ty| reduces(route, op, ty)) && self.suffixes.flag("noftz") == keeps_subnormals)?;
            copy.reduction = Some((op, ty));
        }
        Ok(copy)
    }

    /// `[map, {coordinates}]`
    fn tensor_address(&mut self, rank: u8, coordinates: &mut Vec<Operand>) -> Decoded<Operand> {
        self.start_operand()?;
        self.parser.tokens.expect("[")?;
        let base = self.term()?;
        let offset = self.parser.tokens.offset()?;
        self.push_address(base, Space::Generic)?;
        let map = self.with_offset(Space::Generic, offset);
        self.sources(rank.into(), Type::S32, Width::Exact)?;
        *coordinates = std::mem::take(&mut self.operands);
        self.parser.tokens.expect("]")?;
        Ok(map)
    }

    /// An im2col load's offsets, which share 16 bits evenly.
    fn packed_offsets(&mut self, count: u8) -> Decoded<Operand> {
        self.sources(count.into(), Type::U16, Width::Exact)?;
        let step = Operand::Immediate(1 << (16 / count));
        let offsets = std::mem::take(&mut self.operands);
        Ok(offsets.into_iter().rev().fold(ZERO, |higher, offset| {
            let offset = self.convert(offset, Type::U16, Type::U32);
            self.integer(Opcode::Mad(Product::Low), Type::U32, vec![higher, step, offset])
        }))
    }
}
