//! Strided matrices in the device's memory. A vector is a matrix of one column.

use gpusim::{Device, Error};
use rayon::prelude::*;

use super::element::Element;
use super::number::Number;

/// Fewer elements are not worth another thread.
pub const ELEMENTS_OF_A_TASK: usize = 1 << 14;

#[derive(Clone, Copy)]
pub struct Matrix {
    /// Of the first row and column.
    pub address: u64,
    pub element: Element,
    pub rows: usize,
    pub columns: usize,
    /// The elements from one row to the next, and from one column to the next.
    pub steps: [i64; 2],
    pub is_conjugate: bool,
    /// The triangle that is stored, and what stands for the rest.
    pub part: Option<(Triangle, Rest)>,
    pub batch: Batch,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Triangle {
    Lower,
    Upper,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Mirror,
    Zeros,
    /// The diagonal is not stored either.
    Identity,
}

/// Where the matrices of a batch are.
#[derive(Clone, Copy)]
pub enum Batch {
    /// So many elements apart.
    Strided(i64),
    /// The matrix's address, less so many bytes, is that of a list of addresses, to each of which they are added.
    Listed(u64),
}

/// A matrix whose memory has been found.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub matrix: Matrix,
    bytes: &'a [u8],
    origin: usize,
}

/// New elements for a matrix. They are all computed before any is stored, so a result may overlap its operands.
#[must_use]
pub struct Update {
    matrix: Matrix,
    /// Column by column.
    bytes: Vec<u8>,
}

/// Alpha or beta, or one of them for each row.
#[derive(Clone, Copy)]
pub enum Factor {
    Known(Number),
    OnDevice(Matrix),
}

impl Matrix {
    /// Stored column by column.
    pub fn new(address: u64, element: Element, [rows, columns]: [usize; 2], leading: i64) -> Self {
        let (steps, batch) = ([1, leading], Batch::Strided(0));
        Matrix { address, element, rows, columns, steps, is_conjugate: false, part: None, batch }
    }

    pub fn scalar(address: u64, element: Element) -> Self {
        Matrix::vector(address, element, 1, 0)
    }

    /// With a negative increment, the address is that of the last element.
    pub fn vector(address: u64, element: Element, length: usize, increment: i64) -> Self {
        let elements = (length.saturating_sub(1) as u64).saturating_mul(increment.min(0).unsigned_abs());
        let address = address.saturating_add(elements.saturating_mul(element.bytes() as u64));
        Matrix { steps: [increment, 0], ..Matrix::new(address, element, [length, 1], 0) }
    }

    pub fn transposed(self) -> Self {
        let other = |triangle| if triangle == Triangle::Lower { Triangle::Upper } else { Triangle::Lower };
        let (steps, part) = ([self.steps[1], self.steps[0]], self.part.map(|(triangle, rest)| (other(triangle), rest)));
        Matrix { rows: self.columns, columns: self.rows, steps, part, ..self }
    }

    pub fn conjugated(self, is_conjugate: bool) -> Self {
        Matrix { is_conjugate, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.columns == 0
    }

    /// One matrix of its batch.
    pub fn member(self, device: &Device, index: u64) -> Result<Self, Error> {
        let address = match self.batch {
            Batch::Strided(stride) => {
                let bytes = stride.saturating_mul(index as i64).saturating_mul(self.element.bytes() as i64);
                self.address.saturating_add_signed(bytes)
            }
            Batch::Listed(offset) => {
                let entry = device.read_at((self.address - offset).saturating_add(index.saturating_mul(8)), 8)?;
                u64::from_le_bytes(entry.try_into().expect("eight bytes were read")).saturating_add(offset)
            }
        };
        Ok(Matrix { address, batch: Batch::Strided(0), ..self })
    }

    pub fn view(self, device: &Device) -> Result<View<'_>, Error> {
        let (start, bytes) = self.span();
        let bytes = if self.is_empty() { &[] } else { device.read_at(start, bytes)? };
        Ok(View { matrix: self, bytes, origin: (self.address - start) as usize })
    }

    pub fn update(self, device: &Device, value: impl Fn(usize, usize) -> Number + Sync) -> Result<Update, Error> {
        self.update_bytes(device, |row, column, bytes| self.element.encode(value(row, column), bytes))
    }

    pub fn update_bytes(self, device: &Device, fill: impl Fn(usize, usize, &mut [u8]) + Sync) -> Result<Update, Error> {
        // A size that is wrong is found before so much is allocated.
        self.view(device)?;
        let mut bytes = vec![0; self.rows * self.columns * self.element.bytes()];
        let places = bytes.par_chunks_exact_mut(self.element.bytes()).with_min_len(ELEMENTS_OF_A_TASK).enumerate();
        places.for_each(|(index, place)| fill(index % self.rows, index / self.rows, place));
        Ok(Update { matrix: self, bytes })
    }

    /// Its lowest address, and the bytes from there to its end. They saturate, and so are in no allocation.
    fn span(&self) -> (u64, u64) {
        let (size, mut start, mut bytes) = (self.element.bytes() as u64, self.address, self.element.bytes() as u64);
        for (count, step) in [self.rows, self.columns].into_iter().zip(self.steps) {
            let reach = (count.saturating_sub(1) as u64).saturating_mul(step.unsigned_abs()).saturating_mul(size);
            start = start.saturating_sub(if step < 0 { reach } else { 0 });
            bytes = bytes.saturating_add(reach);
        }
        (start, bytes)
    }

    fn offset(&self, origin: usize, row: usize, column: usize) -> usize {
        let elements = row as i64 * self.steps[0] + column as i64 * self.steps[1];
        origin.wrapping_add_signed(elements as isize * self.element.bytes() as isize)
    }

    fn holds(&self, row: usize, column: usize) -> bool {
        self.part.is_none_or(|(triangle, _)| if triangle == Triangle::Lower { row >= column } else { row <= column })
    }
}

impl View<'_> {
    #[inline]
    pub fn at(&self, row: usize, column: usize) -> Number {
        let (row, column) = match self.matrix.part {
            Some((_, Rest::Identity)) if row == column => return Number::ONE,
            _ if self.matrix.holds(row, column) => (row, column),
            Some((_, Rest::Mirror)) => (column, row),
            _ => return Number::ZERO,
        };
        let value = self.matrix.element.decode(self.bytes_at(row, column));
        if self.matrix.is_conjugate { value.conjugate() } else { value }
    }

    #[inline]
    pub fn bytes_at(&self, row: usize, column: usize) -> &[u8] {
        &self.bytes[self.matrix.offset(self.origin, row, column)..][..self.matrix.element.bytes()]
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = Number> {
        (0..self.matrix.rows).map(move |row| self.at(row, column))
    }
}

impl Update {
    /// Leaves alone what lies between the elements, and the triangle that the matrix does not store.
    pub fn store(self, device: &mut Device) -> Result<(), Error> {
        let Update { matrix, bytes } = self;
        if matrix.is_empty() {
            return Ok(());
        }
        let ((start, span), size) = (matrix.span(), matrix.element.bytes());
        let (memory, origin) = (device.memory_at_mut(start, span)?, (matrix.address - start) as usize);
        let run = if matrix.steps[0] == 1 && matrix.part.is_none() { matrix.rows } else { 1 };
        for (index, elements) in (0..).step_by(run).zip(bytes.chunks(run * size)) {
            let (row, column) = (index % matrix.rows, index / matrix.rows);
            if matrix.holds(row, column) {
                memory[matrix.offset(origin, row, column)..][..elements.len()].copy_from_slice(elements);
            }
        }
        Ok(())
    }
}

impl Factor {
    pub const ZERO: Factor = Factor::Known(Number::ZERO);
    pub const ONE: Factor = Factor::Known(Number::ONE);

    pub fn value(self, device: &Device) -> Result<Number, Error> {
        self.values(device, 0).map(|values| values[0])
    }

    /// One value, or one for each row, for a member of a batch.
    pub fn values(self, device: &Device, index: u64) -> Result<Vec<Number>, Error> {
        match self {
            Factor::Known(value) => Ok(vec![value]),
            Factor::OnDevice(vector) => Ok(vector.member(device, index)?.view(device)?.column(0).collect()),
        }
    }
}
