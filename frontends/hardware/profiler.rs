//! Hardware counters, from running this program again under Nsight Compute.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use gpusim::recording::{LaunchSource, ProfilerCounts, Recording, Spread};

use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::module::Modules;
use crate::placement::Placement;
use crate::say;
use crate::stopwatch::{KERNEL_PREFIX, Stopwatch};

const CYCLES: &str = "gpc__cycles_elapsed.max";
const NANOSECONDS: &str = "gpu__time_duration.sum";
const CLOCK_REPEATS: usize = 5;

/// A report's field, the metric that measures it, and the field's units in one of the metric's.
const COUNTERS: [(&str, &str, u64); 18] = [
    ("warp_instructions", "smsp__inst_executed.sum", 1),
    ("global.load.requests", "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", 1),
    ("global.load.transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", 1),
    ("global.store.requests", "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum", 1),
    ("global.store.transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", 1),
    ("local.load.requests", "l1tex__t_requests_pipe_lsu_mem_local_op_ld.sum", 1),
    ("local.load.transactions", "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum", 1),
    ("local.store.requests", "l1tex__t_requests_pipe_lsu_mem_local_op_st.sum", 1),
    ("local.store.transactions", "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum", 1),
    ("shared.load.requests", "smsp__inst_executed_op_shared_ld_pred_on_any.sum", 1),
    ("shared.load.transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum", 1),
    ("shared.store.requests", "smsp__inst_executed_op_shared_st_pred_on_any.sum", 1),
    ("shared.store.transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum", 1),
    ("l2.read_bytes", "lts__t_sectors_srcunit_tex_op_read.sum", 32),
    ("l2.write_bytes", "lts__t_sectors_srcunit_tex_op_write.sum", 32),
    ("dram.read_bytes", "dram__bytes_read.sum", 1),
    ("dram.write_bytes", "dram__bytes_write.sum", 1),
    ("occupancy.carveout_bytes", "launch__shared_mem_config_size", 1),
];

/// The metrics of one launch. Those that the card lacks are absent.
type Row = HashMap<String, u64>;

#[derive(clap::Args)]
pub struct ReplayFlags {
    /// A JSON list of sources
    sources: PathBuf,
    repeats: usize,
}

pub fn replay(flags: &ReplayFlags) -> Result<()> {
    let sources: Vec<LaunchSource> = serde_json::from_slice(&std::fs::read(&flags.sources).map_err(failed)?)?;
    let gpu = Gpu::open()?;
    let (stopwatch, mut modules) = (Stopwatch::uncalibrated(&gpu)?, Modules::default());
    for source in sources {
        let workload = source.load()?;
        let placement = Placement::new(&gpu, &mut modules, &workload)?;
        for _ in 0..flags.repeats {
            placement.restore()?;
            if workload.launches().len() > 1 {
                stopwatch.clear_caches()?;
            }
            placement.launches.iter().try_for_each(|launch| launch.queue(&gpu))?;
            gpu.finish()?;
        }
    }
    Ok(())
}

pub fn check_installed() -> Result<()> {
    let missing = |error| Error::Refused(format!("--counters needs Nsight Compute's `ncu` on the PATH: {error}"));
    Command::new("ncu").arg("--version").output().map(drop).map_err(missing)
}

/// On failure, some recordings may have got their profiles, and the rest are as they were.
pub fn add_profiles(recordings: &mut [Recording]) -> Result<()> {
    let (single, sequences): (Vec<_>, Vec<_>) = recordings.iter_mut().partition(|each| each.launches.len() == 1);
    let first = profile_group(single, ["--cache-control=all", "--replay-mode=kernel"]);
    // Later launches must find what earlier ones left in L2, so each pass runs the whole sequence.
    first.and(profile_group(sequences, ["--cache-control=none", "--replay-mode=application"]))
}

fn profile_group(recordings: Vec<&mut Recording>, mode: [&str; 2]) -> Result<()> {
    if recordings.is_empty() {
        return Ok(());
    }
    let sources: Vec<&LaunchSource> = recordings.iter().map(|recording| &recording.source).collect();
    let launches: usize = recordings.iter().map(|recording| recording.launches.len()).sum();
    say(&format!("Counting {launches} launches with ncu"));
    // Counters take several passes, which would disturb the clocks.
    let counts = run_profiler(&sources, mode, &COUNTERS.map(|(_, metric, _)| metric), 1)?;
    let clocks = run_profiler(&sources, mode, &[CYCLES, NANOSECONDS], CLOCK_REPEATS)?;
    if (counts.len(), clocks.len()) != (launches, CLOCK_REPEATS * launches) {
        let (found, expected) = (counts.len() + clocks.len(), (1 + CLOCK_REPEATS) * launches);
        return Err(failed(format!("it measured {found} launches of {expected}")));
    }
    let (mut counts, mut clocks) = (counts.iter(), &clocks[..]);
    for recording in recordings {
        let length = recording.launches.len();
        let (runs, rest) = clocks.split_at(CLOCK_REPEATS * length);
        clocks = rest;
        for ((index, launch), row) in recording.launches.iter_mut().enumerate().zip(&mut counts) {
            let spread = |metric: &str| {
                let samples = runs[index..].iter().step_by(length).filter_map(|run| run.get(metric).copied());
                Spread::of(samples).ok_or_else(|| failed(format!("it gave no {metric}")))
            };
            let (cycles, nanoseconds) = (spread(CYCLES)?, spread(NANOSECONDS)?);
            launch.profile = Some(ProfilerCounts { cycles, nanoseconds, counters: counters(row) });
        }
    }
    Ok(())
}

fn counters(row: &Row) -> BTreeMap<String, u64> {
    COUNTERS.iter().filter_map(|&(field, metric, units)| Some((field.into(), row.get(metric)? * units))).collect()
}

fn run_profiler(sources: &[&LaunchSource], mode: [&str; 2], metrics: &[&str], repeats: usize) -> Result<Vec<Row>> {
    let folder = tempfile::tempdir().map_err(failed)?;
    let (list, log) = (folder.path().join("sources.json"), folder.path().join("log.csv"));
    std::fs::write(&list, serde_json::to_vec(sources)?).map_err(failed)?;
    let mut command = Command::new("ncu");
    // By default, ncu locks the card's clocks.
    command.args(["--clock-control=none", "--csv", "--page=raw", "--print-units=base"]).args(mode);
    command.arg(format!("--metrics={}", metrics.join(","))).arg("--log-file").arg(&log);
    command.arg(std::env::current_exe().map_err(failed)?).arg("replay").arg(&list).arg(repeats.to_string());
    let status = command.env("LC_ALL", "C").stdout(Stdio::null()).status().map_err(failed)?;
    let text = std::fs::read_to_string(&log).unwrap_or_default();
    if !status.success() {
        let errors = text.lines().filter(|line| line.starts_with("==ERROR=="));
        return Err(failed(errors.fold(status.to_string(), |message, line| format!("{message}\n  {line}"))));
    }
    parse_log(&text).map_err(failed)
}

/// The log has lines of progress, then a CSV table whose first row holds units.
fn parse_log(text: &str) -> csv::Result<Vec<Row>> {
    let mut table = csv::ReaderBuilder::new().comment(Some(b'=')).from_reader(text.as_bytes());
    let mut rows = Vec::new();
    for cells in table.deserialize::<HashMap<String, String>>() {
        let cells = cells?;
        if cells.get("Kernel Name").is_some_and(|name| !name.is_empty() && !name.starts_with(KERNEL_PREFIX)) {
            let number = |text: String| text.replace(',', "").parse::<f64>().ok().map(|value| value.round() as u64);
            rows.push(cells.into_iter().filter_map(|(metric, text)| Some((metric, number(text)?))).collect());
        }
    }
    Ok(rows)
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Refused(format!("counting with ncu failed: {cause}"))
}

#[test]
fn the_log_gives_the_counters_of_each_launch_but_the_stopwatchs() {
    let log = r#"==PROF== Connected to process 7
"ID","Kernel Name","lts__t_sectors_srcunit_tex_op_read.sum","dram__bytes_read.sum"
"","","sector","byte"
"0","gpusim_evict","5","5"
"1","k(int, float)","1,000","n/a"
"#;
    let rows: Vec<_> = parse_log(log).unwrap().iter().map(counters).collect();
    assert_eq!(rows, [BTreeMap::from([("l2.read_bytes".into(), 32_000)])]);
}
