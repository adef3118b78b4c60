//! Placement from flags and launch files, and what `inspect` says of it.

use serde_json::{Value, json};

use crate::support::Folder;

/// As nvcc names things. The depot has an array with a dynamic index, one whose address escapes, and one with neither.
const PTX: &str = ".version 7.0 .target sm_70 .address_size 64
.entry k(.param .u64 out) {
    .local .align 16 .b8 __local_depot0[96]; .shared .align 4 .b8 _ZZ1kPiE4tile[128];
    .reg .b64 %SP, %SPL, %rd<6>; .reg .b32 %r<4>;
    mov.u64 %SPL, __local_depot0; cvta.local.u64 %SP, %SPL; ld.param.u64 %rd0, [out]; mov.u32 %r0, %tid.x;
    add.u64 %rd1, %SPL, 0; mad.wide.u32 %rd1, %r0, 4, %rd1;
    st.local.u32 [%rd1], %r0;
    add.u64 %rd2, %SP, 64;
    st.global.u64 [%rd0+8], %rd2;
    add.u64 %rd3, %SPL, 80; st.local.u32 [%rd3], 5; st.shared.u32 [_ZZ1kPiE4tile], 7;
    ld.local.u32 %r1, [%rd3]; ld.shared.u32 %r2, [_ZZ1kPiE4tile]; add.u32 %r1, %r1, %r2; st.global.u32 [%rd0], %r1;
}";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("k.ptx", PTX);
    folder
}

#[test]
fn inspect_splits_the_depot_and_says_why_each_part_is_local() {
    let inspect = |flags: &str| folder().json(&format!("inspect k.ptx {flags}"))["kernels"][0].clone();
    let why = |cause: &str, line: u32| json!({"cause": cause, "ptx_line": line});
    let expected = json!([
        {"name": "__local_depot0+0", "scope": "thread", "bytes": 64, "home": "local", "why_local": why("dynamic_index", 7)},
        {"name": "__local_depot0+64", "scope": "thread", "bytes": 16, "home": "local",
         "why_local": why("address_escapes", 9), "held_by": why("address_escapes", 9)},
        {"name": "__local_depot0+80", "scope": "thread", "bytes": 16, "home": "local", "why_local": why("rest_of_frame", 7)},
        {"name": "tile", "scope": "block", "bytes": 128, "home": "shared"},
    ]);
    let mut found = inspect("")["placeables"].take();
    let reasons =
        found.as_array_mut().unwrap().iter_mut().flat_map(|variable| variable.as_object_mut().unwrap().values_mut());
    let texts = Vec::from_iter(reasons.filter_map(|reason| reason.as_object_mut()?.remove("text")));
    assert_eq!(found, expected);
    assert_eq!(texts[0], "a dynamic index at PTX line 7");

    let moved = inspect("--config sm_10+block_memory --block 64 --place tile=block --place __local_depot0+80=register");
    let homes: Vec<&Value> = moved["placeables"].as_array().unwrap().iter().map(|each| &each["home"]).collect();
    assert_eq!(homes, ["local", "local", "register", "block"]);
    assert_eq!((&moved["local_bytes"], &moved["block_memory"]["slots"]), (&json!(80), &json!(8 * 16)));
}

#[test]
fn inspect_names_spilled_registers_and_the_line_of_most_pressure() {
    let folder = Folder::new();
    let each = |line: &dyn Fn(u32) -> String| (0..12).map(line).collect::<String>();
    let (loads, stores) = (
        each(&|n| format!("ld.volatile.shared.u32 %v{n}, [s];\n")),
        each(&|n| format!("st.volatile.shared.u32 [s], %v{n};\n")),
    );
    folder.write("k.ptx", format!(".entry k() {{ .shared .b32 s; .reg .b32 %v<12>;\n{loads}{stores}}}"));
    // All 12 are live at the last load, so 4 give way.
    let run = folder.run("inspect k.ptx --config sm_10 --max-registers 8").exits(0);
    let run = run.shows(&["register pressure at PTX line 13: %v"]);
    assert_eq!(run.stdout.matches(" %v").count(), 4, "{}", run.stdout);
}

#[test]
fn a_launch_file_places_and_a_flag_overrides_it() {
    let folder = folder();
    folder.write(
        "k.ron",
        r#"(version: 1, launches: [(grid: 1, block: 1, args: ["zeros:u32:4"], place: ["tile=block"])],
        expect: [(buffer: "arg0", from: 0, equals: "values:u32:12")])"#,
    );
    let stores = |flags: &str| {
        folder.json(&format!("run k.ron --config sm_20+block_memory {flags}"))["block"]["store"]["requests"].clone()
    };
    assert_eq!([stores(""), stores("--place tile=shared")], [1, 0]);
    folder.run("run k.ron --config sm_20").exits(2).says(&["k.ptx:3", "sm_20+block_memory"]);
    folder.run("run k.ron --place tile=global").exits(2).says(&["NAME=register|local|shared|block"]);
    folder.run("run k.ron --assume-space x=shared").exits(2).says(&["`x` is not the number of a line"]);
}

#[test]
fn a_name_need_be_in_only_one_of_the_kernels() {
    let folder = folder();
    folder.write("two.ptx", format!("{PTX} .entry other() {{ ret; }}"));
    folder.write("two.ron", r#"(version: 1, launches: [(kernel: "other", grid: 1, block: 1), (kernel: "k", grid: 1, block: 1, args: ["zeros:u32:4"])])"#);
    for command in ["run two.ron", "inspect two.ptx"] {
        folder.ok(&format!("{command} --config sm_20+block_memory --place tile=block"));
        folder.run(&format!("{command} --place tlie=shared")).exits(2).says(&["nothing called `tlie`"]);
    }
    folder
        .run("compare --suite --config sm_10 --config sm_10 --place tlie=shared")
        .exits(2)
        .says(&["nothing called `tlie`"]);
}

#[test]
fn a_forgotten_size_and_idle_block_memory_are_pointed_out() {
    let folder = Folder::new();
    folder.write("k.ptx", ".extern .local .b8 scratch[]; .entry k() { .reg .b32 %r; mov.u32 %r, scratch; }");
    let command =
        "compare k.ptx --grid 1 --block 1 --config sm_10+dynamic_local --config sm_20+dynamic_local+block_memory";
    folder.ok(command).says(&["no --local was given", "nothing is in block memory"]);
    assert!(!folder.ok(&command.replace("--grid", "--local 8 --grid")).stderr.contains("--local"));
}
