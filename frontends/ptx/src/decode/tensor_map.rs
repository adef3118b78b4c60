//! Instructions that edit, publish and fetch tensor maps. As on the chip, an edit is plain loads and stores.

use gpusim_ir::tensor_map::{Edit, Field, TensorMap};
use gpusim_ir::{Access, AsyncOp, AtomicOp, Op, Opcode, Operand, Order, Product, Scope, Space, Special, Type, WarpOp};

use super::{Decoded, Decoder, UNSUPPORTED, require};
use crate::error::fail;

impl Decoder<'_, '_> {
    pub(super) fn tensor_map(&mut self) -> Decoded {
        if self.suffixes.flag("replace") { self.replace_field() } else { self.publish_tensor_map() }
    }

    fn replace_field(&mut self) -> Decoded {
        require(self.suffixes.flag("tile") && self.suffixes.flag("b1024"))?;
        let space = self.space_among(&[Space::Global, Space::Shared])?;
        let ty = self.suffixes.ty(&[Type::B32, Type::B64]).ok_or(UNSUPPORTED)?;
        let name = self.suffixes.take(Some).ok_or(UNSUPPORTED)?;
        let map = self.whole_address(space)?;
        let mut ordinal = || self.literal().map(|ordinal| ordinal.min(u8::MAX.into()) as u8);
        let (field, is_constant) = match (name, ty) {
            ("global_address", Type::B64) => (Field::GlobalAddress, false),
            ("global_stride", Type::B64) => (Field::GlobalStride(ordinal()?), false),
            ("rank", Type::B32) => (Field::Rank, false),
            ("box_dim", Type::B32) => (Field::BoxDim(ordinal()?), false),
            ("global_dim", Type::B32) => (Field::GlobalDim(ordinal()?), false),
            ("element_stride", Type::B32) => (Field::ElementStride(ordinal()?), false),
            ("elemtype", Type::B32) => (Field::ElementType, true),
            ("interleave_layout", Type::B32) => (Field::Interleave, true),
            ("swizzle_mode", Type::B32) => (Field::Swizzle, true),
            ("fill_mode", Type::B32) => (Field::Fill, true),
            _ => return Err(UNSUPPORTED),
        };
        let edits = field.edits().ok_or(UNSUPPORTED)?;
        let mut value = match is_constant {
            true => Operand::Immediate(field.stored_constant(self.literal()?).ok_or(UNSUPPORTED)?),
            false => self.taken_source(ty)?,
        };
        if field.is_stored_less_one() {
            value = self.integer(Opcode::Sub, Type::U32, vec![value, Operand::Immediate(1)]);
        }
        let whole = if ty == Type::B64 || is_constant { value } else { self.convert(value, Type::U32, Type::U64) };
        edits.into_iter().for_each(|edit| self.apply(edit, (space, map), whole));
        Ok(Op::Nop)
    }

    fn apply(&mut self, Edit { offset, shift, bits, from_bit }: Edit, (space, map): (Space, Operand), value: Operand) {
        let number = |number: u32| Operand::Immediate(number.into());
        let access = Access { offset: offset.into(), ..Access::plain(space, Type::B32) };
        let part = self.integer(Opcode::Shr, Type::U64, vec![value, number(from_bit)]);
        let mut word = self.convert(part, Type::U64, Type::U32);
        if bits < 32 {
            let old = self.guarded_load(access, map);
            word = self.integer(Opcode::Bfi, Type::B32, vec![word, old, number(shift), number(bits)]);
        }
        self.operands = vec![map, word];
        self.emit(Op::Store(access));
    }

    fn guarded_load(&mut self, access: Access, address: Operand) -> Operand {
        let word = self.compute(Op::Move(Type::B32), Type::B32, vec![Operand::Immediate(0)]);
        (self.results, self.operands) = (vec![Some(word)], vec![address]);
        self.emit(Op::Load(access));
        Operand::Register(word)
    }

    /// `tensormap.cp_fenceproxy`: each lane copies a word.
    fn publish_tensor_map(&mut self) -> Decoded {
        let words = ["cp_fenceproxy", "global", "shared::cta", "tensormap::generic", "release", "sync", "aligned"];
        require(words.into_iter().all(|word| self.suffixes.flag(word)))?;
        let scope = self.scope().ok_or(UNSUPPORTED)?;
        let (to, from) = (self.whole_address(Space::Global)?, self.whole_address(Space::Shared)?);
        self.map_size()?;
        let (lane, four) = (Operand::Special(Special::Lane), Operand::Immediate(4));
        let to = self.integer(Opcode::Mad(Product::Wide), Type::U32, vec![lane, four, to]);
        let from = self.integer(Opcode::Mad(Product::Low), Type::U32, vec![lane, four, from]);
        self.operands = vec![Operand::Immediate(u32::MAX.into())];
        self.emit(Op::Warp(WarpOp::Sync));
        let word = self.guarded_load(Access::plain(Space::Shared, Type::B32), from);
        (self.results, self.operands) = (vec![None], vec![to, word]);
        let access = Access { order: Order::Relaxed, scope, ..Access::plain(Space::Global, Type::B32) };
        Ok(Op::Atomic(access, AtomicOp::Exchange))
    }

    fn map_size(&mut self) -> Decoded<()> {
        if self.literal()? != TensorMap::BYTES as u64 {
            fail!(self.opcode.at, "the size that `{}` takes must be {}", self.name(), TensorMap::BYTES);
        }
        Ok(())
    }

    /// What follows `fence.proxy.tensormap::generic`.
    pub(super) fn tensor_map_fence(&mut self) -> Decoded {
        let scope: Scope = self.scope().ok_or(UNSUPPORTED)?;
        if self.suffixes.flag("release") {
            return Ok(Op::Fence(scope));
        }
        require(self.suffixes.flag("acquire"))?;
        self.operands = vec![self.whole_address(Space::Generic)?];
        self.map_size().map(|()| Op::Async(AsyncOp::DropMap))
    }

    pub(super) fn prefetch_tensor_map(&mut self) -> Decoded {
        let space = self.space_among(&[Space::Const, Space::Param])?;
        let mut map = self.whole_address(space)?;
        if space != Space::Generic {
            map = self.converted(Op::ToGeneric(space, Type::U64), map);
        }
        self.operands = vec![map];
        Ok(Op::Async(AsyncOp::FetchMap))
    }
}
