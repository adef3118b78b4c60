//! Atomics: at once in shared memory, and at the end of the window in global memory.

use super::deliver;
use super::locate::Target;
use super::payload::{MAX_WIDTH, rows_for, set_lane_bytes};
use crate::exec::decoder::place_of;
use crate::exec::lanes::{Lanes, Row, WARP_SIZE};
use crate::exec::state::{Core, StepOutcome};
use crate::exec::step::{Issued, Stepped};
use crate::fault::FaultKind;
use gpusim_ir::machine::Class;
use gpusim_ir::semantics::atomic;
use gpusim_ir::{Access, AtomicOp, Space, Type};

/// Applies one lane's atomic to its bytes of memory, and returns whether they changed.
#[inline]
pub fn update(memory: &mut [u8], op: AtomicOp, access: Access, space: Space, operands: &[Row], lane: usize) -> bool {
    let words = access.ty.words();
    let operand = |index: usize| {
        let rows = operands.get(index * words..(index + 1) * words).unwrap_or_default();
        rows.iter().rev().fold(0, |high, row| high << 32 | u64::from(row[lane]))
    };
    if let Ok(word) = <&mut [u8; 4]>::try_from(&mut *memory)
        && access.elements == 1
    {
        let new = (atomic(op, access.ty, space, u32::from_le_bytes(*word).into(), operand(0), operand(1)) as u32)
            .to_le_bytes();
        return std::mem::replace(word, new) != new;
    }
    let elements = usize::from(access.elements);
    let value = |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
    let size = access.ty.bytes() as usize;
    // A 128-bit compare-and-swap is two elements that succeed or fail together.
    let differs = |(element, bytes)| value(bytes) != operand(element);
    if op == AtomicOp::CompareAndSwap && elements > 1 && memory.chunks(size).enumerate().any(differs) {
        return false;
    }
    let mut has_changed = false;
    for (element, bytes) in memory.chunks_mut(size).enumerate() {
        let old = value(bytes);
        let new = atomic(op, access.ty, space, old, operand(element), operand(elements + element));
        bytes.copy_from_slice(&new.to_le_bytes()[..size]);
        has_changed |= new != old;
    }
    has_changed
}

/// The lanes that find their bank free. A wide access goes through the banks a part of the warp at a time.
fn first_in_each_bank(lanes: Lanes, offsets: &Row, width: usize, banks: u32) -> Lanes {
    let lanes_at_once = WARP_SIZE / width.div_ceil(4);
    let (mut taken, mut first) = ([0_u64; 2], Lanes::NONE);
    for lane in lanes.iter() {
        let (taken, bank) = (&mut taken[lane / lanes_at_once], 1 << (offsets[lane] / 4 % banks));
        if *taken & bank == 0 {
            first |= Lanes::only(lane);
        }
        *taken |= bank;
    }
    first
}

impl Core {
    #[inline(always)]
    pub(in crate::exec) fn atomic(&mut self, issued: Issued, access: Access, op: AtomicOp) -> Stepped {
        self.locate(issued, Target::of(access, true))?;
        if !self.lane_access.local.is_empty() {
            let message = "atomic on local memory; atomics work only on global and shared memory".to_owned();
            return Err(self.fault(issued, self.lane_access.local.first(), FaultKind::WrongSpace, message));
        }
        let mut issued = issued;
        if let Some(&done) = self.emitted(issued).instr.results.last().filter(|reg| reg.class() == Class::Predicate) {
            // Another block adds no floats, so the code has a loop for those.
            if access.ty.is_float() {
                self.lane_access.remote = Lanes::NONE;
            }
            let served = self.lane_access.global | self.lane_access.remote;
            self.warps[issued.warp].registers.set_predicate(place_of(done), issued.lanes, served);
            (self.lane_access.shared, issued.lanes) = (Lanes::NONE, served);
        }
        let operand_count = issued.decoded.operands.len() - 2;
        self.with_rows(operand_count + rows_for(access.bytes()), |core, rows| {
            let (operands, old) = rows.split_at_mut(operand_count);
            operands.iter_mut().zip(2..).for_each(|(row, word)| *row = core.operand(issued, word));
            if !core.lane_access.global.is_empty() {
                core.defer(issued, operands);
            }
            if !core.lane_access.remote.is_empty() {
                core.defer_remote(issued, operands);
            }
            old.fill([0; 32]);
            let (warp, width) = (&mut core.warps[issued.warp], access.bytes() as usize);
            let words = &mut core.blocks[warp.block].shared;
            let mut lanes = core.lane_access.shared;
            // Counting is by far the commonest use.
            if op == AtomicOp::Add && matches!(access.ty, Type::U32 | Type::S32) && access.elements == 1 {
                for lane in std::mem::take(&mut lanes).iter() {
                    let word = &mut words[core.lane_access.offsets[lane] as usize / 4];
                    old[0][lane] = std::mem::replace(word, word.wrapping_add(operands[0][lane]));
                    core.has_progressed |= operands[0][lane] != 0;
                }
            }
            let shared: &mut [u8] = bytemuck::cast_slice_mut(words);
            if let AtomicOp::TryStore { .. } = op {
                let banks = issued.context.kernel.config.shared.banks;
                core.lane_access.shared =
                    first_in_each_bank(std::mem::take(&mut lanes), &core.lane_access.offsets, width, banks);
                for lane in core.lane_access.shared.iter() {
                    let memory = &mut shared[core.lane_access.offsets[lane] as usize..][..width];
                    let expected = operands.iter().flat_map(|row| row[lane].to_le_bytes());
                    old[0][lane] = memory.iter().copied().eq(expected.take(width)).into();
                    core.has_progressed |= update(memory, op, access, Space::Shared, operands, lane);
                }
            }
            for lane in lanes.iter() {
                let memory = &mut shared[core.lane_access.offsets[lane] as usize..][..width];
                if !issued.decoded.results.is_empty() {
                    let mut bytes = [0; MAX_WIDTH];
                    bytes[..width].copy_from_slice(memory);
                    set_lane_bytes(old, lane, &bytes);
                }
                core.has_progressed |= update(memory, op, access, Space::Shared, operands, lane);
            }
            let deferred = core.lane_access.global | core.lane_access.remote;
            deliver(&mut warp.registers, &issued.decoded.results, issued.lanes - deferred, access, old);
        });
        Ok(StepOutcome::Accessed)
    }
}
