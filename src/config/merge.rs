//! Laying layers over one another, and reading the result with errors that point into the layer at fault.

use gpusim_arch::config::Config;

use super::layer::{Node, Span, Value, quoted};
use crate::diagnostic::Diagnostic;
use crate::ron_file::{explain_ron, ron_options};
use crate::text::did_you_mean;

/// `layers` holds the base first, and is not empty.
pub(super) fn merge(layers: Vec<Node>) -> Result<Config, Diagnostic> {
    let root = layers.into_iter().reduce(overlay).expect("a spec names at least one file");
    let mut merged = Merged::default();
    merged.write(&root, "")?;
    let config: Config = ron_options().from_str(&merged.text).map_err(|error| {
        let (offset, message) = explain_ron(&merged.text, &error);
        merged.error_at(offset, &reword(&error.code, message))
    })?;
    config.validate().map_err(|invalid| {
        let node = invalid.field.split('.').fold(&root, |node, key| node.field(key).unwrap_or(node));
        node.place.error(invalid)
    })?;
    Ok(config)
}

/// Adds what only a config's reader knows.
fn reword(error: &ron::Error, message: String) -> String {
    match error {
        ron::Error::MissingStructField { .. } => message + "; a field can be left out only where a base supplies it",
        ron::Error::NoSuchStructField { found, .. }
            if found != "extends" && did_you_mean(found, ["extends"]).is_some() =>
        {
            format!("unknown field `{found}`; did you mean `extends`?")
        }
        // Every value was well formed, so an integer's reader has stopped short.
        ron::Error::ExpectedComma => "expected a whole number".into(),
        _ => message,
    }
}

/// Structs merge field by field. Any other value replaces what is under it.
fn overlay(under: Node, over: Node) -> Node {
    match (under.value, over.value) {
        (Value::Struct { name, mut fields }, Value::Struct { name: new_name, fields: new_fields })
            if name.is_empty() || new_name.is_empty() || name == new_name =>
        {
            for mut new in new_fields {
                if let Some(index) = fields.iter().position(|field| field.key.text() == new.key.text()) {
                    new.node = overlay(fields.remove(index).node, new.node);
                }
                fields.push(new);
            }
            if name.is_empty() && !new_name.is_empty() {
                Node { place: over.place, value: Value::Struct { name: new_name, fields } }
            } else {
                Node { place: under.place, value: Value::Struct { name, fields } }
            }
        }
        (Value::Text(old), Value::Unquoted(_)) if old.ends_with('"') => {
            Node { value: Value::Text(quoted(over.place.text())), place: over.place }
        }
        (_, value) => Node { place: over.place, value },
    }
}

/// A tree written out as one RON text, with the origin of each stretch.
#[derive(Default)]
struct Merged {
    text: String,
    stretches: Vec<Stretch>,
}

struct Stretch {
    start: usize,
    origin: Span,
    /// Whether the text is a copy of the origin's, so that offsets carry over.
    copied: bool,
    /// Of the field that holds the stretch.
    path: String,
}

impl Merged {
    fn write(&mut self, node: &Node, path: &str) -> Result<(), Diagnostic> {
        match &node.value {
            Value::Text(text) => self.push(text, &node.place, path),
            Value::Unquoted(None) => self.push(node.place.text(), &node.place, path),
            Value::Unquoted(Some(problem)) => return Err(problem.clone()),
            Value::Struct { name, fields } => {
                self.push(&format!("{name}("), &node.place, path);
                for field in fields {
                    let key = field.key.text();
                    self.push(key, &field.key, path);
                    self.text.push(':');
                    self.write(&field.node, format!("{path}.{key:.100}").trim_start_matches('.'))?;
                    self.text.push_str("\n,");
                }
                self.push(")", &node.place, path);
            }
        }
        Ok(())
    }

    fn push(&mut self, text: &str, origin: &Span, path: &str) {
        let copied = text == origin.text();
        self.stretches.push(Stretch { start: self.text.len(), origin: origin.clone(), copied, path: path.into() });
        self.text.push_str(text);
    }

    fn error_at(&self, offset: usize, message: &str) -> Diagnostic {
        let stretch = &self.stretches[self.stretches.partition_point(|stretch| stretch.start <= offset) - 1];
        let offset = if stretch.copied { offset - stretch.start } else { 0 };
        match stretch.path.as_str() {
            "" => stretch.origin.error_at(offset, message),
            path => stretch.origin.error_at(offset, format_args!("in {path}: {message}")),
        }
    }
}
