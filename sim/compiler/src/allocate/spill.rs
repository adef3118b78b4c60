//! Lowers the pressure on one class of registers by keeping some values elsewhere for part of their lives.
//!
//! [`victims`] chooses them. One that crosses block boundaries is in its home at all of them, and stays in a register
//! too where every way into a block has left it there. Inside a block a value gives way only when its register is
//! wanted: a victim first, and of those the one whose next use is furthest.

use smallvec::SmallVec;

use super::victims;
use crate::analysis::graph::Graph;
use crate::analysis::liveness::Liveness;
use crate::analysis::register_set::Mask;
use crate::function::{BlockId, Function, RegMap, RegisterSupply};
use gpusim_ir::machine::{Class, Effect, Instr, Operation, Origin, Reg};
use gpusim_ir::{Home, Space};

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
    excess: Vec<usize>,
) {
    let is_victim = victims::choose(function, liveness, &graph.weights(), class, excess.clone());
    let at_home = residents_of_memory(function, graph, liveness, class, capacity, &excess, &is_victim);
    let mut spiller = Spiller {
        is_victim,
        kept_at_exit: vec![Vec::new(); function.blocks.len()],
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
        spiller.enter(liveness, id, &at_home, &graph.predecessors[id]);
        block.instrs = spiller.block(std::mem::take(&mut block.instrs), liveness, id, &at_home);
    }
    function.registers = spiller.supply;
}

/// By how many registers each point is over.
pub fn excess_pressure(function: &Function, pressure: &[usize], capacity: Capacity) -> Vec<usize> {
    function.instrs().zip(pressure).map(|(instr, live)| live.saturating_sub(capacity.after(instr))).collect()
}

/// The victims, and the least used of the other values where too many would still cross a boundary.
fn residents_of_memory<'a>(
    function: &Function,
    graph: &Graph,
    liveness: &'a Liveness,
    class: Class,
    capacity: Capacity,
    mut excess: &[usize],
    is_victim: &RegMap<bool>,
) -> Mask<'a> {
    let mut costs = function.per_register(0.0);
    for (block, weight) in function.blocks.iter().zip(graph.weights()) {
        block.instrs.iter().flat_map(|instr| named(instr, class)).for_each(|reg| costs[reg] += weight);
    }
    let price = |reg: Reg| if function.registers[reg].is_pinned() { f64::INFINITY } else { costs[reg] };
    let defined = function.instrs().flat_map(|instr| &instr.results).copied();
    let mut at_home = liveness.mask(defined.filter(|&reg| is_victim[reg]));
    for (id, block) in function.blocks.iter().enumerate() {
        let is_crowded = excess.split_off(..block.instrs.len()).unwrap_or_default().iter().any(|&excess| excess > 0);
        // The last instruction needs room for its operand beside everything that leaves the block.
        let room = capacity.between_blocks.min(capacity.registers - usize::from(is_crowded));
        for boundary in [liveness.live_in(id).of(class), liveness.live_out(id).of(class)] {
            if let over @ 1.. = (boundary.len() - boundary.count_within(&at_home)).saturating_sub(room) {
                let mut crossing: Vec<Reg> = boundary.outside(&at_home).collect();
                crossing.sort_by(|&a, &b| price(a).total_cmp(&price(b)));
                crossing.into_iter().take(over).for_each(|reg| at_home.insert(reg));
            }
        }
    }
    at_home
}

/// Next-use distances beyond the block: the value must reach its home, or nothing reads it.
const GOES_HOME: usize = DEAD - 1;
const DEAD: usize = u32::MAX as usize;
/// A victim that is needed this soon is like any other value.
const IMMINENT: usize = 4;
/// For this many instructions a loaded value goes last, since storing it at once would make each load wait for the one before.
const IN_FLIGHT: usize = 6;

struct Spiller {
    is_victim: RegMap<bool>,
    /// By block, once it has been done: the values that leave it both at home and in a register.
    kept_at_exit: Vec<Vec<Reg>>,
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
    fn enter(&mut self, liveness: &Liveness, id: BlockId, at_home: &Mask, predecessors: &[BlockId]) {
        self.resident.drain(..).for_each(|reg| self.is_resident[reg] = false);
        let entering = liveness.live_in(id).of(self.class);
        entering.outside(at_home).for_each(|reg| self.admit(reg, true));
        let is_kept = |reg: &Reg| predecessors.iter().all(|&from| self.kept_at_exit[from].contains(reg));
        let first = predecessors.first().into_iter().flat_map(|&from| &self.kept_at_exit[from]).copied();
        for reg in first.filter(|reg| entering.contains(*reg) && is_kept(reg)).collect::<Vec<_>>() {
            self.admit(reg, false);
            self.next_use[reg] = GOES_HOME;
        }
    }

    fn block(&mut self, instrs: Vec<Instr>, liveness: &Liveness, id: BlockId, at_home: &Mask) -> Vec<Instr> {
        let class = self.class;
        let of_class = |reg: &Reg| reg.class() == class;
        let last = instrs.len() - 1;
        let leaving = liveness.live_out(id).of(class);
        let goes_home = |&reg: &Reg| at_home.contains(reg) && leaving.contains(reg);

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
                let mut going_home: Vec<Reg> = self.resident.iter().copied().filter(goes_home).collect();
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
        if self.resident.len() <= self.capacity.between_blocks {
            self.kept_at_exit[id] = self.resident.iter().copied().filter(goes_home).collect();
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
            let (mut evicted, mut highest) = (None, 0);
            for &reg in self.resident.iter().rev() {
                let rank = self.eviction_rank(reg);
                if rank > highest && !kept.contains(&reg) {
                    (evicted, highest) = (Some(reg), rank);
                }
            }
            let Some(evicted) = evicted else { return };
            self.release(evicted);
            self.save(evicted, instr);
        }
    }

    /// The highest goes first, and none is 0. It is one number since comparing these is most of the spiller's time.
    fn eviction_rank(&self, reg: Reg) -> u64 {
        let is_pinned = self.has_pinned && self.supply[reg].is_pinned();
        let goes_first = self.is_victim[reg] & (self.next_use[reg] > self.place + IMMINENT);
        let has_arrived = self.arrives_at[reg] <= self.place;
        1 + (u64::from(!is_pinned) << 34
            | u64::from(has_arrived) << 33
            | u64::from(goes_first) << 32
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
