//! The command's one handle on the library's work, and a bar for work that takes a while.

use std::io::{self, IsTerminal};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gpusim::Progress;
use gpusim::progress::Status;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use crate::output;

const DELAY: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(100);

static PROGRESS: LazyLock<Progress> = LazyLock::new(|| Progress::with_listener(|heard| output::diagnostics([heard])));
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// What every call of the library is given.
pub fn handle() -> &'static Progress {
    &PROGRESS
}

/// From now on, a terminal shows a bar for any work that has gone on for a second.
pub fn show_on_terminal() {
    if !io::stderr().is_terminal() {
        return;
    }
    std::thread::spawn(|| {
        let mut idle_at = Instant::now();
        loop {
            std::thread::sleep(INTERVAL);
            let mut bar = bar();
            match measure(handle().status()) {
                Some((finished, total, unit)) if idle_at.elapsed() > DELAY => {
                    let bar = bar.get_or_insert_with(new_bar);
                    bar.set_length(total);
                    bar.set_position(finished);
                    bar.set_message(unit);
                }
                Some(_) => {}
                None => {
                    bar.take().iter().for_each(ProgressBar::finish_and_clear);
                    idle_at = Instant::now();
                }
            }
        }
    });
}

/// Clears the bar, and keeps it away while `write` runs.
pub fn without_bar<T>(write: impl FnOnce() -> T) -> T {
    let mut bar = bar();
    bar.take().iter().for_each(ProgressBar::finish_and_clear);
    write()
}

fn bar() -> MutexGuard<'static, Option<ProgressBar>> {
    BAR.lock().unwrap_or_else(PoisonError::into_inner)
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("[{bar:20}] {human_pos}/{human_len} {msg}, about {eta} left");
    ProgressBar::no_length().with_style(style.expect("the template is valid").progress_chars("# "))
}

/// What is finished, all that there is, and words for it. A sweep shows its points, and not the launches in them.
fn measure(status: Status) -> Option<(u64, u64, String)> {
    let steps = status.steps.map(|steps| (steps.finished, steps.total, steps.noun.into()));
    steps.or_else(|| {
        let launch = status.launch?;
        let unit = format!("blocks, {} M instructions", HumanCount(launch.warp_instructions / 1_000_000));
        Some((launch.finished_blocks, launch.blocks, unit))
    })
}
