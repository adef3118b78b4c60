//! Builds the stand-in libraries. Each entry point is generated from the table of calls, or from the list of exported
//! names for a call that is not supported, and only hands its arguments to the simulator.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::{fs, io};

use xxhash_rust::xxh3::Xxh3;

const TABLES: [&str; 2] = ["calls/table.rs", "blas/table.rs"];
const SOURCES: [&str; 5] = ["forwarder.h", "channel.c", "redirect.c", "runtime.c", "errors.c"];
/// The entry points that are written in C.
const WRITTEN: [&str; 8] = [
    "__cudaPushCallConfiguration",
    "__cudaPopCallConfiguration",
    "cudaCreateChannelDesc",
    "cudaGetErrorName",
    "cudaGetErrorString",
    "cuGetErrorName",
    "cuGetErrorString",
    "cuGetExportTable",
];

/// What C must know of a row of the table.
#[derive(Clone, Default)]
struct Row {
    is_deferred: bool,
    parameter_types: Vec<&'static str>,
}

/// `folder` is `frontends/cuda`.
pub fn build(folder: &Path, out: &Path) -> io::Result<()> {
    let read = |name: &str| {
        println!("cargo::rerun-if-changed={}/{name}", folder.display());
        fs::read_to_string(folder.join(name))
    };
    let mut rows = BTreeMap::new();
    for table in TABLES {
        rows.extend(parse_table(&read(table)?));
    }
    let exports = read("forwarder/exports.txt")?;
    let names = exports.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    let names = Vec::from_iter(names);

    let mut files = BTreeMap::from([("errors.inc".to_owned(), error_rows(&read("error.rs")?))]);
    for name in SOURCES {
        files.insert(name.into(), read(&format!("forwarder/{name}"))?);
    }
    for (library, version) in [("cuda", 0), ("cudart", 12), ("cudart", 13), ("cublas", 0), ("cublasLt", 0)] {
        let own = names.iter().copied().filter(|name| library_of(name) == library);
        files.insert(format!("{library}{version}.c"), entry_points(own, &rows, version));
    }

    // The script runs after every change to the simulator, and few of those change the C.
    let mut hash = Xxh3::new();
    files.values().for_each(|text| hash.update(text.as_bytes()));
    let (stamp, digest) = (out.join("forwarder.hash"), hash.digest().to_string());
    if fs::read_to_string(&stamp).is_ok_and(|built| built == digest) {
        return Ok(());
    }
    files.iter().try_for_each(|(name, text)| fs::write(out.join(name), text))?;
    compile(out, &["-c", "cublas0.c", "cublasLt0.c"])?;
    link(out, "libcuda.so.1", &["cuda0.c", "channel.c", "redirect.c", "errors.c", "-lpthread", "-ldl"])?;
    for version in [12, 13] {
        let runtime = [&format!("cudart{version}.c"), "-DRUNTIME", "runtime.c", "errors.c", "libcuda.so.1"];
        link(out, &format!("libcudart.so.{version}"), &runtime)?;
        link(out, &format!("libcublas.so.{version}"), &["cublas0.o", "libcuda.so.1"])?;
        link(out, &format!("libcublasLt.so.{version}"), &["cublasLt0.o", "libcuda.so.1"])?;
    }
    fs::write(stamp, digest)
}

fn library_of(name: &str) -> &'static str {
    let prefixes = [("cublasLt", "cublasLt"), ("cublas", "cublas"), ("cuda", "cudart"), ("__cuda", "cudart")];
    prefixes.into_iter().find(|(prefix, _)| name.starts_with(prefix)).map_or("cuda", |(_, library)| library)
}

/// A row is `NEEDS "NAME NAME@VERSION" (PARAMETERS) => ...;`, and only its start is read.
fn parse_table(text: &str) -> Vec<(String, Row)> {
    let code = Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with("//"))).join(" ");
    let starts = code.split(") =>").filter_map(|before| {
        let (heading, parameters) = before.rsplit_once("\" (")?;
        let (needs, names) = heading.rsplit_once(" \"")?;
        Some((needs.ends_with(" Nothing") && names.starts_with("__cuda"), names, parameters))
    });
    let type_of = |parameter: &str| ["Dim3", "Extent", "PitchedPointer"].into_iter().find(|ty| parameter.ends_with(ty));
    let rows = starts.flat_map(|(is_deferred, names, parameters)| {
        let parameters = parameters.split(',').map(str::trim).filter(|parameter| !parameter.is_empty());
        let row = Row { is_deferred, parameter_types: parameters.map(|it| type_of(it).unwrap_or("Word")).collect() };
        names.split_whitespace().map(move |name| (name.to_owned(), row.clone()))
    });
    rows.collect()
}

fn entry_points<'a>(names: impl Iterator<Item = &'a str>, rows: &BTreeMap<String, Row>, version: u32) -> String {
    let (mut text, mut names) = (String::from("#include \"forwarder.h\"\n"), Vec::from_iter(names));
    names.sort_unstable();
    for &name in &names {
        if WRITTEN.contains(&name) {
            let _ = writeln!(text, "void {name}(void);");
            continue;
        }
        let plain = name.strip_suffix("_ptsz").or(name.strip_suffix("_ptds")).unwrap_or(name);
        let row = rows.get(&format!("{plain}@{version}")).or(rows.get(plain)).cloned().unwrap_or_default();
        let (mut parameters, mut words) = (Vec::new(), Vec::new());
        for (index, &ty) in row.parameter_types.iter().enumerate() {
            parameters.push(format!("{ty} p{index}"));
            match ty {
                "Dim3" => words.extend(["x", "y", "z"].map(|axis| format!("p{index}.{axis}"))),
                "Word" => words.push(format!("p{index}")),
                _ => words.extend((0..3 + usize::from(ty != "Extent")).map(|word| format!("p{index}.words[{word}]"))),
            }
        }
        let (function, count) = (if row.is_deferred { "gpusim_defer" } else { "gpusim_forward" }, words.len());
        let flags = format!("{version}{}", if plain == name { "" } else { " | PER_THREAD_STREAM" });
        let words = if count == 0 { "\"\"".into() } else { format!("(Word[]){{{}}}", words.join(", ")) };
        let parameters = if count == 0 { "void".into() } else { parameters.join(", ") };
        let _ = writeln!(
            text,
            "EXPORT Word {name}({parameters}) {{ return {function}(\"{plain}\", {flags}, (Word *){words}, {count}); }}"
        );
    }
    if version != 0 {
        let entries: String = names.iter().map(|name| format!("{{\"{name}\", {name}}},\n")).collect();
        let _ = writeln!(text, "static const Entry entries[] = {{{entries}}};");
        let _ = writeln!(text, "EXPORT const EntryTable gpusim_entries_{version} = {{entries, {}}};", names.len());
    }
    text
}

/// A row is `CODE Name "runtime's text" DRIVER_NAME "driver's text";`, where the driver's part may be left out, as may
/// a text that is the same.
fn error_rows(text: &str) -> String {
    let row = |line: &str| {
        let mut parts = line.trim().strip_suffix(';')?.split('"').map(str::trim);
        let (code, name) = parts.next()?.split_once(' ').filter(|(code, _)| code.parse::<u32>().is_ok())?;
        let (text, kind) = (parts.next()?, if code == "0" { "" } else { "Error" });
        let driver = parts.next().filter(|name| !name.is_empty()).map_or("NULL, NULL".into(), |name| {
            format!("\"CUDA_{}{name}\", \"{}\"", if code == "0" { "" } else { "ERROR_" }, parts.next().unwrap_or(text))
        });
        Some(format!("{{{code}, \"cuda{kind}{name}\", \"{text}\", {driver}}},\n"))
    };
    text.lines().filter_map(row).collect()
}

/// NVIDIA's libraries, but for the driver, give each symbol a version that is named as the library is.
fn link(out: &Path, name: &str, inputs: &[&str]) -> io::Result<()> {
    let (soname, script) = (format!("-Wl,-soname,{name}"), format!("-Wl,--version-script,{name}.map"));
    let version = if name == "libcuda.so.1" { "" } else { name };
    fs::write(out.join(format!("{name}.map")), format!("{version} {{ global: *; }};\n"))?;
    compile(out, &[&["-shared", "-s", "-Wl,-Bsymbolic", &soname, &script, "-o", name], inputs].concat())
}

fn compile(out: &Path, arguments: &[&str]) -> io::Result<()> {
    let mut command = cc::Build::new().opt_level(1).debug(false).pic(true).get_compiler().to_command();
    let status = command.current_dir(out).args(["-std=gnu11", "-fvisibility=hidden"]).args(arguments).status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{command:?} failed"))) }
}
