//! The order that a block's instructions must keep.

use crate::analysis::volatile::is_volatile_shared;
use crate::cost::cost;
use crate::function::{Function, RegMap};
use gpusim_arch::config::Config;
use gpusim_ir::machine::{Effect, Instr, Operation, Value, may_alias};
use gpusim_ir::{Access, CacheHint, Order, Space};

/// After this many accesses that might be reordered, the next store waits for them all. It bounds the pairs compared.
const MAX_OPEN_ACCESSES: usize = 128;

/// To an instruction from one that must come before it.
#[derive(Clone, Copy)]
pub struct Edge {
    from: u32,
    /// Whether it waits for the result, rather than just coming later.
    pub carries_value: bool,
    /// That result is its guard.
    pub is_guard: bool,
}

impl Edge {
    pub fn new(from: usize, carries_value: bool) -> Self {
        Edge { from: from as u32, carries_value, is_guard: false }
    }

    pub fn from(self) -> usize {
        self.from as usize
    }
}

struct OpenAccess {
    place: usize,
    space: Space,
    writes: bool,
    /// The base's words with the instruction that last wrote the low one, and the bytes touched from there.
    extent: Option<Extent>,
}

impl OpenAccess {
    fn conflicts_with(&self, other: &OpenAccess) -> bool {
        let is_apart = || {
            matches!((&self.extent, &other.extent), (Some((base, a)), Some((other_base, b)))
            if (a.end <= b.start || b.end <= a.start) && self.space == other.space && base == other_base)
        };
        (self.writes || other.writes) && may_alias(self.space, other.space) && !is_apart()
    }
}

/// What the block has done with each register so far. One serves all blocks, and is empty between them.
pub struct History {
    writers: RegMap<Option<u32>>,
    /// The latest read since the register was written, as a place in `reads`.
    last_reads: RegMap<Option<u32>>,
    /// Each read's instruction, and the read of that register before it.
    reads: Vec<(usize, Option<u32>)>,
}

impl History {
    pub fn new(function: &Function) -> Self {
        History { writers: function.per_register(None), last_reads: function.per_register(None), reads: Vec::new() }
    }

    fn forget(&mut self, instrs: &[Instr]) {
        for instr in instrs {
            instr.results.iter().for_each(|&reg| self.writers[reg] = None);
            instr.reads().for_each(|reg| self.last_reads[reg] = None);
        }
        self.reads.clear();
    }
}

/// Each with the instruction that it leads to.
pub fn edges(instrs: &[Instr], config: &Config, history: &mut History) -> Vec<(usize, Edge)> {
    let mut edges = Vec::with_capacity(3 * instrs.len());
    let History { writers, last_reads, reads } = history;
    let mut open: Vec<OpenAccess> = Vec::new();
    // A fence holds back everything, and a barrier all but arithmetic.
    let (mut last_collective, mut last_fence, mut last_barrier) = (None, None, None);
    let mut since_barrier = Vec::new();

    for (place, instr) in instrs.iter().enumerate() {
        let guard_writer = instr.guard.and_then(|guard| writers[guard.predicate]);
        let mut after = |from: usize, carries_value| {
            if from != place {
                edges.push((
                    place,
                    Edge { is_guard: guard_writer == Some(from as u32), ..Edge::new(from, carries_value) },
                ));
            }
        };
        last_fence.into_iter().for_each(|fence| after(fence, false));
        let effect = match instr.op.effect() {
            _ if cost(instr, config).branches => Effect::Ordered,
            // It keeps its order among all that may reach shared memory, and says nothing of the other spaces.
            _ if is_volatile_shared(instr) => Effect::Writes(Space::Shared),
            effect => effect,
        };
        if effect != Effect::None {
            last_barrier.into_iter().for_each(|barrier| after(barrier, false));
            since_barrier.push(place);
        }
        match effect {
            Effect::None => {}
            Effect::Collective => last_collective.replace(place).into_iter().for_each(|last| after(last, false)),
            Effect::Reads(_) if is_read_only(instr) => {}
            effect @ (Effect::Reads(space) | Effect::Writes(space)) if open.len() < MAX_OPEN_ACCESSES => {
                let writes = matches!(effect, Effect::Writes(_));
                let access = OpenAccess { place, space, writes, extent: extent(instr, writers) };
                open.iter()
                    .filter(|earlier| earlier.conflicts_with(&access))
                    .for_each(|earlier| after(earlier.place, false));
                open.push(access);
            }
            Effect::Ordered if !orders_only_memory(instr) => {
                (last_fence.replace(place).unwrap_or(0)..place).for_each(|earlier| after(earlier, false));
                open.clear();
            }
            _ => {
                since_barrier.drain(..).for_each(|earlier| after(earlier, false));
                last_barrier = Some(place);
                open.clear();
            }
        }
        instr.uses().for_each(|reg| {
            writers[reg].into_iter().for_each(|writer| after(writer as usize, true));
            reads.push((place, last_reads[reg].replace(reads.len() as u32)));
        });
        for &reg in &instr.results {
            writers[reg].replace(place as u32).into_iter().for_each(|writer| after(writer as usize, false));
            while let Some((reader, previous)) = last_reads[reg].map(|read| reads[read as usize]) {
                after(reader, false);
                last_reads[reg] = previous;
            }
        }
    }
    history.forget(instrs);
    edges
}

/// Arithmetic may cross it, as it may not cross a reading of the clock or a call.
fn orders_only_memory(instr: &Instr) -> bool {
    use Operation::*;
    instr.op.has_address() || matches!(instr.op, Barrier(_) | Fence(_) | Warp(_) | AsyncCommit | AsyncWait(_))
}

fn is_read_only(instr: &Instr) -> bool {
    matches!(instr.op, Operation::Load(Access { cache: CacheHint::ReadOnly, .. }))
}

type Extent = (([Value; 2], Option<u32>), std::ops::Range<i64>);

fn extent(instr: &Instr, writers: &RegMap<Option<u32>>) -> Option<Extent> {
    let (Operation::Load(access) | Operation::Store(access)) = instr.op else { return None };
    if access.order != Order::Weak {
        return None;
    }
    let base = [instr.operands[0], instr.operands[1]];
    let written = base.iter().filter_map(|word| writers[word.reg()?]).max();
    let start = i64::from(i32::try_from(access.offset).ok()?);
    Some(((base, written), start..start + i64::from(access.bytes())))
}
