//! The engine's options on a simulation.

use gpusim_compiler::Program;
use gpusim_engine::options::RunOptions;

use super::failure::Failure;
use crate::run::extent::Extent;
use crate::workload::{BufferId, PlannedLaunch};
use crate::{Config, Ptx, Report, Workload};

pub struct Simulation<'a> {
    plan: &'a Workload,
    inner: crate::Simulation<'static>,
}

impl<'a> Simulation<'a> {
    pub fn new(config: &Config, ptx: Ptx, plan: &'a Workload) -> Result<Self, Failure> {
        let mut edited = plan.clone();
        edited.modules = vec![ptx];
        let (edited, config): (&Workload, &Config) = (Box::leak(Box::new(edited)), Box::leak(Box::new(config.clone())));
        Ok(Simulation { plan, inner: crate::Simulation::new(edited, config, &crate::RunOptions::default())? })
    }

    fn index(&self, planned: &PlannedLaunch) -> usize {
        self.plan.launches.iter().position(|launch| std::ptr::eq(launch, planned)).expect("it is the workload's")
    }

    pub fn launch(&mut self, planned: &PlannedLaunch, options: &RunOptions) -> Result<Report, Failure> {
        let mut report = self.launch_unwatched(planned, options.clone())?;
        report.made_from = Some(self.inner.provenance(planned));
        Ok(report)
    }

    pub fn launch_unwatched(&mut self, planned: &PlannedLaunch, options: RunOptions) -> Result<Report, Failure> {
        Ok(self.inner.probe(self.index(planned), options)?)
    }

    pub fn warm_up(&mut self, options: &RunOptions) -> Result<(), Failure> {
        let mut warm = self.inner.options().clone();
        (warm.warm, warm.keep_going) = (true, options.keep_going);
        self.inner = crate::Simulation::new(self.inner.workload(), self.inner.config(), &warm)?;
        Ok(self.inner.warm_up()?)
    }

    pub fn hashes(&self) -> Result<Vec<u128>, Failure> {
        Ok(self.inner.memory().hashes())
    }

    pub(crate) fn extent(&self, reports: &[Report]) -> Extent {
        let arguments: Vec<_> =
            self.plan.launches.iter().flat_map(|launch| self.inner.provenance(launch).arguments).collect();
        Extent::of(reports, &arguments)
    }

    pub fn address(&self, id: BufferId) -> u64 {
        self.inner.memory().bindings.address(id)
    }

    pub fn contents(&self, id: BufferId) -> Result<&[u8], Failure> {
        Ok(self.inner.contents(id))
    }

    pub fn program(&self, launch: &PlannedLaunch) -> &Program {
        self.inner.program(&self.inner.workload().launches[self.index(launch)])
    }
}
