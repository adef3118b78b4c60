//! The flags that say how to compile a .cu file.

use std::path::PathBuf;

use gpusim::cuda::CudaOptions;

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Compiling a .cu file")]
pub struct CudaFlags {
    /// A folder to search for headers
    #[arg(long = "include-dir", short = 'I', value_name = "DIR")]
    include_folders: Vec<PathBuf>,
    /// Define a macro
    #[arg(long = "define", short = 'D', value_name = "NAME[=VALUE]", value_parser = parse_definition)]
    definitions: Vec<String>,
    /// Pass a flag to the compiler, or several with --compiler-flags 'A B' or after --. nvcc's own, such as
    /// --use_fast_math, can be given as they are
    #[arg(long = "compiler-flag", value_name = "FLAG", allow_hyphen_values = true)]
    compiler_flags: Vec<String>,
    /// The compile_commands.json to take flags from, its folder, or `none` [default: the nearest one above the
    /// source, or in a `build` folder there]
    #[arg(long, value_name = "PATH")]
    compile_commands: Option<PathBuf>,
}

impl CudaFlags {
    pub fn options(&self) -> CudaOptions {
        let mut options = CudaOptions::default();
        options.include_folders = self.include_folders.clone();
        options.definitions = self.definitions.clone();
        options.compiler_flags = self.compiler_flags.clone();
        options.compile_commands = self.compile_commands.clone();
        options
    }
}

fn parse_definition(text: &str) -> Result<String, &'static str> {
    let is_name = text.starts_with(|first: char| first.is_alphabetic() || first == '_');
    is_name.then(|| text.into()).ok_or("start with the macro's name, as in TILE=16")
}
