//! The stand-in libraries, which are built into the command and written out for as long as a program runs.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

macro_rules! libraries {
    ($($name:literal),*) => {
        [$(($name, include_bytes!(concat!(env!("OUT_DIR"), "/", $name)).as_slice())),*]
    };
}

/// A name with no version gets the first library that has it. The driver holds the connection, and the rest use it.
const LIBRARIES: [(&str, &[u8]); 7] = libraries!(
    "libcuda.so.1",
    "libcudart.so.13",
    "libcudart.so.12",
    "libcublas.so.13",
    "libcublas.so.12",
    "libcublasLt.so.13",
    "libcublasLt.so.12"
);

/// What `channel.c` has in place of the socket's name.
const UNNAMED: &str = "gpusim-socket-name-that-is-replaced";
/// No card has this identity, so NVIDIA's driver shows none to a program that loads it by its path.
const NO_CARD: &str = "GPU-67707573-696d-0000-0000-000000000000";

/// Writes the libraries, and returns the name of the socket that they will connect to.
pub fn write_to(folder: &Path) -> io::Result<String> {
    let unique = format!("{}{}", std::process::id(), folder.file_name().unwrap_or_default().display());
    let socket = format!("gpusim-{unique:_<width$.width$}", width = UNNAMED.len() - "gpusim-".len());
    for (name, bytes) in LIBRARIES {
        let mut bytes = bytes.to_vec();
        if let Some(at) = memchr::memmem::find(&bytes, UNNAMED.as_bytes()) {
            bytes[at..][..UNNAMED.len()].copy_from_slice(socket.as_bytes());
        }
        fs::write(folder.join(name), bytes)?;
        let for_linking = folder.join(name).with_extension("");
        if !for_linking.exists() {
            std::os::unix::fs::symlink(name, for_linking)?;
        }
    }
    Ok(socket)
}

/// Whether the dynamic linker can load libraries from within a folder. Its lists are split at these characters.
pub fn can_load_from(folder: &Path) -> bool {
    let is_executable =
        rustix::fs::statvfs(folder).is_ok_and(|it| !it.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC));
    is_executable && !folder.to_string_lossy().contains([' ', ':', ';', '$'])
}

/// Preloading beats a library's path that is built into a program, and the search path serves `dlopen("libcuda.so")`.
pub fn give_to(command: &mut Command, folder: &Path) {
    let joined = |parts: Vec<OsString>| parts.join(":".as_ref());
    let given = |name| env::var_os(name).filter(|value| !value.is_empty());
    // A sanitizer's library must be the first.
    let preloaded = given("LD_PRELOAD").into_iter().chain(LIBRARIES.map(|(name, _)| folder.join(name).into()));
    command.env("LD_PRELOAD", joined(preloaded.collect()));
    command.env("LD_LIBRARY_PATH", joined([folder.into()].into_iter().chain(given("LD_LIBRARY_PATH")).collect()));
    command.env("CUDA_VISIBLE_DEVICES", NO_CARD);
    // Otherwise AddressSanitizer refuses to start behind our libraries, which replace none of its functions.
    command.env(
        "ASAN_OPTIONS",
        joined(["verify_asan_link_order=0".into()].into_iter().chain(given("ASAN_OPTIONS")).collect()),
    );
}
