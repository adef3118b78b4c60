use gpusim::{CompileOptions, Space};

use super::{gpu, kernel, line_with, refused, repeat, run};
use crate::support::line;

/// Keeps a pointer to shared memory in global memory, and then loads through it 100 times, one after another.
fn stored_pointer(load: &str) -> String {
    let turn =
        format!("\n {load} %r2, [%d1];\n add.u32 %sum, %sum, %r2; div.u32 %r63, %sum, 3; sub.u32 %r63, %r63, 1;");
    let body = format!(
        "st.shared.u32 [cell], 3; cvta.shared.u64 %d0, cell; st.global.u64 [kept], %d0; ld.volatile.global.u64 %d1, [kept]; {}",
        repeat("again", 100, &turn)
    );
    kernel(".shared .b32 cell; .global .b64 kept;", &body)
}

#[test]
fn a_stored_pointer_keeps_its_space_at_the_cost_of_one_stage() {
    let ptx = stored_pointer("ld.u32");
    let at = line_with(&ptx, "ld.u32");
    refused(
        gpu("sm_10", &[], &ptx),
        line(1, 1),
        &["a shared address reached a global load", &format!("assume_space={at}=shared")],
    );
    let told = run(gpu("sm_10", &[], &ptx).with(CompileOptions::default().assume_space(at, Space::Shared)), line(1, 1));
    assert_eq!(told.sums, [300]);
    for (config, stage) in [("sm_10+generic_addressing", 4), ("sm_10+tagged_pointers", 2)] {
        let ran = run(gpu(config, &[], &ptx), line(1, 1));
        assert_eq!((&ran.sums[..], ran.timing.shared.load.requests), (&[300][..], 100));
        assert_eq!(ran.timing.cycles - told.timing.cycles, 100 * stage, "{config}");
    }
}

#[test]
fn a_space_can_be_assumed_where_an_old_compiler_wrote_global() {
    for ptx in [stored_pointer("ld.global.u32"), stored_pointer("ld.global.u32").replace("cvta.shared.u64", "mov.u64")]
    {
        let at = line_with(&ptx, "ld.global.u32");
        let assuming = |at| gpu("sm_10", &[], &ptx).with(CompileOptions::default().assume_space(at, Space::Shared));
        assert_eq!(run(assuming(at), line(1, 1)).sums, [300]);
        refused(assuming(at + 1), line(1, 1), &["no generic or global access"]);
    }
}

#[test]
fn any_element_of_a_loaded_vector_may_be_a_pointer() {
    let ptx = kernel(
        "",
        "st.global.v2.u64 [%out], {0, %out}; ld.volatile.global.v2.u64 {%d0, %d1}, [%out];\n ld.u32 %sum, [%d1];",
    );
    let warnings = run(gpu("sm_10", &[], &ptx), line(1, 1)).report.warnings;
    assert!(warnings[0].starts_with(&format!("line {}: cannot tell", line_with(&ptx, "ld.u32"))), "{warnings:?}");
}

#[test]
fn only_a_tag_shows_a_local_pointer_in_a_shared_access() {
    let body =
        ".local .b32 own; st.local.u32 [own], 5; st.shared.u32 [cell], 3; mov.u32 %r2, own; ld.shared.u32 %sum, [%r2];";
    let ptx = kernel(".shared .b32 cell;", body);
    assert_eq!(run(gpu("sm_10+generic_addressing", &[], &ptx), line(1, 1)).sums, [3]);
    refused(gpu("sm_10+tagged_pointers", &[], &ptx), line(1, 1), &["a local address reached a shared load", "`own`"]);
}

#[test]
fn a_pointer_that_lost_its_tag_gets_it_back() {
    let body = "st.shared.u32 [cell+4], 3; mov.u32 %r2, cell+4; and.b32 %r2, %r2, 0xffff; cvt.u64.u32 %d0, %r2;
        cvta.shared.u64 %d0, %d0; ld.u32 %sum, [%d0];";
    assert_eq!(run(gpu("sm_90+tagged_pointers", &[], &kernel(".shared .b32 cell[2];", body)), line(1, 1)).sums, [3]);
}
