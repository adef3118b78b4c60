//! Notes on each instruction which variable its pointers came from, while addresses can still be told from numbers.

use std::sync::Arc;

use super::Placement;
use super::arrange::{Binding, Destination};
use crate::analysis::graph::Graph;
use crate::analysis::sweeps::Sweeps;
use crate::function::{Function, RegMap};
use gpusim_ir::FunctionId;
use gpusim_ir::machine::provenance::{Bounds, Derivation, Pointee, Provenance, Referent};
use gpusim_ir::machine::{Instr, ObjectId, Operation, Value};

/// What a register may hold.
#[derive(Clone, PartialEq)]
enum Held {
    /// No definition has been seen yet.
    Nothing,
    /// No variable's address goes into it here, though it may be a pointer from elsewhere.
    Other,
    Pointer(Arc<Referent>),
    /// One of several things, of which some are variables' addresses.
    Choice,
    Lost,
}

impl Held {
    fn either(self, other: Held) -> Held {
        match (self, other) {
            (Held::Nothing, only) | (only, Held::Nothing) => only,
            (Held::Lost, _) | (_, Held::Lost) => Held::Lost,
            (a, b) if a == b => a,
            _ => Held::Choice,
        }
    }

    fn plus(self, other: Held) -> Held {
        match (self, other) {
            (Held::Nothing, _) | (_, Held::Nothing) => Held::Nothing,
            (Held::Other, only) | (only, Held::Other) => only,
            _ => Held::Lost,
        }
    }

    /// After anything but an offset has been done to it.
    fn scrambled(self) -> Held {
        if matches!(self, Held::Nothing | Held::Other) { self } else { Held::Lost }
    }

    fn pointee(self) -> Pointee {
        match self {
            Held::Pointer(referent) => Pointee::Variable(referent),
            Held::Lost => Pointee::Lost,
            Held::Nothing | Held::Other | Held::Choice => Pointee::Open,
        }
    }
}

/// By object; `None` for those that are not one run of bytes in memory.
pub fn referents(placement: &Placement, kernel: FunctionId) -> Vec<Option<Arc<Referent>>> {
    placement.objects.iter().map(|(id, _)| referent(id, placement, kernel).map(Arc::new)).collect()
}

fn referent(id: ObjectId, placement: &Placement, kernel: FunctionId) -> Option<Referent> {
    let (object, arrangement) = (&placement.objects[id], &placement.arrangement);
    let (space, shift) = match arrangement.bindings[id.0] {
        Binding::Shifted(shift) => (object.space, shift),
        Binding::Moved { to: Destination::Whole { space, start }, .. } => (space, start),
        Binding::Moved { .. } => return None,
    };
    let bounds = match object.bytes {
        None => Bounds::Area(arrangement.areas.iter().position(|area| area.name.as_ref() == Some(&object.name))?),
        Some(bytes) => {
            let (function, lowered) = object.frame.unwrap_or((kernel, 0));
            let start = u64::from(shift.constant()?.wrapping_add(lowered as u32));
            if function == kernel { Bounds::Fixed(start..start + bytes) } else { Bounds::InFrame(start..start + bytes) }
        }
    };
    Some(Referent { name: object.name.clone(), space, bounds })
}

struct Analysis<'a> {
    referents: &'a [Option<Arc<Referent>>],
    held: RegMap<Held>,
}

impl Analysis<'_> {
    fn operand(&self, instr: &Instr, place: usize) -> Held {
        match instr.operands.get(place) {
            Some(&Value::Reg(reg)) => self.held[reg].clone(),
            _ => Held::Other,
        }
    }

    fn result(&self, instr: &Instr) -> Held {
        let operand = |place| self.operand(instr, place);
        if let Operation::BaseAddress(object) = instr.op {
            return self.referents[object.0].clone().map_or(Held::Lost, Held::Pointer);
        }
        // Lowering marks the addresses of the variables that have no base address instruction.
        if let Some(Provenance { pointees: [Pointee::Variable(referent), _], .. }) = instr.provenance.as_deref() {
            return Held::Pointer(referent.clone());
        }
        match instr.derivation() {
            Derivation::Unrelated => Held::Other,
            Derivation::Copy => operand(0),
            Derivation::Select => operand(0).either(operand(1)),
            Derivation::Sum(right) => operand(0).plus(operand(right)),
            Derivation::ScaledSum(addend) => operand(0).plus(operand(addend / 2)).scrambled().plus(operand(addend)),
            Derivation::Difference(right) => match (operand(0), operand(right)) {
                (Held::Pointer(a), Held::Pointer(b)) if a == b => Held::Other,
                (left, right) => left.plus(right.scrambled()),
            },
            Derivation::SumOfThree => (0..3).map(operand).fold(Held::Other, Held::plus),
            Derivation::Opaque => (0..instr.operands.len()).map(operand).fold(Held::Other, Held::plus).scrambled(),
        }
    }

    fn provenance(&self, instr: &Instr) -> Option<Arc<Provenance>> {
        let operands = |places: [usize; 2]| places.map(|place| self.operand(instr, place).pointee());
        let pointees = match instr.op {
            Operation::AsyncCopy(_) => operands([0, 2]),
            op if op.has_address() => operands([0, 0]),
            _ if instr.derivation() == Derivation::Select => operands([0, 1]),
            _ => [(); 2].map(|()| self.result(instr).pointee()),
        };
        let bytes = { instr.op }.access_mut().map_or(0, |access| access.bytes());
        (pointees != [Pointee::Open, Pointee::Open]).then(|| Arc::new(Provenance { pointees, bytes }))
    }
}

pub fn note(function: &mut Function, referents: &[Option<Arc<Referent>>]) {
    if !function.instrs().any(|instr| matches!(instr.op, Operation::BaseAddress(_)) || instr.provenance.is_some()) {
        return;
    }
    let mut analysis = Analysis { referents, held: function.per_register(Held::Nothing) };
    let mut sweeps = Sweeps::new(function, &Graph::of(function));
    while let Some((_, instr)) = sweeps.next() {
        let results = std::iter::once(analysis.result(instr)).chain(std::iter::repeat(Held::Other));
        for (&reg, result) in instr.results.iter().zip(results) {
            let held = analysis.held[reg].clone().either(result);
            if held != analysis.held[reg] {
                analysis.held[reg] = held;
                sweeps.revisit_register(reg);
            }
        }
    }
    function.instrs_mut().for_each(|instr| instr.provenance = analysis.provenance(instr));
}
