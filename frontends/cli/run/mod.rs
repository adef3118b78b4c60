//! `gpusim run`

mod all;
mod dump;

use std::path::PathBuf;

use gpusim::files::Outputs;
use gpusim::plan::Plan;
use gpusim::report::Report;
use gpusim_engine::options::RunOptions;

use self::dump::Dump;
use crate::failure::Failure;
use crate::gates::{Findings, GateFlags, Gates, Identity};
use crate::input::{self, ARGUMENTS, InputFlags, Loaded, Planned};
use crate::options::SimulationFlags;
use crate::profile::{Profiled, Sources};
use crate::selection::Selection;
use crate::simulation::Simulation;
use crate::trace::TraceWriter;
use crate::{expectations, guess, interrupt, output, profile, render};

#[derive(clap::Args)]
#[command(after_help = ARGUMENTS)]
pub struct Flags {
    #[command(flatten)]
    input: InputFlags,
    /// Run every kernel of the file in turn, guessing what the flags leave out
    #[arg(long, conflicts_with_all = ["kernel", "launch", "dump", "print", "trace"], help_heading = "Launch")]
    all: bool,

    /// Compute outputs only, with no timing
    #[arg(long, conflicts_with = "warm", help_heading = "Simulation")]
    functional: bool,
    /// Time waves of blocks until their rate is steady, run the rest with no timing, and extrapolate
    #[arg(long, conflicts_with_all = ["functional", "warm"], help_heading = "Simulation")]
    sample: bool,
    #[command(flatten)]
    simulation: SimulationFlags,

    /// Print the report as JSON, and nothing else, on standard output
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Write each buffer to this folder, as argN.npy or NAME.npy
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    dump: Option<PathBuf>,
    /// Show a buffer, by argument number or name; 3:100..200 shows those elements, and taps:f32 picks a type
    #[arg(long, value_name = "N[:TYPE][:FROM..TO]", help_heading = "Output")]
    print: Vec<String>,
    /// Write what every warp does, compressed, for `gpusim replay`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["functional", "sample"], help_heading = "Output")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    profile: profile::Flags,

    #[command(flatten)]
    gates: GateFlags,
}

pub fn run(flags: &Flags) -> Result<(), Failure> {
    flags.simulation.start_threads()?;
    let options = RunOptions { functional: flags.functional, sample: flags.sample, ..flags.simulation.options() };
    let (loaded, gates) = (flags.input.load()?, Gates::new(&flags.gates)?);
    if flags.all { all::run(flags, &loaded, &gates, options) } else { run_one(flags, &loaded, &gates, options) }
}

fn run_one(flags: &Flags, loaded: &Loaded, gates: &Gates, mut options: RunOptions) -> Result<(), Failure> {
    let mut planned = loaded.plan(&loaded.launch, &options, guess::Size::Quick)?;
    flags.say(&planned.preface)?;
    let select = |text: &String| {
        Selection::parse(text, &mut planned.plan, &loaded.ptx)
            .map_err(|problem| Failure::BadInput(format!("--print {text}: {problem}")))
    };
    let shown = flags.print.iter().map(select).collect::<Result<Vec<_>, _>>()?;
    let plan = &planned.plan;

    flags.profile.prepare(&mut options, loaded.config.machine().sms, plan.launches.len())?;
    let sources = options.profile.then(|| Sources::new(&loaded.ptx, &loaded.module));
    let mut outputs = flags.outputs(loaded, sources.as_ref(), [plan]);
    let dump = flags.dump.as_ref().map(|folder| Dump::reserve(&mut outputs, folder, plan)).transpose()?;
    let trace = flags.trace.as_ref().map(|path| outputs.reserve("--trace", path, "trace")).transpose()?;
    let views = flags.profile.reserve(&mut outputs)?;

    let mut simulation = Simulation::new(&loaded.config, loaded.ptx.clone(), plan)?;
    gates.admit(0..gates.baseline_launches(), &flags.identities(loaded, &planned, &simulation))?;
    simulation.trace = trace.map(TraceWriter::create).transpose()?;
    let reports = launch_all(flags, &mut simulation, &planned, &options, sources.as_ref())?;

    simulation.trace.take().map_or(Ok(()), |trace| trace.finish(&outputs))?;
    dump.map_or(Ok(()), |dump| dump.write(&outputs, &simulation, plan))?;
    publish(outputs, &views, &reports, sources.as_ref(), loaded)?;
    match &reports[..] {
        _ if !flags.json => {}
        [report] => output::json(report)?,
        several => output::json(&several)?,
    }
    for selection in shown {
        let (name, memory) = (&plan.buffer(selection.buffer).name, simulation.contents(selection.buffer)?);
        flags.say(&format!("\n{}", render::buffer(name, memory, selection)))?;
    }
    conclude(flags, &simulation, plan, &reports, gates.check(0, plan, &reports))
}

impl Flags {
    fn say(&self, text: &str) -> Result<(), Failure> {
        output::for_reader(text, self.json)
    }

    /// Outputs that know all that the run reads.
    fn outputs<'a>(
        &'a self,
        loaded: &'a Loaded,
        sources: Option<&'a Sources>,
        plans: impl IntoIterator<Item = &'a Plan>,
    ) -> Outputs {
        let files = input::files(&loaded.config, &loaded.ptx, &loaded.module);
        let files = files.chain(sources.into_iter().flat_map(Sources::files).map(PathBuf::as_path));
        interrupt::outputs(files.chain(plans.into_iter().flat_map(Plan::files)).chain(self.gates.baseline.as_deref()))
    }

    /// What each launch's report will be of.
    fn identities<'a>(&self, loaded: &'a Loaded, planned: &'a Planned, simulation: &Simulation) -> Vec<Identity<'a>> {
        let identity = |launch| {
            let mut made_from = simulation.provenance(launch);
            made_from.warm = self.simulation.warm;
            let guess = planned.guessed.as_deref();
            Identity {
                config: &loaded.config,
                launch,
                is_timed: !self.functional,
                may_be_sampled: self.sample,
                made_from,
                guess,
            }
        };
        planned.plan.launches.iter().map(identity).collect()
    }
}

fn launch_all<'a>(
    flags: &Flags,
    simulation: &mut Simulation<'a>,
    Planned { plan, guessed, keeps_going, .. }: &'a Planned,
    options: &RunOptions,
    sources: Option<&Sources>,
) -> Result<Vec<Report>, Failure> {
    let options = &RunOptions { keep_going: options.keep_going || *keeps_going, ..options.clone() };
    let say_printed = |failure: &Failure| {
        if let Failure::Fault(stop) = failure {
            // The fault matters more than a failure to print.
            let _ = flags.say(&render::whole_lines(&stop.printed));
        }
    };
    output::warnings(&plan.warnings);
    if flags.simulation.warm {
        simulation.warm_up(options).inspect_err(say_printed)?;
    }
    let mut reports = Vec::new();
    for launch in &plan.launches {
        let mut report = simulation.launch(launch, options).inspect_err(|failure| {
            // There will be no report to carry them.
            output::warnings(&simulation.program(launch).warnings);
            if plan.launches.len() > 1 {
                let (number, name) = (reports.len() + 1, launch.kernel.demangled_name());
                output::message(&format!("In launch {number} of {}, {name}:\n", plan.launches.len()));
            }
            say_printed(failure);
        })?;
        if !flags.json {
            let gap = if reports.is_empty() { "" } else { "\n" };
            output::result(&format!("{gap}{}", render::report(&report, &launch.kernel.demangled_name())))?;
            let profile = report.timing.as_ref().and_then(|timing| timing.profile.as_ref());
            if let (Some(profile), Some(sources), Some(most)) = (profile, sources, flags.profile.lines) {
                output::result(&profile::costliest(profile, sources, most))?;
            }
        }
        output::warnings(&report.warnings);
        report.warnings.extend_from_slice(&plan.warnings);
        report.notes.extend(guessed.as_deref().map(guess::note));
        reports.push(report);
    }
    if !flags.json && reports.len() > 1 {
        output::result(&render::total(&reports))?;
    }
    Ok(reports)
}

/// Adds the page and the timeline to the outputs, and puts them all in place.
fn publish(
    outputs: Outputs,
    views: &profile::Files,
    reports: &[Report],
    sources: Option<&Sources>,
    loaded: &Loaded,
) -> Result<(), Failure> {
    if let Some(sources) = sources {
        let names: Vec<_> = reports.iter().map(|report| gpusim::demangle(&report.kernel)).collect();
        let profiled: Vec<_> =
            names.iter().zip(reports).filter_map(|(name, report)| Profiled::new(name, report)).collect();
        views.write(&outputs, &profiled, sources, &loaded.config)?;
    }
    Ok(outputs.publish()?)
}

/// Says what was as it should be, and fails with all that was not.
fn conclude(
    flags: &Flags,
    simulation: &Simulation,
    plan: &Plan,
    reports: &[Report],
    findings: Findings,
) -> Result<(), Failure> {
    let expectations::Checked { names, differences } =
        expectations::check(simulation, plan, reports, &flags.input.launch)?;
    if !names.is_empty() && differences.is_empty() {
        flags.say(&format!("\nOutputs are as expected: {}\n", names.join(", ")))?;
    }
    flags.say(&findings.remarks())?;
    findings.into_result(differences)
}
