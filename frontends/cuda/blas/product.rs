//! `alpha A B + beta C`, to which most routines of levels 2 and 3 come down, and solving triangular systems.

use gpusim::{Device, Error};
use rayon::prelude::*;

use super::element::Element;
use super::matrix::{ELEMENTS_OF_A_TASK, Factor, Matrix, Triangle, View};
use super::number::Number;

/// It is fixed so that results do not depend on the number of threads.
const COLUMNS_OF_A_TASK: usize = 256;

/// The sizes agree, and `d` takes the result.
#[derive(Clone, Copy)]
pub struct Product {
    pub alpha: Factor,
    pub a: Matrix,
    pub b: Matrix,
    pub beta: Factor,
    pub c: Matrix,
    pub d: Matrix,
    pub batches: u64,
}

/// The two terms of one member of a batch.
pub struct Terms<'a> {
    alpha: Vec<Number>,
    beta: Vec<Number>,
    sums: Option<Sums>,
    c: Option<View<'a>>,
    rows: usize,
}

/// The real and the imaginary parts of `A B`, column by column.
enum Sums {
    Single([Vec<f32>; 2]),
    Double([Vec<f64>; 2]),
}

impl Product {
    /// One product, whose result replaces `c`.
    pub fn new(alpha: Factor, a: Matrix, b: Matrix, beta: Factor, c: Matrix) -> Self {
        Product { alpha, a, b, beta, c, d: c, batches: 1 }
    }

    pub fn run(&self, device: &mut Device) -> Result<(), Error> {
        (0..if self.d.is_empty() { 0 } else { self.batches }).try_for_each(|index| {
            let terms = self.terms(device, index)?;
            let sum = |row, column| terms.product(row, column) + terms.addend(row, column);
            self.d.member(device, index)?.update(device, sum)?.store(device)
        })
    }

    /// The matrices of a term whose factor is zero are not read.
    pub fn terms<'a>(&self, device: &'a Device, index: u64) -> Result<Terms<'a>, Error> {
        let view = |matrix: Matrix| matrix.member(device, index)?.view(device);
        view(self.d)?;
        let (alpha, beta) = (self.alpha.values(device, index)?, self.beta.values(device, index)?);
        let counts = |factor: &[Number]| factor.iter().any(|value| *value != Number::ZERO);
        let sums = match self.a.element {
            _ if !counts(&alpha) || self.a.is_empty() => None,
            // Sums of bytes are exact in a double.
            Element::F64 | Element::C64 | Element::I8 => Some(Sums::Double(multiply(view(self.a)?, view(self.b)?))),
            _ => Some(Sums::Single(multiply(view(self.a)?, view(self.b)?))),
        };
        let c = counts(&beta).then(|| view(self.c)).transpose()?;
        Ok(Terms { alpha, beta, sums, c, rows: self.d.rows })
    }
}

impl Terms<'_> {
    /// Of `alpha A B`.
    #[inline]
    pub fn product(&self, row: usize, column: usize) -> Number {
        fn at<T: Real>([re, im]: &[Vec<T>; 2], index: usize) -> Number {
            Number { re: re[index].into(), im: im.get(index).map_or(0.0, |&im| im.into()) }
        }
        let alpha = *self.alpha.get(row).unwrap_or(&self.alpha[0]);
        match &self.sums {
            Some(Sums::Single(parts)) => alpha * at(parts, row + column * self.rows),
            Some(Sums::Double(parts)) => alpha * at(parts, row + column * self.rows),
            None => Number::ZERO,
        }
    }

    /// Of `beta C`.
    #[inline]
    pub fn addend(&self, row: usize, column: usize) -> Number {
        let beta = *self.beta.get(row).unwrap_or(&self.beta[0]);
        self.c.as_ref().filter(|_| beta != Number::ZERO).map_or(Number::ZERO, |c| beta * c.at(row, column))
    }
}

type Gemm<T> =
    unsafe fn(usize, usize, usize, T, *const T, isize, isize, *const T, isize, isize, T, *mut T, isize, isize);

/// A type in which products are summed.
trait Real: Copy + Into<f64> + Send + Sync {
    const GEMM: Gemm<Self>;
    fn nearest(value: f64) -> Self;
}

impl Real for f32 {
    const GEMM: Gemm<Self> = matrixmultiply::sgemm;

    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const GEMM: Gemm<Self> = matrixmultiply::dgemm;

    fn nearest(value: f64) -> Self {
        value
    }
}

/// The real or the imaginary parts of a matrix, with no gaps, in the order in which the matrix is stored.
struct Packed<T> {
    values: Vec<T>,
    size: [usize; 2],
    steps: [usize; 2],
}

impl<T: Real> Packed<T> {
    fn new(view: View, part: impl Fn(Number) -> f64 + Sync) -> Self {
        let Matrix { rows, columns, steps, .. } = view.matrix;
        let is_by_rows = steps[0].unsigned_abs() > steps[1].unsigned_abs();
        let at = |index| match is_by_rows {
            true => view.at(index / columns, index % columns),
            false => view.at(index % rows, index / rows),
        };
        let indices = (0..rows * columns).into_par_iter().with_min_len(ELEMENTS_OF_A_TASK);
        let values = indices.map(|index| T::nearest(part(at(index)))).collect();
        Packed { values, size: [rows, columns], steps: if is_by_rows { [columns, 1] } else { [1, rows] } }
    }

    /// Adds its product with another, times a sign, to sums that are stored column by column.
    #[expect(unsafe_code, reason = "matrixmultiply takes pointers")]
    fn add_product(&self, other: &Self, sign: f64, sums: &mut [T]) {
        let ([m, k], [depth, n]) = (self.size, other.size);
        assert!(k == depth && sums.len() == m * n);
        let [[a_row, a_column], [b_row, b_column]] = [self, other].map(|it| it.steps.map(|step| step as isize));
        let (sign, one) = (T::nearest(sign), T::nearest(1.0));
        sums.par_chunks_mut(m * COLUMNS_OF_A_TASK).enumerate().for_each(|(task, sums)| {
            let (a, b) = (self.values.as_ptr(), other.values[task * COLUMNS_OF_A_TASK * other.steps[1]..].as_ptr());
            let (n, c) = (sums.len() / m, sums.as_mut_ptr());
            // SAFETY: a packed matrix has an element for each row and column at its steps, and the sizes agree. `b`
            // starts at this task's first column, of which `sums` holds `n` whole ones that no other task has.
            unsafe { T::GEMM(m, k, n, sign, a, a_row, a_column, b, b_row, b_column, one, c, 1, m as isize) }
        });
    }
}

/// Neither matrix is empty. A real product has no imaginary parts.
fn multiply<T: Real>(a: View, b: View) -> [Vec<T>; 2] {
    let zeros = || vec![T::nearest(0.0); a.matrix.rows * b.matrix.columns];
    let ([a_re, b_re], mut re) = ([a, b].map(|view| Packed::new(view, |value| value.re)), zeros());
    a_re.add_product(&b_re, 1.0, &mut re);
    if !a.matrix.element.is_complex() {
        return [re, Vec::new()];
    }
    let ([a_im, b_im], mut im) = ([a, b].map(|view| Packed::new(view, |value| value.im)), zeros());
    a_im.add_product(&b_im, -1.0, &mut re);
    a_re.add_product(&b_im, 1.0, &mut im);
    a_im.add_product(&b_re, 1.0, &mut im);
    [re, im]
}

/// Replaces `b` with the `X` for which `A X = alpha B`, where `a` is triangular.
pub fn solve(device: &mut Device, alpha: Number, a: Matrix, b: Matrix) -> Result<(), Error> {
    if alpha == Number::ZERO || b.is_empty() {
        return b.update(device, |_, _| Number::ZERO)?.store(device);
    }
    let (triangle, given, n) = (a.view(device)?, b.view(device)?, b.rows);
    // Taken from its end, an upper triangle is a lower one.
    let place = |index: usize| if matches!(a.part, Some((Triangle::Upper, _))) { n - 1 - index } else { index };
    let row = |row: usize| Vec::from_iter((0..=row).map(|column| triangle.at(place(row), place(column))));
    let rows = Vec::from_iter((0..n).map(row));
    let substitute = |column| {
        let mut known: Vec<Number> = Vec::with_capacity(n);
        for (index, row) in rows.iter().enumerate() {
            let sum = row.iter().zip(&known).map(|(&a, &x)| a * x).sum();
            known.push((alpha * given.at(place(index), column) - sum) / row[index]);
        }
        known
    };
    let solutions: Vec<_> = (0..b.columns).into_par_iter().map(substitute).collect();
    b.update(device, |row, column| solutions[column][place(row)])?.store(device)
}
