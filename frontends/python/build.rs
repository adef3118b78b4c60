//! Builds the stand-in CUDA libraries of `gpusim exec`, which the package's command has too.

#[path = "../cuda/forwarder/build.rs"]
mod forwarder;

use std::env;
use std::path::Path;

fn main() -> std::io::Result<()> {
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        forwarder::build(Path::new("../cuda"), Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")))?;
    }
    Ok(())
}
