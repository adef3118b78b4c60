//! A config as a flat list of fields, for telling how two differ.

use std::collections::BTreeMap;

use gpusim_arch::config::Config;

use super::layer::{self, Node, Value};
use crate::ron_file::ron_options;

/// Each field's path, with its value as a change takes it. What the config is called and claims is not among them.
#[derive(Default, PartialEq)]
pub(super) struct Figures(BTreeMap<String, String>);

impl Figures {
    pub(super) fn of(config: &Config) -> Figures {
        let text = ron_options().to_string(config).expect("a config holds only what RON can write");
        Figures::in_layer(&layer::read_file("", text).expect("a config can be read as it was written"))
    }

    pub(super) fn in_layer(layer: &Node) -> Figures {
        let mut figures = Figures::default();
        figures.add(layer, "");
        figures.0.retain(|path, _| !["name", "checked_against"].contains(&path.as_str()));
        figures
    }

    fn add(&mut self, node: &Node, path: &str) {
        let Value::Struct { fields, .. } = &node.value else {
            self.0.insert(path.into(), node.place.text().into());
            return;
        };
        for field in fields {
            self.add(&field.node, format!("{path}.{}", field.key.text()).trim_start_matches('.'));
        }
    }

    pub(super) fn into_map(self) -> BTreeMap<String, String> {
        self.0
    }

    pub(super) fn get(&self, path: &str) -> Option<&str> {
        self.0.get(path).map(String::as_str)
    }

    pub(super) fn changes_from(&self, base: &Figures) -> Vec<(String, String)> {
        let set = self.0.iter().filter(|&(path, value)| base.0.get(path) != Some(value));
        // Some optional fields are not written when they are `None`.
        let unset = base.0.keys().filter(|&old| !self.0.keys().any(|new| holds(new, old) || holds(old, new)));
        let mut changes: Vec<_> = set.map(|(path, value)| (path.clone(), value.clone())).collect();
        changes.extend(unset.map(|path| (path.clone(), "None".into())));
        changes.sort();
        changes
    }

    /// How many fields have the same value in both.
    pub(super) fn shared_with(&self, other: &Figures) -> usize {
        let is_alike = |a: &str, b: &str| a.split_whitespace().collect::<String>() == b.replace(' ', "");
        self.0.iter().filter(|(path, value)| other.get(path).is_some_and(|other| is_alike(value, other))).count()
    }
}

/// Whether the field at `inner` is the one at `outer`, or a part of it.
fn holds(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
