//! One range of device memory, and the host memory that holds its contents.
//!
//! The common accesses read and write whole 128-byte lines. That is sound only for lines that belong to one allocation
//! and that the host holds in full, which are the allocation's *direct* range. Memory that the device places itself is
//! direct throughout. Memory at a fixed address may start and end anywhere, so its first and last line may lie outside
//! the direct range, and accesses to those go byte by byte.

use std::ops::Range;
use std::sync::Arc;

use gpusim_ir::Region;
use gpusim_ir::address_map::GLOBAL_START;

use super::error::MemoryError;
use super::host::HostMemory;
use crate::exec::access::pending::LINE_BYTES;
use crate::exec::lanes::Row;

const LINE: u64 = LINE_BYTES as u64;

/// Who made an allocation, and so who may end it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    User,
    /// The module whose functions start at this address.
    Module(u64),
    /// It is mapped, or stands for a mapping, and takes none of the card's DRAM.
    Host,
}

enum Contents {
    /// Whole lines, from the one that holds the first byte.
    Owned(Vec<u32>),
    /// The same, in common with snapshots until the first write.
    Shared(Arc<Vec<u32>>),
    /// The region's bytes and no others.
    Mapped(HostMemory),
    /// The same, but the first write makes a copy, and leaves the host's bytes alone.
    Lent(HostMemory),
}

pub struct Allocation {
    pub region: Region,
    pub owner: Owner,
    /// In global memory it starts on a line, and ends on one unless the rest of that line is padding.
    direct: Range<u64>,
    /// The address of the first byte of `contents`.
    origin: u64,
    contents: Contents,
}

impl Allocation {
    /// Zeroed by the host's pages, so that what is never touched costs nothing.
    pub(super) fn zeroed(region: Region, owner: Owner) -> Result<Self, MemoryError> {
        let (start, end) = (region.address, region.address + region.bytes);
        let origin = start - start % LINE;
        let words = usize::try_from((end.next_multiple_of(LINE) - origin) / 4).ok();
        let Some(words) = words.and_then(|words| bytemuck::allocation::try_zeroed_vec(words).ok()) else {
            return Err(MemoryError::HostFull { name: region.name, bytes: region.bytes });
        };
        // No kernel writes constants, so they are never handled by the line.
        let direct = if start < GLOBAL_START { start..end } else { start.next_multiple_of(LINE)..end };
        Ok(Allocation { region, owner, direct, origin, contents: Contents::Owned(words) })
    }

    /// The region is as long as the memory, and as far into a word.
    pub(super) fn mapped(region: Region, memory: HostMemory) -> Self {
        let (start, end) = (region.address, region.address + region.bytes);
        let direct = start.next_multiple_of(LINE)..end - end % LINE;
        let contents = if memory.is_writable() { Contents::Mapped(memory) } else { Contents::Lent(memory) };
        Allocation { region, owner: Owner::Host, direct, origin: start, contents }
    }

    #[inline(always)]
    pub fn end(&self) -> u64 {
        self.region.address + self.region.bytes
    }

    #[inline]
    pub fn holds(&self, address: u64, bytes: u64) -> bool {
        address
            .checked_sub(self.region.address)
            .and_then(|offset| offset.checked_add(bytes))
            .is_some_and(|end| end <= self.region.bytes)
    }

    #[inline(always)]
    pub fn direct(&self) -> &Range<u64> {
        &self.direct
    }

    /// Another allocation starts at this address, perhaps in this one's last line.
    pub(super) fn make_way_for(&mut self, address: u64) {
        if self.region.address >= GLOBAL_START {
            self.direct.end = self.direct.end.min(address - address % LINE);
        }
    }

    #[inline(always)]
    fn contents(&self) -> &[u8] {
        match &self.contents {
            Contents::Owned(words) => bytemuck::cast_slice(words),
            Contents::Shared(words) => bytemuck::cast_slice(words),
            Contents::Mapped(memory) | Contents::Lent(memory) => memory.bytes(),
        }
    }

    #[inline(always)]
    fn contents_mut(&mut self) -> &mut [u8] {
        if matches!(self.contents, Contents::Shared(_) | Contents::Lent(_)) {
            self.unshare();
        }
        match &mut self.contents {
            Contents::Owned(words) => bytemuck::cast_slice_mut(words),
            Contents::Mapped(memory) => memory.bytes_mut(),
            Contents::Shared(_) | Contents::Lent(_) => unreachable!("it has just been made the allocation's own"),
        }
    }

    #[cold]
    fn unshare(&mut self) {
        let words = match &mut self.contents {
            Contents::Shared(words) => Arc::unwrap_or_clone(std::mem::take(words)),
            Contents::Lent(memory) => {
                let (offset, bytes) = ((self.origin % LINE) as usize, memory.bytes());
                let mut words = vec![0; (offset + bytes.len()).next_multiple_of(LINE_BYTES) / 4];
                bytemuck::cast_slice_mut(&mut words)[offset..][..bytes.len()].copy_from_slice(bytes);
                self.origin -= offset as u64;
                words
            }
            Contents::Owned(_) | Contents::Mapped(_) => return,
        };
        self.contents = Contents::Owned(words);
    }

    /// Bytes that it holds.
    #[inline(always)]
    pub fn bytes(&self, address: u64, bytes: u64) -> &[u8] {
        &self.contents()[(address - self.origin) as usize..][..bytes as usize]
    }

    #[inline(always)]
    pub(super) fn bytes_mut(&mut self, address: u64, bytes: u64) -> &mut [u8] {
        let offset = (address - self.origin) as usize;
        &mut self.contents_mut()[offset..][..bytes as usize]
    }

    /// The words from an aligned address in the direct range, to at least the end of that range's last line.
    #[inline(always)]
    pub fn words_from(&self, address: u64) -> &[u32] {
        let bytes = &self.contents()[(address - self.origin) as usize..];
        bytemuck::try_cast_slice(bytes.as_chunks::<4>().0).expect("the address is aligned")
    }

    /// The line that starts at this address, if it is direct.
    #[inline(always)]
    pub(super) fn line_mut(&mut self, address: u64) -> Option<&mut Row> {
        self.direct.contains(&address).then(|| bytemuck::from_bytes_mut(self.bytes_mut(address, LINE)))
    }

    pub(super) fn is_mapped(&self) -> bool {
        matches!(self.contents, Contents::Mapped(_))
    }

    /// Readies the contents to be had in common by [`Allocation::duplicate`].
    pub(super) fn share(&mut self) {
        if let Contents::Owned(words) = &mut self.contents {
            self.contents = Contents::Shared(Arc::new(std::mem::take(words)));
        }
    }

    /// Another with the same contents, which cost nothing if they are shared. Any others are copied.
    pub(super) fn duplicate(&self) -> Result<Allocation, MemoryError> {
        let (region, direct) = (self.region.clone(), self.direct.clone());
        if let Contents::Shared(words) = &self.contents {
            return Ok(Allocation { region, direct, contents: Contents::Shared(words.clone()), ..*self });
        }
        let mut copy = Allocation { direct, ..Allocation::zeroed(region, self.owner)? };
        copy.copy_from(self);
        copy.share();
        Ok(copy)
    }

    /// The other has the same region.
    pub(super) fn copy_from(&mut self, other: &Allocation) {
        let Region { address, bytes, .. } = other.region;
        self.bytes_mut(address, bytes).copy_from_slice(other.bytes(address, bytes));
    }
}
