//! The lanes of a warp, and loops over all of them that vectorise.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, Not, Sub, SubAssign};

pub use gpusim_ir::semantics::Row;

pub const WARP_SIZE: usize = 32;

/// A set of lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lanes(pub u32);

impl Lanes {
    pub const NONE: Lanes = Lanes(0);
    pub const ALL: Lanes = Lanes(u32::MAX);

    pub const fn only(lane: usize) -> Self {
        Lanes(1 << lane)
    }

    #[inline(always)]
    pub fn matching(test: impl Fn(usize) -> bool) -> Self {
        let mut mask = 0;
        for lane in 0..WARP_SIZE {
            mask |= u32::from(test(lane)) << lane;
        }
        Lanes(mask)
    }

    #[inline(always)]
    pub const fn has(self, lane: usize) -> bool {
        self.0 & 1 << lane != 0
    }

    #[inline(always)]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub const fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// Lane 0 if there is none.
    #[inline(always)]
    pub const fn first(self) -> usize {
        self.0.trailing_zeros() as usize % WARP_SIZE
    }

    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let lane = (!self.is_empty()).then(|| self.first());
            self.0 &= self.0.wrapping_sub(1);
            lane
        })
    }

    /// Takes values, where an `if` between two rows would be compiled to a gather from both.
    #[inline(always)]
    pub fn pick<T>(self, lane: usize, inside: T, outside: T) -> T {
        if self.has(lane) { inside } else { outside }
    }

    /// Copies these lanes of a row, which are usually all.
    #[inline(always)]
    pub fn copy(self, to: &mut Row, from: &Row) {
        if self == Lanes::ALL { *to = *from } else { self.blend(to, from) }
    }

    /// Copies these lanes with no branch.
    #[inline(always)]
    pub fn blend<T: Copy + Default + BitXor<Output = T> + BitAnd<Output = T> + Not<Output = T>>(
        self,
        to: &mut [T; WARP_SIZE],
        from: &[T; WARP_SIZE],
    ) {
        for (lane, to) in to.iter_mut().enumerate() {
            *to = *to ^ (*to ^ from[lane]) & self.pick(lane, !T::default(), T::default());
        }
    }
}

/// Like `array::from_fn`, but certain to be inlined into its caller's instruction set.
#[inline(always)]
pub fn each_lane<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; WARP_SIZE] {
    let mut values = [T::default(); WARP_SIZE];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

macro_rules! set_operator {
    ($operator:ident $method:ident $assign:ident $assign_method:ident |$a:ident, $b:ident| $bits:expr) => {
        impl $operator for Lanes {
            type Output = Lanes;

            #[inline(always)]
            fn $method(self, other: Lanes) -> Lanes {
                let ($a, $b) = (self.0, other.0);
                Lanes($bits)
            }
        }

        impl $assign for Lanes {
            #[inline(always)]
            fn $assign_method(&mut self, other: Lanes) {
                *self = self.$method(other);
            }
        }
    };
}

set_operator!(BitAnd bitand BitAndAssign bitand_assign |a, b| a & b);
set_operator!(BitOr bitor BitOrAssign bitor_assign |a, b| a | b);
set_operator!(Sub sub SubAssign sub_assign |a, b| a & !b);
