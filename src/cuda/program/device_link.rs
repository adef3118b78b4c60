//! The step in the place of nvlink, which cannot link PTX. The program hands the runtime all of its relocatable modules
//! together, and the runtime links them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::object::{Language, host_code, object_file};
use crate::Error;
use crate::cuda::build::Build;
use crate::cuda::job::Job;
use crate::cuda::settings::Settings;
use crate::cuda::toolchain_problem;

/// An object with relocatable device code calls a function whose name starts so, and ends with the object's identity.
const REGISTER: &str = "__cudaRegisterLinkedBinary";
const REGISTRATION: &str = include_str!("registration.c");

/// The object that defines those functions, if any of the inputs calls one.
pub fn registration(inputs: &[PathBuf], leader: &Build, folder: &Path) -> Result<Option<PathBuf>, Error> {
    let mut names = BTreeSet::new();
    for input in inputs {
        names.extend(registering_functions(&fs::read(input).map_err(|error| Error::read(input, error))?));
    }
    if names.is_empty() {
        return Ok(None);
    }
    let what = "link the device code";
    let cannot = |error| toolchain_problem(error, what);
    let source = folder.join("registration.c");
    let modules: String = names.iter().map(|name| format!("MODULE({name})\n")).collect();
    fs::write(&source, format!("#define MOST_MODULES {}\n{REGISTRATION}{modules}", names.len())).map_err(cannot)?;
    // The user's macros and headers are not for this file.
    let settings = Settings { host_compiler: leader.settings.host_compiler.clone(), ..Settings::default() };
    let Build { compiler, architecture, .. } = leader;
    let job = Job { compiler, source: &source, settings: &settings, architecture: *architecture, folder };
    host_code(&job, Language::C).map_err(cannot)?.map_err(|why| why.error(compiler, what))?;
    Ok(Some(object_file(&job)))
}

/// A table of symbols ends each name with a NUL, in an object file and so in an archive of them.
fn registering_functions(file: &[u8]) -> impl Iterator<Item = String> {
    let is_name = |text: &&[u8]| text.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let texts = file.split(|&byte| byte == 0).filter(|text| text.starts_with(REGISTER.as_bytes()));
    texts.filter(is_name).map(|name| String::from_utf8_lossy(name).into())
}
