//! A program decoded for one launch: dense instructions whose operands are resolved to rows.

use rustc_hash::FxHashMap;

use super::access::plain::PlainAccess;
use super::arithmetic::{self, VectorOp, kernel_for};
use super::lanes::{Lanes, WARP_SIZE};
use super::registers::{AlignedRow, DecodedOperand};
use super::spin::Loops;
use super::trace::Replayed;
use crate::options::RunOptions;
use crate::resources::{LaunchResources, record_bytes};
use gpusim_arch::LaunchShape;
use gpusim_arch::config::Config;
use gpusim_compiler::{Emitted, Pc, Program};
use gpusim_ir::address_map::{conversion, is_wide, window_of};
use gpusim_ir::machine::{Class, Effect, Extent, Instr, Operation, Reg, Value};
use gpusim_ir::{Arithmetic, Axis, Order, Space, Special, Type};

/// What the driver gives a launch.
#[derive(Clone, Copy)]
pub struct Grid {
    pub id: u32,
    /// The address of the counter behind cooperative groups' grid barrier, or 0.
    pub workspace: u64,
}

impl Grid {
    pub const WORKSPACE_BYTES: u64 = 32;

    /// Whether the launch is cooperative. The address is then passed in `%envreg1` and `%envreg2`, for atomics on the
    /// counter. In any other launch those two are offsets of OpenCL's, which come with more registers of their kind.
    pub fn needs_workspace(program: &Program, is_known_to_be_cuda: bool) -> bool {
        let instrs = || program.code.iter().map(|emitted| &emitted.instr);
        let registers = instrs().flat_map(|instr| &instr.operands).fold(0_u32, |registers, value| match value {
            Value::LaunchConstant(Special::Environment(number)) => registers | 1 << number,
            _ => registers,
        });
        let has_atomic =
            || instrs().any(|instr| matches!(instr.op, Operation::Atomic(access, _) if is_wide(access.space)));
        registers == 1 << 1 | 1 << 2 && (is_known_to_be_cuda || has_atomic())
    }
}

pub struct DecodedKernel<'a> {
    pub program: &'a Program,
    pub launch: &'a LaunchShape,
    /// The bytes of each parameter.
    pub arguments: &'a [Vec<u8>],
    pub resources: &'a LaunchResources,
    pub config: &'a Config,
    pub options: &'a RunOptions,
    pub code: Vec<Decoded>,
    /// Immediates, parameters and launch sizes, the same in every lane.
    pub constants: Vec<AlignedRow>,
    pub parameters: Vec<u8>,
    /// The general registers, then the words that calls pass.
    pub rows_per_warp: usize,
    pub warps_per_block: usize,
    /// For each warp of a block, `%tid.x`, `.y` and `.z`.
    pub thread_indices: Vec<[AlignedRow; 3]>,
    pub loops: Loops,
    /// Present if nothing is decoded or executed.
    pub replayed: Option<Replayed<'a>>,
}

#[repr(C)]
pub struct Decoded {
    pub guard: DecodedOperand,
    /// All lanes where the guard is negated.
    pub guard_flip: Lanes,
    pub action: Action,
    pub op: Operation,
    pub results: Box<[DecodedOperand]>,
    pub operands: Box<[DecodedOperand]>,
    pub slot: Option<SlotCopy>,
    /// What it does depends on when it does it, or another warp may be waiting for it.
    pub depends_on_time: bool,
}

/// The quick way to execute an instruction. Where there is none, or it declines, the instruction goes by `op`.
#[repr(u8)]
pub enum Action {
    Vector(VectorOp),
    /// The same in a checked run, where it comes after the checks have followed its pointers.
    Followed(VectorOp),
    Access(PlainAccess),
    /// The same in a checked run. It goes by `op`, but is logged as plain, so that the warp's runs end where they would.
    CheckedAccess(PlainAccess),
    Jump(Pc),
    ThreadIndex(DecodedOperand, Axis),
    BlockIndex(DecodedOperand, Axis),
    Other,
}

/// Spill code, and the word of the frame that it reaches.
#[derive(Clone, Copy)]
pub enum SlotCopy {
    Spill(u32),
    Reload(u32),
}

impl<'a> DecodedKernel<'a> {
    /// The arguments have the parameters' sizes, and the launch is within the chip's limits.
    pub fn new(
        program: &'a Program,
        launch: &'a LaunchShape,
        arguments: &'a [Vec<u8>],
        resources: &'a LaunchResources,
        config: &'a Config,
        options: &'a RunOptions,
        grid: Grid,
    ) -> Self {
        let mut kernel =
            DecodedKernel { arguments, ..DecodedKernel::undecoded(program, launch, resources, config, options) };
        kernel.parameters = vec![0; program.parameter_bytes.next_multiple_of(4) as usize];
        for (region, argument) in program.parameters.iter().zip(arguments) {
            kernel.parameters[region.address as usize..][..argument.len()].copy_from_slice(argument);
        }
        let mut decoder = Decoder { kernel: &mut kernel, pooled: FxHashMap::default(), grid };
        let code = program.code.iter().map(|emitted| decoder.decode(emitted));
        kernel.code = code.collect();
        kernel
    }

    pub fn undecoded(
        program: &'a Program,
        launch: &'a LaunchShape,
        resources: &'a LaunchResources,
        config: &'a Config,
        options: &'a RunOptions,
    ) -> Self {
        let [width, height, _] = launch.block;
        let warps_per_block = (launch.threads_per_block() as usize).div_ceil(WARP_SIZE);
        let indices_of = |warp: usize| {
            let row = |index: &dyn Fn(u32) -> u32| {
                AlignedRow(std::array::from_fn(|lane| index((warp * WARP_SIZE + lane) as u32)))
            };
            [
                row(&|thread| thread % width),
                row(&|thread| thread / width % height),
                row(&|thread| thread / width / height),
            ]
        };
        DecodedKernel {
            program,
            launch,
            arguments: &[],
            resources,
            config,
            options,
            code: Vec::new(),
            constants: Vec::new(),
            parameters: Vec::new(),
            rows_per_warp: program.general_registers,
            warps_per_block,
            thread_indices: (0..warps_per_block).map(indices_of).collect(),
            loops: Loops::new(program),
            replayed: None,
        }
    }

    pub fn at(&self, pc: Pc) -> &Decoded {
        &self.code[pc as usize]
    }

    /// The space and address of an offset in a block's data.
    pub fn place_in_block(&self, offset: u64) -> (Space, u64) {
        offset.checked_sub(self.resources.block_start).map_or((Space::Shared, offset), |within| (Space::Block, within))
    }

    /// Blocks are numbered x first.
    pub fn block_index(&self, block: u64) -> [u32; 3] {
        let [width, height, _] = self.launch.grid.map(u64::from);
        [block % width, block / width % height, block / width / height].map(|index| index as u32)
    }
}

/// The arithmetic of an operation, and which operands it negates.
pub fn arithmetic_of(op: &Operation) -> Option<(&Arithmetic, [bool; 4])> {
    match op {
        Operation::Compute(op) => Some((op, [false; 4])),
        Operation::SignedFma { fma, negates_product, negates_addend } => {
            Some((fma, [*negates_product, false, *negates_addend, false]))
        }
        _ => None,
    }
}

struct Decoder<'k, 'a> {
    kernel: &'k mut DecodedKernel<'a>,
    pooled: FxHashMap<u32, DecodedOperand>,
    grid: Grid,
}

impl Decoder<'_, '_> {
    fn decode(&mut self, emitted: &Emitted) -> Decoded {
        let (instr, array_bytes) = (&emitted.instr, self.kernel.program.routines[emitted.routine].array_bytes);
        let mut results: Box<[DecodedOperand]> = instr.results.iter().map(|&reg| place_of(reg)).collect();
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

    fn action(&self, decoded: &Decoded, emitted: &Emitted, array_bytes: u32) -> Option<Action> {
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
        if decoded.depends_on_time || results.iter().chain(operands).any(|place| place.is_predicate()) {
            return None;
        }
        let is_watched = self.kernel.resources.stack.is_some();
        Some(match *op {
            _ if is_access => Action::Access(PlainAccess::new(decoded, array_bytes).filter(|_| !is_watched)?),
            Operation::Copy | Operation::SetArgument(_) | Operation::GetArgument(_) => {
                Action::Vector(VectorOp::new(arithmetic::VectorLoop::Copy, None, [false; 4], results, operands))
            }
            Operation::Jump => Action::Jump(emitted.targets[0]),
            Operation::ReadSpecial(Special::ThreadIndex(axis)) => Action::ThreadIndex(*results.first()?, axis),
            Operation::ReadSpecial(Special::BlockIndex(axis)) => Action::BlockIndex(*results.first()?, axis),
            _ => return None,
        })
    }

    fn argument(&mut self, word: u32) -> DecodedOperand {
        let row = self.kernel.program.general_registers + word as usize;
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
        }
    }

    fn launch_constant(&self, special: Special) -> u32 {
        let DecodedKernel { launch, config, resources, .. } = *self.kernel;
        let shared_tag =
            window_of(Space::Shared) as u32 - conversion(Space::Shared, config.proposals.tagged_pointers.is_some());
        match special {
            Special::BlockSize(axis) => launch.block[axis as usize],
            Special::GridSize(axis) => launch.grid[axis as usize],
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
            Special::ReservedShared => shared_tag + resources.reserved_shared_start() as u32,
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
    let Operation::Compute(op) = instr.op else { return false };
    op.operand_types().into_iter().flat_map(|ty| std::iter::repeat_n(ty, ty.words())).nth(word) == Some(Type::Pred)
}
