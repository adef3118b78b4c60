//! The part of the input that a diagnostic is about.

use std::fmt;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::{Deserialize, Serialize};

use super::{Setting, SettingValue, Spelling};

/// A module may be one line of any length, so only this much is kept, around the column.
const MAX_EXCERPT_CHARS: usize = 120;

/// The part of the input that a diagnostic is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Place {
    /// A file, or one of its lines.
    #[non_exhaustive]
    File {
        /// As the user gave it.
        path: String,
        /// Counted from 1.
        line: Option<u64>,
    },
    /// A character of a text.
    #[non_exhaustive]
    Text {
        /// Where the text came from.
        origin: Origin,
        /// Counted from 1.
        line: usize,
        /// In characters, counted from 1.
        column: usize,
        /// The line, or the part of a long line that is around the column.
        excerpt: String,
        /// The character's index in the excerpt, counted from 0.
        caret: usize,
    },
    /// A setting that the user gave.
    Setting(SettingValue),
    /// A line of the kernel's PTX, counted from 1. It is not printed, since the message gives it where that helps.
    PtxLine(u32),
}

/// Where a text came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// A file, by its path or by the name that it was given.
    File(String),
    /// The value of a setting.
    Setting(Setting),
}

impl Origin {
    /// A file.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Origin::File(path.as_ref().display().to_string())
    }
}

impl Place {
    /// A whole file.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Place::File { path: path.as_ref().display().to_string(), line: None }
    }

    /// A line of a file, counted from 1.
    pub fn file_line(path: impl AsRef<Path>, line: u64) -> Self {
        Place::File { path: path.as_ref().display().to_string(), line: Some(line) }
    }

    /// A character of a line whose text is given. Lines and columns count from 1, and columns count characters.
    pub fn in_line(origin: Origin, line: usize, column: usize, line_text: &str) -> Self {
        let (excerpt, caret) = clip(line_text.trim_end(), column.saturating_sub(1), MAX_EXCERPT_CHARS);
        Place::Text { origin, line, column, excerpt, caret }
    }

    /// The character at a byte offset of a whole text.
    pub fn in_text(origin: Origin, text: &str, offset: usize) -> Self {
        let before = &text[..offset];
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        let (line, column) = (1 + before.matches('\n').count(), 1 + before[start..].chars().count());
        Place::in_line(origin, line, column, text[start..].lines().next().unwrap_or(""))
    }

    /// A setting with the value that it was given.
    pub fn setting(setting: Setting, value: impl fmt::Display) -> Self {
        Place::Setting(setting.with(value))
    }

    /// What stands before the message.
    pub(super) fn heading(&self, spelling: Spelling) -> Option<String> {
        Some(match self {
            Place::File { path, line: None } => path.clone(),
            Place::File { path, line: Some(line) } => format!("{path}:{line}"),
            Place::Text { origin: Origin::File(path), line, column, .. } => format!("{path}:{line}:{column}"),
            Place::Text { origin: Origin::Setting(setting), line, column, .. } => {
                format!("{}:{line}:{column}", spelling(*setting, None))
            }
            Place::Setting(given) => given.spelled(spelling),
            Place::PtxLine(_) => return None,
        })
    }

    /// The numbered line, with a caret under the column.
    pub(super) fn excerpt(&self) -> Option<String> {
        let Place::Text { line, excerpt, caret, .. } = self else { return None };
        let start = excerpt.char_indices().nth(*caret).map_or(excerpt.len(), |(start, _)| start);
        let snippet = Snippet::source(excerpt).line_start(*line).annotation(AnnotationKind::Primary.span(start..start));
        let renderer = Renderer::plain().term_width(usize::from(u16::MAX));
        let drawn = renderer.render(&[Group::with_level(Level::ERROR).element(snippet)]);
        // The first line is an empty margin, meant to part the excerpt from a title.
        Some(drawn.lines().skip(1).map(|line| format!(" {line}")).collect::<Vec<_>>().join("\n"))
    }
}

impl From<Setting> for Place {
    fn from(setting: Setting) -> Self {
        Place::Setting(setting.into())
    }
}

/// About `width` characters around the one at `index`, and where that character is among them.
pub(super) fn clip(text: &str, index: usize, width: usize) -> (String, usize) {
    let length = text.chars().count();
    let index = index.min(length);
    let first = index.saturating_sub(width / 2).min(length.saturating_sub(width));
    let (before, after) = (if first > 0 { "..." } else { "" }, if first + width < length { "..." } else { "" });
    let kept: String = text.chars().skip(first).take(width).collect();
    (format!("{before}{kept}{after}"), before.len() + index - first)
}
