//! The rules between the library and its front ends that Cargo cannot keep, as they are one package.

use std::path::PathBuf;

/// The lines of the Rust files under these folders, but for comments and unit tests, each after its file.
fn code(folders: &[&str]) -> Vec<(PathBuf, String)> {
    let files = folders.iter().flat_map(walkdir::WalkDir::new).map(|entry| entry.unwrap().into_path());
    let files =
        files.filter(|path| path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("tests.rs"));
    let lines = files.flat_map(|path| {
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = text.lines().take_while(|line| !["mod tests {", "#[test]"].contains(&line.trim()));
        Vec::from_iter(lines.filter(|line| !line.trim().starts_with("//")).map(|line| (path.clone(), line.to_owned())))
    });
    let lines = Vec::from_iter(lines);
    assert!(!lines.is_empty());
    lines
}

fn assert_none_has(lines: &[(PathBuf, String)], words: &[&str]) {
    let found = Vec::from_iter(lines.iter().filter(|(_, line)| words.iter().any(|word| line.contains(word))));
    assert!(found.is_empty(), "{found:#?}");
}

const LIBRARY: [&str; 8] = [
    "src",
    "sim/ir/src",
    "sim/arch/src",
    "sim/compiler/src",
    "sim/engine/src",
    "frontends/ptx/src",
    "frontends/sass/src",
    "frontends/trace/src",
];

#[test]
fn the_front_ends_use_no_inner_crate() {
    let crates =
        ["gpusim_ir", "gpusim_arch", "gpusim_compiler", "gpusim_engine", "gpusim_ptx", "gpusim_sass", "gpusim_trace"];
    assert_none_has(&code(&["frontends/cli", "frontends/hardware", "frontends/python/src"]), &crates);
}

#[test]
fn the_library_hides_nothing_prints_nothing_and_leaves_the_process_alone() {
    let words = [
        "doc(hidden)",
        "println!",
        "eprint!",
        "stdout()",
        "stderr()",
        "build_global",
        "global_allocator",
        "current_exe",
    ];
    let mut lines = code(&LIBRARY);
    // A caller may name a standard stream as an output.
    lines.retain(|(path, _)| !path.ends_with("files/destination.rs"));
    assert_none_has(&lines, &words);
}

#[test]
fn the_library_names_no_flag_of_the_command() {
    let flags =
        gpusim::diagnostic::Setting::EVERY.iter().map(|setting| format!("--{}", setting.name().replace('_', "-")));
    let (flags, mut lines) = (Vec::from_iter(flags), code(&LIBRARY));
    // These run other programs, which have flags of the same names, or suggest a whole command for an example.
    let exempt = ["src/sweep/slurm", "src/cuda/nvcc_options.rs", "src/cuda/compiler.rs", "src/example/catalog.rs"];
    lines.retain(|(path, _)| !exempt.iter().any(|start| path.starts_with(start)));
    assert_none_has(&lines, &Vec::from_iter(flags.iter().map(String::as_str)));
}
