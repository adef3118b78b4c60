//! What the PTX knows and the machine code has lost: the source's lines, and why an access is as it is.
//!
//! The chip has one load for `ld.cg` and for `ld.relaxed.gpu`, and one for a plain and a volatile load from shared memory.
//! They are timed alike, but only the second of each pair orders anything.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use gpusim_ir::machine::{Assembly, Operation};
use gpusim_ir::{Access, AtomicOp, Instruction, Module, Op, Operand, Order, Position, SourceLine, Space, Symbol};

use crate::declarations::first_instruction_line;
use crate::error::Error;
use crate::kernel::Request;
use crate::pointers::{are_private, data_operands};
use crate::statement::Code;

pub struct Source<'a> {
    request: Request<'a>,
    /// Those of the kernel and all that it may call, by line.
    instructions: FxHashMap<u32, Vec<&'a Instruction>>,
    reached: BTreeSet<Symbol>,
    /// Its pointers to functions are in the assembler's numbering.
    pub has_own_pointers: bool,
}

impl<'a> Source<'a> {
    pub fn new(request: Request<'a>) -> Result<Self, Error> {
        let module: &Module = request.module.ir();
        let (mut reached, mut pending) = (BTreeSet::new(), vec![Symbol::Function(request.kernel)]);
        let mut instructions: FxHashMap<u32, Vec<_>> = FxHashMap::default();
        let mut takes_address = false;
        while let Some(symbol) = pending.pop() {
            let (true, Symbol::Function(id)) = (reached.insert(symbol), symbol) else { continue };
            pending.extend(module.uses_in(symbol).map(|(used, _)| used));
            for instruction in module.function(id).body.iter().flat_map(|body| &body.instructions) {
                if matches!((&instruction.op, &instruction.operands[..]), (Op::Call { .. }, [Operand::Register(_), ..]))
                {
                    pending.extend(module.address_taken.iter().copied().map(Symbol::Function));
                }
                takes_address |=
                    data_operands(instruction).iter().any(|operand| matches!(operand, Operand::Function(_)));
                instructions.entry(instruction.position.line).or_default().push(instruction);
            }
        }
        let has_own_pointers = request.has_ptx && takes_address;
        if has_own_pointers && !are_private(module) {
            return Err(Error::Unsupported(
                "the kernel takes a function's address, which ptxas numbers in its own way, and the module keeps such addresses in memory",
            ));
        }
        Ok(Source { request, instructions, reached, has_own_pointers })
    }

    /// ptxas puts shared variables that other modules may use before the rest.
    pub fn keeps_shared_order(&self) -> bool {
        let module = self.request.module.ir();
        let is_shared = |symbol: &&Symbol| matches!(symbol, Symbol::Variable(id) if module.variable(*id).space == Space::Shared && !module.variable(*id).is_extern);
        let is_exported = |&symbol: &Symbol| module.exports.contains_key(module.name_of(symbol));
        self.reached.iter().filter(is_shared).map(|symbol| !is_exported(symbol)).is_sorted()
    }

    /// Gives each instruction its position. The assembler's own routines take that of their first caller.
    pub fn place(&self, assembly: &mut Assembly, code: &Code) {
        let module = self.request.module.ir();
        let kernel = module.function(self.request.kernel);
        let first = kernel.body.iter().flat_map(|body| &body.instructions).next();
        let mut position = Position { line: kernel.line, ..first.map(|first| first.position).unwrap_or_default() };
        let files: FxHashMap<&str, u32> =
            module.source_files.iter().map(|(&number, name)| (name.as_str(), number)).collect();
        let source_line = |(file, line): (&str, u32)| Some(SourceLine { file: *files.get(file)?, line });
        let (mut callers, mut section_line) = (FxHashMap::default(), 0);
        for (pc, (statement, (instr, targets))) in (0..).zip(code.statements.iter().zip(&mut assembly.code)) {
            if !self.request.has_ptx {
                if let Some(routine) =
                    assembly.routines.iter().find(|routine| pc == statement.section_start && routine.entry == pc)
                {
                    section_line = first_instruction_line(module, &routine.name);
                }
                let (source, inlined_from) =
                    (statement.lines.source.and_then(source_line), statement.lines.inlined_from.and_then(source_line));
                let is_from_elsewhere = |inner: &SourceLine| source.is_some_and(|outer| outer.file != inner.file);
                let line = section_line + pc - statement.section_start;
                position = match inlined_from.filter(is_from_elsewhere) {
                    None => Position { line, source: inlined_from.or(source), inlined_from: None },
                    inlined_from => Position { line, source, inlined_from },
                };
            } else if let Some(line) = statement.lines.ptx {
                position =
                    self.instructions.get(&line).map_or(Position { line, ..position }, |found| found[0].position);
            } else if let Some(&caller) = callers.get(&pc) {
                position = caller;
            }
            instr.position = position;
            if instr.op.is_call() {
                targets.iter().for_each(|&callee| _ = callers.entry(callee).or_insert(position));
            }
        }
    }

    /// Gives each access the order and the cache hint that the source asked for.
    pub fn order_accesses(&self, assembly: &mut Assembly) {
        for (instr, _) in &mut assembly.code {
            let asked =
                self.instructions.get(&instr.position.line).filter(|_| self.request.has_ptx).into_iter().flatten();
            let mut asked = asked.filter_map(|instruction| match (&instruction.op, instr.op) {
                (&Op::Load(access), Operation::Load(_))
                | (&Op::Store(access), Operation::Store(_))
                | (&Op::Atomic(access, _), Operation::Atomic(..)) => Some(access),
                _ => None,
            });
            let how = |access: Access| (access.order, access.scope, access.cache);
            let asked = asked.next().filter(|&first| asked.all(|other| how(other) == how(first)));
            if let (Some(asked), Some(access)) = (asked, instr.op.access_mut())
                && matches!(access.space, Space::Global | Space::Generic | Space::Shared)
                && (asked.space == access.space || asked.space == Space::Generic)
            {
                (access.order, access.scope, access.cache) = how(asked);
            }
        }
        for pc in 0..assembly.code.len() {
            let (before, [(instr, _), ..]) = assembly.code.split_at_mut(pc) else { continue };
            let earlier =
                before.iter_mut().rev().take_while(|(_, targets)| targets.is_empty()).map(|(instr, _)| &mut instr.op);
            if let Operation::Atomic(_, AtomicOp::TryStore { .. }) = instr.op {
                order_load_of_emulated_atomic(earlier);
            } else if !self.request.has_ptx && instr.native.as_ref().is_some_and(|native| native.text == "CCTL.IVALL") {
                acquire_before_invalidation(earlier);
            }
        }
    }
}

/// How far back an instruction is looked for.
const REACH: usize = 16;

fn order_load_of_emulated_atomic<'a>(earlier: impl Iterator<Item = &'a mut Operation>) {
    let load = earlier.take(REACH).find_map(|op| match op {
        Operation::Load(access) if access.space == Space::Shared => Some(access),
        _ => None,
    });
    load.into_iter().for_each(|load| load.order = Order::Relaxed);
}

/// L1 is invalidated after a fence, and after an access that acquires.
fn acquire_before_invalidation<'a>(earlier: impl Iterator<Item = &'a mut Operation>) {
    let strong = earlier.take(REACH).take_while(|op| !matches!(op, Operation::Fence(_))).find_map(|op| match op {
        Operation::Load(access) | Operation::Atomic(access, _) if access.order != Order::Weak => Some(access),
        _ => None,
    });
    strong.into_iter().for_each(|access| access.order = Order::Acquire);
}
