//! `gpusim example`

use std::fs;
use std::path::Path;

use crate::support::{EmptyFolder, files_under, first_column};

fn names() -> Vec<String> {
    let names = first_column(&EmptyFolder::new().ok("gpusim example").stdout);
    assert!(names.contains(&"saxpy".into()), "{names:?}");
    names
}

#[test]
fn together_they_are_every_file_under_examples() {
    let folder = EmptyFolder::new();
    for name in names() {
        folder.ok(&format!("gpusim example {name}"));
    }
    let (written, mut sources) = (folder.files(), files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples")));
    // Cargo runs the Rust programs.
    sources.retain(|path, _| path.extension().is_none_or(|extension| extension != "rs"));
    let left_out: Vec<_> = sources.keys().filter(|path| written.get(*path) != sources.get(*path)).collect();
    assert!(left_out.is_empty(), "src/example/catalog.rs lacks {left_out:?}");
    assert_eq!(written.len(), sources.len());
}

#[test]
fn each_suggests_a_command_that_works_with_its_files_alone() {
    // The Python tests run Triton's, and .ci/install runs the program, which needs a CUDA compiler.
    for name in names().into_iter().filter(|name| name != "triton" && name != "program") {
        let folder = EmptyFolder::new();
        let said = folder.ok(&format!("gpusim example {name} \"Ann's kernels/new\"")).stdout;
        folder.ok(said.lines().last().unwrap());
    }
}

#[test]
fn a_folder_named_like_a_flag_is_suggested_as_a_path() {
    EmptyFolder::new().ok("gpusim example -- saxpy -x").shows(&["gpusim run ./-x/saxpy.ptx"]);
}

#[test]
fn an_edited_file_stops_every_write_unless_forced() {
    let [folder, fresh] = [EmptyFolder::new(), EmptyFolder::new()];
    fresh.ok("gpusim example saxpy");
    // As long as the original, so that only its contents tell them apart.
    let edited = fs::read_to_string(fresh.path("saxpy.ron")).unwrap().replace("f32:2", "f32:3");
    fs::write(folder.path("saxpy.ron"), &edited).unwrap();

    folder.run("gpusim example saxpy").exits(2).says(&["saxpy.ron", "--force"]);
    assert_eq!(folder.files(), [("saxpy.ron".into(), edited.into_bytes())].into());

    folder.ok("gpusim example saxpy --force");
    assert_eq!(folder.files(), fresh.files());
}

#[test]
fn a_second_run_writes_only_what_is_missing() {
    let folder = EmptyFolder::new();
    folder.ok("gpusim example saxpy");
    fs::remove_file(folder.path("saxpy.cu")).unwrap();
    let said = folder.ok("gpusim example saxpy").stdout;
    assert_eq!(first_column(&said), ["Wrote", "Already", "Already"]);
    assert_eq!(folder.files().len(), 3);
}

#[test]
fn not_even_force_replaces_a_folder_with_a_file_or_the_reverse() {
    let folder = EmptyFolder::new();
    fs::create_dir(folder.path("transpose.ron")).unwrap();
    fs::write(folder.path("sweeps"), "mine").unwrap();
    let before = folder.files();
    folder.run("gpusim example transpose --force").exits(2).says(&["transpose.ron", "not a file"]);
    folder.run("gpusim example sweeps --force").exits(2).says(&["cannot write sweeps"]);
    assert_eq!(folder.files(), before);
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let folder = EmptyFolder::new();
    folder.run("gpusim example transpsoe").exits(2).says(&["transpsoe", "similar value exists: 'transpose'"]);
    assert!(folder.files().is_empty());
}
