//! The parser's state, and directives at module scope.

use gpusim_ir::{Export, FunctionId, Linkage, Module, Symbol, VariableId};
use rustc_hash::FxHashMap;

use crate::body::OpenFunction;
use crate::declaration::Visibility;
use crate::dialect::Dialect;
use crate::error::{Result, fail};
use crate::lexer::{Kind, unquote};
use crate::limits;
use crate::names::Names;
use crate::signature::{SignatureId, Signatures};
use crate::tokens::Tokens;

pub struct Parser<'a> {
    pub tokens: Tokens<'a>,
    pub module: Module,
    pub dialect: Dialect,
    pub names: Names<'a>,
    /// Empty at module scope.
    pub function: OpenFunction<'a>,
    /// Of functions and of prototypes.
    pub signatures: Signatures,
    /// By `FunctionId`.
    pub function_signatures: Vec<SignatureId>,
    pub aliases: FxHashMap<FunctionId, FunctionId>,
    /// The `.common .block` ones.
    pub common_variables: FxHashMap<&'a str, VariableId>,
    /// `.pragma "nounroll"` stands at module scope.
    pub forbids_unrolling: bool,
    /// A 64-bit register has served as a global or generic address.
    pub has_wide_addresses: bool,
    expanded_bytes: u64,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Parser {
            tokens: Tokens::new(text),
            module: Module::default(),
            dialect: Dialect::default(),
            names: Names::default(),
            function: OpenFunction::default(),
            signatures: Signatures::default(),
            function_signatures: Vec::new(),
            aliases: FxHashMap::default(),
            common_variables: FxHashMap::default(),
            forbids_unrolling: false,
            has_wide_addresses: false,
            expanded_bytes: 0,
        }
    }

    pub fn read_module(mut self) -> Result<Module> {
        let mut line_count = 0;
        while self.tokens.next.kind != Kind::End {
            if matches!(self.tokens.next.text, "Fatbin" | "member") {
                self.skip_banner();
            } else {
                self.module_statement()?;
                line_count = self.tokens.line_taken;
            }
        }
        if self.module == Module::default() {
            fail!(0, "the file holds no PTX");
        }
        Ok(Module { line_count, ..self.link() })
    }

    /// Accounts for memory that the text asks for without spelling it out.
    pub fn expand(&mut self, bytes: u64, at: usize) -> Result<()> {
        self.expanded_bytes = self.expanded_bytes.saturating_add(bytes);
        if self.expanded_bytes > limits::EXPANSION_BYTES {
            let limit = limits::EXPANSION_BYTES;
            fail!(at, "initialiser gaps, name ranges and branch tables expand past the limit of {limit} bytes");
        }
        Ok(())
    }

    fn module_statement(&mut self) -> Result<()> {
        if self.debug_directive()? {
            return Ok(());
        }
        match self.tokens.next.text {
            ".version" => self.version()?,
            ".target" => self.target()?,
            ".address_size" => self.address_size()?,
            ".alias" => self.alias()?,
            ".pragma" => self.forbids_unrolling |= self.pragma()?,
            ";" => self.tokens.expect(";")?,
            _ => {
                let visibility = self.visibility();
                if self.tokens.is(".entry") || self.tokens.is(".func") {
                    self.read_function(visibility)?;
                } else if self.is_at_declaration() {
                    self.declaration(visibility)?;
                } else {
                    return Err(self.tokens.unexpected("a directive such as `.entry`"));
                }
            }
        }
        Ok(())
    }

    pub fn visibility(&mut self) -> Visibility {
        let mut visibility = Visibility::Local;
        while matches!(self.tokens.next.text, ".extern" | ".visible" | ".weak" | ".common") {
            visibility = match (self.tokens.take().text, visibility) {
                (".extern", _) | (_, Visibility::Extern) => Visibility::Extern,
                (".common", _) => Visibility::Exported(Linkage::Common),
                (".weak", Visibility::Local | Visibility::Exported(Linkage::Visible)) => {
                    Visibility::Exported(Linkage::Weak)
                }
                (_, Visibility::Local) => Visibility::Exported(Linkage::Visible),
                _ => visibility,
            };
        }
        visibility
    }

    /// Only what stands at module scope can be exported.
    pub fn export(&mut self, symbol: Symbol, visibility: Visibility) {
        if let (Visibility::Exported(linkage), 0) = (visibility, self.names.depth()) {
            self.module.exports.insert(self.module.name_of(symbol).into(), Export { symbol, linkage });
        }
    }

    /// `cuobjdump` heads each part of a fatbin with a title and `key = value` lines, of which none has a leading dot.
    fn skip_banner(&mut self) {
        while self.tokens.next.kind == Kind::Name || self.tokens.is("==") {
            self.tokens.skip_line();
        }
    }

    fn version(&mut self) -> Result<()> {
        let directive = self.tokens.take();
        if self.module.version.is_some() {
            fail!(directive.at, "a second module starts here; `cuobjdump -xptx all FILE` writes one file for each");
        }
        let parts = self.tokens.next.text.split_once('.');
        let Some(version) = parts.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok())) else {
            return Err(self.tokens.unexpected("a version such as 8.0"));
        };
        self.tokens.take();
        self.module.version = Some(version);
        self.dialect.version = Some(version);
        Ok(())
    }

    fn target(&mut self) -> Result<()> {
        self.tokens.take();
        loop {
            let name = self.tokens.expect_kind(Kind::Name, "a target such as sm_90")?;
            match (name.text, name.text.split_once('_')) {
                ("map_f64_to_f32", _) => self.module.maps_f64_to_f32 = true,
                ("debug", _) => self.module.is_debug_build = true,
                ("texmode_unified" | "texmode_independent", _) => {}
                (_, Some(("sm" | "compute", number))) if number.starts_with(|c: char| c.is_ascii_digit()) => {
                    self.dialect.is_first_generation = matches!(number, "10" | "11" | "12" | "13");
                    self.module.target = Some(format!("sm_{number}"));
                }
                (text, _) => fail!(name.at, "`{text}` is not a target or a target option"),
            }
            if !self.tokens.eat(",") {
                return Ok(());
            }
        }
    }

    fn address_size(&mut self) -> Result<()> {
        self.tokens.take();
        if !self.tokens.is("32") && !self.tokens.is("64") {
            return Err(self.tokens.unexpected("32 or 64"));
        }
        self.module.address_bits = self.tokens.integer_u32("an address size")?;
        Ok(())
    }

    /// Whether it says `nounroll`.
    pub fn pragma(&mut self) -> Result<bool> {
        self.tokens.take();
        let mut forbids_unrolling = false;
        loop {
            let string = self.tokens.expect_kind(Kind::String, "a string")?;
            forbids_unrolling |= string.text == "\"nounroll\"";
            self.marker(string)?;
            if !self.tokens.eat(",") {
                return self.tokens.expect(";").map(|()| forbids_unrolling);
            }
        }
    }

    /// Reads a debugging directive if one is next. They may stand in any scope.
    pub fn debug_directive(&mut self) -> Result<bool> {
        match self.tokens.next.text {
            ".file" => self.source_file()?,
            ".loc" => self.source_line()?,
            ".section" => {
                self.tokens.take();
                self.tokens.expect_kind(Kind::Dotted, "a section name")?;
                self.tokens.skip_group("{", "}")?;
            }
            "@@" if self.tokens.second().text == "DWARF" => self.tokens.skip_line(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn source_file(&mut self) -> Result<()> {
        self.tokens.take();
        let number = self.tokens.integer_u32("a file number")?;
        let mut path = unquote(self.tokens.expect_kind(Kind::String, "a path in quotes")?.text);
        // LLVM may give the directory and the name apart.
        if let Some(name) = self.tokens.eat_kind(Kind::String).map(|name| unquote(name.text)) {
            path = if name.starts_with('/') { name } else { format!("{path}/{name}") };
        }
        while self.tokens.eat(",") {
            self.tokens.integer("a timestamp or size", u64::MAX)?;
        }
        self.module.source_files.insert(number, path);
        Ok(())
    }
}
