//! Choosing the definition that each declaration stands for.

use std::collections::{BTreeMap, BTreeSet};

use super::{LinkError, LinkPlace, Mismatch};
use crate::{FunctionId, Linkage, Module, Parameter, Space, Symbol, SystemCall, VariableId};

/// How the names of CUDA's device runtime start. nvlink takes those functions from a library that has no PTX.
const DEVICE_RUNTIME_PREFIXES: [&str; 2] = ["cuda", "__cuda"];

/// A function or a variable of one of the modules.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item {
    pub module: usize,
    pub symbol: Symbol,
}

pub struct Resolution<'a> {
    /// The chosen definition of each exported name.
    pub exports: BTreeMap<&'a str, (Item, Linkage)>,
    /// The chosen definition that takes the place of each declaration, and of each definition that was not chosen.
    pub replacements: BTreeMap<Item, Item>,
}

impl<'a> Resolution<'a> {
    pub fn new(modules: &[&'a Module]) -> Result<Self, LinkError> {
        let mut resolution = Resolution { exports: choose_definitions(modules)?, replacements: BTreeMap::new() };
        // A function that is chosen under an alias stays, even if another is chosen for its own name.
        let all_chosen: BTreeSet<Item> = resolution.exports.values().map(|&(chosen, _)| chosen).collect();
        for (index, module) in modules.iter().enumerate() {
            let own_exports = module.exports.iter().filter(|(name, export)| *name == module.name_of(export.symbol));
            let exported = own_exports.map(|(_, export)| (export.symbol, export.linkage == Linkage::Common));
            for (symbol, is_common) in exported.chain(declarations(module).map(|symbol| (symbol, false))) {
                let (name, item) = (module.name_of(symbol), Item { module: index, symbol });
                let chosen = resolution.exports.get(name).filter(|_| !all_chosen.contains(&item));
                let Some(&(chosen, _)) = chosen else { continue };
                if let Some(mismatch) = mismatch(modules, item, chosen, is_common) {
                    let [declared, defined] = [item, chosen].map(|item| item.place(modules));
                    return Err(LinkError::Mismatched { name: name.into(), mismatch, declared, defined });
                }
                resolution.replacements.insert(item, chosen);
            }
        }
        resolution.refuse_undefined(modules).map(|()| resolution)
    }

    /// As in nvlink, a use counts even if no kernel reaches it.
    fn refuse_undefined(&self, modules: &[&Module]) -> Result<(), LinkError> {
        for (index, module) in modules.iter().enumerate() {
            let is_kept = |symbol| !self.replacements.contains_key(&Item { module: index, symbol });
            for user in module.symbols().filter(|&user| is_kept(user)) {
                let mut uses = module.uses_in(user);
                if let Some((symbol, line)) = uses.find(|&(used, _)| needs_definition(module, used) && is_kept(used)) {
                    let (name, used) = (module.name_of(symbol).into(), LinkPlace { module: index, line });
                    return Err(LinkError::Undefined { name, used });
                }
            }
        }
        Ok(())
    }
}

impl Item {
    fn place(self, modules: &[&Module]) -> LinkPlace {
        let line = match self.symbol {
            Symbol::Variable(id) => modules[self.module].variable(id).line,
            Symbol::Function(id) => modules[self.module].function(id).line,
        };
        LinkPlace { module: self.module, line }
    }
}

/// The strongest linkage wins. Of `.common` variables the largest wins, and then one with an initial value. Of `.weak`
/// definitions the first wins.
fn choose_definitions<'a>(modules: &[&'a Module]) -> Result<BTreeMap<&'a str, (Item, Linkage)>, LinkError> {
    let rank = |(item, linkage): (Item, Linkage)| match (linkage, item.symbol) {
        (Linkage::Common, Symbol::Variable(id)) => {
            let variable = modules[item.module].variable(id);
            (linkage, variable.bytes, !variable.initial.is_empty() || !variable.relocations.is_empty())
        }
        _ => (linkage, 0, false),
    };
    let mut chosen = BTreeMap::new();
    for (index, module) in modules.iter().enumerate() {
        for (name, export) in &module.exports {
            let candidate = (Item { module: index, symbol: export.symbol }, export.linkage);
            let best = chosen.entry(name.as_str()).or_insert(candidate);
            if best.0 != candidate.0 && (best.1, candidate.1) == (Linkage::Visible, Linkage::Visible) {
                let [first, second] = [best.0, candidate.0].map(|item| item.place(modules));
                return Err(LinkError::DefinedTwice { name: name.clone(), first, second });
            }
            if rank(candidate) > rank(*best) {
                *best = candidate;
            }
        }
    }
    Ok(chosen)
}

/// What the module declares and does not define.
fn declarations(module: &Module) -> impl Iterator<Item = Symbol> {
    module.symbols().filter(|&symbol| !module.defines(symbol))
}

/// Extern memory of a block or a thread needs no definition, as a launch gives it its size.
fn needs_definition(module: &Module, symbol: Symbol) -> bool {
    let is_from_driver = |name: &str| {
        SystemCall::named(name).is_some() || DEVICE_RUNTIME_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    !module.defines(symbol)
        && match symbol {
            Symbol::Variable(id) => matches!(module.variable(id).space, Space::Global | Space::Const),
            Symbol::Function(id) => !is_from_driver(&module.function(id).name),
        }
}

fn mismatch(modules: &[&Module], declared: Item, defined: Item, is_common: bool) -> Option<Mismatch> {
    let (declaring, defining) = (modules[declared.module], modules[defined.module]);
    match (declared.symbol, defined.symbol) {
        (Symbol::Variable(declared), Symbol::Variable(defined)) => {
            variable_mismatch((declaring, declared), (defining, defined), is_common)
        }
        (Symbol::Function(declared), Symbol::Function(defined)) => {
            function_mismatch((declaring, declared), (defining, defined))
        }
        _ => Some(Mismatch::Kind),
    }
}

/// An array may be declared with no size, and a `.common` variable may be smaller than the one that is chosen.
fn variable_mismatch(
    declared: (&Module, VariableId),
    defined: (&Module, VariableId),
    is_common: bool,
) -> Option<Mismatch> {
    let [declared, defined] = [declared, defined].map(|(module, id)| module.variable(id));
    if declared.space != defined.space {
        return Some(Mismatch::Space { declared: declared.space, defined: defined.space });
    }
    let fits = declared.bytes == defined.bytes || declared.bytes == 0 || (is_common && declared.bytes < defined.bytes);
    (!fits).then_some(Mismatch::Size { declared: declared.bytes, defined: defined.bytes })
}

/// Parameters may differ in their types, but not in their sizes or in how they are passed.
fn function_mismatch(declared: (&Module, FunctionId), defined: (&Module, FunctionId)) -> Option<Mismatch> {
    let signature = |(module, id): (&Module, FunctionId)| {
        let function = module.function(id);
        let shape = |parameter: &Parameter| match *parameter {
            Parameter::Variable(id) => (Some(Space::Param), 8 * module.variable(id).bytes),
            Parameter::Register(id) => (None, function.registers[id.index()].ty.bits().into()),
        };
        [&function.parameters, &function.results].map(|list| Vec::from_iter(list.iter().map(shape)))
    };
    if declared.0.function(declared.1).is_kernel != defined.0.function(defined.1).is_kernel {
        return Some(Mismatch::Kind);
    }
    (signature(declared) != signature(defined)).then_some(Mismatch::Signature)
}
