//! End-to-end tests of what an installed `gpusim` offers with no checkout: examples, completions and help.
//! The reference of config fields is kept current here too.

#[expect(dead_code, reason = "it also serves the other commands' tests")]
#[path = "../cli/support.rs"]
mod cli;
mod completions;
mod examples;
mod help;
mod reference;
mod support;
#[cfg(unix)]
mod workflow;
