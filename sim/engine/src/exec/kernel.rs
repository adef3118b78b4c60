//! A program decoded for one launch: dense instructions whose operands are resolved to rows.

use super::access::plain::PlainAccess;
use super::arithmetic::{AluLoop, Stretches, VectorOp};
use super::decoder::decode;
use super::lanes::{Lanes, WARP_SIZE};
use super::modifiers::ModifiedOperand;
use super::registers::{AlignedRow, DecodedOperand};
use super::spin::Loops;
use super::storage::Storage;
use super::trace::Replayed;
use crate::options::RunOptions;
use crate::resources::LaunchResources;
use crate::trace::work_of;
use crate::what_if::WhatIf;
use gpusim_arch::LaunchShape;
use gpusim_arch::config::Config;
use gpusim_compiler::{Pc, Program};
use gpusim_ir::address_map::is_wide;
use gpusim_ir::machine::{Operation, Value};
use gpusim_ir::{Arithmetic, Axis, Space, Special};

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
    pub stretches: Stretches,
    /// Immediates, parameters and launch sizes, which are the same in every lane, and the source lanes of shuffles.
    pub constants: Vec<AlignedRow>,
    pub parameters: Vec<u8>,
    /// The general registers, then scratch and the words that calls pass.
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
    pub modified: Box<[ModifiedOperand]>,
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
    Alu(AluLoop),
    Access(PlainAccess),
    /// The same in a checked run. It goes by `op`, but is logged as plain, so that the warp's runs end where they would.
    CheckedAccess(PlainAccess),
    Jump(Pc),
    ThreadIndex(DecodedOperand, Axis),
    BlockIndex(DecodedOperand, Axis),
    OpenBarrier(DecodedOperand),
    /// It declines unless all of the barrier's lanes are there.
    Reconverge(DecodedOperand),
    Nothing,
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
        (grid, storage): (Grid, &Storage),
    ) -> Self {
        let mut kernel =
            DecodedKernel { arguments, ..DecodedKernel::undecoded(program, launch, resources, config, options) };
        kernel.parameters = vec![0; program.parameter_bytes.next_multiple_of(4) as usize];
        for (region, argument) in program.parameters.iter().zip(arguments) {
            kernel.parameters[region.address as usize..][..argument.len()].copy_from_slice(argument);
        }
        if let Some(assembled) = program.assembled.as_ref().filter(|assembled| !assembled.literals.is_empty()) {
            kernel.parameters.resize(kernel.parameters.len().next_multiple_of(16), 0);
            kernel.parameters.extend(&assembled.literals);
        }
        decode(&mut kernel, grid, storage);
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
        let swaps_axes = options.what_if.iter().any(|own| matches!(own, WhatIf::SwappedAxes));
        let indices_of = |warp: usize| {
            let row = |index: &dyn Fn(u32) -> u32| {
                AlignedRow(std::array::from_fn(|lane| index((warp * WARP_SIZE + lane) as u32)))
            };
            let (along_x, along_y) = if swaps_axes { (height, 1) } else { (1, width) };
            [
                row(&|thread| thread / along_x % width),
                row(&|thread| thread / along_y % height),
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
            stretches: Stretches::default(),
            constants: Vec::new(),
            parameters: Vec::new(),
            rows_per_warp: program.general_registers.max(1),
            warps_per_block,
            thread_indices: (0..warps_per_block).map(indices_of).collect(),
            loops: Loops::new(program),
            replayed: None,
        }
    }

    /// Whether anything but a warp's own instructions and their replies can change its block.
    pub fn is_asynchronous(&self) -> bool {
        self.resources.cluster.is_some()
            || self.program.code.iter().any(|emitted| work_of(&emitted.instr).makes_requests())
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
