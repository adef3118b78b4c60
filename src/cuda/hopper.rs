//! Whether a source needs `sm_90a`, the only target that has Hopper's own instructions.
//!
//! The text must tell before it is compiled: for plain `sm_90`, libraries such as CUTLASS quietly leave those parts out.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::settings::Settings;
use crate::source_code;

/// As inline PTX and libcu++ spell the instructions, and the macro that guards them.
const SIGNS: [&str; 5] = ["wgmma", "setmaxnreg", "tensormap.replace", "tensormap_replace", "__CUDA_ARCH_FEAT_SM90_ALL"];

/// It looks in the source and in the headers of the user's folders that it includes, but not in the toolkit's.
pub fn is_needed_by(source: &Path, settings: &Settings) -> bool {
    let mut pending = Vec::from_iter(settings.included.iter().cloned().chain([source.into()]));
    let mut seen = HashSet::new();
    while let Some(path) = pending.pop() {
        let Some(real) = path.canonicalize().ok().filter(|real| seen.insert(real.clone())) else { continue };
        let text = source_code::read(&real).unwrap_or_default();
        if SIGNS.iter().any(|sign| text.contains(sign)) {
            return true;
        }
        let folders = || path.parent().into_iter().chain(settings.searched.iter().map(|(_, folder)| folder.as_path()));
        let find = |name| folders().map(|folder| folder.join(name)).find(|path: &PathBuf| path.is_file());
        pending.extend(text.lines().filter_map(included_name).filter_map(find));
    }
    false
}

fn included_name(line: &str) -> Option<&str> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    rest.trim_start().strip_prefix(['"', '<'])?.split(['"', '>']).next()
}

#[test]
fn headers_are_followed_through_the_searched_folders_and_in_circles() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(&path, text)).unwrap();
        path
    };
    let source = write("k.cu", "#include \"a.h\"\n");
    write("a.h", "#include \"./a.h\"\n # include <lib/mma.h>\n");
    write("include/lib/mma.h", "asm(\"wgmma.fence.sync.aligned;\");");
    let mut settings = Settings::default();
    assert!(!is_needed_by(&source, &settings));
    settings.searched.push(("-I", folder.path().join("include")));
    assert!(is_needed_by(&source, &settings));
}
