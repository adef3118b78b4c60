//! One file or one change, as a tree of fields whose values are still text.
//!
//! Values get their types only after merging, so nothing here knows which fields a config has.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use ron::value::RawValue;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, Visitor};

use super::counts;
use crate::diagnostic::{Code, Diagnostic, Origin, Place, Setting};
use crate::ron_file::{explain_ron, ron_options};

/// Far more than any config has; it keeps merging quick.
const MAX_FIELDS: usize = 256;
const MAX_PATH_FIELDS: usize = 16;

struct LayerText {
    origin: Origin,
    text: String,
}

/// A stretch of some source's text.
#[derive(Clone)]
pub(super) struct Span {
    source: Rc<LayerText>,
    range: Range<usize>,
}

impl Span {
    pub(super) fn whole(origin: Origin, text: String) -> Span {
        Span { range: 0..text.len(), source: Rc::new(LayerText { origin, text }) }
    }

    pub(super) fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// The place of a slice of this one's text.
    fn of(&self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.source.text.as_ptr().addr();
        Span { source: self.source.clone(), range: start..start + part.len() }
    }

    pub(super) fn error(&self, message: impl fmt::Display) -> Diagnostic {
        self.error_at(0, message)
    }

    pub(super) fn error_at(&self, offset: usize, message: impl fmt::Display) -> Diagnostic {
        let offset = (self.range.start + offset).min(self.range.end);
        Code::Config.error(message).at(Place::in_text(self.source.origin.clone(), &self.source.text, offset))
    }

    pub(super) fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Diagnostic> {
        ron_options().from_str(self.text()).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &ron::error::SpannedError) -> Diagnostic {
        let (offset, message) = explain_ron(self.text(), error);
        self.error_at(offset, message)
    }
}

pub(super) struct Node {
    pub(super) place: Span,
    pub(super) value: Value,
}

pub(super) enum Value {
    /// Anything that is replaced as a whole.
    Text(String),
    /// A change's value that has no quotes. Where the field holds a string, it is one; elsewhere it must be RON, and
    /// this is why it is not.
    Unquoted(Option<Diagnostic>),
    /// `Name(field: value, ..)`, where the name is usually empty.
    Struct { name: String, fields: Vec<Field> },
}

pub(super) struct Field {
    pub(super) key: Span,
    pub(super) node: Node,
}

impl Node {
    pub(super) fn field(&self, key: &str) -> Option<&Node> {
        let Value::Struct { fields, .. } = &self.value else { return None };
        fields.iter().find(|field| field.key.text() == key).map(|field| &field.node)
    }

    pub(super) fn take(&mut self, key: &str) -> Option<Node> {
        let Value::Struct { fields, .. } = &mut self.value else { return None };
        Some(fields.remove(fields.iter().position(|field| field.key.text() == key)?).node)
    }

    /// Whether it has every part of a GPU, and so leaves nothing to what lies under it.
    pub(super) fn is_whole_gpu(&self) -> bool {
        let parts = "clock_mhz sms capabilities limits launch registers issue pipes operations load_store shared \
                     constant texture interconnect dram";
        parts.split(' ').all(|part| self.field(part).is_some())
    }

    /// A layer that sets one top-level field to a string.
    pub(super) fn setting(key: &str, string: &str, place: Span) -> Node {
        let node = Node { place: place.clone(), value: Value::Text(quoted(string)) };
        nest(Span::whole(Origin::file(""), key.into()), node, place)
    }
}

pub(super) fn quoted(string: &str) -> String {
    ron::to_string(string).expect("RON can write any string")
}

fn nest(key: Span, node: Node, place: Span) -> Node {
    Node { place, value: Value::Struct { name: String::new(), fields: vec![Field { key, node }] } }
}

pub(super) fn read_file(label: &str, text: String) -> Result<Node, Diagnostic> {
    let file = Span::whole(Origin::file(label), counts::spell_out(&text) + "\n");
    if file.text().trim().is_empty() {
        return Err(file.error("the file is empty"));
    }
    let node = read_value(file.of(file.parse::<&RawValue>()?.trim().get_ron()))?;
    match node.value {
        Value::Struct { .. } => Ok(node),
        _ => {
            Err(node.place.error("a config is a list of fields in parentheses, such as (extends: \"sm_20\", sms: 14)"))
        }
    }
}

/// Reads `path.to.field=value`.
pub(super) fn read_change(change: &str) -> Result<Node, Diagnostic> {
    // These hold strings, which need no quotes here.
    let is_text = change.split_once('=').is_some_and(|(path, _)| ["name", "board"].contains(&path.trim()));
    let whole = Span::whole(
        Origin::Setting(Setting::Set),
        if is_text { change.into() } else { counts::spell_out(change) } + "\n",
    );
    let malformed = || whole.error("a change is written as path.to.field=value");
    let (path, value) = whole.text().split_once('=').ok_or_else(malformed)?;
    let keys: Vec<&str> = path.trim().split('.').collect();
    let is_name = |key: &&str| !key.is_empty() && key.chars().all(is_name_char);
    if keys.len() > MAX_PATH_FIELDS || !keys.iter().all(is_name) || value.trim().is_empty() {
        return Err(malformed());
    }
    let node = read_setting(whole.of(value))?;
    Ok(keys.into_iter().rev().fold(node, |node, key| nest(whole.of(key), node, whole.of(key))))
}

fn read_setting(place: Span) -> Result<Node, Diagnostic> {
    let text = place.text().trim();
    let problem = match place.parse::<&RawValue>() {
        Ok(raw) => match read_value(place.of(raw.trim().get_ron()))? {
            Node { value: Value::Text(_), .. } if !text.contains('"') => None,
            node => return Ok(node),
        },
        Err(error) if text.starts_with('"') => return Err(error),
        Err(error) => Some(error),
    };
    Ok(Node { place: place.of(text), value: Value::Unquoted(problem) })
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// `place` holds one value, which has already been found well formed and not too deep.
fn read_value(place: Span) -> Result<Node, Diagnostic> {
    let text = place.text();
    let name = &text[..text.find(|c| !is_name_char(c)).unwrap_or(text.len())];
    let value = match ron_options().from_str_seed(text, ShapeReader) {
        Ok(Shape::Some(inner)) => return read_value(place.of(inner.trim().get_ron())),
        Ok(Shape::Fields(pairs)) if text.ends_with(')') => {
            Value::Struct { name: name.into(), fields: read_fields(&place, pairs)? }
        }
        _ => Value::Text(text.into()),
    };
    Ok(Node { place, value })
}

fn read_fields(place: &Span, pairs: Vec<(&str, &RawValue)>) -> Result<Vec<Field>, Diagnostic> {
    if pairs.len() > MAX_FIELDS {
        return Err(place.error(format_args!("there are more than {MAX_FIELDS} fields here")));
    }
    let mut seen = HashSet::new();
    let read = |(key, raw): (&str, &RawValue)| {
        if !seen.insert(key.to_owned()) {
            return Err(place.of(key).error(format_args!("the field `{key}` is given twice")));
        }
        Ok(Field { key: place.of(key), node: read_value(place.of(raw.trim().get_ron()))? })
    };
    pairs.into_iter().map(read).collect()
}

/// The outermost level of a value that merging can look into. Reading any other value fails.
enum Shape<'a> {
    Some(&'a RawValue),
    Fields(Vec<(&'a str, &'a RawValue)>),
}

struct ShapeReader;

impl<'a> DeserializeSeed<'a> for ShapeReader {
    type Value = Shape<'a>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Shape<'a>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for ShapeReader {
    type Value = Shape<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("fields")
    }

    fn visit_some<D: Deserializer<'a>>(self, deserializer: D) -> Result<Shape<'a>, D::Error> {
        Deserialize::deserialize(deserializer).map(Shape::Some)
    }

    // `()`, with or without space inside, is a struct of no fields.
    fn visit_unit<E: de::Error>(self) -> Result<Shape<'a>, E> {
        Ok(Shape::Fields(Vec::new()))
    }

    fn visit_seq<A: de::SeqAccess<'a>>(self, mut elements: A) -> Result<Shape<'a>, A::Error> {
        match elements.next_element::<de::IgnoredAny>()? {
            None => self.visit_unit(),
            Some(_) => Err(de::Error::invalid_type(de::Unexpected::Seq, &self)),
        }
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Shape<'a>, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Shape::Fields)
    }
}
