//! Building a workload from a program's own data.

use gpusim::diagnostic::{Code, Place, Setting};
use gpusim::workload::{Array, Element, Value};
use gpusim::{AddressMode, Channel, Filter, LaunchSettings, LaunchShape, Ptx, RunOptions, Texture, Workload};

use crate::support::{config, floats, saxpy};

const ONE_THREAD: LaunchShape = LaunchShape::new([1; 3], [1; 3]);

fn module(declarations: &str, kernel: &str, parameters: &str, body: &str) -> Ptx {
    let text = format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n{declarations}
        .entry {kernel}({parameters}) {{ .reg .b64 %d<3>; .reg .b32 %r<3>; .reg .f32 %f<4>; {body} ret; }}"
    );
    Ptx::parse(&format!("{kernel}.ptx"), text).unwrap()
}

fn words(values: &[u32]) -> Array {
    Array::from_bytes(
        Element::U32,
        &[values.len() as u64],
        values.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(),
    )
    .unwrap()
}

#[test]
fn bytes_at_a_given_address_are_reached_through_a_pointer_that_other_bytes_hold() {
    const ADDRESS: u64 = 0x7f12_3456_7000;
    let body = "ld.param.u64 %d0, [table]; ld.global.u64 %d1, [%d0]; red.global.add.u32 [%d1], 5;";
    let mut workload = Workload::new(module("", "follow", ".param .u64 table", body));
    let pointer = Array::from_bytes(Element::U64, &[1], (ADDRESS + 4).to_le_bytes()).unwrap();
    let table = workload.add_buffer("table", pointer).unwrap();
    let data = workload.add_buffer_at("data", ADDRESS, words(&[1, 2])).unwrap();
    workload.add_launch("follow", ONE_THREAD, [table.into()]).unwrap();
    let run = gpusim::run(&workload, &config(), &RunOptions::default()).unwrap();
    assert_eq!(run.contents(data), [1, 0, 0, 0, 7, 0, 0, 0]);

    workload.add_buffer_at("overlapping", ADDRESS + 4, words(&[0])).unwrap();
    assert_eq!(gpusim::run(&workload, &config(), &RunOptions::default()).unwrap_err().code(), Code::InvalidAddress);
}

#[test]
fn kernels_of_two_modules_share_buffers_and_keep_their_own_variables() {
    let apply = |operation| {
        format!(
            "ld.param.u64 %d0, [p]; ld.global.u32 %r0, [%d0]; ld.const.u32 %r1, [k]; {operation}.u32 %r0, %r0, %r1; st.global.u32 [%d0], %r0;"
        )
    };
    let mut workload = Workload::new(module(".const .u32 k = 10;", "add", ".param .u64 p", &apply("add")));
    workload.add_module(module(".const .u32 k = 1;", "scale", ".param .u64 p", &apply("mul.lo")));
    workload.set_variable("k", words(&[3])).unwrap();
    let data = workload.add_buffer("data", words(&[9, 4])).unwrap();
    for kernel in ["add", "scale"] {
        workload.add_launch(kernel, ONE_THREAD, [Value::pointer_into(data, 4)]).unwrap();
    }
    let run = gpusim::run(&workload, &config(), &RunOptions::default()).unwrap();
    assert_eq!(run.contents(data), [9, 0, 0, 0, (4 + 10) * 3, 0, 0, 0]);
}

#[test]
fn a_texture_over_given_bytes_is_an_argument() {
    let body = "ld.param.u64 %d0, [image]; ld.param.u64 %d1, [out]; mov.u32 %r0, 2;
        tex.1d.v4.f32.s32 {%f0, %f1, %f2, %f3}, [%d0, {%r0}]; st.global.f32 [%d1], %f0;";
    let mut workload = Workload::new(module("", "fetch", ".param .u64 image, .param .u64 out", body));
    let texels = Array::from_bytes(Element::F32, &[3], floats([1.0, 2.0, 4.5])).unwrap();
    let (texels, out) =
        (workload.add_buffer("texels", texels).unwrap(), workload.add_buffer("out", words(&[0])).unwrap());
    let texture = Texture {
        width: 3,
        height: None,
        channels: 1,
        channel: Channel::F32,
        normalized_read: false,
        normalized_coordinates: false,
        address: [AddressMode::Clamp; 2],
        filter: Filter::Point,
    };
    let image = workload.add_texture("image", texels, texture).unwrap();
    workload.add_launch("fetch", ONE_THREAD, [image, out.into()]).unwrap();
    assert_eq!(gpusim::run(&workload, &config(), &RunOptions::default()).unwrap().contents(out), floats([4.5]));
}

#[test]
fn each_mistake_has_its_code_and_leaves_the_workload_as_it_was() {
    let ((mut workload, y), (mut larger, _)) = (saxpy(1), saxpy(0));
    let foreign = larger.add_buffer("third", words(&[0])).unwrap();
    let mut launch =
        |kernel, arguments: Vec<Value>| workload.add_launch(kernel, ONE_THREAD, arguments).unwrap_err().code();
    assert_eq!(launch("daxpy", vec![]), Code::NoSuchKernel);
    assert_eq!(launch("saxpy", vec![1.into(), 2.into(), y.into()]), Code::Arguments);
    assert_eq!(launch("saxpy", vec![1.into(), 2f64.into(), y.into(), y.into()]), Code::Arguments);
    assert_eq!(launch("saxpy", vec![1.into(), 2f32.into(), y.into(), foreign.into()]), Code::Arguments);
    assert_eq!(workload.add_buffer("y", words(&[0])).unwrap_err().code(), Code::InvalidValue);
    assert_eq!(workload.set_variable("z", words(&[0])).unwrap_err().code(), Code::NoSuchName);
    assert_eq!((workload.launches().len(), workload.buffers().len(), workload.warnings()), (1, 2, &[][..]));
    assert_eq!(workload.named("y"), Some(y));

    for shape in [&[3][..], &[u64::MAX, 2], &[1; 65]] {
        assert_eq!(Array::from_bytes(Element::U32, shape, [0; 4]).unwrap_err().code(), Code::InvalidValue);
    }
}

#[test]
fn an_error_names_the_setting_and_no_flag() {
    let (ptx, mut settings) = (saxpy(0).0.modules()[0].clone(), LaunchSettings::default());
    settings.args = ["i32:4", "f32:1", "zeros:f32:4", "zeros:f33:4"].map(String::from).into();
    let bad_argument = settings.workload(&ptx).unwrap_err();
    assert_eq!(bad_argument.diagnostic().place.as_deref(), Some(&Place::setting(Setting::Arg, "zeros:f33:4")));

    settings.args[3] = "arg2".into();
    let no_grid = settings.workload(&ptx).unwrap_err();
    assert_eq!(no_grid.code(), Code::MissingSetting);
    assert_eq!(no_grid.diagnostic().hint.unwrap().settings, [Setting::Grid.into()]);
    assert!(![bad_argument, no_grid].iter().any(|error| error.to_string().contains("--")));
}
