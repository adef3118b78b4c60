//! Any bytes give an error or a workload whose buffers can be filled and compared.
//!
//! An input is a launch file and then, after a NUL, the contents of `x.npy`.

#![no_main]

use std::collections::HashMap;
use std::fs;
use std::sync::LazyLock;

use gpusim::{Error, LaunchSettings, Ptx};
use tempfile::TempDir;

const PTX: &str = ".version 8.0 .target sm_90 .address_size 64
    .const .u32 table[4]; .global .u64 pointer; .global .texref image;
    .entry view(.param .align 8 .b8 fields[16], .param .u64 object) { ret; }
    .entry array(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d, .param .u64 e, .param .u64 f, .param .u64 g)
    .reqntid 32 { ret; }";
const MAX_FILLED_BYTES: u64 = 1 << 14;

static MODULE: LazyLock<Ptx> = LazyLock::new(|| Ptx::parse("k.ptx", PTX).unwrap());
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

fn exercise(text: &[u8]) -> Result<(), Error> {
    let name = FOLDER.path().join("k.ron").display().to_string();
    let workload = LaunchSettings::default().workload_from_text(&MODULE, &name, &String::from_utf8_lossy(text))?;
    if workload.buffers().any(|(_, buffer)| buffer.array.bytes() >= MAX_FILLED_BYTES) {
        return Ok(());
    }
    let fill = |(id, buffer): (_, &gpusim::workload::PlannedBuffer)| Ok((id, buffer.array.to_bytes()?));
    let memory = workload.buffers().map(fill).collect::<Result<HashMap<_, _>, Error>>()?;
    workload.unmet_expectations(|id| &memory[&id]).map(drop)
}

/// A path needs a slash, plain or escaped, to lead out of the folder.
fn may_leave_folder(text: &[u8]) -> bool {
    let is_escape = |pair: &[u8]| matches!(pair, b"\\x" | b"\\u");
    text.windows(2).any(is_escape) || (text.contains(&b'@') && text.contains(&b'/'))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let [text, array] = [(); 2].map(|()| parts.next().unwrap_or_default());
    if !may_leave_folder(text) {
        fs::write(FOLDER.path().join("x.npy"), array).unwrap();
        let _ = exercise(text).map_err(|error| error.to_string());
    }
});
