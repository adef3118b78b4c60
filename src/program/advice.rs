//! Advice on a program's costliest kernels.

use std::collections::HashMap;

use super::{Overhead, ProgramReport};
use crate::advise::{Advice, advise};
use crate::diagnostic::{Setting, Spelling};
use crate::{Config, Error, RunOptions, Workload};

const MOST_KERNELS: usize = 5;
/// Kernels are taken, the costliest first, until they have this share of the time.
const SHARE_OF_TIME: f64 = 0.9;

/// The state from which each kernel's longest launch started, caches included.
#[derive(Clone)]
pub(super) struct Adviser {
    pub config: Config,
    options: RunOptions,
    /// By kernel.
    longest: HashMap<String, Workload>,
}

impl Adviser {
    pub fn new(config: &Config, options: &RunOptions) -> Self {
        // The launches have been checked once, and their warnings given.
        let options = RunOptions { check: false, progress: options.progress.without_listener(), ..options.clone() };
        Adviser { config: config.clone(), options, longest: HashMap::new() }
    }

    pub fn keep(&mut self, longest: Workload) {
        self.longest.insert(longest.launches[0].kernel.name().into(), longest);
    }

    /// `launches` is the number of all the program's.
    pub fn advise(&self, report: &ProgramReport, launches: u64) -> Result<Vec<Advice>, Error> {
        let (mut all, mut uncovered) = (Vec::new(), SHARE_OF_TIME * report.kernel_microseconds());
        for kernel in report.kernels.iter().take(MOST_KERNELS) {
            // Another process has advised on the kernels that it ran.
            let workload = self.longest.get(&kernel.kernel).filter(|_| uncovered > 0.0);
            uncovered -= kernel.microseconds.unwrap_or(0.0);
            let Some(workload) = workload.filter(|_| kernel.microseconds.is_some()) else { continue };
            let mut advice = advise(workload, &self.config, &self.options)?;
            advice.launches = Some(launches as usize);
            advice.kernels.iter_mut().for_each(|own| own.launch = kernel.longest_launch as usize);
            all.push(advice);
        }
        Ok(all)
    }
}

impl ProgramReport {
    /// The advice for a terminal, or why there is none, with settings as a front end writes them.
    pub fn advice_text(&self, spelling: Spelling) -> String {
        if let Some(unfit) = self.unfit() {
            return format!("There is no advice, as {unfit}.\n");
        } else if self.advice.is_empty() {
            return "There is no advice, as no launch was timed.\n".into();
        }
        let text = |advice: &Advice| {
            let number = advice.kernels.first().map(|kernel| format!("Launch {}: ", kernel.launch));
            // A program's launches are counted from 0, and a workload's heading counts from 1.
            number.unwrap_or_default() + &Advice { launches: None, ..advice.clone() }.text(spelling)
        };
        let mut texts = Vec::from_iter(self.overheads.iter().map(Overhead::text).chain(self.advice.iter().map(text)));
        let mut problems = self.advice.iter().flat_map(|advice| &advice.kernels).flat_map(|kernel| &kernel.advice);
        if self.kernels.len() > 1 && problems.any(|problem| problem.hint.is_some()) {
            let kernel = spelling(Setting::Kernel, None);
            texts.push(format!("A remedy that is tried here applies to every kernel, unless `{kernel}` names one.\n"));
        }
        texts.join("\n")
    }
}
