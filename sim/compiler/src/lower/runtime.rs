//! What the driver provides: its functions, and the stack from which `alloca` takes.

use super::Lowering;
use super::unsupported::{missing_body, parameter_sizes};
use gpusim_ir::machine::{Class, Operation, Reg, Value};
use gpusim_ir::{Body, FunctionId, Op, SystemCall};

impl Lowering<'_> {
    /// A call of a function that has no body.
    pub(super) fn system_call(&mut self, id: FunctionId, arguments: &[Value], results: &[Reg]) {
        let function = self.module.function(id);
        let provided = SystemCall::named(&function.name)
            .filter(|_| missing_body(self.module, function, Default::default()).is_none());
        let Some((call, [_, wide_words])) = provided else { return self.end_block(Operation::Trap, &[], &[]) };
        // Every parameter becomes two words, but for the line of an assertion.
        let is_narrow = parameter_sizes(self.module, function).iter().sum::<usize>() != wide_words;
        let mut words = arguments.to_vec();
        if is_narrow {
            words = arguments.iter().flat_map(|&word| [word, Value::ZERO]).collect();
            if call == SystemCall::AssertFail {
                words.remove(5);
            }
        }
        let mut result = |place: usize| results.get(place).copied().unwrap_or_else(|| self.fresh(Class::General));
        match call {
            SystemCall::Print => {
                let count = result(0);
                self.emit(Operation::Print, &[count], &words);
            }
            SystemCall::AssertFail => self.end_block(Operation::AssertFail, &words[..7], &[]),
            SystemCall::Malloc => {
                let (pointer, align) = ([result(0), result(1)], words.get(2).copied().unwrap_or(Value::Constant(1)));
                self.emit(Operation::Malloc, &pointer, &[words[0], words[1], align]);
            }
            SystemCall::Free => self.emit(Operation::Free, &[], &words[..2]),
            SystemCall::PureVirtual => self.end_block(Operation::Trap, &[], &[]),
        }
    }

    /// What a function must restore as it returns, if it takes from the stack.
    pub(super) fn save_stack(&mut self, function: FunctionId, body: &Body) -> Option<Value> {
        let allocates = body.instructions.iter().any(|instruction| matches!(instruction.op, Op::Alloca { .. }));
        (allocates && function != self.calls.reachable[0]).then(|| {
            let saved = self.fresh(Class::General);
            self.emit_unguarded(Operation::StackSave, &[saved], &[]);
            saved.into()
        })
    }
}
