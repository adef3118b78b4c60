//! Reads and writes of surfaces.

use gpusim::report::Report;
use gpusim::{AddressMode, Buffer, Channel, Error, Filter, Geometry, Launch, Texture};

use crate::support::{Gpu, line};
use crate::textures::{IMAGES, layout};

const PITCH_WORDS: u32 = 8;
const WORDS: Texture = Texture {
    width: 3,
    height: Some(3),
    channels: 1,
    channel: Channel::S32,
    normalized_read: false,
    normalized_coordinates: false,
    address: [AddressMode::Clamp; 2],
    filter: Filter::Point,
};
const VOLUME: Geometry = Geometry::Volume { depth: 2 };

/// Each word of the surface's memory starts as its own place.
fn make(gpu: &mut Gpu, texture: Texture, geometry: Geometry) -> (u64, Buffer) {
    let buffer = gpu.allocate(4 * 200);
    gpu.write(buffer, (0..200_u32).flat_map(u32::to_le_bytes));
    let layout = layout(geometry, 4 * u64::from(PITCH_WORDS));
    (gpu.device.create_texture_with(buffer.address(), texture, layout).unwrap(), buffer)
}

/// What each thread read, and the places that no longer hold their own number.
struct Swapped {
    read: Vec<u32>,
    written: Vec<(u32, u32)>,
    report: Report,
}

fn swap(kernel: &str, texture: Texture, geometry: Geometry, at: &[[i32; 4]], launch: Launch) -> Result<Swapped, Error> {
    let mut gpu = Gpu::new("sm_90", &[], IMAGES);
    let (handle, memory) = make(&mut gpu, texture, geometry);
    let [places, out] = [16, 4].map(|bytes| gpu.allocate(bytes * at.len() as u32));
    gpu.write(places, at.as_flattened().iter().flat_map(|word| word.to_le_bytes()));
    gpu.device.set(out.address(), 0xff, out.bytes())?;
    let report = gpu.try_launch(kernel, &launch.arg(handle).arg(places).arg(out))?;
    let written = (0..).zip(gpu.words(memory)).filter(|(place, word)| place != word).collect();
    Ok(Swapped { read: gpu.words(out), written, report })
}

#[test]
fn each_geometry_reaches_its_word_as_a_global_access() {
    let (lines, layers) = (Texture { height: None, ..WORDS }, Geometry::Layered { layers: 4 });
    for (kernel, texture, geometry, z, row) in [
        ("swap_line", lines, Geometry::Flat, 0, 0),
        ("swap_plane", WORDS, Geometry::Flat, 0, 1),
        ("swap_volume", WORDS, VOLUME, 1, 4),
        ("swap_lines", lines, layers, 3, 3),
        ("swap_planes", WORDS, layers, 3, 10),
        ("swap_faces", WORDS, Geometry::Cubemap, 5, 16),
    ] {
        let Swapped { read, written, report } = swap(kernel, texture, geometry, &[[2, 1, z, 0]], line(1, 1)).unwrap();
        let place = row * PITCH_WORDS + 2;
        assert_eq!((read, written), (vec![place], vec![(place, 1000)]), "{kernel}");
        // The coordinates and the result are the others.
        let global = report.timing.unwrap().global;
        assert!(global.load.requests >= 2 && global.store.requests == 2, "{kernel}");
    }
}

#[test]
fn outside_it_traps_clamps_or_gives_zero() {
    let at = [[3, 1, 0, 0], [-1, 7, 0, 0], [1, -2, 2, 0], [1, 1, 1, 0]];
    let run = |kernel, launch| swap(kernel, WORDS, VOLUME, &at, launch);
    for launch in [line(1, 4), line(1, 4).functional(true).check(true)] {
        let clamped = run("swap_clamped", launch.clone()).unwrap();
        assert_eq!(clamped.read, [10, 16, 25, 33]);
        assert_eq!(clamped.written, [(10, 1000), (16, 1001), (25, 1002), (33, 1003)]);
        for (kernel, keeps_going) in [("swap_or_zero", false), ("swap_volume", true)] {
            let Swapped { read, written, report } = run(kernel, launch.clone().keep_going(keeps_going)).unwrap();
            assert_eq!((read, written, report.faults > 0), (vec![0, 0, 0, 33], vec![(33, 1003)], keeps_going));
        }
        let error = run("swap_volume", launch).err().unwrap().to_string();
        assert!(
            error.contains("at byte 12 of row 1 of slice 0: the surface is 12 bytes wide, 3 high and 2"),
            "{error}"
        );
    }
}

#[test]
fn the_checks_find_two_writes_of_one_texel() {
    let error = swap("swap_plane", WORDS, Geometry::Flat, &[[0; 4]; 2], line(1, 2).check(true)).err().unwrap();
    assert!(error.to_string().contains("race in global memory"), "{error}");
}

#[test]
fn vectors_of_every_width_are_moved_whole() {
    for (kernel, channel) in
        [("reverse_bytes", Channel::U8), ("reverse_shorts", Channel::S16), ("reverse_floats", Channel::F32)]
    {
        let (mut gpu, bytes) = (Gpu::new("sm_90", &[], IMAGES), channel.bytes() as usize);
        let width = PITCH_WORDS / channel.bytes();
        let (handle, memory) = make(&mut gpu, Texture { width, channels: 4, channel, ..WORDS }, Geometry::Flat);
        gpu.write(memory, 160..=255);
        gpu.launch(kernel, &Launch::new([1, 1, 1], [width, 3, 1]).arg(handle));
        let before = Vec::from_iter(160..=255);
        let reversed = before.chunks(4 * bytes).flat_map(|texel| texel.rchunks(bytes).flatten().copied());
        assert_eq!(gpu.device.read(memory).unwrap()[..96], Vec::from_iter(reversed), "{kernel}");
    }
}

#[test]
fn a_reduction_is_atomic_and_heeds_its_guard() {
    let ptx = ".version 8.0 .target sm_90 .address_size 64
        .entry k(.param .u64 surface) { .reg .b64 s; .reg .b32 t, y; .reg .pred p;
            ld.param.u64 s, [surface]; mov.u32 t, %tid.x; and.b32 y, t, 3; setp.lt.u32 p, t, 40;
            @p sured.b.add.2d.u32.zero [s, {4, y}], 100;
        }";
    let mut gpu = Gpu::new("sm_90", &[], ptx);
    let (handle, memory) = make(&mut gpu, WORDS, Geometry::Flat);
    gpu.launch("k", &line(3, 64).arg(handle));
    assert_eq!([1, 9, 17, 25].map(|place| gpu.words(memory)[place]), [3001, 3009, 3017, 25]);
}
