//! Each memory instruction's traffic, by the variable that it reached and by the shape of its addresses.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem::discriminant;

use rustc_hash::FxHashMap;

use super::variables::{Variable, variable_at};
use crate::exec::{Context, Lanes, WARP_SIZE, any_lane, each_lane};
use crate::memory::{Cycle, LINE_BYTES};
use crate::report::views::{Example, Shape};
use crate::timing::access_layout::shape;
use crate::timing::load_store::{IssuedAccess, LoadStoreUnit};
use crate::timing::tally::{Counts, InstructionTraffic};
use gpusim_compiler::Pc;
use gpusim_ir::Space;

/// A request that has just gone through the load-store unit.
pub struct ServedAccess<'a> {
    pub pc: Pc,
    pub warp: usize,
    pub issued: &'a IssuedAccess<'a>,
    pub context: Context<'a>,
}

/// Where a request was served. Arrays in addressable registers keep their local addresses.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Server {
    Global,
    Local,
    Shared,
    Constant,
    Block,
    RegisterFile,
}

impl Server {
    pub fn space(self) -> Space {
        match self {
            Server::Global => Space::Global,
            Server::Local | Server::RegisterFile => Space::Local,
            Server::Shared => Space::Shared,
            Server::Constant => Space::Const,
            Server::Block => Space::Block,
        }
    }
}

/// Requests of one kind of shape.
#[derive(Clone)]
pub struct Alike {
    pub counts: Counts,
    pub example: Example,
    rank: Rank,
}

/// The least is the example, whichever thread saw it: the most lanes, then the first in time.
type Rank = (Reverse<u32>, Cycle, u32, usize);

/// `ideal_passes` holds the ideal transactions of every space.
#[derive(Clone, Default)]
pub struct Reached {
    pub variables: BTreeMap<String, VariableCounts>,
    pub shapes: Vec<Alike>,
    /// That of the latest request. An instruction seldom changes it.
    layout: Option<Layout>,
}

/// How a request's addresses lie against one another, and what follows from that alone.
#[derive(Clone)]
struct Layout {
    lanes: Lanes,
    width: u32,
    /// From the first lane's address.
    offsets: [u64; WARP_SIZE],
    shape: Shape,
    packed_transactions: Option<u64>,
}

impl Layout {
    fn new(addresses: &[u64; WARP_SIZE], lanes: Lanes, width: u32) -> Self {
        let offsets = each_lane(|lane| addresses[lane].wrapping_sub(addresses[lanes.first()]));
        Layout { lanes, width, offsets, shape: shape(addresses, lanes.0, width), packed_transactions: None }
    }

    #[inline(always)]
    fn is_that_of(&self, addresses: &[u64; WARP_SIZE], lanes: Lanes, width: u32) -> bool {
        let first = addresses[lanes.first()];
        (self.lanes, self.width) == (lanes, width)
            && !any_lane(|lane| lanes.has(lane) & (addresses[lane].wrapping_sub(first) != self.offsets[lane]))
    }
}

#[derive(Clone, Copy)]
pub struct VariableCounts {
    pub counts: Counts,
    /// The variable goes by a name, and not by a description.
    pub is_named: bool,
}

#[derive(Default)]
pub struct Accesses(pub FxHashMap<(Pc, Server), Reached>);

impl Reached {
    fn add_variable(&mut self, name: &str, more: &VariableCounts) {
        match self.variables.get_mut(name) {
            Some(known) => known.counts += &more.counts,
            None => _ = self.variables.insert(name.into(), *more),
        }
    }

    #[inline(always)]
    fn add_shape(&mut self, shape: Shape, counts: &Counts, rank: Rank, example: impl FnOnce() -> Example) {
        let kind = discriminant(&shape);
        let Some(known) = self.shapes.iter_mut().find(|known| discriminant(&known.example.shape) == kind) else {
            return self.shapes.push(Alike { counts: *counts, example: example(), rank });
        };
        known.counts += counts;
        if rank < known.rank {
            (known.example, known.rank) = (example(), rank);
        }
    }

    /// The shape that took the most transactions.
    pub fn costliest(&self) -> &Alike {
        let weight = |alike: &&Alike| (alike.counts.transactions(), Reverse(alike.rank));
        self.shapes.iter().max_by_key(weight).expect("an entry is made by a request")
    }
}

impl Accesses {
    /// `traffic` is that of this request alone.
    #[inline(always)]
    pub fn note(&mut self, served: &ServedAccess, traffic: &InstructionTraffic, unit: &mut LoadStoreUnit) {
        let InstructionTraffic { global, local, shared, constant, block, register_file, .. } = traffic;
        use Server::*;
        let servers = [Global, Local, Shared, Constant, Block, RegisterFile];
        for (server, counts) in servers.into_iter().zip([global, local, shared, constant, block, register_file]) {
            if counts.requests > 0 {
                note_in(self.0.entry((served.pc, server)).or_default(), server, served, *counts, unit);
            }
        }
    }

    pub fn scale(&mut self, weights: &[f64]) {
        for (&(pc, _), Reached { variables, shapes, .. }) in &mut self.0 {
            let weight = weights[pc as usize];
            variables.values_mut().for_each(|variable| variable.counts.scale(weight));
            shapes.iter_mut().for_each(|alike| alike.counts.scale(weight));
        }
    }

    pub fn add(&mut self, other: &Accesses) {
        for (key, more) in &other.0 {
            let reached = self.0.entry(*key).or_default();
            more.variables.iter().for_each(|(name, counts)| reached.add_variable(name, counts));
            for Alike { counts, example, rank } in &more.shapes {
                reached.add_shape(example.shape, counts, *rank, || example.clone());
            }
        }
    }
}

gpusim_ir::vectorized! {
    fn note_in(reached: &mut Reached, server: Server, served: &ServedAccess, mut counts: Counts, unit: &mut LoadStoreUnit) {
        let &ServedAccess { pc, warp, issued, context } = served;
        let (space, lanes, named) = named_addresses(server, issued);
        let (first, full_width) = (named[lanes.first()], issued.lane_access.width);
        let (addresses, width) = match space {
            Space::Local => (each_lane(|lane| interleaved(named[lane], lane)), full_width.min(4)),
            _ => (named, full_width),
        };
        let layout = match &mut reached.layout {
            Some(layout) if layout.is_that_of(&addresses, lanes, width) => layout,
            other => other.insert(Layout::new(&addresses, lanes, width)),
        };
        let (shape, words) = (layout.shape, u64::from(full_width / width));
        let packed = || unit.packed_transactions(issued, (&addresses, lanes, width), server != Server::Global);
        let ideal = match server {
            _ if counts.ideal_passes > 0 => counts.ideal_passes,
            Server::Constant | Server::RegisterFile => words,
            _ => words * *layout.packed_transactions.get_or_insert_with(packed),
        };
        // No layout parts the lanes that share an address.
        counts.ideal_passes = (ideal + counts.repeats).min(counts.transactions());

        let origin = context.kernel.program.code[pc as usize].instr.origin;
        let (name, is_named) = match variable_at(context, space, first, origin) {
            Variable::Named(name) => (name, true),
            Variable::Described(description) => (description, false),
        };
        reached.add_variable(name, &VariableCounts { counts, is_named });
        reached.add_shape(shape, &counts, (Reverse(lanes.count()), issued.now, issued.sm, warp), || Example {
            shape,
            addresses: each_lane(|lane| lanes.has(lane).then_some(addresses[lane])),
            width,
            transactions: counts.transactions(),
            ideal_transactions: counts.ideal_passes,
        });
    }
}

/// The space that the lanes named, which a proposed feature may serve from another, and their addresses there.
#[inline(always)]
fn named_addresses(server: Server, issued: &IssuedAccess) -> (Space, Lanes, [u64; WARP_SIZE]) {
    let IssuedAccess { lane_access, resources, .. } = *issued;
    let offsets = each_lane(|lane| u64::from(lane_access.offsets[lane]));
    let in_block = match resources.slot_bytes {
        0 => Lanes(0),
        _ => lane_access.shared & Lanes::matching(|lane| offsets[lane] >= resources.block_start),
    };
    match server {
        Server::Global => (Space::Global, lane_access.global, lane_access.addresses),
        Server::Constant => (Space::Const, lane_access.constant, lane_access.addresses),
        Server::Shared if lane_access.shared != in_block => (Space::Shared, lane_access.shared - in_block, offsets),
        Server::Block if !in_block.is_empty() => {
            (Space::Block, in_block, offsets.map(|offset| offset.wrapping_sub(resources.block_start)))
        }
        _ => (Space::Local, lane_access.local, offsets),
    }
}

/// Each word of a warp's local memory is a line.
fn interleaved(offset: u64, lane: usize) -> u64 {
    offset / 4 * LINE_BYTES + 4 * lane as u64 + offset % 4
}
