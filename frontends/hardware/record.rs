//! `gpusim-hardware record`

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use cust::sys::CUfunction_attribute::{CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, CU_FUNC_ATTRIBUTE_NUM_REGS};
use gpusim::Workload;
use gpusim::diagnostic::Setting;
use gpusim::files::{Output, Outputs};
use gpusim::recording::{
    Digest, DigestMatch, Fingerprint, LaunchSource, RECORDING_SUFFIX, RECORDING_VERSION, RecordedLaunch, Recording,
    Spread, files_under,
};

use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::launch_flags::LaunchFlags;
use crate::module::Modules;
use crate::placement::Placement;
use crate::spelling::spelled;
use crate::stopwatch::Stopwatch;
use crate::{profiler, say};

const LAUNCH_SUFFIX: &str = ".launch.ron";

#[derive(clap::Args)]
pub struct Flags {
    /// A PTX file, a launch file, or a folder to search for NAME.launch.ron, and for NAME.ron beside NAME.ptx
    input: PathBuf,
    /// The recording to write, or for a folder, the folder [default: NAME.recording.json beside the input]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Also count cycles and transactions with Nsight Compute (ncu)
    #[arg(long)]
    counters: bool,
    /// How many times to time the launch
    #[arg(long, value_name = "N", default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// How many elements of each output to keep, evenly spread, for showing a difference
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u32).range(..=1 << 20))]
    keep: u32,
    #[command(flatten)]
    launch: LaunchFlags,
}

struct Job {
    input: PathBuf,
    source: LaunchSource,
    /// All that it reads.
    files: Vec<PathBuf>,
    output: PathBuf,
}

pub fn record(flags: &Flags) -> Result<()> {
    let jobs = jobs(flags)?;
    let mut files = Outputs::new(jobs.iter().flat_map(|job| &job.files));
    let mut reserved = Vec::new();
    for job in &jobs {
        files.allow_folder(&job.output.with_file_name("."))?;
        reserved.push(
            files
                .reserve(Setting::Output, &job.output, "json")
                .map_err(|error| Error::from(error).at(job.input.display()))?,
        );
    }
    if flags.counters {
        profiler::check_installed()?;
    }
    let (mut recordings, mut outputs, mut failure) = (Vec::new(), Vec::new(), None::<Error>);
    for (output, outcome) in reserved.iter().zip(measure_all(&jobs, flags)?) {
        match outcome {
            Ok(recording) => {
                recordings.push(recording);
                outputs.push(output);
            }
            Err(error) => failure.replace(error).into_iter().for_each(|earlier| say(&format!("error: {earlier}"))),
        }
    }
    if flags.counters
        && let Err(error) = profiler::add_profiles(&mut recordings)
    {
        let bare =
            recordings.iter().filter(|recording| recording.launches.iter().any(|launch| launch.profile.is_none()));
        let error = Error::Refused(match (bare.count(), recordings.len()) {
            (_, 1) => format!("{error}\nThe recording is kept, without counters"),
            (bare, all) => format!("{error}\nThe {all} recordings are kept, {bare} of them without counters"),
        });
        // A kernel's fault keeps its exit code.
        match failure {
            Some(_) => say(&format!("error: {error}")),
            None => failure = Some(error),
        }
    }
    outputs.iter().zip(recordings).try_for_each(|(output, recording)| save(recording, output, &files))?;
    files.publish()?;
    match (&jobs[..], &outputs[..]) {
        (_, []) => {}
        ([_], [output]) => say(&format!("Wrote {}", output.path().display())),
        _ => say(&format!("Wrote {} of {} recordings", outputs.len(), jobs.len())),
    }
    failure.map_or(Ok(()), Err)
}

fn save(mut recording: Recording, output: &Output, files: &Outputs) -> Result<()> {
    // The paths in it are relative to its folder, which exists only once the writing has begun.
    let fill = |writer: &mut dyn std::io::Write| {
        recording.source =
            recording.source.relative_to(&output.path().with_file_name(".")).map_err(std::io::Error::other)?;
        serde_json::to_writer_pretty(&mut *writer, &recording)?;
        writeln!(writer)
    };
    Ok(files.write(output, fill)?)
}

/// Reads every input before the card is touched.
fn jobs(flags: &Flags) -> Result<Vec<Job>> {
    let job = |input: &Path, output: PathBuf| -> Result<Job> {
        let (ptx, launch) = flags.launch.settings().for_input(input)?;
        let source = LaunchSource::new(&ptx, &launch)?;
        let files = source.load()?.files().map(PathBuf::from).collect();
        Ok(Job { input: input.into(), source, files, output })
    };
    if !flags.input.is_dir() {
        let beside = recording_path(flags.launch.launch.as_ref().unwrap_or(&flags.input));
        return Ok(vec![job(&flags.input, flags.output.clone().unwrap_or(beside))?]);
    }
    let is_launch_file = |path: &Path| {
        let name = path.to_string_lossy();
        name.ends_with(LAUNCH_SUFFIX) || (name.ends_with(".ron") && path.with_extension("ptx").is_file())
    };
    let files = files_under(&flags.input, is_launch_file)?;
    if files.is_empty() {
        let folder = flags.input.display();
        return Err(Error::Refused(format!("{folder} has no NAME{LAUNCH_SUFFIX}, and no NAME.ron beside a NAME.ptx")));
    }
    let root = flags.output.as_ref().unwrap_or(&flags.input);
    let output = |file: &Path| recording_path(&root.join(file.strip_prefix(&flags.input).unwrap_or(file)));
    files.iter().map(|file| job(file, output(file))).collect()
}

fn recording_path(input: &Path) -> PathBuf {
    let stem = input.file_stem().unwrap_or_default().to_string_lossy();
    input.with_file_name(format!("{}{RECORDING_SUFFIX}", stem.strip_suffix(".launch").unwrap_or(&stem)))
}

/// The outcome of each job up to the first fault, after which the driver runs nothing more for this process.
fn measure_all(jobs: &[Job], flags: &Flags) -> Result<Vec<Result<Recording>>> {
    let gpu = Gpu::open()?;
    let (stopwatch, mut modules, mut outcomes) = (Stopwatch::new(&gpu)?, Modules::default(), Vec::new());
    for job in jobs {
        outcomes.push(measure(job, flags, &gpu, &stopwatch, &mut modules).map_err(|e| e.at(job.input.display())));
        if let Some(Err(Error::Fault(_))) = outcomes.last() {
            break;
        }
    }
    Ok(outcomes)
}

fn measure(job: &Job, flags: &Flags, gpu: &Gpu, stopwatch: &Stopwatch, modules: &mut Modules) -> Result<Recording> {
    let workload = job.source.load()?;
    let placement = Placement::new(gpu, modules, &workload)?;
    let inputs = placement.read_all()?;
    // The first run also pays for loading code and for setting local memory aside, so its time is dropped.
    stopwatch.time(&placement)?;
    let outputs = digests(&workload, &inputs, &placement.read_all()?, flags.keep as usize);
    let times = (0..flags.repeats).map(|_| stopwatch.time(&placement)).collect::<Result<Vec<_>>>()?;
    let launches = describe_launches(gpu, &workload, &placement, &times)?;

    let total: u64 = launches.iter().map(|launch| launch.nanoseconds.median).sum();
    say(&format!("{:10.1} µs  {}", total as f64 / 1e3, job.input.display()));
    for warning in unmet_caps(&workload, &launches).chain(warnings(&workload, &outputs, &placement.read_all()?)?) {
        say(&format!("warning: {warning}"));
    }
    Ok(Recording {
        version: RECORDING_VERSION,
        card: gpu.describe(stopwatch.clock_mhz)?,
        source: job.source.clone(),
        fingerprint: Fingerprint::new(&workload)?,
        event_overhead_nanoseconds: stopwatch.overhead_nanoseconds,
        launches,
        outputs,
    })
}

fn digests(workload: &Workload, before: &[Vec<u8>], after: &[Vec<u8>], keep: usize) -> BTreeMap<String, Digest> {
    (workload.buffers().zip(before).zip(after))
        .map(|(((_, buffer), old), new)| {
            (buffer.name.clone(), Digest::new(buffer.array.element(), new, old != new, keep))
        })
        .collect()
}

/// `times` has the nanoseconds of every launch, for each repeat.
fn describe_launches(
    gpu: &Gpu,
    workload: &Workload,
    placement: &Placement,
    times: &[Vec<u64>],
) -> Result<Vec<RecordedLaunch>> {
    let mut launches = Vec::new();
    for (index, (planned, ready)) in workload.launches().iter().zip(&placement.launches).enumerate() {
        launches.push(RecordedLaunch {
            kernel: planned.kernel().name().into(),
            registers: ready.kernel.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            local_bytes: ready.kernel.attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
            blocks_per_sm: ready.blocks_per_sm(gpu)?,
            nanoseconds: Spread::of(times.iter().map(|run| run[index])).expect("--repeats is at least 1"),
            profile: None,
        });
    }
    Ok(launches)
}

/// NVIDIA's compiler has a least number of registers for each architecture.
fn unmet_caps(workload: &Workload, launches: &[RecordedLaunch]) -> impl Iterator<Item = String> {
    workload.launches().iter().zip(launches).filter_map(|(planned, RecordedLaunch { kernel, registers, .. })| {
        let cap = planned.compile.register_cap().filter(|cap| cap < registers)?;
        Some(format!(
            "`{kernel}` has {registers} registers, as the driver's compiler does not go as low as the cap of {cap}"
        ))
    })
}

/// Compares the last run's buffers with the first's, and with what the launch file expects.
fn warnings(workload: &Workload, first: &BTreeMap<String, Digest>, last: &[Vec<u8>]) -> Result<Vec<String>> {
    let mut warnings = Vec::from_iter(workload.warnings().iter().map(spelled));
    let last: HashMap<_, _> = workload.buffers().map(|(id, _)| id).zip(last).collect();
    for (id, buffer) in workload.buffers() {
        let (name, memory, comparison) = (&buffer.name, last[&id], workload.match_rule(id));
        if let DigestMatch::Different(_) = first[name].compare(name, buffer.array.element(), memory, comparison) {
            warnings.push(format!("`{name}` changes from run to run; a launch file's `compare` can allow for that"));
        }
    }
    warnings.extend(workload.unmet_expectations(|id| last[&id])?.iter().map(spelled));
    Ok(warnings)
}
