//! The many ways in which nvcc packs a program, with CUDA 12 or 13.

use crate::recorded::{difference, nvcc};
use crate::support::{Folder, Run, source};

const ARGUMENTS: [&str; 3] = ["1000", "two words", "--flag"];

fn built_with(flags: &str) -> Folder {
    let folder = Folder::new();
    nvcc(&folder, &["vector_add.cu"], &Vec::from_iter(flags.split_whitespace()), "app");
    folder
}

#[test]
#[ignore = "needs nvcc"]
fn every_build_with_ptx_runs() {
    for flags in [
        "",
        "-cudart shared --compress-mode=speed -Xlinker -s",
        "--compress-mode=size -Xcompiler -no-pie",
        "--no-compress -gencode arch=compute_75,code=compute_75 -gencode arch=compute_100,code=sm_100",
        "-arch=sm_90a -rdc=true -G",
        "-gencode arch=compute_90,code=sm_90 -lineinfo",
    ] {
        let found = difference("vector_add", built_with(flags).command("exec ./app").args(ARGUMENTS));
        assert_eq!(found, None, "{flags}");
    }
}

#[test]
#[ignore = "needs nvcc and nvdisasm"]
fn a_build_with_only_machine_code_runs() {
    for flags in ["-gencode arch=compute_90,code=sm_90", "-gencode arch=compute_80,code=sm_80 -rdc=true"] {
        let folder = built_with(flags);
        let found =
            difference("vector_add", folder.command("exec ./app").args(ARGUMENTS).env("GPUSIM_COMPILER", "auto"));
        assert_eq!(found, None, "{flags}");
    }
}

#[test]
#[ignore = "needs nvcc"]
fn a_source_is_compiled_first() {
    let (folder, file) = (Folder::new(), source("tests/programs/sources/vector_add.cu"));
    assert_eq!(difference("vector_add", folder.command("exec -O2").arg(file).arg("--").args(ARGUMENTS)), None);
}

#[test]
#[ignore = "needs nvcc"]
fn a_build_that_cannot_be_served_names_the_rebuild() {
    for (flags, parts) in [
        ("-gencode arch=compute_100,code=sm_100", ["the code is for sm_100", "code=compute_90"]),
        ("-Xlinker -s", ["stripped", "-cudart shared"]),
    ] {
        let run = built_with(flags).run("exec ./app 1000").says(&parts);
        assert_ne!(run.code, Some(0));
    }
}

#[test]
#[ignore = "needs nvcc"]
fn a_cap_on_registers_in_the_build_holds() {
    let folder = built_with("-maxrregcount=40");
    folder.run("exec --report r.json ./app 1000");
    let report: serde_json::Value = serde_json::from_slice(&folder.read("r.json")).unwrap();
    assert_eq!(report["launches"][0]["registers"]["cap"], 40);
}

#[test]
#[ignore = "needs nvcc and nvdisasm"]
fn a_source_with_wgmma_is_compiled_for_sm_90a() {
    let (folder, file) = (Folder::new(), source("tests/programs/sources/wgmma.cu"));
    for compiler in ["builtin", "ptxas"] {
        let run = Run::of(folder.command(&format!("exec --compiler {compiler}")).arg(&file)).exits(0);
        // 16 as a half is 0x4c00.
        run.says(&["for sm_90a"]).shows(&["sums: 19456 19456"]);
    }
}

/// The tensor has rows of 8 words, each of which holds its own number.
#[test]
#[ignore = "needs nvcc"]
fn a_program_copies_by_the_maps_that_it_encodes() {
    let folder = Folder::new();
    nvcc(&folder, &["tensor_maps.cu"], &["-arch=sm_90", "-lcuda"], "app");
    let printed = [
        "over the last row: 20 21 22 23 0 0 0 0",
        "at another address: 40 41 42 43 48 49 50 51",
        "before the first column: 0 0 0 0 0 0 0 0",
        "tiled(&other, 3, 2, tensor, narrow, 0) = 1",
        "cudaDeviceSynchronize(): cudaSuccess",
    ];
    folder.ok("exec ./app").shows(&printed).says(&["a row of the box is 12 bytes"]);
}
