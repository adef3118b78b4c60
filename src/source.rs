//! Reading RON, and errors that show the place in a text file.

use std::fmt;
use std::path::Path;

use ron::error::{Position, SpannedError};
use serde::de::DeserializeOwned;

pub(crate) const MAX_RON_BYTES: usize = 16 << 20;
const MAX_RON_DEPTH: usize = 64;
/// A longer line is shown only around the column.
const MAX_SHOWN_CHARS: usize = 120;
const MAX_MESSAGE_CHARS: usize = 1000;

/// A message about one place in a file. It prints as `file:line:column: message`, the line, and a caret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SourceError {
    heading: String,
    excerpt: String,
}

impl SourceError {
    /// Lines and columns count from 1, and columns count characters.
    pub(crate) fn new(
        path: impl AsRef<Path>,
        line: usize,
        column: usize,
        line_text: impl AsRef<str>,
        message: impl fmt::Display,
    ) -> Self {
        let (message, _) = window(&message.to_string(), 0, MAX_MESSAGE_CHARS);
        let (shown, caret) = window(line_text.as_ref().trim_end(), column.saturating_sub(1), MAX_SHOWN_CHARS);
        // A terminal would act on control characters.
        let shown = shown.replace('\t', " ").replace(char::is_control, "\u{fffd}");
        let margin = " ".repeat(line.to_string().len());
        SourceError {
            heading: format!("{}:{line}:{column}: {message}", path.as_ref().display()),
            excerpt: format!(" {line} | {shown}\n {margin} | {}^", " ".repeat(caret)),
        }
    }

    /// An error at a byte offset of the file's text.
    pub(crate) fn at(path: impl AsRef<Path>, text: &str, offset: usize, message: impl fmt::Display) -> Self {
        let before = &text[..offset];
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        let (line, column) = (1 + before.matches('\n').count(), 1 + before[start..].chars().count());
        SourceError::new(path, line, column, text[start..].lines().next().unwrap_or(""), message)
    }
}

impl fmt::Display for SourceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.heading, self.excerpt)
    }
}

impl std::error::Error for SourceError {}

/// About `width` characters around the one at `index`, and where that one is among them.
fn window(text: &str, index: usize, width: usize) -> (String, usize) {
    let length = text.chars().count();
    let index = index.min(length);
    let first = index.saturating_sub(width / 2).min(length.saturating_sub(width));
    let (before, after) = (if first > 0 { "..." } else { "" }, if first + width < length { "..." } else { "" });
    let kept: String = text.chars().skip(first).take(width).collect();
    (format!("{before}{kept}{after}"), before.len() + index - first)
}

/// The candidate that `word` is most likely a slip for, if any is close.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_WORD: usize = 256;
    if word.len() > LONGEST_WORD {
        return None;
    }
    let word = word.to_lowercase();
    let slips = (word.len() / 3).max(1);
    let distance_to = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let distance = strsim::osa_distance(&word, &candidate);
        // A name with its unit left off, such as `latency` for `latency_cycles`, is close too.
        let shortened = word.len() >= 3 && candidate.contains(&word);
        (shortened || (distance <= slips && distance < word.len())).then_some(distance)
    };
    let short = candidates.into_iter().filter(|candidate| candidate.len() <= LONGEST_WORD);
    short
        .filter_map(|candidate| Some((distance_to(candidate)?, candidate)))
        .min_by_key(|near| near.0)
        .map(|near| near.1)
}

/// Reads a RON file into a type. `Some(..)` may be left out.
pub(crate) fn parse_ron<T: DeserializeOwned>(path: impl AsRef<Path>, bytes: &[u8]) -> Result<T, SourceError> {
    if bytes.len() > MAX_RON_BYTES {
        let message = format!("the file is larger than the limit of {} MB", MAX_RON_BYTES >> 20);
        return Err(SourceError::new(path, 1, 1, "", message));
    }
    let text = decode_text(bytes);
    if text.trim().is_empty() {
        return Err(SourceError::new(path, 1, 1, "", "the file is empty"));
    }
    ron_options().from_str(&text).map_err(|error| {
        let (offset, message) = explain_ron(&text, &error);
        SourceError::at(path, &text, offset, message)
    })
}

/// The text of a file as an editor or a shell may have saved it, with plain line ends.
pub fn decode_text(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    text.trim_end_matches('\0').replace("\r\n", "\n").replace('\r', "\n")
}

pub(crate) fn ron_options() -> ron::Options {
    let implicit_some = ron::extensions::Extensions::IMPLICIT_SOME;
    ron::Options::default().with_default_extension(implicit_some).with_recursion_limit(MAX_RON_DEPTH)
}

/// The byte offset in `text` that an error is about, and its message.
pub(crate) fn explain_ron(text: &str, error: &SpannedError) -> (usize, String) {
    use ron::Error::*;
    let message = match &error.code {
        NoSuchStructField { expected, found, .. } => unknown("field", found, expected),
        NoSuchEnumVariant { expected, found, .. } => unknown("variant", found, expected),
        MissingStructField { field, .. } => format!("the field `{field}` is missing"),
        DuplicateStructField { field, .. } => format!("the field `{field}` is given twice"),
        ExceededRecursionLimit => "the values are nested too deeply".into(),
        TrailingCharacters => "unexpected text after the value".into(),
        ExpectedString => "expected string: put the value in double quotes".into(),
        Eof => "the text ends too early".into(),
        Message(message) => message.clone(),
        other => {
            let mut message = other.to_string();
            if let Some(initial) = message.get_mut(..1) {
                initial.make_ascii_lowercase();
            }
            message
        }
    };
    // The span is the last thing that was read. These errors are about that; the others are about what follows it.
    let about_last_read = matches!(
        error.code,
        NoSuchStructField { .. }
            | NoSuchEnumVariant { .. }
            | DuplicateStructField { .. }
            | ExpectedDifferentStructName { .. }
            | InvalidValueForType { .. }
            | InvalidIntegerDigit { .. }
            | IntegerOutOfBounds
            | Message(_)
    );
    (offset_of(text, if about_last_read { error.span.start } else { error.span.end }), message)
}

fn unknown(kind: &str, found: &str, expected: &[&str]) -> String {
    match did_you_mean(found, expected.iter().copied()) {
        Some(near) => format!("unknown {kind} `{found}`; did you mean `{near}`?"),
        None => format!("unknown {kind} `{found}`; the choices are {}", expected.join(", ")),
    }
}

fn offset_of(text: &str, position: Position) -> usize {
    let start: usize = text.split_inclusive('\n').take(position.line - 1).map(str::len).sum();
    start + text[start..].chars().take(position.col - 1).map(char::len_utf8).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        latency_cycles: Option<u32>,
        order: Option<Order>,
    }

    #[derive(Debug, PartialEq, serde::Deserialize)]
    enum Order {
        Oldest,
    }

    fn refusal(text: &str) -> String {
        parse_ron::<Sample>("a.ron", text.as_bytes()).unwrap_err().to_string()
    }

    #[test]
    fn an_error_shows_its_place_and_a_near_name() {
        assert_eq!(
            refusal("\u{feff}(\r\n\t/* é */ latency: 3,\r\n)"),
            "a.ron:2:10: unknown field `latency`; did you mean `latency_cycles`?\n 2 |  /* é */ latency: 3,\n   |          ^"
        );
        for (text, start) in [
            ("(order: oldets)", "a.ron:1:9: unknown variant `oldets`; did you mean `Oldest`?"),
            ("(size: 1)", "a.ron:1:2: unknown field `size`; the choices are latency_cycles, order"),
            ("(latency_cycles:   \"3\")", "a.ron:1:20: expected integer"),
            ("(latency_cycles: 3\n order: Oldest)", "a.ron:2:2: expected comma"),
            ("", "a.ron:1:1: the file is empty"),
        ] {
            assert!(refusal(text).starts_with(start), "{}", refusal(text));
        }
    }

    #[test]
    fn files_as_editors_save_them_are_read() {
        let saved = b"\xef\xbb\xbf( // caf\xe9\r latency_cycles: 3,\r\n)\r\n\0";
        assert_eq!(parse_ron("a.ron", saved), Ok(Sample { latency_cycles: Some(3), order: None }));
    }

    #[test]
    fn a_long_line_is_cut_around_the_caret() {
        let line = format!("{}X\x1b{}", "a".repeat(5000), "b".repeat(5000));
        let shown = SourceError::new("a.ptx", 7, 5001, line, "wrong").to_string();
        let lines: Vec<&str> = shown.lines().collect();
        assert_eq!(lines[1].find('X'), lines[2].find('^'));
        assert!(shown.len() < 300 && !shown.contains('\x1b'));
    }

    #[test]
    fn size_and_nesting_are_limited() {
        assert!(refusal(&" ".repeat(MAX_RON_BYTES + 1)).contains("limit of 16 MB"));
        let deep = parse_ron::<ron::Value>("a.ron", "[".repeat(100_000).as_bytes());
        assert!(deep.unwrap_err().to_string().contains("nested too deeply"));
    }
}
