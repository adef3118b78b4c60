//! A launch whose warps go through a trace.

use super::launch_loop::Run;
use super::{LaunchError, Machine, timed};
use crate::exec::{Kernel, Replayed};
use crate::memory::MemorySide;
use crate::options::RunOptions;
use crate::report::Report;
use crate::trace::{Source, TracedLaunch};

impl Machine {
    /// The launch has passed its check. Of the options, only the threads and the progress count.
    pub fn replay(
        &mut self,
        traced: &TracedLaunch,
        source: &dyn Source,
        options: &RunOptions,
    ) -> Result<Report, LaunchError> {
        let (program, launch) = (traced.program(&self.config), traced.shape());
        let mut residence = self.residence(&program, &launch)?;
        traced.settle(&mut residence, &self.config)?;
        let (threads, progress) = (options.threads, options.progress.clone());
        let options = RunOptions { threads, progress, warp_limit: None, ..RunOptions::default() };
        let kernel = Kernel {
            replayed: Some(Replayed { source, local_start: traced.local.start }),
            ..Kernel::undecoded(&program, &launch, &residence, &self.config, &options)
        };

        let memory = self.memory_side.get_or_insert_with(|| MemorySide::new(&self.config));
        memory.restart(&self.config);
        let mut run = Run::new(&kernel, &mut self.storage);
        let timing = timed::run(&mut run, memory);
        if !run.is_finished() {
            return Err(LaunchError::Unfinished { blocks: launch.blocks() - run.finished_blocks });
        }
        run.finish(timing.map(Some))
    }
}
