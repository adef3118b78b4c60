//! The built-in workloads, and the mean speed-up over them.

use serde::{Deserialize, Serialize};

use super::{Side, SideBySide, SideDescription, SideInput, SideResult, Speedup, VERSION, running};
use crate::diagnostic::{Setting, Spelling};
use crate::example::{self, ExampleFile};
use crate::{Backend, Device, Error, Kernel, Ptx, RunOptions};

/// The built-in workloads' results on every side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SuiteComparison {
    /// The version of this format.
    pub version: u32,
    /// What each side is.
    pub sides: Vec<SideDescription>,
    /// What each side did with each workload.
    pub workloads: Vec<SuiteWorkload>,
    /// Absent if no workload was right on every side.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub geometric_mean: Option<GeometricMean>,
}

/// One of the built-in workloads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SuiteWorkload {
    /// Its name, such as `stream`.
    pub name: String,
    /// What each side did with it.
    #[serde(flatten)]
    pub workload: SideBySide,
}

/// The mean of the speed-ups over the workloads that every side got right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GeometricMean {
    /// How many workloads it is over.
    pub workloads: usize,
    /// One for each side.
    pub speedups: Vec<Speedup>,
}

/// Runs the built-in workloads on each side's config, with its register cap and placements. The sides' files are not
/// read. The workloads are the steps of the progress handle's status.
pub fn compare_suite(sides: &[SideInput], options: &RunOptions) -> Result<SuiteComparison, Error> {
    super::check_labels(sides.iter().map(|side| &side.label[..]))?;
    let ptx = module();
    sides.iter().try_for_each(|side| check_requests(side, &ptx).map_err(|error| side.blame(error)))?;
    let run = |(name, text): (&str, &str)| {
        let side = |input: &SideInput| {
            let mut workload =
                input.settings.workload_from_text(&ptx, name, text).map_err(|error| input.blame(error))?;
            workload.is_one_of_several = true;
            Ok(Side::new(&input.label, workload, input.config.clone()))
        };
        let workload = running::run(&sides.iter().map(side).collect::<Result<Vec<_>, Error>>()?, options)?;
        options.progress.finish_steps(1);
        Ok(SuiteWorkload { name: name.into(), workload })
    };
    let run_all = || files_ending(".ron").map(run).collect::<Result<Vec<_>, Error>>();
    let workloads = options.progress.watch_steps(
        "workloads",
        (files_ending(".ron").count() as u64, Default::default()),
        run_all,
    )?;
    let sides = sides.iter().map(|side| SideDescription::of(&side.label, &side.config, &side.variation)).collect();
    let mut suite = SuiteComparison { version: VERSION, sides, geometric_mean: mean(&workloads), workloads };
    suite.spell(Setting::spell);
    Ok(suite)
}

impl SuiteComparison {
    /// Rewrites the errors, the notes and the warnings with settings as a front end writes them.
    pub fn spell(&mut self, spelling: Spelling) {
        self.workloads.iter_mut().for_each(|named| named.workload.spell(spelling));
    }
}

pub(super) fn module() -> Ptx {
    let (_, text) = files_ending(".ptx").next().expect("the suite has a module");
    Ptx::parse("suite.ptx", text).expect("the suite's module is valid")
}

/// The name, without that ending, and the text of each.
fn files_ending(ending: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let files = example::named("suite").into_iter().flat_map(|suite| suite.files);
    files
        .filter_map(move |ExampleFile { path, text }| Some((path.strip_prefix("suite/")?.strip_suffix(ending)?, *text)))
}

/// A placement is for whichever workloads have its name, and one of them must.
fn check_requests(side: &SideInput, ptx: &Ptx) -> Result<(), Error> {
    let mut device = Device::new(&side.config.clone().with_compiler(Backend::Builtin));
    let (module, options) = (device.load(ptx.clone())?, side.settings.compile_options().max_registers(None));
    let kernels = ptx.kernels().iter().map(|kernel| device.compile_among_others(&module, kernel.name(), &options));
    Kernel::check_requests(&kernels.collect::<Result<Vec<_>, _>>()?.iter().collect::<Vec<_>>())
}

/// Over the workloads that every side got right, so that all sides are judged on the same ones.
fn mean(workloads: &[SuiteWorkload]) -> Option<GeometricMean> {
    let speedups = |named: &SuiteWorkload| -> Option<Vec<Speedup>> {
        named.workload.results.iter().map(SideResult::speedup).collect()
    };
    let rows: Vec<Vec<Speedup>> = workloads.iter().filter_map(speedups).collect();
    let of_side = |side: usize| {
        let mean = |ratio: fn(Speedup) -> f64| {
            (rows.iter().map(|row| ratio(row[side]).ln()).sum::<f64>() / rows.len() as f64).exp()
        };
        Speedup { cycles: mean(|speedup| speedup.cycles), time: mean(|speedup| speedup.time) }
    };
    Some(GeometricMean { workloads: rows.len(), speedups: (0..rows.first()?.len()).map(of_side).collect() })
}
