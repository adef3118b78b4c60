//! `gpusim run`

use std::path::{Path, PathBuf};

use gpusim::plan::{BufferId, LaunchFlags, Plan, PlannedBuffer};
use gpusim::report::Report;
use gpusim::{Config, Ptx};
use gpusim_sim::launch::RunOptions;
use rayon::prelude::*;

use crate::configs::ConfigFlags;
use crate::cuda::CudaFlags;
use crate::failure::Failure;
use crate::gates::{Findings, GateFlags, Gates};
use crate::options::SimulationFlags;
use crate::profile::{Profiled, Sources};
use crate::selection::Selection;
use crate::simulation::Simulation;
use crate::{expectations, guess, output, profile, render};

const ARGUMENTS: &str = "\
Arguments, one --arg for each parameter:
  i32:5  u64:0  f32:0.5                   a scalar: i8..i64, u8..u64, f16, bf16, f32 or f64
  @x.npy                                  a buffer from a NumPy file
  zeros:f32:1M  fill:f32:1M:1.5           generated buffers; a length may also be a shape, such as 512x512
  ramp:i32:1000[:START[:STEP]]
  random:f32:64K[:LOW:HIGH[:SEED]]
  values:i32:3:1:4
  permutation:i32:1M  ring:i32:64K[:STEP]  offsets:i32:1001:LOW:HIGH
  arg2  arg2+64                           an earlier buffer again, with an offset in bytes
  struct:i32:5,@x.npy                     a struct by value
  numba:@x.npy                            an array, as the several parameters that Numba passes

Whatever the flags and the launch file leave out is guessed, and the guess is printed as flags.";

#[derive(clap::Args)]
#[command(after_help = ARGUMENTS)]
pub struct Flags {
    /// The PTX or .cu file, - for standard input, or a launch file (.ron) that names its module
    #[arg(required_unless_present = "launch")]
    file: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigFlags,
    #[command(flatten)]
    launch: LaunchFlags,
    #[command(flatten)]
    cuda: CudaFlags,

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
    #[command(flatten)]
    profile: profile::Flags,

    #[command(flatten)]
    gates: GateFlags,
}

pub fn run(flags: &Flags) -> Result<(), Failure> {
    flags.simulation.start_threads()?;
    let config = flags.config.load()?;
    let (module, launch) = flags.module_and_launch()?;
    let ptx = crate::read_ptx(&module, &flags.cuda, &config)?;
    let mut options = RunOptions { functional: flags.functional, sample: flags.sample, ..flags.simulation.options() };
    let (mut plan, guessed) = make_plan(flags, &launch, &module, &config, &ptx, &mut options)?;
    plan.warnings.extend(guess::mismatches(&plan, &ptx));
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
        std::fs::create_dir_all(folder).map_err(|error| cannot_write(folder, &error))?;
    }

    flags.profile.prepare(&mut options, config.machine().sms, plan.launches.len())?;
    let sources = options.profile.then(|| Sources::new(&ptx, &module));

    let mut simulation = Simulation::new(&config, ptx, &plan)?;
    let reports = launch_all(flags, &mut simulation, &plan, &options, guessed.as_deref(), sources.as_ref())
        .inspect_err(|failure| {
            if let Failure::Fault(stop) = failure {
                // The fault matters more than a failure to print.
                let _ = flags.say(&render::whole_lines(&stop.printed));
            }
        })?;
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
    /// The PTX argument and the launch flags, wherever a launch file was named.
    fn module_and_launch(&self) -> Result<(PathBuf, LaunchFlags), Failure> {
        let mut launch = self.launch.clone();
        Ok(match &self.file {
            Some(file) => launch.for_input(file)?,
            None => {
                let file = launch.launch.take().expect("clap requires a file or --launch");
                launch.for_launch_file(&file)?
            }
        })
    }

    /// Text for the reader, kept out of the way of JSON.
    fn say(&self, text: &str) -> Result<(), Failure> {
        if !self.json {
            return output::result(text);
        }
        output::message(text);
        Ok(())
    }
}

/// The plan, and the flags that were guessed for it, if any.
fn make_plan(
    flags: &Flags,
    launch: &LaunchFlags,
    module: &Path,
    config: &Config,
    ptx: &Ptx,
    options: &mut RunOptions,
) -> Result<(Plan, Option<String>), Failure> {
    if let Some((path, plan)) = launch.plan_from_file(ptx, crate::ptx_file(module))? {
        if launch.launch.is_none() {
            flags.say(&format!("Launch file: {}\n\n", path.display()))?;
        }
        return Ok((plan, None));
    }
    let Some(guess) = guess::complete(launch, config, ptx, options)? else {
        return Ok((launch.plan(ptx)?, None));
    };
    let (mut plan, text) = (guess.flags.plan(ptx)?, guess.to_string());
    flags.say(&format!("Guessed {}; the figures rest on it. To copy and edit:\n  {text}\n\n", guess.parts))?;
    options.keep_going |= guess.keeps_going;
    plan.warnings.extend(guess.warning);
    Ok((plan, Some(text)))
}

fn launch_all<'a>(
    flags: &Flags,
    simulation: &mut Simulation<'a>,
    plan: &'a Plan,
    options: &RunOptions,
    guessed: Option<&str>,
    sources: Option<&Sources>,
) -> Result<Vec<Report>, Failure> {
    let warn = |warnings: &[String]| warnings.iter().for_each(|text| output::message(&format!("warning: {text}\n")));
    warn(&plan.warnings);
    if flags.simulation.warm {
        simulation.warm_up(options)?;
    }
    let mut reports = Vec::new();
    for launch in &plan.launches {
        let mut report = simulation.launch(launch, options).inspect_err(|_| {
            // There will be no report to carry them.
            warn(&simulation.program(launch).warnings);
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
        warn(&report.warnings);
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
        buffer.array.save(simulation.contents(BufferId(index))?, &path).map_err(|error| cannot_write(&path, &error))
    };
    plan.buffers.par_iter().enumerate().map(save).reduce(|| Ok(()), Result::and)
}

fn cannot_write(path: &Path, error: &std::io::Error) -> Failure {
    Failure::BadInput(format!("cannot write {}: {error}", path.display()))
}

/// Says what was as it should be, and fails with all that was not.
fn conclude(flags: &Flags, simulation: &Simulation, plan: &Plan, findings: Findings) -> Result<(), Failure> {
    let expectations::Checked { names, differences } = expectations::check(simulation, plan, &flags.launch)?;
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
