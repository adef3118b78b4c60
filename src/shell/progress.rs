//! How far a launch or a sweep has got: a bar for those that take a while, and words for an interruption.

use std::io::{self, IsTerminal};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use gpusim_engine::options::Progress;

use crate::render::count;
use crate::shell::output;

const DELAY: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(100);
const WIDTH: u64 = 20;

/// Held while a bar may be shown, so that the launches within a sweep show none of their own.
static LINE: Mutex<()> = Mutex::new(());

/// The counters and the blocks of the launch that holds the line.
static LAUNCH: Mutex<Option<(Arc<Progress>, u64)>> = Mutex::new(None);

/// Runs `launch`, which keeps the counters it is given up to date. A terminal shows them after the first second.
pub fn watch<T>(blocks: u64, launch: impl FnOnce(Option<Arc<Progress>>) -> T) -> T {
    let Ok(_line) = LINE.try_lock() else { return launch(None) };
    let progress = Arc::new(Progress::default());
    *LAUNCH.lock().expect("no holder panics") = Some((progress.clone(), blocks));
    let line = || blocks_line(progress.finished_blocks.load(Relaxed), blocks, progress.warp_instructions.load(Relaxed));
    let outcome = show(line, || launch(Some(progress.clone())));
    *LAUNCH.lock().expect("no holder panics") = None;
    outcome
}

/// The same for a sweep, which counts its points in `finished`.
pub fn watch_points<T>(finished: &AtomicU64, points: u64, sweep: impl FnOnce() -> T) -> T {
    let (_line, start) = (LINE.lock(), Instant::now());
    show(|| points_line(finished.load(Relaxed), points, start.elapsed()), sweep)
}

/// Of the launch that is running, if one is.
#[cfg(unix)]
pub fn how_far() -> Option<String> {
    let (progress, blocks) = LAUNCH.lock().expect("no holder panics").clone()?;
    let (finished, instructions) = (progress.finished_blocks.load(Relaxed), progress.warp_instructions.load(Relaxed));
    let percent = 100.0 * finished as f64 / blocks as f64;
    let [finished, blocks, instructions] = [finished, blocks, instructions].map(count);
    Some(format!("{finished} of {blocks} blocks ({:.0}%) and {instructions} warp instructions", percent.floor()))
}

fn show<T>(line: impl Fn() -> String + Send, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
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
        work()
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
