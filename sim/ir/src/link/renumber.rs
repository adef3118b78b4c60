//! Copying the modules into one, with new numbers for their symbols, textures, source files and lines.

use std::collections::{BTreeMap, BTreeSet};

use super::resolve::{Item, Resolution};
use crate::{
    Export, Function, FunctionId, Instruction, Module, Op, Operand, Parameter, SourceLine, Space, Symbol, TextureFetch,
    TextureId, TextureQuery, Variable, VariableId,
};

pub struct Renumbering<'a> {
    modules: &'a [&'a Module],
    resolution: &'a Resolution<'a>,
    /// What is copied, in order.
    kept: Vec<Item>,
    /// Each item's index among the linked module's functions or its variables.
    indices: BTreeMap<Item, u32>,
    /// What is added to the lines of each module.
    line_offsets: Vec<u32>,
    textures: Names<'a>,
    source_files: Names<'a>,
}

/// Distinct names, numbered from 0 in the order in which they first appear.
struct Names<'a>(BTreeMap<&'a str, u32>);

impl<'a> Names<'a> {
    fn new(names: impl Iterator<Item = &'a String>) -> Self {
        let mut numbers = BTreeMap::new();
        for name in names {
            let next = numbers.len() as u32;
            numbers.entry(name.as_str()).or_insert(next);
        }
        Names(numbers)
    }

    fn by_number(&self) -> BTreeMap<u32, String> {
        self.0.iter().map(|(&name, &number)| (number, name.into())).collect()
    }
}

impl<'a> Renumbering<'a> {
    pub fn new(modules: &'a [&'a Module], resolution: &'a Resolution<'a>) -> Self {
        let (mut kept, mut indices, mut line_offsets) = (Vec::new(), BTreeMap::new(), Vec::new());
        let (mut functions, mut variables, mut lines) = (0, 0, 0u32);
        for (index, module) in modules.iter().enumerate() {
            let is_replaced = |symbol| resolution.replacements.contains_key(&Item { module: index, symbol });
            for symbol in module.symbols().filter(|&symbol| !is_replaced(symbol)) {
                let count = match symbol {
                    Symbol::Function(_) => &mut functions,
                    Symbol::Variable(id) => match module.variable(id) {
                        // A variable goes with its function, but other functions may share one in block memory.
                        &Variable { owner: Some(owner), space, .. }
                            if space != Space::Block && is_replaced(Symbol::Function(owner)) =>
                        {
                            continue;
                        }
                        _ => &mut variables,
                    },
                };
                kept.push(Item { module: index, symbol });
                indices.insert(Item { module: index, symbol }, *count);
                *count += 1;
            }
            line_offsets.push(lines);
            lines = lines.saturating_add(module.line_count);
        }
        let textures = Names::new(modules.iter().flat_map(|module| &module.textures));
        let source_files = Names::new(modules.iter().flat_map(|module| module.source_files.values()));
        Renumbering { modules, resolution, kept, indices, line_offsets, textures, source_files }
    }

    pub fn copy_into(&self, linked: &mut Module) {
        let mut taken: BTreeSet<String> = self.resolution.exports.keys().map(|&name| name.into()).collect();
        for &item in &self.kept {
            let (module, name) = (self.modules[item.module], self.unique_name(item, &mut taken));
            match item.symbol {
                Symbol::Function(id) => linked.functions.push(self.function(item.module, id, name)),
                Symbol::Variable(id) => {
                    if module.unresolved_externs.contains(&id) {
                        linked.unresolved_externs.insert(self.variable_id(item.module, id));
                    }
                    linked.variables.push(self.variable(item.module, id, name));
                }
            }
        }
        // Each module's code counts on the alignment that it declared.
        for replaced in self.resolution.replacements.keys() {
            if let Symbol::Variable(id) = replaced.symbol {
                let chosen = &mut linked.variables[self.variable_id(replaced.module, id).index()];
                chosen.align = chosen.align.max(self.modules[replaced.module].variable(id).align);
            }
        }
        for (&name, &(item, linkage)) in &self.resolution.exports {
            linked.exports.insert(name.into(), Export { symbol: self.symbol(item.module, item.symbol), linkage });
        }
        linked.textures = self.textures.by_number().into_values().collect();
        linked.source_files = self.source_files.by_number();
        linked.line_count = self.modules.iter().map(|module| module.line_count).fold(0, u32::saturating_add);
    }

    /// The item's own name, unless it is local to its module and another module has that name too.
    fn unique_name(&self, item: Item, taken: &mut BTreeSet<String>) -> String {
        let module = self.modules[item.module];
        let mut name = module.name_of(item.symbol).to_owned();
        let is_exported = self.resolution.exports.get(&*name).is_some_and(|&(chosen, _)| chosen == item);
        let is_in_function = matches!(item.symbol, Symbol::Variable(id) if module.variable(id).owner.is_some());
        if !is_exported && !is_in_function && module.defines(item.symbol) {
            while !taken.insert(name.clone()) {
                name += &format!("${}", item.module);
            }
        }
        name
    }

    fn index(&self, module: usize, symbol: Symbol) -> u32 {
        let item = Item { module, symbol };
        self.indices[self.resolution.replacements.get(&item).unwrap_or(&item)]
    }

    fn function_id(&self, module: usize, id: FunctionId) -> FunctionId {
        FunctionId(self.index(module, Symbol::Function(id)))
    }

    fn variable_id(&self, module: usize, id: VariableId) -> VariableId {
        VariableId(self.index(module, Symbol::Variable(id)))
    }

    fn symbol(&self, module: usize, symbol: Symbol) -> Symbol {
        match symbol {
            Symbol::Function(id) => Symbol::Function(self.function_id(module, id)),
            Symbol::Variable(id) => Symbol::Variable(self.variable_id(module, id)),
        }
    }

    fn line(&self, module: usize, line: u32) -> u32 {
        line.saturating_add(self.line_offsets[module])
    }

    fn source_line(&self, module: usize, source: SourceLine) -> Option<SourceLine> {
        let path = self.modules[module].source_files.get(&source.file)?;
        Some(SourceLine { file: self.source_files.0[path.as_str()], line: source.line })
    }

    fn variable(&self, module: usize, id: VariableId, name: String) -> Variable {
        let mut variable = Variable { name, ..self.modules[module].variable(id).clone() };
        variable.line = self.line(module, variable.line);
        variable.owner = variable.owner.map(|owner| self.function_id(module, owner));
        for relocation in &mut variable.relocations {
            relocation.target = self.symbol(module, relocation.target);
        }
        variable
    }

    fn function(&self, module: usize, id: FunctionId, name: String) -> Function {
        let mut function = Function { name, ..self.modules[module].function(id).clone() };
        function.line = self.line(module, function.line);
        for parameter in function.parameters.iter_mut().chain(&mut function.results) {
            if let Parameter::Variable(id) = parameter {
                *id = self.variable_id(module, *id);
            }
        }
        for instruction in function.body.iter_mut().flat_map(|body| &mut body.instructions) {
            self.renumber_instruction(module, instruction);
        }
        function
    }

    fn renumber_instruction(&self, module: usize, instruction: &mut Instruction) {
        for operand in &mut instruction.operands {
            match operand {
                Operand::Variable(id, _) => *id = self.variable_id(module, *id),
                Operand::Function(id) => *id = self.function_id(module, *id),
                Operand::Register(_) | Operand::Not(_) | Operand::Immediate(_) | Operand::Special(_) => {}
            }
        }
        if let Op::Texture(TextureFetch { reference: Some(id), .. })
        | Op::TextureQuery(TextureQuery { reference: Some(id), .. }) = &mut instruction.op
        {
            *id = TextureId(self.textures.0[self.modules[module].textures[id.index()].as_str()]);
        }
        let position = &mut instruction.position;
        position.line = self.line(module, position.line);
        for source in [&mut position.source, &mut position.inlined_from] {
            *source = source.and_then(|source| self.source_line(module, source));
        }
    }
}
