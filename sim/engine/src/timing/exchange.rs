//! The end of a window in time: each shard of the memory side serves its requests in the order of (cycle, SM).
//!
//! An SM sorts the requests that have left it into its mailbox, by shard. The shards then read all mailboxes and write
//! only their own replies, and at the start of the next window each SM collects those. So no step needs one thread.

use std::ops::Range;

use super::link::Link;
use super::sm::SmClock;
use crate::memory::{Cycle, MAX_SHARDS, Reply, Request, Serve, Sharded};

/// The requests that left one SM in the last window.
#[derive(Default)]
#[repr(align(128))]
pub struct Mailbox {
    by_shard: [Vec<Request>; MAX_SHARDS],
    /// The shard of each, in the order in which they left.
    order: Vec<u8>,
}

/// What one shard did in the last window.
#[derive(Default)]
#[repr(align(128))]
pub struct Served {
    /// By SM, and then in the order of its requests; and where each SM's start.
    replies: Vec<Reply>,
    starts: Vec<u32>,
    /// No reply that an SM waits for arrives sooner.
    earliest: Option<Cycle>,
    /// The requests in the order in which they are served, each one's place among the replies, and for each cycle of
    /// the window where its next request goes.
    sorted: Vec<Request>,
    reply_places: Vec<u32>,
    cycle_places: Vec<u32>,
}

#[derive(Default)]
pub struct Exchange {
    pub mailboxes: Vec<Mailbox>,
    pub served: [Served; MAX_SHARDS],
}

impl Exchange {
    /// Makes it as new for so many SMs, even if a launch that was stopped has left requests in it.
    pub fn restart(&mut self, sms: usize) {
        self.mailboxes.resize_with(sms, Mailbox::default);
        self.mailboxes.iter_mut().for_each(Mailbox::clear);
        self.served.iter_mut().for_each(|served| served.earliest = None);
    }

    /// No reply that has yet to be collected arrives sooner.
    pub fn next_arrival(&self) -> Cycle {
        self.served.iter().filter_map(|served| served.earliest).fold(Cycle::NEVER, Cycle::min)
    }

    /// Hands each SM the packets that others have sent it.
    pub fn pass_packets(clocks: &mut [SmClock]) {
        for sm in 0..clocks.len() {
            for (to, arrival, packet) in clocks[sm].take_packets() {
                clocks[usize::from(to)].take_in(arrival, packet);
            }
        }
    }
}

impl Mailbox {
    /// Takes the requests that leave an SM's link before `until`.
    pub fn fill(&mut self, link: &mut Link, sm: u16, until: Cycle, memory: &impl Sharded) {
        link.depart(until, |request| {
            let shard = memory.shard_of(request.line) % MAX_SHARDS;
            self.by_shard[shard].push(Request { sm, ..*request });
            self.order.push(shard as u8);
        });
    }

    /// Gives the link the replies to those requests, from a window that ended at `reached`.
    pub fn collect(&mut self, link: &mut Link, sm: u16, served: &[Served; MAX_SHARDS], reached: Cycle) {
        if self.order.is_empty() {
            return;
        }
        let mut taken = [0; MAX_SHARDS];
        for shard in self.order.iter().map(|&shard| usize::from(shard) % MAX_SHARDS) {
            let (Served { replies, starts, .. }, place) = (&served[shard], taken[shard]);
            link.take_reply(&self.by_shard[shard][place], replies[starts[usize::from(sm)] as usize + place], reached);
            taken[shard] += 1;
        }
        self.clear();
    }

    fn clear(&mut self) {
        self.by_shard.iter_mut().for_each(Vec::clear);
        self.order.clear();
    }
}

impl Served {
    /// No request leaves before the window.
    pub fn serve(&mut self, (number, shard): (usize, &mut impl Serve), mailboxes: &[Mailbox], window: &Range<Cycle>) {
        let count = self.sort(mailboxes.iter().map(|mailbox| &mailbox.by_shard[number][..]), window);
        let (Served { replies, sorted, reply_places, .. }, mut earliest) = (&mut *self, Cycle::NEVER);
        shard.serve_all(&sorted[..count], |place, reply| {
            replies[reply_places[place] as usize] = reply;
            earliest = earliest.min(if sorted[place].mshr_id.is_some() { reply.arrival } else { Cycle::NEVER });
        });
        self.earliest = Some(earliest.max(window.end));
    }

    /// Puts the SMs' requests at the front of `self.sorted`, and counts them.
    fn sort<'a>(&mut self, by_sm: impl Iterator<Item = &'a [Request]> + Clone, window: &Range<Cycle>) -> usize {
        let mut count = 0;
        self.starts.clear();
        for own in by_sm.clone() {
            self.starts.push(count);
            count += own.len() as u32;
        }
        if count == 0 {
            return 0;
        }
        let cycle = |request: &Request| (request.departure.0 - window.start.0) as usize;
        self.cycle_places.clear();
        self.cycle_places.resize((window.end.0 - window.start.0) as usize, 0);
        by_sm.clone().flatten().for_each(|request| self.cycle_places[cycle(request)] += 1);
        self.cycle_places.iter_mut().fold(0, |before, place| before + std::mem::replace(place, before));

        let room = self.sorted.len().max(count as usize);
        self.sorted.resize(room, Request::default());
        self.replies.resize(room, Reply::default());
        self.reply_places.resize(room, 0);
        by_sm.flatten().enumerate().for_each(|(reply_place, request)| {
            let place = &mut self.cycle_places[cycle(request)];
            (self.sorted[*place as usize], self.reply_places[*place as usize]) = (*request, reply_place as u32);
            *place += 1;
        });
        count as usize
    }
}
