//! Routines on matrices. An operand is an address, a leading dimension, and perhaps a stride.

use super::element::scale_type;
use super::matrix::{Factor, Matrix, Rest};
use super::number::Number;
use super::product::{Product, solve};
use super::routine::{Argument, Operation, Routine};
use super::status::Result;

/// The arguments that all forms of `gemm` have.
pub struct Gemm {
    pub trans: [u64; 2],
    /// `m`, `n`, `k` and the batch's count.
    pub sizes: [u64; 4],
    pub factors: [u64; 2],
    pub operands: [[u64; 3]; 3],
}

impl Routine<'_> {
    pub fn gemm(&mut self, gemm: Gemm) -> Result {
        self.general_product(gemm).and_then(|product| self.multiply(product))
    }

    /// With the types of A, B and C, and the one to compute in.
    pub fn gemm_ex(&mut self, gemm: Gemm, [a, b, c, compute]: [u64; 4]) -> Result {
        let (types, compute) = ([self.data_type(a)?, self.data_type(b)?, self.data_type(c)?], compute as u32);
        let lacks = || self.process.lacks(format_args!("the types {types:?} and compute type {compute}"));
        (self.element, self.scalar) = (types[0], scale_type(compute, types).ok_or_else(lacks)?);
        let product = self.general_product(gemm)?;
        let c = Matrix { element: types[2], ..product.c };
        self.multiply(Product { c, d: c, ..product })
    }

    fn general_product(&mut self, Gemm { trans, sizes: [m, n, k, count], factors, operands }: Gemm) -> Result<Product> {
        let on_a = self.operation(trans[0], Argument("transa", 1))?;
        let on_b = self.operation(trans[1], Argument("transb", 2))?;
        let (m, n) = (self.size(m, Argument("m", 3))?, self.size(n, Argument("n", 4))?);
        let k = self.size(k, Argument("k", 5))?;
        let mut operand = |[address, leading, stride]: [u64; 3], operation: Operation, size, argument| {
            let matrix = self.matrix([address, leading], operation.stored(size), argument);
            matrix.map(|matrix| self.batched(operation.apply(matrix), address, stride))
        };
        let a = operand(operands[0], on_a, [m, k], Argument("lda", 8))?;
        let b = operand(operands[1], on_b, [k, n], Argument("ldb", 10))?;
        let c = operand(operands[2], Operation::None, [m, n], Argument("ldc", 13))?;
        let product = Product::new(self.factor(factors[0])?, a, b, self.factor(factors[1])?, c);
        Ok(Product { batches: self.batches(count)?, ..product })
    }

    pub fn syrk(&mut self, [uplo, trans, n, k]: [u64; 4], [alpha, beta]: [u64; 2], [a, c]: [[u64; 2]; 2]) -> Result {
        let (triangle, operation) = (self.triangle(uplo, 1)?, self.operation(trans, Argument("trans", 2))?);
        let (n, k) = (self.size(n, Argument("n", 3))?, self.size(k, Argument("k", 4))?);
        let a = operation.apply(self.matrix(a, operation.stored([n, k]), Argument("lda", 7))?).conjugated(false);
        let c = Matrix { part: Some((triangle, Rest::Zeros)), ..self.matrix(c, [n, n], Argument("ldc", 10))? };
        let product = Product::new(self.factor(alpha)?, a, a.transposed(), self.factor(beta)?, c);
        self.multiply(product)
    }

    pub fn symm(&mut self, [side, uplo, m, n]: [u64; 4], [alpha, beta]: [u64; 2], [a, b, c]: [[u64; 2]; 3]) -> Result {
        let (is_left, triangle) = (self.is_left(side)?, self.triangle(uplo, 2)?);
        let size = [self.size(m, Argument("m", 3))?, self.size(n, Argument("n", 4))?];
        let a = self.matrix(a, [size[usize::from(!is_left)]; 2], Argument("lda", 7))?;
        let (b, c) = (self.matrix(b, size, Argument("ldb", 9))?, self.matrix(c, size, Argument("ldc", 12))?);
        let [a, b, c] = [Matrix { part: Some((triangle, Rest::Mirror)), ..a }, b, c].map(|it| from_left(it, is_left));
        let product = Product::new(self.factor(alpha)?, a, b, self.factor(beta)?, c);
        self.multiply(product)
    }

    pub fn trmm(&mut self, form: [u64; 4], size: [u64; 2], alpha: u64, [a, b, c]: [[u64; 2]; 3]) -> Result {
        let (is_left, [a, b]) = self.triangle_and_matrix(form, size, [a, b])?;
        let c = self.matrix(c, [b.rows, b.columns], Argument("ldc", 13))?;
        let ([a, b, c], alpha) = ([a, b, c].map(|it| from_left(it, is_left)), self.factor(alpha)?);
        self.multiply(Product::new(alpha, a, b, Factor::ZERO, c))
    }

    pub fn trsm(&mut self, form: [u64; 4], [m, n, count]: [u64; 3], alpha: u64, operands: [[u64; 2]; 2]) -> Result {
        let (is_left, operands) = self.triangle_and_matrix(form, [m, n], operands)?;
        let [a, b] = operands.map(|it| from_left(self.batched(it, it.address, 0), is_left));
        let (alpha, batches) = (self.factor(alpha)?, self.batches(count)?);
        self.submit(move |device| {
            let alpha = alpha.value(device)?;
            (0..batches).try_for_each(|index| solve(device, alpha, a.member(device, index)?, b.member(device, index)?))
        })
    }

    pub fn geam(&mut self, [transa, transb, m, n]: [u64; 4], factors: [u64; 2], [a, b, c]: [[u64; 2]; 3]) -> Result {
        let on_a = self.operation(transa, Argument("transa", 1))?;
        let on_b = self.operation(transb, Argument("transb", 2))?;
        let size = [self.size(m, Argument("m", 3))?, self.size(n, Argument("n", 4))?];
        let a = on_a.apply(self.matrix(a, on_a.stored(size), Argument("lda", 7))?);
        let b = on_b.apply(self.matrix(b, on_b.stored(size), Argument("ldb", 10))?);
        let c = self.matrix(c, size, Argument("ldc", 12))?;
        let terms = [(self.factor(factors[0])?, a), (self.factor(factors[1])?, b)];
        self.submit(move |device| {
            let mut read = Vec::new();
            for (factor, matrix) in terms {
                let factor = factor.value(device)?;
                if factor != Number::ZERO {
                    read.push((factor, matrix.view(device)?));
                }
            }
            let sum = |row, column| read.iter().map(|(factor, view)| *factor * view.at(row, column)).sum();
            c.update(device, sum)?.store(device)
        })
    }

    pub fn dgmm(&mut self, [side, m, n]: [u64; 3], [a, [x, incx], c]: [[u64; 2]; 3]) -> Result {
        let is_left = self.is_left(side)?;
        let size = [self.size(m, Argument("m", 2))?, self.size(n, Argument("n", 3))?];
        let (a, c) = (self.matrix(a, size, Argument("lda", 5))?, self.matrix(c, size, Argument("ldc", 9))?);
        let x = Matrix::vector(x, self.element, size[usize::from(!is_left)], self.integer(incx));
        self.submit(move |device| {
            let (a, x) = (a.view(device)?, x.view(device)?);
            let scaled = |row, column| a.at(row, column) * x.at(if is_left { row } else { column }, 0);
            c.update(device, scaled)?.store(device)
        })
    }

    fn is_left(&mut self, side: u64) -> Result<bool> {
        self.choice(side, [true, false], Argument("side", 1))
    }

    fn triangle_and_matrix(
        &mut self,
        [side, uplo, trans, diag]: [u64; 4],
        [m, n]: [u64; 2],
        [a, b]: [[u64; 2]; 2],
    ) -> Result<(bool, [Matrix; 2])> {
        let (is_left, (part, operation)) = (self.is_left(side)?, self.triangular([uplo, trans, diag], 2)?);
        let size = [self.size(m, Argument("m", 5))?, self.size(n, Argument("n", 6))?];
        let a = self.matrix(a, [size[usize::from(!is_left)]; 2], Argument("lda", 9))?;
        Ok((is_left, [operation.apply(Matrix { part: Some(part), ..a }), self.matrix(b, size, Argument("ldb", 11))?]))
    }
}

/// With every matrix transposed, one that multiplies from the right does so from the left.
fn from_left(matrix: Matrix, is_left: bool) -> Matrix {
    if is_left { matrix } else { matrix.transposed() }
}
