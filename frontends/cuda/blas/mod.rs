//! cuBLAS and cuBLASLt. Their results are computed on the host, and take no simulated time.
//!
//! A call checks its arguments and describes its operands as strided matrices. The computation is then submitted to a
//! stream, and reads the device's memory only when it runs.

mod descriptors;
mod element;
mod epilogue;
mod handles;
mod level1;
mod level2;
mod level3;
mod matmul;
mod matrix;
mod number;
mod product;
mod routine;
mod status;
mod table;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use self::table::ROWS;

#[derive(Default)]
pub struct Blas {
    /// Those of both libraries, since cuBLASLt takes cuBLAS's too.
    handles: HashMap<u64, handles::Handle>,
    /// By handle, or by address for one that the program holds.
    descriptors: HashMap<u64, descriptors::Descriptor>,
    /// Where the process has the texts that it has asked for.
    texts: HashMap<&'static str, u64>,
}
