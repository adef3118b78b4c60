//! Launches that the flags leave partly or wholly open.

use serde_json::Value;

use crate::support::Folder;

/// The flags that a command guessed, and its report.
fn guess(folder: &Folder, line: &str) -> (String, Value) {
    let run = folder.ok(&format!("{line} --json"));
    let flags = run.stderr.lines().find(|line| line.starts_with("  --")).unwrap().trim();
    (flags.into(), serde_json::from_str(&run.stdout).unwrap())
}

fn product(sizes: &Value) -> u64 {
    sizes.as_array().unwrap().iter().map(|size| size.as_u64().unwrap()).product()
}

#[test]
fn a_bare_command_does_real_work_and_its_flags_repeat_it() {
    let folder = Folder::new();
    folder.write("kernel.ptx", folder.read("saxpy.ptx"));
    let bare = "run kernel.ptx --config sm_20.ron";
    let (flags, guessed) = guess(&folder, &format!("{bare} --dump first"));
    assert_eq!(
        guessed["global"]["store"]["bytes_used"],
        4 * product(&guessed["grid_size"]) * product(&guessed["block_size"])
    );
    assert!(guessed["notes"].to_string().contains("guessed launch"));

    let copied = folder.json(&format!("{bare} {flags} --dump second"));
    assert!(!copied["notes"].to_string().contains("guessed"));
    assert_eq!(copied["cycles"], guessed["cycles"]);
    assert_eq!(folder.floats("first/arg3.npy"), folder.floats("second/arg3.npy"));
}

#[test]
fn a_matrix_gets_a_square_grid_and_a_matching_size() {
    let (flags, report) = guess(&Folder::new(), "run kernels.ptx --kernel multiply --functional");
    assert_eq!(report["block_size"].to_string(), "[16,16,1]");
    assert_eq!(report["grid_size"][0], report["grid_size"][1]);
    assert!(flags.ends_with(&format!("--arg i32:{}", 16 * report["grid_size"][0].as_u64().unwrap())), "{flags}");
}

#[test]
fn memory_grows_to_what_the_kernel_touches() {
    let folder = Folder::new();
    let (flags, report) = guess(&folder, "run kernels.ptx --kernel scatter_far --grid 32 --functional");
    assert!(flags.contains("--grid 32 ") && flags.contains("zeros:f64:") && flags.contains("random:f64:"), "{flags}");
    assert_eq!(report["warnings"].to_string(), "[]");
    let (flags, _) = guess(&folder, "run kernels.ptx --kernel three_tables --block 96 --functional");
    assert!(flags.contains(&format!("--block 96 --shared {} ", 3 * 96 * 4)), "{flags}");
}

#[test]
fn the_block_shrinks_to_fit_a_static_tile() {
    let (flags, _) = guess(&Folder::new(), "run kernels.ptx --kernel small_tile --functional");
    assert!(flags.contains("--block 64 "), "{flags}");
}

#[test]
fn pointers_are_found_inside_structs() {
    let folder = Folder::new();
    guess(&folder, "run kernels.ptx --kernel fill_view --grid 2 --block 32 --dump .");
    let buffer = folder
        .path(".")
        .read_dir()
        .unwrap()
        .flatten()
        .find(|file| file.file_name().to_string_lossy().starts_with("arg0_"));
    let values = folder.floats(buffer.unwrap().file_name().to_str().unwrap());
    assert_eq!(values.iter().filter(|&&value| value != 0.0).count(), 64);
}

#[test]
fn the_grid_covers_given_buffers() {
    let (flags, _) = guess(&Folder::new(), "run kernels.ptx -k copy -a zeros:i32:3K -a zeros:i32:5K --functional");
    assert!(flags.contains("--grid 12 --block 256 "), "{flags}");
}

#[test]
fn a_grid_that_shrinks_to_avoid_a_fault_says_so() {
    let folder = Folder::new();
    let saxpy = |x: u32| format!("run saxpy.ptx -a i32:1000 -a f32:2 -a zeros:f32:{x} -a zeros:f32:1000 --functional");
    folder.ok(&saxpy(600)).shows(&["--grid 2 "]).says(&["made smaller", "--grid 3 --block 256", "`arg2`"]);
    assert_eq!(folder.ok(&saxpy(1000)).stderr, "");
}

#[test]
fn a_kernel_that_no_trial_finishes_is_announced() {
    Folder::new().run("run kernels.ptx -k count_forever --max-instructions 5000").exits(3).says(&["may never end"]);
}

#[test]
fn a_fault_that_no_guess_avoids_is_a_warning() {
    let folder = Folder::new();
    let (flags, report) = guess(&folder, "run kernels.ptx --kernel follow");
    assert!(report["warnings"].to_string().contains("the guess is the likely cause"));
    assert_eq!(folder.json(&format!("run kernels.ptx {flags}"))["cycles"], report["cycles"]);
}

#[test]
fn a_fault_that_is_no_access_still_stops_the_run() {
    let run = Folder::new().run("run kernels.ptx --kernel sample").exits(3).says(&["launch file"]);
    assert!(!run.stdout.contains("--keep-going"));
}

#[test]
fn a_tile_has_a_thread_for_each_element_that_is_stored_once() {
    let folder = Folder::new();
    folder.write("once.ptx", include_str!("../../examples/tutorial/tiled.ptx"));
    // It would otherwise read a part of the tile that nothing wrote.
    assert!(guess(&folder, "run once.ptx --functional --check").0.contains("--block 32,32 "));
    folder.write("four.ptx", include_str!("../../traces/kernels/classic.ptx"));
    assert!(guess(&folder, "run four.ptx --kernel transpose_tiled --functional --check").0.contains("--block 32,8 "));
}
