//! Keeps what the tools gave, so that a module is assembled once.
//!
//! An entry is a file that is named by a hash of all that went in. Its texts end in NULs, and follow a hash of them. One
//! that is damaged, or a folder that cannot be written, only costs the time of running the tools again.

use std::io::Write;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::Refusal;

/// Beyond this the oldest entries go.
const MAX_BYTES: u64 = 256 << 20;
const ENDING: &str = "assembled";
const HASH_DIGITS: usize = 16;

pub fn cached<const N: usize>(
    inputs: &[&[u8]],
    make: impl FnOnce() -> Result<[String; N], Refusal>,
) -> Result<[String; N], Refusal> {
    let Some(folder) = folder() else { return make() };
    let mut hasher = Xxh3::new();
    for input in [env!("CARGO_PKG_VERSION").as_bytes()].iter().chain(inputs) {
        hasher.update(&input.len().to_le_bytes());
        hasher.update(input);
    }
    let path = folder.join(format!("{:032x}.{ENDING}", hasher.digest128()));
    read(&path).map_or_else(|| make().inspect(|texts| _ = write(&folder, &path, texts)), Ok)
}

fn folder() -> Option<PathBuf> {
    match std::env::var_os("GPUSIM_CACHE") {
        Some(named) => (!named.is_empty()).then(|| named.into()),
        None => Some(dirs::cache_dir()?.join("gpusim")),
    }
}

fn hash(texts: &str) -> String {
    format!("{:0HASH_DIGITS$x}", xxh3_64(texts.as_bytes()))
}

fn read<const N: usize>(path: &Path) -> Option<[String; N]> {
    let entry = std::fs::read_to_string(path).ok()?;
    let (_, texts) = entry.split_at_checked(HASH_DIGITS).filter(|&(stated, texts)| stated == hash(texts))?;
    Vec::from_iter(texts.split_terminator('\0').map(String::from)).try_into().ok()
}

fn write(folder: &Path, path: &Path, texts: &[String]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let texts: String = texts.iter().flat_map(|text| [text, "\0"]).collect();
    // Only its owner can read it.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all((hash(&texts) + &texts).as_bytes())?;
    file.persist(path)?;

    let paths =
        folder.read_dir()?.flatten().map(|entry| entry.path()).filter(|path| path.extension() == Some(ENDING.as_ref()));
    let mut entries: Vec<_> = paths.filter_map(|path| Some((path.metadata().ok()?, path))).collect();
    entries.sort_by_key(|(found, _)| std::cmp::Reverse(found.modified().ok()));
    let mut bytes = 0;
    for (found, old) in entries {
        bytes += found.len();
        if bytes > MAX_BYTES && old != path {
            std::fs::remove_file(old)?;
        }
    }
    Ok(())
}
