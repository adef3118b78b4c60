//! Runs a wave of blocks with no timing, to see what it asks of the chip, and then keeps what it did or takes it back.

use crate::exec::{Context, Core, Journal};
use crate::machine::functional::Turns;
use crate::machine::launch_loop::Run;
use crate::machine::workers::Workers;
use crate::memory::{LINE_BYTES, MemorySide, Moved, Request};
use crate::timing::{Demands, Gauge, Plan, Shared, Tally};

/// What lasts from one rehearsal to the next.
pub struct Stage<'a> {
    plan: &'a Plan,
    /// Lent to each rehearsal's run.
    crew: Option<(Vec<Core>, Workers)>,
    gauges: Vec<Gauge>,
    /// It sees every wave's requests, kept or not.
    shadow: MemorySide,
    journal: Journal,
    /// Those of the wave in rehearsal, of the waves kept since the last timed one, and of that one.
    requests: Latest,
    kept_requests: Latest,
    timed_requests: Latest,
}

/// The last of some requests: enough to say what L2 holds after them all.
#[derive(Clone)]
struct Latest {
    requests: Vec<Request>,
    l2_lines: usize,
}

impl Latest {
    fn append(&mut self, more: &mut Vec<Request>) {
        self.requests.append(more);
        // An access to a line is often a load and then a store.
        let enough = 2 * self.l2_lines;
        if self.requests.len() > enough + self.l2_lines {
            self.requests.drain(..self.requests.len() - enough);
        }
    }
}

pub struct Rehearsal {
    blocks: u64,
    /// It did not fault. If it did, timing it will tell whether the launch does.
    pub has_ended: bool,
    pub demands: Demands,
    pub tally: Tally,
    pub moved: Moved,
    printed: Vec<u8>,
}

impl<'a> Stage<'a> {
    pub fn new(run: &Run, memory: &MemorySide, plan: &'a Plan) -> Self {
        let l2_lines = run.kernel.config.l2.as_ref().map_or(0, |l2| l2.bytes / LINE_BYTES) as usize;
        let none = Latest { requests: Vec::new(), l2_lines };
        Stage {
            plan,
            crew: None,
            gauges: run.cores.iter().map(|_| Gauge::new(run.kernel)).collect(),
            shadow: memory.with_same_lines(run.kernel.config),
            journal: Journal::default(),
            requests: none.clone(),
            kept_requests: none.clone(),
            timed_requests: none,
        }
    }

    /// Runs the grid's next blocks, which are at most a wave. `keep` or `undo` must follow.
    pub fn rehearse(&mut self, blocks: u64, run: &mut Run) -> Rehearsal {
        let (kernel, plan, sms) = (run.kernel, self.plan, run.cores.len());
        let fresh = || ((0..sms as u32).map(Core::new).collect(), run.workers.on_same_threads(kernel));
        let (mut cores, mut workers): (Vec<_>, _) = self.crew.take().unwrap_or_else(fresh);
        cores.iter_mut().for_each(|core: &mut Core| core.passed_faults.clear());
        workers.tallies.fill_with(|| Tally::with_traffic(kernel, plan));
        let mut wave = run.aside(blocks, cores, workers);
        wave.journal = Some(std::mem::take(&mut self.journal));
        self.shadow.restart(kernel.config);

        let mut sms: Vec<_> = Turns::of_first_wave(&mut wave).into_iter().zip(&mut self.gauges).collect();
        let (end, mut has_ended) = (wave.finished_blocks + blocks, true);
        while has_ended && wave.finished_blocks < end {
            let shared = Shared { context: Context { kernel, storage: wave.storage }, plan };
            let outcome = wave.workers.run(&mut wave.cores, &mut sms, |core, (turns, gauge), tally| {
                let (executions, mut observer) = gauge.observe(core.id, shared, tally);
                turns.window(core, shared.context, executions, &mut observer)
            });
            has_ended = wave.end_window(outcome).is_ok();
            for (turns, gauge) in &mut sms {
                wave.finished_blocks += turns.take_freed().len() as u64;
                self.shadow.absorb(&gauge.requests);
                self.requests.append(&mut gauge.requests);
            }
        }

        let Run { cores, workers, journal, printed, .. } = wave;
        let tally = Tally::sum(&workers.tallies);
        let demands = Demands::of(&tally, &cores, &self.shadow, kernel, plan);
        (self.journal, self.crew) = (journal.unwrap_or_default(), has_ended.then_some((cores, workers)));
        Rehearsal { blocks, has_ended, demands, tally, moved: self.shadow.moved(), printed }
    }

    pub fn keep(&mut self, rehearsal: &Rehearsal, run: &mut Run) {
        let (cores, _) = self.crew.as_ref().expect("only a wave that ended is kept");
        run.adopt(rehearsal.blocks, cores, &rehearsal.tally.executions, &rehearsal.printed);
        self.kept_requests.append(&mut self.requests.requests);
        self.journal.clear();
    }

    /// The wave is to be timed, so L2 gets the lines of those that were kept before it.
    pub fn undo(&mut self, run: &mut Run, memory: &mut MemorySide) {
        self.journal.undo(run.storage);
        let (kept, timed) = (&mut self.kept_requests.requests, &mut self.timed_requests.requests);
        if !kept.is_empty() {
            // The blocks that stood still must not lose the lines that they are using.
            kept.extend(timed.iter().filter(|request| memory.holds(request)));
            memory.warm(kept, run.kernel.config);
            kept.clear();
        }
        timed.clear();
        std::mem::swap(&mut self.timed_requests, &mut self.requests);
    }
}
