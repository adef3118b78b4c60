//! Where values go in a kernel and the functions that it calls.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use gpusim_ir::{
    Access, Arithmetic, AsyncOp, AtomicOp, Body, BulkCopy, BulkRoute, FunctionId, Instruction, MatrixElement, MatrixOp,
    Module, Op, Opcode, Operand, Order, Parameter, Product, RegisterId, Space, Special, Type, VariableId, WarpOp,
};

use super::fetch::Fetch;
use super::versions::{Version, Versions};

/// What `ldmatrix` and `wmma` need of the start of each row.
const MATRIX_ROW_ALIGN: u32 = 16;
/// The least that a bulk copy moves.
const BULK_UNIT_BYTES: u32 = 16;

/// Something that holds values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Register(FunctionId, RegisterId, Version),
    /// The bytes at an offset of a parameter or a local variable.
    Slot(VariableId, i64),
    /// The address of a variable.
    Variable(VariableId),
    Special(Special),
    Constant(i64),
}

/// How much of a value survives a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// Its bits, in their places.
    Move,
    /// Converted, packed or unpacked.
    Copy,
    /// What a pointer can go through and still point into its buffer.
    Offset,
    Compute,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    /// As the address of this entry of [`Flow::accesses`].
    Address(usize),
    ToGlobal,
    Float(Type),
    /// In arithmetic that makes sense only of a whole integer.
    Integer,
    /// In a shift or a logical operation, which may take it apart.
    Bits,
    ComparedWith(Node),
    MultipliedBy(Node),
    MaskedWith(Node),
}

/// How an integer comes about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Formula {
    Same(Node),
    Sum(Node, Node),
    Difference(Node, Node),
    /// The product of the first two, plus the third.
    Product(Node, Node, Node),
    Masked(Node, Node),
}

/// An access that may be to global or shared memory.
pub struct MemoryAccess {
    pub line: u32,
    pub space: Space,
    pub address: Node,
    /// Added to the address.
    pub offset: i64,
    pub ty: Type,
    /// Of all its elements.
    pub bytes: u32,
    /// Empty for a store. A constant stands for a value that goes nowhere.
    pub loaded: Vec<Node>,
    pub stored: Vec<Node>,
    /// An atomic or volatile access, as to a lock or a counter.
    pub synchronizes: bool,
    pub typing: Typing,
}

/// What an access's type says of the data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    /// Nothing: the instruction has none.
    StandIn,
    /// Little: any data can be moved as any type.
    Moved,
    /// It is what an atomic or a tensor core computes with.
    Computed,
}

#[derive(Default)]
pub struct Flow {
    steps: HashMap<Node, Vec<(Step, Node)>>,
    back_steps: HashMap<Node, Vec<(Step, Node)>>,
    uses: HashMap<Node, Vec<Use>>,
    /// A node where paths meet has several.
    pub formulas: HashMap<Node, Vec<Formula>>,
    /// Those that may be to global memory.
    pub accesses: Vec<MemoryAccess>,
    pub shared_accesses: Vec<MemoryAccess>,
    /// The address of every access to any space, with its line.
    pub addresses: Vec<(u32, Node)>,
    /// The type that is read at each offset of each variable.
    pub slots: BTreeMap<(VariableId, i64), Type>,
    pub specials: HashSet<Special>,
    /// The variables that it names.
    pub variables: BTreeSet<VariableId>,
    /// The numbers of threads that barriers wait for.
    pub barrier_counts: Vec<Node>,
    pub instructions: u64,
    pub fetches: Vec<Fetch>,
    /// Has instructions that take a whole warp.
    pub needs_warps: bool,
    pub needs_warpgroups: bool,
    pub uses_tensor_cores: bool,
    pub copies_tensors: bool,
    /// Of the bulk copies that have an address in global memory.
    pub bulk_lines: Vec<u32>,
    /// Waits for the other blocks of its cluster, or reaches their memory.
    pub spans_cluster: bool,
    /// The shared addresses of bulk copies, and the descriptors of `wgmma`.
    pub tile_addresses: Vec<Node>,
    /// Registers that hold the address of a slot.
    bases: HashMap<(FunctionId, RegisterId), (VariableId, i64)>,
}

impl Flow {
    pub fn of(module: &Module, kernel: FunctionId) -> Self {
        let mut flow = Flow::default();
        let (mut waiting, mut seen) = (vec![kernel], HashSet::from([kernel]));
        while let Some(function) = waiting.pop() {
            let Some(body) = &module.function(function).body else { continue };
            for operand in body.instructions.iter().flat_map(|instruction| &instruction.operands) {
                match *operand {
                    Operand::Function(callee) if seen.insert(callee) => waiting.push(callee),
                    Operand::Special(special) => _ = flow.specials.insert(special),
                    Operand::Variable(id, _) => _ = flow.variables.insert(id),
                    _ => {}
                }
            }
            flow.instructions += body.instructions.len() as u64;
            flow.add_function(module, function, body);
        }
        flow
    }

    /// Whether it names an array of this space that is sized at launch.
    pub fn is_sized_at_launch(&self, module: &Module, space: Space) -> bool {
        self.variables.iter().map(|&id| module.variable(id)).any(|array| array.is_extern && array.space == space)
    }

    /// Everything that the values of `starts` reach through steps up to `widest`, the starts included.
    pub fn reach(&self, starts: impl IntoIterator<Item = Node>, widest: Step) -> HashSet<Node> {
        closure(&self.steps, starts, widest)
    }

    /// Everything that reaches `ends` in the same way.
    pub fn origins(&self, ends: impl IntoIterator<Item = Node>, widest: Step) -> HashSet<Node> {
        closure(&self.back_steps, ends, widest)
    }

    /// What is made directly from a node.
    pub fn dependents(&self, node: Node) -> impl Iterator<Item = Node> {
        self.steps.get(&node).into_iter().flatten().map(|&(_, next)| next)
    }

    pub fn is_used(&self, node: Node) -> bool {
        let is_stored =
            || self.accesses.iter().chain(&self.shared_accesses).any(|access| access.stored.contains(&node));
        !matches!(node, Node::Constant(_))
            && (self.steps.contains_key(&node) || self.uses.contains_key(&node) || is_stored())
    }

    /// The first of the nodes that a node is made directly from.
    pub fn first_operand(&self, node: Node) -> Option<Node> {
        Some(self.back_steps.get(&node)?[0].1)
    }

    pub fn uses<'a>(&'a self, nodes: impl IntoIterator<Item = &'a Node>) -> impl Iterator<Item = Use> {
        nodes.into_iter().filter_map(|node| self.uses.get(node)).flatten().copied()
    }

    /// The one value that a node can have, if it is a constant or a copy of one.
    pub fn constant(&self, mut node: Node) -> Option<i64> {
        /// Copies can go round in a circle.
        const MOST_COPIES: usize = 8;
        for _ in 0..MOST_COPIES {
            match (node, self.formulas.get(&node).map(Vec::as_slice)) {
                (Node::Constant(value), _) => return Some(value),
                (_, Some(&[Formula::Same(source)])) => node = source,
                _ => break,
            }
        }
        None
    }

    fn step(&mut self, from: Node, step: Step, to: Node) {
        if !matches!(from, Node::Constant(_)) && !matches!(to, Node::Constant(_)) {
            self.steps.entry(from).or_default().push((step, to));
            self.back_steps.entry(to).or_default().push((step, from));
        }
    }

    fn define(&mut self, node: Node, formula: Formula) {
        if !matches!(node, Node::Constant(_)) {
            self.formulas.entry(node).or_default().push(formula);
        }
    }

    fn copy(&mut self, from: Node, step: Step, to: Node) {
        self.step(from, step, to);
        self.define(to, Formula::Same(from));
    }

    fn note(&mut self, node: Node, usage: Use) {
        self.uses.entry(node).or_default().push(usage);
    }

    fn add_function(&mut self, module: &Module, function: FunctionId, body: &Body) {
        let mut versions = Versions::of(module.function(function), body);
        let node = |register, version| Node::Register(function, register, version);
        for (place, instruction) in body.instructions.iter().enumerate() {
            let first_returned = if let Op::Call { arguments } = instruction.op { 1 + arguments } else { usize::MAX };
            let input = |(index, operand): (usize, &Operand)| match *operand {
                Operand::Register(register) if index >= first_returned => {
                    node(register, versions.write(register, place))
                }
                Operand::Register(register) | Operand::Not(register) => node(register, versions.read(register, place)),
                Operand::Special(special) => Node::Special(special),
                Operand::Immediate(bits) => Node::Constant(signed(bits)),
                Operand::Variable(id, _) => Node::Variable(id),
                Operand::Function(_) => Node::Constant(0),
            };
            let inputs: Vec<Node> = instruction.operands.iter().enumerate().map(input).collect();
            let result = |register: &Option<RegisterId>| {
                register.map_or(Node::Constant(0), |register| node(register, versions.write(register, place)))
            };
            let results: Vec<Node> = instruction.results.iter().map(result).collect();
            self.add(module, function, instruction, &inputs, &results);
            // Lanes that the guard turns off keep what they had.
            for &register in instruction.results.iter().flatten().filter(|_| instruction.guard.is_some()) {
                let (old, new) = (versions.read(register, place), versions.write(register, place));
                if old != new {
                    self.step(node(register, old), Step::Move, node(register, new));
                }
            }
        }
        while let Some((register, merge, sources)) = versions.next_merge() {
            sources.into_iter().for_each(|source| self.copy(node(register, source), Step::Move, node(register, merge)));
        }
    }

    fn add(
        &mut self,
        module: &Module,
        function: FunctionId,
        instruction: &Instruction,
        inputs: &[Node],
        results: &[Node],
    ) {
        let base = match instruction.operands.first() {
            Some(&Operand::Variable(id, offset)) => {
                matches!(module.variable(id).space, Space::Param | Space::Local).then_some((id, offset))
            }
            Some(&Operand::Register(register)) => self.bases.get(&(function, register)).copied(),
            _ => None,
        };
        let line = instruction.position.line;
        let opaque = |space, address, ty, bytes, loads: bool| MemoryAccess {
            line,
            space,
            address,
            offset: 0,
            ty,
            bytes,
            loaded: loads.then_some(Node::Constant(0)).into_iter().collect(),
            stored: Vec::new(),
            synchronizes: false,
            typing: Typing::StandIn,
        };
        for &register in instruction.results.iter().flatten() {
            self.bases.remove(&(function, register));
        }

        match &instruction.op {
            Op::Move(_) | Op::ToGeneric(..) | Op::FromGeneric(..) => {
                self.copy(inputs[0], Step::Move, results[0]);
                self.bases.extend(instruction.results[0].map(|register| (function, register)).zip(base));
                if matches!(instruction.op, Op::FromGeneric(Space::Global, _)) {
                    self.note(inputs[0], Use::ToGlobal);
                }
            }
            Op::Pack(_) | Op::Unpack(_) => {
                self.connect(inputs, Step::Copy, results);
                inputs.iter().for_each(|&input| self.note(input, Use::Bits));
            }
            Op::Arithmetic(arithmetic) => self.arithmetic(arithmetic, inputs, results),
            Op::Load(access) | Op::Store(access) | Op::Atomic(access, _) => match base {
                Some(base) => self.slot_access(access, base, &inputs[1..], results),
                None => self.memory_access(MemoryAccess {
                    offset: access.offset,
                    loaded: results.to_vec(),
                    stored: inputs[1..].to_vec(),
                    synchronizes: access.order != Order::Weak || matches!(instruction.op, Op::Atomic(..)),
                    typing: match instruction.op {
                        Op::Atomic(_, AtomicOp::Add) => Typing::Computed,
                        _ => Typing::Moved,
                    },
                    ..opaque(access.space, inputs[0], access.ty, access.bytes(), false)
                }),
            },
            Op::AsyncCopy(copy) => {
                self.memory_access(opaque(Space::Shared, inputs[0], Type::F32, copy.bytes.into(), false));
                self.memory_access(opaque(Space::Global, inputs[1], Type::F32, copy.bytes.into(), true));
            }
            Op::Matrix(op) => {
                (self.needs_warps, self.uses_tensor_cores) = (true, true);
                let loads = matches!(op, MatrixOp::WmmaLoad(_) | MatrixOp::Load(_));
                match op {
                    MatrixOp::WmmaLoad(fragment) | MatrixOp::WmmaStore(fragment) => {
                        let ty = matrix_type(fragment.element);
                        let access = opaque(fragment.space, inputs[0], ty, MATRIX_ROW_ALIGN, loads);
                        self.memory_access(MemoryAccess { typing: Typing::Computed, ..access });
                    }
                    MatrixOp::Load(_) | MatrixOp::Store(_) => {
                        self.memory_access(opaque(Space::Shared, inputs[0], Type::F16, MATRIX_ROW_ALIGN, loads));
                    }
                    _ => {}
                }
            }
            Op::Warp(op) => {
                self.needs_warps = true;
                if matches!(op, WarpOp::Shuffle(_)) {
                    self.copy(inputs[0], Step::Move, results[0]);
                }
            }
            Op::Async(AsyncOp::Bulk(copy)) => {
                self.copies_tensors |= copy.rank > 0;
                self.tile_addresses.push(inputs[1]);
                match copy {
                    BulkCopy { route: BulkRoute::SharedToCluster, .. } => self.tile_addresses.push(inputs[0]),
                    BulkCopy { route, rank: 0, .. } => {
                        let loads = *route != BulkRoute::SharedToGlobal;
                        self.bulk_lines.push(line);
                        // The size, too, decides what it reaches.
                        self.addresses.push((line, inputs[3]));
                        self.memory_access(opaque(Space::Global, inputs[0], Type::F32, BULK_UNIT_BYTES, loads));
                    }
                    _ => {}
                }
            }
            Op::Async(AsyncOp::Multiply { multiply, .. }) => {
                (self.needs_warps, self.needs_warpgroups, self.uses_tensor_cores) = (true, true, true);
                self.tile_addresses.extend(inputs.iter().skip(1).take(if multiply.a_in_registers { 1 } else { 2 }));
            }
            Op::Async(AsyncOp::SetRegisters { .. }) => (self.needs_warps, self.needs_warpgroups) = (true, true),
            Op::Async(AsyncOp::ClusterWait) | Op::MapToBlock { .. } => self.spans_cluster = true,
            Op::Barrier(_) => self.barrier_counts.push(inputs[1]),
            Op::Texture(_) | Op::TextureQuery(_) | Op::Surface(..) => {
                self.fetches.push(Fetch::of(instruction, inputs[0], results))
            }
            Op::Call { arguments } => self.call(module, instruction, *arguments, inputs),
            _ => {}
        }
    }

    fn connect(&mut self, inputs: &[Node], step: Step, results: &[Node]) {
        for &input in inputs {
            results.iter().for_each(|&result| self.step(input, step, result));
        }
    }

    fn arithmetic(&mut self, arithmetic: &Arithmetic, inputs: &[Node], results: &[Node]) {
        for (&input, ty) in inputs.iter().zip(arithmetic.operand_types()) {
            if let Some(usage) = use_as(arithmetic, ty) {
                self.note(input, usage);
            }
        }
        if arithmetic.opcode == Opcode::Selp {
            return inputs[..2].iter().for_each(|&input| self.copy(input, Step::Move, results[0]));
        }
        if arithmetic.ty.is_float() && !matches!(arithmetic.opcode, Opcode::Setp { .. }) {
            return self.note(results[0], Use::Float(arithmetic.ty));
        }
        if use_as(arithmetic, arithmetic.ty) == Some(Use::Integer) {
            self.note(results[0], Use::Integer);
        }
        if let Some(formula) = formula(arithmetic.opcode, inputs) {
            self.define(results[0], formula);
        }
        let mut note_both = |usage: fn(Node) -> Use| {
            self.note(inputs[0], usage(inputs[1]));
            self.note(inputs[1], usage(inputs[0]));
        };
        // Which operands may carry a pointer into the result.
        let carriers = match (arithmetic.opcode, inputs) {
            (Opcode::Setp { .. } | Opcode::Set { .. }, _) => return note_both(Use::ComparedWith),
            (Opcode::Cvt { .. }, _) => return self.connect(inputs, Step::Copy, results),
            (Opcode::Mul(_) | Opcode::Mul24(_) | Opcode::Mad(_) | Opcode::Mad24(_), _) => {
                note_both(Use::MultipliedBy);
                &inputs[2..]
            }
            (Opcode::Shl, &[value, Node::Constant(bits @ 0..63)]) => {
                self.note(value, Use::MultipliedBy(Node::Constant(1 << bits)));
                &[]
            }
            (Opcode::And, _) => {
                note_both(Use::MaskedWith);
                inputs
            }
            (Opcode::Add | Opcode::Or, _) => &inputs[..2],
            (Opcode::Sub, _) => &inputs[..1],
            _ => &[],
        };
        self.connect(carriers, Step::Offset, results);
        self.connect(inputs, Step::Compute, results);
    }

    fn slot_access(
        &mut self,
        access: &Access,
        (variable, offset): (VariableId, i64),
        stored: &[Node],
        loaded: &[Node],
    ) {
        let offset_of = |element: usize| {
            offset.wrapping_add(access.offset).wrapping_add(element as i64 * i64::from(access.ty.bytes()))
        };
        for (element, &value) in stored.iter().enumerate() {
            self.copy(value, Step::Move, Node::Slot(variable, offset_of(element)));
        }
        for (element, &result) in loaded.iter().enumerate() {
            self.copy(Node::Slot(variable, offset_of(element)), Step::Move, result);
            self.slots.entry((variable, offset_of(element))).or_insert(access.ty);
        }
    }

    fn memory_access(&mut self, access: MemoryAccess) {
        self.addresses.push((access.line, access.address));
        match access.space {
            Space::Global | Space::Generic => {
                self.note(access.address, Use::Address(self.accesses.len()));
                self.accesses.push(access);
            }
            Space::Shared => self.shared_accesses.push(access),
            _ => {}
        }
    }

    /// Joins a direct call's arguments and results to the callee's.
    fn call(&mut self, module: &Module, instruction: &Instruction, arguments: usize, inputs: &[Node]) {
        /// Fields of a struct beyond this are not followed.
        const FOLLOWED_BYTES: u64 = 256;
        let Operand::Function(id) = instruction.operands[0] else { return };
        let callee = module.function(id);
        let formals = callee.parameters.iter().take(arguments).chain(&callee.results);
        for (index, ((actual, &input), formal)) in
            instruction.operands.iter().zip(inputs).skip(1).zip(formals).enumerate()
        {
            let bytes = if let Operand::Variable(id, _) = *actual { module.variable(id).bytes } else { 1 };
            for offset in (0..bytes.min(FOLLOWED_BYTES) as i64).step_by(4) {
                let outer = if let Operand::Variable(id, _) = *actual { Node::Slot(id, offset) } else { input };
                let inner = match *formal {
                    Parameter::Variable(variable) => Node::Slot(variable, offset),
                    Parameter::Register(register) => Node::Register(id, register, Version::First),
                };
                let (from, to) = if index < arguments { (outer, inner) } else { (inner, outer) };
                self.copy(from, Step::Move, to);
            }
        }
    }
}

impl MemoryAccess {
    pub fn writes(&self) -> bool {
        self.loaded.is_empty() || !self.stored.is_empty()
    }
}

fn closure(
    steps: &HashMap<Node, Vec<(Step, Node)>>,
    starts: impl IntoIterator<Item = Node>,
    widest: Step,
) -> HashSet<Node> {
    let mut waiting: Vec<Node> = starts.into_iter().filter(|node| !matches!(node, Node::Constant(_))).collect();
    let mut reached: HashSet<Node> = waiting.iter().copied().collect();
    while let Some(node) = waiting.pop() {
        let steps = steps.get(&node).into_iter().flatten();
        waiting.extend(steps.filter(|&&(step, next)| step <= widest && reached.insert(next)).map(|&(_, next)| next));
    }
    reached
}

/// An immediate has the bits of its type, and 32 of them that start with a one are most often negative.
fn signed(bits: u64) -> i64 {
    u32::try_from(bits).map_or(bits as i64, |word| (word as i32).into())
}

/// What an instruction shows of an operand of this type.
fn use_as(arithmetic: &Arithmetic, ty: Type) -> Option<Use> {
    use Opcode::*;
    match arithmetic.opcode {
        Selp | Slct(_) => None,
        _ if ty.is_float() => Some(Use::Float(ty)),
        Add | Sub | Mul(_) | Mad(_) | Div | Rem | Neg | Abs => Some(Use::Integer),
        Cvt { .. } if arithmetic.ty.is_float() || arithmetic.ty.bits() > ty.bits() => Some(Use::Integer),
        Setp { .. } | Set { .. } | Min | Max | Shl => None,
        _ => Some(Use::Bits),
    }
}

fn formula(opcode: Opcode, inputs: &[Node]) -> Option<Formula> {
    use Opcode::*;
    let zero = Node::Constant(0);
    Some(match (opcode, inputs) {
        (Cvt { .. }, &[value]) => Formula::Same(value),
        // Compilers write `or` for a sum of values that share no bits.
        (Add | Or, &[a, b]) => Formula::Sum(a, b),
        (Sub, &[a, b]) => Formula::Difference(a, b),
        (Mul(Product::Low | Product::Wide) | Mul24(Product::Low), &[a, b]) => Formula::Product(a, b, zero),
        (Mad(Product::Low | Product::Wide) | Mad24(Product::Low), &[a, b, c]) => Formula::Product(a, b, c),
        (Shl, &[value, Node::Constant(bits @ 0..63)]) => Formula::Product(value, Node::Constant(1 << bits), zero),
        (And, &[a, b]) => Formula::Masked(a, b),
        _ => return None,
    })
}

fn matrix_type(element: MatrixElement) -> Type {
    match element {
        MatrixElement::F16 => Type::F16,
        MatrixElement::Bf16 => Type::Bf16,
        MatrixElement::Tf32 | MatrixElement::F32 => Type::F32,
        MatrixElement::F64 => Type::F64,
        MatrixElement::U8 | MatrixElement::E4m3 | MatrixElement::E5m2 | MatrixElement::B1 => Type::U8,
        MatrixElement::S8 => Type::S8,
        MatrixElement::S32 => Type::S32,
    }
}
