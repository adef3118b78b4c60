//! cuBLAS and cuBLASLt.

mod table;

pub use self::table::ROWS;

#[derive(Default)]
pub struct Blas;
