//! `gpusim run`

use std::path::{Path, PathBuf};

use gpusim::plan::{BufferId, Plan, PlannedBuffer};
use gpusim::report::Report;
use gpusim_sim::launch::RunOptions;
use rayon::prelude::*;

use crate::failure::Failure;
use crate::gates::{Findings, GateFlags, Gates};
use crate::input::{ARGUMENTS, Input, InputFlags};
use crate::options::SimulationFlags;
use crate::profile::{Profiled, Sources};
use crate::selection::Selection;
use crate::simulation::Simulation;
use crate::trace::TraceWriter;
use crate::{expectations, guess, output, profile, render};

#[derive(clap::Args)]
#[command(after_help = ARGUMENTS)]
pub struct Flags {
    #[command(flatten)]
    input: InputFlags,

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
    let mut options = RunOptions { functional: flags.functional, sample: flags.sample, ..flags.simulation.options() };
    let Input { config, module, ptx, mut plan, guessed, preface } =
        flags.input.read(&mut options, guess::Size::Quick)?;
    flags.say(&preface)?;
    let gates = Gates::new(&flags.gates, &config, &plan, !flags.functional)?;
    let select = |text: &String| {
        Selection::parse(text, &mut plan, &ptx)
            .map_err(|problem| Failure::BadInput(format!("--print {text}: {problem}")))
    };
    let shown = flags.print.iter().map(select).collect::<Result<Vec<_>, _>>()?;
    if let Some(folder) = &flags.dump {
        if folder.is_file() {
            return Err(Failure::BadInput(format!("--dump takes a folder, but {} is a file", folder.display())));
        }
        std::fs::create_dir_all(folder).map_err(|error| Failure::cannot("write", folder, error))?;
    }

    let named = [
        ("the input", Some(&*module)),
        ("--baseline", flags.gates.baseline.as_deref()),
        ("--trace", flags.trace.as_deref()),
    ];
    output::check_distinct(
        named.into_iter().filter_map(|(flag, path)| Some((flag, path?))).chain(flags.profile.files()),
    )?;
    flags.profile.prepare(&mut options, config.machine().sms, plan.launches.len())?;
    let sources = options.profile.then(|| Sources::new(&ptx, &module));

    let mut simulation = Simulation::new(&config, ptx, &plan)?;
    simulation.trace = flags.trace.as_deref().map(TraceWriter::create).transpose()?;
    let reports = launch_all(flags, &mut simulation, &plan, &options, guessed.as_deref(), sources.as_ref())
        .inspect_err(|failure| {
            if let Failure::Fault(stop) = failure {
                // The fault matters more than a failure to print.
                let _ = flags.say(&render::whole_lines(&stop.printed));
            }
        })?;
    simulation.trace.take().map_or(Ok(()), TraceWriter::finish)?;
    if let Some(folder) = &flags.dump {
        dump(&simulation, &plan, folder)?;
    }
    if let Some(sources) = &sources {
        let names: Vec<_> = plan.launches.iter().map(|launch| launch.kernel.demangled_name()).collect();
        let profiled: Vec<_> =
            names.iter().zip(&reports).filter_map(|(name, report)| Profiled::new(name, report)).collect();
        flags.profile.write_files(&profiled, sources, &config)?;
    }
    match &reports[..] {
        _ if !flags.json => {}
        [report] => output::json(report)?,
        several => output::json(&several)?,
    }
    for selection in shown {
        let (name, memory) = (&plan.buffer(selection.buffer).name, simulation.contents(selection.buffer)?);
        flags.say(&format!("\n{}", render::buffer(name, memory, selection)))?;
    }
    conclude(flags, &simulation, &plan, gates.check(&plan, &reports))
}

impl Flags {
    fn say(&self, text: &str) -> Result<(), Failure> {
        output::for_reader(text, self.json)
    }
}

fn launch_all<'a>(
    flags: &Flags,
    simulation: &mut Simulation<'a>,
    plan: &'a Plan,
    options: &RunOptions,
    guessed: Option<&str>,
    sources: Option<&Sources>,
) -> Result<Vec<Report>, Failure> {
    output::warnings(&plan.warnings);
    if flags.simulation.warm {
        simulation.warm_up(options)?;
    }
    let mut reports = Vec::new();
    for launch in &plan.launches {
        let mut report = simulation.launch(launch, options).inspect_err(|_| {
            // There will be no report to carry them.
            output::warnings(&simulation.program(launch).warnings);
            if plan.launches.len() > 1 {
                let (number, name) = (reports.len() + 1, launch.kernel.demangled_name());
                output::message(&format!("In launch {number} of {}, {name}:\n", plan.launches.len()));
            }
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
        report.notes.extend(guessed.map(guess::note));
        reports.push(report);
    }
    if !flags.json && reports.len() > 1 {
        output::result(&render::total(&reports))?;
    }
    Ok(reports)
}

fn dump(simulation: &Simulation, plan: &Plan, folder: &Path) -> Result<(), Failure> {
    let save = |(index, buffer): (usize, &PlannedBuffer)| {
        let path = folder.join(format!("{}.npy", buffer.name));
        buffer
            .array
            .save(simulation.contents(BufferId(index))?, &path)
            .map_err(|error| Failure::cannot("write", &path, error))
    };
    plan.buffers.par_iter().enumerate().map(save).reduce(|| Ok(()), Result::and)
}

/// Says what was as it should be, and fails with all that was not.
fn conclude(flags: &Flags, simulation: &Simulation, plan: &Plan, findings: Findings) -> Result<(), Failure> {
    let expectations::Checked { names, differences } = expectations::check(simulation, plan, &flags.input.launch)?;
    if !names.is_empty() && differences.is_empty() {
        flags.say(&format!("\nOutputs are as expected: {}\n", names.join(", ")))?;
    }
    let Findings { remarks, unmet, invalid } = findings;
    if !remarks.is_empty() {
        flags.say(&format!("\n{}\n", remarks.join("\n")))?;
    }
    if !invalid.is_empty() {
        Err(Failure::BadInput([invalid, unmet, differences].concat().join("\n  ")))
    } else if !unmet.is_empty() {
        Err(Failure::Unmet([unmet, differences].concat()))
    } else if !differences.is_empty() {
        Err(Failure::Differences(differences))
    } else {
        Ok(())
    }
}
