//! Routines on vectors. Each vector is an address and an increment, and a length below one means no elements.

use std::cmp::Ordering;

use gpusim::{Device, Error};

use super::element::Element::{self, BF16, C32, C64, F16, F32, F64, I32, I64};
use super::matrix::{Matrix, Update, View};
use super::number::Number;
use super::routine::Routine;
use super::status::Result;

impl Routine<'_> {
    /// Takes the types that an `Ex` routine is given: its vectors', its scalar's, and the one to compute in.
    pub fn typed(&mut self, [x, y, scalar, execution]: [u64; 4]) -> Result<&mut Self> {
        let types = [self.data_type(x)?, self.data_type(y)?, self.data_type(scalar)?, self.data_type(execution)?];
        let [x, y, scalar, execution] = types;
        let wide = if matches!(x, F16 | BF16) { F32 } else { x };
        let fits = |given: Element, own: Element| given == own || (self.name.contains("Nrm2") && given == own.real());
        let own_scalar = if self.name.contains("Axpy") || self.name.contains("Scal") { wide } else { x };
        if !(x == y && matches!(wide, F32 | F64 | C32 | C64) && fits(scalar, own_scalar) && fits(execution, wide)) {
            return Err(self.process.lacks(format_args!("the types {types:?}")));
        }
        (self.element, self.scalar) = (x, scalar);
        Ok(self)
    }

    /// For a routine on complex vectors whose scalars are real.
    pub fn with_real_scalars(&mut self) -> &mut Self {
        self.scalar = self.scalar.real();
        self
    }

    fn input(&self, n: u64, [address, increment]: [u64; 2]) -> Matrix {
        Matrix::vector(address, self.element, self.integer(n).max(0) as usize, self.integer(increment))
    }

    fn output(&self, n: u64, vector: [u64; 2]) -> Result<Matrix> {
        let vector = self.input(n, vector);
        let overlaps = vector.rows > 1 && vector.steps[0] == 0;
        if overlaps { Err(self.process.lacks("an output whose increment is 0")) } else { Ok(vector) }
    }

    /// A routine with one vector takes it as empty unless its increment is positive.
    fn sole(&self, n: u64, vector: [u64; 2]) -> Matrix {
        self.input(if self.integer(vector[1]) > 0 { n } else { 0 }, vector)
    }

    pub fn axpy(&mut self, n: u64, alpha: u64, x: [u64; 2], y: [u64; 2]) -> Result {
        let (alpha, x, y) = (self.factor(alpha)?, self.input(n, x), self.output(n, y)?);
        self.submit(move |device| {
            let alpha = alpha.value(device)?;
            if alpha == Number::ZERO {
                return Ok(());
            }
            let (x, old) = (x.view(device)?, y.view(device)?);
            y.update(device, |row, _| alpha * x.at(row, 0) + old.at(row, 0))?.store(device)
        })
    }

    pub fn scal(&mut self, n: u64, alpha: u64, x: [u64; 2]) -> Result {
        let (alpha, x) = (self.factor(alpha)?, self.sole(n, x));
        self.submit(move |device| {
            let (alpha, old) = (alpha.value(device)?, x.view(device)?);
            x.update(device, |row, _| alpha * old.at(row, 0))?.store(device)
        })
    }

    pub fn copy(&mut self, n: u64, x: [u64; 2], y: [u64; 2]) -> Result {
        let (x, y) = (self.input(n, x), self.output(n, y)?);
        self.submit(move |device| copied(device, x, y)?.store(device))
    }

    pub fn swap(&mut self, n: u64, x: [u64; 2], y: [u64; 2]) -> Result {
        let (x, y) = (self.output(n, x)?, self.output(n, y)?);
        self.submit(move |it| [copied(it, x, y)?, copied(it, y, x)?].into_iter().try_for_each(|new| new.store(it)))
    }

    /// The cosine is always real.
    pub fn rot(&mut self, n: u64, x: [u64; 2], y: [u64; 2], cosine: u64, sine: u64) -> Result {
        let (x, y, sine) = (self.output(n, x)?, self.output(n, y)?, self.factor(sine)?);
        let cosine = self.with_real_scalars().factor(cosine)?;
        self.submit(move |device| {
            let (c, s, old_x, old_y) = (cosine.value(device)?, sine.value(device)?, x.view(device)?, y.view(device)?);
            let new_x = x.update(device, |row, _| c * old_x.at(row, 0) + s * old_y.at(row, 0))?;
            let new_y = y.update(device, |row, _| c * old_y.at(row, 0) - s.conjugate() * old_x.at(row, 0))?;
            new_x.store(device).and_then(|()| new_y.store(device))
        })
    }

    pub fn dot(&mut self, n: u64, x: [u64; 2], y: [u64; 2], result: u64) -> Result {
        let (x, y) = (self.input(n, x).conjugated(self.name.contains("otc")), self.input(n, y));
        self.reduce(result, move |it| Ok(x.view(it)?.column(0).zip(y.view(it)?.column(0)).map(|(x, y)| x * y).sum()))
    }

    pub fn nrm2(&mut self, n: u64, x: [u64; 2], result: u64) -> Result {
        let x = self.sole(n, x);
        self.with_real_scalars().reduce(result, move |device| Ok(Number::real(norm(x.view(device)?))))
    }

    pub fn asum(&mut self, n: u64, x: [u64; 2], result: u64) -> Result {
        let x = self.sole(n, x);
        self.with_real_scalars()
            .reduce(result, move |it| Ok(x.view(it)?.column(0).map(|x| Number::real(x.size())).sum()))
    }

    /// `amax` or `amin`.
    pub fn extreme(&mut self, n: u64, x: [u64; 2], result: u64, sought: Ordering) -> Result {
        let x = self.sole(n, x);
        self.scalar = if self.name.ends_with("_64") { I64 } else { I32 };
        self.reduce(result, move |device| Ok(Number::real(place_of_extreme(x.view(device)?, sought) as f64)))
    }
}

/// Bit for bit.
fn copied(device: &Device, from: Matrix, to: Matrix) -> std::result::Result<Update, Error> {
    let from = from.view(device)?;
    to.update_bytes(device, |row, _, bytes| bytes.copy_from_slice(from.bytes_at(row, 0)))
}

/// It is scaled by the largest part, so that no square overflows or vanishes.
pub fn norm(x: View) -> f64 {
    let parts = || x.column(0).flat_map(|Number { re, im }| [re.abs(), im.abs()]);
    let scale = parts().fold(0.0, f64::max).clamp(f64::MIN_POSITIVE, f64::MAX);
    // Dividing by a power of two is exact.
    let scale = f64::from_bits(scale.to_bits() >> 52 << 52);
    parts().fold(0.0, |sum, part| sum + (part / scale).powi(2)).sqrt() * scale
}

/// The first such element's, counted from 1, or 0 if there are none.
pub fn place_of_extreme(x: View, sought: Ordering) -> usize {
    let better = |best: (f64, usize), next: (f64, usize)| match next.0.partial_cmp(&best.0) {
        Some(order) if order == sought => next,
        _ => best,
    };
    x.column(0).map(Number::size).zip(1..).reduce(better).map_or(0, |(_, place)| place)
}
