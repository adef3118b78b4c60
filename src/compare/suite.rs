//! The built-in workloads, and the mean speed-up over them.

use crate::{Device, Kernel, Ptx};
use serde::Serialize;

use super::launches::Job;
use super::outcome::{Code, Speedup, Workload};
use super::side::Side;
use crate::example::catalog::{self, File};
use crate::shell::failure::Failure;
use crate::shell::options::SimulationFlags;

#[derive(Serialize)]
pub struct Suite {
    pub workloads: Vec<Named>,
    /// Absent if no workload was right on every side.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub geometric_mean: Option<Mean>,
}

#[derive(Serialize)]
pub struct Named {
    pub name: &'static str,
    #[serde(flatten)]
    pub workload: Workload,
}

#[derive(Serialize)]
pub struct Mean {
    /// How many it is over.
    pub workloads: usize,
    /// One for each side.
    pub speedups: Vec<Speedup>,
}

pub fn run(sides: &[Side], flags: &SimulationFlags, profile: bool) -> Result<Suite, Failure> {
    let (_, module) = files_ending(".ptx").next().expect("the suite has a module");
    let ptx = Ptx::parse("suite.ptx", module)?;
    sides.iter().try_for_each(|side| check_requests(side, &ptx).map_err(|error| side.blame(error)))?;
    let mut workloads = Vec::new();
    for (name, text) in files_ending(".ron") {
        let job = |side: &Side| {
            let mut plan = side.launch.workload_from_text(&ptx, name, text).map_err(|error| side.blame(error))?;
            plan.is_one_of_several = true;
            Ok(Job { ptx: ptx.clone(), module: ptx.name().into(), plan, origin: None, keeps_going: false })
        };
        let jobs = sides.iter().map(job).collect::<Result<Vec<_>, Failure>>()?;
        workloads.push(Named {
            name,
            workload: Workload::run(sides, &jobs, flags, jobs.iter().filter(|_| profile).map(Code::of).collect())?,
        });
    }
    Ok(Suite { geometric_mean: mean(&workloads), workloads })
}

/// The name, without that ending, and the text of each.
fn files_ending(ending: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let files = catalog::named("suite").into_iter().flat_map(|suite| suite.files);
    files.filter_map(move |File { path, text }| Some((path.strip_prefix("suite/")?.strip_suffix(ending)?, *text)))
}

/// A placement is for whichever workloads have its name, and one of them must.
fn check_requests(side: &Side, ptx: &Ptx) -> Result<(), crate::Error> {
    let mut device = Device::new(&side.config);
    let (module, options) = (device.load(ptx.clone())?, side.launch.compile_options().max_registers(None));
    let kernels = ptx.kernels().iter().map(|kernel| device.compile_among_others(&module, kernel.name(), &options));
    Kernel::check_requests(&kernels.collect::<Result<Vec<_>, _>>()?.iter().collect::<Vec<_>>())
}

/// Over the workloads that every side got right, so that all sides are judged on the same ones.
fn mean(workloads: &[Named]) -> Option<Mean> {
    let speedups = |named: &Named| -> Option<Vec<Speedup>> {
        named.workload.results.iter().map(|outcome| outcome.finished()?.speedup).collect()
    };
    let rows: Vec<Vec<Speedup>> = workloads.iter().filter_map(speedups).collect();
    let of_side = |side: usize| {
        let mean = |ratio: fn(Speedup) -> f64| {
            (rows.iter().map(|row| ratio(row[side]).ln()).sum::<f64>() / rows.len() as f64).exp()
        };
        Speedup { cycles: mean(|speedup| speedup.cycles), time: mean(|speedup| speedup.time) }
    };
    Some(Mean { workloads: rows.len(), speedups: (0..rows.first()?.len()).map(of_side).collect() })
}
