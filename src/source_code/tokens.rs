//! The words and marks of C++, without its comments and preprocessor lines.

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Of its first byte.
    pub offset: usize,
    pub line: u32,
    /// A preprocessor line comes just before it.
    pub follows_directive: bool,
}

impl Token<'_> {
    pub fn is_name(&self) -> bool {
        self.text.starts_with(|first| is_in_word(first) && !first.is_ascii_digit())
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// An `#if` that has not ended.
struct Conditional {
    /// The braces that were open at its start.
    depth: isize,
    /// Its first branch left a brace open or closed one, so the others must not do so again.
    is_skipped: bool,
}

/// Which branch of an `#if` is compiled is not known, so all are read where their braces allow it.
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut all, mut conditionals) = (Vec::new(), Vec::<Conditional>::new());
    let (mut offset, mut line, mut depth, mut follows_directive) = (0, 1, 0, false);
    while offset < text.len() {
        let rest = &text[offset..];
        let piece = &rest[..length(rest)];
        if let Some(directive) = piece.strip_prefix('#').map(str::trim_start) {
            follows_directive = true;
            if directive.starts_with("if") {
                conditionals.push(Conditional { depth, is_skipped: conditionals.last().is_some_and(|c| c.is_skipped) });
            } else if directive.starts_with("endif") {
                conditionals.pop();
            } else if let Some(open) = conditionals.last_mut().filter(|_| directive.starts_with("el")) {
                open.is_skipped |= open.depth != depth;
            }
        } else if !(piece.starts_with(char::is_whitespace) || piece.starts_with("//") || piece.starts_with("/*"))
            && conditionals.last().is_none_or(|open| !open.is_skipped)
        {
            depth += isize::from(piece == "{") - isize::from(piece == "}");
            all.push(Token { text: piece, offset, line, follows_directive: std::mem::take(&mut follows_directive) });
        }
        line += piece.matches('\n').count() as u32;
        offset += piece.len();
    }
    all
}

/// Of the token, comment, preprocessor line or space that starts the text.
fn length(text: &str) -> usize {
    let through = |end: &str, from: usize| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
    let first = text.chars().next().unwrap_or_default();
    match first {
        '/' if text.starts_with("/*") => through("*/", 2),
        '/' if text.starts_with("//") => logical_line(text),
        '#' => {
            let end = logical_line(text);
            let comment = text[..end].rfind("/*").filter(|&at| !text[..at].contains(['"', '<']));
            comment.map_or(end, |at| through("*/", at + 2).max(end))
        }
        '"' | '\'' => {
            let mut is_escaped = false;
            let ends = |c: char| {
                let ends = !is_escaped && (c == first || c == '\n');
                is_escaped = !is_escaped && c == '\\';
                ends
            };
            text[1..].find(ends).map_or(text.len(), |at| at + 2)
        }
        ':' if text.starts_with("::") => 2,
        '-' if text.starts_with("->") => 2,
        _ if is_in_word(first) => {
            let end = text.find(|c| !(is_in_word(c) || (c == '\'' && first.is_ascii_digit()))).unwrap_or(text.len());
            let is_raw = ["R", "LR", "uR", "UR", "u8R"].contains(&&text[..end]) && text[end..].starts_with('"');
            match is_raw.then(|| text[end..].split_once('(')).flatten() {
                Some((delimiter, _)) => through(&format!("){}\"", &delimiter[1..]), end),
                None => end,
            }
        }
        _ => first.len_utf8(),
    }
}

/// Up to a line end with no backslash before it.
fn logical_line(text: &str) -> usize {
    let mut ends = text.match_indices('\n').map(|(at, _)| at);
    ends.find(|&at| !text[..at].trim_end_matches('\r').ends_with('\\')).unwrap_or(text.len())
}

/// The place after the bracket that closes the one at `open`.
pub fn after_group(tokens: &[Token], open: usize) -> usize {
    let (opener, mut depth, mut at) = (tokens[open].text, 0, open);
    let closer = match opener {
        "(" => ")",
        "[" => "]",
        "{" => "}",
        _ => ">",
    };
    while let Some(token) = tokens.get(at) {
        depth += i32::from(token.text == opener) - i32::from(token.text == closer);
        // A `<` or `>` within parentheses compares.
        at = if opener == "<" && token.text == "(" { after_group(tokens, at) } else { at + 1 };
        if depth == 0 {
            break;
        }
    }
    at
}
