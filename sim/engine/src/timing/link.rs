//! An SM's links to the memory side, and the requests that it has in flight.
//!
//! A request takes an MSHR, which lists the warps that wait for it and the cache line that it fills. It then waits in
//! the outbox until the window ends, since the memory side runs only between windows. The reply comes back with its
//! cycle of arrival, and is delivered when the SM gets to that cycle. A link that has no free MSHR, or too long a
//! queue, pushes back on the schedulers.

use std::collections::VecDeque;
use std::ops::Range;

use smallvec::SmallVec;

use super::groups::GroupId;
use crate::memory::{Cycle, Port, Reply, Request, RequestKind, SECTOR_BYTES, Ticks, bytes_of};
use gpusim_arch::config::Config;
use gpusim_arch::rules::Piece;

/// An atomic's operand of up to this size travels in its header.
const LONE_OPERAND_BYTES: u32 = 8;

/// What a reply makes ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waiter {
    pub warp: u16,
    pub awaited: Awaited,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Awaited {
    /// The results of the instruction here.
    Results(u32),
    CopyGroup(GroupId),
    /// One of the copy engine's.
    Copy(u32),
}

/// The place in a cache that a reply fills.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fill {
    pub cache: CacheKind,
    pub way: u32,
    pub sectors: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CacheKind {
    L1,
    Texture,
    Block,
}

/// A miss status holding register: what to do when the reply to one request arrives.
#[derive(Default)]
#[repr(align(64))]
struct Mshr {
    waiters: SmallVec<[Waiter; 2]>,
    fill: Option<Fill>,
    /// From the reply's arrival to the use of its data.
    latency: u32,
    /// For how long its data holds the load-store unit.
    own_pass: Ticks,
    sectors: u32,
}

/// A reply that has arrived. Its waiters can be read until the link is next asked for anything.
#[derive(Clone, Copy)]
pub struct Received {
    pub arrival: Cycle,
    /// When its last sector starts across the link.
    pub received: Cycle,
    pub fills: Option<CacheKind>,
    /// As in its [`Mshr`].
    pub latency: u32,
    pub own_pass: Ticks,
    pub waiters: usize,
    mshr_id: u32,
}

/// A reply's cycle in the high bits, and the number of its MSHR in the low ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Arrival(u64);

impl Arrival {
    const MSHR_ID_BITS: u32 = 20;

    fn new(at: Cycle, mshr_id: u32) -> Self {
        Arrival(at.min(Cycle::NEVER).0 << Self::MSHR_ID_BITS | u64::from(mshr_id))
    }

    fn at(self) -> Cycle {
        Cycle(self.0 >> Self::MSHR_ID_BITS)
    }

    fn mshr_id(self) -> u32 {
        self.0 as u32 % (1 << Self::MSHR_ID_BITS)
    }
}

pub struct Link {
    pub requests: Port,
    pub replies: Port,
    byte_out: Ticks,
    header_bytes: u32,
    unmasked_header_bytes: u32,
    combined_stores: usize,
    sector_in: Ticks,
    queue_cycles: u32,
    limit: isize,
    /// How many more requests may be in flight.
    room: isize,
    /// In the order of their departures.
    outbox: VecDeque<Request>,
    /// How many have left it.
    departed: usize,
    /// The requests of each warp's last store, counted from the first that the link ever had.
    last_stores: Vec<Range<usize>>,
    /// Those of them that the store at hand may join.
    joinable: Range<usize>,
    /// The replies that arrive in this window, the first last.
    due: Vec<Arrival>,
    next_arrival: Cycle,
    later: Vec<Arrival>,
    earliest_later: Cycle,
    mshrs: Vec<Mshr>,
    free_mshrs: Vec<u32>,
    /// When the requests in flight last fell below the limit.
    had_room: Cycle,
    /// When a reply would have come to the last of its stores and reductions so far.
    written: Cycle,
    /// The SM adds this to a fence's round trip, and stores can finish meanwhile.
    fence_cycles: u32,
}

impl Link {
    pub fn new(config: &Config) -> Self {
        let link = &config.interconnect;
        Link {
            requests: Port::default(),
            replies: Port::default(),
            byte_out: Ticks::of_cycles(1.0 / link.request_bytes_per_cycle),
            header_bytes: link.header_bytes,
            unmasked_header_bytes: link.unmasked_header_bytes.unwrap_or(link.header_bytes),
            combined_stores: link.combined_stores as usize,
            sector_in: Ticks::of_cycles(f64::from(SECTOR_BYTES) / link.reply_bytes_per_cycle),
            queue_cycles: link.queue_cycles,
            limit: config.load_store.requests_in_flight as isize,
            room: config.load_store.requests_in_flight as isize,
            outbox: VecDeque::new(),
            departed: 0,
            last_stores: Vec::new(),
            joinable: 0..0,
            due: Vec::new(),
            next_arrival: Cycle::NEVER,
            later: Vec::new(),
            earliest_later: Cycle::NEVER,
            mshrs: Vec::new(),
            free_mshrs: Vec::new(),
            had_room: Cycle(0),
            written: Cycle(0),
            fence_cycles: link.fence_cycles,
        }
    }

    /// Makes it as new, even if a launch that was stopped has left requests in it.
    pub fn restart(&mut self) {
        (self.requests, self.replies, self.written) = Default::default();
        (self.earliest_later, self.had_room) = (Cycle::NEVER, Cycle(0));
        self.departed += self.outbox.len();
        self.outbox.clear();
        self.due.clear();
        (self.next_arrival, self.room) = (Cycle::NEVER, self.limit);
        self.later.clear();
        self.mshrs.clear();
        self.free_mshrs.clear();
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.room <= 0
    }

    /// When it can take another instruction's requests. One that it takes may overshoot the limits.
    #[inline(always)]
    pub fn opens(&self) -> Cycle {
        if self.is_full() { Cycle::NEVER } else { self.had_room.max(self.has_queue_room()) }
    }

    #[inline(always)]
    pub fn has_queue_room(&self) -> Cycle {
        self.requests.free() - self.queue_cycles
    }

    /// Sends a request that needs no reply.
    #[inline(always)]
    pub fn post(&mut self, at: Cycle, piece: Piece, kind: RequestKind) {
        self.send(at, piece, kind, self.header_bytes, None);
    }

    /// Before a warp's instruction makes its stores. Returns what [`end_stores`](Self::end_stores) takes.
    #[inline(always)]
    pub fn begin_stores(&mut self, warp: usize) -> usize {
        if warp >= self.last_stores.len() {
            self.last_stores.resize(warp + 1, 0..0);
        }
        let Range { start, end } = self.last_stores[warp];
        self.joinable = start.saturating_sub(self.departed)..end.saturating_sub(self.departed);
        self.outbox.len()
    }

    #[inline(always)]
    pub fn end_stores(&mut self, warp: usize, first: usize) {
        let sent = self.outbox.len() - first;
        if sent > 0 {
            let start = self.departed + first;
            self.last_stores[warp] = start..start + if sent <= self.combined_stores { sent } else { 0 };
        }
        self.joinable = 0..0;
    }

    #[inline(always)]
    pub fn store(&mut self, at: Cycle, piece: Piece) {
        let is_whole = piece.touched == bytes_of(piece.sectors);
        let is_same_place = |waiting: &&mut Request| {
            waiting.kind == RequestKind::Write && waiting.line == piece.line && piece.sectors & !waiting.sectors == 0
        };
        if !self.joinable.is_empty()
            && let Some(waiting) = self.outbox.range_mut(self.joinable.clone()).find(is_same_place)
        {
            waiting.touched |= piece.touched;
            return;
        }
        self.send(
            at,
            piece,
            RequestKind::Write,
            if is_whole { self.unmasked_header_bytes } else { self.header_bytes },
            None,
        );
    }

    /// Sends a request, and returns the MSHR of its reply.
    #[inline(always)]
    pub fn ask(&mut self, at: Cycle, piece: Piece, kind: RequestKind, fill: Option<Fill>, latency: u32) -> u32 {
        let mshr_id = self.free_mshrs.pop().unwrap_or_else(|| {
            self.mshrs.push(Mshr::default());
            self.mshrs.len() as u32 - 1
        });
        let mshr = &mut self.mshrs[mshr_id as usize];
        mshr.waiters.clear();
        (mshr.fill, mshr.latency, mshr.own_pass) = (fill, latency, Ticks::default());
        mshr.sectors = piece.sectors.count_ones();
        self.room -= 1;
        self.prefetch_free_mshr();
        self.send(at, piece, kind, self.header_bytes, Some(mshr_id));
        mshr_id
    }

    #[inline(always)]
    fn prefetch_free_mshr(&self) {
        self.free_mshrs.last().into_iter().for_each(|&next| crate::prefetch(&self.mshrs[next as usize]));
    }

    #[inline(always)]
    pub fn set_own_pass(&mut self, mshr_id: u32, duration: Ticks) {
        self.mshrs[mshr_id as usize].own_pass = duration;
    }

    /// What a reply that has yet to arrive will fill.
    #[inline(always)]
    pub fn fill_of(&self, mshr_id: u32) -> Option<Fill> {
        self.mshrs[mshr_id as usize].fill
    }

    #[inline(always)]
    pub fn wait_for(&mut self, mshr_id: u32, waiter: Waiter) {
        self.mshrs[mshr_id as usize].waiters.push(waiter);
    }

    #[inline(always)]
    fn send(
        &mut self,
        at: Cycle,
        Piece { line, sectors, touched }: Piece,
        kind: RequestKind,
        header_bytes: u32,
        mshr_id: Option<u32>,
    ) {
        let with_data = header_bytes + SECTOR_BYTES * sectors.count_ones();
        let bytes = match kind {
            RequestKind::Read | RequestKind::Fence => header_bytes,
            RequestKind::Write => with_data,
            // Lanes with one address go in packets of their own.
            RequestKind::Atomic { steps, .. } => {
                let is_lone = sectors.count_ones() == 1 && touched.count_ones() <= LONE_OPERAND_BYTES;
                RequestKind::repeats(steps, sectors)
                    * if is_lone { header_bytes.max(LONE_OPERAND_BYTES) } else { with_data }
            }
        };
        let departure = self.requests.reserve(at, self.byte_out * bytes);
        self.outbox.push_back(Request { touched, line, departure, sectors, bytes: bytes as u16, kind, mshr_id, sm: 0 });
    }

    /// Between windows: when it next sends or receives anything.
    pub fn next_event(&self) -> Cycle {
        self.outbox.front().map_or(Cycle::NEVER, |request| request.departure).min(self.earliest_later)
    }

    /// Hands over the requests that leave before `until`, in order.
    #[inline(always)]
    pub fn depart(&mut self, until: Cycle, mut take: impl FnMut(&Request)) {
        let mut count = 0;
        for request in self.outbox.iter().take_while(|request| request.departure < until) {
            take(request);
            count += 1;
        }
        self.outbox.drain(..count);
        self.departed += count;
    }

    /// Replies come in the order of their requests. None counts as arriving before `not_before`, where the SM already is.
    #[inline(always)]
    pub fn take_reply(&mut self, request: &Request, reply: Reply, not_before: Cycle) {
        self.requests.stall_until(reply.held_until);
        if let Some(mshr_id) = request.mshr_id {
            let behind = if request.kind == RequestKind::Fence { self.written - self.fence_cycles } else { Cycle(0) };
            let arrival = reply.arrival.max(not_before).max(behind);
            self.later.push(Arrival::new(arrival, mshr_id));
            self.earliest_later = self.earliest_later.min(arrival);
        } else if request.kind != RequestKind::Read {
            self.written = self.written.max(reply.arrival);
        }
    }

    /// Puts the replies that arrive before `until` in order.
    #[inline(always)]
    pub fn open_window(&mut self, until: Cycle) {
        self.prefetch_free_mshr();
        if self.earliest_later >= until {
            return;
        }
        // Each goes to both lists and stays in one, as a branch would be unpredictable.
        let (mut due, mut later) = (0, 0);
        self.due.resize(self.later.len(), Arrival(0));
        let (due_list, later_list) = (&mut self.due[..], &mut self.later[..]);
        for index in 0..later_list.len() {
            let arrival = later_list[index];
            (due_list[due], later_list[later]) = (arrival, arrival);
            due += usize::from(arrival.at() < until);
            later = index + 1 - due;
        }
        self.due.truncate(due);
        self.later.truncate(later);
        self.due.iter().for_each(|arrival| crate::prefetch(&self.mshrs[arrival.mshr_id() as usize]));
        self.due.sort_unstable_by(|a, b| b.cmp(a));
        self.next_arrival = self.due.last().map_or(Cycle::NEVER, |arrival| arrival.at());
        self.earliest_later = self.later.iter().copied().min().map_or(Cycle::NEVER, Arrival::at);
    }

    /// Within the window.
    #[inline(always)]
    pub fn next_arrival(&self) -> Cycle {
        self.next_arrival
    }

    /// Takes the first reply.
    #[inline(always)]
    pub fn receive(&mut self) -> Option<Received> {
        let (arrival, mshr_id) = self.due.pop().map(|arrival| (arrival.at(), arrival.mshr_id()))?;
        self.next_arrival = self.due.last().map_or(Cycle::NEVER, |arrival| arrival.at());
        if self.is_full() {
            self.had_room = arrival;
        }
        self.room += 1;
        self.free_mshrs.push(mshr_id);
        let Mshr { ref waiters, ref mut fill, latency, own_pass, sectors } = self.mshrs[mshr_id as usize];
        self.replies.reserve(arrival, self.sector_in * sectors.saturating_sub(1));
        let (received, fills) = (self.replies.reserve(arrival, self.sector_in), fill.take().map(|fill| fill.cache));
        Some(Received { arrival, received, fills, latency, own_pass, waiters: waiters.len(), mshr_id })
    }

    #[inline(always)]
    pub fn waiter(&self, reply: &Received, place: usize) -> Waiter {
        self.mshrs[reply.mshr_id as usize].waiters[place]
    }
}
