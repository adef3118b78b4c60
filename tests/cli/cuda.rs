//! `.cu` files, with scripts in the place of compilers, and with a real clang.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Folder, Run};

mod building;
mod headers;
mod kernels;

/// Notes its arguments and the files that they name, and answers with saxpy.ptx.
const COMPILER: &str = r#"#!/bin/sh
PATH=/usr/bin:/bin
case "$*" in
  --list-gpu-arch) printf 'compute_75\ncompute_80\ncompute_100\n'; exit;;
  *--print-supported-cpus) printf '\tsm_20\n\tsm_70\n\tsm_90\n\tsm_90a\n' >&2; exit;;
  *-DBROKEN*) echo 'saxpy.cu:3:1: error: no such name' >&2; exit 1;;
  *-DARRAY*) echo 'error: an automatic "__device__" variable declaration is not allowed inside a device function body' >&2; exit 1;;
esac
for argument; do
  printf '%s\n' "$argument" >>arguments
  case "$argument" in @*) cat "${argument#@}" >>files;; *.cu) cat "$argument" >>files;; esac
  if [ "$previous" = -MF ]; then printf 'module: my\\ header.inc \\\n' >"$argument"; fi
  previous=$argument
done
if grep -qs gpusim_instance files; then cp instances.ptx "$argument"; else cp saxpy.ptx "$argument"; fi
"#;

fn with_compilers(names: &[&str]) -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.path("bin")).unwrap();
    folder.write("compiler", COMPILER);
    fs::set_permissions(folder.path("compiler"), fs::Permissions::from_mode(0o755)).unwrap();
    for name in names {
        // Were this process to write the script, another test's child could hold it open, and so keep it from running.
        assert!(
            Command::new("cp")
                .arg(folder.path("compiler"))
                .arg(folder.path("bin").join(name))
                .status()
                .unwrap()
                .success()
        );
    }
    folder.write(
        "saxpy.ron",
        r#"(version: 1, launches: [(grid: 3, block: 32, args: ["i32:0", "f32:2", "u64:0", "u64:0"])])"#,
    );
    folder
}

fn run(folder: &Folder, line: &str, more: &[&str]) -> Run {
    Run::of(folder.command(line).args(more).env_clear().env("PATH", folder.path("bin")))
}

fn noted(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

#[test]
fn nvcc_comes_first_then_clang_then_the_newest_versioned_clang() {
    let names = ["nvcc", "clang", "clang-19", "clang-9", "clang-format-20"];
    for first in 0..4 {
        let run = run(&with_compilers(&names[first..]), "inspect saxpy.cu", &[]);
        run.exits(0).says(&[&format!("with {} for", names[first])]);
    }
    run(&with_compilers(&names[4..]), "run saxpy.cu", &[]).exits(2).says(&["saxpy.cu", "Install clang", "nvcc"]);
}

#[test]
fn the_architecture_is_the_nearest_that_the_compiler_has() {
    for (compiler, config, flag) in [
        ("nvcc", "sm_86+block_memory", "-arch=compute_80\n-lineinfo\n"),
        ("nvcc", "sm_20", "-arch=compute_75\n"),
        ("clang", "sm_90", "--cuda-gpu-arch=sm_90\n"),
        ("clang", "sm_13", "--cuda-gpu-arch=sm_20\n"),
    ] {
        let folder = with_compilers(&[compiler]);
        run(&folder, "inspect saxpy.cu --config", &[config]).exits(0);
        assert!(noted(&folder, "arguments").contains(flag), "{compiler} {config}");
    }
}

#[test]
fn launch_files_and_sources_find_one_another() {
    let folder = with_compilers(&["clang"]);
    run(&folder, "run saxpy.cu --require grid_size.0==3", &[]).exits(0).shows(&["Launch file: saxpy.ron"]);
    folder.write("named.ron", noted(&folder, "saxpy.ron").replace("version: 1,", r#"version: 1, ptx: "saxpy.cu","#));
    run(&folder, "run named.ron", &[]).exits(0).says(&["Compiled saxpy.cu"]);
    folder.write("alone.ron", folder.read("saxpy.ron"));
    folder.write("alone.cu", "");
    run(&folder, "run alone.ron", &[]).exits(0).says(&["Compiled alone.cu"]);
}

#[test]
fn each_side_of_a_comparison_has_its_own_macros_and_architecture() {
    let folder = with_compilers(&["clang"]);
    let line = "compare saxpy.cu -D ALL -c sm_90 -D N=1 -c sm_90 -D N=2 -c sm_70 -D N=2";
    run(&folder, line, &[]).exits(0);
    let arguments = noted(&folder, "arguments");
    let chosen: Vec<_> = arguments.lines().filter(|line| line.starts_with("-D") || line.contains("arch=")).collect();
    let side = |arch, n| format!("--cuda-gpu-arch=sm_{arch} -DALL -DN={n}");
    assert_eq!(chosen.join(" "), [side(90, 1), side(90, 2), side(70, 2)].join(" "));
}

#[test]
fn the_users_text_reaches_clang_as_it_is_and_nvcc_only_in_files() {
    const NAME: &str = "-odd \"it's\" $name.cu";
    let compile = |compiler| {
        let folder = with_compilers(&[compiler]);
        folder.write(NAME, "");
        run(&folder, "inspect", &["-I", "odd, folder", "-DTEXT=\"odd\"", "--", NAME]).exits(0);
        (
            folder.path("").canonicalize().unwrap().display().to_string(),
            noted(&folder, "arguments"),
            noted(&folder, "files"),
        )
    };
    let (here, arguments, _) = compile("clang");
    for expected in [format!("{here}/{NAME}"), format!("-I{here}/odd, folder"), "-DTEXT=\"odd\"".into()] {
        assert!(arguments.lines().any(|line| line == expected), "{expected} is not in {arguments}");
    }
    let (here, arguments, files) = compile("nvcc");
    assert!(!arguments.contains(['"', '$', ',']), "{arguments}");
    for expected in
        [format!("#include <{here}/{NAME}>"), format!("\"-I{here}/odd, folder\""), r#""-DTEXT=\"odd\"""#.into()]
    {
        assert!(files.lines().any(|line| line == expected), "{expected} is not in {files}");
    }
}

#[test]
fn failures_name_their_cause() {
    let folder = with_compilers(&["clang"]);
    run(&folder, "run saxpy.cu -D BROKEN", &[])
        .exits(2)
        .says(&["3:1: error: no such name", "could not compile saxpy.cu"]);
    run(&folder, "run absent.cu", &[]).exits(2).says(&["cannot read absent.cu"]);
    run(&folder, "run saxpy.ptx -D N=1", &[]).exits(2).says(&["macros are for a .cu file"]);
    run(&folder, "compare --suite -D N=1 -c sm_20 -c sm_90", &[]).exits(2).says(&["--define N=1 cannot apply"]);
    folder.write("saxpy.ptx", ".version 8.0\n.entry k( {");
    run(&folder, "run saxpy.cu", &[]).exits(2).says(&["the PTX of saxpy.cu:2:"]);
}

#[test]
fn a_device_array_in_a_function_points_to_block_memory() {
    let folder = with_compilers(&["clang"]);
    run(&folder, "run saxpy.cu -D ARRAY", &[]).exits(2).says(&["is not allowed", "gpusim.cuh", "GPUSIM_BLOCK"]);
    assert!(!run(&folder, "run saxpy.cu -D BROKEN", &[]).exits(2).stderr.contains("block memory"));
}

#[test]
fn a_source_with_a_main_and_no_launch_points_to_exec() {
    let folder = with_compilers(&["clang"]);
    folder.write("app.cu", "int main(int argc, char** argv) { return 0; }");
    folder.write("library.cu", "// int main() {}\nint domain() { return 0; }");
    let notes = |line: &str| run(&folder, line, &[]).stderr.matches("`gpusim exec app.cu` runs the program's").count();
    for line in [
        "run app.cu",
        "run app.cu --all",
        "run app.cu -k absent",
        "inspect app.cu -k absent",
        "advise app.cu",
        "compare app.cu -c sm_70 -c sm_90",
        "sweep app.cu --vary block=32,64 -o table.csv",
    ] {
        assert_eq!(notes(line), 1, "{line}");
    }
    assert_eq!(notes("run app.cu --launch saxpy.ron") + notes("inspect app.cu"), 0);
    assert!(!run(&folder, "run library.cu", &[]).exits(0).stderr.contains("exec"));
}

/// Runs with every folder that has an nvcc taken off `PATH`.
fn clang_run(folder: &Folder, line: &str) -> Run {
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(std::env::split_paths(&path).filter(|folder| !folder.join("nvcc").exists()));
    Run::of(folder.command(line).env("PATH", path.unwrap()).env_remove("CUDA_HOME").env_remove("CUDA_PATH"))
}

#[track_caller]
fn with_clang(folder: &Folder, line: &str) -> Run {
    clang_run(folder, line).exits(0).says(&["with clang"])
}

#[test]
#[ignore = "needs clang"]
fn clang_compiles_the_examples_and_the_built_ins_with_line_info() {
    let folder = Folder::new();
    with_clang(&folder, "run transpose.cu --functional").shows(&["Outputs are as expected"]);
    for config in ["sm_20", "sm_90"] {
        let line = format!("run builtins.cu -c {config} -k builtins --grid 1 --block 32 -a ramp:f32:128");
        with_clang(&folder, &line).shows(&["lane 31 has 127.0"]);
    }
    let source = folder.path("saxpy.cu").canonicalize().unwrap();
    let ptx = with_clang(&folder, "lower saxpy.cu").shows(&[&format!("\"{}\"", source.display()), ".loc\t1 4", "fma."]);
    assert!(ptx.stdout.matches(".file").count() == 1 && !ptx.stdout.contains(".local"), "{}", ptx.stdout);
}

#[test]
#[ignore = "needs clang"]
fn clangs_maths_agrees_with_the_hosts() {
    let folder = Folder::new();
    let inputs =
        "0:1e-40:1e-6:0.17:0.18:0.7:0.999:1:1.001:1.5:-3:3.1415927:10:-80:88:100:-1000:54321:3e38:inf:-inf:nan";
    let count = inputs.split(':').count();
    for (element, epsilon, least) in
        [("f32", f32::EPSILON.into(), f32::MIN_POSITIVE.into()), ("f64", f64::EPSILON, f64::MIN_POSITIVE)]
    {
        let buffers = format!("-a values:{element}:{inputs} -a zeros:{element}:{}", 12 * count);
        with_clang(&folder, &format!("run builtins.cu -k maths_{element} --grid 1 --block {count} {buffers} --dump ."));
        let rounded = |value: f64| if element == "f32" { f64::from(value as f32) } else { value };
        let read = |name| -> Vec<f64> {
            let double = |pair: &[u32]| f64::from_bits(u64::from(pair[1]) << 32 | u64::from(pair[0]));
            match element {
                "f32" => folder.floats(name).into_iter().map(f64::from).collect(),
                _ => folder.words(name).chunks(2).map(double).collect(),
            }
        };
        for (x, found) in read("arg0.npy").into_iter().zip(read("arg1.npy").chunks(12)) {
            let (rising, waves) =
                ([x.exp(), x.exp2(), x.ln(), x.log2(), x.log10(), x.tanh()], [x.sin(), x.cos(), x.tan()]);
            let expected = [&rising[..], &waves, &[x.powf(1.5), x.powf(-5.0), x.sqrt()]].concat();
            for (index, (expected, &found)) in expected.into_iter().map(rounded).zip(found).enumerate() {
                // The limits that include/clang/gpusim_maths.h gives.
                let allowed = match index {
                    6..9 if x.is_finite() && x.abs() > 1e5 => continue,
                    9..11 => 4.0 + expected.abs().log2().abs(),
                    _ => 4.0,
                };
                let is_close = (found - expected).abs() <= allowed * epsilon * expected.abs().max(least);
                let is_same = found == expected || (found.is_nan() && expected.is_nan());
                let is_right = is_same || (expected.is_normal() && is_close);
                assert!(is_right, "{element} function {index} of {x:e} is {expected:e}, not {found:e}");
            }
        }
    }
}
