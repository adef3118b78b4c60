//! Executes any one instruction of one warp. `run` has quicker ways for the common ones.

use super::arithmetic::{run_alu, run_by_lane};
use super::kernel::{Action, Decoded, arithmetic_of};
use super::lanes::{Lanes, Row, WARP_SIZE, each_lane};
use super::state::{Context, Core, StepOutcome};
use crate::fault::Fault;
use gpusim_ir::machine::{Alu, Operation};
use gpusim_ir::{Scope, Space, Special, WarpOp};

pub type Stepped = Result<StepOutcome, Box<Fault>>;

/// An instruction as one warp issues it.
#[derive(Clone, Copy)]
pub struct Issued<'a> {
    pub context: Context<'a>,
    pub decoded: &'a Decoded,
    pub warp: usize,
    /// Those of the current path that the guard lets through.
    pub lanes: Lanes,
    /// What the clock registers read.
    pub now: u64,
}

gpusim_ir::vectorized! {
    #[inline(never)]
    fn step(core: &mut Core, issued: Issued) -> Stepped {
        core.dispatch(issued)
    }
}

impl Core {
    /// Executes an instruction for at least one lane, and moves the warp on.
    pub(super) fn step(&mut self, issued: Issued) -> Stepped {
        step(self, issued)
    }

    /// Executes arithmetic, or a load of a constant that the warp has made before, and leaves the warp where it is.
    pub(super) fn compute_alone(&mut self, issued: Issued) {
        let (registers, constants) = (&mut self.warps[issued.warp].registers, &issued.context.kernel.constants);
        match &issued.decoded.action {
            Action::Vector(op) if op.run(registers, constants, issued.lanes) => {}
            Action::Alu(body) => body(issued.decoded, registers, constants, issued.lanes),
            _ => match issued.decoded.op {
                Operation::Load(access) => _ = self.load(issued, access),
                _ => _ = self.compute(issued),
            },
        }
    }

    #[inline(always)]
    fn dispatch(&mut self, issued: Issued) -> Stepped {
        if self.checks.is_some() {
            self.follow_pointers(issued);
            self.check_unfinished_work(issued)?;
        }
        let outcome = match issued.decoded.op {
            // These move the warp on themselves.
            Operation::Jump | Operation::Exit if !issued.decoded.operands.is_empty() => {
                match (Issued { lanes: self.passing_second_guard(issued, 0), ..issued }) {
                    Issued { lanes: Lanes::NONE, .. } => StepOutcome::Done,
                    passing if issued.decoded.op == Operation::Jump => return Ok(self.jump(passing)),
                    passing => return Ok(self.exit(passing)),
                }
            }
            Operation::Jump => return Ok(self.jump(issued)),
            Operation::Control(op) => return self.control(issued, op),
            Operation::Warp(WarpOp::SyncApart) => {
                let issued = self.part_by_mask(issued);
                return self.collective(issued);
            }
            Operation::Switch => return self.switch(issued),
            Operation::Call(_) => return self.call(issued),
            Operation::Return => return Ok(self.return_from_call(issued)),
            Operation::Exit => return Ok(self.exit(issued)),
            Operation::Barrier(kind) => return self.barrier(issued, kind),
            Operation::Async(op) => return self.asynchronous(issued, op),
            Operation::Warp(_)
            | Operation::MatrixMultiply { .. }
            | Operation::MatrixTranspose
            | Operation::MatrixLoad(_)
            | Operation::MatrixStore(_) => return self.collective(issued),

            Operation::AsyncCopy(_) | Operation::Print if self.must_await_commit(issued) => {
                return Ok(StepOutcome::Fenced);
            }

            Operation::Load(access) => self.load(issued, access)?,
            Operation::Store(access) => self.store(issued, access)?,
            Operation::Atomic(access, op) => self.atomic(issued, access, op)?,
            Operation::Prefetch(access) => self.prefetch(issued, access),
            Operation::AsyncCopy(copy) => self.async_copy(issued, copy)?,
            Operation::Mbarrier(access, op) => match self.mbarrier(issued, access, op)? {
                StepOutcome::Suspended => return Ok(StepOutcome::Suspended),
                outcome => outcome,
            },
            Operation::Texture(fetch) => self.texture(issued, fetch)?,
            Operation::TextureQuery(query) => self.query_texture(issued, query)?,
            Operation::SurfaceAddress(surface) => self.surface_address(issued, surface)?,
            Operation::Malloc | Operation::Free => self.call_heap(issued),
            Operation::Alloca(align) => self.alloca(issued, align)?,
            Operation::StackSave => self.save_stack(issued),
            Operation::StackRestore => self.restore_stack(issued)?,
            Operation::Print => self.print(issued)?,
            Operation::AssertFail => return Err(self.failed_assertion(issued)),
            Operation::Trap => return Err(self.trap(issued)),
            // One SM's accesses are already seen in order by its own threads, and its copies are already made.
            Operation::Nop | Operation::Fence(Scope::Block) | Operation::AsyncCommit | Operation::AsyncWait(_) => {
                StepOutcome::Done
            }
            Operation::Fence(_) => StepOutcome::Fenced,
            Operation::Sleep => StepOutcome::Slept { nanoseconds: self.operand(issued, 0)[issued.lanes.first()] },
            _ => self.compute(issued),
        };
        if self.checks.is_some() {
            self.check(issued, outcome)?;
        }
        if let (Some(stack), StepOutcome::Accessed) = (&issued.context.kernel.resources.stack, outcome) {
            self.keep_clear_of_stack(issued, stack)?;
        }
        self.warps[issued.warp].flow.advance();
        Ok(outcome)
    }

    #[inline(always)]
    pub(super) fn operand(&self, issued: Issued, word: usize) -> Row {
        self.warps[issued.warp].registers.read(&issued.context.kernel.constants, issued.decoded.operands[word])
    }

    /// Two words as one value in each lane.
    #[inline(always)]
    pub(super) fn wide_operand(&self, issued: Issued, word: usize) -> [u64; WARP_SIZE] {
        let row = |word: usize| {
            self.warps[issued.warp].registers.row(&issued.context.kernel.constants, issued.decoded.operands[word])
        };
        let (low, high) = (row(word), row(word + 1));
        each_lane(|lane| u64::from(high[lane]) << 32 | u64::from(low[lane]))
    }

    /// Rows beyond the instruction's results are dropped.
    #[inline(always)]
    pub(super) fn set_results(&mut self, issued: Issued, rows: &[Row]) {
        let registers = &mut self.warps[issued.warp].registers;
        issued.decoded.results.iter().zip(rows).for_each(|(&place, row)| registers.write(place, issued.lanes, row));
    }

    fn compute(&mut self, issued: Issued) -> StepOutcome {
        let Issued { decoded, lanes, context, .. } = issued;
        let warp = &mut self.warps[issued.warp];
        if matches!(&decoded.action, Action::Followed(op) if op.run(&mut warp.registers, &context.kernel.constants, lanes))
        {
            return StepOutcome::Done;
        }
        let frame = warp.flow.current.frame;
        match (decoded.slot, decoded.op) {
            (Some(slot), _) => return self.copy_slot(issued, slot),
            (_, Operation::ReadSpecial(special)) => self.set_results(issued, &self.special(issued, special)),
            (_, Operation::FrameAddress) => self.set_results(issued, &[[frame; WARP_SIZE]]),
            (_, Operation::Alu(Alu::IsSpace(Space::Shared, offset))) => {
                let (addresses, own) =
                    (self.wide_operand(issued, 0), self.blocks[self.warps[issued.warp].block].rank());
                let named =
                    |address: u64| self.in_cluster(issued, Space::Generic, address.wrapping_add_signed(offset.into()));
                self.set_results(
                    issued,
                    &[addresses.map(|address| named(address).is_some_and(|at| at.rank == own).into())],
                );
            }
            (_, Operation::Alu(_)) => run_alu(decoded, &mut warp.registers, &context.kernel.constants, lanes),
            _ => match arithmetic_of(&decoded.op) {
                Some((op, negated)) => {
                    let places = (&decoded.results[..], &decoded.operands[..]);
                    run_by_lane(op, negated, places, &mut warp.registers, &context.kernel.constants, lanes);
                }
                // A copy.
                None => {
                    self.set_results(issued, &[0, decoded.operands.len() - 1].map(|word| self.operand(issued, word)))
                }
            },
        }
        StepOutcome::Done
    }

    fn special(&self, issued: Issued, special: Special) -> [Row; 2] {
        let (kernel, warp) = (issued.context.kernel, &self.warps[issued.warp]);
        let uniform = |value: u64| [[value as u32; WARP_SIZE], [(value >> 32) as u32; WARP_SIZE]];
        let by_lane = |value: fn(u32) -> u32| [each_lane(|lane| value(lane as u32)); 2];
        let nanoseconds = || (issued.now as f64 * 1000.0 / kernel.config.clock_mhz) as u64;
        let (index, cluster) = (self.blocks[warp.block].index, kernel.resources.cluster_size());
        let in_clusters = |axis: usize| (index[axis] / cluster[axis], index[axis] % cluster[axis]);
        match special {
            Special::ThreadIndex(axis) => [kernel.thread_indices[warp.rank][axis as usize].0; 2],
            Special::BlockIndex(axis) => uniform(self.blocks[warp.block].index[axis as usize].into()),
            Special::ClusterIndex(axis) => uniform(in_clusters(axis as usize).0.into()),
            Special::BlockInCluster(axis) => uniform(in_clusters(axis as usize).1.into()),
            Special::ClusterRank => uniform(self.blocks[warp.block].rank().into()),
            Special::Lane => by_lane(|lane| lane),
            Special::LanemaskEq => by_lane(|lane| 1 << lane),
            Special::LanemaskLt => by_lane(|lane| !(u32::MAX << lane)),
            Special::LanemaskLe => by_lane(|lane| u32::MAX >> (31 - lane)),
            Special::LanemaskGt => by_lane(|lane| !(u32::MAX >> (31 - lane))),
            Special::LanemaskGe => by_lane(|lane| u32::MAX << lane),
            Special::WarpSlot => uniform(issued.warp as u64),
            Special::VirtualId => uniform((issued.warp as u64) << 8),
            Special::Sm => uniform(self.id.into()),
            Special::BlockSlot => uniform(self.block_slot(issued.warp, kernel).into()),
            Special::Clock | Special::Clock64 => uniform(issued.now),
            Special::ClockHigh => uniform(issued.now >> 32),
            Special::GlobalTimer | Special::GlobalTimerLow => uniform(nanoseconds()),
            Special::GlobalTimerHigh => uniform(nanoseconds() >> 32),
            _ => unreachable!("{special:?} is a launch constant"),
        }
    }
}
