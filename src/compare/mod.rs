//! Running the same work on several sides, and comparing their times, counters and outputs.
//!
//! A side is a config and a workload. The first side that finishes its work with no fault is the baseline. Every later
//! side's buffers are held to the baseline's, and only a side that did the same work gets a speed-up. A side that
//! cannot launch or that faults stops no other: it is a result like any other, and is among the
//! [`problems`](Comparison::problems).
//!
//! ```
//! use gpusim::compare::{Side, compare};
//! use gpusim::{Config, RunOptions, Workload};
//!
//! let side = |name| -> Result<Side, gpusim::Error> {
//!     let config = Config::load(name)?;
//!     Ok(Side::new(name, Workload::read("examples/suite/misaligned.ron", &config)?, config))
//! };
//! let comparison = compare(&[side("sm_10")?, side("sm_10+relaxed_coalescing")?], &RunOptions::default())?;
//! assert!(comparison.problems().is_empty());
//! assert!(comparison.workload.results[1].speedup().unwrap().cycles > 1.0);
//! # Ok::<(), gpusim::Error>(())
//! ```

mod comparison;
mod counters;
mod html;
mod inputs;
mod outputs;
mod remarks;
mod running;
mod suite;
mod text;

use std::path::{Path, PathBuf};

pub use gpusim_arch::config::AddedStorage;

pub use self::comparison::{Comparison, Finished, SideBySide, SideDescription, SideResult, Speedup};
pub use self::counters::Counter;
pub use self::inputs::{SideInput, read_sides};
pub use self::outputs::Verdict;
pub use self::suite::{GeometricMean, SuiteComparison, SuiteWorkload, compare_suite};
use crate::diagnostic::Code;
use crate::{Config, Error, RunOptions, Workload};

const VERSION: u32 = 1;

/// One of the things that are compared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Side {
    /// Its name in the results. It is one line, and no other side has it.
    pub label: String,
    /// What it runs.
    pub workload: Workload,
    /// What it runs on.
    pub config: Config,
    /// What sets it apart, as its user wrote it. It is only shown.
    pub variation: String,
}

impl Side {
    /// A side with no words for its variation.
    pub fn new(label: impl Into<String>, workload: Workload, config: Config) -> Self {
        Side { label: label.into(), workload, config, variation: String::new() }
    }

    /// Every file that it was read from, or will read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.config.files().iter().map(PathBuf::as_path).chain(self.workload.files())
    }
}

/// Runs each side in turn, with timing. A page needs [`RunOptions::profile`] for its charts and annotated source.
pub fn compare(sides: &[Side], options: &RunOptions) -> Result<Comparison, Error> {
    check_labels(sides.iter().map(|side| &side.label[..]))?;
    let describe = |side: &Side| SideDescription::of(&side.label, &side.config, &side.variation);
    let mut comparison = Comparison {
        version: VERSION,
        sides: sides.iter().map(describe).collect(),
        workload: running::run(sides, options)?,
    };
    comparison.spell(crate::diagnostic::Setting::spell);
    Ok(comparison)
}

fn check_labels<'a>(labels: impl Iterator<Item = &'a str>) -> Result<(), Error> {
    let mut seen = std::collections::HashSet::new();
    for (number, label) in (1..).zip(labels) {
        if label.trim().is_empty() || label.contains(char::is_control) {
            return Err(Code::InvalidValue
                .error(format!("side {number} needs a name on one line, not {label:?}"))
                .into());
        } else if !seen.insert(label) {
            return Err(Code::InvalidValue.error(format!("two sides are called `{label}`")).into());
        }
    }
    if seen.len() < 2 { Err(Code::MissingSetting.error("a comparison needs two sides or more").into()) } else { Ok(()) }
}
