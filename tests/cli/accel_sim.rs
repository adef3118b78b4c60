//! `replay` of Accel-Sim's traces, written here by the rules of their format.

use std::io::Write;

use serde_json::Value;

use crate::support::Folder;

/// Shared memory's window is the lower one. Each warp is a list of lines with no immediate.
fn trace(version: u32, blocks: &[&[&[&str]]]) -> String {
    let mut text = format!(
        "-kernel name = _Z1kPf\n-kernel id = 1\n-grid dim = ({},1,1)\n-block dim = ({},1,1)\n-shmem = 4096\n-nregs = 12\n\
         -shmem base_addr = 0x00007f0001000000\n-local mem base_addr = 0x00007f0003000000\n\
         -accelsim tracer version = {version}\n\n#traces format = anything\n\n",
        blocks.len(),
        32 * blocks[0].len()
    );
    for (number, warps) in blocks.iter().enumerate().rev() {
        text += &format!("#BEGIN_TB\n\nthread block = {number},0,0\n");
        for (rank, lines) in warps.iter().enumerate() {
            text += &format!("\nwarp = {rank}\ninsts = {}\n", lines.len());
            lines.iter().for_each(|line| text += &format!("{line} {}\n", if version == 5 { "-7" } else { "" }));
        }
        text += "\n#END_TB\n\n";
    }
    text
}

const ACCESSES: &[&str] = &[
    "0000 ffffffff 1 R2 LDG.E 1 R4 4 1 0x7f0010000000 4",
    "0010 00000005 1 R6 LDG.E.64 1 R4 8 0 0x7f0010001000 0x7f0010002000",
    "0020 00000000 1 R8 LDG.E 1 R4 4 1 0x0 0",
    "0030 0000001a 0 STG.E 2 R4 R7 4 2 0x7f0010003040 4 -68",
    "0040 ffffffff 0 STS 2 R1 R2 4 1 0x0 8",
    "0050 ffffffff 1 R3 LD.E 1 R4 4 1 0x7f0001000000 128",
    "0060 ffffffff 0 ST.E 2 R4 R3 4 1 0x7f0003fffcb0 0",
    "0070 ffffffff 1 R9 LDL 1 R1 4 1 0xfffcb4 0",
    "0080 0000ffff 0 RED.E.ADD.STRONG.GPU 2 R4 R9 4 1 0x7f0010004000 4",
    "0090 ffffffff 0 EXIT 0 0",
];

fn replay(text: &str, flags: &str) -> Value {
    let folder = Folder::new();
    folder.write("kernel-1.traceg", text);
    folder.json(&format!("replay kernel-1.traceg {flags}"))
}

#[test]
fn every_address_mode_and_space_is_counted() {
    let report = replay(&trace(3, &[&[ACCESSES, &[]], &[&[], ACCESSES]]), "");
    assert_eq!(report["warp_instructions"], 20);
    let expected = [
        ("global", "load", 2, 4 + 2),
        ("global", "store", 1, 2),
        ("global", "atomic", 1, 2),
        ("shared", "store", 1, 2),
        ("shared", "load", 1, 32),
        ("local", "store", 1, 4),
        ("local", "load", 1, 4),
    ];
    for (space, kind, requests, transactions) in expected {
        let traffic = &report[space][kind];
        assert_eq!(
            [&traffic["requests"], &traffic["transactions"]],
            [2 * requests, 2 * transactions],
            "{space} {kind}"
        );
    }
    assert_eq!(report["registers"]["per_thread"], 12);
}

#[test]
fn versions_and_ways_of_saving_give_the_same_report() {
    let blocks: &[&[&[&str]]] = &[&[ACCESSES]];
    let (plain, newest) = (replay(&trace(3, blocks), ""), trace(5, blocks));
    let with_lines = newest.replace("\n00", "\n17 00").replace("-nregs", "-enable lineinfo = 1\n-nregs");
    let windows = format!("\u{feff}{}", newest.replace('\n', "\r\n"));
    for text in [trace(4, blocks), newest.replace("version = 5", "version = 4"), with_lines, windows, newest.clone()] {
        assert_eq!(replay(&text, ""), plain);
    }

    let (folder, mut packed) = (Folder::new(), liblzma::write::XzEncoder::new(Vec::new(), 6));
    packed.write_all(newest.as_bytes()).unwrap();
    folder.write("kernel-1.traceg.xz", packed.finish().unwrap());
    folder.write("kernelslist.g", "MemcpyHtoD,0x00007f0010000000,128\nkernel-1.traceg.xz\n");
    assert_eq!(folder.json("replay kernelslist.g"), Value::from([plain]));
    // The second launch finds its data in L2.
    folder.write("kernelslist.g", "kernel-1.traceg.xz\r\n\r\nkernel-1.traceg.xz");
    assert_eq!(folder.json("replay .")[1]["l2"]["misses"], 0);
    folder.write("kernelslist.g", "kernel-1.traceg.xz\n./kernel-1.traceg.xz");
    folder.ok("replay kernelslist.g").shows(&["k(float*) on sm_90"]).says(&["kernelslist.g:2: the file is left out"]);
}

fn cycles(warps: &[&[&str]], flags: &str) -> u64 {
    replay(&trace(3, &[warps]), &format!("--set issue.cold_fetch=None {flags}"))["cycles"].as_u64().unwrap()
}

#[test]
fn results_take_the_configs_latency_and_barriers_hold_warps() {
    let chain: Vec<_> = (0..200).map(|step| format!("{:04x} ffffffff 1 R1 FFMA 2 R1 R255 0", 16 * step)).collect();
    let chain: Vec<_> = chain.iter().map(String::as_str).collect();
    let (long, short) = (&chain[..], &chain[..100]);
    for latency in [4, 9] {
        let flags = format!("--set operations.float.latency_cycles={latency}");
        assert_eq!(cycles(&[long], &flags) - cycles(&[short], &flags), 100 * latency);
    }
    // One warp works before the barrier and the other after it, so their times add.
    let barrier = ["0c80 ffffffff 0 BAR.SYNC.DEFER_BLOCKING 0 0", "0c90 ffffffff 0 EXIT 0 0"];
    let (first, second) = ([long, &barrier].concat(), [&barrier[..1], long].concat());
    assert!((790..850).contains(&(cycles(&[&first, &second], "") - cycles(&[&first, long], ""))));
}

#[test]
fn a_wait_for_copies_spares_as_many_groups_as_its_immediate_says() {
    let round = |number: u64| {
        let copy =
            format!("0000 ffffffff 0 LDGSTS.E.BYPASS.128 2 R2 R4 16 1 {:#x} 16", 0x7f00_1000_0000 + 512 * number);
        [copy, "0010 ffffffff 0 LDGDEPBAR 0 0".into(), "0020 ffffffff 0 DEPBAR.LE 0 0".into()]
    };
    let lines: Vec<_> = (0..40).flat_map(round).collect();
    let text = trace(5, &[&[&Vec::from_iter(lines.iter().map(String::as_str))]]);
    let [none, three] = ["0", "3"]
        .map(|spared| replay(&text.replace("-7", spared), "--set launch.fixed_cycles=0")["cycles"].as_f64().unwrap());
    // Four copies are in flight, and not one.
    assert!((3.0..=4.1).contains(&(none / three)), "{none} and {three}");
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn encodings_and_line_ends_change_neither_the_report_nor_an_errors_line() {
    // Long enough to cross the reader's buffers.
    let long = ACCESSES[..9].repeat(100);
    let (folder, good) = (Folder::new(), trace(5, &[&[&long]]));
    let (clean, bad) = (replay(&good, ""), good.replace("#END_TB", "#END"));
    let ways: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r").into(),
        |text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
        |text| utf16(&text.replace('\n', "\r"), u16::to_be_bytes),
        |text| liblzma::encode_all(&utf16(text, u16::to_le_bytes)[..], 0).unwrap(),
    ];
    for save in ways {
        folder.write("kernelslist.g", save("MemcpyHtoD,0x00007f0010000000,128\nkernel-1.traceg\n"));
        folder.write("kernel-1.traceg", save(&good));
        assert_eq!(folder.json("replay kernelslist.g")[0], clean);
        folder.write("kernel-1.traceg", save(&bad));
        // 18 lines open the warp, and a blank one follows its 900.
        folder.run("replay kernelslist.g").exits(2).says(&["kernel-1.traceg:920:"]);
    }
}

#[test]
fn a_copy_counts_once_whether_or_not_its_shared_line_was_dropped() {
    let copy = |pc: &str, lanes: &str, base: &str| format!("{pc} {lanes} 0 LDGSTS.E.BYPASS.128 2 R6 R8 16 1 {base} 16");
    // The halves of a warp that has diverged take turns at one copy, and no lane makes the last.
    let copies = [("0000", "ffffffff"), ("0010", "0000ffff"), ("0010", "ffff0000"), ("0020", "00000000")];
    let report = |bases: &[&str]| {
        let lines = copies.iter().flat_map(|(pc, lanes)| bases.iter().map(|base| copy(pc, lanes, base)));
        let lines = Vec::from_iter(lines);
        let text = trace(5, &[&[&Vec::from_iter(lines.iter().map(String::as_str))]]);
        replay(&text.replace("\n00", "\n17 00").replace("-nregs", "-enable lineinfo = 1\n-nregs"), "")
    };
    let once = report(&["0x7f0010000000"]);
    let loads = &once["global"]["load"];
    assert_eq!([&once["warp_instructions"], &loads["requests"], &loads["bytes_used"]], [4, 3, 2 * 32 * 16]);
    for shared in ["0x7f0001000000", "0x400"] {
        assert_eq!(report(&[shared, "0x7f0010000000"]), once);
    }
}

#[test]
fn the_type_that_an_opcode_names_is_its_width() {
    for (opcode, kind, bytes) in [
        ("RED.E.ADD.F64.RN.STRONG.GPU", "atomic", 8),
        ("ATOMG.E.MAX.S64.STRONG.GPU", "atomic", 8),
        ("REDG.E.ADD.F16x2.RN.STRONG.GPU", "atomic", 4),
        ("REDG.E.ADD.F32x2.FTZ.RN.STRONG.GPU", "atomic", 8),
        ("REDG.E.ADD.BF16x8.RN.STRONG.GPU", "atomic", 16),
        ("LDG.E.LTC128B.SYS", "load", 4),
        ("STG.E.U16", "store", 2),
    ] {
        let line = format!("0000 ffffffff 0 {opcode} 2 R2 R4 4 1 0x7f0010000000 16");
        assert_eq!(replay(&trace(3, &[&[&[&line]]]), "")["global"][kind]["bytes_used"], 32 * bytes, "{opcode}");
    }
}

#[test]
fn what_is_not_modelled_or_does_not_fit_is_warned_of() {
    let text = trace(3, &[&[&["0000 ffffffff 1 R1 HGMMA.64x8x16 0 0", "0010 ffffffff 1 R4 HMMA.16816.F32 0 0"]]])
        .replace("nregs = 12", "nregs = 200");
    let report = replay(&text, "--config sm_20");
    assert_eq!(report["registers"]["per_thread"], 63);
    assert!(report["notes"][0].as_str().unwrap().contains("lacked tensor cores"), "{report}");
    assert!(["HGMMA", "200 registers"].iter().all(|part| report["warnings"].to_string().contains(part)), "{report}");
}

#[test]
fn a_bad_trace_is_refused_with_its_line_or_version() {
    let (folder, good) = (Folder::new(), trace(5, &[&[ACCESSES], &[ACCESSES]]));
    let refuses = |text: &str, parts: &[&str]| {
        folder.write("kernel-1.traceg", text);
        assert_eq!(folder.run("replay kernel-1.traceg --json").exits(2).says(parts).stdout, "");
    };
    for length in (1..good.trim_end().len()).step_by(37) {
        refuses(&good[..length], &[&format!("kernel-1.traceg:{}:", good[..length].lines().count())]);
    }
    refuses(&good[..good.rfind("#BEGIN").unwrap()], &["1 of the grid's 2 blocks"]);
    let changes = [
        ("version = 5", "version = 6", ":9: the trace is of version 6"),
        ("-accelsim tracer version = 5", "", "before version 3"),
        ("(2,1,1)", "(2,0,1)", ":3:"),
        ("(2,1,1)", "(4000000000,65535,65535)", "warps"),
        ("block = 0,", "block = 1,", "listed before"),
        ("block = 1,", "block = 2,", ":15: the block is outside"),
        ("warp = 0", "warp = 1", ":17:"),
        ("insts = 10", "insts = 11", "10 of its 11"),
        ("insts = 10", "insts = 9", ":28:"),
        ("0x7f0010000000 4", "0x7f0010000002 4", ":19: the address of lane 0"),
        ("R4 4 1 0x7f0010000000", "R4 3 1 0x7f0010000000", "3 bytes wide"),
        ("R2 LDG", "Q2 LDG", "`Q2`"),
    ];
    changes.iter().for_each(|(from, to, message)| refuses(&good.replacen(from, to, 1), &[message]));
    folder.run("replay kernel-1.tracez").exits(2).says(&[".tracez"]);
    folder.write("kernelslist.g", "kernel-1.traceg\nkernel-2.traceg\n");
    folder.run("replay kernelslist.g").exits(2).says(&["kernelslist.g:2", "kernel-2.traceg"]);
}
