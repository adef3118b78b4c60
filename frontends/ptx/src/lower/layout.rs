//! What lies where in a slot.
//!
//! The extern area comes first, and then the variables that any `.func` names, so that these have the same offsets
//! under every kernel. Each kernel's own variables follow, over those of the other kernels.

use std::collections::BTreeSet;

use gpusim_ir::{FunctionId, VariableId};
use rustc_hash::FxHashMap;

use super::Sizes;
use super::code::{Code, Definition, instructions};

/// What the extern area promises.
const SLOT_ALIGN: u32 = 256;

pub struct SlotLayout {
    /// By the kernel, or `None` where every function agrees.
    offsets: FxHashMap<(Option<FunctionId>, VariableId), u64>,
    pub slot_bytes: u64,
    pub align: u32,
}

impl SlotLayout {
    pub fn new(code: &Code, sizes: Sizes) -> Self {
        let mut layout = SlotLayout { offsets: FxHashMap::default(), slot_bytes: 0, align: SLOT_ALIGN };
        let (kernels, others): (Vec<_>, Vec<_>) = code.functions.iter().partition(|f| code.function(f).is_kernel);
        let common_end = layout.place(code, None, &others, sizes.dynamic_block_bytes.unwrap_or(0).into());
        let ends = kernels.iter().map(|kernel| layout.place(code, Some(kernel.id), &[kernel], common_end));
        let end = ends.max().unwrap_or(common_end);
        layout.slot_bytes = end.next_multiple_of(layout.align.into());
        layout
    }

    /// Places what the functions name, from `end` on, and returns the new end.
    fn place(&mut self, code: &Code, kernel: Option<FunctionId>, functions: &[&Definition], mut end: u64) -> u64 {
        let operands = functions.iter().flat_map(|f| instructions(code.function(f))).flat_map(|used| &used.operands);
        let named: BTreeSet<_> = operands.filter_map(|&operand| Some(code.block_variable(operand)?.0)).collect();
        for id in named {
            let variable = code.module.variable(id);
            self.align = self.align.max(variable.align);
            if variable.is_extern {
                self.offsets.insert((None, id), 0);
            } else if !self.offsets.contains_key(&(None, id)) {
                let offset = end.next_multiple_of(variable.align.into());
                self.offsets.insert((kernel, id), offset);
                end = offset + variable.bytes;
            }
        }
        end
    }

    /// Of a variable that the function names.
    pub fn offset(&self, function: FunctionId, id: VariableId) -> u64 {
        *self.offsets.get(&(None, id)).unwrap_or_else(|| &self.offsets[&(Some(function), id)])
    }
}
