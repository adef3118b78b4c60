//! Works out where an access's lanes point, and checks that they may.

use std::ops::Range;

use crate::exec::lanes::{Lanes, Row, WARP_SIZE, each_lane};
use crate::exec::state::{Core, UNINITIALIZED};
use crate::exec::step::Issued;
use crate::fault::Fault;
use gpusim_ir::Space;
use gpusim_ir::address_map::{GLOBAL_START, PARAM_WINDOW, WINDOW_BYTES, is_wide, space_of, split, tag_of};

/// One address operand of an instruction.
#[derive(Clone, Copy)]
pub struct Target {
    pub space: Space,
    /// The operand word at which the address starts.
    pub word: usize,
    pub offset: i64,
    pub width: u32,
    pub writes: bool,
}

/// The least and the greatest of the active lanes' values, and all their bits together.
#[inline(always)]
pub fn span(addresses: &[u64; WARP_SIZE], lanes: Lanes) -> (u64, u64, u64) {
    let first = addresses[lanes.first()];
    let active = each_lane(|lane| lanes.pick(lane, addresses[lane], first));
    active
        .iter()
        .fold((u64::MAX, 0, 0), |(low, high, bits), &address| (low.min(address), high.max(address), bits | address))
}

/// The allocation that all of an access's lanes in device memory lie in, where there is one.
#[derive(Clone, Copy)]
pub struct Compact {
    pub allocation: usize,
    /// The lowest address, rounded down to a word.
    pub base: u64,
}

impl Core {
    /// Fills in `self.lane_access`. Lanes that fault are left out of it, if the run is to keep going. Idle lanes' offsets
    /// are made those of an active one, so that loops need not skip them.
    #[inline(always)]
    pub(in crate::exec) fn locate(&mut self, issued: Issued, target: Target) -> Result<Option<Compact>, Box<Fault>> {
        let lanes = issued.lanes;
        self.lane_access.clear(target.width);
        if matches!(target.space, Space::Shared | Space::Local | Space::Block) {
            let base = self.warps[issued.warp]
                .registers
                .row(&issued.context.kernel.constants, issued.decoded.operands[target.word]);
            let first = base[lanes.first()];
            let (pool_offset, start) = if target.space == Space::Block { self.block_bases(issued) } else { (0, 0) };
            let rank_bits =
                if target.space == Space::Shared { self.blocks[self.warps[issued.warp].block].rank_bits } else { 0 };
            let offset = (target.offset as u32).wrapping_sub(pool_offset).wrapping_sub(rank_bits);
            let offsets = each_lane(|lane| lanes.pick(lane, base[lane], first).wrapping_add(offset));
            self.lane_access.offsets = each_lane(|lane| offsets[lane].wrapping_add(start));
            if self.fits(issued, target.space, &offsets, target.width) {
                if target.space == Space::Block {
                    self.back_block_memory(issued, self.lane_access.offsets.into_iter().max().unwrap_or(0));
                }
                *if target.space == Space::Local {
                    &mut self.lane_access.local
                } else {
                    &mut self.lane_access.shared
                } = lanes;
                return Ok(None);
            }
            self.lane_access.addresses = offsets.map(|offset| offset.wrapping_add(rank_bits).into());
        } else {
            let base = self.wide_operand(issued, target.word);
            let mask = if is_wide(target.space) { u64::MAX } else { u32::MAX.into() };
            self.lane_access.addresses = each_lane(|lane| base[lane].wrapping_add_signed(target.offset) & mask);
            let (low, high, bits) = span(&self.lane_access.addresses, lanes);
            let is_in_own_space =
                if target.space == Space::Const { high < GLOBAL_START && !target.writes } else { low >= GLOBAL_START };
            if let Some((allocation, found)) = issued.context.storage.find(low, target.width.into())
                && low >= found.direct().start
                && high.saturating_add(target.width.into()) <= found.direct().end
                && is_in_own_space
                && target.space != Space::Param
                && bits % u64::from(target.width) == 0
                && high - low < 1 << 31
            {
                *if target.space == Space::Const {
                    &mut self.lane_access.constant
                } else {
                    &mut self.lane_access.global
                } = lanes;
                return Ok(Some(Compact { allocation, base: low & !3 }));
            }
        }
        self.locate_each_lane(issued, target).map(|()| None)
    }

    #[inline(always)]
    fn fits(&self, issued: Issued, space: Space, offsets: &Row, width: u32) -> bool {
        let (highest, bits) =
            offsets.iter().fold((0, 0), |(highest, bits), &offset| (offset.max(highest), bits | offset));
        let end = u64::from(highest) + u64::from(width);
        let lowest = || offsets.iter().copied().fold(u32::MAX, u32::min).into();
        bits & (width - 1) == 0
            && (end <= self.size_of(issued, space)
                || space == Space::Local && self.is_beyond_frames(issued, lowest()..end))
    }

    /// Whether these local addresses are in what `alloca` gave, or in the memory that the launch sizes.
    fn is_beyond_frames(&self, issued: Issued, addresses: Range<u64>) -> bool {
        let holds = |range: &Range<u64>| addresses.start >= range.start && addresses.end <= range.end;
        holds(&issued.context.kernel.resources.scratch) || holds(&self.allocated_range(issued))
    }

    /// Block memory can be large, so the host holds it only as far as accesses have reached.
    fn back_block_memory(&mut self, issued: Issued, offset: u32) {
        let data = &mut self.blocks[self.warps[issued.warp].block].shared;
        let words = (offset as usize + self.lane_access.width as usize).div_ceil(4);
        data.resize(data.len().max(words), UNINITIALIZED);
    }

    /// What the kernel has added to an address in block memory, and where that memory starts in the block's data.
    fn block_bases(&self, issued: Issued) -> (u32, u32) {
        let kernel = issued.context.kernel;
        let slot = if kernel.config.emulates_block_memory() { self.block_slot(issued.warp, kernel) } else { 0 };
        (slot.wrapping_mul(kernel.resources.slot_bytes as u32), kernel.resources.block_start as u32)
    }

    /// The bytes that the source may reach in a space that starts at 0. Spill slots are not among them.
    #[inline]
    pub(in crate::exec) fn size_of(&self, issued: Issued, space: Space) -> u64 {
        let kernel = issued.context.kernel;
        match space {
            Space::Shared => kernel.resources.shared_bytes,
            Space::Block => kernel.resources.block_bytes,
            Space::Param => kernel.parameters.len() as u64,
            _ => u64::from(
                self.warps[issued.warp].flow.current.frame + kernel.program.reachable_frame_bytes(self.emitted(issued)),
            ),
        }
    }

    /// The space and address that a lane reaches, unless that is outside everything.
    pub(in crate::exec) fn resolve(&self, issued: Issued, target: Target, address: u64) -> Option<(Space, u64)> {
        let own = self.blocks[self.warps[issued.warp].block].rank();
        let (space, address) = match self.in_cluster(issued, target.space, address) {
            Some(at) => (Space::Shared, (at.rank == own).then_some(at.offset)?.into()),
            None => decode(issued, target.space, address),
        };
        let is_inside = match space {
            Space::Global | Space::Const => {
                space_of(address) == space && issued.context.storage.find(address, target.width.into()).is_some()
            }
            Space::Local if self.is_beyond_frames(issued, address..address + u64::from(target.width)) => true,
            _ => address + u64::from(target.width) <= self.size_of(issued, space),
        };
        let is_allowed = !(target.writes && matches!(space, Space::Const | Space::Param));
        (is_inside && is_allowed && address % u64::from(target.width) == 0).then_some((space, address))
    }

    fn locate_each_lane(&mut self, issued: Issued, target: Target) -> Result<(), Box<Fault>> {
        for lane in issued.lanes.iter() {
            let named = self.lane_access.addresses[lane];
            let Some((space, address)) = self.resolve(issued, target, named) else {
                match self.remote_place(issued, target, named) {
                    Some(place) => {
                        (self.lane_access.offsets[lane], self.lane_access.remote) =
                            (place, self.lane_access.remote | Lanes::only(lane))
                    }
                    None => self.access_fault(issued, target, lane, named)?,
                }
                continue;
            };
            let start = if space == Space::Block { issued.context.kernel.resources.block_start } else { 0 };
            self.lane_access.offsets[lane] = (start + address % WINDOW_BYTES) as u32;
            if space == Space::Block {
                self.back_block_memory(issued, self.lane_access.offsets[lane]);
            }
            // Parameters are in constant memory.
            self.lane_access.addresses[lane] = if space == Space::Param { PARAM_WINDOW + address } else { address };
            *match space {
                Space::Shared | Space::Block => &mut self.lane_access.shared,
                Space::Local => &mut self.lane_access.local,
                Space::Const | Space::Param => &mut self.lane_access.constant,
                Space::Global | Space::Generic => &mut self.lane_access.global,
            } |= Lanes::only(lane);
        }
        Ok(())
    }
}

/// The space that an access reaches, and the address there.
pub fn decode(issued: Issued, space: Space, address: u64) -> (Space, u64) {
    let is_tagged = issued.context.kernel.config.proposals.tagged_pointers.is_some() && space_of(address) == space;
    let parameters = PARAM_WINDOW..PARAM_WINDOW + issued.context.kernel.parameters.len() as u64;
    if matches!(space, Space::Const | Space::Generic | Space::Global)
        && let Some(constant) = issued.context.kernel.program.constant_on_device(space, address)
    {
        return (Space::Const, constant);
    }
    match space {
        Space::Generic => split(address),
        Space::Global if parameters.contains(&address) => (Space::Param, address - PARAM_WINDOW),
        _ => (space, address - if is_tagged { tag_of(space) } else { 0 }),
    }
}
