//! `gpusim run --all`: each kernel has a launch, a device and checks of its own, and one that fails stops no other.

use gpusim::{KernelWorkload, Report, Simulation, Workload, render};

use super::Job;
use crate::failure::Failure;
use crate::flags::preface;
use crate::output;

impl Job<'_> {
    pub(super) fn run_all(&self) -> Result<(), Failure> {
        let parts = self.input.workload_of_each_kernel(&self.config, &self.options)?;
        let mut outputs = self.outputs(parts.iter().flat_map(|part| &part.workload));
        let views = self.flags.views.reserve(&mut outputs)?;
        let launches = parts.iter().flat_map(|part| &part.workload).map(|workload| workload.launches().len()).sum();

        let (mut reports, mut failures) = (Vec::new(), Vec::new());
        for (index, KernelWorkload { name, workload, .. }) in parts.into_iter().enumerate() {
            self.say(if index == 0 { "" } else { "\n" })?;
            let outcome = workload.map_err(Failure::from).and_then(|part| self.run_part(&part, launches, &mut reports));
            failures.extend(outcome.err().map(|failure| (name, failure)));
        }
        if !reports.is_empty() {
            views.write(&outputs, &mut reports, self.sources.as_ref())?;
            outputs.publish()?;
        }
        if self.flags.json {
            output::json(&reports)?;
        }
        let kernels = self.input.ptx.kernels().len();
        if failures.is_empty() {
            return self.say(&format!("\nRan {}\n", render::counted(kernels as u64, "kernel")));
        }
        Err(Failure::OfKernels { failures, kernels })
    }

    /// The part's reports are kept even if it fails a check. `launches` counts those of all parts.
    fn run_part(&self, workload: &Workload, launches: usize, reports: &mut Vec<Report>) -> Result<(), Failure> {
        self.say(&preface(&self.input, workload))?;
        let mut options = self.options.clone();
        options.timeline_spans = options.timeline_spans / launches * workload.launches().len();
        let simulation = Simulation::new(workload, &self.config, &options)?;
        let gates = self.gates.for_part(workload)?;
        let gates = gates.admit(&simulation)?;
        let run = self.launch_all(simulation, workload)?;
        reports.extend_from_slice(&run.reports);
        self.conclude(&run, gates.check(&run))
    }
}
