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
            MatrixElement::U8 | MatrixElement::S8 => 64,
            MatrixElement::Tf32 => 16,
            MatrixElement::F64 => 2,
            _ => 32,
        };
        products.div_ceil(per_pass)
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
