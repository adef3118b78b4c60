//! Each memory instruction's traffic, by the variable that it reached and by the shape of its addresses.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem::discriminant;

use rustc_hash::FxHashMap;

use super::variables::{Variable, variable_at};
use crate::exec::{Context, LaneAccess, Lanes, Row, WARP_SIZE, each_lane};
use crate::memory::{Cycle, LINE_BYTES};
use crate::report::views::{Example, Shape};
use crate::simd::{Vector, has_avx2};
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
    /// As [`spacing_of`] gives it.
    spacing: [Row; 2],
    shape: Shape,
    packed_transactions: Option<u64>,
}

impl Layout {
    fn new(spacing: [Row; 2], addresses: &[u64; WARP_SIZE], lanes: Lanes, width: u32) -> Self {
        Layout { lanes, width, spacing, shape: shape(addresses, lanes.0, width), packed_transactions: None }
    }

    #[inline(always)]
    fn is_that_of<const AVX2: bool>(&self, [low, high]: [Vector<AVX2>; 2], lanes: Lanes, width: u32) -> bool {
        (self.lanes, self.width) == (lanes, width)
            && (Vector::of(&self.spacing[0]) ^ low | Vector::of(&self.spacing[1]) ^ high).is_zero()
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
        self.note_if_any(Global, served, global, unit);
        self.note_if_any(Local, served, local, unit);
        self.note_if_any(Shared, served, shared, unit);
        self.note_if_any(Constant, served, constant, unit);
        self.note_if_any(Block, served, block, unit);
        self.note_if_any(RegisterFile, served, register_file, unit);
    }

    #[inline(always)]
    fn note_if_any(&mut self, server: Server, served: &ServedAccess, counts: &Counts, unit: &mut LoadStoreUnit) {
        if counts.requests > 0 {
            note_in(self, server, served, counts, unit);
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
    fn note_in(accesses: &mut Accesses, server: Server, served: &ServedAccess, counts: &Counts, unit: &mut LoadStoreUnit) {
        let &ServedAccess { pc, warp, issued, context } = served;
        let (reached, mut counts) = (accesses.0.entry((pc, server)).or_default(), *counts);
        let ((space, lanes), full_width) = (named_lanes(server, issued), issued.lane_access.width);
        let width = if space == Space::Local { full_width.min(4) } else { full_width };
        let (first, spacing) = spacing_of::<{ has_avx2!() }>(space, lanes, issued);
        let addresses = || addresses_in(space, issued);
        let layout = match &mut reached.layout {
            Some(layout) if layout.is_that_of(spacing, lanes, width) => layout,
            other => other.insert(Layout::new(spacing.map(Vector::row), &addresses(), lanes, width)),
        };
        let (shape, words) = (layout.shape, u64::from(full_width / width));
        let packed = || unit.packed_transactions(issued, (&addresses(), lanes, width), server != Server::Global);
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
            addresses: { let addresses = addresses(); each_lane(|lane| lanes.has(lane).then_some(addresses[lane])) },
            width,
            transactions: counts.transactions(),
            ideal_transactions: counts.ideal_passes,
        });
    }
}

/// The space that the lanes named, which a proposed feature may serve from another.
#[inline(always)]
fn named_lanes(server: Server, issued: &IssuedAccess) -> (Space, Lanes) {
    let IssuedAccess { lane_access, resources, .. } = *issued;
    let in_block = match resources.slot_bytes {
        0 => Lanes(0),
        _ => lane_access.shared & Lanes::matching(|lane| u64::from(lane_access.offsets[lane]) >= resources.block_start),
    };
    match server {
        Server::Global => (Space::Global, lane_access.global),
        Server::Constant => (Space::Const, lane_access.constant),
        Server::Shared if lane_access.shared != in_block => (Space::Shared, lane_access.shared - in_block),
        Server::Block if !in_block.is_empty() => (Space::Block, in_block),
        _ => (Space::Local, lane_access.local),
    }
}

/// The lanes' addresses in that space, with local memory interleaved.
#[cold]
fn addresses_in(space: Space, &IssuedAccess { lane_access, resources, .. }: &IssuedAccess) -> [u64; WARP_SIZE] {
    let offset = |lane: usize| u64::from(lane_access.offsets[lane]);
    match space {
        Space::Global | Space::Const => lane_access.addresses,
        Space::Block => each_lane(|lane| offset(lane).wrapping_sub(resources.block_start)),
        Space::Local => each_lane(|lane| interleaved(offset(lane), lane)),
        _ => each_lane(offset),
    }
}

/// The first lane's address, and two rows that are the same for two requests by these lanes only if their layouts are.
#[inline(always)]
fn spacing_of<const AVX2: bool>(space: Space, lanes: Lanes, issued: &IssuedAccess) -> (u64, [Vector<AVX2>; 2]) {
    let (LaneAccess { addresses, offsets, .. }, first, mask) = (issued.lane_access, lanes.first(), Vector::mask(lanes));
    if matches!(space, Space::Global | Space::Const) {
        let distance = |lane: usize| addresses[lane].wrapping_sub(addresses[first]);
        let (low, high) = (each_lane(|lane| distance(lane) as u32), each_lane(|lane| (distance(lane) >> 32) as u32));
        return (addresses[first], [Vector::of(&low) & mask, Vector::of(&high) & mask]);
    }
    // Where a lane's bytes lie in its word decides how far apart local ones are.
    let origin = offsets[first] & if space == Space::Local { !3 } else { !0 };
    let address = u64::from(offsets[first]) - if space == Space::Block { issued.resources.block_start } else { 0 };
    let distances = (Vector::of(offsets) + Vector::splat(origin.wrapping_neg())) & mask;
    (address, [distances, Vector::splat(space as u32)])
}

/// Each word of a warp's local memory is a line.
fn interleaved(offset: u64, lane: usize) -> u64 {
    offset / 4 * LINE_BYTES + 4 * lane as u64 + offset % 4
}
