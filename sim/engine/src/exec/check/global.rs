//! Threads that overwrite each other's global data. SMs log their plain stores, and the end of the window judges them.
//!
//! Two blocks' stores count as ordered if the first block has since signalled, with a fence, an atomic or a volatile
//! store, and the second has since looked, with an atomic or a volatile load. Which location they used is not followed.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::order::{Event, Time, View};
use super::{Piece, pieces, witness};
use crate::exec::explain::{describe, relative_to};
use crate::exec::kernel::DecodedKernel;
use crate::exec::lanes::{Lanes, Row, WARP_SIZE};
use crate::exec::state::Core;
use crate::exec::storage::Storage;
use crate::fault::{Fault, FaultKind};

const LINE_WORDS: u64 = 32;

/// One warp's store.
pub struct LoggedStore {
    pub block: u64,
    /// As lane 0 would have made it.
    pub event: Event,
    pub view: Arc<View>,
    /// Its block has looked for signals from the windows before this one.
    pub looked: u64,
    pub lanes: Lanes,
    pub addresses: [u64; WARP_SIZE],
    pub width: u32,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy)]
struct LastStore {
    block: u64,
    event: Event,
    window: u64,
    piece: Piece,
}

#[derive(Default)]
pub struct GlobalStores {
    lines: FxHashMap<u64, Box<[Option<LastStore>; LINE_WORDS as usize]>>,
    /// When each block last signalled.
    signals: FxHashMap<u64, Time>,
}

impl GlobalStores {
    /// To be called after each window's commit.
    pub fn judge(&mut self, cores: &mut [Core], kernel: &DecodedKernel, storage: &Storage) -> Result<(), Box<Fault>> {
        for checks in cores.iter_mut().filter_map(|core| core.checks.as_mut()) {
            self.signals.extend(checks.signals.drain(..));
        }
        for core in cores {
            let Some(checks) = &mut core.checks else { continue };
            let window = checks.window;
            checks.window += 1;
            for store in std::mem::take(&mut checks.stores) {
                if let Some((lane, rival)) = self.apply(&store, window) {
                    core.raise(store.event.pc, kernel, |_| overwritten(&store, lane, rival, kernel, storage))?;
                }
            }
        }
        Ok(())
    }

    /// Returns the first lane that overwrote what it should not have.
    fn apply(&mut self, store: &LoggedStore, window: u64) -> Option<(usize, LastStore)> {
        let mut found = None;
        for lane in store.lanes.iter() {
            let (address, block) = (store.addresses[lane], store.block);
            let event = Event { thread: store.event.thread + lane as u32, ..store.event };
            let line = self.lines.entry(address / 4 / LINE_WORDS).or_default();
            for (word, piece) in pieces(address, store.width, |part| store.rows[part][lane]) {
                let last = &mut line[(word % LINE_WORDS) as usize];
                let is_unordered = |last: &LastStore| match last.block == block {
                    true => !store.view.orders(last.event, event),
                    false => store.looked <= last.window || self.signals.get(&last.block) < Some(&last.event.time),
                };
                match last.filter(|last| last.piece.bytes & piece.bytes != 0).filter(is_unordered) {
                    // It is still a rival to whatever this thread stores next.
                    Some(rival) if rival.piece.agrees_with(piece) => continue,
                    Some(rival) => _ = found.get_or_insert((lane, rival)),
                    None => {}
                }
                *last = Some(LastStore { block, event, window, piece });
            }
        }
        found
    }
}

fn overwritten(
    store: &LoggedStore,
    lane: usize,
    rival: LastStore,
    kernel: &DecodedKernel,
    storage: &Storage,
) -> Box<Fault> {
    let (address, event) = (store.addresses[lane], Event { thread: store.event.thread + lane as u32, ..store.event });
    let [block, rival_block] = [store.block, rival.block].map(|number| kernel.block_index(number));
    let place = storage.find(address, 0).map(|(_, found)| relative_to(kernel, &found.region, address, store.width));
    let message = format!(
        "race in global memory: two threads store different values {}, and nothing orders them\n  a store {}, then a store",
        place.unwrap_or_default(),
        witness(kernel, rival_block, rival.event),
    );
    describe(kernel, event.pc, block, event.thread as usize, FaultKind::Race, message)
}
