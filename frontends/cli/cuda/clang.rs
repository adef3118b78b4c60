//! The command line for clang, and the headers that stand in for a CUDA toolkit.

use std::ffi::OsString;
use std::{fs, io};

use super::Job;

pub const ADVICE: &str = ". With clang, only CUDA's common built-ins are there; the rest need nvcc on PATH";

macro_rules! headers {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../include/clang/", $name)))),*]
    };
}

/// The first includes the others.
const HEADERS: [(&str, &str); 6] = headers!(
    "cuda_runtime.h",
    "gpusim_types.h",
    "gpusim_intrinsics.h",
    "gpusim_cooperation.h",
    "gpusim_maths.h",
    "gpusim_host.h"
);

/// Headers of the toolkit that programs include out of habit, and which have nothing to add.
const EMPTY_HEADERS: [&str; 5] =
    ["cuda.h", "cuda_runtime_api.h", "device_launch_parameters.h", "vector_types.h", "vector_functions.h"];

pub fn arguments(job: &Job) -> io::Result<Vec<OsString>> {
    for (name, text) in HEADERS.into_iter().chain(EMPTY_HEADERS.map(|name| (name, ""))) {
        fs::write(job.folder.join(name), text)?;
    }
    let architecture = format!("--cuda-gpu-arch=sm_{}", job.architecture);
    let language = ["-x", "cuda", "-std=c++17", "--cuda-device-only", &architecture, "-nocudainc", "-nocudalib"];
    let code = ["-S", "-O3", "-gline-directives-only"];
    let files = [
        // A toolkit that happens to be installed must not change the code.
        OsString::from_iter(["--cuda-path=".as_ref(), job.folder.as_os_str()]),
        "-include".into(),
        job.folder.join(HEADERS[0].0).into(),
        job.source.clone().into(),
        "-o".into(),
        job.output.clone().into(),
    ];
    let flags = language.into_iter().chain(code).map(OsString::from);
    Ok(flags.chain(job.preprocessor_flags.iter().cloned()).chain(files).collect())
}
