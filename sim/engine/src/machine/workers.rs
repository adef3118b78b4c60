//! Runs the SMs of one window, on several host threads when that is worth it.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::exec::{Core, DecodedKernel, Executions};
use crate::fault::Fault;
use crate::timing::Tally;

/// A window with less work than this would gain no more than waking the threads costs.
const WORTH_SHARING: Duration = Duration::from_micros(100);
/// The first window's work is estimated from what it takes to start a warp and to simulate its first instructions.
const WARP_START: Duration = Duration::from_nanos(300);
const INSTRUCTION: Duration = Duration::from_nanos(50);
const FIRST_INSTRUCTIONS: usize = 32;
/// Each thread has counters for every instruction, so a large program gets fewer threads.
const MAX_TALLY_BYTES: usize = 64 << 20;

/// A machine's own host threads, which outlast a launch.
pub struct Threads {
    count: usize,
    /// Started by the first window that needs it. If the host refuses, one thread gives the same results.
    pool: OnceLock<Option<Arc<ThreadPool>>>,
}

pub struct Workers {
    /// Absent where one thread does all.
    threads: Option<Arc<Threads>>,
    sms: usize,
    /// What the last window took, summed over the threads.
    last_work: Duration,
    /// One for each thread. Sums do not depend on which counted what.
    pub tallies: Vec<Tally>,
}

/// The threads, if they are worth waking.
pub struct Helpers(pub Option<Arc<ThreadPool>>);

impl Helpers {
    /// Does one job, and beside it another for each of some items. They share nothing that changes.
    pub fn beside<T: Send, I: Send>(
        &self,
        job: impl FnOnce() -> T + Send,
        items: Vec<I>,
        each: impl Fn(I) + Sync,
    ) -> T {
        match &self.0 {
            Some(pool) => pool.join(job, || items.into_par_iter().with_max_len(1).for_each(&each)).0,
            None => (job(), items.into_iter().for_each(each)).0,
        }
    }
}

impl Workers {
    /// Uses the machine's threads, or replaces them if the launch wants another number.
    pub fn new(kernel: &DecodedKernel, sms: usize, kept: &mut Option<Arc<Threads>>) -> Self {
        let affordable = MAX_TALLY_BYTES / (Tally::INSTRUCTION_BYTES * kernel.program.code.len().max(1));
        let count = kernel.options.threads.min(affordable).min(kernel.config.sms as usize);
        let threads = (count > 1 && sms > 1).then(|| {
            kept.take_if(|threads| threads.count != count);
            kept.get_or_insert_with(|| Arc::new(Threads { count, pool: OnceLock::new() })).clone()
        });
        Workers::on(threads, kernel, sms)
    }

    /// Other workers for the same launch, with counters of their own.
    pub fn on_same_threads(&self, kernel: &DecodedKernel) -> Self {
        Workers::on(self.threads.clone(), kernel, self.sms)
    }

    fn on(threads: Option<Arc<Threads>>, kernel: &DecodedKernel, sms: usize) -> Self {
        let (instructions, count) = (kernel.program.code.len(), threads.as_ref().map_or(1, |threads| threads.count));
        let per_warp = WARP_START + INSTRUCTION * instructions.min(FIRST_INSTRUCTIONS) as u32;
        Workers {
            threads,
            sms,
            last_work: per_warp * (sms * kernel.warps_per_block) as u32,
            tallies: (0..count).map(|_| Tally::for_kernel(kernel)).collect(),
        }
    }

    /// Replaces all counts of instructions.
    pub fn keep_only(&mut self, executions: &Executions) {
        self.tallies = vec![Tally::new(executions.iter().len())];
        self.tallies[0].executions.add(executions);
    }

    pub fn helpers(&self) -> Helpers {
        let threads = self.threads.as_ref().filter(|_| self.last_work >= WORTH_SHARING);
        Helpers(threads.and_then(|threads| {
            let start = || ThreadPoolBuilder::new().num_threads(threads.count).build().ok().map(Arc::new);
            threads.pool.get_or_init(start).clone()
        }))
    }

    /// Every SM runs even if one faults, and the fault returned is the lowest SM's, so that neither depends on the threads.
    pub fn run<S: Send>(
        &mut self,
        cores: &mut [Core],
        companions: &mut [S],
        run_sm: impl Fn(&mut Core, &mut S, &mut Tally) -> Result<(), Box<Fault>> + Sync,
    ) -> Result<(), Box<Fault>> {
        let Helpers(Some(pool)) = self.helpers() else {
            let (started, sms) = (Instant::now(), cores.iter_mut().zip(companions));
            let outcome =
                sms.map(|(core, companion)| run_sm(core, companion, &mut self.tallies[0])).fold(Ok(()), Result::and);
            self.last_work = started.elapsed();
            return outcome;
        };
        let tallies: Vec<_> = self.tallies.iter_mut().map(Mutex::new).collect();
        let run_one = |(core, companion)| {
            let (started, own) = (Instant::now(), &tallies[pool.current_thread_index().unwrap_or(0)]);
            (run_sm(core, companion, &mut own.lock().expect("only this thread takes it")), started.elapsed())
        };
        let outcome;
        (outcome, self.last_work) = pool.install(|| {
            let sms = cores.par_iter_mut().zip(companions).with_max_len(1).map(run_one);
            sms.reduce(|| (Ok(()), Duration::ZERO), |first, second| (first.0.and(second.0), first.1 + second.1))
        });
        outcome
    }
}
