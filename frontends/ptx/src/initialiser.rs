//! Initial values of variables.

use std::ops::Range;

use gpusim_ir::{Relocation, Space, Symbol, VariableId};

use crate::constant::Constant;
use crate::declaration::Declarator;
use crate::error::{Result, fail};
use crate::lexer::Kind;
use crate::module::Parser;
use crate::names::Binding;

/// One level of braces.
struct Level {
    /// `None` where the initialiser decides the size.
    count: Option<u64>,
    stride: u64,
}

impl Parser<'_> {
    pub fn initialiser(&mut self, declarator: &Declarator, id: VariableId) -> Result<()> {
        let mut dimensions = declarator.dimensions.clone();
        let mut levels = Vec::new();
        for (level, &count) in dimensions.iter().enumerate() {
            let stride = declarator.bytes(&dimensions[level + 1..])?;
            levels.push(Level { count: (level > 0 || count > 0).then_some(count), stride });
        }
        let specifiers = declarator.specifiers;
        if specifiers.elements > 1 {
            levels.push(Level { count: Some(specifiers.elements.into()), stride: specifiers.ty.bytes().into() });
        }
        let count = self.initial_values(id, &levels, 0)?;
        if let Some(first @ 0) = dimensions.first_mut() {
            *first = count;
            self.module.variables[id.index()].bytes = declarator.bytes(&dimensions)?;
        }
        Ok(())
    }

    /// Returns the number of values at this level.
    fn initial_values(&mut self, id: VariableId, levels: &[Level], offset: u64) -> Result<u64> {
        let Some((level, inner)) = levels.split_first() else {
            return self.initial_scalar(id, offset).map(|()| 1);
        };
        self.tokens.expect("{")?;
        let mut count = 0;
        while !self.tokens.is("}") {
            if level.count == Some(count) {
                fail!(self.tokens.next.at, "too many initial values for `{}`", self.module.variable(id).name);
            }
            self.initial_values(id, inner, offset.saturating_add(count.saturating_mul(level.stride)))?;
            count += 1;
            if !self.tokens.eat(",") {
                break;
            }
        }
        self.tokens.expect("}")?;
        Ok(count)
    }

    fn initial_scalar(&mut self, id: VariableId, offset: u64) -> Result<()> {
        let at = self.tokens.next.at;
        let ty = self.module.variable(id).element;
        let mask = self.byte_mask()?;
        let bits = if self.tokens.next.kind == Kind::Name && !self.tokens.is("WARP_SZ") {
            if mask.is_none() && (ty.is_float() || ty.bits() < 32) {
                fail!(at, "an address cannot be used as .{ty}");
            }
            let relocation = self.relocation(offset, mask.clone().unwrap_or(0..ty.bytes() as u8))?;
            self.module.variables[id.index()].relocations.push(relocation);
            0
        } else if let Some(mask) = &mask {
            self.tokens.integer_expression()? >> (8 * mask.start) & 0xff
        } else {
            self.tokens.expression()?.bits(ty, at)?
        };
        if mask.is_some() {
            self.tokens.expect(")")?;
        }
        self.expand(offset - self.module.variable(id).initial.len() as u64, at)?;
        let initial = &mut self.module.variables[id.index()].initial;
        initial.resize(offset as usize, 0);
        initial.extend_from_slice(&bits.to_le_bytes()[..ty.bytes() as usize]);
        Ok(())
    }

    /// The `0xff00(` that picks one byte of what follows.
    fn byte_mask(&mut self) -> Result<Option<Range<u8>>> {
        if self.tokens.next.kind != Kind::Number || self.tokens.second().text != "(" {
            return Ok(None);
        }
        let token = self.tokens.take();
        let mask = Constant::of_literal(token.text).and_then(Constant::integer);
        let Some(byte) = (0..8).find(|byte| mask == Some(0xff << (8 * byte))) else {
            fail!(token.at, "the mask {} does not select exactly one byte", token.text);
        };
        self.tokens.take();
        Ok(Some(byte..byte + 1))
    }

    fn relocation(&mut self, offset: u64, address_bytes: Range<u8>) -> Result<Relocation> {
        let mut name = self.tokens.take();
        let is_generic = name.text == "generic" && self.tokens.eat("(");
        let mut addend = 0;
        if is_generic {
            name = self.tokens.expect_kind(Kind::Name, "a variable")?;
            addend = self.tokens.offset()?;
            self.tokens.expect(")")?;
        }
        let target = match self.names.find(name.text) {
            Some((Binding::Variable(id), _)) => Symbol::Variable(id),
            Some((Binding::Function(id), _)) => Symbol::Function(id),
            Some(_) => fail!(name.at, "`{}` has no address", name.text),
            None => fail!(name.at, "`{}` is not declared", name.text),
        };
        if let Symbol::Variable(id) = target
            && let space = self.module.variable(id).space
            && !matches!(space, Space::Global | Space::Const)
        {
            fail!(name.at, "`{}` is in .{space}, so its address cannot be an initial value", name.text);
        }
        addend = addend.wrapping_add(self.tokens.offset()?);
        Ok(Relocation { offset, address_bytes, target, addend, is_generic })
    }
}
