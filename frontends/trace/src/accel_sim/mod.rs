//! Accel-Sim's traces of SASS, versions 3 to 5: a heading, then blocks of warps of instructions.
//!
//! `docs/replay.md` lists the main things that these traces lack. Besides those:
//!
//! - A line's mask includes its predicate, which lowers the mean of active lanes.
//! - Only the first register of a wide operand is waited for.
//! - Version 3 has no immediates, so `DEPBAR` waits for all copies, however many it spares.
//! - An access is as wide as the type that its opcode names, whatever width the tracer gives.
//! - A thread's frame is the span of its local addresses, and the config's `opcodes` do not apply.
//! - A warp that a block leaves out does nothing, but a missing block means a cut file.

mod code;
mod heading;
mod line;
mod list;
mod opcodes;

use std::collections::BTreeSet;

use gpusim_ir::trace::Step;

use self::code::KernelCode;
use self::heading::{Heading, triple};
use self::line::Line;
pub use self::list::{is_kernel_list, kernel_list};
use super::ReadLaunch;
use super::lines::Lines;
use super::packing::Chunker;
use super::spool::Spool;
use gpusim_ir::diagnostic::Diagnostic;

/// The first line has been read.
pub fn read(mut lines: Lines) -> Result<ReadLaunch, Diagnostic> {
    let heading = Heading::read(&mut lines)?;
    let mut reader =
        Reader { lines, heading, code: KernelCode::default(), spool: Spool::default(), blocks: BTreeSet::new() };
    reader.block()?;
    while reader.lines.advance()? {
        reader.block()?;
    }
    let Reader { lines, heading, code, spool, blocks } = reader;
    let (found, all) = (blocks.len() as u64, heading.launch.blocks());
    if found < all {
        return Err(lines.error(format!("the trace is cut short: it ends after {found} of the grid's {all} blocks")));
    }
    let diagnostics = code.remarks();
    let launch = code.complete(heading.launch).map_err(|problem| lines.error(problem))?;
    Ok(ReadLaunch { launch, steps: spool.finish()?, is_warm_up: false, diagnostics })
}

struct Reader {
    lines: Lines,
    heading: Heading,
    code: KernelCode,
    spool: Spool,
    blocks: BTreeSet<u32>,
}

impl Reader {
    /// From the line that should start it.
    fn block(&mut self) -> Result<(), Diagnostic> {
        if self.lines.text() != "#BEGIN_TB" {
            let advice = if self.blocks.is_empty() {
                "; a .trace file must first go through Accel-Sim's post-processing"
            } else {
                ""
            };
            return Err(self.lines.error(format!("expected `#BEGIN_TB`{advice}")));
        }
        self.advance()?;
        let (index, grid) = (self.value("thread block", triple)?, self.heading.launch.grid);
        if index.iter().zip(grid).any(|(&index, size)| index >= size) {
            let [x, y, z] = grid;
            return Err(self.lines.error(format!("the block is outside the grid of {x},{y},{z}")));
        }
        let number = index[0] + grid[0] * (index[1] + grid[1] * index[2]);
        if !self.blocks.insert(number) {
            return Err(self.lines.error("this block has been listed before"));
        }
        let (count, mut listed) = (self.heading.launch.warps_per_block(), BTreeSet::new());
        while self.advance()? != "#END_TB" {
            let rank: u64 = self.value("warp", |text| text.parse().ok())?;
            if rank >= count || !listed.insert(rank) {
                return Err(self
                    .lines
                    .error(format!("the block's warps are 0 to {}, and each is listed once", count - 1)));
            }
            self.advance()?;
            let instructions = self.value("insts", |text| text.parse().ok())?;
            self.warp(u64::from(number) * count + rank, instructions)?;
        }
        Ok(())
    }

    fn warp(&mut self, number: u64, instructions: u64) -> Result<(), Diagnostic> {
        let (mut chunker, mut last, mut last_pc) = (Chunker::default(), Step::default(), None);
        let mut unpaired_copy = None;
        for done in 0..instructions {
            let text = self.advance()?;
            if text.starts_with('#') || text.starts_with("warp") {
                return Err(self.lines.error(format!("the warp ends after {done} of its {instructions} instructions")));
            }
            let line = Line::parse(self.lines.text(), &self.heading).map_err(|problem| self.lines.error(problem))?;
            let step = self.code.step(&line, &self.heading).map_err(|problem| self.lines.error(problem))?;
            // The tracer gives a copy two lines: its shared addresses, and then its global ones. Accel-Sim's
            // post-processing drops the first, but misses it where lines start with a source line's number.
            let copy = line.is_async_copy().then_some((line.pc, line.lanes));
            if unpaired_copy.take().is_some_and(|first| copy == Some(first)) {
                last = step;
                continue;
            }
            unpaired_copy = copy;
            if let Some(from) = last_pc.replace(line.pc) {
                self.code.note_flow(&mut last, from, line.pc);
            }
            if let Some(chunk) = chunker.push(std::mem::replace(&mut last, step)) {
                self.spool.append(number, &chunk);
            }
        }
        chunker.push(last).into_iter().for_each(|chunk| self.spool.append(number, &chunk));
        self.spool.append(number, chunker.last_chunk());
        Ok(())
    }

    fn advance(&mut self) -> Result<&str, Diagnostic> {
        if !self.lines.advance()? {
            return Err(self.lines.error("the trace is cut short: it ends inside a block"));
        }
        Ok(self.lines.text())
    }

    /// Of this line, which must be `key = value`.
    fn value<T>(&self, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T, Diagnostic> {
        let text = self.lines.text();
        let value =
            text.split_once('=').filter(|(found, _)| found.trim() == key).and_then(|(_, value)| parse(value.trim()));
        value.ok_or_else(|| self.lines.error(format!("expected `{key} = …`, and found `{text:.60}`")))
    }
}
