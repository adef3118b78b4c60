//! Compiling CUDA C++ to PTX, or to a whole program, with the user's nvcc or clang, as its project does.
//!
//! The compiler is the project's, or else the first of `nvcc` on `PATH`, `nvcc` under `CUDA_HOME` or `CUDA_PATH`,
//! `clang` and the newest `clang-N`. Code is optimised unless `-G` is given, and has line info. It is for the config's
//! compute capability, up to sm_90, or for the nearest older one that the compiler has.
//!
//! Later flags win: the project's, then `NVCC_PREPEND_FLAGS`, a sweep file's, the caller's and `NVCC_APPEND_FLAGS`.
//! Flags for outputs, `-cudart` and `-Werror` are left out. For clang, `--use_fast_math`, `--ftz`, `--prec-div`,
//! `--prec-sqrt`, `--fmad`, `-G`, `-std` and `-rdc` are translated, nvcc's other flags for device code are refused, and
//! a flag that is not nvcc's is passed as it is.
//!
//! In a whole program, device code stays PTX, and host code is unoptimised unless `-O` is given. `-Xcompiler` reaches
//! the linker too. The runtime, the driver and cuBLAS are linked with no flag, and gpusim's own headers for cuBLAS are
//! used where the toolkit lacks them.

mod advice;
mod build;
mod clang;
mod compiler;
mod database;
mod embedded;
mod headers;
mod hopper;
mod job;
mod nvcc;
mod nvcc_options;
mod options;
mod program;
mod ptxas;
mod settings;
mod target;
mod templates;
mod toolkit;

use std::io;
use std::path::Path;

use crate::{Config, Error, Progress, Ptx, report};
use gpusim_ptx::limits::FILE_BYTES;

pub(crate) use self::advice::suggest_running_whole;
use self::build::Build;
use self::job::{Job, Product};
pub use self::nvcc_options::nvcc_option_length;
pub use self::options::CudaOptions;
pub use self::program::{Executable, build_program};
pub(crate) use self::target::architecture;
pub(crate) use self::toolkit::named_toolkits;
use crate::diagnostic::{Code, Diagnostic, Setting};

/// `gpusim.cuh`, which reaches the proposed hardware from nvcc and clang.
pub const HEADER: &str = include_str!("../../include/gpusim.cuh");

/// Whether a file is CUDA C++, by its name: `.cu` or `.cuh`.
pub fn is_source(path: &Path) -> bool {
    is_header(path) || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cu"))
}

fn is_header(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cuh"))
}

/// The compiler's warnings, and which compiler it was, go to the progress handle's listener.
pub(crate) fn compile(source: &Path, flags: &CudaOptions, config: &Config, progress: &Progress) -> Result<Ptx, Error> {
    // A file that cannot be read is reported as such, whether or not there is a compiler.
    crate::text::read_file(source, FILE_BYTES)?;
    let name = source.display();
    let cannot = |error| toolchain_problem(error, &format!("compile {name}"));
    let build = Build::new(source, flags, config, progress).map_err(cannot)?;
    let Build { compiler, settings, architecture, .. } = &build;
    settings.check_macros().map_err(cannot)?;
    let folder = progress.temporary_folder().map_err(cannot)?;
    let absolute = std::path::absolute(source).map_err(cannot)?;
    let job = Job { compiler, source: &absolute, settings, architecture: *architecture, folder: folder.path() };
    let parse = |text: &str| Ptx::parse(&format!("the PTX of {name}"), text);

    let mut product = job.run("").map_err(cannot)?.map_err(|why| why.error(compiler, &format!("compile {name}")))?;
    let mut ptx = parse(&product.ptx)?;
    let mut lacking: Vec<&str> = flags.kernels.iter().map(String::as_str).collect();
    lacking.retain(|kernel| templates::is_instance(kernel) && !ptx.has_kernel_called(kernel));
    if !lacking.is_empty() {
        match job.run(&templates::instantiations(&lacking, &product.files)).map_err(cannot)? {
            Ok(with_instances) => {
                let (text, instances) = templates::take_instances(&with_instances.ptx);
                (ptx, product) = (parse(&text)?, with_instances);
                for (alias, kernel) in instances.iter().filter_map(|(at, kernel)| Some((lacking.get(*at)?, kernel))) {
                    ptx.add_alias(kernel, alias);
                }
            }
            // Each is only a part of a kernel's name.
            Err(_) if lacking.iter().all(|kernel| ptx.kernel(Some(kernel)).is_ok()) => {}
            Err(why) => {
                return Err(why.error(compiler, &format!("instantiate `{}` in {name}", lacking.join("` and `"))));
            }
        }
    }

    let Product { ptx: text, files, warnings } = product;
    if !warnings.trim().is_empty() {
        progress.say(&Code::CudaSource.note(warnings.trim_end()));
    }
    progress.say(&build.announcement(&name.to_string()));
    let is_absent = |kernel: &String| ptx.kernel(Some(kernel)).is_err_and(|error| error.code() == Code::NoSuchKernel);
    if ptx.kernels().is_empty() || flags.kernels.iter().any(is_absent) {
        suggest_running_whole(source, progress);
    }
    check_templates(source, &ptx, &flags.kernels, progress)?;
    build.effects.apply_to(&mut ptx);
    let made_by = report::Compiler::new(compiler.kind.name(), compiler.version(&text), build.shown_flags());
    Ok(ptx.compiled_by(made_by, [files, build.files].concat()))
}

/// `what` is what cannot be done, such as `compile a.cu`.
fn toolchain_problem(error: io::Error, what: &str) -> Diagnostic {
    let problem = error.downcast::<Diagnostic>().unwrap_or_else(|other| Code::Toolchain.error(other));
    problem.within(format!("cannot {what}"))
}

fn absent_templates(source: &Path, ptx: &Ptx) -> Vec<String> {
    let mut absent: Vec<_> = templates::defined_in(source, "template").into_iter().map(|found| found.name).collect();
    absent.retain(|name| !ptx.has_kernel_called(name));
    absent.dedup();
    absent
}

/// Refuses a header whose module lacks some of its template kernels, before a check that is meant for the whole file.
/// A header's templates are there to be instantiated elsewhere, so they count.
pub fn check_has_every_kernel(source: &Path, ptx: &Ptx) -> Result<(), Error> {
    let absent = if is_header(source) { absent_templates(source, ptx) } else { Vec::new() };
    refuse_any(&absent, source)
}

/// A template that nothing instantiates is in no PTX, where its absence would puzzle or go unnoticed.
fn check_templates(source: &Path, ptx: &Ptx, wanted: &[String], progress: &Progress) -> Result<(), Error> {
    let is_needed =
        |name: &String| ptx.kernels().is_empty() || wanted.iter().any(|w| templates::template_name(w) == name);
    let (needed, others): (Vec<_>, Vec<_>) = absent_templates(source, ptx).into_iter().partition(is_needed);
    refuse_any(&needed, source)?;
    for name in others.iter().filter(|_| wanted.is_empty()) {
        progress.say(&how_to_instantiate(Code::NoSuchKernel.warning(not_instantiated(name, source)), name));
    }
    Ok(())
}

fn refuse_any(templates: &[String], source: &Path) -> Result<(), Error> {
    let Some(first) = templates.first() else { return Ok(()) };
    let lines = Vec::from_iter(templates.iter().map(|name| not_instantiated(name, source)));
    Err(how_to_instantiate(Code::NoSuchKernel.error(lines.join("\n  ")), first).into())
}

fn not_instantiated(name: &str, source: &Path) -> String {
    format!("`{name}` is a template that {} does not instantiate", source.display())
}

fn how_to_instantiate(problem: Diagnostic, name: &str) -> Diagnostic {
    problem.hint_with(Setting::Kernel, format!("{name}<ARGUMENTS>"), "name it as in {}")
}
