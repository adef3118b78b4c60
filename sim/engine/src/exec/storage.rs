//! The contents of device memory: buffers, module variables, and the textures that view them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::access::pending::LINE_BYTES;
use super::lanes::Row;
use gpusim_arch::rules::Size;
use gpusim_ir::Region;
use gpusim_ir::Space;
use gpusim_ir::address_map::{CODE_START, CONST_START, GLOBAL_START};
use gpusim_ir::semantics::texture::Texture;

/// As `cuMemAlloc` aligns.
pub const BUFFER_ALIGN: u64 = 512;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MemoryError {
    #[error(
        "`{name}` needs {}, but only {} of the card's {} of DRAM is free",
        Size(*.bytes).rounded(), Size(*.free).rounded(), Size(*.capacity).rounded()
    )]
    DeviceFull { name: String, bytes: u64, free: u64, capacity: u64 },
    #[error("the module's constants need more than the {limit} bytes of constant memory, from `{name}` on")]
    ConstantsFull { name: String, limit: u64 },
    #[error("the {} of `{name}` do not fit in what is left of the chip's 32-bit addresses", Size(*.bytes).rounded())]
    AddressesFull { name: String, bytes: u64 },
    #[error("this machine cannot provide the {} that `{name}` needs", Size(*.bytes).rounded())]
    HostFull { name: String, bytes: u64 },
    #[error("the {bytes} bytes at {address:#x} do not lie within one allocation")]
    Unmapped { address: u64, bytes: u64 },
    #[error("a texture needs 1, 2 or 4 channels and at least one texel")]
    BadTexture,
}

pub struct Allocation {
    pub region: Region,
    /// Padded to whole lines.
    pub words: Vec<u32>,
}

impl Allocation {
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.region.bytes as usize]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.region.bytes as usize]
    }

    #[inline]
    pub fn holds(&self, address: u64, bytes: u64) -> bool {
        address
            .checked_sub(self.region.address)
            .and_then(|offset| offset.checked_add(bytes))
            .is_some_and(|end| end <= self.region.bytes)
    }
}

pub struct Storage {
    /// By address.
    allocations: Vec<Allocation>,
    next_constant: u64,
    next_global: u64,
    capacity: u64,
    used: u64,
    /// By the address of a buffer that has been passed as constant memory, that of its copy there.
    constant_copies: FxHashMap<u64, u64>,
    /// Whether an address has been found in global memory since this was last taken.
    was_reached: AtomicBool,
    /// A handle is a place here, plus one.
    pub textures: Vec<(u64, Texture)>,
    /// Each texture reference's name, and the handle bound to it.
    pub texture_references: Vec<(String, u64)>,
}

impl Storage {
    pub fn new(capacity: u64) -> Self {
        Storage {
            allocations: Vec::new(),
            next_constant: CONST_START,
            next_global: GLOBAL_START,
            capacity,
            used: 0,
            constant_copies: FxHashMap::default(),
            was_reached: AtomicBool::new(false),
            textures: Vec::new(),
            texture_references: Vec::new(),
        }
    }

    pub fn free_bytes(&self) -> u64 {
        self.capacity - self.used
    }

    /// Zeroed by the host's pages, so that what is never touched costs nothing. `gap` unmapped bytes follow it,
    /// so that an overrun faults instead of reaching a neighbour.
    pub fn allocate(&mut self, name: &str, space: Space, bytes: u64, align: u64, gap: u64) -> Result<u64, MemoryError> {
        let name = name.to_owned();
        if bytes > self.free_bytes() {
            return Err(MemoryError::DeviceFull { name, bytes, free: self.free_bytes(), capacity: self.capacity });
        }
        let next = if space == Space::Const { &mut self.next_constant } else { &mut self.next_global };
        let address = next.next_multiple_of(align.max(16));
        if space == Space::Const && address + bytes > CODE_START {
            return Err(MemoryError::ConstantsFull { name, limit: CODE_START - CONST_START });
        }
        let words = usize::try_from(bytes.next_multiple_of(LINE_BYTES as u64) / 4)
            .ok()
            .and_then(|words| bytemuck::allocation::try_zeroed_vec(words).ok());
        let Some(words) = words else { return Err(MemoryError::HostFull { name, bytes }) };
        *next = address + bytes + gap.max(1);
        self.used += bytes;
        let place = self.allocations.partition_point(|other| other.region.address < address);
        self.allocations.insert(place, Allocation { region: Region::new(name, address, bytes), words });
        Ok(address)
    }

    pub fn free(&mut self, address: u64) -> Result<(), MemoryError> {
        let place = self.allocations.binary_search_by_key(&address, |allocation| allocation.region.address);
        self.used -=
            self.allocations.remove(place.map_err(|_| MemoryError::Unmapped { address, bytes: 0 })?).region.bytes;
        self.constant_copies.remove(&address).map_or(Ok(()), |copy| self.free(copy))
    }

    /// Returns where in constant memory the present contents of the buffer at `address` are.
    pub fn copy_to_constants(&mut self, address: u64) -> Result<u64, MemoryError> {
        let (_, buffer) = self.find(address, 0).ok_or(MemoryError::Unmapped { address, bytes: 0 })?;
        let Region { name, bytes, .. } = buffer.region.clone();
        let copy = match self.constant_copies.get(&address) {
            Some(&copy) => copy,
            None => self.allocate(&name, Space::Const, bytes, BUFFER_ALIGN, 0)?,
        };
        self.constant_copies.insert(address, copy);
        let contents = self.bytes(address, bytes)?.to_vec();
        self.bytes_mut(copy, bytes)?.copy_from_slice(&contents);
        Ok(copy)
    }

    /// The allocation that holds these bytes, and its place among all.
    #[inline(always)]
    pub fn find(&self, address: u64, bytes: u64) -> Option<(usize, &Allocation)> {
        let place =
            self.allocations.partition_point(|allocation| allocation.region.address <= address).checked_sub(1)?;
        let found =
            Some((place, &self.allocations[place])).filter(|(_, allocation)| allocation.holds(address, bytes))?;
        // It is read first, so that host threads do not contend for its cache line.
        if !self.was_reached.load(Relaxed) && address >= GLOBAL_START {
            self.was_reached.store(true, Relaxed);
        }
        Some(found)
    }

    /// Whether anything has reached global memory since the last call.
    pub fn take_was_reached(&mut self) -> bool {
        std::mem::take(self.was_reached.get_mut())
    }

    pub fn bytes(&self, address: u64, bytes: u64) -> Result<&[u8], MemoryError> {
        let (_, allocation) = self.find(address, bytes).ok_or(MemoryError::Unmapped { address, bytes })?;
        Ok(&allocation.bytes()[(address - allocation.region.address) as usize..][..bytes as usize])
    }

    #[inline]
    pub fn bytes_mut(&mut self, address: u64, bytes: u64) -> Result<&mut [u8], MemoryError> {
        let (place, _) = self.find(address, bytes).ok_or(MemoryError::Unmapped { address, bytes })?;
        let allocation = &mut self.allocations[place];
        let offset = (address - allocation.region.address) as usize;
        Ok(&mut allocation.bytes_mut()[offset..][..bytes as usize])
    }

    /// A line of global memory, whose allocations start on lines.
    #[inline(always)]
    pub fn line_mut(&mut self, allocation: usize, address: u64) -> &mut Row {
        let allocation = &mut self.allocations[allocation];
        &mut allocation.words.as_chunks_mut().0[(address - allocation.region.address) as usize / LINE_BYTES]
    }

    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.allocations.iter().map(|allocation| &allocation.region)
    }
}
