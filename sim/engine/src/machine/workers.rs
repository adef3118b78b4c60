//! Runs the SMs of one window, on several host threads when that is worth it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::exec::{Core, Kernel};
use crate::fault::Fault;
use crate::timing::Tally;

/// A window with less work than this would gain no more than waking the threads costs.
const WORTH_SHARING: Duration = Duration::from_micros(100);
/// An estimate of what it takes to start a GPU thread, which is most of the first window.
const THREAD_START: Duration = Duration::from_nanos(50);
/// Each thread has counters for every instruction, so a large program gets fewer threads.
const MAX_TALLY_BYTES: usize = 64 << 20;

pub struct Workers {
    /// Started by the first window that needs it.
    pool: Option<Arc<ThreadPool>>,
    /// What the last window took, summed over the threads.
    last_work: Duration,
    /// One for each thread. Sums do not depend on which counted what.
    pub tallies: Vec<Tally>,
}

/// The threads, if they are worth waking.
pub struct Helpers(Option<Arc<ThreadPool>>);

impl Helpers {
    /// Does two jobs that share nothing.
    pub fn both<T: Send>(&self, first: impl FnOnce() + Send, second: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.join(first, second).1,
            None => (first(), second()).1,
        }
    }
}

impl Workers {
    pub fn new(kernel: &Kernel, sms: usize) -> Self {
        let affordable = MAX_TALLY_BYTES / (Tally::INSTRUCTION_BYTES * kernel.program.code.len().max(1));
        let threads = kernel.options.threads.min(affordable).clamp(1, sms);
        Workers {
            pool: None,
            last_work: THREAD_START * (sms as u64 * kernel.launch.threads_per_block()) as u32,
            tallies: (0..threads).map(|_| Tally::new(kernel.program.code.len())).collect(),
        }
    }

    pub fn helpers(&mut self) -> Helpers {
        if self.tallies.len() == 1 || self.last_work < WORTH_SHARING {
            return Helpers(None);
        }
        if self.pool.is_none() {
            // One thread gives the same results.
            self.pool = ThreadPoolBuilder::new().num_threads(self.tallies.len()).build().ok().map(Arc::new);
        }
        Helpers(self.pool.clone())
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
