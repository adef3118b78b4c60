//! Puts a memory instruction's addresses into words.

use super::accesses::{Reached, Server};
use crate::memory::LINE_BYTES;
use crate::report::views::{Example, Shape};
use gpusim_arch::config::{Coalescing, Config};

/// A shape that fewer of the requests have is said to be one of several.
const USUAL_PERCENT: u64 = 90;

pub fn describe(reached: &Reached, server: Server, config: &Config) -> String {
    let usual = reached.costliest();
    let requests = usual.counts.requests;
    let mean = |sum: u64| (10.0 * sum as f64 / requests as f64).round() / 10.0;
    let (taken, ideal) = (mean(usual.counts.transactions()), mean(usual.counts.ideal_passes));
    let counts_sectors = config.load_store.coalescing == Coalescing::Sectors && config.relaxed_coalescing().is_none();
    let (one, several) = match server {
        Server::Constant => ("address", "addresses"),
        Server::RegisterFile => ("register", "registers"),
        _ if usual.counts.passes > 0 => ("pass", "passes"),
        _ if counts_sectors => ("sector", "sectors"),
        _ => ("transaction", "transactions"),
    };
    let mut text = shape_in_words(&usual.example, server, taken > ideal);
    text += &format!(": {taken} {}", if taken == 1.0 { one } else { several });
    if taken > ideal {
        text += &format!(" where {ideal} would do");
    }
    let percent = 100 * requests / reached.shapes.iter().map(|alike| alike.counts.requests).sum::<u64>();
    if percent < USUAL_PERCENT {
        text += &format!(", in {}% of its requests", percent.max(1));
    }
    text
}

fn shape_in_words(example: &Example, server: Server, is_wasteful: bool) -> String {
    let mut lanes = example.addresses.iter().flatten();
    let (first, width) = (lanes.next().copied().unwrap_or(0), i64::from(example.width));
    match example.shape {
        _ if lanes.next().is_none() => "one lane".into(),
        Shape::Consecutive | Shape::Strided(4) if matches!(server, Server::Local | Server::RegisterFile) => {
            "the same element in every lane".into()
        }
        _ if matches!(server, Server::Local | Server::RegisterFile) => "lanes index different elements".into(),
        Shape::OneAddress => "one address for all lanes".into(),
        Shape::Consecutive if is_wasteful && server == Server::Global && first % LINE_BYTES != 0 => {
            format!("consecutive, but {} B past a {LINE_BYTES} B boundary", first % LINE_BYTES)
        }
        Shape::Consecutive => "consecutive".into(),
        Shape::Permuted => "consecutive bytes, not in the order of the lanes".into(),
        Shape::Strided(stride) => format!("stride {stride} B across lanes"),
        Shape::Rows { lanes, stride: 0, row_stride } => {
            format!("one address for each {lanes} lanes, {row_stride} B apart")
        }
        Shape::Rows { lanes, stride, row_stride } if stride == width => {
            format!("rows of {lanes} consecutive lanes, {row_stride} B apart")
        }
        Shape::Rows { lanes, stride, .. } => format!("stride {stride} B across each {lanes} lanes"),
        Shape::Scattered => "scattered".into(),
    }
}
