//! A warp's rows as vector loops reach them: by offsets whose bounds are checked once for many instructions.

// Checking each operand took as long as computing with it.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::exec::lanes::{Lanes, Row};
use crate::exec::registers::{AlignedRow, DecodedOperand, Predicates, Registers};

/// An operand or a result. A predicate's row is the first register, and a row's predicate is any.
#[derive(Clone, Copy, Debug)]
pub struct RowPlace {
    offset: u32,
    is_constant: bool,
    predicate: u8,
}

impl RowPlace {
    pub fn of(place: DecodedOperand) -> Self {
        let row = if place.is_predicate() { 0 } else { place.row_number() };
        let offset = u32::try_from(row * size_of::<AlignedRow>()).expect("a kernel has under 4 GB of constants");
        RowPlace { offset, is_constant: place.is_constant(), predicate: place.predicate_place() as u8 }
    }
}

/// How many registers and constants some places need.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub registers: u32,
    constants: u32,
}

impl Extent {
    pub fn of(results: &[RowPlace], operands: &[RowPlace]) -> Self {
        assert!(results.iter().all(|place| !place.is_constant), "no instruction writes a constant");
        let rows = |is_constant: bool| {
            let places = results.iter().chain(operands).filter(|place| place.is_constant == is_constant);
            places.map(|place| place.offset / size_of::<AlignedRow>() as u32 + 1).max().unwrap_or(0)
        };
        Extent { registers: rows(false), constants: rows(true) }
    }

    pub fn max(self, other: Extent) -> Self {
        Extent { registers: self.registers.max(other.registers), constants: self.constants.max(other.constants) }
    }
}

pub struct RowFile<'a> {
    /// The first register, and the first constant.
    starts: [NonNull<AlignedRow>; 2],
    predicates: &'a mut Predicates,
    rows: PhantomData<(&'a mut [AlignedRow], &'a [AlignedRow])>,
}

impl<'a> RowFile<'a> {
    #[inline(always)]
    pub fn new(registers: &'a mut Registers, constants: &'a [AlignedRow], extent: Extent) -> Self {
        let (rows, predicates) = registers.parts_mut();
        let (rows, constants) = (&mut rows[..extent.registers as usize], &constants[..extent.constants as usize]);
        RowFile { starts: [NonNull::from(rows).cast(), NonNull::from(constants).cast()], predicates, rows: PhantomData }
    }

    /// # Safety
    ///
    /// The place is within the extent that the file was made for.
    #[inline(always)]
    pub unsafe fn row(&self, place: &RowPlace) -> &Row {
        // SAFETY: it is a whole row of a slice that is borrowed for as long as the file lives.
        unsafe { &self.starts[usize::from(place.is_constant)].byte_add(place.offset as usize).as_ref().0 }
    }

    /// # Safety
    ///
    /// The place is one of the results of the extent that the file was made for.
    #[inline(always)]
    pub unsafe fn row_mut(&mut self, place: &RowPlace) -> &mut Row {
        // SAFETY: results are registers, which are borrowed exclusively, as the file is here.
        unsafe { &mut self.starts[0].byte_add(place.offset as usize).as_mut().0 }
    }

    #[inline(always)]
    pub fn predicate(&self, place: &RowPlace) -> Lanes {
        self.predicates[usize::from(place.predicate) % self.predicates.len()]
    }

    #[inline(always)]
    pub fn set_predicate(&mut self, place: &RowPlace, lanes: Lanes, values: Lanes) {
        let predicate = &mut self.predicates[usize::from(place.predicate) % self.predicates.len()];
        *predicate = (*predicate - lanes) | (values & lanes);
    }
}
