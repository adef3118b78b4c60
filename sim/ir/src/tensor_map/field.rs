//! Where each field lies in a map's bytes.

use smallvec::{SmallVec, smallvec};

use super::{Fill, Interleave, Swizzle, TensorElement};

/// What `tensormap.replace` can replace. The numbers are its ordinals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    GlobalAddress,
    /// The operand is already one less than the rank.
    Rank,
    BoxDim(u8),
    GlobalDim(u8),
    /// Ordinal 0 is the stride of the second dimension.
    GlobalStride(u8),
    ElementStride(u8),
    ElementType,
    Interleave,
    Swizzle,
    Fill,
}

/// Bits `from_bit..from_bit + bits` of a 64-bit value go to bit `shift` of the 32-bit word at byte `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub offset: u32,
    pub shift: u32,
    pub bits: u32,
    pub from_bit: u32,
}

impl Edit {
    pub(super) const fn new(offset: u32, shift: u32, bits: u32) -> Edit {
        Edit { offset, shift, bits, from_bit: 0 }
    }

    const fn starting_at(self, from_bit: u32) -> Edit {
        Edit { from_bit, ..self }
    }

    fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    /// The part of the value that `words` hold, in its place.
    pub(super) fn read(self, words: &[u32; 32]) -> u64 {
        u64::from(words[self.offset as usize / 4] >> self.shift & self.mask()) << self.from_bit
    }

    pub(super) fn write(self, words: &mut [u32; 32], value: u64) {
        let word = &mut words[self.offset as usize / 4];
        *word = *word & !(self.mask() << self.shift) | ((value >> self.from_bit) as u32 & self.mask()) << self.shift;
    }
}

impl Field {
    /// The stores that replace the field, or `None` for an ordinal out of range.
    pub fn edits(self) -> Option<Vec<Edit>> {
        let parts = self.parts();
        (!parts.is_empty()).then(|| parts.into_vec())
    }

    /// Whether the edits apply to the operand less one.
    pub fn is_stored_less_one(self) -> bool {
        matches!(self, Field::BoxDim(_) | Field::GlobalDim(_) | Field::ElementStride(_))
    }

    /// The value to which the edits apply, for the four fields whose operand is a constant. `None` for any other
    /// field, and for a constant that sm_90 does not have.
    pub fn stored_constant(self, value: u64) -> Option<u64> {
        let among = |choices: usize| (value < choices as u64).then_some(value);
        match self {
            Field::ElementType => Some(TensorElement::IN_PTX.get(usize::try_from(value).ok()?)?.code()),
            Field::Interleave => among(Interleave::ALL.len()),
            Field::Swizzle => among(Swizzle::ALL.len()),
            Field::Fill => among(Fill::ALL.len()),
            _ => None,
        }
    }

    fn parts(self) -> SmallVec<[Edit; 2]> {
        match self {
            Field::GlobalAddress => smallvec![Edit::new(0, 0, 32), Edit::new(4, 0, 32).starting_at(32)],
            Field::Rank => smallvec![Edit::new(8, 4, 3)],
            Field::ElementType => smallvec![Edit::new(8, 7, 4), Edit::new(8, 16, 1).starting_at(4)],
            Field::Interleave => smallvec![Edit::new(8, 11, 2)],
            Field::Swizzle => smallvec![Edit::new(8, 13, 2)],
            Field::Fill => smallvec![Edit::new(8, 15, 1)],
            Field::GlobalStride(i @ 0..4) => {
                let i = u32::from(i);
                smallvec![Edit::new(0x0c + 4 * i, 0, 32).starting_at(4), Edit::new(0x1c, 4 * i, 4).starting_at(36)]
            }
            Field::GlobalDim(i @ 0..5) => smallvec![Edit::new(0x20 + 4 * u32::from(i), 0, 32)],
            Field::ElementStride(i @ 0..5) => smallvec![Edit::new(0x34, 3 * u32::from(i), 3)],
            Field::BoxDim(0) => smallvec![Edit::new(0x34, 24, 8)],
            Field::BoxDim(i @ 1..5) => smallvec![Edit::new(0x38, 8 * u32::from(i - 1), 8)],
            _ => smallvec![],
        }
    }

    pub(super) fn read(self, words: &[u32; 32]) -> u64 {
        self.parts().iter().map(|edit| edit.read(words)).sum::<u64>() + u64::from(self.is_stored_less_one())
    }

    pub(super) fn write(self, words: &mut [u32; 32], value: u64) {
        for edit in self.parts() {
            edit.write(words, value.wrapping_sub(self.is_stored_less_one().into()));
        }
    }
}
