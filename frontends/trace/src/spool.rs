//! A launch's steps in a temporary file. A trace lists one warp after another, while a chip runs thousands at once.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, OnceLock};

use gpusim_ir::trace::{Step, StepSource, Steps};

use super::packing::Packing;
use gpusim_ir::diagnostic::{Code, Diagnostic};

pub const MAX_WARPS: u64 = u32::MAX as u64;

/// Whole steps of one warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Chunk {
    warp: u32,
    offset: u64,
    bytes: u32,
}

#[derive(Debug)]
pub struct Spool {
    /// Once a write has failed, its error.
    file: io::Result<BufWriter<File>>,
    chunks: Vec<Chunk>,
}

impl Default for Spool {
    fn default() -> Self {
        Spool { file: tempfile::tempfile().map(BufWriter::new), chunks: Vec::new() }
    }
}

impl Spool {
    pub fn append(&mut self, warp: u64, bytes: &[u8]) {
        let offset = self.chunks.last().map_or(0, |last| last.offset + u64::from(last.bytes));
        self.chunks.push(Chunk { warp: warp as u32, offset, bytes: bytes.len() as u32 });
        if let Ok(Err(error)) = self.file.as_mut().map(|file| file.write_all(bytes)) {
            self.file = Err(error);
        }
    }

    pub fn finish(mut self) -> Result<Spooled, Diagnostic> {
        let file = self.file.and_then(|file| Ok(file.into_inner()?)).map_err(failure)?;
        self.chunks.sort_unstable();
        Ok(Spooled(Arc::new(Contents { file: Mutex::new(file), chunks: self.chunks, error: OnceLock::new() })))
    }
}

fn failure(error: impl std::fmt::Display) -> Diagnostic {
    Code::Unwritable
        .error(format!("cannot keep the trace in the temporary folder {}: {error}", std::env::temp_dir().display()))
}

pub struct Spooled(Arc<Contents>);

struct Contents {
    file: Mutex<File>,
    chunks: Vec<Chunk>,
    /// A read that failed, and so ended a warp early.
    error: OnceLock<io::Error>,
}

impl Spooled {
    pub fn chunks(&self, warp: u64) -> impl Iterator<Item = Vec<u8>> + use<> {
        let contents = self.0.clone();
        let first = contents.chunks.partition_point(|chunk| u64::from(chunk.warp) < warp);
        (first..).map_while(move |place| {
            let chunk = contents.chunks.get(place).filter(|chunk| u64::from(chunk.warp) == warp)?;
            let (mut file, mut bytes) =
                (contents.file.lock().expect("no holder panics"), vec![0; chunk.bytes as usize]);
            let read = file.seek(SeekFrom::Start(chunk.offset)).and_then(|_| file.read_exact(&mut bytes));
            read.map_err(|error| contents.error.set(error)).ok().map(|()| bytes)
        })
    }

    /// Whether all that was asked for could be read.
    pub fn check(&self) -> Result<(), Diagnostic> {
        self.0.error.get().map_or(Ok(()), |error| Err(failure(error)))
    }
}

impl StepSource for Spooled {
    fn warp(&self, number: u64) -> Steps {
        let (mut chunks, mut packing) = (self.chunks(number), Packing::default());
        let (mut chunk, mut taken) = (Vec::new(), 0);
        let steps = std::iter::from_fn(move || {
            if taken == chunk.len() {
                (chunk, taken) = (chunks.next()?, 0);
            }
            let mut rest = &chunk[taken..];
            let step = packing.unpack(&mut rest).expect("only whole steps are spooled");
            taken = chunk.len() - rest.len();
            Some(step)
        });
        // A warp that a trace leaves out does nothing.
        let mut steps = steps.peekable();
        let idle = steps.peek().is_none().then(Step::default);
        Box::new(idle.into_iter().chain(steps))
    }
}
