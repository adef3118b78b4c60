//! Buffers that hold other buffers' addresses: `table:ITEM,ITEM` and `pointers:COUNT:ITEM`.

use super::argument::Reader;
use super::{Array, BufferId, Contents, Element, Value, parse_count};

const MAX_DEPTH: usize = 16;
/// Of the buffers of one plan, and of the addresses that `pointers:` gives it.
const MAX_BUFFERS: usize = 1 << 17;

pub(super) fn is_described_by(text: &str) -> bool {
    text.starts_with("table:") || text.starts_with("pointers:")
}

/// The items of a list. One that is in parentheses may have commas of its own.
pub(super) fn items(list: &str) -> Result<Vec<&str>, String> {
    let (mut items, mut rest) = (Vec::new(), Some(list));
    while let Some(text) = rest.map(str::trim_start) {
        let end = if text.starts_with('(') { closing_parenthesis(text)? } else { 0 };
        let comma = text[end..].find(',').map(|comma| end + comma);
        let item = text[..comma.unwrap_or(text.len())].trim();
        if end > 0 && item.len() != end + 1 {
            return Err(format!("a comma must follow `{}`", &text[..=end]));
        }
        items.push(if end > 0 { item[1..end].trim() } else { item });
        rest = comma.map(|comma| &text[comma + 1..]);
    }
    Ok(items)
}

/// Of the one that the text starts with.
fn closing_parenthesis(text: &str) -> Result<usize, String> {
    let mut depth = 0;
    let closes = |byte| {
        depth += i64::from(byte == b'(') - i64::from(byte == b')');
        depth == 0
    };
    text.bytes().position(closes).ok_or_else(|| "a `(` is never closed".into())
}

impl Reader<'_> {
    /// Adds a buffer called `name`, after those that its items create.
    pub(super) fn table(&mut self, text: &str, name: &str) -> Result<BufferId, String> {
        if self.depth == MAX_DEPTH {
            return Err(format!("tables are nested at most {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let value = match text.split_once(':').unwrap_or_default() {
            ("pointers", rest) => self.pointers(rest, name),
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
        let id = self.plan.add_buffer(name, array)?;
        self.plan.assignments.push((id, value));
        Ok(id)
    }

    fn pointers(&mut self, text: &str, name: &str) -> Result<Value, String> {
        let (count, item) = text.split_once(':').ok_or("write it as pointers:COUNT:BUFFER")?;
        let count = parse_count(count.trim())?;
        let item = match items(item)?[..] {
            [only] => only,
            _ => item.trim(),
        };
        let too_many = || format!("a run has at most {MAX_BUFFERS} buffers, and as many addresses in its tables");
        let pointer = |index| {
            self.addresses += 1;
            if self.plan.buffers.len() >= MAX_BUFFERS || self.addresses > MAX_BUFFERS {
                return Err(too_many());
            }
            let value = self.field(item, &format!("{name}_{index}"))?;
            if value.scalar_type().is_some() {
                Err(format!("`{item}` is a scalar, and not a buffer"))
            } else {
                Ok(value)
            }
        };
        match count {
            0 => Err("a table has at least one address".into()),
            _ if count > MAX_BUFFERS as u64 => Err(too_many()),
            _ => Ok(Value::structure((0..count).map(pointer).collect::<Result<_, _>>()?)),
        }
    }
}
