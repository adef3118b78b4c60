//! Reading RON, with errors that show the place.

use std::path::Path;

use ron::error::{Position, SpannedError};
use serde::de::DeserializeOwned;

use crate::Error;
use crate::diagnostic::{Code, Diagnostic, Origin, Place};
use crate::text::{decode_text, did_you_mean, read_file};

pub(crate) const MAX_RON_BYTES: usize = 16 << 20;
const MAX_RON_DEPTH: usize = 64;

/// Reads a RON file into a type. A mistake in the file has the given code.
pub(crate) fn read_ron<T: DeserializeOwned>(path: &Path, code: Code) -> Result<T, Error> {
    Ok(parse_ron(path, &read_file(path, MAX_RON_BYTES)?, code)?)
}

/// The same for a file's bytes. `Some(..)` may be left out.
pub(crate) fn parse_ron<T: DeserializeOwned>(
    path: impl AsRef<Path>,
    bytes: &[u8],
    code: Code,
) -> Result<T, Diagnostic> {
    if bytes.len() > MAX_RON_BYTES {
        let problem = format!("the file is larger than the limit of {} MB", MAX_RON_BYTES >> 20);
        return Err(code.error(problem).at(Place::file(path)));
    }
    let text = decode_text(bytes);
    if text.trim().is_empty() {
        return Err(code.error("the file is empty").at(Place::file(path)));
    }
    ron_options().from_str(&text).map_err(|error| {
        let (offset, message) = explain_ron(&text, &error);
        code.error(message).at(Place::in_text(Origin::file(path), &text, offset))
    })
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
        parse_ron::<Sample>("a.ron", text.as_bytes(), Code::Config).unwrap_err().to_string()
    }

    #[test]
    fn an_error_shows_its_place_and_a_near_name() {
        assert_eq!(
            refusal("\u{feff}(\r\n\t/* é */ latency: 3,\r\n)"),
            "a.ron:2:10: unknown field `latency`; did you mean `latency_cycles`?\n 2 |     /* é */ latency: 3,\n   |             ^"
        );
        for (text, start) in [
            ("(order: oldets)", "a.ron:1:9: unknown variant `oldets`; did you mean `Oldest`?"),
            ("(size: 1)", "a.ron:1:2: unknown field `size`; the choices are latency_cycles, order"),
            ("(latency_cycles:   \"3\")", "a.ron:1:20: expected integer"),
            ("(latency_cycles: 3\n order: Oldest)", "a.ron:2:2: expected comma"),
            ("", "a.ron: the file is empty"),
        ] {
            assert!(refusal(text).starts_with(start), "{}", refusal(text));
        }
    }

    #[test]
    fn files_as_editors_save_them_are_read() {
        let saved = b"\xef\xbb\xbf( // caf\xe9\r latency_cycles: 3,\r\n)\r\n\0";
        assert_eq!(parse_ron("a.ron", saved, Code::Config), Ok(Sample { latency_cycles: Some(3), order: None }));
    }

    #[test]
    fn size_and_nesting_are_limited() {
        assert!(refusal(&" ".repeat(MAX_RON_BYTES + 1)).contains("limit of 16 MB"));
        let deep = parse_ron::<ron::Value>("a.ron", "[".repeat(100_000).as_bytes(), Code::Config);
        assert!(deep.unwrap_err().to_string().contains("nested too deeply"));
    }
}
