//! The optional checks: races, reads of memory that nothing wrote, and accesses that stray into another variable.
//!
//! They look at what an instruction has just touched. Spill code only hands the tags of pointers on.

mod accumulators;
mod async_access;
mod copies;
mod fate;
mod global;
mod order;
mod pointers;
mod shared;
mod synchronize;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::accumulators::Accumulators;
use self::async_access::AsyncHistory;
pub use self::async_access::SharedUse;
use self::copies::{Transfer, Transfers};
use self::fate::{Fate, fate};
pub use self::global::GlobalStores;
use self::global::LoggedStore;
use self::order::{Clock, Event, Time, View};
use self::pointers::{Tags, Targets};
use self::shared::{Finding, Record, Use, Word};
use super::explain::{describe, relative_to};
use super::kernel::DecodedKernel;
use super::lanes::{Lanes, WARP_SIZE};
use super::state::{BARRIERS, Core, LaneAccess, StepOutcome, Warp};
use super::step::Issued;
use crate::fault::{Fault, FaultKind};
use gpusim_ir::machine::{Operation, Origin};
use gpusim_ir::{AsyncOp, AtomicOp, MbarrierOp, Order, Space};

/// What the checks know of one SM.
#[derive(Default)]
pub struct Checks {
    /// By slot.
    blocks: Vec<BlockHistory>,
    /// The current window, counted from 0.
    window: u64,
    /// This window's plain global stores, and the blocks that signalled in it.
    stores: Vec<LoggedStore>,
    signals: Vec<(u64, Time)>,
    targets: Targets,
}

#[derive(Default)]
struct BlockHistory {
    number: u64,
    /// By rank. Logged stores keep the view that they were made with.
    views: Vec<Arc<View>>,
    /// By rank, word and lane: a bit for each byte of local memory that has been written.
    local: Vec<Vec<[u8; WARP_SIZE]>>,
    shared: Vec<Word>,
    /// By rank.
    tags: Vec<Tags>,
    /// Asynchronous copies: by thread, and by the shared address of an mbarrier that tracks them.
    transfers: Vec<Transfers>,
    tracked: FxHashMap<u32, Vec<Transfer>>,
    /// What has been released to each barrier, to each shared address, and to global memory as a whole.
    barriers: [Clock; BARRIERS],
    flags: FxHashMap<u32, Clock>,
    global_flags: Clock,
    /// One more than the last window in which it acquired from global memory.
    looked: u64,
    asynchronous: AsyncHistory,
    /// By rank.
    accumulators: Vec<Accumulators>,
}

/// The part of an access that lies in one word.
#[derive(Clone, Copy)]
struct Piece {
    /// A bit for each byte.
    bytes: u8,
    value: u32,
}

impl Piece {
    fn mask(self) -> u32 {
        u32::from_le_bytes([1, 2, 4, 8].map(|bit| if self.bytes & bit != 0 { u8::MAX } else { 0 }))
    }

    fn over(self, word: u32) -> u32 {
        word & !self.mask() | self.value & self.mask()
    }

    fn matches(self, word: u32) -> bool {
        self.over(word) == word
    }

    fn agrees_with(self, other: Piece) -> bool {
        Piece { bytes: self.bytes & other.bytes, ..self }.matches(other.value)
    }
}

/// The words of an aligned access, by number. `value` gives each part of the payload.
fn pieces(address: u64, width: u32, value: impl Fn(usize) -> u32) -> impl Iterator<Item = (u64, Piece)> {
    let byte = (address % 4) as u32;
    let bytes = ((1 << width.min(4)) - 1) << byte;
    (0..width.div_ceil(4))
        .map(move |part| (address / 4 + u64::from(part), Piece { bytes, value: value(part as usize) << (8 * byte) }))
}

/// Where an access was, and whose.
fn witness(kernel: &DecodedKernel, block: [u32; 3], event: Event) -> String {
    describe(kernel, event.pc, block, event.thread as usize, FaultKind::Race, String::new()).place()
}

fn name_of(op: Operation) -> &'static str {
    match op {
        Operation::Async(AsyncOp::Multiply { .. }) => "a `wgmma`",
        Operation::Async(_) => "a bulk copy",
        Operation::Mbarrier(_, MbarrierOp::Init) => "an `mbarrier.init`",
        Operation::Mbarrier(..) => "a use of the mbarrier",
        Operation::Atomic(..) => "an atomic",
        op if matches!(use_of(op), Some((Use::Store, _))) => "a store",
        _ => "a load",
    }
}

/// How an operation uses memory, and whether it is atomic or volatile.
fn use_of(op: Operation) -> Option<(Use, bool)> {
    Some(match op {
        Operation::Load(access) => (Use::Load, access.order != Order::Weak),
        Operation::Store(access) => (Use::Store, access.order != Order::Weak),
        Operation::Atomic(_, AtomicOp::Exchange) => (Use::Store, true),
        Operation::MatrixLoad(_) => (Use::Load, false),
        Operation::MatrixStore(_) | Operation::AsyncCopy(_) | Operation::Mbarrier(_, MbarrierOp::Init) => {
            (Use::Store, false)
        }
        Operation::Mbarrier(_, MbarrierOp::Test { .. }) => (Use::Load, true),
        Operation::Atomic(..) | Operation::Mbarrier(..) => (Use::Atomic, true),
        _ => return None,
    })
}

impl Checks {
    pub fn start_block(&mut self, slot: usize, number: u64, kernel: &DecodedKernel) {
        let (warps, is_lockstep) = (kernel.warps_per_block, !kernel.config.capabilities.independent_lanes);
        self.blocks.resize_with(self.blocks.len().max(slot + 1), Default::default);
        self.blocks[slot] = BlockHistory {
            number,
            views: (0..warps).map(|rank| Arc::new(View::new(rank, warps, is_lockstep))).collect(),
            local: vec![Vec::new(); warps],
            tags: vec![Tags::new(kernel.rows_per_warp); warps],
            accumulators: vec![Accumulators::default(); warps],
            ..Default::default()
        };
    }
}

impl Core {
    /// The instruction has just run, and its warp has not moved on.
    #[cold]
    pub(super) fn check(&mut self, issued: Issued, outcome: StepOutcome) -> Result<(), Box<Fault>> {
        let Some(mut checks) = self.checks.take() else { return Ok(()) };
        let (mut found, mut overrun) = (None, None);
        match (issued.decoded.op, use_of(issued.decoded.op)) {
            // What a thread did to a block comes before whatever its next owner does.
            (Operation::Fence(_) | Operation::Free, _) => self.signal(&mut checks, issued),
            (_, Some(_)) if self.emitted(issued).instr.origin != Origin::Source => {
                self.follow_through_local_memory(&mut checks, issued)
            }
            (op, Some((kind, is_strong))) if outcome == StepOutcome::Accessed => {
                overrun = self.find_overrun(&checks, issued);
                self.follow_through_local_memory(&mut checks, issued);
                self.tag_loaded_pointers(&mut checks, issued);
                let block = &mut checks.blocks[self.warps[issued.warp].block];
                let in_shared = self.check_shared(block, issued, kind, is_strong);
                found = in_shared.or(self.check_local(block, issued, kind));
                if is_strong {
                    self.synchronize_through_memory(&mut checks, issued, kind);
                } else if matches!(op, Operation::Store(_)) && !self.lane_access.global.is_empty() {
                    self.log_store(&mut checks, issued);
                }
            }
            _ => {}
        }
        self.follow_copies(&mut checks, issued);
        self.checks = Some(checks);
        let pc = self.warps[issued.warp].flow.current.pc;
        if let Some(overrun) = overrun {
            return self.raise(pc, issued.context.kernel, |core| core.explain_overrun(issued, overrun));
        }
        let Some((space, lane, address, finding)) = found else { return Ok(()) };
        self.raise(pc, issued.context.kernel, |core| core.explain_finding(issued, space, lane, address, finding))
    }

    fn event(&self, issued: Issued, lane: usize) -> Event {
        let warp = &self.warps[issued.warp];
        Event { time: self.executed, pc: warp.flow.current.pc, thread: (warp.rank * WARP_SIZE + lane) as u32 }
    }

    fn check_shared(&self, block: &mut BlockHistory, issued: Issued, kind: Use, is_strong: bool) -> Option<Found> {
        let warp = &self.warps[issued.warp];
        let (memory, view) = (&self.blocks[warp.block].shared, &block.views[warp.rank]);
        let (mut found, is_async) = (None, matches!(issued.decoded.op, Operation::AsyncCopy(_)));
        // Of neighbouring lanes that load one word, the two at the ends stand for the rest.
        let LaneAccess { shared, offsets, .. } = &self.lane_access;
        let repeats = shared.0 & shared.0 << 1 & Lanes::matching(|lane| offsets[lane] == offsets[lane.max(1) - 1]).0;
        let skipped = if kind == Use::Load { Lanes(repeats & repeats >> 1) } else { Lanes::NONE };
        for lane in (*shared - skipped).iter() {
            let (offset, record) = (offsets[lane], Record::new(self.event(issued, lane), kind, is_strong));
            // Memory shows only the winner, of lanes that store to one place.
            let value = |part: usize| match issued.decoded.op {
                Operation::Store(_) => self.rows[part][lane],
                _ => memory[offset as usize / 4 + part] >> (offset % 4 * 8),
            };
            for (word, piece) in pieces(offset.into(), self.lane_access.width, value) {
                if word as usize >= block.shared.len() {
                    block.shared.resize(word as usize + 1, Word::default());
                }
                let finding = block.shared[word as usize].access(record, piece, view, is_async);
                let finding = finding.filter(|finding| {
                    matches!(finding, Finding::RacesWith(_) | Finding::Overwrites(_))
                        || self.fate_of(issued, word - u64::from(offset / 4)) != Fate::Unused
                });
                found = found.or(finding.map(|finding| (Space::Shared, lane, (4 * word).max(offset.into()), finding)));
            }
        }
        found
    }

    fn check_local(&self, block: &mut BlockHistory, issued: Issued, kind: Use) -> Option<Found> {
        let written = &mut block.local[self.warps[issued.warp].rank];
        for (lane, offset) in
            self.lane_access.local.iter().map(|lane| (lane, u64::from(self.lane_access.offsets[lane])))
        {
            for (word, piece) in pieces(offset, self.lane_access.width, |_| 0) {
                written.resize(written.len().max(word as usize + 1), [0; WARP_SIZE]);
                let bytes = &mut written[word as usize][lane];
                if kind == Use::Store {
                    *bytes |= piece.bytes;
                } else if *bytes & piece.bytes == 0 && self.fate_of(issued, word - offset / 4) == Fate::Used {
                    return Some((Space::Local, lane, (4 * word).max(offset), Finding::Uninitialized));
                }
            }
        }
        None
    }

    /// Of one word of what the instruction reads.
    fn fate_of(&self, issued: Issued, part: u64) -> Fate {
        let (program, pc) = (issued.context.kernel.program, self.warps[issued.warp].flow.current.pc);
        let results = &program.code[pc as usize].instr.results[..];
        match issued.decoded.op {
            Operation::Load(access) => {
                let results = if access.ty.bytes() >= 4 { &results[part as usize..][..1] } else { results };
                results.iter().map(|&reg| fate(program, pc, reg)).max().unwrap_or(Fate::Unused)
            }
            // This is how some bits of a word are cleared for their first use.
            Operation::Atomic(_, AtomicOp::And) if results.is_empty() => Fate::Unused,
            _ => Fate::Used,
        }
    }

    /// A new frame or `alloca` holds nothing of what was there before. `range` gives each lane's local addresses.
    #[inline]
    pub(super) fn note_new_stack(&mut self, issued: Issued, range: impl Fn(&Warp, usize) -> Range<u64>) {
        if let Some(checks) = &mut self.checks {
            let warp = &self.warps[issued.warp];
            let written = &mut checks.blocks[warp.block].local[warp.rank];
            for (lane, Range { start, end }) in issued.lanes.iter().map(|lane| (lane, range(warp, lane))) {
                let words = written.iter_mut().take(end.div_ceil(4) as usize).skip(start as usize / 4);
                words.for_each(|word| word[lane] = 0);
            }
        }
    }

    fn log_store(&self, checks: &mut Checks, issued: Issued) {
        let (warp, lane_access) = (&self.warps[issued.warp], &self.lane_access);
        let block = &checks.blocks[warp.block];
        checks.stores.push(LoggedStore {
            block: block.number,
            event: self.event(issued, 0),
            view: block.views[warp.rank].clone(),
            looked: block.looked,
            lanes: lane_access.global,
            addresses: lane_access.addresses,
            width: lane_access.width,
            rows: self.rows[..lane_access.width.div_ceil(4) as usize].to_vec(),
        });
    }

    fn explain_finding(&self, issued: Issued, space: Space, lane: usize, address: u64, finding: Finding) -> Box<Fault> {
        let (kernel, event) = (issued.context.kernel, self.event(issued, lane));
        let block = self.blocks[self.warps[issued.warp].block].index;
        let (space, address) = if space == Space::Shared { kernel.place_in_block(address) } else { (space, address) };
        let region = self.nearest(issued, space, address);
        let place = region.map_or_else(
            || format!("at {address:#x}"),
            |region| relative_to(issued.context.kernel, &region, address, 1),
        );
        let rival = match finding {
            Finding::RacesWith(rival) => rival,
            Finding::Uninitialized => {
                let message = format!("read of uninitialised {space} memory: nothing has been written {place}");
                let is_copy = |op| matches!(op, Operation::AsyncCopy(_) | Operation::Async(AsyncOp::Bulk(_)));
                let has_copies = space == Space::Shared && kernel.program.code.iter().any(|own| is_copy(own.instr.op));
                let message = message
                    + if has_copies { "\n  if a copy is to fill it, the thread has not waited for that" } else { "" };
                return self.fault(issued, lane, FaultKind::UninitializedRead, message);
            }
            Finding::Overwrites(reader) => {
                let (reader, what) = (witness(kernel, block, reader), name_of(kernel.at(reader.pc).op));
                let message = format!(
                    "race with {what}: a thread writes {place}, which that reads, before it has been waited for\n  \
                     {what} {reader}, then {}",
                    name_of(issued.decoded.op)
                );
                return self.fault(issued, lane, FaultKind::Race, message);
            }
            Finding::Unfenced(store) => {
                let (store, what) = (witness(kernel, block, store), name_of(issued.decoded.op));
                let message = format!(
                    "{what} reads {place}, and no `fence.proxy.async` lies between it and the store there\n  a store {store}, then {what}"
                );
                return self.fault(issued, lane, FaultKind::Race, message);
            }
            Finding::InFlight(copy) => {
                let message = format!(
                    "race with an asynchronous copy: a thread reads {place} before the copy there has been waited for\n  \
                     a copy {}, then {}",
                    witness(kernel, block, copy),
                    name_of(issued.decoded.op)
                );
                return self.fault(issued, lane, FaultKind::Race, message);
            }
        };
        let [first, second] = [rival.event, event].map(|event| name_of(kernel.at(event.pc).op));
        let cause = match rival.event.warp() == event.warp() {
            _ if rival.event.time == event.time => "one instruction stores different values there",
            true => "no barrier or warp synchronisation lies between them",
            false => "no barrier lies between them",
        };
        let message = format!(
            "race in {space} memory: two threads reach {place}, and {cause}\n  {first} {}, then {second}",
            witness(kernel, block, rival.event)
        );
        self.fault(issued, lane, FaultKind::Race, message)
    }
}

/// A finding, with its space, lane and address.
type Found = (Space, usize, u64, Finding);
