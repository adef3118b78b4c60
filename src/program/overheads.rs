//! Time that a program spends around its kernels' work: starting launches, and copying to and from the host.

use serde::{Deserialize, Serialize};

use super::{Direction, ProgramReport, Transfer, TransferTotal};
use crate::Config;
use crate::advise::wrapped;
use crate::render::{count, duration, size};

/// A remedy is taken to put so many launches or copies into one.
const BATCH: u64 = 10;
/// One that saves a smaller share of the program's time is left out.
const LEAST_SHARE: f64 = 0.1;

/// Something that slows a program, which no change inside a kernel would mend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Overhead {
    /// What sort of problem it is.
    pub kind: OverheadKind,
    /// The problem in words.
    pub problem: String,
    /// The remedy in words.
    pub remedy: String,
    /// What the remedy would save, by the config's costs of launches and copies.
    pub microseconds_saved: f64,
    /// The time of all launches and copies without the remedy, over that with it.
    pub speedup: f64,
}

/// A sort of overhead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OverheadKind {
    /// Many launches are too short for their fixed cost.
    ShortLaunches,
    /// Copies between the host and the card take much of the time.
    Copies,
}

impl Overhead {
    pub(super) fn text(&self) -> String {
        let (saved, speedup) = (duration(self.microseconds_saved), self.speedup);
        let [problem, remedy] = [&format!("{}.", self.problem), &self.remedy].map(|text| wrapped(text, "   "));
        format!(
            "In the whole program, this would save {saved}: its launches and copies would be {speedup:.2} times as fast\n{problem}{remedy}"
        )
    }
}

pub(super) fn find(program: &ProgramReport, config: &Config) -> Vec<Overhead> {
    let total =
        program.kernel_microseconds() + program.transfer_totals.values().map(|own| own.microseconds).sum::<f64>();
    let found = short_launches(program, config).into_iter().chain(copies(program, config, total));
    let mut overheads = Vec::from_iter(found.filter(|(.., saved)| *saved >= LEAST_SHARE * total).map(
        |(kind, problem, remedy, saved)| Overhead {
            kind,
            problem,
            remedy,
            microseconds_saved: saved,
            speedup: total / (total - saved),
        },
    ));
    overheads.sort_by(|a, b| b.microseconds_saved.total_cmp(&a.microseconds_saved));
    overheads
}

/// With its problem, its remedy and the microseconds that this saves.
type Found = (OverheadKind, String, String, f64);

fn short_launches(program: &ProgramReport, config: &Config) -> Option<Found> {
    let chip = config.machine();
    let fixed = f64::from(chip.launch.fixed_cycles) / chip.clock_mhz;
    let launches = program.kernels.iter().map(|kernel| kernel.timed_launches).sum::<u64>();
    let problem = format!(
        "{} launches take {} each on average, of which {} is the fixed cost of a launch",
        count(launches),
        duration(program.kernel_microseconds() / launches.max(1) as f64),
        duration(fixed)
    );
    let remedy = format!(
        "Do the work of {BATCH} launches in one: give a grid more of the data, merge kernels that follow one another, or \
         move the host's loop into the kernel. If a turn needs other blocks' results, that takes a cooperative launch and \
         grid.sync(), whose own cost is not counted here."
    );
    let saved = fixed * (launches - launches.div_ceil(BATCH)) as f64;
    (launches >= BATCH).then_some((OverheadKind::ShortLaunches, problem, remedy, saved))
}

fn copies(program: &ProgramReport, config: &Config, total: f64) -> Option<Found> {
    let both = [Direction::HostToDevice, Direction::DeviceToHost].map(|way| program.transfer_totals.get(&way).copied());
    let [to, from] = both.map(Option::unwrap_or_default);
    let TransferTotal { count: copies, bytes, microseconds } = TransferTotal {
        count: to.count + from.count,
        bytes: to.bytes + from.bytes,
        microseconds: to.microseconds + from.microseconds,
    };
    let pinned = |bytes| Transfer { direction: Direction::HostToDevice, bytes, is_pinned: true }.microseconds(config);
    let by_pinning = microseconds - pinned(bytes) - pinned(0) * copies.checked_sub(1)? as f64;
    let by_batching = if copies >= BATCH { pinned(0) * (copies - copies.div_ceil(BATCH)) as f64 } else { 0.0 };
    let by_overlap = microseconds.min(program.kernel_microseconds());
    let remedies = [
        ("Allocate the host's buffers with cudaMallocHost, as copies of pinned memory are faster.".into(), by_pinning),
        (format!("Gather {BATCH} small copies into one."), by_batching),
        // Copies in streams may overlap already.
        (
            "Cut the data into parts, and give each a stream with its own cudaMemcpyAsync and launch, so that copies and \
             kernels overlap."
                .into(),
            if program.overlaps == 0 && microseconds > total / 2.0 && by_pinning < LEAST_SHARE * total { by_overlap } else { 0.0 },
        ),
    ];
    let (remedy, saved): (String, f64) = remedies.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let problem = format!(
        "Copies between the host and the card take {:.0}% of the time. They number {}, and move {}",
        100.0 * microseconds / total,
        count(copies),
        size(bytes)
    );
    Some((OverheadKind::Copies, problem, remedy + " Better still, keep data on the card between launches.", saved))
}
