//! Rewriting the directives of a module's text, for NVIDIA's compiler. Every line keeps its number.

use crate::lexer::Kind;
use crate::tokens::Tokens;

/// Gives these kernels of a valid module a last `.maxnreg`. Unlike an option of ptxas or the driver, it wins over launch
/// bounds and over any earlier `.maxnreg`.
pub fn with_register_cap(text: &str, kernels: &[&str], cap: u32) -> String {
    let (mut tokens, mut capped, mut copied) = (Tokens::new(text), String::new(), 0);
    let mut is_in_heading = false;
    while tokens.next.kind != Kind::End {
        let token = tokens.take();
        match token.text {
            ".entry" | ".func" => is_in_heading = token.text == ".entry" && kernels.contains(&tokens.next.text),
            "{" if std::mem::take(&mut is_in_heading) => {
                capped += &format!("{} .maxnreg {cap} ", &text[copied..token.at]);
                copied = token.at;
            }
            ".pragma" => while tokens.next.kind != Kind::End && tokens.take().text != ";" {},
            // It was only a declaration.
            ";" => is_in_heading = false,
            _ => {}
        }
    }
    capped + &text[copied..]
}

/// Puts `value` in the place of the word that follows a directive of the module's heading, such as `.target`.
pub fn with_heading(text: &str, directive: &str, value: &str) -> String {
    let mut tokens = Tokens::new(text);
    while tokens.next.kind != Kind::End && tokens.take().text != directive {}
    let word = tokens.next;
    if word.kind == Kind::End {
        text.into()
    } else {
        [&text[..word.at], value, &text[word.at + word.text.len()..]].concat()
    }
}

#[test]
fn a_heading_changes_in_its_directive_and_not_in_a_comment() {
    let text = "// .target sm_10\n.version 9.0\n.target sm_90a, debug\n";
    let changed = with_heading(&with_heading(text, ".target", "sm_80"), ".version", "8.4");
    assert_eq!(changed, "// .target sm_10\n.version 8.4\n.target sm_80, debug\n");
}

#[test]
fn the_cap_follows_the_bounds_of_the_named_kernels_alone() {
    let text = ".version 8.0\n.target sm_90\n.entry a(.param .u32 n);\n.entry b() .maxntid 64 { ret; }
        // .entry a() {
        .entry a(.param .u32 n) .maxntid 128 .maxnreg 64 .pragma \"nounroll\"; /* { */ { { ret; } }
        .entry c() { ret; }";
    let module = crate::parse(with_register_cap(text, &["a", "c"], 32).as_bytes()).unwrap();
    let caps =
        ["a", "b", "c"].map(|name| module.kernels().find(|(_, k)| k.name == name).unwrap().1.bounds.max_registers);
    assert_eq!(caps, [Some(32), None, Some(32)]);
}
