//! Function headers: signatures, launch bounds, prototypes and aliases.

use gpusim_ir::{Function, FunctionId, LaunchBounds, Parameter, Space, Symbol};

use crate::body::OpenFunction;
use crate::declaration::{Declarator, Storage, Visibility};
use crate::error::{Result, fail};
use crate::lexer::{Kind, Token};
use crate::module::Parser;
use crate::names::Binding;
use crate::signature::SignatureId;

impl<'a> Parser<'a> {
    pub fn read_function(&mut self, visibility: Visibility) -> Result<()> {
        let is_kernel = self.tokens.take().text == ".entry";
        if self.tokens.eat(".attribute") {
            self.tokens.skip_group("(", ")")?;
        }
        let results = if is_kernel { Vec::new() } else { self.parameter_list(false)? };
        let name = self.tokens.expect_kind(Kind::Name, "the function's name")?;
        let has_list = self.tokens.is("(");
        let parameters = self.parameter_list(is_kernel)?;
        let (bounds, forbids_unrolling) = self.function_directives()?;
        let signature = self.signatures.intern(&parameters, &results)?;
        let (id, is_new) = self.declare_function(name, is_kernel, signature)?;
        self.export(Symbol::Function(id), visibility);
        let has_body = self.tokens.is("{");
        if has_body && (self.module.function(id).body.is_some() || self.aliases.contains_key(&id)) {
            fail!(name.at, "`{}` is already defined", name.text);
        }
        if !has_body && !is_new {
            return Ok(());
        }

        self.function = OpenFunction::new(id);
        self.names.open();
        let earlier = self.module.function(id);
        let (earlier_parameters, earlier_results) = (earlier.parameters.clone(), earlier.results.clone());
        let mut parameters = self.bind_parameters(&parameters, &earlier_parameters, has_body)?;
        let results = self.bind_parameters(&results, &earlier_results, has_body)?;
        let mut body = None;
        if has_body {
            let declares_parameters = is_kernel && !has_list && self.dialect.has_parameters_in_body();
            let body = body.insert(self.body(declares_parameters.then_some(&mut parameters))?);
            body.labels.iter_mut().for_each(|label| label.forbids_unrolling |= forbids_unrolling);
        }
        self.names.close();
        let registers = std::mem::take(&mut self.function).registers.finish();
        let Token { text, line, .. } = name;
        self.module.functions[id.index()] =
            Function { name: text.to_owned(), is_kernel, parameters, results, registers, body, bounds, line };
        Ok(())
    }

    pub fn signature(&self, id: FunctionId) -> SignatureId {
        self.function_signatures[id.index()]
    }

    /// Also tells whether this is the first declaration.
    fn declare_function(
        &mut self,
        name: Token<'a>,
        is_kernel: bool,
        signature: SignatureId,
    ) -> Result<(FunctionId, bool)> {
        if let Some(Binding::Function(id)) = self.names.in_this_scope(name.text) {
            let earlier = self.module.function(id);
            if earlier.is_kernel != is_kernel || self.signature(id) != signature {
                fail!(name.at, "`{}` does not match its declaration on line {}", name.text, earlier.line);
            }
            return Ok((id, false));
        }
        let id = FunctionId(self.module.functions.len() as u32);
        self.names.declare(name, None, Binding::Function(id))?;
        self.function_signatures.push(signature);
        self.module.functions.push(Function {
            name: name.text.to_owned(),
            is_kernel,
            parameters: Vec::new(),
            results: Vec::new(),
            registers: Vec::new(),
            body: None,
            bounds: LaunchBounds::default(),
            line: name.line,
        });
        Ok((id, true))
    }

    fn parameter_list(&mut self, is_kernel: bool) -> Result<Vec<Declarator<'a>>> {
        let mut list = Vec::new();
        if !self.tokens.eat("(") || self.tokens.eat(")") {
            return Ok(list);
        }
        loop {
            if !self.tokens.is(".param") && (is_kernel || !self.tokens.is(".reg")) {
                return Err(self.tokens.unexpected(if is_kernel { "`.param`" } else { "`.param` or `.reg`" }));
            }
            let specifiers = self.specifiers()?;
            let declarator = self.declarator(specifiers)?;
            if declarator.range.is_some() {
                fail!(declarator.name.at, "a parameter cannot be a range of names");
            }
            list.push(declarator);
            if !self.tokens.eat(",") {
                return self.tokens.expect(")").map(|()| list);
            }
        }
    }

    /// A definition takes over the variables of its forward declaration, so that each parameter has only one.
    fn bind_parameters(
        &mut self,
        declarators: &[Declarator<'a>],
        earlier: &[Parameter],
        has_body: bool,
    ) -> Result<Vec<Parameter>> {
        let mut parameters = Vec::new();
        for declarator in declarators {
            let name = declarator.name;
            let binding = if declarator.specifiers.storage == Storage::Register {
                let declaration = self.register_declaration(declarator);
                for element in 0..declaration.elements {
                    let register = self.function.registers.element(name.text, declaration, 0, element);
                    parameters.push(Parameter::Register(register));
                }
                Binding::Register(declaration)
            } else {
                let variable = self.variable(declarator, Space::Param)?;
                let id = if let Some(&Parameter::Variable(id)) = earlier.get(parameters.len()) {
                    self.module.variables[id.index()] = variable;
                    id
                } else {
                    self.add_variable(variable, name.at)?
                };
                parameters.push(Parameter::Variable(id));
                Binding::Variable(id)
            };
            if has_body && name.text != "_" {
                self.names.declare(name, None, binding)?;
            }
        }
        Ok(parameters)
    }

    /// Also tells whether they forbid unrolling.
    fn function_directives(&mut self) -> Result<(LaunchBounds, bool)> {
        let mut bounds = LaunchBounds::default();
        let mut forbids_unrolling = false;
        loop {
            if self.tokens.is(".pragma") {
                forbids_unrolling |= self.pragma()?;
            } else if self.tokens.eat(".maxntid") {
                bounds.max_block = Some(self.extents()?);
            } else if self.tokens.eat(".reqntid") {
                bounds.required_block = Some(self.extents()?);
            } else if self.tokens.eat(".minnctapersm") || self.tokens.eat(".maxnctapersm") {
                bounds.min_blocks_per_sm = Some(self.positive("a block count")?);
            } else if self.tokens.eat(".maxnreg") {
                bounds.max_registers = Some(self.positive("a register count")?);
            } else if self.tokens.eat(".reqnctapercluster") {
                bounds.required_cluster = Some(self.extents()?);
            } else if self.tokens.eat(".maxclusterrank") {
                bounds.max_cluster_blocks = Some(self.positive("a block count")?);
            } else if self.tokens.eat(".explicitcluster") {
                bounds.needs_clusters = true;
            } else if self.tokens.eat(".blocksareclusters") {
                bounds.grid_counts_clusters = true;
            } else if self.eat_any(&[".abi_preserve", ".abi_preserve_control"]) {
                self.tokens.integer_u32("a register count")?;
            } else if !self.tokens.eat(".noreturn") {
                break;
            }
        }
        // A declaration needs no semicolon before the next directive.
        if !self.tokens.is("{") && !self.tokens.is(";") && self.tokens.next.kind != Kind::Dotted {
            return Err(self.tokens.unexpected("`{` or `;`"));
        }
        Ok((bounds, forbids_unrolling))
    }

    fn eat_any(&mut self, directives: &[&str]) -> bool {
        directives.iter().any(|directive| self.tokens.eat(directive))
    }

    fn positive(&mut self, what: &str) -> Result<u32> {
        let at = self.tokens.next.at;
        match self.tokens.integer_u32(what)? {
            0 => fail!(at, "{what} cannot be zero"),
            value => Ok(value),
        }
    }

    fn extents(&mut self) -> Result<[u32; 3]> {
        let mut extents = [self.positive("a size")?, 1, 1];
        for extent in &mut extents[1..] {
            if self.tokens.eat(",") {
                *extent = self.positive("a size")?;
            }
        }
        Ok(extents)
    }

    /// What follows `.callprototype`.
    pub fn call_prototype(&mut self) -> Result<SignatureId> {
        let results = self.parameter_list(false)?;
        self.tokens.expect("_")?;
        let parameters = self.parameter_list(false)?;
        self.function_directives()?;
        self.signatures.intern(&parameters, &results)
    }

    /// What follows `.calltargets`.
    pub fn call_targets(&mut self) -> Result<SignatureId> {
        let first = self.function_name()?;
        while self.tokens.eat(",") {
            self.function_like(first)?;
        }
        Ok(self.signature(first))
    }

    pub fn alias(&mut self) -> Result<()> {
        self.tokens.take();
        let name = self.tokens.next;
        let alias = self.function_name()?;
        self.tokens.expect(",")?;
        let target = self.function_like(alias)?;
        let target = *self.aliases.get(&target).unwrap_or(&target);
        if self.module.function(alias).body.is_some() || self.aliases.insert(alias, target).is_some() {
            fail!(name.at, "`{}` is already defined", name.text);
        }
        self.tokens.expect(";")
    }

    fn function_name(&mut self) -> Result<FunctionId> {
        let name = self.tokens.expect_kind(Kind::Name, "a function")?;
        match self.names.find(name.text) {
            Some((Binding::Function(id), _)) if !self.module.function(id).is_kernel => Ok(id),
            _ => fail!(name.at, "`{}` is not declared as a .func", name.text),
        }
    }

    /// Reads the name of a function that must have the same signature as `other`.
    fn function_like(&mut self, other: FunctionId) -> Result<FunctionId> {
        let name = self.tokens.next;
        let id = self.function_name()?;
        if self.signature(id) != self.signature(other) {
            fail!(name.at, "`{}` and `{}` have different parameters", name.text, self.module.function(other).name);
        }
        Ok(id)
    }
}
