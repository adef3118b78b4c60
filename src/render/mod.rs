//! Results as text for a terminal.
//!
//! ```
//! use gpusim::{Config, RunOptions, Workload, render};
//!
//! # fn main() -> Result<(), gpusim::Error> {
//! let config = Config::load("sm_90")?;
//! let run = gpusim::run(&Workload::read("examples/saxpy.ptx", &config)?, &config, &RunOptions::default())?;
//! assert!(render::report(&run.reports[0]).starts_with("saxpy on sm_90"));
//! # Ok(())
//! # }
//! ```

mod buffer;
mod cause;
mod facts;
mod report;

use crate::report::{CheckedAgainst, Limiter};
pub use buffer::buffer;
pub(crate) use facts::{Fact, diagnosis, machine_code, resources, sampling, setting, unit_name};
pub(crate) use report::traffic_rows;
pub use report::{report, total};

/// The rows in columns that are two spaces apart. For each column, `alignment` has `<` for the left or `>` for the right.
pub fn table(rows: &[Vec<String>], alignment: &str) -> String {
    let width_of =
        |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let widths: Vec<usize> = (0..alignment.len()).map(|column| width_of(column).unwrap_or(0)).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).zip(alignment.chars()).map(|((cell, width), side)| {
            let padding = " ".repeat(width - cell.chars().count());
            if side == '>' { format!("{padding}{cell}  ") } else { format!("{cell}{padding}  ") }
        });
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

/// A saved report may hold any numbers, so sums of its counts stop at the largest that there is.
pub(crate) fn sum(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}

/// A number with commas between the thousands.
pub fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// A count and its noun, which takes an `s` unless there is one.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// A number of bytes in powers of 1024, with a decimal unless that is exactly 0.
pub fn size(bytes: u64) -> String {
    gpusim_arch::rules::Size(bytes).rounded()
}

/// A time in microseconds, or in milliseconds if it is long.
pub fn duration(microseconds: f64) -> String {
    if microseconds < 1e4 { format!("{microseconds:.2} µs") } else { format!("{:.2} ms", microseconds / 1e3) }
}

/// The text with its last line ended.
pub fn whole_lines(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') { text.into() } else { format!("{text}\n") }
}

/// What a config has been compared with, in words that follow "the config is".
pub fn checked_against(evidence: CheckedAgainst) -> &'static str {
    match evidence {
        CheckedAgainst::Card => "checked against a card",
        CheckedAgainst::PublishedFigures => "checked against published figures",
        _ => "not checked against any measurement",
    }
}

/// How far to trust the report's time.
pub(crate) fn trust(report: &crate::Report) -> String {
    let from = if report.checked_against == CheckedAgainst::Card { "" } else { " from them" };
    let error = report.measured_error_percent.map(|percent| format!(", and off{from} by {percent:.0}% on average"));
    format!("{}{}", checked_against(report.checked_against), error.unwrap_or_default())
}

pub(crate) fn limiter(limiter: Limiter) -> &'static str {
    match limiter {
        Limiter::Warps => "warp slots",
        Limiter::Blocks => "block slots",
        Limiter::Registers => "registers",
        Limiter::SharedMemory => "shared memory",
        Limiter::Barriers => "barriers",
        _ => "another resource",
    }
}

#[test]
fn numbers_are_grouped_and_scaled() {
    assert_eq!([0, 999, 1000, 12_005_067].map(count), ["0", "999", "1,000", "12,005,067"]);
    assert_eq!([1023, 1024, 1536, 64 << 20].map(size), ["1023 B", "1 KB", "1.5 KB", "64 MB"]);
}
