//! Loops that go by counting: a few instructions of arithmetic, each run once a turn, decide when the loop ends, which
//! way its branches go, and which lanes make its accesses.

use rustc_hash::FxHashSet;

use super::steering::accessed;
use gpusim_compiler::{Pc, Program};
use gpusim_ir::machine::{Alu, Class, Effect, Instr, Operation, Reg};
use gpusim_ir::{Opcode, Product, Space};

/// A longer count would save too little, and more branches would take long to follow.
const MOST_STEPS: usize = 160;
const MOST_BRANCHES: usize = 256;

/// What a turn does to its loop's count.
pub struct Count {
    pub steps: Vec<Step>,
    /// The registers that the steps take from one turn to the next, or only read.
    pub carried: Vec<Reg>,
    /// A step asks which thread or block it is in.
    pub reads_place: bool,
}

#[derive(Clone, Copy)]
pub enum Step {
    Compute(Pc),
    /// The loop goes on if every lane passes this instruction's guard, or if none does.
    Stay {
        pc: Pc,
        if_all_pass: bool,
    },
    /// A branch within the loop, or an access with a guard.
    Choose(Pc),
}

impl Step {
    pub fn pc(self) -> Pc {
        let (Step::Compute(pc) | Step::Stay { pc, .. } | Step::Choose(pc)) = self;
        pc
    }
}

/// Arithmetic takes its time whichever lanes pass its guard, and this does not.
fn is_guarded_access(instr: &Instr) -> bool {
    let is_arithmetic = matches!(instr.op.effect(), Effect::None | Effect::Collective | Effect::Reads(Space::Param));
    instr.is_predicated() && !is_arithmetic
}

#[derive(Clone, Copy)]
pub(super) struct Body<'a> {
    pub program: &'a Program,
    pub predecessors: &'a [Vec<Pc>],
    pub places: &'a FxHashSet<Pc>,
    pub header: Pc,
}

/// An instruction and those that it depends on through registers, with the registers that they need at the loop's head.
#[derive(Default)]
struct Slice {
    places: FxHashSet<Pc>,
    carried: FxHashSet<Reg>,
}

impl<'a> Body<'a> {
    /// `None` unless it is a loop that counts.
    pub fn count(self) -> Option<Count> {
        let mut latches = self.before(self.header);
        let latch = latches.next().filter(|_| latches.next().is_none())?;
        let is_branch =
            |&pc: &Pc| self.leaves(pc) || self.program.successors(pc).count() > 1 || is_guarded_access(self.instr(pc));
        let branches = Some(Vec::from_iter(self.places.iter().copied().filter(is_branch)));
        let mut count = Slice::default();
        for branch in branches.filter(|branches| branches.len() <= MOST_BRANCHES)? {
            let slice = self.slice(branch)?;
            if self.leaves(branch) || !self.is_alike_in_every_turn(&slice, branch) {
                // An access is a step of the count only by its guard, so no other step may need what it loads.
                let needs_access = |&pc: &Pc| pc != branch && is_guarded_access(self.instr(pc));
                count.places.extend(Some(slice.places).filter(|places| !places.iter().any(needs_access))?);
                count.carried.extend(slice.carried);
            }
        }
        if count.places.is_empty() {
            return None;
        }
        // Indices and pointers that only go up or down by steps move on with the count, as far as there is room.
        let mut others = Vec::from_iter(self.places.iter().copied().filter(|&pc| is_linear(self.instr(pc).op)));
        others.sort_unstable();
        for slice in others.into_iter().filter_map(|pc| self.induction(pc, latch)) {
            if count.places.union(&slice.places).count() <= MOST_STEPS {
                count.places.extend(slice.places);
                count.carried.extend(slice.carried);
            }
        }
        let places = Some(count.places).filter(|places| places.len() <= MOST_STEPS)?;
        let mut steps = places.into_iter().map(|pc| self.step(pc, latch)).collect::<Option<Vec<_>>>()?;
        steps.sort_by_key(|&(before, _)| before);
        let carried =
            Some(Vec::from_iter(count.carried)).filter(|all| all.iter().all(|reg| reg.class() != Class::Slot))?;
        let reads_place = steps.iter().any(|(_, step)| matches!(self.instr(step.pc()).op, Operation::ReadSpecial(_)));
        Some(Count { reads_place, steps: steps.into_iter().map(|(_, step)| step).collect(), carried })
    }

    /// What moves a register on in each turn, if this instruction is the last to, and all of that is linear.
    fn induction(self, pc: Pc, latch: Pc) -> Option<Slice> {
        let slice = self.slice(pc).filter(|slice| self.carrying(slice).any(|other| other == pc))?;
        let is_step = |&pc: &Pc| is_linear(self.instr(pc).op) && self.step(pc, latch).is_some();
        slice.places.iter().all(is_step).then_some(slice)
    }

    fn instr(self, pc: Pc) -> &'a Instr {
        &self.program.code[pc as usize].instr
    }

    fn before(self, pc: Pc) -> impl Iterator<Item = Pc> {
        self.predecessors[pc as usize].iter().copied().filter(move |before| self.places.contains(before))
    }

    fn leaves(self, pc: Pc) -> bool {
        self.instr(pc).op == Operation::Exit || self.program.successors(pc).any(|next| !self.places.contains(&next))
    }

    /// `None` if it is too long, or if a guard needs what its own access loads. A wait at an mbarrier ends in its own time, so what that reads is not followed.
    fn slice(self, start: Pc) -> Option<Slice> {
        let (mut slice, mut needed) = (Slice::default(), FxHashSet::default());
        slice.places.insert(start);
        let first = self.instr(start);
        let decides = |reg: &Reg| !is_guarded_access(first) || first.guard.is_some_and(|guard| guard.predicate == *reg);
        let mut pending = Vec::from_iter(first.reads().filter(decides).map(|reg| (start, reg)));
        while let Some((pc, reg)) = pending.pop() {
            if slice.places.len() > MOST_STEPS {
                return None;
            } else if !needed.insert((pc, reg)) {
                continue;
            }
            slice.carried.extend((pc == self.header).then_some(reg));
            for (before, instr) in self.before(pc).map(|before| (before, self.instr(before))) {
                let (writes, is_wait) = (instr.results.contains(&reg), matches!(instr.op, Operation::Mbarrier(..)));
                if writes && before == start && !is_wait && is_guarded_access(first) {
                    return None;
                } else if writes && slice.places.insert(before) && !is_wait {
                    pending.extend(instr.reads().map(|read| (before, read)));
                }
                pending.extend((!writes || instr.preserves_results() && !is_wait).then_some((before, reg)));
            }
        }
        Some(slice)
    }

    /// Whether it depends neither on data nor on the turns before.
    fn is_alike_in_every_turn(self, slice: &Slice, branch: Pc) -> bool {
        let reads_no_data = |&pc: &Pc| match self.instr(pc).op {
            _ if pc == branch => true,
            Operation::Mbarrier(..) => true,
            op => matches!(op.effect(), Effect::None | Effect::Collective | Effect::Reads(Space::Param | Space::Const)),
        };
        // A register may be worked out afresh in each turn, and be the same every time.
        let recurs = |pc: Pc| self.slice(pc).is_none_or(|own| self.carrying(&own).next().is_some());
        slice.places.iter().all(reads_no_data) && !self.carrying(slice).any(recurs)
    }

    /// Those of a slice's instructions that write a register which it carries.
    fn carrying(self, slice: &Slice) -> impl Iterator<Item = Pc> {
        slice
            .places
            .iter()
            .copied()
            .filter(move |&pc| self.instr(pc).results.iter().any(|reg| slice.carried.contains(reg)))
    }

    /// With the number of instructions that can come before it in a turn. `None` unless it runs once in every turn.
    fn step(self, pc: Pc, latch: Pc) -> Option<(usize, Step)> {
        let next =
            |pc| self.program.successors(pc).filter(move |next| *next != self.header && self.places.contains(next));
        let (instr, before) = (self.instr(pc), accessed([self.header].into_iter(), |other| other != pc, next));
        let is_spill = instr.reads().chain(instr.results.iter().copied()).any(|reg| reg.class() == Class::Slot);
        if is_spill || before.contains(&latch) || accessed(next(pc), |_| true, next).contains(&pc) {
            return None;
        }
        let step = match instr.op {
            _ if is_guarded_access(instr) => Step::Choose(pc),
            Operation::Copy | Operation::Compute(_) | Operation::Alu(_) => Step::Compute(pc),
            Operation::ReadSpecial(_) if instr.op.effect() == Effect::None => Step::Compute(pc),
            Operation::Load(access)
                if matches!(access.space, Space::Param | Space::Const) && instr.reads().next().is_none() =>
            {
                Step::Compute(pc)
            }
            _ if !instr.operands.is_empty() => return None,
            Operation::Exit => Step::Stay { pc, if_all_pass: false },
            Operation::Jump if self.leaves(pc) => {
                Step::Stay { pc, if_all_pass: self.places.contains(&self.program.code[pc as usize].targets[0]) }
            }
            Operation::Jump => Step::Choose(pc),
            _ => return None,
        };
        Some((before.len(), step))
    }
}

/// Its results move evenly with its operands, for as long as no word passes a multiple of 2³¹.
pub fn is_linear(op: Operation) -> bool {
    use Opcode::*;
    use Product::{Low, Wide};
    match op {
        Operation::Compute(op) => match op.opcode {
            _ if op.ty.is_float() || op.ty.bytes() < 4 => false,
            Cvt { from, .. } => !from.is_float() && from.bytes() >= 4,
            opcode => matches!(
                opcode,
                Add | Sub | Neg | AddCarry(_) | SubCarry(_) | Mul(Low | Wide) | Mad(Low | Wide) | Shl | Selp
            ),
        },
        Operation::Alu(alu) => matches!(
            alu,
            Alu::Add3 { .. }
                | Alu::Add3Pairs { .. }
                | Alu::MultiplyAdd { part: Low | Wide, .. }
                | Alu::ShiftAdd { is_high: false, .. }
        ),
        op => op == Operation::Copy,
    }
}
