//! What to tell a user whose source needs another command, compiler or declaration.

use std::path::Path;

use super::compiler::Kind;
use crate::Progress;
use crate::diagnostic::{Code, Setting};
use crate::source_code::{self, cpp_definitions};

/// How nvcc and clang refuse a `__device__` variable in a function.
const DEVICE_VARIABLE_IN_FUNCTION: [&str; 2] = [
    "\"__device__\" variable declaration is not allowed inside a device function body",
    "__managed__ are not allowed on non-static local variables",
];
const BLOCK_MEMORY: &str = "\nCUDA has no `__device__` array inside a function, but gpusim has block memory: include \
                            gpusim.cuh and write `GPUSIM_BLOCK(name, 128, float[1000]);`. See docs/proposals.md";
/// How clang refuses a name that is undeclared or is the host's alone, and a header that it cannot find.
const SOMETHING_MISSING: [&str; 9] = [
    "use of undeclared identifier",
    "unknown type name",
    "no template named",
    "no type named",
    "expected namespace name",
    "' in namespace '",
    "' in the global namespace",
    "reference to __host__ function",
    "' file not found",
];
const FEWER_BUILT_INS: &str = "\nWith clang, only CUDA's common built-ins are there; the rest need nvcc";

/// A line to follow a compiler's errors, or nothing.
pub fn on_refusal(compiler: Kind, errors: &str) -> &'static str {
    if DEVICE_VARIABLE_IN_FUNCTION.iter().any(|complaint| errors.contains(complaint)) {
        BLOCK_MEMORY
    } else if compiler == Kind::Clang && errors.split("error: ").any(is_of_something_missing) {
        FEWER_BUILT_INS
    } else {
        ""
    }
}

/// `error` is one of clang's, with its notes.
fn is_of_something_missing(error: &str) -> bool {
    // The notes on an argument of the wrong type list the host's overloads too.
    let is_the_hosts = error.contains("call to __host__ function from") && !error.contains("no known conversion");
    is_the_hosts || SOMETHING_MISSING.iter().any(|complaint| error.contains(complaint))
}

/// If the module's file is CUDA C++ with a `main`, says that the program can make its own launches.
pub fn suggest_running_whole(module: &Path, progress: &Progress) {
    let text = super::is_source(module).then(|| source_code::read(module)).flatten().unwrap_or_default();
    if cpp_definitions(&text).iter().any(|function| function.name == "main" && function.namespaces.is_empty()) {
        let note = Code::Guess.note(format!("{} has a `main`", module.display()));
        progress.say(&note.hint_with(Setting::Program, module.display(), "`{}` runs the program's own launches"));
    }
}
