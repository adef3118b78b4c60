//! `gpusim header`

use crate::failure::Failure;
use crate::output;

pub fn print() -> Result<(), Failure> {
    output::result(gpusim::cuda::HEADER)
}
