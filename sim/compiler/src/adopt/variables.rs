//! Tells assembled code where its variables lie, and which one each access is meant for.
//!
//! A cubin names no shared or local variable. ptxas lays them out in the order in which they are declared, as the
//! built-in compiler does, so that one's addresses are taken wherever the two agree on the sizes.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::program::Program;
use crate::{Cause, Owner, Reason};
use gpusim_ir::machine::provenance::{Bounds, Pointee, Provenance, Referent};
use gpusim_ir::machine::{Assembly, Instr, Operation, Origin};
use gpusim_ir::{Home, Region, Space};

/// What a frame's size is a multiple of.
const FRAME_ALIGN: u32 = 8;

pub struct Variables {
    knows_shared: bool,
    /// `None` if ptxas has laid the frame out in another way.
    local: Option<Vec<Region>>,
    /// By PTX line and by whether the access writes; `None` where the line's accesses differ.
    pointees: FxHashMap<(u32, bool), Option<Arc<Provenance>>>,
}

fn key(instr: &Instr) -> (u32, bool) {
    (instr.position.line, !matches!(instr.op, Operation::Load(_) | Operation::MatrixLoad(_)))
}

impl Variables {
    pub fn new(assembly: &Assembly, builtin: &Program) -> Self {
        let mut pointees = FxHashMap::default();
        for instr in builtin.code.iter().map(|emitted| &emitted.instr).filter(|instr| instr.op.has_address()) {
            let known = pointees.entry(key(instr)).or_insert_with(|| instr.provenance.clone());
            known.take_if(|known| Some(&*known) != instr.provenance.as_ref());
        }
        let kernel = &builtin.routines[0];
        let has_same_frame =
            kernel.array_bytes.next_multiple_of(FRAME_ALIGN) == assembly.array_bytes.next_multiple_of(FRAME_ALIGN);
        Variables {
            knows_shared: builtin.static_shared_bytes == assembly.static_shared_bytes && assembly.keeps_shared_order,
            local: has_same_frame.then(|| kernel.variables.clone()),
            pointees,
        }
    }

    pub fn in_frame(&self) -> Vec<Region> {
        self.local.clone().unwrap_or_default()
    }

    pub fn give_to(self, program: &mut Program) {
        if !self.knows_shared {
            let whole = Region::new("static shared memory", 0, program.static_shared_bytes);
            program.shared_variables = Vec::from_iter((whole.bytes > 0).then_some(whole));
        }
        // The frame moves with the stack's limit.
        let frame = (self.local.is_some() && program.stack_start.is_none())
            .then(|| program.local_bytes - u64::from(program.routines[0].frame_bytes));
        for instr in program.code.iter_mut().map(|emitted| &mut emitted.instr) {
            if instr.op.has_address()
                && instr.origin == Origin::Source
                && let Some(Some(known)) = self.pointees.get(&key(instr))
            {
                let pointees = known.pointees.each_ref().map(|pointee| self.moved(pointee, frame));
                instr.provenance = Some(Arc::new(Provenance { pointees, bytes: known.bytes }));
            }
        }
        self.settle_homes(program);
    }

    /// `frame` is where the kernel's starts, if its variables are known.
    fn moved(&self, pointee: &Pointee, frame: Option<u64>) -> Pointee {
        let Pointee::Variable(referent) = pointee else { return Pointee::Open };
        match (referent.space, &referent.bounds, frame) {
            (Space::Shared, ..) if !self.knows_shared => Pointee::Open,
            (Space::Local, Bounds::Fixed(range), Some(frame)) => {
                let bounds = Bounds::Fixed(frame + range.start..frame + range.end);
                Pointee::Variable(Arc::new(Referent { name: referent.name.clone(), space: Space::Local, bounds }))
            }
            (Space::Local, ..) => Pointee::Open,
            _ => pointee.clone(),
        }
    }

    /// ptxas does not say which values it spills, and keeps in registers whatever its frame has no room for.
    fn settle_homes(&self, program: &mut Program) {
        program.placeables.retain(|placeable| !placeable.is_register);
        let has_arrays = program.assembled.as_ref().is_some_and(|assembled| assembled.array_bytes > 0);
        let has_frames = has_arrays || program.routines[1..].iter().any(|routine| routine.frame_bytes > 0);
        let is_local = |emitted: &&crate::Emitted| {
            let space = { emitted.instr.op }.access_mut().map(|access| access.space);
            space == Some(Space::Local) && emitted.instr.origin == Origin::Source
        };
        let first_access = program.code.iter().find(is_local).map_or(0, |emitted| emitted.instr.position.line);
        let are_all_promoted = program.placeables.iter().all(|placeable| placeable.home != Home::Local);
        for placeable in program.placeables.iter_mut().filter(|placeable| placeable.scope == Owner::Thread) {
            if !has_frames || placeable.why_local.is_some_and(|reason| reason.cause == Cause::Pressure) {
                (placeable.home, placeable.why_local) = (Home::Register, None);
            } else if has_arrays && are_all_promoted {
                let reason = Reason { cause: Cause::RestOfFrame, ptx_line: first_access };
                (placeable.home, placeable.why_local) = (Home::Local, Some(reason));
            }
        }
    }
}
