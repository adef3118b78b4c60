//! The recent history of a word of shared memory.

use smallvec::SmallVec;

use super::Piece;
use super::order::{Event, Time, View};

/// A word forgets accesses beyond this many. That can hide a race, but never invents one.
const MAX_RECORDS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Load,
    Store,
    /// It reads, and then writes.
    Atomic,
}

#[derive(Clone, Copy)]
pub struct Record {
    pub event: Event,
    pub kind: Use,
    /// Atomic or volatile. Two such accesses never race.
    pub is_strong: bool,
    bytes: u8,
    /// Another store wrote the same value, so a load that is ordered after either is safe.
    is_repeated: bool,
}

pub enum Finding {
    Uninitialized,
    RacesWith(Record),
    /// This asynchronous copy may not have arrived.
    InFlight(Event),
    /// This copy or product may not have read the word yet.
    Overwrites(Event),
    /// A copy or a product may not see this store.
    Unfenced(Event),
}

#[derive(Clone, Default)]
pub struct Word {
    value: u32,
    initialized: u8,
    records: SmallVec<[Record; 2]>,
    pub copy_in_flight: Option<Event>,
    pub read_in_flight: Option<Event>,
}

impl Record {
    pub fn new(event: Event, kind: Use, is_strong: bool) -> Self {
        Record { event, kind, is_strong, bytes: 0, is_repeated: false }
    }

    fn conflicts_with(&self, later: &Record) -> bool {
        let matters = match later.kind {
            Use::Load => self.kind != Use::Load && !self.is_repeated,
            Use::Store | Use::Atomic => !later.is_repeated,
        };
        matters && self.bytes & later.bytes != 0 && !(self.is_strong && later.is_strong)
    }

    /// Whether all that conflicts with `earlier` would conflict with this too.
    fn stands_for(&self, earlier: &Record) -> bool {
        earlier.bytes & !self.bytes == 0
            && (self.kind != Use::Load || earlier.kind == Use::Load)
            && (!self.is_strong || earlier.is_strong)
    }
}

impl Word {
    /// Moves a recorded access to a later time.
    pub fn postpone(&mut self, event: Event, time: Time) {
        self.records.iter_mut().filter(|record| record.event == event).for_each(|record| record.event.time = time);
    }

    pub fn last_store(&self) -> Option<Event> {
        self.records.iter().rfind(|record| record.kind != Use::Load).map(|record| record.event)
    }

    /// A write whose order among the block's own accesses is not known.
    pub fn overwrite(&mut self, piece: Piece, copy_in_flight: Option<Event>) {
        (self.value, self.initialized) = (piece.over(self.value), self.initialized | piece.bytes);
        (self.copy_in_flight, self.read_in_flight) = (copy_in_flight, None);
        self.records.clear();
    }

    pub fn access(&mut self, mut record: Record, piece: Piece, view: &View, is_async: bool) -> Option<Finding> {
        let is_unchanged = piece.bytes & !self.initialized == 0 && piece.matches(self.value);
        (record.bytes, record.is_repeated) = (piece.bytes, record.kind == Use::Store && is_unchanged);
        let is_ordered = |earlier: &Record| view.orders(earlier.event, record.event);
        let rival = self.records.iter().find(|earlier| earlier.conflicts_with(&record) && !is_ordered(earlier));
        let is_uninitialized = record.kind != Use::Store && piece.bytes & self.initialized == 0;
        let in_flight = self.copy_in_flight.filter(|_| record.kind != Use::Store).map(Finding::InFlight);
        let overwrites =
            self.read_in_flight.filter(|_| record.kind != Use::Load && !record.is_repeated).map(Finding::Overwrites);
        let finding = rival.copied().map(Finding::RacesWith).or(is_uninitialized.then_some(Finding::Uninitialized));

        if record.kind == Use::Store {
            self.copy_in_flight = match (is_async, is_unchanged) {
                (false, _) => None,
                (true, false) => Some(record.event),
                // The value is there already, or either of two threads' waits may bring it.
                (true, true) => self.copy_in_flight.filter(|earlier| earlier.thread == record.event.thread),
            };
        }
        if record.kind != Use::Load {
            (self.value, self.initialized) = (piece.over(self.value), self.initialized | piece.bytes);
        }
        if record.is_repeated {
            self.records.iter_mut().for_each(|earlier| earlier.is_repeated |= earlier.bytes & piece.bytes != 0);
        }
        self.records.retain(|earlier| !(record.stands_for(earlier) && is_ordered(earlier)));
        if self.records.len() == MAX_RECORDS {
            let is_alike =
                |earlier: &Record| earlier.kind == record.kind && earlier.event.warp() == record.event.warp();
            self.records.remove(self.records.iter().rposition(is_alike).unwrap_or(MAX_RECORDS / 2));
        }
        self.records.push(record);
        in_flight.or(overwrites).or(finding)
    }
}
