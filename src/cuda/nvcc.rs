//! The command line for nvcc.
//!
//! nvcc pastes its arguments into shell commands, where quotes, `$` and backticks take effect, and splits them at
//! commas. So the user's text reaches it only in files: the source by `#include`, and the preprocessor's flags in a
//! response file. Any other flag must be plain.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::{fs, io};

use super::job::Job;
use super::settings::Settings;

pub const WRAPPER: &str = "gpusim_module.cu";
/// nvcc tells a file's static names from another's by this, after a hash of the file's path.
const IDENTITY: &str = "_16_gpusim_module_cu_";
const HASH_DIGITS: usize = 8;

/// For PTX alone.
pub fn arguments(job: &Job, epilogue: &str) -> io::Result<Vec<OsString>> {
    // With no external function, the process's number would be part of the file's identity.
    let wrapper = job.wrapper(WRAPPER, &format!("void gpusim_module() {{}}\n{epilogue}"))?;
    let host = job.settings.host.iter().map(OsString::from);
    let for_host = job.preprocessor_flags().into_iter().chain(job.listing_flags()).chain(host);
    let files = vec![wrapper.into(), "-o".into(), job.output().into()];
    Ok([vec!["-ptx".into()], device_flags(job)?, host_flags(job.settings, job.folder, for_host)?, files].concat())
}

pub fn device_flags(job: &Job) -> io::Result<Vec<OsString>> {
    let target = format!("compute_{}", job.architecture);
    // With `-arch`, nvcc would compile an `a` target's plain one too.
    let only = if job.architecture.is_specific {
        format!("-gencode=arch={target},code={target}")
    } else {
        format!("-arch={target}")
    };
    let mut flags = vec![only];
    flags.extend(job.settings.value("-G").is_none().then(|| "-lineinfo".into()));
    // `-Xptxas --version` keeps ptxas from checking the PTX, which may use gpusim's extensions.
    flags.extend(["-Xptxas", "--version"].map(String::from));
    for choice in &job.settings.options {
        flags.push(plain(choice.word(), "")?);
    }
    Ok(flags.into_iter().map(OsString::from).collect())
}

/// What every run needs. `for_host` reaches the host compiler by a file in `folder`.
pub fn host_flags(
    settings: &Settings,
    folder: &Path,
    for_host: impl IntoIterator<Item = OsString>,
) -> io::Result<Vec<OsString>> {
    let responses = folder.join("host_flags");
    fs::write(&responses, for_host.into_iter().flat_map(|flag| response(&flag)).collect::<Vec<u8>>())?;
    let mut flags = vec!["-Wno-deprecated-gpu-targets".to_owned()];
    flags.extend((!settings.others.is_empty()).then(|| "-forward-unknown-to-host-compiler".into()));
    for flag in &settings.others {
        flags.push(plain(flag.clone(), "")?);
    }
    if let Some(program) = &settings.host_compiler {
        flags.push(plain(format!("-ccbin={}", program.display()), " ")?);
    }
    let path = responses.display().to_string().replace(',', "\\,");
    let responses = plain(path.clone(), "").map_or(format!("\"@{path}\""), |path| format!("@{path}"));
    Ok(flags.into_iter().chain(["-Xcompiler".into(), responses]).map(OsString::from).collect())
}

/// Whether nvcc can be given the path as it is.
pub fn is_plain(path: &Path) -> bool {
    path.to_str().is_some_and(|path| plain(path.into(), "").is_ok() && !path.contains(','))
}

fn plain(flag: String, more: &str) -> io::Result<String> {
    match flag.chars().find(|&c| !(c.is_alphanumeric() || "-_=+.,:/".contains(c) || more.contains(c))) {
        None => Ok(flag),
        Some(' ') => Err(io::Error::other(format!("`{flag}` is not one flag; give each as a word of its own"))),
        Some(mark) => Err(io::Error::other(format!("nvcc would hand the {mark:?} of `{flag}` to a shell"))),
    }
}

/// One line of a response file.
fn response(flag: &OsStr) -> Vec<u8> {
    let escaped = |&byte: &u8| b"\"\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    [b'"'].into_iter().chain(flag.as_encoded_bytes().iter().flat_map(escaped)).chain(*b"\"\n").collect()
}

/// So that the same source always gives the same PTX. The temporary folder shows in the hash within static names, and
/// in the information for debuggers.
pub fn without_temporary_names(ptx: &str) -> String {
    let hash = ptx.find(IDENTITY).and_then(|at| ptx.get(at.checked_sub(HASH_DIGITS)?..at)).unwrap_or_default();
    let mut ptx = ptx.replace(&format!("{hash}{IDENTITY}"), &format!("{}{IDENTITY}", "0".repeat(hash.len())));
    if let Some(info) = section(&ptx, "debug_info") {
        ptx.replace_range(info, "\n\t");
    }
    // Its names are spelt as numbers. Their labels stay, as line info refers to them.
    if let Some(strings) = section(&ptx, "debug_str") {
        let lines = ptx[strings.clone()].split('\n').map(|line| if line.starts_with(".b8 ") { ".b8 0" } else { line });
        ptx.replace_range(strings, &lines.collect::<Vec<_>>().join("\n"));
    }
    ptx
}

/// What lies between its braces.
fn section(ptx: &str, name: &str) -> Option<std::ops::Range<usize>> {
    let heading = ptx.find(&format!("\t.section\t.{name}"))?;
    let start = heading + ptx[heading..].find('{')? + 1;
    Some(start..start + ptx[start..].find('}')?)
}

#[test]
fn the_names_of_inlined_functions_do_not_tell_two_compilations_apart() {
    let ptx =
        |name| format!(".entry k() {{ ret; }}\n\t.section\t.debug_str\n\t{{\n$L__info_string0:\n.b8 {name},0\n\t}}\n");
    assert_eq!(without_temporary_names(&ptx("95,101")), ptx("0").replace("0,0", "0"));
    assert_eq!(without_temporary_names(&ptx("95,101")), without_temporary_names(&ptx("95,49")));
}
