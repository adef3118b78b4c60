//! Flags, from the command line and from a project's database.

use std::fs;

use serde_json::{Value, json};

use super::{noted, run, with_clang, with_compilers};
use crate::support::{Folder, Run};

#[track_caller]
fn report(folder: &Folder, line: &str) -> Value {
    serde_json::from_str(&run(folder, line, &["--json"]).exits(0).stdout).unwrap()
}

/// Those that the report shows.
#[track_caller]
fn flags(folder: &Folder, line: &str) -> String {
    let report = report(folder, &format!("{line} --functional"));
    let flags = report["made_from"]["compiler"]["flags"].as_array().unwrap_or_else(|| panic!("{report}"));
    flags.iter().map(|flag| flag.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn has_lines(text: &str, lines: &[&str]) {
    for expected in lines {
        assert!(text.lines().any(|line| line == *expected), "{expected} is not in {text}");
    }
}

#[test]
fn nvccs_flags_are_taken_as_they_are_and_behind_a_flag() {
    let folder = with_compilers(&["nvcc"]);
    for typed in [
        "--use_fast_math -std=c++20 -maxrregcount=40 -arch=sm_75",
        "-use_fast_math --std c++20 -Xptxas -v,-maxrregcount=40 -gencode arch=compute_75,code=sm_75 -lineinfo",
        "--compiler-flag --use_fast_math --compiler-flag=-std=c++20 --maxrregcount 40 -arch compute_75",
    ] {
        let shown = flags(&folder, &format!("run saxpy.cu {typed}"));
        assert_eq!(shown, "-arch=sm_75 --use_fast_math -std=c++20 -maxrregcount=40");
    }
    run(&folder, "inspect saxpy.cu --compiler-flags", &["-G --new-flag", "--", "-newer"]).exits(0);
    let passed = ["--use_fast_math", "-std=c++20", "-arch=compute_75", "-G", "--new-flag", "-newer"];
    has_lines(&noted(&folder, "arguments"), &passed);
    run(&folder, "run saxpy.cu -std=$HOME", &[]).exits(2).says(&["'$' of `-std=$HOME` to a shell"]);
    run(&folder, "run saxpy.cu -maxrregcount=many", &[]).exits(2).says(&["takes a number above 0, not `many`"]);
    run(&folder, "run saxpy.ptx -G", &[]).exits(2).says(&["for a .cu file"]);
}

#[test]
fn clang_gets_its_own_flags_for_nvccs_or_refuses() {
    let folder = with_compilers(&["clang"]);
    run(&folder, "inspect saxpy.cu --use_fast_math --fmad=false -G --expt-relaxed-constexpr", &[]).exits(0);
    has_lines(&noted(&folder, "arguments"), &["-fcuda-flush-denormals-to-zero", "-ffp-contract=off", "-O0"]);
    run(&folder, "inspect saxpy.cu -restrict", &[]).exits(2).says(&["clang has nothing like nvcc's `--restrict`"]);
}

/// Makes this kernel the compiler's answer.
fn answer_with(folder: &Folder, bounds: &str, body: &str) {
    let heading = ".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 p)";
    let start = ".reg .b64 a; .reg .f32 x<48>; ld.param.u64 a, [p];";
    folder.write("saxpy.ptx", format!("{heading} {bounds} {{ {start} {body} }}"));
}

/// 48 at once.
fn many_live_values() -> String {
    let loads = (0..48).map(|at| format!("ld.volatile.global.f32 x{at}, [a+{}];", 4 * at));
    loads.chain((0..48).map(|at| format!("st.volatile.global.f32 [a], x{at};"))).collect()
}

#[test]
fn flags_that_act_in_ptxas_take_effect() {
    let folder = with_compilers(&["nvcc"]);
    let line = "run saxpy.cu --grid 1 --block 1 -a fill:f32:48:1.000244140625";

    answer_with(&folder, "", &many_live_values());
    assert_eq!(report(&folder, &format!("{line} -maxrregcount=32"))["registers"]["cap"], 32);
    answer_with(&folder, ".maxntid 128", &many_live_values());
    let bounded = report(&folder, &format!("{line} -maxrregcount=32"));
    assert!(bounded["registers"]["per_thread"].as_u64().unwrap() > 48);
    // 65,536 registers hold 16 blocks of 128 threads with 32 each.
    assert!(bounded["notes"].to_string().contains("__launch_bounds__(128, 16)"), "{}", bounded["notes"]);

    // (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24, whose last term only a fused product keeps.
    answer_with(
        &folder,
        "",
        "ld.global.f32 x0, [a]; mul.f32 x1, x0, x0; add.f32 x2, x1, 0fBF801000; st.global.f32 [a], x2;",
    );
    for (flags, expected) in [("", 2f32.powi(-24)), ("--fmad=false", 0.0), ("-Xptxas -fmad=false", 0.0)] {
        run(&folder, &format!("{line} --dump out {flags}"), &[]).exits(0);
        assert_eq!(folder.floats("out/arg0.npy")[0], expected, "{flags}");
    }
}

/// A project as CMake leaves it.
fn project(compiler: &str) -> Folder {
    let folder = with_compilers(&[compiler]);
    ["build/CMakeFiles", "my include", "src"].iter().for_each(|name| fs::create_dir_all(folder.path(name)).unwrap());
    ["src/k.cu", "src/k.cuh", "src/other.cu"].iter().for_each(|name| folder.write(name, ""));
    folder.write("src/k.ron", folder.read("saxpy.ron"));
    folder.write(
        "build/CMakeFiles/includes.rsp",
        format!("-I\"{}\" -isystem gen\r\n", folder.path("my include").display()),
    );
    let command = r#"ccache /gone/nvcc -forward-unknown-to-host-compiler -DTEXT=\"a\" -DA=1,B -DN=1 --options-file
        CMakeFiles/includes.rsp "--generate-code=arch=compute_75,code=[compute_75,sm_75]" -gencode=arch=compute_80,code=sm_80
        -gencode arch=compute_100,code=sm_100 -Xcompiler=-Wall,-DHOST --use_fast_math -MD -MT k.o -x cu -c ../src/k.cu -o k.o"#;
    let entries = json!([
        {"directory": folder.path("build"), "file": folder.path("saxpy.cu"), "arguments": ["nvcc", "-G", "-arch=sm_100", "-DT=a b"]},
        {"directory": ".", "file": "../src/k.cu", "command": command},
    ]);
    folder.write("build/compile_commands.json", entries.to_string());
    folder
}

#[test]
fn a_projects_database_gives_the_flags() {
    const FLAGS: &str = r#"--use_fast_math -DTEXT="a" -DA=1 -DB -DN=1 -DHOST -Imy include -isystem=BUILD/gen"#;
    let folder = project("nvcc");
    assert_eq!(flags(&folder, "run src/k.cu"), format!("-arch=sm_80 {FLAGS}"));
    assert_eq!(flags(&folder, "run src/k.cuh -c sm_75"), format!("-arch=sm_75 {FLAGS}"));
    assert_eq!(flags(&folder, "run saxpy.cu -D T=2"), "-arch=sm_80 -G -DT=2");
    assert_eq!(flags(&folder, "run src/k.cu --compile-commands none"), "-arch=sm_80");
    has_lines(&noted(&folder, "files"), &[r#""-DTEXT=\"a\"""#, "\"-DHOST\""]);

    run(&folder, "inspect src/other.cu", &[]).exits(0).says(&["has no command for"]);
    run(&folder, "inspect src/other.cu --compile-commands build", &[]).exits(2).says(&["has no command for"]);
    folder.write("build/CMakeFiles/includes.rsp", "@CMakeFiles/includes.rsp");
    run(&folder, "inspect src/k.cu", &[]).exits(2).says(&["includes.rsp names itself"]);
    folder.write("build/compile_commands.json", "[{");
    run(&folder, "inspect src/k.cu", &[]).exits(2).says(&["compile_commands.json: EOF", "line 1"]);
}

#[test]
fn a_database_that_was_only_found_runs_none_of_its_projects_programs() {
    let folder = with_compilers(&["nvcc"]);
    fs::create_dir(folder.path("own")).unwrap();
    fs::hard_link(folder.path("bin/nvcc"), folder.path("own/clang")).unwrap();
    let command = format!("{} -fplugin=x.so -fno-rtti", folder.path("own/clang").display());
    folder.write("compile_commands.json", json!([{"file": "saxpy.cu", "command": command}]).to_string());
    run(&folder, "inspect saxpy.cu", &[]).exits(0).says(&["with nvcc", "`-fplugin=x.so` is left out"]);
    run(&folder, "inspect saxpy.cu --compile-commands .", &[]).exits(0).says(&["with clang"]);
    assert!(noted(&folder, "arguments").contains("-fno-rtti") && !noted(&folder, "arguments").contains("plugin"));
}

#[test]
fn no_output_replaces_what_the_compiler_read() {
    let folder = project("clang");
    folder.write("my header.inc", "");
    for file in ["my header.inc", "build/compile_commands.json", "build/CMakeFiles/includes.rsp"] {
        let before = folder.read(file);
        run(&folder, "run src/k.cu --timeline", &[file]).exits(2);
        assert_eq!(folder.read(file), before);
    }
}

#[test]
fn a_sweep_file_lists_flags_and_its_store_tells_them_apart() {
    let folder = with_compilers(&["nvcc"]);
    folder.write("study.ron", r#"(version: 1, launches: ["saxpy.cu"], compiler_flags: ["-DN=4", "--ftz=true"])"#);
    answer_with(&folder, "", &many_live_values());
    let line = "sweep --file study.ron --grid 1 --block 1 -a zeros:f32:48";
    run(&folder, line, &[]).exits(0);
    has_lines(&(noted(&folder, "arguments") + &noted(&folder, "files")), &["--ftz=true", "\"-DN=4\""]);
    let uncapped = noted(&folder, "sweep.csv");
    run(&folder, line, &["-maxrregcount=32"]).exits(0);
    assert_ne!(noted(&folder, "sweep.csv"), uncapped);
}

#[test]
fn nvcc_is_found_under_cuda_home_and_takes_any_temporary_folder() {
    let folder = with_compilers(&["clang", "nvcc"]);
    ["toolkit/bin", "a, b"].iter().for_each(|name| fs::create_dir_all(folder.path(name)).unwrap());
    fs::rename(folder.path("bin/nvcc"), folder.path("toolkit/bin/nvcc")).unwrap();
    for variable in ["CUDA_HOME", "CUDA_PATH"] {
        let mut command = folder.command("inspect saxpy.cu");
        command.env_clear().env("PATH", folder.path("bin")).env(variable, folder.path("toolkit")).env("TMPDIR", "a, b");
        Run::of(&mut command).exits(0).says(&["with nvcc"]);
    }
    // nvcc parts the value at a bare comma, and its shell at a bare space.
    assert!(noted(&folder, "arguments").lines().any(|line| line.starts_with("\"@/") && line.contains("/a\\, b/")));
}

#[test]
fn the_target_is_the_configs_compute_capability_and_utf_16_source_is_decoded() {
    let folder = with_compilers(&["nvcc"]);
    folder.write("turing.ron", r#"(extends: "sm_75")"#);
    folder.write("wide.cu", Vec::from_iter("\u{feff}// é\r\nint x;".encode_utf16().flat_map(u16::to_le_bytes)));
    run(&folder, "inspect wide.cu --config turing.ron", &[]).exits(0).says(&["for sm_75"]);
    has_lines(&noted(&folder, "files"), &["// é", "int x;"]);
}

#[test]
#[ignore = "needs clang"]
fn clangs_fast_maths_is_nvccs_in_every_standard() {
    let folder = Folder::new();
    folder.write("k.cu", "__global__ void k(float* x) { *x = sqrtf(tanhf(*x) / (1.0f + expf(-*x))); }");
    for standard in [11, 14, 20] {
        let ptx = with_clang(&folder, &format!("lower k.cu --use_fast_math -std=c++{standard}"));
        ptx.shows(&["tanh.approx.f32", "ex2.approx.ftz.f32", "div.approx.ftz.f32", "sqrt.approx.ftz.f32"]);
    }
}
