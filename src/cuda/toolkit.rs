//! The CUDA toolkits that the environment names.

use std::env;
use std::path::PathBuf;

/// The folder of each, the preferred one first. A relative one would depend on where gpusim is started.
pub fn named_toolkits() -> impl Iterator<Item = PathBuf> {
    let lists = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os);
    lists.flat_map(|list| Vec::from_iter(env::split_paths(&list))).filter(|folder| folder.is_absolute())
}
