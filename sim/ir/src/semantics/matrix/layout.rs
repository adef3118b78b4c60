//! Which lane and register hold each element of a matrix.
//!
//! A fragment is a series of tiles. A tile has eight lines, each spread over a quad of four neighbouring lanes, which
//! hold a run of adjacent elements apiece. The lines are rows of A and of the accumulator, and columns of B.

use super::dimensions;
use crate::{MatrixElement, MatrixLayout, MatrixRole, MatrixShape, WmmaFragment};

#[derive(Clone, Copy, Debug)]
pub(super) struct FragmentLayout {
    lines: usize,
    line_length: usize,
    lines_are_rows: bool,
    run: usize,
    /// Tiles go down a band of this many, then along it, and then to the next band.
    band: usize,
    element_bits: usize,
    /// How many times the registers repeat the matrix.
    copies: usize,
}

impl FragmentLayout {
    pub fn mma(role: MatrixRole, shape: MatrixShape, element: MatrixElement) -> FragmentLayout {
        let [m, n, k] = dimensions(shape);
        let element_bits = element.bits() as usize;
        let per_register = 32usize.div_ceil(element_bits);
        // m8n32 is computed as its transpose, so B and A swap places.
        let (lines, line_length, lines_are_rows, run) = match role {
            MatrixRole::A => (m, k, true, per_register),
            MatrixRole::B => (n, k, false, per_register),
            MatrixRole::Accumulator if n > m => (n, m, false, 2),
            MatrixRole::Accumulator => (m, n, true, 2),
        };
        let band = if lines == 8 || (role == MatrixRole::B && n <= m) { 1 } else { 2 };
        FragmentLayout { lines, line_length, lines_are_rows, run, band, element_bits, copies: 1 }
    }

    /// PTX gives every f16 fragment of A or B eight registers, as Volta needed.
    pub fn wmma(role: MatrixRole, shape: MatrixShape, element: MatrixElement) -> FragmentLayout {
        let layout = FragmentLayout::mma(role, shape, element);
        let repeats = element == MatrixElement::F16 && role != MatrixRole::Accumulator;
        FragmentLayout { copies: if repeats { 8 / layout.words() } else { 1 }, ..layout }
    }

    fn elements_per_lane(self) -> usize {
        self.lines * self.line_length / 32
    }

    pub fn words(self) -> usize {
        self.copies * self.elements_per_lane() * self.element_bits / 32
    }

    /// The line of lane 0's element, and its place along it.
    fn place(self, index: usize) -> (usize, usize) {
        let (tile, tiles_along) = (index / self.run, self.line_length / (4 * self.run));
        let (across, along) = (tile % self.band, tile / self.band);
        (8 * (along / tiles_along * self.band + across), along % tiles_along * 4 * self.run + index % self.run)
    }
}

/// `strides` times the instruction's stride, plus `elements`; in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distance {
    pub strides: u32,
    pub elements: u32,
}

/// Where `wmma.load` and `wmma.store` find a fragment on sm_90. A lane's element `i` lies at
/// `lane / 4 * per_quad + lane % 4 * within_quad + elements[i]` from the matrix's address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WmmaAddressing {
    pub element_bytes: u32,
    pub per_quad: Distance,
    pub within_quad: Distance,
    /// In the order of the registers, from the low end of each.
    pub elements: Vec<Distance>,
    /// Each group of this many elements is adjacent and aligned in memory, so that one access can move it.
    pub contiguous: usize,
    /// The registers hold `elements` this many times over. Products read only the first copy.
    pub copies: usize,
}

/// # Panics
/// May panic if PTX has no such fragment.
pub fn wmma_addressing(fragment: &WmmaFragment) -> WmmaAddressing {
    let layout = FragmentLayout::wmma(fragment.role, fragment.shape, fragment.element);
    let lines_are_contiguous = layout.lines_are_rows == (fragment.layout == MatrixLayout::Row);
    let distance = |(line, along): (usize, usize)| {
        let (strides, elements) = if lines_are_contiguous { (line, along) } else { (along, line) };
        Distance { strides: strides as u32, elements: elements as u32 }
    };
    WmmaAddressing {
        element_bytes: layout.element_bits as u32 / 8,
        per_quad: distance((1, 0)),
        within_quad: distance((0, layout.run)),
        elements: (0..layout.elements_per_lane()).map(|index| distance(layout.place(index))).collect(),
        contiguous: if lines_are_contiguous { layout.run } else { 1 },
        copies: layout.copies,
    }
}
