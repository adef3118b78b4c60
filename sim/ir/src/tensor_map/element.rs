//! The types of a tensor's elements, and what a copy does to their values.

use std::fmt;

use super::{BadTensorMap, Fill, TensorMap};
use crate::{AtomicOp, Type};

/// `CUtensorMapDataType`, with the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TensorElement {
    /// Also for signed bytes and fp8.
    U8,
    /// Unsigned, of 16 bits.
    U16,
    /// Unsigned, of 32 bits.
    U32,
    /// Signed, of 32 bits.
    S32,
    /// Unsigned, of 64 bits.
    U64,
    /// Signed, of 64 bits.
    S64,
    /// Half precision.
    F16,
    /// Single precision.
    F32,
    /// Double precision.
    F64,
    /// bfloat16.
    Bf16,
    /// f32 whose reductions flush subnormals.
    F32Ftz,
    /// f32 that a load rounds to tf32.
    Tf32,
    /// Both of the last two.
    Tf32Ftz,
}

use TensorElement::*;

impl TensorElement {
    /// In the order of the driver's numbers.
    pub const ALL: [TensorElement; 13] = [U8, U16, U32, S32, U64, S64, F16, F32, F64, Bf16, F32Ftz, Tf32, Tf32Ftz];
    /// In the order of `tensormap.replace`'s numbers, which up to bf16 are also the chip's.
    pub(super) const IN_PTX: [TensorElement; 13] =
        [U8, U16, U32, S32, U64, S64, F16, F32, F32Ftz, F64, Bf16, Tf32, Tf32Ftz];

    /// Whether a reduction flushes subnormals. Those of plain f32 do not, unlike `red.global.add.f32`.
    pub fn flushes_subnormals(self) -> bool {
        matches!(self, F32Ftz | Tf32Ftz)
    }

    /// The size of one element.
    pub fn bytes(self) -> u32 {
        self.ty().bytes()
    }

    pub(super) fn ty(self) -> Type {
        match self {
            U8 => Type::U8,
            U16 => Type::U16,
            U32 => Type::U32,
            S32 => Type::S32,
            U64 => Type::U64,
            S64 => Type::S64,
            F16 => Type::F16,
            Bf16 => Type::Bf16,
            F32 | F32Ftz | Tf32 | Tf32Ftz => Type::F32,
            F64 => Type::F64,
        }
    }

    /// The chip's four bits for the type, and above them whether a load rounds to tf32.
    pub(super) fn code(self) -> u64 {
        match self {
            Tf32 => F32.code() | 16,
            Tf32Ftz => F32Ftz.code() | 16,
            F32Ftz => 8,
            F64 => 9,
            Bf16 => 10,
            _ => self as u64,
        }
    }
}

impl fmt::Display for TensorElement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            F32Ftz => f.write_str("f32.ftz"),
            Tf32 => f.write_str("tf32"),
            Tf32Ftz => f.write_str("tf32.ftz"),
            _ => self.ty().fmt(f),
        }
    }
}

/// Every 16 bits of a NaN fill, whatever the type.
const NAN_FILL: [u8; 2] = 0x7ff7u16.to_le_bytes();

impl TensorMap {
    /// Writes what a load gives for whole elements outside the tensor.
    pub fn fill(&self, bytes: &mut [u8]) {
        match self.fill {
            Fill::Zero => bytes.fill(0),
            Fill::Nan => bytes.iter_mut().zip(NAN_FILL.iter().cycle()).for_each(|(byte, fill)| *byte = *fill),
        }
    }

    /// Does to whole elements from inside the tensor what a load does.
    pub fn convert_loaded(&self, bytes: &mut [u8]) {
        if matches!(self.element, Tf32 | Tf32Ftz) {
            for element in bytes.as_chunks_mut().0 {
                *element = round_to_tf32(u32::from_le_bytes(*element)).to_le_bytes();
            }
        }
    }

    /// The type in which `cp.reduce.async.bulk.tensor` computes.
    ///
    /// # Errors
    /// If the chip has no such reduction of the map's elements.
    pub fn reduced_type(&self, op: AtomicOp) -> Result<Type, BadTensorMap> {
        let ty = self.element.ty();
        let exists = match op {
            AtomicOp::Add => ty.is_float() || matches!(ty, Type::U32 | Type::S32 | Type::U64),
            AtomicOp::Min | AtomicOp::Max => matches!(self.element, U32 | S32 | U64 | S64 | F16 | Bf16),
            AtomicOp::Increment | AtomicOp::Decrement => ty == Type::U32,
            AtomicOp::And | AtomicOp::Or | AtomicOp::Xor => matches!(self.element, U32 | S32 | U64),
            _ => false,
        };
        if exists { Ok(ty) } else { Err(BadTensorMap::Reduction { op, element: self.element }) }
    }
}

fn round_to_tf32(bits: u32) -> u32 {
    if f32::from_bits(bits).is_nan() { 0x7fff_e000 } else { (bits + 0xfff + (bits >> 13 & 1)) & !0x1fff }
}
