//! Short ways to parse a few lines.

use gpusim_ir::{Function, Module};

pub const MODERN: &str = ".version 8.4\n.target sm_90\n.address_size 64\n";

pub fn module(text: &str) -> Module {
    gpusim_ptx::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{error}: {}", error.line_text()))
}

/// A kernel with predicates `p<4>`, and registers `h<4>`, `r<8>` and `d<4>` of 16, 32 and 64 bits.
pub fn kernel(header: &str, body: &str) -> Function {
    let registers = ".reg .pred p<4>; .reg .b16 h<4>; .reg .b32 r<8>; .reg .b64 d<4>;";
    module(&format!("{header} .entry k() {{ {registers} {body} }}")).functions.pop().unwrap()
}
