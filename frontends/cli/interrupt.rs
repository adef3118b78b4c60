//! Ctrl-C and `kill`: the command says how far it got, and leaves no partial files.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use gpusim::files::{Outputs, Staging};
use tempfile::TempDir;

static STAGINGS: Mutex<Vec<Weak<Staging>>> = Mutex::new(Vec::new());
static FOLDERS: Mutex<Vec<Weak<TempDir>>> = Mutex::new(Vec::new());

/// The outputs of a command that reads these files. An interruption leaves them whole, or as they were.
pub fn outputs(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Outputs {
    let outputs = Outputs::new(inputs);
    STAGINGS.lock().expect("no holder panics").push(Arc::downgrade(&outputs.staging()));
    outputs
}

/// With an absolute path. An interruption removes it too.
pub fn temporary_folder() -> io::Result<Arc<TempDir>> {
    let folder = Arc::new(tempfile::tempdir_in(std::path::absolute(std::env::temp_dir())?)?);
    FOLDERS.lock().expect("no holder panics").push(Arc::downgrade(&folder));
    Ok(folder)
}

/// Ctrl-C and `kill`, unless the caller has them ignored, as a shell does for a script's background jobs.
#[cfg(unix)]
pub fn stopping_signals() -> impl Iterator<Item = i32> {
    [libc::SIGINT, libc::SIGTERM].into_iter().filter(|&signal| {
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
        let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
        STAGINGS.lock().expect("no holder panics").iter().filter_map(Weak::upgrade).for_each(|files| files.abandon());
        let folders = FOLDERS.lock().expect("no holder panics");
        folders.iter().filter_map(Weak::upgrade).for_each(|folder| drop(std::fs::remove_dir_all(folder.path())));
        let how_far = crate::progress::how_far().map_or(String::new(), |text| format!(" after {text}"));
        crate::output::message(&format!("\nerror: interrupted{how_far}\n"));
        // Dying of the signal is what stops a shell's loop.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    });
}

#[cfg(not(unix))]
pub fn watch() {}
