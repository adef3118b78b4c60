//! What can be settled only when the whole module has been read.

use gpusim_ir::{Module, Operand, Space, Symbol, VariableId};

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
        let mut exports = std::mem::take(&mut module.exports);
        exports.retain(|_, export| {
            if let Symbol::Function(function) = &mut export.symbol {
                *function = *aliases.get(function).unwrap_or(function);
            }
            module.defines(export.symbol)
        });
        module.exports = exports;
        module.address_taken = module.find_address_taken();
        module
    }
}
