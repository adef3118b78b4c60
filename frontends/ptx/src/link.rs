//! What can be settled only when the whole module has been read.

use gpusim_ir::{FunctionId, Module, Op, Operand, Space, Symbol, VariableId};

use crate::module::Parser;

impl Parser<'_> {
    pub fn link(self) -> Module {
        let Parser { mut module, aliases, .. } = self;
        if module.address_bits == 0 {
            module.address_bits = if self.has_wide_addresses { 64 } else { 32 };
        }
        for (id, variable) in (0..).map(VariableId).zip(&mut module.variables) {
            let has_storage = matches!(variable.space, Space::Global | Space::Const | Space::Shared);
            if variable.is_extern && variable.bytes > 0 && has_storage {
                variable.is_extern = false;
                module.unresolved_externs.insert(id);
            }
        }
        for relocation in module.variables.iter_mut().flat_map(|variable| &mut variable.relocations) {
            if let Symbol::Function(function) = &mut relocation.target {
                *function = *aliases.get(function).unwrap_or(function);
            }
        }
        for body in module.functions.iter_mut().filter_map(|function| function.body.as_mut()) {
            body.labels.iter_mut().for_each(|label| label.forbids_unrolling |= self.forbids_unrolling);
            for instruction in &mut body.instructions {
                // A pasted fragment keeps its `.loc` lines and loses its `.file` lines.
                instruction.position.source.take_if(|source| !module.source_files.contains_key(&source.file));
                for operand in &mut instruction.operands {
                    if let Operand::Function(function) = operand {
                        *function = *aliases.get(function).unwrap_or(function);
                    }
                }
            }
        }
        module.address_taken = address_taken(&module);
        module
    }
}

fn address_taken(module: &Module) -> Vec<FunctionId> {
    let relocations = module.variables.iter().flat_map(|variable| &variable.relocations);
    let in_data = relocations.filter_map(|relocation| match relocation.target {
        Symbol::Function(id) => Some(id),
        Symbol::Variable(_) => None,
    });
    let code =
        module.functions.iter().filter_map(|function| function.body.as_ref()).flat_map(|body| &body.instructions);
    let operands =
        code.flat_map(|instruction| &instruction.operands[matches!(instruction.op, Op::Call { .. }).into()..]);
    let in_code = operands.filter_map(|operand| match *operand {
        Operand::Function(id) => Some(id),
        _ => None,
    });
    let is_callable = |&id: &FunctionId| !module.function(id).is_kernel && module.function(id).body.is_some();
    let mut taken: Vec<_> = in_data.chain(in_code).filter(is_callable).collect();
    taken.sort_unstable();
    taken.dedup();
    taken
}
