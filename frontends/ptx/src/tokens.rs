//! A cursor over tokens.

use crate::constant::Constant;
use crate::error::{Error, Result, fail};
use crate::lexer::{Flaw, Kind, Lexer, Token};
use crate::limits;

/// Cloning it is the way to look further ahead.
#[derive(Clone)]
pub struct Tokens<'a> {
    lexer: Lexer<'a>,
    /// The first token not yet taken.
    pub next: Token<'a>,
    /// The line of the last token that was taken.
    pub line_taken: u32,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Lexer::new(text);
        Tokens { next: lexer.token(), lexer, line_taken: 0 }
    }

    pub fn take(&mut self) -> Token<'a> {
        self.line_taken = self.next.line;
        std::mem::replace(&mut self.next, self.lexer.token())
    }

    /// The token after `next`.
    pub fn second(&self) -> Token<'a> {
        self.lexer.clone().token()
    }

    #[inline]
    pub fn is(&self, text: &str) -> bool {
        self.next.text == text
    }

    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.is(text);
        if found {
            self.take();
        }
        found
    }

    pub fn eat_kind(&mut self, kind: Kind) -> Option<Token<'a>> {
        (self.next.kind == kind).then(|| self.take())
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<Token<'a>> {
        self.eat_kind(kind).ok_or_else(|| self.unexpected(what))
    }

    /// An integer literal no greater than `limit`.
    pub fn integer(&mut self, what: &str, limit: u64) -> Result<u64> {
        let Some(value) = Constant::of_literal(self.next.text).and_then(Constant::integer) else {
            return Err(self.unexpected(what));
        };
        if value > limit {
            fail!(self.next.at, "{what} of {value} is over the limit of {limit}");
        }
        self.take();
        Ok(value)
    }

    pub fn integer_u32(&mut self, what: &str) -> Result<u32> {
        Ok(self.integer(what, u32::MAX.into())? as u32)
    }

    /// The `<N>` that makes a name stand for `name0` to `nameN-1`.
    pub fn name_range(&mut self) -> Result<Option<u32>> {
        if !self.eat("<") {
            return Ok(None);
        }
        let count = self.integer("a count", limits::NAMES_IN_RANGE)?;
        self.expect(">")?;
        Ok(Some(count as u32))
    }

    /// Drops the line that `next` is on, whatever it holds.
    pub fn skip_line(&mut self) {
        self.lexer.skip_line();
        self.take();
    }

    /// Drops everything up to and including the `close` that matches the next token, `open`.
    pub fn skip_group(&mut self, open: &str, close: &str) -> Result<()> {
        self.expect(open)?;
        let mut depth = 1;
        while depth > 0 {
            if matches!(self.next.kind, Kind::End | Kind::Invalid(_)) {
                return self.expect(close);
            }
            let token = self.take();
            depth += i32::from(token.text == open) - i32::from(token.text == close);
        }
        Ok(())
    }

    /// Drops operands that are not needed, stopping at the semicolon or where one is plainly missing.
    pub fn skip_operands(&mut self) {
        let mut follows_name = false;
        while !self.is(";") && !self.is("@") && !matches!(self.next.kind, Kind::End | Kind::Invalid(_)) {
            if follows_name && self.next.kind == Kind::Name {
                return;
            }
            follows_name = self.take().kind != Kind::Punctuation;
        }
    }

    #[cold]
    pub fn unexpected(&self, expected: &str) -> Error {
        let text = self.next.text;
        let message = match self.next.kind {
            Kind::End => format!("expected {expected}, found the end of the file"),
            Kind::Invalid(Flaw::OpenComment) => "this comment is never closed".to_owned(),
            Kind::Invalid(Flaw::OpenString) => "this string is never closed".to_owned(),
            Kind::Invalid(Flaw::LongName) => format!("this name is over the limit of {} bytes", limits::NAME_BYTES),
            Kind::Invalid(Flaw::Character) => format!("expected {expected}, found `{}`", text.escape_default()),
            Kind::String => format!("expected {expected}, found a string"),
            _ if text == "#" => "preprocessor directives are not read; run the file through `cpp -P` first".to_owned(),
            _ => format!("expected {expected}, found `{text}`"),
        };
        Error::new(self.next.at, message)
    }
}
