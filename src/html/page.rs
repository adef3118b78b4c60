//! The frame of a page, and the parts that any page has. page.css styles them.

use maud::{DOCTYPE, Markup, PreEscaped, html};

const MOST_CHARACTERS: usize = 200;
const MOST_REMARKS: usize = 12;
const MOST_REMARK_CHARACTERS: usize = 1000;
/// The browser itself then refuses any request.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// `style` and `script` are not escaped, so they are never a user's text.
pub fn document(title: &str, style: &'static str, script: &'static str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (clip(title)) }
                style { (PreEscaped(include_str!("page.css"))) (PreEscaped(style)) }
            }
            body {
                main { (body) }
                footer { "Simulated by gpusim " (env!("CARGO_PKG_VERSION")) }
                @if !script.is_empty() { script { (PreEscaped(script)) } }
            }
        }
    };
    page.into_string()
}

pub fn card(title: &str, body: Markup) -> Markup {
    html! { section.card { h3 { (clip(title)) } (body) } }
}

/// The first `headings` rows name the columns, and the first cell of each other row names it.
pub fn table(rows: &[Vec<String>], headings: usize) -> Markup {
    html! {
        .scroll { table.figures {
            thead { @for row in &rows[..headings] { tr { @for cell in row { th { (clip(cell)) } } } } }
            @for (name, cells) in rows[headings..].iter().filter_map(|row| row.split_first()) {
                tr { th { (clip(name)) } @for cell in cells { td { (clip(cell)) } } }
            }
        } }
    }
}

/// `kind` is "note" or "warning".
pub fn remarks(kind: &str, texts: impl IntoIterator<Item = String>) -> Markup {
    let texts: Vec<String> = texts.into_iter().collect();
    html! {
        @for text in texts.iter().take(MOST_REMARKS) { p.remark.(kind) { b { (kind) } " " (clip_to(text, MOST_REMARK_CHARACTERS)) } }
        @if texts.len() > MOST_REMARKS { p.left-out { "Left out: " (texts.len() - MOST_REMARKS) " more." } }
    }
}

/// A user's text at a bounded length, with no control characters but tabs, and none that XML forbids.
pub fn clip(text: &str) -> String {
    clip_to(text, MOST_CHARACTERS)
}

fn clip_to(text: &str, most: usize) -> String {
    let mut characters = text
        .chars()
        .map(|c| if (c.is_control() && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}') { ' ' } else { c });
    let kept: String = characters.by_ref().take(most).collect();
    if characters.next().is_some() { kept + "…" } else { kept }
}
