//! Registers, variables and operands as words.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::Lowering;
use super::objects::Depot;
use crate::CompileError;
use crate::function::{RegisterOrigin, Tag};
use gpusim_ir::machine::{Class, Operands, Operation, Reg, Results, Value};
use gpusim_ir::{self as ir, FunctionId, Opcode, Operand, RegisterId, Special, Type, VariableId};

/// The names of one copy of a function: each inlined call has its own.
pub struct Scope {
    pub function: FunctionId,
    registers: Vec<Results>,
    /// The parameters of calls live in registers…
    variables: FxHashMap<VariableId, Vec<Reg>>,
    /// …unless their address is taken, which puts them in the frame.
    pub parameters_in_frame: FxHashSet<VariableId>,
    pub depot: Option<Depot>,
}

impl Scope {
    pub fn new(id: FunctionId, function: &ir::Function) -> Self {
        Scope {
            function: id,
            registers: vec![Results::new(); function.registers.len()],
            variables: FxHashMap::default(),
            parameters_in_frame: FxHashSet::default(),
            depot: None,
        }
    }
}

impl Lowering<'_> {
    fn fresh_words(&mut self, ty: Type) -> Results {
        let class = if ty == Type::Pred { Class::Predicate } else { Class::General };
        (0..ty.words()).map(|_| self.fresh(class)).collect()
    }

    pub(super) fn register_type(&self, scope: &Scope, register: RegisterId) -> Type {
        self.module.function(scope.function).registers[register.index()].ty
    }

    pub(super) fn register(&mut self, scope: &mut Scope, register: RegisterId) -> Results {
        if scope.registers[register.index()].is_empty() {
            let words = self.fresh_words(self.register_type(scope, register));
            let tag = Tag { source: Some(RegisterOrigin::Register(scope.function, register)), hint: None };
            words.iter().for_each(|&word| self.registers[word] = tag);
            scope.registers[register.index()] = words;
        }
        scope.registers[register.index()].clone()
    }

    pub(super) fn variable_words<'s>(&mut self, scope: &'s mut Scope, variable: VariableId) -> &'s [Reg] {
        let words = self.module.variable(variable).bytes.div_ceil(4);
        scope.variables.entry(variable).or_insert_with(|| (0..words).map(|_| self.fresh(Class::General)).collect())
    }

    /// Where to put a result of type `ty`. A wider register is completed by [`Lowering::extend_results`].
    pub(super) fn result(&mut self, scope: &mut Scope, result: Option<RegisterId>, ty: Type) -> Results {
        let Some(register) = result else { return self.fresh_words(ty) };
        let mut words = self.register(scope, register);
        if words.len() > ty.words() {
            self.unextended.push((words[0], words[1], ty.is_signed()));
        }
        words.truncate(ty.words());
        words
    }

    /// The instruction's results, whose types are `types`; those that it leaves out go to sinks.
    pub(super) fn results(&mut self, scope: &mut Scope, instruction: &ir::Instruction, types: &[Type]) -> Results {
        let named = instruction.results.iter().copied().chain(std::iter::repeat(None));
        named.zip(types).flat_map(|(result, &ty)| self.result(scope, result, ty)).collect()
    }

    pub(super) fn extend_results(&mut self) {
        while let Some((low, high, is_signed)) = self.unextended.pop() {
            self.extend(low.into(), high, is_signed);
        }
    }

    pub(super) fn extend(&mut self, low: Value, high: Reg, is_signed: bool) {
        if is_signed {
            self.emit(Operation::integer(Opcode::Shr, Type::S32), &[high], &[low, Value::Constant(31)]);
        } else {
            self.emit(Operation::Copy, &[high], &[Value::ZERO]);
        }
    }

    pub(super) fn operands(
        &mut self,
        scope: &mut Scope,
        operands: &[Operand],
        types: &[Type],
    ) -> Result<Operands, CompileError> {
        let mut words = Operands::new();
        for (&operand, &ty) in operands.iter().zip(types) {
            words.extend(self.operand(scope, operand, ty)?);
        }
        Ok(words)
    }

    /// The operand as `ty.words()` words, cut short or extended with zeros.
    pub(super) fn operand(&mut self, scope: &mut Scope, operand: Operand, ty: Type) -> Result<Operands, CompileError> {
        let mut words: Operands = match operand {
            Operand::Register(register) => {
                let words: Operands = self.register(scope, register).into_iter().map(Value::Reg).collect();
                // The bits above a narrow value are junk, and an address may be one.
                if self.register_type(scope, register).bits() == 16 && ty.bits() > 16 {
                    smallvec![self.compute(Opcode::And, Type::B32, &[words[0], Value::Constant(0xffff)])]
                } else {
                    words
                }
            }
            Operand::Not(register) => {
                let (predicate, inverse) = (self.register(scope, register)[0], self.fresh(Class::Predicate));
                self.emit_unguarded(Operation::integer(Opcode::Not, Type::Pred), &[inverse], &[predicate.into()]);
                smallvec![inverse.into()]
            }
            Operand::Immediate(bits) => Value::pair(bits)[..].into(),
            Operand::Function(id) => Value::pair(self.loaded.function_address(id))[..].into(),
            Operand::Special(special) => self.special(special),
            Operand::Variable(id, offset) => self.variable_address(scope, id, offset)?[..].into(),
        };
        words.resize(ty.words(), Value::ZERO);
        Ok(words)
    }

    pub(super) fn special(&mut self, special: Special) -> Operands {
        if special.is_launch_constant() {
            return smallvec![Value::LaunchConstant(special)];
        }
        let words = self.fresh_words(special.ty());
        self.emit_unguarded(Operation::ReadSpecial(special), &words, &[]);
        words.into_iter().map(Value::Reg).collect()
    }
}
