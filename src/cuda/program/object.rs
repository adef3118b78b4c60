//! Compiling one source of a program to an object file.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::clang_ptx;
use crate::cuda::build::Build;
use crate::cuda::compiler::{Compiler, Kind, leading_number};
use crate::cuda::job::{Job, Refusal, read_ptx};
use crate::cuda::{CudaOptions, clang, headers, nvcc, toolchain_problem};
use crate::diagnostic::Code;
use crate::{Config, Error, Progress, Ptx};

/// nvcc's warnings that an `extern` variable, or an instance of a template kernel, is not defined in the file. The PTX
/// shows neither.
const UNDEFINED_IN_FILE: [&str; 2] = ["warning #20044", "warning #20280"];
/// From this version on, clang's default is to leave the registration of relocatable code to a linker of its own.
const CLANG_WITH_OWN_LINKER: u32 = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Cuda,
    C,
    Cpp,
}

impl Language {
    /// `None` for an object file or an archive.
    pub fn of(path: &Path) -> Result<Option<Self>, Error> {
        let language = match &path.extension().unwrap_or_default().to_string_lossy()[..] {
            "cu" | "CU" => Some(Language::Cuda),
            "c" => Some(Language::C),
            "cc" | "cpp" | "cxx" => Some(Language::Cpp),
            "o" | "a" => None,
            _ => {
                let problem = format!("{} is not a .cu, .c, .cc, .cpp, .cxx, .o or .a file", path.display());
                return Err(Code::WrongKindOfFile.error(problem).into());
            }
        };
        // A file that cannot be read is reported as such, whether or not there is a compiler.
        fs::File::open(path).and_then(|mut file| file.read(&mut [0])).map_err(|error| Error::read(path, error))?;
        Ok(language)
    }
}

pub struct Source {
    /// It is absolute.
    pub path: PathBuf,
    pub build: Build,
    /// As the user gave it.
    name: String,
    language: Language,
    /// It is this source's alone.
    folder: PathBuf,
}

pub struct Object {
    pub path: PathBuf,
    pub ptx: Option<Ptx>,
    /// Its device code uses something that it does not define.
    pub needs_others: bool,
    pub files: Vec<PathBuf>,
    pub warnings: String,
}

impl Source {
    pub fn new(
        path: &Path,
        language: Language,
        folder: PathBuf,
        options: &CudaOptions,
        config: &Config,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let name = path.display().to_string();
        let cannot = |error| toolchain_problem(error, &format!("compile {name}"));
        let build = Build::new(path, options, config, progress).map_err(cannot)?;
        build.settings.check_macros().map_err(cannot)?;
        let path = std::path::absolute(path).map_err(cannot)?;
        Ok(Source { path, build, name, language, folder })
    }

    pub fn is_cuda(&self) -> bool {
        self.language == Language::Cuda
    }

    /// Whether its own flags ask for relocatable device code.
    pub fn is_relocatable(&self) -> bool {
        self.build.settings.value("-rdc") == Some("true")
    }

    /// The compiler is the whole program's.
    pub fn compile(&self, compiler: &Compiler, is_relocatable: bool) -> Result<Object, Error> {
        let what = format!("compile {}", self.name);
        let cannot = |error| toolchain_problem(error, &what);
        let Build { settings, architecture, .. } = &self.build;
        let job = Job { compiler, source: &self.path, settings, architecture: *architecture, folder: &self.folder };
        headers::write(&self.folder, compiler.kind).map_err(cannot)?;
        let is_relocatable = is_relocatable || self.is_relocatable();
        let outcome = match (self.language, compiler.kind) {
            (Language::Cuda, Kind::Nvcc) => cuda_with_nvcc(&job, is_relocatable),
            (Language::Cuda, Kind::Clang) => cuda_with_clang(&job, is_relocatable),
            (language, _) => host_code(&job, language),
        };
        let warnings = outcome.map_err(cannot)?.map_err(|why| why.error(compiler, &what))?;
        let text = self.is_cuda().then(|| read_ptx(&job.output())).transpose().map_err(cannot)?;
        let ptx = text.map(|text| Ptx::parse(&format!("the PTX of {}", self.name), text)).transpose()?;
        let needs_others = UNDEFINED_IN_FILE.iter().any(|warning| warnings.contains(warning))
            || ptx.is_some() && Ptx::link(ptx.as_slice()).is_err();
        Ok(Object { path: object_file(&job), ptx, needs_others, files: job.files_read(), warnings })
    }
}

pub fn object_file(job: &Job) -> PathBuf {
    job.folder.join("module.o")
}

fn output_flags(job: &Job) -> Vec<OsString> {
    vec!["-c".into(), "-o".into(), object_file(job).into()]
}

/// The source itself where the compiler can take it, so that names which hold its path are the same in every build.
fn main_file(job: &Job, wrapper: &str) -> io::Result<PathBuf> {
    let is_lowercase = job.source.extension().is_some_and(|extension| extension != "CU");
    let is_usable =
        job.stands_alone() && is_lowercase && (job.compiler.kind == Kind::Clang || nvcc::is_plain(job.source));
    if is_usable { Ok(job.source.into()) } else { job.wrapper(wrapper, "") }
}

/// As nvcc does, it leaves host code unoptimised unless a level is given.
fn flags_for_host(job: &Job) -> impl Iterator<Item = OsString> {
    let level = format!("-O{}", job.settings.value("-O").unwrap_or("0"));
    [level].into_iter().chain(job.settings.host.iter().cloned()).map(OsString::from)
}

/// Leaves the PTX at the job's output.
fn cuda_with_nvcc(job: &Job, is_relocatable: bool) -> io::Result<Result<String, Refusal>> {
    let main = main_file(job, nvcc::WRAPPER)?;
    let kept = job.folder.join("kept");
    fs::create_dir_all(&kept)?;
    let for_host = job.preprocessor_flags().into_iter().chain(flags_for_host(job));
    let mut arguments = nvcc::device_flags(job)?;
    if is_relocatable {
        arguments.retain(|flag| !flag.as_encoded_bytes().starts_with(b"-rdc="));
        arguments.push("-rdc=true".into());
    }
    arguments.extend(nvcc::host_flags(job.settings, job.folder, for_host)?);
    arguments.extend(job.listing_flags());
    arguments.extend(["--keep".into(), "--keep-dir".into(), kept.clone().into(), main.clone().into()]);
    let outcome = job.compiler.attempt(&[arguments, output_flags(job)].concat())?;
    if outcome.is_ok() {
        fs::rename(kept.join(main.with_extension("ptx").file_name().unwrap_or_default()), job.output())?;
    }
    Ok(outcome)
}

/// In one step clang would need ptxas and fatbinary. In two, the object holds the PTX where a fatbinary would be.
fn cuda_with_clang(job: &Job, is_relocatable: bool) -> io::Result<Result<String, Refusal>> {
    let mut common = clang::cuda_arguments(job, "")?;
    // Both sides must give a file's static kernels and variables the same names.
    // The driver passes the flag on to the device's side alone.
    let identity = OsString::from_iter(["-cuid=".as_ref(), job.folder.file_name().unwrap_or_default()]);
    common.extend([identity.clone(), "-Xclang".into(), identity]);
    common.extend(is_relocatable.then(|| "-fgpu-rdc".into()));
    let has_own_linker = leading_number(job.compiler.version("")) >= Some(CLANG_WITH_OWN_LINKER);
    common.extend(has_own_linker.then(|| "--no-offload-new-driver".into()));

    let device = ["--cuda-device-only".into(), "-S".into(), "-o".into(), job.output().into()];
    let warnings = match job.compiler.attempt(&[&common[..], &device].concat())? {
        Ok(warnings) => warnings,
        refusal => return Ok(refusal),
    };
    let (ptx, embedded) = (clang_ptx::mended(&read_ptx(&job.output())?), job.folder.join("module.txt"));
    fs::write(job.output(), &ptx)?;
    fs::write(&embedded, ptx + "\0")?;
    // With no version, clang would launch by calls that CUDA 10 removed. The first step has given the warnings.
    let host = ["--cuda-host-only", "-w", "-DGPUSIM_HOST_CODE", "-Xclang", "-target-sdk-version=11.0"];
    let embedding = ["-Xclang".into(), "-fcuda-include-gpubinary".into(), "-Xclang".into(), embedded.into()];
    common.extend(host.map(OsString::from).into_iter().chain(embedding).chain(flags_for_host(job)));
    Ok(job.compiler.attempt(&[common, output_flags(job)].concat())?.map(|_| warnings))
}

pub fn host_code(job: &Job, language: Language) -> io::Result<Result<String, Refusal>> {
    let is_c = language == Language::C;
    let main = main_file(job, if is_c { "gpusim_module.c" } else { "gpusim_module.cpp" })?;
    // One set of flags serves sources of both languages.
    let standard =
        job.settings.value("-std").filter(|name| name.contains("++") != is_c).or((!is_c).then_some("gnu++17"));
    let mut flags = job.preprocessor_flags();
    flags.extend(job.listing_flags());
    flags.extend(standard.map(|name| format!("-std={name}").into()));
    flags.extend(job.settings.value("-w").map(|_| "-w".into()));
    flags.extend(flags_for_host(job));
    let flags = match job.compiler.kind {
        Kind::Nvcc => nvcc::host_flags(job.settings, job.folder, flags)?,
        Kind::Clang => {
            let language = ["-x", if is_c { "c" } else { "c++" }].into_iter();
            language.chain(job.settings.others.iter().map(String::as_str)).map(OsString::from).chain(flags).collect()
        }
    };
    job.compiler.attempt(&[flags, vec![main.into()], output_flags(job)].concat())
}
