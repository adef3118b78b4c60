//! Instructions that reach memory in ways of their own: copies, matrices, prefetches and printing.

use super::locate::Target;
use super::payload::{gather, rows_for, scatter, set_lane_bytes};
use crate::exec::MAX_PRINTED_BYTES;
use crate::exec::lanes::{Lanes, Row, WARP_SIZE, each_lane};
use crate::exec::state::{Core, StepOutcome, UNINITIALIZED};
use crate::exec::step::{Issued, Stepped};
use crate::fault::{Fault, FaultKind};
use gpusim_ir::address_map::{PARAM_WINDOW, space_of};
use gpusim_ir::machine::Operation;
use gpusim_ir::semantics::{printf, transpose_8x8};
use gpusim_ir::{Access, AsyncCopy, MatrixRows, Space};

/// A row of an 8×8 matrix of 16-bit elements.
const MATRIX_ROW_BYTES: u32 = 16;
const BYTE: Target = Target { space: Space::Generic, word: 0, offset: 0, width: 1, writes: false };

impl Core {
    /// A bad address is ignored.
    pub(in crate::exec) fn prefetch(&mut self, issued: Issued, access: Access) -> StepOutcome {
        self.lane_access.clear(1);
        self.lane_access.addresses = self.wide_operand(issued, 0).map(|base| base.wrapping_add_signed(access.offset));
        let is_global =
            |address| space_of(address) == Space::Global && issued.context.storage.find(address, 1).is_some();
        self.lane_access.global = issued.lanes
            & Lanes::matching(|lane| access.space != Space::Local && is_global(self.lane_access.addresses[lane]));
        StepOutcome::Accessed
    }

    /// Copies and printing cannot queue behind the SM's ordered accesses, so they wait until those are done. Once is
    /// enough: any that are queued after that were not made before the instruction.
    pub(in crate::exec) fn must_await_commit(&mut self, issued: Issued) -> bool {
        let meets_ordered = self.pending.has_ordered()
            && match issued.decoded.op {
                Operation::AsyncCopy(copy) => {
                    let bases = self.wide_operand(issued, 2);
                    let line = |lane: usize| self.pending.line(bases[lane].wrapping_add_signed(copy.global_offset));
                    issued.lanes.iter().filter_map(line).any(|line| line.is_ordered)
                }
                _ => true,
            };
        let warp = &mut self.warps[issued.warp];
        warp.has_waited = meets_ordered && !warp.has_waited;
        warp.has_waited
    }

    /// The bytes arrive at once; only the timing model waits for them.
    #[inline(always)]
    pub(in crate::exec) fn async_copy(&mut self, issued: Issued, copy: AsyncCopy) -> Stepped {
        let width = u32::from(copy.bytes);
        let addresses = self.wide_operand(issued, 2).map(|base| base.wrapping_add_signed(copy.global_offset));
        let unread = addresses.map(|address| if copy.has_size_in_address { address as u32 % width } else { 0 });
        let (given, scale) =
            (self.operand(issued, 4), if issued.decoded.operands[4].is_predicate() { width } else { 1 });
        let sizes: Row = each_lane(|lane| (given[lane] * scale).saturating_sub(unread[lane]));
        let addresses: [u64; WARP_SIZE] = each_lane(|lane| addresses[lane] - u64::from(unread[lane]));
        let source = Target { space: Space::Global, word: 2, offset: copy.global_offset, width, writes: false };
        let mut rows = [[0; WARP_SIZE]; 4];
        let rows = &mut rows[..rows_for(width)];

        let whole = Issued { lanes: issued.lanes & Lanes::matching(|lane| sizes[lane] >= width), ..issued };
        let mut read = Lanes::NONE;
        if !whole.lanes.is_empty() {
            let compact = self.locate(whole, source)?;
            self.read_located(whole, compact, rows);
            read = self.lane_access.global;
        }
        // What lies past a shorter size is zeros, and need not exist.
        for lane in (issued.lanes - whole.lanes).iter() {
            let mut bytes = [0; _];
            if sizes[lane] != 0
                && addresses[lane].is_multiple_of(u64::from(width))
                && [0, u64::from(sizes[lane]) - 1]
                    .into_iter()
                    .all(|byte| self.resolve(issued, Target { width: 1, ..source }, addresses[lane] + byte).is_some())
            {
                bytes = self.read_device(issued, addresses[lane], sizes[lane]);
                if space_of(addresses[lane]) == Space::Global {
                    read |= Lanes::only(lane);
                }
            } else if sizes[lane] != 0 {
                self.access_fault(issued, source, lane, addresses[lane])?;
            }
            set_lane_bytes(rows, lane, &bytes);
        }

        self.locate(issued, Target { space: Space::Shared, word: 0, offset: copy.shared_offset, width, writes: true })?;
        self.write_located(issued, None, rows);
        (self.lane_access.global, self.lane_access.addresses) = (read, addresses);
        Ok(StepOutcome::Accessed)
    }

    /// Returns the lanes that give the address of a row.
    fn locate_matrix_rows(&mut self, issued: Issued, rows: MatrixRows, writes: bool) -> Result<Lanes, Box<Fault>> {
        let lanes = issued.lanes & Lanes(u32::MAX >> (32 - 8 * rows.matrices));
        let target = Target { space: rows.space, word: 0, offset: rows.offset, width: MATRIX_ROW_BYTES, writes };
        self.locate(Issued { lanes, ..issued }, target)?;
        let strays = self.lane_access.global | self.lane_access.local | self.lane_access.constant;
        if !strays.is_empty() {
            return Err(self.fault(
                issued,
                strays.first(),
                FaultKind::WrongSpace,
                "the rows of a matrix must be in shared memory".into(),
            ));
        }
        Ok(self.lane_access.shared)
    }

    /// Four neighbouring lanes hold a row: the lanes that have a word of this matrix, and where each word is.
    fn matrix_words(&self, located: Lanes, matrix: usize) -> (Lanes, Row) {
        let lanes = Lanes::matching(|lane| located.has(8 * matrix + lane / 4));
        (
            lanes,
            each_lane(|lane| {
                if lanes.has(lane) {
                    self.lane_access.offsets[8 * matrix + lane / 4] + 4 * (lane as u32 % 4)
                } else {
                    0
                }
            }),
        )
    }

    pub(in crate::exec) fn load_matrices(&mut self, issued: Issued, rows: MatrixRows) -> Stepped {
        let located = self.locate_matrix_rows(issued, rows, false)?;
        let mut matrices = [[0; WARP_SIZE]; 4];
        for (index, matrix) in
            matrices.iter_mut().enumerate().take(if located.is_empty() { 0 } else { rows.matrices.into() })
        {
            let (_, offsets) = self.matrix_words(located, index);
            gather(&self.blocks[self.warps[issued.warp].block].shared, &offsets, 4, std::slice::from_mut(matrix));
            if rows.transposes {
                *matrix = transpose_8x8(matrix);
            }
        }
        self.set_results(issued, &matrices);
        Ok(StepOutcome::Accessed)
    }

    pub(in crate::exec) fn store_matrices(&mut self, issued: Issued, rows: MatrixRows) -> Stepped {
        let located = self.locate_matrix_rows(issued, rows, true)?;
        for index in 0..rows.matrices.into() {
            let (lanes, offsets) = self.matrix_words(located, index);
            let matrix = self.operand(issued, 2 + index);
            let matrix = if rows.transposes { transpose_8x8(&matrix) } else { matrix };
            scatter(&mut self.blocks[self.warps[issued.warp].block].shared, &offsets, lanes, 4, &[matrix]);
        }
        self.has_progressed = true;
        Ok(StepOutcome::Accessed)
    }

    /// The error is the address.
    fn generic_byte(&self, issued: Issued, lane: usize, generic: u64) -> Result<u8, u64> {
        let warp = &self.warps[issued.warp];
        let (space, address) = self.resolve(issued, BYTE, generic).ok_or(generic)?;
        let word = match space {
            Space::Shared => self.blocks[warp.block].shared[address as usize / 4],
            Space::Block => {
                let word = (issued.context.kernel.resources.block_start + address) as usize / 4;
                self.blocks[warp.block].shared.get(word).copied().unwrap_or(UNINITIALIZED)
            }
            Space::Local => warp.local.row(address as u32 / 4)[lane],
            Space::Param => return Ok(self.read_device(issued, PARAM_WINDOW + address, 1)[0]),
            _ => return Ok(self.read_device(issued, address, 1)[0]),
        };
        Ok(word.to_le_bytes()[address as usize % 4])
    }

    pub(in crate::exec) fn print(&mut self, issued: Issued) -> Stepped {
        let (formats, arguments) = (self.wide_operand(issued, 0), self.wide_operand(issued, 2));
        let mut results = [0; WARP_SIZE];
        for lane in issued.lanes.iter() {
            match printf::format(formats[lane], arguments[lane], |address| self.generic_byte(issued, lane, address)) {
                Ok(printed) => {
                    if self.printed.len() <= MAX_PRINTED_BYTES {
                        self.printed.extend(printed.text);
                    }
                    results[lane] = printed.result as u32;
                }
                Err(address) => self.access_fault(issued, BYTE, lane, address)?,
            }
        }
        self.set_results(issued, &[results]);
        Ok(StepOutcome::Done)
    }

    pub(in crate::exec) fn failed_assertion(&self, issued: Issued) -> Box<Fault> {
        const MAX_TEXT_BYTES: usize = 4096;
        let lane = issued.lanes.first();
        let text = |word: usize| {
            let addresses = (0..MAX_TEXT_BYTES as u64).map(|at| self.wide_operand(issued, word)[lane].wrapping_add(at));
            let bytes: Vec<u8> = addresses
                .map_while(|address| self.generic_byte(issued, lane, address).ok().filter(|&byte| byte != 0))
                .collect();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let message = format!(
            "assertion `{}` failed in `{}` ({}:{})",
            text(0),
            (issued.context.kernel.program.demangler.full)(&text(5)),
            text(2),
            self.operand(issued, 4)[lane]
        );
        self.fault(issued, lane, FaultKind::Assertion, message)
    }
}
