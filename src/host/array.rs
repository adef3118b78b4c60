//! The host's arrays, and the stretches of memory that they make up together.

// Borrowing memory with no lifetime is the purpose of this file.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use gpusim_engine::machine::HostMemory;

use crate::workload::Element;
use crate::{Device, Error};

/// Compilers rely on no more alignment than this, so an array keeps its place within so many bytes.
const KEPT_ALIGNMENT: u64 = 16;

/// All the memory of one of the host's arrays, such as a tensor's whole storage. Arrays may overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostArray {
    start: usize,
    bytes: usize,
    pub(super) element: Element,
    pub(super) is_writable: bool,
    /// Where a device has it in every launch, so that its lines stay in L2 and stored pointers stay true.
    pub(super) address: Option<u64>,
}

impl HostArray {
    /// An array of such elements. A kernel that writes to one that is not writable fails, and leaves it as it was,
    /// unless it lies within a writable array of the same launch: the two are then the same memory.
    ///
    /// # Safety
    ///
    /// For as long as the result, or a [`Trial`](super::Trial) that it went into, is in use, the bytes must be initialised and
    /// valid for reads, and for writes if they are writable. During a call that takes either, nothing else may write them,
    /// nor read them if the call may write.
    pub unsafe fn new(memory: NonNull<[u8]>, element: Element, is_writable: bool) -> Self {
        let start = memory.cast::<u8>().expose_provenance().get();
        HostArray { start, bytes: memory.len(), element, is_writable, address: None }
    }

    /// The same array at the address that [`HostDevice::reserve`](super::HostDevice::reserve) gave for it.
    #[must_use]
    pub fn at(self, address: u64) -> Self {
        let is_its_own = address % KEPT_ALIGNMENT == self.start as u64 % KEPT_ALIGNMENT;
        HostArray { address: is_its_own.then_some(address), ..self }
    }

    pub(super) fn bytes(self) -> u64 {
        self.bytes as u64
    }

    /// How far it starts past a boundary that compilers may rely on.
    pub(super) fn misalignment(self) -> u64 {
        self.start as u64 % KEPT_ALIGNMENT
    }

    pub(super) fn reserve_on(self, device: &mut Device) -> Result<u64, Error> {
        Ok(device.reserve(self.misalignment() + self.bytes())? + self.misalignment())
    }

    fn memory(self) -> NonNull<[u8]> {
        let start = NonNull::new(std::ptr::with_exposed_provenance_mut(self.start)).expect("it was made of a pointer");
        NonNull::slice_from_raw_parts(start, self.bytes)
    }

    /// It must be let go before the array is written.
    pub(super) fn contents(&self) -> &[u8] {
        // SAFETY: the contract of `new`.
        unsafe { self.memory().as_ref() }
    }

    /// Gives it these contents, if they are new and it can be written. Returns whether it then has them.
    pub(super) fn update(self, contents: &[u8]) -> bool {
        let is_new = self.contents() != contents;
        if is_new && self.is_writable {
            // SAFETY: the contract of `new`, and the contents are a device's own copy.
            unsafe { self.memory().as_mut() }.copy_from_slice(contents);
        }
        self.is_writable || !is_new
    }

    /// The mapping must end before the call does, unless it is a trial's.
    pub(super) fn map_on(self, device: &mut Device, name: &str, address: u64) -> Result<(), Error> {
        // SAFETY: the contract of `new` covers that of `HostMemory::new`, and a launch's stretches do not overlap.
        device.map_at(name, address, unsafe { HostMemory::new(self.memory(), self.is_writable) })
    }
}

/// A launch's memory, as stretches that do not overlap, in the order in which its arrays first reach them.
pub(super) struct Stretches(pub Vec<HostArray>);

impl Stretches {
    /// Arrays that overlap become one stretch, which has no lasting address unless it is one of them. An empty array is in
    /// none.
    pub fn of(arrays: impl Iterator<Item = HostArray>) -> Self {
        let mut sorted = Vec::from_iter(arrays.filter(|array| array.bytes > 0).enumerate());
        sorted.sort_by_key(|&(_, array)| (array.start, std::cmp::Reverse(array.bytes), !array.is_writable));
        let mut merged: Vec<(usize, HostArray)> = Vec::new();
        for (place, array) in sorted {
            match merged.last_mut().filter(|(_, last)| array.start < last.start + last.bytes) {
                Some((first, last)) => {
                    let bytes = last.bytes.max(array.start + array.bytes - last.start);
                    let address = last.address.filter(|_| bytes == last.bytes);
                    let element = if last.element == array.element { last.element } else { Element::U8 };
                    let is_writable = last.is_writable && (array.is_writable || bytes == last.bytes);
                    (*first, *last) = (place.min(*first), HostArray { bytes, address, element, is_writable, ..*last });
                }
                None => merged.push((place, array)),
            }
        }
        merged.sort_by_key(|&(first, _)| first);
        Stretches(merged.into_iter().map(|(_, stretch)| stretch).collect())
    }

    /// The stretch that holds an array, and the array's offset in it.
    pub fn locate(&self, array: HostArray) -> Option<(usize, u64)> {
        let holds = |stretch: &HostArray| (stretch.start..stretch.start + stretch.bytes).contains(&array.start);
        let place = self.0.iter().position(holds).filter(|_| array.bytes > 0)?;
        Some((place, (array.start - self.0[place].start) as u64))
    }
}

#[test]
fn arrays_that_overlap_are_one_stretch() {
    let array = |start, bytes| HostArray { start, bytes, element: Element::F32, is_writable: true, address: Some(512) };
    let arrays = [array(900, 50), array(140, 60), array(100, 50), array(200, 10), array(904, 8), array(120, 0)];
    let stretches = Stretches::of(arrays.into_iter());
    assert_eq!(stretches.0, [array(900, 50), HostArray { address: None, ..array(100, 100) }, array(200, 10)]);
    let places = arrays.map(|array| stretches.locate(array));
    assert_eq!(places, [Some((0, 0)), Some((1, 40)), Some((1, 0)), Some((2, 0)), Some((0, 4)), None]);
}
