//! Follows each variable's address from its base address instructions to the accesses that it reaches.

use serde::Serialize;
use smallvec::{SmallVec, smallvec};

use crate::analysis::graph::Graph;
use crate::analysis::sweeps::Sweeps;
use crate::function::{Function, RegMap};
use crate::lower::objects::Objects;
use gpusim_ir::machine::provenance::SMALL_MASK;
use gpusim_ir::machine::{Instr, ObjectId, Operation, Value};
use gpusim_ir::{Home, Opcode, Space, WarpOp};

/// A mask from this on leaves a pointer.
const ALIGNING_MASK: u32 = 0xffff_0000;

/// Why not all of a variable's accesses can be redirected. The later variant says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Hindrance {
    /// An instruction that works in one space only.
    NeedsItsSpace,
    OtherFunction,
    #[serde(rename = "address_escapes")]
    Escapes,
    /// A pointer may point to it or to something else.
    #[serde(rename = "mixed_pointer")]
    Mixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Obstacle {
    #[serde(rename = "cause")]
    pub hindrance: Hindrance,
    #[serde(rename = "ptx_line")]
    pub line: u32,
}

impl Hindrance {
    pub fn describe(self) -> &'static str {
        match self {
            Hindrance::NeedsItsSpace => "the instruction works only in the space that it was written for",
            Hindrance::OtherFunction => "a called function uses it",
            Hindrance::Escapes => "its address escapes",
            Hindrance::Mixed => "a pointer may point to it or to something else",
        }
    }
}

#[derive(Default)]
pub struct Findings {
    /// By object.
    pub obstacles: Vec<Option<Obstacle>>,
    /// Each marker's variable, if it has just one, its placement hint and its line.
    pub marks: Vec<(Option<ObjectId>, Home, u32)>,
}

impl Findings {
    fn obstruct(&mut self, object: ObjectId, hindrance: Hindrance, instr: &Instr) {
        let known = &mut self.obstacles[object.0];
        if known.is_none_or(|known| known.hindrance < hindrance) {
            *known = Some(Obstacle { hindrance, line: instr.position.line });
        }
    }
}

/// What an instruction does with pointers, whose low words are all that is followed.
enum Use {
    BaseAddress(ObjectId),
    /// Its first result is one of these operands.
    Choice(SmallVec<[usize; 2]>),
    /// Its first result is the one of these operands that is a pointer, plus a number.
    Sum(SmallVec<[usize; 2]>),
    /// Its first operand less this one.
    Difference(usize),
    /// It looks at its operands, and gives a number.
    Look,
    Access(Space),
    Other,
}

fn use_in(instr: &Instr) -> Use {
    use Opcode::*;
    match (instr.op, instr.as_integer()) {
        (Operation::BaseAddress(object), _) => Use::BaseAddress(object),
        (Operation::Copy | Operation::ToGeneric(_) | Operation::Warp(WarpOp::Shuffle(_)), _) => {
            Use::Choice(smallvec![0])
        }
        (Operation::Load(access) | Operation::Store(access) | Operation::Atomic(access, _), _) => {
            Use::Access(access.space)
        }
        (Operation::Prefetch(_) | Operation::Mark(_), _) | (_, Some((Setp { .. } | Set { .. } | Rem, _))) => Use::Look,
        (_, Some((_, ty))) if ty.bits() < 32 => Use::Other,
        (_, Some((Add | Or | Xor, ty))) => Use::Sum(smallvec![0, ty.words()]),
        (_, Some((Mad(_), ty))) => Use::Sum(smallvec![2 * ty.words()]),
        (_, Some((Sub, ty))) => Use::Difference(ty.words()),
        (_, Some((Selp | Min | Max, ty))) => Use::Choice(smallvec![0, ty.words()]),
        (_, Some((And, _))) => match instr.operands[1].constant() {
            Some(..SMALL_MASK) => Use::Look,
            Some(ALIGNING_MASK..) => Use::Sum(smallvec![0]),
            _ => Use::Other,
        },
        _ => Use::Other,
    }
}

struct Pointers {
    /// Where a register may point to several variables, all are obstructed, and this has one.
    objects: RegMap<Option<ObjectId>>,
    /// It may also hold something that is not null, and not that variable's address.
    is_mixed: RegMap<bool>,
}

impl Pointers {
    fn object(&self, value: Value) -> Option<ObjectId> {
        self.objects[value.reg()?]
    }

    /// The operands whose pointer the first result carries on.
    fn carried(&self, instr: &Instr, used: &Use) -> SmallVec<[usize; 2]> {
        match *used {
            Use::Choice(ref places) | Use::Sum(ref places) => places.clone(),
            Use::Difference(right) if self.object(instr.operands[right]).is_none() => smallvec![0],
            _ => SmallVec::new(),
        }
    }

    fn result(&self, instr: &Instr, used: &Use) -> Option<ObjectId> {
        match *used {
            Use::BaseAddress(object) => Some(object),
            _ => self.carried(instr, used).into_iter().find_map(|place| self.object(instr.operands[place])),
        }
    }

    fn may_give_other(&self, instr: &Instr, used: &Use) -> bool {
        let is_mixed = |value: Value| value.reg().is_some_and(|reg| self.is_mixed[reg]);
        let mut carried = self.carried(instr, used).into_iter().map(|place| instr.operands[place]);
        match used {
            Use::Choice(_) => {
                carried.any(|value| is_mixed(value) || (self.object(value).is_none() && value != Value::ZERO))
            }
            _ => self.result(instr, used).is_none() || carried.any(is_mixed),
        }
    }
}

/// Notes the variable of each access and `cvta` in the instruction, and what stands in the way of moving variables in `findings`.
pub fn trace(function: &mut Function, objects: &Objects, findings: &mut Findings) {
    let pointers = follow(function);
    for instr in function.instrs_mut() {
        let used = use_in(instr);
        let carried = pointers.carried(instr, &used);
        for (place, &value) in instr.operands.clone().iter().enumerate() {
            let (Some(reg), Some(object)) = (value.reg(), pointers.object(value)) else { continue };
            let hindrance = match used {
                Use::Access(space) if place == 0 => {
                    let declared = objects[object].space;
                    let is_local_atomic = declared == Space::Local && matches!(instr.op, Operation::Atomic(..));
                    let is_right = (space == declared || space == Space::Generic) && !is_local_atomic;
                    instr.object = is_right.then_some(object);
                    if pointers.is_mixed[reg] {
                        Some(Hindrance::Mixed)
                    } else {
                        (!is_right).then_some(Hindrance::NeedsItsSpace)
                    }
                }
                Use::Look => None,
                Use::Difference(right) if place == 0 || place == right => {
                    let [left, right] = [0, right].map(|place| pointers.object(instr.operands[place]));
                    (right.is_some() && left != right).then_some(Hindrance::Escapes)
                }
                Use::Sum(_)
                    if carried.iter().filter(|&&place| pointers.object(instr.operands[place]).is_some()).count()
                        > 1 =>
                {
                    Some(Hindrance::Mixed)
                }
                _ if carried.contains(&place) => None,
                _ => Some(match instr.op {
                    Operation::AsyncCopy(_)
                    | Operation::Async(_)
                    | Operation::Mbarrier(..)
                    | Operation::MatrixLoad(_)
                    | Operation::MatrixStore(_) => Hindrance::NeedsItsSpace,
                    _ => Hindrance::Escapes,
                }),
            };
            hindrance.into_iter().for_each(|hindrance| findings.obstruct(object, hindrance, instr));
        }
        let given =
            carried.iter().map(|&place| pointers.object(instr.operands[place])).chain([pointers.result(instr, &used)]);
        let held = instr.results.first().and_then(|&reg| pointers.objects[reg]);
        for rival in given.flatten().filter(|&given| Some(given) != held) {
            held.into_iter().chain([rival]).for_each(|object| findings.obstruct(object, Hindrance::Mixed, instr));
        }
        if matches!(instr.op, Operation::ToGeneric(_)) {
            instr.object = pointers.object(instr.operands[0]);
        }
        if let Operation::Mark(home) = instr.op {
            findings.marks.push((pointers.object(instr.operands[0]), home, instr.position.line));
        }
    }
}

fn follow(function: &Function) -> Pointers {
    let mut pointers = Pointers { objects: function.per_register(None), is_mixed: function.per_register(false) };
    if !function.instrs().any(|instr| matches!(instr.op, Operation::BaseAddress(_))) {
        return pointers;
    }
    let graph = Graph::of(function);
    let mut sweeps = Sweeps::new(function, &graph);
    while let Some((_, instr)) = sweeps.next() {
        if let Some(&result) = instr.results.first().filter(|&&reg| pointers.objects[reg].is_none())
            && let Some(object) = pointers.result(instr, &use_in(instr))
        {
            pointers.objects[result] = Some(object);
            sweeps.revisit_register(result);
        }
    }
    let mut sweeps = Sweeps::new(function, &graph);
    while let Some((_, instr)) = sweeps.next() {
        for (place, &result) in instr.results.iter().enumerate() {
            let is_open = pointers.objects[result].is_some() && !pointers.is_mixed[result];
            if is_open && (place > 0 || pointers.may_give_other(instr, &use_in(instr))) {
                pointers.is_mixed[result] = true;
                sweeps.revisit_register(result);
            }
        }
    }
    pointers
}
