//! Counts such as `64K`, which a config takes wherever it takes a number.

use crate::workload::parse_count;

/// The text with each count outside strings and comments written as a plain number.
pub(super) fn spell_out(text: &str) -> String {
    let (mut rest, mut plain) = (text, String::with_capacity(text.len()));
    while !rest.is_empty() {
        let token;
        (token, rest) = rest.split_at(token_length(rest));
        let is_count = token.starts_with(|c: char| c.is_ascii_digit()) && token.ends_with(char::is_alphabetic);
        match is_count.then(|| parse_count(token)) {
            Some(Ok(count)) => plain += &count.to_string(),
            _ => plain += token,
        }
    }
    plain
}

/// Of the comment, string, word or single character that `text` starts with.
fn token_length(text: &str) -> usize {
    let in_word = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c);
    let end = if text.starts_with("//") {
        text.find('\n')
    } else if let Some(comment) = text.strip_prefix("/*") {
        comment.find("*/").map(|length| length + 4)
    } else if let Some(string) = text.strip_prefix('"') {
        let mut is_escaped = false;
        let closes = |c| {
            let was_escaped = is_escaped;
            is_escaped = c == '\\' && !was_escaped;
            c == '"' && !was_escaped
        };
        string.find(closes).map(|length| length + 2)
    } else if text.starts_with(in_word) {
        text.find(|c| !in_word(c))
    } else {
        text.chars().next().map(char::len_utf8)
    };
    end.unwrap_or(text.len())
}
