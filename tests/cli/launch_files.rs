//! Launch files.

use crate::support::Folder;

const WEIGH: &str = r#"(
    version: 1,
    buffers: {"data": "values:i32:5", "flag": "zeros:i32:2"},
    variables: {"weights": "values:i32:3:4", "calls": "i32:100", "target": "flag+4"},
    launches: [
        (kernel: "weigh", grid: 1, block: 1, args: ["data"]),
        (kernel: "weigh", grid: (1, 1), block: [1], args: ["data"]),
    ],
    expect: [
        (buffer: "data", equals: "values:i32:462"), // (5 * 3 + 4 + 100) * 3 + 4 + 101
        (buffer: "flag", from: 1, equals: "values:i32:7"),
        (buffer: "calls", equals: "values:i32:102"),
    ],
)"#;

#[test]
fn the_examples_give_their_expected_outputs() {
    let folder = Folder::new();
    folder.ok("run saxpy.ptx --functional").shows(&["Launch file: saxpy.ron", "Outputs are as expected: y"]);
    let reports = folder.json("run transpose.ptx");
    // A warp is two rows of 16 floats: 16 sectors when it writes columns, and 4 when it writes rows.
    let stores = [0, 1].map(|launch| reports[launch]["global"]["store"]["transactions"].as_u64().unwrap());
    assert_eq!(stores, [16, 4].map(|sectors| sectors * 512 * 512 / 32));
}

#[test]
fn launches_share_buffers_and_variables_even_after_a_warm_up() {
    let folder = Folder::new();
    folder.write("kernels.ron", format!("\u{feff}{}", WEIGH.replace('\n', "\r\n")));
    folder.ok("run kernels.ptx --dump out").shows(&["All 2 launches", "as expected: data, flag, calls"]);
    assert_eq!(folder.words("out/calls.npy"), [102]);
    folder.ok("run kernels.ptx --warm");
}

#[test]
fn outputs_that_differ_are_named_and_still_dumped() {
    let folder = Folder::new();
    folder.write("wrong.ron", WEIGH.replace("462", "463"));
    let run = folder.run("run kernels.ptx --launch wrong.ron --dump .");
    run.exits(1).says(&["data[0] is 462, but 463 was expected"]);
    assert_eq!(folder.words("data.npy"), [462]);
}

#[test]
fn flags_change_a_single_launch_or_replace_the_file() {
    let folder = Folder::new();
    folder
        .run("run saxpy.ptx --grid 1")
        .exits(1)
        .says(&["y[256] is 1.0, but 513.0 was expected", "the launch differs from the one"]);
    folder.run("run transpose.ptx --grid 1").exits(2).says(&["several launches"]);
    folder.ok("run transpose.ptx --kernel naive --functional").shows(&["Guessed"]);
}

#[test]
fn files_are_relative_to_the_launch_file() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("my case")).unwrap();
    folder.write("my case/in.npy", folder.read("c_order.npy"));
    let launch = r#"(kernel: "copy", grid: 1, block: 6, args: ["zeros:i32:6", "@in.npy"])"#;
    let expect = r#"(buffer: "arg0", equals: "@in.npy")"#;
    folder.write("my case/a.ron", format!("(version: 1, launches: [{launch}], expect: [{expect}])"));
    crate::support::Run::of(folder.command("run kernels.ptx --launch").arg("my case/a.ron")).exits(0);
}

#[test]
fn textures_are_passed_as_objects_and_bound_to_references() {
    let folder = Folder::new();
    let file = |launch: &str, expected: &str| {
        format!(
            r#"(version: 1, buffers: {{"pixels": "ramp:f32:2x4", "out": "zeros:f32:2"}},
                textures: {{"image": (buffer: "pixels", filter: Linear)}},
                launches: [(grid: 1, block: 2, {launch})], expect: [(buffer: "out", equals: "{expected}")])"#
        )
    };
    // Half-way between the texels 4 and 5, and 5 and 6, of the second row.
    folder.write("object.ron", file(r#"kernel: "sample", args: ["out", "image"]"#, "values:f32:4.5:5.5"));
    folder.ok("run kernels.ptx --launch object.ron");

    folder.write(
        "reference.ptx",
        ".version 3.2\n.target sm_20\n.address_size 64\n.global .texref image;
        .entry k(.param .u64 out) { .reg .f32 %f<4>; .reg .b64 %a; .reg .s32 %i;
            ld.param.u64 %a, [out]; mov.s32 %i, 1;
            tex.2d.v4.f32.s32 {%f0, %f1, %f2, %f3}, [image, {%i, %i}];
            st.global.f32 [%a], %f0; }",
    );
    folder.write("reference.ron", file(r#"args: ["out"]"#, "values:f32:5:0"));
    folder.ok("run reference.ptx");
    folder.write("reference.ron", file(r#"args: ["out"]"#, "values:f32:5:0").replace("image", "imag"));
    folder.run("run reference.ptx").exits(2).says(&["texture references (image)"]);
}

#[test]
fn mistakes_show_their_place() {
    let folder = Folder::new();
    for (from, to, place, message) in [
        ("version: 1", "version: 2", "2:14", "version 1, not 2"),
        ("buffers", "bufers", "3:5", "did you mean `buffers`?"),
        ("\"flag\":", "\"data\":", "3:", "`data` is given twice"),
        ("\"flag\":", "\"../flag\":", "3:39", "a name is letters"),
        ("zeros:i32:2", "zeros:i32", "3:47", "zeros:TYPE:LENGTH"),
        ("\"weights\"", "\"weight\"", "4:17", "did you mean `weights`?"),
        ("3:4", "3:4:5", "4:28", "12 bytes, but `weights` has 8"),
        ("[1], args: [\"data\"]", "[1], args: [\"date\"]", "7:60", "did you mean `data`?"),
        ("[1], args: [\"data\"]", "[1]", "7:27", "its signature is weigh(u64)"),
        ("[1], args: [\"data\"]", "[1], args: [64]", "7:60", "in double quotes"),
        ("(1, 1)", "(1, 0)", "7:", "a size is from 1"),
        ("from: 1, ", "", "11:34", "add `from: 0`"),
        ("from: 1", "from: 2", "11:43", "`flag` has 8 bytes"),
    ] {
        folder.write("a.ron", WEIGH.replace(from, to));
        folder.run("run kernels.ptx --launch a.ron").exits(2).says(&[&format!("a.ron:{place}"), message, " | "]);
    }
}

#[test]
fn a_launch_file_finds_its_own_module() {
    let folder = Folder::new();
    folder.ok("run saxpy.ron").shows(&["Outputs are as expected"]);
    let text = String::from_utf8(folder.read("saxpy.ron")).unwrap();
    std::fs::create_dir(folder.path("cases")).unwrap();
    folder.write("cases/a.ron", text.replace("version: 1,", "version: 1, ptx: \"../saxpy.ptx\","));
    folder.ok("run cases/a.ron").shows(&["Outputs are as expected"]);
    folder.ok("run --launch cases/a.ron --functional").shows(&["Outputs are as expected"]);
    folder.write("lone.ron", &text);
    folder.run("run lone.ron").exits(2).says(&["lone.ron names no module"]);
    folder.run("run cases/a.ron --arg i32:1").exits(2).says(&["cases/a.ron is a launch file"]);
    folder.write("saxpy.ron", text.replace("version: 1,", "version: 1, compare: {\"y\": Within(2)},"));
    folder.run("run saxpy.ron").exits(2).says(&["saxpy.ron:", "`Within` takes a share"]);
}

#[test]
fn a_constant_that_nothing_sets_is_pointed_out() {
    let folder = Folder::new();
    let ptx = String::from_utf8(folder.read("kernels.ptx")).unwrap();
    folder.write("kernels.ptx", ptx.replace("weights[8] = {1, 0, 0, 0, 1}", "weights[8]"));
    folder
        .ok("run kernels.ptx -k weigh --grid 1 --block 1 -a zeros:i32:1")
        .says(&["nothing sets the constant `weights`"]);
    folder.write("kernels.ron", WEIGH);
    assert_eq!(folder.ok("run kernels.ron").stderr, "");
}
