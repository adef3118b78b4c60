//! Lowers the pressure on one class of registers by keeping some values elsewhere for part of their lives.
//!
//! A value that crosses block boundaries is in a register at all of them or in its home at all of them; which, is
//! decided by use counts weighted by loop depth. Inside a block, the value whose next use is furthest gives way.

use smallvec::SmallVec;

use crate::analysis::graph::Graph;
use crate::analysis::liveness::Liveness;
use crate::analysis::register_set::Mask;
use crate::function::{Block, BlockId, Function, RegMap, RegisterSupply};
use gpusim_ir::machine::{Class, Effect, Instr, Operation, Origin, Reg};
use gpusim_ir::{Home, Space};

/// Of taking a value out of its register for part of a block, against one access to its home. It is a store and a load,
/// and as much again because ptxas 13.0 would rather spill a value everywhere.
const EVICTION_COST: f64 = 4.0;

#[derive(Clone, Copy)]
pub struct Capacity {
    pub registers: usize,
    /// How many of them survive a call.
    pub across_calls: usize,
    /// How many values may stay in registers between blocks.
    pub between_blocks: usize,
}

impl Capacity {
    fn after(self, instr: &Instr) -> usize {
        if matches!(instr.op, Operation::Call(_)) { self.across_calls } else { self.registers }
    }
}

/// Predicates go to general registers, and those to slots. `excess` is what [`excess_pressure`] found.
pub fn spill(
    function: &mut Function,
    graph: &Graph,
    liveness: &Liveness,
    class: Class,
    capacity: Capacity,
    excess: &[usize],
) {
    let at_home = choose_residents_of_memory(function, graph, liveness, class, capacity, excess);
    let mut spiller = Spiller {
        class,
        capacity,
        homes: function.per_register(None),
        next_use: function.per_register(DEAD),
        is_dirty: function.per_register(false),
        arrives_at: function.per_register(0),
        is_resident: function.per_register(false),
        resident: Vec::new(),
        has_pinned: function.registers.has_hint(Home::Register),
        supply: std::mem::take(&mut function.registers),
        out: Vec::new(),
        place: 0,
    };
    for (id, block) in function.blocks.iter_mut().enumerate() {
        block.instrs = spiller.block(std::mem::take(&mut block.instrs), liveness, id, &at_home);
    }
    function.registers = spiller.supply;
}

/// By how many registers each block's worst point is over.
pub fn excess_pressure(
    function: &Function,
    liveness: &Liveness,
    pressure: &[usize],
    class: Class,
    capacity: Capacity,
) -> Vec<usize> {
    let mut pressure = pressure.iter();
    let of_block = |(id, block): (BlockId, &Block)| {
        let after =
            block.instrs.iter().zip(&mut pressure).map(|(instr, live)| live.saturating_sub(capacity.after(instr)));
        after.fold(liveness.live_in(id).of(class).len().saturating_sub(capacity.registers), usize::max)
    };
    function.blocks.iter().enumerate().map(of_block).collect()
}

fn choose_residents_of_memory<'a>(
    function: &Function,
    graph: &Graph,
    liveness: &'a Liveness,
    class: Class,
    capacity: Capacity,
    excess: &[usize],
) -> Mask<'a> {
    let weights = graph.weights();
    // What keeping a value at home costs, and what it saves where it would otherwise be evicted and fetched back.
    let (mut costs, mut savings) = (function.per_register(0.0), function.per_register(0.0));
    let mut read_in = vec![Vec::new(); function.blocks.len()];
    let mut only_read_in = vec![Vec::new(); function.blocks.len()];
    let mut mentioned_in = function.per_register(usize::MAX);
    let mut written_in = function.per_register(usize::MAX);
    for (id, block) in function.blocks.iter().enumerate() {
        for instr in &block.instrs {
            for reg in instr.uses().filter(|&reg| std::mem::replace(&mut mentioned_in[reg], id) != id) {
                costs[reg] += weights[id];
            }
            for &reg in &instr.results {
                mentioned_in[reg] = id;
                if std::mem::replace(&mut written_in[reg], id) != id && liveness.live_out(id).contains(reg) {
                    costs[reg] += weights[id];
                }
            }
        }
        if excess[id] > 0 {
            liveness.live_in(id).of(class).iter().for_each(|reg| {
                if mentioned_in[reg] == id {
                    read_in[id].push(reg)
                } else {
                    savings[reg] += EVICTION_COST * weights[id]
                }
            });
            let is_only_read = |&reg: &Reg| written_in[reg] != id && liveness.live_out(id).contains(reg);
            only_read_in[id] = read_in[id].iter().copied().filter(is_only_read).collect();
        }
    }

    let mut at_home = liveness.mask(std::iter::empty());
    let send_home = |at_home: &mut Mask, mut candidates: Vec<Reg>, count: usize| {
        candidates.retain(|&reg| count > 0 && !at_home.contains(reg));
        let price = |reg: Reg| {
            if function.registers[reg].is_pinned() { f64::INFINITY } else { costs[reg] / (1.0 + savings[reg]) }
        };
        candidates.sort_by(|&a, &b| price(a).total_cmp(&price(b)));
        candidates.into_iter().take(count).for_each(|reg| at_home.insert(reg));
    };
    let mut hottest_first: Vec<BlockId> = (0..function.blocks.len()).collect();
    hottest_first.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    for id in hottest_first {
        let entering = liveness.live_in(id).of(class);
        if excess[id] > 0 {
            let read_at_home = read_in[id].iter().filter(|&&reg| at_home.contains(reg)).count();
            let relieved = entering.count_within(&at_home) - read_at_home;
            let mut idle: Vec<Reg> =
                entering.outside(&at_home).filter(|reg| read_in[id].binary_search(reg).is_err()).collect();
            idle.retain(|&reg| costs[reg] <= savings[reg] && !function.registers[reg].is_pinned());
            send_home(&mut at_home, idle, excess[id].saturating_sub(relieved));
            // What the block only reads costs it a load at home, where evicting anything costs a store too.
            let mut only_read = std::mem::take(&mut only_read_in[id]);
            let relieved = entering.count_within(&at_home);
            only_read.retain(|&reg| costs[reg] < EVICTION_COST * weights[id] && !function.registers[reg].is_pinned());
            send_home(&mut at_home, only_read, excess[id].saturating_sub(relieved));
        }

        // The last instruction needs room for its operand beside everything that leaves the block.
        let room = capacity.between_blocks.min(capacity.registers - usize::from(excess[id] > 0));
        for boundary in [entering, liveness.live_out(id).of(class)] {
            if let over @ 1.. = (boundary.len() - boundary.count_within(&at_home)).saturating_sub(room) {
                let crossing = boundary.outside(&at_home).collect();
                send_home(&mut at_home, crossing, over);
            }
        }
    }
    at_home
}

/// Next-use distances beyond the block: the value must reach its home, or nothing reads it.
const GOES_HOME: usize = DEAD - 1;
const DEAD: usize = u32::MAX as usize;
/// A value that its home already holds leaves with no store, so it goes first, unless it is needed this soon.
const IMMINENT: usize = 4;
/// For this many instructions a loaded value goes last, since storing it at once would make each load wait for the one before.
const IN_FLIGHT: usize = 16;

struct Spiller {
    class: Class,
    capacity: Capacity,
    homes: RegMap<Option<Reg>>,
    next_use: RegMap<usize>,
    /// The register holds a newer value than the home.
    is_dirty: RegMap<bool>,
    /// Of a value that the block loads: the place from which saving it would not mean a wait.
    arrives_at: RegMap<usize>,
    is_resident: RegMap<bool>,
    resident: Vec<Reg>,
    has_pinned: bool,
    supply: RegisterSupply,
    out: Vec<Instr>,
    /// Of the instruction being given its registers.
    place: usize,
}

impl Spiller {
    fn block(&mut self, instrs: Vec<Instr>, liveness: &Liveness, id: BlockId, at_home: &Mask) -> Vec<Instr> {
        let class = self.class;
        let of_class = |reg: &Reg| reg.class() == class;
        let last = instrs.len() - 1;
        let leaving = liveness.live_out(id).of(class);
        self.resident.iter().for_each(|&reg| self.is_resident[reg] = false);
        self.resident.clear();
        liveness.live_in(id).of(class).outside(at_home).for_each(|reg| self.admit(reg, true));

        // For each instruction, when each register that it names is next used.
        for reg in instrs.iter().flat_map(|instr| named(instr, class)) {
            self.next_use[reg] = if leaving.contains(reg) { GOES_HOME } else { DEAD };
        }
        leaving.outside(at_home).for_each(|reg| self.next_use[reg] = last);
        let mut next_uses = Vec::new();
        for (place, instr) in instrs.iter().enumerate().rev() {
            next_uses.extend(named(instr, class).map(|reg| (place, reg, self.next_use[reg])));
            instr.results.iter().for_each(|&reg| self.next_use[reg] = DEAD);
            instr.uses().filter(of_class).for_each(|reg| self.next_use[reg] = place);
        }

        self.out.reserve(instrs.len());
        let mut needed = Vec::new();
        for (place, instr) in instrs.into_iter().enumerate() {
            needed.clear();
            needed.extend(instr.uses().filter(of_class));
            if place == last {
                let mut going_home: Vec<Reg> = self
                    .resident
                    .iter()
                    .copied()
                    .filter(|&reg| at_home.contains(reg) && leaving.contains(reg))
                    .collect();
                going_home.sort_unstable();
                going_home.into_iter().for_each(|reg| self.save(reg, &instr));
                needed.extend(leaving.outside(at_home));
            }
            self.place = place;
            self.fetch(&needed, &instr);
            while let Some((_, reg, next)) = next_uses.pop_if(|&mut (at, ..)| at == place) {
                self.next_use[reg] = next;
            }
            self.make_room_for_results(&instr);
            self.out.push(instr);
        }
        std::mem::take(&mut self.out)
    }

    fn fetch(&mut self, needed: &[Reg], instr: &Instr) {
        for &reg in needed {
            if !self.is_resident[reg] {
                self.evict_down_to(self.capacity.registers - 1, needed, instr);
                let home = self.home(reg);
                self.out.push(Instr { origin: Origin::Spill, ..Instr::copy(reg, home, instr.position) });
                self.admit(reg, false);
            }
        }
    }

    /// An operand that is saved first may give its register to a result.
    fn make_room_for_results(&mut self, instr: &Instr) {
        let results: SmallVec<[Reg; 4]> =
            instr.results.iter().copied().filter(|reg| reg.class() == self.class).collect();
        for reg in named(instr, self.class) {
            if self.is_resident[reg] && (self.next_use[reg] == DEAD || results.contains(&reg)) {
                self.release(reg);
            }
        }
        let room = self.capacity.after(instr);
        self.evict_down_to(room.saturating_sub(results.len()), &[], instr);
        for reg in results {
            if self.next_use[reg] != DEAD {
                self.admit(reg, true);
                if matches!(instr.op.effect(), Effect::Reads(Space::Global | Space::Generic)) {
                    self.arrives_at[reg] = self.place + IN_FLIGHT;
                }
            }
        }
    }

    fn evict_down_to(&mut self, count: usize, kept: &[Reg], instr: &Instr) {
        while self.resident.len() > count {
            let (mut victim, mut highest) = (None, 0);
            for &reg in self.resident.iter().rev() {
                let rank = self.eviction_rank(reg);
                if rank > highest && !kept.contains(&reg) {
                    (victim, highest) = (Some(reg), rank);
                }
            }
            let Some(victim) = victim else { return };
            self.release(victim);
            self.save(victim, instr);
        }
    }

    /// The highest goes first, and none is 0. It is one number since comparing these is most of the spiller's time.
    fn eviction_rank(&self, reg: Reg) -> u64 {
        let is_pinned = self.has_pinned && self.supply[reg].is_pinned();
        let is_cheap = !self.is_dirty[reg] & (self.next_use[reg] > self.place + IMMINENT);
        let has_arrived = self.arrives_at[reg] <= self.place;
        1 + (u64::from(!is_pinned) << 34
            | u64::from(has_arrived) << 33
            | u64::from(is_cheap) << 32
            | self.next_use[reg] as u64)
    }

    fn admit(&mut self, reg: Reg, is_dirty: bool) {
        (self.is_dirty[reg], self.arrives_at[reg]) = (is_dirty, 0);
        if !std::mem::replace(&mut self.is_resident[reg], true) {
            self.resident.push(reg);
        }
    }

    fn release(&mut self, reg: Reg) {
        self.is_resident[reg] = false;
        if let Some(index) = self.resident.iter().position(|&other| other == reg) {
            self.resident.remove(index);
        }
    }

    fn save(&mut self, reg: Reg, before: &Instr) {
        if std::mem::take(&mut self.is_dirty[reg]) {
            let home = self.home(reg);
            self.out.push(Instr { origin: Origin::Spill, ..Instr::copy(home, reg, before.position) });
        }
    }

    fn home(&mut self, reg: Reg) -> Reg {
        let class = if self.class == Class::Predicate { Class::General } else { Class::Slot };
        *self.homes[reg].get_or_insert_with(|| self.supply.tagged(class, self.supply[reg]))
    }
}

fn named(instr: &Instr, class: Class) -> impl Iterator<Item = Reg> {
    instr.registers().filter(move |reg| reg.class() == class)
}
