//! What calls are checked against.

use gpusim_ir::Type;
use rustc_hash::FxHashMap;

use crate::declaration::{Declarator, Storage};
use crate::error::Result;

/// One parameter or result, as a caller sees it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Formal {
    /// `Pred` or a bit type: callers may differ from the callee in all but size.
    pub ty: Type,
    /// Zero for an array of unknown size.
    pub bytes: u64,
    pub is_register: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    pub parameters: Vec<Formal>,
    pub results: Vec<Formal>,
}

/// Equal signatures have the same one, so that comparing them takes no time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SignatureId(usize);

#[derive(Default)]
pub struct Signatures {
    list: Vec<Signature>,
    ids: FxHashMap<Signature, SignatureId>,
}

impl Signatures {
    pub fn intern(&mut self, parameters: &[Declarator], results: &[Declarator]) -> Result<SignatureId> {
        let signature = Signature { parameters: formals(parameters)?, results: formals(results)? };
        Ok(*self.ids.entry(signature).or_insert_with_key(|signature| {
            self.list.push(signature.clone());
            SignatureId(self.list.len() - 1)
        }))
    }

    pub fn get(&self, id: SignatureId) -> &Signature {
        &self.list[id.0]
    }
}

fn formals(declarators: &[Declarator]) -> Result<Vec<Formal>> {
    let mut formals = Vec::new();
    for declarator in declarators {
        let ty = match declarator.specifiers.ty.bits() {
            1 => Type::Pred,
            8 => Type::B8,
            16 => Type::B16,
            32 => Type::B32,
            _ => Type::B64,
        };
        if declarator.specifiers.storage == Storage::Register {
            let element = Formal { ty, bytes: ty.bytes().into(), is_register: true };
            formals.extend(std::iter::repeat_n(element, declarator.specifiers.elements.into()));
        } else {
            formals.push(Formal { ty, bytes: declarator.bytes(&declarator.dimensions)?, is_register: false });
        }
    }
    Ok(formals)
}
