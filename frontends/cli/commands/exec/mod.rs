//! `gpusim exec`

#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

#[cfg(target_os = "linux")]
mod files;
mod flags;
#[cfg(target_os = "linux")]
mod program;
mod words;

pub use self::flags::Flags;
#[cfg(target_os = "linux")]
pub use self::program::run;
pub use self::words::split_off_program;

#[cfg(not(target_os = "linux"))]
pub fn run(_: &Flags) -> Result<u8, crate::failure::Failure> {
    Err(gpusim::diagnostic::Code::Unsupported.error("`gpusim exec` needs Linux; on Windows, use WSL").into())
}
