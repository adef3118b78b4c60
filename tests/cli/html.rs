//! `--html`, read as text and in a browser.

use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{Folder, Run};

/// Each thread squares a float, passes it through shared memory at a stride of 2 words, and stores it at one of 8.
const MODULE: &str = r#".version 8.0
.target sm_90
.address_size 64
.file 1 "k.cu"
.entry k(.param .u64 out, .param .u64 in)
{
    .shared .align 4 .b8 tile[2048];
    .reg .b32 t, s; .reg .f32 x; .reg .b64 d<3>;
    .loc 1 1 1
    mov.u32 t, %tid.x;
    .loc 1 2 1
    ld.param.u64 d0, [in];
    mad.wide.u32 d1, t, 4, d0;
    ld.global.f32 x, [d1];
    mul.f32 x, x, x;
    mov.u32 s, tile;
    mad.lo.u32 s, t, 8, s;
    st.volatile.shared.f32 [s], x;
    .loc 1 3 1
    ld.param.u64 d0, [out];
    mad.wide.u32 d2, t, 32, d0;
    st.global.f32 [d2], x;
    ret;
}
"#;
const SOURCE: &str = "__global__ void k(float *out, float *in) { int t = threadIdx.x;
tile[2 * t] = x = in[t] * in[t];
out[8 * t] = x; }
";
const LAUNCH: &str = "k.ptx --grid 1 --block 256 --arg zeros:f32:2K --arg ramp:f32:256";

fn with_module() -> Folder {
    let folder = Folder::new();
    folder.write("k.ptx", MODULE);
    folder.write("k.cu", SOURCE);
    folder
}

/// Launches of `k` with these sizes of block.
fn write_launches(folder: &Folder, blocks: impl IntoIterator<Item = u32>) {
    let launches = blocks.into_iter().map(|block| format!(r#"(grid: 1, block: {block}, args: ["out", "in"]),"#));
    let buffers = r#"{"out": "zeros:f32:2K", "in": "ramp:f32:256"}"#;
    let launches = String::from_iter(launches);
    folder.write("many.ron", format!(r#"(version: 1, ptx: "k.ptx", buffers: {buffers}, launches: [{launches}])"#));
}

#[track_caller]
fn page(folder: &Folder, line: &str, code: i32) -> String {
    folder.run(&format!("{line} --html page.html")).exits(code);
    String::from_utf8(folder.read("page.html")).unwrap()
}

#[track_caller]
fn between<'a>(page: &'a str, start: &str, end: &str) -> &'a str {
    let (_, rest) = page.split_once(start).unwrap_or_else(|| panic!("no `{start}` in:\n{page}"));
    rest.split_once(end).unwrap().0
}

/// What a reader sees, with a space for each run of tags.
fn text(markup: &str) -> String {
    let pieces = markup.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn shows(markup: &str, parts: &[&str]) {
    let text = text(markup);
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is missing from:\n{text}"));
}

fn link(page: &str, name: &str) -> String {
    text(between(page, &format!("data-link=\"{name}\">"), "</g>"))
}

fn picture<'a>(page: &'a str, access: &str) -> &'a str {
    between(between(page, &format!("<p>{access} of"), "</figure>"), "<svg", "</svg>")
}

#[test]
fn figures_follow_from_the_kernel() {
    let page = page(&with_module(), &format!("run {LAUNCH} --config sm_90"), 0);
    // 256 lanes read 4 bytes each, and each writes a sector of its own.
    assert_eq!([link(&page, "Global"), link(&page, "L2")], ["↑ 1 KB ↓ 8 KB"; 2]);
    assert_eq!(link(&page, "DRAM"), "↑ 1 KB ↓ 0 B");
    shows(&page, &["Banks 8 conflicts", "global store 8.0x", "shared store 2.0x", "out[8 * t] = x;"]);
    // 256 products over 1 KB. The peak is 132 SMs x 128 lanes x 2 x 1.98 GHz.
    shows(&page, &["0.25 per DRAM byte", "FP32 operations a second, of a peak of 66,908"]);
    shows(&page, &["this launch: 256, 100%"]);

    // The store uses 4 bytes of each sector, and the load all 32.
    assert_eq!(page.matches("Tinted cells").count(), 1);
    shows(&page, &["Used Used / moved Global load 8 32 1 KB 1 KB 100%"]);

    let store = picture(&page, "global store");
    assert_eq!((store.matches("\"empty\"").count(), store.matches("\"sector\"").count()), (8, 32));
    shows(store, &["+0 0 1 2 3 +128 4 5 6 7", "+896 28 29 30 31"]);
    // Lanes 16 to 31 come round to the banks of lanes 0 to 15.
    let second_half = (16..32).map(|lane| lane.to_string()).collect::<Vec<_>>().join(" ");
    assert_eq!(text(&format!("<{}", between(picture(&page, "shared store"), "\"conflict\"", "</g>"))), second_half);
}

#[test]
fn what_a_chip_lacks_is_absent() {
    let page = page(&with_module(), &format!("run {LAUNCH} --config sm_13"), 0);
    let seen = text(between(&page, "<main>", "</main>"));
    assert!(!seen.contains("L1") && !seen.contains("L2"), "{seen}");
    assert_eq!(link(&page, "DRAM"), "↑ 1 KB ↓ 8 KB");
    shows(&page, &["one of the 16 banks"]);
    shows(picture(&page, "shared store"), &["lanes 0–15 0 1 2 3 4 5 6 7 8", "lanes 16–31 16 17"]);
}

#[test]
fn a_kernel_with_no_float_work_or_no_traffic_has_a_page() {
    let folder = with_module();
    folder.write("k.ptx", MODULE.replace("mul.f32 x, x, x;", ""));
    // 132 SMs x 4 schedulers x 1.98 GHz
    shows(&page(&folder, &format!("run {LAUNCH}"), 0), &["warp instructions a second, of a peak of 1,045"]);
    folder.write("empty.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.entry empty() { ret; }");
    let page = page(&folder, "run empty.ptx --grid 1 --block 1", 0);
    shows(&page, &["No bytes left the SMs", "no memory request"]);
    assert!(!page.contains("NaN") && !page.contains("inf,"));
}

#[test]
fn spills_are_drawn_only_where_there_are_some() {
    let launch = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/suite/spills.ron");
    let folder = Folder::new();
    let with_cap = |cap: &str| {
        let mut command = folder.command("run --config sm_20 --html page.html --max-registers");
        Run::of(command.args([cap, launch])).exits(0);
        String::from_utf8(folder.read("page.html")).unwrap()
    };
    let spilling = with_cap("20");
    shows(&spilling, &["20 allocated", "spilled, at most", "spill stores spill loads"]);
    shows(&spilling, &["Spill code, over all", "% in spill code"]);
    let fitting = text(&with_cap("63"));
    assert!(!fitting.contains("spill stores") && !fitting.contains("spill code"));
}

#[test]
fn users_text_stays_text_and_nothing_is_fetched() {
    let folder = with_module();
    // This is `void img<b>(float*, float*)`, whose C++ name holds a tag.
    let module = MODULE.replace(".entry k", ".entry _Z3imgI1bEvPfS1_").replace("ret;", "ret; // </td><marquee>");
    folder.write(
        "k.ptx",
        module.replace(".loc 1 1", ".loc 2 1").replace(".file 1", ".file 2 \"<video src=x>.cu\"\n.file 1"),
    );
    folder.write(
        "k.cu",
        "\u{feff}__global__ void img() {\r\n</script><script>alert(1)</script>\r\n\" onclick=\"alert(2) &lt; }\r\n",
    );
    let run = page(&folder, &format!("run {LAUNCH}"), 0);
    let compared = page(&folder, &format!("compare {LAUNCH} -c sm_90 --label <iframe> -c sm_20 --label \"><svg>"), 0);
    shows(&compared, &["&lt;iframe&gt; against &quot;&gt;&lt;svg&gt;"]);
    for page in [run, compared] {
        shows(&page, &["img&lt;b&gt;(", "&lt;video src=x&gt;.cu:1", "&lt;marquee&gt;", "&lt;script&gt;alert(1)"]);
        shows(&page, &["&quot; onclick=&quot;alert(2) &amp;lt;"]);
        assert_eq!(page.matches("<script").count(), 1);
        for raw in ["img<b>", "<video", "<marquee", "<iframe", "\" onclick", "://", "url(", "@import", " src=\""] {
            assert!(!page.contains(raw), "{raw}");
        }
        assert_eq!(page.matches("href=").count(), page.matches("href=\"data:").count());
    }
}

/// All that a run shows of its source, and its messages.
fn views(folder: &Folder) -> String {
    let run = folder.ok(&format!("run {LAUNCH} --lines --html page.html --timeline timeline.json"));
    let files = ["page.html", "timeline.json"].map(|name| String::from_utf8(folder.read(name)).unwrap());
    [run.stdout, run.stderr, files.concat(), folder.ok(&format!("advise {LAUNCH}")).stdout].concat()
}

#[test]
fn only_the_functions_that_ran_are_shown() {
    let folder = with_module();
    let after = "__global__ void idle() { HIDDEN; }\nint main() { HIDDEN; }";
    folder.write("k.cu", format!("char *key = \"HIDDEN\"; {}/* HIDDEN */\n{after}", SOURCE.trim_end()));
    let shown = views(&folder);
    assert!(shown.contains("tile[2 * t] = x") && !shown.contains("HIDDEN"), "{shown}");
    for other in
        ["HIDDEN\nHIDDEN\nHIDDEN\n", "int k() {\nHIDDEN;\nHIDDEN; }", "__device__ int f() {\nHIDDEN;\nHIDDEN; }"]
    {
        folder.write("k.cu", other);
        assert!(!views(&folder).contains("HIDDEN"), "{other}");
    }
}

#[test]
fn source_that_changed_after_its_ptx_is_not_shown() {
    let folder = with_module();
    let is_withheld = || {
        let shown = views(&folder);
        shows(&shown, &["k.cu has changed since k.ptx was made", "(the source has changed"]);
        assert!(!shown.contains("tile[2 * t]"));
    };
    let age = |name, seconds| {
        let file = std::fs::File::options().write(true).open(folder.path(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
    };
    folder.write("k.cu", format!("#include <new>\n{SOURCE}"));
    age("k.cu", 3600);
    is_withheld();
    folder.write("k.cu", SOURCE.replace("* in[t]", "+ in[t]"));
    age("k.ptx", 60);
    is_withheld();
}

#[test]
fn a_page_is_bounded_and_says_what_it_left_out() {
    let folder = with_module();
    write_launches(&folder, (0..100).map(|number| if number == 70 { 256 } else { 1 }));
    let many = page(&folder, "run many.ron", 0);
    assert_eq!(many.matches("<article").count(), 12);
    shows(&many, &["100 launches", "Left out: 88 of the launches", "block 256"]);

    let stores = "st.volatile.global.f32 [d2], x;\n".repeat(5000);
    folder.write("k.ptx", MODULE.replace("ret;", &format!("{stores} ret; // {}", "x".repeat(100_000))));
    let long = page(&folder, "run k.ptx --grid 1 --block 32 --arg zeros:f32:2K --arg ramp:f32:256", 0);
    // The kernel has three accesses of its own, and a launch 60 pictures.
    shows(&long, &["cheaper lines of PTX", "Left out: 4,943 pictures"]);
    assert!(long.len() < 1 << 20, "{}", long.len());
}

#[test]
fn a_comparison_shows_every_side_even_one_that_fails() {
    let folder = with_module();
    let line = format!("compare {LAUNCH} -c sm_20 -c sm_20 --set clock_mhz=700 -c sm_20 --label big --shared 900000");
    let page = page(&folder, &line, 2);
    shows(&page, &["big CANNOT LAUNCH", "Speed-up 1.00x Outputs baseline", "Stall reasons sm_20 #1 sm_20 #2"]);
    assert_eq!(page.matches("<article").count(), 2);
    assert_eq!(folder.run(&format!("{line} --html page.html")).stdout, folder.run(&line).stdout);
}

#[test]
fn the_suite_has_each_workload_on_each_side() {
    let page = page(&Folder::new(), "compare --suite -c sm_20 -c sm_20", 0);
    shows(&page, &["Geometric mean 1.00x 1.00x"]);
    assert_eq!(page.matches("<article").count(), 2 * 12);
    let mut ids: Vec<_> = page.split(" id=\"").skip(1).map(|rest| rest.split('"').next()).collect();
    ids.sort_unstable();
    assert!(ids.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn a_page_that_cannot_be_made_is_refused_before_the_run() {
    let folder = with_module();
    for flag in ["--functional", "--sample"] {
        folder.run(&format!("run {LAUNCH} {flag} --html page.html")).exits(2).says(&[flag, "--html"]);
    }
    for line in [format!("run {LAUNCH}"), format!("compare {LAUNCH} -c sm_20 -c sm_90")] {
        let run = folder.run(&format!("{line} --html none/page.html")).exits(2).says(&["cannot write none/page.html"]);
        assert_eq!(run.stdout, "");
    }
}

/// What html_probe.js finds in the page.
fn probe(folder: &Folder, page: &str, is_dark: bool, width: u32) -> Value {
    let script = format!("<script>{}</script><title>", include_str!("html_probe.js"));
    folder.write("probed.html", page.replacen("<title>", &script, 1));
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    chromium.args(["--dump-dom", "--virtual-time-budget=5000", &format!("--window-size={width},900")]);
    chromium.arg(format!("--blink-settings=preferredColorScheme={}", u8::from(!is_dark)));
    chromium.arg(format!("--user-data-dir={}", folder.path("profile").display()));
    // Chromium will not start as root with its sandbox.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path("probed.html").metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    let run = Run::of(chromium.arg(folder.path("probed.html"))).exits(0);
    let found = between(&run.stdout, "<html lang=\"en\">", "</html>");
    serde_json::from_str(found).unwrap_or_else(|_| panic!("the probe did not run:\n{}{found}", run.stderr))
}

#[test]
#[ignore = "needs chromium"]
fn the_page_works_in_a_browser() {
    let folder = with_module();
    write_launches(&folder, [32, 256]);
    let run = page(&folder, "run many.ron", 0);
    let compared =
        page(&folder, &format!("compare {LAUNCH} -c sm_20 -c sm_90 -c sm_10 --set limits.threads_per_block=128"), 2);
    for (page, other_launch) in [(run, "grid 1, block 32"), (compared, "on sm_90")] {
        for (is_dark, width) in [(false, 1280), (true, 500)] {
            let found = probe(&folder, &page, is_dark, width);
            let expected = json!({
                "errors": [], "requests": [], "faint": [], "is_dark": is_dark, "overflows": false,
                "choice_changes_picture": true, "chip_restores_picture": true,
                // Line 1 of the source is line 10 of the PTX.
                "marked_lines": ["1", "10"],
            });
            expected
                .as_object()
                .unwrap()
                .iter()
                .for_each(|(name, value)| assert_eq!(&found[name], value, "{name} in {found}"));
            assert!(found["texts"].as_u64() > Some(200), "{found}");
            assert!(found["other_launch"][0].as_str().unwrap().contains(other_launch), "{found}");
        }
    }
}
