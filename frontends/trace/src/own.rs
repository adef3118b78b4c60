//! gpusim's own format, which docs/replay.md describes, and its reader.

use std::io::{self, BufRead, Read};

use gpusim_ir::trace::TracedLaunch;
use serde::{Deserialize, Serialize};

use super::lines::Lines;
use super::packing::{LONG_CHUNK, Packing};
use super::spool::{MAX_WARPS, Spool};
use super::{Launches, ReadLaunch};
use gpusim_ir::diagnostic::{Code, Diagnostic, Place};

pub const SIGNATURE: &str = "gpusim trace ";
pub const VERSION: u32 = 1;
const MAX_HEADING_BYTES: u64 = 96 << 20;

/// A line of JSON.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Heading {
    Launch(TracedLaunch),
    WarmUp(TracedLaunch),
    End,
}

/// The signature's line has been read.
pub fn read(lines: Lines) -> Result<Launches, Diagnostic> {
    let version = &lines.text()[SIGNATURE.len()..];
    if version != VERSION.to_string() {
        return Err(
            lines.error(format!("the trace is of version {version:.20}, and this gpusim reads version {VERSION}"))
        );
    }
    let (path, mut reader) = lines.into_rest();
    let mut next = move |whole: u64| {
        let damaged = |error| {
            let problem = format!("the trace is cut short or damaged after {whole} of its launches: {error}");
            Code::Trace.error(problem).at(Place::file(&path))
        };
        let (launch, is_warm_up) = match heading(&mut reader).map_err(damaged)? {
            Heading::Launch(launch) => (launch, false),
            Heading::WarmUp(launch) => (launch, true),
            Heading::End => return Ok(None),
        };
        let steps = warps(&mut reader, &launch).map_err(damaged)?.finish()?;
        Ok(Some(ReadLaunch { launch, steps, is_warm_up, diagnostics: Vec::new() }))
    };
    Ok(Box::new((0..).map_while(move |whole| next(whole).transpose())))
}

fn heading(reader: &mut impl BufRead) -> io::Result<Heading> {
    let mut line = Vec::new();
    reader.take(MAX_HEADING_BYTES).read_until(b'\n', &mut line)?;
    let heading = serde_json::from_slice(&line)?;
    // This also has the decompressor check its sums.
    if matches!(heading, Heading::End) && !reader.fill_buf()?.is_empty() {
        return Err(io::Error::other("the file goes on after its end"));
    }
    Ok(heading)
}

/// Room for 32 lanes' copies of all of a block's shared memory, in rows of 16 bytes.
const MAX_CHUNK_BYTES: u32 = 16 << 20;

fn warps(reader: &mut impl Read, launch: &TracedLaunch) -> io::Result<Spool> {
    launch.check().map_err(io::Error::other)?;
    let mut spool = Spool::default();
    for number in 0..launch.warps().min(MAX_WARPS) {
        let read = warp(reader, launch, |chunk| spool.append(number, chunk));
        read.map_err(|error| io::Error::other(format!("warp {number}: {error}")))?;
    }
    Ok(spool)
}

fn warp(reader: &mut impl Read, launch: &TracedLaunch, mut keep: impl FnMut(&[u8])) -> io::Result<()> {
    let (mut packing, mut has_started) = (Packing::default(), false);
    loop {
        let mut length = [0; 4];
        reader.read_exact(&mut length[..2])?;
        if u32::from_le_bytes(length) == u32::from(LONG_CHUNK) {
            reader.read_exact(&mut length)?;
        }
        let length = Some(u32::from_le_bytes(length)).filter(|&bytes| bytes <= MAX_CHUNK_BYTES);
        let mut chunk = vec![0; length.ok_or_else(|| io::Error::other("a step is too long"))? as usize];
        reader.read_exact(&mut chunk)?;
        if chunk.is_empty() {
            return has_started.then_some(()).ok_or_else(|| io::Error::other("it has no instruction"));
        }
        let mut rest = &chunk[..];
        while !rest.is_empty() {
            let step = packing.unpack(&mut rest).map_err(io::Error::other)?;
            step.check(launch).map_err(io::Error::other)?;
            if !std::mem::replace(&mut has_started, true) && step.instruction != 0 {
                return Err(io::Error::other("it does not start at the kernel's first instruction"));
            }
        }
        keep(&chunk);
    }
}
