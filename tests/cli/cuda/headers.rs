//! The device's side of the headers for clang.

use super::with_clang;
use crate::support::Folder;

#[test]
#[ignore = "needs clang"]
fn cooperative_groups_rank_exchange_and_wait() {
    with_clang(&Folder::new(), "run groups.cu --grid 3 --block 16,4 -a zeros:i32:192").shows(&["groups agree"]);
}

#[test]
#[ignore = "needs clang"]
fn narrow_floats_are_exact_with_and_without_their_instructions() {
    for config in ["sm_35", "sm_70", "sm_90"] {
        let line = format!("run narrow.cu -c {config} --grid 1 --block 32 -a zeros:u16:4 -a zeros:u16:4");
        with_clang(&Folder::new(), &line).shows(&["formats agree"]);
    }
}

/// The forms are those of the PTX manual.
#[test]
#[ignore = "needs clang"]
fn each_geometry_and_texel_has_its_instruction() {
    let textures = ["1d.v4.s32.s32", "1d.v4.u32.f32", "2d.v4.f32.f32", "3d.v4.s32.f32", "level.2d.v4.f32.f32"];
    let layered = ["a1d", "a2d", "cube", "acube"].map(|geometry| format!("tex.{geometry}.v4.f32.f32"));
    let reads = ["1d.b8.trap", "2d.v4.b32.trap", "3d.v2.b32.zero", "a2d.b16.trap"].map(|form| format!("suld.b.{form}"));
    let writes = ["1d.b8.clamp", "2d.b32.trap", "3d.v2.b32.trap", "a1d.b16.trap"].map(|form| format!("sust.b.{form}"));
    let forms = [&textures.map(|form| format!("tex.{form}"))[..], &layered, &reads, &writes].concat();
    with_clang(&Folder::new(), "lower textures.cu").shows(&Vec::from_iter(forms.iter().map(String::as_str)));
}

#[test]
#[ignore = "needs clang"]
fn texels_are_fetched_read_and_written() {
    let folder = Folder::new();
    let buffers =
        r#"buffers: {"bytes": "ramp:u8:2x4x4", "out": "zeros:i32:8"}, textures: {"image": (buffer: "bytes")}"#;
    let launch = r#"(kernel: "pixels", grid: 1, block: (4, 2, 1), args: ["image", "out"])"#;
    folder.write("textures.ron", format!("(version: 1, {buffers}, launches: [{launch}])"));
    with_clang(&folder, "run textures.cu --dump .");
    let expected = (0..8).map(|pixel| (4 * pixel + 3) * 1_000_000 + (4 * pixel + 2) * 1000 + 100 + pixel % 4);
    assert_eq!(folder.words("out.npy"), Vec::from_iter(expected));
}
