//! How to simulate.

use gpusim_engine::options::{self as engine, DEFAULT_ESTIMATE_BUDGET, TimelineRequest};

use crate::diagnostic::{Code, Diagnostic, Place, Setting};
use crate::forecast::Shortcut;
use crate::{Config, Progress, parallel};

/// The spans of a timeline, over all launches. So many keep its file under 50 MB.
pub(crate) const MAX_TIMELINE_SPANS: usize = 100_000;

/// How to simulate a workload. Start from the default, a timed run on all cores, and set fields.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Computes outputs only, which is faster. The reports then have no timing.
    pub functional: bool,
    /// Times only enough waves of blocks, across the whole grid, to stand for those that are like them.
    pub sample: bool,
    /// Gives the last launch's time and counters from a share of its blocks, and computes none of its outputs. Earlier
    /// launches are sampled.
    pub estimate: bool,
    /// Runs every launch once first to fill the caches, and then puts memory back as it was.
    pub warm: bool,
    /// Adds a [`Profile`](crate::report::Profile) to each report's timing, which is slower. Every block is then timed.
    pub profile: bool,
    /// The SMs whose blocks, warps and requests the profile keeps as a timeline. Naming any turns the profile on.
    pub timeline_sms: Vec<u32>,
    /// The most spans that the timelines of all launches hold together.
    pub timeline_spans: usize,
    /// Also faults on overruns into another variable, races, missing waits for `cp.async`, and uninitialised reads.
    pub check: bool,
    /// Turns faulting accesses into warnings: a load reads zero, and a store is dropped.
    pub keep_going: bool,
    /// Stops a launch after this many warp instructions in all. By default it is stopped if one warp would pass
    /// 250,000,000.
    pub max_instructions: Option<u64>,
    /// The number of host threads. Every count gives the same results.
    pub threads: usize,
    /// The handle with which another thread watches or cancels the work.
    #[serde(skip)]
    pub progress: Progress,
}

impl Default for RunOptions {
    fn default() -> Self {
        RunOptions {
            functional: false,
            sample: false,
            estimate: false,
            warm: false,
            profile: false,
            timeline_sms: Vec::new(),
            timeline_spans: MAX_TIMELINE_SPANS,
            check: false,
            keep_going: false,
            max_instructions: None,
            threads: parallel::cores(),
            progress: Progress::default(),
        }
    }
}

impl RunOptions {
    /// Whether the reports will have profiles.
    pub fn is_profiled(&self) -> bool {
        self.profile || !self.timeline_sms.is_empty()
    }

    /// Refuses options that contradict one another or the chip.
    pub(crate) fn check_for(&self, config: &Config) -> Result<(), Diagnostic> {
        let sms = config.machine().sms;
        if let Some(sm) = self.timeline_sms.iter().find(|&&sm| sm >= sms) {
            let problem = Code::InvalidValue.error(format!("the chip's SMs are 0 to {}", sms - 1));
            return Err(problem.at(Place::setting(Setting::TimelineSms, sm)));
        }
        let (problem, setting) = if self.functional && (self.sample || self.warm || self.is_profiled()) {
            ("a run with no timing cannot be sampled, warmed or profiled", Setting::Functional)
        } else if self.sample && self.warm {
            ("a sampled run leaves the caches unfilled, so it cannot be warmed", Setting::Sample)
        } else if self.estimate && (self.functional || self.sample || self.warm || self.check) {
            (
                "an estimate runs only some blocks, so it cannot be functional, sampled, warmed or checked",
                Setting::Estimate,
            )
        } else if self.estimate && !self.timeline_sms.is_empty() {
            ("an estimate has no timeline", Setting::Estimate)
        } else {
            return Ok(());
        };
        Err(Code::ConflictingSettings.error(problem).hint(setting, "run without {}"))
    }

    /// What would shorten a workload's run.
    pub(crate) fn shortcut(&self) -> Shortcut {
        if self.functional || self.estimate { Shortcut::None } else { Shortcut::Estimate }
    }

    /// The engine's options for the launch at this place among so many. Later ones need its outputs.
    pub(crate) fn for_launch(&self, index: usize, launches: usize) -> engine::RunOptions {
        let options = self.for_engine(launches);
        match options.estimate {
            Some(_) if index + 1 < launches => engine::RunOptions { estimate: None, sample: true, ..options },
            _ => options,
        }
    }

    /// The engine's options for any of so many launches.
    pub(crate) fn for_engine(&self, launches: usize) -> engine::RunOptions {
        let &RunOptions { functional, sample, estimate, check, keep_going, threads, .. } = self;
        let timeline = (!self.timeline_sms.is_empty()).then(|| TimelineRequest {
            sms: self.timeline_sms.clone(),
            max_spans: self.timeline_spans / launches.max(1),
        });
        let (profile, threads) = (self.is_profiled(), threads.max(1));
        let options = engine::RunOptions {
            functional,
            sample,
            estimate: estimate.then_some(DEFAULT_ESTIMATE_BUDGET),
            profile,
            timeline,
            check,
            keep_going,
            threads,
            ..Default::default()
        };
        self.max_instructions.into_iter().fold(options, engine::RunOptions::with_instruction_limit)
    }
}
