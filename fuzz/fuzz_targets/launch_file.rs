//! Any bytes give an error or a plan whose buffers can be filled and compared.
//!
//! An input is a launch file and then, after a NUL, the contents of `x.npy`.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use gpusim::Ptx;
use gpusim::workload::{LaunchSettings, PlanError};
use tempfile::TempDir;

const PTX: &str = ".version 8.0 .target sm_90 .address_size 64
    .const .u32 table[4]; .global .u64 pointer; .global .texref image;
    .entry view(.param .align 8 .b8 fields[16], .param .u64 object) { ret; }
    .entry array(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d, .param .u64 e, .param .u64 f, .param .u64 g)
    .reqntid 32 { ret; }";
const MAX_FILLED_BYTES: u64 = 1 << 14;

static MODULE: LazyLock<Ptx> = LazyLock::new(|| Ptx::parse("k.ptx", PTX).unwrap());
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

fn exercise() -> Result<(), PlanError> {
    let Some((_, plan)) = LaunchSettings::default().workload_from_file(&MODULE, Some(&FOLDER.path().join("k.ptx")))? else {
        unreachable!("k.ron is there");
    };
    for (index, buffer) in plan.buffers.iter().enumerate().filter(|(_, buffer)| buffer.array.bytes() < MAX_FILLED_BYTES)
    {
        let mut memory = vec![0; buffer.array.bytes() as usize];
        buffer.array.write_to(&mut memory)?;
        for expectation in plan.expectations.iter().filter(|expectation| expectation.buffer.0 == index) {
            expectation.difference(&buffer.name, &memory)?;
        }
    }
    Ok(())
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
        fs::write(FOLDER.path().join("k.ron"), text).unwrap();
        fs::write(FOLDER.path().join("x.npy"), array).unwrap();
        let _ = exercise().map_err(|error| error.to_string());
    }
});
