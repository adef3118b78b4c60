//! Turns PTX text into the IR of `gpusim-ir`, in one pass and with no syntax tree.
//!
//! `lexer` feeds `module`, `function` and `body`, which read directives and declarations. `decode` reads instructions.

mod body;
mod constant;
mod declaration;
mod decode;
mod dialect;
mod directives;
mod error;
mod expression;
mod foreign;
mod function;
mod initialiser;
mod labels;
mod lexer;
pub mod limits;
mod link;
pub mod lower;
mod marker;
mod module;
mod names;
mod registers;
mod signature;
mod tokens;

pub use directives::{with_heading, with_register_cap};
pub use error::ParseError;
use gpusim_ir::Module;

/// Parses one PTX module.
///
/// An instruction that gpusim cannot run is no error here: it becomes `Op::Unsupported`.
pub fn parse(bytes: &[u8]) -> Result<Module, ParseError> {
    if bytes.len() > limits::FILE_BYTES {
        return Err(ParseError::of_file(format!("the file is larger than the limit of {} bytes", limits::FILE_BYTES)));
    }
    if let Some(message) = foreign::binary(bytes) {
        return Err(ParseError::of_file(message));
    }
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\r', '\n']);
    module::Parser::new(text).read_module().map_err(|error| match foreign::source_code(text) {
        Some(message) => ParseError::of_file(message),
        None => error.locate(text),
    })
}
