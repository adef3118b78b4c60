//! A launch whose warps go through a trace.

use super::{LaunchError, Machine};
use crate::exec::{DecodedKernel, Replayed};
use crate::options::RunOptions;
use crate::report::Report;
use crate::trace::{self, StepSource, TracedLaunch};

impl Machine {
    /// The launch has passed its check. Of the options, only the threads and the progress count.
    pub fn replay(
        &mut self,
        traced: &TracedLaunch,
        source: &dyn StepSource,
        options: &RunOptions,
    ) -> Result<Report, LaunchError> {
        let (program, launch) = (trace::program(traced, &self.config), trace::shape(traced));
        let mut resources = self.resources(&program, &launch)?;
        trace::settle(traced, &mut resources, &self.config)?;
        let (threads, progress) = (options.threads, options.progress.clone());
        let options = RunOptions { threads, progress, warp_limit: None, ..RunOptions::default() };
        let config = super::clock::under_load(&self.config, &program);
        let kernel = DecodedKernel {
            replayed: Some(Replayed { source, local_start: traced.local.start }),
            ..DecodedKernel::undecoded(&program, &launch, &resources, &config, &options)
        };
        self.run(&kernel)
    }
}
