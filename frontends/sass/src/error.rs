//! Why a listing cannot be run.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("nvdisasm's text is not as expected: {0}")]
    Malformed(String),
    #[error("the code is for sm_{0}, and gpusim reads that of sm_75 to sm_90")]
    Capability(u32),
    #[error("the code has no kernel `{0}`")]
    NoKernel(String),
    /// `ptx_line` is 0 where the listing gives none.
    #[error("gpusim does not know {what} of `{instruction}`")]
    Unknown { what: Unknown, instruction: String, ptx_line: u32 },
    #[error("{0}")]
    Unsupported(&'static str),
}

/// The part of an instruction that could not be decoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unknown {
    #[error("the opcode")]
    Opcode,
    #[error("the modifier .{0}")]
    Modifier(String),
    #[error("this combination of the modifiers")]
    Form,
    #[error("the operands")]
    Operands,
    #[error("the address that `{0}` stands for in the operands")]
    Symbol(String),
    #[error("the constant")]
    Constant,
    #[error("the callee")]
    Callee,
}

pub fn malformed(what: &str, line: &str) -> Error {
    Error::Malformed(format!("{what} in `{:.80}`", line.trim()))
}
