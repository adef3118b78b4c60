//! Memory on the card at given addresses, through the driver's management of virtual memory.

#![expect(unsafe_code, reason = "it calls the CUDA driver")]

use std::ops::Range;

use cust::sys::{self, CUmemAccess_flags::*, CUmemAllocationGranularity_flags::*};

use crate::driver::driver;
use crate::error::{Error, Result};
use crate::gpu::Gpu;

/// The driver reserves addresses in stretches of up to this size, so buffers that are nearer share a reservation.
const RESERVATION_BYTES: u64 = 1 << 30;

/// What has been reserved and mapped so far. Dropping it gives all of that back.
#[derive(Default)]
pub struct FixedMemory {
    reserved: Vec<Range<u64>>,
    mapped: Vec<Range<u64>>,
}

impl FixedMemory {
    /// Zeroed memory that covers the ranges.
    pub fn new(gpu: &Gpu, ranges: &[Range<u64>]) -> Result<Self> {
        let (mut memory, mut properties, mut page) =
            (FixedMemory::default(), sys::CUmemAllocationProp::default(), 0usize);
        properties.type_ = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
        properties.location.id = gpu.device;
        // SAFETY: both arguments outlive the call.
        unsafe { (driver().cuMemGetAllocationGranularity)(&mut page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM) }
            .or_cannot("put buffers at given addresses")?;
        covers(ranges, RESERVATION_BYTES).into_iter().try_for_each(|range| memory.reserve(range))?;
        covers(ranges, page as u64).into_iter().try_for_each(|range| memory.map(range, &properties))?;
        Ok(memory)
    }

    fn reserve(&mut self, Range { start, end }: Range<u64>) -> Result<()> {
        let mut given = 0;
        // SAFETY: `given` outlives the call, and the driver takes the address only if nothing is there.
        unsafe { (driver().cuMemAddressReserve)(&mut given, (end - start) as usize, 0, start, 0) }
            .or_cannot(format_args!("reserve the addresses from {start:#x}"))?;
        self.reserved.push(given..given + (end - start));
        if given != start {
            return Err(Error::Refused(format!(
                "the driver does not give the addresses from {start:#x}; if no buffer or variable holds a pointer, give \
                 the launch file `movable: Everything`"
            )));
        }
        Ok(())
    }

    fn map(&mut self, range: Range<u64>, properties: &sys::CUmemAllocationProp) -> Result<()> {
        let (mut handle, start, bytes) = (0, range.start, (range.end - range.start) as usize);
        let access = sys::CUmemAccessDesc { location: properties.location, flags: CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
        // SAFETY: the arguments outlive their calls, and the range lies in a reservation of this object's. The mapping
        // keeps the memory once its handle is released.
        unsafe {
            (driver().cuMemCreate)(&mut handle, bytes, properties, 0)
                .or_cannot(format_args!("allocate {bytes} bytes"))?;
            let outcome = (driver().cuMemMap)(start, bytes, 0, handle, 0);
            _ = (driver().cuMemRelease)(handle);
            outcome.or_cannot(format_args!("map memory at {start:#x}"))?;
            self.mapped.push(range);
            (driver().cuMemSetAccess)(start, bytes, &access, 1).or_cannot("let kernels reach a mapping")?;
            (driver().cuMemsetD8_v2)(start, 0, bytes).or_cannot("clear a mapping")
        }
    }
}

impl Drop for FixedMemory {
    fn drop(&mut self) {
        let bytes = |range: &Range<u64>| (range.end - range.start) as usize;
        // SAFETY: the ranges are this object's own, and the driver checks any later use of them.
        unsafe {
            self.mapped.iter().for_each(|range| _ = (driver().cuMemUnmap)(range.start, bytes(range)));
            self.reserved.iter().for_each(|range| _ = (driver().cuMemAddressFree)(range.start, bytes(range)));
        }
    }
}

/// The fewest ranges of whole units that cover these.
fn covers(ranges: &[Range<u64>], unit: u64) -> Vec<Range<u64>> {
    let (mut sorted, mut covers) = (ranges.to_vec(), Vec::<Range<u64>>::new());
    sorted.sort_by_key(|range| range.start);
    for Range { start, end } in sorted {
        let (start, end) = (start - start % unit, end.checked_next_multiple_of(unit).unwrap_or(u64::MAX));
        match covers.last_mut().filter(|last| last.end >= start) {
            Some(last) => last.end = last.end.max(end),
            None => covers.push(start..end),
        }
    }
    covers
}

#[test]
fn ranges_in_the_same_or_the_next_unit_share_a_cover() {
    assert_eq!(covers(&[70..71, 3..12, 14..15, 25..30], 10), [0..30, 70..80]);
}
