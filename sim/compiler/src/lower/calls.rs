//! Calls, and the parameters that they pass.

use super::Lowering;
use super::scope::Scope;
use super::unsupported::parameter_sizes;
use crate::CompileError;
use gpusim_ir::machine::{Operands, Operation, Reg, Value};
use gpusim_ir::{self as ir, FunctionId, Operand, Parameter};

/// Inlining stops once a function has grown to this many instructions.
const MAX_INLINED_INSTRUCTIONS: usize = 200_000;
const MAX_INLINE_DEPTH: usize = 24;

impl Lowering<'_> {
    /// The words of a parameter, as seen from inside its function.
    pub(super) fn parameter_words(&mut self, scope: &mut Scope, parameter: Parameter) -> Vec<Reg> {
        match parameter {
            Parameter::Variable(variable) => self.variable_words(scope, variable).to_vec(),
            Parameter::Register(register) => self.register(scope, register).to_vec(),
        }
    }

    fn all_words(&mut self, scope: &mut Scope, parameters: &[Parameter]) -> Vec<Vec<Reg>> {
        parameters.iter().map(|&parameter| self.parameter_words(scope, parameter)).collect()
    }

    /// The body of a function that is really called, between taking its arguments and giving its results.
    pub(super) fn called_function(&mut self, id: FunctionId) -> Result<(), CompileError> {
        let function = self.module.function(id);
        let mut scope = Scope::new(id, function);
        let parameters = self.all_words(&mut scope, &function.parameters);
        self.get_arguments(parameters.concat());
        self.body(&mut scope)?;
        let results = self.all_words(&mut scope, &function.results);
        if function.body.is_none() {
            let arguments = Vec::from_iter(parameters.concat().into_iter().map(Value::Reg));
            self.system_call(id, &arguments, &results.concat());
        }
        self.set_arguments(results.concat().into_iter().map(Value::Reg));
        self.end_block(Operation::Return, &[], &[]);
        Ok(())
    }

    pub(super) fn call(
        &mut self,
        scope: &mut Scope,
        operands: &[Operand],
        arguments: usize,
    ) -> Result<(), CompileError> {
        let (arguments, results) = operands[1..].split_at(arguments);
        let callee = match operands[0] {
            Operand::Function(id) => Some(id),
            _ => None,
        };
        let sizes = callee.map_or(Vec::new(), |id| parameter_sizes(self.module, self.module.function(id)));
        let mut passed: Vec<Vec<Value>> = Vec::new();
        for (place, &argument) in arguments.iter().enumerate() {
            let mut words: Vec<Value> = match as_parameter(argument, self.module) {
                Some(parameter) => self.parameter_words(scope, parameter).into_iter().map(Value::Reg).collect(),
                None if sizes.get(place) == Some(&2) => self.operand(scope, argument, ir::Type::B64)?.to_vec(),
                None => self.operand(scope, argument, ir::Type::B32)?.to_vec(),
            };
            words.resize(sizes.get(place).copied().unwrap_or(words.len()), Value::ZERO);
            passed.push(words);
        }
        let results: Vec<_> = results.iter().filter_map(|&result| as_parameter(result, self.module)).collect();
        let results = self.all_words(scope, &results);

        match callee {
            Some(id) if self.module.function(id).body.is_none() => {
                self.system_call(id, &passed.concat(), &results.concat())
            }
            Some(id) if self.should_inline(id) => self.inline(id, &passed, &results)?,
            _ => {
                let address = match callee {
                    Some(_) => Operands::new(),
                    None => self.operand(scope, operands[0], ir::Type::U64)?,
                };
                self.set_arguments(passed.concat());
                self.emit(Operation::Call(callee), &[], &address);
                self.get_arguments(results.concat());
            }
        }
        Ok(())
    }

    fn should_inline(&self, callee: FunctionId) -> bool {
        self.calls.is_worth_inlining(callee) && self.emitted < MAX_INLINED_INSTRUCTIONS && self.depth < MAX_INLINE_DEPTH
    }

    fn inline(&mut self, id: FunctionId, arguments: &[Vec<Value>], results: &[Vec<Reg>]) -> Result<(), CompileError> {
        let (function, position) = (self.module.function(id), self.position);
        let mut scope = Scope::new(id, function);
        for (words, argument) in self.all_words(&mut scope, &function.parameters).iter().zip(arguments) {
            self.copy_words(words, argument);
        }
        self.depth += 1;
        self.body(&mut scope)?;
        self.depth -= 1;
        self.position = position;
        for (words, returned) in results.iter().zip(self.all_words(&mut scope, &function.results)) {
            self.copy_words(words, &returned.into_iter().map(Value::Reg).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// Predicates travel as words.
    fn set_arguments(&mut self, words: impl IntoIterator<Item = Value>) {
        for (place, word) in (0..).zip(words) {
            self.emit(Operation::SetArgument(place), &[], &[word]);
        }
    }

    fn get_arguments(&mut self, words: Vec<Reg>) {
        for (place, word) in (0..).zip(words) {
            self.emit(Operation::GetArgument(place), &[word], &[]);
        }
    }
}

fn as_parameter(operand: Operand, module: &ir::Module) -> Option<Parameter> {
    match operand {
        Operand::Register(register) => Some(Parameter::Register(register)),
        Operand::Variable(id, _) if module.variable(id).space == ir::Space::Param => Some(Parameter::Variable(id)),
        _ => None,
    }
}
