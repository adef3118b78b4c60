//! A function's scalar registers, numbered as they are first used.

use gpusim_ir::{Register, RegisterId, Type};
use rustc_hash::FxHashMap;

pub const ELEMENT_NAMES: [&str; 4] = [".x", ".y", ".z", ".w"];

#[derive(Clone, Copy)]
pub struct RegisterDeclaration {
    /// The offset of the declared name, which tells it from others that it shadows.
    pub at: u32,
    pub ty: Type,
    /// 1, or the length of the vector. A `.b128` is two `B64` elements.
    pub elements: u8,
    pub is_at_module_scope: bool,
}

#[derive(Default)]
pub struct Registers {
    used: Vec<Register>,
    /// By declaration, index in its range, and element.
    numbers: FxHashMap<(u32, u32, u8), RegisterId>,
    carry: Option<RegisterId>,
}

impl Registers {
    pub fn element(&mut self, name: &str, declaration: RegisterDeclaration, index: u32, element: u8) -> RegisterId {
        *self.numbers.entry((declaration.at, index, element)).or_insert_with(|| {
            let suffix = if declaration.elements > 1 { ELEMENT_NAMES[usize::from(element)] } else { "" };
            self.used.push(Register { name: [name, suffix].concat(), ty: declaration.ty });
            RegisterId(self.used.len() as u32 - 1)
        })
    }

    /// A register that the text does not name.
    pub fn fresh(&mut self, name: &str, ty: Type) -> RegisterId {
        self.used.push(Register { name: name.to_owned(), ty });
        RegisterId(self.used.len() as u32 - 1)
    }

    pub fn carry(&mut self) -> RegisterId {
        let carry = self.carry.unwrap_or_else(|| self.fresh("CC.CF", Type::Pred));
        *self.carry.insert(carry)
    }

    pub fn get(&self, id: RegisterId) -> &Register {
        &self.used[id.index()]
    }

    pub fn finish(self) -> Vec<Register> {
        self.used
    }
}
