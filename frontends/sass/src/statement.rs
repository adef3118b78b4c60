//! The lines of a section of code.

use gpusim_ir::machine::{DEPENDENCE_COUNTERS, INSTRUCTION_BYTES, Schedule};

use crate::error::{Error, malformed};

/// The name under which a cubin keeps its PTX.
const PTX_FILE: &str = ".nv_debug_ptx_txt";

#[derive(Clone, Copy, Default)]
pub struct Statement<'a> {
    /// From the guard to the last operand.
    pub text: &'a str,
    /// What nvdisasm remarks after it, such as an indirect branch's targets.
    pub remark: &'a str,
    /// The only place where an immediate's bits are, as the text rounds floats and drops a NaN's payload.
    pub immediate: u32,
    pub schedule: Schedule,
    /// The place of its section's first instruction.
    pub section_start: u32,
    pub lines: Lines<'a>,
}

#[derive(Clone, Copy, Default)]
pub struct Lines<'a> {
    pub ptx: Option<u32>,
    /// A file and a line: the outermost, and the innermost if the code was inlined.
    pub source: Option<(&'a str, u32)>,
    pub inlined_from: Option<(&'a str, u32)>,
}

/// Sections of code, one after another.
#[derive(Default)]
pub struct Code<'a> {
    pub statements: Vec<Statement<'a>>,
    /// Each with the place of the instruction that follows it.
    pub labels: Vec<(&'a str, u32)>,
    pub functions: Vec<&'a str>,
}

impl<'a> Code<'a> {
    pub fn append(&mut self, section: &'a str) -> Result<(), Error> {
        let section_start = self.statements.len() as u32;
        let (mut lines, mut text) = (Lines::default(), section.lines().map(str::trim));
        let mut is_inlined = false;
        while let Some(line) = text.next() {
            if let Some(place) = line.strip_prefix("//## File \"") {
                lines.read(place, &mut is_inlined).ok_or_else(|| malformed("a bad line number", line))?;
            } else if let Some(label) = line.strip_suffix(':').filter(|_| !line.starts_with('/')) {
                self.labels.push((label, self.statements.len() as u32));
                if self.functions.last() == Some(&label) {
                    lines = Lines::default();
                }
            } else if let Some(name) = line.strip_prefix(".type").and_then(|rest| rest.strip_suffix(",@function")) {
                self.functions.push(name.trim());
            } else if line.starts_with("/*") {
                let address = (self.statements.len() as u32 - section_start).wrapping_mul(INSTRUCTION_BYTES);
                let statement = instruction(line, text.next().unwrap_or_default(), address);
                let statement = statement.ok_or_else(|| malformed("a bad instruction", line))?;
                self.statements.push(Statement { section_start, lines, ..statement });
            }
        }
        Ok(())
    }
}

impl<'a> Lines<'a> {
    /// Inlined code has a line for each function that it is in, innermost first. All but the last say "inlined at".
    fn read(&mut self, place: &'a str, is_inlined: &mut bool) -> Option<()> {
        let (file, rest) = place.split_once("\", line ")?;
        let line = rest.split(' ').next()?.parse().ok()?;
        if file.starts_with(PTX_FILE) {
            self.ptx = Some(line);
            return Some(());
        }
        let has_caller = rest.contains("inlined at");
        if !std::mem::replace(is_inlined, has_caller) {
            self.inlined_from = has_caller.then_some((file, line));
        }
        self.source = Some((file, line));
        Some(())
    }
}

/// An instruction's first line ends in the lower half of its encoding, and its second is the upper half.
fn instruction<'a>(first: &'a str, second: &str, address: u32) -> Option<Statement<'a>> {
    let half = |comment: &str| u64::from_str_radix(comment.strip_suffix("*/")?.trim().strip_prefix("0x")?, 16).ok();
    let (stated, rest) = first.strip_prefix("/*")?.split_once("*/")?;
    let (body, low) = rest.rsplit_once("/*")?;
    let (low, high) = (half(low)?, half(second.strip_prefix("/*")?)?);
    let body = body.trim().strip_suffix(';')?;
    let (text, remark) = body.split_once("(*\"").unwrap_or((body, ""));
    let field = |from: u32, bits: u32| (high >> from & ((1 << bits) - 1)) as u8;
    let counter = |from| Some(field(from, 3)).filter(|&counter| counter < DEPENDENCE_COUNTERS);
    (u32::from_str_radix(stated, 16).ok()? == address).then_some(Statement {
        text: text.trim(),
        remark: remark.trim_end().trim_end_matches("\"*)"),
        immediate: (low >> 32) as u32,
        schedule: Schedule {
            stall_cycles: field(41, 4),
            write_counter: counter(46),
            read_counter: counter(49),
            awaited_counters: field(52, 6),
            yields: field(45, 1) == 0,
            reused: [0; 2],
        },
        ..Statement::default()
    })
}
