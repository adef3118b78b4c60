//! Finding the functions that a C++ file defines, by its brackets alone.

use super::tokens::{Token, after_group, tokens};
use super::{Definition, Role};

/// Words that take parentheses in a function's heading, and are not its name.
const ATTRIBUTES: [&str; 12] = [
    "__launch_bounds__",
    "__maxnreg__",
    "__cluster_dims__",
    "__block_size__",
    "__attribute__",
    "__declspec",
    "__align__",
    "alignas",
    "decltype",
    "noexcept",
    "throw",
    "sizeof",
];
/// Words of a parameter that are neither its type nor its name.
const QUALIFIERS: [&str; 13] = [
    "const",
    "volatile",
    "restrict",
    "__restrict",
    "__restrict__",
    "__grid_constant__",
    "__global",
    "__local",
    "__constant",
    "struct",
    "class",
    "enum",
    "typename",
];
const TYPES: [&str; 10] = ["void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned"];

pub fn definitions(text: &str) -> Vec<Definition> {
    let tokens = tokens(text);
    // For each open brace, the namespaces that it enters.
    let mut scopes: Vec<Vec<String>> = Vec::new();
    let (mut found, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(token) = tokens.get(at) {
        let mut next = at + 1;
        match token.text {
            "(" | "[" => {
                next = after_group(&tokens, at);
                // A macro on a line of its own needs no semicolon.
                let ends_line = tokens.get(next).is_some_and(|after| after.line > token.line && after.text != "{");
                if at == start + 1 && is_macro(&tokens[start]) && ends_line {
                    start = next;
                }
            }
            "{" => {
                let heading = &tokens[start..at];
                if let Some(open) = parameter_list(heading) {
                    next = after_body(&tokens, at, heading.iter().any(|token| token.text == ":"));
                    found.push(definition(heading, open, &tokens[next - 1], scopes.concat()));
                } else {
                    let names = heading.iter().skip_while(|token| token.text != "namespace").skip(1);
                    scopes.push(names.filter(|token| token.is_name()).map(|token| token.text.into()).collect());
                }
                start = next;
            }
            "}" => {
                scopes.pop();
                start = next;
            }
            ";" => start = next,
            ":" if at == start + 1 => start = next,
            _ => {}
        }
        at = next;
    }
    found
}

fn is_macro(token: &Token) -> bool {
    token.is_name() && token.text.len() > 1 && !token.text.contains(char::is_lowercase)
}

/// A constructor's initialisers may be in braces too.
fn after_body(tokens: &[Token], open: usize, has_initialisers: bool) -> usize {
    let mut end = after_group(tokens, open);
    while has_initialisers && tokens.get(end).is_some_and(|token| [",", "{"].contains(&token.text)) {
        let Some(open) = (end..tokens.len()).find(|&at| tokens[at].text == "{") else { break };
        end = after_group(tokens, open);
    }
    end
}

/// Where the parameters open, if this heads a function. Macros come before its name, so the last group is the one.
fn parameter_list(heading: &[Token]) -> Option<usize> {
    let (mut list, mut at) = (None, 0);
    while let Some(token) = heading.get(at) {
        let before = at.checked_sub(1).map_or("", |at| heading[at].text);
        match token.text {
            "namespace" => return None,
            ":" | "->" | "requires" if list.is_some() => break,
            "struct" | "class" | "union" | "enum" => list = None,
            "(" if at > 1 && ["struct", "class", "union"].contains(&heading[at - 2].text) => {}
            "(" if at > 0 && !ATTRIBUTES.contains(&before) => list = Some(at),
            _ => {}
        }
        let is_group = ["(", "["].contains(&token.text) || (token.text == "<" && before == "template");
        at = if is_group { after_group(heading, at) } else { at + 1 };
    }
    list
}

fn definition(heading: &[Token], open: usize, last: &Token, namespaces: Vec<String>) -> Definition {
    // A specialisation's arguments stand between its name and its parameters.
    let mut depth = 0;
    let name = heading[..open].iter().rposition(|token| {
        depth += i32::from(token.text == ">") - i32::from(token.text == "<");
        depth <= 0 && token.is_name()
    });
    let specifiers = &heading[..name.unwrap_or(open)];
    let has = |words: &[&str]| specifiers.iter().any(|token| words.contains(&token.text));
    let role = if has(&["__global__", "__kernel", "kernel"]) {
        Role::Kernel
    } else if has(&["__device__", "constexpr"]) || specifiers.iter().any(is_macro) {
        Role::Device
    } else {
        Role::Unmarked
    };
    Definition {
        namespaces,
        name: name.map_or("", |at| heading[at].text).into(),
        role,
        is_template: has(&["template"]),
        parameters: parameters(&heading[open + 1..after_group(heading, open)]),
        bytes: heading[0].offset..last.offset + last.text.len(),
        lines: heading[0].line..=last.line,
    }
}

/// The tokens end with the list's `)`. `None` if the preprocessor has a say in it.
fn parameters(list: &[Token]) -> Option<Vec<Option<String>>> {
    if list.iter().any(|token| token.follows_directive) {
        return None;
    }
    let (mut all, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(token) = list.get(at) {
        if [",", ")"].contains(&token.text) && at > start {
            all.push(parameter_name(&list[start..at]));
            start = at + 1;
        }
        at = if ["(", "[", "{", "<"].contains(&token.text) { after_group(list, at) } else { at + 1 };
    }
    Some(all)
}

fn parameter_name(declaration: &[Token]) -> Option<String> {
    let (mut words, mut at) = (Vec::new(), 0);
    while let Some(token) = declaration.get(at) {
        let is_pointer = declaration.get(at + 1).is_some_and(|next| ["*", "&"].contains(&next.text));
        match token.text {
            // What follows is a default value, or the parameters of a pointer to a function.
            "=" | ")" => break,
            // A pack stands for any number.
            "." => return None,
            "::" => drop(words.pop()),
            "*" | "&" => words.truncate(1),
            "(" if is_pointer => {}
            "(" | "[" | "<" => at = after_group(declaration, at) - 1,
            word if token.is_name() && !QUALIFIERS.contains(&word) && word != "__attribute__" => words.push(word),
            _ => {}
        }
        at += 1;
    }
    words.get(1..)?.last().filter(|name| !TYPES.contains(name)).map(|&name| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(list: &str) -> String {
        let found = definitions(&format!("__global__ void k({list}) {{}}")).remove(0).parameters.unwrap();
        found.iter().map(|name| name.as_deref().unwrap_or("?")).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn parameters_are_named_as_declared() {
        assert_eq!(names("const float *__restrict__ in, unsigned long n = f(1, 2), float t[][4]"), "in n t");
        assert_eq!(names("Pair<int, (3 > 2)> p, typename A<T>::B b, float (*f)(int x), int (*rows)[8]"), "p b f rows");
        assert_eq!(names("const T, unsigned int, std::size_t, float * /* out */, Ts... rest"), "? ? ? ? ?");
    }

    #[test]
    fn functions_are_told_from_all_else_that_has_braces() {
        let text = r#"
            #define OPEN { \
                {
            REGISTER("}")
            namespace a::b { namespace {
            struct ALIGNED(16) S { public: __device__ S(int x) : p{x}, q(x) { if (x) {} } int p, q; };
            template <int N = (2 > 1), class T> __global__ void __launch_bounds__(N)
            k(T* x) { x[0] = '}' + 1'000; /* } */ }
            } }
            #ifdef WIDE
            int main(int n) {
            #else
            int main() {
            #endif
                auto text = R"x(")})x"; }
            template <> __global__ void t<Pair<int>>(int y) {}"#;
        let found = definitions(text);
        let found: Vec<_> = found.iter().map(|f| (&f.name[..], f.role, f.lines.clone(), f.namespaces.len())).collect();
        let expected = [
            ("S", Role::Device, 6..=6, 2),
            ("k", Role::Kernel, 7..=8, 2),
            ("main", Role::Unmarked, 11..=15, 0),
            ("t", Role::Kernel, 16..=16, 0),
        ];
        assert_eq!(found, expected);
    }

    proptest::proptest! {
        #[test]
        fn any_text_can_be_scanned(text in r#"([(){}<>\[\]:;,"'#\\/*=é\n ]|k|R|template|#if|#else){0,40}"#) {
            for found in definitions(&text) {
                proptest::prop_assert!(text.get(found.bytes).is_some());
            }
        }
    }
}
