//! `gpusim validate` on tables of published bandwidths.

use crate::support::{Folder, Run};

/// A table of saxpy over 64K elements, on a chip whose DRAM gives 10 GB/s. The figures are (GB/s, bytes).
fn table(figures: &[(f64, u32)]) -> String {
    let figure = |(index, (gb_per_s, bytes)): (usize, &(f64, u32))| {
        format!(
            r#"(label: "run {index}", gb_per_s: {gb_per_s:?}, bytes: {bytes}, kernel: "saxpy", grid: 256, block: 256,
                args: ["i32:65536", "f32:2", "zeros:f32:64K", "zeros:f32:64K"]),"#
        )
    };
    format!(
        r#"(version: 1, source: "arithmetic", config: "sm_13", ptx: "saxpy.ptx", figures: [{}],
            changes: ["dram.peak_gb_per_s=10", "dram.efficiency=1", "dram.overhead_bytes=0", "dram.rows=None"])"#,
        figures.iter().enumerate().map(figure).collect::<String>()
    )
}

/// Two arrays are read, and one is written.
const BYTES: u32 = 3 * 4 * 65536;

#[test]
fn a_table_is_compared_by_error_and_by_order() {
    let folder = Folder::new();
    folder.write("a.table.ron", table(&[(10.0, BYTES), (4.0, BYTES / 2)]));
    let json = folder.json("validate a.table.ron");
    let error = |index: usize| json["tables"][0]["figures"][index]["error_percent"].as_f64().unwrap();
    assert!(error(0).abs() < 2.0 && (error(1) - 25.0).abs() < 2.5, "{json}");
    folder.ok("validate . --max-mean-error 15").shows(&["run 1", "over 25%: 1, with 1 in the published order"]);
    folder.run("validate . --max-mean-error 10").exits(1).says(&["--max-mean-error 10: the bound is missed"]);

    folder.write("a.table.ron", table(&[(10.0, BYTES), (13.0, BYTES / 2), (12.0, BYTES / 2)]));
    folder.run("validate .").exits(1).says(&["a: run 1 should beat run 0"]).shows(&["over 25%: 1, with 0 in"]);
}

#[test]
fn a_wrong_table_is_refused_by_name() {
    let (folder, good) = (Folder::new(), table(&[(10.0, BYTES)]));
    for (text, message) in [
        (table(&[]), "the table has no figure"),
        (table(&[(0.0, BYTES)]), "a bandwidth must be above 0"),
        (good.replace("version: 1", "version: 2"), "tables of version 1, not 2"),
        (good.replace("sm_13", "sm_14"), "`sm_14`"),
        (good.replace("saxpy.ptx", "absent.ptx"), "absent.ptx"),
    ] {
        folder.write("a.table.ron", text);
        folder.run("validate .").exits(2).says(&["a.table.ron", message]);
    }
}

/// A quick sample. `tests/validation/documented.rs` holds all the tables to the errors that the manual gives.
#[test]
fn the_first_chips_copy_as_published() {
    let folder = Folder::new();
    let mut command = folder.command("validate --only strides_8800 --only offsets_gtx --max-mean-error 25");
    Run::of(command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/traces/published"))).exits(0).shows(&["Figures: 10;"]);
}
