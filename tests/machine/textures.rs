//! Fetches in every geometry, against the formulas of the CUDA Programming Guide's appendix on texture fetching.

use gpusim::diagnostic::Code;
use gpusim::{AddressMode, Channel, Filter, Geometry, Texture, TextureLayout};

use crate::support::{Arg, Gpu, floats, ints, line, zeros};

pub const IMAGES: &str = include_str!("data/images.ptx");
const SIDE: u32 = 4;
/// Two texels more than a row has.
const PITCH: u64 = 16 * (SIDE as u64 + 2);
const POINT: Texture = Texture {
    width: SIDE,
    height: Some(SIDE),
    channels: 4,
    channel: Channel::F32,
    normalized_read: false,
    normalized_coordinates: false,
    address: [AddressMode::Clamp; 2],
    filter: Filter::Point,
};
const LINEAR: Texture = Texture { filter: Filter::Linear, ..POINT };

pub fn layout(geometry: Geometry, row_pitch: u64) -> TextureLayout {
    let mut layout = TextureLayout::default();
    (layout.geometry, layout.row_pitch) = (geometry, Some(row_pitch));
    layout
}

fn texel(x: u32, y: u32, slice: u32) -> [f32; 4] {
    [x, y, x + 10 * y + 100 * slice, (x + 1) * (y * y + 1) * (slice * slice + 2)].map(|value| value as f32)
}

/// Makes a texture over twelve slices of [`texel`].
fn make(gpu: &mut Gpu, texture: Texture, layout: TextureLayout) -> u64 {
    let rows = texture.height.unwrap_or(1);
    let texels = (0..12 * rows).flat_map(|row| (0..SIDE + 2).flat_map(move |x| texel(x, row % rows, row / rows)));
    let buffer = gpu.allocate(12 * rows * PITCH as u32);
    gpu.write(buffer, texels.flat_map(f32::to_le_bytes));
    gpu.device.create_texture_with(buffer.address(), texture, layout).unwrap()
}

fn fetch_with(ptx: &str, kernel: &str, texture: Texture, layout: TextureLayout, at: &[[f32; 4]]) -> Vec<[f32; 4]> {
    let (mut gpu, count) = (Gpu::new("sm_90", &[], ptx), at.len() as u32);
    let launch = line(1, count).arg(make(&mut gpu, texture, layout));
    let args = [floats(4 * count, |word| at.as_flattened()[word as usize]), zeros(4 * count)];
    let outcome = gpu.run(kernel, launch.clone(), &args);
    assert_eq!(outcome.buffers, gpu.run(kernel, launch.functional(true).check(true), &args).buffers);
    outcome.buffers[1].as_chunks().0.iter().map(|words: &[u32; 4]| words.map(f32::from_bits)).collect()
}

fn fetch(kernel: &str, texture: Texture, geometry: Geometry, at: &[[f32; 4]]) -> Vec<[f32; 4]> {
    fetch_with(IMAGES, kernel, texture, layout(geometry, PITCH), at)
}

#[test]
fn a_volume_blends_eight_texels() {
    let at: Vec<_> = (0..125).map(|n| [n % 5, n / 5 % 5, n / 25, 0].map(|step| 1.25 * step as f32 - 0.25)).collect();
    let trilinear = |point: &[f32; 4]| {
        let mut sum = [0.0; 4];
        for corner in 0..8 {
            let [(x, a), (y, b), (z, c)] = [0, 1, 2].map(|axis| {
                let (shifted, side) = (point[axis] - 0.5, (corner >> axis & 1) as f32);
                let weight = 1.0 - (shifted - shifted.floor() - side).abs();
                ((shifted.floor() + side).clamp(0.0, 3.0) as u32, weight)
            });
            sum.iter_mut().zip(texel(x, y, z)).for_each(|(sum, value)| *sum += a * b * c * value);
        }
        sum
    };
    for kernel in ["volume", "volume_level"] {
        assert_eq!(fetch(kernel, LINEAR, Geometry::Volume { depth: 4 }, &at), Vec::from_iter(at.iter().map(trilinear)));
    }
}

#[test]
fn z_has_an_address_mode_of_its_own() {
    let texture = Texture { normalized_coordinates: true, address: [AddressMode::Clamp, AddressMode::Mirror], ..POINT };
    let mut layout = layout(Geometry::Volume { depth: 8 }, PITCH);
    for (mode, slice) in [(None, 6), (Some(AddressMode::Wrap), 1), (Some(AddressMode::Clamp), 7)] {
        layout.address_z = mode;
        assert_eq!(fetch_with(IMAGES, "volume", texture, layout, &[[1.3, 1.3, 1.2, 0.0]]), [texel(3, 2, slice)]);
    }
}

#[test]
fn layers_are_chosen_and_not_blended() {
    let layers = Geometry::Layered { layers: 3 };
    let at = [[1.5, 2.5, 0.0, 1.0], [3.5, 0.5, 0.0, 2.0], [0.5, 1.5, 0.0, 9.0]];
    assert_eq!(fetch("planes", LINEAR, layers, &at), [texel(1, 2, 1), texel(3, 0, 2), texel(0, 1, 2)]);
    let lines = Texture { height: None, ..LINEAR };
    assert_eq!(fetch("lines", lines, layers, &at), [texel(1, 0, 1), texel(3, 0, 2), texel(0, 0, 2)]);
}

/// On each face in turn, s/m is −0.25 and t/m is 0.75, which is the middle of texel (1, 3).
#[test]
fn a_direction_picks_a_face_and_a_place_on_it() {
    let (m, s, t) = (8.0, -2.0, 6.0);
    let at =
        [[m, -t, -s], [-m, -t, s], [s, m, t], [s, -m, -t], [s, -t, m], [-s, -t, -m]].map(|[x, y, z]| [x, y, z, 1.0]);
    let faces = |first: u32| Vec::from_iter((first..first + 6).map(|face| texel(1, 3, face)));
    assert_eq!(fetch("cube", LINEAR, Geometry::Cubemap, &at), faces(0));
    assert_eq!(fetch("cubes", POINT, Geometry::LayeredCubemap { layers: 2 }, &at), faces(6));
}

#[test]
fn every_level_of_detail_reads_the_only_level() {
    for kernel in ["plane_level", "plane_gradient"] {
        assert_eq!(fetch(kernel, POINT, Geometry::Flat, &[[2.5, 3.5, 2.0, 0.0]]), [texel(2, 3, 0)]);
    }
    assert_eq!(fetch("resident", POINT, Geometry::Flat, &[[2.5, 3.5, 0.0, 0.0]]), [[2.0, 1.0, 0.0, 0.0]]);
}

/// They go anticlockwise from the lower left. The second x is the Guide's own case of a fraction that rounds up.
#[test]
fn a_gather_gives_one_channel_of_four_texels() {
    let gathered = fetch("gather_blue", POINT, Geometry::Flat, &[[1.0, 2.0, 0.0, 0.0], [2.49805, 1.0, 0.0, 0.0]]);
    assert_eq!(gathered, [[20.0, 21.0, 11.0, 10.0], [12.0, 13.0, 3.0, 2.0]]);
}

#[test]
fn the_border_colour_is_read_and_blended() {
    let (colour, mut layout) = ([8.0, -2.0, 0.5, 64.0_f32], layout(Geometry::Flat, PITCH));
    layout.border = colour.map(f32::to_bits);
    let read = |texture, x| {
        fetch_with(
            IMAGES,
            "plane",
            Texture { address: [AddressMode::Border; 2], ..texture },
            layout,
            &[[x, 1.5, 0.0, 0.0]],
        )
    };
    assert_eq!(read(POINT, 4.5), [colour]);
    assert_eq!(read(LINEAR, 3.75), [std::array::from_fn(|at| 0.75 * texel(3, 1, 0)[at] + 0.25 * colour[at])]);
}

/// nvcc has no function that gives these forms.
#[test]
fn offsets_halves_and_queries() {
    let run = |geometry, code: &str| {
        let ptx = format!(
            ".version 8.0 .target sm_90 .address_size 64
            .entry k(.param .u64 image, .param .u64 at, .param .u64 out) {{
                .reg .b64 t, d; .reg .b32 r<4>; .reg .b16 h<4>; .reg .f32 x;
                ld.param.u64 t, [image]; ld.param.u64 d, [out]; mov.f32 x, 2.5;
                {code}
                st.global.v4.b32 [d], {{r0, r1, r2, r3}};
            }}"
        );
        fetch_with(&ptx, "k", Texture { width: 3, ..POINT }, layout(geometry, PITCH), &[[0.0; 4]])[0]
    };
    let volume = Geometry::Volume { depth: 5 };
    assert_eq!(run(volume, "tex.3d.v4.f32.f32 {r0, r1, r2, r3}, [t, {x, x, x, x}], {-2, 1, 2, 0};"), texel(0, 3, 4));
    assert_eq!(run(volume, "tex.3d.v4.f32.s32 {r0, r1, r2, r3}, [t, {1, 2, 3, 0}];"), texel(1, 2, 3));
    let widen = "cvt.f32.f16 r0, h0; cvt.f32.f16 r1, h1; cvt.f32.f16 r2, h2; cvt.f32.f16 r3, h3;";
    for halves in [
        "tex.2d.v4.f16.f32 {h0, h1, h2, h3}, [t, {x, x}], {-1, 0};",
        "tex.2d.v2.f16x2.f32 {r0, r1}, [t, {x, x}], {-1, 0}; mov.b32 {h0, h1}, r0; mov.b32 {h2, h3}, r1;",
    ] {
        assert_eq!(run(Geometry::Flat, &format!("{halves} {widen}")), texel(1, 2, 0));
    }
    let sizes = "txq.width.b32 r0, [t]; suq.height.b32 r1, [t]; txq.depth.b32 r2, [t]; suq.array_size.b32 r3, [t];";
    assert_eq!(run(volume, sizes).map(f32::to_bits), [3, 4, 5, 0]);
    assert_eq!(run(Geometry::Layered { layers: 7 }, sizes)[3].to_bits(), 7);
}

#[test]
fn linear_memory_may_have_2_to_the_28_texels() {
    let (mut gpu, width) = (Gpu::new("sm_90", &[], IMAGES), 1 << 28);
    let start = gpu.allocate(width).address();
    gpu.device.write_at(start + u64::from(width) - 2, &[5, 6]).unwrap();
    let texture = Texture { width, height: None, channels: 1, channel: Channel::U8, ..POINT };
    let launch = line(1, 4).arg(gpu.device.create_texture(start, texture).unwrap());
    let outcome = gpu.run("linear", launch, &[ints(4, |lane| width - 3 + lane), zeros(4)]);
    assert_eq!(outcome.buffers[1], [0, 5, 6, 0]);
    assert_eq!(outcome.report.timing.unwrap().texture.requests, 1);
}

#[test]
fn handles_are_listed_chosen_and_destroyed() {
    let (mut gpu, flat) = (Gpu::new("sm_90", &[], IMAGES), layout(Geometry::Flat, PITCH));
    let first = make(&mut gpu, POINT, flat);
    let [(handle, address, texture, layout)] = Vec::from_iter(gpu.device.textures())[..] else { panic!() };
    assert_eq!((handle, texture, layout), (first, POINT, flat));
    assert!(first >> 32 != 0 && gpu.device.buffer_at(first).is_none());

    gpu.device.create_texture_as(first + 1, address + PITCH, POINT, flat).unwrap();
    assert_eq!(gpu.device.create_texture_as(first, address, POINT, flat).unwrap_err().code(), Code::Texture);
    assert!(![first, first + 1].contains(&make(&mut gpu, POINT, flat)));
    let args: [Arg; 2] = [zeros(4), zeros(4)];
    for handle in [first + 1, u64::from(first as u32 + 1)] {
        assert_eq!(gpu.run("plane", line(1, 1).arg(handle), &args).buffers[1], texel(0, 1, 0).map(f32::to_bits));
    }

    gpu.device.destroy_texture(first).unwrap();
    assert!(gpu.device.destroy_texture(first).is_err());
    let scratch = gpu.allocate(16);
    let fault = |gpu: &mut Gpu, handle: u64| {
        gpu.try_launch("plane", &line(1, 1).arg(handle).arg(scratch).arg(scratch)).unwrap_err().to_string()
    };
    assert!(fault(&mut gpu, first).contains("is not a texture object"));
    gpu.device.free(gpu.device.buffer_at(address).unwrap()).unwrap();
    assert!(fault(&mut gpu, first + 1).contains("has been freed"));
}

#[test]
fn an_impossible_layout_is_refused() {
    let mut gpu = Gpu::new("sm_90", &[], IMAGES);
    // The last row needs no padding.
    let start = gpu.allocate(7 * PITCH as u32 + 16 * SIDE).address();
    gpu.device.create_texture_with(start, POINT, layout(Geometry::Volume { depth: 2 }, PITCH)).unwrap();
    for (texture, geometry, pitch, cause) in [
        (POINT, Geometry::Volume { depth: 3 }, PITCH, "within one allocation"),
        (POINT, Geometry::LayeredCubemap { layers: u32::MAX }, 1 << 62, "within one allocation"),
        (POINT, Geometry::Layered { layers: 0 }, PITCH, "at least one texel"),
        (POINT, Geometry::Flat, 48, "no less than"),
        (POINT, Geometry::Flat, 72, "a multiple of"),
        (Texture { height: Some(1), ..POINT }, Geometry::Cubemap, PITCH, "square"),
    ] {
        let error = gpu.device.create_texture_with(start, texture, layout(geometry, pitch)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
