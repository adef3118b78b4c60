//! Compiling CUDA C++ to PTX with the user's nvcc or clang.

mod clang;
mod compiler;
mod nvcc;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use gpusim::{Config, Ptx};
use gpusim_ptx::limits::FILE_BYTES;

use crate::failure::Failure;
use crate::{header, output};
use compiler::{Compiler, Kind};

/// The newest instruction set that gpusim runs.
const NEWEST_ARCHITECTURE: u32 = 90;

#[derive(Clone, Default, PartialEq, Eq, Hash, clap::Args)]
#[command(next_help_heading = "Compiling a .cu file")]
pub struct CudaFlags {
    /// A folder to search for headers
    #[arg(long = "include-dir", short = 'I', value_name = "DIR")]
    include_folders: Vec<PathBuf>,
    /// Define a macro
    #[arg(long = "define", short = 'D', value_name = "NAME[=VALUE]", value_parser = parse_definition)]
    definitions: Vec<String>,
}

fn parse_definition(text: &str) -> Result<String, &'static str> {
    let is_name = text.starts_with(|first: char| first.is_alphabetic() || first == '_');
    is_name.then(|| text.into()).ok_or("start with the macro's name, as in TILE=16")
}

/// One compilation. Its paths are absolute, so that none reads as a flag, and `.file` holds from any folder.
struct Job<'a> {
    source: PathBuf,
    /// `-I` and `-D`, each joined to its value.
    preprocessor_flags: Vec<OsString>,
    architecture: u32,
    /// A temporary folder, which is searched for headers after the user's.
    folder: &'a Path,
    output: PathBuf,
}

pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cu"))
}

/// The 86 of a config called `sm_86+block_memory`.
pub fn architecture(config: &Config) -> u32 {
    let number = config.name().strip_prefix("sm_").and_then(compiler::leading_number);
    number.map_or(NEWEST_ARCHITECTURE, |number| number.min(NEWEST_ARCHITECTURE))
}

pub fn compile(source: &Path, flags: &CudaFlags, config: &Config) -> Result<Ptx, Failure> {
    // A file that cannot be read is reported as such, whether or not there is a compiler.
    gpusim::read_file(source, FILE_BYTES)?;
    let name = source.display();
    let cannot = |error: io::Error| Failure::BadInput(format!("cannot compile {name}: {error}"));
    let compiler = Compiler::find().map_err(cannot)?;
    let folder = tempfile::tempdir().map_err(cannot)?;
    let job =
        Job::new(source, flags, compiler.nearest_architecture(architecture(config)).map_err(cannot)?, folder.path());
    let job = job.map_err(cannot)?;
    let (arguments, advice) = match compiler.kind {
        Kind::Nvcc => (nvcc::arguments(&job), ""),
        Kind::Clang => (clang::arguments(&job), clang::ADVICE),
    };
    let outcome = arguments.and_then(|arguments| compiler.run(&arguments)).map_err(cannot)?;
    if !outcome.status.success() {
        output::message(&compiler::both_streams(&outcome));
        return Err(Failure::BadInput(format!("{compiler} could not compile {name} ({}){advice}", outcome.status)));
    }
    // Its warnings. Standard output holds only the banner of ptxas.
    output::message(&String::from_utf8_lossy(&outcome.stderr));
    let ptx = Ptx::parse(&format!("the PTX of {name}"), gpusim::read_file(&job.output, FILE_BYTES)?)?;
    output::message(&format!("Compiled {name} with {compiler} for sm_{}\n", job.architecture));
    Ok(ptx)
}

impl<'a> Job<'a> {
    fn new(source: &Path, flags: &CudaFlags, architecture: u32, folder: &'a Path) -> io::Result<Self> {
        // `#line` keeps the temporary folder's name out of the PTX.
        fs::write(folder.join("gpusim.cuh"), format!("#line 1 \"gpusim.cuh\"\n{}", header::TEXT))?;
        let mut preprocessor_flags = Vec::new();
        for searched in flags.include_folders.iter().map(PathBuf::as_path).chain([folder]) {
            preprocessor_flags
                .push(OsString::from_iter(["-I".into(), std::path::absolute(searched)?.into_os_string()]));
        }
        preprocessor_flags.extend(flags.definitions.iter().map(|definition| format!("-D{definition}").into()));
        let (source, output) = (std::path::absolute(source)?, folder.join("module.ptx"));
        Ok(Job { source, preprocessor_flags, architecture, folder, output })
    }
}
