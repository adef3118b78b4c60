//! What the groups of tests share.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

pub const PTX_HEADER: &str = ".version 8.5\n.target sm_90\n.address_size 64\n";
/// A recording's first line starts so, and ends with the name of the card.
pub const RECORDING_HEADER: &str = "version 1, recorded on ";

/// `GPUSIM_CASES` seeds, starting at `GPUSIM_SEED`.
pub fn seeds(usual_count: u64) -> Range<u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let first = number("GPUSIM_SEED").unwrap_or(0);
    first..first + number("GPUSIM_CASES").unwrap_or(usual_count)
}

/// Writes a file under target/tmp/differential.
pub fn save(name: &str, text: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("differential");
    let path = folder.join(name);
    std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text)).unwrap();
    path
}

/// The lines after the header.
pub fn recorded_lines(recording: &str) -> Vec<&str> {
    assert!(recording.starts_with(RECORDING_HEADER), "a recording must start with `{RECORDING_HEADER}`");
    let lines: Vec<_> = recording.lines().skip(1).collect();
    assert!(!lines.is_empty(), "the recording is empty");
    lines
}

pub fn hexadecimal(words: &str) -> Vec<u64> {
    words.split_whitespace().map(|word| u64::from_str_radix(word, 16).unwrap()).collect()
}

pub fn mix(n: u64) -> u64 {
    let n = n.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (n ^ n >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

pub fn digest<T: Copy + Into<u64>>(values: &[T]) -> u64 {
    (0..).zip(values).fold(0u64, |sum, (i, &value)| sum.wrapping_add(mix(value.into() ^ mix(i)))) >> 32
}

/// Maps on every core, and keeps the order.
pub fn in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&at| at < items.len());
    let worker = || std::iter::from_fn(take).map(|at| (at, work(&items[at]))).collect::<Vec<_>>();
    let mut done: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..cores()).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    done.sort_by_key(|&(at, _)| at);
    done.into_iter().map(|(_, result)| result).collect()
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[track_caller]
pub fn assert_all_agree(outcomes: Vec<Result<(), String>>) {
    let count = outcomes.len();
    let differences: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    let shown = differences[..differences.len().min(40)].join("\n");
    if differences.len() > 40 {
        eprintln!("all are in {}", save("differences.txt", &differences.join("\n")).display());
    }
    assert!(differences.is_empty(), "{} of {count} differ:\n{shown}", differences.len());
}
