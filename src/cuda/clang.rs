//! The command line for clang.

use std::ffi::OsString;
use std::io;

use super::job::Job;
use super::nvcc_options::Role;
use super::settings::{Choice, Settings};

/// For PTX alone.
pub fn arguments(job: &Job, epilogue: &str) -> io::Result<Vec<OsString>> {
    let output = vec!["--cuda-device-only".into(), "-S".into(), "-o".into(), job.output().into()];
    Ok([cuda_arguments(job, epilogue)?, output].concat())
}

/// What the device's side and the host's have in common, with the source.
pub fn cuda_arguments(job: &Job, epilogue: &str) -> io::Result<Vec<OsString>> {
    let architecture = format!("--cuda-gpu-arch=sm_{}", job.architecture);
    let language = ["-x", "cuda", "-std=c++17", &architecture, "-nocudainc", "-nocudalib"];
    let is_alone = job.stands_alone() && epilogue.is_empty();
    let files = [
        // A toolkit that happens to be installed must not change the code.
        OsString::from_iter(["--cuda-path=".as_ref(), job.folder.as_os_str()]),
        OsString::from_iter(["-fdebug-prefix-map=".as_ref(), job.folder.as_os_str(), "=gpusim".as_ref()]),
        "-include".into(),
        job.folder.join("cuda_runtime.h").into(),
        if is_alone { job.source.into() } else { job.wrapper("gpusim_module.cu", epilogue)?.into() },
    ];
    let own = translate(job.settings)?.into_iter().chain(job.settings.others.iter().cloned());
    let flags = language.into_iter().map(String::from).chain(own).map(OsString::from);
    Ok(flags.chain(job.preprocessor_flags()).chain(job.listing_flags()).chain(files).collect())
}

/// clang's flags for nvcc's. The macros are those of gpusim's own headers.
fn translate(settings: &Settings) -> io::Result<Vec<String>> {
    let is_fast = settings.value("--use_fast_math").is_some();
    let is_on = |name: &str, default: bool| match settings.value(name) {
        None => Ok(default),
        Some(value) => {
            value.parse().map_err(|_| io::Error::other(format!("{name} takes true or false, not `{value}`")))
        }
    };
    let is_debug = settings.is_debug_build();
    let division = format!("-nvptx-prec-divf32={}", if is_fast { 0 } else { 1 });
    let groups: [(bool, &[&str]); 9] = [
        (!is_debug, &["-O3", "-gline-directives-only"]),
        (is_debug, &["-O0", "-gline-tables-only"]),
        (is_fast, &["-DGPUSIM_FAST_MATH"]),
        (is_on("--ftz", is_fast)?, &["-fcuda-flush-denormals-to-zero", "-DGPUSIM_FLUSH_SUBNORMALS"]),
        (!is_on("--prec-div", !is_fast)?, &["-mllvm", &division]),
        (!is_on("--prec-sqrt", !is_fast)?, &["-DGPUSIM_APPROXIMATE_SQRT"]),
        (!is_on("--fmad", true)?, &["-ffp-contract=off"]),
        (is_on("-rdc", false)?, &["-fgpu-rdc"]),
        (settings.value("-w").is_some(), &["-w"]),
    ];
    let mut flags: Vec<_> =
        groups.iter().filter(|(is_on, _)| *is_on).flat_map(|(_, flags)| *flags).map(|&flag| flag.into()).collect();
    for choice @ Choice { name, value, .. } in settings.options.iter().filter(|choice| choice.role == Role::Code) {
        match (*name, &value[..]) {
            ("-std" | "-ftemplate-depth", _) => flags.push(choice.word()),
            (
                "-G" | "-dopt" | "--use_fast_math" | "--ftz" | "--prec-div" | "--prec-sqrt" | "--fmad" | "-rdc" | "-w",
                _,
            ) => {}
            ("-Ofc", "0") | ("--device-stack-protector", "false") => {}
            _ => {
                return Err(io::Error::other(format!(
                    "clang has nothing like nvcc's `{}`; that needs nvcc",
                    choice.word()
                )));
            }
        }
    }
    Ok(flags)
}
