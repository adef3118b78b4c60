//! From the IR to machine instructions: basic blocks, 32-bit words, and small functions inlined.

pub mod call_graph;
mod calls;
mod cluster;
mod debug;
pub mod layout;
mod memory;
pub mod objects;
mod runtime;
mod scope;
mod textures;
pub mod unsupported;
mod values;
mod variables;
mod warp;
mod wmma;

use rustc_hash::FxHashMap;

use self::call_graph::CallGraph;
use self::layout::{Segment, VariableLayout};
use self::objects::{Depot, Objects};
use self::scope::Scope;
use super::CompileError;
use super::function::{Block, BlockId, Function, RegisterSupply};
use gpusim_arch::config::Config;
use gpusim_ir::LoadedModule;
use gpusim_ir::diagnostic::{Code, Diagnostic};
use gpusim_ir::machine::{Class, Guard, Instr, Operation, Reg, Value};
use gpusim_ir::{self as ir, FunctionId, Op, Opcode, Position, Type, VariableId};

/// No chip allows a thread more, and the local window must hold it.
const MAX_FRAME_BYTES: u64 = gpusim_ir::address_map::WINDOW_BYTES / 2;
/// A call's parameters live in registers, one by one.
const MAX_CALL_PARAMETER_BYTES: u64 = 1 << 16;

/// The function, and the variables in its frame.
pub fn lower(
    loaded: &LoadedModule,
    id: FunctionId,
    calls: &CallGraph,
    layout: &VariableLayout,
    objects: &mut Objects,
    config: &Config,
) -> Result<(Function, Segment), CompileError> {
    let source = loaded.ir().function(id);
    let is_kernel = id == calls.reachable[0];
    let mut lowering = Lowering {
        loaded,
        module: loaded.ir(),
        calls,
        layout,
        objects,
        id,
        config,
        has_tagged_pointers: config.proposals.tagged_pointers.is_some(),
        blocks: vec![Block::default()],
        text_order: vec![0],
        registers: RegisterSupply::default(),
        frame: if is_kernel { layout.module_locals.clone() } else { Segment::default() },
        frame_offsets: FxHashMap::default(),
        guard: None,
        position: Position { line: source.line, ..Position::default() },
        unextended: Vec::new(),
        emitted: 0,
        depth: 0,
    };
    if is_kernel {
        lowering.refuse_huge_parameters()?;
        unsupported::refuse_unavoidable(lowering.module, id, config)?;
        if lowering.module.is_debug_build {
            lowering.idle_moves(debug::EXIT_INSTRUCTIONS);
        }
        lowering.body(&mut Scope::new(id, source))?;
        lowering.end_block(Operation::Exit, &[], &[]);
    } else {
        lowering.called_function(id)?;
    }
    lowering.finish()
}

struct Lowering<'a> {
    loaded: &'a LoadedModule,
    module: &'a ir::Module,
    calls: &'a CallGraph,
    layout: &'a VariableLayout,
    objects: &'a mut Objects,
    id: FunctionId,
    config: &'a Config,
    has_tagged_pointers: bool,
    blocks: Vec<Block>,
    /// The blocks that have been started; the last is being filled.
    text_order: Vec<BlockId>,
    registers: RegisterSupply,
    frame: Segment,
    frame_offsets: FxHashMap<VariableId, u64>,
    /// The guard and place of the instruction being lowered.
    guard: Option<Guard>,
    position: Position,
    /// Its 64-bit results of which only the low word is written: (low, high, signed).
    unextended: Vec<(Reg, Reg, bool)>,
    emitted: usize,
    /// Of inlined calls.
    depth: usize,
}

impl Lowering<'_> {
    fn error(&self, diagnostic: Diagnostic) -> CompileError {
        CompileError::new(diagnostic, self.position.line)
    }

    fn refuse_huge_parameters(&self) -> Result<(), CompileError> {
        let named = self.calls.reachable.iter().flat_map(|&id| {
            let function = self.module.function(id);
            let declared =
                function.parameters.iter().chain(&function.results).filter_map(|parameter| match *parameter {
                    ir::Parameter::Variable(variable) => Some(variable),
                    ir::Parameter::Register(_) => None,
                });
            declared.chain(call_graph::variables(self.module, id))
        });
        let is_huge =
            |variable: &&ir::Variable| variable.space == ir::Space::Param && variable.bytes > MAX_CALL_PARAMETER_BYTES;
        named.map(|id| self.module.variable(id)).find(is_huge).map_or(Ok(()), |variable| {
            let (name, bytes) = (&variable.name, variable.bytes);
            let message = format!("parameter `{name}` takes {bytes} bytes; the limit is {MAX_CALL_PARAMETER_BYTES}");
            Err(CompileError::new(Code::SimulatorLimit.error(message), variable.line))
        })
    }

    fn fresh(&mut self, class: Class) -> Reg {
        self.registers.fresh(class)
    }

    fn current(&mut self) -> &mut Block {
        &mut self.blocks[self.text_order[self.text_order.len() - 1]]
    }

    fn emit(&mut self, op: Operation, results: &[Reg], operands: &[Value]) {
        let instr = Instr { guard: self.guard, ..Instr::new(op, results, operands, self.position) };
        self.current().instrs.push(instr);
        self.emitted += 1;
    }

    /// For temporaries, which would otherwise seem to need an earlier value.
    fn emit_unguarded(&mut self, op: Operation, results: &[Reg], operands: &[Value]) {
        let guard = self.guard.take();
        self.emit(op, results, operands);
        self.guard = guard;
    }

    /// A one-word temporary.
    fn compute(&mut self, opcode: Opcode, ty: Type, operands: &[Value]) -> Value {
        let result = self.fresh(Class::General);
        self.emit_unguarded(Operation::integer(opcode, ty), &[result], operands);
        result.into()
    }

    fn copy_words(&mut self, to: &[Reg], from: &[Value]) {
        for (&to, &from) in to.iter().zip(from) {
            self.emit(Operation::Copy, &[to], &[from]);
        }
    }

    fn new_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        self.blocks.len() - 1
    }

    /// Ends the current block and starts another, to which a guard adds an edge.
    fn end_block(&mut self, op: Operation, operands: &[Value], successors: &[BlockId]) {
        let next = self.new_block();
        self.emit(op, &[], operands);
        let falls_through = self.guard.take().map(|_| next);
        self.current().successors = successors.iter().copied().chain(falls_through).collect();
        self.text_order.push(next);
    }

    fn fall_into(&mut self, block: BlockId) {
        self.emit_unguarded(Operation::Jump, &[], &[]);
        self.current().successors.push(block);
        self.text_order.push(block);
    }

    /// Lowers a function's instructions, and leaves off in the block to which they return.
    fn body(&mut self, scope: &mut Scope) -> Result<(), CompileError> {
        let Some(body) = &self.module.function(scope.function).body else { return Ok(()) };
        scope.depot = Depot::of(self.module, body);
        self.move_addressed_parameters_to_frame(scope, body)?;
        let saved_stack = self.save_stack(scope.function, body);
        let mut starts: Vec<Option<BlockId>> = vec![None; body.instructions.len() + 1];
        let after = self.new_block();
        starts[body.instructions.len()] = Some(after);
        let mut start_of = |label: &ir::Label| *starts[label.instruction].get_or_insert_with(|| self.new_block());
        let labels: Vec<BlockId> = body.labels.iter().map(&mut start_of).collect();

        let registers = self.module.function(scope.function).registers.len();
        let has_home = self.module.is_debug_build.then(|| debug::registers_with_homes(body, registers));

        for (place, (instruction, start)) in body.instructions.iter().zip(starts).enumerate() {
            if let Some(block) = start {
                self.fall_into(block);
            }
            self.position = instruction.position;
            if let Some(has_home) = &has_home {
                self.stage(scope, body, place, has_home);
            }
            self.guard = instruction.guard.map(|guard| Guard {
                predicate: self.register(scope, guard.predicate)[0],
                negated: guard.negated,
                preserves: true,
            });
            match &instruction.op {
                _ if !unsupported::can_run(self.module, instruction, self.config) => {
                    self.end_thread(Operation::Trap)?
                }
                Op::Branch(label) => self.end_block(Operation::Jump, &[], &[labels[label.index()]]),
                Op::Return => self.end_block(Operation::Jump, &[], &[after]),
                Op::BranchIndexed(targets) => self.branching_around(|this| {
                    let index = this.operand(scope, instruction.operands[0], Type::U32)?;
                    let targets: Vec<_> = targets.iter().map(|label| labels[label.index()]).collect();
                    this.end_block(Operation::Switch, &index, &targets);
                    Ok(())
                })?,
                Op::Exit => self.end_thread(Operation::Exit)?,
                Op::Trap => self.end_thread(Operation::Trap)?,
                &Op::Call { arguments } => {
                    self.branching_around(|this| this.call(scope, &instruction.operands, arguments))?
                }
                // Lanes that a guard turns off must not count as arriving.
                Op::Barrier(_) => self.branching_around(|this| this.straight_line(scope, instruction))?,
                Op::Async(op) if op.is_collective() => {
                    self.branching_around(|this| this.straight_line(scope, instruction))?
                }
                // Its access may need a guard of its own.
                Op::Surface(..) => self.branching_around(|this| this.straight_line(scope, instruction))?,
                _ => self.straight_line(scope, instruction)?,
            }
            self.extend_results();
            self.guard = None;
        }
        self.fall_into(after);
        if let Some(saved) = saved_stack {
            self.emit(Operation::StackRestore, &[], &[saved]);
        }
        self.fetch_results_from_frame(scope)
    }

    fn end_thread(&mut self, op: Operation) -> Result<(), CompileError> {
        self.branching_around(|this| {
            this.end_block(op, &[], &[]);
            Ok(())
        })
    }

    /// Turns the guard into a branch around what `lower` emits.
    fn branching_around(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Result<(), CompileError>,
    ) -> Result<(), CompileError> {
        let Some(guard) = &mut self.guard else { return lower(self) };
        guard.negated ^= true;
        let after = self.new_block();
        self.end_block(Operation::Jump, &[], &[after]);
        lower(self)?;
        self.fall_into(after);
        Ok(())
    }

    fn straight_line(&mut self, scope: &mut Scope, instruction: &ir::Instruction) -> Result<(), CompileError> {
        match instruction.op {
            Op::Arithmetic(op) => self.arithmetic(scope, instruction, op),
            Op::Move(ty) => self.mov(scope, instruction, ty),
            Op::Pack(ty) => self.pack(scope, instruction, ty),
            Op::Unpack(ty) => self.unpack(scope, instruction, ty),
            Op::ToGeneric(space, ty) => self.convert_to_generic(scope, instruction, space, ty),
            Op::FromGeneric(space, ty) => self.convert_from_generic(scope, instruction, space, ty),
            Op::IsSpace(ir::Space::Shared) => self.is_own_shared(scope, instruction),
            Op::IsInCluster => self.is_space(scope, instruction, ir::Space::Shared),
            Op::MapToBlock(ty) => self.map_to_block(scope, instruction, ty),
            Op::BlockOfAddress(_) => self.block_of_address(scope, instruction),
            Op::Async(op) => {
                let results = vec![Type::B32; instruction.results.len()];
                self.direct(scope, instruction, Operation::Async(op), &results, &op.operand_types())
            }
            Op::IsSpace(space) => self.is_space(scope, instruction, space),
            Op::Load(access) => self.load(scope, instruction, access),
            Op::Store(access) => self.store(scope, instruction, access),
            Op::Atomic(access, op) => self.atomic(scope, instruction, access, op),
            Op::Prefetch(access) => self.prefetch(scope, instruction, access),
            Op::AsyncCopy(copy) => self.async_copy(scope, instruction, copy),
            Op::Mbarrier(access, op) => self.mbarrier(scope, instruction, access, op),
            Op::Texture(fetch) => self.texture(scope, instruction, fetch),
            Op::TextureQuery(query) => self.texture_query(scope, instruction, query),
            Op::Surface(address, op) => self.surface(scope, instruction, address, op),
            Op::Warp(op) => self.warp(scope, instruction, op),
            Op::Matrix(op) => self.matrix(scope, instruction, op),
            Op::Barrier(barrier) => self.barrier(scope, instruction, barrier),
            Op::Fence(reach) => self.direct(scope, instruction, Operation::Fence(reach), &[], &[]),
            Op::AsyncCommit => self.direct(scope, instruction, Operation::AsyncCommit, &[], &[]),
            Op::AsyncWait(groups) => self.direct(scope, instruction, Operation::AsyncWait(groups), &[], &[]),
            // A local address has one word.
            Op::Alloca { align, .. } => {
                self.direct(scope, instruction, Operation::Alloca(align), &[Type::U32], &[Type::U64])
            }
            Op::StackSave(_) => self.direct(scope, instruction, Operation::StackSave, &[Type::U32], &[]),
            Op::StackRestore(_) => self.direct(scope, instruction, Operation::StackRestore, &[], &[Type::U32]),
            Op::Sleep => self.direct(scope, instruction, Operation::Sleep, &[], &[Type::U32]),
            Op::Mark { home, is_pointer } => {
                self.mark(scope, instruction.operands[0], home, is_pointer);
                Ok(())
            }
            Op::Nop => {
                for &register in instruction.results.iter().flatten() {
                    let words = self.register(scope, register);
                    self.copy_words(&words, &[Value::ZERO; 2]);
                }
                Ok(())
            }
            Op::Branch(_)
            | Op::BranchIndexed(_)
            | Op::Call { .. }
            | Op::Return
            | Op::Exit
            | Op::Trap
            | Op::Unsupported(_) => {
                unreachable!("`body` lowers control flow")
            }
        }
    }

    /// An instruction that maps to one operation, word for word.
    fn direct(
        &mut self,
        scope: &mut Scope,
        instruction: &ir::Instruction,
        op: Operation,
        results: &[Type],
        operands: &[Type],
    ) -> Result<(), CompileError> {
        let operands = self.operands(scope, &instruction.operands, operands)?;
        let results = self.results(scope, instruction, results);
        self.emit(op, &results, &operands);
        Ok(())
    }

    fn finish(mut self) -> Result<(Function, Segment), CompileError> {
        let id = self.id;
        if self.frame.bytes > MAX_FRAME_BYTES {
            let (source, bytes) = (self.module.function(id), self.frame.bytes);
            let message = format!(
                "`{}` has {bytes} bytes of local memory per thread; the limit is {MAX_FRAME_BYTES}",
                source.name
            );
            return Err(CompileError::new(Code::SimulatorLimit.error(message), source.line));
        }
        // The block after the last exit or return is empty.
        self.text_order.pop();
        let mut places = vec![0; self.blocks.len()];
        for (place, &block) in self.text_order.iter().enumerate() {
            places[block] = place;
        }
        let mut blocks: Vec<_> = self.text_order.iter().map(|&block| std::mem::take(&mut self.blocks[block])).collect();
        blocks.iter_mut().flat_map(|block| &mut block.successors).for_each(|block| *block = places[*block]);
        let array_bytes = self.frame.bytes.next_multiple_of(4) as u32;
        Ok((
            Function {
                array_bytes,
                is_debug_build: self.module.is_debug_build,
                ..Function::new(id, blocks, self.registers)
            },
            self.frame,
        ))
    }
}
