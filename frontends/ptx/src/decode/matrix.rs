//! Tensor-core instructions.

use gpusim_ir::MatrixElement::{self, B1, Bf16, E4m3, E5m2, F16, F32, F64, S8, S32, Tf32, U8};
use gpusim_ir::MatrixLayout::{self, Column, Row};
use gpusim_ir::MatrixRole::{self, A, Accumulator, B};
use gpusim_ir::{MatrixMultiply, MatrixOp, MatrixRows, MatrixShape, Op, Space, Type, WmmaFragment};

use super::operands::Width;
use super::suffixes::Suffixes;
use super::{Decoded, Decoder, UNSUPPORTED, require};

const LANES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Mma,
    Wmma,
}

fn shape(suffixes: &mut Suffixes) -> Option<MatrixShape> {
    suffixes.take(|word| {
        let (m, rest) = word.strip_prefix('m')?.split_once('n')?;
        let (n, k) = rest.split_once('k')?;
        Some(MatrixShape { m: m.parse().ok()?, n: n.parse().ok()?, k: k.parse().ok()? })
    })
}

pub(super) fn element(suffixes: &mut Suffixes) -> Option<MatrixElement> {
    let floats = [("f16", F16), ("bf16", Bf16), ("tf32", Tf32), ("f32", F32), ("f64", F64)];
    suffixes.take(|word| {
        let mut elements =
            floats.iter().chain(&[("u8", U8), ("s8", S8), ("s32", S32), ("e4m3", E4m3), ("e5m2", E5m2), ("b1", B1)]);
        elements.find(|(name, _)| *name == word).map(|&(_, element)| element)
    })
}

fn layout(suffixes: &mut Suffixes) -> Option<MatrixLayout> {
    suffixes.choice(&[("row", Row), ("col", Column)])
}

/// Whether the family multiplies matrices of this shape and element.
fn has_shape(family: Family, MatrixShape { m, n, k }: MatrixShape, input: MatrixElement) -> bool {
    match (family, input) {
        (Family::Mma, F16) => matches!((m, n, k), (8, 8, 4) | (16, 8, 8 | 16)),
        (Family::Mma, Bf16) => matches!((m, n, k), (16, 8, 8 | 16)),
        (Family::Mma, Tf32) => matches!((m, n, k), (16, 8, 4 | 8)),
        (Family::Mma, F64) => matches!((m, n, k), (8, 8, 4) | (16, 8, 4 | 8 | 16)),
        (Family::Mma, U8 | S8) => matches!((m, n, k), (8, 8, 16) | (16, 8, 16 | 32)),
        (Family::Wmma, F16 | Bf16 | U8 | S8) => matches!((m, n, k), (16, 16, 16) | (8, 32, 16) | (32, 8, 16)),
        (Family::Wmma, Tf32) => (m, n, k) == (16, 16, 8),
        (Family::Wmma, F64) => (m, n, k) == (8, 8, 4),
        (Family::Mma, E4m3 | E5m2) => matches!((m, n, k), (16, 8, 16 | 32)),
        (_, F32 | S32 | E4m3 | E5m2 | B1) => false,
    }
}

fn accumulates_in(input: MatrixElement, sum: MatrixElement) -> bool {
    matches!((input, sum), (F16 | E4m3 | E5m2, F16 | F32) | (Bf16 | Tf32, F32) | (F64, F64) | (U8 | S8, S32))
}

fn rows_and_columns(role: MatrixRole, MatrixShape { m, n, k }: MatrixShape) -> (u8, u8) {
    match role {
        A => (m, k),
        B => (k, n),
        Accumulator => (m, n),
    }
}

/// The number and type of the registers in which each lane holds its share of a matrix.
fn fragment(family: Family, role: MatrixRole, shape: MatrixShape, element: MatrixElement) -> (usize, Type) {
    let (rows, columns) = rows_and_columns(role, shape);
    let per_lane = usize::from(rows) * usize::from(columns) / LANES;
    match element {
        F64 => (per_lane, Type::F64),
        // These fragments hold each element more than once.
        F16 if family == Family::Wmma && role != Accumulator => (8, Type::B32),
        // A warp does four of these at once.
        F16 if shape == (MatrixShape { m: 8, n: 8, k: 4 }) => (per_lane * 4 / 2, Type::B32),
        F32 if shape == (MatrixShape { m: 8, n: 8, k: 4 }) => (per_lane * 4, Type::F32),
        F32 => (per_lane, Type::F32),
        _ => (per_lane * element.bits() as usize / 32, Type::B32),
    }
}

fn multiply(suffixes: &mut Suffixes, family: Family) -> Option<MatrixMultiply> {
    let shape = shape(suffixes)?;
    let (a_layout, b_layout) = (layout(suffixes)?, layout(suffixes)?);
    let (d, second) = (element(suffixes)?, element(suffixes)?);
    let (a, b, c) = match element(suffixes) {
        Some(b) => (second, b, element(suffixes)?),
        None if family == Family::Wmma => (F16, F16, second),
        None => return None,
    };
    if a == F64 {
        suffixes.flag("rn");
    }
    let is_integer = matches!((a, b), (U8 | S8, U8 | S8));
    let saturates = is_integer && suffixes.flag("satfinite");
    let has_any_layout = family == Family::Wmma || (a == F16 && shape.m == 8);
    let is_valid = has_shape(family, shape, a)
        && (a == b || (a.bits() == 8 && accumulates_in(b, d) && b.bits() == 8 && family == Family::Mma))
        && (c == d || family == Family::Wmma || (shape.m == 8 && d == F32))
        && accumulates_in(a, c)
        && accumulates_in(a, d)
        && (has_any_layout || (a_layout, b_layout) == (Row, Column));
    is_valid.then_some(MatrixMultiply { shape, a, b, c, d, a_layout, b_layout, saturates })
}

fn wmma_fragment(suffixes: &mut Suffixes, roles: &[(&str, MatrixRole)], space: Space) -> Option<WmmaFragment> {
    let (role, shape, element) = (suffixes.choice(roles)?, shape(suffixes)?, element(suffixes)?);
    let is_valid = [F16, Bf16, Tf32, F64, U8, S8].into_iter().any(|input| {
        has_shape(Family::Wmma, shape, input)
            && if role == Accumulator { accumulates_in(input, element) } else { input == element }
    });
    is_valid.then_some(WmmaFragment { role, shape, element, layout: layout(suffixes)?, space, offset: 0 })
}

impl Decoder<'_, '_> {
    fn sync_aligned(&mut self) -> Decoded<()> {
        // `.aligned` is implied before PTX 6.3.
        self.suffixes.flag("aligned");
        require(self.suffixes.flag("sync"))
    }

    pub(super) fn mma(&mut self) -> Decoded {
        self.sync_aligned()?;
        Ok(Op::Matrix(MatrixOp::Multiply(self.multiply(Family::Mma)?)))
    }

    fn multiply(&mut self, family: Family) -> Decoded<MatrixMultiply> {
        let multiply = multiply(&mut self.suffixes, family).ok_or(UNSUPPORTED)?;
        let (count, ty) = fragment(family, Accumulator, multiply.shape, multiply.d);
        self.results(count, ty, Width::Exact)?;
        for (role, element) in [(A, multiply.a), (B, multiply.b), (Accumulator, multiply.c)] {
            let (count, ty) = fragment(family, role, multiply.shape, element);
            self.sources(count, ty, Width::Exact)?;
        }
        Ok(multiply)
    }

    pub(super) fn wmma(&mut self) -> Decoded {
        self.sync_aligned()?;
        if self.suffixes.flag("mma") {
            return Ok(Op::Matrix(MatrixOp::WmmaMultiply(self.multiply(Family::Wmma)?)));
        }
        let loads = self.suffixes.choice(&[("load", true), ("store", false)]).ok_or(UNSUPPORTED)?;
        let roles: &[_] = if loads { &[("a", A), ("b", B), ("c", Accumulator)] } else { &[("d", Accumulator)] };
        let space = self.space_among(&[Space::Global, Space::Shared])?;
        let mut matrix = wmma_fragment(&mut self.suffixes, roles, space).ok_or(UNSUPPORTED)?;
        let (count, ty) = fragment(Family::Wmma, matrix.role, matrix.shape, matrix.element);
        if loads {
            self.results(count, ty, Width::Exact)?;
        }
        matrix.offset = self.address(space)?;
        if !loads {
            self.sources(count, ty, Width::Exact)?;
        }
        let (rows, columns) = rows_and_columns(matrix.role, matrix.shape);
        self.source_or(Type::U32, if matrix.layout == Row { columns } else { rows }.into())?;
        // The stride is last in the text, but follows the address in the IR.
        self.operands[1..].rotate_right(1);
        Ok(Op::Matrix(if loads { MatrixOp::WmmaLoad(matrix) } else { MatrixOp::WmmaStore(matrix) }))
    }

    fn eight_by_eight(&mut self) -> Decoded<()> {
        self.sync_aligned()?;
        require(self.suffixes.flag("m8n8") && self.suffixes.flag("b16"))
    }

    /// `ldmatrix` and `stmatrix`
    pub(super) fn matrix_rows(&mut self) -> Decoded {
        self.eight_by_eight()?;
        let matrices = self.suffixes.choice(&[("x1", 1), ("x2", 2), ("x4", 4)]).ok_or(UNSUPPORTED)?;
        let transposes = self.suffixes.flag("trans");
        let space = self.space_among(&[Space::Shared])?;
        let loads = self.opcode.text == "ldmatrix";
        if loads {
            self.results(matrices.into(), Type::B32, Width::Exact)?;
        }
        let rows = MatrixRows { space, offset: self.address(space)?, matrices, transposes };
        if !loads {
            self.sources(matrices.into(), Type::B32, Width::Exact)?;
        }
        Ok(Op::Matrix(if loads { MatrixOp::Load(rows) } else { MatrixOp::Store(rows) }))
    }

    pub(super) fn transpose(&mut self) -> Decoded {
        self.eight_by_eight()?;
        require(self.suffixes.flag("trans"))?;
        self.result(Type::B32)?;
        self.source(Type::B32)?;
        Ok(Op::Matrix(MatrixOp::Transpose))
    }
}
