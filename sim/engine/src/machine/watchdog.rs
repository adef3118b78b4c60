//! Stops a kernel whose warps all spin on memory that none of them changes.

use crate::exec::Core;

/// Quiet windows before the first watch. Each watch lasts as long as all the quiet before it.
const FIRST_WATCH: u64 = 16;
/// A long window counts once more for each run of this many instructions.
const WINDOW_INSTRUCTIONS: u64 = 1 << 19;

#[derive(Default)]
pub struct Watchdog {
    /// Windows since anything happened that another thread could be waiting for.
    quiet_windows: u64,
    /// How many there had been when the watch began, or 0 if none has.
    watch_start: u64,
}

impl Watchdog {
    /// To be called after each window's commit, with the instructions that the window executed.
    pub fn finds_no_progress(&mut self, cores: &mut [Core], instructions: u64) -> bool {
        let has_progressed = cores.iter_mut().fold(false, |any, core| any | std::mem::take(&mut core.has_progressed));
        if has_progressed {
            if std::mem::take(self).watch_start > 0 {
                cores.iter_mut().for_each(Core::stop_watch);
            }
            return false;
        }
        self.quiet_windows += 1 + instructions / WINDOW_INSTRUCTIONS;
        if self.quiet_windows < FIRST_WATCH.max(2 * self.watch_start) {
            return false;
        }
        self.watch_start = self.quiet_windows;
        // Watching costs time, and one SM that computes shows that the kernel is alive: so one is tried first.
        let Some(working) = cores.iter().position(|core| !core.is_all_spinning()) else { return true };
        let is_suspect = cores[..working].iter().any(|core| !core.is_idle());
        cores.iter_mut().for_each(Core::stop_watch);
        let watched = if is_suspect { 0..cores.len() } else { working..working + 1 };
        cores[watched].iter_mut().for_each(Core::start_watch);
        false
    }
}
