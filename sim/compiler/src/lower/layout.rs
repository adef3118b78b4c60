//! The addresses of a kernel's parameters and module-scope local variables.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::call_graph::{CallGraph, variables};
use super::objects::is_sized_at_launch;
use gpusim_ir::Region;
use gpusim_ir::{FunctionId, Module, Parameter, Space, Variable, VariableId};

/// Variables placed one after another.
#[derive(Clone, Debug, Default)]
pub struct Segment {
    pub regions: Vec<Region>,
    pub bytes: u64,
    /// That of its most aligned variable.
    pub align: u32,
}

impl Segment {
    pub fn place_variable(&mut self, variable: &Variable) -> u64 {
        self.place_from(self.bytes, &variable.name, variable.bytes, (variable.align, 0))
    }

    /// At the first address from `lowest` on that is `skew` past a multiple of `align`, whatever else is there.
    pub fn place_from(&mut self, lowest: u64, name: &str, bytes: u64, (align, skew): (u32, u64)) -> u64 {
        let address = lowest.saturating_sub(skew).next_multiple_of(align.into()) + skew;
        self.bytes = self.bytes.max(address + bytes);
        self.align = self.align.max(align);
        self.regions.push(Region::new(name, address, bytes));
        address
    }
}

pub struct VariableLayout {
    pub addresses: FxHashMap<VariableId, u64>,
    pub parameters: Segment,
    /// By parameter: the space that its `.ptr` names.
    pub pointee_spaces: Vec<Option<Space>>,
    /// The start of the kernel's frame.
    pub module_locals: Segment,
}

impl VariableLayout {
    pub fn new(module: &Module, kernel: FunctionId, calls: &CallGraph) -> Self {
        let (mut addresses, mut pointee_spaces) = (FxHashMap::default(), Vec::new());
        let [mut parameters, mut module_locals] = <[Segment; 2]>::default();
        for &parameter in &module.function(kernel).parameters {
            if let Parameter::Variable(id) = parameter {
                addresses.insert(id, parameters.place_variable(module.variable(id)));
                pointee_spaces.push(module.variable(id).pointee_space);
            }
        }
        let used: BTreeSet<_> = calls.reachable.iter().flat_map(|&id| variables(module, id)).collect();
        for id in used {
            let variable = module.variable(id);
            if variable.space == Space::Local && variable.owner.is_none() && !is_sized_at_launch(module, id) {
                addresses.insert(id, module_locals.place_variable(variable));
            }
        }
        VariableLayout { addresses, parameters, pointee_spaces, module_locals }
    }
}
