//! The command line for nvcc.
//!
//! nvcc pastes its arguments into shell commands, where quotes, `$` and backticks take effect, and splits them at
//! commas. So the user's text reaches it only in files: the source by `#include`, and `-I` and `-D` in a response
//! file for its preprocessor.

use std::ffi::{OsStr, OsString};
use std::{fs, io};

use super::Job;

pub fn arguments(job: &Job) -> io::Result<Vec<OsString>> {
    let (wrapper, responses) = (job.folder.join("gpusim_module.cu"), job.folder.join("preprocessor_flags"));
    fs::write(&wrapper, include_directive(job.source.as_os_str())?)?;
    fs::write(&responses, job.preprocessor_flags.iter().flat_map(|flag| response(flag)).collect::<Vec<u8>>())?;
    let architecture = format!("-arch=compute_{}", job.architecture);
    // `-Xptxas --version` keeps ptxas from checking the PTX, which may use gpusim's extensions.
    let flags = ["-ptx", &architecture, "-lineinfo", "-Xptxas", "--version", "-Wno-deprecated-gpu-targets"];
    let files = [
        "-Xcompiler".into(),
        OsString::from_iter(["@".as_ref(), responses.as_os_str()]),
        wrapper.into(),
        "-o".into(),
        job.output.clone().into(),
    ];
    Ok(flags.into_iter().map(OsString::from).chain(files).collect())
}

/// A header's name has no escapes, but there are two pairs of delimiters.
fn include_directive(path: &OsStr) -> io::Result<Vec<u8>> {
    let path = path.as_encoded_bytes();
    let is_usable = |(_, close): &(u8, u8)| !path.iter().any(|byte| [*close, b'\n', b'\r'].contains(byte));
    let (open, close) = [(b'"', b'"'), (b'<', b'>')]
        .into_iter()
        .find(is_usable)
        .ok_or_else(|| io::Error::other("nvcc cannot take a path with a line break, or with both `\"` and `>`"))?;
    Ok([b"#include ", &[open][..], path, &[close, b'\n']].concat())
}

/// One line of a response file.
fn response(flag: &OsStr) -> Vec<u8> {
    let escaped = |&byte: &u8| b"\"\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    [b'"'].into_iter().chain(flag.as_encoded_bytes().iter().flat_map(escaped)).chain(*b"\"\n").collect()
}
