//! The end of a window in time: the memory side serves the SMs' requests in the order of (cycle, SM).

use std::ops::Range;

use super::sm::SmClock;
use crate::memory::{Cycle, Request, Serve};

#[derive(Default)]
pub struct Exchange {
    /// For each cycle of the window, where its next request goes.
    places: Vec<usize>,
    requests: Vec<Request>,
}

impl Exchange {
    /// No request leaves before the window.
    pub fn serve(&mut self, clocks: &mut [SmClock], memory: &mut impl Serve, window: Range<Cycle>) {
        let count = self.sort(clocks, &window);
        memory.serve_all(&self.requests[..count], |request, reply| {
            clocks[usize::from(request.sm)].load_store.link.take_reply(request, reply, window.end);
        });
    }

    /// Hands each SM the packets that others have sent it.
    pub fn pass_packets(clocks: &mut [SmClock]) {
        for sm in 0..clocks.len() {
            for (to, arrival, packet) in clocks[sm].take_packets() {
                clocks[usize::from(to)].take_in(arrival, packet);
            }
        }
    }

    /// Moves the requests that leave in the window to the front of `self.requests`, and counts them.
    fn sort(&mut self, clocks: &mut [SmClock], window: &Range<Cycle>) -> usize {
        let cycle = |request: &Request| (request.departure.0 - window.start.0) as usize;
        self.places.clear();
        self.places.resize((window.end.0 - window.start.0) as usize, 0);
        for clock in &*clocks {
            clock.load_store.link.leaving(window.end).for_each(|request| self.places[cycle(request)] += 1);
        }
        let count = self.places.iter_mut().fold(0, |before, place| before + std::mem::replace(place, before));
        self.requests.resize(count.max(self.requests.len()), Request::default());
        for (sm, clock) in (0..).zip(clocks) {
            while let Some(request) = clock.load_store.link.depart(window.end) {
                let place = &mut self.places[cycle(&request)];
                self.requests[*place] = Request { sm, ..request };
                *place += 1;
            }
        }
        count
    }
}
