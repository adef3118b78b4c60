//! What timed and functional launches share: the SMs' state, the grid, and the end of each window.

mod report;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use gpusim_ir::diagnostic::{Diagnostic, Hint, Setting};

use super::clusters::ClusterPlacer;
use super::picks::Queue;
use super::runaway::Runaway;
use super::spares::Spares;
use super::watchdog::Watchdog;
use super::workers::Workers;
use crate::exec::{
    Core, DecodedKernel, Executions, GlobalStores, Journal, MAX_PRINTED_BYTES, Storage, commit, endless,
};
use crate::fault::{Fault, FaultKind};
use crate::options::Likeness;
use crate::progress::Done;
use crate::timing::BlockStart;

pub const ENDLESS_WAIT: &str =
    "a wait can never end: every warp is waiting, and nothing is under way that would wake one";

/// They take about 170 MB.
const MOST_JOURNAL_LINES: usize = 1 << 20;
const WINDOWS_BETWEEN_FORECASTS: u64 = 4;

/// Why a launch ended before its last block did.
pub enum Halt {
    Fault(Box<Fault>),
    Cancelled,
    /// An estimate's counts would not fit in 64 bits.
    Uncountable,
}

impl From<Box<Fault>> for Halt {
    fn from(fault: Box<Fault>) -> Self {
        Halt::Fault(fault)
    }
}

pub struct Run<'a> {
    pub kernel: &'a DecodedKernel<'a>,
    pub storage: &'a mut Storage,
    /// Only the SMs that get a block.
    pub cores: Vec<Core>,
    pub workers: Workers,
    /// Present if blocks start a cluster at a time.
    pub clusters: Option<ClusterPlacer>,
    /// The block before which it ends: all of the grid, unless only a part is wanted.
    pub blocks_to_run: u64,
    queue: Queue,
    /// It is no trial that will be stopped early.
    pub runs_to_its_end: bool,
    pub started_blocks: u64,
    pub finished_blocks: u64,
    /// The notes and warnings for the report.
    pub diagnostics: Vec<Diagnostic>,
    /// Present while commits may have to be taken back.
    pub journal: Option<Journal>,
    /// The launch's instructions that these cores did not execute.
    executed_elsewhere: u64,
    pub executed: u64,
    windows: u64,
    watchdog: Watchdog,
    runaway: Runaway,
    global_stores: GlobalStores,
    /// By PTX line.
    passed_faults: BTreeMap<u32, Fault>,
    pub printed: Vec<u8>,
}

impl<'a> Run<'a> {
    pub fn new(kernel: &'a DecodedKernel<'a>, storage: &'a mut Storage, spares: &mut Spares) -> Self {
        let clusters = ClusterPlacer::new(kernel);
        let sms =
            if clusters.is_some() { u64::MAX } else { kernel.launch.blocks() }.min(kernel.config.sms.into()) as u32;
        let mut cores = std::mem::take(&mut spares.cores);
        cores.truncate(sms as usize);
        cores.extend((cores.len() as u32..sms).map(Core::new));
        let workers = Workers::new(kernel, sms as usize, &mut spares.threads);
        storage.take_was_reached();
        Run {
            diagnostics: [&kernel.program.notes[..], &kernel.program.warnings].concat(),
            clusters,
            ..Run::on(kernel, storage, cores, workers)
        }
    }

    fn on(kernel: &'a DecodedKernel<'a>, storage: &'a mut Storage, cores: Vec<Core>, workers: Workers) -> Self {
        Run {
            kernel,
            storage,
            cores,
            workers,
            clusters: None,
            blocks_to_run: match kernel.options.first_blocks() {
                Some(blocks) if !kernel.options.functional => blocks.min(kernel.launch.blocks()),
                _ => kernel.launch.blocks(),
            },
            queue: Queue::All,
            runs_to_its_end: true,
            started_blocks: 0,
            finished_blocks: 0,
            diagnostics: Vec::new(),
            journal: None,
            executed_elsewhere: 0,
            executed: 0,
            windows: 0,
            watchdog: Watchdog::default(),
            runaway: Runaway::default(),
            global_stores: GlobalStores::default(),
            passed_faults: BTreeMap::new(),
            printed: Vec::new(),
        }
    }

    /// Puts memory back as the journal has it, and forgets what was printed.
    pub fn take_back(&mut self) {
        self.journal.iter_mut().for_each(|journal| journal.undo(self.storage));
        self.printed.clear();
    }

    /// Takes back what has run, and starts on so many of the queue's units with the first SMs.
    pub fn start_again(&mut self, queue: Queue, units: u64, sms: u32) {
        self.take_back();
        self.note_passed_faults();
        self.kernel.options.progress.iter().for_each(|progress| progress.tell(Done::Anew));
        self.cores.truncate(sms as usize);
        self.cores.iter_mut().for_each(Core::empty);
        self.cores.extend((self.cores.len() as u32..sms).map(Core::new));
        self.workers = self.workers.on_same_threads(self.kernel);
        self.clusters = ClusterPlacer::new(self.kernel).map(|placer| placer.within(sms as usize));
        (self.queue, self.blocks_to_run, self.runs_to_its_end) = (queue, units * self.unit_blocks(), true);
        (self.executed, self.started_blocks, self.finished_blocks, self.watchdog, self.runaway) = Default::default();
        self.global_stores = GlobalStores::default();
    }

    /// Keeps the first fault of each line, and of those that came together the lowest SM's.
    fn note_passed_faults(&mut self) {
        for (_, fault) in self.cores.iter_mut().flat_map(|core| core.passed_faults.drain(..)) {
            self.passed_faults.entry(fault.ptx_line).or_insert(fault);
        }
    }

    /// The blocks that start together: those of a cluster, or one.
    pub fn unit_blocks(&self) -> u64 {
        self.clusters.as_ref().map_or(1, ClusterPlacer::blocks)
    }

    /// A run of the grid's next blocks on other cores, while this one's stand still.
    pub fn aside(&mut self, blocks: u64, mut cores: Vec<Core>, workers: Workers) -> Run<'_> {
        cores.iter_mut().for_each(|core| core.executed = 0);
        Run {
            blocks_to_run: self.started_blocks + blocks,
            started_blocks: self.started_blocks,
            finished_blocks: self.finished_blocks,
            executed_elsewhere: self.executed_elsewhere + self.executed,
            ..Run::on(self.kernel, self.storage, cores, workers)
        }
    }

    /// Takes over what the next blocks did in a run aside.
    pub fn adopt(&mut self, blocks: u64, cores: &[Core], executions: &Executions, printed: &[u8]) {
        self.started_blocks += blocks;
        self.finished_blocks += blocks;
        self.workers.tallies[0].executions.add(executions);
        self.printed.extend(printed.iter().take((MAX_PRINTED_BYTES + 1).saturating_sub(self.printed.len())));
        for (own, other) in self.cores.iter_mut().zip(cores) {
            self.executed_elsewhere += other.executed;
            for passed in &other.passed_faults {
                let is_new = own.passed_faults.iter().all(|known| known.0 != passed.0);
                own.passed_faults.extend(is_new.then(|| passed.clone()));
            }
        }
    }

    /// The first wave's (SM, slot) pairs: one block to each SM in turn, for as long as there are blocks. Clusters have none.
    pub fn first_wave(&self) -> Vec<(usize, usize)> {
        let slots = (0..self.kernel.resources.occupancy.blocks_per_sm as usize)
            .flat_map(|slot| (0..self.cores.len()).map(move |sm| (sm, slot)));
        let blocks = if self.clusters.is_some() { 0 } else { self.kernel.launch.blocks() };
        slots.take(usize::try_from(blocks).unwrap_or(usize::MAX)).collect()
    }

    /// The number of the next block to start, if any is left.
    pub fn next_block(&mut self) -> Option<u64> {
        let next = (self.started_blocks < self.blocks_to_run).then_some(self.started_blocks)?;
        self.started_blocks += 1;
        Some(self.queue.unit(next))
    }

    /// The blocks of the next cluster, each with its SM, if one is left and there is room for it.
    pub fn next_cluster(&mut self) -> Option<Vec<(usize, BlockStart)>> {
        let placer = self.clusters.as_mut().filter(|_| self.started_blocks < self.blocks_to_run)?;
        let blocks = placer.place(self.queue.unit(self.started_blocks / placer.blocks()))?;
        self.started_blocks += placer.blocks();
        Some(blocks)
    }

    pub fn note_finished_block(&mut self) {
        self.finished_blocks += 1;
    }

    pub fn is_finished(&self) -> bool {
        self.finished_blocks == self.kernel.launch.blocks()
    }

    /// Runs windows for as long as `window` returns true.
    ///
    /// Once host threads share the work, one of them takes over. Handing each step to them from outside would put the
    /// caller to sleep and wake it again, which takes as long as many a window does.
    pub fn repeat(&mut self, mut window: impl FnMut(&mut Self) -> Result<bool, Halt> + Send) -> Result<(), Halt> {
        while self.workers.helpers().0.is_none() {
            if !window(self)? {
                return Ok(());
            }
        }
        let pool = self.workers.helpers().0.expect("the loop has ended");
        pool.install(|| {
            while window(self)? {}
            Ok(())
        })
    }

    /// Commits the window, even one in which an SM faulted, and stops a kernel that will not end.
    pub fn end_window(&mut self, outcome: Result<(), Box<Fault>>) -> Result<(), Halt> {
        self.windows += 1;
        let committed = commit(&mut self.cores, self.kernel, self.storage, self.windows, self.journal.as_mut());
        let mut executed = 0;
        for core in &mut self.cores {
            executed += core.executed;
            if !core.printed.is_empty() {
                let room = (MAX_PRINTED_BYTES + 1).saturating_sub(self.printed.len());
                self.printed.extend(core.printed.drain(..).take(room));
            }
        }
        let in_window = executed - std::mem::replace(&mut self.executed, executed);
        outcome.and(committed)?;

        let options = self.kernel.options;
        if options.check {
            self.global_stores.judge(&mut self.cores, self.kernel, self.storage)?;
        }
        if let Some(progress) = &options.progress {
            progress.finished_blocks.store(self.finished_blocks, Ordering::Relaxed);
            progress.warp_instructions.store(self.executed_elsewhere + executed, Ordering::Relaxed);
            if self.windows.is_multiple_of(WINDOWS_BETWEEN_FORECASTS) && self.runs_to_its_end {
                progress.tell(self.done());
            }
        }
        // An attempt with no timing is given up once it has plainly failed.
        let is_in_vain = |like: &Likeness| {
            executed / 2 > like.warp_instructions
                || self.journal.as_ref().is_some_and(|journal| journal.lines() > MOST_JOURNAL_LINES)
        };
        if options.is_cancelled() || options.functional && options.untimed_if.as_ref().is_some_and(is_in_vain) {
            return Err(Halt::Cancelled);
        }
        if self.watchdog.finds_no_progress(&mut self.cores, in_window) {
            let mut message = match self.cores.iter().any(Core::has_waiting_warp) {
                true => ENDLESS_WAIT,
                false => {
                    "the kernel makes no progress: every running warp repeats a loop, and nothing changes what it reads"
                }
            }
            .to_owned();
            let waiting = self.kernel.launch.blocks() - self.started_blocks;
            if waiting > 0 {
                let resident = self.started_blocks - self.finished_blocks;
                message += &format!(
                    "\n  the grid's other blocks ({waiting}) cannot start until one of the {resident} resident blocks ends"
                );
            }
            self.stop(FaultKind::NoProgress, message)?;
        }
        if self.executed_elsewhere + executed > options.instruction_limit {
            let message = format!("the kernel is still running after {} warp instructions", options.instruction_limit);
            let hint = Hint::new(Setting::MaxInstructions.with("N"), "`{}` raises the limit");
            self.stop(FaultKind::InstructionLimit, message).map_err(|fault| fault.with_hint(hint))?;
        }
        Ok(self.runaway.check((&self.cores, self.kernel, self.storage), self.finished_blocks, executed)?)
    }

    fn done(&self) -> Done {
        let (running, finished) = ((self.started_blocks - self.finished_blocks) as f64, self.finished_blocks as f64);
        let (share_of_running, is_known) = match self.runaway.share_of_running_blocks(self.executed) {
            Some(share) => (share, true),
            None if finished < running / 2.0 => (1.0, false),
            None => (0.5, true),
        };
        // An estimate knows only of the trial that it is in.
        let is_estimate = self.kernel.options.estimate.is_some();
        let blocks = if is_estimate { self.blocks_to_run } else { self.kernel.launch.blocks() };
        let done = (finished + share_of_running * running) / blocks as f64;
        if is_known && !is_estimate { Done::About(done) } else { Done::AtMost(done) }
    }

    /// A fault at a warp that is still running, if one is.
    pub fn stop(&self, kind: FaultKind, message: String) -> Result<(), Box<Fault>> {
        endless(&self.cores, self.kernel, kind, message).map_or(Ok(()), Err)
    }

    /// The SMs' state, emptied for the next launch.
    pub fn into_empty_cores(mut self) -> Vec<Core> {
        self.cores.iter_mut().for_each(Core::empty);
        self.cores
    }
}
