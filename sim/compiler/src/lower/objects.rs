//! The variables that can be placed: all in shared, block and local memory, with a compiler's depot split up.

use std::ops::Index;

use rustc_hash::FxHashMap;

use gpusim_ir::machine::ObjectId;
use gpusim_ir::{Body, FunctionId, Home, Instruction, Module, Op, Opcode, Operand, RegisterId, Space, VariableId};

pub struct Object {
    /// The variable's, and the offset too for a part of a depot.
    pub name: String,
    /// Arrays that are sized at launch all start at one address, so they are one object.
    pub variables: Vec<VariableId>,
    pub space: Space,
    /// The function whose frame it is in, and its offset there as lowered.
    pub frame: Option<(FunctionId, u64)>,
    /// `None` if it is sized at launch.
    pub bytes: Option<u64>,
    pub align: u32,
    /// It starts this far past a multiple of `align`. A part of a depot may end in scalars that rely on that.
    pub skew: u64,
    pub line: u32,
}

impl Object {
    pub fn declared_home(&self) -> Home {
        match self.space {
            Space::Shared => Home::Shared,
            Space::Block => Home::Block,
            _ => Home::Local,
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Sized(VariableId, Option<(FunctionId, u64)>),
    SizedAtLaunch(Space),
}

#[derive(Default)]
pub struct Objects {
    list: Vec<Object>,
    ids: FxHashMap<Key, ObjectId>,
}

impl Objects {
    pub fn iter(&self) -> impl Iterator<Item = (ObjectId, &Object)> {
        (0..).map(ObjectId).zip(&self.list)
    }

    pub fn whole(&mut self, module: &Module, id: VariableId, frame: Option<(FunctionId, u64)>) -> ObjectId {
        let variable = module.variable(id);
        // A parameter whose address is taken is in the frame too, as whole words.
        let (space, unit) = if variable.space == Space::Param { (Space::Local, 4) } else { (variable.space, 1) };
        let bytes = (frame.is_some() || !is_sized_at_launch(module, id))
            .then_some(variable.bytes.next_multiple_of(unit.into()));
        let key = if bytes.is_some() { Key::Sized(id, frame) } else { Key::SizedAtLaunch(space) };
        let (align, line) = (variable.align.max(unit), variable.line);
        let found = self.add(key, || Object {
            name: variable.name.clone(),
            variables: vec![id],
            space,
            frame,
            bytes,
            align,
            skew: 0,
            line,
        });
        let object = &mut self.list[found.0];
        object.align = object.align.max(align);
        if !object.variables.contains(&id) {
            object.variables.push(id);
        }
        found
    }

    /// The part of a depot that holds this offset, and where it starts. The depot is at `base` in the function's frame.
    pub fn part(
        &mut self,
        module: &Module,
        depot: &Depot,
        (function, base): (FunctionId, u64),
        offset: u64,
    ) -> (ObjectId, u64) {
        let variable = module.variable(depot.variable);
        let next = depot.starts.partition_point(|&start| start <= offset);
        let (start, end) = (depot.starts[next - 1], depot.starts.get(next).copied().unwrap_or(variable.bytes));
        let frame = Some((function, base + start));
        let object = || Object {
            name: if depot.starts.len() > 1 { format!("{}+{start}", variable.name) } else { variable.name.clone() },
            variables: vec![depot.variable],
            space: Space::Local,
            frame,
            bytes: Some(end - start),
            align: variable.align,
            skew: start % u64::from(variable.align),
            line: variable.line,
        };
        (self.add(Key::Sized(depot.variable, frame), object), start)
    }

    fn add(&mut self, key: Key, object: impl FnOnce() -> Object) -> ObjectId {
        *self.ids.entry(key).or_insert_with(|| {
            self.list.push(object());
            ObjectId(self.list.len() - 1)
        })
    }
}

impl Index<ObjectId> for Objects {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.list[id.0]
    }
}

pub fn is_sized_at_launch(module: &Module, id: VariableId) -> bool {
    let variable = module.variable(id);
    variable.space != Space::Param && (variable.is_extern || variable.bytes == 0)
}

/// nvcc and clang merge a function's local variables into one, and reach each by adding its offset to a base register.
pub struct Depot {
    pub variable: VariableId,
    local_base: RegisterId,
    generic_base: Option<RegisterId>,
    /// Ascending, from 0.
    starts: Vec<u64>,
}

impl Depot {
    /// `None` where there is none, or it is used in some other way.
    pub fn of(module: &Module, body: &Body) -> Option<Self> {
        let mut depot =
            body.instructions.iter().find_map(|instruction| match (&instruction.op, &instruction.operands[..]) {
                (Op::Move(_), &[Operand::Variable(variable, 0)])
                    if module.variable(variable).name.starts_with("__local_depot") =>
                {
                    Some(Depot { variable, local_base: instruction.results[0]?, generic_base: None, starts: vec![0] })
                }
                _ => None,
            })?;
        let variable = module.variable(depot.variable);
        if variable.space != Space::Local || variable.owner.is_none() || variable.is_extern {
            return None;
        }
        let is_conversion = |instruction: &&Instruction| {
            matches!(instruction.op, Op::ToGeneric(Space::Local, _))
                && instruction.operands == [Operand::Register(depot.local_base)]
        };
        depot.generic_base = body.instructions.iter().find(is_conversion).and_then(|conversion| conversion.results[0]);

        // The move and the conversion make two each.
        let mut other_mentions = 0;
        for instruction in &body.instructions {
            let used = depot.use_in(instruction).filter(|used| used.offset < variable.bytes);
            depot.starts.extend(used.filter(|_| matches!(instruction.op, Op::Arithmetic(_))).map(|used| used.offset));
            let results = instruction.results.iter().flatten().map(|&register| Operand::Register(register));
            let mentions = instruction.operands.iter().copied().skip(used.is_some().into()).chain(results);
            other_mentions += mentions
                .filter(|&operand| {
                    depot.is_base(operand) || matches!(operand, Operand::Variable(id, _) if id == depot.variable)
                })
                .count();
        }
        depot.starts.sort_unstable();
        depot.starts.dedup();
        (other_mentions == if depot.generic_base.is_some() { 4 } else { 2 }).then_some(depot)
    }

    fn is_base(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Register(register) if register == self.local_base || Some(register) == self.generic_base)
    }

    /// Where an instruction that adds to a base register, or accesses memory through one, reaches.
    pub fn use_in(&self, instruction: &Instruction) -> Option<DepotUse> {
        let &base = instruction.operands.first().filter(|&&operand| self.is_base(operand))?;
        let offset = match (&instruction.op, instruction.operands.get(1)) {
            (Op::Arithmetic(op), Some(&Operand::Immediate(offset))) if op.opcode == Opcode::Add => offset,
            (Op::Load(access) | Op::Store(access), _) => access.offset as u64,
            _ => return None,
        };
        Some(DepotUse { offset, is_generic: base != Operand::Register(self.local_base) })
    }
}

#[derive(Clone, Copy)]
pub struct DepotUse {
    pub offset: u64,
    pub is_generic: bool,
}
