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
    let folder = with_kernel("mov.u64 %b, 8; st.global.u32 [%b], 1; st.global.u32 [%a], 1;");
    let (flags, report) = guess(&folder, "run k.ptx");
    assert!(report["warnings"].to_string().contains("the guess is the likely cause"));
    assert_eq!(folder.json(&format!("run k.ptx {flags}"))["cycles"], report["cycles"]);
}

#[test]
fn a_fault_that_is_no_access_still_stops_the_run() {
    let run = with_kernel("st.global.u32 [%a], 1; trap;").run("run k.ptx").exits(3).says(&["trap"]);
    assert!(!run.stdout.contains("--keep-going"));
}

#[test]
fn a_kernel_that_no_guess_sets_to_work_is_announced_and_meets_no_check() {
    let folder = with_kernel("mov.u32 %r, %tid.x; setp.eq.u32 %p, %r, 5000; @%p st.global.u32 [%a], 1;");
    folder.ok("run k.ptx").says(&["under no guessed launch did the kernel touch its buffers"]);
    assert_ne!(folder.run("run k.ptx --require cycles<1M").code, Some(0));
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

/// Holds k.ptx, in which `%a` is the kernel's one pointer.
fn with_kernel(body: &str) -> Folder {
    let start = ".entry k(.param .u64 out) { .reg .u64 %a, %b; .reg .u32 %r; .reg .pred %p; ld.param.u64 %a, [out];";
    let folder = Folder::new();
    folder.write(
        "k.ptx",
        format!(".version 8.0\n.target sm_90\n.address_size 64\n{start}\n{}\n}}", body.replace("; ", ";\n")),
    );
    folder
}

/// The flags guessed for a kernel that stores one element of this size for each thread, which it must do with no
/// fault, and again when the flags are pasted.
#[track_caller]
fn working_guess(folder: &Folder, input: &str, element_bytes: u64) -> String {
    let (flags, report) = guess(folder, &format!("run {input} --check"));
    assert_eq!(report["warnings"].to_string(), "[]", "{flags}");
    let threads = product(&report["grid_size"]) * product(&report["block_size"]);
    assert_eq!(report["global"]["store"]["bytes_used"], element_bytes * threads, "{flags}");
    let file = input.split(' ').next().unwrap();
    let pasted = folder.json(&format!("run {file} --check {}", flags.replace('\'', "")));
    assert_eq!((&pasted["cycles"], &pasted["global"]), (&report["cycles"], &report["global"]), "{flags}");
    flags
}

#[track_caller]
fn guess_has(kernel: &str, element_bytes: u64, part: &str) {
    let flags = working_guess(&Folder::new(), &format!("guesses.ptx --kernel {kernel}"), element_bytes) + " ";
    assert!(flags.contains(part), "{flags}");
}

#[test]
fn the_block_matches_a_barriers_count() {
    guess_has("meet", 4, "--block 512 ");
}

#[test]
fn the_block_matches_a_shared_array_that_it_must_fill() {
    guess_has("reverse_20", 4, "--block 20 ");
    guess_has("reverse_512", 4, "--block 512 ");
}

#[test]
fn a_thread_number_that_counts_through_all_axes_gives_the_block_no_shape() {
    guess_has("ranked --grid 4", 4, "--block 256 ");
}

#[test]
fn a_lock_starts_open() {
    let (flags, report) = guess(&Folder::new(), "run guesses.ptx --kernel locked --grid 1 --block 2");
    assert_eq!(report["global"]["store"]["bytes_used"], 2 * 4, "{flags}");
}

#[test]
fn the_factors_of_a_bound_share_the_grid() {
    guess_has("scale", 4, "--arg i32:256 --arg i32:256 ");
}

#[test]
fn integers_take_the_constants_that_guard_the_work() {
    guess_has("modes --grid 4", 4, "--arg i32:3 --arg i32:70 ");
}

#[test]
fn a_loop_between_two_parameters_is_not_empty() {
    let (flags, report) = guess(&Folder::new(), "run guesses.ptx --kernel between --grid 4");
    assert_ne!(report["global"]["load"]["requests"], 0, "{flags}");
}

#[test]
fn a_buffer_has_room_before_a_pointer_that_looks_back() {
    guess_has("look_back --grid 4", 4, ")+512");
}

#[test]
fn the_starts_of_rows_ascend() {
    guess_has("sparse_rows --grid 4", 4, "--arg offsets:i32:");
}

#[test]
fn a_register_that_is_used_again_does_not_hide_a_pointer() {
    let folder = with_kernel(
        "mov.u32 %r, %tid.x; cvt.u64.u32 %b, %r; mov.u64 %a, %b; mul.lo.u64 %b, %a, 4; ld.param.u64 %a, [out]; \
         add.u64 %b, %b, %a; st.global.u32 [%b], %r;",
    );
    working_guess(&folder, "k.ptx", 4);
}

#[test]
fn tables_of_pointers_are_built() {
    guess_has("rows --grid 4", 4, "--arg pointers:32:random:f32:1K ");
    guess_has("outlined --grid 4", 8, "--arg table:random:f32:1K,i32:1024,u32:0,zeros:f64:");
    guess_has("batched --grid 4", 8, "--arg records:4:random:f32:256,i32:256,u32:0,zeros:f64:");
    guess_has("nested --grid 4", 4, "table:u64:0,(pointers:4:random:f32:256)");
}

#[test]
fn a_guessed_list_ends() {
    guess_has("list --grid 4", 4, "(table:u64:0,f32:0.5");
}

#[test]
fn a_texture_object_is_guessed() {
    let flags = working_guess(&Folder::new(), "kernels.ptx --kernel sample --grid 4", 4);
    assert!(flags.ends_with("--arg texture:random:f32:256x256"), "{flags}");
}

#[test]
fn a_surface_object_has_texels_as_wide_as_its_accesses() {
    let ptx = crate::support::source("tests/machine/data/images.ptx");
    let report = Folder::new().json_of("run --kernel reverse_floats --grid 1 --block 256", &ptx);
    assert_eq!(report["global"]["store"]["bytes_moved"], 256 * 16);
}

#[test]
fn a_buffer_of_another_kind_than_the_kernel_computes_with_is_pointed_out() {
    let folder = Folder::new();
    for (kernel, buffer, warning) in [
        ("look_back", "(ramp:f16:64)+4", "holds f16, but the kernel uses it as f32"),
        ("look_back", "(ramp:i16:64)+4", "holds i16, but the kernel uses it as f32"),
        ("look_back", "(ramp:u8:64)+4", "holds u8, but the kernel uses it as f32"),
        ("add_integers", "ramp:f32:64", "holds f32, but the kernel uses it as 32-bit integers"),
        ("add_integers", "ramp:i16:64", "holds i16, but the kernel uses it as 32-bit integers"),
        ("add_integers", "ramp:u32:64", ""),
        ("add_halves", "ramp:bf16:64", "holds bf16, but the kernel uses it as f16"),
        ("add_halves", "ramp:f32:64", "holds f32, but the kernel uses it as f16"),
        ("add_halves", "ramp:u16:64", ""),
        ("move_floats", "ramp:f16:64", "holds f16, but the kernel uses it as f32"),
        ("move_vectors", "ramp:f16:64", ""),
    ] {
        let run = folder.ok(&format!("run guesses.ptx -k {kernel} --grid 1 --block 1 -a zeros:u8:64 -a {buffer}"));
        assert_eq!(run.stderr.lines().count(), usize::from(!warning.is_empty()), "{kernel}: {}", run.stderr);
        run.says(&[warning]);
    }
}
