//! What is known of a program so far. It changes only by entries, so another process's can be added to it.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Exit, KernelSummary, LaunchRecord, ProgramOptions, ProgramReport, Transfer, TransferRecord};
use crate::advise::Advice;
use crate::diagnostic::{Code, Diagnostic, Place, Setting, Severity};
use crate::profile::Sources;
use crate::report::REPORT_VERSION;
use crate::{Config, Ptx, demangle};

/// More would bury the program's own output. Errors are never left out, nor is the first warning of a kind.
const MOST_WARNINGS: usize = 40;

/// Something that a program did.
#[derive(Serialize, Deserialize)]
pub(super) enum Entry {
    /// A launch starts, and counts as unfinished until it has run. `names` are those in the options that mean its kernel.
    Started {
        names: Vec<String>,
        is_named: bool,
    },
    Ran(Box<LaunchRecord>),
    /// The module of a kernel's longest launch so far, which has a profile.
    Profiled {
        kernel: String,
        #[serde(with = "super::delegation::module_text")]
        module: Ptx,
    },
    Said(Diagnostic),
    /// So many calls of this name were computed on the host.
    Untimed(String, u64),
    Advised(Advice),
    /// An autotuner has timed some candidates.
    Tried,
}

pub(super) struct Account {
    pub report: ProgramReport,
    pub launches: u64,
    pub named_launches: u64,
    /// The time of the launches and copies so far.
    pub microseconds: f64,
    pub has_trials: bool,
    lists_launches: bool,
    /// The place of each kernel among the report's summaries.
    places: HashMap<String, usize>,
    /// The names that mean a kernel that has been launched.
    used_names: HashSet<String>,
    /// The modules of the kernels that have been profiled.
    profiled: HashMap<String, Ptx>,
    said: HashSet<String>,
}

impl Account {
    pub fn new(config: &Config, lists_launches: bool) -> Self {
        let report = ProgramReport {
            version: REPORT_VERSION,
            command: Vec::new(),
            exit: Exit::Code(0),
            config: config.name().into(),
            board: config.board().into(),
            kernels: Vec::new(),
            unfinished_launches: 0,
            transfer_totals: BTreeMap::new(),
            untimed_calls: BTreeMap::new(),
            unsupported_calls: Vec::new(),
            overlaps: 0,
            diagnostics: Vec::new(),
            advice: Vec::new(),
            overheads: Vec::new(),
            launches: Vec::new(),
            transfers: Vec::new(),
        };
        let (places, used_names, profiled, said) = Default::default();
        let (launches, named_launches, microseconds, has_trials) = Default::default();
        Account {
            report,
            launches,
            named_launches,
            microseconds,
            has_trials,
            lists_launches,
            places,
            used_names,
            profiled,
            said,
        }
    }

    pub fn enter(&mut self, entry: Entry) {
        match entry {
            Entry::Started { names, is_named } => {
                self.used_names.extend(names);
                self.launches += 1;
                self.named_launches += u64::from(is_named);
                self.report.unfinished_launches += 1;
            }
            Entry::Ran(record) => self.add_launch(*record),
            Entry::Profiled { kernel, module } => drop(self.profiled.insert(kernel, module)),
            Entry::Said(diagnostic) if self.is_news(&diagnostic) => {
                self.said.insert(diagnostic.to_string());
                self.report.diagnostics.push(diagnostic);
            }
            Entry::Said(_) => {}
            Entry::Untimed(name, calls) => *self.report.untimed_calls.entry(name).or_default() += calls,
            Entry::Tried => self.has_trials = true,
            Entry::Advised(advice) => self.report.advice.push(advice),
        }
    }

    /// Whether a problem is yet to be recorded, and has room.
    pub fn is_news(&self, diagnostic: &Diagnostic) -> bool {
        let is_first_of_its_kind = || self.report.diagnostics.iter().all(|said| said.code != diagnostic.code);
        let has_room =
            diagnostic.severity == Severity::Error || self.said.len() < MOST_WARNINGS || is_first_of_its_kind();
        has_room && !self.said.contains(&diagnostic.to_string())
    }

    /// Whether the launch of this number, which has run, is its kernel's longest so far.
    pub fn is_longest(&self, kernel: &str, launch: u64) -> bool {
        self.places.get(kernel).is_some_and(|&place| self.report.kernels[place].longest_launch == launch)
    }

    fn add_launch(&mut self, mut record: LaunchRecord) {
        self.report.unfinished_launches = self.report.unfinished_launches.saturating_sub(1);
        let (report, kernels) = (&mut record.report, &mut self.report.kernels);
        let place = *self.places.entry(report.kernel.clone()).or_insert_with(|| {
            kernels.push(KernelSummary::new(record.launch, report));
            kernels.len() - 1
        });
        kernels[place].add(record.launch, report);
        record.start_microseconds = self.microseconds;
        if let Some(timing) = &mut report.timing {
            self.microseconds += timing.microseconds;
            timing.profile = None;
        }
        if self.lists_launches {
            self.report.launches.push(record);
        }
    }

    pub fn add_transfer(&mut self, transfer: Transfer, stream: u64, microseconds: f64) {
        let total = self.report.transfer_totals.entry(transfer.direction).or_default();
        total.count += 1;
        total.bytes += transfer.bytes;
        total.microseconds += microseconds;
        if self.lists_launches {
            let start_microseconds = self.microseconds;
            self.report.transfers.push(TransferRecord { transfer, stream, start_microseconds, microseconds });
        }
        self.microseconds += microseconds;
    }

    /// The text of the kernels that were profiled, in the report's order.
    pub fn sources(&self, report: &ProgramReport) -> Sources {
        Sources::of_modules(report.kernels.iter().filter_map(|kernel| self.profiled.get(&kernel.kernel)))
    }

    /// An estimate that had nothing to apply to.
    pub fn nothing_estimated(&self, options: &ProgramOptions) -> Option<Diagnostic> {
        (options.run.estimate && !options.advises && !self.has_trials).then(|| {
            let problem = "a program needs its outputs, so only an autotuner's candidates and advice are estimated, and there were none";
            Code::ConflictingSettings.error(problem).hint(Setting::Sample, "{} shortens the program's own launches")
        })
    }

    /// A name that no launched kernel has, or a skip of every launch.
    pub fn nothing_chosen(&self, ProgramOptions { kernels, launch_skip, .. }: &ProgramOptions) -> Option<Diagnostic> {
        if let Some(name) = kernels.iter().find(|name| !self.used_names.contains(*name)) {
            let launched =
                self.report.kernels.iter().take(20).map(|kernel| format!("\n  {}", demangle(&kernel.kernel)));
            let launched = launched.collect::<String>();
            let others = if launched.is_empty() { "" } else { ". The program launched:" };
            let problem = Code::NoSuchKernel.error(format!("no kernel of that name was launched{others}{launched}"));
            return Some(problem.at(Place::setting(Setting::Kernel, name)));
        }
        let problem = Code::InvalidValue.error(format!("it skips all {} of the launches", self.named_launches));
        (*launch_skip >= self.named_launches.max(1))
            .then(|| problem.at(Place::setting(Setting::LaunchSkip, launch_skip)))
    }
}
