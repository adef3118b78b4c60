//! Compiling CUDA C++ to PTX with the user's nvcc or clang, as its project does.

mod build;
mod clang;
mod compiler;
mod database;
mod job;
mod nvcc;
mod nvcc_options;
mod options;
mod ptxas;
mod settings;
mod target;
mod templates;

use std::io;
use std::path::Path;

use crate::{Config, Ptx, report};
use gpusim_ptx::limits::FILE_BYTES;

use self::build::Build;
use self::compiler::Kind;
use self::job::{Job, Product, Refusal};
pub use self::nvcc_options::nvcc_option_length;
pub use self::options::CudaOptions;
pub use self::target::architecture;
use crate::shell::failure::Failure;
use crate::shell::output;

/// `gpusim.cuh`, which reaches the proposed hardware from nvcc and clang.
pub const HEADER: &str = include_str!("../../include/gpusim.cuh");

pub fn is_source(path: &Path) -> bool {
    is_header(path) || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cu"))
}

fn is_header(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cuh"))
}

pub fn compile(
    source: &Path,
    flags: &CudaOptions,
    config: &Config,
    progress: &crate::Progress,
) -> Result<Ptx, crate::Error> {
    Ok(compile_now(source, flags, config, progress)?)
}

fn compile_now(
    source: &Path,
    flags: &CudaOptions,
    config: &Config,
    progress: &crate::Progress,
) -> Result<Ptx, Failure> {
    // A file that cannot be read is reported as such, whether or not there is a compiler.
    crate::text::read_file(source, FILE_BYTES)?;
    let name = source.display();
    let cannot = |error: io::Error| Failure::BadInput(format!("cannot compile {name}: {error}"));
    let build = Build::new(source, flags, config).map_err(cannot)?;
    let Build { compiler, settings, architecture, .. } = &build;
    settings.check_macros().map_err(cannot)?;
    let folder = progress.temporary_folder().map_err(cannot)?;
    let absolute = std::path::absolute(source).map_err(cannot)?;
    let job = Job { compiler, source: &absolute, settings, architecture: *architecture, folder: folder.path() };
    let refused = |refusal: Refusal, what: String, advice: &str| {
        output::message(&refusal.errors);
        Failure::BadInput(format!("{compiler} could not {what} ({}){advice}", refusal.status))
    };
    let parse = |text: &str| Ptx::parse(&format!("the PTX of {name}"), text);

    let advice = if compiler.kind == Kind::Clang { clang::ADVICE } else { "" };
    let mut product = job.run("").map_err(cannot)?.map_err(|why| refused(why, format!("compile {name}"), advice))?;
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
            Err(why) => return Err(refused(why, format!("instantiate `{}` in {name}", lacking.join("` and `")), "")),
        }
    }

    let Product { ptx: text, files, warnings } = product;
    output::message(&warnings);
    let origin = build.database.as_ref().map_or(String::new(), |path| format!(", as {} says", path.display()));
    output::message(&format!("Compiled {name} with {compiler} for sm_{architecture}{origin}\n"));
    check_templates(source, &ptx, &flags.kernels)?;
    build.effects.apply(ptx.ir_mut());
    let made_by = report::Compiler::new(compiler.kind.name(), compiler.version(&text), build.shown_flags());
    Ok(ptx.compiled_by(made_by, [files, build.files].concat()))
}

/// For a check of a whole file. A header's templates are there to be instantiated elsewhere, so they count.
pub fn check_has_every_kernel(module: &Path, ptx: &Ptx) -> Result<(), Failure> {
    let absent = if is_header(module) { absent_templates(module, ptx) } else { Vec::new() };
    let advice: Vec<_> = absent.iter().map(|name| how_to_instantiate(name, module)).collect();
    if advice.is_empty() { Ok(()) } else { Err(Failure::BadInput(advice.join("\n  "))) }
}

fn absent_templates(source: &Path, ptx: &Ptx) -> Vec<String> {
    let mut absent: Vec<_> = templates::defined_in(source, "template").into_iter().map(|found| found.name).collect();
    absent.retain(|name| !ptx.has_kernel_called(name));
    absent.dedup();
    absent
}

fn how_to_instantiate(name: &str, source: &Path) -> String {
    format!(
        "`{name}` is a template that {} does not instantiate; name it as in -k '{name}<ARGUMENTS>'",
        source.display()
    )
}

/// A template that nothing instantiates is in no PTX, where its absence would puzzle or go unnoticed.
fn check_templates(source: &Path, ptx: &Ptx, wanted: &[String]) -> Result<(), Failure> {
    let (absent, advice) = (absent_templates(source, ptx), |name: &str| how_to_instantiate(name, source));
    let is_needed =
        |name: &&String| ptx.kernels().is_empty() || wanted.iter().any(|w| templates::template_name(w) == *name);
    let needed: Vec<_> = absent.iter().filter(is_needed).map(|name| advice(name)).collect();
    if !needed.is_empty() {
        return Err(Failure::BadInput(needed.join("\n  ")));
    } else if wanted.is_empty() {
        output::warnings(&Vec::from_iter(absent.iter().map(|name| advice(name))));
    }
    Ok(())
}
