//! Advice as data. Its JSON is a stored format, so a field that release 0.1.0 lacked has a default.

use serde::{Deserialize, Serialize};

use crate::Unfit;
use crate::diagnostic::{Diagnostic, Hint, Spelling};
use crate::report::SourcePlace;

/// A smaller share of the cycles is within the noise of scheduling.
pub(super) const LEAST_GAIN: f64 = 0.02;
/// A rewrite adds instructions and registers that its simulation leaves out, and those could take back a smaller gain.
const LEAST_GAIN_OF_REWRITE_PERCENT: f64 = 5.0;

/// What slows a workload's kernels, and what each remedy would save.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Advice {
    /// The version of this format.
    pub version: u32,
    /// The config's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
    /// The number of the workload's launches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launches: Option<usize>,
    /// Each kernel's longest launch, in the order in which they ran. It is empty if the run is unfit or its outputs differ.
    pub kernels: Vec<KernelAdvice>,
    /// Why the run can bear no advice, if it cannot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfit: Option<Unfit>,
    /// How the buffers differ from what the workload expects. There is no advice for a wrong result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Diagnostic>,
    /// The warnings of the workload and of its launches, each once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
}

/// The advice on one launch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelAdvice {
    /// The kernel's name in the PTX.
    pub kernel: String,
    /// The launch's place in the workload, counted from 0.
    pub launch: usize,
    /// The blocks along x, y and z.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grid_size: Option<[u32; 3]>,
    /// A block's threads along x, y and z.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block_size: Option<[u32; 3]>,
    /// The launch's time with no remedy.
    pub cycles: u64,
    /// How far that may be off, if it is an estimate. A smaller saving is not worth mending.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uncertainty_percent: Option<f64>,
    /// The problems that are worth mending, the greatest saving first.
    pub advice: Vec<Problem>,
    /// The problems whose remedies saved too little, or could not be simulated.
    pub others: Vec<Problem>,
    /// What no change to the kernel mends. For a guessed launch, the one note says what was guessed.
    pub notes: Vec<String>,
    /// The note on a guessed launch, with the guessed settings as data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guess: Option<Diagnostic>,
}

/// Something that slows a launch, and its best remedy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// What sort of problem it is.
    pub kind: ProblemKind,
    /// The problem in words.
    pub problem: String,
    /// The buffer or the array that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    /// The lines of the PTX where it arises, the worst first.
    pub ptx_lines: Vec<u32>,
    /// The same places as lines of the source, where the PTX says which, and with their text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<CitedLine>,
    /// The remedy in words.
    pub remedy: String,
    /// The same words with a setting as data, where one tries the remedy or stands in its way. The words leave out a
    /// change to the config, which only stands in for the remedy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<Hint>,
    /// What the remedy saved, if it could be simulated.
    #[serde(flatten)]
    pub saving: Option<Saving>,
}

/// A sort of problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProblemKind {
    /// A warp's global accesses are scattered over more transactions than their bytes need.
    Uncoalesced,
    /// A warp's global accesses are consecutive, but start off a boundary.
    Misaligned,
    /// Lanes reach different words of one bank of shared memory.
    BankConflicts,
    /// Blocks that run together queue at a few of DRAM's partitions.
    PartitionCamping,
    /// Registers are spilled to local memory.
    Spills,
    /// An array is kept in local memory.
    LocalArray,
    /// Registers, shared memory or small blocks leave warp slots empty.
    Occupancy,
    /// Shared memory sets aside room that L1 could use.
    Carveout,
    /// Many lanes are idle.
    Divergence,
    /// The grid's last wave leaves much of the chip idle.
    LastWave,
    /// Threads that are neighbours along x go down a column, and those along y would not.
    ThreadAxis,
    /// Data is loaded again and again, where shared memory or registers could hold it.
    Reuse,
    /// Narrow accesses could be vectors.
    Vectors,
    /// The grid has too few blocks for the chip, and they have long loops.
    SmallGrid,
    /// Each thread has too little work to pay for its start, or to hide its loads.
    WorkPerThread,
    /// A loop's loads could start earlier.
    Prefetch,
    /// Loads wait behind stores that the compiler cannot tell apart from them.
    Restrict,
    /// Atomics queue for a few addresses, or are loops of compare-and-swap.
    Atomics,
    /// Float code computes in doubles.
    Doubles,
    /// Division and library functions are in their exact forms, where fast ones exist.
    SlowMaths,
    /// Warps wait at barriers that another structure would not need.
    Barriers,
}

/// A line of the source where the PTX says which, and otherwise of the PTX.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CitedLine {
    /// The line of the PTX. Of several that come from one line of the source, it is the worst.
    pub ptx_line: u32,
    /// The line of the source, or else of the part of a linked module.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourcePlace>,
    /// The start of the line's text, if the text is at hand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// A launch's time with a remedy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Saving {
    /// The time with the remedy.
    pub cycles: u64,
    /// It is negative if the remedy costs time.
    pub cycles_saved: i64,
    /// The time without the remedy, over the time with it.
    pub speedup: f64,
}

impl Advice {
    /// Rewrites the remedies and the notes with settings as a front end writes them.
    pub fn spell(&mut self, spelling: Spelling) {
        for kernel in &mut self.kernels {
            if let Some(guess) = &kernel.guess {
                kernel.notes = vec![guess.spelled(spelling)];
            }
            for problem in kernel.advice.iter_mut().chain(&mut kernel.others) {
                if let Some(hint) = &problem.hint {
                    problem.remedy = hint.spelled(spelling);
                }
            }
        }
    }
}

impl ProblemKind {
    /// Whether the remedy itself is simulated, and not a change to the timing that stands for it.
    pub(super) fn is_run_as_it_is(self) -> bool {
        use ProblemKind::*;
        matches!(self, ThreadAxis | Spills | LocalArray | Occupancy | Carveout)
    }

    /// What a remedy must save to show that there was a problem at all. `None` where the profile shows that by itself.
    pub(super) fn least_gain_percent(self) -> Option<f64> {
        use ProblemKind::*;
        match self {
            Uncoalesced | Misaligned | BankConflicts | Spills | LocalArray | Occupancy | Divergence | LastWave => None,
            PartitionCamping | Carveout => Some(100.0 * LEAST_GAIN),
            _ => Some(LEAST_GAIN_OF_REWRITE_PERCENT),
        }
    }
}

impl Saving {
    pub(super) fn of(before: u64, after: u64) -> Self {
        Saving { cycles: after, cycles_saved: before as i64 - after as i64, speedup: before as f64 / after as f64 }
    }

    /// Whether it is a clear share of the launch's time without the remedy.
    pub(super) fn is_gain(self, before: u64, uncertainty_percent: Option<f64>) -> bool {
        self.cycles_saved as f64 >= LEAST_GAIN.max(uncertainty_percent.unwrap_or(0.0) / 100.0) * before as f64
    }
}
