//! Loads and stores in every space, each lane in its own. `plain` has a quicker way for the common ones.

mod atomic;
mod bulk;
mod heap;
mod line_index;
pub mod locate;
mod mbarrier;
pub mod ordered;
mod payload;
pub mod pending;
pub mod plain;
pub mod remote;
mod special;
mod texture;

use self::locate::{Compact, Target};
use self::payload::{MAX_WIDTH, gather, is_uniform, lane_bytes, rows_for, scatter, set_lane_bytes};
use self::pending::LINE_BYTES;
use super::kernel::SlotCopy;
use super::lanes::{Lanes, Row, WARP_SIZE, each_lane};
use super::registers::{DecodedOperand, Registers};
use super::state::{Core, LaneAccess, StepOutcome};
use super::step::{Issued, Stepped};
use gpusim_ir::address_map::{PARAM_WINDOW, space_of};
use gpusim_ir::vectorized;
use gpusim_ir::{Access, Order, Space};

impl LaneAccess {
    #[inline]
    pub fn clear(&mut self, width: u32) {
        (self.global, self.constant, self.shared, self.local, self.remote) = Default::default();
        (self.width, self.is_ordered) = (width, false);
    }
}

impl Target {
    fn of(access: Access, writes: bool) -> Self {
        Target { space: access.space, word: 0, offset: access.offset, width: access.bytes(), writes }
    }
}

/// Writes loaded bytes to a load's results.
#[inline(always)]
fn deliver(registers: &mut Registers, results: &[DecodedOperand], lanes: Lanes, access: Access, rows: &[Row]) {
    for (element, &place) in results.iter().enumerate() {
        if access.ty.bytes() >= 4 {
            registers.set_row(place, lanes, &rows[element]);
        } else {
            registers.set_row(place, lanes, &payload::extract_element(rows, access, element));
        }
    }
}

vectorized! {
    fn load(core: &mut Core, issued: Issued, access: Access, rows: &mut [Row]) -> Stepped {
        let compact = core.locate(issued, Target::of(access, false))?;
        let mut lanes = issued.lanes;
        if !core.lane_access.global.is_empty() && (access.order != Order::Weak || core.meets_ordered_access()) {
            core.defer(issued, &[]);
            lanes -= core.lane_access.global;
        }
        if !core.lane_access.remote.is_empty() {
            core.defer_remote(issued, &[]);
            lanes -= core.lane_access.remote;
        }
        if !lanes.is_empty() {
            core.read_located(issued, compact, rows);
            deliver(&mut core.warps[issued.warp].registers, &issued.decoded.results, lanes, access, rows);
        }
        Ok(StepOutcome::Accessed)
    }
}

vectorized! {
    fn store(core: &mut Core, issued: Issued, access: Access, rows: &mut [Row]) -> Stepped {
        let compact = core.locate(issued, Target::of(access, true))?;
        for (element, &place) in issued.decoded.operands[2..].iter().enumerate() {
            let values = core.warps[issued.warp].registers.row(&issued.context.kernel.constants, place);
            if access.ty.bytes() >= 4 || element == 0 {
                rows[element] = *values;
            } else {
                payload::insert_element(rows, access, element, values);
            }
        }
        if !core.lane_access.remote.is_empty() {
            core.defer_remote(issued, rows);
        }
        core.write_located(issued, compact, rows);
        Ok(StepOutcome::Accessed)
    }
}

impl Core {
    /// Lends `count` rows of scratch, holding junk.
    #[inline(always)]
    fn with_rows<T>(&mut self, count: usize, work: impl FnOnce(&mut Core, &mut [Row]) -> T) -> T {
        let mut rows = std::mem::take(&mut self.rows);
        if rows.len() < count {
            rows.resize(count, [0; WARP_SIZE]);
        }
        let result = work(self, &mut rows[..count]);
        self.rows = rows;
        result
    }

    pub(super) fn load(&mut self, issued: Issued, access: Access) -> Stepped {
        self.with_rows(rows_for(access.bytes()), |core, rows| load(core, issued, access, rows))
    }

    pub(super) fn store(&mut self, issued: Issued, access: Access) -> Stepped {
        self.with_rows(rows_for(access.bytes()), |core, rows| store(core, issued, access, rows))
    }

    /// Spill code, which needs no checks.
    pub(super) fn copy_slot(&mut self, issued: Issued, slot: SlotCopy) -> StepOutcome {
        let (SlotCopy::Spill(word) | SlotCopy::Reload(word)) = slot;
        let word = self.warps[issued.warp].flow.current.frame / 4 + word;
        if let SlotCopy::Spill(_) = slot {
            let values = self.operand(issued, 0);
            issued.lanes.blend(self.warps[issued.warp].local.row_mut(word), &values);
        } else {
            let values = *self.warps[issued.warp].local.row(word);
            self.set_results(issued, &[values]);
        }
        self.lane_access.clear(4);
        (self.lane_access.local, self.lane_access.offsets) = (issued.lanes, [4 * word; WARP_SIZE]);
        StepOutcome::Accessed
    }

    /// Reads what `self.lane_access` names. A lane that is in no space reads zero.
    #[inline(always)]
    fn read_located(&mut self, issued: Issued, compact: Option<Compact>, rows: &mut [Row]) {
        let (lane_access, warp) = (&self.lane_access, &mut self.warps[issued.warp]);
        if let Some(Compact { allocation, base }) = compact
            && let Some((_, found)) = issued.context.storage.find(base, 0)
        {
            let offsets = each_lane(|lane| {
                if issued.lanes.has(lane) { lane_access.addresses[lane] } else { base }.wrapping_sub(base) as u32
            });
            gather(found.words_from(base), &offsets, lane_access.width, rows);
            if warp.sees_pending && self.pending.may_touch(allocation) {
                self.overlay_pending(rows);
            }
        } else if lane_access.shared == issued.lanes {
            let first = lane_access.offsets[issued.lanes.first()];
            let offsets = each_lane(|lane| if issued.lanes.has(lane) { lane_access.offsets[lane] } else { first });
            gather(&self.blocks[warp.block].shared, &offsets, lane_access.width, rows);
        } else if lane_access.local == issued.lanes && lane_access.width >= 4 && is_uniform(&lane_access.offsets) {
            rows.iter_mut().zip(lane_access.offsets[0] / 4..).for_each(|(row, word)| *row = *warp.local.row(word));
        } else {
            self.read_each_lane(issued, rows);
        }
    }

    fn read_each_lane(&mut self, issued: Issued, rows: &mut [Row]) {
        let (lane_access, warp) = (&self.lane_access, &mut self.warps[issued.warp]);
        for (word, row) in (0..).zip(rows.iter_mut()) {
            *row = [0; WARP_SIZE];
            let within = |lane: usize| (lane_access.offsets[lane] / 4 + word, lane_access.offsets[lane] % 4 * 8);
            for lane in lane_access.local.iter() {
                row[lane] = warp.local.row(within(lane).0)[lane] >> within(lane).1;
            }
            for lane in lane_access.shared.iter() {
                row[lane] = self.blocks[warp.block].shared[within(lane).0 as usize] >> within(lane).1;
            }
        }
        for lane in (lane_access.global | lane_access.constant).iter() {
            set_lane_bytes(
                rows,
                lane,
                &self.read_device(issued, self.lane_access.addresses[lane], self.lane_access.width),
            );
        }
    }

    /// Checked bytes of global, constant or parameter memory, as the warp sees them.
    fn read_device(&self, Issued { context, warp, .. }: Issued, address: u64, width: u32) -> [u8; MAX_WIDTH] {
        let mut bytes = [0; MAX_WIDTH];
        let wanted = &mut bytes[..width as usize];
        if space_of(address) == Space::Param {
            wanted.copy_from_slice(&context.kernel.parameters[(address - PARAM_WINDOW) as usize..][..width as usize]);
        } else if let Ok(stored) = context.storage.bytes(address, width.into()) {
            wanted.copy_from_slice(stored);
            self.pending
                .line(address)
                .filter(|_| self.warps[warp].sees_pending)
                .inspect(|line| line.overlay(address, wanted));
        }
        bytes
    }

    fn overlay_pending(&self, rows: &mut [Row]) {
        let mut last = (u64::MAX, None);
        for lane in self.lane_access.global.iter() {
            let address = self.lane_access.addresses[lane];
            if last.0 != address / LINE_BYTES as u64 {
                last = (address / LINE_BYTES as u64, self.pending.line(address));
            }
            if let Some(line) = last.1 {
                let mut bytes = lane_bytes(rows, lane);
                line.overlay(address, &mut bytes[..self.lane_access.width as usize]);
                set_lane_bytes(rows, lane, &bytes);
            }
        }
    }

    fn meets_ordered_access(&self) -> bool {
        let is_ordered =
            |lane: usize| self.pending.line(self.lane_access.addresses[lane]).is_some_and(|line| line.is_ordered);
        self.pending.has_ordered() && self.lane_access.global.iter().any(is_ordered)
    }

    /// Writes what `self.lane_access` names.
    #[inline(always)]
    fn write_located(&mut self, issued: Issued, compact: Option<Compact>, rows: &[Row]) {
        let (lane_access, warp) = (&self.lane_access, &mut self.warps[issued.warp]);
        if !lane_access.shared.is_empty() {
            scatter(
                &mut self.blocks[warp.block].shared,
                &lane_access.offsets,
                lane_access.shared,
                lane_access.width,
                rows,
            );
            self.has_progressed = true;
        }
        if !lane_access.local.is_empty() {
            let is_one_row = lane_access.width >= 4 && is_uniform(&lane_access.offsets);
            for (word, row) in (0..).zip(rows) {
                if is_one_row {
                    lane_access.local.blend(warp.local.row_mut(lane_access.offsets[0] / 4 + word), row);
                    continue;
                }
                for (lane, offset) in lane_access.local.iter().map(|lane| (lane, lane_access.offsets[lane])) {
                    payload::insert(
                        &mut warp.local.row_mut(offset / 4 + word)[lane],
                        offset,
                        lane_access.width,
                        row[lane],
                    );
                }
            }
        }
        if lane_access.global.is_empty() {
            return;
        }
        (self.has_progressed, warp.sees_pending) = (true, true);
        if self.meets_ordered_access() {
            return self.defer(issued, rows);
        }
        self.write_each_lane(issued, compact, rows);
    }

    fn write_each_lane(&mut self, issued: Issued, compact: Option<Compact>, rows: &[Row]) {
        let LaneAccess { addresses, global, width, .. } = &self.lane_access;
        let mut lanes = global.iter().peekable();
        while let Some(&first) = lanes.peek() {
            let found = || issued.context.storage.find(addresses[first], 0).map_or(0, |(allocation, _)| allocation);
            let line =
                self.pending.line_mut(addresses[first], compact.map_or_else(found, |compact| compact.allocation));
            while let Some(lane) =
                lanes.next_if(|&lane| addresses[lane] / LINE_BYTES as u64 == addresses[first] / LINE_BYTES as u64)
            {
                match width {
                    4 => line.write(addresses[lane], &rows[0][lane].to_le_bytes()),
                    _ => line.write(addresses[lane], &lane_bytes(rows, lane)[..*width as usize]),
                }
            }
        }
    }
}
