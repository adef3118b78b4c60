//! Errors and their places.

use gpusim_ir::diagnostic::{Code, Diagnostic, Origin, Place};

/// Why a file is not valid PTX, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
pub struct ParseError {
    cause: Box<Diagnostic>,
    line: u32,
    column: u32,
    line_text: String,
}

impl ParseError {
    pub(crate) fn of_file(message: impl Into<String>) -> Self {
        ParseError {
            cause: Box::new(Code::InvalidPtx.error(message.into())),
            line: 1,
            column: 1,
            line_text: String::new(),
        }
    }

    /// The whole error, for a text that goes by this name.
    pub fn diagnostic(&self, name: &str) -> Diagnostic {
        self.cause.clone().at(match (self.line, &self.line_text[..]) {
            (1, "") => Place::file(name),
            (line, text) => Place::in_line(Origin::file(name), line as usize, self.column as usize, text),
        })
    }

    /// The cause, without the place or the setting that would help.
    pub fn message(&self) -> &str {
        &self.cause.message
    }

    /// From 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// In characters, from 1.
    pub fn column(&self) -> u32 {
        self.column
    }

    /// The line without its ending. It is empty when the error concerns the whole file, which is placed at 1:1.
    pub fn line_text(&self) -> &str {
        &self.line_text
    }
}

/// An error at a byte offset. It is boxed to keep results small.
#[derive(Debug)]
pub(crate) struct Error(Box<(usize, Diagnostic)>);

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    pub fn new(at: usize, message: impl Into<String>) -> Self {
        Error::of(at, Code::InvalidPtx.error(message.into()))
    }

    /// An error of another kind than malformed PTX.
    pub fn of(at: usize, cause: Diagnostic) -> Self {
        Error(Box::new((at, cause)))
    }

    pub fn locate(self, text: &str) -> ParseError {
        let (at, cause) = *self.0;
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        ParseError {
            cause: Box::new(cause),
            line: text[..start].matches('\n').count() as u32 + 1,
            column: text[start..at].chars().count() as u32 + 1,
            // The line is for printing, and must not drive the terminal.
            line_text: line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}"),
        }
    }
}

/// Returns an error at an offset, with a formatted message.
macro_rules! fail {
    ($at:expr, $($message:tt)*) => {
        return Err($crate::error::Error::new($at, format!($($message)*)).into())
    };
}
pub(crate) use fail;
