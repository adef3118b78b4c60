//! The device's side of the headers for clang.

use super::{clang_run, with_clang};
use crate::support::Folder;

#[test]
#[ignore = "needs clang"]
fn cooperative_groups_rank_exchange_and_wait() {
    with_clang(&Folder::new(), "run groups.cu --grid 3 --block 16,4 -a zeros:i32:192").shows(&["groups agree"]);
}

#[test]
#[ignore = "needs clang"]
fn narrow_floats_are_exact_with_and_without_their_instructions() {
    for config in ["sm_35", "sm_70", "sm_90"] {
        let line = format!("run narrow.cu -c {config} --grid 1 --block 32 -a zeros:u16:4 -a zeros:u16:4");
        with_clang(&Folder::new(), &line).shows(&["formats agree"]);
    }
}

#[test]
#[ignore = "needs clang"]
fn a_16_bit_atomic_touches_only_its_own_two_bytes() {
    let folder = Folder::new();
    let kernel = "#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n#include <stdio.h>\n\
                  __global__ void k(half* a, nv_bfloat16* b, unsigned short* c) {
                    atomicAdd(a, half(1)), atomicAdd(b, nv_bfloat16(2));
                    int winners = __syncthreads_count(atomicCAS(c, 0, 7) == 0);
                    if (threadIdx.x == 0) printf(\"sums %g %g %d %d\\n\", float(*a), float(*b), *c, winners);
                  }";
    folder.write("k.cu", kernel);
    for config in ["sm_20", "sm_61", "sm_80"] {
        let line = format!("run k.cu -c {config} --grid 1 --block 32 {}", "-a zeros:u16:1 ".repeat(3));
        with_clang(&folder, &line).shows(&["sums 32 64 7 1"]);
    }
}

#[test]
#[ignore = "needs clang"]
#[cfg(target_os = "linux")]
fn maths_is_within_its_documented_error() {
    let folder = Folder::new();
    folder.write("maths.cu", include_str!("maths.cu"));
    with_clang(&folder, "exec --functional maths.cu -- 10000").shows(&["cospi f64", "\n0 functions fail"]);
}

#[test]
#[ignore = "needs clang"]
fn only_what_the_headers_lack_points_to_nvcc() {
    let folder = Folder::new();
    let errors = |start: &str, value: &str| {
        folder.write("k.cu", format!("{start}\n__global__ void k(float* x) {{ *x = {value}; }}"));
        clang_run(&folder, "inspect k.cu").exits(2).stderr
    };
    for value in ["erfinvf(*x)", "j0f(*x)", "ilogbf(*x)", "std::nextafter(*x, 1.f)", "sinl(*x)", "std::logb(1)"] {
        let errors = errors("#include <cmath>", value);
        assert!(errors.contains("need nvcc") || errors.contains("needs nvcc"), "{errors}");
        assert!(errors.lines().count() < 20, "{errors}");
    }
    assert!(errors("#include <mma.h>", "0").contains("need nvcc"));
    for value in ["x", "sinf(x)", "float2{}.z", "1 +"] {
        assert!(!errors("", value).contains("need nvcc"), "{value}");
    }
}

/// The forms are those of the PTX manual.
#[test]
#[ignore = "needs clang"]
fn each_geometry_and_texel_has_its_instruction() {
    let textures = ["1d.v4.s32.s32", "1d.v4.u32.f32", "2d.v4.f32.f32", "3d.v4.s32.f32", "level.2d.v4.f32.f32"];
    let layered = ["a1d", "a2d", "cube", "acube"].map(|geometry| format!("tex.{geometry}.v4.f32.f32"));
    let reads = ["1d.b8.trap", "2d.v4.b32.trap", "3d.v2.b32.zero", "a2d.b16.trap"].map(|form| format!("suld.b.{form}"));
    let writes = ["1d.b8.clamp", "2d.b32.trap", "3d.v2.b32.trap", "a1d.b16.trap"].map(|form| format!("sust.b.{form}"));
    let forms = [&textures.map(|form| format!("tex.{form}"))[..], &layered, &reads, &writes].concat();
    with_clang(&Folder::new(), "lower textures.cu").shows(&Vec::from_iter(forms.iter().map(String::as_str)));
}

#[test]
#[ignore = "needs clang"]
fn texels_are_fetched_read_and_written() {
    let folder = Folder::new();
    let buffers =
        r#"buffers: {"bytes": "ramp:u8:2x4x4", "out": "zeros:i32:8"}, textures: {"image": (buffer: "bytes")}"#;
    let launch = r#"(kernel: "pixels", grid: 1, block: (4, 2, 1), args: ["image", "out"])"#;
    folder.write("textures.ron", format!("(version: 1, {buffers}, launches: [{launch}])"));
    with_clang(&folder, "run textures.cu --dump .");
    let expected = (0..8).map(|pixel| (4 * pixel + 3) * 1_000_000 + (4 * pixel + 2) * 1000 + 100 + pixel % 4);
    assert_eq!(folder.words("out.npy"), Vec::from_iter(expected));
}
