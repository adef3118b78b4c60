//! Decodes a program's instructions for one launch, and picks the quick way to execute each.

use rustc_hash::FxHashMap;

use super::access::plain::PlainAccess;
use super::arithmetic::{Stretches, VectorLoop, VectorOp, alu_kernel_for, alu_loop, kernel_for};
use super::kernel::{Action, Decoded, DecodedKernel, Grid, SlotCopy, arithmetic_of};
use super::lanes::{Lanes, WARP_SIZE, each_lane};
use super::modifiers::ModifiedOperand;
use super::registers::{AlignedRow, DecodedOperand};
use super::storage::Storage;
use crate::resources::record_bytes;
use crate::what_if::WhatIf;
use gpusim_compiler::Emitted;
use gpusim_ir::address_map::{conversion, window_of};
use gpusim_ir::machine::{Alu, Class, Control, Effect, Extent, Instr, Operation, Reg, Value};
use gpusim_ir::semantics::warp_op;
use gpusim_ir::{AsyncOp, Order, Space, Special, Type, WarpOp};

/// After a warp's registers come a row for discarded results, those for modified operands, and the words that calls pass.
const SCRATCH_ROWS: u32 = 33;

/// Fills in the kernel's code and constants, and adds the rows that its instructions need beyond their registers.
pub fn decode(kernel: &mut DecodedKernel, grid: Grid, storage: &Storage) {
    let program = kernel.program;
    let mut decoder = Decoder { kernel, pooled: FxHashMap::default(), grid, storage };
    kernel.code = program.code.iter().map(|emitted| decoder.decode(emitted)).collect();
    for what_if in &kernel.options.what_if {
        for &pc in if let WhatIf::NoBarriers(places) = what_if { &places[..] } else { &[] } {
            let barrier = &mut kernel.code[pc as usize];
            (barrier.op, barrier.action, barrier.depends_on_time) = (Operation::Nop, Action::Nothing, false);
        }
    }
    let plain_vector = |decoded: &Decoded| match decoded.action {
        Action::Vector(op) if decoded.modified.is_empty() => Some(op.with_guard(decoded.guard, decoded.guard_flip)),
        _ => None,
    };
    kernel.stretches = Stretches::new(kernel.code.iter().map(plain_vector).collect());
    kernel.rows_per_warp = kernel.rows_per_warp.max(kernel.stretches.registers());
}

struct Decoder<'k, 'a> {
    kernel: &'k mut DecodedKernel<'a>,
    pooled: FxHashMap<u32, DecodedOperand>,
    grid: Grid,
    storage: &'k Storage,
}

impl Decoder<'_, '_> {
    fn decode(&mut self, emitted: &Emitted) -> Decoded {
        let (instr, array_bytes) = (&emitted.instr, self.kernel.program.reachable_frame_bytes(emitted));
        let is_value = |reg: &&Reg| reg.class() != Class::Predicate || !matches!(instr.op, Operation::Atomic(..));
        let mut results: Box<[DecodedOperand]> =
            instr.results.iter().filter(is_value).map(|&reg| self.result(reg)).collect();
        let operands = instr.operands.iter().enumerate();
        let mut operands: Box<[DecodedOperand]> =
            operands.map(|(word, &value)| self.operand(value, is_mask(instr, word))).collect();
        match instr.op {
            Operation::SetArgument(word) => results = [self.argument(word)].into(),
            Operation::GetArgument(word) => operands = [self.argument(word)].into(),
            _ => {}
        }
        let slot = |reg: Option<Reg>| {
            reg.filter(|reg| reg.class() == Class::Slot).map(|slot| array_bytes / 4 + slot.number() as u32)
        };
        let spill = slot(instr.results.first().copied()).map(SlotCopy::Spill);
        let mut decoded = Decoded {
            guard: instr.guard.map_or(DecodedOperand::TRUE, |guard| place_of(guard.predicate)),
            guard_flip: if instr.guard.is_some_and(|guard| guard.negated) { Lanes::ALL } else { Lanes::NONE },
            action: Action::Other,
            modified: self.modified(instr, &mut operands),
            op: instr.op,
            results,
            operands,
            slot: spill.or(slot(instr.reads().next()).map(SlotCopy::Reload)),
            depends_on_time: emitted.polls || depends_on_time(instr),
        };
        decoded.action = match self.action(&decoded, emitted, array_bytes).unwrap_or(Action::Other) {
            action if !self.kernel.options.check => action,
            Action::Vector(op) => Action::Followed(op),
            Action::Access(op) => Action::CheckedAccess(op),
            jump @ Action::Jump(_) => jump,
            _ => Action::Other,
        };
        decoded
    }

    fn closes_counting_loop(&self, jump: &Emitted) -> bool {
        jump.closes_loop && self.kernel.loops.count(jump.targets[0], self.kernel.program).is_some()
    }

    fn action(&mut self, decoded: &Decoded, emitted: &Emitted, array_bytes: u32) -> Option<Action> {
        let Decoded { op, results, operands, .. } = decoded;
        // Only the slow way counts the lanes that a guard lets through. An access counts its own, as the way that it
        // takes decides where a run ends.
        let is_access = decoded.slot.is_some() || matches!(op, Operation::Load(_) | Operation::Store(_));
        if self.kernel.options.profile && emitted.instr.is_predicated() && !is_access {
            return None;
        }
        if let Some((op, negated)) = arithmetic_of(op) {
            return Some(Action::Vector(VectorOp::new(kernel_for(op)?, Some(op), negated, results, operands)));
        }
        match *op {
            Operation::Alu(Alu::IsSpace(Space::Shared, _)) => return None,
            Operation::Alu(op) => {
                let vector = |kernel| Action::Vector(VectorOp::new(kernel, None, [false; 4], results, operands));
                return Some(
                    alu_kernel_for(op, results, operands).map_or_else(|| Action::Alu(alu_loop(op, operands)), vector),
                );
            }
            Operation::Warp(op @ WarpOp::Shuffle(_)) if !decoded.depends_on_time => return self.shuffle(op, decoded),
            Operation::Nop | Operation::Control(Control::Yield) => return Some(Action::Nothing),
            Operation::Warp(WarpOp::Sync) if emitted.instr.operands[0] == Value::ZERO => return Some(Action::Nothing),
            Operation::Control(Control::OpenBarrier) => return Some(Action::OpenBarrier(results[0])),
            Operation::Control(Control::Reconverge) => return Some(Action::Reconverge(operands[0])),
            _ => {}
        }
        if decoded.depends_on_time || results.iter().chain(operands).any(|place| place.is_predicate()) {
            return None;
        }
        let is_watched = self.kernel.resources.stack.is_some();
        Some(match *op {
            _ if is_access => Action::Access(PlainAccess::new(decoded, array_bytes).filter(|_| !is_watched)?),
            Operation::Copy | Operation::SetArgument(_) | Operation::GetArgument(_) => {
                let words = if results.len() == 2 { VectorLoop::CopyPair } else { VectorLoop::Copy };
                Action::Vector(VectorOp::new(words, None, [false; 4], results, operands))
            }
            // An estimate follows the turns of the loops that it may shorten.
            Operation::Jump if self.kernel.options.estimate.is_some() && self.closes_counting_loop(emitted) => {
                return None;
            }
            Operation::Jump if operands.is_empty() => Action::Jump(emitted.targets[0]),
            Operation::ReadSpecial(Special::ThreadIndex(axis)) => Action::ThreadIndex(*results.first()?, axis),
            Operation::ReadSpecial(Special::BlockIndex(axis)) => Action::BlockIndex(*results.first()?, axis),
            _ => return None,
        })
    }

    /// A shuffle whose distances, bounds and members are constants always reads the same lanes.
    fn shuffle(&mut self, op: WarpOp, Decoded { results, operands, .. }: &Decoded) -> Option<Action> {
        let (&values, settings) = operands.split_first()?;
        let has_row_first = !values.is_predicate() && !results.first()?.is_predicate();
        if !has_row_first
            || !settings.iter().all(|place| place.is_constant())
            || !results[1..].iter().all(|place| place.is_predicate())
        {
            return None;
        }
        let rows = settings.iter().map(|place| self.kernel.constants[place.row_number()].0);
        let inputs = Vec::from_iter([each_lane(|lane| lane as u32)].into_iter().chain(rows));
        let mut outputs = [[0; WARP_SIZE]; 2];
        warp_op(op, Lanes::ALL.0, &inputs, &mut outputs);
        let [sources, in_range] = outputs;
        let in_range = self.operand(Value::Constant(Lanes::matching(|lane| in_range[lane] != 0).0), false);
        self.kernel.constants.push(AlignedRow(sources));
        let operands = [values, DecodedOperand::constant(self.kernel.constants.len() - 1), in_range];
        Some(Action::Vector(VectorOp::new(VectorLoop::Shuffle, None, [false; 4], results, &operands)))
    }

    fn result(&mut self, reg: Reg) -> DecodedOperand {
        match reg {
            Reg::DISCARDED => self.extra_row(0),
            Reg::DISCARDED_PREDICATE => DecodedOperand::DISCARDED_PREDICATE,
            _ => place_of(reg),
        }
    }

    /// Points each operand that has a modifier at the scratch register into which it is worked out.
    fn modified(&mut self, instr: &Instr, operands: &mut [DecodedOperand]) -> Box<[ModifiedOperand]> {
        let mut modified = Vec::new();
        for &(word, modifier) in &instr.modifiers {
            let words = [usize::from(word), usize::from(word) + modifier.words() - 1];
            let from = words.map(|word| operands[word]);
            let to = words.map(|word| match from[0].is_predicate() {
                true => DecodedOperand::modified_predicate(word),
                false => self.extra_row(1 + word as u32),
            });
            words.into_iter().zip(to).for_each(|(word, place)| operands[word] = place);
            let added = [0, 1].map(|word| modifier.registers().get(word).map_or(from[0], |&reg| place_of(reg)));
            modified.push(ModifiedOperand { modifier, from, added, to });
        }
        modified.into()
    }

    fn argument(&mut self, word: u32) -> DecodedOperand {
        self.extra_row(SCRATCH_ROWS + word)
    }

    fn extra_row(&mut self, number: u32) -> DecodedOperand {
        let row = self.kernel.program.general_registers + number as usize;
        self.kernel.rows_per_warp = self.kernel.rows_per_warp.max(row + 1);
        DecodedOperand::register(row)
    }

    fn operand(&mut self, value: Value, is_predicate: bool) -> DecodedOperand {
        let bits = match value {
            Value::Reg(reg) => return place_of(reg),
            Value::Constant(bits) => bits,
            Value::Parameter(word) => {
                let bytes = self.kernel.parameters.get(4 * word as usize..).and_then(<[u8]>::first_chunk);
                bytes.map_or(0, |&bytes| u32::from_le_bytes(bytes))
            }
            Value::LaunchConstant(special) => self.launch_constant(special),
            Value::Extent(extent) => self.extent(extent) as u32,
            // A word may hold parts of several variables, and padding.
            Value::ConstantMemory(address) => u32::from_le_bytes(std::array::from_fn(|byte| {
                let address = u64::from(address) + byte as u64;
                let address = self.kernel.program.constant_on_device(Space::Const, address).unwrap_or(address);
                self.storage.bytes(address, 1).map_or(0, |bytes| bytes[0])
            })),
        };
        if is_predicate {
            return if bits & 1 != 0 { DecodedOperand::TRUE } else { DecodedOperand::FALSE };
        }
        *self.pooled.entry(bits).or_insert_with(|| {
            self.kernel.constants.push(AlignedRow([bits; WARP_SIZE]));
            DecodedOperand::constant(self.kernel.constants.len() - 1)
        })
    }

    fn extent(&self, extent: Extent) -> u64 {
        let DecodedKernel { launch, resources, program, .. } = *self.kernel;
        match extent {
            Extent::AreaStart(area) => resources.areas[usize::from(area)].start,
            Extent::RecordBytes(area) => record_bytes(program.areas[usize::from(area)].size, launch),
            Extent::SlotBytes => resources.slot_bytes,
            Extent::StackTop => program.local_bytes,
        }
    }

    fn launch_constant(&self, special: Special) -> u32 {
        let DecodedKernel { launch, config, resources, program, .. } = *self.kernel;
        let cluster = resources.cluster_size();
        let shared_tag =
            window_of(Space::Shared) as u32 - conversion(Space::Shared, config.proposals.tagged_pointers.is_some());
        match special {
            Special::BlockSize(axis) => launch.block[axis as usize],
            Special::GridSize(axis) => launch.grid[axis as usize],
            Special::ClusterSize(axis) => cluster[axis as usize],
            Special::ClusterSizeReciprocal(axis) => {
                let (size, nearest) = (cluster[axis as usize], 1.0 / cluster[axis as usize] as f32);
                if f64::from(nearest) * f64::from(size) < 1.0 { nearest.next_up() } else { nearest }.to_bits()
            }
            Special::Clusters(axis) => launch.grid[axis as usize] / cluster[axis as usize],
            Special::ClusterBlocks => cluster.into_iter().product(),
            Special::HasClusters => resources.cluster.is_some().into(),
            Special::WarpSlots => config.limits.warps_per_sm,
            Special::Sms => config.sms,
            Special::GridId => self.grid.id,
            Special::Environment(1) => (self.grid.workspace >> 32) as u32,
            Special::Environment(2) => self.grid.workspace as u32,
            // OpenCL's numbers of groups and of dimensions. The registers before them are offsets, which are 0.
            Special::Environment(number @ 6..=8) => launch.grid[usize::from(number - 6)],
            Special::Environment(9) => (0..3)
                .rposition(|axis| launch.grid[axis] > 1 || launch.block[axis] > 1)
                .map_or(1, |axis| axis as u32 + 1),
            Special::ReservedShared => shared_tag + program.shared_origin() + resources.reserved_shared_start() as u32,
            Special::DynamicSharedBytes => launch.dynamic_shared_bytes as u32,
            Special::DynamicBlockBytes => launch.dynamic_block_bytes as u32,
            Special::DynamicLocalBytes => launch.dynamic_local_bytes as u32,
            Special::BlockSlots => resources.occupancy.blocks_per_sm * config.sms,
            Special::TotalSharedBytes => {
                (resources.source_shared_bytes as u32).next_multiple_of(config.shared.allocation_unit_bytes)
            }
            _ => 0,
        }
    }
}

fn depends_on_time(instr: &Instr) -> bool {
    use Operation::*;
    match instr.op {
        Load(access) | Store(access) => access.order != Order::Weak,
        Atomic(access, _) => {
            access.space != Space::Shared || access.order != Order::Relaxed || !instr.results.is_empty()
        }
        ReadSpecial(_) => instr.op.effect() == Effect::Ordered,
        Async(op) => !matches!(op, AsyncOp::BulkCommit | AsyncOp::ProxyFence | AsyncOp::WarpgroupFence),
        Exit | Barrier(_) | Mbarrier(..) | Fence(_) | Print | Malloc | Free | Trap | AssertFail => true,
        _ => false,
    }
}

pub fn place_of(reg: Reg) -> DecodedOperand {
    if reg.class() == Class::Predicate {
        DecodedOperand::predicate(reg.number())
    } else {
        DecodedOperand::register(reg.number())
    }
}

/// Vector loops read predicates as masks, so a constant in such a place must become one.
fn is_mask(instr: &Instr, word: usize) -> bool {
    let op = match instr.op {
        Operation::Compute(op) => op,
        Operation::Alu(Alu::PredicateLogic(_)) => return true,
        // These are mostly constants, which pick their loops or which those need not read.
        Operation::Alu(Alu::Add3 { .. } | Alu::ShiftAdd { .. } | Alu::MinMax { .. }) => return word >= 3,
        _ => return false,
    };
    op.operand_types().into_iter().flat_map(|ty| std::iter::repeat_n(ty, ty.words())).nth(word) == Some(Type::Pred)
}
