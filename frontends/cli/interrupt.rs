//! Ctrl-C and `kill`: the command says how far it got, and leaves no partial files.

#[cfg(unix)]
use std::sync::atomic::{AtomicBool, Ordering};

#[cfg(unix)]
static IS_LEFT_TO_PROGRAM: AtomicBool = AtomicBool::new(false);

/// Ctrl-C and `kill`, unless the caller has them ignored, as a shell does for a script's background jobs.
#[cfg(unix)]
pub fn stopping_signals() -> impl Iterator<Item = i32> {
    unless_ignored([libc::SIGINT, libc::SIGTERM])
}

/// While this is set, those signals do not stop gpusim. They are for the program that it runs, whose report must follow.
#[cfg(target_os = "linux")]
pub fn leave_to_program(leaves: bool) {
    IS_LEFT_TO_PROGRAM.store(leaves, Ordering::SeqCst);
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "it calls the C library")]
pub fn unless_ignored(signals: impl IntoIterator<Item = i32>) -> impl Iterator<Item = i32> {
    signals.into_iter().filter(|&signal| {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only writes the present one there.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) != 0 || action.sa_sigaction != libc::SIG_IGN
        }
    })
}

#[cfg(unix)]
pub fn watch() {
    use libc::SIGXFSZ;

    // Caught, the signal for a file that passes `ulimit -f` leaves the write to fail like any other.
    let Ok(mut signals) = signal_hook::iterator::Signals::new(stopping_signals().chain([SIGXFSZ])) else { return };
    std::thread::spawn(move || {
        let stops = |&signal: &i32| signal != SIGXFSZ && !IS_LEFT_TO_PROGRAM.load(Ordering::SeqCst);
        let Some(signal) = signals.forever().find(stops) else { return };
        let progress = crate::progress::handle();
        progress.remove_temporary_files();
        let status = progress.status();
        let how_far = status.launch.filter(|_| status.steps.is_none()).map_or(String::new(), how_far);
        crate::output::message(&format!("\nerror: interrupted{how_far}\n"));
        // Dying of the signal is what stops a shell's loop.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    });
}

#[cfg(unix)]
fn how_far(launch: gpusim::progress::LaunchStatus) -> String {
    let percent = (100.0 * launch.finished_blocks as f64 / launch.blocks as f64).floor();
    let [finished, blocks, instructions] =
        [launch.finished_blocks, launch.blocks, launch.warp_instructions].map(indicatif::HumanCount);
    format!(" after {finished} of {blocks} blocks ({percent:.0}%) and {instructions} warp instructions")
}

#[cfg(not(unix))]
pub fn watch() {}
