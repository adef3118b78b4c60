//! Running a program's launches as its options say.

use std::collections::HashMap;
use std::sync::Arc;

use super::account::{Account, Entry};
use super::advice::Adviser;
use super::capture::Capturer;
use super::delegation::Journal;
use super::repeats::{Kinds, Repeats};
use super::{
    CaptureFolder, Exit, Finished, KernelSummary, LaunchRecord, ProgramOptions, ProgramReport, Transfer, provenance,
};
use crate::diagnostic::{Code, Diagnostic, Setting, Severity};
use crate::files::Outputs;
use crate::forecast::Shortcut;
use crate::report::Provenance;
use crate::run::provenance::{of_config, of_tuning};
use crate::{
    CompileOptions, Config, Device, Error, Kernel, Launch, LaunchShape, Module, Ptx, Report, RunOptions, Workload,
    demangle,
};

/// Runs a program's launches as the options say, and adds them and its copies up. One serves any number of devices.
///
/// Each warning or error goes to the listener of the options' progress handle when it first arises.
pub struct Profiler {
    pub(super) config: Config,
    pub(super) options: ProgramOptions,
    made_from: Provenance,
    pub(super) account: Account,
    /// Where the account's entries also go, if another process's profiler is to have them.
    pub(super) journal: Option<Journal>,
    /// For each kernel that has been compiled, the names in the options that mean it.
    meant_by: HashMap<String, Vec<String>>,
    /// The kernels that were asked for a placement.
    placed: Vec<Arc<Kernel>>,
    /// An error ends the capture.
    pub(super) capturer: Option<Result<Capturer, Error>>,
    adviser: Option<Adviser>,
    /// Present if launches are sampled.
    repeats: Option<Repeats>,
}

/// What a program needs of a launch that has run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launched {
    /// 0 if it was not timed.
    pub microseconds: f64,
    /// What the kernel printed.
    pub printed: String,
}

impl Profiler {
    /// An empty account, if the options suit the chip.
    pub fn new(config: &Config, options: ProgramOptions) -> Result<Self, Error> {
        options.run.check_for(config)?;
        if options.run.warm {
            let problem = Code::ConflictingSettings.error("a program's earlier launches are its warm-up");
            return Err(problem.hint(Setting::Warm, "run without {}").into());
        }
        if options.advises && options.run.functional {
            let problem = Code::ConflictingSettings.error("advice needs launches that are timed");
            return Err(problem.hint(Setting::Functional, "run without {}").into());
        }
        Ok(Profiler {
            config: config.clone(),
            account: Account::new(config, options.lists_launches),
            journal: None,
            capturer: None,
            adviser: options.advises.then(|| Adviser::new(config, &options.run)),
            repeats: (options.run.sample && !options.run.check && !options.run.is_profiled()).then(Repeats::default),
            options,
            made_from: of_config(config),
            meant_by: HashMap::new(),
            placed: Vec::new(),
        })
    }

    /// The GPU that it was made for.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// What it was made with.
    pub fn options(&self) -> &ProgramOptions {
        &self.options
    }

    /// Saves each chosen launch from now on, just before it runs, as `NNNN-KERNEL.launch.ron` beside its module and its
    /// memory. The outputs that reserved the folder come back in [`Finished::captured`].
    pub fn capture_into(&mut self, folder: CaptureFolder, outputs: Outputs) {
        self.capturer = Some(Ok(Capturer::new(folder, outputs, self.options.launch_count.is_none())));
    }

    /// Compiles a kernel, with the options' register cap and placements if they name it.
    pub fn compile(&mut self, device: &Device, module: &Module, name: &str) -> Result<Arc<Kernel>, Error> {
        let options = self.compile_options_for(&module.ptx(), name)?;
        Ok(self.adopt(device.compile_among_others(module, name, &options)?))
    }

    /// The first step of [`Profiler::compile`], for a caller that compiles several kernels at once.
    pub(crate) fn compile_options_for(&mut self, ptx: &Ptx, name: &str) -> Result<CompileOptions, Error> {
        let signature = ptx.kernel(Some(name))?;
        let names = self.options.names_for(signature, ptx);
        let is_named = self.options.kernels.is_empty() || !names.is_empty();
        self.meant_by.insert(signature.name().into(), names);
        Ok(if is_named { self.options.compile.clone() } else { CompileOptions::default() })
    }

    /// The last step.
    pub(crate) fn adopt(&mut self, kernel: Kernel) -> Arc<Kernel> {
        let kernel = Arc::new(kernel);
        if !kernel.program().requests.is_empty() {
            self.placed.push(kernel.clone());
        }
        kernel
    }

    /// The shape with which a launch will run: the program's, with the options' sizes if they name the kernel.
    pub fn shape_for(&self, kernel: &Kernel, shape: LaunchShape) -> LaunchShape {
        if self.names(kernel) { self.options.reshape(shape) } else { shape }
    }

    /// Runs a launch of a kernel from [`Profiler::compile`]. An error is recorded as well as returned.
    pub fn launch(
        &mut self,
        device: &mut Device,
        kernel: &Kernel,
        shape: LaunchShape,
        arguments: &[Vec<u8>],
        stream: u64,
    ) -> Result<Launched, Error> {
        self.launch_and_keep(device, kernel, (shape, arguments), stream, |report| Launched {
            microseconds: report.timing.as_ref().map_or(0.0, |timing| timing.microseconds),
            printed: report.printed.clone(),
        })
    }

    /// The same, for a caller that keeps something else of the report.
    pub(crate) fn launch_and_keep<T>(
        &mut self,
        device: &mut Device,
        kernel: &Kernel,
        (shape, arguments): (LaunchShape, &[Vec<u8>]),
        stream: u64,
        keep: impl FnOnce(&Report) -> T,
    ) -> Result<T, Error> {
        let (number, name, shape) = (self.account.launches, kernel.signature().name(), self.shape_for(kernel, shape));
        let is_named = self.names(kernel);
        let is_chosen = is_named && self.options.chooses(self.account.named_launches);
        self.enter(Entry::Started { names: self.meant_by.get(name).cloned().unwrap_or_default(), is_named });

        let context = || format!("in launch {number}, of {}", kernel.signature().demangled_name());
        if let Some(Ok(capturer)) = self.capturer.as_mut().filter(|_| is_chosen)
            && let Err(error) = capturer.save(number, device, kernel, shape, arguments)
        {
            self.capturer = Some(Err(error.diagnostic().within(context()).within("nothing was saved").into()));
        }
        self.hand_over_capture();

        let mut made_from = self.made_from.clone();
        made_from.compiler.clone_from(&kernel.module().outline().compiler);
        made_from.arguments = provenance::arguments(device, kernel.signature(), arguments);
        made_from.launch = of_tuning(&shape, &kernel.options);
        // The program needs its outputs, so only trials and advice are estimated.
        let run = &RunOptions { estimate: false, ..self.options.run.clone() };
        let untimed = || RunOptions { functional: true, sample: false, profile: false, check: false, ..run.clone() };
        let mut launch =
            if is_chosen { from_cuda(shape, arguments, run) } else { from_cuda(shape, arguments, &untimed()) };
        let mut repeats =
            self.repeats.as_mut().filter(|_| is_chosen).map(|own| (own, Kinds::of(kernel, shape, arguments)));
        let precedent = repeats.as_mut().and_then(|(repeats, kinds)| repeats.precedent(kinds));
        launch.options.untimed_if = precedent.as_ref().map(|precedent| precedent.work);
        launch.options.counts_lanes = repeats.is_some();

        let old_names = provenance::name_buffers(device, kernel, arguments);
        let before = (is_chosen && self.adviser.is_some()).then(|| device.snapshot()).transpose();
        let outcome = before.and_then(|before| Ok((before, device.launch(kernel, &launch)?)));
        old_names.into_iter().for_each(|(address, name)| drop(device.rename(address, name)));
        if let (Some((repeats, kinds)), Ok((_, report))) = (repeats, &outcome) {
            repeats.learn(kinds, precedent.as_ref(), report);
        }
        let (before, mut report) = outcome.inspect_err(|error| {
            if !matches!(error, Error::Cancelled) {
                self.say(error.diagnostic().within(context()));
            }
        })?;
        (report.made_from, report.accessing_lanes) = (Some(made_from), None);
        report.timing = report.timing.or(precedent.map(|precedent| precedent.timing));
        let kept = keep(&report);

        report.printed = String::new();
        for warning in report.diagnostics.iter().filter(|found| found.severity == Severity::Warning) {
            self.say(warning.clone().within(format!("in {}", demangle(name))));
        }
        let is_profiled = report.timing.as_ref().is_some_and(|timing| timing.profile.is_some());
        let record = LaunchRecord { launch: number, chosen: is_chosen, stream, start_microseconds: 0.0, report };
        self.enter(Entry::Ran(Box::new(record)));
        if self.account.is_longest(name, number) {
            if is_profiled {
                self.enter(Entry::Profiled { kernel: name.into(), module: kernel.module().ptx() });
            }
            if let Some((adviser, snapshot)) = self.adviser.as_mut().zip(before) {
                adviser.keep(Workload::resuming(snapshot, kernel, shape, arguments)?);
            }
        }
        Ok(kept)
    }

    /// Counts a launch that was refused. It cannot be held to a check, so the program meets none.
    pub fn refused_launch(&mut self) {
        self.account.report.unfinished_launches += 1;
    }

    /// How many launches it has been given.
    pub fn launches(&self) -> u64 {
        self.account.launches
    }

    /// Counts a copy or a set, and returns its time.
    pub fn transfer(&mut self, transfer: Transfer, stream: u64) -> f64 {
        let microseconds = transfer.microseconds(&self.config);
        self.account.add_transfer(transfer, stream, microseconds);
        microseconds
    }

    /// Counts calls whose work was done on the host, and so is in no time.
    pub fn untimed_calls(&mut self, name: &str, calls: u64) {
        self.enter(Entry::Untimed(name.into(), calls));
    }

    /// Notes that some launches were timed as trials.
    pub(crate) fn made_trials(&mut self) {
        if !self.account.has_trials {
            self.enter(Entry::Tried);
        }
    }

    /// Names, once, a call that was refused as not supported.
    pub fn unsupported_call(&mut self, name: &str) {
        let refused = &mut self.account.report.unsupported_calls;
        if refused.iter().all(|known| known != name) {
            refused.push(name.into());
            let problem = format!("{name} is not supported, and the program is told so");
            self.options.run.progress.say(&Code::Unsupported.warning(problem));
        }
    }

    /// Counts a launch or a copy that a card could have overlapped with another stream's work.
    pub fn overlap(&mut self) {
        self.account.report.overlaps += 1;
    }

    /// Records a problem and tells the listener, unless that has been done. An error keeps the report from any verdict.
    pub fn say(&mut self, diagnostic: Diagnostic) {
        if self.account.is_news(&diagnostic) {
            self.options.run.progress.say(&diagnostic);
            self.enter(Entry::Said(diagnostic));
        }
    }

    /// The account so far, of a program that goes on.
    pub fn so_far(&self) -> Finished {
        self.finished(self.account.report.clone(), self.adviser.clone())
    }

    /// Closes the account of a command that has ended.
    pub fn finish(mut self, command: Vec<String>, exit: Exit) -> Finished {
        let (launches, adviser) = (std::mem::take(&mut self.account.report.launches), self.adviser.take());
        let finished = self.finished(ProgramReport { command, exit, launches, ..self.account.report.clone() }, adviser);
        Finished { captured: self.capturer.map(|own| own.map(Capturer::finish)), ..finished }
    }

    fn finished(&self, mut report: ProgramReport, adviser: Option<Adviser>) -> Finished {
        let cost = |kernel: &KernelSummary| kernel.microseconds.unwrap_or(-1.0);
        report.kernels.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
        let unused = self.account.nothing_chosen(&self.options).into_iter();
        let unused = unused.chain(self.account.nothing_estimated(&self.options)).chain(self.unplaced()).collect();
        let (sources, launches) = (self.account.sources(&report), self.account.launches);
        Finished { sources, report, unused, captured: None, adviser, launches }
    }

    /// A placement that no kernel had anything for.
    pub(super) fn unplaced(&self) -> Option<Diagnostic> {
        let placed = Vec::from_iter(self.placed.iter().map(Arc::as_ref));
        Kernel::check_requests(&placed).err().map(|error| error.diagnostic())
    }

    pub(super) fn enter(&mut self, entry: Entry) {
        if let Some(Err(error)) = self.journal.as_mut().map(|journal| journal.write(&entry)) {
            self.journal = None;
            self.say(error.diagnostic());
        }
        if let (Entry::Ran(record), Some(Ok(capturer))) = (&entry, &mut self.capturer) {
            capturer.has_run(record);
        }
        self.account.enter(entry);
    }

    fn names(&self, kernel: &Kernel) -> bool {
        self.options.kernels.is_empty()
            || self.meant_by.get(kernel.signature().name()).is_some_and(|names| !names.is_empty())
    }
}

/// A launch as CUDA makes it, which gives a kernel that looks for one the barrier of its grid.
pub(crate) fn from_cuda(shape: LaunchShape, arguments: &[Vec<u8>], run: &RunOptions) -> Launch {
    let options = gpusim_engine::options::RunOptions { is_from_cuda: true, ..run.for_engine(1) };
    let shortcut = match run {
        RunOptions { functional: true, .. } => Shortcut::None,
        RunOptions { sample: true, .. } => Shortcut::Functional,
        _ => Shortcut::Sample,
    };
    let launch = Launch::with_shape(shape).progress(&run.progress).options(options).shortcut(shortcut);
    arguments.iter().fold(launch, |launch, bytes| launch.arg(&bytes[..]))
}
