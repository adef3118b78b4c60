//! The many ways in which nvcc packs a program, with CUDA 12 or 13.

use crate::recorded::{difference, nvcc};
use crate::support::{Folder, source};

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
