//! Clusters and tensor maps in flags, launch files and every command's output.

use serde_json::json;

use crate::support::Folder;

const ONE: &str = "hopper.ptx --grid 1 --block 1";
/// Rows of 8 words, each of which holds its own number.
const MAP: &str = "tensormap:ramp:u32:64,type=u32,dims=8x8,box=4x2";
const BOX: [u32; 8] = [12, 13, 14, 15, 20, 21, 22, 23];
const RING: &str = "hopper.ptx -k ring --grid 4 --block 32 -a zeros:u32:4";

#[test]
fn a_map_may_be_a_parameter_a_field_or_a_buffer() {
    let folder = Folder::new();
    let ways = [
        format!("by_value -a {MAP}"),
        format!("by_field -a struct:i32:1,({MAP},align=64)"),
        format!("by_pointer -a table:({MAP})"),
        format!("by_pointer -a (table:i32:1,({MAP}))+128"),
    ];
    for way in ways {
        folder.ok(&format!("run {ONE} -k {way} -a zeros:u32:8 --dump out"));
        assert_eq!(folder.words("out/arg1.npy"), BOX, "{way}");
    }
    folder.run(&format!("run {ONE} -k by_field -a struct:i32:1,({MAP}) -a zeros:u32:8")).exits(2).says(&["`align=64`"]);
}

#[test]
fn a_launch_file_has_maps_in_buffers_and_variables_and_clusters() {
    let folder = Folder::new();
    folder.write(
        "hopper.ron",
        r#"(version: 1,
            buffers: {"x": "ramp:u32:64", "a": "zeros:u32:8", "b": "zeros:u32:8", "next": "zeros:u32:4",
                      "map": "tensormap:x+32, type=u32, dims=6x2, strides=64, box=4x2"},
            variables: {"constant_map": "tensormap:x,type=u32,dims=8x8,box=4x4,element_strides=1x2"},
            launches: [(kernel: "by_pointer", grid: 1, block: 1, args: ["map", "a"]),
                       (kernel: "by_constant", grid: 1, block: 1, args: ["b"]),
                       (kernel: "ring", grid: 4, block: 1, cluster: 2, args: ["next"])],
            expect: [(buffer: "a", equals: "values:u32:28:29:0:0:0:0:0:0"),
                     (buffer: "b", equals: "values:u32:12:13:14:15:28:29:30:31"),
                     (buffer: "next", equals: "values:u32:1:0:3:2")])"#,
    );
    folder.ok("run hopper.ron");
    folder.run("run hopper.ron --cluster 4").exits(2).says(&["several launches", "--cluster 4"]);
}

#[test]
fn a_bad_map_is_refused_by_its_key_and_its_rule() {
    let folder = Folder::new();
    for (keys, message) in [
        ("dims=8x8,box=4x2", "needs `type`"),
        ("type=u32,dims=8x8", "needs `box`"),
        ("type=s8,dims=8x8,box=4x2", "`type` is `s8`, but must be one of u8, "),
        ("type=u32,dims=8x8,box=4x2,swizle=32", "did you mean `swizzle`?"),
        ("type=u32,dims=8,8,box=4x2", "dims=64x32"),
        ("type=u32,dims=8x8,dims=8x8,box=4x2", "`dims` is given twice"),
        ("type=u32,dims=8x-8,box=4x2", "`dims` has -8"),
        ("type=u32,dims=8x8,box=4", "`box` has 1 entries, but a map of rank 2 needs 2"),
        ("type=u32,dims=8x8,box=4x257", "`box[1]` is 257, but must be from 1 to 256"),
        ("type=u32,dims=8x8,box=3x2", "`box` does not suit the tensor map: a row of the box is 12 bytes"),
        ("type=u32,dims=16x4,box=16x2,swizzle=32", "must fit in the swizzle's 32"),
        ("type=u32,dims=7x8,box=4x2", "`dims` give rows of 28 bytes"),
        ("type=u32,dims=8x9,box=4x2", "a tensor of 288 bytes, but `arg0` has 256"),
        ("type=u32,dims=8x8,box=4x2,fill=nan", "`fill` is NaN"),
        ("type=u32,dims=8x8,box=4x2,pixels=4", "`pixels` for an im2col one"),
        ("type=u32,dims=8x8,channels=8,pixels=4", "an im2col map has 3 to 5 dimensions"),
        ("type=u32,dims=4x2x3,box=4x1x1,interleave=16", "a tensor of 384 bytes"),
    ] {
        let line = format!("run {ONE} -k by_value -a tensormap:ramp:u32:64,{keys} -a zeros:u32:8");
        folder.run(&line).exits(2).says(&[message]);
    }
    let shifted = "tensormap:(ramp:u32:64)+4,type=u32,dims=4,box=4";
    folder.run(&format!("run {ONE} -k by_value -a {shifted} -a zeros:u32:8")).exits(2).says(&["starts 4 bytes into"]);
}

#[test]
fn reports_show_bulk_and_remote_traffic_and_tensor_use() {
    let folder = Folder::new();
    let copy = format!("run {ONE} -k by_value -a {MAP} -a zeros:u32:8");
    // Two rows of 16 bytes lie in two sectors.
    let shown = ["Bulk load", "Bulk store", "bulk load: 64 B in 1 request", "bulk store: 32 B in 1 request"];
    folder.ok(&format!("{copy} --lines=20 --html page.html --require bulk.load.bytes_used==32")).shows(&shown);
    assert!(String::from_utf8(folder.read("page.html")).unwrap().contains("Copy engine"));
    let described = &folder.json(&copy)["made_from"]["arguments"][0]["value"];
    assert_eq!(described, "tensormap:ramp:u32:64:0:1,type=u32,dims=8x8,box=4x2");

    folder.ok(&format!("run {RING} --cluster 4 --lines=20")).shows(&[
        "block 32, cluster 4",
        "Remote load",
        "in 4 requests",
    ]);
    // 64 × 8 × 16
    let product = "run hopper.ptx -k product --grid 1 --block 128 -a zeros:u32:256 --lines=30";
    folder.ok(product).shows(&["\nTensor ", "tensor cores: 8,192 multiply-adds"]);
}

#[test]
fn a_baseline_of_another_map_is_refused() {
    let folder = Folder::new();
    let line = |keys| format!("run {ONE} -k by_value -a {MAP}{keys} -a zeros:u32:8");
    folder.write("saved.json", folder.json(&line("")).to_string());
    folder.ok(&(line("") + " --baseline saved.json"));
    folder.run(&(line(",l2=128") + " --baseline saved.json")).exits(2).says(&["argument 0", "l2=128"]);
}

#[test]
fn the_size_of_clusters_can_be_compared_swept_and_inspected() {
    let folder = Folder::new();
    let sides = "--config sm_90 --cluster 2 --config sm_90 --cluster 4";
    folder.run(&format!("compare {RING} {sides}")).exits(1).shows(&["cluster_size", "differ in: cluster"]);
    folder.ok(&format!("sweep {RING} --vary cluster=2,3")).shows(&["1 finished", "does not divide"]);

    // As cudaOccupancyMaxActiveClusters gave them on an H100.
    for (flags, size, resident) in [("triples", 3, 327), ("ring --cluster 2 --shared 200000", 2, 66)] {
        let kernel = &folder.json(&format!("inspect hopper.ptx --block 32 -k {flags}"))["kernels"][0];
        assert_eq!([&kernel["cluster"], &kernel["resident_clusters"]], [&json!([size, 1, 1]), &json!(resident)]);
        assert_eq!(kernel["warnings"], json!([]));
    }
}

#[test]
fn a_guess_keeps_whole_clusters_and_warpgroups_and_makes_up_no_map() {
    let folder = Folder::new();
    for (flags, unit) in [("triples", 3), ("ring --cluster 5", 5)] {
        let report = folder.json(&format!("run hopper.ptx -k {flags} --functional"));
        assert_eq!((report["grid_size"][0].as_u64().unwrap() % unit, &report["warnings"]), (0, &json!([])));
    }
    folder.ok("run hopper.ptx -k ring --functional").says(&["written for clusters", "--cluster"]);
    assert_eq!(folder.json("run hopper.ptx -k product --functional")["block_size"][0].as_u64().unwrap() % 128, 0);
    folder.run("run hopper.ptx -k by_value").exits(2).says(&["tensor maps (parameter 0 (map))", "tensormap:"]);
}

#[test]
fn advice_pads_no_tile_and_splits_no_cluster() {
    let folder = Folder::new();
    let advice = folder.json("advise hopper.ptx -k product --grid 1 --block 128 -a zeros:u32:256").to_string();
    assert!(advice.contains("cannot be padded") && !advice.contains("Pad each row"), "{advice}");
    // An H100 holds 39 such clusters.
    let line = "advise hopper.ptx -k triples --grid 120 --block 32 --shared 200000 -a zeros:u32:120";
    folder.ok(line).shows(&["The last wave has 3 blocks, where the chip holds 117"]);
}
