//! Copies and sets. Every shape of either is a box of bytes: rows within slices.

use gpusim::program::{Direction, Transfer};

use super::{Kind, Work};
use crate::cuda::calls::Extent;
use crate::cuda::channel::Rows;
use crate::cuda::error::CudaError::{InvalidMemcpyDirection, InvalidPitchValue, InvalidValue, NotReady};
use crate::cuda::error::{Result, require, valid};
use crate::cuda::process::{DEVICE_ADDRESSES, Process};

/// The most that a copy between two parts of the process holds here at once.
const STAGING_BYTES: u64 = 1 << 24;

/// Where the program says that one side of a copy is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Host,
    Device,
    Either,
}

#[derive(Clone, Copy)]
pub struct Side {
    pub address: u64,
    /// From one row to the next, and from one slice to the next.
    pub pitch: u64,
    pub slice_pitch: u64,
    pub place: Place,
}

#[derive(Clone, Copy)]
pub struct Memcpy {
    pub to: Side,
    pub from: Side,
    /// Its width is in bytes.
    pub extent: Extent,
}

#[derive(Clone, Copy)]
pub struct Memset {
    pub to: Side,
    pub extent: Extent,
    pub value: u32,
    pub element_bytes: u64,
}

/// What a side turned out to be.
#[derive(Clone, Copy)]
struct Found {
    /// Whether the simulator holds its bytes; if not, they are the process's.
    is_here: bool,
    is_on_host: bool,
    is_pinned: bool,
}

impl Place {
    /// The destination's and the source's, from a `cudaMemcpyKind`.
    pub fn of_kind(kind: u32) -> Result<[Place; 2]> {
        use Place::*;
        [[Host, Host], [Device, Host], [Host, Device], [Device, Device], [Either, Either]]
            .get(kind as usize)
            .copied()
            .ok_or(InvalidMemcpyDirection)
    }
}

impl Side {
    pub fn linear(address: u64, place: Place) -> Self {
        Side { address, pitch: u64::MAX, slice_pitch: 0, place }
    }

    pub fn pitched(address: u64, pitch: u64, place: Place) -> Self {
        Side { pitch, ..Side::linear(address, place) }
    }

    /// The same from so many bytes, rows and slices further on.
    pub fn at(self, [x, y, z]: [u64; 3]) -> Self {
        let offset = x.saturating_add(y.saturating_mul(self.pitch)).saturating_add(z.saturating_mul(self.slice_pitch));
        Side { address: self.address.saturating_add(offset), ..self }
    }

    /// The bytes from the box's first to its last. It is not empty.
    fn span(self, Extent { width, height, depth }: Extent) -> u64 {
        Side { address: 0, ..self }.at([width, height - 1, depth - 1]).address
    }

    fn rows(self, slice: u64, Extent { width, height, .. }: Extent) -> Rows {
        Rows { address: self.at([0, 0, slice]).address, width, count: height, pitch: self.pitch }
    }
}

impl Extent {
    pub fn row(width: u64) -> Self {
        Extent::rows(width, 1)
    }

    pub fn rows(width: u64, height: u64) -> Self {
        Extent { width, height, depth: 1 }
    }

    pub fn bytes(self) -> u64 {
        self.width.saturating_mul(self.height).saturating_mul(self.depth)
    }
}

impl Process {
    /// With no stream, it is made in the default one and waited for.
    pub fn copy(&mut self, copy: Memcpy, stream: Option<u64>) -> Result {
        self.check_copy(copy)?;
        // The program may use pageable memory again as soon as the call returns.
        let is_pageable = [copy.to, copy.from].iter().any(|side| self.allocation_at(side.address).is_none());
        let own = self.stream(stream.unwrap_or(0))?;
        let must_wait = stream.is_none() || (is_pageable && self.card.streams[own].capture.is_none());
        require(!(must_wait && self.card.streams.is_held(own)), NotReady)?;
        self.submit(stream.unwrap_or(0), Work::Copy(copy))?;
        if stream.is_none() { self.synchronise_stream(0) } else { Ok(()) }
    }

    pub fn set(&mut self, set: Memset, stream: u64) -> Result {
        self.check_set(set)?;
        self.submit(stream, Work::Set(set))
    }

    pub(super) fn check_copy(&self, Memcpy { to, from, extent }: Memcpy) -> Result {
        if extent.bytes() > 0 {
            self.find(to, extent)?;
            self.find(from, extent)?;
        }
        Ok(())
    }

    pub(super) fn check_set(&self, Memset { to, extent, element_bytes, .. }: Memset) -> Result {
        valid([1, 2, 4].contains(&element_bytes) && to.address.is_multiple_of(element_bytes))?;
        if extent.bytes() == 0 { Ok(()) } else { self.find(to, extent).map(drop).map_err(|_| InvalidValue) }
    }

    fn find(&self, side: Side, extent: Extent) -> Result<Found> {
        require(extent.width <= side.pitch, InvalidPitchValue)?;
        let (Side { address, place, .. }, span, call) = (side, side.span(extent), self.call.name);
        let Some(found) = self.allocation_at(address) else {
            let is_cudas = (DEVICE_ADDRESSES.start..2 * DEVICE_ADDRESSES.start).contains(&address);
            if place == Place::Device || is_cudas || address == 0 {
                return Err(self.refuse(
                    InvalidValue,
                    format!("{call} was given a pointer that is in no allocation of the device"),
                ));
            }
            return valid(address.checked_add(span).is_some_and(|end| end < 1 << 57)).map(|()| Found {
                is_here: false,
                is_on_host: true,
                is_pinned: false,
            });
        };
        let (offset, bytes) = (address - found.address, found.bytes);
        if span > bytes - offset {
            return Err(self.refuse(
                InvalidValue,
                format!("{call} reaches {span} bytes from byte {offset} of an allocation of {bytes}"),
            ));
        }
        let is_here = found.buffer.is_some() && found.kind != Kind::Registered;
        Ok(Found {
            is_here,
            is_on_host: found.kind.is_on_host() || (found.kind.is_managed() && place == Place::Host),
            is_pinned: true,
        })
    }

    /// Returns what the card would have moved: nothing for a copy within the host.
    pub(super) fn perform_copy(&mut self, Memcpy { to, from, extent }: Memcpy) -> Result<Option<Transfer>> {
        if extent.bytes() == 0 {
            return Ok(None);
        }
        let (target, source, plane) = (self.find(to, extent)?, self.find(from, extent)?, Extent { depth: 1, ..extent });
        for slice in 0..extent.depth {
            let (into, out_of, device) = (to.rows(slice, extent), from.rows(slice, extent), &mut self.card.device);
            match (target.is_here, source.is_here) {
                (true, false) => {
                    self.channel.read_rows(out_of, device.memory_at_mut(into.address, to.span(plane))?, to.pitch)?
                }
                (false, true) => {
                    self.channel.write_rows(into, device.read_at(out_of.address, from.span(plane))?, from.pitch)?
                }
                (is_here, _) => {
                    for row in 0..extent.height {
                        let [into, out_of] = [to, from].map(|side| side.at([0, row, slice]).address);
                        if is_here {
                            self.card.device.copy(into, out_of, extent.width)?
                        } else {
                            self.copy_in_process(into, out_of, extent.width)?
                        }
                    }
                }
            }
        }
        let direction = match (source.is_on_host, target.is_on_host) {
            (true, true) => return Ok(None),
            (true, false) => Direction::HostToDevice,
            (false, true) => Direction::DeviceToHost,
            (false, false) => Direction::DeviceToDevice,
        };
        Ok(Some(Transfer { direction, bytes: extent.bytes(), is_pinned: source.is_pinned && target.is_pinned }))
    }

    fn copy_in_process(&mut self, to: u64, from: u64, bytes: u64) -> Result {
        (0..bytes).step_by(STAGING_BYTES as usize).try_for_each(|done| {
            let part = self.channel.read(from + done, STAGING_BYTES.min(bytes - done))?;
            self.channel.write(to + done, &part)
        })
    }

    pub(super) fn perform_set(
        &mut self,
        Memset { to, extent, value, element_bytes }: Memset,
    ) -> Result<Option<Transfer>> {
        if extent.bytes() == 0 {
            return Ok(None);
        }
        let (target, element) = (self.find(to, extent)?, &value.to_le_bytes()[..element_bytes as usize]);
        for (slice, row) in (0..extent.depth).flat_map(|slice| (0..extent.height).map(move |row| (slice, row))) {
            let address = to.at([0, row, slice]).address;
            if !target.is_here {
                self.channel.write(address, &element.repeat((extent.width / element_bytes) as usize))?;
            } else if element_bytes == 1 {
                self.card.device.set(address, element[0], extent.width)?;
            } else {
                let places = self.card.device.memory_at_mut(address, extent.width)?.chunks_exact_mut(element.len());
                places.for_each(|place| place.copy_from_slice(element));
            }
        }
        Ok(Some(Transfer { direction: Direction::Set, bytes: extent.bytes(), is_pinned: true }))
    }
}
