//! The one type that values have between being read and being written.

use std::iter::Sum;
use std::ops::{Add, Div, Mul, Sub};

/// A complex number, which holds every element exactly. Real ones stay real, even when they are infinite.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Number {
    pub re: f64,
    pub im: f64,
}

impl Number {
    pub const ZERO: Number = Number::real(0.0);
    pub const ONE: Number = Number::real(1.0);

    pub const fn real(re: f64) -> Self {
        Number { re, im: 0.0 }
    }

    pub fn conjugate(self) -> Self {
        Number { im: -self.im, ..self }
    }

    /// What BLAS takes as a number's size in `asum`, `amax` and `amin`.
    pub fn size(self) -> f64 {
        self.re.abs() + self.im.abs()
    }
}

impl Add for Number {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Number { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Sub for Number {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Number { re: self.re - other.re, im: self.im - other.im }
    }
}

impl Mul for Number {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        if self.im == 0.0 && other.im == 0.0 {
            return Number::real(self.re * other.re);
        }
        Number { re: self.re * other.re - self.im * other.im, im: self.re * other.im + self.im * other.re }
    }
}

impl Div for Number {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        if self.im == 0.0 && other.im == 0.0 {
            return Number::real(self.re / other.re);
        }
        // Dividing by the length twice keeps its square from overflowing.
        let length = other.re.hypot(other.im);
        let turned = self * Number { re: other.re / length, im: -other.im / length };
        Number { re: turned.re / length, im: turned.im / length }
    }
}

impl Sum for Number {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Number::ZERO, Add::add)
    }
}
