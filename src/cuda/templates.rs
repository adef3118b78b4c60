//! Instantiating the template kernels that a launch names.
//!
//! Each instance's address is stored in a variable. That makes the compiler instantiate it, and the variable's line in
//! the PTX says which kernel the spelling stands for, whatever macros, aliases and default arguments it rests on.

use std::path::{Path, PathBuf};

use crate::source_code::{self, Definition, Role, cpp_definitions};

const VARIABLE: &str = "gpusim_instance_";

/// The name before the arguments, with no scope.
pub fn template_name(spelling: &str) -> &str {
    spelling.split('<').next().and_then(|name| name.rsplit("::").next()).unwrap_or_default().trim()
}

/// Whether this is a template's name and its arguments, perhaps with parameters, and no other code.
pub fn is_instance(spelling: &str) -> bool {
    let name = template_name(spelling);
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let is_code = |c: char| c.is_control() || ";#\"\\".contains(c);
    is_name && spelling.contains('<') && spelling.trim_end().ends_with(['>', ')']) && !spelling.contains(is_code)
}

/// The template kernels that a file defines, if it mentions this name.
pub fn defined_in(file: &Path, name: &str) -> Vec<Definition> {
    let text = source_code::read(file).filter(|text| text.contains(name)).unwrap_or_default();
    let mut found = cpp_definitions(&text);
    found.retain(|found| found.is_template && found.role == Role::Kernel);
    found
}

/// C++ to follow the source, which was made from `files`.
pub fn instantiations(spellings: &[&str], files: &[PathBuf]) -> String {
    let instantiation = |(number, spelling): (usize, &&str)| {
        let name = template_name(spelling);
        let templates = files.iter().flat_map(|file| defined_in(file, name)).filter(|found| found.name == name);
        let scopes =
            templates.flat_map(|found| (1..=found.namespaces.len()).map(move |n| found.namespaces[..n].join("::")));
        let directives: String = scopes.map(|scope| format!("using namespace ::{scope}; ")).collect();
        // Parameters choose among overloads.
        let address = match parameters_start(spelling) {
            Some(at) => format!("static_cast<void (*){}>(&{})", &spelling[at..], &spelling[..at]),
            None => format!("&{spelling}"),
        };
        format!(
            "namespace gpusim_scope_{number} {{ {directives}extern \"C\" {{ __device__ void* {VARIABLE}{number} = (void*)\n\
             #line 1 \"the kernel's name\"\n{address}\n; }} }}\n"
        )
    };
    spellings.iter().enumerate().map(instantiation).collect()
}

fn parameters_start(spelling: &str) -> Option<usize> {
    let mut depth = 0;
    let opens = |c: char| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    };
    spelling.trim_end().rfind(opens).filter(|_| spelling.trim_end().ends_with(')'))
}

/// The PTX without the variables, and each instance's number and mangled name.
pub fn take_instances(ptx: &str) -> (String, Vec<(usize, String)>) {
    let (mut text, mut instances) = (String::with_capacity(ptx.len()), Vec::new());
    for line in ptx.split_inclusive('\n') {
        let instance = line.split_once(VARIABLE).and_then(|(_, rest)| rest.split_once(" = "));
        match instance.and_then(|(number, name)| Some((number.parse().ok()?, name.trim_end().strip_suffix(';')?))) {
            Some((number, name)) => instances.push((number, name.into())),
            None => text += line,
        }
    }
    (text, instances)
}
