//! The features that take a workload.

use std::path::PathBuf;

use gpusim::compare::{Side, SideInput, read_sides};
use gpusim::diagnostic::{Code, Diagnostic};
use gpusim::guess::GuessSize;
use gpusim::host::HostCopies;
use gpusim::sweep::{Objective, Sweep, TableOptions};
use gpusim::{Error, Input, RunOptions, Workload};
use pyo3::prelude::*;

use crate::call::Watch;
use crate::config::{Config, backend};
use crate::keywords::as_keyword;
use crate::launch::Launch;
use crate::module::Ptx;
use crate::outcome::{Data, Outcome};
use crate::settings::Settings;

/// What to simulate: a file with what the settings say of its launch, or its module with a launch on arrays.
#[pyclass(frozen, module = "gpusim._native")]
pub struct Work {
    file: PathBuf,
    config: gpusim::Config,
    settings: Py<Settings>,
    on_arrays: Option<(Py<Ptx>, Py<Launch>)>,
}

#[pymethods]
impl Work {
    #[new]
    fn new(file: PathBuf, config: &Config, settings: Py<Settings>, on_arrays: Option<(Py<Ptx>, Py<Launch>)>) -> Self {
        Work { file, config: config.0.clone(), settings, on_arrays }
    }
}

impl Work {
    fn options(&self, watch: &Watch) -> RunOptions {
        self.settings.get().options(&watch.progress)
    }

    fn workload(&self, options: &RunOptions, size: GuessSize) -> Result<(Workload, Option<HostCopies>), Error> {
        let Settings { launch: settings, cuda, .. } = self.settings.get();
        let Some((ptx, launch)) = &self.on_arrays else {
            let input = Input::read(&self.file, settings, cuda, &self.config, &options.progress)?;
            return Ok((input.workload(&self.config, options, size)?, None));
        };
        let ptx = &ptx.get().0;
        let (mut workload, copies) =
            launch.get().launch.workload(ptx, ptx.kernel(settings.kernel.as_deref())?.name())?;
        workload.launches_mut()[0].compile = settings.compile_options();
        Ok((workload, Some(copies)))
    }
}

#[pyfunction]
pub fn run(py: Python<'_>, work: &Work, takes_several: bool) -> PyResult<Vec<Outcome>> {
    let watch = Watch::new();
    watch.call(py, || {
        let options = work.options(&watch);
        let (workload, copies) = work.workload(&options, GuessSize::Quick)?;
        if let (launches @ 2.., false) = (workload.launches().len(), takes_several) {
            let problem = format!("the launch file has {launches} launches; `run_all` gives a report of each");
            return Err(Code::LaunchFile.error(problem).into());
        }
        let run = gpusim::run(&workload, &work.config, &options)?;
        copies.filter(|_| !options.estimate).map_or(Ok(()), |copies| copies.write_back(&run))?;
        watch.hear(run.reports.iter().flat_map(|report| &report.diagnostics));
        refuse_any(&run.differences)?;
        Ok(run.reports.into_iter().map(|report| Outcome::of_launch(report, workload.modules().into())).collect())
    })
}

#[pyfunction]
pub fn advise(py: Python<'_>, work: &Work) -> PyResult<Outcome> {
    let watch = Watch::new();
    watch.call(py, || {
        let options = work.options(&watch);
        let mut advice = gpusim::advise::advise(&work.workload(&options, GuessSize::Large)?.0, &work.config, &options)?;
        if let Some(unfit) = advice.unfit {
            return Err(Code::NoVerdict.error(format!("there is no advice, as {unfit}")).into());
        }
        refuse_any(&advice.differences)?;
        advice.spell(as_keyword);
        Ok(Outcome(Data::Advice(advice)))
    })
}

fn refuse_any(differences: &[Diagnostic]) -> Result<(), Error> {
    let lines: String =
        differences.iter().map(|difference| format!("\n  {}", difference.spelled(as_keyword))).collect();
    let problem = Code::OutputsDiffer.error(format!("the outputs are not as expected:{lines}"));
    if differences.is_empty() { Ok(()) } else { Err(problem.into()) }
}

/// Each side is its label, what sets it apart, and its work. Either all are on arrays, or none is.
#[pyfunction]
pub fn compare(py: Python<'_>, sides: Vec<(String, String, Py<Work>)>, settings: &Settings) -> PyResult<Outcome> {
    let watch = Watch::new();
    watch.call(py, || {
        let options = settings.options(&watch.progress);
        let on_arrays = |(label, variation, work): &(String, String, Py<Work>)| {
            let (workload, _) = work.get().workload(&options, GuessSize::Quick)?;
            let mut side = Side::new(label, workload, work.get().config.clone());
            side.variation.clone_from(variation);
            Ok(side)
        };
        let input = |(label, variation, work): &(String, String, Py<Work>)| {
            let Work { file, config, settings, .. } = work.get();
            let mut side = SideInput::new(label, config.clone());
            (side.file, side.variation) = (Some(file.clone()), variation.clone());
            (side.settings, side.cuda) = (settings.get().launch.clone(), settings.get().cuda.clone());
            side
        };
        let sides = match sides.iter().any(|(.., work)| work.get().on_arrays.is_some()) {
            true => sides.iter().map(on_arrays).collect::<Result<_, Error>>()?,
            false => read_sides(None, &Vec::from_iter(sides.iter().map(input)), &options)?,
        };
        let mut comparison = gpusim::compare::compare(&sides, &options)?;
        comparison.spell(as_keyword);
        let modules = sides.iter().flat_map(|side| side.workload.modules()).cloned().collect();
        Ok(Outcome(Data::Comparison(comparison, modules)))
    })
}

/// A sweep's lists, as the command's flags give them, and what it is to make of them.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct SweepPlan {
    label: String,
    configs: Vec<String>,
    overlays: Vec<String>,
    vary: Vec<String>,
    changes: Vec<String>,
    compiler: Option<String>,
    columns: Vec<String>,
    objective: String,
    maximizes: bool,
    store: Option<PathBuf>,
}

#[pyfunction]
pub fn sweep(py: Python<'_>, work: &Work, plan: SweepPlan) -> PyResult<Outcome> {
    let (watch, compiler) = (Watch::new(), backend(plan.compiler.as_deref())?);
    watch.call(py, || {
        let (options, Settings { launch, cuda, .. }) = (work.options(&watch), work.settings.get());
        let mut sweep = match work.on_arrays {
            Some(_) => Sweep::default().workload(&plan.label, work.workload(&options, GuessSize::Quick)?.0),
            None => Sweep::default().launch(&work.file.to_string_lossy()).settings(launch.clone()).cuda(cuda.clone()),
        };
        let lists = [
            (&plan.configs, Sweep::config as fn(Sweep, &str) -> Sweep),
            (&plan.overlays, Sweep::overlay),
            (&plan.vary, Sweep::vary),
            (&plan.changes, Sweep::set),
        ];
        for (list, add) in lists {
            sweep = list.iter().map(String::as_str).fold(sweep, add);
        }
        let (mut table, objective) =
            (TableOptions::default(), if plan.maximizes { Objective::highest } else { Objective::lowest });
        (table.columns, table.objective, table.spelling) =
            (plan.columns.clone(), objective(&plan.objective), as_keyword);
        let table = gpusim::sweep::sweep(&sweep.compiler(compiler), plan.store.as_deref(), &table, &options)?;
        Ok(Outcome(Data::Table(table)))
    })
}

#[pyfunction]
pub fn inspect(py: Python<'_>, ptx: &Ptx, config: &Config, settings: &Settings) -> PyResult<Outcome> {
    let mut inspection = Watch::new().call(py, || gpusim::inspect::inspect(&ptx.0, &config.0, &settings.launch))?;
    inspection.spell(as_keyword);
    Ok(Outcome(Data::Inspection(inspection)))
}
