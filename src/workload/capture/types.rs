//! What a C++ kernel's mangled name says of its parameters' types.

use crate::Signature;
use crate::workload::Element;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    Number(Element),
    /// With the type of the numbers that it points to, if they are plain.
    Pointer(Option<Element>),
    /// A struct, an enum, or any parameter of a kernel whose name is not mangled.
    Unknown,
}

/// Each with the name that CUDA's vector types of it start with.
const NUMBERS: [(&str, &str, Element); 15] = [
    ("bool", "", Element::U8),
    ("char", "char", Element::I8),
    ("signed char", "", Element::I8),
    ("unsigned char", "uchar", Element::U8),
    ("short", "short", Element::I16),
    ("unsigned short", "ushort", Element::U16),
    ("int", "int", Element::I32),
    ("unsigned int", "uint", Element::U32),
    ("long", "long", Element::I64),
    ("unsigned long", "ulong", Element::U64),
    ("long long", "longlong", Element::I64),
    ("unsigned long long", "ulonglong", Element::U64),
    ("__half", "__half", Element::F16),
    ("float", "float", Element::F32),
    ("double", "double", Element::F64),
];

/// One for each parameter.
pub fn of(kernel: &Signature) -> Vec<Declared> {
    let declared = Vec::from_iter(parameters(&kernel.demangled_name()).into_iter().map(declared));
    if declared.len() == kernel.parameters.len() { declared } else { vec![Declared::Unknown; kernel.parameters.len()] }
}

/// The items within the name's last parentheses.
fn parameters(name: &str) -> Vec<&str> {
    let Some(name) = name.strip_suffix(')') else { return Vec::new() };
    let (mut items, mut end, mut depth) = (Vec::new(), name.len(), 0);
    for (at, character) in name.char_indices().rev() {
        if depth == 0 && matches!(character, ',' | '(') {
            items.insert(0, name[at + 1..end].trim());
            end = at;
        }
        depth += i32::from(matches!(character, ')' | '>')) - i32::from(matches!(character, '(' | '<'));
        if depth < 0 {
            break;
        }
    }
    items
}

fn declared(text: &str) -> Declared {
    let spaced = text.replace(['*', '&'], " * ");
    let words = spaced.split_whitespace().filter(|word| !["const", "volatile", "restrict"].contains(word));
    let text = Vec::from_iter(words).join(" ");
    let number = |name: &str| NUMBERS.iter().find(|(own, ..)| *own == name).map(|&(.., element)| element);
    let vector = |name: &str| {
        let start = name.strip_suffix(['1', '2', '3', '4'])?;
        NUMBERS.iter().find(|(_, own, _)| *own == start).map(|&(.., element)| element)
    };
    match text.strip_suffix(" *") {
        Some(pointee) => Declared::Pointer(number(pointee).or_else(|| vector(pointee))),
        None => number(&text).map_or(Declared::Unknown, Declared::Number),
    }
}

#[test]
fn only_plain_types_are_known() {
    use Declared::*;
    let name =
        "k<(int)3, A<int, int> >(float const*, unsigned int, P<int, float*>, uchar4*, int**, void (*)(int, int))";
    assert_eq!(
        Vec::from_iter(parameters(name).into_iter().map(declared)),
        [
            Pointer(Some(Element::F32)),
            Number(Element::U32),
            Unknown,
            Pointer(Some(Element::U8)),
            Pointer(None),
            Unknown
        ]
    );
}
