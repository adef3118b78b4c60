//! `gpusim-hardware search`
//!
//! Kernels from a seeded grammar run on the card and on the simulator. Those on which the two disagree most are shrunk
//! to microbenchmarks, each of which points at a mechanism that the model lacks or a figure that is wrong.
//!
//! A kernel is shrunk for as long as it keeps three quarters of its error. The card's times are shifted so that an idle
//! kernel takes as long on both sides, so a search does not check `launch.fixed_cycles`. `search.json` has the `card`,
//! `config` and `seed`, and the lists `trials` and `shrunk`: each `kernel` with its `measured` and `simulated` cycles.

mod forms;
mod grammar;
mod kernel;
mod ptx;
mod shrink;

use std::path::PathBuf;

use gpusim::diagnostic::Setting;
use gpusim::files::Outputs;
use gpusim::recording::Card;
use gpusim::workload::{Dimensions, LaunchSettings};
use gpusim::{Config, Ptx, Workload};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::grammar::Grammar;
use self::kernel::Kernel;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::module::Modules;
use crate::placement::Placement;
use crate::say;
use crate::stopwatch::Stopwatch;

const VERSION: u32 = 1;
/// The grammar has `cp.async` and `mma.sync`.
const OLDEST_CAPABILITY: u32 = 80;
const REPEATS: usize = 5;
/// Starting the assembler takes longer than it spends on so many.
const KERNELS_IN_A_MODULE: usize = 16;

#[derive(clap::Args)]
pub struct Flags {
    /// The folder for every kernel's times, and for the shrunken kernels
    #[arg(long, short, value_name = "FOLDER")]
    output: PathBuf,
    /// The config to check [default: the newest built-in one that is no newer than the card]
    #[arg(long, value_name = "CONFIG")]
    config: Option<String>,
    /// How many kernels to generate
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    kernels: u32,
    /// The same seed gives the same kernels
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// How many of the worst to shrink
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(..=1000))]
    shrink: u32,
}

/// A kernel, and its cycles on both sides.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    kernel: Kernel,
    measured: f64,
    simulated: f64,
}

impl Trial {
    /// The logarithm of the ratio, so that too fast counts as much as too slow.
    fn error(&self) -> f64 {
        (self.simulated / self.measured).ln()
    }

    fn percent(&self) -> f64 {
        100.0 * (self.simulated / self.measured - 1.0)
    }
}

#[derive(Serialize)]
struct Findings<'a> {
    version: u32,
    card: &'a Card,
    config: &'a str,
    seed: u64,
    trials: &'a [Trial],
    shrunk: &'a [Trial],
}

pub fn search(flags: &Flags) -> Result<()> {
    let named = flags.config.as_deref().map(Config::load).transpose()?;
    let mut outputs = Outputs::new(named.iter().flat_map(Config::files));
    outputs.allow_folder(&flags.output)?;
    let mut reserve = |name: String, kind| outputs.reserve(Setting::Output, &flags.output.join(name), kind);
    let summary = reserve("search.json".into(), "json")?;
    let pair = |n| Ok([reserve(format!("worst_{n}.ptx"), "ptx")?, reserve(format!("worst_{n}.ron"), "ron")?]);
    let files = (1..=flags.shrink.min(flags.kernels)).map(pair).collect::<Result<Vec<_>>>()?;

    let gpu = Gpu::open()?;
    let stopwatch = Stopwatch::new(&gpu)?;
    let card = gpu.describe(stopwatch.clock_mhz)?;
    if card.compute_capability < OLDEST_CAPABILITY {
        return Err(Error::Refused(format!("the search needs compute capability 8.0, which the {} lacks", card.name)));
    }
    let config = named.map_or_else(|| Config::load(&card.nearest_builtin()), Ok)?;
    // What events add to a launch differs between machines by up to 1000 cycles, which would hide all else in short ones.
    let idle = try_all(vec![Kernel::IDLE], &config, (&gpu, &stopwatch))?.remove(0);
    let shifted =
        |trial: Trial| Trial { measured: (trial.measured + idle.simulated - idle.measured).max(1.0), ..trial };
    let try_all = |kernels| Ok(Vec::from_iter(try_all(kernels, &config, (&gpu, &stopwatch))?.into_iter().map(shifted)));
    let mut grammar = Grammar::new(flags.seed, card.sms);
    say(&format!("Timing {} kernels on the {} and on {}", flags.kernels, card.name, config.name()));
    let trials = try_all((0..flags.kernels).map(|_| grammar.kernel()).collect())?;

    let mut worst = trials.clone();
    worst.sort_by(|a, b| b.error().abs().total_cmp(&a.error().abs()));
    let mean = trials.iter().map(|trial| trial.percent().abs()).sum::<f64>() / trials.len() as f64;
    say(&format!(
        "Cycles are off by {mean:.1}% on average, and {:.1}% at the median",
        worst[worst.len() / 2].percent().abs()
    ));
    worst.truncate(files.len());
    let shrunk = shrink::shrink(worst, try_all)?;
    for (trial, [source, launch]) in shrunk.iter().zip(&files) {
        let Trial { kernel, measured, simulated } = trial;
        say(&format!("{:+7.1}%  {}: {:?}", trial.percent(), source.path().display(), kernel.steps));
        outputs.write_text(source, &ptx::module(&[kernel]))?;
        let comment = format!("// The card took {measured:.0} cycles, and the simulator {simulated:.0}.");
        outputs.write_text(launch, &format!("{comment}\n{}", launch_file(kernel)))?;
    }
    let findings = Findings {
        version: VERSION,
        card: &card,
        config: config.name(),
        seed: flags.seed,
        trials: &trials,
        shrunk: &shrunk,
    };
    outputs.write_text(&summary, &(serde_json::to_string(&findings)? + "\n"))?;
    Ok(outputs.publish()?)
}

/// The card is timed first, as simulating would keep the host from queueing its launches in time.
fn try_all(kernels: Vec<Kernel>, config: &Config, (gpu, stopwatch): (&Gpu, &Stopwatch)) -> Result<Vec<Trial>> {
    let mut measured = Vec::new();
    for group in kernels.chunks(KERNELS_IN_A_MODULE) {
        let mut modules = Modules::default();
        for workload in workloads(group)? {
            let placement = Placement::new(gpu, &mut modules, &workload)?;
            // The first run also loads the code.
            stopwatch.time(&placement)?;
            measured.push(stopwatch.median_cycles(&placement, REPEATS)?.round().max(1.0));
        }
    }
    let simulate_group = |group| workloads(group)?.iter().map(|each| crate::simulated_cycles(each, config)).collect();
    let simulated: Vec<Vec<f64>> =
        kernels.par_chunks(KERNELS_IN_A_MODULE).map(simulate_group).collect::<Result<_>>()?;
    let times = measured.into_iter().zip(simulated.concat());
    Ok(kernels
        .into_iter()
        .zip(times)
        .map(|(kernel, (measured, simulated))| Trial { kernel, measured, simulated })
        .collect())
}

/// They share one module.
fn workloads(kernels: &[Kernel]) -> Result<Vec<Workload>> {
    let ptx = Ptx::parse("generated.ptx", ptx::module(&Vec::from_iter(kernels)))?;
    let workload = |(index, kernel): (usize, &Kernel)| {
        let mut settings = LaunchSettings::default();
        settings.kernel = Some(ptx::name(index));
        settings.grid = Some(Dimensions([kernel.blocks, 1, 1]));
        settings.block = Some(Dimensions([kernel.threads, 1, 1]));
        settings.shared = Some(kernel.idle_shared_bytes.into());
        settings.args = arguments(kernel).into();
        Ok(settings.workload(&ptx)?)
    };
    kernels.iter().enumerate().map(workload).collect()
}

fn arguments(kernel: &Kernel) -> [String; 4] {
    let [read, written] = kernel.buffer_bytes().map(|bytes| format!("zeros:u8:{bytes}"));
    [read, written, format!("u32:{}", kernel.rounds), "u32:0".into()]
}

fn launch_file(kernel @ Kernel { blocks, threads, idle_shared_bytes, .. }: &Kernel) -> String {
    let launch =
        format!("grid: {blocks}, block: {threads}, shared: {idle_shared_bytes}, args: {:?}", arguments(kernel));
    format!("(\n    version: 1,\n    launches: [({launch})],\n)\n")
}

#[test]
fn generated_kernels_run_without_a_fault_from_their_files() {
    let (mut grammar, config) = (Grammar::new(7, 2), Config::load("sm_80").unwrap());
    let mut options = gpusim::RunOptions::default();
    options.functional = true;
    for _ in 0..60 {
        let kernel = grammar.kernel();
        let kernel = Kernel { rounds: kernel.rounds.min(3), unroll: kernel.unroll.min(2), ..kernel };
        let ptx = Ptx::parse("generated.ptx", ptx::module(&[&kernel])).unwrap();
        let workload = LaunchSettings::default().workload_from_text(&ptx, "k.ron", &launch_file(&kernel)).unwrap();
        let reports = gpusim::run(&workload, &config, &options).unwrap().reports;
        assert!(reports[0].warp_instructions >= u64::from(kernel.blocks * kernel.rounds), "{kernel:?}");
    }
}
