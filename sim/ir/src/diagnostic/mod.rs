//! Errors, warnings and notes as data.
//!
//! A [`Diagnostic`] has a [`Code`] for programs, a message for people, the [`Place`] that it is about, and a [`Hint`]
//! that names the [`Setting`] that would help. The message never names a flag or a keyword argument, because only the
//! front end knows how its user writes one. A front end passes its own [`Spelling`] to [`Diagnostic::spelled`], and
//! `Display` uses the library's names.
//!
//! ```
//! use gpusim_ir::diagnostic::{Code, Setting};
//!
//! let stopped = Code::InstructionLimit.error("the kernel is still running");
//! let stopped = stopped.hint_with(Setting::MaxInstructions, "N", "`{}` raises the limit");
//! assert_eq!(stopped.to_string(), "the kernel is still running; `max_instructions=N` raises the limit");
//! ```

#![warn(missing_docs)]

mod code;
mod place;
mod setting;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::code::Code;
pub use self::place::{Origin, Place};
pub use self::setting::{Setting, SettingValue, Spelling};

/// A message may quote its input, which may be of any length.
const MAX_MESSAGE_CHARS: usize = 1000;

/// An error, a warning or a note.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// What kind of problem it is.
    pub code: Code,
    /// What it happened in, outermost first: a side of a comparison, or one launch of several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<String>,
    /// The part of the input that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Box<Place>>,
    /// The cause, in words. Lines after the first give detail.
    pub message: String,
    /// The setting that would help.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<Box<Hint>>,
}

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The work stopped, or a check failed.
    Error,
    /// The work went on, but its input or its result is likely not what was meant.
    Warning,
    /// Something that explains a result.
    Note,
}

/// The settings that would help, and a clause that says how.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hint {
    /// The settings, which is mostly one. A value may be a placeholder such as `N`.
    pub settings: Vec<SettingValue>,
    /// The clause, with `{}` where the settings go.
    pub template: String,
}

impl Code {
    /// An error of this kind.
    pub fn error(self, message: impl fmt::Display) -> Diagnostic {
        Diagnostic::new(Severity::Error, self, message.to_string())
    }

    /// A warning of this kind.
    pub fn warning(self, message: impl fmt::Display) -> Diagnostic {
        Diagnostic::new(Severity::Warning, self, message.to_string())
    }

    /// A note of this kind.
    pub fn note(self, message: impl fmt::Display) -> Diagnostic {
        Diagnostic::new(Severity::Note, self, message.to_string())
    }
}

impl Diagnostic {
    fn new(severity: Severity, code: Code, message: String) -> Self {
        Diagnostic { severity, code, context: Vec::new(), place: None, message, hint: None }
    }

    /// Says what it is about, in place of any place that it had.
    pub fn at(self, place: Place) -> Self {
        Diagnostic { place: Some(Box::new(place)), ..self }
    }

    /// Says what it happened in. The context is printed first, before a colon.
    pub fn within(mut self, context: impl fmt::Display) -> Self {
        self.context.insert(0, context.to_string());
        self
    }

    /// Names a setting that would help. `{}` in the template stands for the setting.
    pub fn hint(self, setting: Setting, template: impl Into<String>) -> Self {
        self.hint_all([setting.into()], template)
    }

    /// The same, with the value to give the setting.
    pub fn hint_with(self, setting: Setting, value: impl fmt::Display, template: impl Into<String>) -> Self {
        self.hint_all([setting.with(value)], template)
    }

    /// The same, for several settings that go together.
    pub fn hint_all(self, settings: impl IntoIterator<Item = SettingValue>, template: impl Into<String>) -> Self {
        let hint = Hint { settings: settings.into_iter().collect(), template: template.into() };
        Diagnostic { hint: Some(Box::new(hint)), ..self }
    }

    /// The whole text, with settings as a front end writes them.
    ///
    /// It reads `context: place: message; hint`. The hint joins the message's first line, before a colon that leads
    /// to the detail. A message that ends in a colon leads to the hint. A place in a text is followed by an excerpt.
    pub fn spelled(&self, spelling: Spelling) -> String {
        let mut text: String = self.context.iter().map(|context| format!("{context}: ")).collect();
        text.extend(self.place.as_ref().and_then(|place| place.heading(spelling)).map(|heading| heading + ": "));
        let excerpt = self.place.as_ref().and_then(|place| place.excerpt());
        let message = match excerpt {
            Some(_) => place::clip(&self.message, 0, MAX_MESSAGE_CHARS).0,
            None => self.message.clone(),
        };
        let (first, detail) = message.split_at(message.find('\n').unwrap_or(message.len()));
        match &self.hint {
            Some(hint) if first.ends_with(':') && detail.is_empty() => {
                text += &format!("{first} {}", hint.spelled(spelling));
            }
            Some(hint) => {
                let (first, colon) = first.strip_suffix(':').map_or((first, ""), |first| (first, ":"));
                text += &format!("{first}; {}{colon}", hint.spelled(spelling));
            }
            None => text += first,
        }
        text += detail;
        text.extend(excerpt.map(|excerpt| format!("\n{excerpt}")));
        text
    }
}

impl Hint {
    /// A clause about one setting. `{}` in the template stands for the setting.
    pub fn new(setting: impl Into<SettingValue>, template: impl Into<String>) -> Self {
        Hint { settings: vec![setting.into()], template: template.into() }
    }

    /// The clause, with the settings as a front end writes them.
    pub fn spelled(&self, spelling: Spelling) -> String {
        self.template.replacen("{}", &SettingValue::spell_all(&self.settings, spelling), 1)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(Setting::spell))
    }
}

impl std::error::Error for Diagnostic {}

#[cfg(test)]
mod tests {
    use super::*;

    fn as_flag(setting: Setting, value: Option<&str>) -> String {
        format!("--{}{}", setting.name(), value.map(|value| format!(" {value}")).unwrap_or_default())
    }

    #[test]
    fn each_front_end_spells_the_place_and_the_hint_its_own_way() {
        let several =
            Code::AmbiguousKernel.error("there are two:\n  a\n  b").hint(Setting::Kernel, "choose one with {}");
        let several = several.at(Place::setting(Setting::Launch, "x.ron")).within("side 2");
        assert_eq!(
            several.spelled(as_flag),
            "side 2: --launch x.ron: there are two; choose one with --kernel:\n  a\n  b"
        );
        assert_eq!(several.to_string(), "side 2: launch=x.ron: there are two; choose one with kernel:\n  a\n  b");
    }

    #[test]
    fn the_caret_stands_under_the_column_of_a_long_line() {
        let line = format!("{}X\x1b{}", "a".repeat(5000), "b".repeat(5000));
        let shown =
            Code::InvalidPtx.error("wrong").at(Place::in_line(Origin::file("a.ptx"), 7, 5001, &line)).to_string();
        assert!(shown.starts_with("a.ptx:7:5001: wrong\n"), "{shown}");
        let column_of = |mark| shown.lines().find_map(|line| line.chars().position(|c| c == mark));
        assert_eq!(column_of('X'), column_of('^'), "{shown}");
        assert!(shown.len() < 400 && !shown.contains('\x1b'), "{shown}");
    }

    #[test]
    fn an_offset_is_a_line_and_a_column_of_characters() {
        let text = "one\né two";
        for (offset, heading) in [(0, "f:1:1"), (3, "f:1:4"), (7, "f:2:3"), (text.len(), "f:2:6")] {
            let shown = Code::Config.error("wrong").at(Place::in_text(Origin::file("f"), text, offset)).to_string();
            assert!(shown.starts_with(&format!("{heading}: wrong\n")) && shown.ends_with('^'), "{shown}");
        }
    }
}
