//! What bulk copies and `wgmma` do to shared memory. They count as accesses of the thread that issues them, and stay in
//! flight until it waits. They see the block's ordinary stores only through a proxy fence.

use super::copies::Transfer;
use super::order::{Clock, Event};
use super::shared::{Finding, Record, Use, Word};
use super::{BlockHistory, Piece, witness};
use crate::exec::lanes::{Lanes, WARP_SIZE};
use crate::exec::mbarrier::Mbarrier;
use crate::exec::requests::{Sender, WARPGROUP_WARPS};
use crate::exec::state::Core;
use crate::exec::step::Issued;
use crate::fault::{Fault, FaultKind};
use gpusim_ir::machine::Operation;
use gpusim_ir::{AsyncOp, Space};

#[derive(Clone, Copy, PartialEq)]
pub enum SharedUse {
    /// A copy writes there, and completes on this mbarrier.
    Load {
        mbarrier: u32,
        reduces: bool,
    },
    /// A copy to global memory reads there, until its thread waits for its group.
    Store,
    /// A copy to another block reads there. Only that block learns when it has.
    Send,
    Product,
}

/// Words that a copy or a product may still be reading.
pub struct PendingRead {
    event: Event,
    is_product: bool,
    /// How many groups had been committed before it.
    group: u32,
    words: Vec<u32>,
}

#[derive(Default)]
pub struct AsyncHistory {
    reads: Vec<PendingRead>,
    /// By thread.
    bulk_commits: Vec<u32>,
    /// The accesses that a proxy fence has come after.
    fenced: Clock,
    cluster_barrier: Clock,
    /// What each warpgroup's warps did before their latest commits.
    warpgroups: Vec<Clock>,
}

/// Each word of a range, with the bytes of it that the range covers.
fn words_in(start: u64, bytes: u32, memory: &[u32]) -> impl Iterator<Item = (usize, Piece)> {
    let end = start + u64::from(bytes);
    (start / 4..end.div_ceil(4)).map(move |word| {
        let bytes =
            (0..4).filter(|byte| (start..end).contains(&(4 * word + byte))).fold(0, |mask, byte| mask | 1 << byte);
        (word as usize, Piece { bytes, value: memory[word as usize] })
    })
}

impl BlockHistory {
    fn finish_reads(&mut self, is_over: impl Fn(&PendingRead) -> bool) {
        for read in self.asynchronous.reads.extract_if(.., |read| is_over(read)) {
            for &word in &read.words {
                self.shared[word as usize].read_in_flight.take_if(|event| *event == read.event);
            }
        }
    }

    fn track(&mut self, event: Event, (start, bytes): (u64, u32), (mbarrier, is_odd): (u32, bool)) {
        let (first_word, end) = (start as u32 / 4, (start as u32 + bytes).div_ceil(4));
        self.tracked.entry(mbarrier).or_default().push(Transfer::bulk(event, first_word..end, is_odd));
    }
}

impl Core {
    /// `places` are offsets and lengths in the block's own shared memory. A copy has written there already.
    pub(in crate::exec) fn check_async_access(
        &mut self,
        issued: Issued,
        lane: usize,
        places: impl Iterator<Item = (u64, u32)>,
        usage: SharedUse,
    ) -> Result<(), Box<Fault>> {
        let (event, kernel) = (self.event(issued, lane), issued.context.kernel);
        let Some(checks) = &mut self.checks else { return Ok(()) };
        let warp = &self.warps[issued.warp];
        let (block, memory) = (&mut checks.blocks[warp.block], &self.blocks[warp.block].shared);
        block.shared.resize(block.shared.len().max(memory.len()), Word::default());
        let record = match usage {
            SharedUse::Load { reduces: true, .. } => Record::new(event, Use::Atomic, true),
            SharedUse::Load { .. } => Record::new(event, Use::Store, false),
            _ => Record::new(event, Use::Load, false),
        };
        let is_ordinary =
            |store: Event| !matches!(kernel.at(store.pc).op, Operation::Async(_) | Operation::AsyncCopy(_));
        let (mut found, mut read) = (None, Vec::new());
        for (start, bytes) in places {
            for (index, piece) in words_in(start, bytes, memory) {
                let word = &mut block.shared[index];
                let unfenced =
                    word.last_store().filter(|&store| is_ordinary(store) && !block.asynchronous.fenced.covers(store));
                let finding = word.access(record, piece, &block.views[warp.rank], true);
                // Tiles may have padding that nothing uses.
                let finding = finding.filter(|finding| !matches!(finding, Finding::Uninitialized));
                let finding = finding.or(unfenced.filter(|_| record.kind == Use::Load).map(Finding::Unfenced));
                found = found.or(finding.map(|finding| (4 * index as u64, finding)));
                if matches!(usage, SharedUse::Store | SharedUse::Product) {
                    word.read_in_flight = Some(event);
                    read.push(index as u32);
                }
            }
            if let SharedUse::Load { mbarrier, .. } = usage {
                block.track(event, (start, bytes), (mbarrier, Mbarrier::read(memory, mbarrier).is_odd));
            }
        }
        let is_product = usage == SharedUse::Product;
        if let SharedUse::Load { mbarrier, .. } = usage {
            block.views[warp.rank].release(block.flags.entry(mbarrier).or_default(), event.time);
        } else if !read.is_empty() {
            let bulk_commits = block.asynchronous.bulk_commits.get(event.thread as usize).copied().unwrap_or(0);
            let group = if is_product { warp.waits.commits } else { bulk_commits };
            // Those whose words a later read has taken over tell nothing more.
            let shared = &block.shared;
            let is_current = |read: &PendingRead| {
                read.words.iter().any(|&word| shared[word as usize].read_in_flight == Some(read.event))
            };
            if block.asynchronous.reads.len() == block.asynchronous.reads.capacity() {
                block.asynchronous.reads.retain(is_current);
            }
            block.asynchronous.reads.push(PendingRead { event, is_product, group, words: read });
        }
        let Some((address, finding)) = found else { return Ok(()) };
        self.raise(event.pc, kernel, |core| core.explain_finding(issued, Space::Shared, lane, address, finding))
    }

    /// Another block has written these bytes. Races between blocks are not followed, but a copy's wait is.
    pub(in crate::exec) fn note_outside_write(
        &mut self,
        slot: usize,
        offset: u32,
        bytes: u32,
        copy: Option<(Sender, u32)>,
    ) {
        let Some(checks) = &mut self.checks else { return };
        let (block, memory) = (&mut checks.blocks[slot], &self.blocks[slot].shared);
        block.shared.resize(block.shared.len().max(memory.len()), Word::default());
        let event = copy.map(|(sender, _)| Event { time: self.executed, pc: sender.pc, thread: sender.thread });
        words_in(offset.into(), bytes, memory).for_each(|(index, piece)| block.shared[index].overwrite(piece, event));
        if let Some((event, (_, mbarrier))) = event.zip(copy) {
            block.track(event, (offset.into(), bytes), (mbarrier, Mbarrier::read(memory, mbarrier).is_odd));
        }
    }

    /// The instruction has just run, and its warp has not moved on.
    pub(in crate::exec) fn note_asynchronous(&mut self, issued: Issued, op: AsyncOp) {
        let (now, live) = (self.executed, self.warps[issued.warp].flow.live);
        if op.is_collective() {
            self.note_reconvergence(issued.warp, live, now);
        }
        let Some(checks) = &mut self.checks else { return };
        let warp = &self.warps[issued.warp];
        let (block, group) = (&mut checks.blocks[warp.block], warp.rank / WARPGROUP_WARPS);
        let (warps, history) = (block.views.len(), &mut block.asynchronous);
        history.warpgroups.resize(warps.div_ceil(WARPGROUP_WARPS), Clock::default());
        history.bulk_commits.resize(warps * WARP_SIZE, 0);
        let view = &mut block.views[warp.rank];
        match op {
            AsyncOp::ProxyFence => view.release(&mut history.fenced, now),
            AsyncOp::ClusterArrive => view.release(&mut history.cluster_barrier, now),
            AsyncOp::ClusterWait => std::sync::Arc::make_mut(view).acquire(&history.cluster_barrier),
            AsyncOp::WarpgroupCommit | AsyncOp::Multiply { commits: true, .. } => {
                view.release(&mut history.warpgroups[group], now)
            }
            AsyncOp::WarpgroupWait(pending) => {
                std::sync::Arc::make_mut(view).acquire(&history.warpgroups[group]);
                let over = warp.waits.commits.saturating_sub(pending);
                block.finish_reads(|read| {
                    read.is_product && read.event.warp() / WARPGROUP_WARPS == group && read.group < over
                });
            }
            AsyncOp::BulkCommit => {
                issued.lanes.iter().for_each(|lane| history.bulk_commits[warp.rank * WARP_SIZE + lane] += 1)
            }
            AsyncOp::BulkWait(pending) => block.finish_bulk_reads(warp.rank, issued.lanes, pending),
            _ => {}
        }
        block.accumulators[warp.rank].note(op, warp.waits.commits);
    }

    /// An error if this instruction ends a block whose shared memory a copy has yet to read.
    pub(super) fn check_exit(&mut self, issued: Issued) -> Result<(), Box<Fault>> {
        let (warp, kernel) = (&self.warps[issued.warp], issued.context.kernel);
        let is_last = self.blocks[warp.block].live_warps == 1
            && issued.lanes == warp.flow.live
            && issued.decoded.operands.is_empty();
        let reads =
            self.checks.iter().filter(|_| is_last).flat_map(|checks| &checks.blocks[warp.block].asynchronous.reads);
        let Some(copy) = reads.filter(|read| !read.is_product).map(|read| read.event).next() else { return Ok(()) };
        let message = format!(
            "the block exits while a bulk copy may still be reading its shared memory; \
             the copy's thread must commit it, and wait with `cp.async.bulk.wait_group.read`\n  a copy {}, then the exit",
            witness(kernel, self.blocks[warp.block].index, copy)
        );
        self.raise(warp.flow.current.pc, kernel, |core| {
            core.fault(issued, issued.lanes.first(), FaultKind::ExitedBlock, message)
        })
    }
}

impl BlockHistory {
    /// These lanes have waited for all but so many of their groups of bulk copies.
    pub(super) fn finish_bulk_reads(&mut self, rank: usize, lanes: Lanes, pending: u32) {
        let commits = std::mem::take(&mut self.asynchronous.bulk_commits);
        self.finish_reads(|read| {
            let is_own = !read.is_product && read.event.warp() == rank && lanes.has(read.event.lane());
            is_own
                && read.group
                    < commits.get(read.event.thread as usize).map_or(0, |commits| commits.saturating_sub(pending))
        });
        self.asynchronous.bulk_commits = commits;
    }
}
