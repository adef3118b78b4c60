//! One axis of a sweep: the values of a field, or of several that vary together.

use crate::diagnostic::{Code, Diagnostic};
use crate::workload::{Dimensions, LaunchSettings, parse_bytes, parse_carveout};
use serde_json::Value;

use super::{MAX_POINTS, range, too_many_points};

const MAX_FIELDS: usize = 16;

pub struct Axis {
    /// All have the same number of settings.
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: String,
    pub settings: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// The value of a config's field, which only the whole config can judge.
    Config(String),
    Grid(Dimensions),
    Block(Dimensions),
    Cluster(Dimensions),
    Shared(u64),
    MaxRegisters(u32),
    Carveout(u32),
    BlockMemory(u64),
    Local(u64),
}

impl Axis {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let parts = split_outside_brackets(text, '+');
        if parts.len() > MAX_FIELDS {
            return Err(Code::InvalidValue.error(format!("at most {MAX_FIELDS} fields can vary together")));
        }
        let axis = Axis { fields: parts.into_iter().map(Field::parse).collect::<Result<_, _>>()? };
        match axis.fields.iter().find(|field| field.settings.len() != axis.steps()) {
            None => Ok(axis),
            Some(Field { name, settings }) => Err(Code::InvalidValue.error(format!(
                "fields that vary together need as many values each, but {} has {} and {name} has {}",
                axis.fields[0].name,
                axis.steps(),
                settings.len()
            ))),
        }
    }

    pub fn steps(&self) -> usize {
        self.fields[0].settings.len()
    }
}

impl Field {
    fn parse(text: &str) -> Result<Self, Diagnostic> {
        let is_path =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
        let parts = text.split_once('=').map(|(name, list)| (name.trim().replace('-', "_"), list));
        let (name, list) = parts
            .filter(|(name, _)| is_path(name))
            .ok_or_else(|| Code::InvalidValue.error("write FIELD=A,B,C or FIELD=FROM..TO"))?;
        let mut settings = Vec::new();
        for item in split_outside_brackets(list, ',').into_iter().map(str::trim) {
            let values: Vec<String> = match item.split_once("..").filter(|_| !item.contains('"')) {
                Some((from, rest)) => range::values(from, rest)
                    .map_err(|problem| Code::InvalidValue.error(problem))?
                    .take(MAX_POINTS + 1)
                    .collect(),
                None if item.is_empty() => {
                    return Err(Code::InvalidValue.error(format!("a value of {name} is missing")));
                }
                None => vec![item.into()],
            };
            if settings.len() + values.len() > MAX_POINTS {
                return Err(too_many_points());
            }
            for value in values {
                settings.push(Step::parse(&name, &value)?);
            }
        }
        Ok(Field { name, settings })
    }
}

impl Step {
    fn parse(field: &str, text: &str) -> Result<Self, Diagnostic> {
        Ok(match field {
            "grid" => Step::Grid(text.parse()?),
            "block" => Step::Block(text.parse()?),
            "cluster" => Step::Cluster(text.parse()?),
            "shared" => Step::Shared(parse_bytes(text)?),
            "max_registers" => {
                let cap = text.parse().ok().filter(|&cap| cap > 0);
                Step::MaxRegisters(
                    cap.ok_or_else(|| Code::InvalidValue.error(format!("`{text}` is not a number of registers")))?,
                )
            }
            "carveout" => Step::Carveout(parse_carveout(text)?),
            "block_memory" => Step::BlockMemory(parse_bytes(text)?),
            "local" => Step::Local(parse_bytes(text)?),
            _ => Step::Config(parse_bytes(text).map_or_else(|_| text.into(), |count| count.to_string())),
        })
    }

    pub fn apply(&self, settings: &mut LaunchSettings) {
        match *self {
            Step::Config(_) => {}
            Step::Grid(size) => settings.grid = Some(size),
            Step::Block(size) => settings.block = Some(size),
            Step::Cluster(size) => settings.cluster = Some(size),
            Step::Shared(bytes) => settings.shared = Some(bytes),
            Step::MaxRegisters(cap) => settings.max_registers = Some(cap),
            Step::Carveout(bytes) => settings.carveout = Some(bytes),
            Step::BlockMemory(bytes) => settings.block_memory = Some(bytes),
            Step::Local(bytes) => settings.local = Some(bytes),
        }
    }

    /// A number wherever it is one.
    pub fn cell(&self) -> Value {
        match *self {
            Step::Config(ref text) => text.parse().map_or_else(|_| text.as_str().into(), Value::Number),
            Step::Grid(size) | Step::Block(size) | Step::Cluster(size) => match size {
                Dimensions([x, 1, 1]) => x.into(),
                _ => size.to_string().replace(',', "x").into(),
            },
            Step::Shared(bytes) | Step::BlockMemory(bytes) | Step::Local(bytes) => bytes.into(),
            Step::MaxRegisters(count) | Step::Carveout(count) => count.into(),
        }
    }
}

/// A value may be a struct, a list or a string, with separators of its own.
fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let (mut depth, mut is_quoted) = (0, false);
    let separates = move |c| {
        match c {
            '"' => is_quoted = !is_quoted,
            '(' | '[' if !is_quoted => depth += 1,
            ')' | ']' if !is_quoted => depth -= 1,
            _ => {}
        }
        c == separator && depth == 0 && !is_quoted
    };
    text.split(separates).collect()
}

#[test]
fn values_are_numbers_sizes_or_whole_ron_values() {
    let cells = |text| {
        let fields = Axis::parse(text).unwrap().fields;
        Value::from_iter(fields.iter().map(|field| Value::from_iter(field.settings.iter().map(Step::cell))))
    };
    use serde_json::json;
    assert_eq!(cells("l2.bytes=1K, 3..4,0.5"), json!([[1024, 3, 4, 0.5]]));
    assert_eq!(cells("grid=8,2x4+shared=1KB,0"), json!([[8, "2x4"], [1024, 0]]));
    assert_eq!(
        cells(r#"l1=None,(ways: 2, x: [1, 2]),"a+b,..(""#),
        json!([["None", "(ways: 2, x: [1, 2])", r#""a+b,..(""#]])
    );
}
