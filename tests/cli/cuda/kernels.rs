//! Template kernels, and the names of parameters.

use serde_json::json;

use super::{noted, run, with_clang, with_compilers};
use crate::support::Folder;

const LAUNCH: &str = "--grid 1 --block 1 -a zeros:i32:1 -a i32:5 --print 0";

#[test]
fn a_template_is_instantiated_wherever_a_kernel_is_named() {
    let launch =
        r#"(version: 1, launches: [(kernel: "fill<TILE>", grid: 1, block: 1, args: ["zeros:i32:1", "i32:5"])])"#;
    for line in [
        &format!("run instances.cuh -k fill<TILE> {LAUNCH}")[..],
        "inspect instances.cuh -k fill<TILE>",
        "run instances.ron",
        "advise instances.cuh",
        "sweep instances.cuh",
        "compare instances.cuh -c sm_90 -c sm_86 -k fill<TILE>",
    ] {
        let folder = with_compilers(&["nvcc"]);
        folder.write("instances.ron", launch.replace("version: 1,", r#"version: 1, ptx: "instances.cuh","#));
        run(&folder, line, &[]).exits(0);
        assert!(noted(&folder, "files").contains("\n&fill<TILE>\n"), "{line}");
    }
    let run = run(&with_compilers(&["nvcc"]), "inspect instances.cuh -k fill", &[]);
    run.exits(2).says(&["`fill` is a template", "--kernel 'fill<ARGUMENTS>'"]);
}

/// The PTX as nvcc would give it for a source that launches the instance.
fn with_instance() -> Folder {
    let folder = Folder::new();
    folder.write("instances.ptx", noted(&folder, "instances.ptx").replace(".global .align 8 .u64", "//"));
    folder
}

#[test]
fn an_instance_is_found_as_the_source_spells_it() {
    let folder = with_instance();
    for name in ["fill<32>", "fill<32u,int>", "fill"] {
        folder.ok(&format!("run instances.ptx -k {name} {LAUNCH}")).shows(&["[0]  37"]);
    }
    folder.run("inspect instances.ptx -k fill<3>").exits(2).says(&["no kernel called `fill<3>`"]);
}

#[test]
fn parameters_have_the_names_of_the_source_while_it_is_at_hand() {
    let folder = with_instance();
    let names = || folder.json("inspect instances.ptx")["kernels"][0]["parameter_names"].clone();
    assert_eq!(names(), json!(["out", "offset"]));
    let wrong = folder.run("run instances.ptx --grid 1 --block 1 -a zeros:i32:1 -a i64:5");
    wrong.exits(2).says(&["parameter 1 (offset) takes 4 bytes", "(u64 out, u32 offset)"]);
    folder.write("instances.cuh", "\n".repeat(9) + &noted(&folder, "instances.cuh"));
    assert_eq!(names(), json!([null, null]));
}

#[test]
#[ignore = "needs clang"]
fn clang_instantiates_templates_in_namespaces_and_among_overloads() {
    let folder = Folder::new();
    with_clang(&folder, &format!("run instances.cuh -k fill<TILE/2> {LAUNCH}")).shows(&["[0]  21"]);
    let kernel =
        |ty| format!("template <Op O, bool B> static __global__ void k({ty}* y, int n) {{ *y = 10 * O + B; }}");
    folder.write("k.cu", format!("namespace a {{ enum Op {{ Add, Mul }};\n{}\n{} }}", kernel("int"), kernel("float")));
    with_clang(&folder, &format!("run k.cu -k k<Mul,true>(int*,int) {LAUNCH}")).shows(&["[0]  11"]);
    with_clang(&folder, "sweep instances.cuh -G -k fill<1> --grid 1 --block 1 -a zeros:i32:1 -a i32:5");
}
