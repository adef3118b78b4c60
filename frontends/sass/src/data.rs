//! Sections of data: their bytes, their variables, and the addresses that the driver would write into them.

use rustc_hash::FxHashMap;

use crate::error::{Error, malformed};
use crate::operand::integer;

/// Of initial values in one section.
const MAX_BYTES: u64 = 1 << 28;

#[derive(Default)]
pub struct Data<'a> {
    /// Zeros follow them, up to `size`.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u64,
    /// In the order of their addresses.
    pub variables: Vec<Variable<'a>>,
    pub addresses: Vec<Address<'a>>,
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub offset: u64,
    pub bytes: u64,
}

/// A place that holds the value of an expression such as `(table + 0x10)`.
pub struct Address<'a> {
    pub offset: u64,
    pub bytes: usize,
    pub expression: &'a str,
}

impl<'a> Data<'a> {
    pub fn of_section(text: &'a str) -> Result<Self, Error> {
        Data::read(text, true)
    }

    /// A part of a section, whose bytes are counted from its own start.
    pub fn of_record(text: &'a str) -> Result<Self, Error> {
        Data::read(text, false)
    }

    fn read(text: &'a str, is_whole: bool) -> Result<Self, Error> {
        let (mut data, mut labels, mut sizes) = (Data::default(), FxHashMap::default(), Vec::new());
        for line in text.lines().map(str::trim) {
            let bad = || malformed("bad data", line);
            let rest =
                line.strip_prefix("/*").and_then(|rest| rest.split_once("*/")).map_or(line, |(_, rest)| rest.trim());
            if let Some(label) = rest.strip_suffix(':') {
                labels.insert(label, data.size);
            }
            let Some((directive, values)) = rest.split_once(char::is_whitespace) else { continue };
            let count = || values.trim().parse::<u64>().map_err(|_| bad());
            let width = match directive {
                ".byte" => 1,
                ".short" => 2,
                ".word" => 4,
                ".dword" => 8,
                ".zero" => {
                    data.size = data.size.saturating_add(count()?).min(1 << 48);
                    continue;
                }
                ".align" if is_whole => {
                    let align = count()?.clamp(1, 1 << 16);
                    (data.size, data.align) = (data.size.next_multiple_of(align), data.align.max(align));
                    continue;
                }
                ".size" => {
                    sizes.extend(values.trim().split_once(','));
                    continue;
                }
                _ => continue,
            };
            if data.size > MAX_BYTES {
                return Err(Error::Unsupported("the code has more than 256 MB of initial values"));
            }
            data.bytes.resize(data.size as usize, 0);
            for value in values.split(',').map(str::trim) {
                let number = integer(value);
                if number.is_none() {
                    data.addresses.push(Address { offset: data.bytes.len() as u64, bytes: width, expression: value });
                }
                data.bytes.extend(&number.unwrap_or(0).to_le_bytes()[..width]);
            }
            data.size = data.bytes.len() as u64;
        }
        for (name, size) in sizes {
            let end = size.trim_matches(['(', ')', ' ']).split_once(" - ").and_then(|(end, _)| labels.get(end));
            if let Some(&offset) = labels.get(name) {
                let bytes =
                    end.map(|end| end.saturating_sub(offset)).or(integer(size.trim()).map(|bytes| bytes as u64));
                data.variables.push(Variable { name, offset, bytes: bytes.unwrap_or(0).min(data.size - offset) });
            }
        }
        data.variables.sort_by_key(|variable| variable.offset);
        Ok(data)
    }
}

/// The symbol of an expression such as `(table + 0x10)`, and what is added to it.
pub fn symbol_and_addend(expression: &str) -> (&str, &str) {
    // This asks for a generic address, which is the same as a global or a constant one here.
    let inner = expression.trim_start_matches("fun@R_CUDA_G64").trim_matches(['(', ')', ' ']);
    inner.split_once('+').map_or((inner, "0x0"), |(symbol, addend)| (symbol.trim(), addend.trim()))
}
