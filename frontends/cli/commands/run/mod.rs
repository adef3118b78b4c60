//! `gpusim run`

mod all;
mod views;

use std::path::PathBuf;

use gpusim::diagnostic::{Place, Setting};
use gpusim::files::Outputs;
use gpusim::gates::{Findings, Gates};
use gpusim::guess::GuessSize;
use gpusim::profile::{self, Sources};
use gpusim::trace::TraceWriter;
use gpusim::workload::Selection;
use gpusim::{Config, Dump, Error, Input, Report, Run, RunOptions, Simulation, Workload, render};

use self::views::ViewFlags;
use crate::failure::Failure;
use crate::flags::{ARGUMENTS, GateFlags, InputFlags, SimulationFlags, preface};
use crate::output;
use crate::spelling::{as_flag, spelled};

#[derive(clap::Args)]
#[command(after_help = ARGUMENTS)]
pub struct Flags {
    #[command(flatten)]
    input: InputFlags,
    /// Run every kernel of the file in turn
    #[arg(long, conflicts_with_all = ["kernel", "launch", "dump", "print", "trace"], help_heading = "Launch")]
    all: bool,

    /// Compute outputs only, with no timing
    #[arg(long, conflicts_with_all = ["warm", "estimate"], help_heading = "Simulation")]
    functional: bool,
    /// Time only enough waves of blocks, across the grid, to stand for the rest
    #[arg(long, conflicts_with_all = ["functional", "warm", "estimate"], help_heading = "Simulation")]
    sample: bool,
    #[command(flatten)]
    simulation: SimulationFlags,

    /// Print JSON, and nothing else, on standard output
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Write each buffer to this folder, as argN.npy or NAME.npy
    #[arg(long, value_name = "DIR", conflicts_with = "estimate", help_heading = "Output")]
    dump: Option<PathBuf>,
    /// Show a buffer or variable, by name or by its argument number in the last launch, as in 3:100..200 or taps:f32
    #[arg(long, value_name = "N[:TYPE][:FROM..TO]", conflicts_with = "estimate", help_heading = "Output")]
    print: Vec<String>,
    /// Write what every warp does, compressed, for `gpusim replay`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["functional", "sample", "estimate"], help_heading = "Output")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    views: ViewFlags,

    #[command(flatten)]
    gates: GateFlags,
}

/// What the flags have been read into.
struct Job<'a> {
    flags: &'a Flags,
    config: Config,
    input: Input,
    options: RunOptions,
    gates: Gates,
    /// For a run with a profile.
    sources: Option<Sources>,
}

pub fn run(flags: &Flags) -> Result<(), Failure> {
    let mut options = flags.simulation.options();
    (options.functional, options.sample) = (flags.functional, flags.sample);
    flags.views.prepare(&mut options);
    let ((config, input), gates) = (flags.input.read()?, flags.gates.read()?);
    let config = gates.suit(config);
    let workload = (!flags.all).then(|| input.workload(&config, &options, GuessSize::Quick)).transpose()?;
    // A launch file may link further modules to the input's.
    let modules = workload.as_ref().map_or(std::slice::from_ref(&input.ptx), Workload::modules);
    let sources = options.is_profiled().then(|| Sources::of_modules(modules));
    output::warnings(sources.iter().flat_map(Sources::warnings));
    let job = Job { flags, config, input, options, gates, sources };
    workload.map_or_else(|| job.run_all(), |workload| job.run_one(workload))
}

impl Job<'_> {
    fn run_one(&self, mut workload: Workload) -> Result<(), Failure> {
        let Job { flags, config, input, options, .. } = self;
        self.say(&preface(input, &workload))?;
        let select = |text| workload.select(text).map_err(|problem| problem.at(Place::setting(Setting::Print, text)));
        let shown: Vec<Selection> = flags.print.iter().map(String::as_str).map(select).collect::<Result<_, _>>()?;

        let mut outputs = self.outputs([&workload]);
        let dump = flags.dump.as_ref().map(|folder| Dump::reserve(&mut outputs, folder, &workload)).transpose()?;
        let trace = flags.trace.as_ref().map(|path| outputs.reserve(Setting::Trace, path, "trace")).transpose()?;
        let views = flags.views.reserve(&mut outputs)?;

        let mut trace = trace.map(TraceWriter::create).transpose()?;
        let mut simulation = Simulation::new(&workload, config, options)?;
        let gates = self.gates.admit(&simulation)?;
        if let Some(writer) = &mut trace {
            simulation.record_trace(writer)?;
        }
        let mut run = self.launch_all(simulation, &workload)?;

        trace.map_or(Ok(()), |trace| trace.finish(&outputs))?;
        dump.map_or(Ok(()), |dump| dump.write(&outputs, &run, options.threads))?;
        views.write(&outputs, &mut run.reports, self.sources.as_ref())?;
        outputs.publish()?;
        match &run.reports[..] {
            _ if !flags.json => {}
            [report] => output::json(report)?,
            several => output::json(&several)?,
        }
        for selection in shown {
            let (name, memory) = (&workload.buffer(selection.buffer).name, run.contents(selection.buffer));
            self.say(&format!("\n{}", render::buffer(name, memory, selection)))?;
        }
        self.conclude(&run, gates.check(&run))
    }

    fn say(&self, text: &str) -> Result<(), Failure> {
        output::for_reader(text, self.flags.json)
    }

    /// Outputs that know all that the run reads.
    fn outputs<'a>(&'a self, workloads: impl IntoIterator<Item = &'a Workload>) -> Outputs {
        let sources = self.sources.iter().flat_map(Sources::files);
        let files = self.config.files().iter().chain(sources).chain(&self.flags.gates.baseline).map(PathBuf::as_path);
        self.options
            .progress
            .outputs(files.chain(self.input.files()).chain(workloads.into_iter().flat_map(Workload::files)))
    }

    /// Prints each report as its launch ends.
    fn launch_all(&self, mut simulation: Simulation, workload: &Workload) -> Result<Run, Failure> {
        output::warnings(workload.warnings());
        let in_preface = workload.guess().map(|guess| spelled(&guess.note()));
        for index in 0..workload.launches().len() {
            let report = match simulation.step() {
                Ok(report) => report.expect("each launch has a report"),
                Err(error) => return Err(self.explain(error, &simulation, workload)),
            };
            report.spell(as_flag);
            if !self.flags.json {
                output::result(if index == 0 { "" } else { "\n" })?;
                output::result(&self.text(report, in_preface.as_ref()))?;
            }
            output::warnings(report.diagnostics.iter().filter(|&own| !workload.warnings().contains(own)));
        }
        let run = simulation.finish()?;
        if !self.flags.json && run.reports.len() > 1 {
            output::result(&render::total(&run.reports))?;
        }
        Ok(run)
    }

    /// A report with any lines that were asked for, and without a note that the preface has given.
    fn text(&self, report: &Report, in_preface: Option<&String>) -> String {
        let mut shown = report.clone();
        shown.notes.retain(|note| Some(note) != in_preface);
        let lines = self.flags.views.lines.and_then(|most| profile::costliest(report, self.sources.as_ref(), most));
        render::report(&shown) + &lines.unwrap_or_default()
    }

    /// Says what the report of a launch that failed would have said.
    fn explain(&self, error: Error, simulation: &Simulation, workload: &Workload) -> Failure {
        output::warnings(&simulation.compiler_warnings());
        if let (Some((index, launch)), launches @ 2..) = (simulation.next_launch(), workload.launches().len()) {
            output::message(&format!("In launch {} of {launches}, {}:\n", index + 1, launch.kernel().demangled_name()));
        }
        if let Error::Fault(fault) = &error {
            // The fault matters more than a failure to print.
            let _ = self.say(&render::whole_lines(&fault.printed));
        }
        error.into()
    }

    /// Says what was as it should be, and fails with all that was not.
    fn conclude(&self, run: &Run, findings: Findings) -> Result<(), Failure> {
        if !run.checked_buffers.is_empty() && run.differences.is_empty() {
            self.say(&format!("\nOutputs are as expected: {}\n", run.checked_buffers.join(", ")))?;
        }
        self.say(&findings.text(as_flag))?;
        Failure::unless_met(findings, run.differences.clone())
    }
}
