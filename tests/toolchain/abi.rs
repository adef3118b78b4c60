//! gpusim's headers against NVIDIA's. A probe prints the value, layout, type or symbol of all that ours declare, and
//! must print the same when it is built with theirs.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{in_checkout, output_of};

const PRELUDE: &str = r#"
#include <stddef.h>
#include <stdio.h>
#include <typeinfo>
#define TEXT(name) #name
#define SYMBOL(name) TEXT(name)
#define VALUE(name) printf("%s = %lld\n", #name, (long long)(name));
#define TYPE(T) printf("%s is %s\n", #T, typeid(T*).name());
#define LAYOUT(name) printf("%s has %zu bytes, aligned to %zu\n", #name, sizeof(name), alignof(name));
#define FIELD(name, field) printf("%s.%s at %zu\n", #name, #field, offsetof(name, field));
#define FIELD_TYPE(T, field) printf("%s.%s is %s\n", #T, #field, typeid(((T*)0)->field).name());
#define CALL(name, ...) printf("%s calls %s, %zu\n", #name, SYMBOL(name), sizeof(static_cast<__typeof__(__VA_ARGS__)*>(name)));
int main() {
"#;

/// They lie in the room that CUDA 13 reserves.
const REMOVED_FIELDS: [&str; 9] = [
    "gpusim_unused",
    "clockRate",
    "memoryClockRate",
    "computeMode",
    "deviceOverlap",
    "kernelExecTimeoutEnabled",
    "maxTexture1DLinear",
    "singleToDoublePrecisionPerfRatio",
    "cooperativeMultiDeviceLaunch",
];

fn is_cudas(name: &str) -> bool {
    let is_vector = name.ends_with(['1', '2', '3', '4']) && !name.contains('_');
    is_vector || ["cu", "CU", "library", "__half", "__nv_"].iter().any(|start| name.starts_with(start))
}

fn children(node: &Value) -> &[Value] {
    node["inner"].as_array().map_or(&[], Vec::as_slice)
}

fn text<'a>(node: &'a Value, key: &str) -> &'a str {
    node[key].as_str().unwrap_or_default()
}

/// `path` leads from the named struct to this one, which may be nested in it.
fn probe_fields(name: &str, path: &str, record: &Value, lines: &mut Vec<String>) {
    let mut unnamed = None;
    for member in children(record) {
        let field = format!("{path}{}", text(member, "name"));
        match text(member, "kind") {
            "CXXRecordDecl" if text(member, "name").is_empty() => unnamed = Some(member),
            "FieldDecl" if !REMOVED_FIELDS.contains(&&field[..]) && !field.starts_with("__") => {
                lines.push(format!("FIELD({name}, {field})"));
                match unnamed.take() {
                    Some(nested) => probe_fields(name, &format!("{field}."), nested, lines),
                    None => lines.push(format!("FIELD_TYPE({name}, {field})")),
                }
            }
            _ => {}
        }
    }
}

/// Declarations as clang dumps them.
fn probe_declarations(scope: &Value, lines: &mut Vec<String>) {
    let mut unnamed = None;
    for node in children(scope) {
        let (name, earlier) = (text(node, "name"), unnamed.take());
        match text(node, "kind") {
            "LinkageSpecDecl" => probe_declarations(node, lines),
            "EnumDecl" => {
                let constants = children(node).iter().map(|constant| text(constant, "name"));
                lines.extend(constants.filter(|name| is_cudas(name)).map(|name| format!("VALUE({name})")));
            }
            "CXXRecordDecl" if name.is_empty() => unnamed = Some(node),
            _ if !is_cudas(name) => {}
            "CXXRecordDecl" if node["completeDefinition"] == true => {
                lines.push(format!("LAYOUT({name})"));
                probe_fields(name, "", node, lines);
            }
            "TypedefDecl" => {
                lines.push(format!("TYPE({name})"));
                if let Some(record) = earlier {
                    lines.push(format!("LAYOUT({name})"));
                    probe_fields(name, "", record, lines);
                }
            }
            // The cast compiles only if the function has this type.
            "FunctionDecl" if node["inline"] != true => {
                let plain = name.rsplit_once("_v").map_or(name, |(plain, _)| plain);
                lines.push(format!("CALL({plain}, {})", text(&node["type"], "qualType")));
            }
            _ => {}
        }
    }
}

/// Returns the facts that were compared.
fn compare(headers: &[&str], is_wanted: impl Fn(&str) -> bool) -> String {
    let folder = TempDir::new().unwrap();
    let [source, program] = ["probe.cpp", "probe"].map(|name| folder.path().join(name));
    let includes: String = headers.iter().map(|name| format!("#include <{name}>\n")).collect();
    fs::write(&source, &includes).unwrap();
    let clang = || {
        let mut command = Command::new("clang++");
        command.args(["-std=c++17", "-w"]).arg(&source);
        command.arg("-I").arg(in_checkout("include/clang")).arg("-I").arg(in_checkout("include/libraries"));
        command
    };
    let tree = output_of(clang().args(["-fsyntax-only", "-Xclang", "-ast-dump=json"]));
    let mut lines = Vec::new();
    probe_declarations(&serde_json::from_str(&tree).unwrap(), &mut lines);
    for definition in output_of(clang().args(["-E", "-dM"])).lines() {
        let (name, value) = definition["#define ".len()..].split_once(' ').unwrap_or_default();
        let is_constant = value.starts_with(|first: char| first == '(' || first.is_ascii_digit());
        if is_cudas(name) && (is_constant || value.starts_with("cudaLaunch")) && !name.starts_with("CUBLAS_VER") {
            lines.push(format!("VALUE({name})"));
        }
    }
    lines.retain(|line| is_wanted(line));
    // Ours is a macro for the wrapper that fills in the removed fields.
    fs::write(&source, format!("{includes}#undef cudaGetDeviceProperties\n{PRELUDE}{}\n}}\n", lines.join("\n")))
        .unwrap();

    output_of(clang().arg("-o").arg(&program));
    let ours = output_of(&mut Command::new(&program));
    output_of(Command::new("nvcc").args(["-w", "-cudart=none", "--no-device-link", "-o"]).arg(&program).arg(&source));
    let theirs = output_of(&mut Command::new(&program));
    let differences = Vec::from_iter(ours.lines().zip(theirs.lines()).filter(|(ours, theirs)| ours != theirs));
    assert!(differences.is_empty() && ours.len() == theirs.len(), "{differences:#?}");
    println!("{} facts agree", lines.len());
    ours
}

#[test]
#[ignore = "needs clang, and nvcc 13.0"]
fn the_runtime_and_the_driver_have_cudas_abi() {
    let facts = compare(&["cuda_runtime_api.h", "library_types.h", "cuda.h", "cuda_bf16.h", "cuda_fp16.h"], |_| true);
    for expected in [
        "cudaDeviceProp has 1008 bytes",
        "cudaErrorIllegalAddress = 700",
        "cudaResourceDesc.res.linear.desc at 16",
        "cudaMemcpyAsync calls cudaMemcpyAsync,",
        "cuMemAlloc calls cuMemAlloc_v2,",
        "cudaStreamNonBlocking = 1",
        "float4 has 16 bytes, aligned to 16",
    ] {
        assert!(facts.contains(expected), "{expected}");
    }
}

#[test]
#[ignore = "needs clang, and nvcc 13.0 with cuBLAS's headers in its toolkit or on CPATH"]
fn the_libraries_have_cublass_abi() {
    let facts = compare(&["cublas_v2.h", "cublasLt.h"], |line| line.to_lowercase().contains("cublas"));
    for expected in ["cublasSgemm calls cublasSgemm_v2,", "CUBLAS_OP_T = 1", "cublasLtMatmulHeuristicResult_t.state"] {
        assert!(facts.contains(expected), "{expected}");
    }
}
