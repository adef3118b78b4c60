//! Mending the relocatable PTX that clang makes, so that it links.

use std::collections::HashMap;

/// A variable that lists what the host's code uses of other files.
const USED_BY_HOST: &str = "__clang_gpu_used_external";

pub fn mended(ptx: &str) -> String {
    with_statics_joined(&without_hosts_kernels(ptx))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

/// For the sake of its list, clang declares another file's kernel, and does so as if it were a device function.
fn without_hosts_kernels(ptx: &str) -> String {
    let Some(list) = ptx.lines().find(|line| line.contains(USED_BY_HOST)) else { return ptx.into() };
    let mut text = ptx.replace(list, "");
    for name in list.split(|c| !is_in_name(c)).filter(|name| !name.is_empty()) {
        let Some(start) = text.find(&format!(".extern .func {name}\n")) else { continue };
        let is_unused = text.split(|c| !is_in_name(c)).filter(|word| *word == name).count() == 1;
        if let Some(length) = text[start..].find(';').filter(|_| is_unused) {
            text.replace_range(start..=start + length, "");
        }
    }
    text
}

/// clang renames a static variable once it finds that the host uses it. Device code that came
/// earlier keeps the old name, which it declares `.extern`. This gives that code the new name.
fn with_statics_joined(ptx: &str) -> String {
    let words = ptx.split(|c| !is_in_name(c)).filter(|word| word.starts_with("_Z"));
    let renamed: HashMap<&str, &str> = words.filter_map(|new| Some((new.split_once("__static__")?.0, new))).collect();
    let is_stale = |line: &&str| {
        line.starts_with(".extern ") && line.split(|c| !is_in_name(c)).any(|word| renamed.contains_key(word))
    };
    let mut text = String::with_capacity(ptx.len());
    let lines = ptx.split_inclusive('\n').filter(|line| !is_stale(line));
    for piece in lines.flat_map(|line| line.split_inclusive(|c| !is_in_name(c))) {
        let word = piece.trim_end_matches(|c| !is_in_name(c));
        text.extend([renamed.get(word).unwrap_or(&word), &piece[word.len()..]]);
    }
    text
}

#[test]
fn a_kernel_that_only_the_host_uses_is_not_declared() {
    let kept = ".extern .func f\n()\n;\n.extern .global .u32 v;\n";
    let list = format!(".global .u64 {USED_BY_HOST}[2] = {{k, generic(v)}};");
    assert_eq!(mended(&format!(".extern .func k\n(\n.param .b64 k_param_0\n)\n;{kept}{list}")), kept);
}

#[test]
fn a_renamed_static_has_one_name() {
    let definition = ".visible .global .u32 _ZL1v__static__7e;\n";
    let given = format!(".extern .global .u32 _ZL1v;\n.extern .global .u32 _ZL1vv;\n{definition}st [_ZL1v+4], _ZL1vv;");
    let expected = format!(".extern .global .u32 _ZL1vv;\n{definition}st [_ZL1v__static__7e+4], _ZL1vv;");
    assert_eq!(with_statics_joined(&given), expected);
}
