//! Triton and torch in the program's Python processes.
//!
//! A CPU build of torch keeps its tensors in the process's own memory, which the simulator here could reach only by copying
//! them at each launch. So the gpusim package simulates those launches inside the process, and hands their account over.
//! Python imports a module called `sitecustomize` when it starts, and ours starts the package.

use std::env;
use std::path::Path;
use std::process::Command;

use gpusim::Error;
use gpusim::diagnostic::Code;
use gpusim::program::Profiler;

/// Python packages with a copy of NVIDIA's runtime of their own, by a part of their files' paths, and what to do instead.
const UNSERVED: [(&str, &str); 3] = [
    (
        "/cupy",
        "this build of CuPy cannot be served, as it has a copy of NVIDIA's runtime that gpusim cannot reach\n  To simulate \
         a RawKernel, give its source and NumPy arrays to `gpusim.run(kernel.code, [...], grid=..., block=...)`",
    ),
    (
        "/warp/bin/",
        "Warp cannot be served, as it has its own copy of NVIDIA's runtime\n  Write a module's PTX with \
         `warp.compile_aot_module(module, arch=90, module_dir=\"out\", use_ptx=True)`, and give that to `gpusim run`",
    ),
    (
        "/cuda/bindings/",
        "cuda.bindings.runtime cannot be served, as it has its own copy of NVIDIA's runtime\n  cuda.bindings.driver and \
         cuda.core can be",
    ),
];

/// Makes the folder in which the command's Python processes find the options, and leave their accounts.
pub fn prepare(command: &mut Command, folder: &Path, profiler: &Profiler) -> Result<(), Error> {
    let write = || std::fs::write(folder.join("sitecustomize.py"), include_str!("sitecustomize.py"));
    std::fs::create_dir(folder).and_then(|()| write()).map_err(|cause| Error::write(folder, cause))?;
    let given = env::var_os("PYTHONPATH").filter(|path| !path.is_empty());
    command.env("PYTHONPATH", Vec::from_iter([folder.into()].into_iter().chain(given)).join(":".as_ref()));
    profiler.delegate(folder)
}

/// Adds those accounts to the program's. Returns whether all that their processes asked for could be simulated.
pub fn take_over(folder: &Path, profiler: &mut Profiler) -> bool {
    match profiler.take_over(folder) {
        Ok(errors) => errors.iter().all(|error| is_the_programs_own(error.code)),
        Err(error) => {
            profiler.say(error.diagnostic().within("the launches of a Python process are lost"));
            false
        }
    }
}

/// Whether a card would have failed too.
fn is_the_programs_own(code: Code) -> bool {
    matches!(code, Code::Fault | Code::LaunchShape | Code::LaunchResources | Code::Arguments)
}

/// Why a file's calls cannot be served, if it is of a Python package that is known.
pub fn explain_hidden_runtime(file: &Path) -> Option<&'static str> {
    let path = file.to_string_lossy();
    let (_, within_packages) = path.rsplit_once("-packages")?;
    UNSERVED.iter().find(|(part, _)| within_packages.starts_with(part)).map(|&(_, why)| why)
}

#[test]
fn only_installed_packages_are_known() {
    let explain = |path: &str| explain_hidden_runtime(path.as_ref()).map(|why| why.contains("CuPy"));
    assert_eq!(explain("/env/site-packages/cupy_backends/cuda/api/runtime.so"), Some(true));
    assert_eq!(explain("/usr/lib/python3/dist-packages/warp/bin/warp.so"), Some(false));
    assert_eq!(explain("/home/cupy/app"), None);
}
