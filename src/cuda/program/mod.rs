//! Building a whole program, whose device code is PTX and whose CUDA libraries are gpusim's stand-ins.

mod clang_ptx;
mod device_link;
mod link;
mod object;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use self::object::{Language, Object, Source};
use super::build::Build;
use super::compiler::{Kind, both_streams, leading_number};
use super::ptxas::Effects;
use super::{CudaOptions, toolchain_problem};
use crate::diagnostic::Code;
use crate::{Config, Error, Progress, Ptx, report};

/// The release of CUDA whose ABI the headers for clang have.
const CUDA_OF_CLANGS_HEADERS: u32 = 13;

/// A program that [`build_program`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Executable {
    /// The file to run.
    pub path: PathBuf,
    /// Every file that was read to make it.
    pub files: Vec<PathBuf>,
    /// What compiled it, with the flags of its first CUDA source.
    pub compiler: report::Compiler,
    /// For each CUDA source, by its absolute path.
    effects: Vec<(PathBuf, Effects)>,
}

impl Executable {
    /// Gives one of the program's modules the flags that only ptxas would have applied, such as `-maxrregcount`.
    ///
    /// A project may give each source its own. A module takes those of the source that its line info names, or else
    /// those of the first.
    pub fn apply_flags(&self, ptx: &mut Ptx) {
        let is_named = |source: &Path| ptx.ir().source_files.values().any(|name| Path::new(name) == source);
        if let Some((_, effects)) = self.effects.iter().find(|(source, _)| is_named(source)).or(self.effects.first()) {
            effects.apply_to(ptx);
        }
    }
}

/// Compiles and links `.cu`, `.c`, `.cc`, `.cpp`, `.cxx`, `.o` and `.a` files, with nvcc, or with clang and no toolkit.
/// Device code is relocatable if the options say so, or if a source uses a device function or variable of another's.
///
/// The executable and the files between go in `folder`. It must hold the libraries to link against: `libcuda.so.1`,
/// and `libcudart.so.N`, `libcublas.so.N` and `libcublasLt.so.N`, where N is nvcc's major version, or 13 for clang.
/// The compiler's warnings, and which compiler it was, go to the progress handle's listener.
pub fn build_program(
    sources: &[PathBuf],
    options: &CudaOptions,
    config: &Config,
    folder: &Path,
    progress: &Progress,
) -> Result<Executable, Error> {
    let Some(first) = sources.first() else {
        return Err(Code::MissingSetting.error("a program needs at least one source file").into());
    };
    let names = Vec::from_iter(sources.iter().map(|path| path.display().to_string())).join(", ");
    let cannot = |error| toolchain_problem(error, &format!("build {names}"));
    let folder = std::path::absolute(folder).map_err(cannot)?;
    let (mut compiled, mut prebuilt) = (Vec::new(), Vec::new());
    for (index, path) in sources.iter().enumerate() {
        match Language::of(path)? {
            Some(language) => {
                let folder = folder.join(format!("source{index}"));
                compiled.push(Source::new(path, language, folder, options, config, progress)?);
            }
            None => prebuilt.push(std::path::absolute(path).map_err(cannot)?),
        }
    }
    let of_prebuilt;
    let leader = match compiled.iter().find(|source| source.is_cuda()).or(compiled.first()) {
        Some(source) => &source.build,
        None => {
            of_prebuilt = Build::new(first, options, config, progress).map_err(cannot)?;
            &of_prebuilt
        }
    };
    let compiler = &leader.compiler;
    let banner = both_streams(&compiler.run(&["--version"]).map_err(cannot)?);
    let version = compiler.version(&banner);
    let cuda = if compiler.kind == Kind::Nvcc { leading_number(version) } else { Some(CUDA_OF_CLANGS_HEADERS) };
    let stand_ins = link::stand_ins(&folder, cuda).map_err(cannot)?;

    let objects = compile_all(&compiled, leader, !prebuilt.is_empty(), progress)?;
    for object in objects.iter().filter(|object| !object.warnings.trim().is_empty()) {
        progress.say(&Code::CudaSource.note(object.warnings.trim_end()));
    }
    let inputs = Vec::from_iter(objects.iter().map(|object| object.path.clone()).chain(prebuilt.iter().cloned()));
    let registration = device_link::registration(&inputs, leader, &folder)?;
    let builds = Vec::from_iter(compiled.iter().map(|source| &source.build));
    let path = folder.join(link::executable_name(first));
    let job = link::Job { leader, builds: &builds, folder: &folder, inputs, registration, stand_ins };
    let warnings = job.run(&path).map_err(cannot)?.map_err(|why| why.error(compiler, &format!("link {names}")))?;
    if !warnings.trim().is_empty() {
        progress.say(&Code::CudaSource.note(warnings.trim_end()));
    }
    progress.say(&leader.announcement(&names));

    let read = objects.into_iter().flat_map(|object| object.files).chain(prebuilt);
    let mut seen = HashSet::new();
    let files = read.chain(builds.iter().flat_map(|build| build.files.clone()));
    let of_cuda = compiled.iter().filter(|source| source.is_cuda());
    Ok(Executable {
        path,
        files: files.filter(|file| seen.insert(file.clone())).collect(),
        compiler: report::Compiler::new(compiler.kind.name(), version, leader.shown_flags()),
        effects: of_cuda.map(|source| (source.path.clone(), source.build.effects.clone())).collect(),
    })
}

/// Relocatable code is slower, as less of it is inlined, so it is made only once a source is seen to need it.
fn compile_all(
    sources: &[Source],
    leader: &Build,
    has_prebuilt: bool,
    progress: &Progress,
) -> Result<Vec<Object>, Error> {
    let compile = |source: &Source, is_relocatable| {
        progress.check()?;
        source.compile(&leader.compiler, is_relocatable)
    };
    let mut objects = Vec::new();
    let mut is_relocatable = false;
    for source in sources {
        objects.push(compile(source, is_relocatable)?);
        if !is_relocatable && objects.last().is_some_and(|object: &Object| object.needs_others) {
            is_relocatable = true;
            let whole = objects.iter_mut().zip(sources).filter(|(_, done)| done.is_cuda() && !done.is_relocatable());
            for (object, done) in whole {
                *object = compile(done, true)?;
            }
        }
    }
    // A symbol that no source defines is better named now than when the program runs.
    if is_relocatable && !has_prebuilt {
        Ptx::link(&Vec::from_iter(objects.iter().filter_map(|object| object.ptx.clone())))?;
    }
    Ok(objects)
}
