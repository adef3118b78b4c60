//! The headers that gpusim gives a compiler.

use std::path::Path;
use std::{fs, io};

use super::compiler::Kind;

/// It holds the headers of libraries, apart from the rest so that it can be searched last.
pub const LIBRARY_FOLDER: &str = "libraries";

macro_rules! headers {
    ($folder:literal: $($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../include/", $folder, "/", $name)))),*]
    };
}

/// They stand in for a toolkit.
const FOR_CLANG: &[(&str, &str)] = headers!("clang":
    "bits/shared_ptr_base.h" "cooperative_groups.h" "cooperative_groups/reduce.h" "cooperative_groups/scan.h" "cuda.h"
    "cuda_bf16.h" "cuda_fp16.h" "cuda_runtime.h" "cuda_runtime_api.h" "gpusim_arrays.h" "gpusim_cooperation.h"
    "gpusim_copies.h" "gpusim_device_library.h" "gpusim_devices.h" "gpusim_driver_types.h" "gpusim_errors.h"
    "gpusim_graphs.h" "gpusim_intrinsics.h" "gpusim_launches.h" "gpusim_maths.h" "gpusim_maths_elementary.h"
    "gpusim_maths_exact.h" "gpusim_maths_special.h" "gpusim_memory.h"
    "gpusim_narrow_arithmetic.h" "gpusim_narrow_float.h" "gpusim_narrow_rounding.h" "gpusim_overloads.h"
    "gpusim_qualifiers.h" "gpusim_removed.h" "gpusim_streams.h" "gpusim_surface_accesses.h" "gpusim_texture_fetches.h"
    "gpusim_types.h" "gpusim_uuid.h" "library_types.h"
);

/// Those that a toolkit may lack, as they are packaged apart from nvcc.
const LIBRARIES: &[(&str, &str)] = headers!("libraries":
    "cublasLt.h" "cublas_v2.h" "cuda_profiler_api.h" "gpusim_cublas_types.h"
);

/// Headers of the toolkit whose contents `cuda_runtime.h` has.
const PARTS_OF_THE_RUNTIME: [&str; 8] = [
    "builtin_types.h",
    "channel_descriptor.h",
    "device_functions.h",
    "device_launch_parameters.h",
    "driver_types.h",
    "texture_types.h",
    "vector_functions.h",
    "vector_types.h",
];

pub fn write(folder: &Path, compiler: Kind) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // `#line` keeps the temporary folder's name out of the PTX.
    fs::write(folder.join("gpusim.cuh"), format!("#line 1 \"gpusim.cuh\"\n{}", super::HEADER))?;
    let write_in = |folder: &Path, (name, text): (&str, &str)| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)
    };
    LIBRARIES.iter().try_for_each(|&header| write_in(&folder.join(LIBRARY_FOLDER), header))?;
    if compiler == Kind::Clang {
        let parts = PARTS_OF_THE_RUNTIME.map(|name| (name, "#include <cuda_runtime.h>\n"));
        FOR_CLANG.iter().copied().chain(parts).try_for_each(|header| write_in(folder, header))?;
    }
    Ok(())
}
