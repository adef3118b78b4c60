//! `Ptx::link`, on what `nvcc -rdc=true` makes of caller.cu and callee.cu.

use std::fs;
use std::path::{Path, PathBuf};

use gpusim::diagnostic::Code;
use gpusim::profile::{Sources, costliest};
use gpusim::report::SourcePlace;
use gpusim::{Config, Device, Error, Launch, Ptx, Report};

const CALLER: &str = include_str!("caller.ptx");
const CALLEE: &str = include_str!("callee.ptx");
/// The load of `element`, in the PTX and in the source.
const LOAD: &str = "ld.u32";
const LOAD_IN_SOURCE: &str = "return array[index];";

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/link").join(name)
}

fn line_with(text: &str, part: &str) -> u32 {
    1 + text.lines().position(|line| line.contains(part)).unwrap() as u32
}

fn link(parts: &[(&str, &str)]) -> Result<Ptx, Error> {
    Ptx::link(&Vec::from_iter(parts.iter().map(|&(name, text)| Ptx::parse(name, text).unwrap())))
}

/// Each of 32 threads reads an array of 32 words at `stride` times its index.
fn gather(ptx: &Ptx, stride: i32, options: impl Fn(Launch) -> Launch) -> Result<Report, Error> {
    let mut device = Device::new(&Config::load("sm_90").unwrap());
    let module = device.load(ptx.clone())?;
    let kernel = device.compile(&module, "gather", None)?;
    let (out, array) = (device.allocate("out", 128)?, device.allocate("array", 128)?);
    device.launch(&kernel, &options(Launch::new([1, 1, 1], [32, 1, 1]).arg(out).arg(array).arg(stride)))
}

#[test]
fn a_kernel_uses_the_functions_and_variables_of_another_file_in_either_order() {
    for parts in [[("caller.ptx", CALLER), ("callee.ptx", CALLEE)], [("callee.ptx", CALLEE), ("caller.ptx", CALLER)]] {
        let mut device = Device::new(&Config::load("sm_90").unwrap());
        let module = device.load(link(&parts).unwrap()).unwrap();
        let kernel = device.compile(&module, "evaluate", None).unwrap();
        let out = device.allocate("out", 64 * 4 * 4).unwrap();
        let report = device.launch(&kernel, &Launch::new([1, 1, 1], [64, 1, 1]).arg(out).check(true)).unwrap();

        let expected = |x: i32| [7 + 5 * x + 2 * x * x, 3 * x + 1, 10 * 3 * x - 100, [7, 5, 2][x as usize % 3]];
        assert_eq!(device.read(out).unwrap(), Vec::from_iter((0..64).flat_map(expected).flat_map(i32::to_le_bytes)));
        assert_eq!(device.read(module.variable("calls").unwrap()).unwrap(), 64u32.to_le_bytes());
        assert_eq!(report.printed, "64 calls\n");
        assert!(report.warnings.is_empty(), "{:?}", report.warnings);
    }
}

#[test]
fn a_fault_names_its_part_and_the_line_there_also_after_linking_twice() {
    let empty = Ptx::parse("empty.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n\n// The end.\n").unwrap();
    let once = link(&[("caller.ptx", CALLER), ("callee.ptx", CALLEE)]).unwrap();
    let twice = Ptx::link(&[empty, once.clone()]).unwrap();
    let line = line_with(CALLEE, LOAD);
    let source_line = line_with(&fs::read_to_string(path("callee.cu")).unwrap(), LOAD_IN_SOURCE);
    let words = format!("PTX line {line} of callee.ptx (callee.cu:{source_line})");
    for ptx in [once, twice] {
        let Err(Error::Fault(stop)) = gather(&ptx, 2, |launch| launch) else { panic!("no fault") };
        let place = SourcePlace::new("callee.ptx", line);
        assert_eq!((stop.fault.ptx_place.as_ref(), &ptx.locate(stop.fault.ptx_line)), (Some(&place), &place));
        assert_eq!((stop.fault.thread, line_with(&ptx.text(), LOAD)), ([16, 0, 0], stop.fault.ptx_line));
        let message = stop.to_string();
        assert!(message.contains(&words) && message.contains(&format!("\n  {line} | {LOAD}")), "{message}");

        let warnings = gather(&ptx, 2, |launch| launch.keep_going(true)).unwrap().warnings;
        assert!(warnings[0].contains(&words), "{warnings:?}");
    }
}

#[test]
fn the_compiler_names_the_part_and_the_line_there() {
    let unsupported = "mov.u32 %r2, %pm3;";
    let in_function = CALLEE.replace(LOAD, &format!("{unsupported} {LOAD}"));
    let ptx = link(&[("caller.ptx", CALLER), ("callee.ptx", &in_function)]).unwrap();
    let stop = gather(&ptx, 1, |launch| launch).unwrap_err().to_string();
    assert!(stop.contains(&format!("line {} of callee.ptx", line_with(CALLEE, LOAD))), "{stop}");

    let first = "ld.param.u64 \t%rd1, [gather_param_0];";
    let in_kernel = CALLER.replace(first, &format!("{unsupported} {first}"));
    let ptx = link(&[("callee.ptx", CALLEE), ("caller.ptx", &in_kernel)]).unwrap();
    let Err(Error::Ptx { line, message, .. }) = gather(&ptx, 1, |launch| launch) else { panic!("not refused") };
    assert_eq!(line, line_with(CALLER, first));
    assert!(message.starts_with(&format!("caller.ptx:{line}:")) && message.contains(unsupported), "{message}");
}

#[test]
fn a_profile_shows_each_parts_source_or_else_its_ptx() {
    let costliest_lines = |ptx: &Ptx| {
        let report = gather(ptx, 1, |launch| launch.profile(true)).unwrap();
        costliest(&report, Some(&Sources::of_module(ptx)), 100).unwrap()
    };
    let assert_row = |table: &str, place: String, text: &str| {
        let below = table.lines().skip_while(|row| !row.starts_with(&format!("{place} "))).nth(1);
        assert!(below.is_some_and(|quoted| quoted.contains(text)), "{place}: {table}");
    };
    let ptx = Ptx::link(&["caller.ptx", "callee.ptx"].map(|name| Ptx::read(path(name)).unwrap())).unwrap();
    assert_eq!(ptx.kernel(Some("gather")).unwrap().parameter_names()[2].as_deref(), Some("stride"));
    let table = costliest_lines(&ptx);
    for (file, text) in [("callee.cu", LOAD_IN_SOURCE), ("caller.cu", "out[threadIdx.x] = element(")] {
        assert_row(&table, format!("{file}:{}", line_with(&fs::read_to_string(path(file)).unwrap(), text)), text);
    }

    let without_line_info = CALLEE.replace(".file", "// .file");
    let table = costliest_lines(&link(&[("caller.ptx", CALLER), ("callee.ptx", &without_line_info)]).unwrap());
    assert_row(&table, format!("callee.ptx:{}", line_with(CALLEE, LOAD)), LOAD);
}

#[test]
fn what_cannot_be_linked_is_refused_with_its_places() {
    let refusal = |parts: &[(&str, &str)]| {
        let error = link(parts).unwrap_err();
        assert_eq!(error.code(), Code::Link);
        error.to_string()
    };
    let assert_says = |message: String, parts: &[&str]| {
        assert!(parts.iter().all(|part| message.contains(part)), "{parts:?}: {message}");
    };
    let call = format!("caller.ptx:{}:", line_with(CALLER, "call.uni"));
    assert_says(refusal(&[("caller.ptx", CALLER)]), &[&call, "`polynomial(int)` is used, but"]);

    let function = line_with(CALLEE, "_Z10polynomiali(");
    let twice = refusal(&[("caller.ptx", CALLER), ("a.ptx", CALLEE), ("b.ptx", CALLEE)]);
    assert_says(twice, &[&format!("b.ptx:{function}:"), &format!("defined twice, first at a.ptx:{function}")]);

    let longer = CALLEE.replace("coefficients[12]", "coefficients[16]");
    let declared = format!("caller.ptx:{}:", line_with(CALLER, "coefficients[12]"));
    let defined = format!("callee.ptx:{}", line_with(CALLEE, "coefficients[12]"));
    let mismatched = refusal(&[("caller.ptx", CALLER), ("callee.ptx", &longer)]);
    assert_says(mismatched, &[&declared, "declared with 12 bytes and defined with 16", &defined]);

    let narrow = refusal(&[("caller.ptx", CALLER), ("old.ptx", ".version 2.0 .target sm_20 .address_size 32")]);
    assert_says(narrow, &["old.ptx: ", "`.address_size`", "caller.ptx"]);
    assert_says(refusal(&[]), &["no modules"]);
}
