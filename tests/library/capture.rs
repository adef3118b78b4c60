//! Capturing a program's launches and running them again, and advice on them.

use std::fs;
use std::path::{Path, PathBuf};

use gpusim::advise::ProblemKind;
use gpusim::diagnostic::{Code, Setting};
use gpusim::files::Outputs;
use gpusim::program::{CaptureFolder, Exit, Finished, Profiler, ProgramOptions};
use gpusim::tensor_map::{TensorElement, TensorMap};
use gpusim::workload::Movable;
use gpusim::{
    AddressMode, Buffer, Channel, Config, Device, Error, Filter, Geometry, LaunchShape, Module, Progress, Ptx,
    RunOptions, Texture, TextureLayout, Workload,
};

use crate::support::{config, floats};

const ONE: LaunchShape = LaunchShape::new([1; 3], [1; 3]);

/// A device with addresses like a program's, whose launches are captured.
struct Program {
    device: Device,
    profiler: Profiler,
    module: Module,
    folder: tempfile::TempDir,
}

impl Program {
    fn new() -> Self {
        Program::with(Ptx::parse("capture.ptx", include_str!("capture.ptx")).unwrap(), ProgramOptions::default())
    }

    fn with(ptx: Ptx, mut options: ProgramOptions) -> Self {
        options.lists_launches = true;
        let (mut device, mut profiler) = (Device::new(&config()), Profiler::new(&config(), options).unwrap());
        assert!(device.allocate_within(1 << 45..1 << 46));
        let (folder, mut outputs) = (tempfile::tempdir().unwrap(), Outputs::default());
        profiler.capture_into(CaptureFolder::reserve(&mut outputs, folder.path()).unwrap(), outputs);
        Program { module: device.load(ptx).unwrap(), device, profiler, folder }
    }

    fn buffer(&mut self, bytes: &[u8]) -> Buffer {
        let buffer = self.device.allocate("memory", bytes.len() as u64).unwrap();
        self.device.write(buffer, bytes).map(|()| buffer).unwrap()
    }

    fn launch(&mut self, kernel: &str, shape: LaunchShape, arguments: &[Vec<u8>]) -> Result<(), Error> {
        let kernel = self.profiler.compile(&self.device, &self.module, kernel)?;
        self.profiler.launch(&mut self.device, &kernel, shape, arguments, 0).map(drop)
    }

    /// Publishes the capture, and returns its launch files.
    fn finish(self) -> (Vec<PathBuf>, Finished, tempfile::TempDir) {
        let mut finished = self.profiler.finish(Vec::new(), Exit::Code(0));
        let captured = finished.captured.take().unwrap().unwrap();
        captured.outputs.publish().unwrap();
        (captured.launches.into_iter().map(|launch| launch.path).collect(), finished, self.folder)
    }
}

fn word(value: u64) -> Vec<u8> {
    value.to_le_bytes().into()
}

fn pointer(buffer: Buffer) -> Vec<u8> {
    word(buffer.address())
}

/// What a launch file leaves in one of its buffers.
fn replay_on(config: &Config, file: &Path, buffer: &str) -> Result<Vec<u8>, Error> {
    let workload = Workload::read(file, config)?;
    assert_eq!(workload.warnings(), []);
    Ok(gpusim::run(&workload, config, &RunOptions::default())?.contents(workload.named(buffer).unwrap()).into())
}

fn replay(file: &Path, buffer: &str) -> Vec<u8> {
    replay_on(&config(), file, buffer).unwrap()
}

fn assert_has(file: &Path, parts: &[&str]) {
    let text = fs::read_to_string(file).unwrap();
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn a_list_is_followed_through_its_allocations_and_no_others_are_taken() {
    let mut program = Program::new();
    let (out, _unreached) = (program.buffer(&[0; 4]), program.buffer(&[9; 64]));
    let first = (1..=3).fold(0, |next, value| program.buffer(&[word(next), word(value)].concat()).address());
    let arguments = [pointer(out), word(first)];
    let kernel = program.device.compile(&program.module, "sum", None).unwrap();
    let workload = Workload::capture(&program.device, &kernel, ONE, &arguments).unwrap();
    assert_eq!((workload.buffers().len(), workload.movable()), (4, Movable::Module));

    program.launch("sum", ONE, &arguments).unwrap();
    let (files, _, _folder) = program.finish();
    assert!(files[0].ends_with("0000-sum.launch.ron"));
    assert_has(&files[0], &[r#""out": "zeros:i32:1""#, r#"args: ["out", "first"]"#]);
    assert_eq!(replay(&files[0], "out"), 6u32.to_le_bytes());
}

#[test]
fn variables_have_their_present_contents_and_are_bound_to_addresses_only_where_bytes_hold_one() {
    let mut program = Program::new();
    let [target, total, factor] = ["target", "total", "factor"].map(|name| program.module.variable(name).unwrap());
    let four = program.buffer(&4u32.to_le_bytes());
    program.device.write(factor, &3u32.to_le_bytes()).unwrap();
    for source in [four, total] {
        program.device.write(target, &pointer(source)).unwrap();
        program.launch("accumulate", ONE, &[]).unwrap();
    }
    let (files, finished, _folder) = program.finish();
    assert_has(&files[0], &[r#""factor": "struct:i32:3""#]);
    assert_eq!(replay(&files[0], "total"), (5 + 4 * 3u32).to_le_bytes());
    assert_eq!(replay(&files[1], "total"), (17 + 17 * 3u32).to_le_bytes());
    for (file, (launch, movable)) in
        files.iter().zip(finished.report.launches.iter().zip([Movable::Module, Movable::Nothing]))
    {
        let workload = Workload::read(file, &config()).unwrap();
        let run = gpusim::run(&workload, &config(), &RunOptions::default()).unwrap();
        assert_eq!((workload.movable(), run.reports[0].warp_instructions), (movable, launch.report.warp_instructions));
    }
}

#[test]
fn a_struct_is_written_by_its_fields_and_may_point_before_its_array() {
    let mut program = Program::new();
    let (to, from) = (program.buffer(&[0; 8]), program.buffer(&floats([2.0, 6.0])));
    for (from, index) in [(from.address(), 1u32), (from.address() - 8, 3)] {
        let view = [word(to.address() + 4), word(from), index.to_le_bytes().into(), floats([0.5])];
        program.launch("pick", ONE, &[view.concat()]).unwrap();
    }
    let (files, _, _folder) = program.finish();
    assert_has(&files[0], &["struct:view_0+4,view_1,i32:1,f32:0.5"]);
    assert_eq!([replay(&files[0], "view_0"), replay(&files[1], "view_0")], [floats([0.0, 3.0]), floats([0.0, 3.0])]);
}

#[test]
fn a_launch_with_no_stored_pointer_moves_to_a_chip_with_narrow_addresses_and_equal_contents_are_stored_once() {
    let mut program = Program::with(Ptx::read("examples/saxpy.ptx").unwrap(), ProgramOptions::default());
    let (x, y) = (program.buffer(&floats([3.0; 256])), program.buffer(&[0; 1024]));
    for _ in 0..12 {
        let arguments = [256u32.to_le_bytes().into(), floats([0.5]), pointer(x), pointer(y)];
        program.launch("saxpy", LaunchShape::new([1; 3], [256, 1, 1]), &arguments).unwrap();
    }
    let (files, finished, folder) = program.finish();
    // Ten launch files, the module, x, and y after each of nine launches but the second, when it equals x.
    assert_eq!((files.len(), fs::read_dir(&folder).unwrap().count()), (10, 10 + 1 + 1 + 8));
    assert_has(&files[0], &[r#""i32:256", "f32:0.5""#]);

    let workload = Workload::read(&files[2], &config()).unwrap();
    let (y, _) = workload.buffers().last().unwrap();
    let run = gpusim::run(&workload, &Config::load("sm_13").unwrap(), &RunOptions::default()).unwrap();
    assert_eq!(run.contents(y), floats([4.5; 256]));
    let run = gpusim::run(&Workload::read(&files[0], &config()).unwrap(), &config(), &RunOptions::default()).unwrap();
    assert_eq!(run.reports[0].timing, finished.report.launches[0].report.timing);

    let refusal = CaptureFolder::reserve(&mut Outputs::default(), folder.path()).unwrap_err();
    assert_eq!(refusal.code(), Code::WouldOverwrite);
}

#[test]
fn a_stored_handle_keeps_its_texture_with_its_layout() {
    let mut program = Program::new();
    let (out, texels) = (program.buffer(&[0; 4]), program.buffer(&floats((0..64).map(|index| index as f32))));
    let texture = Texture {
        width: 2,
        height: Some(2),
        channels: 1,
        channel: Channel::F32,
        normalized_read: false,
        normalized_coordinates: false,
        address: [AddressMode::Border, AddressMode::Clamp],
        filter: Filter::Point,
    };
    let mut layout = TextureLayout::default();
    (layout.geometry, layout.row_pitch, layout.border) = (Geometry::Volume { depth: 2 }, Some(32), [1, 2, 3, 4]);
    program.device.create_texture(out.address(), Texture { width: 1, height: None, ..texture }).unwrap();
    let handle = program.device.create_texture_with(texels.address() + 16, texture, layout).unwrap();
    let stored = program.buffer(&word(handle));
    program.launch("fetch", ONE, &[pointer(out), pointer(stored)]).unwrap();
    let (files, _, _folder) = program.finish();
    // The offset, three rows and one texel.
    assert_eq!(replay(&files[0], "out"), floats([4.0 + 3.0 * 8.0 + 1.0]));
    let workload = Workload::read(&files[0], &config()).unwrap();
    assert_eq!(Vec::from_iter(workload.textures().iter().map(|own| (own.texture, own.layout))), [(texture, layout)]);
}

#[test]
fn the_heap_keeps_its_blocks_and_its_size_and_the_stack_its_limit() {
    let mut program = Program::new();
    program.device.set_heap_bytes(4096).unwrap();
    program.device.set_stack_bytes(5000);
    let (out, list) = (program.buffer(&[0; 4]), program.buffer(&[0; 16]));
    let heads = [(); 2].map(|()| {
        program.launch("push", ONE, &[pointer(list)]).unwrap();
        program.device.read(list).unwrap().to_vec()
    });
    program.launch("sum", ONE, &[pointer(out), pointer(list)]).unwrap();
    let (files, _, _folder) = program.finish();
    assert_has(&files[0], &["heap_bytes: 4096", "stack_bytes: 5000"]);
    assert_eq!([replay(&files[0], "list"), replay(&files[1], "list")], heads);
    assert_eq!(replay(&files[2], "out"), 14u32.to_le_bytes());
}

#[test]
fn linked_parts_keep_their_flags_and_stored_function_pointers_stay_true() {
    let part = |text: &str| Ptx::parse("part.ptx", format!(".version 8.0\n.target sm_90\n.address_size 64\n{text}"));
    let main = part(
        ".extern .func (.reg .f32 y) f(.reg .f32 x);
        .entry choose(.param .u64 slot) { .reg .b64 p, a; ld.param.u64 p, [slot]; mov.u64 a, f; st.u64 [p], a; ret; }
        .entry apply(.param .u64 slot, .param .f32 value) {
            .reg .b64 p, a; .reg .f32 x, y; ld.param.u64 p, [slot]; ld.u64 a, [p]; ld.param.f32 x, [value];
            kind: .callprototype (.reg .f32 _) _ (.reg .f32 _);
            call (y), a, (x), kind; st.f32 [p+8], y; ret;
        }",
    );
    let mut maths =
        part(".visible .func (.reg .f32 y) f(.reg .f32 x) { .reg .f32 s; mul.f32 s, x, x; sub.f32 y, s, 1.0; ret; }")
            .unwrap();
    maths.apply_ptxas_flags("--fmad false", &Progress::default()).unwrap();
    let ptx = Ptx::link(&[main.unwrap(), maths]).unwrap();
    let mut program = Program::with(ptx.clone(), ProgramOptions::default());
    // The second load's functions lie where no new device would put them.
    program.module = program.device.load(ptx).unwrap();
    let (slot, x) = (program.buffer(&[0; 12]), 1.0 + 2f32.powi(-12));
    program.launch("choose", ONE, &[pointer(slot)]).unwrap();
    program.launch("apply", ONE, &[pointer(slot), floats([x])]).unwrap();
    let (files, _, _folder) = program.finish();
    let (module, settings) = gpusim::LaunchSettings::default().for_input(&files[1]).unwrap();
    assert_eq!(gpusim::recording::LaunchSource::new(&module, &settings).unwrap_err().code(), Code::Recording);
    assert_ne!(x * x - 1.0, x.mul_add(x, -1.0));
    assert_eq!(replay(&files[1], "slot")[8..], floats([x * x - 1.0]));
}

#[test]
fn a_launch_that_faults_is_saved_and_gets_no_advice() {
    let mut options = ProgramOptions::default();
    options.advises = true;
    let mut program = Program::with(Program::new().module.ptx(), options);
    let (out, freed) = (program.buffer(&[0; 4]), program.buffer(&[0; 16]));
    program.launch("sum", ONE, &[pointer(out), pointer(freed)]).unwrap();
    program.device.free(freed).unwrap();
    assert_eq!(program.launch("sum", ONE, &[pointer(out), pointer(freed)]).unwrap_err().code(), Code::Fault);
    let (files, mut finished, _folder) = program.finish();
    assert_eq!(replay_on(&config(), &files[1], "out").unwrap_err().code(), Code::Fault);
    finished.advise().unwrap();
    assert!(finished.report.advice.is_empty() && finished.report.advice_text(Setting::spell).contains("failed"));
}

#[test]
fn a_capture_that_is_not_published_leaves_nothing() {
    let mut program = Program::new();
    let out = program.buffer(&[1; 128]);
    program.launch("scatter", ONE, &[pointer(out)]).unwrap();
    drop(program.profiler);
    assert_eq!(fs::read_dir(&program.folder).unwrap().count(), 0);
}

#[test]
fn advice_is_on_the_costliest_kernels_longest_launch_with_the_caches_that_it_found() {
    let mut options = ProgramOptions::default();
    options.advises = true;
    let mut program = Program::with(Program::new().module.ptx(), options);
    let out = program.buffer(&vec![0; 512 * 256 * 128]);
    program.launch("sum", ONE, &[pointer(out), pointer(out)]).unwrap();
    // The first of these leaves lines in L2 for the longest.
    for blocks in [128, 512, 256, 256, 256, 256, 256, 256] {
        program.launch("scatter", LaunchShape::new([blocks, 1, 1], [256, 1, 1]), &[pointer(out)]).unwrap();
    }
    let mut finished = program.profiler.finish(Vec::new(), Exit::Code(0));
    finished.advise().unwrap();
    let report = finished.report;
    let [advice] = &report.advice[..] else { panic!("{}", report.text()) };
    let kernel = &advice.kernels[0];
    assert_eq!((kernel.launch, kernel.cycles), (2, report.launches[2].report.timing.as_ref().unwrap().cycles));
    assert_eq!((kernel.advice[0].kind, kernel.advice[0].variable.as_deref()), (ProblemKind::Uncoalesced, Some("out")));
    assert!(report.advice_text(Setting::spell).starts_with("Launch 2: scatter"));
}

#[test]
fn a_slip_in_the_fields_of_a_capture_is_refused_at_its_place() {
    let ptx = Program::new().module.ptx();
    for (field, words) in [
        (r#"addresses: {"z": 0x10000000}"#, "`z` is not one of"),
        (r#"variable_addresses: {"x": 0x10000000}"#, "no global or constant variable"),
        (r#"heap: "total""#, "`total` is not one of"),
        (r#"ptxas: "-maxregcount=32""#, "-maxregcount"),
        (r#"ptxas: "-maxrregcount=many""#, "takes a number"),
        (r#"textures: {"t": (buffer: "x", width: 4, depth: 5, handle: 1)}"#, "takes 20 bytes"),
        (r#"textures: {"t": (buffer: "x", offset: 99, handle: 1)}"#, "does not suit"),
    ] {
        let text = format!(
            "(version: 1, buffers: {{\"x\": \"zeros:u8:16\"}},\n{field}, launches: [(kernel: \"accumulate\", grid: 1, block: 1)])"
        );
        let error = gpusim::LaunchSettings::default().workload_from_text(&ptx, "k.ron", &text).unwrap_err().to_string();
        assert!(error.starts_with("k.ron:") && error.contains(words), "{error}");
    }
}

#[test]
fn a_tensor_map_follows_its_buffer_and_a_launch_keeps_its_clusters() {
    let ptx = Ptx::parse("hopper.ptx", include_str!("../cli/data/hopper.ptx")).unwrap();
    let mut program = Program::with(ptx, ProgramOptions::default());
    let (tensor, out) = (program.buffer(&floats((0..72).map(|index| index as f32))), program.buffer(&[0; 32]));
    let map = |rows| TensorMap::tiled(tensor.address() + 32, TensorElement::F32, &[8, rows], &[4, 2]).encode().unwrap();
    let stored = program.buffer(&map(8));
    for (kernel, argument) in [
        ("by_value", map(8).to_vec()),
        ("by_field", [&[7; 64], &map(8)[..]].concat()),
        ("by_pointer", pointer(stored)),
        // A program may declare rows that it never touches.
        ("by_value", map(1000).to_vec()),
    ] {
        program.device.write(out, &[0; 32]).unwrap();
        program.launch(kernel, ONE, &[argument, pointer(out)]).unwrap();
    }
    let pairs = LaunchShape { cluster: Some([2, 1, 1]), ..LaunchShape::new([8, 1, 1], [1; 3]) };
    program.launch("ring", pairs, &[pointer(out)]).unwrap();

    let (files, _, _folder) = program.finish();
    assert_has(&files[0], &[r#""tensormap:map+32,type=f32,dims=8x8,box=4x2""#, "movable: Everything"]);
    assert_has(&files[1], &["(tensormap:both_0+32,type=f32,dims=8x8,box=4x2,align=64)"]);
    assert_has(&files[2], &["movable: Module"]);
    for file in &files[..4] {
        assert_eq!(replay(file, "out"), floats([20.0, 21.0, 22.0, 23.0, 28.0, 29.0, 30.0, 31.0]));
    }
    assert_eq!(replay(&files[4], "out"), [1u32, 0, 3, 2, 5, 4, 7, 6].map(u32::to_le_bytes).concat());
}
