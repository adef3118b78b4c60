//! Ctrl-C and `kill`: the command says how far it got, and leaves no partial files.

use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use gpusim::files::{Outputs, Staging};

static STAGINGS: Mutex<Vec<Weak<Staging>>> = Mutex::new(Vec::new());

/// The outputs of a command that reads these files. An interruption leaves them whole, or as they were.
pub fn outputs(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Outputs {
    let outputs = Outputs::new(inputs);
    STAGINGS.lock().expect("no holder panics").push(Arc::downgrade(&outputs.staging()));
    outputs
}

#[cfg(unix)]
pub fn watch() {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

    // Caught, the signal for a file that passes `ulimit -f` leaves the write to fail like any other.
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else { return };
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
        STAGINGS.lock().expect("no holder panics").iter().filter_map(Weak::upgrade).for_each(|files| files.abandon());
        let how_far = crate::progress::how_far().map_or(String::new(), |text| format!(" after {text}"));
        crate::output::message(&format!("\nerror: interrupted{how_far}\n"));
        // Dying of the signal is what stops a shell's loop.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    });
}

#[cfg(not(unix))]
pub fn watch() {}
