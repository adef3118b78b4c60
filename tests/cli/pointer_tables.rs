//! Buffers that hold other buffers' addresses.

use crate::support::Folder;

const RUN: &str = "run pointer_tables.ptx --grid 1 --block 4";

#[test]
fn flags_pass_a_record_that_points_to_a_table_of_rows() {
    let folder = Folder::new();
    folder.ok(&format!("{RUN} -a table:i32:10,(pointers:2:ramp:i32:4:1),zeros:i32:4 --dump out"));
    assert_eq!(folder.words("out/arg0_2.npy"), [20, 40, 60, 80]);
    assert_eq!(folder.words("out/arg0_1_1.npy"), [1, 2, 3, 4]);
}

#[test]
fn a_launch_file_s_tables_name_its_buffers_in_any_order() {
    let folder = Folder::new();
    let buffers =
        r#"{"rows": "table:x, x+16", "record": "struct:i32:2, rows, y", "x": "ramp:i32:8", "y": "zeros:i32:4"}"#;
    let rest =
        r#"launches: [(grid: 1, block: 4, args: ["record"])], expect: [(buffer: "y", equals: "ramp:i32:4:8:4")]"#;
    folder.write("pointer_tables.ron", format!("(version: 1, buffers: {buffers}, {rest})"));
    folder.ok("run pointer_tables.ptx").shows(&["as expected: y"]);
    folder.ok("compare pointer_tables.ptx --config sm_80 --config sm_90").shows(&["equal"]);
}

#[test]
fn each_row_is_a_buffer_with_bounds_of_its_own() {
    let run = Folder::new().run(&format!("{RUN} -a table:i32:1,(table:zeros:i32:3,zeros:i32:4),zeros:i32:4"));
    run.exits(3).says(&["past the end of", "(12 bytes"]);
}

#[test]
fn a_bad_table_is_refused_with_its_cause() {
    let (folder, deep) = (Folder::new(), "pointers:1:".repeat(17) + "zeros:i32:1");
    for (table, cause) in [
        ("table:(pointers:2:zeros:i32:4", "never closed"),
        ("table:(i32:1)i32:2", "a comma must follow"),
        ("table:arg0", "no buffer or module variable is called `arg0`"),
        ("pointers:2:i32:5", "a scalar, and not a buffer"),
        ("pointers:0:zeros:i32:4", "at least one"),
        ("pointers:1G:zeros:i32:4", "at most"),
        ("pointers:4", "pointers:COUNT:BUFFER"),
        (&deep, "nested at most"),
    ] {
        folder.run(&format!("{RUN} -a {table}")).exits(2).says(&[cause]);
    }
}
