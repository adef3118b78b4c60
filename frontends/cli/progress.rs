//! A progress bar for launches and sweeps that take a while.

use std::io::{self, IsTerminal};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use gpusim_sim::launch::Progress;

use crate::output;
use crate::render::count;

const DELAY: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(100);
const WIDTH: u64 = 20;

/// Held while a bar may be shown, so that the launches within a sweep show none of their own.
static LINE: Mutex<()> = Mutex::new(());

/// Runs `launch`, which keeps the counters it is given up to date. A terminal shows them after the first second.
pub fn watch<T>(blocks: u64, launch: impl FnOnce(Option<Arc<Progress>>) -> T) -> T {
    let progress = Arc::new(Progress::default());
    let line = || blocks_line(progress.finished_blocks.load(Relaxed), blocks, progress.warp_instructions.load(Relaxed));
    show(line, |is_shown| launch(is_shown.then(|| progress.clone())))
}

/// The same for a sweep, which counts its points in `finished`.
pub fn watch_points<T>(finished: &AtomicU64, points: u64, sweep: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    show(|| points_line(finished.load(Relaxed), points, start.elapsed()), |_| sweep())
}

/// `work` is told whether anyone is watching.
fn show<T>(line: impl Fn() -> String + Send, work: impl FnOnce(bool) -> T) -> T {
    let Some(_line) = LINE.try_lock().ok().filter(|_| io::stderr().is_terminal()) else { return work(false) };
    let (running, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (mut wait, mut shown) = (DELAY, 0);
            while finished.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout) {
                let line = line();
                output::message(&format!("\r{line:shown$}"));
                (wait, shown) = (INTERVAL, shown.max(line.len()));
            }
            if shown > 0 {
                output::message(&format!("\r{:shown$}\r", ""));
            }
        });
        let _running = running;
        work(true)
    })
}

fn bar(finished: u64, all: u64) -> String {
    let filled = "#".repeat((finished.min(all) * WIDTH / all.max(1)) as usize);
    format!("[{filled:0$}] {1}/{2}", WIDTH as usize, count(finished), count(all))
}

fn blocks_line(finished: u64, blocks: u64, instructions: u64) -> String {
    format!("{} blocks, {} M instructions", bar(finished, blocks), count(instructions / 1_000_000))
}

fn points_line(finished: u64, points: u64, elapsed: Duration) -> String {
    let left = match (elapsed.as_millis() as u64 * (points - finished) / 1000).checked_div(finished) {
        None => String::new(),
        Some(seconds @ ..120) => format!(", about {seconds} s left"),
        Some(seconds) => format!(", about {} min left", count(seconds / 60)),
    };
    format!("{} points{left}", bar(finished, points))
}

#[test]
fn the_bar_fills_with_the_blocks() {
    assert_eq!(blocks_line(500, 2000, 7_500_000), "[#####               ] 500/2,000 blocks, 7 M instructions");
}

#[test]
fn the_time_left_follows_the_rate_so_far() {
    let line = |finished| points_line(finished, 100, Duration::from_secs(60));
    assert_eq!(line(0), "[                    ] 0/100 points");
    assert_eq!(line(25), "[#####               ] 25/100 points, about 3 min left");
    assert_eq!(line(75), "[###############     ] 75/100 points, about 20 s left");
}
