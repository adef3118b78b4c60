//! A warp's registers: each is a row of 32 adjacent lanes.

use super::lanes::{Lanes, Row, each_lane};

/// A row that does not straddle the host's cache lines.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct AlignedRow(pub Row);

/// A decoded operand or result: a register, a row of the launch's constants, or a predicate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DecodedOperand(u32);

const CONSTANT: u32 = 1 << 31;
const PREDICATE: u32 = 1 << 30;
/// A power of two, with room for the most predicates that a config may have, the two constant ones, and scratch.
const PREDICATE_PLACES: usize = 64;

impl DecodedOperand {
    pub const FALSE: DecodedOperand = DecodedOperand(PREDICATE);
    pub const TRUE: DecodedOperand = DecodedOperand(PREDICATE | 1);

    pub const DISCARDED_PREDICATE: DecodedOperand = DecodedOperand::predicate(48);

    /// Where a predicate goes once a modifier has changed it.
    pub const fn modified_predicate(word: usize) -> Self {
        DecodedOperand::predicate(49 + word)
    }

    pub const fn register(number: usize) -> Self {
        DecodedOperand(number as u32)
    }

    pub const fn constant(number: usize) -> Self {
        DecodedOperand(CONSTANT | number as u32)
    }

    pub const fn predicate(number: usize) -> Self {
        DecodedOperand(PREDICATE | (number as u32 + 2))
    }

    pub const fn is_predicate(self) -> bool {
        self.0 & PREDICATE != 0
    }

    pub const fn is_constant(self) -> bool {
        self.0 & CONSTANT != 0
    }

    /// Among the registers, or the constants.
    pub const fn row_number(self) -> usize {
        (self.0 & !CONSTANT) as usize
    }

    pub const fn predicate_place(self) -> usize {
        self.0 as usize % PREDICATE_PLACES
    }

    pub const fn register_number(self) -> Option<usize> {
        if self.is_predicate() || self.is_constant() { None } else { Some(self.0 as usize) }
    }
}

pub type Predicates = [Lanes; PREDICATE_PLACES];

#[derive(Clone, Debug)]
#[repr(C)]
pub struct Registers {
    rows: Vec<AlignedRow>,
    predicates: Predicates,
}

impl Registers {
    pub fn new(rows: usize) -> Self {
        let mut predicates = [Lanes::NONE; PREDICATE_PLACES];
        predicates[DecodedOperand::TRUE.predicate_place()] = Lanes::ALL;
        Registers { rows: vec![AlignedRow::default(); rows], predicates }
    }

    /// Replaces the rows with this many of zeros.
    #[inline(always)]
    pub fn reset_rows(&mut self, rows: usize) {
        self.rows = vec![AlignedRow::default(); rows];
    }

    #[inline(always)]
    pub fn row<'a>(&'a self, constants: &'a [AlignedRow], place: DecodedOperand) -> &'a Row {
        let rows = if place.0 & CONSTANT != 0 { constants } else { &self.rows };
        &rows[place.row_number()].0
    }

    #[inline(always)]
    pub fn row_mut(&mut self, place: DecodedOperand) -> &mut Row {
        &mut self.rows[place.0 as usize].0
    }

    #[inline(always)]
    pub fn parts_mut(&mut self) -> (&mut [AlignedRow], &mut Predicates) {
        (&mut self.rows, &mut self.predicates)
    }

    #[inline(always)]
    pub fn set_row(&mut self, place: DecodedOperand, lanes: Lanes, values: &Row) {
        lanes.copy(self.row_mut(place), values);
    }

    #[inline(always)]
    pub fn predicate(&self, place: DecodedOperand) -> Lanes {
        self.predicates[place.predicate_place()]
    }

    #[inline(always)]
    pub fn set_predicate(&mut self, place: DecodedOperand, lanes: Lanes, values: Lanes) {
        let predicate = &mut self.predicates[place.predicate_place()];
        *predicate = (*predicate - lanes) | (values & lanes);
    }

    /// Any operand as a row; a predicate gives 0 or 1.
    #[inline(always)]
    pub fn read(&self, constants: &[AlignedRow], place: DecodedOperand) -> Row {
        if place.is_predicate() {
            let values = self.predicate(place);
            each_lane(|lane| values.has(lane).into())
        } else {
            *self.row(constants, place)
        }
    }

    /// Any result from a row; a predicate takes the lowest bit.
    #[inline(always)]
    pub fn write(&mut self, place: DecodedOperand, lanes: Lanes, values: &Row) {
        if place.is_predicate() {
            self.set_predicate(place, lanes, Lanes::matching(|lane| values[lane] & 1 != 0));
        } else {
            self.set_row(place, lanes, values);
        }
    }
}
