//! Buffers that hold other buffers' addresses: `table:ITEM,ITEM`, `pointers:COUNT:ITEM` and `records:COUNT:ITEM,ITEM`.

use super::argument::Reader;
use super::invalid;
use super::{Array, BufferId, Contents, Element, Location, Value, parse_count};
use crate::diagnostic::Diagnostic;

const MAX_DEPTH: usize = 16;
/// Of the buffers of one workload, and of the addresses that `pointers:` gives it.
const MAX_BUFFERS: usize = 1 << 17;

pub(super) fn is_described_by(text: &str) -> bool {
    ["table:", "pointers:", "records:"].iter().any(|head| text.starts_with(head))
}

/// The items of a list. One that is in parentheses may have commas of its own.
pub(super) fn items(list: &str) -> Result<Vec<&str>, Diagnostic> {
    let (mut items, mut rest) = (Vec::new(), Some(list));
    while let Some(text) = rest.map(str::trim_start) {
        let end = if text.starts_with('(') { closing_parenthesis(text)? } else { 0 };
        let comma = text[end..].find(',').map(|comma| end + comma);
        let item = text[..comma.unwrap_or(text.len())].trim();
        items.push(match item.get(end + 1..).filter(|_| end > 0).map(str::trim_start) {
            Some("") => item[1..end].trim(),
            Some(after) if !after.starts_with('+') => {
                return Err(invalid(format!("a comma must follow `{}`", &text[..=end])));
            }
            _ => item,
        });
        rest = comma.map(|comma| &text[comma + 1..]);
    }
    Ok(items)
}

/// Of the one that the text starts with.
fn closing_parenthesis(text: &str) -> Result<usize, Diagnostic> {
    let mut depth = 0;
    let closes = |byte| {
        depth += i64::from(byte == b'(') - i64::from(byte == b')');
        depth == 0
    };
    text.bytes().position(closes).ok_or_else(|| invalid("a `(` is never closed"))
}

impl Reader<'_> {
    /// Adds a buffer called `name`, after those that its items create.
    pub(super) fn table(&mut self, text: &str, name: &str) -> Result<BufferId, Diagnostic> {
        if self.depth == MAX_DEPTH {
            return Err(invalid(format!("tables are nested at most {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let value = match text.split_once(':').unwrap_or_default() {
            ("pointers", rest) => self.pointers(rest, name),
            ("records", rest) => self.records(rest, name),
            ("tensormap", map) => self.tensor_map(map, &format!("{name}_0")),
            (_, list) => self.structure(list, name),
        };
        self.depth -= 1;
        let value = value?;
        let is_only_addresses = value.pointer_places().map(|place| place.len()).sum::<usize>() == value.len();
        let element = match self.ptx.ir().address_bits {
            _ if !is_only_addresses => Element::U8,
            32 => Element::U32,
            _ => Element::U64,
        };
        let array = Array::new(element, vec![(value.len() / element.bytes()) as u64], Contents::Untouched);
        let id = self.workload.push_buffer(name, array, Location::Anywhere)?;
        self.workload.assignments.push((id, value));
        Ok(id)
    }

    /// An array of structs. Items are counted through all of them.
    fn records(&mut self, text: &str, name: &str) -> Result<Value, Diagnostic> {
        let (count, list) = text.split_once(':').ok_or_else(|| invalid("write it as records:COUNT:ITEM,ITEM"))?;
        let (count, items) = (parse_count(count.trim())?, items(list)?);
        let mut records = Vec::new();
        for record in 0..count as usize {
            self.addresses += items.len();
            if self.workload.buffers.len() >= MAX_BUFFERS || self.addresses > MAX_BUFFERS {
                return Err(invalid(format!(
                    "a run has at most {MAX_BUFFERS} buffers, and as many items in its tables"
                )));
            }
            let fields = (record * items.len()..).zip(&items).map(|(i, text)| self.field(text, &format!("{name}_{i}")));
            records.push(Value::structure(fields.collect::<Result<_, _>>()?));
        }
        if records.is_empty() { Err(invalid("a table has at least one record")) } else { Ok(Value::array(records)) }
    }

    fn pointers(&mut self, text: &str, name: &str) -> Result<Value, Diagnostic> {
        let (count, item) = text.split_once(':').ok_or_else(|| invalid("write it as pointers:COUNT:BUFFER"))?;
        let count = parse_count(count.trim())?;
        let item = match items(item)?[..] {
            [only] => only,
            _ => item.trim(),
        };
        let too_many =
            || invalid(format!("a run has at most {MAX_BUFFERS} buffers, and as many addresses in its tables"));
        let pointer = |index| {
            self.addresses += 1;
            if self.workload.buffers.len() >= MAX_BUFFERS || self.addresses > MAX_BUFFERS {
                return Err(too_many());
            }
            let value = self.field(item, &format!("{name}_{index}"))?;
            if value.scalar_type().is_some() {
                Err(invalid(format!("`{item}` is a scalar, and not a buffer")))
            } else {
                Ok(value)
            }
        };
        match count {
            0 => Err(invalid("a table has at least one address")),
            _ if count > MAX_BUFFERS as u64 => Err(too_many()),
            _ => Ok(Value::structure((0..count).map(pointer).collect::<Result<_, _>>()?)),
        }
    }
}
