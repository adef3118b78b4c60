//! The source's lines, for the PTX that a cubin keeps. ptxas leaves an empty line in the place of each `.loc`.

use std::collections::BTreeMap;

const PTX_FILE: &str = ".nv_debug_ptx_txt";

type Place<'a> = (&'a str, usize);

/// Fills those empty lines from a listing that has the lines of both, so that every line keeps its number.
pub fn restored(ptx: &str, listing: &str) -> String {
    let places = places(listing);
    let mut lines: Vec<String> = ptx.lines().map(String::from).collect();
    let mut files: Vec<&str> = Vec::new();
    let mut empty: Option<usize> = None;
    let (mut depth, mut is_between_statements) = (0_usize, true);
    for (index, line) in ptx.lines().map(str::trim).enumerate() {
        if line.is_empty() {
            if depth > 0 && is_between_statements {
                empty = Some(index);
            }
            continue;
        }
        depth = (depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
        is_between_statements = line.ends_with([';', ':', '{', '}']);
        empty = empty.filter(|_| depth > 0);
        if let (Some(at), Some(&(file, number))) = (empty, places.get(&(index + 1))) {
            let known = files.iter().position(|&own| own == file).unwrap_or(files.len());
            if known == files.len() {
                files.push(file);
            }
            lines[at] = format!(".loc {} {number} 0", known + 1);
            empty = None;
        }
    }
    lines.extend(files.iter().enumerate().map(|(index, file)| format!(".file {} \"{file}\"", index + 1)));
    lines.join("\n") + "\n"
}

/// By the line of PTX. Inlined code is at its innermost place in the kernel's own file.
fn places(listing: &str) -> BTreeMap<usize, Place<'_>> {
    let mut places = BTreeMap::new();
    let mut calls: Vec<Place<'_>> = Vec::new();
    let (mut ptx_file, mut ptx_line, mut has_caller) = (None, None, false);
    for line in listing.lines().map(str::trim) {
        if let Some((file, number)) = place(line) {
            if !file.starts_with(PTX_FILE) {
                if !has_caller {
                    calls.clear();
                }
                calls.push((file, number));
                has_caller = line.contains("inlined at");
            } else if *ptx_file.get_or_insert(file) == file {
                ptx_line = Some(number);
            } else {
                // It was linked from several modules, and the text is of only one.
                return BTreeMap::new();
            }
        } else if line.starts_with(".type") {
            ptx_line = None;
            calls.clear();
        } else if line.starts_with("/*")
            && let (Some(ptx_line), Some(&outermost)) = (ptx_line, calls.last())
        {
            let own = calls.iter().copied().find(|&(file, _)| file == outermost.0);
            places.entry(ptx_line).or_insert(own.unwrap_or(outermost));
        }
    }
    places
}

fn place(line: &str) -> Option<Place<'_>> {
    let (file, rest) = line.strip_prefix("//## File \"")?.split_once("\", line ")?;
    Some((file, rest.split(' ').next()?.parse().ok()?))
}

#[test]
fn a_run_of_instructions_gets_the_line_of_one_that_is_listed() {
    let listing = "//## File \"lib.py\", line 90 inlined at \"k.py\", line 7\n//## File \"k.py\", line 7\n\
                   //## File \".nv_debug_ptx_txt\", line 6\n/*0000*/ EXIT ;";
    assert_eq!(
        restored("\n.entry k()\n{\n\nmov.u32 %r, 1;\nret;\n\n}\n", listing),
        "\n.entry k()\n{\n.loc 1 7 0\nmov.u32 %r, 1;\nret;\n\n}\n.file 1 \"k.py\"\n"
    );
}
