//! Ctrl-C and `kill`.

use std::path::Path;

use crate::files::Outputs;

pub fn outputs(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Outputs {
    Outputs::new(inputs)
}

/// Ctrl-C and `kill`, unless the caller has them ignored, as a shell does for a script's background jobs.
#[cfg(unix)]
#[expect(unsafe_code, reason = "it calls the C library")]
pub fn stopping_signals() -> impl Iterator<Item = i32> {
    [libc::SIGINT, libc::SIGTERM].into_iter().filter(|&signal| {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only writes the present one there.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) != 0 || action.sa_sigaction != libc::SIG_IGN
        }
    })
}
