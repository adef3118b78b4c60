//! What users call the things that they can place.

use crate::CompileOptions;
use crate::function::RegisterOrigin;
use crate::lower::objects::Objects;
use gpusim_ir::machine::ObjectId;
use gpusim_ir::{FunctionId, Module, RegisterId, Type};

#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub module: &'a Module,
    /// The kernel first.
    pub functions: &'a [FunctionId],
    pub objects: &'a Objects,
    pub options: &'a CompileOptions,
}

impl Names<'_> {
    pub fn of(&self, source: RegisterOrigin) -> String {
        let short = self.options.demangler.short;
        match source {
            RegisterOrigin::Variable(object) => short(&self.objects[object].name),
            RegisterOrigin::Register(id, register) => {
                let function = self.module.function(id);
                let name = &function.registers[register.index()].name;
                if id == self.functions[0] { name.clone() } else { format!("{}:{name}", short(&function.name)) }
            }
        }
    }

    /// A depot's name stands for all of its parts.
    pub fn variables_called(&self, wanted: &str) -> Vec<ObjectId> {
        let is_called = |name: &str| name == wanted || (self.options.demangler.short)(name) == wanted;
        let found = self.objects.iter().filter(|(_, object)| {
            is_called(&object.name)
                || wanted.strip_suffix("+0") == Some(&object.name)
                || object.variables.iter().any(|&id| is_called(&self.module.variable(id).name))
        });
        found.map(|(id, _)| id).collect()
    }

    /// Predicates are left out.
    pub fn registers_called(&self, wanted: &str) -> Vec<RegisterOrigin> {
        let of_function = |&id: &FunctionId| {
            let registers = (0..).map(RegisterId).zip(&self.module.function(id).registers);
            registers
                .filter(|(_, register)| register.ty != Type::Pred && wanted.ends_with(&register.name))
                .map(move |(register, _)| RegisterOrigin::Register(id, register))
        };
        self.functions.iter().flat_map(of_function).filter(|&source| self.of(source) == wanted).collect()
    }

    pub fn nothing_called(&self, wanted: &str) -> String {
        const LISTED: usize = 12;
        let mut known: Vec<_> =
            self.objects.iter().take(LISTED).map(|(id, _)| self.of(RegisterOrigin::Variable(id))).collect();
        known.dedup();
        let known = if known.is_empty() {
            "it has no variables".into()
        } else {
            format!("its variables are {}", known.join(", "))
        };
        format!(
            "this kernel has nothing called `{wanted}` to place: {known}, and a register that is no predicate goes by a name such as %f3"
        )
    }
}
