//! Matching a kernel's name as a user writes it with its name as it demangles.

use crate::signature::demangle;

const ANONYMOUS: &str = "(anonymous namespace)::";

/// Types that are known by another name once mangled.
const ALIASES: [(&str, &str); 11] = [
    ("int8_t", "signed char"),
    ("uint8_t", "unsigned char"),
    ("int16_t", "short"),
    ("uint16_t", "unsigned short"),
    ("int32_t", "int"),
    ("uint32_t", "unsigned"),
    ("int64_t", "long"),
    ("uint64_t", "unsigned long"),
    ("size_t", "unsigned long"),
    ("half", "__half"),
    ("nv_bfloat16", "__nv_bfloat16"),
];

/// How well a spelling fits a kernel, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// As it demangles, with or without its template arguments and parameters.
    Literal,
    /// The same in C++: `k<32>` for `k<(unsigned int)32>`.
    Equivalent,
    /// Without its namespaces, or the outer ones.
    Unqualified,
    /// Without its last template arguments.
    Shortened,
    Part,
}

pub(crate) fn fit(wanted: &str, mangled: &str) -> Option<Fit> {
    let compact = |text: &str| text.split_whitespace().collect::<String>();
    let demangled = demangle(mangled);
    let (part, name) = (compact(wanted), compact(&demangled));
    let (same_part, same_name) = (canonical(wanted), canonical(&demangled));
    let starts = |name: &str, part: &str| {
        name.strip_prefix(part).is_some_and(|rest| rest.is_empty() || rest.starts_with(['(', '<']))
    };
    let scopes = qualified_name(&same_name).match_indices("::").map(|(at, _)| &same_name[at + 2..]);
    let shortened = same_part.strip_suffix('>').map(|start| format!("{start},"));
    if starts(&name, &part) {
        Some(Fit::Literal)
    } else if starts(&same_name, &same_part) {
        Some(Fit::Equivalent)
    } else if scopes.clone().any(|inner| starts(inner, &same_part)) {
        Some(Fit::Unqualified)
    } else if shortened.is_some_and(|start| scopes.chain([&same_name[..]]).any(|name| name.starts_with(&start))) {
        Some(Fit::Shortened)
    } else {
        let is_part = name.contains(&part) || mangled.contains(&part);
        (is_part || (wanted.contains('<') && same_name.contains(&same_part))).then_some(Fit::Part)
    }
}

/// A function's name with no scope, template arguments or parameters.
pub fn plain_name(name: &str) -> String {
    let name = demangle(name).replace(ANONYMOUS, "");
    qualified_name(&name).rsplit("::").next().unwrap_or_default().trim().into()
}

fn qualified_name(name: &str) -> &str {
    name.split(['(', '<']).next().unwrap_or(name)
}

/// With no spaces or casts, each constant in decimal, and one name for each built-in type.
fn canonical(name: &str) -> String {
    let name = name.replace(ANONYMOUS, "");
    let (mut text, mut rest) = (String::new(), name.trim().trim_start_matches("::"));
    while let Some(first) = rest.chars().next() {
        let is_argument = text.contains('<');
        let length = match first {
            '\'' => rest[1..].find('\'').map_or(1, |at| at + 2),
            _ => rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()).max(first.len_utf8()),
        };
        let (word, after) = rest.split_at(length);
        rest = after.trim_start();
        let is_number = |(_, value): &(&str, &str)| value.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        match word {
            _ if !is_argument => text += word,
            "(" if text.ends_with(['<', ',']) => match rest.split_once(')').filter(is_number) {
                Some((_, value)) => rest = value,
                None => text += word,
            },
            "int" if ["signed", "short", "long"].iter().any(|size| text.ends_with(size)) => {}
            _ => match (constant(word), ALIASES.iter().find(|(alias, _)| *alias == word)) {
                (Some(number), _) => text += &number.to_string(),
                (_, Some((_, ty))) => text = format!("{}{}", text.trim_end_matches("std::"), ty.replace(' ', "")),
                _ => text += word,
            },
        }
    }
    text
}

fn constant(word: &str) -> Option<u64> {
    let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
    match word.as_bytes() {
        b"true" => Some(1),
        b"false" => Some(0),
        [b'\'', character, b'\''] => Some((*character).into()),
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16).ok(),
        [b'0', ..] => u64::from_str_radix(digits, 8).ok(),
        _ => digits.parse().ok(),
    }
}

#[test]
fn the_sources_spelling_fits_what_compilers_mangle() {
    // `template <unsigned N, class T = float> void t(T*)`, and `template <bool, char, long> void b(float*)`.
    let (t, b) = ("_Z1tILj32EfEvPT0_", "_ZN2ns36_GLOBAL__N__56c516fa_4_t_cu_c8c4dc621bILb1ELc97ELln3EEEvPf");
    for (wanted, mangled, expected) in [
        ("t", t, Some(Fit::Literal)),
        ("t<32, float>", t, Some(Fit::Equivalent)),
        ("t<0x20u,float>(float*)", t, Some(Fit::Equivalent)),
        ("t<(int)32>", t, Some(Fit::Shortened)),
        ("t<3>", t, None),
        ("t<32, double>", t, None),
        ("ns::b<true, 'a', -3>", b, Some(Fit::Equivalent)),
        ("b<1, 97, -3L>", b, Some(Fit::Unqualified)),
        ("b<false, 'a', -3>", b, None),
        ("u<std::uint32_t, uint8_t>", "_Z1uIjhEvv", Some(Fit::Equivalent)),
        ("s", "__nv_static_25__4470b914_4_w_cu_28822def__Z1sPf", Some(Fit::Literal)),
    ] {
        assert_eq!(fit(wanted, mangled), expected, "{wanted}");
    }
    assert_eq!(plain_name(b), "b");
}
