//! What steers a loop: the state that decides whether it ends, and what it does that others can see. A count of tries
//! or the length of a back-off does neither.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::counting::{Body, Count};
use gpusim_compiler::{Pc, Program, is_observing};
use gpusim_ir::machine::{Control, Effect, Instr, Operation, Reg, Value};
use gpusim_ir::{Scope, Space, WarpOp};

/// A longer loop is taken to be computing, which bounds the cost of the analysis.
const MAX_LOOP_INSTRUCTIONS: usize = 4096;

/// A program's loops, each analysed when a watch first meets it.
pub struct Loops {
    predecessors: OnceLock<Vec<Vec<Pc>>>,
    by_header: Vec<OnceLock<Box<Loop>>>,
}

pub struct Loop {
    body: FxHashSet<Pc>,
    /// `None` if the loop can never be shown to spin, as when a clock steers it.
    pub steering: Option<Steering>,
    /// What it reads from memory may decide when it ends.
    ends_on_memory: bool,
    count: OnceLock<Option<Count>>,
}

/// As the loop's header is reached.
pub struct Steering {
    pub registers: Vec<Reg>,
    pub reads_local_memory: bool,
    /// State moves between lanes, so one lane's may repeat while the warp's does not.
    pub exchanges_values: bool,
}

impl Loop {
    pub fn contains(&self, pc: Pc) -> bool {
        self.body.contains(&pc)
    }

    pub fn body(&self) -> impl Iterator<Item = Pc> {
        self.body.iter().copied()
    }
}

impl Loops {
    pub fn new(program: &Program) -> Self {
        Loops { predecessors: OnceLock::new(), by_header: program.code.iter().map(|_| OnceLock::new()).collect() }
    }

    pub fn at(&self, header: Pc, program: &Program) -> &Loop {
        self.by_header[header as usize].get_or_init(|| {
            let predecessors = self.predecessors.get_or_init(|| predecessors(program));
            let latches = predecessors[header as usize].iter().copied().filter(|&pc| {
                let emitted = &program.code[pc as usize];
                emitted.closes_loop && emitted.targets.contains(&header)
            });
            let mut body = accessed(latches, |pc| pc != header, |pc| predecessors[pc as usize].iter().copied());
            body.insert(header);
            let is_small = body.len() <= MAX_LOOP_INSTRUCTIONS;
            let steering = is_small.then(|| Slice::new(program, predecessors, &body).steering(header)).flatten();
            let ends_on_memory = !is_small || Slice::new(program, predecessors, &body).ends_on_memory();
            Box::new(Loop { body, steering, ends_on_memory, count: OnceLock::new() })
        })
    }

    /// `None` unless the loop goes by counting.
    pub fn count(&self, header: Pc, program: &Program) -> Option<&Count> {
        let Loop { body, count, .. } = self.at(header, program);
        let predecessors = self.predecessors.get().filter(|_| body.len() <= MAX_LOOP_INSTRUCTIONS)?;
        count.get_or_init(|| Body { program, predecessors, places: body, header }.count()).as_ref()
    }

    /// Whether any loop could last for as long as another thread pleases.
    pub fn any_ends_on_memory(&self, program: &Program) -> bool {
        let latches = program.code.iter().filter(|emitted| emitted.closes_loop);
        latches.flat_map(|latch| &latch.targets).any(|&header| self.at(header, program).ends_on_memory)
    }

    /// Whether a block could go round a loop until another block has done something.
    pub fn may_wait_for_other_blocks(&self, program: &Program) -> bool {
        let sees_other_blocks = |instr: &Instr| match instr.op {
            Operation::Load(access) | Operation::Atomic(access, _) => {
                matches!(access.space, Space::Global | Space::Generic) && is_observing(instr)
            }
            Operation::Fence(scope) => scope != Scope::Block,
            _ => false,
        };
        let may_see = |&pc: &Pc| {
            let instr = &program.code[pc as usize].instr;
            sees_other_blocks(instr) || instr.op.is_call()
        };
        let headers = program.code.iter().filter(|emitted| emitted.polls).flat_map(|latch| &latch.targets);
        let mut polling = headers.map(|&header| self.at(header, program));
        program.code.iter().any(|emitted| sees_other_blocks(&emitted.instr))
            && polling.any(|found| found.ends_on_memory && found.body.iter().any(may_see))
    }
}

fn predecessors(program: &Program) -> Vec<Vec<Pc>> {
    let mut predecessors = vec![Vec::new(); program.code.len() + 1];
    for pc in 0..program.code.len() as Pc {
        program.successors(pc).for_each(|next| predecessors[next as usize].push(pc));
    }
    predecessors
}

/// All that `edges` lead to from `starts`, through instructions that `admits`.
pub(super) fn accessed<I: Iterator<Item = Pc>>(
    starts: impl Iterator<Item = Pc>,
    admits: impl Fn(Pc) -> bool,
    edges: impl Fn(Pc) -> I,
) -> FxHashSet<Pc> {
    let (mut reached, mut pending) = (FxHashSet::default(), Vec::from_iter(starts));
    while let Some(pc) = pending.pop() {
        if admits(pc) && reached.insert(pc) {
            pending.extend(edges(pc));
        }
    }
    reached
}

/// Where all paths from a branch meet, if they only go forwards within the loop. NVIDIA's code names no such point.
fn join_ahead(branch: Pc, program: &Program, body: &FxHashSet<Pc>) -> Option<Pc> {
    let (mut pc, mut frontier) = (branch, BTreeSet::new());
    loop {
        for next in program.successors(pc) {
            frontier.insert(Some(next).filter(|next| *next > pc && body.contains(next))?);
        }
        let is_exit =
            matches!(program.code[pc as usize].instr.op, Operation::Exit | Operation::Control(Control::Return { .. }));
        pc = frontier.pop_first().filter(|_| !is_exit)?;
        if frontier.is_empty() {
            return Some(pc);
        }
    }
}

fn reads_clock(op: Operation) -> bool {
    matches!(op, Operation::ReadSpecial(_)) && op.effect() == Effect::Ordered
}

/// A backward slice of a loop's body, from its exits and its visible effects.
struct Slice<'a> {
    program: &'a Program,
    predecessors: &'a [Vec<Pc>],
    body: &'a FxHashSet<Pc>,
    /// The branches that decide whether an instruction runs.
    deciders: FxHashMap<Pc, Vec<Pc>>,
    /// The registers that matter as an instruction is reached.
    needed: FxHashSet<(Pc, Reg)>,
    /// Instructions that matter, and have yet to be followed.
    pending: Vec<Pc>,
}

impl<'a> Slice<'a> {
    fn new(program: &'a Program, predecessors: &'a [Vec<Pc>], body: &'a FxHashSet<Pc>) -> Self {
        let mut deciders: FxHashMap<Pc, Vec<Pc>> = FxHashMap::default();
        for &branch in body.iter().filter(|&&pc| program.successors(pc).count() > 1) {
            let join = program.code[branch as usize].reconvergence_point.or_else(|| join_ahead(branch, program, body));
            let admits = |pc| body.contains(&pc) && Some(pc) != join;
            for pc in accessed(program.successors(branch), admits, |pc| program.successors(pc)) {
                deciders.entry(pc).or_default().push(branch);
            }
        }
        let matters = |&pc: &Pc| match program.code[pc as usize].instr.op {
            Operation::Jump | Operation::Switch => program.successors(pc).any(|next| !body.contains(&next)),
            Operation::Load(access) | Operation::Store(access) => access.space != Space::Local,
            // The chip's `NOP`, which waits for no lane.
            Operation::Warp(WarpOp::Sync) if program.code[pc as usize].instr.operands[..] == [Value::ZERO] => false,
            Operation::Sleep | Operation::Fence(_) | Operation::ReadSpecial(_) => false,
            op => op.effect() != Effect::None,
        };
        let pending = body.iter().copied().filter(matters).collect();
        Slice { program, predecessors, body, deciders, needed: FxHashSet::default(), pending }
    }

    fn steering(mut self, header: Pc) -> Option<Steering> {
        let code = &self.program.code;
        let callees_read_clock = code.iter().any(|emitted| emitted.routine > 0 && reads_clock(emitted.instr.op));
        let (mut followed, mut reads_local_memory) = (FxHashSet::default(), false);
        while let Some(pc) = self.pending.pop() {
            if !followed.insert(pc) {
                continue;
            }
            let instr = &code[pc as usize].instr;
            let is_call = matches!(instr.op, Operation::Call(_));
            // NVIDIA's calls do not name the registers that they read.
            let hides_operands = matches!(instr.op, Operation::Control(Control::Call { .. }));
            if hides_operands || reads_clock(instr.op) || (is_call && callees_read_clock) {
                return None;
            }
            let may_read_local = is_call
                || matches!(instr.op, Operation::Load(access) if matches!(access.space, Space::Local | Space::Generic));
            if may_read_local && !std::mem::replace(&mut reads_local_memory, true) {
                let is_store = |&&pc: &&Pc| matches!(code[pc as usize].instr.op, Operation::Store(_));
                self.pending.extend(self.body.iter().filter(is_store));
            }
            self.pending.extend(self.deciders.remove(&pc).unwrap_or_default());
            instr.reads().for_each(|reg| self.need(pc, reg));
        }
        let registers = self.needed.iter().filter(|&&(pc, _)| pc == header).map(|&(_, reg)| reg).collect();
        Some(Steering {
            registers,
            reads_local_memory,
            exchanges_values: followed.iter().any(|&pc| code[pc as usize].instr.op.effect() == Effect::Collective),
        })
    }

    /// Whether the loop's exits depend on anything but its thread's own registers and spills.
    fn ends_on_memory(mut self) -> bool {
        use Operation::*;
        let (program, body) = (self.program, self.body);
        let leaves = |&pc: &Pc| {
            matches!(
                program.code[pc as usize].instr.op,
                Exit | Return | Trap | Call(_) | Control(self::Control::Call { .. })
            ) || program.successors(pc).any(|next| !body.contains(&next))
        };
        self.pending = body.iter().copied().filter(leaves).collect();
        let mut followed = FxHashSet::default();
        while let Some(pc) = self.pending.pop() {
            let instr = &program.code[pc as usize].instr;
            match instr.op {
                _ if !followed.insert(pc) => continue,
                Load(access) if matches!(access.space, Space::Param | Space::Const) => {}
                Control(self::Control::Call { .. }) => return true,
                Load(_) | Atomic(..) | Mbarrier(..) | Barrier(_) | Texture(_) | MatrixLoad(_) | Call(_) | Malloc => {
                    return true;
                }
                _ => {}
            }
            self.pending.extend(self.deciders.remove(&pc).unwrap_or_default());
            instr.reads().for_each(|reg| self.need(pc, reg));
        }
        false
    }

    /// Follows a register back to the instructions that may have written it.
    fn need(&mut self, pc: Pc, reg: Reg) {
        let mut places = vec![pc];
        while let Some(pc) = places.pop() {
            if !self.needed.insert((pc, reg)) {
                continue;
            }
            for &before in self.predecessors[pc as usize].iter().filter(|&before| self.body.contains(before)) {
                let instr = &self.program.code[before as usize].instr;
                let writes = instr.results.contains(&reg);
                self.pending.extend(writes.then_some(before));
                places.extend((!writes || instr.preserves_results()).then_some(before));
            }
        }
    }
}
