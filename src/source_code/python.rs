//! Finding the functions that a Python file defines, by its indentation.

use super::{Definition, Role};

pub fn definitions(text: &str) -> Vec<Definition> {
    let mut offset = 0;
    let with_offset = |line: &str| {
        offset += line.len();
        offset - line.len()
    };
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let offsets: Vec<usize> = lines.iter().copied().map(with_offset).collect();
    let indent = |at: usize| lines[at].len() - lines[at].trim_start().len();
    let definition = |first: usize| {
        let (name, _) = lines[first].trim_start().strip_prefix("def ")?.split_once('(')?;
        let code = (first + 1..lines.len()).filter(|&at| !matches!(lines[at].trim().chars().next(), None | Some('#')));
        let body = code.take_while(|&at| indent(at) > indent(first) || lines[at].trim_start().starts_with(')'));
        let last = body.last().unwrap_or(first);
        let decorator = first.checked_sub(1).and_then(|at| lines[at].trim_start().strip_prefix('@'));
        Some(Definition {
            namespaces: Vec::new(),
            name: name.trim().into(),
            role: if decorator.is_some_and(|name| name.contains("jit")) { Role::Device } else { Role::Unmarked },
            is_template: false,
            // Triton and Numba drop some parameters and add others.
            parameters: None,
            bytes: offsets[first]..offsets[last] + lines[last].len(),
            lines: first as u32 + 1..=last as u32 + 1,
        })
    };
    (0..lines.len()).filter_map(definition).collect()
}
