//! Recording what every warp does, and timing such a trace on any config.
//!
//! A trace comes from [`Simulation::record_trace`](crate::Simulation::record_trace) or from Accel-Sim's tracer.

use std::path::Path;
use std::sync::Arc;

use gpusim_engine::machine::Machine;
use gpusim_engine::options as engine;
use gpusim_ir::trace::Sink;
pub(crate) use gpusim_trace::is_named_as_one;
use gpusim_trace::{Gathering, ReadLaunch, Writer};

use crate::diagnostic::{Code, Place};
use crate::files::{Output, Outputs};
use crate::{Config, Error, Report, RunOptions};

/// A trace that is being written. It grows in a file with no name, which no way of ending the process leaves behind.
pub struct TraceWriter {
    output: Output,
    writer: Writer,
}

impl TraceWriter {
    /// An empty trace that will go to this output.
    pub fn create(output: Output) -> Result<Self, Error> {
        Ok(TraceWriter { writer: Writer::new().map_err(|error| Error::write(output.path(), error))?, output })
    }

    /// Adds the one launch that `run` makes with the sink.
    pub(crate) fn record<T>(
        &mut self,
        is_warm_up: bool,
        run: impl FnOnce(Arc<dyn Sink>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let gathering = Arc::new(Gathering::default());
        let outcome = run(gathering.clone())?;
        self.writer.add(&gathering, is_warm_up).map_err(|error| Error::write(self.output.path(), error))?;
        Ok(outcome)
    }

    /// Ends the trace, and gives it to the outputs that reserved it. They have yet to be published.
    pub fn finish(self, outputs: &Outputs) -> Result<(), Error> {
        outputs.write(&self.output, |destination| self.writer.finish(destination))
    }
}

/// Whether the path is Accel-Sim's list of a program's traces, or a folder that should hold one.
pub fn is_kernel_list(path: &Path) -> bool {
    gpusim_trace::is_kernel_list(path)
}

/// Times every launch of a trace, or of Accel-Sim's `kernelslist.g`, one after another on one device. Of the options,
/// only the threads and the progress handle count.
pub fn replay(path: impl AsRef<Path>, config: &Config, options: &RunOptions) -> Result<Vec<Report>, Error> {
    let mut reports = Vec::new();
    let keep = |report| {
        reports.push(report);
        Ok::<_, Error>(())
    };
    replay_each(path, config, options, keep).map(|()| reports)
}

/// The same, but hands over each report as its launch ends. There is at least one.
pub fn replay_each<E: From<Error>>(
    path: impl AsRef<Path>,
    config: &Config,
    options: &RunOptions,
    mut take: impl FnMut(Report) -> Result<(), E>,
) -> Result<(), E> {
    let path = path.as_ref();
    let files = match is_kernel_list(path) {
        true => gpusim_trace::kernel_list(path, |warning| options.progress.say(&warning)).map_err(Error::from)?,
        false => vec![path.into()],
    };
    let (mut machine, mut has_launch) = (Machine::new(config.machine().clone()), false);
    for file in &files {
        for read in gpusim_trace::read(file).map_err(Error::from)? {
            let read = read.map_err(Error::from)?;
            let report = time(&mut machine, &read, file, options)?;
            if !read.is_warm_up {
                has_launch = true;
                take(report)?;
            }
        }
    }
    if has_launch {
        Ok(())
    } else {
        Err(Error::from(Code::Trace.error(format!("{} holds no launch", path.display()))).into())
    }
}

fn time(machine: &mut Machine, read: &ReadLaunch, file: &Path, options: &RunOptions) -> Result<Report, Error> {
    let mut report = options.progress.watch_launch((read.launch.blocks(), Default::default()), |counters| {
        let options =
            engine::RunOptions { threads: options.threads.max(1), progress: Some(counters), ..Default::default() };
        let outcome = machine.replay(&read.launch, &read.steps, &options);
        read.steps.check()?;
        outcome.map_err(|error| {
            let mut problem = error.diagnostic().at(Place::file(file));
            // Nothing is executed, so warps that wait for ever show a damaged trace, and no fault of a kernel's.
            if matches!(problem.code, Code::Fault | Code::InstructionLimit) {
                problem.code = Code::Trace;
            }
            problem.into()
        })
    })?;
    read.diagnostics.iter().for_each(|diagnostic| report.add(diagnostic.clone()));
    Ok(report)
}
