//! The `-key = value` lines that open a trace.

use std::ops::RangeInclusive;

use gpusim_ir::trace::{TracedLaunch, Window};

use crate::lines::Lines;
use crate::spool::MAX_WARPS;
use gpusim_ir::diagnostic::Diagnostic;

const VERSIONS: RangeInclusive<u32> = 3..=5;
/// Of shared and of local memory, among generic addresses.
pub const WINDOW_BYTES: u64 = 1 << 24;

#[derive(Default)]
pub struct Heading {
    /// With no code yet.
    pub launch: TracedLaunch,
    pub version: u32,
    pub has_source_lines: bool,
    /// 0 where the tracer knew none.
    shared_base: u64,
    local_base: u64,
}

impl Heading {
    /// Stops at the first line after it.
    pub fn read(lines: &mut Lines) -> Result<Self, Diagnostic> {
        let mut heading = Heading::default();
        let mut missing = vec!["accelsim tracer version", "kernel name", "grid dim", "block dim", "shmem", "nregs"];
        while lines.text().starts_with('-') || lines.text().starts_with("#traces format") {
            if let Some((key, value)) = lines.text().strip_prefix('-').and_then(|text| text.split_once('=')) {
                let (key, value) = (key.trim(), value.trim());
                let is_read = heading.set(key, value).is_some();
                if key == "accelsim tracer version" && !(is_read && VERSIONS.contains(&heading.version)) {
                    return Err(lines.error(format!(
                        "the trace is of version {value:.20}; gpusim reads Accel-Sim's versions 3 to 5"
                    )));
                } else if !is_read {
                    return Err(lines.error(format!("`{value:.60}` is no value for `{key}`")));
                }
                missing.retain(|&wanted| wanted != key);
            }
            if !lines.advance()? {
                return Err(lines.error("the trace is cut short: it ends before its first block"));
            }
        }
        match missing.first() {
            Some(&key @ "accelsim tracer version") => {
                Err(lines
                    .error(format!("the heading has no `{key}`, as before version 3; gpusim reads versions 3 to 5")))
            }
            Some(key) => Err(lines.error(format!("the heading has no `{key}`"))),
            None if heading.launch.warps() > MAX_WARPS => {
                Err(lines.error(format!("the grid has more than {MAX_WARPS} warps")))
            }
            None => Ok(heading),
        }
    }

    fn set(&mut self, key: &str, value: &str) -> Option<()> {
        let sizes = || triple(value.strip_prefix('(')?.strip_suffix(')')?).filter(|sizes| !sizes.contains(&0));
        match key {
            "kernel name" => self.launch.kernel = value.into(),
            "grid dim" => self.launch.grid = sizes()?,
            "block dim" => self.launch.block = sizes()?,
            "shmem" => self.launch.shared_bytes = value.parse().ok()?,
            "nregs" => self.launch.registers.per_thread = value.parse().ok()?,
            "shmem base_addr" => self.shared_base = hexadecimal(value)?,
            "local mem base_addr" => self.local_base = hexadecimal(value)?,
            "accelsim tracer version" => self.version = value.parse().ok()?,
            "enable lineinfo" => self.has_source_lines = value.parse::<u8>().ok()? != 0,
            _ => {}
        }
        Some(())
    }

    /// Where a generic address is. The higher window wins, should they overlap.
    pub fn locate(&self, address: u64) -> (Window, u64) {
        let windows = [(Window::Shared, self.shared_base), (Window::Local, self.local_base)];
        let inside = windows.into_iter().filter(|&(_, base)| base != 0 && address.wrapping_sub(base) < WINDOW_BYTES);
        inside
            .max_by_key(|&(_, base)| base)
            .map_or((Window::Global, address), |(window, base)| (window, address - base))
    }
}

pub fn triple(text: &str) -> Option<[u32; 3]> {
    text.split(',').map(|size| size.trim().parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
}

pub fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x").unwrap_or(text), 16).ok()
}
