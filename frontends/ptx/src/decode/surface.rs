//! `suld.b`, `sust.b` and `sured.b`, on surface objects.

use gpusim_ir::{Access, AtomicOp, CacheHint, Op, Order, OutOfRange, Space, SurfaceAddress, SurfaceOp, Type};

use super::atomic::OPERATIONS;
use super::operands::Width;
use super::texture::GEOMETRIES;
use super::{Decoded, Decoder, UNSUPPORTED, require};

const MAX_BYTES: u32 = 16;
const OUT_OF_RANGE: [(&str, OutOfRange); 3] =
    [("trap", OutOfRange::Trap), ("clamp", OutOfRange::Clamp), ("zero", OutOfRange::Zero)];
const CACHE_OPERATORS: [(&str, CacheHint); 6] = [
    ("ca", CacheHint::AllLevels),
    ("cg", CacheHint::L2Only),
    ("cv", CacheHint::L2Only),
    ("cs", CacheHint::Streaming),
    ("wb", CacheHint::Default),
    ("wt", CacheHint::Default),
];

impl Decoder<'_, '_> {
    pub(super) fn surface(&mut self) -> Decoded {
        require(self.suffixes.flag("b"))?;
        let geometry = self.suffixes.choice(&GEOMETRIES).filter(|geometry| !geometry.is_cube()).ok_or(UNSUPPORTED)?;
        let out_of_range = self.suffixes.choice(&OUT_OF_RANGE).ok_or(UNSUPPORTED)?;
        let op = self.surface_op().filter(|op| op.access().bytes() <= MAX_BYTES).ok_or(UNSUPPORTED)?;
        let access @ Access { ty, elements, .. } = op.access();
        let is_load = matches!(op, SurfaceOp::Load(_));
        if is_load {
            self.results(elements.into(), ty, Width::AtLeast)?;
        }
        require(self.handle_and_coordinates(geometry, Type::S32)?.is_none())?;
        if !is_load {
            self.sources(elements.into(), ty, Width::AtLeast)?;
        }
        Ok(Op::Surface(SurfaceAddress { geometry, out_of_range, bytes: access.bytes() as u8 }, op))
    }

    fn surface_op(&mut self) -> Option<SurfaceOp> {
        use {AtomicOp::*, Type::*};
        if self.opcode.text == "sured" {
            let op = self.suffixes.choice(&OPERATIONS)?;
            let ty = self.suffixes.ty(match op {
                Add => &[U32, S32, U64],
                Min | Max => &[U32, S32, U64, S64],
                And | Or => &[B32],
                _ => &[],
            })?;
            return Some(SurfaceOp::Reduce(Access { order: Order::Relaxed, ..Access::plain(Space::Global, ty) }, op));
        }
        let elements = self.suffixes.choice(&[("v2", 2), ("v4", 4)]).unwrap_or(1);
        let cache = self.suffixes.choice(&CACHE_OPERATORS).unwrap_or(CacheHint::Default);
        let access =
            Access { elements, cache, ..Access::plain(Space::Global, self.suffixes.ty(&[B8, B16, B32, B64])?) };
        Some(if self.opcode.text == "suld" { SurfaceOp::Load(access) } else { SurfaceOp::Store(access) })
    }
}
