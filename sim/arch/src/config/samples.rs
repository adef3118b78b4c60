//! The shipped configs, for tests.

use super::Config;

pub(crate) const NAMES: [&str; 4] = ["sm_10", "sm_13", "sm_20", "sm_90"];

pub(crate) fn shipped(name: &str) -> Config {
    let path = format!("{}/../../configs/{name}.ron", env!("CARGO_MANIFEST_DIR"));
    ron::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}
