//! What an SM holds while it runs a kernel.

use super::access::ordered::OrderedAccess;
use super::access::pending::PendingStores;
use super::access::plain::AccessAddresses;
use super::barrier::BarrierState;
use super::check::Checks;
use super::cluster::Membership;
use super::flow::Flow;
use super::kernel::DecodedKernel;
use super::lanes::{Lanes, Row, WARP_SIZE};
use super::local::LocalMemory;
use super::registers::Registers;
use super::requests::{Sender, Signal, Waits};
use super::shortening::Shortening;
use super::spin::Watch;
use super::storage::Storage;
use super::trace::Playback;
use crate::fault::Fault;
use crate::trace::Arrival;
use gpusim_compiler::Pc;
use gpusim_ir::address_map::MAX_CLUSTER_BLOCKS;
use gpusim_ir::trace::{Condition, Request};

/// The state that every SM sees, and none changes within a window.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub kernel: &'a DecodedKernel<'a>,
    pub storage: &'a Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Runnable,
    AtBarrier(u8),
    /// Its lanes wait for one another in a way that can never end.
    Stuck,
    /// It runs its instruction again once this holds.
    Suspended(Condition),
    Finished,
}

impl Status {
    /// Whether it waits, but only for a while.
    pub fn gives_up(self) -> bool {
        matches!(self, Status::Suspended(Condition::Phase { gives_up: true, .. }))
    }
}

/// The fields keep their order, so that those which a run needs share few of the host's cache lines.
#[repr(C, align(64))]
pub struct Warp {
    pub status: Status,
    /// Its next instruction has already waited for one commit.
    pub has_waited: bool,
    /// The results of an ordered access are not in its registers yet.
    pub awaits_commit: bool,
    /// It holds registers only from its first instruction to its last, so that the next warp reuses the host's cache lines.
    pub has_started: bool,
    /// It has stored to global memory or synchronised. Until then no pending store is ordered before its loads, and they
    /// see none: those were made by warps that ran ahead of it, and on a card would come after its first loads.
    pub sees_pending: bool,
    /// The slot of its block, and its place in that block.
    pub block: usize,
    pub rank: usize,
    /// Its instructions so far.
    pub executed: u64,
    /// Present while nothing has happened for a while.
    pub watch: Option<Box<Watch>>,
    /// Present while it goes through a trace.
    pub playback: Option<Box<Playback>>,
    pub waits: Waits,
    pub local: LocalMemory,
    pub flow: Flow,
    pub registers: Registers,
}

impl Warp {
    /// It has nothing left to do but exit.
    pub(super) fn drop_data(&mut self) {
        if !self.awaits_commit {
            self.registers.reset_rows(0);
            self.local.clear();
        }
    }
}

/// What each word of shared, block and local memory holds until it is written. It is far from 0 in every type, so that
/// a kernel that relies on zeros goes wrong, and no NaN, which would slow the arithmetic of lanes whose results are unused.
pub const UNINITIALIZED: u32 = 0xcdcd_cdcd;

pub use gpusim_ir::trace::BARRIERS;
#[derive(Clone, Default)]
pub struct Block {
    pub number: u64,
    pub index: [u32; 3],
    /// Its shared memory, and then as much block memory as it has reached. Empty unless one of its warps has started and one is left.
    pub shared: Vec<u32>,
    /// Where the stack is in the extern area: how much of it the stack and the kernel's data have ever taken.
    pub stack_bytes: u64,
    pub extern_bytes: u64,
    pub barriers: [BarrierState; BARRIERS],
    /// One past the highest barrier that it has used.
    pub used_barriers: usize,
    pub live_warps: usize,
    /// Those that are not at a barrier of the block's.
    pub runnable_warps: usize,
    pub suspended_warps: usize,
    /// The registers a thread that its warps have given up, summed over them.
    pub spare_registers: u32,
    pub cluster: Option<Membership>,
    /// What the code has in the top byte of its own shared addresses.
    pub rank_bits: u32,
    /// Whether anything may wait for it at a cluster's barrier.
    pub has_cluster_barrier: bool,
    /// How often it has said that it has arrived there, and what it has heard of each rank.
    pub announced_arrivals: u32,
    pub cluster_arrivals: [u32; MAX_CLUSTER_BLOCKS as usize],
}

impl Block {
    #[inline(always)]
    pub(super) fn provide_shared(&mut self, kernel: &DecodedKernel) {
        if self.shared.is_empty() {
            self.shared = vec![UNINITIALIZED; kernel.resources.shared_bytes.div_ceil(4) as usize];
        }
    }
}

/// What the last memory instruction touched.
#[derive(Default)]
pub struct LaneAccess {
    /// Where the lanes in `global` and `constant` went.
    pub addresses: [u64; WARP_SIZE],
    /// Where the lanes in `shared` went in their block's data, and those in `local` in that space.
    pub offsets: Row,
    pub global: Lanes,
    pub constant: Lanes,
    /// Those in block memory too.
    pub shared: Lanes,
    pub local: Lanes,
    /// Those in another block's shared memory. Their offsets have its rank in the top byte.
    pub remote: Lanes,
    /// Bytes per lane.
    pub width: u32,
    /// The global part completes at the end of the window, and until then the results must not be touched.
    pub is_ordered: bool,
}

/// What an instruction did that its decoded form does not tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepOutcome {
    Done,
    /// Control left the straight line.
    Jumped,
    /// It filled in [`Core::lane_access`].
    Accessed,
    /// The warp must not go on until the window's stores are visible everywhere.
    Fenced,
    /// The warp arrived at a barrier, and may have released it.
    Arrived,
    /// The instruction has not run, and the warp waits until it can.
    Suspended,
    Slept {
        nanoseconds: u32,
    },
}

/// Aligned, so that host threads that run neighbours share no cache line.
#[repr(align(128))]
pub struct Core {
    pub id: u32,
    /// Block slot b holds the warps from b times the warps per block on.
    pub warps: Vec<Warp>,
    pub blocks: Vec<Block>,
    pub lane_access: LaneAccess,
    /// Where the last plain access went.
    pub(super) accessed: AccessAddresses,
    /// The latest, at any barrier.
    pub arrival: Arrival,
    /// Warps that barriers have released, for the caller to take.
    pub released: Vec<usize>,
    /// The same for those that are no longer suspended.
    pub woken: Vec<usize>,
    /// What the last instruction asked for, and its signals to other blocks. The caller takes these too.
    pub requests: Vec<Request>,
    pub outbox: Vec<Signal>,
    pub(super) requester: Sender,
    pub pending: PendingStores,
    pub ordered: Vec<OrderedAccess>,
    pub printed: Vec<u8>,
    /// The first at each instruction, of the faults that `keep_going` went past.
    pub passed_faults: Vec<(Pc, Fault)>,
    pub executed: u64,
    /// Something happened that another thread could be waiting for; the caller clears it.
    pub has_progressed: bool,
    /// Present if the run is checked.
    pub(super) checks: Option<Box<Checks>>,
    /// Present while an estimate shortens loops.
    pub shortening: Option<Box<Shortening>>,
    /// Room for the operands and results of one instruction.
    pub(super) rows: Vec<Row>,
}

impl Core {
    pub fn new(id: u32) -> Self {
        Core {
            id,
            warps: Vec::new(),
            blocks: Vec::new(),
            lane_access: LaneAccess::default(),
            accessed: AccessAddresses::default(),
            arrival: Arrival::default(),
            released: Vec::new(),
            woken: Vec::new(),
            requests: Vec::new(),
            outbox: Vec::new(),
            requester: Sender::default(),
            pending: PendingStores::default(),
            ordered: Vec::new(),
            printed: Vec::new(),
            passed_faults: Vec::new(),
            executed: 0,
            has_progressed: false,
            checks: None,
            shortening: None,
            rows: Vec::new(),
        }
    }

    /// Makes it as new, but for the room in its lists.
    pub fn empty(&mut self) {
        let Core {
            id: _,
            warps,
            blocks,
            lane_access,
            accessed: _,
            arrival,
            released,
            woken,
            requests,
            outbox,
            requester: _,
            pending,
            ordered,
            printed,
            passed_faults,
            executed,
            has_progressed,
            checks,
            shortening,
            rows,
        } = self;
        warps.clear();
        blocks.clear();
        released.clear();
        woken.clear();
        requests.clear();
        outbox.clear();
        pending.clear();
        ordered.clear();
        printed.clear();
        passed_faults.clear();
        rows.clear();
        (*lane_access, *arrival, *executed, *has_progressed, *checks, *shortening) = Default::default();
    }

    /// The slot is free, or the first that has never been used.
    pub fn start_block(&mut self, slot: usize, number: u64, kernel: &DecodedKernel) {
        let count = kernel.warps_per_block;
        if slot == self.blocks.len() {
            self.blocks.push(Block::default());
            self.warps.extend((0..count).map(|rank| Warp {
                status: Status::Finished,
                flow: Flow::new(Lanes::NONE),
                registers: Registers::new(0),
                local: LocalMemory::default(),
                has_waited: false,
                awaits_commit: false,
                has_started: false,
                sees_pending: false,
                block: slot,
                rank,
                executed: 0,
                waits: Waits::default(),
                watch: None,
                playback: None,
            }));
        }
        let block = &mut self.blocks[slot];
        block.barriers[..std::mem::take(&mut block.used_barriers)].fill(BarrierState::default());
        (block.number, block.index) = (number, kernel.block_index(number));
        (block.live_warps, block.runnable_warps, block.stack_bytes, block.extern_bytes) = (count, count, 0, 0);
        (block.suspended_warps, block.spare_registers) = (0, 0);
        if std::mem::take(&mut block.has_cluster_barrier) {
            (block.cluster, block.announced_arrivals, block.cluster_arrivals) = Default::default();
        }
        block.rank_bits = if kernel.program.has_ranked_addresses { gpusim_ir::address_map::MAPPED_SHARED } else { 0 };
        let waits = Waits { registers: kernel.program.registers.per_thread.next_multiple_of(8), ..Waits::default() };
        let threads = kernel.launch.threads_per_block() as usize;
        for warp in &mut self.warps[slot * count..][..count] {
            let lanes = WARP_SIZE.min(threads - warp.rank * WARP_SIZE);
            warp.flow.restart(Lanes(u32::MAX >> (WARP_SIZE - lanes)));
            (warp.status, warp.has_started, warp.waits) = (Status::Runnable, false, waits);
        }
        if kernel.options.check {
            self.checks.get_or_insert_default().start_block(slot, number, kernel);
        }
        self.has_progressed = true;
    }

    /// Gives a warp its registers, and the first of a block that block's memory.
    #[inline(always)]
    pub(super) fn start_warp(&mut self, index: usize, kernel: &DecodedKernel) {
        let warp = &mut self.warps[index];
        (warp.has_started, warp.sees_pending, warp.executed) = (true, false, 0);
        warp.registers.reset_rows(kernel.rows_per_warp);
        warp.local.clear();
        self.blocks[warp.block].provide_shared(kernel);
    }

    /// The number that the warp's block has among all that the chip holds at once.
    pub fn block_slot(&self, warp: usize, kernel: &DecodedKernel) -> u32 {
        self.warps[warp].block as u32 * kernel.config.sms + self.id
    }

    /// Its place among all of the grid's warps.
    pub fn warp_number(&self, warp: usize, kernel: &DecodedKernel) -> u64 {
        let Warp { block, rank, .. } = self.warps[warp];
        self.blocks[block].number * kernel.warps_per_block as u64 + rank as u64
    }

    pub fn warps_of(&self, block: usize, kernel: &DecodedKernel) -> std::ops::Range<usize> {
        block * kernel.warps_per_block..(block + 1) * kernel.warps_per_block
    }
}
