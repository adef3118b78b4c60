//! An instruction's line.

use super::heading::{Heading, hexadecimal};

const MAX_REGISTERS: usize = 16;

pub struct Line<'a> {
    pub pc: u64,
    pub lanes: u32,
    /// Its registers, opcode and width: all that is the same at each execution.
    pub form: &'a str,
    pub results: &'a str,
    pub opcode: &'a str,
    pub operands: &'a str,
    /// Bytes per lane; 0 where it has no addresses.
    pub width: u8,
    /// By lane.
    pub addresses: [u64; 32],
    pub immediate: Option<i128>,
}

/// What is left of the line.
#[derive(Clone, Copy)]
struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    fn take<T>(&mut self, what: &str, parse: impl Fn(&'a str) -> Option<T>) -> Result<T, String> {
        let (word, rest) =
            self.0.split_at(self.0.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(self.0.len()));
        self.0 = rest.trim_ascii_start();
        match word {
            "" => Err(format!("the line is cut short: it ends before {what}")),
            _ => parse(word).ok_or_else(|| format!("expected {what}, and found `{word:.40}`")),
        }
    }

    /// A count, and that many.
    fn registers(&mut self) -> Result<&'a str, String> {
        let count =
            self.take("a count of registers", |word| word.parse().ok().filter(|&count| count <= MAX_REGISTERS))?;
        let start = *self;
        (0..count).try_for_each(|_| self.take("a register", |_| Some(())))?;
        Ok(self.since(start))
    }

    fn since(self, start: Words<'a>) -> &'a str {
        &start.0[..start.0.len() - self.0.len()]
    }

    fn addresses(&mut self, lanes: u32) -> Result<[u64; 32], String> {
        let mode =
            self.take("an address mode of 0, 1 or 2", |word| word.parse::<u8>().ok().filter(|&mode| mode <= 2))?;
        let mut address = if mode == 0 { 0 } else { self.take("a base address", hexadecimal)? };
        let stride = if mode == 1 { self.take("a stride", |word| word.parse().ok())? } else { 0 };
        let mut addresses = [0; 32];
        for (place, lane) in (0..32).filter(|lane| lanes >> lane & 1 != 0).enumerate() {
            address = match mode {
                0 => self.take("an address for each lane", hexadecimal)?,
                _ if place == 0 => address,
                1 => address.wrapping_add_signed(stride),
                _ => address.wrapping_add_signed(self.take("a delta for each lane", |word| word.parse().ok())?),
            };
            addresses[lane] = address;
        }
        Ok(addresses)
    }
}

impl<'a> Line<'a> {
    pub fn parse(text: &'a str, heading: &Heading) -> Result<Self, String> {
        let mut words = Words(text);
        if heading.has_source_lines {
            words.take("a source line", |word| word.parse::<u32>().ok())?;
        }
        let pc = words.take("a PC", hexadecimal)?;
        let lanes = words.take("a mask of 32 lanes", |word| hexadecimal(word)?.try_into().ok())?;
        let start = words;
        let results = words.registers()?;
        let opcode = words
            .take("an opcode", |word| word.starts_with(|first: char| first.is_ascii_alphabetic()).then_some(word))?;
        let operands = words.registers()?;
        let width = words.take("a width in bytes", |word| word.parse().ok())?;
        let form = words.since(start).trim_ascii_end();
        let addresses = if width == 0 { [0; 32] } else { words.addresses(lanes)? };
        let has_immediate = heading.version == 5 || heading.version == 4 && !words.0.is_empty();
        let immediate = has_immediate.then(|| words.take("an immediate", |word| word.parse().ok())).transpose()?;
        if !words.0.is_empty() {
            return Err(format!(
                "`{:.40}` follows the instruction's last field in version {}",
                words.0, heading.version
            ));
        }
        Ok(Line { pc, lanes, form, results, opcode, operands, width, addresses, immediate })
    }

    pub fn is_async_copy(&self) -> bool {
        self.opcode.starts_with("LDGSTS")
    }
}
