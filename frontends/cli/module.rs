//! Reading the module that a command's argument names.

use std::path::Path;

use gpusim::{Config, Ptx};

use crate::cuda::{self, CudaFlags};
use crate::failure::Failure;
use crate::trace;

/// The file that a PTX argument names; `None` for `-`, the standard input.
pub fn ptx_file(argument: &Path) -> Option<&Path> {
    Some(argument).filter(|path| path.as_os_str() != "-")
}

/// The module that an argument names. CUDA C++ is compiled for the config.
pub fn read_ptx(argument: &Path, flags: &CudaFlags, config: &Config) -> Result<Ptx, Failure> {
    let name = argument.display();
    if gpusim::plan::is_launch_file(argument) {
        Err(Failure::BadInput(format!("{name} is a launch file; give the PTX file that it is for")))
    } else if trace::is_named_as_one(argument) {
        Err(Failure::BadInput(format!("{name} is a trace; give it to `gpusim replay`")))
    } else if cuda::is_source(argument) {
        cuda::compile(argument, flags, config)
    } else if flags.are_given() {
        Err(Failure::BadInput(format!("a compiler's flags, -I and -D are for a .cu file, which {name} is not")))
    } else {
        Ok(ptx_file(argument).map_or_else(Ptx::read_standard_input, Ptx::read)?)
    }
}
