//! Builds the stand-in CUDA libraries of `gpusim exec`, and hashes the simulator's sources. A sweep's store keeps results
//! under that hash, because the version number stays the same while the model is being worked on.

#[path = "frontends/cuda/forwarder/build.rs"]
mod forwarder;

use std::env;
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

/// A packaged crate lacks the inner crates' folders. It depends on exact versions of them, and those never change.
const SOURCES: [&str; 4] = ["src", "sim", "frontends/ptx/src", "frontends/sass/src"];

fn main() -> std::io::Result<()> {
    if env::var_os("CARGO_FEATURE_CLI").is_some() && env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        forwarder::build(Path::new("frontends/cuda"), Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")))?;
    }
    let mut hash = Xxh3::new();
    hash.update(env!("CARGO_PKG_VERSION").as_bytes());
    for folder in SOURCES.into_iter().filter(|folder| Path::new(folder).is_dir()) {
        println!("cargo::rerun-if-changed={folder}");
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_file() && path.extension().is_some_and(|extension| extension == "rs") {
                hash.update(&std::fs::read(path)?);
            }
        }
    }
    println!("cargo::rustc-env=GPUSIM_SOURCE_HASH={:032x}", hash.digest128());
    Ok(())
}
