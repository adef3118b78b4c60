//! Running a program's launches, and keeping the account of them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::advice::Adviser;
use super::capture::Capturer;
use super::{
    CaptureFolder, Exit, Finished, KernelSummary, LaunchRecord, ProgramOptions, ProgramReport, Transfer,
    TransferRecord, provenance,
};
use crate::diagnostic::{Code, Diagnostic, Place, Setting, Severity};
use crate::files::Outputs;
use crate::profile::Sources;
use crate::report::{Provenance, REPORT_VERSION};
use crate::run::provenance::{of_config, of_tuning};
use crate::{
    CompileOptions, Config, Device, Error, Kernel, Launch, LaunchShape, Module, Ptx, Report, RunOptions, Workload,
    demangle,
};

/// More would bury the program's own output. Errors are never left out, nor is the first warning of a kind.
const MOST_WARNINGS: usize = 40;

/// Runs a program's launches as the options say, and adds them and its copies up. One serves any number of devices.
///
/// Each warning or error goes to the listener of the options' progress handle when it first arises.
pub struct Profiler {
    config: Config,
    options: ProgramOptions,
    made_from: Provenance,
    report: ProgramReport,
    /// The place of each kernel among the report's summaries.
    places: HashMap<String, usize>,
    /// For each kernel that has been compiled, the names in the options that mean it.
    meant_by: HashMap<String, Vec<String>>,
    /// The names that mean a kernel that has been launched.
    used_names: HashSet<String>,
    /// The kernels that were asked for a placement.
    placed: Vec<Arc<Kernel>>,
    /// The modules of the kernels that have been profiled.
    profiled: HashMap<String, Ptx>,
    /// An error ends the capture.
    capturer: Option<Result<Capturer, Error>>,
    adviser: Option<Adviser>,
    said: HashSet<String>,
    launches: u64,
    named_launches: u64,
    microseconds: f64,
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
            launches: Vec::new(),
            transfers: Vec::new(),
        };
        Ok(Profiler {
            config: config.clone(),
            capturer: None,
            adviser: options.advises.then(|| Adviser::new(config, &options.run)),
            options,
            made_from: of_config(config),
            report,
            places: HashMap::new(),
            meant_by: HashMap::new(),
            used_names: HashSet::new(),
            placed: Vec::new(),
            profiled: HashMap::new(),
            said: HashSet::new(),
            launches: 0,
            named_launches: 0,
            microseconds: 0.0,
        })
    }

    /// Saves each chosen launch from now on, just before it runs, as `NNNN-KERNEL.launch.ron` beside its module and its
    /// memory. The outputs that reserved the folder come back in [`Finished::captured`].
    pub fn capture_into(&mut self, folder: CaptureFolder, outputs: Outputs) {
        self.capturer = Some(Ok(Capturer::new(folder, outputs, self.options.launch_count.is_none())));
    }

    /// Compiles a kernel, with the options' register cap and placements if they name it.
    pub fn compile(&mut self, device: &Device, module: &Module, name: &str) -> Result<Arc<Kernel>, Error> {
        let ptx = module.ptx();
        let signature = ptx.kernel(Some(name))?;
        let names = self.options.names_for(signature, &ptx);
        let is_named = self.options.kernels.is_empty() || !names.is_empty();
        self.meant_by.insert(signature.name().into(), names);
        let kernel = Arc::new(device.compile_among_others(module, name, &self.compile_options(is_named))?);
        if !kernel.program().requests.is_empty() {
            self.placed.push(kernel.clone());
        }
        Ok(kernel)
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
        let (number, is_named, shape) = (self.launches, self.names(kernel), self.shape_for(kernel, shape));
        let is_chosen = is_named && self.options.chooses(self.named_launches);
        self.used_names.extend(self.meant_by.get(kernel.signature().name()).into_iter().flatten().cloned());
        self.launches += 1;
        self.named_launches += u64::from(is_named);

        let context = || format!("in launch {number}, of {}", kernel.signature().demangled_name());
        if let Some(Ok(capturer)) = self.capturer.as_mut().filter(|_| is_chosen)
            && let Err(error) = capturer.save(number, device, kernel, shape, arguments)
        {
            self.capturer = Some(Err(error.diagnostic().within(context()).within("nothing was saved").into()));
        }

        let mut made_from = self.made_from.clone();
        made_from.compiler.clone_from(&kernel.module().outline().compiler);
        made_from.arguments = provenance::arguments(device, kernel.signature(), arguments);
        made_from.launch = of_tuning(&shape, &self.compile_options(is_named));
        let run = &self.options.run;
        let untimed = || RunOptions { functional: true, sample: false, profile: false, check: false, ..run.clone() };
        let options = if is_chosen { run.for_engine(1) } else { untimed().for_engine(1) };
        let launch = Launch::with_shape(shape).progress(&run.progress);
        let launch = launch.options(gpusim_engine::options::RunOptions { is_from_cuda: true, ..options });
        let launch = arguments.iter().fold(launch, |launch, bytes| launch.arg(&bytes[..]));

        let old_names = provenance::name_buffers(device, kernel, arguments);
        let before = (is_chosen && self.adviser.is_some()).then(|| device.snapshot()).transpose();
        let outcome = before.and_then(|before| Ok((before, device.launch(kernel, &launch)?)));
        old_names.into_iter().for_each(|(address, name)| drop(device.rename(address, name)));
        let (before, mut report) = outcome.inspect_err(|error| {
            self.report.unfinished_launches += 1;
            if !matches!(error, Error::Cancelled) {
                self.say(error.diagnostic().within(context()));
            }
        })?;
        report.made_from = Some(made_from);
        let microseconds = report.timing.as_ref().map_or(0.0, |timing| timing.microseconds);
        let printed = std::mem::take(&mut report.printed);
        let is_longest = self.record(
            kernel,
            LaunchRecord { launch: number, chosen: is_chosen, stream, start_microseconds: self.microseconds, report },
        );
        self.microseconds += microseconds;
        self.capturer.iter_mut().flatten().for_each(|capturer| capturer.has_run(number, microseconds));
        if let Some((adviser, snapshot)) = self.adviser.as_mut().zip(before).filter(|_| is_longest) {
            adviser.keep(Workload::resuming(snapshot, kernel, shape, arguments)?);
        }
        Ok(Launched { microseconds, printed })
    }

    /// Counts a launch that was refused. It cannot be held to a check, so the program meets none.
    pub fn refused_launch(&mut self) {
        self.report.unfinished_launches += 1;
    }

    /// How many launches it has been given.
    pub fn launches(&self) -> u64 {
        self.launches
    }

    /// Counts a copy or a set, and returns its time.
    pub fn transfer(&mut self, transfer: Transfer, stream: u64) -> f64 {
        let (start_microseconds, microseconds) = (self.microseconds, transfer.microseconds(&self.config));
        let total = self.report.transfer_totals.entry(transfer.direction).or_default();
        total.count += 1;
        total.bytes += transfer.bytes;
        total.microseconds += microseconds;
        if self.options.lists_launches {
            self.report.transfers.push(TransferRecord { transfer, stream, start_microseconds, microseconds });
        }
        self.microseconds += microseconds;
        microseconds
    }

    /// Counts a call whose work was done on the host, and so is in no time.
    pub fn untimed_call(&mut self, name: &str) {
        *self.report.untimed_calls.entry(name.into()).or_default() += 1;
    }

    /// Names, once, a call that was refused as not supported.
    pub fn unsupported_call(&mut self, name: &str) {
        if self.report.unsupported_calls.iter().all(|known| known != name) {
            self.report.unsupported_calls.push(name.into());
            let problem = format!("{name} is not supported, and the program is told so");
            self.options.run.progress.say(&Code::Unsupported.warning(problem));
        }
    }

    /// Counts a launch or a copy that a card could have overlapped with another stream's work.
    pub fn overlap(&mut self) {
        self.report.overlaps += 1;
    }

    /// Records a problem and tells the listener, unless that has been done. An error keeps the report from any verdict.
    pub fn say(&mut self, diagnostic: Diagnostic) {
        let is_first_of_its_kind = || self.report.diagnostics.iter().all(|said| said.code != diagnostic.code);
        let has_room =
            diagnostic.severity == Severity::Error || self.said.len() < MOST_WARNINGS || is_first_of_its_kind();
        if has_room && self.said.insert(diagnostic.to_string()) {
            self.options.run.progress.say(&diagnostic);
            self.report.diagnostics.push(diagnostic);
        }
    }

    /// Closes the account of a command that has ended.
    pub fn finish(self, command: Vec<String>, exit: Exit) -> Finished {
        let placed = Vec::from_iter(self.placed.iter().map(Arc::as_ref));
        let unplaced = Kernel::check_requests(&placed).err().map(|error| error.diagnostic());
        let unused = self.nothing_chosen().into_iter().chain(unplaced).collect();
        let mut report = ProgramReport { command, exit, ..self.report };
        let cost = |kernel: &KernelSummary| kernel.microseconds.unwrap_or(-1.0);
        report.kernels.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
        let modules = report.kernels.iter().filter_map(|kernel| self.profiled.get(&kernel.kernel));
        let (sources, captured) = (Sources::of_modules(modules), self.capturer.map(|own| own.map(Capturer::finish)));
        Finished { sources, report, unused, captured, adviser: self.adviser, launches: self.launches }
    }

    fn names(&self, kernel: &Kernel) -> bool {
        self.options.kernels.is_empty()
            || self.meant_by.get(kernel.signature().name()).is_some_and(|names| !names.is_empty())
    }

    fn compile_options(&self, is_named: bool) -> CompileOptions {
        if is_named { self.options.compile.clone() } else { CompileOptions::default() }
    }

    /// Returns whether the launch is its kernel's longest so far.
    fn record(&mut self, kernel: &Kernel, mut record: LaunchRecord) -> bool {
        let report: &mut Report = &mut record.report;
        for warning in report.diagnostics.iter().filter(|found| found.severity == Severity::Warning) {
            self.say(warning.clone().within(format!("in {}", demangle(&report.kernel))));
        }
        let kernels = &mut self.report.kernels;
        let place = *self.places.entry(report.kernel.clone()).or_insert_with(|| {
            kernels.push(KernelSummary::new(record.launch, report));
            kernels.len() - 1
        });
        let is_longest = kernels[place].add(record.launch, report);
        if report.timing.as_mut().and_then(|timing| timing.profile.take()).is_some() && is_longest {
            self.profiled.insert(report.kernel.clone(), kernel.module().ptx());
        }
        if self.options.lists_launches {
            self.report.launches.push(record);
        }
        is_longest
    }

    /// A name that no launched kernel has, or a skip of every launch.
    fn nothing_chosen(&self) -> Option<Diagnostic> {
        let ProgramOptions { kernels, launch_skip, .. } = &self.options;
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
