//! Tensor-core instructions.

use super::Space;

/// `[…]` lists results and `(…)` operands. Fragments are spelled out register by register, as in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixOp {
    /// `mma.sync`: `[d…] (a…, b…, c…)`
    Multiply(MatrixMultiply),
    /// `ldmatrix`: `[one per matrix] (address)`
    Load(MatrixRows),
    /// `stmatrix`: `(address, one per matrix)`
    Store(MatrixRows),
    /// `movmatrix`: `[d] (a)`
    Transpose,
    /// `wmma.mma`: `[d…] (a…, b…, c…)`
    WmmaMultiply(MatrixMultiply),
    /// `wmma.load`: `[fragment…] (address, stride in elements)`. The front end fills in a stride that is left out.
    WmmaLoad(WmmaFragment),
    /// `wmma.store`: `(address, stride in elements, fragment…)`
    WmmaStore(WmmaFragment),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixShape {
    pub m: u8,
    pub n: u8,
    pub k: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixElement {
    F16,
    Bf16,
    Tf32,
    F32,
    F64,
    U8,
    S8,
    S32,
    E4m3,
    E5m2,
    /// Single bits, whose product is `and`.
    B1,
}

impl MatrixElement {
    /// The width of one element in a register or in memory.
    #[inline]
    pub const fn bits(self) -> u32 {
        use MatrixElement::*;
        match self {
            B1 => 1,
            U8 | S8 | E4m3 | E5m2 => 8,
            F16 | Bf16 => 16,
            Tf32 | F32 | S32 => 32,
            F64 => 64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixLayout {
    Row,
    Column,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixMultiply {
    pub shape: MatrixShape,
    pub a: MatrixElement,
    pub b: MatrixElement,
    pub c: MatrixElement,
    pub d: MatrixElement,
    pub a_layout: MatrixLayout,
    pub b_layout: MatrixLayout,
    /// `.satfinite`
    pub saturates: bool,
}

impl MatrixMultiply {
    /// A pass is one multiply-add of 16-bit values in each of 32 lanes.
    pub fn passes(self) -> u32 {
        let products = u32::from(self.shape.m) * u32::from(self.shape.n) * u32::from(self.shape.k);
        let per_pass = match self.a {
            MatrixElement::U8 | MatrixElement::S8 | MatrixElement::E4m3 | MatrixElement::E5m2 => 64,
            MatrixElement::Tf32 => 16,
            MatrixElement::F64 => 2,
            _ => 32,
        };
        products.div_ceil(per_pass)
    }
}

/// `wgmma.mma_async`: four warps multiply 64 × k of A by k × n of B.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WarpgroupMultiply {
    pub n: u16,
    pub a: MatrixElement,
    pub b: MatrixElement,
    pub d: MatrixElement,
    pub a_in_registers: bool,
    /// Of A and of B: whether the scale is −1.
    pub negates: [bool; 2],
    /// Of A and of B: whether M or N, and not K, runs along the rows in shared memory.
    pub transposes: [bool; 2],
    /// `.satfinite`
    pub saturates: bool,
}

impl WarpgroupMultiply {
    /// As many elements as fill 32 bytes.
    pub fn k(self) -> u32 {
        256 / self.a.bits()
    }

    /// The registers of each thread that hold D.
    pub fn accumulator_words(self) -> usize {
        usize::from(self.n) * self.d.bits() as usize / 64
    }

    /// Whether PTX has this dense shape with these types and modifiers.
    pub fn is_valid(self) -> bool {
        use MatrixElement::*;
        let has_types = matches!(
            (self.a, self.b, self.d),
            (F16, F16, F16 | F32)
                | (Bf16, Bf16, F32)
                | (Tf32, Tf32, F32)
                | (E4m3 | E5m2, E4m3 | E5m2, F16 | F32)
                | (U8 | S8, U8 | S8, S32)
                | (B1, B1, S32)
        );
        let step = if self.d == S32 && self.n > 32 { 16 } else { 8 };
        has_types
            && (8..=256).contains(&self.n)
            && self.n.is_multiple_of(step)
            && (self.d != S32 || self.negates == [false; 2])
            && (self.a.bits() == 16 || self.transposes == [false; 2])
            && !(self.a_in_registers && self.transposes[0])
            && (matches!(self.a, U8 | S8) || !self.saturates)
    }
}

/// 8×8 matrices of 16-bit elements, whose row addresses come from 8 lanes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixRows {
    /// `Shared` or `Generic`.
    pub space: Space,
    pub offset: i64,
    pub matrices: u8,
    pub transposes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WmmaFragment {
    pub role: MatrixRole,
    pub shape: MatrixShape,
    pub element: MatrixElement,
    pub layout: MatrixLayout,
    pub space: Space,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixRole {
    A,
    B,
    Accumulator,
}
