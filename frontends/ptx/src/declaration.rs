//! Declarations of registers, variables and textures.

use gpusim_ir::{Linkage, Space, Symbol, TextureId, Type, Variable, VariableId};

use crate::decode::type_named;
use crate::error::{Result, fail};
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::module::Parser;
use crate::names::Binding;
use crate::registers::RegisterDeclaration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Register,
    Memory(Space),
    Texture,
    /// Samplers and surfaces.
    Opaque,
}

/// What a declaration's linking directives say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    Local,
    Extern,
    Exported(Linkage),
}

/// What comes before the names in a declaration.
#[derive(Clone, Copy)]
pub struct Specifiers {
    pub storage: Storage,
    pub ty: Type,
    /// 1, or the length of the vector. A `.b128` is two `B64` elements.
    pub elements: u8,
    align: Option<u32>,
    is_pointer: bool,
    pointee_space: Option<Space>,
}

/// One declared name.
pub struct Declarator<'a> {
    pub specifiers: Specifiers,
    pub name: Token<'a>,
    pub range: Option<u32>,
    /// Outermost first, with 0 for a size that is left out.
    pub dimensions: Vec<u64>,
}

fn storage_named(directive: &str) -> Option<Storage> {
    Some(match directive {
        ".reg" => Storage::Register,
        ".global" => Storage::Memory(Space::Global),
        ".shared" => Storage::Memory(Space::Shared),
        ".local" => Storage::Memory(Space::Local),
        ".block" => Storage::Memory(Space::Block),
        ".const" => Storage::Memory(Space::Const),
        ".param" => Storage::Memory(Space::Param),
        ".tex" => Storage::Texture,
        ".surf" => Storage::Opaque,
        _ => return None,
    })
}

impl Declarator<'_> {
    /// The size of a variable with these dimensions, if it is within the limit.
    pub fn bytes(&self, dimensions: &[u64]) -> Result<u64> {
        let Specifiers { storage, ty, elements, .. } = self.specifiers;
        let is_global = storage == Storage::Memory(Space::Global);
        let limit = if is_global { limits::GLOBAL_VARIABLE_BYTES } else { limits::OTHER_VARIABLE_BYTES };
        let element = u64::from(ty.bytes()) * u64::from(elements);
        let bytes = dimensions.iter().fold(element, |bytes, &count| bytes.saturating_mul(count));
        if bytes > limit {
            fail!(self.name.at, "`{}` is larger than the limit of {limit} bytes", self.name.text);
        }
        Ok(bytes)
    }
}

impl<'a> Parser<'a> {
    pub fn is_at_declaration(&self) -> bool {
        storage_named(self.tokens.next.text).is_some()
    }

    /// A whole statement, with any number of names.
    pub fn declaration(&mut self, visibility: Visibility) -> Result<()> {
        let specifiers = self.specifiers()?;
        loop {
            let declarator = self.declarator(specifiers)?;
            match specifiers.storage {
                Storage::Register => {
                    let binding = Binding::Register(self.register_declaration(&declarator));
                    self.names.declare(declarator.name, declarator.range, binding)?;
                }
                Storage::Memory(Space::Block) if visibility == Visibility::Exported(Linkage::Common) => {
                    self.declare_common(&declarator)?
                }
                Storage::Memory(space) => self.declare_variable(&declarator, space, visibility)?,
                Storage::Texture | Storage::Opaque => self.declare_handle(&declarator)?,
            }
            if !self.tokens.eat(",") {
                return self.tokens.expect(";");
            }
        }
    }

    pub fn specifiers(&mut self) -> Result<Specifiers> {
        let Some(mut storage) = storage_named(self.tokens.next.text) else {
            return Err(self.tokens.unexpected("`.param` or `.reg`"));
        };
        let start = self.tokens.take().at;
        if storage == Storage::Memory(Space::Const) && self.tokens.is("[") {
            self.tokens.skip_group("[", "]")?;
        }
        let (mut ty, mut elements, mut align, mut is_pointer) = (None, 1, None, false);
        let mut pointee_space = None;
        while let Some(Token { text, at, .. }) = self.tokens.eat_kind(Kind::Dotted) {
            match text {
                // After `.ptr`, a space and an alignment describe what is pointed at.
                ".align" if is_pointer => self.alignment().map(drop)?,
                ".global" if is_pointer => pointee_space = Some(Space::Global),
                ".shared" if is_pointer => pointee_space = Some(Space::Shared),
                ".local" if is_pointer => pointee_space = Some(Space::Local),
                ".const" if is_pointer => pointee_space = Some(Space::Const),
                ".texref" | ".samplerref" | ".surfref" if is_pointer => {}
                ".ptr" => is_pointer = true,
                ".align" => align = Some(self.alignment()?),
                ".attribute" => self.tokens.skip_group("(", ")")?,
                ".v2" if elements == 1 => elements = 2,
                ".v4" if elements == 1 => elements = 4,
                ".b128" if elements == 1 && ty.is_none() => (ty, elements) = (Some(Type::B64), 2),
                ".texref" | ".samplerref" | ".surfref" if ty.is_none() => {
                    ty = Some(Type::U64);
                    if storage == Storage::Memory(Space::Global) {
                        storage = if text == ".texref" { Storage::Texture } else { Storage::Opaque };
                    }
                }
                _ => match type_named(&text[1..]) {
                    Some(named) if ty.is_none() => ty = Some(named),
                    _ => fail!(at, "`{text}` does not belong in this declaration"),
                },
            }
        }
        let Some(ty) = ty else { return Err(self.tokens.unexpected("a type")) };
        if ty == Type::Pred && (storage != Storage::Register || elements > 1) {
            fail!(start, "a predicate must be a scalar register");
        }
        Ok(Specifiers { storage, ty, elements, align, is_pointer, pointee_space })
    }

    fn alignment(&mut self) -> Result<u32> {
        let at = self.tokens.next.at;
        let align = self.tokens.integer("an alignment", limits::ALIGNMENT)?;
        if !align.is_power_of_two() {
            fail!(at, "an alignment must be a power of two, not {align}");
        }
        Ok(align as u32)
    }

    pub fn declarator(&mut self, specifiers: Specifiers) -> Result<Declarator<'a>> {
        let name = self.tokens.expect_kind(Kind::Name, "a name")?;
        let range = self.tokens.name_range()?;
        let mut dimensions = Vec::new();
        while range.is_none() && self.tokens.eat("[") {
            if dimensions.len() == limits::NESTING {
                fail!(name.at, "`{}` has more dimensions than the limit of {}", name.text, limits::NESTING);
            }
            let is_unsized = dimensions.is_empty() && self.tokens.is("]");
            dimensions.push(if is_unsized { 0 } else { self.tokens.integer_expression()? });
            self.tokens.expect("]")?;
        }
        if !dimensions.is_empty() && !matches!(specifiers.storage, Storage::Memory(_)) {
            fail!(name.at, "`{}` cannot be an array, as it is not in memory", name.text);
        }
        Ok(Declarator { specifiers, name, range, dimensions })
    }

    pub fn register_declaration(&self, declarator: &Declarator) -> RegisterDeclaration {
        let Specifiers { ty, elements, .. } = declarator.specifiers;
        RegisterDeclaration { at: declarator.name.at as u32, ty, elements, is_at_module_scope: self.names.depth() == 0 }
    }

    fn declare_handle(&mut self, declarator: &Declarator<'a>) -> Result<()> {
        let sets_state = self.tokens.eat("=");
        if sets_state {
            self.tokens.skip_group("{", "}")?;
        }
        if sets_state || declarator.specifiers.storage == Storage::Opaque || declarator.range.is_some() {
            return self.names.declare(declarator.name, declarator.range, Binding::Opaque);
        }
        let id = TextureId(self.module.textures.len() as u32);
        self.module.textures.push(declarator.name.text.to_owned());
        self.names.declare(declarator.name, None, Binding::Texture(id))
    }

    /// A variable with no initial value, not yet in the module.
    pub fn variable(&self, declarator: &Declarator, space: Space) -> Result<Variable> {
        let Specifiers { ty, elements, align, is_pointer, pointee_space, .. } = declarator.specifiers;
        Ok(Variable {
            name: declarator.name.text.to_owned(),
            space,
            element: ty,
            bytes: declarator.bytes(&declarator.dimensions)?,
            align: align.unwrap_or(1).max(ty.bytes() * u32::from(elements)),
            is_extern: false,
            is_pointer,
            pointee_space,
            owner: self.function.id,
            initial: Vec::new(),
            relocations: Vec::new(),
            line: declarator.name.line,
        })
    }

    pub fn add_variable(&mut self, variable: Variable, at: usize) -> Result<VariableId> {
        if self.module.variables.len() == limits::VARIABLES {
            fail!(at, "the module has more variables than the limit of {}", limits::VARIABLES);
        }
        self.module.variables.push(variable);
        Ok(VariableId(self.module.variables.len() as u32 - 1))
    }

    fn declare_variable(&mut self, declarator: &Declarator<'a>, space: Space, visibility: Visibility) -> Result<()> {
        let (name, is_extern) = (declarator.name, visibility == Visibility::Extern);
        if space == Space::Param && self.function.id.is_none() {
            fail!(name.at, "parameter `{}` is declared outside any function", name.text);
        }
        let variable = Variable { is_extern, ..self.variable(declarator, space)? };
        if let Some(count) = declarator.range {
            return self.declare_variable_range(name, count, &variable, visibility);
        }
        let id = match self.names.in_this_scope(name.text) {
            Some(Binding::Variable(id)) if is_extern || self.module.variable(id).is_extern => {
                let earlier = &mut self.module.variables[id.index()];
                if earlier.space != space {
                    fail!(name.at, "`{}` was declared in .{} on line {}", name.text, earlier.space, earlier.line);
                }
                if !is_extern || (earlier.is_extern && earlier.bytes == 0) {
                    *earlier = variable;
                }
                id
            }
            _ => {
                let id = self.add_variable(variable, name.at)?;
                self.names.declare(name, None, Binding::Variable(id))?;
                id
            }
        };
        self.export(Symbol::Variable(id), visibility);
        if self.tokens.is("=") {
            if is_extern || !matches!(space, Space::Global | Space::Const) {
                fail!(self.tokens.next.at, "only a variable defined in .global or .const can have an initialiser");
            }
            self.tokens.take();
            self.initialiser(declarator, id)?;
        } else if !is_extern && declarator.dimensions.first() == Some(&0) {
            fail!(name.at, "`{}` needs a size, an initialiser or `.extern`", name.text);
        }
        Ok(())
    }

    /// Compilers repeat inline assembly, so all such declarations of one name are one variable.
    fn declare_common(&mut self, declarator: &Declarator<'a>) -> Result<()> {
        let (name, variable) = (declarator.name, self.variable(declarator, Space::Block)?);
        if declarator.range.is_some() || variable.bytes == 0 {
            fail!(name.at, "`{}` is .common, so it must be one variable with a size", name.text);
        }
        let id = match self.common_variables.get(name.text) {
            Some(&id) => id,
            None => self.add_variable(variable.clone(), name.at)?,
        };
        let earlier = self.module.variable(id);
        if (earlier.bytes, earlier.align) != (variable.bytes, variable.align) {
            fail!(name.at, "`{}` was declared with another size or alignment on line {}", name.text, earlier.line);
        }
        self.common_variables.insert(name.text, id);
        self.names.declare(name, None, Binding::Variable(id))
    }

    fn declare_variable_range(
        &mut self,
        name: Token<'a>,
        count: u32,
        variable: &Variable,
        visibility: Visibility,
    ) -> Result<()> {
        self.expand(u64::from(count) * (size_of::<Variable>() + name.text.len()) as u64, name.at)?;
        let first = VariableId(self.module.variables.len() as u32);
        for index in 0..count {
            let id =
                self.add_variable(Variable { name: format!("{}{index}", name.text), ..variable.clone() }, name.at)?;
            self.export(Symbol::Variable(id), visibility);
        }
        self.names.declare(name, Some(count), Binding::Variable(first))
    }
}
