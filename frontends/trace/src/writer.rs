//! Writes gpusim's own traces.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::sync::{Arc, Mutex, MutexGuard};

use gpusim_ir::trace::{Sink, Step, StepSink, TracedLaunch};
use liblzma::write::XzEncoder;

use super::own::{Heading, SIGNATURE, VERSION};
use super::packing::{Chunker, LONG_CHUNK};
use super::spool::Spool;

/// Higher levels take several times as long as the simulation.
const XZ_LEVEL: u32 = 1;

/// It grows in a file with no name, which no way of ending the process leaves behind.
pub struct Writer {
    file: BufWriter<XzEncoder<File>>,
}

/// The sink of one launch, which keeps its steps for a [`Writer`].
#[derive(Debug, Default)]
pub struct Gathering {
    launch: Mutex<Option<TracedLaunch>>,
    spool: Arc<Mutex<Spool>>,
}

impl Writer {
    pub fn new() -> io::Result<Self> {
        let mut file = BufWriter::new(XzEncoder::new(tempfile::tempfile()?, XZ_LEVEL));
        writeln!(file, "{SIGNATURE}{VERSION}")?;
        Ok(Writer { file })
    }

    /// Adds a launch that has run to its end.
    pub fn add(&mut self, gathered: &Gathering, is_warm_up: bool) -> io::Result<()> {
        let launch = held(&gathered.launch).take().expect("a launch that ended has started");
        launch.check().map_err(io::Error::other)?;
        let steps = std::mem::take(&mut *held(&gathered.spool)).finish().map_err(io::Error::other)?;
        let warps = launch.warps();
        self.write_heading(&if is_warm_up { Heading::WarmUp(launch) } else { Heading::Launch(launch) })?;
        for chunk in (0..warps).flat_map(|warp| steps.chunks(warp).chain([Vec::new()])) {
            let short = u16::try_from(chunk.len()).unwrap_or(LONG_CHUNK);
            self.file.write_all(&short.to_le_bytes())?;
            if short == LONG_CHUNK {
                self.file.write_all(&(chunk.len() as u32).to_le_bytes())?;
            }
            self.file.write_all(&chunk)?;
        }
        steps.check().map_err(io::Error::other)
    }

    /// Ends the trace, and copies all of it.
    pub fn finish(mut self, destination: &mut dyn Write) -> io::Result<()> {
        self.write_heading(&Heading::End)?;
        let mut whole = self.file.into_inner()?.finish()?;
        whole.rewind()?;
        io::copy(&mut whole, destination).map(drop)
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
