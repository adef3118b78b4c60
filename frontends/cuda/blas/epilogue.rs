//! A product of cuBLASLt, with the scales before it and the bias and the activation after it.

use gpusim::{Device, Error};

use super::matrix::{Factor, Matrix};
use super::number::Number;
use super::product::Product;

#[derive(Clone, Copy)]
pub struct Matmul {
    pub product: Product,
    /// Of A, B, C and D.
    pub scales: [Factor; 4],
    pub activation: Option<Activation>,
    /// What the activation's gradient needs: GELU's input, or a bit for each of ReLU's, eight rows to a byte.
    pub aux: Option<Matrix>,
    pub bias: Option<(Bias, Matrix)>,
    /// Takes the greatest magnitude in D before it is scaled.
    pub amax: Option<Matrix>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activation {
    Relu,
    Gelu,
    ReluGradient,
    GeluGradient,
}

/// The bias is either added, or takes its gradient: the sums of a matrix's rows, or of B's columns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bias {
    Added,
    OfResult,
    OfA,
    OfB,
}

/// GELU and its derivative, in the approximation by tanh.
pub fn gelu(x: f64) -> (f64, f64) {
    const CUBIC: f64 = 0.044715;
    let slope = std::f64::consts::FRAC_2_PI.sqrt();
    let tanh = (slope * (x + CUBIC * x * x * x)).tanh();
    (0.5 * x * (1.0 + tanh), 0.5 * (1.0 + tanh + x * (1.0 - tanh * tanh) * slope * (1.0 + 3.0 * CUBIC * x * x)))
}

impl Matmul {
    pub fn run(&self, device: &mut Device) -> Result<(), Error> {
        let batches = if self.product.d.is_empty() { 0 } else { self.product.batches };
        let mut greatest = 0.0;
        for index in 0..batches {
            greatest = self.run_member(device, index)?.max(greatest);
        }
        self.amax.map_or(Ok(()), |amax| amax.update(device, |_, _| Number::real(greatest))?.store(device))
    }

    /// Returns the greatest magnitude, if that is wanted.
    fn run_member(&self, device: &mut Device, index: u64) -> Result<f64, Error> {
        use Activation::*;
        let view = |matrix: Matrix| matrix.member(device, index)?.view(device);
        let (terms, d) = (self.product.terms(device, index)?, view(self.product.d)?.matrix);
        let scale = |index: usize| self.scales[index].value(device);
        let (of_product, of_addend, of_result) = (scale(0)? * scale(1)?, scale(2)?, scale(3)?);
        let aux = self.aux.map(view).transpose()?;
        let added = self.bias.filter(|(role, _)| *role == Bias::Added).map(|(_, bias)| view(bias)).transpose()?;

        let input = |row, column| {
            let bias = added.as_ref().map_or(Number::ZERO, |bias| bias.at(row, 0));
            of_product * terms.product(row, column) + of_addend * terms.addend(row, column) + bias
        };
        let output = |row: usize, column| match (self.activation, &aux, input(row, column)) {
            (Some(Relu), _, value) => Number::real(value.re.max(0.0)),
            (Some(Gelu), _, value) => Number::real(gelu(value.re).0),
            (Some(ReluGradient), Some(mask), _) if mask.bytes_at(row / 8, column)[0] >> (row % 8) & 1 == 0 => {
                Number::ZERO
            }
            (Some(GeluGradient), Some(aux), value) => Number::real(value.re * gelu(aux.at(row, column).re).1),
            (_, _, value) => value,
        };

        let mut updates = vec![d.update(device, |row, column| of_result * output(row, column))?];
        match (self.activation, aux) {
            (Some(Gelu), Some(aux)) => updates.push(aux.matrix.update(device, input)?),
            (Some(Relu), Some(mask)) => updates.push(mask.matrix.update_bytes(device, |byte, column, bits| {
                let passed = (8 * byte..d.rows.min(8 * byte + 8)).filter(|&row| input(row, column).re > 0.0);
                bits[0] = passed.map(|row| 1 << (row % 8)).sum();
            })?),
            _ => {}
        }
        if let Some((role, bias)) = self.bias.filter(|(role, _)| *role != Bias::Added) {
            let bias = bias.member(device, index)?;
            updates.push(if role == Bias::OfResult {
                bias.update(device, |row, _| (0..d.columns).map(|column| output(row, column)).sum())?
            } else {
                let summed = view(if role == Bias::OfA { self.product.a.transposed() } else { self.product.b })?;
                bias.update(device, |column, _| summed.column(column).sum())?
            });
        }
        let places = self.amax.iter().flat_map(|_| 0..d.rows * d.columns);
        let greatest = places.map(|place| output(place % d.rows, place / d.rows).size()).fold(0.0, f64::max);
        updates.into_iter().try_for_each(|update| update.store(device)).map(|()| greatest)
    }
}
