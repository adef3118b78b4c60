//! `--lines`, `--timeline` and the report's `profile`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Folder, source};

/// Lane l reads `in[100 l]`, and the even lanes write it to shared memory at a stride of 32 words.
const MODULE: &str = r#".version 8.0
.target sm_90
.address_size 64
.file 1 "k.cu"
.file 2 "/usr/include/header.h"
.entry k(.param .u64 out, .param .u64 in)
{
    .shared .align 4 .b8 tile[4096];
    .reg .b32 t, s, odd; .reg .f32 x; .reg .b64 d<3>; .reg .pred p;
    .loc 1 1 1
    mov.u32 t, %tid.x;
    .loc 1 2 1
    ld.param.u64 d0, [in];
    mad.wide.u32 d1, t, 400, d0;
    .loc 2 77 3, function_name $L__info_string0, inlined_at 1 2 1
    ld.global.f32 x, [d1];
    .loc 1 1 1
    mov.u32 s, tile;
    mad.lo.u32 s, t, 128, s;
    and.b32 odd, t, 1;
    setp.eq.u32 p, odd, 0;
    .loc 1 3 1
    @p st.volatile.shared.f32 [s], x;
    .loc 1 4 1
    ld.param.u64 d0, [out];
    mad.wide.u32 d2, t, 4, d0;
    st.global.f32 [d2+4], x;
    ret;
}
"#;
const RUN: &str = "run k.ptx --grid 3 --block 32 --arg zeros:f32:64 --arg ramp:f32:3200";

fn with_module() -> Folder {
    let folder = Folder::new();
    folder.write("k.ptx", MODULE);
    folder.write(
        "k.cu",
        "__global__ void k(float *out, float *in) { int t = threadIdx.x;\nx = load(in + 100 * t);\n\
         if (t % 2 == 0) tile[32 * t] = x;\nout[t + 1] = x; }\n",
    );
    folder
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().unwrap().iter()
}

fn sum<'a>(values: impl Iterator<Item = &'a Value>) -> u64 {
    values.map(|value| value.as_u64().unwrap_or(0)).sum()
}

#[test]
fn lines_give_each_access_in_words() {
    let run = with_module().ok(&format!("{RUN} --lines")).shows(&[
        "| x = load(in + 100 * t);",
        "global load of in: stride 400 B across lanes: 32 sectors where 4 would do",
        "shared store of tile: stride 128 B across lanes: 16 passes where 1 would do",
        "global store of out: consecutive, but 4 B past a 128 B boundary: 5 sectors where 4 would do",
    ]);
    assert!(!run.stdout.contains("header.h"));
    // Three warps, with half of their lanes, in 16 passes each.
    let row = run.stdout.lines().find(|line| line.starts_with("k.cu:3")).unwrap();
    assert_eq!(row.split_whitespace().skip(3).collect::<Vec<_>>(), ["3", "16.0", "48", "3", "45"]);
}

#[test]
fn without_source_lines_the_ptx_is_listed() {
    let folder = with_module();
    folder.write("k.ptx", MODULE.replace(".loc", "// "));
    folder.ok(&format!("{RUN} --lines=1")).shows(&[
        "The costliest 1 of",
        "PTX 16",
        "| ld.global.f32 x, [d1];",
        "-lineinfo",
    ]);
}

#[test]
fn the_parts_add_up_to_the_report_which_profiling_leaves_as_it_was() {
    let folder = Folder::new();
    let workloads = ["calls", "gather", "private_table", "reduction", "spills", "shared_table"];
    for (workload, config) in workloads.into_iter().zip(["sm_90", "sm_20", "sm_90", "sm_13", "sm_20", "sm_70"]) {
        let json = |flags: &str| {
            folder
                .json_of(&format!("run --config {config} {flags}"), &source(&format!("examples/suite/{workload}.ron")))
        };
        let mut report = json("--lines --threads 1");
        assert_eq!(report, json("--lines --threads 3"), "{workload}");
        let profile = report.as_object_mut().unwrap().remove("profile").unwrap();
        assert_eq!(report, json(""), "{workload}");

        let (instructions, reasons) =
            (|| items(&profile["instructions"]), profile["stall_cycles"].as_object().unwrap());
        assert_eq!(sum(reasons.values()), profile["warp_cycles"], "{workload}");
        for (reason, cycles) in reasons {
            assert_eq!(sum(instructions().map(|one| &one["stall_cycles"][reason])), *cycles, "{workload} {reason}");
        }
        assert_eq!(sum(instructions().map(|one| &one["warp_instructions"])), report["warp_instructions"]);

        let accesses: Vec<_> = instructions().flat_map(|one| items(&one["accesses"])).collect();
        for parts in [accesses, items(&profile["variables"]).collect()] {
            for (space, kind) in
                ["global", "shared", "local"].into_iter().flat_map(|space| [(space, "load"), (space, "store")])
            {
                for field in ["requests", "transactions", "bytes_moved", "bytes_used"] {
                    let alike = parts.iter().filter(|part| part["space"] == space && part["kind"] == kind);
                    assert_eq!(
                        sum(alike.map(|part| &part[field])),
                        report[space][kind][field],
                        "{workload} {space} {kind}"
                    );
                }
            }
            let loads = || {
                parts
                    .iter()
                    .filter(|part| part["kind"] == "load" && (part["space"] == "global" || part["space"] == "local"))
            };
            if report.get("l1").is_some() {
                let looked_up = ["hits", "misses"].map(|field| sum(loads().map(|part| &part["cache"][field])));
                assert_eq!(
                    looked_up,
                    ["hits", "misses"].map(|field| report["l1"][field].as_u64().unwrap()),
                    "{workload}"
                );
                assert_eq!(
                    32 * (looked_up[0] + looked_up[1]),
                    sum(loads().map(|part| &part["bytes_moved"])),
                    "{workload}"
                );
            }
        }
    }
}

fn events(folder: &Folder, category: &str) -> Vec<Value> {
    let file: Value = serde_json::from_slice(&folder.read("t.json")).unwrap();
    items(&file["traceEvents"]).filter(|event| event["cat"] == category).cloned().collect()
}

#[test]
fn a_timeline_has_the_blocks_warps_and_requests_of_its_sms() {
    let folder = with_module();
    folder.ok(&format!("{RUN} --timeline t.json --timeline-sms 0,2"));
    let blocks = events(&folder, "block");
    assert_eq!(Vec::from_iter(blocks.iter().map(|block| &block["name"])), ["block 0", "block 2"]);
    // Each warp spends most of its span waiting for its load, which comes from DRAM.
    for warp in events(&folder, "warp") {
        let stalls = events(&folder, "stall");
        let own = stalls.iter().filter(|stall| (&stall["pid"], &stall["tid"]) == (&warp["pid"], &warp["tid"]));
        let waited = sum(own.filter(|stall| stall["name"] == "memory").map(|stall| &stall["args"]["cycles"]));
        assert!((waited..2 * waited).contains(&warp["args"]["cycles"].as_u64().unwrap()), "{waited} of {warp}");
    }
    let mut phases = BTreeMap::<_, String>::new();
    for request in events(&folder, "request") {
        *phases.entry(request["id2"]["local"].as_str().unwrap().to_owned()).or_default() +=
            request["ph"].as_str().unwrap();
    }
    // A load and a store on each SM, each begun and ended.
    assert_eq!(Vec::from_iter(phases.into_values()), ["be"; 4]);
    folder.run(&format!("{RUN} --timeline t.json --timeline-sms 132")).exits(2).says(&["0 to 131"]);
}

#[test]
fn a_long_timeline_is_cut_and_says_so() {
    let folder = with_module();
    folder
        .ok("run k.ptx --grid 20000 --block 32 --arg zeros:f32:64 --arg ramp:f32:3200 --set sms=1 --timeline t.json")
        .says(&["stops near cycle"]);
    assert!(folder.read("t.json").len() < 50 << 20);
}

/// Warps add to one another's words with no barrier between, and the one barrier's number limits occupancy on sm_90.
const RACE: &str = ".version 7.0 .target sm_70 .address_size 64
    .entry race(.param .u64 out) {
        .shared .align 4 .b8 tile[1024]; .reg .b32 %r<6>; .reg .b64 %d<2>; .reg .pred %p;
        mov.u32 %r0, %tid.x; mov.u32 %r1, tile; mad.lo.u32 %r1, %r0, 4, %r1; xor.b32 %r2, %r1, 384;
        st.shared.u32 [%r1], %r0; bar.sync 15; mov.u32 %r3, 150;
    again:
        ld.shared.u32 %r4, [%r2]; mad.lo.u32 %r4, %r4, 3, %r0; and.b32 %r5, %r3, %r0; setp.ne.u32 %p, %r5, 0;
        @%p st.shared.u32 [%r1], %r4; sub.u32 %r3, %r3, 1; setp.ne.u32 %p, %r3, 0; @%p bra again;
        ld.param.u64 %d0, [out]; mad.wide.u32 %d1, %r0, 4, %d0; st.global.u32 [%d1], %r4; ret;
    }";

#[test]
fn looking_changes_nothing_in_a_racy_run() {
    let folder = Folder::new();
    folder.write("race.ptx", RACE);
    for config in ["sm_20", "sm_90"] {
        let seen = |flags: &str| {
            let launch = "run race.ptx --grid 1 --block 256 -a zeros:u32:256 --dump out";
            let mut report = folder.json(&format!("{launch} --config {config} {flags}"));
            report.as_object_mut().unwrap().remove("profile");
            (report, folder.words("out/arg0.npy"))
        };
        let plain = seen("");
        for flags in ["--lines", "--html p.html", "--timeline t.json", "--trace k.trace", "--lines --trace k.trace"] {
            assert_eq!(seen(flags), plain, "{config} {flags}");
        }
        let replayed = folder.json(&format!("replay k.trace --config {config}"));
        for field in ["cycles", "occupancy", "shared", "warp_instructions"] {
            assert_eq!(replayed[field], plain.0[field], "{config} {field}");
        }
    }
}

/// The first lane of each warp stores 16 bytes, at each of 16 places in turn.
const LONE_STORES: &str = ".version 7.0 .target sm_50 .address_size 64
    .entry k(.param .u64 out) {
        .reg .b32 %r<4>; .reg .b64 %d<2>; .reg .pred %first, %again;
        ld.param.u64 %d0, [out]; mov.u32 %r0, %tid.x; and.b32 %r0, %r0, 31; setp.eq.u32 %first, %r0, 0;
        mov.u32 %r1, %ctaid.x; mov.u32 %r2, 0;
    again:
        add.u32 %r3, %r1, %r2; mad.wide.u32 %d1, %r3, 16, %d0; @%first st.global.v4.u32 [%d1], {%r2, %r1, %r1, %r1};
        add.u32 %r2, %r2, 1; setp.lt.u32 %again, %r2, 16; @%again bra again; ret;
    }";

#[test]
fn the_ideal_does_not_depend_on_which_request_a_host_thread_met_first() {
    let folder = Folder::new();
    folder.write("k.ptx", LONE_STORES);
    let profile = |threads: u32| {
        let line = format!("run k.ptx -c sm_10 --grid 64 --block 256 -a zeros:u32:4K --lines --threads {threads}");
        folder.json(&line)["profile"].take()
    };
    let alone = profile(1);
    // No layout spares a lone lane anything.
    assert_eq!(alone["variables"][0]["ideal_transactions"], alone["variables"][0]["transactions"]);
    assert_eq!(profile(8), alone);
}

#[test]
fn the_cost_of_an_indirect_call_is_a_wait_for_a_branch() {
    let stalls = |cycles: u32| {
        let line = format!("run --lines --compiler builtin --set issue.indirect_branch_cycles={cycles}");
        let mut report = Folder::new().json_of(&line, &source("examples/suite/calls.ron"));
        ["branch", "dependency"].map(|reason| report["profile"]["stall_cycles"][reason].take().as_u64().unwrap())
    };
    let ([branch, dependency], [slow_branch, slow_dependency]) = (stalls(0), stalls(1000));
    assert!(slow_branch > 10 * branch && slow_dependency < 2 * dependency, "{slow_branch} {slow_dependency}");
}
