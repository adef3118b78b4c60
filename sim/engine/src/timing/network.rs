//! The network between the SMs of a GPC, as one SM sees it: a port each way, which requests and replies share.
//!
//! A packet is a number of flits of one sector each. It takes at least a window to arrive, so packets change SMs only
//! between windows.

use smallvec::SmallVec;

use super::link::Waiter;
use super::plan::Direction;
use crate::exec::{LaneAccess, Signal, unpacked};
use crate::memory::{Cycle, LINE_BYTES, Port, SECTOR_BYTES, Ticks};
use gpusim_arch::config::BlockClusters;

pub struct Packet {
    pub flits: u32,
    /// Those that it takes through the shared memory at its end.
    pub passes: u32,
    pub payload: Payload,
}

pub enum Payload {
    Data,
    /// It is answered with so many flits.
    Request {
        from: u16,
        reply_flits: u32,
        waiter: Option<Waiter>,
    },
    Reply(Option<Waiter>),
    Signal(Signal),
}

pub struct Network {
    pub egress: Port,
    pub ingress: Port,
    flit: Ticks,
    pub latency: u32,
    /// What has left in this window: to which SM, and when it arrives.
    pub sent: Vec<(u16, Cycle, Packet)>,
}

impl Network {
    pub fn new(config: Option<&BlockClusters>) -> Self {
        let (flit_cycles, latency) = config.map_or((0.0, 0), |config| (config.flit_cycles, config.latency_cycles));
        Network {
            egress: Port::default(),
            ingress: Port::default(),
            flit: Ticks::of_cycles(flit_cycles),
            latency,
            sent: Vec::new(),
        }
    }

    pub fn send(&mut self, now: Cycle, to: u16, packet: Packet) {
        let start = self.egress.reserve(now, self.flit * packet.flits);
        self.sent.push((
            to,
            start + (self.flit * packet.flits.saturating_sub(1)).whole_cycles() + self.latency,
            packet,
        ));
    }

    /// Returns when it is in, behind those that came before.
    pub fn receive(&mut self, arrival: Cycle, packet: &Packet) -> Cycle {
        self.ingress.reserve(arrival, self.flit * packet.flits)
    }
}

/// What one instruction moves to and from one other block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exchanged {
    pub rank: u8,
    pub request_flits: u32,
    pub reply_flits: u32,
    pub lines: u32,
    pub sectors: u32,
    pub bytes: u32,
}

/// A load asks for each line in a flit, and gets its sectors back. A store sends each sector, and a mask before any that is
/// neither whole nor a single word. An atomic sends each sector and a header for a line of several, and gets each back.
pub fn exchanged(access: &LaneAccess, direction: Direction) -> SmallVec<[Exchanged; 2]> {
    let mut places: SmallVec<[u32; 32]> = access.remote.iter().map(|lane| access.offsets[lane]).collect();
    places.sort_unstable();
    if direction != Direction::Atomic {
        places.dedup();
    }
    let same = |bytes: u32| move |a: &u32, b: &u32| a / bytes == b / bytes;
    let of_block = |places: &[u32]| {
        let mut total = Exchanged {
            rank: unpacked(places[0]).rank,
            bytes: places.len() as u32 * access.width,
            ..Exchanged::default()
        };
        for line in places.chunk_by(same(LINE_BYTES as u32)) {
            let sectors = || line.chunk_by(same(SECTOR_BYTES));
            let count = sectors().count() as u32;
            let needs_mask = |sector: &&[u32]| (5..SECTOR_BYTES).contains(&(sector.len() as u32 * access.width));
            // Lanes that share an address go one after another.
            let repeats = |sector: &[u32]| sector.chunk_by(u32::eq).map(<[u32]>::len).max().unwrap_or(1) as u32;
            let (request, reply) = match direction {
                Direction::Load => (1, count),
                Direction::Atomic => {
                    let steps = sectors().map(repeats).sum::<u32>();
                    (steps + u32::from(count > 1), steps)
                }
                _ => (count + sectors().filter(needs_mask).count() as u32, 0),
            };
            (total.request_flits, total.reply_flits) = (total.request_flits + request, total.reply_flits + reply);
            (total.lines, total.sectors) = (total.lines + 1, total.sectors + count);
        }
        total
    };
    places.chunk_by(|&a, &b| unpacked(a).rank == unpacked(b).rank).map(of_block).collect()
}

/// On an H100 a warp's access took 1.55 cycles for each of these flits, those of one port together.
#[test]
fn flits_are_as_an_h100s_times_show() {
    let flits = |direction, stride: u32| {
        let offsets = std::array::from_fn(|lane| 4 * stride * lane as u32);
        let access = LaneAccess { offsets, remote: crate::exec::Lanes::ALL, width: 4, ..LaneAccess::default() };
        let [Exchanged { request_flits, reply_flits, .. }] = exchanged(&access, direction)[..] else {
            panic!("one block")
        };
        request_flits + reply_flits
    };
    assert_eq!([1, 2, 9, 33].map(|stride| flits(Direction::Load, stride)), [5, 10, 41, 64]);
    assert_eq!([1, 2, 9, 33].map(|stride| flits(Direction::Store, stride)), [4, 16, 32, 32]);
    assert_eq!([1, 2, 9, 33].map(|stride| flits(Direction::Atomic, stride)), [9, 18, 73, 64]);
}
