//! The config that calibration builds up, and its text.

use gpusim::recording::Card;
use gpusim::{Config, ConfigError};

use crate::error::Result;
use crate::say;

pub struct Draft<'a> {
    base: &'a str,
    card: &'a Card,
    config: Config,
    settings: Vec<Setting>,
    /// Comments on what was measured but not set.
    skipped: Vec<String>,
    /// The lines of that table. With none, the base's stays.
    pub opcodes: Vec<String>,
}

struct Setting {
    field: String,
    value: f64,
    origin: String,
}

impl<'a> Draft<'a> {
    pub fn new(base: &'a str, card: &'a Card) -> Result<Self> {
        Ok(Draft {
            base,
            card,
            config: Config::load(base)?,
            settings: Vec::new(),
            skipped: Vec::new(),
            opcodes: Vec::new(),
        })
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// `None` where the config lacks the part that has the field.
    pub fn value(&self, field: &str) -> Option<f64> {
        self.config.fields().get(field)?.parse().ok()
    }

    /// The config so far, with one more change.
    pub fn with(&self, field: &str, value: f64) -> std::result::Result<Config, ConfigError> {
        let earlier = self.settings.iter().map(|setting| (setting.field.as_str(), setting.value));
        let changes: Vec<_> =
            earlier.chain([(field, value)]).map(|(field, value)| format!("{field}={value}")).collect();
        Config::load_with(self.base, &changes)
    }

    pub fn set(&mut self, field: &str, value: f64, origin: &str) {
        match self.with(field, value) {
            Ok(config) => {
                self.config = config;
                self.settings.push(Setting { field: field.into(), value, origin: origin.into() });
            }
            Err(error) => {
                let error = error.to_string();
                self.skip(field, &format!("{value} ({origin}) is refused: {}", error.lines().next().unwrap_or("")));
            }
        }
    }

    pub fn skip(&mut self, field: &str, reason: &str) {
        let note = format!("{field} is not set: {reason}").replace(char::is_control, " ");
        say(&format!("warning: {note}"));
        self.skipped.push(note);
    }

    pub fn to_ron(&self) -> String {
        let Draft { base, card, .. } = self;
        let mut text = format!(
            "// Written by `gpusim-hardware calibrate`, under a driver for CUDA {}.\n\
             // A measured field has the value at which gpusim takes as long over a microbenchmark as the card did.\n\
             // Every field that is not here is that of {base}.\n",
            card.driver.escape_debug()
        );
        text.extend(self.skipped.iter().map(|note| format!("// {note}\n")));
        let fields: Vec<_> = self.settings.iter().map(|setting| (setting.field.as_str(), setting)).collect();
        let rows: String = self.opcodes.iter().map(|line| format!("        {line}\n")).collect();
        let opcodes = if rows.is_empty() { rows } else { format!("    opcodes: [\n{rows}    ],\n") };
        format!(
            "{text}(\n    version: 1,\n    extends: {base:?},\n    board: {:?},\n{}{opcodes})\n",
            card.name,
            nest(&fields, 1)
        )
    }
}

/// Writes settings, each with what is left of its path, as nested structs in the order in which they first appear.
fn nest(fields: &[(&str, &Setting)], depth: usize) -> String {
    let (margin, mut text, mut written) = ("    ".repeat(depth), String::new(), Vec::new());
    for &(path, setting) in fields {
        match path.split_once('.') {
            None => text += &format!("{margin}{path}: {}, // {}\n", setting.value, setting.origin),
            Some((part, _)) if written.contains(&part) => {}
            Some((part, _)) => {
                let prefix = format!("{part}.");
                let inner = fields.iter().filter_map(|&(path, setting)| Some((path.strip_prefix(&prefix)?, setting)));
                text += &format!("{margin}{part}: (\n{}{margin}),\n", nest(&inner.collect::<Vec<_>>(), depth + 1));
                written.push(part);
            }
        }
    }
    text
}
