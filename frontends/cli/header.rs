//! `gpusim header`

use crate::failure::Failure;
use crate::output;

pub const TEXT: &str = include_str!("../../include/gpusim.cuh");

pub fn print() -> Result<(), Failure> {
    output::result(TEXT)
}
