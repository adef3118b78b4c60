//! Runs the SMs of one window, on several host threads when that is worth it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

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
const NO_PANIC: &str = "no thread has panicked";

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
        let threads = Vec::from_iter(
            self.tallies.iter_mut().map(|tally| Thread { tally: Mutex::new(tally), taken: AtomicUsize::new(0) }),
        );
        let sms = Vec::from_iter(cores.iter_mut().zip(companions).map(Mutex::new));
        let (work, first_fault) = (Mutex::new(Duration::ZERO), Mutex::new(None));
        // A thread takes the same SMs in every window, so that its cache still holds them, and only then helps the others.
        let take_part = |_: &Scope| {
            let (started, own) = (Instant::now(), pool.current_thread_index().unwrap_or(0));
            let mut tally = threads[own].tally.lock().expect(NO_PANIC);
            for owner in (own..threads.len()).chain(0..own) {
                let next = || Some(threads[owner].taken.fetch_add(1, Relaxed) * threads.len() + owner);
                for sm in std::iter::from_fn(next).take_while(|&sm| sm < sms.len()) {
                    let (core, companion) = &mut *sms[sm].lock().expect(NO_PANIC);
                    if let Err(fault) = run_sm(core, companion, &mut tally) {
                        let mut first = first_fault.lock().expect(NO_PANIC);
                        *first = first.take().into_iter().chain([(sm, fault)]).min_by_key(|(sm, _)| *sm);
                    }
                }
            }
            *work.lock().expect(NO_PANIC) += started.elapsed();
        };
        pool.scope(|scope| threads.iter().take(sms.len()).for_each(|_| scope.spawn(take_part)));
        self.last_work = work.into_inner().expect(NO_PANIC);
        first_fault.into_inner().expect(NO_PANIC).map_or(Ok(()), |(_, fault)| Err(fault))
    }
}

/// A host thread's counters, and how many of its SMs have been taken in this window.
#[repr(align(128))]
struct Thread<'a> {
    tally: Mutex<&'a mut Tally>,
    taken: AtomicUsize,
}
