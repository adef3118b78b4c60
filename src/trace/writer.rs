//! Writes gpusim's own traces.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::files::{Output, Outputs};
use gpusim_engine::trace::{Sink, Step, StepSink, TracedLaunch};
use liblzma::write::XzEncoder;

use super::own::{Heading, SIGNATURE, VERSION};
use super::packing::Chunker;
use super::spool::Spool;
use crate::Error;

/// Higher levels take several times as long as the simulation.
const XZ_LEVEL: u32 = 1;

/// It grows in a file with no name, which no way of ending the process leaves behind.
pub struct TraceWriter {
    output: Output,
    file: BufWriter<XzEncoder<File>>,
}

/// The launch in progress.
#[derive(Debug, Default)]
struct Gathering {
    launch: Mutex<Option<TracedLaunch>>,
    spool: Arc<Mutex<Spool>>,
}

impl TraceWriter {
    pub fn create(output: Output) -> Result<Self, Error> {
        let start = || {
            let mut file = BufWriter::new(XzEncoder::new(tempfile::tempfile()?, XZ_LEVEL));
            writeln!(file, "{SIGNATURE}{VERSION}").map(|()| file)
        };
        Ok(TraceWriter { file: start().map_err(|error| Error::write(output.path(), error))?, output })
    }

    /// Adds the one launch that `run` makes with the sink.
    pub fn record<T>(
        &mut self,
        is_warm_up: bool,
        run: impl FnOnce(Arc<dyn Sink>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let gathering = Arc::new(Gathering::default());
        let outcome = run(gathering.clone())?;
        let launch = held(&gathering.launch).take().expect("a launch that ended has started");
        launch.check().map_err(|problem| Error::write(self.output.path(), io::Error::other(problem)))?;
        let (warps, steps) = (launch.warps(), std::mem::take(&mut *held(&gathering.spool)).finish()?);
        let write = || {
            self.write_heading(&if is_warm_up { Heading::WarmUp(launch) } else { Heading::Launch(launch) })?;
            (0..warps).flat_map(|warp| steps.chunks(warp).chain([Vec::new()])).try_for_each(|chunk| {
                self.file.write_all(&(chunk.len() as u16).to_le_bytes())?;
                self.file.write_all(&chunk)
            })
        };
        write().map_err(|error| Error::write(self.output.path(), error))?;
        steps.check()?;
        Ok(outcome)
    }

    pub fn finish(mut self, outputs: &Outputs) -> Result<(), Error> {
        let ended = self.write_heading(&Heading::End);
        outputs.write(&self.output, |destination| {
            let mut whole = ended.and_then(|()| self.file.into_inner()?.finish())?;
            whole.rewind()?;
            io::copy(&mut whole, destination).map(drop)
        })
    }

    fn write_heading(&mut self, heading: &Heading) -> io::Result<()> {
        serde_json::to_writer(&mut self.file, heading)?;
        writeln!(self.file)
    }
}

fn held<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder panics")
}

impl Sink for Gathering {
    fn start_launch(&self, launch: TracedLaunch) {
        *held(&self.launch) = Some(launch);
    }

    fn warp(&self, number: u64) -> StepSink {
        let mut warp = GatheredWarp { number, chunker: Chunker::default(), spool: self.spool.clone() };
        Box::new(move |step| warp.push(step))
    }
}

struct GatheredWarp {
    number: u64,
    chunker: Chunker,
    spool: Arc<Mutex<Spool>>,
}

impl GatheredWarp {
    fn push(&mut self, step: Step) {
        if let Some(chunk) = self.chunker.push(step) {
            held(&self.spool).append(self.number, &chunk);
        }
    }
}

impl Drop for GatheredWarp {
    fn drop(&mut self) {
        held(&self.spool).append(self.number, self.chunker.last_chunk());
    }
}
