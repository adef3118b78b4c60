//! Routines on a matrix and vectors. An operand is an address, a leading dimension or an increment, and any stride.

use super::matrix::{Factor, Matrix, Rest};
use super::number::Number;
use super::product::{Product, solve};
use super::routine::{Argument, Routine};
use super::status::Result;

impl Routine<'_> {
    pub fn gemv(&mut self, [trans, m, n, count]: [u64; 4], [alpha, beta]: [u64; 2], operands: [[u64; 3]; 3]) -> Result {
        let [[a, lda, a_stride], [x, incx, x_stride], [y, incy, y_stride]] = operands;
        let operation = self.operation(trans, Argument("trans", 1))?;
        let size = [self.size(m, Argument("m", 2))?, self.size(n, Argument("n", 3))?];
        let matrix = operation.apply(self.matrix([a, lda], size, Argument("lda", 6))?);
        let input = self.vector([x, incx], matrix.columns, Argument("incx", 8))?;
        let output = self.vector([y, incy], matrix.rows, Argument("incy", 11))?;
        let batches = self.batches(count)?;
        // Unlike `gemm`, it does not even scale its output then.
        if matrix.is_empty() {
            return Ok(());
        }
        let operands = [(matrix, a, a_stride), (input, x, x_stride), (output, y, y_stride)];
        let [a, x, y] = operands.map(|(operand, address, stride)| self.batched(operand, address, stride));
        let product = Product::new(self.factor(alpha)?, a, x, self.factor(beta)?, y);
        self.multiply(Product { batches, ..product })
    }

    pub fn ger(&mut self, [m, n]: [u64; 2], alpha: u64, [x, y, a]: [[u64; 2]; 3]) -> Result {
        let (m, n) = (self.size(m, Argument("m", 1))?, self.size(n, Argument("n", 2))?);
        let (x, y) = (self.vector(x, m, Argument("incx", 5))?, self.vector(y, n, Argument("incy", 7))?);
        let (a, y) = (self.matrix(a, [m, n], Argument("lda", 9))?, y.conjugated(self.name.contains("gerc")));
        let alpha = self.factor(alpha)?;
        self.multiply(Product::new(alpha, x, y.transposed(), Factor::ONE, a))
    }

    pub fn symv(&mut self, uplo: u64, n: u64, [alpha, beta]: [u64; 2], [a, x, y]: [[u64; 2]; 3]) -> Result {
        let (triangle, n) = (self.triangle(uplo, 1)?, self.size(n, Argument("n", 2))?);
        let a = Matrix { part: Some((triangle, Rest::Mirror)), ..self.matrix(a, [n, n], Argument("lda", 5))? };
        let (x, y) = (self.vector(x, n, Argument("incx", 7))?, self.vector(y, n, Argument("incy", 10))?);
        let product = Product::new(self.factor(alpha)?, a, x, self.factor(beta)?, y);
        self.multiply(product)
    }

    pub fn trmv(&mut self, form: [u64; 3], n: u64, a: [u64; 2], x: [u64; 2]) -> Result {
        let [a, x] = self.triangle_and_vector(form, n, a, x)?;
        self.multiply(Product::new(Factor::ONE, a, x, Factor::ZERO, x))
    }

    pub fn trsv(&mut self, form: [u64; 3], n: u64, a: [u64; 2], x: [u64; 2]) -> Result {
        let [a, x] = self.triangle_and_vector(form, n, a, x)?;
        self.submit(move |device| solve(device, Number::ONE, a, x))
    }

    fn triangle_and_vector(&mut self, form: [u64; 3], n: u64, a: [u64; 2], x: [u64; 2]) -> Result<[Matrix; 2]> {
        let ((part, operation), n) = (self.triangular(form, 1)?, self.size(n, Argument("n", 4))?);
        let a = Matrix { part: Some(part), ..self.matrix(a, [n, n], Argument("lda", 6))? };
        Ok([operation.apply(a), self.vector(x, n, Argument("incx", 8))?])
    }
}
