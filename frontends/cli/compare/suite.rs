//! The built-in workloads, and the mean speed-up over them.

use gpusim::plan::compile_options;
use gpusim::{Device, Kernel, Ptx};
use serde::Serialize;

use super::launches::Job;
use super::outcome::{Finished, Speedup, Workload};
use super::outputs::Verdict;
use super::side::Side;
use crate::failure::Failure;
use crate::options::SimulationFlags;

macro_rules! workloads {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../examples/suite/", $name, ".ron")))),*]
    };
}

/// Each name with its launch file.
const WORKLOADS: &[(&str, &str)] = workloads!(
    "stream",
    "misaligned",
    "permuted",
    "stencil",
    "gather",
    "transpose",
    "reduction",
    "matrix_product",
    "shared_table",
    "private_table",
    "spills",
    "calls"
);

const MODULE: &str = include_str!("../../../examples/suite/suite.ptx");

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
    let ptx = Ptx::parse("suite.ptx", MODULE)?;
    sides.iter().try_for_each(|side| check_requests(side, &ptx).map_err(|error| side.blame(error)))?;
    let mut workloads = Vec::new();
    for &(name, text) in WORKLOADS {
        let job = |side: &Side| {
            let mut plan = side.launch.plan_from_text(&ptx, name, text).map_err(|error| side.blame(error))?;
            plan.is_one_of_several = true;
            Ok(Job { ptx: ptx.clone(), module: ptx.name().into(), plan, origin: None, keeps_going: false })
        };
        let jobs = sides.iter().map(job).collect::<Result<Vec<_>, Failure>>()?;
        workloads.push(Named { name, workload: Workload::run(sides, &jobs, flags, profile)? });
    }
    Ok(Suite { geometric_mean: mean(&workloads), workloads })
}

/// A placement is for whichever workloads have its name, and one of them must.
fn check_requests(side: &Side, ptx: &Ptx) -> Result<(), gpusim::Error> {
    let mut device = Device::new(&side.config);
    let (module, options) =
        (device.load(ptx.clone())?, compile_options(None, &side.launch.place, &side.launch.assume_space));
    let kernels = ptx.kernels().iter().map(|kernel| device.compile_among_others(&module, kernel.name(), &options));
    Kernel::check_requests(&kernels.collect::<Result<Vec<_>, _>>()?.iter().collect::<Vec<_>>())
}

/// Over the workloads that every side got right, so that all sides are judged on the same ones.
fn mean(workloads: &[Named]) -> Option<Mean> {
    let is_right = |finished: &&Finished| finished.outputs != Verdict::Different;
    let speedups = |named: &Named| -> Option<Vec<Speedup>> {
        named.workload.results.iter().map(|outcome| Some(outcome.finished().filter(is_right)?.speedup)).collect()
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
