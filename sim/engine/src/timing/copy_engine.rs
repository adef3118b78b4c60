//! An SM's engine for bulk copies. It turns one copy at a time into requests, a line or a row at a time, and shares the
//! SM's link and its shared memory with the warps.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::groups::GroupId;
use super::link::{Awaited, Waiter};
use super::load_store::LoadStoreUnit;
use super::network::{Network, Packet, Payload};
use super::tally::{Counts, Tally};
use crate::exec::Signal;
use crate::memory::{Cycle, LINE_BYTES, Port, RequestKind, SECTOR_BYTES, Ticks, whole_fetches};
use gpusim_arch::config;
use gpusim_arch::rules::Piece;
use gpusim_ir::trace::{Transfer, TransferKind};

/// It sends this many requests at once. Others that leave the SM meanwhile queue behind them.
const BURST: usize = 8;
/// It reads L2 in aligned groups of this many.
const FETCH_SECTORS: u32 = 2;

pub struct Copy {
    pub transfer: Transfer,
    pub warp: usize,
    /// Its instruction's place among the program's memory instructions.
    pub instruction: usize,
    /// What follows its completion.
    pub signals: Vec<Signal>,
    pub group: Option<GroupId>,
    /// The SM of a copy to another block.
    pub destination: u16,
}

struct Running {
    copy: Copy,
    /// When it may start, and then when its latest part was done.
    at: Cycle,
    /// Its next request: an entry of the transfer's rows, a row of that, and a byte of the row.
    next: (usize, u32, u32),
    awaited_replies: u32,
}

#[derive(Default)]
pub struct CopyEngine {
    pub port: Port,
    request: Ticks,
    limit: u32,
    in_flight: u32,
    copies: FxHashMap<u32, Running>,
    started: u32,
    /// The copies that have requests left to send.
    queue: VecDeque<u32>,
    /// The tensor maps that it has, each with its time of arrival, the last used last.
    maps: Vec<(u64, Cycle)>,
}

impl Running {
    /// The next request's global address, if it has one, and its bytes.
    fn take_request(&mut self) -> Option<(Option<u64>, u32)> {
        let (entry, row, byte) = self.next;
        let rows = self.copy.transfer.rows.get(entry)?;
        let address = rows.address.map(|first| first + rows.stride * u64::from(row) + u64::from(byte));
        let bytes = (rows.bytes - byte).min((LINE_BYTES - address.unwrap_or(0) % LINE_BYTES) as u32);
        self.next = match (byte + bytes < rows.bytes, row + 1 < rows.count) {
            (true, _) => (entry, row, byte + bytes),
            (false, true) => (entry, row + 1, 0),
            (false, false) => (entry + 1, 0, 0),
        };
        Some((address, bytes))
    }

    fn is_sent(&self) -> bool {
        self.next.0 == self.copy.transfer.rows.len()
    }
}

impl CopyEngine {
    pub fn new(config: Option<&config::CopyEngine>) -> Self {
        let (request_cycles, limit) =
            config.map_or((0.0, 0), |config| (config.request_cycles, config.requests_in_flight));
        CopyEngine { request: Ticks::of_cycles(request_cycles), limit, ..CopyEngine::default() }
    }

    pub fn is_busy(&self) -> bool {
        !self.copies.is_empty()
    }

    /// Returns when the map is there.
    pub fn fetch_map(&mut self, address: u64, now: Cycle, config: &config::CopyEngine) -> Cycle {
        let kept = self.maps.iter().position(|&(own, _)| own == address).map(|place| self.maps.remove(place));
        if self.maps.len() >= config.cached_maps as usize {
            self.maps.remove(0);
        }
        let (_, ready) = kept.unwrap_or((address, now + config.map_miss_cycles));
        self.maps.push((address, ready));
        ready
    }

    pub fn drop_map(&mut self, address: u64) {
        self.maps.retain(|&(own, _)| own != address);
    }

    pub fn start(&mut self, copy: Copy, now: Cycle, config: &config::CopyEngine) {
        let has_map = copy.transfer.map.map_or(now, |address| self.fetch_map(address, now, config));
        self.started = self.started.wrapping_add(1);
        let at = now.max(has_map) + config.latency_cycles;
        self.copies.insert(self.started, Running { copy, at, next: (0, 0, 0), awaited_replies: 0 });
        self.queue.push_back(self.started);
    }

    /// When it next sends requests. It waits for a link whose queue is full, as the warps do.
    pub fn next_step(&self, unit: &LoadStoreUnit, network: &Network) -> Cycle {
        let Some(running) = self.queue.front().map(|id| &self.copies[id]) else { return Cycle::NEVER };
        let way_out = match running.copy.transfer.kind {
            TransferKind::ToCluster { .. } => network.egress.free(),
            TransferKind::Load { .. } if self.in_flight >= self.limit => return Cycle::NEVER,
            _ => unit.link.has_queue_room(),
        };
        let start = if running.next == (0, 0, 0) { running.at } else { Cycle(0) };
        start.max(self.port.free()).max(way_out)
    }

    /// Sends the first copy's next requests. Returns it with its time of completion, if that is now known.
    pub fn step(
        &mut self,
        now: Cycle,
        unit: &mut LoadStoreUnit,
        network: &mut Network,
        tally: &mut Tally,
    ) -> Option<(Copy, Cycle)> {
        let id = *self.queue.front()?;
        let running = self.copies.get_mut(&id).expect("a copy is kept until it is complete");
        let (kind, warp) = (running.copy.transfer.kind, running.copy.warp as u16);
        let counts = &mut tally.traffic[running.copy.instruction].bulk;
        for (address, bytes) in
            std::iter::from_fn(|| running.take_request()).take(BURST).collect::<smallvec::SmallVec<[_; BURST]>>()
        {
            let (at, link_time) = (now.max(self.port.free()), unit.link.requests.busy());
            let piece = address.map(|address| Piece::covering(address, bytes));
            match (kind, piece) {
                (TransferKind::ToCluster { .. }, _) => {
                    let flits = bytes.div_ceil(SECTOR_BYTES);
                    network.send(now, running.copy.destination, Packet { flits, passes: 1, payload: Payload::Data });
                    count(counts, flits, bytes);
                }
                (_, None) => {}
                (TransferKind::Load { .. }, Some(piece)) => {
                    let sectors = whole_fetches(piece.sectors, FETCH_SECTORS);
                    let mshr_id = unit.link.ask(at, Piece { sectors, ..piece }, RequestKind::Read, None, 0);
                    unit.link.wait_for(mshr_id, Waiter { warp, awaited: Awaited::Copy(id) });
                    (running.awaited_replies, self.in_flight) = (running.awaited_replies + 1, self.in_flight + 1);
                }
                (TransferKind::Prefetch, Some(piece)) => unit.link.post(at, piece, RequestKind::Read),
                (TransferKind::Store, Some(piece)) => unit.link.store(at, piece),
                (TransferKind::Reduce, Some(piece)) => unit.link.post(
                    at,
                    piece,
                    RequestKind::Atomic { steps: piece.sectors.count_ones() as u8, is_float: false },
                ),
            }
            piece.into_iter().for_each(|piece| count(counts, piece.sectors.count_ones(), bytes));
            if !matches!(kind, TransferKind::Load { .. } | TransferKind::Prefetch) {
                unit.use_shared_memory(now, 1);
            }
            self.port.reserve(at, self.request);
            // It makes requests no faster than the link could take them if it had nothing else to do.
            self.port.stall_until(at + (unit.link.requests.busy() - link_time).whole_cycles());
        }
        running.at = running.at.max(match kind {
            TransferKind::Store | TransferKind::Reduce => unit.link.requests.free().max(self.port.free()),
            _ => self.port.free(),
        });
        if running.is_sent() {
            self.queue.pop_front();
        }
        self.take_if_complete(id)
    }

    /// A line of a load has come. Returns as [`CopyEngine::step`] does.
    pub fn receive(&mut self, id: u32, at: Cycle) -> Option<(Copy, Cycle)> {
        let running = self.copies.get_mut(&id).expect("a copy is kept until it is complete");
        (running.awaited_replies, running.at, self.in_flight) =
            (running.awaited_replies - 1, running.at.max(at), self.in_flight - 1);
        self.take_if_complete(id)
    }

    fn take_if_complete(&mut self, id: u32) -> Option<(Copy, Cycle)> {
        let is_complete = self.copies[&id].awaited_replies == 0 && self.copies[&id].is_sent();
        is_complete.then(|| self.copies.remove(&id))?.map(|running| (running.copy, running.at))
    }
}

fn count(counts: &mut Counts, sectors: u32, bytes: u32) {
    counts.by_size[0] += u64::from(sectors);
    counts.bytes_moved += u64::from(sectors * SECTOR_BYTES);
    counts.bytes_used += u64::from(bytes);
}
