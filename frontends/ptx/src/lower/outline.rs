//! Where the statements of a valid module stand in its text.

use std::ops::Range;

use crate::error::Result;
use crate::lexer::{Kind, Token};
use crate::module::Parser;

#[derive(Default)]
pub struct Outline<'a> {
    /// Just after `.address_size 64`.
    pub preamble_end: Option<usize>,
    /// Declarations and pragmas, of every scope.
    pub directives: Vec<Statement<'a>>,
    pub bodies: Vec<Body<'a>>,
    /// The first that looks like one of those that lowering adds.
    pub reserved_name: Option<Token<'a>>,
}

pub struct Body<'a> {
    pub name: &'a str,
    /// Just after the declarations that it starts with.
    pub start: usize,
    /// At its closing brace.
    pub end: usize,
    pub instructions: Vec<Statement<'a>>,
}

/// Its tokens, with the semicolon.
pub struct Statement<'a>(pub Vec<Token<'a>>);

pub fn span(tokens: &[Token]) -> Range<usize> {
    let last = tokens[tokens.len() - 1];
    tokens[0].at..last.at + last.text.len()
}

impl<'a> Statement<'a> {
    pub fn span(&self) -> Range<usize> {
        span(&self.0)
    }

    pub fn has(&self, text: &str) -> bool {
        self.0.iter().any(|token| token.text == text)
    }

    /// Empty, `@ p` or `@ ! p`.
    pub fn guard(&self) -> &[Token<'a>] {
        let length = if self.0[0].text == "@" { 2 + usize::from(self.0[1].text == "!") } else { 0 };
        &self.0[..length]
    }

    pub fn opcode(&self) -> Token<'a> {
        self.0[self.guard().len()]
    }

    pub fn operands(&self) -> Vec<&[Token<'a>]> {
        let rest = &self.0[self.guard().len() + 1..self.0.len() - 1];
        let suffixes = rest.iter().take_while(|token| token.kind == Kind::Dotted).count();
        let mut depth = 0;
        let separates = move |token: &Token| {
            depth +=
                i32::from(matches!(token.text, "{" | "(" | "[")) - i32::from(matches!(token.text, "}" | ")" | "]"));
            depth == 0 && token.text == ","
        };
        rest[suffixes..].split(separates).collect()
    }
}

impl<'a> Outline<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        let mut reader = Reader { parser: Parser::new(text), outline: Outline::default() };
        reader.module()?;
        Ok(reader.outline)
    }
}

struct Reader<'a> {
    parser: Parser<'a>,
    outline: Outline<'a>,
}

impl<'a> Reader<'a> {
    fn module(&mut self) -> Result<()> {
        let mut name = "";
        while self.parser.tokens.next.kind != Kind::End {
            if self.parser.debug_directive()? {
                continue;
            }
            let next = self.parser.tokens.next;
            match next.text {
                "(" => self.parser.tokens.skip_group("(", ")")?,
                "{" => self.body(name)?,
                ".address_size" => {
                    self.take();
                    let bits = self.take();
                    self.outline.preamble_end = (bits.text == "64").then(|| span(&[bits]).end);
                }
                text if text == ".pragma" || self.is_at_declaration() => _ = self.directive(),
                _ => {
                    if self.take().kind == Kind::Name {
                        name = next.text;
                    }
                }
            }
        }
        Ok(())
    }

    /// With any linkage before it.
    fn is_at_declaration(&mut self) -> bool {
        let start = self.parser.tokens.clone();
        self.parser.visibility();
        let found = self.parser.is_at_declaration();
        self.parser.tokens = start;
        found
    }

    fn body(&mut self, name: &'a str) -> Result<()> {
        let mut start = self.take().at + 1;
        let mut instructions = Vec::new();
        let (mut depth, mut is_at_top) = (1, true);
        loop {
            if self.parser.debug_directive()? {
                continue;
            }
            let next = self.parser.tokens.next;
            is_at_top &= next.kind == Kind::Dotted;
            match next.text {
                text if (text == "}" && depth == 1) || next.kind == Kind::End => {
                    let end = self.take().at;
                    self.outline.bodies.push(Body { name, start, end, instructions });
                    return Ok(());
                }
                "{" | "}" => depth += if self.take().text == "{" { 1 } else { -1 },
                ";" => _ = self.take(),
                ".target" => self.parser.tokens.skip_line(),
                _ if next.kind == Kind::Dotted => {
                    let end = self.directive();
                    if is_at_top {
                        start = end;
                    }
                }
                _ if self.parser.tokens.second().text == ":" => _ = (self.take(), self.take()),
                _ => instructions.push(self.statement()),
            }
        }
    }

    /// Returns its end.
    fn directive(&mut self) -> usize {
        let statement = self.statement();
        let end = statement.span().end;
        self.outline.directives.push(statement);
        end
    }

    fn statement(&mut self) -> Statement<'a> {
        let mut tokens = vec![self.take()];
        while tokens.last().is_some_and(|last| last.text != ";" && last.kind != Kind::End) {
            tokens.push(self.take());
        }
        Statement(tokens)
    }

    fn take(&mut self) -> Token<'a> {
        let token = self.parser.tokens.take();
        if token.kind == Kind::Name && token.text[1..].starts_with("gpusim_") {
            self.outline.reserved_name.get_or_insert(token);
        }
        token
    }
}
